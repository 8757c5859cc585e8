//! Reading and writing elements.

use super::nothing;
use crate::memref::{AtomicRmw, Copy, DmaStart, DmaWait, GenericAtomicRmw, Load, Prefetch, Store, space_of};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Access, Copier, Prim, Slot, fault};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Load>(|op, t| {
        let indices = t.slots(op.indices(t.ir));
        access(t, Direction::Load, op.result(t.ir), op.memref(t.ir), &indices, op.alignment(t.ir))
    });
    registry.define::<Store>(|op, t| {
        let indices = t.slots(op.indices(t.ir));
        access(t, Direction::Store, op.value(t.ir), op.memref(t.ir), &indices, op.alignment(t.ir))
    });
    registry.define::<Copy>(|op, t| {
        let (source, target) = (t.memref(op.source(t.ir)), t.memref(op.target(t.ir)));
        t.code.effect(move |thread| thread.copy(&thread.view(target), &thread.view(source), Copier::Thread));
        Ok(())
    });
    registry.define::<AtomicRmw>(|op, t| {
        // It is a store, so the element need not have a value yet.
        if op.kind(t.ir).prim().is_none() && op.is_unused(t.ir) {
            let access =
                Access::of_element(t.memref(op.memref(t.ir)), t.registers(op.indices(t.ir)), t.slot(op.value(t.ir)));
            t.code.store(Access { atomic: true, ..access });
            return Ok(());
        }
        atomically(t, op.result(t.ir), op.memref(t.ir), op.indices(t.ir), |t, old| {
            let value = t.slot(op.value(t.ir));
            Ok(op.kind(t.ir).prim().map_or(value, |prim| t.code.compute(prim, &[old, value])))
        })
    });
    registry.define::<GenericAtomicRmw>(|op, t| {
        atomically(t, op.result(t.ir), op.memref(t.ir), op.indices(t.ir), |t, old| {
            let body = op.body(t.ir).block(t.ir);
            t.bind(body.arg(t.ir, 0), old.reg);
            t.body(body).map(|yielded| t.slot(yielded[0]))
        })
    });
    registry.define::<DmaStart>(|op, t| {
        let ir = t.ir;
        let ends = [(op.src(ir), t.slots(op.src_indices(ir))), (op.dst(ir), t.slots(op.dst_indices(ir)))];
        dma(t, ends, op.elements(ir), op.stride(ir))
    });
    registry.define::<Prefetch>(nothing).define::<DmaWait>(nothing);
}

#[derive(Clone, std::marker::Copy, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
}

/// Moves `value`, an element of `memref` or a vector of them, from or to the place that `indices` give.
/// The address is promised to be a multiple of `alignment`, or else of an element's size.
pub fn access(
    t: &mut Translator,
    direction: Direction,
    value: Value,
    memref: Value,
    indices: &[Slot],
    alignment: Option<i64>,
) -> Result<()> {
    let (ty, elements) = (value.ty(t.ir), t.elements(value));
    let is_element = memref.ty(t.ir).element(t.ir) == Some(ty);
    let shape = ty.shape(t.ir).filter(|_| !is_element).unwrap_or_default();
    let (scalars, outer) = shape.split_last().map_or((elements.len(), shape), |(&last, outer)| (last as usize, outer));
    if outer.len() >= indices.len().max(1) {
        return Err(t.unsupported("the vector has more dimensions than the memref"));
    }
    let memref = t.memref(memref);
    for (row, slots) in elements.chunks(scalars).enumerate() {
        let (mut indices, mut rest) = (indices.to_vec(), row as i64);
        for (index, size) in indices.iter_mut().rev().skip(1).zip(outer.iter().rev()) {
            let shift = t.code.index(rest % size);
            (*index, rest) = (t.code.compute(Prim::AddI, &[*index, shift]), rest / size);
        }
        let alignment = alignment.filter(|_| row == 0).map_or(memref.element_bytes, |bytes| bytes as usize);
        let indices = indices.iter().map(|index| index.reg).collect();
        let access = Access { memref, indices, value: slots[0], scalars, alignment, atomic: false };
        match direction {
            Direction::Load => t.code.load(access),
            Direction::Store => t.code.store(access),
        }
    }
    Ok(())
}

/// Copies `elements` consecutive elements at once, between a source and a target that are each a memref and indices.
/// `stride` is empty, or a stride and the length of the chunks in the memref whose memory space has the lower number.
pub fn dma(t: &mut Translator, ends: [(Value, Vec<Slot>); 2], elements: Value, stride: &[Value]) -> Result<()> {
    let spaces =
        ends.each_ref().map(|(memref, _)| space_of(memref.ty(t.ir), t.ir).and_then(|space| space.as_int(t.ir)));
    let strided_end = usize::from(spaces[1] < spaces[0]);
    let (ends, elements, stride) = (ends.map(|(memref, at)| (t.memref(memref), at)), t.slot(elements), t.slots(stride));
    t.code.effect(move |thread| {
        let count = thread.int(elements);
        let [step, chunk] = [0, 1].map(|which| stride.get(which).map_or(count.max(1), |&slot| thread.int(slot)));
        if count < 0 || chunk < 1 || count % chunk != 0 {
            fault!("{count} elements are not a whole number of chunks of {chunk}");
        }
        let mut views = ends.each_ref().map(|(memref, indices)| {
            let mut view = thread.view(*memref);
            for (&index, dim) in indices.iter().zip(&view.dims) {
                view.offset = view.offset.wrapping_add(thread.int(index).wrapping_mul(dim.stride));
            }
            view.reshaped(&[count / chunk, chunk])
        });
        views[strided_end].dims[0].stride = step;
        if views[0].element_bytes != views[1].element_bytes {
            fault!("the elements of the source and the target differ in size");
        }
        thread.copy(&views[1], &views[0], Copier::Thread)
    });
    Ok(())
}

/// Loads an element into `old` and stores what `update` makes of it, with no other thread in between.
fn atomically(
    t: &mut Translator,
    old: Value,
    memref: Value,
    indices: &[Value],
    update: impl FnOnce(&mut Translator, Slot) -> Result<Slot>,
) -> Result<()> {
    let (memref, indices, old) = (t.memref(memref), t.registers(indices), t.slot(old));
    let access = |value| Access { atomic: true, ..Access::of_element(memref, indices.clone(), value) };
    let exclusive = t.code.begin_exclusive();
    t.code.load(access(old));
    let new = update(t, old)?;
    t.code.store(access(new));
    t.code.end_exclusive(exclusive);
    Ok(())
}
