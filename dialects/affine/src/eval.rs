//! What the ops of this dialect mean when run.

use crate::{
    AffineAccess, Applied, Apply, DelinearizeIndex, DmaStart, DmaWait, For, If, LinearizeIndex, Load, Max, Min,
    Parallel, Prefetch, Store, VectorLoad, VectorStore, dma_subscripts,
};
use terrace_base::memref::eval::{Direction, access, dma, index_slots, nothing};
use terrace_base::scf::eval::{carrying_loop, loop_nest};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{IntPredicate, Prim, Scalar, Slot};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<For>(|op, t| {
        let range = range(t, op.lower_bound(t.ir), op.upper_bound(t.ir), op.step(t.ir));
        carrying_loop(*op, t, range, IntPredicate::Slt, op.inits(t.ir))
    });
    registry.define::<Parallel>(parallel).define::<If>(conditional).define::<Prefetch>(nothing);
    registry.define::<Load>(load).define::<VectorLoad>(load).define::<Store>(store).define::<VectorStore>(store);
    registry.define::<Apply>(|op, t| choose(*op, t, op.map(t.ir), Prim::MinS));
    registry.define::<Min>(|op, t| choose(*op, t, op.map(t.ir), Prim::MinS));
    registry.define::<Max>(|op, t| choose(*op, t, op.map(t.ir), Prim::MaxS));
    registry.define::<LinearizeIndex>(linearize).define::<DelinearizeIndex>(delinearize);
    registry.define::<DmaWait>(nothing).define::<DmaStart>(|op, t| {
        let ir = t.ir;
        let ends = [(op.src(ir), DmaStart::SRC_INDICES), (op.dst(ir), DmaStart::DST_INDICES)];
        let ends = ends.map(|(memref, indices)| (memref, results(t, dma_subscripts(*op, ir, indices))));
        dma(t, ends, op.elements(ir), op.stride(ir))
    });
}

/// `operands` are the dimensions, of which there are `dims`, and then the symbols.
fn evaluate(t: &mut Translator, expr: AffineExpr, operands: &[Value], dims: usize) -> Slot {
    match expr.kind(t.ir) {
        AffineKind::Dim(position) => t.slot(operands[position as usize]),
        AffineKind::Symbol(position) => t.slot(operands[dims + position as usize]),
        AffineKind::Constant(value) => t.code.index(value),
        AffineKind::Binary(op, lhs, rhs) => {
            let prim = match op {
                AffineOp::Add => Prim::AddI,
                AffineOp::Mul => Prim::MulI,
                AffineOp::Mod => Prim::FloorModS,
                AffineOp::FloorDiv => Prim::FloorDivS,
                AffineOp::CeilDiv => Prim::CeilDivS,
            };
            let sides = [lhs, rhs].map(|side| evaluate(t, side, operands, dims));
            t.code.compute(prim, &sides)
        }
    }
}

fn results(t: &mut Translator, Applied { map, operands }: Applied) -> Vec<Slot> {
    let ir = t.ir;
    map.results(ir).iter().map(|&expr| evaluate(t, expr, operands, map.dims(ir))).collect()
}

/// The least or the greatest result.
fn extreme(t: &mut Translator, applied: Applied, pick: Prim) -> Slot {
    let picked = results(t, applied).into_iter().reduce(|best, next| t.code.compute(pick, &[best, next]));
    picked.unwrap_or_else(|| t.code.index(0))
}

fn choose(op: Op, t: &mut Translator, map: AffineMap, pick: Prim) -> Result<()> {
    let chosen = extreme(t, Applied { map, operands: op.operands(t.ir) }, pick);
    t.bind(op.result(t.ir, 0), chosen.reg);
    Ok(())
}

fn range(t: &mut Translator, lower: Applied, upper: Applied, step: i64) -> [Slot; 3] {
    [extreme(t, lower, Prim::MaxS), extreme(t, upper, Prim::MinS), t.code.index(step)]
}

fn parallel(op: Parallel, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    let bounds = op.lower_bounds(ir).into_iter().zip(op.upper_bounds(ir)).zip(op.steps(ir));
    let ranges: Vec<_> = bounds.map(|((lower, upper), step)| range(t, lower, upper, step)).collect();
    let reductions: Vec<_> = op.outputs(ir).iter().copied().zip(op.reductions(ir)).collect();
    for &(total, kind) in &reductions {
        let identity = kind.identity(total.ty(ir).scalar(ir), ir).and_then(|identity| identity.as_bits(ir));
        let identity = identity.ok_or_else(|| t.unsupported("a reduction has no identity of at most 64 bits"))?;
        let identity = t.code.constant(t.slot(total).ty, identity.into());
        t.elements(total).into_iter().for_each(|element| t.code.copy(element.reg, identity.reg));
    }
    loop_nest(*op, t, &ranges, IntPredicate::Slt, |t| {
        for (&(total, kind), &value) in reductions.iter().zip(t.body(op.body(ir).block(ir))?) {
            kind.prim().into_iter().for_each(|prim| t.apply(prim, total, &[total, value]));
        }
        Ok(())
    })
}

fn conditional(op: If, t: &mut Translator) -> Result<()> {
    let (ir, set) = (t.ir, op.condition(t.ir));
    let mut holds = t.code.constant(Scalar::BOOL, 1);
    for &(expr, is_equality) in set.constraints(ir) {
        let sides = [evaluate(t, expr, op.inputs(ir), set.dims(ir)), t.code.index(0)];
        let test = t.code.compute(Prim::CmpI(if is_equality { IntPredicate::Eq } else { IntPredicate::Sge }), &sides);
        holds = t.code.compute(Prim::And, &[holds, test]);
    }
    t.choose(&[(holds, op.then_region(ir))], op.else_region(ir), op.outputs(ir))
}

fn load<O: AffineAccess + OpType>(op: O, t: &mut Translator) -> Result<()> {
    let indices = results(t, op.subscripts(t.ir));
    access(t, Direction::Load, op.into().result(t.ir, 0), op.accessed(t.ir), &indices, None)
}

fn store<O: AffineAccess + OpType>(op: O, t: &mut Translator) -> Result<()> {
    let indices = results(t, op.subscripts(t.ir));
    access(t, Direction::Store, op.into().operand(t.ir, 0), op.accessed(t.ir), &indices, None)
}

fn linearize(op: LinearizeIndex, t: &mut Translator) -> Result<()> {
    let (indices, sizes) = (t.slots(op.multi_index(t.ir)), index_slots(t, &op.inner_sizes(t.ir)));
    let linear = indices[1..].iter().zip(sizes).fold(indices[0], |outer, (&index, size)| {
        let scaled = t.code.compute(Prim::MulI, &[outer, size]);
        t.code.compute(Prim::AddI, &[scaled, index])
    });
    t.bind(op.result(t.ir), linear.reg);
    Ok(())
}

fn delinearize(op: DelinearizeIndex, t: &mut Translator) -> Result<()> {
    let (indices, mut rest) = (op.multi_index(t.ir), t.slot(op.linear_index(t.ir)));
    for (&index, size) in indices[1..].iter().zip(index_slots(t, &op.inner_sizes(t.ir))).rev() {
        t.code.prim(Prim::FloorModS, t.slot(index), &[rest, size]);
        rest = t.code.compute(Prim::FloorDivS, &[rest, size]);
    }
    t.bind(indices[0], rest.reg);
    Ok(())
}
