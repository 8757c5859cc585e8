//! Moves a box of cells between an array and shared memory.

use itertools::Itertools;
use terrace_base::{arith, memref};
use terrace_core::prelude::{Attr, Value};
use terrace_ptx as ptx;

use super::tasks::Task;
use crate::emit::jam::Slot;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Extent, Formula, Result, Term, Var};
use crate::kernel::device::{Device, WARP};
use crate::model::ArrayId;

/// The most elements that a thread moves in straight-line code.
const BATCH: i64 = 16;

pub struct Copy<'a> {
    pub array: ArrayId,
    /// The coordinates of a cell, and their ranges. Neighbours along the last are neighbours in the array.
    pub cell: &'a [Var],
    pub region: &'a [Extent],
    /// The cells that move, the element that each holds, and its place in the buffer.
    pub wanted: &'a Formula,
    pub subscripts: &'a [Option<Term>],
    pub buffer: Value,
    pub offset: &'a Term,
}

#[derive(Clone, std::marker::Copy, PartialEq, Eq)]
pub enum Way {
    /// The cells are there after [`Mover::arrive`] and a barrier.
    In,
    /// Like `In`, and each cell gets one over its element.
    InInverted,
    Out,
}

/// The condition for moving an element, and its place in the array and in the buffer.
type Move = (Truth, [(Value, Vec<Value>); 2]);

pub struct Mover<'a> {
    pub homes: &'a Homes<'a>,
    pub task: &'a Task,
    pub device: &'a Device,
}

/// The cell is in the box.
pub fn inside(cell: &[Var], region: &[Extent]) -> Formula {
    Formula::all(cell.iter().zip(region).map(|(&var, extent)| Term::from(var).within(&extent.start, extent.length)))
}

pub fn reciprocal(b: &mut Builder, value: Value) -> Value {
    let one = b.constant(Attr::float(&b.rw, 1.0, value.ty(&b.rw)));
    arith::DivF::emit(&mut b.rw, one, value)
}

impl Mover<'_> {
    fn has_async_copies(&self) -> bool {
        self.device.capability >= 80
    }

    /// Waits for this thread's copies in.
    pub fn arrive(&self, b: &mut Builder) {
        if self.has_async_copies() {
            ptx::CopyCommit::build(&mut b.rw);
            ptx::CopyWait::build(&mut b.rw, 0);
        }
    }

    /// Like [`copy`](Self::copy), with a version that tests nothing for when all cells are wanted.
    pub fn copy_in_versions(&self, b: &mut Builder, copy: &Copy, way: Way, known: &Formula) -> Result<()> {
        let whole = known.where_covered(std::slice::from_ref(copy.wanted), &inside(copy.cell, copy.region), copy.cell);
        let is_whole = b.formula(&whole, known)?;
        b.branch(is_whole, &[], |b, is_whole| {
            self.copy(b, copy, way, if is_whole { &whole } else { known }).map(|()| Vec::new())
        })?;
        Ok(())
    }

    pub fn copy(&self, b: &mut Builder, copy: &Copy, way: Way, known: &Formula) -> Result<()> {
        let known = known & &inside(copy.cell, copy.region);
        if (&known & copy.wanted).is_never()? {
            return Ok(());
        }
        let (wanted, offset) = (copy.wanted.to_expr(&known)?, copy.offset.to_expr()?);
        let target = self.homes.target(copy.array, copy.subscripts, 1)?;
        let threads = spread(self.task.threads, copy.region);
        let repeats = copy.region.iter().zip(&threads).map(|(extent, n)| (extent.length + n - 1) / n).collect_vec();
        // The loop that remains takes the outer axis in equal parts.
        let inner: i64 = repeats.iter().skip(1).product();
        let outer = repeats.first().copied().unwrap_or(1);
        let unrolled = (1..=outer).rfind(|count| outer % count == 0 && count * inner <= BATCH).unwrap_or(1);
        let batch = repeats.iter().enumerate().map(|(axis, &count)| 0..if axis == 0 { unrolled } else { count });
        let batch = batch.multi_cartesian_product().collect_vec();

        let takes_part = b.compare(&self.task.thread, Comparison::Below, &threads.iter().product::<i64>().into());
        b.when(takes_part, |b| {
            let ids = b.unravel(&self.task.thread, &threads.iter().map(|&count| count.into()).collect_vec());
            let starts: Vec<_> = copy.region.iter().map(|extent| b.term(&extent.start)).try_collect()?;
            b.rolled((&0.into(), &(outer / unrolled - 1).into()), |b, round| {
                let mut moves = Vec::new();
                for steps in &batch {
                    let (mut slot, mut is_moved) = (Slot::default(), Truth::Known(true));
                    for (axis, extent) in copy.region.iter().enumerate() {
                        let step = if axis == 0 { &(&round * unrolled) + steps[0] } else { steps[axis].into() };
                        let place = &ids[axis] + &(&step * threads[axis]);
                        if extent.length % threads[axis] != 0 {
                            let fits = b.compare(&place, Comparison::Below, &extent.length.into());
                            is_moved = b.and(is_moved, fits);
                        }
                        slot.locals.push((copy.cell[axis], &starts[axis] + &place));
                    }
                    let is_wanted = b.truth(&wanted, &slot.locals);
                    let (far, near) = (target.addresses(b, &[slot.clone()]).remove(0), b.index(&offset, &slot.locals));
                    let ends = [(target.buffer.memref, b.values(&far)), (copy.buffer, b.values(&[near]))];
                    moves.push((b.and(is_moved, is_wanted), ends));
                }
                self.make(b, &moves, way)
            })
        })
    }

    fn make(&self, b: &mut Builder, moves: &[Move], way: Way) -> Result<()> {
        let buffer = moves[0].1[1].0.ty(&b.rw);
        if way == Way::In && self.has_async_copies() && matches!(ptx::element_bytes(buffer, &b.rw), Some(4 | 8)) {
            return moves.iter().try_for_each(|(condition, [far, near])| {
                b.when(*condition, |b| {
                    ptx::CopyAsync::build(&mut b.rw, far.0, &far.1, near.0, &near.1, 1, None);
                    Ok(())
                })
            });
        }
        // All loads come first, to be in flight together.
        let (from, ty) = (usize::from(way == Way::Out), memref::type_of(moves[0].1[1].0, &b.rw).element);
        let mut values = Vec::new();
        for (condition, ends) in moves {
            values.extend(b.branch(*condition, &[ty], |b, holds| -> Result<_> {
                Ok(vec![if holds { memref::load(&mut b.rw, ends[from].0, &ends[from].1) } else { b.zero(ty) }])
            })?);
        }
        moves.iter().zip(values).try_for_each(|((condition, ends), value)| {
            b.when(*condition, |b| {
                let value = if way == Way::InInverted { reciprocal(b, value) } else { value };
                memref::store(&mut b.rw, value, ends[1 - from].0, &ends[1 - from].1);
                Ok(())
            })
        })
    }
}

/// How many threads go along each axis: a warp along the last, the rest along the others, and any still left along the
/// last again.
fn spread(threads: i64, region: &[Extent]) -> Vec<i64> {
    let (mut along, mut left) = (vec![1; region.len()], threads);
    let axes = (0..region.len()).rev();
    for (axis, most) in axes
        .clone()
        .take(1)
        .map(|axis| (axis, WARP))
        .chain(axes.clone().skip(1).chain(axes).map(|axis| (axis, threads)))
    {
        while left > 1 && along[axis] < region[axis].length.min(most) {
            along[axis] *= 2;
            left /= 2;
        }
    }
    along
}
