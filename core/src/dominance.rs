//! Which blocks, ops and values come first on every path.

use crate::{Analysis, Block, Ir, Op, Region, Traits, Value, ValueDef};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// The dominator tree of a region's reachable blocks.
#[derive(Default)]
struct Tree {
    /// Each block before those that it dominates, with its depth in the tree.
    preorder: Vec<(Block, usize)>,
    /// The positions in `preorder` of each block and of all that it dominates.
    spans: FxHashMap<Block, std::ops::Range<usize>>,
}

impl Tree {
    fn of(region: Region, ir: &Ir) -> Tree {
        let blocks = region.blocks(ir);
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: FxHashMap<Block, NodeIndex> = blocks.iter().map(|&block| (block, graph.add_node(()))).collect();
        for block in blocks {
            for &target in block.successors(ir).iter().filter_map(|target| nodes.get(target)) {
                graph.add_edge(nodes[block], target, ());
            }
        }
        let Some(entry) = blocks.first() else { return Tree::default() };
        let dominators = simple_fast(&graph, nodes[entry]);
        let mut children = vec![Vec::new(); blocks.len()];
        for node in graph.node_indices().rev() {
            if let Some(parent) = dominators.immediate_dominator(node) {
                children[parent.index()].push(node.index());
            }
        }
        let (mut tree, mut pending) = (Tree::default(), vec![(0, 0, None)]);
        while let Some((node, depth, entered_at)) = pending.pop() {
            if let Some(start) = entered_at {
                tree.spans.insert(blocks[node], start..tree.preorder.len());
            } else {
                pending.push((node, depth, Some(tree.preorder.len())));
                pending.extend(children[node].iter().map(|&child| (child, depth + 1, None)));
                tree.preorder.push((blocks[node], depth));
            }
        }
        tree
    }
}

/// Answers for the control flow as it was when a region was first asked about.
#[derive(Default)]
pub struct Dominance {
    trees: RefCell<FxHashMap<Region, Rc<Tree>>>,
}

impl Analysis for Dominance {
    fn compute(_: Op, _: &Ir) -> Dominance {
        Dominance::default()
    }
}

impl Dominance {
    fn tree(&self, ir: &Ir, region: Region) -> Rc<Tree> {
        self.trees.borrow_mut().entry(region).or_insert_with(|| Rc::new(Tree::of(region, ir))).clone()
    }

    /// The reachable blocks, each before those that it dominates, with its depth in the dominator tree.
    pub fn preorder(&self, ir: &Ir, region: Region) -> Vec<(Block, usize)> {
        match region.blocks(ir) {
            &[only] => vec![(only, 0)],
            _ => self.tree(ir, region).preorder.clone(),
        }
    }

    pub fn is_reachable(&self, ir: &Ir, block: Block) -> bool {
        block.is_entry(ir) || block.region(ir).is_some_and(|region| self.tree(ir, region).spans.contains_key(&block))
    }

    /// Whether every path to `b` passes `a`, which lies in the same region.
    pub fn block_dominates(&self, ir: &Ir, a: Block, b: Block) -> bool {
        let Some(region) = a.region(ir).filter(|_| a != b && !a.is_entry(ir)) else { return true };
        let tree = self.tree(ir, region);
        tree.spans.get(&b).is_none_or(|b| tree.spans.get(&a).is_some_and(|a| a.contains(&b.start)))
    }

    /// Whether `user` can use what is defined in `block`: by `op`, or without one as an argument.
    fn reaches(&self, ir: &Ir, block: Block, op: Option<Op>, mut user: Op) -> bool {
        loop {
            let Some(user_block) = user.block(ir) else { return false };
            if user_block == block {
                let is_unordered = || {
                    block.parent(ir).is_some_and(|parent| {
                        parent.has(ir, Traits::GraphRegions)
                            || !parent.is_registered(ir)
                            || !self.is_reachable(ir, block)
                    })
                };
                return op.is_none_or(|op| op.is_before(ir, user)) || is_unordered();
            }
            match user_block.region(ir) {
                None => return false,
                region if region == block.region(ir) => return self.block_dominates(ir, block, user_block),
                Some(region) => user = region.parent(ir),
            }
        }
    }

    /// Whether `a` has finished before `b` starts, on every path.
    pub fn op_dominates(&self, ir: &Ir, a: Op, b: Op) -> bool {
        a.block(ir).is_some_and(|block| self.reaches(ir, block, Some(a), b))
    }

    /// Whether `value` is defined on every path to `user`.
    pub fn value_dominates(&self, ir: &Ir, value: Value, user: Op) -> bool {
        match value.def(ir) {
            ValueDef::Result(op, _) => self.op_dominates(ir, op, user),
            ValueDef::Arg(block, _) => self.reaches(ir, block, None, user),
        }
    }
}
