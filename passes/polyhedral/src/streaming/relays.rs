//! Takes the reductions that a schedule leaves to one thread for each result, such as a softmax between two products.
//!
//! The schedule has been checked, so within one iteration of the host's loops, neighbouring kernels do what their
//! statements do in source order. From there on, the proof is that for whole nests.

use itertools::Itertools;

use super::align::own_loops;
use super::versions::Plan;
use super::{Streaming, allows, distributed, reduces_much, suitable_groups};
use crate::isl::{self, Formula, Result, Term, Var};
use crate::model::{ArrayId, StatementId};
use crate::nest::{self, Nest};
use crate::region::nest_of;
use crate::schedule::{self, Kernel, Relay, Schedule};
use crate::scheme::Offer;

/// The `schedule` of all the nests of the offer, with relays in the place of some kernels, if any gain.
pub fn with_relays(offer: Offer, schedule: &[Nest<Kernel>]) -> Option<Schedule> {
    let relays = |schedule: &[Nest<Kernel>]| nest::leaves(schedule).filter(|kernel| kernel.relay.is_some()).count();
    let streamed = Body { offer, host: Vec::new() }.streamed(schedule);
    (relays(&streamed) > relays(schedule)).then_some(streamed)
}

/// The inside of some host loops.
struct Body<'a> {
    offer: Offer<'a>,
    host: Vec<Var>,
}

impl Body<'_> {
    fn streamed(&self, items: &[Nest<Kernel>]) -> Schedule {
        let mut streamed = Schedule::new();
        let outer = |item: &&Nest<Kernel>| match item {
            Nest::Leaf(kernel) => self.outer_loops(kernel).ok().flatten(),
            Nest::Loop(..) => None,
        };
        for (outer, run) in &items.iter().chunk_by(outer) {
            let (run, relay) = (run.cloned().collect_vec(), |run: &[Nest<Kernel>]| self.relay(run, outer.as_ref()?));
            if run.len() > 1
                && let Some(relay) = relay(&run)
            {
                streamed.push(relay);
                continue;
            }
            streamed.extend(run.into_iter().map(|item| match item {
                Nest::Loop(counter, body) => {
                    Nest::Loop(counter, Self { host: [&self.host[..], &[counter]].concat(), ..*self }.streamed(&body))
                }
                kernel => relay(std::slice::from_ref(&kernel)).unwrap_or(kernel),
            }));
        }
        streamed
    }

    /// The loops of the source that the host's are, if the kernel is ours to change and seems to touch memory as often
    /// as it works. Each launch then has all the instances of its statements in one iteration of those.
    fn outer_loops(&self, kernel: &Kernel) -> Result<Option<Vec<Var>>> {
        let (Offer { model, nests, choices, .. }, mut all) = (self.offer, Vec::new());
        for (id, place) in &kernel.statements {
            let (statement, nest) = (&model.statements[*id], nest_of(nests, *id));
            // A reduction that has been split has threads enough.
            if kernel.relay.is_some()
                || nests[nest].is_imported
                || !nests[nest].written.contains(id)
                || !allows(&choices[nest])
            {
                return Ok(None);
            }
            let counter =
                |at: &Term| statement.iterators.iter().copied().find(|&var| at.same_as(&var.into()).unwrap_or(false));
            let outer = place.launch.iter().filter_map(counter).unique().collect_vec();
            let own = own_loops(statement, &outer);
            let mut followed = statement.accesses.iter().map(|access| access.followed(&own));
            if outer.len() < self.host.len() || !followed.fold_ok(own.len() < 2, |any, loops| any || loops == own)? {
                return Ok(None);
            }
            all.push(outer);
        }
        Ok(all.into_iter().all_equal_value().ok())
    }

    fn relay(&self, run: &[Nest<Kernel>], outer: &[Var]) -> Option<Nest<Kernel>> {
        let (Offer { model, nests, .. }, ids) = (self.offer, schedule::statements(run));
        let loops = |id: &StatementId| &model.statements[*id].iterators;
        let has_loop =
            |kernel: &Kernel| kernel.statements.keys().any(|id| loops(id).len() > self.host.len() + kernel.point.len());
        // Whole nests have had their turn, unless the host runs any loop but the outermost.
        let is_whole = ids.iter().all(|&id| nests[nest_of(nests, id)].written.iter().all(|other| ids.contains(other)));
        if is_whole && outer.iter().all(|counter| loops(&ids[0]).first() == Some(counter))
            || !nest::leaves(run).any(has_loop)
        {
            return None;
        }
        let relay = self.plan(&ids, outer).ok().flatten();
        // An attempt that runs out of operations must not fail what follows.
        isl::budget(isl::last_budget());
        let launch = outer.iter().map(|&counter| Term::from(counter)).collect_vec();
        Some(schedule::relay(ids.iter().map(|&id| (id, launch.clone())), relay?))
    }

    /// The host runs the `outer` loops of the statements.
    fn plan(&self, ids: &[StatementId], outer: &[Var]) -> Result<Option<Relay>> {
        let Offer { ir, model, nests, choices, .. } = self.offer;
        let Some(mut statements) = distributed(ir, model, ids, outer)? else { return Ok(None) };
        let others = nests.iter().flat_map(|nest| &nest.source.statements).filter(|id| !ids.contains(id));
        let others = others.copied().collect_vec();
        let shared = model.accesses(&others).map(|(_, access)| access.array);
        let homed = shared.chain(nests.iter().flat_map(|nest| nest.results())).unique().collect_vec();
        statements.iter_mut().for_each(|statement| statement.homed = homed.clone());
        let runs = ids.iter().map(|&id| &model.statements[id]).map(|one| one.domain.exists(&own_loops(one, outer)));
        let groups = suitable_groups(ir, model, &statements, &Formula::any(runs).hull(), &[]).unwrap_or_default();
        if !groups.iter().any(reduces_much) {
            return Ok(None);
        }

        let is_private = |&array: &ArrayId| {
            model.arrays[array].memref().is_none()
                && !homed.contains(&array)
                && !groups.iter().any(|group| group.loads(array))
        };
        let private = model.accesses(ids).map(|(_, access)| access.array).unique().filter(is_private).collect_vec();
        let (choices, mut plans) = (&choices[nest_of(nests, ids[0])], Vec::new());
        for mut group in groups {
            group.settle_stores(|array| !private.contains(&array))?;
            let Some(plan) = Plan::new(ir, model, group, choices)? else { return Ok(None) };
            plans.push(plan);
        }
        let counters = outer.iter().copied().zip(self.host.iter().copied()).collect();
        let scheme = Streaming { counters, host_loop: None, plans, temporaries: Vec::new(), device: choices.device };
        Ok(Some(Relay { scheme: Box::new(scheme), private }))
    }
}
