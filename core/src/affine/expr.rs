//! Interned affine expressions.

use crate::Ir;
use crate::intern::{Extent, handle};

handle!(
    /// An expression over dimensions, symbols and integers.
    AffineExpr
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

impl AffineOp {
    /// The result, unless it overflows, divides by zero or has a modulus below 1.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        let inexact = || a % b != 0;
        match self {
            AffineOp::Add => a.checked_add(b),
            AffineOp::Mul => a.checked_mul(b),
            AffineOp::Mod => (b >= 1).then(|| a.rem_euclid(b)),
            AffineOp::FloorDiv => Some(a.checked_div(b)? - i64::from(inexact() && (a < 0) != (b < 0))),
            AffineOp::CeilDiv => Some(a.checked_div(b)? + i64::from(inexact() && (a < 0) == (b < 0))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineKind {
    Dim(u32),
    Symbol(u32),
    Constant(i64),
    Binary(AffineOp, AffineExpr, AffineExpr),
}

/// An expression, with what building on it would otherwise have to recompute.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct AffineNode {
    kind: AffineKind,
    symbolic: bool,
    divisor: u64,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl AffineExpr {
    /// Interns `kind` as it is.
    pub(super) fn raw(ir: &Ir, kind: AffineKind) -> AffineExpr {
        let (symbolic, divisor, extent) = match kind {
            AffineKind::Dim(_) => (false, 1, Extent::LEAF),
            AffineKind::Symbol(_) => (true, 1, Extent::LEAF),
            AffineKind::Constant(value) => (true, value.unsigned_abs(), Extent::LEAF),
            AffineKind::Binary(op, a, b) => {
                let (left, right) = (a.known_divisor(ir), b.known_divisor(ir));
                let divisor = match op {
                    AffineOp::Add | AffineOp::Mod => gcd(left, right),
                    AffineOp::Mul => left.checked_mul(right).unwrap_or(1),
                    _ if b.as_constant(ir).is_some() && left.checked_rem(right) == Some(0) => left / right,
                    _ => 1,
                };
                (a.is_symbolic(ir) && b.is_symbolic(ir), divisor, Extent::around([a.extent(ir), b.extent(ir)]))
            }
        };
        AffineExpr::at(ir.exprs.intern(AffineNode { kind, symbolic, divisor }, |_| extent) as usize)
    }

    pub fn dim(ir: &Ir, position: u32) -> AffineExpr {
        AffineExpr::raw(ir, AffineKind::Dim(position))
    }

    pub fn symbol(ir: &Ir, position: u32) -> AffineExpr {
        AffineExpr::raw(ir, AffineKind::Symbol(position))
    }

    pub fn constant(ir: &Ir, value: i64) -> AffineExpr {
        AffineExpr::raw(ir, AffineKind::Constant(value))
    }

    #[inline]
    pub fn kind(self, ir: &Ir) -> AffineKind {
        ir.exprs.get(self.id() as u32).kind
    }

    pub(crate) fn extent(self, ir: &Ir) -> Extent {
        ir.exprs.extent(self.id() as u32)
    }

    /// Whether the expression is small and shallow enough to be printed and read back. Passes that compose
    /// expressions stop when it is not.
    pub fn is_within_limits(self, ir: &Ir) -> bool {
        let Extent { depth, size } = self.extent(ir);
        depth <= crate::text::MAX_AFFINE_DEPTH && size <= crate::text::MAX_AFFINE_NODES
    }

    pub fn as_constant(self, ir: &Ir) -> Option<i64> {
        if let AffineKind::Constant(value) = self.kind(ir) { Some(value) } else { None }
    }

    /// The operands, if the outermost operation is `op`.
    pub fn as_binary(self, ir: &Ir, op: AffineOp) -> Option<(AffineExpr, AffineExpr)> {
        match self.kind(ir) {
            AffineKind::Binary(own, a, b) if own == op => Some((a, b)),
            _ => None,
        }
    }

    /// Whether no dimension occurs.
    pub fn is_symbolic(self, ir: &Ir) -> bool {
        ir.exprs.get(self.id() as u32).symbolic
    }

    /// A number that divides every value of the expression.
    pub fn known_divisor(self, ir: &Ir) -> u64 {
        ir.exprs.get(self.id() as u32).divisor
    }

    /// The expression and all in it, each before its operands, left to right.
    pub fn walk(self, ir: &Ir) -> impl Iterator<Item = AffineKind> {
        let mut pending = smallvec::SmallVec::<[AffineExpr; 8]>::from_slice(&[self]);
        std::iter::from_fn(move || {
            let kind = pending.pop()?.kind(ir);
            if let AffineKind::Binary(_, a, b) = kind {
                pending.extend([b, a]);
            }
            Some(kind)
        })
    }

    /// Whether it multiplies and divides by constants only.
    pub fn is_pure_affine(self, ir: &Ir) -> bool {
        self.walk(ir).all(|kind| match kind {
            AffineKind::Binary(op, _, b) => op == AffineOp::Add || b.as_constant(ir).is_some(),
            _ => true,
        })
    }

    /// The value at a point, where [`AffineOp::apply`] has one.
    pub fn eval(self, ir: &Ir, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self.kind(ir) {
            AffineKind::Dim(position) => dims.get(position as usize).copied(),
            AffineKind::Symbol(position) => symbols.get(position as usize).copied(),
            AffineKind::Constant(value) => Some(value),
            AffineKind::Binary(op, a, b) => op.apply(a.eval(ir, dims, symbols)?, b.eval(ir, dims, symbols)?),
        }
    }

    /// Puts expressions in place of dimensions and symbols. Those past the ends of the lists stay.
    pub fn substitute(self, ir: &Ir, dims: &[AffineExpr], symbols: &[AffineExpr]) -> AffineExpr {
        match self.kind(ir) {
            AffineKind::Dim(position) => dims.get(position as usize).copied().unwrap_or(self),
            AffineKind::Symbol(position) => symbols.get(position as usize).copied().unwrap_or(self),
            AffineKind::Constant(_) => self,
            AffineKind::Binary(op, a, b) => match (a.substitute(ir, dims, symbols), b.substitute(ir, dims, symbols)) {
                same if same == (a, b) => self,
                (a, b) => AffineExpr::binary(ir, op, a, b),
            },
        }
    }
}
