//! Permission to approximate.

use terrace_base::arith::{self, FastMath as Flags};
use terrace_core::prelude::*;

/// Adds `reassoc`, `contract`, `afn` and `arcp` to the `fastmath` flags of every op that has such flags.
///
/// Infinities, NaNs and the sign of zero still have to be respected.
#[pass("fast-math")]
pub struct FastMath {}

impl Run for FastMath {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        let granted = Flags::REASSOC | Flags::CONTRACT | Flags::AFN | Flags::ARCP;
        for op in root.walk(cx).collect::<Vec<_>>() {
            if let Some(index) = op.definition(cx).prop_index("fastmath") {
                let flags = (arith::fastmath(op, cx) | granted).attr(cx);
                op.set_prop(cx, Field::Prop(index), Some(flags));
            }
        }
        Ok(())
    }
}
