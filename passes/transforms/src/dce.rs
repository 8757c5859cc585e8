//! Dead code elimination.

use rustc_hash::FxHashSet;
use terrace_core::prelude::*;

/// Erases unreachable blocks, and ops whose results are unused and that at most read or allocate.
#[pass("dce")]
pub struct Dce {}

impl Run for Dce {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        erase_dead_code(cx, root);
        Ok(())
    }
}

/// Runs the `dce` pass on all that is inside `root`.
pub fn erase_dead_code(ir: &mut Ir, root: Op) {
    erase_unreachable_blocks(ir, root);
    let mut worklist: Vec<Op> = root.walk(ir).skip(1).collect();
    while let Some(op) = worklist.pop() {
        if op.is_erased(ir) || !op.is_dead(ir) || !root.contains(ir, op) {
            continue;
        }
        let used = op.walk(ir).flat_map(|inner| inner.operands(ir));
        worklist.extend(used.filter_map(|value| value.def_op(ir)));
        ir.erase(op);
    }
}

/// The regions with several blocks that known ops have, each before those around it.
pub(crate) fn branching_regions(ir: &Ir, root: Op) -> Vec<Region> {
    let regions = root.walk(ir).filter(|op| op.is_registered(ir)).flat_map(|op| op.regions(ir));
    let mut branching: Vec<Region> = regions.copied().filter(|region| region.blocks(ir).len() > 1).collect();
    branching.reverse();
    branching
}

fn erase_unreachable_blocks(ir: &mut Ir, root: Op) {
    for region in branching_regions(ir, root) {
        let reachable: FxHashSet<Block> =
            Dominance::default().preorder(ir, region).iter().map(|block| block.0).collect();
        region.retain_blocks(ir, |block| reachable.contains(&block));
    }
}
