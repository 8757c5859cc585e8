//! Cuts the stages of a period into parts, each of which can update its fields in place.

use indexmap::IndexSet;
use itertools::Itertools;

use super::{FieldId, Region, Role, Stage, Stencil, Touch};
use crate::isl::Result;

const MOST_PARTS: usize = 16;

/// Neighbouring stages of one step. If there are several, they read what they write only at the point itself.
pub struct Part {
    /// Which step of a period it belongs to.
    pub phase: usize,
    /// One step of these stages alone.
    pub stencil: Stencil,
}

impl Stencil {
    /// `None` if a temporary would pass from one part to another, or if the parts are too many.
    pub fn parts(&self) -> Result<Option<Vec<Part>>> {
        let phase = |stage: &Stage| self.regions[stage.region].phase;
        let (mut runs, mut first) = (Vec::new(), 0);
        for next in 1..=self.stages.len() {
            // A nest joins whole if it can, as its statements may share temporaries.
            let joins = |stage: &Stage| {
                let own = self.stages[next..].iter().take_while(|other| other.nest() == stage.nest()).count();
                let end = next + if self.stages[next - 1].nest() == stage.nest() { 1 } else { own };
                phase(stage) == phase(&self.stages[first]) && is_pointwise(&self.stages[first..end])
            };
            if !self.stages.get(next).is_some_and(joins) {
                runs.push(&self.stages[std::mem::replace(&mut first, next)..next]);
            }
        }
        let fields = |run: &&[Stage]| run.iter().flat_map(touched).unique().collect_vec();
        let is_shared = |runs: &[&[Stage]]| {
            !runs.iter().flat_map(fields).filter(|&field| self.fields[field].role == Role::Local).all_unique()
        };
        if runs.len() > MOST_PARTS || runs.chunk_by(|a, b| phase(&a[0]) == phase(&b[0])).any(is_shared) {
            return Ok(None);
        }
        let part = |run: &[Stage]| Ok(Part { phase: phase(&run[0]), stencil: self.of_stages(run)? });
        runs.into_iter().map(part).collect::<Result<_>>().map(Some)
    }

    /// With only the fields and the regions that these stages use.
    fn of_stages(&self, stages: &[Stage]) -> Result<Self> {
        let (mut fields, mut regions, mut stages) = (IndexSet::new(), IndexSet::new(), stages.to_vec());
        for stage in &mut stages {
            stage.region = regions.insert_full(stage.region).0;
            for touch in &mut stage.touches {
                if let Touch::Read(_, cases) = touch {
                    cases.iter_mut().for_each(|case| case.region = regions.insert_full(case.region).0);
                }
                if let Touch::Read(field, _) | Touch::Write(field) = touch {
                    *field = fields.insert_full(*field).0;
                }
            }
        }
        let mut part = Self {
            time: self.time,
            times: self.times.clone(),
            grid: self.grid.clone(),
            wraps: self.wraps.clone(),
            assumed: self.assumed.clone(),
            period: 1,
            fields: fields.into_iter().map(|field| self.fields[field].clone()).collect(),
            regions: regions.into_iter().map(|region| Region { phase: 0, ..self.regions[region].clone() }).collect(),
            stages,
        };
        part.find_roles().map(|()| part)
    }
}

fn touched(stage: &Stage) -> impl Iterator<Item = FieldId> {
    stage.writes().chain(stage.reads().map(|(field, _)| field))
}

fn is_pointwise(stages: &[Stage]) -> bool {
    let written = stages.iter().flat_map(Stage::writes).collect_vec();
    stages.iter().flat_map(Stage::reads).all(|(field, case)| case.is_here() || !written.contains(&field))
}
