//! General passes. All but `lower-affine`, `fast-math` and `libm-to-math` ask
//! ops for their traits and interfaces, not their names.

mod canonicalize;
mod cse;
mod dce;
mod fast_math;
mod inline;
mod libm_to_math;
mod licm;
mod lower_affine;
mod symbol_dce;

pub use canonicalize::Canonicalize;
pub use cse::{Cse, eliminate_common_subexpressions};
pub use dce::{Dce, erase_dead_code};
pub use fast_math::FastMath;
pub use inline::Inline;
pub use libm_to_math::LibmToMath;
pub use licm::{LoopInvariantCodeMotion, hoist_invariants};
pub use lower_affine::{LowerAffine, lower_affine};
pub use symbol_dce::SymbolDce;

use terrace_core::Registry;

/// Adds all passes of this crate.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<Canonicalize>().add_pass::<Cse>().add_pass::<Dce>().add_pass::<SymbolDce>();
    registry
        .add_pass::<Inline>()
        .add_pass::<LoopInvariantCodeMotion>()
        .add_pass::<LowerAffine>()
        .add_pass::<FastMath>();
    registry.add_pass::<LibmToMath>();
}
