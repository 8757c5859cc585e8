//! The loops of a block. Each has a masked variant, which serves anywhere, and an interior one without tests.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::Value;
use terrace_gpu as gpu;
use terrace_ptx::CopyWait;

use super::block::Block;
use super::copies::{Copier, Direction, Row, copy_rows};
use super::flow::VersionId;
use super::iteration::Iteration;
use super::windows::{Cell, Windows};
use super::{Z, words};
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::Result;
use crate::stencil::FieldId;

/// One variant of a block's work, with its copies.
struct Variant<'a> {
    windows: &'a Windows,
    fills: Vec<Copier<'a>>,
    drains: Vec<(VersionId, Copier<'a>)>,
}

impl<'a> Variant<'a> {
    fn new(b: &mut Builder, block: &'a Block, windows: &'a Windows) -> Self {
        let flow = &block.shape.flow;
        let mut copier = |field, direction| Copier::new(b, block, field, direction, windows.is_masked);
        let fills =
            windows.loads(block.sweeps, flow).into_iter().filter_map(|field| copier(field, Direction::Fill)).collect();
        let drain = |&output: &VersionId| Some((output, copier(flow.versions[output].field, Direction::Drain)?));
        Self { windows, fills, drains: windows.outputs.iter().filter_map(drain).collect() }
    }
}

impl Block<'_> {
    fn iteration<'a>(&'a self, windows: &'a Windows, number: Linear, first_step: Linear) -> Iteration<'a> {
        let row = if self.sweeps.rank() == 1 { 0.into() } else { &number + -self.shape.lead() };
        Iteration { block: self, windows, number, row, first_step, values: FxHashMap::default(), unfenced: Vec::new() }
    }

    fn read_ring(&self, b: &mut Builder, field: FieldId, slot: &Linear) -> Vec<Value> {
        let addresses = self.patch_in_ring(b, field, slot);
        self.rings[field].map(|ring| b.load(ring, &addresses)).unwrap_or_default()
    }

    fn write_ring(&self, b: &mut Builder, field: FieldId, slot: &Linear, patch: &[Value]) -> Result<()> {
        b.when(if self.sweeps.is_stored_at_the_end(field) { self.pass.is_final } else { Truth::Known(true) }, |b| {
            let addresses = self.patch_in_ring(b, field, slot);
            self.rings[field].into_iter().for_each(|ring| b.store(ring, &addresses, patch));
            Ok(())
        })
    }

    /// The slot of the field's ring that the iteration `ahead` of this one reads first, and then writes.
    fn slot(&self, b: &mut Builder, field: FieldId, number: &Linear, ahead: i64) -> Linear {
        let (slots, number) = (self.shape.ring(self.sweeps, field)[0], words::narrow(b, number));
        let later = words::add(b, number, ahead.rem_euclid(slots));
        let slot = words::remainder(b, later, slots);
        words::widen(b, slot)
    }

    pub fn run(&self, b: &mut Builder) -> Result<()> {
        let is_interior = self.is_interior(b);
        b.branch(is_interior, &[], |b, is_interior| {
            let Block { sweeps, shape, .. } = *self;
            let (windows, unroll) = if is_interior {
                (&shape.interior, shape.unroll.interior)
            } else {
                (&shape.masked, shape.unroll.masked)
            };
            let variant = Variant::new(b, self, windows);
            if sweeps.rank() == 1 { self.repeat_steps(b, &variant) } else { self.stream(b, &variant, unroll) }
                .map(|()| Vec::new())
        })?;
        Ok(())
    }

    /// Streams through the block's rows. The last round of the unrolled loop may go past them, where nothing is copied.
    fn stream(&self, b: &mut Builder, variant: &Variant, unroll: i64) -> Result<()> {
        let (Block { sweeps, shape, pass, .. }, windows) = (self, variant.windows);
        let idle_periods = b.divide(&(&Linear::from(shape.depth) - &pass.steps), &sweeps.period().into());
        let first_step = if windows.is_masked { &idle_periods * -sweeps.period() } else { 0.into() };
        self.iteration(windows, 0.into(), first_step.clone()).look_up_early(b, &sweeps.stencil.grid)?;

        let end = &words::widen(b, self.own[Z][1]) + shape.extra_iterations();
        let element = |cell: Cell| sweeps.elements[shape.flow.versions[cell.version].field].0;
        let zeros = windows.state().map(|(cell, _)| b.zero(element(cell))).collect_vec();
        b.fold((&0.into(), &end), &unroll.into(), &zeros, |b, number, state| -> Result<_> {
            (0..unroll).try_fold(state.to_vec(), |state, next| {
                let mut iteration = self.iteration(windows, words::disguised(b, &(&number + next)), first_step.clone());
                iteration.values.extend(windows.state().zip(state));
                self.advance(b, variant, &mut iteration)?;
                Ok(windows.state().map(|(cell, age)| iteration.get(b, cell, age - 1)).collect())
            })
        })?;
        CopyWait::build(&mut b.rw, 0);
        Ok(())
    }

    /// Starts to load a row, stores the one that the last iteration made, and makes another.
    ///
    /// After the barrier the row to be read has arrived, the last iteration's rows are in shared memory, and the slot
    /// to be filled has been read and drained.
    fn advance(&self, b: &mut Builder, variant: &Variant, iteration: &mut Iteration) -> Result<()> {
        let (shape, flow) = (self.shape, &self.shape.flow);
        let (number, row) = (iteration.number.clone(), iteration.row.clone());
        CopyWait::build(&mut b.rw, shape.prefetch - 1);
        gpu::Barrier::build(&mut b.rw);
        let mut rows = Vec::new();
        for fill in &variant.fills {
            let (index, slot) = (
                &row + (shape.prefetch - flow.load_lags(fill.field).0),
                self.slot(b, fill.field, &number, shape.prefetch),
            );
            rows.push((fill, Row { index, slot }));
        }
        for &(output, ref drain) in &variant.drains {
            let (index, slot) = (&row + (-1 - flow.lag(output)), self.slot(b, drain.field, &number, -1));
            rows.push((drain, Row { index, slot }));
        }
        copy_rows(b, &rows)?;
        let mut loaded = FxHashMap::default();
        iteration.run(b, |b, field, lag| {
            let read = || {
                let slot = self.slot(b, field, &number, flow.load_lags(field).0 - lag);
                self.read_ring(b, field, &slot)
            };
            loaded.entry((field, lag)).or_insert_with(read).clone()
        })?;
        for &(output, ref drain) in &variant.drains {
            let slot = self.slot(b, drain.field, &number, 0);
            self.write_ring(b, drain.field, &slot, &iteration.newest(output))?;
        }
        Ok(())
    }

    /// Loads the tile of a grid of one dimension, runs the pass's steps on it, and stores it.
    fn repeat_steps(&self, b: &mut Builder, variant: &Variant) -> Result<()> {
        let changing = [self.sweeps.stencil.grid[0], self.sweeps.stencil.time];
        self.iteration(variant.windows, 0.into(), 0.into()).look_up_early(b, &changing)?;
        let (row, points) = (Row { index: 0.into(), slot: 0.into() }, self.shape.patch().size() as usize);
        copy_rows(b, &variant.fills.iter().map(|fill| (fill, row.clone())).collect_vec())?;
        CopyWait::build(&mut b.rw, 0);
        gpu::Barrier::build(&mut b.rw);

        let mut patches: FxHashMap<_, _> =
            self.sweeps.arrays().map(|field| (field, self.read_ring(b, field, &row.slot))).collect();
        let fields = variant.drains.iter().map(|(_, drain)| drain.field).collect_vec();
        let state = fields.iter().flat_map(|field| patches[field].clone()).collect_vec();
        let state = b.fold(
            (&0.into(), &self.pass.steps),
            &self.sweeps.period().into(),
            &state,
            |b, step, state| -> Result<_> {
                patches.extend(fields.iter().copied().zip(state.chunks(points).map(<[Value]>::to_vec)));
                let mut iteration = self.iteration(variant.windows, 0.into(), step);
                iteration.run(b, |_, field, _| patches[&field].clone())?;
                Ok(variant.drains.iter().flat_map(|&(output, _)| iteration.newest(output)).collect())
            },
        )?;

        fields
            .iter()
            .zip(state.chunks(points))
            .try_for_each(|(&field, patch)| self.write_ring(b, field, &row.slot, patch))?;
        gpu::Barrier::build(&mut b.rw);
        copy_rows(b, &variant.drains.iter().map(|(_, drain)| (drain, row.clone())).collect_vec())
    }
}
