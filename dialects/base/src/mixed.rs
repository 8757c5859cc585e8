//! Lists such as `[%i, 4]`. An op keeps one as an array of integers, in which [`DYNAMIC`] stands for the next operand.

use crate::{arith, check};
use terrace_core::prelude::*;
use terrace_core::text::Kind;

/// An index that is known now, or only when the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mixed {
    Static(i64),
    Dynamic(Value),
}

impl Mixed {
    /// The index as a value, for which a constant op is inserted if need be.
    pub fn value(self, rw: &mut Rewriter) -> Value {
        match self {
            Mixed::Static(index) => arith::index(rw, index),
            Mixed::Dynamic(value) => value,
        }
    }

    /// The number, if it is static or comes from a constant op.
    pub fn constant(self, ir: &Ir) -> Option<i64> {
        match self {
            Mixed::Static(index) => Some(index),
            Mixed::Dynamic(value) => value.constant_int(ir),
        }
    }
}

pub fn merge(statics: &[i64], values: &[Value]) -> Vec<Mixed> {
    let mut values = values.iter().copied();
    let entry = |&index| if index == DYNAMIC { values.next().map(Mixed::Dynamic) } else { Some(Mixed::Static(index)) };
    statics.iter().filter_map(entry).collect()
}

pub fn split(list: &[Mixed]) -> (Vec<i64>, Vec<Value>) {
    let statics = list.iter().map(|&entry| if let Mixed::Static(index) = entry { index } else { DYNAMIC });
    let values = list.iter().filter_map(|&entry| if let Mixed::Dynamic(value) = entry { Some(value) } else { None });
    (statics.collect(), values.collect())
}

/// Checks that there is a value for each dynamic entry of the list called `what`.
pub fn verify(op: Op, ir: &Ir, what: &str, statics: &[i64], values: &[Value]) -> Result<()> {
    let dynamic = statics.iter().filter(|&&index| index == DYNAMIC).count();
    check::count(op, ir, format_args!("dynamic {what}"), values.len(), dynamic)
}

/// `custom<SQUARE_LIST>($values, $statics)` is `[%i, 4]`.
pub const SQUARE_LIST: Directive =
    Directive { parse: |p, fields| parse(p, fields, "[", "]"), print: |p, op, fields| print(p, op, fields, "[", "]") };

/// `custom<ROUND_LIST>($values, $statics)` is `(%i, 4)`.
pub const ROUND_LIST: Directive =
    Directive { parse: |p, fields| parse(p, fields, "(", ")"), print: |p, op, fields| print(p, op, fields, "(", ")") };

fn parse(p: &mut Parser, fields: &[Field], open: &str, close: &str) -> Result<()> {
    let statics = p.delimited(open, close, |p| {
        if p.peek() == Kind::Value {
            let value = p.operand()?;
            p.add_operands(fields[0], [value]);
            return Ok(DYNAMIC);
        }
        p.integer()
    })?;
    p.set_prop(fields[1], Attr::dense_array(p, Type::I64, &statics));
    Ok(())
}

fn print(p: &mut Printer, op: Op, fields: &[Field], open: &str, close: &str) {
    let statics = op.prop(p, fields[1]).and_then(|attr| attr.as_dense_array(p.ir())).unwrap_or_default();
    p.delimited(open, close, merge(statics, op.values(p, fields[0])), |p, entry| match entry {
        Mixed::Static(index) => p.integer(index),
        Mixed::Dynamic(value) => p.value(value),
    });
}
