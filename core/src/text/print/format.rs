//! Prints an op by its format.

use super::{Printer, RegionStyle};
use crate::decl::Element;
use crate::{Field, Op};

impl Printer<'_> {
    pub(super) fn format(&mut self, op: Op, elements: &[Element], mentioned: u64) {
        let ir = self.ir;
        for element in elements {
            match *element {
                Element::Space("\n") => self.newline(),
                Element::Literal(text) | Element::Space(text) => self.text(text),
                Element::Field(field) => self.field(op, field),
                Element::Types(field) => self.types_of(op.values(ir, field)),
                Element::FunctionalType(operands, results) => {
                    self.functional_type(&ir.types_of(op.values(ir, operands)), &ir.types_of(op.values(ir, results)));
                }
                Element::AttrDict { keyword } => {
                    self.remaining_attrs(op, if keyword { " attributes " } else { " " }, mentioned, &[]);
                }
                Element::Custom(directive, fields) => (directive.print)(self, op, fields),
                Element::Optional { anchor, then, otherwise } => {
                    self.format(op, if self.is_present(op, anchor) { then } else { otherwise }, mentioned);
                }
            }
        }
    }

    fn is_present(&self, op: Op, field: Field) -> bool {
        match field {
            Field::Prop(index) => {
                let default = op.definition(self).props[index].default;
                op.prop(self, field).is_some_and(|attr| default.is_none_or(|default| default(self) != attr))
            }
            Field::Region(index) => op.regions(self).get(index).is_some_and(|region| !region.is_empty(self)),
            Field::Successor(index) => index < op.successors(self).len(),
            _ => !op.values(self, field).is_empty(),
        }
    }

    /// Prints an operand, property, region or successor field as `$field` in a format does.
    pub fn field(&mut self, op: impl Into<Op>, field: Field) {
        let (op, ir) = (op.into(), self.ir);
        let def = op.definition(ir);
        let count = |variadic| if variadic { usize::MAX } else { 1 };
        match field {
            Field::Prop(index) => op.prop(ir, field).into_iter().for_each(|attr| (def.props[index].print)(self, attr)),
            Field::Region(index) => {
                let regions = op.regions(ir)[index..].iter().take(count(def.regions[index].variadic));
                self.separated(regions, |p, &region| p.region_as(region, RegionStyle::Labeled));
            }
            Field::Successor(index) => {
                let blocks = op.successors(ir)[index..].iter().take(count(def.successors[index].variadic));
                self.separated(blocks, |p, &block| p.label(block));
            }
            _ => self.values(op.values(ir, field)),
        }
    }
}
