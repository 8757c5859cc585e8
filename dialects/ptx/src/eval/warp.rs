//! The matrix instructions of a warp.

use super::Element;
use crate::layout::Fragment;
use crate::{LoadMatrix, Mma};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Group, Slot, WARP_SIZE};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Mma>(mma).define::<LoadMatrix>(load_matrix);
}

/// The registers that hold a fragment.
pub struct Held {
    fragment: Fragment,
    slots: Vec<Slot>,
}

impl Held {
    pub fn of(t: &Translator, fragment: Fragment, values: &[Value]) -> Self {
        Self { fragment, slots: values.iter().flat_map(|&value| t.elements(value)).collect() }
    }

    /// Each element that the warp from `first` holds: its thread, register, row and column.
    fn elements(&self, first: usize) -> impl Iterator<Item = (usize, Slot, [usize; 2])> {
        (0..WARP_SIZE).flat_map(move |lane| {
            let positions = self.fragment.positions(lane as i64).zip(&self.slots);
            positions.map(move |(position, &slot)| (first + lane, slot, position.map(|index| index as usize)))
        })
    }

    /// The rows of an operand, padded with zeros.
    fn gather(&self, group: &mut Group, first: usize) -> [Row; 16] {
        let mut rows = [Row::default(); 16];
        for (lane, slot, [row, k]) in self.elements(first) {
            rows[row][k] = slot.ty.to_f64(group.thread(lane).word(slot.reg).into());
        }
        rows
    }

    /// Sets `sums` to these accumulators plus the products of the first `depth` elements of the rows of `a` and `b`.
    pub fn accumulate(&self, group: &mut Group, first: usize, [a, b]: [&[Row]; 2], depth: usize, sums: Slot) {
        for (position, (lane, slot, [m, n])) in self.elements(first).enumerate() {
            let (thread, pairs) = (group.thread(lane), a[m][..depth].iter().zip(&b[n]));
            let start = slot.ty.to_f64(thread.word(slot.reg).into());
            // The product of two narrow numbers is exact without a fused operation, which is much slower here.
            let sum = match slot.ty.bytes() {
                8 => pairs.fold(start, |sum, (a, b)| a.mul_add(*b, sum)),
                _ => pairs.fold(start, |sum, (a, b)| sum + a * b),
            };
            thread.set_word(sums.reg + position % self.slots.len(), slot.ty.from_f64(sum) as u64);
        }
    }
}

/// The elements of an operand along `k`.
pub type Row = [f64; 16];

fn mma(op: Mma, t: &mut Translator) -> Result<()> {
    let (ir, shape) = (t.ir, op.shape(t.ir));
    let bytes = t.slot(op.a(ir)[0]).ty.bytes();
    let a = Held::of(t, Fragment::a(shape, bytes), op.a(ir));
    let b = Held::of(t, Fragment::b(shape, bytes), op.b(ir));
    let c = Held::of(t, Fragment::c(shape), op.c(ir));
    let sums = Slot { reg: t.code.registers(c.slots.len()), ty: c.slots[0].ty };
    op.d(ir).iter().enumerate().for_each(|(position, &result)| t.bind(result, sums.reg + position));
    t.code.in_teams(WARP_SIZE, "matrix product", move |group, first| {
        let (a, b) = (a.gather(group, first), b.gather(group, first));
        c.accumulate(group, first, [&a, &b], shape.sizes()[2] as usize, sums);
        Ok(())
    });
    Ok(())
}

fn load_matrix(op: LoadMatrix, t: &mut Translator) -> Result<()> {
    const ROWS: usize = 8;
    const ROW_BYTES: usize = 16;
    let (ir, transposed) = (t.ir, op.transposed(t.ir));
    let source = Element::of(t, op.source(ir), op.indices(ir));
    let matrices: Vec<_> = op.pairs(ir).iter().map(|&pair| Held::of(t, Fragment::loaded(), &[pair])).collect();
    t.code.in_teams(WARP_SIZE, "matrix load", move |group, first| {
        let (count, mut rows, mut addresses) = (ROWS * matrices.len(), [[0; ROW_BYTES]; WARP_SIZE], [0; WARP_SIZE]);
        for lane in 0..count {
            let mut thread = group.thread(first + lane);
            let found = source.find(&thread, ROWS as u64, ROW_BYTES as u64);
            let read = found.and_then(|(place, address)| Ok((thread.read(place, ROW_BYTES)?, address)));
            let (bytes, address) = read.map_err(|fault| fault.in_lane(first + lane))?;
            rows[lane].copy_from_slice(bytes);
            addresses[lane] = address;
        }
        for (matrix, rows) in matrices.iter().zip(rows.chunks(ROWS)) {
            for (lane, slot, [along, across]) in matrix.elements(first) {
                let (row, column) = if transposed { (across, along) } else { (along, across) };
                group.thread(lane).set_word(slot.reg, u16::from_le_bytes(rows[row].as_chunks().0[column]).into());
            }
        }
        group.machine.count_shared_access(u32::MAX >> (WARP_SIZE - count), &addresses, ROW_BYTES);
        Ok(())
    });
    Ok(())
}
