//! Lets the sizes choose, at run time, between a relay and kernels of points.

use itertools::Itertools;

use super::Group;
use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Model, Statement};
use crate::nest::{self, Nest};
use crate::schedule::{self, Kernel, Schedule};

/// The length of the range of a term over a statement's instances, as a function of the parameters.
pub fn extent(statement: &Statement, term: &Term) -> Term {
    let value = Var::fresh();
    let values = (&statement.domain & &term.equals(&value.into())).exists(&statement.iterators).hull();
    &(&values.maximum(value) - &values.minimum(value)) + 1
}

/// With no more steps than this for each element, there is nothing to share between threads.
pub const FEW_STEPS: i64 = 16;

impl Group {
    /// The sizes for which a statement's `step` is worth tiles. In a batch, each problem can have a thread instead.
    pub(super) fn has_enough(&self, statement: &Statement, step: &Term) -> Formula {
        if self.is_batch() { Term::from(FEW_STEPS).below(&extent(statement, step)) } else { Formula::always() }
    }

    /// Runs `relays` where the parameters are such that they `pay`, and kernels of points elsewhere.
    pub(super) fn by_size(&self, model: &Model, relays: Schedule, pay: &Formula) -> Result<Option<Schedule>> {
        let domains = self.statements.iter().map(|&id| &model.statements[id]);
        let runs = Formula::any(domains.map(|statement| statement.domain.exists(&statement.iterators)));
        if (&runs & pay).is_never()? || runs.implies(pay)? {
            return Ok(runs.implies(pay)?.then_some(relays));
        }
        let mut plain = schedule::along_source_loops(model, &self.statements, self.launched)?;
        if self.outer.is_empty()
            && let Ok(in_steps) = schedule::with_steps_on_host(model, plain.clone(), &self.dependences)
        {
            plain = schedule::fuse(model, in_steps)?;
        }
        // A temporary is in registers in both versions, or in neither.
        for &array in nest::leaves(&relays).flat_map(|kernel| &kernel.relay).flat_map(|relay| &relay.private) {
            let uses_it = |kernel: &&Kernel| model.accesses(&kernel.ids()).any(|(_, access)| access.array == array);
            if nest::leaves(&plain).filter(uses_it).count() > 1 {
                return Ok(None);
            }
        }
        let versions = [(relays, pay.clone()), (plain, Formula::always().without(pay))];
        let once_if = |(mut schedule, condition): (Schedule, Formula)| {
            insert_loop(&mut schedule, self.launched, &Term::from(0).on(&condition));
            Nest::Loop(Var::fresh(), schedule)
        };
        Ok(Some(versions.into_iter().map(once_if).collect_vec()))
    }
}

/// Has every instance run in this `iteration` of a new host loop at `depth`.
fn insert_loop(schedule: &mut Schedule, depth: usize, iteration: &Term) {
    for item in schedule {
        match item {
            Nest::Loop(_, body) => insert_loop(body, depth, iteration),
            Nest::Leaf(kernel) => {
                kernel.statements.values_mut().for_each(|place| place.launch.insert(depth, iteration.clone()));
            }
        }
    }
}
