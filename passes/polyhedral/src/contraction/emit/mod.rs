//! The host's side of a contraction: its sizes, the choice of a version, and the launches.

mod block;
mod copies;
mod ends;
mod pipeline;
mod scalar;
mod source;
mod sweep;
mod warp;
mod warpgroup;
mod window;

use itertools::Itertools;
use terrace_core::prelude::Value;
use terrace_gpu as gpu;

use super::Contraction;
use super::cost::Sizes;
use super::form::Dim;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Formula, Result};
use source::Source;
use window::{Range, volume};

/// A contraction with the values that the host has worked out for one launch.
struct Problem<'a> {
    plan: &'a Contraction,
    homes: &'a Homes<'a>,
    batch: Vec<Range>,
    sides: [Vec<Range>; 2],
    /// The outer loops, and then the streamed one. All are empty if there is no iteration.
    loops: Vec<Range>,
    inner: Vec<Range>,
    /// The products of the counts of each side.
    totals: [Linear; 2],
    /// One for each operand.
    sources: Vec<Source>,
}

/// The outermost loop is cut into `count` parts of `length` iterations.
struct Split {
    count: Linear,
    length: Linear,
    is_needed: Truth,
    /// For each carried register, the results of each part, by point.
    partials: Vec<Value>,
}

impl Contraction {
    /// Launches the kernels, if there is anything to do. `known` holds here.
    pub fn launch(&self, b: &mut Builder, homes: &Homes, known: &Formula) -> Result<()> {
        let runs = b.formula(&self.form.runs, known)?;
        b.when(runs, |b| {
            let mut problem = Problem::new(b, self, homes)?;
            let mut buffers = problem.find_sources(b)?;
            let loops = problem.loops.iter().map(|range| range.count.clone()).collect();
            let sizes = Sizes { batch: volume(b, &problem.batch), sides: problem.totals.clone(), loops };
            let (fastest, estimate) = self.fastest(b, &sizes);

            let is_needed = b.compare(&1.into(), Comparison::Below, &estimate.splits);
            let all = b.product(sizes.sides.iter().chain([&sizes.batch, &estimate.splits]));
            let size = [b.select(is_needed, &all, &0.into())];
            let carried = self.form.state.carried().filter(|_| is_needed != Truth::Known(false));
            let partials = carried.map(|register| b.allocate(&size, self.working_type(register).0)).collect_vec();
            buffers.extend(&partials);
            let split = Split { count: estimate.splits, length: estimate.part, is_needed, partials };

            for (index, version) in self.versions.iter().enumerate() {
                let is_fastest = b.compare(&fastest, Comparison::Equal, &(index as i64).into());
                b.when(is_fastest, |b| block::launch(b, &problem, version, &split))?;
            }
            b.when(is_needed, |b| ends::combine_parts(b, &problem, &split))?;
            buffers.into_iter().for_each(|buffer| _ = gpu::Dealloc::build(&mut b.rw, &[], buffer, None));
            Ok(())
        })
    }
}

impl<'a> Problem<'a> {
    fn new(b: &mut Builder, plan: &'a Contraction, homes: &'a Homes) -> Result<Self> {
        let (form, arrangement) = (&plan.form, &plan.arrangement);
        let mut ranges = |dims: &[Dim]| dims.iter().map(|dim| Range::of(b, dim)).collect::<Result<Vec<_>>>();
        let (batch, sides) = (ranges(&form.batch)?, [ranges(&form.sides[0])?, ranges(&form.sides[1])?]);
        let inner = ranges(&arrangement.inner)?;
        let mut loops = ranges(&[&arrangement.outer[..], std::slice::from_ref(&arrangement.strip)].concat())?;
        let iterates = b.formula(&(&form.has_loop & &form.body.active).exists(&form.body.point), &form.runs)?;
        loops.iter_mut().for_each(|range| range.count = b.select(iterates, &range.count, &0.into()));
        let totals = sides.each_ref().map(|side| volume(b, side));
        Ok(Self { plan, homes, batch, sides, loops, inner, totals, sources: Vec::new() })
    }

    /// The streamed loop, and the loops around it.
    fn streamed(&self) -> (&Range, &[Range]) {
        self.loops.split_last().expect("a contraction has a loop")
    }
}
