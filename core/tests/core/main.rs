//! Tests of the core on a dialect of their own.

mod affine;
mod dialect;
mod dominance;
mod editing;
mod passes;
mod random;
mod rewriting;
