//! Affine maps and integer sets. Both are attributes.

use super::{AffineExpr, AffineKind};
use crate::{Attr, AttrKind, Ir};

/// `(dims)[symbols] -> (results)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap(pub(crate) Attr);

/// `(dims)[symbols] : (constraints)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet(pub(crate) Attr);

macro_rules! inputs {
    ($handle:ident) => {
        impl $handle {
            pub fn attr(self) -> Attr {
                self.0
            }

            fn counts(self, ir: &Ir) -> (u32, u32) {
                match self.0.kind(ir) {
                    AttrKind::$handle { dims, symbols, .. } => (*dims, *symbols),
                    _ => (0, 0),
                }
            }

            pub fn dims(self, ir: &Ir) -> usize {
                self.counts(ir).0 as usize
            }

            pub fn symbols(self, ir: &Ir) -> usize {
                self.counts(ir).1 as usize
            }

            /// The number of dimensions and symbols together.
            pub fn inputs(self, ir: &Ir) -> usize {
                self.dims(ir) + self.symbols(ir)
            }

            pub fn show(self, ir: &Ir) -> String {
                self.0.show(ir)
            }
        }
    };
}
inputs!(AffineMap);
inputs!(IntegerSet);

impl AffineMap {
    pub fn new(ir: &Ir, dims: usize, symbols: usize, results: &[AffineExpr]) -> AffineMap {
        let (dims, symbols) = (dims as u32, symbols as u32);
        AffineMap(Attr::new(ir, AttrKind::AffineMap { dims, symbols, results: results.into() }))
    }

    pub fn identity(ir: &Ir, dims: usize) -> AffineMap {
        AffineMap::new(ir, dims, 0, &(0..dims as u32).map(|dim| AffineExpr::dim(ir, dim)).collect::<Vec<_>>())
    }

    /// `() -> (value)`.
    pub fn constant(ir: &Ir, value: i64) -> AffineMap {
        AffineMap::new(ir, 0, 0, &[AffineExpr::constant(ir, value)])
    }

    /// `()[s0] -> (s0)`.
    pub fn symbol_identity(ir: &Ir) -> AffineMap {
        AffineMap::new(ir, 0, 1, &[AffineExpr::symbol(ir, 0)])
    }

    pub fn results(self, ir: &Ir) -> &[AffineExpr] {
        if let AttrKind::AffineMap { results, .. } = self.0.kind(ir) { results } else { &[] }
    }

    /// Whether the results are the dimensions, in order.
    pub fn is_identity(self, ir: &Ir) -> bool {
        self.results(ir).iter().map(|result| result.kind(ir)).eq((0..self.dims(ir) as u32).map(AffineKind::Dim))
    }

    /// The result, if there is just one and it is constant.
    pub fn as_constant(self, ir: &Ir) -> Option<i64> {
        if let [only] = self.results(ir) { only.as_constant(ir) } else { None }
    }

    /// The results for these dimensions followed by these symbols.
    pub fn eval(self, ir: &Ir, inputs: &[i64]) -> Option<Vec<i64>> {
        let (dims, symbols) = inputs.split_at_checked(self.dims(ir))?;
        self.results(ir).iter().map(|result| result.eval(ir, dims, symbols)).collect()
    }
}

impl IntegerSet {
    /// Each constraint is `== 0` if its flag is set, and `>= 0` otherwise.
    pub fn new(ir: &Ir, dims: usize, symbols: usize, constraints: &[(AffineExpr, bool)]) -> IntegerSet {
        let always = [(AffineExpr::constant(ir, 0), true)];
        let constraints = if constraints.is_empty() { &always } else { constraints }.into();
        IntegerSet(Attr::new(ir, AttrKind::IntegerSet { dims: dims as u32, symbols: symbols as u32, constraints }))
    }

    pub fn constraints(self, ir: &Ir) -> &[(AffineExpr, bool)] {
        if let AttrKind::IntegerSet { constraints, .. } = self.0.kind(ir) { constraints } else { &[] }
    }

    /// Whether the set holds these dimensions followed by these symbols.
    pub fn contains(self, ir: &Ir, inputs: &[i64]) -> Option<bool> {
        let (dims, symbols) = inputs.split_at_checked(self.dims(ir))?;
        self.constraints(ir).iter().try_fold(true, |all, &(expr, is_equality)| {
            let value = expr.eval(ir, dims, symbols)?;
            Some(all && if is_equality { value == 0 } else { value >= 0 })
        })
    }
}
