//! The loops around a micro-kernel.
//!
//! A thread takes a tile of the points. For each block of iterations it packs the tile's columns into panels that fill
//! half of the second cache, and then takes a few rows at a time, whose operands stay in the first, across all panels.

use itertools::Itertools;

use super::lanes::{Frame, Lanes, Place};
use super::loops::finished_loop;
use super::tasks::{capped_product, parallel};
use super::{Bounds, Clamp, Emitter, ceil_div, within};
use crate::cpu::contraction::{Contraction, Range, Shape};
use crate::cpu::packing::Packing;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Result};

/// The most columns of a tile, in panels.
const MOST_PANELS: i64 = 16;
/// Packing the columns has to be spread over this many micro-kernels.
const LEAST_ROW_GROUPS: i64 = 8;
/// Bounds the buffers that hold a temporary for each point of a tile.
const MOST_ROW_GROUPS_WITH_SCRATCH: i64 = 48;

/// What is known about a contraction once its sizes are.
struct Sized<'a> {
    product: &'a Contraction,
    has_loop: Truth,
    loops: Vec<Bounds>,
    /// The iterations of the outermost loop in a block, and how many blocks there are.
    block: Linear,
    blocks: Linear,
}

impl Shape {
    fn width(self) -> i64 {
        self.vectors * self.lanes
    }

    /// The rows as the lanes of a vector.
    fn row_lanes(self) -> i64 {
        (self.rows as u64).next_power_of_two() as i64
    }
}

impl Emitter<'_> {
    pub(super) fn contraction(&mut self, b: &mut Builder, product: &Contraction, frame: &Frame) -> Result<()> {
        let runs = b.truth(&product.runs, frame.locals());
        b.when(runs, |b| {
            let (shape, one) = (product.shape, Linear::from(1));
            let mut bounds = |range: &Range| Bounds::of(b, &range.span, frame.locals());
            let (rows, columns) = (bounds(&product.rows), bounds(&product.columns));
            let batch = product.batch.iter().map(&mut bounds).collect_vec();
            let (sized, depth) = self.sized(b, product, frame);

            let packed = product.column_packing.iter().flat_map(|packing| &packing.buffers);
            let bytes: i64 = packed.map(|&buffer| self.model.arrays[buffer].element_bytes).sum();
            let panel_bytes = &depth * (bytes * shape.width());
            let fit = b.divide(&(self.processor.l2_bytes / 2).into(), &panel_bytes);
            let (fit, panels) =
                (within(b, &fit, 1, &MOST_PANELS.into()), ceil_div(b, &columns.count(), &shape.width().into()));
            let column_tiles = ceil_div(b, &panels, &fit);
            let batches = batch.iter().fold(one.clone(), |count, range| b.multiply(&count, &range.count()));
            let threads = product.work.as_ref().map_or(one, |work| {
                let (worth, threads) = (self.tasks_for(b, work, frame), self.threads(b));
                within(b, &worth, 1, &threads)
            });
            let groups = ceil_div(b, &rows.count(), &shape.rows.into());
            let others = b.multiply(&batches, &column_tiles);
            let mut row_tiles = row_tiles(b, &groups, &others, &threads);
            if !product.scratch.is_empty() {
                let least = ceil_div(b, &groups, &MOST_ROW_GROUPS_WITH_SCRATCH.into());
                row_tiles = b.max(&row_tiles, &least);
            }

            let most =
                [(&groups, &row_tiles), (&panels, &column_tiles)].map(|(units, tiles)| ceil_div(b, units, tiles));
            let buffers = sized.buffers(b, most);
            let all = Bounds::counted(&0.into(), &b.multiply(&others, &row_tiles));
            let tasks = if product.work.is_some() { b.min(&all.count(), &(&(&threads * 16) + -15)) } else { 1.into() };
            let counts = batch.iter().map(Bounds::count).chain([column_tiles.clone(), row_tiles.clone()]).collect_vec();
            parallel(b, &tasks, |b, task| {
                let own = all.part(b, &task, &tasks, 1);
                self.with_buffers(b, &buffers, |emitter, b| {
                    b.repeat((&own.first, &own.last), 1, |b, tile| {
                        let place = b.unravel(&tile, &counts);
                        let coordinates = product.batch.iter().zip(&batch).zip(&place);
                        let frame = coordinates.fold(frame.clone(), |frame, ((range, bounds), offset)| {
                            frame.with(range.var, &(&bounds.first + offset))
                        });
                        let columns = columns.part(b, &place[batch.len()], &column_tiles, shape.width());
                        let rows = rows.part(b, &place[batch.len() + 1], &row_tiles, shape.rows);
                        emitter.tile(b, &sized, &rows, &columns, &frame)
                    })
                })
            })
        })
    }

    /// Also gives the iterations of all loops in a block, which is at least one.
    fn sized<'a>(&self, b: &mut Builder, product: &'a Contraction, frame: &Frame) -> (Sized<'a>, Linear) {
        let loops = product.loops.iter().map(|range| Bounds::of(b, &range.span, frame.locals())).collect_vec();
        let inner = capped_product(b, loops[1..].iter().map(Bounds::count));
        let (inner, outer) = (b.max(&inner, &1.into()), b.max(&loops[0].count(), &1.into()));
        // The rows' operands take a quarter of the first cache, as the columns' stream through it.
        let deepest =
            self.processor.l1_bytes * product.shape.lanes / self.processor.vector_bytes / 4 / product.shape.rows;
        let fit = b.divide(&deepest.into(), &inner);
        let fit = b.max(&fit, &1.into());
        let blocks = ceil_div(b, &outer, &fit);
        let block = ceil_div(b, &outer, &blocks);
        let (depth, has_loop) = (b.multiply(&block, &inner), b.truth(&product.has_loop, frame.locals()));
        let has_loop = loops.iter().fold(has_loop, |all, bounds| {
            let inhabited = bounds.is_inhabited(b);
            b.and(all, inhabited)
        });
        (Sized { product, has_loop, loops, block, blocks }, depth)
    }

    fn tile(&mut self, b: &mut Builder, sized: &Sized, rows: &Bounds, columns: &Bounds, frame: &Frame) -> Result<()> {
        let (product @ &Contraction { shape, origin, .. }, last_block) = (sized.product, &sized.blocks + -1);
        let frame = frame.with(origin.scratch[1], &columns.first);
        b.repeat((&0.into(), &last_block), 1, |b, number| {
            let first = &sized.loops[0].first + &b.multiply(&number, &sized.block);
            let block = Bounds { last: b.min(&(&(&first + &sized.block) + -1), &sized.loops[0].last), first };
            let loops = [&[block][..], &sized.loops[1..]].concat();
            let frame = frame.with(origin.iteration, &loops[0].first);
            b.when(sized.has_loop, |b| self.pack_columns(b, product, &loops, columns, &frame))?;
            rows.in_pieces(b, &shape.rows.into(), |b, group| {
                let is_only_block = b.compare(&last_block, Comparison::Equal, &0.into());
                let first_kept = b.select(is_only_block, &group.first, &rows.first);
                let frame = frame.with(origin.row, &group.first).with(origin.scratch[0], &first_kept);
                let edge = |emitter: &mut Self, b: &mut Builder, which: usize, at: &Linear| {
                    let clamps = [Clamp::new(product.rows.var, &group), Clamp::new(product.columns.var, columns)];
                    let is_due = if product.edges[which].is_empty() {
                        Truth::Known(false)
                    } else {
                        b.compare(&number, Comparison::Equal, at)
                    };
                    b.when(is_due, |b| {
                        emitter.clamped(clamps, |emitter| emitter.nodes(b, &product.edges[which], &frame))
                    })
                };
                edge(self, b, 0, &0.into())?;
                b.when(sized.has_loop, |b| {
                    if let Some(packing) = &product.row_packing {
                        self.pack_rows(b, product, packing, &loops[0], &group, &frame)?;
                    }
                    panels(b, product, columns, &frame, |b, panel, frame| {
                        let is_narrow = if shape.vectors > 2 {
                            b.compare(&panel.count(), Comparison::AtMost, &shape.lanes.into())
                        } else {
                            Truth::Known(false)
                        };
                        b.branch(is_narrow, &[], |b, is_narrow| {
                            let vectors = if is_narrow { 1 } else { shape.vectors };
                            self.micro_kernel(b, (product, vectors), &loops, [&group, &panel], frame)
                                .map(|()| Vec::new())
                        })
                        .map(drop)
                    })
                })?;
                edge(self, b, 1, &last_block)
            })
        })
    }

    /// Emits `body` for the vectors of a frame, of which only the lanes within `bounds` count. Where masks are slow,
    /// there is a version without them for when all do.
    fn masking(
        &mut self,
        b: &mut Builder,
        frame: &Frame,
        (bounds, cuts_start): (&Bounds, bool),
        mut body: impl FnMut(&mut Self, &mut Builder, &Frame) -> Result<()>,
    ) -> Result<()> {
        let mut is_whole = Truth::Known(false);
        if let Some(Lanes { counter, count }) = frame.lanes.filter(|_| !self.processor.has_masks) {
            let (first, last) =
                (frame.places[0].value_of(counter), frame.places[frame.places.len() - 1].value_of(counter));
            let ends = [(&bounds.first, first), (&(last + (count - 1)), &bounds.last)]
                .map(|(a, z)| b.compare(a, Comparison::AtMost, z));
            is_whole = b.and(ends[0], ends[1]);
        }
        b.branch(is_whole, &[], |b, is_whole| {
            let frame = if is_whole { frame.clone() } else { frame.clone().masked(b, bounds, cuts_start) };
            body(self, b, &frame).map(|()| Vec::new())
        })
        .map(drop)
    }

    fn pack(&mut self, b: &mut Builder, packing: &Packing, frame: &Frame, bounds: &Bounds) -> Result<()> {
        self.padded.clone_from(&packing.buffers);
        self.masking(b, frame, (bounds, false), |emitter, b, frame| emitter.statements(b, &[&packing.run], frame))
    }

    fn pack_columns(
        &mut self,
        b: &mut Builder,
        product: &Contraction,
        loops: &[Bounds],
        columns: &Bounds,
        frame: &Frame,
    ) -> Result<()> {
        let Some(packing) = &product.column_packing else { return Ok(()) };
        let (Shape { lanes: count, vectors, .. }, iteration) = (product.shape, product.loops[0].var);
        let lanes = Lanes { counter: product.columns.var, count };
        if !packing.follows_loop {
            return nested(b, &product.loops, loops, frame, &mut |b, frame| {
                panels(b, product, columns, frame, |b, panel, frame| {
                    self.pack(b, packing, &frame.vectors(lanes, &panel.first, vectors), &panel)
                })
            });
        }
        let (middle, end) = (loops[0].end_of_whole(b, count), &loops[0].last + 1);
        panels(b, product, columns, frame, |b, panel, frame| {
            finished_loop(b, (&panel.first, &(&panel.first + count * vectors)), count, |b, column| {
                for (range, rows) in [((&loops[0].first, &middle), count), ((&middle, &end), 1)] {
                    finished_loop(b, range, rows, |b, first| {
                        self.pack(b, packing, &frame.rows(iteration, &first, rows).vectors(lanes, &column, 1), &panel)
                    })?;
                }
                Ok(())
            })
        })
    }

    fn pack_rows(
        &mut self,
        b: &mut Builder,
        product: &Contraction,
        packing: &Packing,
        block: &Bounds,
        rows: &Bounds,
        frame: &Frame,
    ) -> Result<()> {
        let (row, iteration, end) = (product.rows.var, product.loops[0].var, &block.last + 1);
        if !packing.follows_loop {
            let lanes = Lanes { counter: row, count: product.shape.row_lanes() };
            return finished_loop(b, (&block.first, &end), 1, |b, value| {
                self.pack(b, packing, &frame.with(iteration, &value).vectors(lanes, &rows.first, 1), rows)
            });
        }
        let lanes = Lanes { counter: iteration, count: product.shape.lanes };
        finished_loop(b, (&block.first, &end), lanes.count, |b, first| {
            let frame = clamped_rows(b, product, rows, frame);
            self.pack(b, packing, &frame.vectors(lanes, &first, 1), block)
        })
    }

    /// Rows past the last repeat it, and columns past the last work on zeros, so only fills and drains need tests.
    fn micro_kernel(
        &mut self,
        b: &mut Builder,
        (product, vectors): (&Contraction, i64),
        loops: &[Bounds],
        [rows, panel]: [&Bounds; 2],
        frame: &Frame,
    ) -> Result<()> {
        let Shape { rows: height, lanes: count, .. } = product.shape;
        let lanes = Lanes { counter: product.columns.var, count };
        let points = clamped_rows(b, product, rows, frame).vectors(lanes, &panel.first, vectors);
        let mut each_row = Vec::new();
        for (row, places) in (0..height).zip(points.places.chunks(vectors as usize)) {
            let (mut columns, mut exists) =
                (panel.clone(), b.compare(&(&rows.first + row), Comparison::AtMost, &rows.last));
            if let Some(span) = &product.row_columns {
                let own = Bounds::of(b, span, &places[0].locals);
                columns = Bounds { first: b.max(&own.first, &panel.first), last: b.min(&own.last, &panel.last) };
                let inhabited = columns.is_inhabited(b);
                exists = b.and(exists, inhabited);
            }
            each_row.push((Frame { places: places.to_vec(), lanes: Some(lanes) }, columns, exists));
        }
        let any = each_row.iter().fold(Truth::Known(false), |any, (.., exists)| b.or(any, *exists));
        b.when(any, |b| {
            let before = self.cells.len();
            let mut cells = Vec::new();
            for (register, place) in product.registers.iter().cartesian_product(&points.places) {
                let cell = self.add_cell(b, &register.element, &points, place, None);
                let zero = b.zero(self.model.arrays[register.element.array].element);
                cell.set(b, zero);
                cells.push(cell);
            }
            let in_kernel = self.cells.split_off(before);
            let exchange = |emitter: &mut Self, b: &mut Builder, drains: bool| {
                each_row.iter().enumerate().try_for_each(|(row, (frame, columns, exists))| {
                    b.when(*exists, |b| {
                        emitter.masking(b, frame, (columns, product.row_columns.is_some()), |emitter, b, frame| {
                            for (register, cells) in product.registers.iter().zip(cells.chunks(points.places.len())) {
                                for (place, cell) in frame.places.iter().zip(&cells[row * frame.places.len()..]) {
                                    if drains && register.drains {
                                        let value = cell.get(b);
                                        emitter.store_now(b, &register.element, frame, place, value);
                                    } else if !drains && register.fills {
                                        let value = emitter.load_now(b, &register.element, frame, place);
                                        cell.set(b, value);
                                    }
                                }
                            }
                            Ok(())
                        })
                    })
                })
            };
            exchange(self, b, false)?;
            self.cells.extend(in_kernel);
            let kernel = product.kernel.iter().collect_vec();
            nested(b, &product.loops, loops, &points, &mut |b, frame| self.statements(b, &kernel, frame))?;
            self.cells.truncate(before);
            exchange(self, b, true)
        })
    }
}

impl Sized<'_> {
    /// The sizes of a thread's buffers, for tiles of at most this many groups of rows and panels.
    fn buffers(&self, b: &mut Builder, [groups, panels]: [Linear; 2]) -> Vec<(usize, Vec<Linear>)> {
        let (product, shape) = (self.product, self.product.shape);
        let mut buffers = Vec::new();
        let inner = self.loops[1..].iter().map(Bounds::count);
        let of_columns =
            [panels.clone(), self.block.clone()].into_iter().chain(inner).chain([shape.width().into()]).collect_vec();
        let of_rows = match product.row_packing.as_ref().is_some_and(|packing| packing.follows_loop) {
            true => vec![shape.rows.into(), &ceil_div(b, &self.block, &shape.lanes.into()) * shape.lanes],
            false => vec![self.block.clone(), shape.row_lanes().into()],
        };
        for (packing, sizes) in [(&product.column_packing, of_columns), (&product.row_packing, of_rows)] {
            buffers.extend(packing.iter().flat_map(|packing| &packing.buffers).map(|&buffer| (buffer, sizes.clone())));
        }
        let is_only_block = b.compare(&self.blocks, Comparison::Equal, &1.into());
        let kept = [&b.select(is_only_block, &1.into(), &groups) * shape.rows, &panels * shape.width()];
        buffers.extend(product.scratch.iter().map(|&buffer| (buffer, kept.to_vec())));
        buffers
    }
}

/// Into how many tiles to cut `groups` of rows, if there are `others` tiles for each. Few tiles pack the columns less
/// often, but the threads need equal shares.
fn row_tiles(b: &mut Builder, groups: &Linear, others: &Linear, threads: &Linear) -> Linear {
    let wanted = ceil_div(b, &(&(threads * 3) + -2), others);
    let uneven = b.multiply(&wanted, others);
    let rest = b.modulo(&uneven, threads);
    let (is_even, are_many) =
        (b.compare(&rest, Comparison::Equal, &0.into()), b.compare(&(threads * 16), Comparison::AtMost, others));
    let rounded = ceil_div(b, &wanted, threads);
    let (rounded, will_do) = (b.multiply(&rounded, threads), b.or(is_even, are_many));
    let tiles = b.select(will_do, &wanted, &rounded);
    let most = b.divide(groups, &LEAST_ROW_GROUPS.into());
    within(b, &tiles, 1, &most)
}

/// A place for each row of the micro-kernel. Those past the last row stand for it.
fn clamped_rows(b: &mut Builder, product: &Contraction, rows: &Bounds, frame: &Frame) -> Frame {
    let place = |row: i64| -> Place {
        let value = if row == 0 { rows.first.clone() } else { b.min(&(&rows.first + row), &rows.last) };
        frame.places[0].with(product.rows.var, &value)
    };
    Frame { places: (0..product.shape.rows).map(place).collect(), lanes: None }
}

fn panels(
    b: &mut Builder,
    product: &Contraction,
    columns: &Bounds,
    frame: &Frame,
    body: impl FnOnce(&mut Builder, Bounds, &Frame) -> Result<()>,
) -> Result<()> {
    let width = product.shape.width();
    let count = ceil_div(b, &columns.count(), &width.into());
    finished_loop(b, (&0.into(), &count), 1, |b, number| {
        let first = &columns.first + &(&number * width);
        let frame = frame.with(product.origin.panel, &number).with(product.origin.column, &first);
        let last = b.min(&(&first + (width - 1)), &columns.last);
        body(b, Bounds { first, last }, &frame)
    })
}

fn nested(
    b: &mut Builder,
    loops: &[Range],
    bounds: &[Bounds],
    frame: &Frame,
    body: &mut dyn FnMut(&mut Builder, &Frame) -> Result<()>,
) -> Result<()> {
    let Some(outer) = loops.first() else { return body(b, frame) };
    b.repeat((&bounds[0].first, &bounds[0].last), 1, |b, value| {
        nested(b, &loops[1..], &bounds[1..], &frame.with(outer.var, &value), body)
    })
}
