//! Makes the IR for a tree of loops.

mod contraction;
mod functions;
mod lanes;
mod loops;
mod memory;
mod statement;
mod tasks;
mod tiles;

use rustc_hash::FxHashMap;
use terrace_base::mixed::{self, Mixed};
use terrace_base::{func, memref};
use terrace_core::prelude::{Mapping, Type, Value};

use super::processor::Processor;
use super::tree::{Element, Node, Span, Strips};
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Result, Var};
use crate::model::{ArrayId, Model, Origin};
use lanes::Frame;
use memory::Cell;

/// Buffers start at a cache line, so that no vector in them straddles two.
const ALIGNMENT: i64 = 64;
/// A temporary with more elements than this goes on the heap.
const MOST_STACK_ELEMENTS: i64 = 1024;
/// The most that the temporaries of a strip take, unless one iteration needs more.
const MOST_EXPANDED_ELEMENTS: i64 = 1 << 21;

pub struct Emitter<'a> {
    model: &'a Model,
    processor: &'a Processor,
    /// The copies, made in front of the nests, of the invariant values that are defined inside them.
    invariants: &'a Mapping,
    /// The function that says how many threads there are, if the program leaves its name to it.
    thread_count: Option<func::Func>,
    homes: FxHashMap<ArrayId, Value>,
    /// The elements that are in registers at the insertion point. A later one hides an earlier one.
    cells: Vec<Cell>,
    clamps: Vec<Clamp>,
    /// The buffers that have room for all lanes, and get those that are masked off as well.
    padded: Vec<ArrayId>,
}

/// `first..=last`, which is empty if `last < first`.
#[derive(Clone, PartialEq)]
struct Bounds {
    first: Linear,
    last: Linear,
}

/// Confines a loop, so that its counter plus the multiples of other counters that `skews` lists is within bounds.
#[derive(Clone)]
struct Clamp {
    counter: Var,
    first: Option<Linear>,
    last: Option<Linear>,
    skews: Vec<(Var, i64)>,
}

impl Bounds {
    fn counted(first: &Linear, count: &Linear) -> Self {
        Self { first: first.clone(), last: &(first + count) + -1 }
    }

    fn count(&self) -> Linear {
        &(&self.last - &self.first) + 1
    }

    fn is_inhabited(&self, b: &mut Builder) -> Truth {
        b.compare(&self.first, Comparison::AtMost, &self.last)
    }

    fn of(b: &mut Builder, span: &Span, locals: &[(Var, Linear)]) -> Self {
        let (first, last, exists) =
            (b.index(&span.first, locals), b.index(&span.last, locals), b.truth(&span.condition, locals));
        Self { last: b.select(exists, &last, &(&first + -1)), first }
    }

    /// Runs `body` on one piece of at most `size` values after another.
    fn in_pieces(
        &self,
        b: &mut Builder,
        size: &Linear,
        mut body: impl FnMut(&mut Builder, Bounds) -> Result<()>,
    ) -> Result<()> {
        b.fold((&self.first, &(&self.last + 1)), size, &[], |b, first, _| {
            let last = b.min(&(&(&first + size) + -1), &self.last);
            body(b, Bounds { first, last }).map(|()| Vec::new())
        })
        .map(drop)
    }

    /// The `index`th of `count` nearly equal parts, whose lengths are multiples of `unit` but for the last.
    fn part(&self, b: &mut Builder, index: &Linear, count: &Linear, unit: i64) -> Self {
        let units = ceil_div(b, &self.count(), &unit.into());
        let [first, end] = [index, &(index + 1)].map(|index| {
            let before = b.multiply(&units, index);
            &self.first + &(&b.divide(&before, count) * unit)
        });
        Self { first, last: b.min(&(&end + -1), &self.last) }
    }
}

impl Clamp {
    fn new(counter: Var, bounds: &Bounds) -> Self {
        Self { counter, first: Some(bounds.first.clone()), last: Some(bounds.last.clone()), skews: Vec::new() }
    }
}

fn ceil_div(b: &mut Builder, dividend: &Linear, divisor: &Linear) -> Linear {
    b.divide(&(&(dividend + divisor) + -1), divisor)
}

/// `value`, but no more than `most` and then no less than `least`.
fn within(b: &mut Builder, value: &Linear, least: i64, most: &Linear) -> Linear {
    let capped = b.min(value, most);
    b.max(&capped, &least.into())
}

impl<'a> Emitter<'a> {
    pub fn new(
        (model, processor): (&'a Model, &'a Processor),
        invariants: &'a Mapping,
        homes: FxHashMap<ArrayId, Value>,
        thread_count: Option<func::Func>,
    ) -> Self {
        Self {
            model,
            processor,
            invariants,
            thread_count,
            homes,
            cells: Vec::new(),
            clamps: Vec::new(),
            padded: Vec::new(),
        }
    }

    /// Emits a region, which has `temporaries` of its own, and returns the final values of `results` among them.
    pub fn region(
        &mut self,
        b: &mut Builder,
        nodes: &[Node],
        temporaries: &[ArrayId],
        results: &[ArrayId],
    ) -> Result<Vec<Value>> {
        let (frame, element) = (Frame::scalar(), |&array| Element { array, subscripts: Vec::new() });
        self.with_privates(b, &temporaries.iter().map(element).collect::<Vec<_>>(), &frame, |this, b| {
            this.nodes(b, nodes, &frame)?;
            Ok(results.iter().map(|array| this.load_now(b, &element(array), &frame, &frame.places[0])).collect())
        })
    }

    fn nodes(&mut self, b: &mut Builder, nodes: &[Node], frame: &Frame) -> Result<()> {
        for neighbours in nodes.chunk_by(|a, b| matches!((a, b), (Node::Run(_), Node::Run(_)))) {
            match &neighbours[0] {
                Node::Run(_) => self.statements(b, &super::tree::runs(neighbours), frame)?,
                Node::Loop(inner) => self.emit_loop(b, inner, frame)?,
                Node::Tasks(tasks) => self.tasks(b, tasks, frame)?,
                Node::Tiles(tiles) => self.tiles(b, tiles, frame)?,
                Node::Contraction(product) => self.contraction(b, product, frame)?,
                Node::Strips(strips) => self.strips(b, strips, frame)?,
            }
        }
        Ok(())
    }

    fn strips(&mut self, b: &mut Builder, strips: &Strips, frame: &Frame) -> Result<()> {
        let mut size = Linear::from(strips.size);
        if let Some((_, length)) = &strips.shrinking {
            let length = b.index(length, frame.locals());
            let length = b.max(&length, &1.into());
            let fit = b.divide(&MOST_EXPANDED_ELEMENTS.into(), &length);
            size = within(b, &fit, 1, &size);
        }
        self.bounds(b, strips.first, &strips.span, &frame.places[0]).in_pieces(b, &size, |b, strip| {
            let clamps = strips.counters.iter().map(|&counter| Clamp::new(counter, &strip));
            let inside = frame.with(strips.first, &strip.first);
            let inside = strips.shrinking.iter().fold(inside, |inside, (last, _)| inside.with(*last, &strip.last));
            self.clamped(clamps, |this| {
                this.with_privates(b, &strips.privates, &inside, |this, b| this.nodes(b, &strips.body, &inside))
            })
        })
    }

    fn clamped<R>(&mut self, clamps: impl IntoIterator<Item = Clamp>, emit: impl FnOnce(&mut Self) -> R) -> R {
        let before = self.clamps.len();
        self.clamps.extend(clamps);
        let result = emit(self);
        self.clamps.truncate(before);
        result
    }

    /// Runs `emit` with room for the temporaries at each place of the frame.
    fn with_privates<R>(
        &mut self,
        b: &mut Builder,
        privates: &[Element],
        frame: &Frame,
        emit: impl FnOnce(&mut Self, &mut Builder) -> Result<R>,
    ) -> Result<R> {
        let (before, mut buffers) = (self.cells.len(), Vec::new());
        for private in privates {
            let array = &self.model.arrays[private.array];
            match &array.origin {
                Origin::Temporary { shape, .. } if !shape.is_empty() => {
                    let sizes = shape
                        .iter()
                        .map(|size| Ok(b.index(&size.to_expr()?, frame.locals())))
                        .collect::<Result<Vec<_>>>()?;
                    buffers.push((private.array, sizes));
                }
                _ => frame.places.iter().for_each(|place| _ = self.add_cell(b, private, frame, place, None)),
            }
        }
        let result = self.with_buffers(b, &buffers, emit);
        self.cells.truncate(before);
        result
    }

    /// Runs `emit` with a new buffer of these sizes for each array.
    fn with_buffers<R>(
        &mut self,
        b: &mut Builder,
        buffers: &[(ArrayId, Vec<Linear>)],
        emit: impl FnOnce(&mut Self, &mut Builder) -> Result<R>,
    ) -> Result<R> {
        let mut on_heap = Vec::new();
        for (array, sizes) in buffers {
            let size = |size: &Linear| {
                let size = b.max(size, &0.into());
                size.as_constant().map_or_else(|| Mixed::Dynamic(b.value(&size)), Mixed::Static)
            };
            let (shape, dynamic) = mixed::split(&sizes.iter().map(size).collect::<Vec<_>>());
            let ty = Type::memref(&b.rw, &shape, self.model.arrays[*array].element);
            let buffer = if ty.element_count(&b.rw).is_some_and(|count| count <= MOST_STACK_ELEMENTS) {
                memref::Alloca::build(&mut b.rw, &[], &[], ty, Some(ALIGNMENT)).result(&b.rw)
            } else {
                on_heap.push(memref::Alloc::build(&mut b.rw, &dynamic, &[], ty, Some(ALIGNMENT)).result(&b.rw));
                on_heap[on_heap.len() - 1]
            };
            self.homes.insert(*array, buffer);
        }
        let result = emit(self, b);
        on_heap.into_iter().for_each(|buffer| _ = memref::Dealloc::build(&mut b.rw, buffer));
        result
    }
}
