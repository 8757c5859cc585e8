//! Regions, blocks and the ways out of them.

use rustc_hash::FxHashMap;
use terrace_vm::{Label, Slot};

use super::Translator;
use crate::{Block, Region, Result, Traits, Value};

/// Where the terminators of a region lead.
pub(super) struct Target {
    blocks: FxHashMap<Block, Label>,
    /// What receives the values that the region yields. `None` if it returns from the routine.
    results: Option<Vec<Value>>,
    /// `None` if control can simply fall out of the region.
    end: Option<Label>,
}

impl<'a> Translator<'a> {
    /// Translates the ops of a block but for its terminator, and returns that op's operands.
    pub fn body(&mut self, block: Block) -> Result<&'a [Value]> {
        let ir = self.ir;
        block.body_ops(ir).filter(|op| !op.has(ir, Traits::Symbol)).try_for_each(|op| self.op(op))?;
        Ok(block.terminator(ir).map_or(&[], |terminator| terminator.operands(ir)))
    }

    /// Translates a region, which may be empty. What it yields is copied to `results`.
    pub fn region(&mut self, region: Region, results: &[Value]) -> Result<()> {
        self.blocks(region, Some(results.into()))
    }

    /// Translates a region whose terminators return from the routine.
    pub fn routine_body(&mut self, region: Region) -> Result<()> {
        self.blocks(region, None)
    }

    fn blocks(&mut self, region: Region, results: Option<Vec<Value>>) -> Result<()> {
        let ir = self.ir;
        let mut target = Target { blocks: FxHashMap::default(), results, end: None };
        let mut order = region.blocks(ir).to_vec();
        if order.len() > 1 {
            // Definitions must be translated before their uses.
            order = self.dominance.preorder(ir, region).into_iter().map(|(block, _)| block).collect();
            self.code.unstructured();
            target.end = Some(self.code.label());
            for &block in &order[1..] {
                self.declare(block.args(ir))?;
                target.blocks.insert(block, self.code.label());
            }
        }
        let (labels, end) = (target.blocks.clone(), target.end);
        self.frame.regions.push(target);
        for block in order {
            if let Some(&label) = labels.get(&block) {
                self.code.place(label);
            }
            self.body(block)?;
            block.terminator(ir).into_iter().try_for_each(|terminator| self.op(terminator))?;
        }
        self.frame.regions.pop();
        end.into_iter().for_each(|end| self.code.place(end));
        Ok(())
    }

    /// Leaves the innermost region with these values.
    pub fn exit(&mut self, values: &[Value]) {
        let Some(Target { results: Some(results), end, .. }) = self.frame.regions.last() else {
            return self.code.leave(self.registers(values));
        };
        let (results, end) = (results.clone(), *end);
        self.assign(&results, values);
        end.into_iter().for_each(|end| self.code.jump(end));
    }

    /// Goes to a block of the innermost region.
    pub fn branch(&mut self, block: Block, arguments: &[Value]) {
        self.assign(block.args(self.ir), arguments);
        if let Some(&label) = self.frame.regions.last().and_then(|target| target.blocks.get(&block)) {
            self.code.jump(label);
        }
    }

    /// Runs what `then` emits only if `condition` holds.
    pub fn when(&mut self, condition: Slot, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let skip = self.code.label();
        self.code.jump_unless(condition, skip);
        then(self)?;
        self.code.place(skip);
        Ok(())
    }

    /// Runs the first region whose condition holds, or else `default`.
    pub fn choose(&mut self, cases: &[(Slot, Region)], default: Region, results: &[Value]) -> Result<()> {
        let end = self.code.label();
        for &(condition, region) in cases {
            self.when(condition, |t| {
                t.region(region, results)?;
                if cases.len() > 1 || !default.is_empty(t.ir) {
                    t.code.jump(end);
                }
                Ok(())
            })?;
        }
        self.region(default, results)?;
        self.code.place(end);
        Ok(())
    }

    /// Notes that the op being translated allocates on the stack.
    pub fn allocates_on_stack(&mut self) {
        self.frame.allocates = true;
    }

    /// Records which stack buffers are live, for [`Translator::allocation_scope`].
    pub fn mark_stack(&mut self) -> Slot {
        let mark = self.code.slot(terrace_vm::Scalar::INDEX);
        self.code.mark_stack(mark.reg);
        mark
    }

    /// After what `body` emits, frees the stack buffers made since `mark`.
    pub fn allocation_scope(&mut self, mark: Slot, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = std::mem::take(&mut self.frame.allocates);
        body(self)?;
        if std::mem::replace(&mut self.frame.allocates, outer) {
            self.code.release_stack(mark.reg);
        }
        Ok(())
    }
}
