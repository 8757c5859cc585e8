//! Writes the code for a declared op.

use crate::declaration::{Arity, Declaration, Field, Role, Rule};
use crate::{doc_text, format, string_literal};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, Result};

pub fn expand(op: &Declaration) -> Result<TokenStream> {
    let syn::ItemStruct { attrs, vis, ident, .. } = &op.item;
    let (name, definition, builder) = (&op.name, definition(op)?, builder(op));
    let accessors = op.fields.iter().map(|field| accessors(op, field));
    Ok(quote! {
        #(#attrs)*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #vis struct #ident(::terrace_core::Op);

        impl ::terrace_core::OpType for #ident {
            #[inline]
            #[allow(clippy::useless_conversion, clippy::needless_update)]
            fn def() -> &'static ::terrace_core::OpDef {
                static DEFINITION: ::terrace_core::OpDef = #definition;
                &DEFINITION
            }

            #[inline]
            fn from_op(op: ::terrace_core::Op) -> Self {
                Self(op)
            }
        }

        impl From<#ident> for ::terrace_core::Op {
            #[inline]
            fn from(op: #ident) -> Self {
                op.0
            }
        }

        impl ::std::ops::Deref for #ident {
            type Target = ::terrace_core::Op;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        #[allow(dead_code, clippy::too_many_arguments, clippy::wrong_self_convention)]
        impl #ident {
            pub const NAME: &'static str = #name;

            #builder
            #(#accessors)*
        }
    })
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

fn definition(op: &Declaration) -> Result<TokenStream> {
    let (name, ident, options, doc) = (&op.name, &op.item.ident, &op.options, doc_text(&op.item.attrs));
    let (traits, parents, implements) = (&options.traits, &options.parents, &options.implements);
    let groups = |role| op.with_role(role).map(|field| group(op, field)).collect::<Vec<_>>();
    let parts = |role| op.with_role(role).map(part).collect::<Vec<_>>();
    let (operands, results) = (groups(Role::Operand), groups(Role::Result));
    let (regions, successors) = (parts(Role::Region), parts(Role::Successor));
    let mut props: Vec<_> = op.with_role(Role::Prop).map(property).collect();
    let segments = option(op.unsized_groups(Role::Operand).nth(1).map(|_| {
        props.push(quote!(::terrace_core::decl::PropDef::of::<::terrace_core::I32Array>(
            "operandSegmentSizes",
            "",
            false
        )));
        props.len() - 1
    }));
    let hook = |function: &dyn ToTokens| quote!(|op, ir| #function(#ident(op).into(), ir));
    let verify = option(options.verify.as_ref().map(|function| hook(function)));
    let fold = option(options.fold.as_ref().map(|function| hook(function)));
    let patterns = options.patterns.iter().map(|function| hook(function));
    let terminator = option(options.terminator.as_ref().map(|op| quote!(<#op as ::terrace_core::OpType>::def)));
    let default_dialect = options.default_dialect.as_ref().map_or(quote!(""), Expr::to_token_stream);
    let result_name = option(options.result_name.as_ref().map(|name| match string_literal(name) {
        Some(name) => quote!(|_, _, index| (index == 0).then_some(::std::borrow::Cow::Borrowed(#name))),
        None => quote!(|op, ir, index| #name(#ident(op).into(), ir, index).map(Into::into)),
    }));
    let interfaces = implements.iter().filter_map(|path| path.segments.last()).map(|last| last.ident.to_string());
    let syntax = syntax(op)?;
    Ok(quote!(::terrace_core::OpDef {
        name: #name,
        doc: #doc,
        traits: ::terrace_core::Traits::NONE #(.with(::terrace_core::Traits::#traits))*,
        operands: &[#(#operands),*],
        results: &[#(#results),*],
        props: &[#(#props),*],
        regions: &[#(#regions),*],
        successors: &[#(#successors),*],
        segments: #segments,
        syntax: ::terrace_core::decl::Syntax::#syntax,
        terminator: #terminator,
        parents: &[#(<#parents as ::terrace_core::OpType>::def),*],
        default_dialect: #default_dialect,
        result_name: #result_name,
        verify: #verify,
        fold: #fold,
        patterns: &[#(#patterns),*],
        interfaces: &[#(#interfaces),*],
        attach_interfaces: |_registry| { #(::terrace_core::implement!(_registry, dyn #implements: #ident);)* },
    }))
}

fn syntax(op: &Declaration) -> Result<TokenStream> {
    let ident = &op.item.ident;
    match (&op.options.format, &op.options.print, &op.options.parse) {
        (None, None, None) => Ok(quote!(GenericOnly)),
        (Some(text), None, None) => format::compile(op, text),
        (None, Some(print), parse) => {
            let parse = option(parse.as_ref());
            Ok(quote!(Custom { parse: #parse, print: |op, p| #print(#ident(op).into(), p) }))
        }
        _ => Err(Error::new(ident.span(), "give either `format`, or `print` with or without `parse`")),
    }
}

fn group(op: &Declaration, field: &Field) -> TokenStream {
    let Field { name, kind, effects, .. } = field;
    let (doc, count) = (doc_text(&field.docs), option(field.count.as_ref()));
    let arity = match field.arity {
        Arity::One => quote!(One),
        Arity::Optional => quote!(Optional),
        Arity::Many => quote!(Many),
    };
    let rule = match &field.rule {
        Rule::Free => quote!(Free),
        Rule::Fixed(make) => quote!(Fixed(#make)),
        Rule::Variable(variable) => quote!(Variable(#variable)),
        Rule::From(source, derive) => {
            let source = op.field(&source.unraw().to_string()).map(Field::handle);
            quote!(From(#source, #derive))
        }
    };
    quote!(::terrace_core::decl::GroupDef {
        name: #name,
        doc: #doc,
        arity: ::terrace_core::decl::Arity::#arity,
        expected: <#kind as ::terrace_core::Constraint>::EXPECTED,
        accepts: <#kind as ::terrace_core::Constraint>::accepts,
        rule: ::terrace_core::decl::TypeRule::#rule,
        count: #count,
        effects: &[#(::terrace_core::EffectKind::#effects),*],
    })
}

fn property(field: &Field) -> TokenStream {
    let (name, kind, doc, optional) = (&field.name, &field.kind, doc_text(&field.docs), field.arity != Arity::One);
    let default =
        field.default.as_ref().map(|value| quote!(|ir| <#kind as ::terrace_core::Property>::make(#value, ir)));
    let default = option(default);
    quote!(::terrace_core::decl::PropDef {
        default: #default,
        ..::terrace_core::decl::PropDef::of::<#kind>(#name, #doc, #optional)
    })
}

fn part(field: &Field) -> TokenStream {
    let (name, doc, variadic) = (&field.name, doc_text(&field.docs), field.arity == Arity::Many);
    quote!(::terrace_core::decl::PartDef { name: #name, doc: #doc, variadic: #variadic })
}

/// The type in which `build` and the setter take a field whose items are `item`, and those items as a slice.
fn parameter(field: &Field, item: TokenStream) -> (TokenStream, TokenStream) {
    let ident = &field.ident;
    match field.arity {
        Arity::One => (item, quote!(&[#ident])),
        Arity::Optional => (quote!(Option<#item>), quote!(#ident.as_slice())),
        Arity::Many => (quote!(&[#item]), quote!(#ident)),
    }
}

/// The type in which `build` and the setter take a property, and the `Option<Attr>` for it.
fn property_parameter(field: &Field, ir: TokenStream) -> (TokenStream, TokenStream) {
    let (ident, kind) = (&field.ident, &field.kind);
    let (value, make) =
        (quote!(<#kind as ::terrace_core::Property>::Value<'_>), quote!(<#kind as ::terrace_core::Property>::make));
    match field.arity {
        _ if field.is_flag => (quote!(bool), quote!(#ident.then_some(::terrace_core::Attr::UNIT))),
        Arity::One => (value, quote!(Some(#make(#ident, #ir)))),
        _ => (quote!(Option<#value>), quote!(#ident.map(|value| #make(value, #ir)))),
    }
}

fn builder(op: &Declaration) -> TokenStream {
    let (mut parameters, mut operands, mut results, mut props, mut successors) =
        (vec![], vec![], vec![], vec![], vec![]);
    let mut regions = vec![quote!(0)];
    for field in &op.fields {
        let given =
            |other: &Field| other.arity == Arity::One && (other.role == Role::Operand || other.index < field.index);
        let (list, (ty, argument)) = match field.role {
            Role::Result if field.arity == Arity::One && op.is_inferable(field, &given) => {
                results.push(quote!(None));
                continue;
            }
            Role::Region if field.arity == Arity::One => {
                regions.push(quote!(1));
                continue;
            }
            Role::Region => (&mut regions, (quote!(usize), field.ident.to_token_stream())),
            Role::Operand => (&mut operands, parameter(field, quote!(::terrace_core::Value))),
            Role::Successor => (&mut successors, parameter(field, quote!(::terrace_core::Block))),
            Role::Prop => (&mut props, property_parameter(field, quote!(rw))),
            Role::Result => {
                let (ty, types) = parameter(field, quote!(::terrace_core::Type));
                (&mut results, (ty, quote!(Some(#types))))
            }
        };
        let ident = &field.ident;
        parameters.push(quote!(#ident: #ty));
        list.push(argument);
    }
    quote! {
        /// Inserts a new op. Its regions are empty.
        pub fn build(rw: &mut ::terrace_core::Rewriter, #(#parameters),*) -> Self {
            Self(<Self as ::terrace_core::OpType>::def().build(
                rw, &[#(#operands),*], &[#(#results),*], &[#(#props),*], #(#regions)+*, &[#(#successors),*],
            ))
        }
    }
}

fn accessors(op: &Declaration, field: &Field) -> TokenStream {
    let Field { ident, docs, index, .. } = field;
    let handle = field.handle();
    let constant = format_ident!("{}", ident.unraw().to_string().to_uppercase());
    let (output, body) = getter(op, field);
    let setter = match field.role {
        Role::Operand => {
            let (ty, values) = parameter(field, quote!(::terrace_core::Value));
            Some((ty, quote!(self.0.set_values(ir, #handle, #values))))
        }
        Role::Prop => {
            let (ty, attr) = property_parameter(field, quote!(ir));
            Some((ty, quote!(self.0.set_prop(ir, #handle, #attr))))
        }
        Role::Successor if field.arity == Arity::One => {
            Some((quote!(::terrace_core::Block), quote!(self.0.set_successor(ir, #index, #ident))))
        }
        _ => None,
    };
    let setter = setter.map(|(ty, body)| {
        let name = format_ident!("set_{}", ident.unraw());
        quote!(#[inline] pub fn #name(self, ir: &mut ::terrace_core::Ir, #ident: #ty) { #body; })
    });
    let constant = (constant != "NAME").then(|| quote!(pub const #constant: ::terrace_core::Field = #handle;));
    quote! {
        #constant
        #(#docs)*
        #[inline]
        pub fn #ident(self, ir: &::terrace_core::Ir) -> #output { #body }
        #setter
    }
}

fn getter(op: &Declaration, field: &Field) -> (TokenStream, TokenStream) {
    let (index, kind, handle) = (field.index, &field.kind, field.handle());
    let (item, all) = match field.role {
        Role::Operand => (quote!(::terrace_core::Value), quote!(self.0.operands(ir))),
        Role::Result => (quote!(::terrace_core::Value), quote!(self.0.results(ir))),
        Role::Region => (quote!(::terrace_core::Region), quote!(self.0.regions(ir))),
        Role::Successor => (quote!(::terrace_core::Block), quote!(self.0.successors(ir))),
        Role::Prop if field.is_flag => return (quote!(bool), quote!(self.0.prop(ir, #handle).is_some())),
        Role::Prop => {
            let value = quote!(<#kind as ::terrace_core::Property>::Value<'_>);
            let get =
                quote!(self.0.prop(ir, #handle).and_then(|attr| <#kind as ::terrace_core::Property>::get(attr, ir)));
            return match field.arity {
                Arity::One => (value, quote!(#get.expect("the verifier checks properties"))),
                _ => (quote!(Option<#value>), get),
            };
        }
    };
    let is_single = |other: &Field| other.arity == Arity::One;
    let starts_at_index = op.with_role(field.role).take(index).all(is_single);
    let is_tail = starts_at_index && index + 1 == op.with_role(field.role).count();
    let slice = if is_tail || starts_at_index && is_single(field) {
        quote!(#all[#index..])
    } else {
        quote!(*self.0.values(ir, #handle))
    };
    match field.arity {
        Arity::One => (item, quote!((#slice)[0])),
        Arity::Optional => (quote!(Option<#item>), quote!((#slice).first().copied())),
        Arity::Many => (quote!(&[#item]), quote!(&#slice)),
    }
}
