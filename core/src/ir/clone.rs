//! Copying ops and regions.

use super::{Block, Ir, Op, Point, Region, Value};
use rustc_hash::FxHashMap;

/// What the values and blocks of an original are in its copy. Anything not entered stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Mapping {
    pub fn new() -> Mapping {
        Mapping::default()
    }

    pub fn insert(&mut self, old: Value, new: Value) {
        self.values.insert(old, new);
    }

    pub fn insert_all(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    pub fn contains(&self, old: Value) -> bool {
        self.values.contains_key(&old)
    }

    pub fn get(&self, old: Value) -> Value {
        self.values.get(&old).copied().unwrap_or(old)
    }

    pub fn get_all(&self, old: &[Value]) -> Vec<Value> {
        old.iter().map(|&value| self.get(value)).collect()
    }

    pub fn block(&self, old: Block) -> Block {
        self.blocks.get(&old).copied().unwrap_or(old)
    }
}

/// Operands are filled in last, because an op may use a value that a later block defines.
struct Copier<'a> {
    ir: &'a mut Ir,
    mapping: &'a mut Mapping,
    pending: Vec<(Region, Region)>,
    copies: Vec<Op>,
}

impl Copier<'_> {
    fn op(&mut self, op: Op) -> Op {
        let ir = &mut *self.ir;
        let operands = op.operands(ir).to_vec();
        let copy = ir.new_op_like(op, &operands, &op.result_types(ir));
        self.mapping.insert_all(op.results(ir), copy.results(ir));
        self.pending.extend(op.regions(ir).iter().copied().zip(copy.regions(ir).iter().copied()));
        self.copies.push(copy);
        copy
    }

    fn finish(mut self) {
        while let Some((source, target)) = self.pending.pop() {
            for block in source.blocks(self.ir).to_vec() {
                let copy = target.add_block(self.ir, &[]);
                self.mapping.blocks.insert(block, copy);
                for arg in block.args(self.ir).to_vec() {
                    self.mapping.insert(arg, copy.add_arg(self.ir, arg.ty(self.ir), arg.loc(self.ir)));
                }
                for op in block.ops(self.ir).collect::<Vec<_>>() {
                    let op = self.op(op);
                    self.ir.move_op(op, Point::End(copy));
                }
            }
        }
        let Copier { ir, mapping, copies, .. } = self;
        for op in copies {
            for index in 0..op.operands(ir).len() {
                op.set_operand(ir, index, mapping.get(op.operand(ir, index)));
            }
            for index in 0..op.successors(ir).len() {
                op.set_successor(ir, index, mapping.block(op.successors(ir)[index]));
            }
        }
    }
}

impl Ir {
    /// A copy of `op` and all in it, in no block yet. `mapping` supplies operands and learns the new values.
    pub fn clone_detached(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        let mut copier = Copier { ir: self, mapping, pending: Vec::new(), copies: Vec::new() };
        let copy = copier.op(op);
        copier.finish();
        copy
    }

    /// Appends copies of the blocks of `source` to `target`.
    pub fn clone_region(&mut self, source: Region, target: Region, mapping: &mut Mapping) {
        Copier { ir: self, mapping, pending: vec![(source, target)], copies: Vec::new() }.finish();
    }
}
