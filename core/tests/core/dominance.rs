//! Dominance in random graphs agrees with its definition.

use crate::dialect::*;
use fastrand::Rng;
use terrace_core::prelude::*;

/// The blocks that can be reached from `entry` without passing `avoided`.
fn reachable(ir: &Ir, entry: Block, avoided: Block) -> Vec<Block> {
    let (mut reached, mut pending) = (Vec::new(), vec![entry]);
    while let Some(block) = pending.pop() {
        if block != avoided && !reached.contains(&block) {
            reached.push(block);
            pending.extend(block.successors(ir));
        }
    }
    reached
}

#[test]
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    let (ir, rng) = (&mut new_ir(), &mut Rng::with_seed(5));
    for _ in 0..1000 {
        let rw = &mut Rewriter::new(ir);
        let region = Func::build(rw, "f").body(rw);
        let blocks: Vec<_> = (0..rng.usize(2..14)).map(|_| region.add_block(rw, &[])).collect();
        for &block in &blocks {
            let targets: Vec<_> = (0..rng.usize(1..4)).map(|_| blocks[rng.usize(1..blocks.len())]).collect();
            rw.at(Point::End(block), |rw| Jump::build(rw, &targets));
        }
        let dominance = Dominance::default();
        for &a in &blocks {
            let around = reachable(ir, blocks[0], a);
            for &b in &blocks {
                assert_eq!(dominance.block_dominates(ir, a, b), !around.contains(&b), "{}", region.parent(ir).show(ir));
            }
        }
    }
}
