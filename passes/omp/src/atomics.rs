//! Atomic constructs as the atomic ops of the memref dialect.

use terrace_base::arith::{self, AtomicKind};
use terrace_base::{builtin, ensure, memref};
use terrace_core::prelude::*;
use terrace_omp as omp;

use crate::expand;

pub fn is_atomic(op: Op, ir: &Ir) -> bool {
    op.name(ir).starts_with("omp.atomic.")
}

pub fn lower(op: Op, ir: &mut Ir) -> Result<()> {
    let steps: Vec<_> =
        if op.is::<omp::AtomicCapture>(ir) { op.region(ir, 0).block(ir).body_ops(ir).collect() } else { vec![op] };
    let (variable, read) = (steps[0].operand(ir, 0), steps.iter().find_map(|step| step.cast::<omp::AtomicRead>(ir)));
    let ty = variable.ty(ir).as_memref(ir).map(|memref| memref.element);
    let fits = |ty: &Type| *ty == Type::INDEX || ty.bit_width(ir).is_some_and(|bits| [8, 16, 32, 64].contains(&bits));
    let ty = ty.filter(fits).ok_or_else(|| op.error(ir, "needs a ranked memref of numbers of 8, 16, 32 or 64 bits"))?;
    let kept = read.map(|read| read.v(ir));
    ensure!(
        op,
        ir,
        kept.is_none_or(|kept| kept.ty(ir).as_memref(ir).is_some_and(|kept| kept.element == ty)),
        "needs two variables that hold one type"
    );
    let rw = &mut Rewriter::before(ir, op);
    let seen = match steps.iter().find(|step| !step.is::<omp::AtomicRead>(rw)) {
        None => in_bits(rw, variable, |rw, bits, at| {
            let zero = arith::int(rw, 0, memref::type_of(bits, rw).element);
            memref::AtomicRmw::build(rw, AtomicKind::OrI, zero, bits, at).result(rw)
        }),
        Some(write) if write.is::<omp::AtomicWrite>(rw) => in_bits(rw, variable, |rw, bits, at| {
            let new = convert(rw, write.operand(rw, 1), memref::type_of(bits, rw).element);
            memref::AtomicRmw::build(rw, AtomicKind::Assign, new, bits, at).result(rw)
        }),
        Some(&change) => {
            let old = update(omp::AtomicUpdate::from_op(change), rw)?;
            if read.is_some() && steps[0] == change { expand(change.region(rw, 0), &[old], rw)[0] } else { old }
        }
    };
    match kept {
        Some(kept) => {
            let at = first_element(rw, kept);
            memref::store(rw, seen, kept, &at);
        }
        None => seen
            .def_op(rw)
            .filter(|conversion| conversion.is_dead(rw))
            .into_iter()
            .for_each(|conversion| rw.erase(conversion)),
    }
    rw.erase(op);
    Ok(())
}

fn first_element(rw: &mut Rewriter, variable: Value) -> Vec<Value> {
    (0..memref::type_of(variable, rw).rank()).map(|_| arith::index(rw, 0)).collect()
}

/// The same bits as a value of type `to`.
fn convert(rw: &mut Rewriter, value: Value, to: Type) -> Value {
    match value.ty(rw) {
        from if from == to => value,
        from if from == Type::INDEX || to == Type::INDEX => arith::IndexCast::emit(rw, value, to),
        _ => arith::Bitcast::emit(rw, value, to),
    }
}

/// Lets `access` work on the variable as an integer, which all hardware can exchange, and converts what it gives.
fn in_bits(rw: &mut Rewriter, variable: Value, access: impl FnOnce(&mut Rewriter, Value, &[Value]) -> Value) -> Value {
    let ty = memref::type_of(variable, rw).clone();
    let integer = Type::int(rw, ty.element.bit_width(rw).filter(|_| ty.element != Type::INDEX).unwrap_or(64));
    let (at, retyped) = (first_element(rw, variable), MemRefType { element: integer, ..ty.clone() }.intern(rw));
    let bits = if integer == ty.element {
        variable
    } else {
        builtin::UnrealizedConversionCast::build(rw, &[variable], &[retyped]).result(rw, 0)
    };
    let old = access(rw, bits, &at);
    convert(rw, old, ty.element)
}

/// Inserts the update, and returns the old value. What does not depend on that is computed first.
fn update(op: omp::AtomicUpdate, rw: &mut Rewriter) -> Result<Value> {
    let (variable, body) = (op.x(rw), op.body(rw).block(rw));
    for inner in body.body_ops(rw).collect::<Vec<_>>() {
        if !inner.walk(rw).flat_map(|op| op.operands(rw)).any(|value| value.block(rw) == Some(body)) {
            rw.insert(inner);
        } else if !inner.is_effect_free(rw) {
            return Err(inner.error(rw, "has effects and uses the old value, which an atomic update does not allow"));
        }
    }
    if let Some((kind, operand)) = as_instruction(body, rw) {
        let at = first_element(rw, variable);
        return Ok(memref::AtomicRmw::build(rw, kind, operand, variable, &at).result(rw));
    }
    Ok(in_bits(rw, variable, |rw, bits, at| {
        let (exchange, integer) = (memref::GenericAtomicRmw::build(rw, bits, at), memref::type_of(bits, rw).element);
        rw.fill(exchange.body(rw), &[integer], |rw, old| {
            let old = convert(rw, old[0], body.arg(rw, 0).ty(rw));
            let new = expand(op.body(rw), &[old], rw)[0];
            let new = convert(rw, new, integer);
            memref::AtomicYield::build(rw, new);
        });
        exchange.result(rw)
    }))
}

/// The one atomic instruction that does what `body` does, and its operand. A loop of exchanges would take very long
/// where many threads update one variable.
fn as_instruction(body: Block, rw: &mut Rewriter) -> Option<(AtomicKind, Value)> {
    let (only, old, last) = (body.first(rw)?, body.arg(rw, 0), body.last(rw)?);
    let kind = match only.name(rw) {
        arith::AddI::NAME | arith::SubI::NAME => AtomicKind::AddI,
        arith::AddF::NAME | arith::SubF::NAME => AtomicKind::AddF,
        arith::XOrI::NAME => AtomicKind::XOrI,
        arith::AndI::NAME => AtomicKind::AndI,
        arith::OrI::NAME => AtomicKind::OrI,
        arith::MaxSI::NAME => AtomicKind::MaxS,
        arith::MaxUI::NAME => AtomicKind::MaxU,
        arith::MinSI::NAME => AtomicKind::MinS,
        arith::MinUI::NAME => AtomicKind::MinU,
        _ => return None,
    };
    let operand = only.operands(rw).iter().copied().find(|&operand| operand != old)?;
    let is_whole_body =
        only.next(rw) == Some(last) && last.operands(rw) == only.results(rw) && old.ty(rw) != Type::INDEX;
    if !is_whole_body || !only.has(rw, Traits::Commutative) && only.operand(rw, 0) != old {
        return None;
    }
    Some((
        kind,
        match only.name(rw) {
            arith::SubF::NAME => arith::NegF::emit(rw, operand),
            arith::SubI::NAME => {
                let zero = arith::int(rw, 0, old.ty(rw));
                arith::SubI::emit(rw, zero, operand)
            }
            _ => operand,
        },
    ))
}
