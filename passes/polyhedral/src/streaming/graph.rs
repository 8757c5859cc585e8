//! What a group computes at a point of its space, as a graph of pure values.
//!
//! Every load sees memory as it was before the group, and each element that the group writes has one final value.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::arith::FastMath;
use terrace_core::prelude::{Attr, Op, Type, Value};

use super::space::{Level, Space};
use crate::isl::{Expr, Formula, Result, Term, Var};
use crate::model::{Access, ArrayId, Operation};

/// A node comes after its inputs.
pub type NodeId = usize;
pub type ReductionId = usize;
/// The nodes that an earlier launch has stored, each with the load that gets it back.
pub type Reloads = FxHashMap<NodeId, NodeId>;

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub reductions: Vec<Reduction>,
    pub stores: Vec<Store>,
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub inputs: Vec<NodeId>,
    pub ty: Type,
    pub level: Level,
    /// The points of its level at which the source computes it, if it must be computed at no others.
    pub guard: Option<Formula>,
}

#[derive(Clone)]
pub enum Kind {
    /// A value from outside the nests.
    Outside(Value),
    Constant(Attr),
    Index(Term, Expr),
    /// A number that rises, or falls, as loops over these axes go on.
    Position {
        loops: Vec<Var>,
        falls: bool,
    },
    /// Whether the point is in the node's guard.
    Holds,
    /// The inputs are the subscripts that are not affine.
    Load(Element),
    /// An element that the group itself has stored.
    Reload(Element),
    /// The inputs stand for its operands, and then for what its regions capture.
    Op {
        op: Op,
        result: usize,
    },
    /// The second input if the first holds, and otherwise the third.
    Choose,
    Combine(Operation),
    /// What an accumulator holds so far. It only occurs while a statement is being read.
    Carried,
    Reduced {
        reduction: ReductionId,
        part: usize,
    },
    /// What a fold along the row holds before this point. The inputs are the fold's roots.
    Prefix(ReductionId),
    /// Whether a selection found a key, the first input, at a position, the second, that beats the third.
    Wins(Order),
}

/// An element of an array, in terms of the axes.
#[derive(Clone)]
pub struct Element {
    pub access: Access,
    pub subscripts: Vec<Option<Expr>>,
}

pub struct Store {
    pub element: Element,
    pub level: Level,
    pub value: NodeId,
    pub written: Formula,
    /// A condition on data, without which the element is left alone.
    pub only_if: Option<NodeId>,
    /// A node that loads the value again, if every point stores it.
    pub reload: Option<NodeId>,
}

pub struct Reduction {
    pub combiner: Combiner,
    /// What each point adds: the terms of a sum, or the key, position and payloads of a selection.
    pub operands: Vec<NodeId>,
    /// A point only adds something if all of these are true.
    pub conditions: Vec<NodeId>,
    pub from: Level,
    pub to: Level,
}

pub enum Combiner {
    /// The steps take the operands in turn. `flags` are those that all ops of the source have.
    Fold { operation: Operation, steps: Vec<Step>, flags: FastMath },
    /// Keeps the best key, and of equal ones that at the lowest position.
    Select(Order),
}

/// What a point does to a fold's result so far.
#[derive(Clone, Copy)]
pub enum Step {
    Combine,
    Subtract,
    /// Takes two operands.
    AddProduct,
}

/// When a new key replaces an old one. NaN never does, and is never replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    pub if_greater: bool,
    pub if_equal: bool,
    pub is_unsigned: bool,
}

impl Element {
    pub fn new(access: &Access) -> Result<Self> {
        let subscripts = access.subscripts.iter().map(|term| term.as_ref().map(Term::to_expr).transpose());
        Ok(Self { access: access.clone(), subscripts: subscripts.try_collect()? })
    }

    pub fn array(&self) -> ArrayId {
        self.access.array
    }

    pub fn is_known(&self) -> bool {
        !self.subscripts.contains(&None)
    }

    /// Whether the two are one element at every point.
    pub fn is(&self, other: &Self) -> bool {
        self.array() == other.array() && self.subscripts == other.subscripts && self.is_known()
    }

    /// Whether this at one point of the space may be `other` at another.
    pub fn may_cross(&self, other: &Self, space: &Space) -> bool {
        let differ = |pair| matches!(pair, (&Some(Expr::Int(a)), &Some(Expr::Int(b))) if a != b);
        if self.array() != other.array() || self.is(other) || self.subscripts.iter().zip(&other.subscripts).any(differ)
        {
            return false;
        }
        // What misses a side is also touched when that side is empty.
        let element = Var::many(self.subscripts.len());
        let touched = |own: &Self| -> Result<_> {
            let level = space.level(|var| own.access.involves_any(&[var]))?;
            Ok((&space.window(level) & &own.access.touches(&element)).exists(&space.vars(level)))
        };
        !touched(self).and_then(|mine| (&mine & &touched(other)?).is_never()).unwrap_or(false)
    }
}

impl Node {
    pub fn element(&self) -> Option<&Element> {
        if let Kind::Load(element) | Kind::Reload(element) = &self.kind { Some(element) } else { None }
    }

    pub fn reduction(&self) -> Option<ReductionId> {
        if let Kind::Reduced { reduction, .. } = self.kind { Some(reduction) } else { None }
    }

    pub fn scan(&self) -> Option<ReductionId> {
        if let Kind::Prefix(reduction) = self.kind { Some(reduction) } else { None }
    }
}

impl Store {
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.only_if.into_iter().chain([self.value])
    }
}

impl Reduction {
    /// The nodes that each point needs.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.operands.iter().chain(&self.conditions).copied()
    }
}

impl Graph {
    /// Adds a node that changes wherever its inputs do, and along `level`.
    pub fn add(&mut self, kind: Kind, inputs: &[NodeId], ty: Type, level: Level) -> NodeId {
        let level = inputs.iter().fold(level, |level, &input| level.with(self.nodes[input].level));
        self.nodes.push(Node { kind, inputs: inputs.to_vec(), ty, level, guard: None });
        self.nodes.len() - 1
    }

    pub fn holds(&mut self, points: &Formula, level: Level) -> NodeId {
        let id = self.add(Kind::Holds, &[], Type::I1, level);
        self.nodes[id].guard = Some(points.clone());
        id
    }

    pub fn choose(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        if then == otherwise {
            return then;
        }
        self.add(Kind::Choose, &[condition, then, otherwise], self.nodes[then].ty, Level::SCALAR)
    }

    /// The types of a reduction's result, and of each partial one.
    pub fn parts(&self, reduction: ReductionId) -> Vec<Type> {
        let Reduction { combiner, operands, .. } = &self.reductions[reduction];
        let count = if matches!(combiner, Combiner::Fold { .. }) { 1 } else { operands.len() };
        operands[..count].iter().map(|&operand| self.nodes[operand].ty).collect()
    }

    /// The nodes that it takes to compute `roots`, in order, up to the results of reductions.
    pub fn needed(&self, roots: impl IntoIterator<Item = NodeId>, reloads: &Reloads) -> Vec<NodeId> {
        self.needed_beyond(roots, reloads, |_| false)
    }

    /// Like [`needed`](Self::needed), without the nodes that are `at_hand` and what only they need.
    pub fn needed_beyond(
        &self,
        roots: impl IntoIterator<Item = NodeId>,
        reloads: &Reloads,
        at_hand: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let (mut pending, mut seen) = (roots.into_iter().collect_vec(), FxHashSet::default());
        while let Some(id) = pending.pop() {
            let id = *reloads.get(&id).unwrap_or(&id);
            if !at_hand(id) && seen.insert(id) {
                pending.extend(&self.nodes[id].inputs);
            }
        }
        seen.into_iter().sorted().collect()
    }

    /// A node like `root`, with others in the place of the nodes that are `replaced`. Its own copies are added to those.
    pub fn replace(&mut self, root: NodeId, replaced: &mut FxHashMap<NodeId, NodeId>) -> NodeId {
        for id in self.needed_beyond([root], &Reloads::default(), |id| replaced.contains_key(&id)) {
            let node = &self.nodes[id];
            let inputs = node.inputs.iter().map(|input| *replaced.get(input).unwrap_or(input)).collect_vec();
            if inputs != node.inputs {
                replaced.insert(id, self.nodes.len());
                self.nodes.push(Node { inputs, ..node.clone() });
            }
        }
        *replaced.get(&root).unwrap_or(&root)
    }

    pub fn is_scanned(&self, reduction: ReductionId) -> bool {
        self.nodes.iter().any(|node| node.scan() == Some(reduction))
    }

    pub fn is_carried(&self, id: NodeId) -> bool {
        self.needed([id], &Reloads::default()).into_iter().any(|id| matches!(self.nodes[id].kind, Kind::Carried))
    }
}
