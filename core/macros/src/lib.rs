//! The macros that declare ops and passes. Use them through `terrace_core::prelude`.

mod declaration;
mod expand;
mod format;
mod pass;

use proc_macro::TokenStream;
use syn::{Attribute, Expr, ExprLit, Lit, Meta};

/// Declares an op: its accessors, builder, structural checks, parser, printer and reference page.
///
/// The manual's page on dialects lists the options, the kinds of field and the elements of a format.
#[proc_macro_attribute]
pub fn op(options: TokenStream, item: TokenStream) -> TokenStream {
    declaration::Declaration::parse(options.into(), item.into())
        .and_then(|declaration| expand::expand(&declaration))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Declares a pass: `#[pass("name")]` or `#[pass("name", on = OpType)]`. Each field is an option, and may have
/// `#[option(default = value)]`. The type must also implement `Run`.
#[proc_macro_attribute]
pub fn pass(options: TokenStream, item: TokenStream) -> TokenStream {
    pass::expand(options.into(), item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// An expression for the text of the doc comments among `attributes`.
fn doc_text(attributes: &[Attribute]) -> proc_macro2::TokenStream {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => {
                let line = line.value();
                let line = line.strip_prefix(' ').unwrap_or(&line);
                quote::quote!(#line)
            }
            computed => quote::quote!(#computed),
        }),
        _ => None,
    });
    quote::quote!(concat!(#(#lines, "\n"),*))
}

/// Looks through the invisible brackets that `macro_rules` puts around a fragment.
fn ungroup(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

fn string_literal(expr: &Expr) -> Option<&syn::LitStr> {
    if let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = ungroup(expr) { Some(text) } else { None }
}
