//! Expressions as sums of terms, in which like terms cancel.

use super::{AffineExpr, AffineKind, AffineOp};
use crate::Ir;

/// `constant + Σ coefficient * term`. A term is a dimension, a symbol, or a division, remainder or product that
/// could not be taken apart. Dimensions come first, then symbols, and no coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub terms: Vec<(AffineExpr, i64)>,
    pub constant: i64,
}

impl Linear {
    fn add(&mut self, ir: &Ir, expr: AffineExpr, factor: i64) -> Option<()> {
        match expr.kind(ir) {
            AffineKind::Constant(value) => self.constant = self.constant.checked_add(value.checked_mul(factor)?)?,
            AffineKind::Dim(_) | AffineKind::Symbol(_) => self.add_term(expr, factor)?,
            AffineKind::Binary(AffineOp::Add, a, b) => {
                self.add(ir, a, factor)?;
                self.add(ir, b, factor)?;
            }
            AffineKind::Binary(op, a, b) => {
                let b = b.simplify(ir);
                match (op, b.as_constant(ir)) {
                    (AffineOp::Mul, Some(scale)) => self.add(ir, a, factor.checked_mul(scale)?)?,
                    (_, Some(divisor @ 1..)) => self.add_division(ir, op, a.linear(ir)?, divisor, factor)?,
                    _ => self.add_whole(ir, AffineExpr::binary(ir, op, a.simplify(ir), b), factor)?,
                }
            }
        }
        Some(())
    }

    /// Takes the multiples of `divisor` out of the dividend before dividing.
    fn add_division(&mut self, ir: &Ir, op: AffineOp, mut dividend: Linear, divisor: i64, factor: i64) -> Option<()> {
        let mut exact = Linear::default();
        exact.terms.extend(dividend.terms.extract_if(.., |term| term.1 % divisor == 0));
        if dividend.constant % divisor == 0 {
            exact.constant = std::mem::take(&mut dividend.constant);
        }
        if op != AffineOp::Mod {
            self.constant = self.constant.checked_add((exact.constant / divisor).checked_mul(factor)?)?;
            for (term, coefficient) in exact.terms {
                self.add_term(term, (coefficient / divisor).checked_mul(factor)?)?;
            }
        }
        self.add_whole(ir, AffineExpr::binary(ir, op, dividend.to_expr(ir), AffineExpr::constant(ir, divisor)), factor)
    }

    fn add_whole(&mut self, ir: &Ir, expr: AffineExpr, factor: i64) -> Option<()> {
        if expr.as_constant(ir).is_some() { self.add(ir, expr, factor) } else { self.add_term(expr, factor) }
    }

    fn add_term(&mut self, term: AffineExpr, coefficient: i64) -> Option<()> {
        match self.terms.iter_mut().find(|known| known.0 == term) {
            Some(known) => known.1 = known.1.checked_add(coefficient)?,
            None => self.terms.push((term, coefficient)),
        }
        Some(())
    }

    pub fn to_expr(&self, ir: &Ir) -> AffineExpr {
        let terms = self.terms.iter().map(|&(term, coefficient)| term.scale(ir, coefficient));
        terms.fold(AffineExpr::constant(ir, 0), |sum, term| sum.add(ir, term)).offset(ir, self.constant)
    }
}

impl AffineExpr {
    /// The expression as a sum of terms, unless a coefficient overflows.
    pub fn linear(self, ir: &Ir) -> Option<Linear> {
        let mut linear = Linear::default();
        linear.add(ir, self, 1)?;
        linear.terms.retain(|term| term.1 != 0);
        linear.terms.sort_by_key(|term| match term.0.kind(ir) {
            AffineKind::Dim(position) => (0, position),
            AffineKind::Symbol(position) => (1, position),
            _ => (2, 0),
        });
        Some(linear)
    }

    /// An equal expression in which like terms are collected.
    pub fn simplify(self, ir: &Ir) -> AffineExpr {
        match self.kind(ir) {
            AffineKind::Binary(..) => self.linear(ir).map_or(self, |linear| linear.to_expr(ir)),
            _ => self,
        }
    }
}
