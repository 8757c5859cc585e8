//! Values and their use lists.

use super::{ArgData, Block, IS_ARG, Ir, NO_USE, Op, Region, UseLink, Value, ValueData};
use crate::{Attr, Folded, Loc, OpType, Traits, Type};

/// Where a value comes from, with its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueDef {
    Result(Op, u32),
    Arg(Block, u32),
}

/// Operand `index` of `op`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub op: Op,
    pub index: usize,
}

impl Value {
    #[inline]
    pub fn ty(self, ir: &Ir) -> Type {
        ir.values[self.id()].ty
    }

    pub fn set_type(self, ir: &mut Ir, ty: Type) {
        ir.values[self.id()].ty = ty;
        ir.touch(self.def_op(ir));
    }

    #[inline]
    pub fn def(self, ir: &Ir) -> ValueDef {
        match self.owner(ir) {
            Ok(op) => ValueDef::Result(op, self.id() as u32 - ir.ops[op.id()].results.start),
            Err(arg) => ValueDef::Arg(arg.block, arg.index),
        }
    }

    #[inline]
    fn owner(self, ir: &Ir) -> Result<Op, &ArgData> {
        let owner = ir.values[self.id()].owner;
        if owner & IS_ARG == 0 { Ok(Op::at(owner as usize)) } else { Err(&ir.args[(owner & !IS_ARG) as usize]) }
    }

    /// The op that this value is a result of.
    #[inline]
    pub fn def_op(self, ir: &Ir) -> Option<Op> {
        self.owner(ir).ok()
    }

    pub fn defined_by<T: OpType>(self, ir: &Ir) -> Option<T> {
        self.def_op(ir)?.cast(ir)
    }

    /// The op whose region has this value as a block argument.
    pub fn arg_owner(self, ir: &Ir) -> Option<Op> {
        match self.def(ir) {
            ValueDef::Result(..) => None,
            ValueDef::Arg(block, _) => block.parent(ir),
        }
    }

    /// The position among the op's results or the block's arguments.
    pub fn position(self, ir: &Ir) -> usize {
        let (ValueDef::Result(_, index) | ValueDef::Arg(_, index)) = self.def(ir);
        index as usize
    }

    #[inline]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        match self.def(ir) {
            ValueDef::Result(op, _) => op.block(ir),
            ValueDef::Arg(block, _) => Some(block),
        }
    }

    pub fn region(self, ir: &Ir) -> Option<Region> {
        self.block(ir)?.region(ir)
    }

    /// Whether the value is defined in one of the regions of `op`, at any depth.
    pub fn is_defined_inside(self, ir: &Ir, op: Op) -> bool {
        self.block(ir).and_then(|block| block.parent(ir)).is_some_and(|parent| op.contains(ir, parent))
    }

    pub fn loc(self, ir: &Ir) -> Loc {
        self.owner(ir).map_or_else(|arg| arg.loc, |op| op.loc(ir))
    }

    /// The value of the `ConstantLike` op that defines this, which is what that op folds to.
    pub fn constant(self, ir: &Ir) -> Option<Attr> {
        match self.def_op(ir).filter(|op| op.has(ir, Traits::ConstantLike))?.fold(ir)? {
            Folded::Attr(attr) => Some(attr),
            Folded::Value(_) => None,
        }
    }

    /// The value of an integer or index constant, sign-extended.
    pub fn constant_int(self, ir: &Ir) -> Option<i64> {
        self.constant(ir)?.as_int(ir)
    }

    /// The uses, latest first.
    pub fn uses(self, ir: &Ir) -> impl Iterator<Item = Use> {
        let present = |slot: u32| (slot != NO_USE).then_some(slot as usize);
        std::iter::successors(present(ir.values[self.id()].first_use), move |&slot| present(ir.links[slot].next)).map(
            |slot| {
                let op = ir.links[slot].op;
                Use { op, index: slot - ir.ops[op.id()].operands.start as usize }
            },
        )
    }

    /// The op of each use.
    pub fn users(self, ir: &Ir) -> impl Iterator<Item = Op> {
        self.uses(ir).map(|used| used.op)
    }

    #[inline]
    pub fn is_used(self, ir: &Ir) -> bool {
        ir.values[self.id()].first_use != NO_USE
    }

    pub fn has_one_use(self, ir: &Ir) -> bool {
        self.uses(ir).take(2).count() == 1
    }
}

impl Ir {
    pub fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|value| value.ty(self)).collect()
    }

    pub fn replace_uses(&mut self, old: Value, new: Value) {
        while let Some(used) = (old != new).then(|| old.uses(self).next()).flatten() {
            used.op.set_operand(self, used.index, new);
        }
    }

    pub fn replace_uses_if(&mut self, old: Value, new: Value, mut wanted: impl FnMut(&Ir, Use) -> bool) {
        for used in old.uses(self).filter(|&used| wanted(self, used)).collect::<Vec<_>>() {
            used.op.set_operand(self, used.index, new);
        }
    }

    #[inline]
    pub(super) fn new_value(&mut self, ty: Type, owner: u32) -> Value {
        let value = Value::at(self.values.len());
        self.values.push(ValueData { ty, owner, first_use: NO_USE });
        self.value_ids.push(value);
        value
    }

    #[inline]
    pub(super) fn push_operands(&mut self, op: Op, values: &[Value]) {
        for &value in values {
            self.operands.push(value);
            self.links.push(UseLink { op, prev: NO_USE, next: NO_USE });
            self.link(self.operands.len() - 1, value);
        }
    }

    #[inline]
    pub(super) fn link(&mut self, slot: usize, value: Value) {
        self.operands[slot] = value;
        let next = std::mem::replace(&mut self.values[value.id()].first_use, slot as u32);
        (self.links[slot].prev, self.links[slot].next) = (NO_USE, next);
        if next != NO_USE {
            self.links[next as usize].prev = slot as u32;
        }
    }

    pub(super) fn unlink(&mut self, slot: usize) {
        let (UseLink { prev, next, .. }, value) = (self.links[slot], self.operands[slot]);
        match prev {
            NO_USE => self.values[value.id()].first_use = next,
            _ => self.links[prev as usize].next = next,
        }
        if next != NO_USE {
            self.links[next as usize].prev = prev;
        }
        self.touch(value.def_op(self));
    }
}
