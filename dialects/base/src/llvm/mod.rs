//! The one op of the llvm dialect that front ends leave in affine code.

use terrace_core::prelude::*;

dialect! {
    name: "llvm",
    doc: "The one LLVM op that front ends leave in affine code.",
    ops: [Undef],
    setup: |registry| _ = registry.define::<Undef>(crate::ub::eval::any_value),
}

constraint! {
    LlvmType = "a type that LLVM has", |ty, ir| match ty.kind(ir) {
        TypeKind::Vector { shape, element, .. } => shape.len() == 1 && LlvmType::accepts(*element, ir),
        kind => ty.is_signless_int(ir) || matches!(kind, TypeKind::Float(_) | TypeKind::Opaque(_)),
    };
}

/// An unspecified value.
#[op("llvm.mlir.undef", traits(Pure), format = "attr-dict `:` type($result)")]
pub struct Undef {
    result: Def<LlvmType>,
}
