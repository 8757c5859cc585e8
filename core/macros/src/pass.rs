//! Writes the code for a declared pass.

use crate::doc_text;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Field, Ident, ItemStruct, LitStr, Result, Token, Type};

fn parse_options(input: ParseStream) -> Result<(LitStr, Option<Type>)> {
    let name = input.parse()?;
    if input.parse::<Option<Token![,]>>()?.is_none() {
        return Ok((name, None));
    }
    if input.parse::<Ident>()? != "on" {
        return Err(input.error("expected `on = OpType`"));
    }
    input.parse::<Token![=]>()?;
    Ok((name, Some(input.parse()?)))
}

/// Takes `#[option(default = ...)]` off a field, and returns an expression for the default.
fn take_default(field: &mut Field) -> Result<TokenStream> {
    let mut default = quote!(Default::default());
    for attribute in field.attrs.extract_if(.., |attribute| attribute.path().is_ident("option")) {
        if let syn::Meta::Path(_) = attribute.meta {
            continue;
        }
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("default") {
                return Err(meta.error("expected `default = value`"));
            }
            default = match meta.value()?.parse()? {
                value @ (Expr::Array(_) | Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. })) => {
                    quote!(#value.into())
                }
                value => quote!(#value),
            };
            Ok(())
        })?;
    }
    Ok(default)
}

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let (name, on) = parse_options.parse2(options)?;
    let mut item: ItemStruct = syn::parse2(item)?;
    let defaults = item.fields.iter_mut().map(take_default).collect::<Result<Vec<_>>>()?;
    let named = |field: &Field| field.ident.clone().ok_or_else(|| Error::new_spanned(field, "options need names"));
    let fields = item.fields.iter().map(named).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = fields.iter().map(|field| field.unraw().to_string().replace('_', "-")).collect();
    let docs = item.fields.iter().map(|field| doc_text(&field.attrs));
    let (ident, doc) = (&item.ident, doc_text(&item.attrs));
    let (on, anchor, wrap) = match on {
        Some(on) => (
            quote!(#on),
            quote!(Some(<#on as ::terrace_core::OpType>::def)),
            quote!(::terrace_core::OpType::from_op(op)),
        ),
        None => (quote!(::terrace_core::Op), quote!(None), quote!(op)),
    };
    Ok(quote! {
        #item

        impl Default for #ident {
            fn default() -> Self {
                Self { #(#fields: #defaults),* }
            }
        }

        impl ::terrace_core::pass::Declared for #ident {
            type On = #on;

            fn def() -> &'static ::terrace_core::pass::PassDef {
                &::terrace_core::pass::PassDef {
                    name: #name,
                    doc: #doc,
                    anchor: #anchor,
                    options: &[#(::terrace_core::pass::OptionDef { name: #names, doc: #docs }),*],
                    create: || Box::new(<#ident as Default>::default()),
                }
            }

            fn wrap(op: ::terrace_core::Op) -> Self::On {
                #wrap
            }

            fn option_values(&mut self) -> Vec<&mut dyn ::terrace_core::pass::OptionValue> {
                vec![#(&mut self.#fields),*]
            }

            fn option_texts(&self) -> Vec<String> {
                vec![#(::terrace_core::pass::OptionValue::show_option(&self.#fields)),*]
            }
        }
    })
}
