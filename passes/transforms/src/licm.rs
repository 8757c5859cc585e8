//! Loop-invariant code motion.

use terrace_core::prelude::*;

/// Moves ops that do not depend on a loop in front of it.
///
/// The loop may never run, so only ops that touch no memory and cannot trap are moved.
#[pass("loop-invariant-code-motion")]
pub struct LoopInvariantCodeMotion {}

impl Run for LoopInvariantCodeMotion {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        hoist_invariants(cx, root);
        Ok(())
    }
}

/// Runs the `loop-invariant-code-motion` pass on all loops inside `root`, innermost first.
pub fn hoist_invariants(ir: &mut Ir, root: Op) {
    for op in root.post_order(ir).into_iter().filter(|&op| op != root) {
        let Some(repeating) = op.interface::<dyn LoopLike>(ir) else { continue };
        let body: Vec<Op> = repeating.loop_regions(ir).into_iter().flat_map(|region| region.ops(ir)).collect();
        for inner in body {
            if is_invariant(ir, inner, op) {
                ir.move_op(inner, Point::Before(op));
            }
        }
    }
}

fn is_invariant(ir: &Ir, op: Op, around: Op) -> bool {
    let is_fixed = |value: &Value| value.region(ir).is_some_and(|region| region.parent(ir) != around);
    !op.has(ir, Traits::Terminator)
        && op.walk(ir).all(|inner| inner.operands(ir).iter().all(is_fixed))
        && op.is_pure(ir)
}
