//! Ops that threads run together. Reductions combine neighbours first, as upstream's lowerings to shuffles do, so that
//! floats round as they do on a GPU.

use crate::{AllReduce, Barrier, Reduction, Shuffle, ShuffleMode, SubgroupReduce};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Bits, Group, IntPredicate, Outcome, Prim, Reg, Scalar, Slot, WARP_SIZE};
use terrace_core::prelude::*;

/// A block has at most 2 to this power threads.
const BLOCK_LEVELS: i64 = 10;

pub fn setup(registry: &mut Registry) {
    registry.define::<Barrier>(|_, t| {
        t.code.collective(|group| group.barrier());
        Ok(())
    });
    registry.define::<Shuffle>(shuffle).define::<SubgroupReduce>(subgroup_reduce).define::<AllReduce>(all_reduce);
}

/// Sets the registers `to` of one thread to the registers `from` of another.
fn fetch(group: &mut Group, (lane, to): (usize, &[Reg]), (source, from): (usize, &[Reg])) {
    for (&to, &from) in to.iter().zip(from) {
        let word = group.thread(source).word(from);
        group.thread(lane).set_word(to, word);
    }
}

fn shuffle(op: Shuffle, t: &mut Translator) -> Result<()> {
    let (ir, mode) = (t.ir, op.mode(t.ir));
    let [offset, width, valid] = [op.offset(ir), op.width(ir), op.valid(ir)].map(|value| t.slot(value));
    let [value, shuffled] = [op.value(ir), op.shuffled(ir)].map(|value| t.registers(&[value]));
    t.code.collective(move |group| {
        let width_in = |group: &mut Group, lane| group.thread(lane).int(width).clamp(0, WARP_SIZE as i64);
        group.require_lanes("shuffle", |group, lane| width_in(group, lane) as usize)?;
        for lane in group.lanes() {
            let (own, offset) = ((lane % WARP_SIZE) as i64, group.thread(lane).int(offset));
            let other = match mode {
                ShuffleMode::Xor => own ^ offset,
                ShuffleMode::Down => own + offset,
                ShuffleMode::Up => own - offset,
                ShuffleMode::Idx => offset,
            };
            let in_range = other >= 0 && own.max(other) < width_in(group, lane);
            let source =
                Some((lane as i64 - own + other) as usize).filter(|&source| in_range && group.contains(source));
            fetch(group, (lane, &shuffled), (source.unwrap_or(lane), &value));
            group.thread(lane).set_bits(valid, in_range.into());
        }
        Ok(())
    });
    Ok(())
}

fn prim_of(reduction: Reduction, value: Value, t: &Translator) -> Result<Prim> {
    let is_float = value.ty(t.ir).scalar(t.ir).is_float(t.ir);
    reduction.kind(is_float).prim().ok_or_else(|| t.unsupported("its reduction has no operation"))
}

fn subgroup_reduce(op: SubgroupReduce, t: &mut Translator) -> Result<()> {
    let (ir, prim) = (t.ir, prim_of(op.operation(t.ir), op.value(t.ir), t)?);
    let (size, stride) = (op.cluster_size(ir).map_or(WARP_SIZE, |size| size as usize), op.cluster_stride(ir) as usize);
    if size * stride > WARP_SIZE {
        return Err(t.unsupported(format_args!("its clusters reach past the {WARP_SIZE} threads of a subgroup")));
    }
    let (uniform, elements) = (op.uniform(ir), t.elements(op.result(ir)).into_iter().zip(t.elements(op.value(ir))));
    let elements: Vec<_> = elements.collect();
    t.code.collective(move |group| {
        if uniform {
            group.require_lanes("reduction", |_, _| WARP_SIZE)?;
        }
        for lane in group.lanes() {
            for &(result, value) in &elements {
                let total = reduce_cluster(group, prim, value, lane & !((size - 1) * stride), stride, size);
                group.thread(lane).set_bits(result, total.unwrap_or_default());
            }
        }
        Ok(())
    });
    Ok(())
}

/// Combines the values of those threads that are present among `size` from `first`.
fn reduce_cluster(
    group: &mut Group,
    prim: Prim,
    value: Slot,
    first: usize,
    stride: usize,
    size: usize,
) -> Option<Bits> {
    if size == 1 {
        return group.contains(first).then(|| group.thread(first).bits(value));
    }
    match [first, first + size / 2 * stride].map(|half| reduce_cluster(group, prim, value, half, stride, size / 2)) {
        [Some(low), Some(high)] => prim.apply(value.ty, value.ty, [low, high, 0]).ok(),
        [low, high] => low.or(high),
    }
}

fn all_reduce(op: AllReduce, t: &mut Translator) -> Result<()> {
    let (ir, result) = (t.ir, op.result(t.ir));
    let (total, ty) = (t.slot(result), t.slot(result).ty);
    let [other, level, takes] = [ty, Scalar::INDEX, Scalar::BOOL].map(|ty| t.code.slot(ty));
    t.assign(&[result], &[op.value(ir)]);
    let range = [0, BLOCK_LEVELS, 1].map(|bound| t.code.index(bound));
    let levels = t.code.begin_loop(level, range, IntPredicate::Slt);
    t.code.collective(move |group| -> Outcome {
        group.require_block("reduction")?;
        for lane in group.lanes() {
            let distance = 1 << group.thread(lane).int(level);
            let paired = lane % (2 * distance) == 0 && group.contains(lane + distance);
            let bits = group.thread(if paired { lane + distance } else { lane }).bits(total);
            group.thread(lane).set_bits(other, bits);
            group.thread(lane).set_bits(takes, paired.into());
        }
        Ok(())
    });
    t.when(takes, |t| match op.operation(ir) {
        Some(reduction) => prim_of(reduction, result, t).map(|prim| t.code.prim(prim, total, &[total, other])),
        None => {
            let body = op.body(ir);
            body.args(ir).iter().zip([total, other]).for_each(|(&argument, slot)| t.bind(argument, slot.reg));
            t.region(body, &[result])
        }
    })?;
    t.code.end_loop(levels);
    let registers = t.registers(&[result]);
    t.code.collective(move |group| {
        group.lanes().for_each(|lane| fetch(group, (lane, &registers), (0, &registers)));
        Ok(())
    });
    Ok(())
}
