//! Splits a nest into kernels, and the host loops that launch them.
//!
//! A kernel gives each of its statement instances a *point*. Instances at different points of one launch are
//! independent, and those at one point run in source order. So any thread may take any set of points, in any
//! interleaving, and nothing that follows (tiling, mapping, promotion) can break a dependence.

pub mod band;
mod check;
mod fuse;
mod products;
mod source_loops;
mod with_isl;

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use crate::isl::{Formula, Result, Term, Var};
use crate::model::{ArrayId, Model, StatementId};
use crate::nest::{self, Nest};
use crate::scheme::Scheme;

pub use check::{blocking_dependence, check, refuse_broken};
pub use fuse::fuse;
pub use products::{with_steps_on_host, with_swept_products};
pub use source_loops::along_source_loops;
pub use with_isl::{inside_host_loops, with_isl};

/// Host loops around kernel launches.
pub type Schedule = Vec<Nest<Kernel>>;

#[derive(Clone)]
pub struct Kernel {
    pub statements: BTreeMap<StatementId, Place>,
    /// The coordinates of a point. With none, the kernel is one thread.
    pub point: Vec<Var>,
    pub relay: Option<Rc<Relay>>,
}

/// Runs a kernel that has one point with many blocks, which wait for each other or come in several launches. It answers
/// for the order within the kernel, and finds the host's counters bound.
pub struct Relay {
    pub scheme: Box<dyn Scheme>,
    /// The temporaries that it keeps in registers. The others need device memory.
    pub private: Vec<ArrayId>,
}

/// Where the instances of a statement run, as functions of its iterators.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The iteration of each host loop around the kernel. The instances for which that is undefined are another kernel's.
    pub launch: Vec<Term>,
    pub point: Vec<Term>,
}

impl Kernel {
    pub fn ids(&self) -> Vec<StatementId> {
        self.statements.keys().copied().collect()
    }

    /// The instances of a statement that run at `self.point`, in the launch that the `host` counters name.
    pub fn instances(&self, model: &Model, id: StatementId, host: &[Var]) -> Formula {
        let place = &self.statements[&id];
        let placed = &Formula::binding(host, &place.launch) & &Formula::binding(&self.point, &place.point);
        &model.statements[id].domain & &placed
    }

    /// The points at which something runs, in the launch that the `host` counters name.
    pub fn active(&self, model: &Model, host: &[Var]) -> Formula {
        let points = |&id: &StatementId| self.instances(model, id, host).exists(&model.statements[id].iterators);
        Formula::any(self.statements.keys().map(points))
    }

    /// Whether some launch has work for more than one thread.
    pub fn is_parallel(&self, model: &Model, host: &[Var]) -> Result<bool> {
        Ok(self.relay.is_some() || !self.point.is_empty() && !self.active(model, host).determines(&self.point)?)
    }

    /// Whether each statement has at most one instance at each point.
    pub fn is_loop_free(&self, model: &Model, host: &[Var]) -> Result<bool> {
        let single = |&id: &StatementId| self.instances(model, id, host).determines(&model.statements[id].iterators);
        self.statements.keys().map(single).fold_ok(true, |all, single| all && single)
    }
}

/// The statements of a schedule, in source order.
pub fn statements(schedule: &[Nest<Kernel>]) -> Vec<StatementId> {
    nest::leaves(schedule).flat_map(Kernel::ids).sorted().dedup().collect()
}

/// Whether any kernel has more than one point.
pub fn has_parallelism(model: &Model, schedule: &[Nest<Kernel>]) -> Result<bool> {
    let kernels = nest::placed(schedule);
    kernels.iter().map(|placed| placed.leaf.is_parallel(model, &placed.loops)).fold_ok(false, |any, one| any || one)
}

/// Where each statement has been placed by the host loops so far.
type Launches = BTreeMap<StatementId, Vec<Term>>;

/// A kernel of `statements`, each at the point that `point` gives it.
fn kernel(launches: &Launches, statements: &[StatementId], point: impl Fn(StatementId) -> Vec<Term>) -> Nest<Kernel> {
    let place =
        |&id: &StatementId| (id, Place { launch: launches.get(&id).cloned().unwrap_or_default(), point: point(id) });
    let statements: BTreeMap<_, _> = statements.iter().map(place).collect();
    let rank = statements.values().next().map_or(0, |place| place.point.len());
    Nest::Leaf(Kernel { statements, point: Var::many(rank), relay: None })
}

/// A kernel that `relay` runs, of statements that each have these iterations of the host's loops.
pub fn relay(launches: impl Iterator<Item = (StatementId, Vec<Term>)>, relay: Relay) -> Nest<Kernel> {
    let statements = launches.map(|(id, launch)| (id, Place { launch, point: Vec::new() })).collect();
    Nest::Leaf(Kernel { statements, point: Vec::new(), relay: Some(Rc::new(relay)) })
}

/// One thread that runs `statements`.
fn sequential(launches: &Launches, statements: &[StatementId]) -> Nest<Kernel> {
    kernel(launches, statements, |_| Vec::new())
}

/// A host loop around `body`, or one thread for all of it if it has no parallel kernel to launch.
fn host_loop(launches: &Launches, body: Schedule) -> Nest<Kernel> {
    if nest::leaves(&body).all(|kernel| kernel.point.is_empty()) {
        sequential(launches, &statements(&body))
    } else {
        Nest::Loop(Var::fresh(), body)
    }
}
