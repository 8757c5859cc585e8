//! Arithmetic on expressions. It tidies each result exactly as far as upstream does, so that both print the same.

use super::{AffineExpr, AffineKind, AffineOp};
use crate::Ir;

#[allow(clippy::should_implement_trait, reason = "the operators could not take the `Ir`")]
impl AffineExpr {
    pub fn binary(ir: &Ir, op: AffineOp, a: AffineExpr, b: AffineExpr) -> AffineExpr {
        let tidied = match (op, a.as_constant(ir), b.as_constant(ir)) {
            (_, Some(a), Some(b)) => op.apply(a, b).map(|value| AffineExpr::constant(ir, value)),
            (AffineOp::Add, ..) => sum(ir, a, b),
            (AffineOp::Mul, ..) => product(ir, a, b),
            (AffineOp::Mod, _, Some(modulus @ 1..)) => remainder(ir, a, modulus),
            (AffineOp::FloorDiv | AffineOp::CeilDiv, _, Some(divisor)) if divisor != 0 => quotient(ir, op, a, divisor),
            _ => None,
        };
        tidied.unwrap_or_else(|| {
            let swap = matches!(op, AffineOp::Add | AffineOp::Mul)
                && match (a.kind(ir), b.kind(ir)) {
                    (AffineKind::Dim(a), AffineKind::Dim(b)) | (AffineKind::Symbol(a), AffineKind::Symbol(b)) => b < a,
                    _ => false,
                };
            AffineExpr::raw(ir, if swap { AffineKind::Binary(op, b, a) } else { AffineKind::Binary(op, a, b) })
        })
    }

    pub fn add(self, ir: &Ir, other: AffineExpr) -> AffineExpr {
        AffineExpr::binary(ir, AffineOp::Add, self, other)
    }

    pub fn sub(self, ir: &Ir, other: AffineExpr) -> AffineExpr {
        self.add(ir, other.scale(ir, -1))
    }

    pub fn mul(self, ir: &Ir, other: AffineExpr) -> AffineExpr {
        AffineExpr::binary(ir, AffineOp::Mul, self, other)
    }

    pub fn floor_div(self, ir: &Ir, other: AffineExpr) -> AffineExpr {
        AffineExpr::binary(ir, AffineOp::FloorDiv, self, other)
    }

    pub fn ceil_div(self, ir: &Ir, other: AffineExpr) -> AffineExpr {
        AffineExpr::binary(ir, AffineOp::CeilDiv, self, other)
    }

    pub fn modulo(self, ir: &Ir, other: AffineExpr) -> AffineExpr {
        AffineExpr::binary(ir, AffineOp::Mod, self, other)
    }

    /// `self + offset`.
    pub fn offset(self, ir: &Ir, offset: i64) -> AffineExpr {
        self.add(ir, AffineExpr::constant(ir, offset))
    }

    /// `self * factor`.
    pub fn scale(self, ir: &Ir, factor: i64) -> AffineExpr {
        self.mul(ir, AffineExpr::constant(ir, factor))
    }

    /// `(e, c)` if this is `e op c` for a constant `c`.
    pub fn with_constant(self, ir: &Ir, op: AffineOp) -> Option<(AffineExpr, i64)> {
        let (a, b) = self.as_binary(ir, op)?;
        Some((a, b.as_constant(ir)?))
    }

    fn is_multiple_of(self, ir: &Ir, divisor: i64) -> bool {
        self.known_divisor(ir).is_multiple_of(divisor.unsigned_abs())
    }
}

fn sum(ir: &Ir, a: AffineExpr, b: AffineExpr) -> Option<AffineExpr> {
    let (offset_of_a, constant) = (a.with_constant(ir, AffineOp::Add), b.as_constant(ir));
    match (a.as_constant(ir), constant, offset_of_a) {
        (Some(a), Some(b), _) => return Some(AffineExpr::constant(ir, a.checked_add(b)?)),
        (Some(_), ..) => return Some(b.add(ir, a)),
        _ if a.is_symbolic(ir) && !b.is_symbolic(ir) => return Some(b.add(ir, a)),
        (_, Some(0), _) => return Some(a),
        (_, Some(outer), Some((base, inner))) => return Some(base.offset(ir, inner.checked_add(outer)?)),
        _ => {}
    }
    let scaled = |expr: AffineExpr| expr.with_constant(ir, AffineOp::Mul).unwrap_or((expr, 1));
    let ((left, left_factor), (right, right_factor)) = (scaled(a), scaled(b));
    if left == right {
        return Some(left.scale(ir, left_factor.checked_add(right_factor)?));
    }
    if let Some((base, offset)) = offset_of_a {
        return Some(base.add(ir, b).offset(ir, offset));
    }
    let (dividend, divisor) = negated_round_down(ir, b)?;
    if dividend == a {
        return Some(a.modulo(ir, divisor));
    }
    let (rest, last) = a.as_binary(ir, AffineOp::Add)?;
    Some(rest.add(ir, sum(ir, last, b)?))
}

/// `(e, q)` if `expr` is `-(e floordiv q) * q`.
fn negated_round_down(ir: &Ir, expr: AffineExpr) -> Option<(AffineExpr, AffineExpr)> {
    let (inner, factor) = expr.with_constant(ir, AffineOp::Mul)?;
    let (quotient, multiplier) = match inner.as_binary(ir, AffineOp::Mul) {
        Some(product) if factor == -1 => product,
        _ => (inner, AffineExpr::constant(ir, factor.checked_neg().filter(|&multiplier| multiplier > 0)?)),
    };
    quotient.as_binary(ir, AffineOp::FloorDiv).filter(|&(_, divisor)| divisor == multiplier)
}

fn product(ir: &Ir, a: AffineExpr, b: AffineExpr) -> Option<AffineExpr> {
    if !b.is_symbolic(ir) || a.as_constant(ir).is_some() {
        return a.is_symbolic(ir).then(|| b.mul(ir, a));
    }
    match (a.with_constant(ir, AffineOp::Mul), b.as_constant(ir)) {
        (_, Some(1)) => Some(a),
        (_, Some(0)) => Some(b),
        (Some((base, inner)), Some(outer)) => Some(base.scale(ir, inner.checked_mul(outer)?)),
        (Some((base, factor)), None) => Some(base.mul(ir, b).scale(ir, factor)),
        (None, _) => None,
    }
}

fn quotient(ir: &Ir, op: AffineOp, a: AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if divisor == 1 {
        return Some(a);
    }
    if let Some((base, factor)) = a.with_constant(ir, AffineOp::Mul) {
        return (factor.checked_rem(divisor)? == 0).then(|| base.scale(ir, factor / divisor));
    }
    let (left, right) = a.as_binary(ir, AffineOp::Add).filter(|_| op == AffineOp::FloorDiv)?;
    let divide = |term: AffineExpr| term.floor_div(ir, AffineExpr::constant(ir, divisor));
    (left.is_multiple_of(ir, divisor) || right.is_multiple_of(ir, divisor)).then(|| divide(left).add(ir, divide(right)))
}

fn remainder(ir: &Ir, a: AffineExpr, modulus: i64) -> Option<AffineExpr> {
    if a.is_multiple_of(ir, modulus) {
        return Some(AffineExpr::constant(ir, 0));
    }
    let rest = match a.kind(ir) {
        AffineKind::Binary(AffineOp::Add, left, right) if left.is_multiple_of(ir, modulus) => right,
        AffineKind::Binary(AffineOp::Add, left, right) if right.is_multiple_of(ir, modulus) => left,
        _ => a.with_constant(ir, AffineOp::Mod).filter(|&(_, inner)| inner >= 1 && inner % modulus == 0)?.0,
    };
    Some(rest.modulo(ir, AffineExpr::constant(ir, modulus)))
}
