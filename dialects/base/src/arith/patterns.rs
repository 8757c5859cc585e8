//! Canonical forms of integer arithmetic.

use super::fold::{filled, uniform};
use super::{Elementwise, Overflow, constant, scalar_of};
use terrace_core::prelude::*;
use terrace_vm::Prim;

pub(crate) fn int_binary<T: Elementwise + OpType>(op: T, ir: &Ir) -> Option<Edit> {
    let (prim, op): (Prim, Op) = (op.prim(ir, 0), op.into());
    if op.has(ir, Traits::Commutative) { gather_constants(op, ir, prim) } else { None }
}

/// `(x op c) op d` is `x op (c op d)`. Each commutative integer op is associative too.
fn gather_constants(op: Op, ir: &Ir, prim: Prim) -> Option<Edit> {
    let (lhs, rhs) = (op.operand(ir, 0), op.operand(ir, 1));
    let inner = lhs.def_op(ir).filter(|&inner| inner != op && std::ptr::eq(inner.definition(ir), op.definition(ir)))?;
    let bits = |value| uniform(value, ir)?.as_bits(ir).map(u128::from);
    let scalar = scalar_of(lhs.ty(ir).scalar(ir), ir)?;
    let gathered = prim.apply(scalar, scalar, [bits(inner.operand(ir, 1))?, bits(rhs)?, 0]).ok()?;
    let (x, gathered) = (inner.operand(ir, 0), filled(ir, gathered as u64, lhs.ty(ir))?);
    edit(move |rw| {
        let gathered = constant(rw, gathered);
        op.set_operands(rw, &[x, gathered]);
        // The new op may wrap where the old ones did not.
        if let Some(flags) = op.definition(rw).prop_index("overflowFlags") {
            let none = Overflow::NONE.attr(rw);
            op.set_prop(rw, Field::Prop(flags), Some(none));
        }
    })
}
