//! Spells out the ops on subgroups that NVIDIA GPUs have no instruction for. A subgroup is a warp.

use terrace_base::{arith, vector};
use terrace_core::prelude::*;
use terrace_gpu::{self as gpu, Dimension, ShuffleMode};

const WARP_SIZE: i64 = 32;

/// Expands the positions and sizes of subgroups, their reductions, and shuffles of vectors and narrow numbers, into
/// arithmetic and shuffles of 32-bit words.
///
/// A reduction is expanded if all threads of the subgroup surely reach it: it is `uniform`, or stands in a kernel's
/// first block. It combines neighbours first.
#[pass("gpu-expand-subgroups")]
pub struct ExpandSubgroups {}

impl Run for ExpandSubgroups {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        for op in root.walk(cx).filter(|op| op.dialect_name(cx) == "gpu").collect::<Vec<_>>() {
            let rw = &mut Rewriter::before(cx, op);
            if let Some(results) = expand(op, rw) {
                rw.replace(op, &results);
            }
        }
        Ok(())
    }
}

fn expand(op: Op, rw: &mut Rewriter) -> Option<Vec<Value>> {
    if let Some(reduce) = op.cast::<gpu::SubgroupReduce>(rw) {
        let in_kernel = op.parent(rw)?.cast::<gpu::Func>(rw).is_some_and(|function| function.is_kernel(rw));
        let fits = reduce.cluster_size(rw).unwrap_or(WARP_SIZE) * reduce.cluster_stride(rw) <= WARP_SIZE;
        let reached_by_all = reduce.uniform(rw) || (in_kernel && op.block(rw)?.is_entry(rw));
        (fits && reached_by_all).then(|| vec![reduce_over_lanes(reduce, rw)])
    } else if let Some(old) = op.cast::<gpu::Shuffle>(rw) {
        let (value, route) = (old.value(rw), (old.mode(rw), old.offset(rw), old.width(rw)));
        value.ty(rw).bit_width(rw).is_none_or(|bits| bits < 32).then(|| shuffle(value, route, rw).to_vec())
    } else if op.is::<gpu::SubgroupSize>(rw) {
        Some(vec![arith::index(rw, WARP_SIZE)])
    } else if op.is::<gpu::SubgroupId>(rw) {
        let (thread, size) = (thread_number(rw), arith::index(rw, WARP_SIZE));
        Some(vec![arith::DivUI::emit(rw, thread, size)])
    } else if op.is::<gpu::NumSubgroups>(rw) {
        let (threads, size) = (thread_count(rw), arith::index(rw, WARP_SIZE));
        Some(vec![arith::CeilDivUI::emit(rw, threads, size)])
    } else {
        None
    }
}

fn thread_count(rw: &mut Rewriter) -> Value {
    let [x, y, z] = [Dimension::X, Dimension::Y, Dimension::Z].map(|axis| gpu::BlockDim::emit(rw, axis));
    let plane = arith::MulI::emit(rw, x, y);
    arith::MulI::emit(rw, plane, z)
}

fn thread_number(rw: &mut Rewriter) -> Value {
    let outermost = gpu::ThreadId::emit(rw, Dimension::Z);
    [Dimension::Y, Dimension::X].into_iter().fold(outermost, |outer, axis| {
        let (size, position) = (gpu::BlockDim::emit(rw, axis), gpu::ThreadId::emit(rw, axis));
        let before = arith::MulI::emit(rw, outer, size);
        arith::AddI::emit(rw, before, position)
    })
}

/// Each step joins two groups of lanes that each agree on their total. A lane asks the first of the other group, which
/// exists if any of that group does: the last warp of a block may not be full.
fn reduce_over_lanes(op: gpu::SubgroupReduce, rw: &mut Rewriter) -> Value {
    let [thread, threads] =
        [thread_number(rw), thread_count(rw)].map(|index| arith::IndexCast::emit(rw, index, Type::I32));
    let size = arith::int(rw, WARP_SIZE, Type::I32);
    let lane = arith::RemUI::emit(rw, thread, size);
    let first = arith::SubI::emit(rw, thread, lane);
    let remaining = arith::SubI::emit(rw, threads, first);
    let width = arith::MinUI::emit(rw, remaining, size);

    let (mut total, stride) = (op.value(rw), op.cluster_stride(rw));
    let kind = op.operation(rw).kind(total.ty(rw).scalar(rw).is_float(rw));
    for step in 0..op.cluster_size(rw).unwrap_or(WARP_SIZE).ilog2() {
        let [across, joined] =
            [stride << step, !((stride << step) - stride)].map(|bits| arith::int(rw, bits, Type::I32));
        let opposite = arith::XOrI::emit(rw, lane, across);
        let source = arith::AndI::emit(rw, opposite, joined);
        let [other, exists] = shuffle(total, (ShuffleMode::Idx, source, width), rw);
        let both = arith::combine(rw, kind, total, other);
        total = arith::Select::emit(rw, exists, both, total);
    }
    total
}

/// The results of a shuffle of any type, with this mode, offset and width.
fn shuffle(value: Value, route: (ShuffleMode, Value, Value), rw: &mut Rewriter) -> [Value; 2] {
    let ty = value.ty(rw);
    if let Some(count) = ty.element_count(rw) {
        let element = |position| {
            let element = vector::Extract::emit(rw, value, position);
            shuffle(element, route, rw)
        };
        let (elements, valid): (Vec<_>, Vec<_>) =
            (0..count as usize).map(element).map(|[element, valid]| (element, valid)).unzip();
        return [vector::FromElements::emit(rw, &elements), valid[0]];
    }
    if let Some(bits @ ..32) = ty.bit_width(rw) {
        let integer = Type::int(rw, bits);
        let narrow = arith::Bitcast::emit(rw, value, integer);
        let word = arith::ExtUI::emit(rw, narrow, Type::I32);
        let [word, valid] = shuffle(word, route, rw);
        let narrow = arith::TruncI::build(rw, word, integer, arith::Overflow::NONE).result(rw);
        return [arith::Bitcast::emit(rw, narrow, ty), valid];
    }
    let op = gpu::Shuffle::build(rw, route.0, value, route.1, route.2);
    [op.shuffled(rw), op.valid(rw)]
}
