//! Stages that have only some points of a box, as in red-black relaxation. They run at all, and keep the old values
//! at the others.

use itertools::Itertools;

use super::{Case, FieldId, RegionId, Role, Stage, Stencil, Touch};
use crate::isl::{Formula, Result, Term, Var};

impl Stencil {
    /// The points each of whose coordinates is that of one of `points`.
    pub(super) fn ranges(&self, points: &Formula) -> Formula {
        Formula::all(self.grid.iter().map(|&var| points.of_one(var, &self.grid)))
    }

    /// isl's hull of points with a stride may be one too wide on each side.
    pub(super) fn box_around(&self, points: &Formula) -> Result<Formula> {
        let mut around = self.ranges(&points.hull());
        for (&var, by) in self.grid.iter().cartesian_product([-1, 1]) {
            let old = Var::fresh();
            let moved = around.substitute(&[(var, old.into())]).substitute(&[(old, &Term::from(var) + by)]);
            if points.implies(&moved)? {
                around = &around & &moved;
            }
        }
        Ok(around)
    }

    /// Makes a stage read what it writes. That is only in memory if the stage reads that field anyway.
    pub(super) fn keep_old_values(&self, stage: &mut Stage) -> bool {
        let (written, region) = (stage.writes().unique().collect_vec(), stage.region);
        let is_read = |field: FieldId| stage.reads().any(|(read, _)| read == field);
        let can_keep = written.iter().all(|&field| self.fields[field].role == Role::Local || is_read(field));
        let here = || vec![Case { region, offset: vec![0; self.grid.len()] }];
        stage.touches.extend(written.into_iter().map(|field| Touch::Read(field, here())));
        can_keep
    }

    /// Whether the stages touch no more elements in their whole boxes than the program does.
    pub(super) fn has_gaps_covered(&self) -> Result<bool> {
        for stage in self.stages.iter().filter(|stage| stage.only.is_some()) {
            for (access, touch) in stage.statement.accesses.iter().zip(&stage.touches) {
                if matches!(touch, Touch::Lookup) && access.involves_any(&self.grid)? {
                    return Ok(false);
                }
            }
            let reads = stage.reads().filter(|&(field, _)| self.fields[field].role != Role::Local);
            for (field, cases) in &reads.sorted_by_key(|&(field, _)| field).chunk_by(|&(field, _)| field) {
                let elements = cases.map(|(_, case)| self.shifted(&self.regions[case.region].points, &case.offset));
                if !Formula::any(elements).implies(&self.touched(field, stage.region))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The elements of a field that the program touches in the step that has this region.
    fn touched(&self, field: FieldId, region: RegionId) -> Formula {
        let stages = self.stages.iter().filter(|stage| self.regions[stage.region].phase == self.regions[region].phase);
        Formula::any(stages.flat_map(|stage| {
            let cases = stage.reads().filter(|&(read, _)| read == field);
            let read = cases.map(|(_, case)| self.shifted(&self.points(stage, case.region), &case.offset));
            read.chain(stage.writes().contains(&field).then(|| self.points(stage, stage.region))).collect_vec()
        }))
    }
}
