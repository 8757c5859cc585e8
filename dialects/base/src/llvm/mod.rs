//! The one op of the llvm dialect that front ends leave in affine code.

use terrace_core::prelude::*;

dialect! {
    name: "llvm",
    doc: "The one LLVM op that front ends leave in affine code.",
    ops: [Undef],
    setup: |registry| _ = registry.define::<Undef>(crate::ub::eval::any_value),
}

/// An unspecified value.
#[op("llvm.mlir.undef", traits(Pure), format = "attr-dict `:` type($result)")]
pub struct Undef {
    result: Def,
}
