//! Reads `#[op(...)] struct` into a model.

use crate::{string_literal, ungroup};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, Ident, ItemStruct, LitStr, Meta, Path, Result, Token, Type, parse_quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Operand,
    Result,
    Prop,
    Region,
    Successor,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arity {
    One,
    Optional,
    Many,
}

pub enum Rule {
    Free,
    Fixed(TokenStream),
    Variable(u8),
    From(Ident, TokenStream),
}

pub struct Field {
    pub ident: Ident,
    /// As the generic form spells it.
    pub name: String,
    pub docs: Vec<Attribute>,
    pub role: Role,
    pub arity: Arity,
    /// The position among the fields of the same role.
    pub index: usize,
    /// The constraint of a value, or the kind of a property.
    pub kind: Type,
    pub is_flag: bool,
    pub rule: Rule,
    pub default: Option<Expr>,
    pub count: Option<Expr>,
    pub effects: Vec<TokenStream>,
}

#[derive(Default)]
pub struct Options {
    pub traits: Vec<Path>,
    pub patterns: Vec<Path>,
    pub implements: Vec<Path>,
    pub parents: Vec<Path>,
    pub format: Option<Expr>,
    pub parse: Option<Expr>,
    pub print: Option<Expr>,
    pub verify: Option<Expr>,
    pub fold: Option<Expr>,
    pub terminator: Option<Expr>,
    pub default_dialect: Option<Expr>,
    pub result_name: Option<Expr>,
}

pub struct Declaration {
    pub name: Expr,
    pub item: ItemStruct,
    pub options: Options,
    pub fields: Vec<Field>,
}

impl Declaration {
    pub fn parse(options: TokenStream, item: TokenStream) -> Result<Declaration> {
        let (name, options) = parse_options.parse2(options)?;
        let item: ItemStruct = syn::parse2(item)?;
        let mut fields: Vec<Field> = Vec::new();
        for field in &item.fields {
            let mut field = Field::parse(field, &item)?;
            field.index = fields.iter().filter(|other| other.role == field.role).count();
            fields.push(field);
        }
        let declaration = Declaration { name, item, options, fields };
        declaration.check()?;
        Ok(declaration)
    }

    fn check(&self) -> Result<()> {
        for field in &self.fields {
            let (mut source, mut steps) = (field, 0);
            while let Rule::From(next, _) = &source.rule {
                source =
                    self.field(&next.unraw().to_string()).ok_or_else(|| Error::new(next.span(), "no such field"))?;
                steps += 1;
                if steps > self.fields.len() {
                    return Err(Error::new(next.span(), "this type is derived from itself"));
                }
            }
            let is_last = field.index + 1 == self.with_role(field.role).count();
            if matches!(field.role, Role::Region | Role::Successor) && field.arity == Arity::Many && !is_last {
                return Err(Error::new(field.ident.span(), "only the last region or successor may be variadic"));
            }
        }
        match self.unsized_groups(Role::Result).nth(1) {
            Some(field) => Err(Error::new(field.ident.span(), "all variadic results but one need `#[count = ...]`")),
            None => Ok(()),
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.ident.unraw() == name)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.role == role)
    }

    /// The fields whose number of values has to be worked out.
    pub fn unsized_groups(&self, role: Role) -> impl Iterator<Item = &Field> {
        self.with_role(role).filter(|field| field.arity != Arity::One && field.count.is_none())
    }

    /// Whether the type of `field` follows from those of the fields that are `given`.
    pub fn is_inferable(&self, field: &Field, given: &impl Fn(&Field) -> bool) -> bool {
        match &field.rule {
            Rule::Free => false,
            Rule::Fixed(_) => true,
            Rule::Variable(own) => {
                self.fields.iter().any(|other| matches!(other.rule, Rule::Variable(v) if v == *own) && given(other))
            }
            Rule::From(source, _) => self
                .field(&source.unraw().to_string())
                .is_some_and(|source| source.role == Role::Prop || given(source) || self.is_inferable(source, given)),
        }
    }
}

fn parse_options(input: ParseStream) -> Result<(Expr, Options)> {
    let name = input.parse()?;
    let mut options = Options::default();
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        let key: Ident = input.parse()?;
        let unknown = || Error::new(key.span(), "unknown option of `op`");
        if input.parse::<Option<Token![=]>>()?.is_some() {
            *match key.to_string().as_str() {
                "format" => &mut options.format,
                "parse" => &mut options.parse,
                "print" => &mut options.print,
                "verify" => &mut options.verify,
                "fold" => &mut options.fold,
                "terminator" => &mut options.terminator,
                "default_dialect" => &mut options.default_dialect,
                "result_name" => &mut options.result_name,
                _ => return Err(unknown()),
            } = Some(input.parse()?);
        } else {
            let list;
            syn::parenthesized!(list in input);
            match key.to_string().as_str() {
                "traits" => &mut options.traits,
                "patterns" => &mut options.patterns,
                "implements" => &mut options.implements,
                "parent" => &mut options.parents,
                _ => return Err(unknown()),
            }
            .extend(Punctuated::<Path, Token![,]>::parse_terminated(&list)?);
        }
    }
    Ok((name, options))
}

/// Splits `Outer<Inner>`.
fn split_type(ty: &Type) -> Option<(String, Option<Type>)> {
    match ty {
        Type::Group(group) => split_type(&group.elem),
        Type::Path(path) => {
            let last = path.path.segments.last()?;
            let inner = match &last.arguments {
                syn::PathArguments::AngleBracketed(list) => syn::parse2(list.args.to_token_stream()).ok(),
                _ => None,
            };
            Some((last.ident.to_string(), inner))
        }
        _ => None,
    }
}

impl Field {
    fn parse(source: &syn::Field, item: &ItemStruct) -> Result<Field> {
        let ident = source.ident.clone().ok_or_else(|| Error::new_spanned(source, "fields need names"))?;
        let (outer, inner) = split_type(&source.ty).unwrap_or_default();
        let (role, arity) = match outer.as_str() {
            "Operand" => (Role::Operand, Arity::One),
            "OptOperand" => (Role::Operand, Arity::Optional),
            "Operands" => (Role::Operand, Arity::Many),
            "Def" => (Role::Result, Arity::One),
            "OptDef" => (Role::Result, Arity::Optional),
            "Defs" => (Role::Result, Arity::Many),
            "Prop" => (Role::Prop, Arity::One),
            "OptProp" | "Flag" => (Role::Prop, Arity::Optional),
            "Region" => (Role::Region, Arity::One),
            "Regions" => (Role::Region, Arity::Many),
            "Successor" => (Role::Successor, Arity::One),
            "Successors" => (Role::Successor, Arity::Many),
            _ => return Err(Error::new_spanned(&source.ty, "expected a kind of field, such as `Operand` or `Prop`")),
        };
        let is_flag = outer == "Flag";
        let kind = inner.unwrap_or_else(|| match role {
            Role::Prop if is_flag => parse_quote!(::terrace_core::UnitAttr),
            Role::Prop => parse_quote!(::terrace_core::AnyAttr),
            _ => parse_quote!(::terrace_core::AnyType),
        });
        let (kind, rule) = resolve_constraint(kind, item)?;
        let name = ident.unraw().to_string();
        let (docs, default, count, effects) = Default::default();
        let mut field =
            Field { ident, name, docs, role, arity, index: 0, kind, is_flag, rule, default, count, effects };
        source.attrs.iter().try_for_each(|attribute| field.apply(attribute))?;
        Ok(field)
    }

    fn apply(&mut self, attribute: &Attribute) -> Result<()> {
        let key = attribute.path().to_token_stream().to_string();
        let value = if let Meta::NameValue(pair) = &attribute.meta { Some(ungroup(&pair.value)) } else { None };
        match (key.as_str(), value) {
            ("doc", _) => self.docs.push(attribute.clone()),
            ("name", Some(name)) => self.name = syn::parse2::<LitStr>(name.to_token_stream())?.value(),
            ("default", Some(value)) => self.default = Some(value.clone()),
            ("count", Some(count)) => self.count = Some(count.clone()),
            ("ty", Some(Expr::Call(call))) if call.args.is_empty() => {
                self.rule = Rule::Fixed(call.func.to_token_stream())
            }
            ("ty", Some(Expr::Call(call))) => {
                self.rule = Rule::From(syn::parse2(call.args.to_token_stream())?, call.func.to_token_stream());
            }
            ("ty", Some(source)) if string_literal(source).is_none() => {
                self.rule = Rule::From(syn::parse2(source.to_token_stream())?, quote!(|_, ty| Some(ty)));
            }
            ("reads", None) => self.effects.push(quote!(Read)),
            ("writes", None) => self.effects.push(quote!(Write)),
            ("allocates", None) => self.effects.push(quote!(Allocate)),
            ("frees", None) => self.effects.push(quote!(Free)),
            _ => return Err(Error::new_spanned(attribute, "unknown attribute on a field of an op")),
        }
        Ok(())
    }

    /// An expression for the `terrace_core::Field` that stands for this one.
    pub fn handle(&self) -> TokenStream {
        let index = self.index;
        match self.role {
            Role::Operand => quote!(::terrace_core::Field::Operand(#index)),
            Role::Result => quote!(::terrace_core::Field::Result(#index)),
            Role::Prop => quote!(::terrace_core::Field::Prop(#index)),
            Role::Region => quote!(::terrace_core::Field::Region(#index)),
            Role::Successor => quote!(::terrace_core::Field::Successor(#index)),
        }
    }
}

/// Replaces a type variable by its bound, and recognises the constraints that allow a single type.
fn resolve_constraint(kind: Type, item: &ItemStruct) -> Result<(Type, Rule)> {
    let (name, _) = split_type(&kind).unwrap_or_default();
    if let Some((index, variable)) = item.generics.type_params().enumerate().find(|(_, param)| param.ident == name) {
        let bound = match variable.bounds.first() {
            Some(bound) => syn::parse2(bound.to_token_stream())?,
            None => parse_quote!(::terrace_core::AnyType),
        };
        return Ok((bound, Rule::Variable(index as u8)));
    }
    if ["Index", "I1", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64"].contains(&name.as_str()) {
        let constant = quote::format_ident!("{}", name.to_uppercase());
        return Ok((kind, Rule::Fixed(quote!(|_| ::terrace_core::Type::#constant))));
    }
    Ok((kind, Rule::Free))
}
