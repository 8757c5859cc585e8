//! Reads an op by its format.

use super::Parser;
use crate::decl::{Arity, Element};
use crate::text::Kind;
use crate::{Field, FunctionType, Result};

impl Parser<'_> {
    pub(super) fn format(&mut self, elements: &[Element]) -> Result<()> {
        elements.iter().try_for_each(|element| self.format_element(element))
    }

    fn format_element(&mut self, element: &Element) -> Result<()> {
        match *element {
            Element::Literal(text) => self.expect(text)?,
            Element::Space(_) => {}
            Element::Field(field) => self.field(field)?,
            Element::Types(field) => {
                let mut more = self.arity(field) == Arity::One || self.at_type() || self.has_operands(field);
                while more {
                    let ty = self.ty()?;
                    self.add_types(field, [ty]);
                    more = self.arity(field) == Arity::Many && self.eat(",");
                }
            }
            Element::FunctionalType(operands, results) => {
                let start = self.position;
                let FunctionType { inputs, results: outputs } = self.function_type()?;
                if inputs.is_empty() && self.has_operands(operands) {
                    return Err(self.error_at(start, "this type needs an input for each operand"));
                }
                self.add_types(operands, inputs);
                self.add_types(results, outputs);
            }
            Element::AttrDict { keyword: false } => self.attr_dict()?,
            Element::AttrDict { keyword: true } => self.attr_dict_with_keyword()?,
            Element::Custom(directive, fields) => (directive.parse)(self, fields)?,
            Element::Optional { then, otherwise, .. } => self.optional_group(then, otherwise)?,
        }
        Ok(())
    }

    fn optional_group(&mut self, then: &[Element], otherwise: &[Element]) -> Result<()> {
        let (start, mut rest) = (self.position, then.iter());
        let Some(first) = rest.find(|element| !matches!(element, Element::Space(_))) else { return Ok(()) };
        let may_start = match *first {
            Element::Literal(text) => self.at(text),
            Element::Field(field) => self.at_field(field),
            Element::Types(_) | Element::FunctionalType(..) => self.at_type(),
            _ => true,
        };
        if may_start {
            self.format_element(first)?;
        }
        self.format(if self.position > start { rest.as_slice() } else { otherwise })
    }

    fn arity(&self, field: Field) -> Arity {
        let def = self.record.def;
        let many_if = |variadic| if variadic { Arity::Many } else { Arity::One };
        match field {
            Field::Operand(index) => def.operands[index].arity,
            Field::Result(index) => def.results[index].arity,
            Field::Prop(index) if def.props[index].optional || def.props[index].default.is_some() => Arity::Optional,
            Field::Prop(_) => Arity::One,
            Field::Region(index) => many_if(def.regions[index].variadic),
            Field::Successor(index) => many_if(def.successors[index].variadic),
            Field::AllOperands | Field::AllResults => Arity::Many,
        }
    }

    fn at_field(&self, field: Field) -> bool {
        match field {
            Field::Prop(index) => (self.record.def.props[index].starts)(self),
            Field::Region(_) => self.peek() == Kind::LBrace,
            Field::Successor(_) => self.peek() == Kind::Label,
            _ => self.at_operand(),
        }
    }

    /// Reads an operand, property, region or successor field as `$field` in a format does.
    pub fn field(&mut self, field: Field) -> Result<()> {
        let arity = self.arity(field);
        let is_flag = matches!(field, Field::Prop(index) if self.record.def.props[index].is_flag());
        let mut more = arity == Arity::One || is_flag || self.at_field(field);
        while more {
            let kind = self.peek();
            match field {
                Field::Prop(index) => {
                    (self.record.def.props[index].parse)(self).map(|attr| self.set_prop(field, attr))?
                }
                Field::Region(index) => self.brace().map(|brace| self.add_region_from(index, brace, Vec::new()))?,
                Field::Successor(_) => self.label().map(|label| self.add_successor(label))?,
                _ => self.operand().map(|operand| self.add_operands(field, [operand]))?,
            }
            more = arity == Arity::Many && self.peek_ahead(1) == kind && self.eat(",");
        }
        Ok(())
    }

    /// Reads a dictionary if one comes next, and adds it to the op.
    #[inline]
    pub fn attr_dict(&mut self) -> Result<()> {
        self.optional_dict().map(|dict| self.add_attrs(dict))
    }

    /// Reads `attributes {...}` if it comes next, and adds it to the op.
    pub fn attr_dict_with_keyword(&mut self) -> Result<()> {
        if !self.eat("attributes") {
            return Ok(());
        }
        if self.at("{") { self.attr_dict() } else { Err(self.expected("'{'")) }
    }
}
