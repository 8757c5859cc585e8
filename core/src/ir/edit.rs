//! Making, moving, changing and erasing ops.

use super::block::ORDER_STRIDE;
use super::{Block, Ir, Op, OpData, Region, RegionData, Run, Structure, Value};
use crate::decl::OpDef;
use crate::{Attr, Loc, Type};
use std::cell::Cell;

/// A place between ops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    Before(Op),
    After(Op),
    Start(Block),
    End(Block),
}

impl Point {
    /// The block, and the op that follows the point in it.
    pub fn resolve(self, ir: &Ir) -> (Block, Option<Op>) {
        let block_of = |op: Op| op.block(ir).expect("an insertion point is next to an op that is in a block");
        match self {
            Point::Before(op) => (block_of(op), Some(op)),
            Point::After(op) => (block_of(op), op.next(ir)),
            Point::Start(block) => (block, block.first(ir)),
            Point::End(block) => (block, None),
        }
    }
}

/// The parts of an op to be made.
#[derive(Clone, Copy, Default)]
pub struct OpState<'a> {
    pub loc: Loc,
    pub operands: &'a [Value],
    pub result_types: &'a [Type],
    /// In the order of the declaration. Those left out are absent.
    pub props: &'a [Option<Attr>],
    pub attrs: Option<Attr>,
    /// How many empty regions to make.
    pub regions: usize,
    pub successors: &'a [Block],
}

impl Ir {
    /// Makes an op that is in no block yet.
    pub fn new_op(&mut self, def: &'static OpDef, state: OpState) -> Op {
        let kind = self.registry.kind_of(def);
        self.new_op_of_kind(kind, state)
    }

    /// Makes an op like `op` but with other operands and result types, and with empty regions. It is in no block yet.
    pub fn new_op_like(&mut self, op: Op, operands: &[Value], result_types: &[Type]) -> Op {
        let (props, successors) = (&op.props(self).to_vec(), &op.successors(self).to_vec());
        let OpData { kind, loc, attrs, .. } = self.ops[op.id()];
        let regions = op.regions(self).len();
        self.new_op_of_kind(kind, OpState { loc, operands, result_types, props, attrs, regions, successors })
    }

    pub(crate) fn new_op_of_kind(&mut self, kind: u32, state: OpState) -> Op {
        let (op, mut structure) = (Op::at(self.ops.len()), 0);
        if state.regions > 0 || !state.successors.is_empty() {
            structure = self.structures.len() as u32;
            self.structures.push(Structure {
                regions: Run::new(self.regions.len(), state.regions),
                successors: Run::new(self.successors.len(), state.successors.len()),
            });
        }
        self.erased.push(false);
        self.ops.push(OpData {
            kind,
            loc: state.loc,
            block: None,
            prev: None,
            next: None,
            order: Cell::new(0),
            operands: Run::new(self.operands.len(), state.operands.len()),
            results: Run::new(self.values.len(), state.result_types.len()),
            structure,
            props: Run::new(self.props.len(), 0).start,
            attrs: state.attrs.filter(|&dict| dict != Attr::EMPTY_DICT),
        });
        self.push_operands(op, state.operands);
        for &ty in state.result_types {
            self.new_value(ty, op.id() as u32);
        }
        for _ in 0..state.regions {
            self.region_ids.push(Region::at(self.regions.len()));
            self.regions.push(RegionData { op, blocks: Default::default() });
        }
        self.successors.extend_from_slice(state.successors);
        let props_end = self.props.len() + op.definition(self).props.len();
        self.props.extend_from_slice(state.props);
        self.props.resize(props_end, None);
        op
    }

    /// Puts `op` at `point`, taking it from wherever it is.
    pub fn move_op(&mut self, op: Op, point: Point) {
        let (block, next) = point.resolve(self);
        if next == Some(op) {
            return;
        }
        self.detach(op);
        let prev = next.map_or(block.last(self), |next| next.prev(self));
        self.join(block, prev, Some(op));
        self.join(block, Some(op), next);
        self.ops[op.id()].block = Some(block);

        let order = |op: Op| self.ops[op.id()].order.get();
        let low = prev.map_or(0, order);
        let step = (next.map_or(u32::MAX, order).saturating_sub(low) / 2).min(ORDER_STRIDE);
        self.ops[op.id()].order.set(low + step);
        if step == 0 {
            self.blocks[block.id()].ordered.set(false);
        }
        self.touch(Some(op));
    }

    /// Makes two ops neighbours, where `None` is an end of the block.
    #[inline]
    fn join(&mut self, block: Block, prev: Option<Op>, next: Option<Op>) {
        match prev {
            Some(prev) => self.ops[prev.id()].next = next,
            None => self.blocks[block.id()].first = next,
        }
        match next {
            Some(next) => self.ops[next.id()].prev = prev,
            None => self.blocks[block.id()].last = prev,
        }
    }

    /// Takes `op` out of its block, and keeps it whole.
    pub fn detach(&mut self, op: Op) {
        let data = &mut self.ops[op.id()];
        if let (Some(block), prev, next) = (data.block.take(), data.prev.take(), data.next.take()) {
            self.join(block, prev, next);
            self.touch(block.parent(self));
        }
    }

    /// Erases `op` and all in it. Any use of its results that remains is an error for the verifier.
    pub fn erase(&mut self, op: Op) {
        self.detach(op);
        if op.regions(self).is_empty() {
            return self.release(op);
        }
        for inner in op.walk(self).collect::<Vec<_>>() {
            self.release(inner);
        }
    }

    fn release(&mut self, op: Op) {
        self.erased[op.id()] = true;
        for slot in std::mem::take(&mut self.ops[op.id()].operands).range() {
            self.unlink(slot);
        }
    }
}

impl Op {
    pub fn set_operand(self, ir: &mut Ir, index: usize, value: Value) {
        if self.operand(ir, index) != value {
            let slot = ir.ops[self.id()].operands.start as usize + index;
            ir.unlink(slot);
            ir.link(slot, value);
            ir.touch(Some(self));
        }
    }

    /// Replaces all operands. Where `operandSegmentSizes` would change, use the field's setter instead.
    pub fn set_operands(self, ir: &mut Ir, values: &[Value]) {
        let old = ir.ops[self.id()].operands;
        for slot in old.range() {
            ir.unlink(slot);
        }
        let fits = values.len() <= old.len as usize;
        let run = Run::new(if fits { old.start as usize } else { ir.operands.len() }, values.len());
        ir.ops[self.id()].operands = run;
        if fits {
            run.range().zip(values).for_each(|(slot, &value)| ir.link(slot, value));
        } else {
            ir.push_operands(self, values);
        }
        ir.touch(Some(self));
    }

    pub fn set_successor(self, ir: &mut Ir, index: usize, block: Block) {
        let range = self.structure(ir).successors.range();
        ir.successors[range][index] = block;
        ir.touch(Some(self));
    }

    pub fn set_loc(self, ir: &mut Ir, loc: Loc) {
        ir.ops[self.id()].loc = loc;
    }
}
