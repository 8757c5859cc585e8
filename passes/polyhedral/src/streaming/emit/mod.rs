//! The host's side: the choice of a version, buffers for partial results, and the launches.

mod divisors;
mod geometry;
mod launch;
mod partials;
mod places;
mod scans;
mod shared;
mod sums;
mod sweep;
mod teams;
mod values;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::Value;
use terrace_gpu as gpu;

use super::Streaming;
use super::graph::ReductionId;
use super::group::Guards;
use super::shape::{Layout, NARROW, Shape};
use super::space::Level;
use super::stages::Stage;
use super::versions::{Plan, Sizes, Version};
use crate::emit::linear::Linear;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Formula, Result};
use crate::kernel::device::Device;
use crate::model::{ArrayId, Model};
use crate::report::KernelReport;
use crate::scheme::Scheme;
use geometry::{Bounds, Geometry};

/// What the launches of a version leave for later ones: a buffer for each part of a reduction.
#[derive(Default)]
struct Results {
    /// With how many there are for each point, which is the first subscript.
    partial: FxHashMap<ReductionId, (Vec<Value>, Linear)>,
    finished: FxHashMap<ReductionId, Vec<Value>>,
    all: Vec<Value>,
}

/// One kernel, as it is emitted.
#[derive(Clone, Copy)]
struct Kernel<'a> {
    plan: &'a Plan,
    stage: &'a Stage,
    shape: &'a Shape,
    guards: &'a Guards,
    homes: &'a Homes<'a>,
    results: &'a Results,
    bounds: &'a Bounds,
    geometry: &'a Geometry,
}

impl Scheme for Streaming {
    fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()> {
        let (model, mut homes) = (homes.model, homes.clone());
        for &(iterator, counter) in &self.counters {
            let value = b.term(&counter.into())?;
            b.bind(iterator, value);
        }
        let statements = self.plans.iter().flat_map(|plan| plan.group.statements.clone()).collect_vec();
        for &array in &self.temporaries {
            let temporary = &model.arrays[array];
            let kept = (usize::from(self.host_loop.is_some() && temporary.loops() > 0)..temporary.rank).collect_vec();
            homes.arrays.insert(array, b.allocate_temporary(model, &statements, array, &kept)?);
        }
        let groups = |b: &mut Builder| {
            self.plans.iter().try_for_each(|plan| {
                b.rw.loc = plan.group.loc;
                let bounds = Bounds::of(b, &plan.group.space)?;
                Host { plan, homes: &homes, device: self.device, bounds }.choose(b, &plan.versions)
            })
        };
        match &self.host_loop {
            None => groups(b)?,
            Some((counter, range)) => {
                let runs = range.exists(&[*counter]);
                let (has_work, (first, last)) =
                    (b.formula(&runs, &Formula::always())?, b.bounds(range, *counter, &runs)?);
                b.when(has_work, |b| {
                    b.repeat((&first, &last), 1, |b, value| {
                        b.bind(*counter, value);
                        groups(b)
                    })
                })?;
            }
        }
        self.temporaries.iter().for_each(|&array| free(b, homes.memref(array)));
        Ok(())
    }

    fn describe(&self, _: &Model, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport> {
        let reports = self.plans.iter().flat_map(|plan| plan.describe(name));
        reports.update(|report| report.host_loops = self.host_loop.iter().len()).collect()
    }
}

fn free(b: &mut Builder, buffer: Value) {
    gpu::Dealloc::build(&mut b.rw, &[], buffer, None);
}

struct Host<'a> {
    plan: &'a Plan,
    homes: &'a Homes<'a>,
    device: &'a Device,
    bounds: Bounds,
}

impl Host<'_> {
    fn choose(&self, b: &mut Builder, versions: &[Version]) -> Result<()> {
        let Some((version, others)) = versions.split_first() else { return Ok(()) };
        let [rows, columns] = [Level::ROW, Level::COLUMN].map(|level| self.bounds.count(b, level));
        let suits = match version.sizes {
            Sizes::ColumnsAtMost(most) => b.compare(&columns, Comparison::AtMost, &most.into()),
            Sizes::RowsAtLeast(least) => b.compare(&least.into(), Comparison::AtMost, &rows),
            Sizes::ColumnsAtLeast(least) => b.compare(&least.into(), Comparison::AtMost, &columns),
            Sizes::Any => Truth::Known(true),
        };
        let suits = version.launches.iter().fold(suits, |all, (_, shape)| self.and_aligned(b, all, shape));
        assert!(!others.is_empty() || suits == Truth::Known(true), "the last version must suit any sizes");
        let side = |b: &mut Builder, suits| if suits { self.run(b, version) } else { self.choose(b, others) };
        b.branch(suits, &[], |b, suits| side(b, suits).map(|()| Vec::new())).map(drop)
    }

    fn run(&self, b: &mut Builder, version: &Version) -> Result<()> {
        let (graph, mut results) = (&self.plan.group.graph, Results::default());
        for (stage, shape) in &version.launches {
            let interior = self.plan.interior.as_ref().filter(|_| shape.layout == Layout::Patches);
            let bounds = interior.map_or(self.bounds.clone(), |inner| self.bounds.interior(b, &inner.margins, shape));
            let partials = stage.finishes.iter().map(|id| results.partial[id].1.clone()).collect_vec();
            let geometry = Geometry::new(b, self.device, graph, (stage, shape), &bounds, &partials);
            for &id in stage.starts.iter().chain(&stage.keeps) {
                let to = graph.reductions[id].to;
                let partials = stage.starts.contains(&id).then(|| geometry.partials(b, to));
                let sizes = partials.iter().cloned().chain([self.bounds.count(b, to)]).collect_vec();
                let buffers = graph.parts(id).into_iter().map(|ty| b.allocate(&sizes, ty)).collect_vec();
                results.all.extend(&buffers);
                match partials {
                    Some(partials) => _ = results.partial.insert(id, (buffers, partials)),
                    None => _ = results.finished.insert(id, buffers),
                }
            }
            let kernel = Kernel {
                plan: self.plan,
                stage,
                shape,
                guards: interior.map_or(&self.plan.guards, |interior| &interior.guards),
                homes: self.homes,
                results: &results,
                bounds: &bounds,
                geometry: &geometry,
            };
            kernel.launch(b)?;
            if interior.is_some() {
                let shape = &shape.frame();
                self.bounds.for_each_slab(b, &bounds, |b, bounds| {
                    let geometry = &Geometry::new(b, self.device, graph, (stage, shape), bounds, &[]);
                    Kernel { shape, guards: &self.plan.guards, bounds, geometry, ..kernel }.launch(b)
                })?;
            }
        }
        results.all.into_iter().for_each(|buffer| free(b, buffer));
        Ok(())
    }

    /// Whether `all` holds, the wide accesses are aligned, no run of neighbours goes past the end of a row, and the
    /// sides are narrow enough for a shape that counts on that.
    fn and_aligned(&self, b: &mut Builder, mut all: Truth, shape: &Shape) -> Truth {
        let along = [self.bounds.columns.last(), self.bounds.rows.last().filter(|_| shape.layout == Layout::Tiles)];
        for range in along.into_iter().flatten().filter(|_| shape.layout != Layout::Patches) {
            let excess = b.modulo(&range.extent, &shape.vector.into());
            let is_whole = b.compare(&excess, Comparison::Equal, &0.into());
            all = b.and(all, is_whole);
        }
        for side in [Level::ROW, Level::COLUMN] {
            if shape.is_narrow && self.bounds.ranges(side).count() > 1 {
                let count = self.bounds.count(b, side);
                let is_narrow = b.compare(&count, Comparison::AtMost, &NARROW.into());
                all = b.and(all, is_narrow);
            }
        }
        for (&array, &width) in &shape.wide {
            let is_aligned =
                b.is_aligned(self.homes.memref(array), width, self.homes.model.arrays[array].element_bytes);
            all = b.and(all, is_aligned);
        }
        all
    }
}
