//! What the ops of this dialect mean when run.

use super::{
    Broadcast, Extract, FromElements, Insert, Load, MaskedLoad, MaskedStore, Print, Punctuation, Shuffle, Store,
};
use crate::memref::eval::{Direction, access, index_slots};
use crate::mixed::Mixed;
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Access, Format, Prim, Scalar, Slot, Thread};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Load>(|op, t| {
        let indices = t.slots(op.indices(t.ir));
        access(t, Direction::Load, op.result(t.ir), op.base(t.ir), &indices, op.alignment(t.ir))
    });
    registry.define::<Store>(|op, t| {
        let indices = t.slots(op.indices(t.ir));
        access(t, Direction::Store, op.value(t.ir), op.base(t.ir), &indices, op.alignment(t.ir))
    });
    registry.define::<MaskedLoad>(|op, t| {
        t.assign(op.results(t.ir), &[op.pass_thru(t.ir)]);
        masked(t, Direction::Load, op.result(t.ir), op.base(t.ir), op.indices(t.ir), op.mask(t.ir))
    });
    registry.define::<MaskedStore>(|op, t| {
        masked(t, Direction::Store, op.value(t.ir), op.base(t.ir), op.indices(t.ir), op.mask(t.ir))
    });
    registry.define::<Shuffle>(|op, t| {
        let (sources, result) = (t.registers(&[op.v1(t.ir), op.v2(t.ir)]), t.registers(&[op.result(t.ir)]));
        let row = result.len() / op.mask(t.ir).len();
        let picked = op.mask(t.ir).iter().flat_map(|&pick| &sources[pick.max(0) as usize * row..][..row]);
        t.code.copy_all(&result.into_iter().zip(picked.copied()).collect::<Vec<_>>());
        Ok(())
    });
    registry.define::<FromElements>(|op, t| {
        t.assign(op.results(t.ir), op.elements(t.ir));
        Ok(())
    });
    registry.define::<Print>(print).define::<Extract>(extract).define::<Insert>(insert).define::<Broadcast>(broadcast);
}

fn masked(t: &mut Translator, way: Direction, value: Value, base: Value, indices: &[Value], mask: Value) -> Result<()> {
    let (Some((&last, outer)), [_]) = (indices.split_last(), shape_of(value, t.ir)) else {
        return Err(t.unsupported("only a vector of rank 1 can be masked"));
    };
    let (memref, outer, last) = (t.memref(base), t.registers(outer), t.slot(last));
    for (lane, (element, is_set)) in (0..).zip(t.elements(value).into_iter().zip(t.elements(mask))) {
        t.when(is_set, |t| {
            let lane = t.code.index(lane);
            let index = t.code.compute(Prim::AddI, &[last, lane]);
            let access = Access::of_element(memref, [&outer[..], &[index.reg]].concat(), element);
            match way {
                Direction::Load => t.code.load(access),
                Direction::Store => t.code.store(access),
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn shape_of(value: Value, ir: &Ir) -> &[i64] {
    value.ty(ir).shape(ir).unwrap_or_default()
}

fn print(op: Print, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    let (mut format, mut arguments) = (op.string(ir).unwrap_or_default().replace('%', "%%"), Vec::new());
    if let Some(source) = op.source(ir) {
        let (ty, element) = (source.ty(ir), source.ty(ir).scalar(ir));
        format = match element.bit_width(ir) {
            Some(_) if element.is_float(ir) => "%g",
            Some(..=64) if element == Type::INDEX || element.is_unsigned_int(ir) => "%lu",
            Some(..=64) => "%ld",
            _ => return Err(t.unsupported(format_args!("values of type {} cannot be printed", ty.show(ir)))),
        }
        .into();
        let shape = if ty.is_vector(ir) && shape_of(source, ir).is_empty() { &[1] } else { shape_of(source, ir) };
        for &size in shape.iter().rev() {
            format = format!("( {} )", vec![format; size as usize].join(", "));
        }
        arguments = t.elements(source);
        if element.is_unsigned_int(ir) {
            arguments.iter_mut().for_each(|argument| argument.ty = Scalar::INDEX);
        }
    }
    format += match op.punctuation(ir) {
        _ if op.string(ir).is_some() => "",
        Punctuation::None => "",
        Punctuation::NewLine => "\n",
        Punctuation::Comma => ", ",
        Punctuation::Open => "( ",
        Punctuation::Close => " )",
    };
    t.code.print(Format::parse(format.as_bytes(), arguments).map_err(|why| t.unsupported(why))?);
    Ok(())
}

/// The row-major number of the part of a vector at a position. `None` if it lies outside, which gives poison.
fn part(shape: &[i64], position: impl Iterator<Item = i64>) -> Option<usize> {
    let mut axes = shape.iter().zip(position);
    axes.try_fold(0, |part, (&size, index)| (0..size).contains(&index).then(|| part * size as usize + index as usize))
}

/// Copies between `piece` and the part of `vector` at `position`.
fn exchange(t: &mut Translator, direction: Direction, piece: Value, vector: Value, position: &[Mixed]) {
    let shape = shape_of(vector, t.ir).to_vec();
    let (piece, vector) = (t.registers(&[piece]), t.registers(&[vector]));
    let moves = move |part: Option<usize>| {
        let pairs = part.into_iter().flat_map(|part| piece.iter().zip(&vector[part * piece.len()..]));
        pairs
            .map(|(&piece, &whole)| if direction == Direction::Load { (piece, whole) } else { (whole, piece) })
            .collect::<Vec<_>>()
    };
    if let Some(position) = position.iter().map(|index| index.constant(t.ir)).collect::<Option<Vec<_>>>() {
        return t.code.copy_all(&moves(part(&shape, position.into_iter())));
    }
    let position = index_slots(t, position);
    t.code.effect(move |thread: &mut Thread| {
        let part = part(&shape, position.iter().map(|&index| thread.int(index)));
        moves(part).into_iter().for_each(|(to, from)| thread.set_word(to, thread.word(from)));
        Ok(())
    });
}

fn extract(op: Extract, t: &mut Translator) -> Result<()> {
    let (ir, result, source) = (t.ir, op.result(t.ir), op.source(t.ir));
    let position = op.position(ir).iter().map(|index| index.constant(ir)).collect::<Option<Vec<_>>>();
    match position.map(|position| part(shape_of(source, ir), position.into_iter())) {
        Some(Some(part)) => t.bind(result, t.reg(source) + part * t.layout(result).registers()),
        Some(None) => t.constant_bits(result, &[0]),
        None => {
            let zero = t.code.index(0).reg;
            t.registers(&[result]).into_iter().for_each(|reg| t.code.copy(reg, zero));
            exchange(t, Direction::Load, result, source, &op.position(ir));
        }
    }
    Ok(())
}

fn insert(op: Insert, t: &mut Translator) -> Result<()> {
    t.assign(op.results(t.ir), &[op.dest(t.ir)]);
    exchange(t, Direction::Store, op.value(t.ir), op.result(t.ir), &op.position(t.ir));
    Ok(())
}

fn broadcast(op: Broadcast, t: &mut Translator) -> Result<()> {
    let (source, result) = (op.source(t.ir), op.result(t.ir));
    let (from, to, elements) = (shape_of(source, t.ir), shape_of(result, t.ir), t.elements(source));
    for (number, slot) in t.elements(result).into_iter().enumerate() {
        let (mut rest, mut position, mut stride) = (number, 0, 1);
        for (&from, &to) in from.iter().rev().zip(to.iter().rev()) {
            position += rest % to as usize % from as usize * stride;
            (rest, stride) = (rest / to as usize, stride * from as usize);
        }
        let element: Slot = elements[position];
        t.code.prim(Prim::CastU, slot, &[element]);
    }
    Ok(())
}
