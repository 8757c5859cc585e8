//! The instructions of a warpgroup.

use super::Element;
use super::warp::{Held, Row};
use crate::layout::{Fragment, SWIZZLE_BYTES, SWIZZLE_ROWS, WARP_ROWS, WARPGROUP, swizzled};
use crate::{PANEL_WIDTH, SetRegisters, WGMMA_DEPTH, Wgmma, WgmmaCommit, WgmmaFence, WgmmaWait, registers_at_entry};
use terrace_core::exec::vm::{Group, Outcome, Scalar, Thread, WARP_SIZE, fault};
use terrace_core::exec::{Translator, scalar_of};
use terrace_core::prelude::*;

const THREADS: usize = WARPGROUP as usize;

pub fn setup(registry: &mut Registry) {
    registry.define::<Wgmma>(product).define::<SetRegisters>(set_registers);
    registry.define::<WgmmaFence>(|op, t| for_warpgroup(*op, t, |thread| thread.fence_products()));
    registry.define::<WgmmaCommit>(|op, t| for_warpgroup(*op, t, |thread| thread.commit_products()));
    registry.define::<WgmmaWait>(|op, t| {
        let (pending, finishes) = (op.pending(t.ir) as u32, !op.accumulators(t.ir).is_empty());
        for_warpgroup(*op, t, move |thread| thread.wait_for_products(pending, finishes))
    });
}

/// Has the first thread of each warpgroup act for it. The op's results are its operands.
fn for_warpgroup(op: Op, t: &mut Translator, action: impl Fn(&mut Thread) -> Outcome + 'static) -> Result<()> {
    t.forward(op.results(t.ir), op.operands(t.ir));
    t.code.in_teams(THREADS, "warpgroup instruction", move |group, first| action(&mut group.thread(first)));
    Ok(())
}

/// An operand in swizzled rows.
struct Matrix {
    first: Element,
    transposed: bool,
    /// Its `m` or `n`.
    size: i64,
    pitch: i64,
    element: Scalar,
}

impl Matrix {
    fn read(&self, group: &mut Group, first: usize) -> Outcome<Vec<Row>> {
        let place = group.thread(first).locate(self.first.memref, &self.first.indices, 1)?;
        for lane in first..first + THREADS {
            if group.thread(lane).locate(self.first.memref, &self.first.indices, 0)? != place {
                fault!("the threads of a warpgroup name different operands");
            }
        }
        let thread = &mut group.thread(first);
        let view = thread.view(self.first.memref);
        let (rank, index) = (view.dims.len(), |axis: usize| thread.word(self.first.indices[axis]) as i64);
        let (rows, columns) = if self.transposed { (WGMMA_DEPTH, self.size) } else { (self.size, WGMMA_DEPTH) };
        let (column, panels) = (index(rank - 1), (columns + PANEL_WIDTH - 1) / PANEL_WIDTH);
        if index(rank - 2) + rows > view.dims[rank - 2].size
            || panels > 1 && index(rank - 3) + panels > view.dims[rank - 3].size
        {
            fault!("out of bounds: the memref ends within an operand of {rows} rows and {columns} columns");
        }
        if column % if self.transposed { PANEL_WIDTH } else { WGMMA_DEPTH } != 0 {
            fault!("misaligned access: the operand cannot start at column {column}");
        }
        let corner = place.plus(-2 * column);
        thread.aligned_address(corner, (SWIZZLE_ROWS * SWIZZLE_BYTES) as u64)?;
        let mut matrix = vec![Row::default(); self.size as usize];
        for (row, piece) in (0..rows).flat_map(|row| (0..columns).step_by(8).map(move |piece| (row, piece))) {
            let offset = piece / PANEL_WIDTH * self.pitch + row * SWIZZLE_BYTES + 2 * (column + piece % PANEL_WIDTH);
            let bytes = thread.read_for_product(corner.plus(swizzled(offset)), 16)?;
            for (next, &bits) in (piece..).zip(bytes.as_chunks().0) {
                let (position, k) = if self.transposed { (next, row) } else { (row, next) };
                matrix[position as usize][k as usize] = self.element.to_f64(u16::from_le_bytes(bits).into());
            }
        }
        Ok(matrix)
    }
}

fn product(op: Wgmma, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    let element = op.a(ir).ty(ir).element(ir).and_then(|element| scalar_of(element, ir));
    let element = element.ok_or_else(|| t.unsupported("its elements are no numbers"))?;
    let [a, b] = op.matrices(ir).map(|(panels, size)| {
        let first = Element::of(t, panels.memref, panels.indices);
        Matrix { first, transposed: panels.transposed, size, pitch: panels.pitch(ir), element }
    });
    let (c, sums) = (Held::of(t, Fragment::wgmma(op.columns(ir)), &[op.c(ir)]), t.slot(op.d(ir)));
    t.code.uses_engines();
    t.code.in_teams(THREADS, "matrix product", move |group, first| {
        let (a, b) = (a.read(group, first)?, b.read(group, first)?);
        for (warp, rows) in a.chunks(WARP_ROWS as usize).enumerate() {
            c.accumulate(group, first + warp * WARP_SIZE, [rows, &b], WGMMA_DEPTH as usize, sums);
        }
        Ok(())
    });
    Ok(())
}

fn set_registers(op: SetRegisters, t: &mut Translator) -> Result<()> {
    let (increase, count) = (op.increase(t.ir), op.count(t.ir));
    let at_entry = |thread: &Thread| -> Outcome<i64> {
        Ok(registers_at_entry(thread.machine.running_launch()?.block.0.iter().product()))
    };
    for_warpgroup(*op, t, move |thread| {
        let own = at_entry(thread)? + thread.gained_registers()?;
        if own != count && increase != (count > own) {
            fault!("{own} registers cannot {} to {count}", if increase { "increase" } else { "decrease" });
        }
        Ok(())
    })?;
    let stuck = format!("deadlock: the other warpgroups do not give up enough registers for {count} a thread");
    t.code.wait_until(stuck, move |group, lane| {
        let thread = &mut group.thread(lane);
        thread.try_gain_registers(count - at_entry(thread)?)
    });
    Ok(())
}
