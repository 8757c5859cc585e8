//! Whether stages that share loops in the source can run one after another.

use itertools::Itertools;

use super::{FieldId, RegionId, Stage, Stencil};
use crate::isl::{Formula, Result, Term, Var};

/// Where a stage is in the source's loops, below the time loop.
pub struct Position {
    /// Each loop's counter, with its value at a point.
    pub counters: Vec<(Var, Term)>,
    /// The counters of the loops that go over the grid.
    pub loops: Vec<Var>,
    /// Equal for two stages whose loops over the grid are the same, and put the same iteration at each point.
    pub alignment: usize,
}

/// The points of a region touch the field at an offset.
#[derive(PartialEq, Eq, Hash, Clone)]
struct Contact {
    field: FieldId,
    writes: bool,
    region: RegionId,
    offset: Vec<i64>,
}

fn contacts(stage: &Stage, rank: usize) -> Vec<Contact> {
    let writes =
        stage.writes().map(|field| Contact { field, writes: true, region: stage.region, offset: vec![0; rank] });
    let reads = stage.reads().map(|(field, case)| Contact {
        field,
        writes: false,
        region: case.region,
        offset: case.offset.clone(),
    });
    writes.chain(reads).unique().collect()
}

impl Stencil {
    /// Whether, within a step, every two accesses that conflict are of one instance, or are of two stages and in the
    /// order of those. There is a position for each stage.
    pub(super) fn keeps_order(&self, positions: &[Position]) -> Result<bool> {
        let contacts = self.stages.iter().map(|stage| contacts(stage, self.grid.len())).collect_vec();
        let phase = |stage: usize| self.regions[self.stages[stage].region].phase;
        for (early, late) in (0..self.stages.len()).flat_map(|late| (0..=late).map(move |early| (early, late))) {
            let (here, there) = (&positions[early], &positions[late]);
            if phase(early) != phase(late) || here.loops.is_empty() || here.loops.first() != there.loops.first() {
                continue;
            }
            for (first, second) in contacts[early].iter().cartesian_product(&contacts[late]) {
                let at_one_point = first.offset == second.offset && here.alignment == there.alignment;
                if first.field != second.field || !(first.writes || second.writes) || at_one_point {
                    continue;
                }
                // The point of the second access is this far behind that of the first.
                let behind = second.offset.iter().zip(&first.offset).map(|(a, b)| a - b).collect_vec();
                let others = self.points(&self.stages[late], second.region);
                let both = &self.points(&self.stages[early], first.region) & &self.shifted(&others, &behind);
                // Where the ends are neighbours, the order of two points is not the same everywhere.
                let may_wrap = self.wraps.iter().zip(&behind).any(|(length, &by)| length.is_some() && by != 0);
                let wrong =
                    if early == late || may_wrap { both } else { &both & &self.runs_sooner(there, &behind, here) };
                if !wrong.is_never()? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The points of `other` for which the source gets to the point of `stage` that is `behind` them in an earlier
    /// iteration of the loops that the two share.
    fn runs_sooner(&self, stage: &Position, behind: &[i64], other: &Position) -> Formula {
        let moved = self.grid.iter().zip(behind).map(|(&var, &by)| (var, &Term::from(var) + -by)).collect_vec();
        let shared = stage.counters.iter().zip(&other.counters).take_while(|(mine, theirs)| mine.0 == theirs.0);
        shared.collect_vec().into_iter().rfold(Formula::never(), |inner, ((_, mine), (_, theirs))| {
            let mine = mine.substitute(&moved);
            &mine.below(theirs) | &(&mine.equals(theirs) & &inner)
        })
    }
}
