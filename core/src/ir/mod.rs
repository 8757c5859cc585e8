//! The storage behind the handles.
//!
//! Invariants: each operand slot is linked into the use list of the value that it holds; the ops of a block form a
//! doubly linked list; handles are never reused, so an erased op stays recognisable.

mod block;
mod clone;
mod edit;
mod fields;
mod op;
mod value;

pub use clone::Mapping;
pub use edit::{OpState, Point};
pub use op::Walk;
pub use value::{Use, ValueDef};

use crate::affine::AffineNode;
use crate::decl::{OpDef, Traits};
use crate::intern::{Interner, handle};
use crate::registry::OpKind;
use crate::{Attr, AttrKind, Diagnostic, Loc, Registry, Sources, Type, TypeKind};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::ops::Range;

handle!(
    /// An operation.
    Op
);
handle!(
    /// A list of ops with arguments.
    Block
);
handle!(
    /// A list of blocks that belongs to an op.
    Region
);
handle!(
    /// The result of an op, or the argument of a block.
    Value
);

/// A run of entries in one of the pools.
#[derive(Clone, Copy, Default)]
struct Run {
    start: u32,
    len: u32,
}

impl Run {
    fn new(start: usize, len: usize) -> Run {
        let narrow = |n| u32::try_from(n).expect("an Ir holds fewer than 2^32 of each thing");
        Run { start: narrow(start), len: narrow(len) }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

struct OpData {
    kind: u32,
    loc: Loc,
    block: Option<Block>,
    prev: Option<Op>,
    next: Option<Op>,
    /// Grows along the block while the block is `ordered`.
    order: Cell<u32>,
    operands: Run,
    results: Run,
    /// The position of its entry in `Ir::structures`.
    structure: u32,
    props: u32,
    attrs: Option<Attr>,
}

/// Few ops have regions or successors. All the others share the first entry, which is empty.
#[derive(Clone, Copy, Default)]
struct Structure {
    regions: Run,
    successors: Run,
}

struct BlockData {
    region: Option<Region>,
    first: Option<Op>,
    last: Option<Op>,
    args: SmallVec<[Value; 4]>,
    ordered: Cell<bool>,
}

struct RegionData {
    op: Op,
    blocks: SmallVec<[Block; 2]>,
}

struct ValueData {
    ty: Type,
    /// The id of the op that it is a result of or, with `IS_ARG` set, a position in `Ir::args`.
    owner: u32,
    first_use: u32,
}

const IS_ARG: u32 = 1 << 31;

struct ArgData {
    block: Block,
    index: u32,
    loc: Loc,
}

const NO_USE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct UseLink {
    op: Op,
    prev: u32,
    next: u32,
}

/// Owns all ops, types and attributes of a compilation, and the text that they came from.
pub struct Ir {
    pub(crate) registry: Registry,
    pub(crate) types: Interner<TypeKind>,
    pub(crate) attrs: Interner<AttrKind>,
    pub(crate) exprs: Interner<AffineNode>,
    pub(crate) sources: Sources,
    /// The entries of the `{-# #-}` trailer: section, group, key and the value's text.
    pub(crate) resources: Vec<[String; 4]>,
    /// While it is `Some`, collects the ops near each edit, for the greedy driver to look at again.
    pub(crate) journal: Option<Vec<Op>>,
    pub(crate) reported: RefCell<Vec<Diagnostic>>,
    revision: u64,
    ops: Vec<OpData>,
    erased: Vec<bool>,
    structures: Vec<Structure>,
    blocks: Vec<BlockData>,
    regions: Vec<RegionData>,
    values: Vec<ValueData>,
    args: Vec<ArgData>,
    operands: Vec<Value>,
    /// One link for each entry of `operands`.
    links: Vec<UseLink>,
    successors: Vec<Block>,
    props: Vec<Option<Attr>>,
    /// Entry `i` is handle `i`, so that consecutive handles can be lent as a slice.
    value_ids: Vec<Value>,
    region_ids: Vec<Region>,
}

impl Ir {
    pub fn new(registry: &Registry) -> Ir {
        let ir = Ir {
            registry: registry.clone(),
            types: Interner::default(),
            attrs: Interner::default(),
            exprs: Interner::default(),
            sources: Sources::default(),
            resources: Vec::new(),
            journal: None,
            reported: RefCell::default(),
            revision: 0,
            ops: Vec::new(),
            erased: Vec::new(),
            structures: vec![Structure::default()],
            blocks: Vec::new(),
            regions: Vec::new(),
            values: Vec::new(),
            args: Vec::new(),
            operands: Vec::new(),
            links: Vec::new(),
            successors: Vec::new(),
            props: Vec::new(),
            value_ids: Vec::new(),
            region_ids: Vec::new(),
        };
        Type::intern_constants(&ir);
        Attr::intern_constants(&ir);
        ir
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Grows with every edit.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// One more than the largest [`Value::id`].
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// One more than the largest [`Op::id`].
    pub fn op_count(&self) -> usize {
        self.ops.len()
    }

    fn touch(&mut self, op: Option<Op>) {
        self.revision += 1;
        if let Some(journal) = &mut self.journal {
            journal.extend(op);
        }
    }
}

impl Op {
    #[inline]
    fn structure(self, ir: &Ir) -> Structure {
        ir.structures[ir.ops[self.id()].structure as usize]
    }

    #[inline]
    pub(crate) fn kind(self, ir: &Ir) -> &OpKind {
        &ir.registry.kinds[ir.ops[self.id()].kind as usize]
    }

    /// The declaration of this op. Ops of unknown dialects share one that promises nothing.
    #[inline]
    pub fn definition(self, ir: &Ir) -> &'static OpDef {
        self.kind(ir).def
    }

    /// Whether the op has all of `traits`.
    #[inline]
    pub fn has(self, ir: &Ir, traits: Traits) -> bool {
        self.definition(ir).traits.contains(traits)
    }
}
