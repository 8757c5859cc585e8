//! Views of buffers, and questions about them.

use super::index_slots;
use crate::memref::{
    AssumeAlignment, Cast, CollapseShape, Dim, DistinctObjects, ExpandShape, ExtractAlignedPointerAsIndex,
    ExtractStridedMetadata, MemorySpaceCast, Rank, ReinterpretCast, Reshape, SubView, Transpose, View,
};
use std::ops::Range;
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{self, Access, MemRef, Outcome, Slot, Thread, fault};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Cast>(cast).define::<MemorySpaceCast>(cast).define::<AssumeAlignment>(assume_alignment);
    registry.define::<SubView>(subview).define::<ReinterpretCast>(reinterpret).define::<View>(view_of_bytes);
    registry.define::<CollapseShape>(collapse).define::<ExpandShape>(expand).define::<Reshape>(reshape);
    registry.define::<Dim>(dim).define::<ExtractStridedMetadata>(metadata);
    registry.define::<Transpose>(|op, t| {
        let order = op.source_dims(t.ir);
        derive(op, t, move |_, view| Ok(vm::View { dims: order.iter().map(|&axis| view.dims[axis]).collect(), ..view }))
    });
    registry.define::<DistinctObjects>(|op, t| {
        t.forward(op.outputs(t.ir), op.memrefs(t.ir));
        Ok(())
    });
    registry.define::<Rank>(|op, t| {
        t.bind(op.result(t.ir), t.memref(op.memref(t.ir)).rank());
        Ok(())
    });
    registry.define::<ExtractAlignedPointerAsIndex>(|op, t| {
        let (source, result) = (t.memref(op.source(t.ir)), t.reg(op.result(t.ir)));
        t.code.effect(move |thread| {
            let view = thread.view(source);
            thread.machine.address(view.buffer, view.base).map(|address| thread.set_word(result, address))
        });
        Ok(())
    });
}

/// Defines an op whose result is a function of the view that is its first operand.
fn derive(
    op: impl OpType,
    t: &mut Translator,
    function: impl Fn(&mut Thread, vm::View) -> Outcome<vm::View> + 'static,
) -> Result<()> {
    let op: Op = op.into();
    let (source, result) = (t.memref(op.operand(t.ir, 0)), t.memref(op.result(t.ir, 0)));
    t.code.effect(move |thread| function(thread, thread.view(source)).map(|view| thread.set_view(result, &view)));
    Ok(())
}

fn ints(thread: &Thread, slots: &[Slot]) -> Vec<i64> {
    slots.iter().map(|&slot| thread.int(slot)).collect()
}

fn cast<O: OpType>(op: O, t: &mut Translator) -> Result<()> {
    let shape = t.shape(op.into().result(t.ir, 0)).ok();
    derive(op, t, move |_, view| match &shape {
        Some(shape) => shape.check(&view).map(|()| view),
        None if view.dims.len() > MemRef::MAX_UNRANKED => {
            fault!("an unranked memref has at most {} dimensions", MemRef::MAX_UNRANKED)
        }
        None => Ok(view),
    })
}

fn assume_alignment(op: AssumeAlignment, t: &mut Translator) -> Result<()> {
    // The addresses here are not those of a real run, so the assumption cannot be tested.
    t.forward(op.results(t.ir), &[op.memref(t.ir)]);
    Ok(())
}

fn subview(op: SubView, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    let lists = [op.mixed_offsets(ir), op.mixed_sizes(ir), op.mixed_strides(ir)].map(|list| index_slots(t, &list));
    let kept = op.kept_dims(ir).ok_or_else(|| t.unsupported("its result type does not follow from its source"))?;
    derive(op, t, move |thread, mut view| {
        for (axis, dim) in view.dims.iter_mut().enumerate() {
            let [first, size, step] = lists.each_ref().map(|list| thread.int(list[axis]));
            let last = i128::from(first) + i128::from(size - size.signum()) * i128::from(step);
            if size < 0 || size > 0 && [first.into(), last].iter().any(|end| !(0..dim.size.into()).contains(end)) {
                fault!(
                    "out of bounds: {size} indices from {first} by {step} in dimension {axis}, whose size is {}",
                    dim.size
                );
            }
            view.offset = view.offset.wrapping_add(first.wrapping_mul(dim.stride));
            *dim = vm::Dim { size, stride: dim.stride.wrapping_mul(step) };
        }
        Ok(vm::View { dims: kept.iter().map(|&axis| view.dims[axis]).collect(), ..view })
    })
}

fn reinterpret(op: ReinterpretCast, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    let [offset, sizes, strides] =
        [op.mixed_offsets(ir), op.mixed_sizes(ir), op.mixed_strides(ir)].map(|list| index_slots(t, &list));
    derive(op, t, move |thread, view| {
        let dims = sizes
            .iter()
            .zip(&strides)
            .map(|(&size, &stride)| vm::Dim { size: thread.int(size), stride: thread.int(stride) });
        Ok(vm::View { offset: thread.int(offset[0]), dims: dims.collect(), ..view })
    })
}

fn view_of_bytes(op: View, t: &mut Translator) -> Result<()> {
    let (shape, shift, sizes) = (t.shape(op.result(t.ir))?, t.slot(op.byte_shift(t.ir)), t.slots(op.sizes(t.ir)));
    derive(op, t, move |thread, bytes| {
        let base = bytes.base.wrapping_add(thread.int(shift));
        Ok(vm::View { buffer: bytes.buffer, base, ..shape.lay_out(ints(thread, &sizes))?.0 })
    })
}

fn collapse(op: CollapseShape, t: &mut Translator) -> Result<()> {
    let groups = op.reassociation(t.ir);
    derive(op, t, move |_, view| {
        let merge = |group: &Range<usize>| {
            view.dims[group.clone()].iter().rev().try_fold(vm::Dim { size: 1, stride: 1 }, |inner, outer| {
                let stride = if inner.size == 1 { outer.stride } else { inner.stride };
                if outer.size > 1 && outer.stride != stride.wrapping_mul(inner.size) && !view.is_empty() {
                    fault!("the dimensions to collapse are not contiguous");
                }
                Ok(vm::Dim { size: inner.size.wrapping_mul(outer.size), stride })
            })
        };
        Ok(vm::View { dims: groups.iter().map(merge).collect::<Outcome<_>>()?, ..view.clone() })
    })
}

fn expand(op: ExpandShape, t: &mut Translator) -> Result<()> {
    let (groups, sizes) = (op.reassociation(t.ir), index_slots(t, &op.mixed_output_shape(t.ir)));
    derive(op, t, move |thread, view| {
        let mut expanded = view.reshaped(&ints(thread, &sizes));
        for (group, whole) in groups.iter().zip(&view.dims) {
            let mut inner = 1_i64;
            for axis in group.clone().rev() {
                expanded.dims[axis].stride = whole.stride.wrapping_mul(inner);
                inner = inner.wrapping_mul(expanded.dims[axis].size);
            }
            if inner != whole.size {
                fault!("a dimension of size {} cannot expand to {inner} elements", whole.size);
            }
        }
        Ok(expanded)
    })
}

fn reshape(op: Reshape, t: &mut Translator) -> Result<()> {
    let (shape, result) = (op.shape(t.ir), op.result(t.ir));
    let most = result.ty(t.ir).shape(t.ir).map_or(MemRef::MAX_UNRANKED, <[i64]>::len);
    let ty = shape.ty(t.ir).element(t.ir).and_then(|element| terrace_core::exec::scalar_of(element, t.ir));
    let (ty, shape) = (ty.ok_or_else(|| t.unsupported("its shape does not hold integers"))?, t.memref(shape));
    let (rank, mut sizes) = (Slot::index(shape.size(0)), Vec::new());
    for axis in 0..most {
        let (axis, size) = (t.code.index(axis as i64), t.code.slot(ty));
        let present = t.code.compute(vm::Prim::CmpI(vm::IntPredicate::Slt), &[axis, rank]);
        t.when(present, |t| {
            t.code.load(Access::of_element(shape, vec![axis.reg], size));
            Ok(())
        })?;
        sizes.push(size);
    }
    derive(op, t, move |thread, view| {
        let Some(sizes) = sizes.get(..thread.int(rank) as usize) else {
            fault!("the shape has over {most} dimensions")
        };
        Ok(view.reshaped(&ints(thread, sizes)))
    })
}

fn dim(op: Dim, t: &mut Translator) -> Result<()> {
    let (ir, source, result) = (t.ir, t.memref(op.source(t.ir)), op.result(t.ir));
    let rank = op.source(ir).ty(ir).shape(ir).map_or(0, <[i64]>::len);
    if let Some(axis) = op.dimension(ir).filter(|&axis| axis < rank) {
        t.bind(result, source.size(axis));
        return Ok(());
    }
    let (axis, result) = (t.slot(op.index(ir)), t.slot(result));
    t.code.effect(move |thread| {
        let (dims, axis) = (thread.view(source).dims, thread.int(axis));
        let Some(dim) = dims.get(axis as usize) else {
            fault!("a memref of rank {} has no dimension {axis}", dims.len())
        };
        thread.set_int(result, dim.size);
        Ok(())
    });
    Ok(())
}

fn metadata(op: ExtractStridedMetadata, t: &mut Translator) -> Result<()> {
    let (ir, source) = (t.ir, t.memref(op.source(t.ir)));
    t.bind(op.offset(ir), source.offset());
    for (axis, (&size, &stride)) in op.sizes(ir).iter().zip(op.strides(ir)).enumerate() {
        t.bind(size, source.size(axis));
        t.bind(stride, source.stride(axis));
    }
    derive(op, t, |_, view| Ok(vm::View { offset: 0, ..view.reshaped(&[]) }))
}
