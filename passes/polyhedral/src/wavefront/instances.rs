//! Statements in the coordinates of a wavefront, and their instances on registers.

use itertools::Itertools;
use terrace_base::arith::{self, CmpIPredicate};
use terrace_core::prelude::{Type, Value};

use crate::emit::jam::Slot;
use crate::emit::linear::Linear;
use crate::emit::memory::{Buffer, Kind};
use crate::emit::statement::{StatementEmitter, Target};
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Formula, Result, Term, Var};
use crate::model::Statement;

/// The values of `unknowns` as functions of the other variables, if `equations` leave them one.
pub fn solve(equations: &Formula, unknowns: &[Var]) -> Result<Option<Vec<(Var, Term)>>> {
    let value = |&unknown: &Var| {
        let only = equations.of_one(unknown, unknowns).minimum(unknown);
        (unknown, only.given(&only.defined()))
    };
    Ok(equations.determines(unknowns)?.then(|| unknowns.iter().map(value).collect()))
}

/// The statement with `coordinates` for its iterators, if `place` gives no two instances the same.
pub fn in_coordinates(statement: &Statement, coordinates: &[Var], place: &[Term]) -> Result<Option<Statement>> {
    let placed = Formula::binding(coordinates, place);
    let instances = &statement.domain & &placed;
    // Without the domain, a loop with one iteration still has a counter that moves.
    let values = match solve(&placed, &statement.iterators)? {
        None => solve(&instances, &statement.iterators)?,
        values => values,
    };
    Ok(values.map(|values| Statement {
        iterators: coordinates.to_vec(),
        domain: instances.exists(&statement.iterators),
        ..statement.substitute(&values)
    }))
}

/// An element of a thread's own buffer.
#[derive(Clone, Copy)]
pub struct Register(pub Value, pub usize);

impl Register {
    fn buffer(self) -> Buffer {
        Buffer::new(self.0, Kind::Plain)
    }

    pub fn target(self) -> Target {
        Target { buffer: self.buffer(), by_slot: false, indices: vec![Some(Expr::Int(self.1 as i64))] }
    }

    pub fn get(self, b: &mut Builder) -> Value {
        b.load(self.buffer(), &[vec![(self.1 as i64).into()]])[0]
    }

    pub fn copy(self, b: &mut Builder, from: Self) {
        let value = from.get(b);
        self.set(b, value);
    }

    pub fn set(self, b: &mut Builder, value: Value) {
        b.store(self.buffer(), &[vec![(self.1 as i64).into()]], &[value]);
    }
}

/// A loop over the part of `first..end` that is in `0..most`. It counts in 32 bits, as its tests are on the chain from
/// one step to the next.
pub fn each_step(
    b: &mut Builder,
    (first, end): (&Linear, &Linear),
    most: i64,
    body: impl FnOnce(&mut Builder, Linear) -> Result<()>,
) -> Result<()> {
    let (first, end) = (b.max(first, &0.into()), b.min(end, &most.into()));
    let has_steps = b.compare(&first, Comparison::Below, &end);
    b.when(has_steps, |b| {
        let [first, end, one] = [first, end, 1.into()].map(|index| b.value_as(&index, Type::I32));
        b.do_while(first, |b, counter| {
            let step = Linear::of(arith::IndexCast::emit(&mut b.rw, counter, Type::INDEX));
            let step = b.bounded(&step, most - 1);
            body(b, step)?;
            let next = arith::AddI::emit(&mut b.rw, counter, one);
            Ok((next, Truth::Computed(arith::CmpI::emit(&mut b.rw, CmpIPredicate::Ne, next, end))))
        })
    })
}

/// Runs one instance if `condition` holds. With `undo`, the registers that it writes, it runs in any case and they get
/// their old values back: that leaves no branch between neighbouring instances, so their latencies overlap.
pub fn run(
    b: &mut Builder,
    emitter: &StatementEmitter,
    slot: &Slot,
    condition: Truth,
    undo: Option<&[Register]>,
) -> Result<()> {
    let slots = std::slice::from_ref(slot);
    let (Truth::Computed(holds), Some(written)) = (condition, undo) else {
        return b.when(condition, |b| emitter.emit(b, slots));
    };
    let before = written.iter().map(|register| register.get(b)).collect_vec();
    emitter.emit(b, slots)?;
    for (register, old) in written.iter().zip(before) {
        let new = register.get(b);
        let kept = arith::Select::emit(&mut b.rw, holds, new, old);
        register.set(b, kept);
    }
    Ok(())
}
