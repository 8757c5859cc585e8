//! Scalar arithmetic, and the register machine that interprets and simulates programs.

mod clib;
mod scalar;

pub use clib::Libm;
pub use scalar::{Bits, FloatPredicate, IntPredicate, Prim, Rounding, Scalar, Undefined};
