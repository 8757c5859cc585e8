//! Loop trees, the one form of order used for the source, the host program and the body of a kernel.

use itertools::Itertools;

use crate::isl::{Term, Var};

#[derive(Clone, Debug)]
pub enum Nest<T> {
    Leaf(T),
    Loop(Var, Vec<Nest<T>>),
}

/// A leaf, and where it is.
pub struct Placed<'a, T> {
    pub leaf: &'a T,
    /// The counters of the loops around it, outermost first.
    pub loops: Vec<Var>,
    /// Its position among its siblings at each depth: one more than there are loops.
    path: Vec<usize>,
}

impl<T: Copy> Nest<T> {
    /// The trees in which each leaf, in this order, is inside its loops. Neighbours share the loops that they have in
    /// common.
    pub fn group(leaves: &[(&[Var], T)]) -> Vec<Self> {
        let same_loop = |a: &(&[Var], T), b: &(&[Var], T)| !a.0.is_empty() && a.0.first() == b.0.first();
        let tree = |run: &[(&[Var], T)]| match run[0] {
            ([], leaf) => Self::Leaf(leaf),
            ([counter, ..], _) => {
                let inside = run.iter().map(|&(loops, leaf)| (&loops[1..], leaf)).collect_vec();
                Self::Loop(*counter, Self::group(&inside))
            }
        };
        leaves.chunk_by(same_loop).map(tree).collect()
    }
}

/// The leaves of a sequence of trees, in order.
pub fn placed<T>(nests: &[Nest<T>]) -> Vec<Placed<'_, T>> {
    let mut all = Vec::new();
    for (position, nest) in nests.iter().enumerate() {
        match nest {
            Nest::Leaf(leaf) => all.push(Placed { leaf, loops: Vec::new(), path: vec![position] }),
            Nest::Loop(counter, body) => all.extend(placed(body).into_iter().update(|inner| {
                inner.loops.insert(0, *counter);
                inner.path.insert(0, position);
            })),
        }
    }
    all
}

pub fn leaves<T>(nests: &[Nest<T>]) -> impl Iterator<Item = &T> {
    placed(nests).into_iter().map(|placed| placed.leaf)
}

/// How many loops are around the deepest leaf.
pub fn depth<T>(nests: &[Nest<T>]) -> usize {
    placed(nests).iter().map(|placed| placed.loops.len()).max().unwrap_or(0)
}

impl<T> Placed<'_, T> {
    /// When the leaf runs, in a tree of this `depth`. Lexicographic order of times is the order of execution.
    pub fn time(&self, depth: usize) -> Vec<Term> {
        self.time_at(self.loops.iter().map(|&counter| counter.into()), depth)
    }

    /// Like [`time`](Self::time), with these values for the counters.
    pub fn time_at(&self, counters: impl IntoIterator<Item = Term>, depth: usize) -> Vec<Term> {
        let positions = self.path.iter().map(|&position| Term::from(position as i64));
        positions.interleave(counters).pad_using(2 * depth + 1, |_| 0.into()).collect()
    }
}
