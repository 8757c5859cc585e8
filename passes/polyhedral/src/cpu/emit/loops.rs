//! Loops that take one iteration at a time, several rows, or several vectors.

use itertools::Itertools;
use terrace_base::arith;
use terrace_core::prelude::{Attr, AttrKind};

use super::lanes::{self, Frame, Lanes, Place};
use super::{Bounds, Clamp, Emitter};
use crate::cpu::tree::{self, Loop, Mode, Node, Run, Span};
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::{Comparison, Expr, Result, Var};

/// A loop of fewer vectors is not worth one more to align it.
const LEAST_ALIGNED_VECTORS: i64 = 8;

/// A loop over `first..end` that LLVM leaves as it is: it is unrolled already, or has few iterations.
pub(super) fn finished_loop(
    b: &mut Builder,
    range: (&Linear, &Linear),
    step: i64,
    body: impl FnOnce(&mut Builder, Linear) -> Result<()>,
) -> Result<()> {
    if (range.1 - range.0).as_constant().is_some_and(|count| count <= 0) {
        return Ok(());
    }
    let text = "#llvm.loop_annotation<vectorize = <disable = true>, unroll = <disable = true>>";
    b.fold(range, &step.into(), &[], |b, counter, _| {
        let annotation = Attr::new(&b.rw, AttrKind::Opaque(text.into()));
        let op = counter.terms[0].0.arg_owner(&b.rw);
        op.into_iter().for_each(|op| op.set_attr(&mut b.rw, "loop_annotation", annotation));
        body(b, counter).map(|()| Vec::new())
    })
    .map(drop)
}

impl Bounds {
    /// Where the whole groups of `step` values end.
    pub(super) fn end_of_whole(&self, b: &mut Builder, step: i64) -> Linear {
        let count = b.max(&self.count(), &0.into());
        &self.first + &(&b.divide(&count, &step.into()) * step)
    }
}

impl Emitter<'_> {
    /// What the clamps leave of a span.
    pub(super) fn bounds(&self, b: &mut Builder, counter: Var, span: &Span, place: &Place) -> Bounds {
        let Bounds { mut first, mut last } = Bounds::of(b, span, &place.locals);
        for clamp in self.clamps.iter().filter(|clamp| clamp.counter == counter) {
            let skews = clamp.skews.iter().map(|&(var, factor)| &b.index(&Expr::Var(var), &place.locals) * factor);
            let skew = skews.fold(Linear::from(0), |sum, skew| &sum + &skew);
            clamp.first.iter().for_each(|bound| first = b.max(&first, &(bound - &skew)));
            clamp.last.iter().for_each(|bound| last = b.min(&last, &(bound - &skew)));
        }
        Bounds { first, last }
    }

    pub(super) fn emit_loop(&mut self, b: &mut Builder, this: &Loop, frame: &Frame) -> Result<()> {
        let bounds = self.bounds(b, this.counter, &this.span, &frame.places[0]);
        self.over(b, this, &bounds, frame)
    }

    fn over(&mut self, b: &mut Builder, this: &Loop, bounds: &Bounds, frame: &Frame) -> Result<()> {
        let end = &bounds.last + 1;
        match this.mode {
            Mode::Serial => self.holding(b, this, bounds, frame, |emitter, b| {
                b.repeat((&bounds.first, &bounds.last), 1, |b, value| {
                    emitter.body(b, this, &frame.with(this.counter, &value))
                })
            }),
            Mode::Jam(rows) => {
                let middle = bounds.end_of_whole(b, rows);
                finished_loop(b, (&bounds.first, &middle), rows, |b, first| self.jammed(b, this, &first, frame))?;
                finished_loop(b, (&middle, &end), 1, |b, value| self.body(b, this, &frame.with(this.counter, &value)))
            }
            Mode::Vector { lanes: count, copies, masks } => {
                let lanes = Lanes { counter: this.counter, count };
                let bounds = &if masks { self.align(b, this, bounds, frame, lanes)? } else { bounds.clone() };
                let middle = bounds.end_of_whole(b, count * copies);
                let vectors_end = if masks { end.clone() } else { bounds.end_of_whole(b, count) };
                let in_vectors = Bounds { first: bounds.first.clone(), last: &vectors_end + -1 };
                self.reducing(b, this, &in_vectors, &frame.vectors(lanes, &bounds.first, copies), |emitter, b| {
                    finished_loop(b, (&bounds.first, &middle), count * copies, |b, first| {
                        emitter.body(b, this, &frame.vectors(lanes, &first, copies))
                    })?;
                    finished_loop(b, (&middle, &vectors_end), count, |b, first| {
                        let single = frame.vectors(lanes, &first, 1);
                        let single = if masks { single.masked(b, bounds, false) } else { single };
                        emitter.body(b, this, &single)
                    })
                })?;
                finished_loop(b, (&vectors_end, &end), 1, |b, value| {
                    self.body(b, this, &frame.with(this.counter, &value))
                })
            }
        }
    }

    /// Runs the iterations in front of the first whose store starts a vector in memory, and gives the others: a vector
    /// that straddles two cache lines costs as much as two. Not for a reduction, whose order would then depend on addresses.
    fn align(&mut self, b: &mut Builder, this: &Loop, bounds: &Bounds, frame: &Frame, lanes: Lanes) -> Result<Bounds> {
        let mut elements = tree::runs(&this.body).into_iter().flat_map(Run::elements);
        let stored = elements.find(|(access, element)| {
            access.writes
                && self.model.arrays[access.array].memref().is_some()
                && self.is_dense_along(b, element, lanes.counter)
        });
        let is_long = this.span.length().is_none_or(|length| length >= LEAST_ALIGNED_VECTORS * lanes.count);
        let Some((_, element)) = stored.filter(|_| is_long && this.held.is_empty() && this.is_innermost()) else {
            return Ok(bounds.clone());
        };
        let position = self.position_in_memory(b, &element, &frame.places[0].with(lanes.counter, &bounds.first));
        let ahead = b.modulo(&(&position * -1), &lanes.count.into());
        let is_long = b.compare(&(LEAST_ALIGNED_VECTORS * lanes.count).into(), Comparison::AtMost, &bounds.count());
        let head = Bounds::counted(&bounds.first, &b.select(is_long, &ahead, &0.into()));
        let runs = head.is_inhabited(b);
        b.when(runs, |b| {
            let first = frame.vectors(lanes, &head.first, 1).masked(b, &head, false);
            self.body(b, this, &first)
        })?;
        Ok(Bounds { first: &head.last + 1, last: bounds.last.clone() })
    }

    fn body(&mut self, b: &mut Builder, this: &Loop, frame: &Frame) -> Result<()> {
        self.with_privates(b, &this.privates, frame, |emitter, b| emitter.nodes(b, &this.body, frame))
    }

    /// Some rows from `first`. Where their inner loops differ, they share the iterations that all of them have; each
    /// runs the others alone, before and after.
    fn jammed(&mut self, b: &mut Builder, this: &Loop, first: &Linear, frame: &Frame) -> Result<()> {
        let (mut together, lag) = (frame.rows(this.counter, first, this.step()), this.lag.unwrap_or(0));
        let [Node::Loop(inner)] = &this.body[..] else { return self.body(b, this, &together) };
        (0..).zip(&mut together.places).for_each(|(row, place)| place.delay = lag * row);
        let mut each = Vec::new();
        for place in &together.places {
            let Bounds { first, last } = self.bounds(b, inner.counter, &inner.span, place);
            each.push(Bounds { first: &first + place.delay, last: &last + place.delay });
        }
        if lag == 0 && each.iter().all_equal() {
            return self.body(b, this, &together);
        }
        let start = each.iter().fold(each[0].first.clone(), |start, own| b.max(&start, &own.first));
        let stop = each.iter().fold(each[0].last.clone(), |stop, own| b.min(&stop, &own.last));
        let shared = Bounds { last: b.max(&stop, &(&start + -1)), first: start };

        let alone = |emitter: &mut Self, b: &mut Builder, from: Option<Linear>, to: Option<Linear>| {
            let [from, to] = [from, to].map(|bound| Some(&bound? + &(first * lag)));
            let clamp = Clamp { counter: inner.counter, first: from, last: to, skews: vec![(this.counter, lag)] };
            finished_loop(b, (first, &(first + this.step())), 1, |b, row| {
                emitter.clamped([clamp], |emitter| emitter.body(b, this, &frame.with(this.counter, &row)))
            })
        };
        if lag > 0 || !each.iter().map(|own| &own.first).all_equal() {
            alone(self, b, None, Some(&shared.first + -1))?;
        }
        self.over(b, inner, &shared, &together)?;
        alone(self, b, Some(&shared.last + 1), None)
    }

    /// Runs `emit` with the loop's held elements in registers.
    fn holding(
        &mut self,
        b: &mut Builder,
        this: &Loop,
        bounds: &Bounds,
        frame: &Frame,
        emit: impl FnOnce(&mut Self, &mut Builder) -> Result<()>,
    ) -> Result<()> {
        let held =
            this.held.iter().map(|held| &held.element).filter(|element| !self.model.arrays[element.array].is_scalar());
        let held = held.cartesian_product(&frame.places).collect_vec();
        if held.is_empty() {
            return emit(self, b);
        }
        let runs = bounds.is_inhabited(b);
        b.when(runs, |b| {
            let (before, mut cells) = (self.cells.len(), Vec::new());
            for &(element, place) in &held {
                let value = self.load_now(b, element, frame, place);
                let cell = self.add_cell(b, element, frame, place, None);
                cell.set(b, value);
                cells.push(cell);
            }
            emit(self, b)?;
            // Of several places with one element, the last one's cell has hidden the others, and is stored last.
            self.cells.truncate(before);
            for (&(element, place), cell) in held.iter().zip(cells) {
                let value = cell.get(b);
                self.store_now(b, element, frame, place, value);
            }
            Ok(())
        })
    }

    /// Runs `emit` with partial results in each lane of `frame`, and then adds them to their elements.
    fn reducing(
        &mut self,
        b: &mut Builder,
        this: &Loop,
        bounds: &Bounds,
        frame: &Frame,
        emit: impl FnOnce(&mut Self, &mut Builder) -> Result<()>,
    ) -> Result<()> {
        let (Some(Lanes { count, .. }), false) = (frame.lanes, this.held.is_empty()) else { return emit(self, b) };
        let runs = bounds.is_inhabited(b);
        b.when(runs, |b| {
            let (before, mut partials) = (self.cells.len(), Vec::new());
            for (element, operation) in this.held.iter().filter_map(|held| Some((&held.element, held.reduction?))) {
                let identity = operation.identity(self.model.arrays[element.array].element, &b.rw);
                let identity = b.constant(identity.expect("only an operation with an identity may be reordered"));
                for copies in frame.places.chunk_by(|_, next| next.copy > 0) {
                    let cells = copies
                        .iter()
                        .map(|place| self.add_cell(b, element, frame, place, Some(place.copy)))
                        .collect_vec();
                    cells.iter().for_each(|cell| cell.set(b, identity));
                    partials.push((element, operation.kind, &copies[0], cells));
                }
            }
            emit(self, b)?;
            self.cells.truncate(before);
            let scalar = Frame::scalar();
            for (element, kind, place, cells) in partials {
                let vectors = cells.iter().map(|cell| cell.get(b)).collect_vec();
                let Some(all) = vectors.into_iter().tree_reduce(|x, y| arith::combine(&mut b.rw, kind, x, y)) else {
                    continue;
                };
                let (old, new) =
                    (self.load_now(b, element, &scalar, place), lanes::reduce(&mut b.rw, kind, all, count));
                let total = arith::combine(&mut b.rw, kind, old, new);
                self.store_now(b, element, &scalar, place, total);
            }
            Ok(())
        })
    }
}
