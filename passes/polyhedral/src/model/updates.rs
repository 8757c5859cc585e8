//! Recognises the statements that only accumulate into an element.

use itertools::Itertools;
use terrace_base::arith::{self, AtomicKind, CmpIPredicate, FastMath};
use terrace_base::math;
use terrace_core::prelude::{Attr, Ir, Loc, Op, Type, Value};

use super::{Access, Action, ArrayId, Statement};
use crate::isl::Result;

/// An operation that is associative and commutative, up to rounding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operation {
    pub kind: AtomicKind,
    /// Whether it is exact, or the program allows the rounding to change.
    pub may_reorder: bool,
}

impl Operation {
    /// What `op` does to its operand `accumulator`.
    pub fn of(op: Op, accumulator: Value, ir: &Ir) -> Option<Self> {
        use AtomicKind::*;
        let subtracts_from_it = || op.operand(ir, 0) == accumulator;
        let kind = match op.name(ir) {
            arith::AddF::NAME => AddF,
            arith::SubF::NAME if subtracts_from_it() => AddF,
            arith::AddI::NAME => AddI,
            arith::SubI::NAME if subtracts_from_it() => AddI,
            arith::MulF::NAME => MulF,
            arith::MulI::NAME => MulI,
            arith::AndI::NAME => AndI,
            arith::OrI::NAME => OrI,
            arith::XOrI::NAME => XOrI,
            arith::MaxSI::NAME => MaxS,
            arith::MaxUI::NAME => MaxU,
            arith::MinSI::NAME => MinS,
            arith::MinUI::NAME => MinU,
            arith::MaximumF::NAME => MaximumF,
            arith::MinimumF::NAME => MinimumF,
            arith::MaxNumF::NAME => MaxNumF,
            arith::MinNumF::NAME => MinNumF,
            _ => return None,
        };
        let is_exact = !accumulator.ty(ir).is_float(ir);
        Some(Self { kind, may_reorder: is_exact || arith::fastmath(op, ir).contains(FastMath::REASSOC) })
    }

    /// The minimum or maximum that front ends write as `a < b ? a : b`.
    fn of_choice(comparison: Op, choice: Op, ir: &Ir) -> Option<Self> {
        let (comparison, choice) = (comparison.cast::<arith::CmpI>(ir)?, choice.cast::<arith::Select>(ir)?);
        let (&[a, b], &[condition, then, otherwise]) = (comparison.operands(ir), choice.operands(ir)) else {
            return None;
        };
        let (if_same, if_swapped) = extrema_of(comparison.predicate(ir))?;
        let kind =
            [((a, b), if_same), ((b, a), if_swapped)].into_iter().find(|&(order, _)| order == (then, otherwise))?.1;
        (condition == comparison.result(ir) && condition.has_one_use(ir)).then_some(Self { kind, may_reorder: true })
    }

    /// The value that a partial result starts from. Of the two zeros, only the negative one changes no sum.
    pub fn identity(self, ty: Type, ir: &Ir) -> Option<Attr> {
        if self.kind == AtomicKind::AddF { Some(Attr::float(ir, -0.0, ty)) } else { self.kind.identity(ty, ir) }
    }
}

/// What a choice is that takes the first operand of a comparison where that holds, and what one that takes the second.
pub fn extrema_of(predicate: CmpIPredicate) -> Option<(AtomicKind, AtomicKind)> {
    use {AtomicKind::*, CmpIPredicate::*};
    match predicate {
        Slt | Sle => Some((MinS, MaxS)),
        Sgt | Sge => Some((MaxS, MinS)),
        Ult | Ule => Some((MinU, MaxU)),
        Ugt | Uge => Some((MaxU, MinU)),
        Eq | Ne => None,
    }
}

/// `element = element ⊕ ...`, where nothing else sees the element's value.
#[derive(Clone)]
pub struct Update {
    pub element: Access,
    pub operation: Operation,
    /// A value of the element's type.
    pub name: Value,
    /// An op of the update that lacks the `reassoc` flag.
    pub strict_op: Option<Loc>,
}

impl Update {
    /// The statement's accesses to `array`, if they are one update.
    pub fn of(ir: &Ir, statement: &Statement, array: ArrayId) -> Result<Option<Self>> {
        let own = statement.accesses.iter().enumerate().filter(|(_, access)| access.array == array).collect_tuple();
        let Some(((load, read), (store, write))) = own else { return Ok(None) };
        Ok(if read.same_element(write)? { Self::between(ir, statement, load, store) } else { None })
    }

    /// Two accesses of the statement to one element, by index, if they are an update.
    pub fn between(ir: &Ir, statement: &Statement, load: usize, store: usize) -> Option<Self> {
        let (read, write) = (&statement.accesses[load], &statement.accesses[store]);
        if read.writes || !write.writes || !read.is_regular() || !write.is_regular() {
            return None;
        }
        statement.actions.iter().find_map(|action| match *action {
            Action::Accumulate { access, value, operation } if access == load => {
                Some(Self { element: write.clone(), operation, name: value, strict_op: None })
            }
            Action::Load { access, result } if access == load => {
                let steps = path_to_store(ir, statement, result, store)?;
                let kind = steps.iter().map(|(_, operation)| operation.kind).all_equal_value().ok()?;
                let strict_op = steps.iter().find(|(_, operation)| !operation.may_reorder).map(|(op, _)| op.loc(ir));
                let operation = Operation { kind, may_reorder: strict_op.is_none() };
                Some(Self { element: write.clone(), operation, name: result, strict_op })
            }
            _ => None,
        })
    }
}

/// The ops through which `value` goes to the access `store`, if it goes nowhere else.
fn path_to_store(ir: &Ir, statement: &Statement, mut value: Value, store: usize) -> Option<Vec<(Op, Operation)>> {
    let mut steps = Vec::new();
    loop {
        let uses = |action: &Action| action.inputs(ir).into_iter().filter(|&used| used == value).count();
        let users = statement.actions.iter().flat_map(|action| std::iter::repeat_n(action, uses(action))).collect_vec();
        let (op, operation) = match users[..] {
            [&Action::Store { access, .. }] => return (access == store).then_some(steps),
            [&Action::Copy { result, .. }] => {
                value = result;
                continue;
            }
            [&Action::Op { op, .. }] if op.is::<math::Fma>(ir) && op.operand(ir, 2) == value => {
                let may_reorder = arith::fastmath(op, ir).contains(FastMath::REASSOC);
                (op, Operation { kind: AtomicKind::AddF, may_reorder })
            }
            [&Action::Op { op, .. }] => (op, Operation::of(op, value, ir)?),
            [&Action::Op { op: comparison, .. }, &Action::Op { op, .. }] => {
                (op, Operation::of_choice(comparison, op, ir)?)
            }
            _ => return None,
        };
        steps.push((op, operation));
        value = op.result(ir, 0);
    }
}
