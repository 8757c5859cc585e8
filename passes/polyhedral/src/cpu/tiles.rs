//! Skewed tiles for nests in which every loop carries dependences, all of them short.
//!
//! Each axis gets a *position*: its iterator, plus a multiple of the time step, plus a shift for each statement, such
//! that no conflict goes to a lower position. Boxes of positions can then run one after another, each in source order.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::arrange::{Around, Arranger};
use super::group::{Group, Pick, reach_back};
use super::tasks::Work;
use super::tree::{self, Node, Span};
use crate::isl::{Formula, Term, Var};
use crate::refusal::Result;

/// The steepest skew, by the time step and by the outer axis.
const MOST_TIME_SKEW: i64 = 16;
const MOST_SPACE_SKEW: i64 = 2;

pub struct Tiles {
    /// The counters of the loop over time steps, and their range.
    pub time: Option<(Vec<Var>, Span)>,
    /// The outer one or two axes of space.
    pub axes: Vec<Axis>,
    /// The first axis mirrored, if no conflict goes to a lower position of that either. Threads can then start at once,
    /// each on a range that shrinks from both ends. Otherwise they follow each other in a wavefront.
    pub mirrored: Option<Axis>,
    /// The extents of the axes that are not tiled.
    pub rows: Vec<Span>,
    /// The bytes of all arrays at one point of space.
    pub point_bytes: i64,
    pub work: Work,
    pub body: Vec<Node>,
}

/// `position = counter + shift + time_skew * step + space_skew * counter of the first axis`.
pub struct Axis {
    pub extent: Span,
    pub time_skew: i64,
    pub space_skew: i64,
    /// The shift of each loop along this axis. None is negative.
    pub shifts: BTreeMap<Var, i64>,
}

impl Axis {
    pub fn widest_shift(&self) -> i64 {
        self.shifts.values().copied().max().unwrap_or(0)
    }
}

/// An axis before the statements have loops.
#[derive(Clone)]
struct Skew {
    pick: Pick,
    time_skew: i64,
    space_skew: i64,
    shifts: BTreeMap<usize, i64>,
}

impl Arranger<'_> {
    pub fn tiles(&mut self, group: &Group, around: Around) -> Result<Option<Tiles>> {
        // Most tiles of the box around a band would be empty.
        for (&key, member) in &group.members {
            let open = group.open(key);
            for (depth, &var) in open.iter().enumerate().skip(1) {
                let values = member.statement.domain.exists(&open[depth + 1..]).cover(&[var])?;
                if Span::of(&values, var, &group.known)?.is_band(&open[..depth]) {
                    return Ok(None);
                }
            }
        }
        let Some(group) = &self.levelled(group)? else { return Ok(None) };
        let picks = group.picks();
        for time in [Some(&picks[0]), None] {
            let as_written = picks[usize::from(time.is_some())..].to_vec();
            for space in [self.by_stride(group, as_written.clone())?, as_written].into_iter().dedup() {
                if let Some(tiles) = self.tiles_along(group, time, &space, around)? {
                    return Ok(Some(tiles));
                }
            }
        }
        Ok(None)
    }

    /// The group with equally many loops for each member: a statement for a border gets loops of one iteration, at the
    /// place that it writes. `None` if that fails, or a temporary outlives a point.
    fn levelled(&self, group: &Group) -> Result<Option<Group>> {
        let (height, mut levelled) = (group.height(), group.clone());
        for (&key, member) in &group.members {
            let open = group.open(key);
            for temporary in group.open_temporaries(self.model, key)? {
                if open.len() < height || !temporary.involves_any(&open[height - 1..])? {
                    return Ok(None);
                }
            }
            if open.len() == height {
                continue;
            }
            let Some(written) = member.statement.accesses.iter().find(|access| access.writes) else { return Ok(None) };
            let places = written.known_subscripts().collect_vec();
            if open.is_empty() || places.len() + 1 != height {
                return Ok(None);
            }
            for (position, place) in (group.depth + 1..).zip(places) {
                if !place.involves_any(open)? {
                    // Two subscripts before this one may have followed the same loop.
                    if position > group.depth + levelled.open(key).len() {
                        return Ok(None);
                    }
                    levelled.add_iterator(key, position, place);
                }
            }
            if levelled.open(key).len() != height {
                return Ok(None);
            }
        }
        Ok((height >= 2).then_some(levelled))
    }

    fn tiles_along(
        &mut self,
        group: &Group,
        time: Option<&Pick>,
        space: &[Pick],
        around: Around,
    ) -> Result<Option<Tiles>> {
        if time.map(|time| group.carried(time)).transpose()? == Some(None) {
            return Ok(None);
        }
        let Some(first) = self.skew(group, time, &space[0], 1, None)? else { return Ok(None) };
        let mirrored = if time.is_some() { self.skew(group, time, &space[0], -1, None)? } else { None };
        let mut skews = vec![first];
        if let Some(pick) = space.get(1) {
            let most = if mirrored.is_none() { MOST_SPACE_SKEW } else { 0 };
            let attempts = (0..=most).map(|factor| self.skew(group, time, pick, 1, Some((&space[0], factor))));
            let Some(second) = attempts.flatten_ok().next().transpose()? else { return Ok(None) };
            skews.push(second);
        } else if mirrored.is_none() {
            return Ok(None);
        }

        let around = Around { has_threads: true, has_tiles: true, ..around };
        let body = match time {
            Some(time) => {
                let choice = super::arrange::Choice {
                    group: group.clone(),
                    pick: time.clone(),
                    carries: tree::Carries::Dependences,
                };
                vec![Node::Loop(tree::Loop { lag: None, ..self.loop_of(&choice, around)? })]
            }
            None => self.arrange(group, around)?,
        };
        let runs = tree::runs(&body);
        let counter = |key: usize, pick: &Pick| {
            runs.iter().find_map(|run| run.counter_named(group.members[&key].later[pick[&key]]))
        };
        let mut axes = Vec::new();
        for Skew { pick, time_skew, space_skew, shifts } in skews.into_iter().chain(mirrored.clone()) {
            let by_loop =
                shifts.iter().filter_map(|(&key, &shift)| Some((counter(key, &pick)?, shift))).unique().collect_vec();
            if !by_loop.iter().map(|(counter, _)| counter).all_unique() {
                return Ok(None);
            }
            axes.push(Axis {
                extent: group.extent(&pick)?,
                time_skew,
                space_skew,
                shifts: by_loop.into_iter().collect(),
            });
        }
        let mirrored = mirrored.and_then(|_| axes.pop());
        // Each loop has to belong to one axis, and one that is skewed by another has to be inside it.
        let is_outside = |run: &&tree::Run| {
            let place = |axis: &Axis| run.statement.iterators.iter().position(|own| axis.shifts.contains_key(own));
            place(&axes[0]) < place(&axes[1])
        };
        if !axes.iter().flat_map(|axis| axis.shifts.keys()).all_unique()
            || axes
                .get(1)
                .is_some_and(|axis| axis.space_skew > 0 && (axes[0].shifts.len() > 1 || !runs.iter().all(is_outside)))
        {
            return Ok(None);
        }

        let accesses = group.members.values().flat_map(|member| &member.statement.accesses);
        let arrays = accesses.map(|access| access.array).unique().map(|array| &self.model.arrays[array]);
        let fields = arrays.filter(|array| array.memref().is_some() && array.rank >= space.len());
        let time = match time {
            Some(time) => {
                Some((time.keys().filter_map(|&key| counter(key, time)).unique().collect(), group.extent(time)?))
            }
            None => None,
        };
        Ok(Some(Tiles {
            time,
            axes,
            mirrored,
            rows: space.iter().skip(2).map(|pick| group.extent(pick)).try_collect()?,
            point_bytes: fields.map(|array| array.element_bytes).sum::<i64>().max(1),
            work: Work::of(group)?,
            body,
        }))
    }

    /// The least skew, and shifts to go with it, that let no conflict go backwards along `sign` times an axis.
    fn skew(
        &self,
        group: &Group,
        time: Option<&Pick>,
        pick: &Pick,
        sign: i64,
        outer: Option<(&Pick, i64)>,
    ) -> Result<Option<Skew>> {
        // The second member's shift must exceed the first one's by this much, less the skew if a step lies between.
        let mut needs = Vec::new();
        for pair in &group.pairs {
            let mut distance = &group.distance(pair, pick) * sign;
            if let Some((outer, factor)) = outer {
                distance = &distance + &(&group.distance(pair, outer) * factor);
            }
            let in_step = time.map_or(Formula::always(), |time| group.distance(pair, time).equals(&Term::from(0)));
            for (holds, steps) in [(&pair.holds & &in_step, 0), (pair.holds.without(&in_step), 1)] {
                if !holds.is_never()? {
                    let Some(reach) = reach_back(&holds, &distance)? else { return Ok(None) };
                    needs.push((pair.from, pair.to, reach, steps));
                }
            }
        }
        // Members that stay in one loop need one shift.
        let (counter, mut within_step) = (Var::fresh(), group.clone());
        if let Some(time) = time {
            within_step = group.inside(time, counter, &Formula::always())?;
        }
        for keys in within_step.components(self.model)? {
            needs.extend(keys.iter().circular_tuple_windows().map(|(&from, &to)| (from, to, 0, 0)));
        }

        let solve = |time_skew: i64| {
            let mut shifts: BTreeMap<usize, i64> = group.members.keys().map(|&key| (key, 0)).collect();
            for _ in 0..=shifts.len() {
                let before = shifts.clone();
                for &(from, to, reach, steps) in &needs {
                    shifts.insert(to, shifts[&to].max(shifts[&from] + reach - steps * time_skew));
                }
                if shifts == before {
                    let space_skew = outer.map_or(0, |(_, factor)| factor);
                    return Some(Skew { pick: pick.clone(), time_skew, space_skew, shifts });
                }
            }
            None
        };
        Ok((0..=MOST_TIME_SKEW).find_map(solve))
    }
}
