//! Starts the asynchronous copies that fill one stage. What lies past the edge of the problem becomes zero.

use itertools::iproduct;
use terrace_base::arith::{self, CmpIPredicate};
use terrace_core::prelude::{Attr, Type};
use terrace_ptx::{CopyAsync, CopyCommit};

use super::block::Block;
use super::source::Source;
use super::window::counts;
use crate::contraction::arrangement::{Packing, Route};
use crate::contraction::shape::Unit;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Formula, Result, Var};
use crate::kernel::device::{BANK_BYTES, BANKS, VECTOR_BYTES};

/// A copy that transposes takes a sector from each row, and the padding spreads those eight iterations over the banks.
const TRANSPOSING_LANES: i64 = 8;

/// Some iterations of the streamed loop.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    /// The offset of the first iteration, and how many there are from there on: maybe more than a strip, or none.
    pub first: &'a Linear,
    pub left: &'a Linear,
    /// Whether some points lack some of them.
    pub is_masked: bool,
}

/// A thread's first piece of an operand's strip. A line is a row, a column or an iteration, whichever is contiguous.
#[derive(Clone)]
pub struct Cursor {
    is_wide: Truth,
    /// Its place in its line, and which line that is.
    at: Linear,
    line: Linear,
    /// In the source. The other pieces are found from it, so that it is all that a loop has to carry.
    pub index: Linear,
}

/// How a block deals out an operand in pieces of `width` elements: neighbouring threads take neighbours in a line.
struct Deal {
    operand: usize,
    width: i64,
    /// The length of a line, and how many a stage has.
    along: i64,
    across: i64,
    /// The threads of a line.
    lanes: i64,
    at: Linear,
    line: Linear,
}

impl Block<'_> {
    /// The index in shared memory of an operand's element.
    pub fn staged(&self, operand: usize, stage: &Linear, position: &Linear, iteration: &Linear) -> Linear {
        let (staged, bytes) = (self.memory.operands[operand], self.route(operand).bytes);
        let within = &(position * staged.side_stride) + &(iteration * staged.loop_stride);
        &(&(stage * (self.memory.stage_bytes / bytes)) + &within) + staged.start
    }

    /// The offsets in the streamed loop and those inside it, at an iteration of a stage.
    fn in_strip(&self, b: &mut Builder, iteration: &Linear) -> Vec<Linear> {
        b.unravel(iteration, &[vec![self.shape.strip.into()], counts(&self.problem.inner)].concat())
    }

    /// The counters of those loops, in the strip that starts at `first`.
    pub fn counters(&self, b: &mut Builder, first: &Linear, iteration: &Linear) -> Vec<(Var, Linear)> {
        let (mut offsets, problem) = (self.in_strip(b, iteration), self.problem);
        offsets[0] = &offsets[0] + first;
        [problem.streamed().0].into_iter().chain(&problem.inner).zip(&offsets).map(|(range, at)| range.at(at)).collect()
    }

    pub fn route(&self, operand: usize) -> &Route {
        &self.problem.plan.arrangement.routes[operand]
    }

    /// A cursor for each operand, where the outer loops are at these offsets.
    pub fn cursors(&self, b: &mut Builder, outer: &[Linear], strip: Strip) -> Vec<Cursor> {
        let cursor = |(operand, source): (usize, &Source)| {
            let ragged = self.problem.plan.form.ragged.as_ref().filter(|_| strip.is_masked);
            let is_whole =
                ragged.is_none_or(|ragged| ragged.is_window && self.route(operand).side != Some(ragged.side));
            let is_wide = if is_whole { source.is_wide } else { Truth::Known(false) };
            let [wide, narrow] = [true, false].map(|is_wide| self.deal(b, operand, is_wide));
            let (at, line) = (b.select(is_wide, &wide.at, &narrow.at), b.select(is_wide, &wide.line, &narrow.line));
            let fixed = [&self.batch[..], outer, std::slice::from_ref(strip.first)].concat();
            let start = source.distance(b, self.problem.batch.iter().chain(&self.problem.loops), &fixed);
            let index = &(&source.base + &start) + &self.distance(b, operand, &at, &line);
            Cursor { is_wide, at, line, index }
        };
        self.problem.sources.iter().enumerate().map(cursor).collect()
    }

    /// The cursors this many iterations of the streamed loop further on.
    pub fn advanced(&self, b: &mut Builder, cursors: &[Cursor], iterations: &Linear) -> Vec<Cursor> {
        let advance = |(cursor, source): (&Cursor, &Source)| {
            let distance = source.distance(b, [self.problem.streamed().0], std::slice::from_ref(iterations));
            Cursor { index: &cursor.index + &distance, ..cursor.clone() }
        };
        cursors.iter().zip(&self.problem.sources).map(advance).collect()
    }

    /// Starts the copies of a strip, as one group.
    pub fn fill(&self, b: &mut Builder, stage: &Linear, cursors: &[Cursor], strip: Strip) -> Result<()> {
        for (operand, cursor) in cursors.iter().enumerate() {
            b.branch(cursor.is_wide, &[], |b, is_wide| {
                let deal = self.deal(b, operand, is_wide);
                self.copy(b, &deal, cursor, stage, strip).map(|()| Vec::new())
            })?;
        }
        CopyCommit::build(&mut b.rw);
        Ok(())
    }

    fn deal(&self, b: &mut Builder, operand: usize, is_wide: bool) -> Deal {
        let (route, staged, threads) = (self.route(operand), self.memory.operands[operand], self.shape.threads());
        let width = if is_wide { VECTOR_BYTES / route.bytes } else { 1 };
        let [along, across] = route.line_first(staged.length, staged.depth);
        let is_transposed = self.shape.unit == Unit::Scalar && route.along_loop && route.side.is_some();
        let most = if is_transposed { TRANSPOSING_LANES } else { threads };
        let lanes = (((along + width - 1) / width) as u64).next_power_of_two().min(most as u64) as i64;
        let (mut line, lane) = match lanes == threads {
            true => (0.into(), self.thread.clone()),
            false => (b.divide(&self.thread, &lanes.into()), b.modulo(&self.thread, &lanes.into())),
        };
        let padded = staged.side_stride.max(staged.loop_stride) * route.bytes;
        if is_wide && 2 * lanes * VECTOR_BYTES == BANKS * BANK_BYTES && padded == (lanes + 1) * VECTOR_BYTES {
            // Two such lines fill the banks between them if they are four apart.
            let bits = b.unravel(&line, &[threads, 4, 2].map(Linear::from));
            line = &(&(&bits[0] * 8) + &bits[1]) + &(&bits[2] * 4);
        }
        Deal { operand, width, along, across, lanes, at: &lane * width, line }
    }

    /// How far a piece is in the source from the start of its strip.
    fn distance(&self, b: &mut Builder, operand: usize, at: &Linear, line: &Linear) -> Linear {
        let (problem, route) = (self.problem, self.route(operand));
        let (source, [position, iteration]) = (&problem.sources[operand], route.line_first(at, line));
        let offsets = self.in_strip(b, iteration);
        let in_loops = source.distance(b, [problem.streamed().0].into_iter().chain(&problem.inner), &offsets);
        let Some(window) = route.side.map(|side| &self.windows[side]) else { return in_loops };
        let offsets = window.offsets(b, position);
        &in_loops + &source.distance(b, window.ranges, &offsets)
    }

    fn copy(&self, b: &mut Builder, deal: &Deal, cursor: &Cursor, stage: &Linear, strip: Strip) -> Result<()> {
        let (problem, route) = (self.problem, self.route(deal.operand));
        let iterations = &b.min(strip.left, &self.shape.strip.into()) * problem.plan.arrangement.unrolled;
        let window = route.side.map(|side| &self.windows[side]);
        let positions =
            window.map_or(1.into(), |window| b.min(&window.left, &self.memory.operands[deal.operand].length.into()));
        let [along_left, across_left] = route.line_first(positions, iterations);
        let is_masked = strip.is_masked && route.packing == Packing::Never;
        let mask = is_masked.then(|| problem.plan.form.reads(route.side).to_expr(&Formula::always())).transpose()?;
        let shared = self.shared_as(b, (route.element, route.bytes)).memref;
        let own = self.distance(b, deal.operand, &deal.at, &deal.line);

        let (length, lines) = (deal.lanes * deal.width, self.shape.threads() / deal.lanes);
        for (piece, round) in
            iproduct!((0..deal.along).step_by(length as usize), (0..deal.across).step_by(lines as usize))
        {
            let (at, line) = (&cursor.at + piece, &cursor.line + round);
            let [in_line, in_stage] =
                [(&at, piece + length, deal.along), (&line, round + lines, deal.across)].map(|(index, end, size)| {
                    if end <= size { Truth::Known(true) } else { b.compare(index, Comparison::Below, &size.into()) }
                });
            let mut is_wanted = has_line(b, (&at, &along_left), (&cursor.line, round, &across_left));
            let [position, iteration] = route.line_first(&at, &line);
            if let Some(mask) = &mask {
                let mut locals = self.counters(b, strip.first, iteration);
                locals.extend(window.map(|window| window.locals(b, position)).unwrap_or_default());
                let has_iteration = b.truth(mask, &locals);
                is_wanted = b.and(is_wanted, has_iteration);
            }
            let further = &self.distance(b, deal.operand, &(&deal.at + piece), &(&deal.line + round)) - &own;
            let further = b.value(&further);
            let valid = b.select(is_wanted, &deal.width.into(), &0.into());
            let indices =
                [&cursor.index + &b.linear(further), self.staged(deal.operand, stage, position, iteration), valid];
            let ([from, to, valid], is_inside) = (indices.map(|index| b.value(&index)), b.and(in_line, in_stage));
            b.when(is_inside, |b| -> Result<()> {
                CopyAsync::build(
                    &mut b.rw,
                    problem.sources[deal.operand].memref,
                    &[from],
                    shared,
                    &[to],
                    deal.width,
                    Some(valid),
                );
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// `at < along && line + round < across`, for numbers that are small. A thread's rounds share all but one comparison.
fn has_line(b: &mut Builder, (at, along): (&Linear, &Linear), (line, round, across): (&Linear, i64, &Linear)) -> Truth {
    let [at, along, lines] = [at, along, &(across - line)].map(|index| b.value_as(index, Type::I32));
    let [none, round] = [0, round].map(|number| b.constant(Attr::int(&b.rw, number, Type::I32)));
    let is_along = arith::CmpI::emit(&mut b.rw, CmpIPredicate::Slt, at, along);
    let lines = arith::Select::emit(&mut b.rw, is_along, lines, none);
    Truth::Computed(arith::CmpI::emit(&mut b.rw, CmpIPredicate::Sgt, lines, round))
}
