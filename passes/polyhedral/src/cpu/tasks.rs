//! Cuts a loop into ranges that threads can run side by side.

use itertools::Itertools;

use super::arrange::{Around, Arranger, Choice};
use super::group::{Group, Pick};
use super::tree::{self, Accumulation, Carries, Loop, Node, Run, Span};
use crate::isl::{Formula, Term, Var};
use crate::model::{Access, Action, ArrayId, Statement};
use crate::refusal::Result;

/// Runs its body once for each of some ranges of `counters`, in any order or at the same time.
pub struct Tasks {
    pub counters: Vec<Var>,
    pub extent: Span,
    pub work: Work,
    /// Which task this is, and how many there are.
    pub index: Var,
    pub count: Var,
    pub partials: Vec<Partial>,
    pub body: Vec<Node>,
    /// Runs once all tasks are done.
    pub after: Vec<Node>,
}

/// A buffer with a row for each task, in which that task accumulates its share of a reduction.
pub struct Partial {
    pub array: ArrayId,
    /// The subscripts of the reduction's target that a row stands for, and the variable for the first of them.
    pub span: Span,
    pub first: Var,
}

/// An estimate of how many ops some statements run: those of one instance, and a box around the instances.
pub struct Work {
    pub ops: i64,
    pub extents: Vec<Span>,
}

struct Reduction {
    key: usize,
    update: Accumulation,
    /// The one subscript of its target that changes within the loop, if any does.
    moving: Option<usize>,
}

impl Tasks {
    pub fn new(group: &Group, counters: Vec<Var>, extent: Span, body: Vec<Node>) -> Result<Self> {
        let (work, index, count) = (Work::of(group)?, Var::fresh(), Var::fresh());
        Ok(Self { counters, extent, work, index, count, partials: Vec::new(), body, after: Vec::new() })
    }
}

impl Work {
    pub fn of(group: &Group) -> Result<Self> {
        let deepest = group.members.keys().copied().max_set_by_key(|&key| group.open(key).len());
        let ops = deepest.iter().map(|key| group.members[key].statement.actions.len() as i64).sum();
        let extent = |position| group.extent(&Pick::from([(deepest[0], group.depth + position)]));
        Ok(Self { ops, extents: (0..group.height()).map(extent).try_collect()? })
    }
}

impl Arranger<'_> {
    /// The chosen loop, with threads if it or one inside it can have them.
    pub fn with_tasks(&mut self, mut choice: Choice, around: Around) -> Result<Node> {
        let (index, count) = (Var::fresh(), Var::fresh());
        let (mut partials, mut body, mut after) = (Vec::new(), Vec::new(), Vec::new());
        let reductions = if choice.carries == Carries::Reductions { self.reductions(&choice)? } else { Vec::new() };
        let shared = if choice.carries == Carries::Nothing || !reductions.is_empty() {
            Some(choice.pick.clone())
        } else {
            let mut choices = self.choices(&choice.group)?.into_iter();
            choices.find(|(_, carries)| *carries == Carries::Nothing).map(|(pick, _)| pick)
        };
        let extent = shared.as_ref().map(|pick| choice.group.extent(pick)).transpose()?;
        let work = Work::of(&choice.group)?;
        let most_work =
            work.extents.iter().try_fold(work.ops, |ops, extent| Some(ops.saturating_mul(extent.length()?)));
        let is_worthwhile = |extent: &Span| {
            extent.length().is_none_or(|length| length > 3)
                && most_work.is_none_or(|ops| ops >= 2 * self.processor.task_work)
        };
        let Some((shared, extent)) = shared.zip(extent.filter(is_worthwhile)) else {
            return Ok(Node::Loop(self.loop_of(&choice, around)?));
        };

        for reduction in reductions {
            let (partial, start, combine) = self.divert(&mut choice.group, reduction, (index, count))?;
            partials.push(partial);
            body.push(start);
            after.push(combine);
        }
        let outer = self.loop_of(&choice, Around { has_threads: true, ..around })?;
        let mut counters = vec![outer.counter];
        if shared != choice.pick {
            // Only plain loops can be found again by their statements, and confined.
            if !tree::walk(&outer.body).iter().all(|node| matches!(node, Node::Run(_) | Node::Loop(_))) {
                return Ok(Node::Loop(self.loop_of(&choice, around)?));
            }
            let names = shared.iter().map(|(key, &position)| choice.group.members[key].later[position]).collect_vec();
            let found = tree::runs(&outer.body).into_iter().cartesian_product(&names);
            counters = found.filter_map(|(run, &name)| run.counter_named(name)).unique().collect();
        }
        body.push(Node::Loop(outer));
        Ok(Node::Tasks(Tasks { counters, extent, work, index, count, partials, body, after }))
    }

    /// The updates that the chosen loop may repeat. There are none unless all can go to a row of partial results.
    fn reductions(&self, Choice { group, pick, .. }: &Choice) -> Result<Vec<Reduction>> {
        let mut found = Vec::new();
        for (&key, member) in &group.members {
            for &update in member.updates.iter().filter(|update| update.operation.may_reorder) {
                let (target, picked) = (&member.statement.accesses[update.store], group.picked(pick, key));
                let element = Var::many(target.subscripts.len());
                let others = group.open(key).iter().copied().filter(|&var| var != picked).collect_vec();
                if (&member.statement.domain & &target.touches(&element)).exists(&others).determines(&[picked])? {
                    continue;
                }
                let accesses = group.members.values().flat_map(|member| &member.statement.accesses);
                let is_alone = accesses.filter(|access| access.array == target.array).count() == 2
                    && group.open_temporaries(self.model, key)?.iter().all(|open| open.array != target.array);
                let moves: Vec<_> =
                    target.known_subscripts().map(|term| term.involves_any(group.open(key))).try_collect()?;
                match moves.iter().positions(|&moves| moves).at_most_one() {
                    Ok(moving) if is_alone => found.push(Reduction { key, update, moving }),
                    _ => return Ok(Vec::new()),
                }
            }
        }
        Ok(found)
    }

    /// Sends a member's update to its task's row of a new buffer. Also gives the code that starts a row, and the code
    /// that adds all rows to the target, in order.
    fn divert(
        &mut self,
        group: &mut Group,
        Reduction { key, update, moving }: Reduction,
        task: (Var, Var),
    ) -> Result<(Partial, Node, Node)> {
        let (member, known, (index, count)) = (group.members[&key].clone(), group.known.clone(), task);
        let Statement { domain, accesses, .. } = &member.statement;
        let (mut target, element, first) = (accesses[update.store].clone(), Var::fresh(), Var::fresh());
        let subscript = moving.and_then(|dim| target.subscripts[dim].replace(element.into())).unwrap_or(0.into());
        let used = (domain & &Term::from(element).equals(&subscript)).exists(group.open(key));
        let range = used.cover(&[element])?;

        let like = &self.model.arrays[target.array];
        let (ty, bytes) = (like.element, like.element_bytes);
        let array = self.model.add_temporary((ty, bytes), 0, vec![count.into(), Var::fresh().into()], target.loc)?;
        let in_row = |subscript: &Term, writes| {
            Access::new(array, writes, [index.into(), subscript - &first.into()], target.loc)
        };
        if let Some(member) = group.members.get_mut(&key) {
            member.statement.accesses[update.load] = in_row(&subscript, false);
            member.statement.accesses[update.store] = in_row(&subscript, true);
        }

        let over_row = |actions, accesses| -> Result<Node> {
            let statement =
                Statement { iterators: vec![element], domain: used.clone(), actions, accesses, speculatable: true };
            let body = vec![Node::Run(Run::new(statement, &(&known & &range))?)];
            Ok(Node::Loop(Loop::new(element, &range, &known, Carries::Nothing, body)?))
        };
        let start = update.operation.identity(ty, self.ir).map(|value| Action::Initialise { access: 0, value });
        let start = over_row(start.into_iter().collect(), vec![in_row(&element.into(), true)])?;
        let (value, operation) = (update.name, update.operation);
        let combine = over_row(
            vec![Action::Load { access: 0, result: value }, Action::Accumulate { access: 1, value, operation }],
            vec![in_row(&element.into(), false), Access { writes: false, ..target.clone() }, target.clone()],
        )?;
        let tasks = Formula::all([Term::from(0).at_most(&index.into()), Term::from(index).below(&count.into())]);
        let combine = Node::Loop(Loop::new(index, &tasks, &known, Carries::Dependences, vec![combine])?);
        Ok((Partial { array, span: Span::of(&range, element, &known)?, first }, start, combine))
    }
}
