//! Loops whose iterations are dealt to threads.

use terrace_base::{arith, func};
use terrace_core::prelude::{Point, Type};
use terrace_omp as omp;

use super::lanes::Frame;
use super::{Bounds, Clamp, Emitter, ceil_div, within};
use crate::cpu::tasks::{Tasks, Work};
use crate::cpu::tree::{self, Node};
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::Result;

/// Enough to even out the load on any machine's threads.
const MOST_TASKS: i64 = 256;
/// Each task of a reduction has partial results, which one thread then has to go through.
const MOST_REDUCING_TASKS: i64 = 64;
const WORK_FOR_A_PARTIAL_RESULT: i64 = 256;
/// A range of an inner loop has at least this many vectors, so that it still streams through memory.
const LEAST_INNER_STEPS: i64 = 32;
/// Keeps the rows of different threads out of each other's cache lines.
const ROW_PADDING: i64 = 16;
/// Estimates are capped at this, so that the product of two cannot overflow.
const HUGE: i64 = 1 << 31;

pub(super) fn capped_product(b: &mut Builder, factors: impl IntoIterator<Item = Linear>) -> Linear {
    factors.into_iter().fold(1.into(), |product, factor| {
        let factor = within(b, &factor, 0, &HUGE.into());
        let product = b.multiply(&product, &factor);
        b.min(&product, &HUGE.into())
    })
}

impl Work {
    pub(in crate::cpu) fn estimate(&self, b: &mut Builder, locals: &[(crate::isl::Var, Linear)]) -> Linear {
        let counts: Vec<_> = self.extents.iter().map(|extent| Bounds::of(b, extent, locals).count()).collect();
        capped_product(b, counts.into_iter().chain([self.ops.into()]))
    }
}

/// Runs `body` for each index below `count`, on all threads.
pub(super) fn parallel(
    b: &mut Builder,
    count: &Linear,
    body: impl FnOnce(&mut Builder, Linear) -> Result<()>,
) -> Result<()> {
    if count.as_constant() == Some(1) {
        return body(b, 0.into());
    }
    let [first, end, step] = [&0.into(), count, &1.into()].map(|bound| [b.value(bound)]);
    let mut inside = None;
    omp::Parallel::with_body(&mut b.rw, None, None, |rw| {
        omp::Wsloop::around(rw, false, |rw| {
            omp::LoopNest::with_body(rw, [&first, &end, &step], |_, counters| inside = Some(counters[0]));
        });
    });
    let Some((index, end)) = inside.and_then(|index| Some((index, index.block(&b.rw)?.last(&b.rw)?))) else {
        return Ok(());
    };
    b.at(Point::Before(end), |b| body(b, Linear::of(index)))
}

impl Emitter<'_> {
    pub(super) fn threads(&self, b: &mut Builder) -> Linear {
        let Some(function) = self.thread_count else { return 1.into() };
        let count = func::Call::to(&mut b.rw, function, &[]).result(&b.rw, 0);
        let count = Linear::of(arith::IndexCast::emit(&mut b.rw, count, Type::INDEX));
        b.max(&count, &1.into())
    }

    /// How many tasks some work is worth.
    pub(super) fn tasks_for(&self, b: &mut Builder, work: &Work, frame: &Frame) -> Linear {
        let work = work.estimate(b, frame.locals());
        b.divide(&work, &self.processor.task_work.into())
    }

    /// The number of tasks does not depend on that of threads, and so neither does the order of a reduction.
    pub(super) fn tasks(&mut self, b: &mut Builder, tasks: &Tasks, frame: &Frame) -> Result<()> {
        let loops = tree::loops(&tasks.body).into_iter().filter(|inner| tasks.counters.contains(&inner.counter));
        let step = |inner: &tree::Loop| {
            let is_outermost =
                tasks.body.iter().any(|node| matches!(node, Node::Loop(outer) if outer.counter == inner.counter));
            inner.step() * if inner.is_innermost() && !is_outermost { LEAST_INNER_STEPS } else { 1 }
        };
        let strips =
            tasks.body.iter().filter_map(|node| if let Node::Strips(strips) = node { Some(strips.size) } else { None });
        let unit = loops.map(step).chain(strips).max().unwrap_or(1);
        let extent = Bounds::of(b, &tasks.extent, frame.locals());
        let (units, worth) = (ceil_div(b, &extent.count(), &unit.into()), self.tasks_for(b, &tasks.work, frame));
        let mut most = b.min(&units, &if tasks.partials.is_empty() { MOST_TASKS } else { MOST_REDUCING_TASKS }.into());

        let (mut frame, mut rows) = (frame.clone(), Vec::new());
        for partial in &tasks.partials {
            let row = Bounds::of(b, &partial.span, frame.locals());
            let (work, length) = (tasks.work.estimate(b, frame.locals()), b.max(&row.count(), &1.into()));
            let affordable = b.divide(&work, &(&length * WORK_FOR_A_PARTIAL_RESULT.min(self.processor.task_work)));
            most = b.min(&most, &affordable);
            frame = frame.with(partial.first, &row.first);
            rows.push((partial.array, &length + ROW_PADDING));
        }
        let count = within(b, &worth, 1, &most);
        let buffers: Vec<_> = rows.into_iter().map(|(array, length)| (array, vec![count.clone(), length])).collect();
        let frame = frame.with(tasks.count, &count);
        self.with_buffers(b, &buffers, |emitter, b| {
            parallel(b, &count, |b, index| {
                let own = extent.part(b, &index, &count, unit);
                let clamps = tasks.counters.iter().map(|&counter| Clamp::new(counter, &own));
                emitter.clamped(clamps, |emitter| emitter.nodes(b, &tasks.body, &frame.with(tasks.index, &index)))
            })?;
            emitter.nodes(b, &tasks.after, &frame)
        })
    }
}
