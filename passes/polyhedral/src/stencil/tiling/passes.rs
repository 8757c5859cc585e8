//! The host's side: a launch for each pass, or the nest's own kernels where there can be no passes.

use itertools::Itertools;

use super::block::Block;
use super::grid::{Grid, divide_up};
use super::routes::{Place, Route, is_even};
use super::{Method, Plan, Tiling};
use crate::emit::linear::Linear;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Result};

/// What one launch does.
pub struct Pass {
    /// The time of its first step, and how many it has: from none to the depth.
    pub time: Linear,
    pub steps: Linear,
    pub is_first: Truth,
    /// Whether it has some of the last period's steps, and so stores the derived fields.
    pub is_final: Truth,
    /// For each field that is in memory.
    pub sources: Vec<Option<Place>>,
    pub targets: Vec<Option<Place>>,
}

pub fn emit(b: &mut Builder, homes: &Homes, tiling: &Tiling) -> Result<()> {
    let stencil = &tiling.method.plans()[0].sweeps.stencil;
    b.rw.loc = stencil.stages[0].statement.accesses[0].loc;
    let times = b.span(std::slice::from_ref(&stencil.times), stencil.time, &[])?;
    let steps = &times.end - &times.first;
    let runs = b.compare(&0.into(), Comparison::Below, &steps);
    b.when(runs, |b| {
        let own_steps = if matches!(tiling.method, Method::Whole(_)) { steps.clone() } else { 1.into() };
        let runs: Vec<_> =
            tiling.method.plans().iter().map(|plan| Run::new(b, homes, plan, &own_steps)).try_collect()?;
        let mut can_run = Truth::Known(true);
        for run in runs.iter().filter(|_| tiling.untiled.is_some()) {
            let is_possible = run.is_possible(b)?;
            can_run = b.and(can_run, is_possible);
        }
        b.branch(can_run, &[], |b, can_run| {
            match (&tiling.untiled, &tiling.method) {
                (Some(untiled), _) if !can_run => untiled.emit(b, homes)?,
                (_, Method::Whole(_)) => runs[0].emit(b, homes, &times.first)?,
                (_, Method::Parts { period, phases, .. }) => {
                    b.repeat((&0.into(), &(&steps + -1)), *period, |b, done| {
                        runs.iter().zip(phases).try_for_each(|(run, &phase)| {
                            let is_due = b.compare(&(&done + phase), Comparison::Below, &steps);
                            b.when(is_due, |b| run.emit(b, homes, &(&(&times.first + &done) + phase)))
                        })
                    })?;
                }
            }
            Ok(Vec::new())
        })
        .map(drop)
    })
}

/// The passes that make some steps, at least one.
struct Run<'a> {
    plan: &'a Plan,
    steps: Linear,
    passes: Linear,
    grid: Grid,
    /// For each field that is in memory.
    routes: Vec<Option<Route>>,
}

impl<'a> Run<'a> {
    fn new(b: &mut Builder, homes: &Homes, plan: &'a Plan, steps: &Linear) -> Result<Self> {
        let Plan { sweeps, shape } = plan;
        let grid = Grid::new(b, sweeps, shape, steps)?;
        let needed = divide_up(b, steps, &shape.depth.into());
        let passes = b.max(&needed, &shape.least_passes(sweeps).into());
        let is_even = is_even(b, &passes);
        let route = |field| sweeps.arrays().contains(&field).then(|| Route::new(b, homes, plan, field, &grid, is_even));
        let routes = (0..sweeps.elements.len()).map(route).collect();
        Ok(Self { plan, steps: steps.clone(), passes, grid, routes })
    }

    fn is_possible(&self, b: &mut Builder) -> Result<Truth> {
        let is_usable = self.grid.is_usable(b, &self.plan.sweeps, &self.plan.shape)?;
        let bytes = self.routes.iter().flatten().fold(Linear::from(0), |sum, route| &sum + &route.scratch_bytes());
        if bytes.as_constant() == Some(0) {
            return Ok(is_usable);
        }
        let bytes = b.value(&bytes);
        let has_room = terrace_offload::HasRoom::build(&mut b.rw, bytes).result(&b.rw);
        Ok(b.and(is_usable, Truth::Computed(has_room)))
    }

    fn emit(&self, b: &mut Builder, homes: &Homes, first_time: &Linear) -> Result<()> {
        let (Self { steps, passes, grid, .. }, Plan { sweeps, shape }) = (self, self.plan);
        let mut allocated = Vec::new();
        let stops = self.routes.iter().map(|route| Some(route.as_ref()?.stops(b, &mut allocated))).collect_vec();
        b.repeat((&0.into(), &(passes + -1)), 1, |b, pass| {
            let done = &pass * shape.depth;
            let left = b.max(&(steps - &done), &0.into());
            let ends = stops.iter().map(|stops| stops.as_ref().map(|stops| stops.ends(b, &pass, passes)).unzip());
            let (sources, targets) = ends.unzip();
            let pass = Pass {
                time: first_time + &done,
                steps: b.min(&left, &shape.depth.into()),
                is_first: b.compare(&pass, Comparison::Equal, &0.into()),
                is_final: b.compare(&left, Comparison::Below, &(shape.depth + sweeps.period()).into()),
                sources,
                targets,
            };
            Block::launch(b, homes, sweeps, shape, grid, &pass)
        })?;
        allocated.into_iter().for_each(|buffer| _ = terrace_gpu::Dealloc::build(&mut b.rw, &[], buffer, None));
        Ok(())
    }
}
