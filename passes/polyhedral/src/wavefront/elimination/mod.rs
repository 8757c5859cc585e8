//! Factorisations and triangular solves: in each *step*, every element that is not yet final is updated from those that
//! have just become so, the *pivots*. The loops of the source may be in any order.
//!
//! A block owns a tile of elements, in registers. It takes them through the steps of each earlier tile as soon as that
//! is complete, and then through the steps that finish them. A matrix is done a *panel* of steps at a time: one launch
//! finishes the panel's rows and columns, and the update of all the rest is an ordinary kernel, a contraction.

mod block;
mod emit;
mod finishing;
mod matrix;
mod operands;
mod phases;
mod shape;
mod steps;
mod vector;

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_core::Type;

use super::batch::Batch;
use super::by_size::FEW_STEPS;
use super::{Context, Group, relay};
use crate::dependences::access_relation;
use crate::isl::{Formula, Relation, Result, Term, Var};
use crate::kernel::device::{Device, WARP};
use crate::model::{ArrayId, Model, Statement, StatementId};
use crate::nest::Nest;
use crate::schedule::{Kernel, Place, Relay, Schedule, band};
use operands::{Operand, Use};
use shape::{STEP, Shape};

/// The side of a tile. Fewer, larger ones would save flags, but each step of the one on the diagonal would take longer.
const TILE: i64 = 64;
/// The tiles across a panel. Their updates of each other cost little while they fit beside the chain of pivots, and
/// the rest of the matrix crosses the memory bus once for each panel.
const TILES_OF_A_PANEL: i64 = 8;

pub struct Elimination {
    /// The step, and then the element. They grow as the elimination goes on.
    coordinates: Vec<Var>,
    pivots: Vec<usize>,
    /// In the order in which they run in a step.
    stages: Vec<Stage>,
    /// The arrays that are written, with the subscripts of an element's place in each.
    owned: Vec<(ArrayId, Vec<Option<Term>>)>,
    operands: Vec<Operand>,
    batch: Batch,
    /// The host's counter of panels and the steps in each, unless one launch does all.
    panel: Option<(Var, i64)>,
    /// What no tile of steps starts before.
    earliest: Vec<Term>,
    tile: i64,
    /// The threads that have elements, along each of their coordinates.
    side: i64,
    /// The coordinate along which those threads are neighbours.
    contiguous: usize,
    device: &'static Device,
}

struct Stage {
    /// Over the coordinates, and with the panel's steps and all later ones.
    statement: Statement,
    is_update: bool,
    /// How many times pivots pass between threads before it in a step.
    level: usize,
    /// One for each access.
    uses: Vec<Use>,
}

/// Adds to `backwards` the loops of updates that go against the steps.
pub fn schedule(cx: &Context, group: &Group, backwards: &mut Vec<(StatementId, Var)>) -> Result<Option<Schedule>> {
    let model = cx.model;
    let Some(shape) = Shape::of(model, group)? else { return Ok(None) };
    let descends = shape.descends(model)?;
    // This is its own inverse, and keeps tiles aligned.
    let oriented = |term: &Term| if descends { &(term * -1) + -1 } else { term.clone() };
    let origin = origin(model, group, &shape, &oriented)?;
    let coordinate = |subscript: &Term| &oriented(subscript) - &origin;
    let places: Places = shape.places.iter().map(|(&id, place)| (id, place.iter().map(coordinate).collect())).collect();
    for (&id, place) in &places {
        let is_ahead = Formula::all(shape.pivots.iter().map(|&pivot| place[STEP].at_most(&place[pivot])));
        if !model.statements[id].domain.implies(&is_ahead)? {
            return phases::schedule(model, group, &shape);
        }
    }
    if model.accesses(&group.statements).any(|(_, access)| access.opaque) {
        return Ok(None);
    }
    let Some(levels) = levels(model, group, &shape, &places)? else {
        for &id in &shape.updates {
            for &counter in &model.statements[id].iterators {
                backwards.extend((places[&id][STEP].slope(counter)? == Some(-1)).then_some((id, counter)));
            }
        }
        return Ok(None);
    };

    let coordinates = Var::many(places[&group.statements[0]].len());
    let rank = coordinates.len() - 1;
    let subscripts = |array, coordinates: &mut dyn Iterator<Item = Var>| {
        shape.owners[&array]
            .subscripts_of(coordinates.map(|var| oriented(&(&Term::from(var) + &origin))))
            .into_iter()
            .map(Some)
            .collect_vec()
    };
    let owned = shape.owners.keys().map(|&array| (array, subscripts(array, &mut coordinates[1..].iter().copied())));
    let statements = levels.iter().map(|(id, _)| group.rewrite(model, *id, &coordinates, &places[id]));
    let Some(mut statements) = statements.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
    let Some(batch) = Batch::split_from(group, &mut statements)? else { return Ok(None) };
    let mut plan = Elimination {
        owned: owned.collect(),
        coordinates,
        pivots: shape.pivots.clone(),
        stages: Vec::new(),
        operands: Vec::new(),
        batch,
        panel: None,
        earliest: Vec::new(),
        tile: TILE,
        side: 0,
        contiguous: rank,
        device: cx.choices.device,
    };
    for ((id, level), statement) in levels.into_iter().zip(statements) {
        let (is_update, mut uses) = (shape.updates.contains(&id), Vec::new());
        for (position, access) in statement.accesses.iter().enumerate() {
            let pivot = shape.patterns.get(&(id, position)).map(|pattern| {
                (pattern.clone(), subscripts(access.array, &mut pattern.iter().map(|&one| plan.coordinates[one])))
            });
            uses.extend(plan.use_of(cx.ir, (&statement, position), pivot, level, is_update)?);
        }
        if uses.len() < statement.accesses.len() {
            return Ok(None);
        }
        plan.stages.push(Stage { statement, is_update, level, uses });
    }
    if !plan.fit(cx)? {
        return Ok(None);
    }
    let schedule = if rank == 1 {
        vec![plan.launched(group.statements.iter().map(|&id| (id, group.launch(model, id))))]
    } else {
        in_panels(cx, group, plan, (&shape, &places))?
    };
    let update = shape.updates[0];
    group.by_size(model, schedule, &group.has_enough(&model.statements[update], &places[&update][STEP]))
}

/// A host loop whose iterations each finish a panel, and then update the rest of the matrix.
fn in_panels(
    cx: &Context,
    group: &Group,
    mut plan: Elimination,
    (shape, places): (&Shape, &Places),
) -> Result<Schedule> {
    let model = cx.model;
    let (counter, steps) = (Var::fresh(), cx.choices.parameter("panel", TILES_OF_A_PANEL, [1, 2, 4, 16]) * plan.tile);
    plan.panel = Some((counter, steps));
    plan.earliest.push(&Term::from(counter) * steps);
    let has_come = (&Term::from(counter) * steps).at_most(&plan.coordinates[STEP].into());
    plan.stages.iter_mut().for_each(|stage| stage.statement.domain = &stage.statement.domain & &has_come);
    let panel_of = |id: StatementId| places[&id][STEP].floor_div(steps);
    let trails = |id: StatementId| {
        let end = &(&panel_of(id) + 1) * steps;
        Formula::all(shape.pivots.iter().map(|&pivot| end.at_most(&places[&id][pivot])))
    };
    let launch = |id, part: Formula| [group.launch(model, id), vec![panel_of(id).on(&part)]].concat();
    let leads =
        |id| if shape.updates.contains(&id) { Formula::always().without(&trails(id)) } else { Formula::always() };
    let mut body = vec![plan.launched(places.keys().map(|&id| (id, launch(id, leads(id)))))];
    let mut trailing = BTreeMap::new();
    for &id in &shape.updates {
        if !(&model.statements[id].domain & &trails(id)).is_never()? {
            let point = [&group.iteration(model, id)[group.launched..], &shape.places[&id][1..]].concat();
            trailing.insert(id, Place { launch: launch(id, trails(id)), point });
        }
    }
    body.extend(trailing_kernels(model, trailing)?);
    Ok(vec![Nest::Loop(counter, body)])
}

/// Where the coordinates of a vector are counted from. If that is the first step, no tile of steps needs a test for it.
/// A matrix keeps its rows aligned instead.
fn origin(model: &Model, group: &Group, shape: &Shape, oriented: &dyn Fn(&Term) -> Term) -> Result<Term> {
    let step = Var::fresh();
    let steps = shape.places.iter().map(|(&id, place)| {
        let statement = &model.statements[id];
        (&statement.domain & &oriented(&place[STEP]).equals(&step.into())).exists(&statement.iterators)
    });
    let steps = Formula::any(steps).hull();
    if shape.places[&group.statements[0]].len() > 2 || !steps.bounds(&[step])? {
        return Ok(0.into());
    }
    let first = steps.minimum(step);
    let first = first.given(&first.defined());
    Ok(if first.pieces()? == 1 { first } else { 0.into() })
}

type Places = BTreeMap<StatementId, Vec<Term>>;

/// The statements in the order in which they run in a step, each with its level, if that keeps all conflicts in order
/// and some pivots are computed here, but none changes once it has been read.
fn levels(model: &Model, group: &Group, shape: &Shape, places: &Places) -> Result<Option<Vec<(StatementId, usize)>>> {
    let (ids, conflicts) = (&group.statements[..], group.conflicts(model));
    let step = Relation::union(places.iter().map(|(&id, place)| model.placing(id, &place[..1])));
    let element = Relation::union(places.iter().map(|(&id, place)| model.placing(id, &place[1..])));
    let writes = model.accesses(ids).filter(|(_, access)| access.writes);
    let writes = Relation::union(writes.map(|(id, access)| access_relation(model, id, access)));
    let pivots = shape.patterns.keys().map(|&(id, at)| access_relation(model, id, &model.statements[id].accesses[at]));
    let pivots = Relation::union(pivots);
    let passed = writes.meets(&pivots).intersect(&conflicts);
    if passed.is_empty()?
        || !conflicts.reversed().ordered_by(&step).is_empty()?
        || !pivots.meets(&writes).intersect(&conflicts).is_empty()?
    {
        return Ok(None);
    }
    let in_a_step = conflicts.together_in(&step);
    let Some(order) = band::in_order(ids, &in_a_step)? else { return Ok(None) };
    // A pivot is published at the start of a level, so it must be complete by then, even if its own thread reads it.
    let (edges, across) =
        (in_a_step.edges()?, Relation::union([passed.intersect(&in_a_step), in_a_step.apart_in(&element)]).edges()?);
    let mut levels = Vec::<(StatementId, usize)>::new();
    for id in order {
        let before = levels.iter().filter(|&&(other, _)| edges.contains(&(other, id)));
        let level = before.map(|&(other, level)| level + usize::from(across.contains(&(other, id)))).max();
        levels.push((id, level.unwrap_or(0)));
    }
    Ok(Some(levels.into_iter().sorted_by_key(|&(_, level)| level).collect()))
}

/// A kernel for each update, unless some two take turns with one element.
fn trailing_kernels(model: &Model, places: BTreeMap<StatementId, Place>) -> Result<Schedule> {
    let element = Var::many(places.values().next().map_or(0, |place| place.point.len()));
    let elements = |(&id, place): (&StatementId, &Place)| {
        (&model.statements[id].domain & &Formula::binding(&element, &place.point))
            .exists(&model.statements[id].iterators)
    };
    for [a, b] in places.iter().map(elements).array_combinations() {
        if !(&a & &b).is_never()? {
            return Ok(vec![Nest::Leaf(Kernel { statements: places, point: element, relay: None })]);
        }
    }
    let kernel = |(id, mut place): (StatementId, Place)| {
        if let [.., row, column] = &place.point[..]
            && model.statements[id].domain.implies(&row.equals(column))?
        {
            place.point.pop();
        }
        Ok(Nest::Leaf(Kernel { point: Var::many(place.point.len()), statements: [(id, place)].into(), relay: None }))
    };
    places.into_iter().map(kernel).collect()
}

impl Elimination {
    fn launched(self, launches: impl Iterator<Item = (StatementId, Vec<Term>)>) -> Nest<Kernel> {
        relay(launches, Relay { scheme: Box::new(self), private: Vec::new() })
    }

    fn rank(&self) -> usize {
        self.coordinates.len() - 1
    }

    /// How many elements a thread has along each coordinate. A round has a step for each thread along one.
    fn rounds(&self) -> i64 {
        self.tile / self.side
    }

    fn threads(&self) -> i64 {
        if self.rank() == 1 { 8 * WARP } else { self.side * self.side }
    }

    /// Whether a vector's elements fit shuffles and letters, and each is final before the updates of its step.
    fn suits_a_warp(&self, model: &Model) -> Result<bool> {
        let fits = |&(array, _): &(ArrayId, _)| {
            model.arrays[array].element != Type::INDEX && model.arrays[array].element_bytes <= 8
        };
        let updates = self.stages.iter().filter(|stage| stage.is_update).map(|stage| stage.statement.domain.clone());
        Ok(self.owned.iter().all(fits)
            && self.stages.is_sorted_by_key(|stage| stage.is_update)
            && Formula::any(updates).implies(&Term::from(self.coordinates[STEP]).below(&self.coordinates[1].into()))?)
    }

    /// Settles the tile and its threads. Returns whether this is the way to run the statements.
    fn fit(&mut self, cx: &Context) -> Result<bool> {
        let mut most_steps = 0;
        for stage in &self.stages {
            most_steps = most_steps.max(stage.statement.domain.most_values(&self.coordinates[..1])?);
        }
        let has_separate_problems = self.pivots.len() < self.rank() || !self.batch.counters.is_empty();
        if most_steps <= FEW_STEPS && (has_separate_problems || self.rank() == 1) {
            return Ok(false);
        }
        let tiles = [TILE, TILE / 2, TILE / 4, TILE / 8].into_iter().filter(|&tile| self.rank() > 1 || tile >= WARP);
        let tiles = tiles.filter(|&tile| self.shared_bytes(cx.model, tile) <= cx.choices.shared_bytes).collect_vec();
        if tiles.is_empty() || self.rank() == 1 && !self.suits_a_warp(cx.model)? || !self.pivots_come_earlier()? {
            return Ok(false);
        }
        if Formula::any(self.domains()).implies(&Term::from(0).at_most(&self.coordinates[STEP].into()))? {
            self.earliest.push(0.into());
        }
        // The steps of a tile wait on each other, so a batch gains more from many blocks than from large ones.
        let largest = if self.rank() == 2 && !self.batch.counters.is_empty() { TILE / 2 } else { TILE };
        let usual = tiles.iter().copied().find(|&tile| tile <= largest).unwrap_or(tiles[0]);
        self.tile = cx.choices.parameter("side", usual, tiles);
        self.side = if self.rank() == 1 { WARP } else { (self.tile / 4).max(8).min(self.tile / 2) };
        let last = self.owned[0].1.last().and_then(Option::as_ref);
        if last.map(|subscript| subscript.involves(self.coordinates[1])).transpose()? == Some(true) {
            self.contiguous = 1;
        }
        Ok(true)
    }
}
