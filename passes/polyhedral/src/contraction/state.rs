//! What a point of a contraction keeps in registers while its loops run.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::{Ir, Type};

use super::form::Phases;
use crate::isl::{Result, Var};
use crate::kernel::{Body, Reference};
use crate::model::{Access, ArrayId, Model, Operation, Update};

/// One element for each point.
pub struct Register {
    pub element: Access,
    pub ty: Type,
    pub bytes: i64,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The loops update it.
    Carried {
        /// Whether it is loaded from its array first, and stored there at the end.
        fills: bool,
        drains: bool,
        /// What they do to it, if they only accumulate into it, in an order that may change.
        operation: Option<Operation>,
    },
    /// The loops read it from an array that the kernel does not write there.
    Held,
    /// The statements after the loops hand it on from each column of a row to the next.
    Swept,
    /// A scalar that lives within one iteration, or that is not touched in the loops, or that the setup computes.
    Temporary,
}

pub struct State {
    pub registers: Vec<Register>,
    /// The register that each reference names, if any. Outside the loops a held element is read from its array.
    pub named: FxHashMap<Reference, usize>,
    /// The statements in front of the loops that only compute scalars from unchanging arrays. They may run again.
    pub setup: Vec<usize>,
    /// Whether the loops use a scalar of the setup.
    pub needs_setup: bool,
    /// What a point reads from arrays before its loops can start, apart from the carried elements.
    pub early_reads: Vec<Access>,
    /// Whether the loops may start from identities and run in any order, their results being added in at the end.
    pub reorders: bool,
}

impl State {
    /// `None` if the statements touch an element that is in a register under another name, or if a value passes
    /// through the loops other than in an element that they update.
    pub fn of(
        ir: &Ir,
        model: &Model,
        body: &Body,
        phases: &Phases,
        streamed: &FxHashMap<Reference, usize>,
        private: &[ArrayId],
    ) -> Result<Option<Self>> {
        if private.iter().any(|&array| !model.arrays[array].is_scalar()) {
            return Ok(None);
        }
        let (registers, named, setup, early_reads) = Default::default();
        let mut state = Self { registers, named, setup, needs_setup: false, early_reads, reorders: true };
        for reference in references(body, &phases.inner).filter(|reference| !streamed.contains_key(reference)) {
            state.name(model, body, reference, private, true)?;
        }
        for reference in references(body, &phases.outer().collect_vec()) {
            state.name(model, body, reference, private, false)?;
        }
        state.find_setup(model, body, phases, private);
        for register in 0..state.registers.len() {
            let Some(role) = state.role(ir, model, body, phases, register, private)? else { return Ok(None) };
            state.registers[register].role = role;
            state.reorders &= !matches!(role, Role::Carried { operation: None, .. });
        }
        let Self { registers, named, .. } = &mut state;
        named.retain(|(index, _), register| phases.inner.contains(index) || registers[*register].role != Role::Held);

        let held = state.registers.iter().filter(|register| register.role == Role::Held).map(|r| &r.element);
        let for_setup = state.setup.iter().filter(|_| state.needs_setup).flat_map(|&i| &body.statements[i].accesses);
        state.early_reads = held.chain(for_setup.filter(|read| !private.contains(&read.array))).cloned().collect();
        Ok((state.carried().next().is_some() && state.is_unaliased(body, streamed)?).then_some(state))
    }

    /// The registers that the loops update, by index.
    pub fn carried(&self) -> impl Iterator<Item = usize> {
        self.registers.iter().positions(|register| matches!(register.role, Role::Carried { .. }))
    }

    /// Gives a register to each array of which the end of a swept point updates one element, the same for all its row.
    pub fn keep_totals(&mut self, model: &Model, body: &Body, phases: &Phases, counter: Var) -> Result<()> {
        let all = references(body, &(0..body.statements.len()).collect_vec());
        'arrays: for (_, uses) in all.into_group_map_by(|&at| access(body, at).array).into_iter().sorted() {
            let first = access(body, uses[0]);
            if first.writes || first.involves_any(&[counter])? || !uses.iter().any(|&at| access(body, at).writes) {
                continue;
            }
            for &at in &uses {
                let is_plain =
                    phases.after.contains(&at.0) && !self.named.contains_key(&at) && access(body, at).is_regular();
                if !is_plain || !access(body, at).same_element(first)? {
                    continue 'arrays;
                }
            }
            let array = &model.arrays[first.array];
            self.named.extend(uses.into_iter().map(|at| (at, self.registers.len())));
            self.registers.push(Register {
                element: first.clone(),
                ty: array.element,
                bytes: array.element_bytes,
                role: Role::Swept,
            });
        }
        Ok(())
    }

    /// Finds the register of a reference. Each private scalar has one, and so has each element of the loops.
    fn name(&mut self, model: &Model, body: &Body, at: Reference, private: &[ArrayId], in_loops: bool) -> Result<()> {
        let access = access(body, at);
        let (is_private, elements) = (private.contains(&access.array), self.registers.iter().map(|r| &r.element));
        let known = match (is_private, access.is_regular()) {
            (true, _) => elements.into_iter().position(|element| element.array == access.array),
            (false, true) => access.position_among(elements)?,
            (false, false) => None,
        };
        if known.is_some() || is_private || in_loops {
            self.named.insert(at, known.unwrap_or(self.registers.len()));
            let (ty, bytes) = (model.arrays[access.array].element, model.arrays[access.array].element_bytes);
            let new = || Register { element: access.clone(), ty, bytes, role: Role::Held };
            self.registers.extend(known.is_none().then(new));
        }
        Ok(())
    }

    fn find_setup(&mut self, model: &Model, body: &Body, phases: &Phases, private: &[ArrayId]) {
        let writes = |array| body.accesses().filter(|(_, access)| access.array == array && access.writes).count();
        let mut computed = Vec::new();
        for &index in &phases.before {
            let local = &body.statements[index];
            let is_harmless = |access: &Access| match (access.writes, private.contains(&access.array)) {
                (true, is_private) => is_private && writes(access.array) == 1,
                (false, true) => computed.contains(&access.array),
                (false, false) => writes(access.array) == 0,
            };
            if model.statements[local.id].speculatable
                && local.accesses.iter().all(|a| a.is_regular() && is_harmless(a))
            {
                self.setup.push(index);
                computed.extend(local.accesses.iter().filter(|access| access.writes).map(|access| access.array));
            }
        }
    }

    fn role(
        &mut self,
        ir: &Ir,
        model: &Model,
        body: &Body,
        phases: &Phases,
        register: usize,
        private: &[ArrayId],
    ) -> Result<Option<Role>> {
        let uses = |statements| references(body, statements).filter(|at| self.named.get(at) == Some(&register));
        let [before, inner, after] = [&phases.before, &phases.inner, &phases.after].map(|s| uses(s).collect_vec());
        let writes = |at: &Reference| access(body, *at).writes;
        let is_private = private.contains(&self.registers[register].element.array);
        let is_set_up = before.iter().any(|at| writes(at) && self.setup.contains(&at.0));
        let is_outside = !before.is_empty() || !after.is_empty();
        if !inner.iter().any(writes) {
            self.needs_setup |= is_set_up && !inner.is_empty();
            let crosses = !inner.is_empty() || !before.is_empty() && !after.is_empty();
            return Ok(match is_private {
                true => (is_set_up || !crosses).then_some(Role::Temporary),
                false => (!before.iter().chain(&after).any(writes)).then_some(Role::Held),
            });
        }
        if writes(&inner[0]) {
            return Ok((is_private && !is_outside).then_some(Role::Temporary));
        }
        // Without an iteration, the program may never touch the element.
        let loops = &body.statements[phases.inner[0]];
        if !is_outside && (is_private || !body.active.implies(&loops.domain.exists(&loops.loops))?) {
            return Ok(None);
        }
        let mut operations = Vec::new();
        for in_statement in inner.chunk_by(|a, b| a.0 == b.0) {
            let statement = &model.statements[body.statements[in_statement[0].0].id];
            let update = match *in_statement {
                [(_, load), (_, store)] => Update::between(ir, statement, load, store),
                _ => None,
            };
            operations.push(update.map(|update| update.operation));
        }
        let ty = self.registers[register].ty;
        let operation = operations.into_iter().all_equal_value().ok().flatten();
        Ok(Some(Role::Carried {
            fills: !is_private && !before.first().is_some_and(writes),
            drains: !is_private,
            operation: operation.filter(|operation| operation.may_reorder && operation.identity(ty, ir).is_some()),
        }))
    }

    /// Whether a point can touch what its loops use only through the references that are known to.
    fn is_unaliased(&self, body: &Body, streamed: &FxHashMap<Reference, usize>) -> Result<bool> {
        let all = references(body, &(0..body.statements.len()).collect_vec()).collect_vec();
        for [&a, &b] in all.iter().array_combinations() {
            let is_moved = |at| streamed.contains_key(&at) || self.named.contains_key(&at);
            let share_register = self.named.get(&a).is_some_and(|register| self.named.get(&b) == Some(register));
            if share_register || !(is_moved(a) || is_moved(b)) || !access(body, a).may_conflict(access(body, b)) {
                continue;
            }
            let element = Var::many(access(body, a).subscripts.len());
            let touched = |at: Reference| body.statements[at.0].touched(access(body, at), &element);
            if !(&touched(a) & &touched(b)).is_never()? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn access(body: &Body, (statement, position): Reference) -> &Access {
    &body.statements[statement].accesses[position]
}

fn references(body: &Body, statements: &[usize]) -> std::vec::IntoIter<Reference> {
    let of = |&index: &usize| (0..body.statements[index].accesses.len()).map(move |position| (index, position));
    statements.iter().flat_map(of).collect_vec().into_iter()
}
