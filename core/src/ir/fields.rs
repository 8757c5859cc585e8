//! Finding and setting the declared fields of an op. The generated accessors call these.

use super::{Ir, Op, Value};
use crate::decl::{Arity, Field, GroupDef};
use crate::{Attr, Type};
use std::ops::Range;

/// Where group `index` lies among `total` values, when at most one group has no `count` of its own.
fn group_range(op: Op, ir: &Ir, groups: &[GroupDef], total: usize, index: usize) -> Range<usize> {
    let known = |group: &GroupDef| match group.arity {
        Arity::One => Some(1),
        _ => group.count.map(|count| count(op, ir)),
    };
    let size = |group| known(group).unwrap_or_else(|| total.saturating_sub(groups.iter().filter_map(known).sum()));
    let start: usize = groups[..index].iter().map(size).sum();
    start.min(total)..(start + size(&groups[index])).min(total)
}

impl Op {
    /// The positions that an operand field takes among the operands, or a result field among the results.
    pub fn range(self, ir: &Ir, field: Field) -> Range<usize> {
        let def = self.definition(ir);
        match field {
            Field::Operand(index) => match self.segment_sizes(ir) {
                Some(sizes) => {
                    let start = sizes[..index].iter().sum::<i64>() as usize;
                    start..start + sizes[index] as usize
                }
                None => group_range(self, ir, def.operands, self.operands(ir).len(), index),
            },
            Field::Result(index) => group_range(self, ir, def.results, self.results(ir).len(), index),
            Field::AllOperands => 0..self.operands(ir).len(),
            Field::AllResults => 0..self.results(ir).len(),
            _ => 0..0,
        }
    }

    pub(crate) fn segment_sizes(self, ir: &Ir) -> Option<&[i64]> {
        self.props(ir)[self.definition(ir).segments?]?.as_dense_array(ir)
    }

    /// The values of an operand or result field.
    pub fn values(self, ir: &Ir, field: Field) -> &[Value] {
        let all = if field.is_result() { self.results(ir) } else { self.operands(ir) };
        &all[self.range(ir, field)]
    }

    /// The attribute in a property field.
    #[inline]
    pub fn prop(self, ir: &Ir, field: Field) -> Option<Attr> {
        self.props(ir)[field.index()]
    }

    /// Replaces the values of an operand field.
    pub fn set_values(self, ir: &mut Ir, field: Field, values: &[Value]) {
        let mut operands = self.operands(ir).to_vec();
        operands.splice(self.range(ir, field), values.iter().copied());
        if let (Some(slot), Some(sizes)) = (self.definition(ir).segments, self.segment_sizes(ir)) {
            let mut sizes = sizes.to_vec();
            sizes[field.index()] = values.len() as i64;
            self.set_prop(ir, Field::Prop(slot), Some(Attr::dense_array(ir, Type::I32, &sizes)));
        }
        self.set_operands(ir, &operands);
    }

    pub fn set_prop(self, ir: &mut Ir, field: Field, attr: Option<Attr>) {
        let start = ir.ops[self.id()].props as usize;
        let count = self.definition(ir).props.len();
        ir.props[start..start + count][field.index()] = attr;
        ir.touch(Some(self));
    }

    /// Sets the property or other attribute called `name`.
    pub fn set_attr(self, ir: &mut Ir, name: &str, attr: Attr) {
        self.update_attr(ir, name, Some(attr));
    }

    pub fn remove_attr(self, ir: &mut Ir, name: &str) {
        self.update_attr(ir, name, None);
    }

    fn update_attr(self, ir: &mut Ir, name: &str, attr: Option<Attr>) {
        if let Some(index) = self.definition(ir).prop_index(name) {
            return self.set_prop(ir, Field::Prop(index), attr);
        }
        let old = self.attr_dict(ir).into_iter().flat_map(|dict| dict.entries(ir));
        let dict = Attr::dict(ir, old.filter(|(key, _)| *key != name).chain(attr.map(|attr| (name, attr))));
        self.set_attr_dict(ir, Some(dict));
    }

    pub fn set_attr_dict(self, ir: &mut Ir, dict: Option<Attr>) {
        ir.ops[self.id()].attrs = dict.filter(|&dict| dict != Attr::EMPTY_DICT);
        ir.touch(Some(self));
    }
}
