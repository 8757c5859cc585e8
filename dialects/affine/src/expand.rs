//! Affine expressions as arith ops.

use terrace_base::arith::{self, CmpIPredicate};
use terrace_core::prelude::*;

/// Inserts the ops that compute each result of `map`.
pub fn expand(rw: &mut Rewriter, map: AffineMap, operands: &[Value]) -> Vec<Value> {
    let (dims, symbols) = operands.split_at(map.dims(rw));
    let results = map.results(rw).to_vec();
    results.into_iter().map(|expr| expand_expr(rw, expr, dims, symbols)).collect()
}

/// Inserts the ops that compute the least result of `map`, which must have one.
pub fn expand_min(rw: &mut Rewriter, map: AffineMap, operands: &[Value]) -> Value {
    let values = expand(rw, map, operands);
    values[1..].iter().fold(values[0], |least, &value| arith::MinSI::emit(rw, least, value))
}

/// Inserts the ops that compute the greatest result of `map`, which must have one.
pub fn expand_max(rw: &mut Rewriter, map: AffineMap, operands: &[Value]) -> Value {
    let values = expand(rw, map, operands);
    values[1..].iter().fold(values[0], |greatest, &value| arith::MaxSI::emit(rw, greatest, value))
}

/// Inserts the ops that tell whether `operands` lie in `set`.
pub fn expand_set(rw: &mut Rewriter, set: IntegerSet, operands: &[Value]) -> Value {
    let (dims, symbols) = operands.split_at(set.dims(rw));
    let (zero, always) = (arith::index(rw, 0), arith::boolean(rw, true));
    let constraints = set.constraints(rw).to_vec();
    constraints.into_iter().fold(always, |others, (expr, is_equality)| {
        let value = expand_expr(rw, expr, dims, symbols);
        let holds =
            arith::CmpI::emit(rw, if is_equality { CmpIPredicate::Eq } else { CmpIPredicate::Sge }, value, zero);
        arith::AndI::emit(rw, others, holds)
    })
}

/// Inserts the ops that compute `expr`.
pub fn expand_expr(rw: &mut Rewriter, expr: AffineExpr, dims: &[Value], symbols: &[Value]) -> Value {
    let (op, lhs, rhs) = match expr.kind(rw) {
        AffineKind::Dim(dim) => return dims[dim as usize],
        AffineKind::Symbol(symbol) => return symbols[symbol as usize],
        AffineKind::Constant(value) => return arith::index(rw, value),
        AffineKind::Binary(op, lhs, rhs) => (op, lhs, rhs),
    };
    let lhs = expand_expr(rw, lhs, dims, symbols);
    if let (AffineOp::Add, Some((negated, -1))) = (op, rhs.with_constant(rw, AffineOp::Mul)) {
        let rhs = expand_expr(rw, negated, dims, symbols);
        return arith::SubI::emit(rw, lhs, rhs);
    }
    let rhs = expand_expr(rw, rhs, dims, symbols);
    expand_binary(rw, op, lhs, rhs)
}

/// Inserts the ops for one operation. A divisor must be positive.
pub fn expand_binary(rw: &mut Rewriter, op: AffineOp, lhs: Value, rhs: Value) -> Value {
    let power_of_two = rhs.constant_int(rw).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1);
    match (op, power_of_two) {
        (AffineOp::Add, _) => arith::AddI::emit(rw, lhs, rhs),
        (AffineOp::Mul, _) => arith::MulI::emit(rw, lhs, rhs),
        (AffineOp::CeilDiv, _) => arith::CeilDivSI::emit(rw, lhs, rhs),
        (AffineOp::FloorDiv, None) => arith::FloorDivSI::emit(rw, lhs, rhs),
        (AffineOp::FloorDiv, Some(divisor)) => {
            let shift = arith::index(rw, divisor.trailing_zeros().into());
            arith::ShRSI::emit(rw, lhs, shift)
        }
        (AffineOp::Mod, Some(divisor)) => {
            let mask = arith::index(rw, divisor - 1);
            arith::AndI::emit(rw, lhs, mask)
        }
        (AffineOp::Mod, None) => {
            let (remainder, zero) = (arith::RemSI::emit(rw, lhs, rhs), arith::index(rw, 0));
            let is_negative = arith::CmpI::emit(rw, CmpIPredicate::Slt, remainder, zero);
            let raised = arith::AddI::emit(rw, remainder, rhs);
            arith::Select::emit(rw, is_negative, raised, remainder)
        }
    }
}
