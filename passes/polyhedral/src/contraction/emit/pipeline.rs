//! The loops of a block. Copies run several strips ahead of the computation, and loads from shared memory one slice.
//!
//! The one barrier of a strip comes before its last slice is computed, when all of the strip is in registers. It tells
//! that the next strip has arrived, and frees this one's stage for the copies that the next iteration starts.

use itertools::Itertools;
use terrace_core::prelude::Value;
use terrace_gpu::Barrier;
use terrace_ptx::CopyWait;

use super::block::Block;
use super::copies::{Cursor, Strip};
use super::scalar::Scalar;
use crate::contraction::form::{Ragged, vars};
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::emit::spans::Span;
use crate::isl::{Comparison, Formula, Result};

/// The units that compute.
pub trait Engine {
    /// Whether the zeros past the end of the loop can be computed with.
    fn takes_padding(&self) -> bool;

    /// The thread's part of the operands for the slice that starts at this iteration of a stage.
    fn load(&self, b: &mut Builder, stage: &Linear, iteration: i64) -> Vec<Value>;

    fn compute(&self, b: &mut Builder, fragments: &[Value], strip: Strip, iteration: i64) -> Result<()>;
}

impl Block<'_> {
    pub fn run_loops(&self, b: &mut Builder, engine: &dyn Engine) -> Result<()> {
        self.around(b, engine, &[])
    }

    /// The loops that are left when those around them are at these offsets.
    fn around(&self, b: &mut Builder, engine: &dyn Engine, outer: &[Linear]) -> Result<()> {
        let (first, count) = &self.loops[outer.len()];
        if outer.len() + 1 < self.loops.len() {
            return b.rolled((first, &(&(first + count) + -1)), |b, offset| {
                let (var, value) = self.problem.loops[outer.len()].at(&offset);
                b.bind(var, value);
                self.around(b, engine, &[outer, &[offset]].concat())
            });
        }
        match &self.problem.plan.form.ragged {
            Some(ragged) if !ragged.is_window => self.ragged(b, engine, ragged),
            window => self.pipeline(b, engine, outer, Strip { first, left: count, is_masked: window.is_some() }),
        }
    }

    fn pipeline(&self, b: &mut Builder, engine: &dyn Engine, outer: &[Linear], all: Strip) -> Result<()> {
        let (plan, strip, stages) = (self.problem.plan, self.shape.strip, self.shape.stages);
        let fill = |b: &mut Builder, stage: &Linear, cursors: &[Cursor], done: Linear| {
            self.fill(b, stage, cursors, Strip { first: &(all.first + &done), left: &(all.left - &done), ..all })
        };
        let await_next = |b: &mut Builder| {
            CopyWait::build(&mut b.rw, stages - 2);
            Barrier::build(&mut b.rw);
        };
        let cursors = self.cursors(b, outer, all);
        b.rolled((&0.into(), &(stages - 2).into()), |b, stage| {
            let cursors = self.advanced(b, &cursors, &(&stage * strip));
            fill(b, &stage, &cursors, &stage * strip)
        })?;
        await_next(b);
        let fragments = engine.load(b, &0.into(), 0);
        // This waits for nothing, but keeps LLVM from carrying the addresses round the loop and loading a slice late.
        CopyWait::build(&mut b.rw, stages - 2);

        let end = if engine.takes_padding() { all.left.clone() } else { &b.divide(all.left, &strip.into()) * strip };
        let mut cursors = self.advanced(b, &cursors, &((stages - 1) * strip).into());
        let indices = |cursors: &[Cursor]| cursors.iter().map(|cursor| cursor.index.clone()).collect_vec();
        let carried = [b.values(&[0.into(), (stages - 1).into()]), b.values(&indices(&cursors)), fragments].concat();
        let (depth, slice) = (plan.depth(self.shape), plan.slice(self.shape));
        let last = b.fold((&0.into(), &end), &strip.into(), &carried, |b, done, carried| -> Result<_> {
            let [stage, free] = [0, 1].map(|position| Linear::of(carried[position]));
            cursors.iter_mut().zip(&carried[2..]).for_each(|(cursor, &index)| cursor.index = Linear::of(index));
            let wraps = b.compare(&stage, Comparison::Equal, &(stages - 1).into());
            let next = b.select(wraps, &0.into(), &(&stage + 1));
            let mut fragments = carried[2 + cursors.len()..].to_vec();
            fill(b, &free, &cursors, &done + (stages - 1) * strip)?;
            for iteration in (0..depth).step_by(slice as usize) {
                let ahead = if iteration + slice < depth {
                    engine.load(b, &stage, iteration + slice)
                } else {
                    await_next(b);
                    engine.load(b, &next, 0)
                };
                engine.compute(b, &fragments, Strip { first: &(all.first + &done), ..all }, iteration)?;
                fragments = ahead;
            }
            let cursors = self.advanced(b, &cursors, &strip.into());
            Ok([b.values(&[next, stage]), b.values(&indices(&cursors)), fragments].concat())
        })?;
        if !engine.takes_padding() {
            let rest = &(all.left - &end) * plan.arrangement.unrolled;
            Scalar::again(self).one_by_one(
                b,
                &Linear::of(last[0]),
                Strip { first: &(all.first + &end), ..all },
                &rest,
            )?;
        }
        CopyWait::build(&mut b.rw, 0);
        Barrier::build(&mut b.rw);
        Ok(())
    }

    /// Whole strips that all points of the tile have go through the pipeline, and those at either end are masked.
    fn ragged(&self, b: &mut Builder, engine: &dyn Engine, ragged: &Ragged) -> Result<()> {
        let (form, strip) = (&self.problem.plan.form, Linear::from(self.shape.strip));
        let (streamed, own) = (self.problem.streamed().0, vars(&form.sides[ragged.side]));
        let in_tile = self.in_tile(b, ragged.side);
        let some = (&in_tile & &ragged.condition).exists(&own);
        let all = some.without(&in_tile.without(&ragged.condition).exists(&own));
        let mut offsets = |iterations: Formula| -> Result<_> {
            let Span { first, end } = b.span(&[iterations], streamed.var, &[])?;
            Ok((&first - &streamed.start, &end - &streamed.start))
        };
        let (some, all) = (offsets(some)?, offsets(all)?);
        // A multiple of the strip keeps wide copies aligned.
        let aligned = &b.parts(&all.0, &strip) * self.shape.strip;
        let whole = &b.divide(&(&all.1 - &aligned), &strip) * self.shape.strip;
        let has_whole = b.compare(&0.into(), Comparison::Below, &whole);
        let (first, count) = (b.select(has_whole, &aligned, &some.0), b.max(&whole, &0.into()));

        self.masked(b, (&some.0, &first))?;
        b.when(has_whole, |b| self.pipeline(b, engine, &[], Strip { first: &first, left: &count, is_masked: false }))?;
        self.masked(b, (&(&first + &count), &some.1))
    }

    fn masked(&self, b: &mut Builder, (first, end): (&Linear, &Linear)) -> Result<()> {
        let (stage, strip) = (Linear::from(0), Linear::from(self.shape.strip));
        let each = |b: &mut Builder, first: Linear, _: &[Value]| -> Result<_> {
            let left = end - &first;
            let own = Strip { first: &first, left: &left, is_masked: true };
            let cursors = self.cursors(b, &[], own);
            self.fill(b, &stage, &cursors, own)?;
            CopyWait::build(&mut b.rw, 0);
            Barrier::build(&mut b.rw);
            let count = b.min(&left, &strip);
            Scalar::again(self).one_by_one(b, &stage, own, &count)?;
            Barrier::build(&mut b.rw);
            Ok(Vec::new())
        };
        b.fold((first, end), &strip, &[], each).map(drop)
    }
}
