//! Compiles a format to a table of elements, with upstream's rules for the spaces between them.

use crate::declaration::{Arity, Declaration, Field, Role};
use crate::string_literal;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Expr};

type Result<T> = std::result::Result<T, String>;

pub fn compile(op: &Declaration, format: &Expr) -> syn::Result<TokenStream> {
    let literal = string_literal(format).ok_or_else(|| Error::new_spanned(format, "a format is a string literal"))?;
    let text = literal.value();
    let mut compiler = Compiler {
        op,
        rest: &text,
        span: literal.span(),
        mentioned: Vec::new(),
        typed: Vec::new(),
        has_attr_dict: false,
        wants_space: true,
        after_punctuation: false,
    };
    let elements = compiler.format().map_err(|message| Error::new(literal.span(), message))?;
    let props = compiler.mentioned.iter().filter(|field| field.role == Role::Prop);
    let mask = props.fold(0u64, |mask, field| mask | 1 << field.index);
    Ok(quote!(Format(#text, &[#(::terrace_core::decl::Element::#elements),*], #mask)))
}

struct Compiler<'a> {
    op: &'a Declaration,
    rest: &'a str,
    span: Span,
    mentioned: Vec<&'a Field>,
    typed: Vec<&'a Field>,
    has_attr_dict: bool,
    wants_space: bool,
    after_punctuation: bool,
}

impl<'a> Compiler<'a> {
    fn format(&mut self) -> Result<Vec<TokenStream>> {
        let (elements, _) = self.elements()?;
        if !self.rest.is_empty() {
            return Err(format!("unexpected `{}` in the format", self.rest));
        }
        if !self.has_attr_dict {
            return Err("the format has no `attr-dict`".into());
        }
        let among = |list: &[&Field], field: &Field| list.iter().any(|other| other.ident == field.ident);
        for field in &self.op.fields {
            if !matches!(field.role, Role::Result | Role::Prop) && !among(&self.mentioned, field) {
                return Err(format!("the format leaves out `${}`", field.ident));
            }
            let is_typed = |field: &Field| among(&self.typed, field);
            let can_infer =
                || (field.role == Role::Operand || field.arity == Arity::One) && self.op.is_inferable(field, &is_typed);
            if matches!(field.role, Role::Operand | Role::Result) && !is_typed(field) && !can_infer() {
                return Err(format!("the format needs `type(${})`, which cannot be inferred", field.ident));
            }
        }
        Ok(elements)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}` in the format, before `{}`", self.rest)) }
    }

    fn until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// The elements up to a closing bracket or the end, and the field that `^` marks among them.
    fn elements(&mut self) -> Result<(Vec<TokenStream>, Option<TokenStream>)> {
        let (mut elements, mut anchor) = (Vec::new(), None);
        while !self.rest.trim_start().starts_with(')') && !self.rest.trim_start().is_empty() {
            let field = self.element(&mut elements)?;
            if self.eat("^") {
                anchor = Some(field.ok_or("`^` must follow a field, its type or a custom directive")?);
            }
        }
        self.rest = self.rest.trim_start();
        Ok((elements, anchor))
    }

    fn element(&mut self, out: &mut Vec<TokenStream>) -> Result<Option<TokenStream>> {
        if self.eat("`") {
            let text = self.until(|c| c == '`');
            self.expect("`")?;
            self.literal(text, out);
        } else if self.eat("attr-dict") {
            let keyword = self.eat("-with-keyword");
            (self.has_attr_dict, self.after_punctuation) = (true, false);
            out.push(quote!(AttrDict { keyword: #keyword }));
        } else if self.eat("(") {
            out.push(self.optional_group()?);
        } else {
            let is_bare = self.rest.starts_with('$');
            let (element, field) = self.directive()?;
            let is_flag = is_bare && self.mentioned.last().is_some_and(|field| field.is_flag);
            if !is_flag {
                out.extend((self.wants_space || !self.after_punctuation).then(|| quote!(Space(" "))));
                (self.wants_space, self.after_punctuation) = (true, false);
            }
            out.push(element);
            return Ok(field);
        }
        Ok(None)
    }

    fn literal(&mut self, text: &str, out: &mut Vec<TokenStream>) {
        if let "" | " " | "\n" | "\\n" = text {
            let space = if text == "\\n" { "\n" } else { text };
            out.extend((!space.is_empty()).then(|| quote!(Space(#space))));
            (self.wants_space, self.after_punctuation) = (false, space != " ");
            return;
        }
        let hugs = text.len() == 1 && if self.after_punctuation { ">)}]," } else { "<>(){}[]," }.contains(text);
        out.extend((self.wants_space && !hugs).then(|| quote!(Space(" "))));
        out.push(quote!(Literal(#text)));
        self.wants_space = text.len() != 1 || !"<({[".contains(text);
        self.after_punctuation = !text.starts_with(|c: char| c == '_' || c.is_alphabetic());
    }

    fn optional_group(&mut self) -> Result<TokenStream> {
        let (then, anchor) = self.elements()?;
        let anchor = anchor.ok_or("an optional group needs an anchor, marked with `^`")?;
        self.expect(")")?;
        let mut otherwise = Vec::new();
        if self.eat(":") {
            self.expect("(")?;
            (otherwise, _) = self.elements()?;
            self.expect(")")?;
        }
        self.expect("?")?;
        Ok(quote!(Optional {
            anchor: #anchor,
            then: &[#(::terrace_core::decl::Element::#then),*],
            otherwise: &[#(::terrace_core::decl::Element::#otherwise),*],
        }))
    }

    /// An element that stands for fields, and the first of them.
    fn directive(&mut self) -> Result<(TokenStream, Option<TokenStream>)> {
        if self.eat("functional-type(") {
            let inputs = self.field(true)?;
            self.expect(",")?;
            let results = self.field(true)?;
            self.expect(")")?;
            return Ok((quote!(FunctionalType(#inputs, #results)), None));
        }
        if self.eat("custom<") {
            let hook = syn::LitStr::new(self.until(|c| c == '>'), self.span);
            let hook: syn::Path = hook.parse().map_err(|_| "expected the name of a `Directive` in `custom<...>`")?;
            self.expect(">")?;
            self.expect("(")?;
            let mut fields = Vec::new();
            while !self.eat(")") {
                if self.eat("attr-dict") {
                    self.has_attr_dict = true;
                } else {
                    fields.push(self.field_or_type()?.0);
                }
                self.eat(",");
            }
            return Ok((quote!(Custom(#hook, &[#(#fields),*])), fields.first().cloned()));
        }
        let (field, is_type) = self.field_or_type()?;
        Ok((if is_type { quote!(Types(#field)) } else { quote!(Field(#field)) }, Some(field)))
    }

    fn field_or_type(&mut self) -> Result<(TokenStream, bool)> {
        let is_type = self.eat("type(");
        let field = self.field(is_type)?;
        if is_type {
            self.expect(")")?;
        }
        Ok((field, is_type))
    }

    /// Reads `$name`, `operands` or `results`, and notes that the format gives its values or its types.
    fn field(&mut self, is_type: bool) -> Result<TokenStream> {
        let (fields, handle): (Vec<_>, _) = if self.eat("operands") {
            (self.op.with_role(Role::Operand).collect(), quote!(::terrace_core::Field::AllOperands))
        } else if is_type && self.eat("results") {
            (self.op.with_role(Role::Result).collect(), quote!(::terrace_core::Field::AllResults))
        } else {
            self.expect("$")?;
            let name = self.until(|c| c != '_' && !c.is_alphanumeric());
            let field = self.op.field(name).ok_or_else(|| format!("the op has no field `{name}`"))?;
            match (field.role, is_type) {
                (Role::Result, false) => return Err(format!("`${name}` is a result: write `type(${name})`")),
                (Role::Prop | Role::Region | Role::Successor, true) => return Err(format!("`${name}` has no type")),
                _ => (vec![field], field.handle()),
            }
        };
        if is_type { &mut self.typed } else { &mut self.mentioned }.extend(fields);
        Ok(handle)
    }
}
