//! Canonicalisation.

use crate::dce::branching_regions;
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::prelude::*;
use terrace_core::rewrite::Greedy;

/// Applies the folders and patterns that ops declare until none matches, merges constants, joins blocks that
/// always run one after the other, and erases dead code.
///
/// No bit of any result changes, except as an op's `fastmath` flags allow.
#[pass("canonicalize")]
pub struct Canonicalize {}

impl Run for Canonicalize {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            Greedy::canonical().run(cx, root);
            if !join_blocks(cx, root) {
                break;
            }
        }
        Ok(())
    }
}

/// Joining blocks can make a branch's condition known, which lets further blocks be joined.
const MAX_ROUNDS: usize = 8;

/// Appends each block that is reached by just one jump to the block with that jump. Returns whether there was any.
fn join_blocks(ir: &mut Ir, root: Op) -> bool {
    let revision = ir.revision();
    for region in branching_regions(ir, root) {
        let (mut jumps_to, mut joined) = (FxHashMap::<Block, usize>::default(), FxHashSet::default());
        let blocks: Vec<Block> = Dominance::default().preorder(ir, region).into_iter().map(|block| block.0).collect();
        let targets = region.blocks(ir).iter().flat_map(|block| block.successors(ir));
        targets.for_each(|&target| *jumps_to.entry(target).or_default() += 1);
        for block in blocks {
            while let Some((jump, target, args)) = only_jump(ir, block).filter(|jump| jumps_to[&jump.1] == 1) {
                target.args(ir).to_vec().into_iter().zip(args).for_each(|(arg, value)| ir.replace_uses(arg, value));
                ir.erase(jump);
                target.ops(ir).collect::<Vec<_>>().into_iter().for_each(|op| ir.move_op(op, Point::End(block)));
                joined.insert(target);
            }
        }
        region.retain_blocks(ir, |block| !joined.contains(&block));
    }
    ir.revision() != revision
}

/// The terminator of `block`, its target and the arguments for that, if all that it does is to go there.
fn only_jump(ir: &Ir, block: Block) -> Option<(Op, Block, Vec<Value>)> {
    let (jump, &[target]) = (block.last(ir)?, block.successors(ir)) else { return None };
    let args = jump.interface::<dyn Branch>(ir).filter(|_| jump.is_pure(ir))?.successor_operands(ir, 0).to_vec();
    Some((jump, target, args))
}
