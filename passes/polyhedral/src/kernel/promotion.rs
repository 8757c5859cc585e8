//! Decides, for the references in one scope, which go to registers and which to shared memory.

use itertools::Itertools;

use super::device::SECTOR_BYTES;
use super::groups::{Footprints, Group};
use super::{Benefit, Choices, Layout, Plan, Reference, Scope, SharedTile, Storage, Tile};
use crate::isl::{Extent, Formula, Result, Var, volume};
use crate::model::Model;

/// A copy is unrolled, so this bounds the code for it.
const MOST_COPIED_BY_A_THREAD: i64 = 40;

/// A tile, or the reason for having none.
type Choice = Result<Tile, &'static str>;

pub struct Promotion<'a> {
    pub model: &'a Model,
    pub plan: &'a Plan,
    pub choices: &'a Choices,
    pub scope: &'a Scope,
    /// The statements of each part of the scope. A group within one of several parts is left to that part.
    pub parts: &'a [Vec<usize>],
    /// The loops in the scope that can still be cut into strips.
    pub long_loops: &'a [Var],
}

impl Promotion<'_> {
    /// What becomes of each group of the references that have no tile yet.
    pub fn choose(&self) -> Result<Vec<(Vec<Reference>, Choice)>> {
        let body = &self.plan.body;
        let references =
            self.parts.iter().flatten().flat_map(|&s| (0..body.statements[s].accesses.len()).map(move |a| (s, a)));
        let array_of = |&(statement, index): &Reference| body.statements[statement].accesses[index].array;
        let open =
            references.filter(|r| !self.plan.promoted.contains_key(r) && !self.plan.private.contains(&array_of(r)));
        let mut free_bytes = self.choices.shared_bytes - self.plan.shared_bytes(self.model);
        let mut choices = Vec::new();
        for (array, references) in open.into_group_map_by(array_of).into_iter().sorted() {
            let footprints = Footprints { body, scope: self.scope, element: Var::many(self.model.arrays[array].rank) };
            let mut for_shared = Vec::new();
            for group in footprints.groups(array, &references)? {
                if !group.references.iter().all(|&reference| footprints.access(reference).is_regular()) {
                    choices.push((group.references, Err("an access is conditional, or its subscripts are not affine")));
                } else if let Some(tile) = self.in_registers(&footprints, &group)? {
                    choices.push((group.references, Ok(tile)));
                } else {
                    for_shared.push(group);
                }
            }
            for (group, extents) in self.boxed(&footprints, for_shared)? {
                let choice = self.in_shared_memory(&footprints, &group, extents, free_bytes)?;
                free_bytes -= choice.as_ref().map_or(0, |tile| tile.shared_bytes(self.model));
                choices.push((group.references, choice));
            }
        }
        Ok(choices)
    }

    fn belongs_here(&self, group: &Group) -> bool {
        let in_part = |part: &&Vec<usize>| group.references.iter().any(|(statement, _)| part.contains(statement));
        self.parts.len() == 1 || self.parts.iter().filter(in_part).count() > 1
    }

    /// Registers suit a group that, at each point, is one element which a loop uses again and again.
    fn in_registers(&self, footprints: &Footprints, group: &Group) -> Result<Option<Tile>> {
        let in_loop = group.references.iter().any(|&reference| !footprints.inner_loops(reference).is_empty());
        if !self.choices.registers || !in_loop || !self.belongs_here(group) {
            return Ok(None);
        }
        let first = footprints.access(group.references[0]);
        for &reference in &group.references {
            let access = footprints.access(reference);
            if !access.same_element(first)? || access.involves_any(footprints.inner_loops(reference))? {
                return Ok(None);
            }
        }
        Ok(Some(Tile {
            array: group.array,
            storage: Storage::Registers { element: first.known_subscripts().cloned().collect() },
            fill: unless_never(footprints.live_in(group).exists(&footprints.element))?,
            drain: unless_never(footprints.written(group).exists(&footprints.element))?,
        }))
    }

    /// The groups, each with the box that its footprint in a block fits, joined where one box is smaller than two.
    fn boxed(&self, footprints: &Footprints, groups: Vec<Group>) -> Result<Vec<(Group, Option<Vec<Extent>>)>> {
        let mut boxed: Vec<(Group, Option<Vec<Extent>>)> = Vec::new();
        'groups: for group in groups {
            let extents = footprints.padded_box(&group.references)?;
            for (other, other_extents) in &mut boxed {
                let Some((mine, theirs)) = extents.as_ref().zip(other_extents.as_ref()) else { continue };
                let both = other.references.iter().chain(&group.references).copied().sorted().collect_vec();
                let joint = footprints.padded_box(&both)?;
                if joint.as_ref().is_some_and(|joint| volume(joint) < volume(mine).saturating_add(volume(theirs))) {
                    (other.references, *other_extents) = (both, joint);
                    continue 'groups;
                }
            }
            boxed.push((group, extents));
        }
        Ok(boxed)
    }

    fn in_shared_memory(
        &self,
        footprints: &Footprints,
        group: &Group,
        extents: Option<Vec<Extent>>,
        free_bytes: i64,
    ) -> Result<Choice> {
        const NO_ROOM: &str = "a block's part of it does not fit in shared memory";
        const NO_GAIN: &str = "it is not reused, and its accesses coalesce or cannot be made to";
        let (array, mapping) = (&self.model.arrays[group.array], &self.plan.mapping);
        let Some(extents) = extents else { return Ok(Err("a block's part of it has no constant size")) };
        if mapping.threads() == 1 || extents.is_empty() || !self.belongs_here(group) {
            return Ok(Err(NO_GAIN));
        }
        let Some(benefit) = self.benefit(footprints, group, &extents)? else { return Ok(Err(NO_GAIN)) };
        // A large tile is left to an inner scope if it would be smaller there. Otherwise that would only copy it again.
        let mut follows =
            group.references.iter().map(|&reference| footprints.access(reference).involves_any(self.long_loops));
        let most_bytes = self.choices.shared_bytes / if follows.fold_ok(false, |any, one| any || one)? { 8 } else { 1 };
        if volume(&extents) > (MOST_COPIED_BY_A_THREAD * mapping.threads()).min(most_bytes / array.element_bytes) {
            return Ok(Err(NO_ROOM));
        }
        let of_block = |of_point: Formula| unless_never(of_point.exists(&self.plan.body.point));
        // Any element that the launch reads is safe to read, unless another block may be writing it.
        let fill = if self.plan.writes(group.array) {
            of_block(footprints.live_in(group))?
        } else {
            Some(footprints.of_launch(&group.references))
        };
        let accesses = group.references.iter().map(|&reference| footprints.access(reference)).collect_vec();
        let layout = Layout::choose(array, &extents, &accesses, mapping)?;
        let shared =
            SharedTile { element: footprints.element.clone(), extents, layout, benefit, double_buffered: false };
        let tile = Tile {
            array: group.array,
            storage: Storage::Shared(shared),
            fill,
            drain: of_block(footprints.written(group))?,
        };
        Ok(if tile.shared_bytes(self.model) <= free_bytes { Ok(tile) } else { Err(NO_ROOM) })
    }

    fn benefit(&self, footprints: &Footprints, group: &Group, extents: &[Extent]) -> Result<Option<Benefit>> {
        let mapping = &self.plan.mapping;
        let (mut uses, mut elements, mut scattered, mut in_loop) = (Vec::new(), Vec::new(), false, false);
        for &reference in &group.references {
            let access = footprints.access(reference);
            if elements
                .iter()
                .map(|seen| access.same_element(seen))
                .process_results(|mut same| same.any(|same| same))?
            {
                continue;
            }
            elements.push(access.clone());
            let inner = footprints.inner_loops(reference);
            let domain = &self.plan.body.statements[reference.0].padded_domain & &self.scope.window;
            let trips = domain.most_values(inner)?;
            uses.push(trips.saturating_mul(mapping.threads() * mapping.points_per_thread()));
            in_loop |= !inner.is_empty();
            let lanes = mapping.axes[0].point;
            scattered |= access.involves_any(&[lanes])? && !access.is_contiguous_along(lanes)?;
        }
        let row_bytes = extents[extents.len() - 1].length.saturating_mul(self.model.arrays[group.array].element_bytes);
        let (volume, most) = (volume(extents), uses.iter().copied().max().unwrap_or(0));
        let is_reused = uses.iter().fold(0_i64, |sum, &uses| sum.saturating_add(uses)) / 2 >= volume;
        // Without a loop, the cache does as well, and needs no barrier, for a value that each thread reads once and for
        // a stencil whose tile is largely halo.
        let is_compact_stencil = elements.len() > 1 && most.saturating_add(most / 2) >= volume;
        let coalesces = scattered && most.saturating_mul(2) >= volume && row_bytes > SECTOR_BYTES / 4;
        // One axis may have too few threads to keep the memory busy, if each waits for one load at a time.
        let reads = group.references.iter().any(|&reference| !footprints.access(reference).writes);
        let waits = self.scope.is_strip && mapping.axes.len() == 1 && reads && most.saturating_mul(2) >= volume;
        let benefits = [
            (is_reused && (in_loop || is_compact_stencil), Benefit::Reuse),
            (coalesces, Benefit::Coalescing),
            (waits, Benefit::Latency),
        ];
        Ok(benefits.into_iter().find_map(|(holds, benefit)| holds.then_some(benefit)))
    }
}

fn unless_never(formula: Formula) -> Result<Option<Formula>> {
    Ok((!formula.is_never()?).then_some(formula))
}
