//! A region: neighbouring nests that go to the device together, and keep their data there.

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_core::prelude::Ir;

use crate::isl;
use crate::kernel::{Choices, Plan};
use crate::model::{ArrayId, Model, StatementId};
use crate::nest;
use crate::planning::PlannedNest;
use crate::refusal::Result;
use crate::schedule::{self, Schedule};
use crate::temporaries::{self, Storage};
use crate::transfers::{self, Check, Transfer};

/// All that is decided about a region before any IR is made for it.
pub struct Region {
    pub nests: Vec<PlannedNest>,
    pub schedule: Schedule,
    /// One for each kernel of the schedule, in order.
    pub plans: Vec<Plan>,
    pub temporaries: BTreeMap<ArrayId, Storage>,
    pub transfers: Vec<Transfer>,
    pub checks: Vec<Check>,
}

impl Region {
    /// Each nest comes with the choices for its kernels. Each step gets `budget` operations for each nest.
    pub fn plan(ir: &Ir, model: &Model, nests: Vec<(PlannedNest, Choices)>, budget: u64) -> Result<Self> {
        let (nests, choices): (Vec<_>, Vec<_>) = nests.into_iter().unzip();
        isl::budget(budget.saturating_mul(nests.len() as u64));
        let schedule = schedule::fuse(model, nests.iter().flat_map(|nest| nest.schedule.clone()).collect())?;
        check_in_parts(model, &nests, &schedule)?;
        let temporaries =
            temporaries::place(model, &schedule, &nests.iter().flat_map(PlannedNest::results).collect_vec())?;
        let transfers = transfers::transfers(ir, model, &nests)?;
        let checks = transfers::checks(ir, model, &nests, &transfers);

        let mut plans = Vec::new();
        for placed in nest::placed(&schedule) {
            let ids = placed.leaf.ids();
            let arrays = model.accesses(&ids).map(|(_, access)| access.array).unique();
            let private = arrays.filter(|array| matches!(temporaries.get(array), Some(Storage::Private))).collect();
            // A fused kernel follows the nest that has its main work.
            let deepest = ids.iter().copied().rev().max_by_key(|&id| model.statements[id].iterators.len()).unwrap_or(0);
            isl::budget(budget);
            plans.push(Plan::new(model, placed.leaf, &placed.loops, private, &choices[nest_of(&nests, deepest)])?);
        }
        Ok(Self { nests, schedule, plans, temporaries, transfers, checks })
    }
}

pub fn nest_of(nests: &[PlannedNest], statement: StatementId) -> usize {
    nests.partition_point(|nest| nest.source.statements[0] <= statement) - 1
}

/// Checks the schedule, cut wherever one nest ends and the next begins. The parts keep their order in the source,
/// so no dependence between two of them can be broken.
fn check_in_parts(model: &Model, nests: &[PlannedNest], schedule: &Schedule) -> Result<()> {
    let spans = schedule.iter().map(|item| {
        let owners = schedule::statements(std::slice::from_ref(item)).into_iter().map(|id| nest_of(nests, id));
        owners.minmax().into_option().unwrap_or_default()
    });
    let spans = spans.collect_vec();
    let (mut start, mut latest) = (0, 0);
    for end in 1..=schedule.len() {
        latest = latest.max(spans[end - 1].1);
        if spans[end..].iter().all(|&(earliest, _)| earliest > latest) {
            schedule::check(model, &schedule[start..end])?;
            start = end;
        }
    }
    Ok(())
}
