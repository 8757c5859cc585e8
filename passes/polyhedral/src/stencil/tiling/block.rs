//! A block of a pass: where it is, its shared buffers, and whether it is far from all boundaries.

use itertools::Itertools;
use terrace_core::prelude::Attr;
use terrace_gpu::{self as gpu, AddressSpace};

use super::grid::{Bounds, Grid};
use super::masks::{Extents, Layout, Slab};
use super::passes::Pass;
use super::shape::Shape;
use super::words::{self, Word};
use super::{Sweeps, X, Y, Z, lift};
use crate::emit::grid::{BlockShape, Running};
use crate::emit::linear::Linear;
use crate::emit::memory::{Address, Buffer, Kind};
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Result};
use crate::stencil::FieldId;

pub struct Block<'a> {
    pub homes: &'a Homes<'a>,
    pub sweeps: &'a Sweeps,
    pub shape: &'a Shape,
    pub grid: &'a Grid,
    pub pass: &'a Pass,
    /// The thread's place in the block, along X and Y.
    pub lane: Linear,
    pub thread_row: Linear,
    /// The first point of the tile, in the first row that the block stores.
    pub origin: [Linear; 3],
    /// The points that it stores, and those of each region.
    pub own: Extents,
    pub regions: Vec<Extents>,
    /// For each region, the points of the thread's patch that are in it.
    pub slabs: Vec<Slab>,
    /// For each field, its shared buffers, if it has them.
    pub rings: Vec<Option<Buffer>>,
    pub exchanges: Vec<Option<Buffer>>,
}

impl<'a> Block<'a> {
    pub fn launch(
        b: &mut Builder,
        homes: &'a Homes,
        sweeps: &'a Sweeps,
        shape: &'a Shape,
        grid: &'a Grid,
        pass: &'a Pass,
    ) -> Result<()> {
        let fields = 0..sweeps.elements.len();
        let rings =
            fields.clone().map(|field| (field, sweeps.arrays().contains(&field).then(|| shape.ring(sweeps, field))));
        let buffers = rings.chain(fields.map(|field| (field, shape.exchange(field)))).collect_vec();
        let ty = |&(field, sizes): &(FieldId, Option<[i64; 3]>)| {
            Some(AddressSpace::Workgroup.memref(&b.rw, &[sizes?.iter().product()], sweeps.elements[field].0))
        };
        let block = BlockShape {
            threads: vec![shape.lanes, shape.thread_rows],
            workgroup: buffers.iter().filter_map(ty).collect(),
            private: Vec::new(),
            resident: Some(shape.resident),
        };
        let counts = [X, Y, Z].map(|axis| grid.blocks[axis].clone());
        b.launch(&counts, &block, |b, Running { block, thread, workgroup, .. }| {
            let mut memrefs = workgroup.into_iter();
            let buffer = |&(field, sizes): &(FieldId, Option<_>)| {
                Some(Buffer {
                    memref: sizes.and_then(|_| memrefs.next())?,
                    alignment: shape.vector(sweeps, field),
                    kind: Kind::Plain,
                })
            };
            let mut rings = buffers.iter().map(buffer).collect_vec();
            let exchanges = rings.split_off(sweeps.elements.len());
            let (origin, own) = position(b, shape, grid, [&block[2], &block[1], &block[0]]);
            let extents = |bounds: &Bounds| {
                [Z, Y, X].map(|axis| {
                    [&bounds[axis].first, &bounds[axis].end].map(|bound| words::nearby(b, &(bound - &origin[axis])))
                })
            };
            let (regions, slabs) = (grid.regions.iter().map(extents).collect(), Vec::new());
            let (mut lane, thread_row) = (thread[0].clone(), thread[1].clone());
            if shape.patch().height > 1 {
                lane = words::of_unknown_range(b, &lane, shape.lanes);
            }
            let mut block = Self {
                homes,
                sweeps,
                shape,
                grid,
                pass,
                lane,
                thread_row,
                origin,
                own,
                regions,
                slabs,
                rings,
                exchanges,
            };
            let patches = Layout { run_bits: i64::from(shape.patch().width.ilog2()).word(b) };
            block.slabs = (0..block.regions.len()).map(|region| block.slab(b, patches, region)).collect();
            block.clear_buffers(b)?;
            block.run(b)
        })
    }

    /// Points that no copy fills are computed on all the same, so they must hold something. A division by zero would
    /// take a slow path.
    fn clear_buffers(&self, b: &mut Builder) -> Result<()> {
        for (field, &(element, _)) in self.sweeps.elements.iter().enumerate() {
            let filler =
                if element.is_float(&b.rw) { b.constant(Attr::float(&b.rw, 1.0, element)) } else { b.zero(element) };
            let fillers = vec![filler; self.shape.patch().size() as usize];
            if let Some(ring) = self.rings[field] {
                b.repeat(
                    (&0.into(), &(self.shape.ring(self.sweeps, field)[0] - 1).into()),
                    1,
                    |b, slot| -> Result<()> {
                        let addresses = self.patch_in_ring(b, field, &slot);
                        b.store(ring, &addresses, &fillers);
                        Ok(())
                    },
                )?;
            }
            if let Some((exchange, [slots, ..])) = self.exchanges[field].zip(self.shape.exchange(field)) {
                b.repeat((&0.into(), &(slots - 1).into()), 1, |b, slot| -> Result<()> {
                    b.store(exchange, &self.row_in_exchange(&slot, &self.thread_row), &fillers);
                    Ok(())
                })?;
            }
        }
        gpu::Barrier::build(&mut b.rw);
        Ok(())
    }

    /// What takes a coordinate to the point that it stands for, along an axis that may wrap.
    pub fn around(&self, b: &mut Builder, axis: usize, coordinate: &Linear) -> Linear {
        let Some(length) = &self.grid.wraps[axis] else { return 0.into() };
        let is_before = b.compare(coordinate, Comparison::Below, &0.into());
        let is_beyond = b.compare(length, Comparison::AtMost, coordinate);
        let back = b.select(is_beyond, &(length * -1), &0.into());
        b.select(is_before, length, &back)
    }

    /// Where a point of the tile is in a slot of the field's ring. Shared buffers are flat, so that the accesses of a
    /// thread differ by constants, which cost nothing.
    pub fn in_ring(&self, b: &mut Builder, field: FieldId, [slot, y, x]: [&Linear; 3]) -> Linear {
        let Self { sweeps, shape, .. } = *self;
        let [_, height, width] = shape.ring(sweeps, field);
        let runs = shape.padded_run(sweeps, field).map_or(0.into(), |run| b.divide(x, &run.into()));
        &(&(&(slot * height) + y) * width) + &(x + &(&runs * shape.vector(sweeps, field)))
    }

    /// The addresses of the thread's patch in a slot of the field's ring.
    pub fn patch_in_ring(&self, b: &mut Builder, field: FieldId, slot: &Linear) -> Vec<Address> {
        let (patch, width) = (self.shape.patch(), self.shape.ring(self.sweeps, field)[X]);
        let first = self.in_ring(b, field, [slot, &(&self.thread_row * patch.height), &(&self.lane * patch.width)]);
        patch.points().map(|(y, x)| vec![&first + (y * width + x)]).collect()
    }

    /// The addresses of one row of the patch of a thread in this lane, in a slot of an exchange.
    pub fn row_in_exchange(&self, slot: &Linear, thread_row: &Linear) -> Vec<Address> {
        let (shape, width) = (self.shape, self.shape.patch().width);
        let thread = &(&(&(slot * shape.thread_rows) + thread_row) * shape.lanes) + &self.lane;
        (0..width).map(|x| vec![&(&thread * width) + x]).collect()
    }

    /// Whether the pass needs nothing that the interior variant lacks: skipping steps, storing derived fields, and
    /// copying rows that are not aligned.
    fn is_plain_pass(&self, b: &mut Builder) -> Truth {
        let Self { sweeps, shape, pass, .. } = *self;
        let skipped = match sweeps.rank() {
            1 => b.modulo(&pass.steps, &sweeps.period().into()),
            _ => &pass.steps + -shape.depth,
        };
        let mut tests = vec![b.compare(&skipped, Comparison::Equal, &0.into())];
        if sweeps.arrays().any(|field| sweeps.is_stored_at_the_end(field)) || sweeps.rank() == 1 {
            tests.push(b.not(pass.is_final));
        }
        let sources = shape.interior.loads(sweeps, &shape.flow).into_iter().map(|field| &pass.sources[field]);
        let targets = shape.interior.outputs.iter().map(|&output| &pass.targets[shape.flow.versions[output].field]);
        tests.extend(sources.chain(targets).flatten().map(|place| place.is_aligned));
        tests.into_iter().fold(Truth::Known(true), |all, test| b.and(all, test))
    }

    /// Whether the interior variant serves: every point that the block computes on is further than the stencil's radius
    /// inside each bulk region and each axis that wraps, and outside each other region.
    pub fn is_interior(&self, b: &mut Builder) -> Truth {
        let (radius, tile) = (lift(&self.sweeps.stencil.radius(), 0), self.shape.tile());
        // The first iterations compute on rows that are not loaded, and may look up what belongs to those.
        let before = self.shape.lead() + self.shape.flow.lags().max().unwrap_or(0);
        let after =
            self.shape.extra_iterations() - self.shape.lead() + self.shape.unroll.interior + self.shape.halo[Z][1];
        let rows = if self.sweeps.rank() == 1 { [0, 0] } else { [-before, after] };
        let computed = [
            [rows[0].word(b), words::add(b, self.own[Z][1], rows[1])],
            [0.word(b), tile[Y].word(b)],
            [0.word(b), tile[X].word(b)],
        ];
        let mut serves = self.is_plain_pass(b);
        for (region, extents) in self.sweeps.stencil.regions.iter().zip(&self.regions) {
            // A bulk region must not be left along any axis, and another must be missed along some.
            let mut fits =
                if region.is_bulk { Truth::Known(true) } else { words::at_most(b, extents[X][1], extents[X][0]) };
            for (([from, to], [first, end]), radius) in extents.iter().copied().zip(computed).zip(radius) {
                let (first, end) = (words::subtract(b, first, radius), words::add(b, end, radius));
                let pairs = if region.is_bulk { [(from, first), (end, to)] } else { [(to, first), (end, from)] };
                for (low, high) in pairs {
                    let holds = words::at_most(b, low, high);
                    fits = if region.is_bulk { b.and(fits, holds) } else { b.or(fits, holds) };
                }
            }
            serves = b.and(serves, fits);
        }
        // A region at one end reads the other. Only a part can lack the bulk region that keeps a block from both.
        let has_bulk = self.sweeps.stencil.regions.iter().any(|region| region.is_bulk);
        for (axis, length) in self.grid.wraps.iter().enumerate().filter(|_| !has_bulk) {
            let Some(length) = length else { continue };
            let [from, to] = [&0.into(), length].map(|end| words::nearby(b, &(end - &self.origin[axis])));
            let [first, end] = computed[axis];
            for (low, high) in [(from, words::subtract(b, first, radius[axis])), (words::add(b, end, radius[axis]), to)]
            {
                let holds = words::at_most(b, low, high);
                serves = b.and(serves, holds);
            }
        }
        serves
    }
}

/// The origin of the block at `index` in the grid, and the points that it stores.
fn position(b: &mut Builder, shape: &Shape, grid: &Grid, index: [&Linear; 3]) -> ([Linear; 3], Extents) {
    let row = &grid.hull[Z].first + &b.multiply(index[Z], &grid.rows);
    let rows = b.min(&grid.rows, &(&grid.hull[Z].end - &row));
    let [(y, own_y), (x, own_x)] = [Y, X].map(|axis| {
        let (length, [before, after]) = (shape.tile()[axis], shape.halo[axis]);
        if let Some(all) = &grid.wraps[axis] {
            let origin = &(index[axis] * shape.useful()[axis]) + -before;
            let end = b.min(&(all - &origin), &(length - after).into());
            return (origin, [before.word(b), words::narrow(b, &end)]);
        }
        let [is_first, is_last] =
            [0.into(), &grid.blocks[axis] + -1].map(|end| b.compare(index[axis], Comparison::Equal, &end));
        let own = [words::select(b, is_first, 0, before), words::select(b, is_last, length, length - after)];
        (&grid.hull[axis].first + &(index[axis] * shape.useful()[axis]), own)
    });
    let origin = [row, y, x].map(|coordinate| {
        let value = b.value(&coordinate);
        b.linear(value)
    });
    (origin, [[0.word(b), words::narrow(b, &rows)], own_y, own_x])
}
