//! Blocks and regions.

use super::{ArgData, Block, BlockData, IS_ARG, Ir, Op, Region, Value, Walk};
use crate::{Loc, Traits, Type};
use std::cell::Cell;

/// The gap between the order numbers of neighbouring ops, which later insertions divide.
pub(super) const ORDER_STRIDE: u32 = 1 << 8;

impl Block {
    #[inline]
    pub fn args(self, ir: &Ir) -> &[Value] {
        &ir.blocks[self.id()].args
    }

    pub fn arg(self, ir: &Ir, index: usize) -> Value {
        self.args(ir)[index]
    }

    pub fn arg_types(self, ir: &Ir) -> Vec<Type> {
        ir.types_of(self.args(ir))
    }

    pub fn ops(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        std::iter::successors(self.first(ir), |op| op.next(ir))
    }

    /// The ops without the terminator.
    pub fn body_ops(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        let terminator = self.terminator(ir);
        self.ops(ir).take_while(move |&op| Some(op) != terminator)
    }

    /// All ops in the block at any depth, each before its contents.
    pub fn walk(self, ir: &Ir) -> Walk<'_> {
        Walk::of_blocks(ir, &[self])
    }

    #[inline]
    pub fn first(self, ir: &Ir) -> Option<Op> {
        ir.blocks[self.id()].first
    }

    #[inline]
    pub fn last(self, ir: &Ir) -> Option<Op> {
        ir.blocks[self.id()].last
    }

    pub fn terminator(self, ir: &Ir) -> Option<Op> {
        self.last(ir).filter(|op| op.has(ir, Traits::Terminator))
    }

    pub fn successors(self, ir: &Ir) -> &[Block] {
        self.last(ir).map_or(&[], |op| op.successors(ir))
    }

    #[inline]
    pub fn region(self, ir: &Ir) -> Option<Region> {
        ir.blocks[self.id()].region
    }

    pub fn parent(self, ir: &Ir) -> Option<Op> {
        Some(self.region(ir)?.parent(ir))
    }

    pub fn is_entry(self, ir: &Ir) -> bool {
        self.region(ir).and_then(|region| region.entry(ir)) == Some(self)
    }

    pub fn add_arg(self, ir: &mut Ir, ty: Type, loc: Loc) -> Value {
        self.insert_arg(ir, self.args(ir).len(), ty, loc)
    }

    pub fn insert_arg(self, ir: &mut Ir, index: usize, ty: Type, loc: Loc) -> Value {
        let value = ir.new_value(ty, IS_ARG | ir.args.len() as u32);
        ir.args.push(ArgData { block: self, index: index as u32, loc });
        ir.blocks[self.id()].args.insert(index, value);
        self.renumber_args(ir, index);
        value
    }

    /// Removes an argument that nothing uses.
    pub fn remove_arg(self, ir: &mut Ir, index: usize) {
        ir.blocks[self.id()].args.remove(index);
        self.renumber_args(ir, index);
    }

    fn renumber_args(self, ir: &mut Ir, from: usize) {
        for (index, arg) in ir.blocks[self.id()].args.iter().enumerate().skip(from) {
            ir.args[(ir.values[arg.id()].owner & !IS_ARG) as usize].index = index as u32;
        }
        ir.touch(self.parent(ir));
    }

    pub(super) fn ensure_ordered(self, ir: &Ir) {
        if !ir.blocks[self.id()].ordered.replace(true) {
            let stride = (u32::MAX / 2 / (self.ops(ir).count() as u32 + 1)).max(1);
            for (index, op) in self.ops(ir).enumerate() {
                ir.ops[op.id()].order.set((index as u32 + 1) * stride);
            }
        }
    }
}

impl Region {
    #[inline]
    pub fn blocks(self, ir: &Ir) -> &[Block] {
        &ir.regions[self.id()].blocks
    }

    pub fn entry(self, ir: &Ir) -> Option<Block> {
        self.blocks(ir).first().copied()
    }

    /// The entry block of a region that is known to have one.
    pub fn block(self, ir: &Ir) -> Block {
        self.blocks(ir)[0]
    }

    /// The arguments of the entry block.
    pub fn args(self, ir: &Ir) -> &[Value] {
        self.entry(ir).map_or(&[], |block| block.args(ir))
    }

    pub fn is_empty(self, ir: &Ir) -> bool {
        self.blocks(ir).is_empty()
    }

    #[inline]
    pub fn parent(self, ir: &Ir) -> Op {
        ir.regions[self.id()].op
    }

    /// The ops that lie directly in the region.
    pub fn ops(self, ir: &Ir) -> impl Iterator<Item = Op> {
        self.blocks(ir).iter().flat_map(|block| block.ops(ir))
    }

    /// All ops in the region at any depth, each before its contents.
    pub fn walk(self, ir: &Ir) -> Walk<'_> {
        Walk::of_blocks(ir, self.blocks(ir))
    }

    /// Whether `other` is this region or lies inside it.
    pub fn contains(self, ir: &Ir, other: Region) -> bool {
        std::iter::successors(Some(other), |region| region.parent(ir).parent_region(ir)).any(|region| region == self)
    }

    /// Appends a new block.
    pub fn add_block(self, ir: &mut Ir, arg_types: &[Type]) -> Block {
        let block = ir.new_block();
        self.insert_block(ir, self.blocks(ir).len(), block);
        for &ty in arg_types {
            block.add_arg(ir, ty, self.parent(ir).loc(ir));
        }
        block
    }

    /// Puts `block` at `index`, taking it from any region that it is in.
    pub fn insert_block(self, ir: &mut Ir, index: usize, block: Block) {
        ir.detach_block(block);
        ir.blocks[block.id()].region = Some(self);
        ir.regions[self.id()].blocks.insert(index, block);
        ir.touch(Some(self.parent(ir)));
    }

    /// Moves all blocks of `source` into this region, at `index`.
    pub fn splice_blocks(self, ir: &mut Ir, index: usize, source: Region) {
        let moved = std::mem::take(&mut ir.regions[source.id()].blocks);
        for block in &moved {
            ir.blocks[block.id()].region = Some(self);
        }
        ir.regions[self.id()].blocks.insert_from_slice(index, &moved);
        ir.touch(Some(self.parent(ir)));
    }

    /// Moves all blocks of `source` to the end of this region.
    pub fn take_blocks(self, ir: &mut Ir, source: Region) {
        self.splice_blocks(ir, self.blocks(ir).len(), source);
    }

    /// Erases the blocks that `keep` refuses, and all in them.
    pub fn retain_blocks(self, ir: &mut Ir, keep: impl Fn(Block) -> bool) {
        for block in std::mem::take(&mut ir.regions[self.id()].blocks) {
            if keep(block) {
                ir.regions[self.id()].blocks.push(block);
            } else {
                ir.blocks[block.id()].region = None;
                ir.erase_block(block);
                ir.touch(Some(self.parent(ir)));
            }
        }
    }
}

impl Ir {
    /// A block that is in no region yet.
    pub fn new_block(&mut self) -> Block {
        let (args, ordered) = (Default::default(), Cell::new(true));
        self.blocks.push(BlockData { region: None, first: None, last: None, args, ordered });
        Block::at(self.blocks.len() - 1)
    }

    fn detach_block(&mut self, block: Block) {
        if let Some(region) = self.blocks[block.id()].region.take() {
            self.regions[region.id()].blocks.retain(|other| *other != block);
            self.touch(Some(region.parent(self)));
        }
    }

    /// Erases a block and all in it.
    pub fn erase_block(&mut self, block: Block) {
        while let Some(op) = block.last(self) {
            self.erase(op);
        }
        self.detach_block(block);
    }
}
