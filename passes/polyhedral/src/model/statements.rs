//! Makes statements of runs. A statement is self-contained: a value from another one is computed again where that
//! gives the same, and otherwise passes through a temporary.

use indexmap::IndexMap;
use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::prelude::{Attr, Op, Value};

use super::accesses::{Draft, Memory};
use super::extract::{Context, Extractor};
use super::{Access, Action, ArrayId, Operation, Statement, StatementId};
use crate::refusal::Result;

/// The ops between two loops or conditionals.
pub struct Run {
    at: Context,
    steps: Vec<Step>,
    available: FxHashSet<Value>,
}

#[derive(Clone)]
pub struct Step {
    pub action: Action,
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
    pub accesses: Vec<Draft>,
    /// The load or store to copy, if a subscript is not affine.
    pub source: Option<Op>,
    /// Whether it is arithmetic on counters and invariants, which any statement may as well repeat.
    pub is_cheap: bool,
}

impl Run {
    pub fn new(at: Context, steps: Vec<Step>) -> Self {
        Self { at, steps, available: FxHashSet::default() }
    }

    /// Keeps the steps that write something `observed`, and those that they use.
    fn prune(&mut self, observed: impl Fn(Memory) -> bool) {
        self.steps = needed(&self.steps, |_, step| step.accesses.iter().any(|a| a.writes && observed(a.memory)));
    }

    /// Cuts the run wherever only cheap values are live, which gives the scheduler the most freedom.
    fn pieces(&self) -> Vec<Vec<Step>> {
        let inputs =
            self.steps.iter().enumerate().flat_map(|(position, step)| step.inputs.iter().map(move |&v| (v, position)));
        let last_use: FxHashMap<_, _> = inputs.collect();
        let (mut pieces, mut piece, mut live_until) = (Vec::new(), Vec::new(), 0);
        for (position, step) in self.steps.iter().enumerate().filter(|(_, step)| !step.is_cheap) {
            piece.push(position);
            live_until =
                step.outputs.iter().filter_map(|output| last_use.get(output)).fold(live_until, |a, &b| a.max(b));
            if live_until <= position {
                pieces.push(needed(&self.steps[..=position], |at, _| piece.binary_search(&at).is_ok()));
                piece.clear();
            }
        }
        pieces
    }
}

/// Replaces each load from `wanted` memory by the value that the steps have just stored there.
fn forward_stores(steps: &mut [Step], wanted: impl Fn(Memory) -> bool) -> Result<()> {
    // Different memories do not overlap wherever the model is used.
    let mut stored = FxHashMap::<Memory, (Access, Value)>::default();
    for step in steps {
        for draft in step.accesses.clone().iter().filter(|draft| wanted(draft.memory)) {
            let access = draft.settled(0, draft.subscripts());
            match (&step.action, stored.get(&draft.memory)) {
                (&Action::Store { value, .. }, _) if !access.opaque => _ = stored.insert(draft.memory, (access, value)),
                (&Action::Load { result, .. }, Some(&(ref earlier, value))) if earlier.same_element(&access)? => {
                    *step = Step::new(Action::Copy { result, value }, &[value], &[result]);
                }
                _ if access.writes => _ = stored.remove(&draft.memory),
                _ => {}
            }
        }
    }
    Ok(())
}

/// The steps that are `wanted`, and those that they use, in order.
fn needed(steps: &[Step], wanted: impl Fn(usize, &Step) -> bool) -> Vec<Step> {
    let (mut used, mut kept) = (FxHashSet::default(), Vec::new());
    for (position, step) in steps.iter().enumerate().rev() {
        if wanted(position, step) || step.outputs.iter().any(|output| used.contains(output)) {
            used.extend(step.inputs.iter().copied());
            kept.push(step.clone());
        }
    }
    kept.reverse();
    kept
}

impl Step {
    pub fn new(action: Action, inputs: &[Value], outputs: &[Value]) -> Self {
        Self {
            action,
            inputs: inputs.to_vec(),
            outputs: outputs.to_vec(),
            accesses: Vec::new(),
            source: None,
            is_cheap: false,
        }
    }
}

impl Extractor<'_> {
    pub(super) fn start_run(&mut self, at: &Context) {
        self.runs.push(Run::new(at.clone(), Vec::new()));
    }

    pub(super) fn is_cheap(&self, value: Value) -> bool {
        self.indices.is_invariant(value)
            || self.recipe_of.get(&value).is_some_and(|&recipe| self.recipes[recipe].is_cheap)
    }

    pub(super) fn add_recipe(&mut self, step: Step) {
        self.recipe_of.extend(step.outputs.iter().map(|&output| (output, self.recipes.len())));
        self.recipes.push(step);
    }

    /// Appends a step to the present run. It `is_repeatable` if it gives the same from the same inputs at any time.
    pub(super) fn push(&mut self, step: Step, is_repeatable: bool) -> Result<()> {
        self.import(&step.inputs)?;
        if is_repeatable
            && step.inputs.iter().all(|input| self.indices.is_invariant(*input) || self.recipe_of.contains_key(input))
        {
            self.add_recipe(step.clone());
        }
        self.defining_run.extend(step.outputs.iter().map(|&output| (output, self.runs.len() - 1)));
        self.append(step);
        Ok(())
    }

    fn append(&mut self, step: Step) {
        let run = self.runs.last_mut().expect("a run is started before the first op");
        run.available.extend(&step.outputs);
        run.steps.push(step);
    }

    /// Makes `values` available in the present run.
    fn import(&mut self, values: &[Value]) -> Result<()> {
        let (mut missing, mut recipes) = (values.to_vec(), FxHashSet::default());
        while let Some(value) = missing.pop() {
            if self.indices.is_invariant(value) || self.runs.last().is_some_and(|run| run.available.contains(&value)) {
                continue;
            }
            if !self.recipe_of.contains_key(&value) {
                let run = self.defining_run[&value];
                let at = self.runs[run].at.clone();
                let home = self.scalar_for(value, at.iterators.len())?;
                let store = self.scalar_access(&at, home, value, true);
                self.runs[run].steps.push(store);
                self.keep_in(&at, value, home);
            }
            if recipes.insert(self.recipe_of[&value]) {
                missing.extend(&self.recipes[self.recipe_of[&value]].inputs);
            }
        }
        recipes.into_iter().sorted().for_each(|recipe| self.append(self.recipes[recipe].clone()));
        Ok(())
    }

    fn scalar_access(&self, at: &Context, home: ArrayId, value: Value, writes: bool) -> Step {
        let (memory, loc) = (Memory::Temporary(home), value.loc(self.indices.ir));
        let step = if writes {
            Step::new(Action::Store { access: 0, value }, &[value], &[])
        } else {
            Step::new(Action::Load { access: 0, result: value }, &[], &[value])
        };
        Step {
            accesses: vec![Draft { memory, writes, indices: self.expansion(at, memory), opaque: false, loc }],
            ..step
        }
    }

    /// From here on, a run that needs `value` loads it from `home`.
    pub(super) fn keep_in(&mut self, at: &Context, value: Value, home: ArrayId) {
        self.add_recipe(self.scalar_access(at, home, value, false));
    }

    /// Stores each value in its home, on behalf of `op`. All are loaded first, as the new value of one may be the old
    /// value of another.
    pub(super) fn assign(&mut self, at: &Context, homes: &[ArrayId], values: &[Value], op: Op) -> Result<()> {
        self.import(values)?;
        for (&home, &value) in homes.iter().zip(values) {
            let mut store = self.scalar_access(at, home, value, true);
            store.accesses[0].loc = op.loc(self.indices.ir);
            self.append(store);
        }
        Ok(())
    }

    /// Gives each home the value that its reduction starts from. `results` are what they stand for.
    pub(super) fn initialise(&mut self, at: &Context, homes: &[ArrayId], results: &[Value], identities: &[Attr]) {
        for (&home, &result, &value) in izip!(homes, results, identities) {
            let accesses = self.scalar_access(at, home, result, true).accesses;
            self.append(Step { accesses, ..Step::new(Action::Initialise { access: 0, value }, &[], &[]) });
        }
    }

    /// Combines each value with what is in its home.
    pub(super) fn accumulate(
        &mut self,
        at: &Context,
        homes: &[ArrayId],
        values: &[Value],
        operations: &[Operation],
    ) -> Result<()> {
        self.import(values)?;
        for (&home, &value, &operation) in izip!(homes, values, operations) {
            let accesses = [false, true]
                .into_iter()
                .flat_map(|writes| self.scalar_access(at, home, value, writes).accesses)
                .collect();
            self.append(Step {
                accesses,
                ..Step::new(Action::Accumulate { access: 0, value, operation }, &[value], &[])
            });
        }
        Ok(())
    }

    /// Adds the statements of all runs to the model. `results` are read after the nest.
    pub(super) fn statements(&mut self, results: &[(Value, ArrayId)]) -> Result<Vec<StatementId>> {
        let mut runs = Vec::new();
        for mut run in std::mem::take(&mut self.runs) {
            if !run.steps.is_empty() && !run.at.domain.is_never()? {
                forward_stores(&mut run.steps, |memory| matches!(memory, Memory::Temporary(_)))?;
                runs.push(run);
            }
        }
        let size = |runs: &[Run]| runs.iter().map(|run| run.steps.len()).sum::<usize>();
        loop {
            let drafts = runs.iter().flat_map(|run| &run.steps).flat_map(|step| &step.accesses);
            let read = drafts.filter(|draft| !draft.writes).map(|draft| draft.memory);
            let read: FxHashSet<_> = read.chain(results.iter().map(|&(_, home)| Memory::Temporary(home))).collect();
            let before = size(&runs);
            runs.iter_mut()
                .for_each(|run| run.prune(|memory| matches!(memory, Memory::Memref(_)) || read.contains(&memory)));
            if size(&runs) == before {
                break;
            }
        }

        let mut pieces =
            runs.iter().flat_map(|run| run.pieces().into_iter().map(|steps| (&run.at, steps))).collect_vec();
        // Only now for the program's arrays, where it would have kept statements together that can be apart.
        pieces.iter_mut().try_for_each(|(_, steps)| forward_stores(steps, |_| true))?;
        let mut drafts = IndexMap::<Memory, Vec<_>>::new();
        for (at, steps) in &pieces {
            steps
                .iter()
                .flat_map(|step| &step.accesses)
                .for_each(|draft| drafts.entry(draft.memory).or_default().push((*at, draft)));
        }
        let mut settled = FxHashMap::default();
        for (&memory, drafts) in &drafts {
            let accesses = match memory {
                Memory::Memref(memref) => self.settle(memref, drafts)?,
                Memory::Temporary(array) => {
                    drafts.iter().map(|(_, draft)| draft.settled(array, draft.subscripts())).collect()
                }
            };
            settled.insert(memory, accesses.into_iter());
        }
        let mut next =
            |draft: &Draft| settled.get_mut(&draft.memory).and_then(Iterator::next).expect("each draft was settled");
        let statements = pieces.iter().map(|(at, steps)| self.statement(at, steps, &mut next)).collect_vec();
        Ok(self.indices.model.add_statements(statements))
    }

    fn statement(&self, at: &Context, steps: &[Step], mut settle: impl FnMut(&Draft) -> Access) -> Statement {
        let (mut actions, mut accesses) = (Vec::new(), Vec::<Access>::new());
        for step in steps {
            let access = accesses.len();
            accesses.extend(step.accesses.iter().map(&mut settle));
            actions.push(match (step.source, &step.action) {
                (Some(op), _) if accesses[access].opaque => Action::Op { op, access },
                (_, &Action::Op { op, .. }) => Action::Op { op, access },
                (_, &Action::Initialise { value, .. }) => Action::Initialise { access, value },
                (_, &Action::Accumulate { value, operation, .. }) => Action::Accumulate { access, value, operation },
                (_, &Action::Load { result, .. }) => Action::Load { access, result },
                (_, &Action::Store { value, .. }) => Action::Store { access, value },
                (_, other) => other.clone(),
            });
        }
        let speculatable =
            actions.iter().all(|action| !matches!(action, Action::Op { op, .. } if !op.is_pure(self.indices.ir)));
        Statement { iterators: at.iterators.clone(), domain: at.domain.clone(), actions, accesses, speculatable }
    }
}
