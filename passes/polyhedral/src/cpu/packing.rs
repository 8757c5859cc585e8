//! Splits the statements of a contraction into what is packed for each side, and what is left for the micro-kernel.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::prelude::{Type, Value};

use super::arrange::Arranger;
use super::contraction::{Origin, Register};
use super::tree::Run;
use crate::contraction::form::{COLUMNS, Dim, ROWS};
use crate::isl::{Formula, Term, Var};
use crate::model::{Access, Action, ArrayId, Statement};
use crate::refusal::Result;

/// A statement that computes what the kernel needs of one side, and stores it in panels.
pub struct Packing {
    pub run: Run,
    pub buffers: Vec<ArrayId>,
    /// Whether the operands are contiguous along the loop, and not along the side.
    pub follows_loop: bool,
}

/// Which of the kernel's two dimensions a value follows. One that depends on a register follows both.
type Follows = [bool; 2];

impl Arranger<'_> {
    /// Moves what the statements compute from one side alone to a statement of its own, and has them load the results.
    /// The rows' operands stay where they are if that serves as well.
    pub fn pack(
        &mut self,
        inner: &mut [Statement],
        side: usize,
        point: [Var; 2],
        loops: &[Dim],
        origin: Origin,
        registers: &[Register],
    ) -> Result<Option<Packing>> {
        let mut packing = Statement { actions: Vec::new(), accesses: Vec::new(), ..inner[0].clone() };
        // A value that repeats an earlier one shares its panels.
        let (mut wanted, mut repeats) = (Vec::new(), FxHashMap::<Value, Value>::default());
        let mut loaded = Vec::<Value>::new();
        for statement in inner.iter() {
            let (follows, mut own) = (self.follows(statement, point, registers)?, FxHashSet::default());
            for action in &statement.actions {
                let (inputs, outputs) = (action.inputs(self.ir), action.outputs(self.ir));
                if outputs.first().is_some_and(|output| !follows[output][1 - side]) {
                    own.extend(outputs.into_iter().filter(|output| follows[output][side]));
                    packing.actions.push(match *action {
                        Action::Load { access, result } => {
                            let earlier = statement.accesses[access].position_among(&packing.accesses)?;
                            repeats.extend(earlier.map(|earlier| (result, loaded[earlier])));
                            loaded.push(result);
                            packing.accesses.push(statement.accesses[access].clone());
                            Action::Load { access: packing.accesses.len() - 1, result }
                        }
                        ref other => other.clone(),
                    });
                } else {
                    wanted.extend(inputs.into_iter().filter(|input| own.contains(input)));
                }
            }
        }
        let (wanted, innermost) = (wanted.into_iter().unique().collect_vec(), loops[loops.len() - 1].var);
        let Some(like) = packing.accesses.first().cloned().filter(|_| !wanted.is_empty()) else { return Ok(None) };
        let mut reads = packing.accesses.iter().map(|read| read.is_contiguous_along(point[side]));
        let follows_loop = !reads.fold_ok(false, |any, one| any || one)? && loops.len() == 1;
        let only_loads = packing.actions.iter().all(|action| matches!(action, Action::Load { .. }));
        if side == ROWS && (loops.len() > 1 || only_loads && like.is_contiguous_along(innermost)?) {
            return Ok(None);
        }

        let mut subscripts = vec![&Term::from(loops[0].var) - &origin.iteration.into()];
        subscripts.extend(loops[1..].iter().map(|dim| &Term::from(dim.var) - &dim.contains().minimum(dim.var)));
        subscripts.push(&Term::from(point[side]) - &[origin.row, origin.column][side].into());
        match side {
            COLUMNS => subscripts.insert(0, origin.panel.into()),
            _ if follows_loop => subscripts.reverse(),
            _ => {}
        }
        let original = |value: &Value| *repeats.get(value).unwrap_or(value);
        let is_storable = |ty: Type| ty != Type::INDEX && matches!(ty.bit_width(self.ir), Some(8 | 16 | 32 | 64));
        if !wanted.iter().all(|value| is_storable(value.ty(self.ir))) {
            return Ok(None);
        }
        let mut buffers = IndexMap::new();
        for value in wanted.iter().map(original).unique() {
            buffers.insert(value, self.buffer(value.ty(self.ir), subscripts.len(), &like)?);
            packing.actions.push(Action::Store { access: packing.accesses.len(), value });
            packing.accesses.push(Access::new(buffers[&value], true, subscripts.clone(), like.loc));
        }
        for &value in &wanted {
            let buffer = buffers[&original(&value)];
            for statement in inner.iter_mut() {
                if let Some(position) = statement
                    .actions
                    .iter()
                    .position(|action| (action.inputs(self.ir), action.outputs(self.ir)).1.contains(&value))
                {
                    statement
                        .actions
                        .insert(position + 1, Action::Load { access: statement.accesses.len(), result: value });
                    statement.accesses.push(Access::new(buffer, false, subscripts.clone(), like.loc));
                }
            }
        }
        let buffers = buffers.into_values().collect();
        inner.iter_mut().chain([&mut packing]).for_each(|statement| self.prune(statement));
        Ok(Some(Packing { run: Run::new(packing, &Formula::always())?, buffers, follows_loop }))
    }

    fn follows(
        &self,
        statement: &Statement,
        point: [Var; 2],
        registers: &[Register],
    ) -> Result<FxHashMap<Value, Follows>> {
        let mut follows = FxHashMap::<Value, Follows>::default();
        for action in &statement.actions {
            let (inputs, outputs) = (action.inputs(self.ir), action.outputs(self.ir));
            let mut sides = [false; 2];
            for side in [ROWS, COLUMNS] {
                sides[side] = match action {
                    &Action::Load { access, .. } => {
                        let access = &statement.accesses[access];
                        let is_kept = registers.iter().any(|r| r.element.array == access.array && !r.fills);
                        is_kept || access.involves_any(&[point[side]])?
                    }
                    Action::Index { term, .. } => term.involves(point[side])?,
                    _ => inputs.iter().any(|input| follows.get(input).is_some_and(|sides| sides[side])),
                };
            }
            follows.extend(outputs.into_iter().map(|output| (output, sides)));
        }
        Ok(follows)
    }

    /// Drops the actions whose results are not used, or are given again before they are.
    fn prune(&self, statement: &mut Statement) {
        let mut used = FxHashSet::default();
        for position in (0..statement.actions.len()).rev() {
            let action = &statement.actions[position];
            let (inputs, outputs) = (action.inputs(self.ir), action.outputs(self.ir));
            if outputs.is_empty() || outputs.iter().filter(|output| used.remove(*output)).count() > 0 {
                used.extend(inputs);
            } else {
                statement.actions.remove(position);
            }
        }
    }
}
