//! Which blocks, ops and values come first on every path.

use crate::{Analysis, Block, Ir, Op, Region, Traits, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;

/// The reachable blocks of a region, numbered in the order of a depth-first search.
#[derive(Default)]
struct Graph {
    blocks: Vec<Block>,
    /// The block from which the search first reached each one.
    parents: Vec<usize>,
    predecessors: Vec<SmallVec<[usize; 2]>>,
}

impl Graph {
    fn search(entry: Block, ir: &Ir) -> Graph {
        let (mut graph, mut numbers, mut edges) = (Graph::default(), FxHashMap::default(), vec![(0, entry)]);
        while let Some((from, block)) = edges.pop() {
            let node = *numbers.entry(block).or_insert(graph.blocks.len());
            if node == graph.blocks.len() {
                graph.blocks.push(block);
                graph.parents.push(from);
                graph.predecessors.push(SmallVec::new());
                edges.extend(block.successors(ir).iter().rev().map(|&target| (node, target)));
            }
            graph.predecessors[node].push(from);
        }
        graph
    }

    /// Lengauer and Tarjan's algorithm. The simpler iterative one is quadratic on a long row of early exits.
    fn immediate_dominators(&self) -> Vec<usize> {
        let count = self.blocks.len();
        let mut semi: Vec<usize> = (0..count).collect();
        let (mut ancestors, mut best, mut dominators) = (self.parents.clone(), semi.clone(), vec![0; count]);
        let (mut waiting, mut path) = (vec![Vec::new(); count], Vec::new());
        // The node with the least semidominator on the way up from `node` through the nodes after `current`.
        let mut least = |node: usize, current: usize, semi: &[usize]| {
            path.extend(
                std::iter::successors(Some(node), |&n| Some(ancestors[n])).take_while(|&n| ancestors[n] > current),
            );
            for below in path.drain(..).rev() {
                let above = ancestors[below];
                best[below] = std::cmp::min_by_key(best[below], best[above], |&n| semi[n]);
                ancestors[below] = ancestors[above];
            }
            best[node]
        };
        for current in (0..count).rev() {
            for node in std::mem::take(&mut waiting[current]) {
                let lowest = least(node, current, &semi);
                dominators[node] = if semi[lowest] < semi[node] { lowest } else { current };
            }
            for &from in &self.predecessors[current] {
                semi[current] = semi[current].min(semi[least(from, current, &semi)]);
            }
            waiting[semi[current]].push(current);
        }
        for node in 1..count {
            if dominators[node] != semi[node] {
                dominators[node] = dominators[dominators[node]];
            }
        }
        dominators
    }
}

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
        let Some(entry) = region.entry(ir) else { return Tree::default() };
        let graph = Graph::search(entry, ir);
        let (blocks, mut children) = (&graph.blocks, vec![Vec::new(); graph.blocks.len()]);
        for (node, dominator) in graph.immediate_dominators().into_iter().enumerate().skip(1).rev() {
            children[dominator].push(node);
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
