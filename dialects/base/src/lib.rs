//! The builtin, func, arith, math, memref, scf, cf, ub and vector dialects, and `llvm.mlir.undef`.
//!
//! [`check`] and [`mixed`] hold what the verifiers and the syntax of further dialects share with these.

pub mod arith;
pub mod builtin;
pub mod cf;
pub mod check;
pub mod func;
pub mod llvm;
pub mod math;
pub mod memref;
pub mod mixed;
pub mod scf;
pub mod ub;
pub mod vector;

use terrace_core::Registry;

/// Adds all dialects of this crate.
pub fn register(registry: &mut Registry) {
    registry.add(&builtin::DIALECT).add(&func::DIALECT).add(&arith::DIALECT).add(&math::DIALECT);
    registry.add(&memref::DIALECT).add(&scf::DIALECT).add(&cf::DIALECT).add(&vector::DIALECT);
    registry.add(&ub::DIALECT).add(&llvm::DIALECT);
}

/// Implements `MemoryEffects` for ops that act on the world outside the program, as a write to any memory. That keeps
/// them alive, and in order.
#[macro_export]
macro_rules! observable {
    ($($op:ty),+) => {$(
        impl terrace_core::MemoryEffects for $op {
            fn memory_effects(&self, _: &terrace_core::Ir) -> Vec<terrace_core::Effect> {
                vec![terrace_core::Effect { kind: terrace_core::EffectKind::Write, on: None }]
            }
        }
    )+};
}
