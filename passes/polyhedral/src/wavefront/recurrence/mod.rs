//! Recurrences whose dependences have short, constant distances: relaxation sweeps, and the tables of dynamic
//! programming.
//!
//! The loops are skewed until no dependence goes backwards, and tiled. A block takes a *strip*, a row of tiles along
//! the last coordinate, and before each tile waits until the strips that the tile depends on have got far enough. A
//! tile is in shared memory. Each thread takes a row of *patches* of it, one step behind its neighbours, and runs a
//! patch in registers.

mod cells;
mod emit;
mod patch;
mod tiling;
mod traffic;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::by_size::extent;
use super::{Context, Group};
use crate::dependences::Accesses;
use crate::isl::{Band, Formula, Relation, Result, Term, Var};
use crate::kernel::device::Device;
use crate::model::{Access, ArrayId, Statement, StatementId, Update};
use crate::schedule::band;
use cells::Cells;
use tiling::Tiling;

/// The farthest that a dependence may reach along a coordinate.
const FARTHEST: i64 = 32;
const MOST_TILED: usize = 3;
/// Below this many points, a problem of a batch is better left to one thread.
const FEWEST_POINTS: i64 = 1024;
/// A launch takes about as long as a chain of tiles takes to cross this many columns, and a tile as to cross that many.
const COLUMNS_FOR_A_LAUNCH: i64 = 16;
const COLUMNS_FOR_A_TILE: i64 = 256;

pub struct Recurrence {
    /// Strips run in lexicographic order of these. All but the last two or three have tiles of one.
    coordinates: Vec<Var>,
    untiled: usize,
    /// Over the coordinates, in the order in which they run at a point.
    statements: Vec<Statement>,
    cells: Cells,
    tiling: Tiling,
    /// For each strip that a tile depends on, how far away it is, and how far along it the last such tile is.
    needs: BTreeMap<Vec<i64>, i64>,
    device: &'static Device,
}

impl Recurrence {
    pub fn recognise(cx: &Context, group: &Group) -> Result<Option<Self>> {
        let (model, ids) = (cx.model, &group.statements[..]);
        let loops = &model.statements[group.deepest(model)].iterators[group.outer.len()..];
        // A loop that goes over the same elements again is left unskewed, which keeps the tiles whole.
        let mut sweeps = Vec::new();
        for &counter in &loops[..loops.len() - 2] {
            let writes = model.accesses(ids).filter(|(_, a)| a.writes && model.arrays[a.array].memref().is_some());
            if ids.iter().all(|&id| model.statements[id].iterators.contains(&counter))
                && !writes.map(|(_, access)| access.involves_any(&[counter])).fold_ok(false, |a, b| a || b)?
            {
                sweeps.push(counter);
            }
        }
        let (conflicts, sweep) = (group.conflicts(model), model.iteration(ids, &sweeps));
        let (direct, within) = (group.dependences.together_in(&sweep), conflicts.together_in(&sweep));
        let Some(band) = band::permutable_band(model, ids, &direct, &within)? else { return Ok(None) };
        let band = with_scalars_in_place(cx, ids, band, &within)?;

        let mut places: BTreeMap<_, _> =
            ids.iter().map(|&id| (id, sweeps.iter().map(|&counter| Term::from(counter)).collect_vec())).collect();
        let inner = loops.iter().copied().filter(|counter| !sweeps.contains(counter)).collect_vec();
        for member in 0..band.depth {
            if band.places[&group.deepest(model)][member].involves_any(&inner)? {
                places.iter_mut().for_each(|(id, place)| place.push(band.places[id][member].clone()));
            }
        }
        let placing = |range: std::ops::Range<usize>| {
            Relation::union(places.iter().map(|(&id, place)| model.placing(id, &place[range.clone()])))
        };
        let depth = loops.len();
        if places[&ids[0]].len() != depth || !conflicts.reversed().ordered_by(&placing(0..depth)).is_empty()? {
            return Ok(None);
        }
        let Some(distances) = group.dependences.distances(&placing(0..depth), FARTHEST)? else { return Ok(None) };
        let Some(order) = band::in_order(ids, &conflicts.together_in(&placing(0..depth)))? else { return Ok(None) };

        let coordinates = Var::many(depth);
        let statements = order.iter().map(|id| group.rewrite(model, *id, &coordinates, &places[id]));
        let Some(statements) = statements.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        let mut private = Vec::new();
        for scalar in cx.local_scalars(ids) {
            let users = model.accesses(ids).filter(|(_, access)| access.array == scalar).map(|(id, _)| &places[&id]);
            let pairs = users.tuple_windows().flat_map(|(a, b)| a.iter().zip(b));
            private.extend(pairs.map(|(a, b)| a.same_as(b)).fold_ok(true, |a, b| a && b)?.then_some(scalar));
        }
        Self::tiled(cx, statements, coordinates, sweeps.len(), &distances, &private)
    }

    /// `distances` are those of all dependences, along `coordinates`, the first `sweeps` of which are not tiled.
    fn tiled(
        cx: &Context,
        statements: Vec<Statement>,
        coordinates: Vec<Var>,
        sweeps: usize,
        distances: &[Vec<i64>],
        private: &[ArrayId],
    ) -> Result<Option<Self>> {
        let (domain, mut extents) = (Formula::any(statements.iter().map(|one| one.domain.clone())), Vec::new());
        for &coordinate in &coordinates {
            extents.push(domain.of_one(coordinate, &coordinates).most_values(&[coordinate])?);
        }
        let (free, tied): (Vec<_>, Vec<_>) =
            (sweeps..coordinates.len()).partition(|&axis| distances.iter().all(|distance| distance[axis] == 0));
        if !free.is_empty() && tied.iter().fold(1_i64, |all, &axis| all.saturating_mul(extents[axis])) < FEWEST_POINTS {
            return Ok(None);
        }
        // Nothing is gained by tiling a batch of separate problems, unless memory is contiguous along it.
        let mut batches = Vec::new();
        for axis in free {
            let mut is_batch = true;
            for access in statements.iter().flat_map(|statement| &statement.accesses) {
                is_batch &= !access.writes
                    || private.contains(&access.array)
                    || !access.is_contiguous_along(coordinates[axis])?;
            }
            batches.extend(is_batch.then_some(axis));
        }
        let order = batches.iter().copied().chain(0..coordinates.len()).unique().collect_vec();
        let coordinates = order.iter().map(|&axis| coordinates[axis]).collect_vec();
        let untiled = (sweeps + batches.len()).max(coordinates.len().saturating_sub(MOST_TILED));
        if coordinates.len() - untiled < 2 {
            return Ok(None);
        }
        let Some(cells) = Cells::of(cx.model, &statements, &coordinates[untiled..], private)? else { return Ok(None) };
        let extents = order.iter().map(|&axis| extents[axis]).collect_vec();
        let Some(tiling) = Tiling::choose(cx, &statements, &extents, untiled, &cells) else { return Ok(None) };

        let sizes = std::iter::repeat_n(1, untiled).chain(tiling.tile.iter().copied()).collect_vec();
        let mut needs = BTreeMap::new();
        for distance in distances {
            let reach = |(&axis, &size): (&usize, &i64)| {
                (-distance[axis]).div_euclid(size)..=(size - 1 - distance[axis]).div_euclid(size)
            };
            for mut source in order.iter().zip(&sizes).map(reach).multi_cartesian_product() {
                if source > vec![0; source.len()] {
                    return Ok(None);
                }
                let along = source.pop().unwrap_or(0);
                if source.iter().any(|&offset| offset != 0) {
                    needs.entry(source).and_modify(|last: &mut i64| *last = along.max(*last)).or_insert(along);
                }
            }
        }
        let fits = needs.len() as i64 <= tiling.threads;
        Ok(fits.then_some(Self { coordinates, untiled, statements, cells, tiling, needs, device: cx.choices.device }))
    }

    pub fn private(&self) -> Vec<ArrayId> {
        self.cells.private.clone()
    }
}

/// isl may shift a statement away from those that read its scalars, which would then need arrays.
fn with_scalars_in_place(cx: &Context, ids: &[StatementId], band: Band, conflicts: &Relation) -> Result<Band> {
    let (mut aligned, scalars) = (band.clone(), cx.local_scalars(ids));
    for (id, access) in cx.model.accesses(ids).collect_vec().into_iter().rev() {
        let users = cx.model.accesses(ids).filter(|(_, other)| other.array == access.array);
        if let Some((last, _)) = users.last().filter(|_| scalars.contains(&access.array)) {
            aligned.places.insert(id, aligned.places[&last].clone());
        }
    }
    Ok(if !scalars.is_empty() && band::is_permutable(cx.model, &aligned, conflicts)? { aligned } else { band })
}

/// The sizes for which tiles that wait for each other beat the parallel loops that the group has, if there are any.
pub fn pays(cx: &Context, group: &Group) -> Result<Option<Formula>> {
    // A batch of recurrences has been looked at as a whole.
    if group.is_batch() {
        return Ok(None);
    }
    let (model, carrying) = (cx.model, carrying_loops(cx, group)?);
    let deepest = &model.statements[group.deepest(model)];
    if carrying.len() >= 2 {
        return Ok(Some(Formula::always()));
    }
    // Rows of a table that each follow from the ones above would get a launch each, unless the columns are separate.
    let &[.., row, column] = &deepest.iterators[group.outer.len()..] else { return Ok(None) };
    let follows = |(access, counter): (&Access, &Var)| access.involves_any(&[*counter]);
    let tables = deepest.accesses.iter().filter(|a| a.writes && model.arrays[a.array].memref().is_some());
    let is_table = tables.cartesian_product(&[row, column]).map(follows).fold_ok(true, |a, b| a && b)?;
    let in_column = |&id: &StatementId| {
        let own = model.statements[id].iterators.get(deepest.iterators.len() - 1);
        model.placing(id, &[own.map_or(0.into(), |&counter| counter.into())])
    };
    let crossing = group.dependences.apart_in(&Relation::union(group.statements.iter().map(in_column)));
    if carrying != [row] || !is_table || crossing.is_empty()? {
        return Ok(None);
    }
    let [rows, columns] = [row, column].map(|counter| extent(deepest, &counter.into()));
    Ok(Some((&columns + COLUMNS_FOR_A_TILE).at_most(&(&rows * COLUMNS_FOR_A_LAUNCH))))
}

/// The loops around the deepest statement that carry a dependence, other than that of a total's terms on each other.
fn carrying_loops(cx: &Context, group: &Group) -> Result<Vec<Var>> {
    let (model, mut totals) = (cx.model, Vec::new());
    let temporaries = model.accesses(&group.statements).filter(|(_, a)| model.arrays[a.array].memref().is_none());
    for (array, users) in temporaries.map(|(id, access)| (access.array, id)).unique().into_group_map() {
        let deepest = users.into_iter().map(|id| &model.statements[id]).max_set_by_key(|one| one.iterators.len());
        if let [only] = deepest[..]
            && Update::of(cx.ir, only, array)?.is_some_and(|sum| sum.operation.may_reorder)
        {
            totals.push(array);
        }
    }
    let others = Accesses::selected(model, &group.statements, |access| !totals.contains(&access.array));
    let dependences =
        if totals.is_empty() { &group.dependences } else { &group.dependences.intersect(&others.conflicts()) };
    let (loops, mut carrying) = (&model.statements[group.deepest(model)].iterators, Vec::new());
    for depth in group.outer.len()..loops.len() {
        let is_inside = |id: &StatementId| model.statements[*id].iterators.get(depth) == Some(&loops[depth]);
        let inside = group.statements.iter().copied().filter(is_inside).collect_vec();
        let within = dependences.together_in(&model.iteration(&inside, &loops[..depth]));
        let carried = within.apart_in(&model.iteration(&inside, &loops[..=depth]));
        carrying.extend((!carried.is_empty()?).then_some(loops[depth]));
    }
    Ok(carrying)
}
