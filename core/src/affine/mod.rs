//! Affine expressions, maps and integer sets.

mod build;
mod expr;
mod linear;
mod map;

pub(crate) use expr::AffineNode;
pub use expr::{AffineExpr, AffineKind, AffineOp};
pub use linear::Linear;
pub use map::{AffineMap, IntegerSet};
