//! Folders for elementwise ops. Unless an op's `fastmath` flags allow it, none changes a bit of a result, not even of
//! a NaN: so `x * 1.0`, which quiets a signalling NaN, stays.

use super::{CmpIPredicate, Elementwise, FastMath, Select, fastmath, scalar_of};
use terrace_core::prelude::*;
use terrace_vm::{IntPredicate, Prim, Scalar};

/// The number that a constant is, or that all of its elements are.
pub(crate) fn uniform(value: Value, ir: &Ir) -> Option<Attr> {
    let attr = value.constant(ir)?;
    if let AttrKind::Dense(..) = attr.kind(ir) { attr.as_splat(ir) } else { Some(attr) }
}

pub(crate) fn uniform_int(value: Value, ir: &Ir) -> Option<i64> {
    uniform(value, ir)?.as_int(ir)
}

/// The constant of type `ty` whose elements all have these bits.
pub(crate) fn filled(ir: &Ir, bits: u64, ty: Type) -> Option<Attr> {
    let element = ty.scalar(ir);
    element.bit_width(ir).filter(|width| (1..=64).contains(width))?;
    match element == ty {
        true => Some(Attr::from_bits(ir, bits, ty)),
        false => ty.element_count(ir).map(|_| Attr::dense(ir, ty, [bits])),
    }
}

pub(crate) fn elementwise<T: Elementwise + OpType>(op: T, ir: &Ir) -> Option<Folded> {
    simplify(op.into(), ir, op.prim(ir, 0))
}

fn simplify(op: Op, ir: &Ir, prim: Prim) -> Option<Folded> {
    let ty = op.result(ir, 0).ty(ir);
    match *op.operands(ir) {
        [x] => match uniform(x, ir) {
            Some(x) => evaluate(op, ir, prim, &[x]),
            None => undo(ir, prim, x, ty).map(Folded::Value),
        },
        [x, y] => match (uniform(x, ir), uniform(y, ir)) {
            (Some(x), Some(y)) => evaluate(op, ir, prim, &[x, y]),
            (None, Some(constant)) => with_constant(op, ir, prim, x, constant),
            (Some(constant), None) if op.has(ir, Traits::Commutative) => with_constant(op, ir, prim, y, constant),
            _ if x == y => of_equals(ir, prim, x, ty),
            _ => cancel(ir, prim, x, y).map(Folded::Value),
        },
        [x, y, z] => evaluate(op, ir, prim, &[uniform(x, ir)?, uniform(y, ir)?, uniform(z, ir)?]),
        _ => None,
    }
}

/// Computes an op on constants, unless targets may disagree about the result.
fn evaluate(op: Op, ir: &Ir, prim: Prim, operands: &[Attr]) -> Option<Folded> {
    if matches!(prim, Prim::Libm(_) | Prim::Rsqrt | Prim::PowFI) && !fastmath(op, ir).contains(FastMath::AFN) {
        return None;
    }
    let mut bits = [0; 3];
    for (bits, operand) in bits.iter_mut().zip(operands) {
        *bits = operand.as_bits(ir)?.into();
    }
    let ty = op.result(ir, 0).ty(ir);
    let (from, to) = (scalar_of(operands[0].ty(ir)?, ir)?, scalar_of(ty.scalar(ir), ir)?);
    let result = prim.apply(from, to, bits).ok()?;
    let computes_nan = !matches!(to, Scalar::Int(_))
        && !matches!(prim, Prim::CastU | Prim::NegF | Prim::AbsF | Prim::CopySign)
        && to.to_f64(result).is_nan();
    filled(ir, result as u64, ty).filter(|_| !computes_nan).map(Folded::Attr)
}

/// `x op constant`.
fn with_constant(op: Op, ir: &Ir, prim: Prim, x: Value, constant: Attr) -> Option<Folded> {
    use Prim::*;
    let Some(value) = constant.as_int(ir) else {
        return is_float_identity(prim, constant.as_float(ir)?, fastmath(op, ir)).then_some(x.into());
    };
    let ty = op.result(ir, 0).ty(ir);
    let least = i64::MIN >> (64 - constant.ty(ir)?.bit_width(ir)?.max(1));
    let result = match (prim, value) {
        (AddI | SubI | Or | Xor | Shl | ShrS | ShrU | MaxU, 0) | (And | MinU, -1) => return Some(x.into()),
        (MulI | DivS | DivU | CeilDivS | CeilDivU | FloorDivS | PowI, 1) => return Some(x.into()),
        (MaxS, _) if value == least => return Some(x.into()),
        (MinS, _) if value == !least => return Some(x.into()),
        (MulI | And | MinU, 0) | (RemS | RemU, 1) | (CmpI(IntPredicate::Ult), 0) => 0,
        (Or | MaxU, -1) | (CmpI(IntPredicate::Uge), 0) => u64::MAX,
        _ => return None,
    };
    filled(ir, result, ty).map(Folded::Attr)
}

fn is_float_identity(prim: Prim, constant: f64, flags: FastMath) -> bool {
    let zero = |negative| constant == 0.0 && (constant.is_sign_negative() == negative || flags.contains(FastMath::NSZ));
    flags.contains(FastMath::NNAN)
        && match prim {
            Prim::AddF => zero(true),
            Prim::SubF => zero(false),
            Prim::MulF | Prim::DivF => constant == 1.0,
            _ => false,
        }
}

/// `x op x`.
fn of_equals(ir: &Ir, prim: Prim, x: Value, ty: Type) -> Option<Folded> {
    use Prim::*;
    match prim {
        And | Or | MaxS | MaxU | MinS | MinU | CopySign => Some(x.into()),
        SubI | Xor | CmpI(_) => {
            filled(ir, prim.apply(Scalar::BOOL, Scalar::BOOL, [0; 3]).ok()? as u64, ty).map(Folded::Attr)
        }
        _ => None,
    }
}

/// `(a + b) - b`, `(a - b) + b` and `(a ^ b) ^ b` are `a`.
fn cancel(ir: &Ir, prim: Prim, x: Value, y: Value) -> Option<Value> {
    let other = |op: Op, known: Value| match *op.operands(ir) {
        [a, b] if b == known => Some(a),
        [a, b] if a == known && op.has(ir, Traits::Commutative) => Some(b),
        _ => None,
    };
    let either = |find: &dyn Fn(Value, Value) -> Option<Value>| find(x, y).or_else(|| find(y, x));
    match prim {
        Prim::SubI => other(*x.defined_by::<super::AddI>(ir)?, y),
        Prim::AddI => either(&|x, y| other(*x.defined_by::<super::SubI>(ir)?, y)),
        Prim::Xor => either(&|x, y| other(*x.defined_by::<super::XOrI>(ir)?, y)),
        _ => None,
    }
}

/// The value that `x` was made from, if applying `prim` to `x` gives that back.
fn undo(ir: &Ir, prim: Prim, x: Value, ty: Type) -> Option<Value> {
    if prim == Prim::CastU && x.ty(ir) == ty {
        return Some(x);
    }
    if !matches!(prim, Prim::NegF | Prim::CastU | Prim::CastS) {
        return None;
    }
    let earlier = x.def_op(ir)?;
    let &[source] = earlier.operands(ir) else { return None };
    let width = |value: Value| value.ty(ir).scalar(ir).bit_width(ir);
    let undone = source.ty(ir) == ty
        && match (earlier.interface::<dyn Elementwise>(ir)?.prim(ir, 0), prim) {
            (Prim::NegF, Prim::NegF) => true,
            (Prim::CastU | Prim::CastS, Prim::CastU | Prim::CastS) => width(x)? >= width(source)?,
            _ => false,
        };
    undone.then_some(source)
}

pub(super) fn select(op: Select, ir: &Ir) -> Option<Folded> {
    let (condition, on_true, on_false) = (op.condition(ir), op.true_value(ir), op.false_value(ir));
    if let Some(known) = uniform(condition, ir).and_then(Attr::as_bool).or((on_true == on_false).then_some(true)) {
        return Some(if known { on_true } else { on_false }.into());
    }
    if on_true.constant(ir) == Some(Attr::TRUE) && on_false.constant(ir) == Some(Attr::FALSE) {
        return Some(condition.into());
    }
    // Where the two are equal it does not matter which is picked.
    let compare = condition.defined_by::<super::CmpI>(ir)?;
    let compares_both = compare.operands(ir) == [on_true, on_false] || compare.operands(ir) == [on_false, on_true];
    match compare.predicate(ir) {
        CmpIPredicate::Eq if compares_both => Some(on_false.into()),
        CmpIPredicate::Ne if compares_both => Some(on_true.into()),
        _ => None,
    }
}
