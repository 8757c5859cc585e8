//! Reading an op.

use super::{Block, Ir, Op, Region, Value};
use crate::decl::{OpType, Traits, UNREGISTERED};
use crate::{Attr, Diagnostic, Folded, Loc, Type};
use smallvec::SmallVec;
use std::any::Any;
use std::fmt::Display;

impl Op {
    #[inline]
    pub fn name(self, ir: &Ir) -> &str {
        &self.kind(ir).name
    }

    /// The part of the name before the first dot.
    pub fn dialect_name(self, ir: &Ir) -> &str {
        self.name(ir).split('.').next().unwrap_or_default()
    }

    pub fn is_registered(self, ir: &Ir) -> bool {
        !std::ptr::eq(self.definition(ir), &UNREGISTERED)
    }

    #[inline]
    pub fn is<T: OpType>(self, ir: &Ir) -> bool {
        std::ptr::eq(self.definition(ir), T::def())
    }

    #[inline]
    pub fn cast<T: OpType>(self, ir: &Ir) -> Option<T> {
        self.is::<T>(ir).then(|| T::from_op(self))
    }

    /// This op as the trait object `I`, if it implements that interface.
    pub fn interface<I: ?Sized + 'static>(self, ir: &Ir) -> Option<Box<I>> {
        self.attached::<fn(Op) -> Box<I>>(ir).map(|wrap| wrap(self))
    }

    /// The value of type `T` that was attached to this kind of op with [`Registry::attach`](crate::Registry::attach).
    pub fn attached<T: Any>(self, ir: &Ir) -> Option<&T> {
        self.kind(ir).attached()
    }

    pub fn is_erased(self, ir: &Ir) -> bool {
        ir.erased[self.id()]
    }

    #[inline]
    pub fn loc(self, ir: &Ir) -> Loc {
        ir.ops[self.id()].loc
    }

    /// An error at this op, which reads `'name' op message`.
    pub fn error(self, ir: &Ir, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.loc(ir), format_args!("'{}' op {message}", self.name(ir)))
    }

    #[inline]
    pub fn operands(self, ir: &Ir) -> &[Value] {
        &ir.operands[ir.ops[self.id()].operands.range()]
    }

    #[inline]
    pub fn operand(self, ir: &Ir, index: usize) -> Value {
        self.operands(ir)[index]
    }

    #[inline]
    pub fn results(self, ir: &Ir) -> &[Value] {
        &ir.value_ids[ir.ops[self.id()].results.range()]
    }

    #[inline]
    pub fn result(self, ir: &Ir, index: usize) -> Value {
        self.results(ir)[index]
    }

    pub fn operand_types(self, ir: &Ir) -> Vec<Type> {
        ir.types_of(self.operands(ir))
    }

    pub fn result_types(self, ir: &Ir) -> Vec<Type> {
        ir.types_of(self.results(ir))
    }

    /// Whether no result is used.
    pub fn is_unused(self, ir: &Ir) -> bool {
        self.results(ir).iter().all(|result| !result.is_used(ir))
    }

    #[inline]
    pub fn regions(self, ir: &Ir) -> &[Region] {
        &ir.region_ids[self.structure(ir).regions.range()]
    }

    pub fn region(self, ir: &Ir, index: usize) -> Region {
        self.regions(ir)[index]
    }

    #[inline]
    pub fn successors(self, ir: &Ir) -> &[Block] {
        &ir.successors[self.structure(ir).successors.range()]
    }

    /// The properties, in the order of the declaration. An unregistered op has one: all of its `<{...}>`.
    #[inline]
    pub fn props(self, ir: &Ir) -> &[Option<Attr>] {
        &ir.props[ir.ops[self.id()].props as usize..][..self.definition(ir).props.len()]
    }

    /// The dictionary of attributes that the declaration does not mention, unless it is empty.
    pub fn attr_dict(self, ir: &Ir) -> Option<Attr> {
        ir.ops[self.id()].attrs
    }

    /// The property or other attribute called `name`.
    pub fn attr(self, ir: &Ir, name: &str) -> Option<Attr> {
        match self.definition(ir).prop_index(name) {
            Some(index) => self.props(ir)[index],
            None => self.attr_dict(ir)?.get(ir, name),
        }
    }

    #[inline]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        ir.ops[self.id()].block
    }

    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        self.block(ir)?.region(ir)
    }

    pub fn parent(self, ir: &Ir) -> Option<Op> {
        self.block(ir)?.parent(ir)
    }

    /// The ops around this one, innermost first.
    pub fn ancestors(self, ir: &Ir) -> impl Iterator<Item = Op> {
        std::iter::successors(self.parent(ir), |op| op.parent(ir))
    }

    /// The innermost `T` around this op.
    pub fn enclosing<T: OpType>(self, ir: &Ir) -> Option<T> {
        self.ancestors(ir).find_map(|op| op.cast(ir))
    }

    /// The innermost op around this one that has `traits`.
    pub fn enclosing_with(self, ir: &Ir, traits: Traits) -> Option<Op> {
        self.ancestors(ir).find(|op| op.has(ir, traits))
    }

    /// Whether `other` is this op or lies inside it.
    pub fn contains(self, ir: &Ir, other: Op) -> bool {
        self == other || other.ancestors(ir).any(|op| op == self)
    }

    /// This op, or the op around it, that lies directly in `block`.
    pub fn ancestor_in(self, ir: &Ir, block: Block) -> Option<Op> {
        std::iter::once(self).chain(self.ancestors(ir)).find(|op| op.block(ir) == Some(block))
    }

    #[inline]
    pub fn next(self, ir: &Ir) -> Option<Op> {
        ir.ops[self.id()].next
    }

    #[inline]
    pub fn prev(self, ir: &Ir) -> Option<Op> {
        ir.ops[self.id()].prev
    }

    /// Whether this op comes before `other`, which lies in the same block.
    pub fn is_before(self, ir: &Ir, other: Op) -> bool {
        if let Some(block) = self.block(ir) {
            block.ensure_ordered(ir);
        }
        ir.ops[self.id()].order < ir.ops[other.id()].order
    }

    /// This op and all inside it, each before its contents.
    pub fn walk(self, ir: &Ir) -> Walk<'_> {
        Walk { ir, root: Some(self), pending: SmallVec::new(), last: None }
    }

    /// The ops of type `T` among this op and all inside it.
    pub fn find_all<T: OpType>(self, ir: &Ir) -> Vec<T> {
        self.walk(ir).filter_map(|op| op.cast(ir)).collect()
    }

    /// This op and all inside it, each after its contents.
    pub fn post_order(self, ir: &Ir) -> Vec<Op> {
        let (mut order, mut pending) = (Vec::new(), vec![self]);
        while let Some(op) = pending.pop() {
            order.push(op);
            pending.extend(op.blocks(ir).flat_map(|block| block.ops(ir)));
        }
        order.reverse();
        order
    }

    /// The blocks of all of this op's regions.
    pub fn blocks(self, ir: &Ir) -> impl DoubleEndedIterator<Item = Block> {
        self.regions(ir).iter().flat_map(|region| region.blocks(ir).iter().copied())
    }

    /// The values that this op's regions use but do not define, in order of first use.
    pub fn captures(self, ir: &Ir) -> Vec<Value> {
        let mut known = rustc_hash::FxHashSet::default();
        for op in self.walk(ir) {
            known.extend(op.blocks(ir).flat_map(|block| block.args(ir)).chain(op.results(ir)));
        }
        self.walk(ir).skip(1).flat_map(|op| op.operands(ir).iter().copied()).filter(|&v| known.insert(v)).collect()
    }

    /// What the op's one result is known to be.
    pub fn fold(self, ir: &Ir) -> Option<Folded> {
        self.definition(ir).fold?(self, ir)
    }
}

/// A pre-order walk that keeps its own stack.
pub struct Walk<'a> {
    ir: &'a Ir,
    root: Option<Op>,
    /// The next op of each block that is open or still to come.
    pending: SmallVec<[Op; 8]>,
    last: Option<Op>,
}

impl<'a> Walk<'a> {
    pub(super) fn of_blocks(ir: &'a Ir, blocks: &[Block]) -> Self {
        Walk { ir, root: None, pending: blocks.iter().rev().filter_map(|block| block.first(ir)).collect(), last: None }
    }

    /// Leaves out the contents of the op that was just returned.
    pub fn skip_regions(&mut self) {
        self.last = None;
    }
}

impl Iterator for Walk<'_> {
    type Item = Op;

    fn next(&mut self) -> Option<Op> {
        let ir = self.ir;
        if let Some(last) = self.last.filter(|last| ir.ops[last.id()].structure != 0) {
            self.pending.extend(last.blocks(ir).rev().filter_map(|block| block.first(ir)));
        }
        self.last = self.root.take().or_else(|| {
            let op = self.pending.pop()?;
            if let Some(next) = op.next(ir) {
                self.pending.push(next);
            }
            Some(op)
        });
        self.last
    }
}
