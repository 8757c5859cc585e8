//! A region: neighbouring nests that go to the device together, and keep their data there.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use terrace_core::prelude::Ir;

use crate::contraction::Contraction;
use crate::isl;
use crate::kernel::{Body, Choices, Plan};
use crate::model::{ArrayId, Model, SourceNest, StatementId};
use crate::nest;
use crate::planning::PlannedNest;
use crate::refusal::Result;
use crate::schedule::{self, Schedule};
use crate::scheme::{self, Offer, Scheme, Taken};
use crate::streaming;
use crate::temporaries::{self, Storage};
use crate::transfers::{self, Check, Transfer};

/// All that is decided about a region before any IR is made for it.
pub struct Region {
    pub nests: Vec<PlannedNest>,
    pub parts: Vec<Part>,
    pub temporaries: BTreeMap<ArrayId, Storage>,
    pub transfers: Vec<Transfer>,
    pub checks: Vec<Check>,
}

/// Some neighbouring nests of a region, and how they run.
pub struct Part {
    pub nests: Range<usize>,
    pub method: Method,
}

pub enum Method {
    Kernels(Kernels),
    Scheme(Box<dyn Scheme>),
}

pub struct Kernels {
    pub schedule: Schedule,
    /// One for each kernel of the schedule that is no relay, in order.
    pub plans: Vec<KernelPlan>,
    /// isl's operations for emitting each of them.
    pub budget: u64,
}

pub enum KernelPlan {
    Points(Box<Plan>),
    Contraction(Box<Contraction>),
}

impl KernelPlan {
    pub fn body(&self) -> &Body {
        match self {
            Self::Points(plan) => &plan.body,
            Self::Contraction(contraction) => &contraction.form.body,
        }
    }
}

impl Region {
    /// Nests that stay where their data is, and so need only the checks.
    pub fn unscheduled(ir: &Ir, model: &Model, nests: Vec<SourceNest>) -> Result<Self> {
        let unscheduled = |source: SourceNest| PlannedNest {
            written: source.statements.clone(),
            is_imported: false,
            schedule: Schedule::new(),
            live_in: isl::Relation::union([]),
            simpler_because: None,
            source,
        };
        let nests = nests.into_iter().map(unscheduled).collect_vec();
        let transfers = transfers::transfers(ir, model, &nests)?;
        let checks = transfers::checks(ir, model, &nests, &transfers);
        Ok(Self { nests, parts: Vec::new(), temporaries: BTreeMap::new(), transfers, checks })
    }

    /// Each nest comes with the choices for its kernels. Each step gets `budget` operations for each nest.
    pub fn plan(ir: &Ir, model: &Model, nests: Vec<(PlannedNest, Choices)>, budget: u64) -> Result<Self> {
        let (mut nests, choices): (Vec<_>, Vec<_>) = nests.into_iter().unzip();
        let (mut parts, mut temporaries) = (Vec::new(), BTreeMap::new());
        // The nests from `untaken` to `next` run as kernels of points.
        let (mut untaken, mut next) = (0, 0);
        while untaken < nests.len() {
            let offer =
                Offer { ir, model, before: &nests[untaken..next], nests: &nests[next..], choices: &choices[next..] };
            let taken = scheme::recognise(offer, budget);
            if taken.is_none() && next < nests.len() {
                next += 1;
                continue;
            }
            if untaken < next {
                let kernels =
                    Kernels::plan(ir, model, &nests[untaken..next], &choices[untaken..next], budget, &mut temporaries)?;
                parts.push(Part { nests: untaken..next, method: Method::Kernels(kernels) });
            }
            if let Some(Taken { nests: count, scheme }) = taken {
                let results = nests[next..next + count].iter().flat_map(PlannedNest::results);
                temporaries.extend(results.map(|array| (array, Storage::Device { dims: Vec::new() })));
                parts.push(Part { nests: next..next + count, method: Method::Scheme(scheme) });
                // Their schedules are not used, so it does not matter how those were found.
                nests[next..next + count].iter_mut().for_each(|nest| nest.simpler_because = None);
                next += count;
            }
            untaken = next;
        }
        isl::budget(budget.saturating_mul(nests.len() as u64));
        let transfers = transfers::transfers(ir, model, &nests)?;
        let checks = transfers::checks(ir, model, &nests, &transfers);
        Ok(Self { nests, parts, temporaries, transfers, checks })
    }
}

impl Kernels {
    pub fn plan(
        ir: &Ir,
        model: &Model,
        nests: &[PlannedNest],
        choices: &[Choices],
        budget: u64,
        temporaries: &mut BTreeMap<ArrayId, Storage>,
    ) -> Result<Self> {
        isl::budget(budget.saturating_mul(nests.len() as u64));
        let mut schedule = schedule::fuse(model, nests.iter().flat_map(|nest| nest.schedule.clone()).collect())?;
        check_in_parts(model, nests, &schedule)?;
        let results = nests.iter().flat_map(PlannedNest::results).collect_vec();
        let mut storage = temporaries::place(model, &schedule, &results)?;
        if let Some(streamed) = streaming::with_relays(Offer { ir, model, before: &[], nests, choices }, &schedule)
            && let Ok(homes) = temporaries::place(model, &streamed, &results)
        {
            (schedule, storage) = (streamed, homes);
        }
        temporaries.extend(storage);

        let mut plans = Vec::new();
        for placed in nest::placed(&schedule).into_iter().filter(|placed| placed.leaf.relay.is_none()) {
            let ids = placed.leaf.ids();
            let arrays = model.accesses(&ids).map(|(_, access)| access.array).unique();
            let private = arrays.filter(|array| matches!(temporaries.get(array), Some(Storage::Private))).collect_vec();
            // A fused kernel follows the nest that has its main work.
            let deepest = ids.iter().copied().rev().max_by_key(|&id| model.statements[id].iterators.len()).unwrap_or(0);
            isl::budget(budget);
            let (body, choices) = (Body::new(model, placed.leaf, &placed.loops)?, &choices[nest_of(nests, deepest)]);
            let mut contraction = match placed.leaf.swept(model, &placed.loops)? {
                Some(wider) => Contraction::plan(ir, model, (&wider, wider.point.last().copied()), &private, choices)?,
                None => None,
            };
            if contraction.is_none() {
                contraction = Contraction::plan(ir, model, (&body, None), &private, choices)?;
            }
            plans.push(match contraction {
                Some(contraction) => KernelPlan::Contraction(contraction.into()),
                None => KernelPlan::Points(Plan::new(model, body, private, choices)?.into()),
            });
        }
        Ok(Self { schedule, plans, budget })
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
