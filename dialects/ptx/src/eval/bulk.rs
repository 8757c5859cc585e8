//! Tensor maps, bulk copies and their barriers.

use super::Element;
use crate::layout::{SWIZZLE_BYTES, SWIZZLE_ROWS, swizzled};
use crate::{
    BarrierArrive, BarrierInit, BarrierWait, BulkCopy, MOST_PENDING, ProxyFence, TENSOR_MAP, TensorMap, tile_of,
};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Outcome, Place, Reg, Space, Thread, fault};
use terrace_core::prelude::*;

/// A tensor map's registers hold the place of the first element, then each extent and stride in bytes.
const MAP_WORDS: i64 = 2 + 2 * 5;
/// What addresses and strides in global memory are multiples of.
const GRAIN: i64 = 16;

pub fn setup(registry: &mut Registry) {
    registry.represent(&TENSOR_MAP, |ir, _| Type::vector(ir, &[MAP_WORDS], Type::I64));
    registry.define::<TensorMap>(tensor_map).define::<BulkCopy>(bulk_copy);
    registry.define::<BarrierInit>(|op, t| {
        let (barrier, arrivals) = (barrier_of(t, op.barriers(t.ir), op.barrier(t.ir)), op.arrivals(t.ir));
        t.code.effect(move |thread| thread.init_barrier(barrier(thread)?, arrivals));
        Ok(())
    });
    registry.define::<BarrierArrive>(|op, t| {
        let barrier = barrier_of(t, op.barriers(t.ir), op.barrier(t.ir));
        let bytes = op.bytes(t.ir).map(|bytes| t.slot(bytes));
        t.code.effect(move |thread| match bytes.map_or(0, |bytes| thread.int(bytes)) {
            bytes @ 0..=MOST_PENDING => thread.arrive(barrier(thread)?, bytes),
            bytes => fault!("a phase cannot expect {bytes} bytes"),
        });
        Ok(())
    });
    registry.define::<BarrierWait>(|op, t| {
        let (barrier, phase) = (barrier_of(t, op.barriers(t.ir), op.barrier(t.ir)), t.reg(op.phase(t.ir)));
        t.code.wait_until("deadlock: the barrier's phase never ends".into(), move |group, lane| {
            let thread = &mut group.thread(lane);
            thread.has_phase_ended(barrier(thread)?, thread.word(phase) % 2 == 1)
        });
        Ok(())
    });
    registry.define::<ProxyFence>(|_, t| {
        t.code.effect(|thread| thread.fence_proxy());
        Ok(())
    });
}

fn barrier_of(t: &mut Translator, barriers: Value, index: Value) -> impl Fn(&Thread) -> Outcome<Place> + use<> {
    t.code.uses_engines();
    let element = Element::of(t, barriers, &[index]);
    move |thread| Ok(element.find(thread, 1, 8)?.0)
}

fn tensor_map(op: TensorMap, t: &mut Translator) -> Result<()> {
    let (ir, map) = (t.ir, t.reg(op.map(t.ir)));
    let origin = Element::of(t, op.source(ir), op.origin(ir));
    let (extents, strides) = (t.slots(op.extents(ir)), t.slots(op.strides(ir)));
    t.code.effect(move |thread| {
        let ((place, _), bytes) = (origin.find(thread, 1, GRAIN as u64)?, origin.memref.element_bytes as i64);
        if thread.machine.in_kernel() {
            fault!("only the host can make a tensor map");
        }
        if thread.machine.is_simulating() && thread.machine.allocation(place.buffer)?.space == Space::Host {
            fault!("a tensor map needs device memory");
        }
        let mut words = place.words().to_vec();
        for (axis, &extent) in extents.iter().enumerate() {
            let (extent, stride) =
                (thread.int(extent), strides.get(axis).map(|&s| thread.int(s).saturating_mul(bytes)));
            if !(1..=1 << 32).contains(&extent) {
                fault!("a tensor map cannot have the extent {extent}");
            }
            if let Some(stride) = stride.filter(|stride| !(0..1 << 40).contains(stride) || stride % GRAIN != 0) {
                fault!("a tensor map cannot have a stride of {stride} bytes: it must be a multiple of {GRAIN}");
            }
            words.extend([extent as u64, stride.unwrap_or(bytes) as u64]);
        }
        words.into_iter().enumerate().for_each(|(position, word)| thread.set_word(map + position, word));
        Ok(())
    });
    Ok(())
}

/// The box of these sizes at `corner` of the array that `map` describes, in row-major order.
fn read_box(thread: &mut Thread, map: Reg, sizes: &[i64], corner: &[i64]) -> Outcome<Vec<u8>> {
    let origin = Place::from_words([thread.word(map), thread.word(map + 1)]);
    let axes: Vec<_> = (0..sizes.len()).map(|axis| [2, 3].map(|at| thread.word(map + at + 2 * axis) as i64)).collect();
    let last = sizes.len() - 1;
    let ([extent, bytes], first) = (axes[last], corner[last]);
    if bytes == 0 {
        fault!("the tensor map is poison");
    }
    if first * bytes % GRAIN != 0 {
        fault!(
            "misaligned access: the box starts {} bytes past a multiple of {GRAIN}",
            (first * bytes).rem_euclid(GRAIN)
        );
    }
    let (inside, mut runs) = (first.max(0)..extent.min(first + sizes[last]), Vec::new());
    let mut contents = vec![0; (sizes.iter().product::<i64>() * bytes) as usize];
    for (row, contents) in (0..).zip(contents.chunks_mut((sizes[last] * bytes) as usize)) {
        let found = (0..last).rev().try_fold((origin.plus(inside.start * bytes), row), |(place, rest), axis| {
            let (index, [extent, stride]) = (corner[axis] + rest % sizes[axis], axes[axis]);
            (0..extent).contains(&index).then(|| (place.plus(index.wrapping_mul(stride)), rest / sizes[axis]))
        });
        if let Some((place, _)) = found.filter(|_| !inside.is_empty()) {
            let (skipped, length) = ((inside.start - first) * bytes, ((inside.end - inside.start) * bytes) as usize);
            contents[skipped as usize..][..length].copy_from_slice(thread.read(place, length)?);
            let address = thread.aligned_address(place, 1)?;
            runs.push(address..address + length as u64);
        }
    }
    thread.machine.count_bulk_load(&runs);
    Ok(contents)
}

fn bulk_copy(op: BulkCopy, t: &mut Translator) -> Result<()> {
    let (ir, map, tile) = (t.ir, t.reg(op.map(t.ir)), tile_of(op.map(t.ir), t.ir));
    let (coordinates, target) = (t.slots(op.coordinates(ir)), Element::of(t, op.target(ir), op.indices(ir)));
    let (barrier, bytes) = (barrier_of(t, op.barriers(ir), op.barrier(ir)), tile.bytes(ir));
    let alignment = SWIZZLE_BYTES * if tile.swizzled { SWIZZLE_ROWS } else { 1 };
    t.code.effect(move |thread| {
        let corner: Vec<_> = coordinates.iter().map(|&slot| thread.int(slot)).collect();
        if let Some(coordinate) = corner.iter().find(|&&coordinate| i32::try_from(coordinate).is_err()) {
            fault!("the coordinate {coordinate} does not fit 32 bits");
        }
        let (place, _) = target.find(thread, 1, alignment as u64)?;
        if place.start + bytes > thread.view(target.memref).span()?.end {
            fault!("out of bounds: the target ends within the box of {bytes} bytes");
        }
        let mut contents = read_box(thread, map, &tile.sizes, &corner)?;
        if tile.swizzled {
            let moved = |piece: i64| &contents[swizzled(piece) as usize..][..16];
            contents = (0..bytes).step_by(16).flat_map(moved).copied().collect();
        }
        thread.start_bulk_copy(place, &contents, barrier(thread)?)
    });
    Ok(())
}
