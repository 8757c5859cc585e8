//! Lowering the affine dialect to arith, memref, scf and vector.

use terrace_affine::{
    self as affine, AffineAccess, Applied, expand, expand_binary, expand_max, expand_min, expand_set,
};
use terrace_base::mixed::Mixed;
use terrace_base::{arith, memref, scf, vector};
use terrace_core::prelude::*;

/// Replaces all affine ops with ops of the arith, memref, scf and vector dialects.
#[pass("lower-affine")]
pub struct LowerAffine {}

impl Run for LowerAffine {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        lower_affine(cx, root)
    }
}

/// Runs the `lower-affine` pass on all that is inside `root`.
pub fn lower_affine(ir: &mut Ir, root: Op) -> Result<()> {
    let is_affine = |op: &Op| op.dialect_name(ir) == affine::DIALECT.name && !op.is::<affine::Yield>(ir);
    let ops: Vec<Op> = root.walk(ir).skip(1).filter(is_affine).collect();
    for op in ops {
        let rw = &mut Rewriter::before(ir, op);
        let results = lower(rw, op)?;
        rw.replace(op, &results);
    }
    Ok(())
}

/// A map with its operands, free of the IR that they came from.
type Owned = (AffineMap, Vec<Value>);

fn owned(applied: Applied) -> Owned {
    (applied.map, applied.operands.to_vec())
}

fn least(rw: &mut Rewriter, (map, operands): Owned) -> Value {
    expand_min(rw, map, &operands)
}

fn greatest(rw: &mut Rewriter, (map, operands): Owned) -> Value {
    expand_max(rw, map, &operands)
}

/// Inserts what replaces `op`, and returns the values for its results.
fn lower(rw: &mut Rewriter, op: Op) -> Result<Vec<Value>> {
    let new = if let Some(access) = op.interface::<dyn AffineAccess>(rw) {
        lower_access(rw, op, &*access)
    } else if let Some(op) = op.cast(rw) {
        lower_for(rw, op)
    } else if let Some(op) = op.cast(rw) {
        lower_if(rw, op)
    } else if op.is::<affine::DmaStart>(rw) || op.is::<affine::DmaWait>(rw) {
        lower_dma(rw, op);
        return Ok(Vec::new());
    } else if let Some(op) = op.cast(rw) {
        return lower_parallel(rw, op);
    } else {
        return lower_index(rw, op);
    };
    let attrs = op.attr_dict(rw);
    new.set_attr_dict(rw, attrs);
    Ok(new.results(rw).to_vec())
}

fn lower_access(rw: &mut Rewriter, op: Op, access: &dyn AffineAccess) -> Op {
    let (buffer, (map, operands)) = (access.accessed(rw), owned(access.subscripts(rw)));
    let indices = expand(rw, map, &operands);
    if let Some(store) = op.cast::<affine::Store>(rw) {
        *memref::store(rw, store.value(rw), buffer, &indices)
    } else if let Some(load) = op.cast::<affine::VectorLoad>(rw) {
        *vector::Load::build(rw, buffer, &indices, load.result(rw).ty(rw), None, None)
    } else if let Some(store) = op.cast::<affine::VectorStore>(rw) {
        *vector::Store::build(rw, store.value(rw), buffer, &indices, None, None)
    } else if let Some(hint) = op.cast::<affine::Prefetch>(rw) {
        *memref::Prefetch::build(rw, buffer, &indices, hint.is_write(rw), hint.locality(rw), hint.is_data(rw))
    } else {
        *memref::Load::build(rw, buffer, &indices, None, None)
    }
}

fn lower_dma(rw: &mut Rewriter, op: Op) {
    let indices = |rw: &mut Rewriter, field| {
        let (map, operands) = owned(affine::dma_subscripts(op, rw, field));
        expand(rw, map, &operands)
    };
    if let Some(wait) = op.cast::<affine::DmaWait>(rw) {
        let tag = indices(rw, affine::DmaWait::TAG_INDICES);
        memref::DmaWait::build(rw, wait.tag(rw), &tag, wait.elements(rw));
        return;
    }
    let start = affine::DmaStart::from_op(op);
    let fields = [affine::DmaStart::SRC_INDICES, affine::DmaStart::DST_INDICES, affine::DmaStart::TAG_INDICES];
    let ([src, dst, tag], stride) = (fields.map(|field| indices(rw, field)), start.stride(rw).to_vec());
    let (from, to, elements) = (start.src(rw), start.dst(rw), start.elements(rw));
    memref::DmaStart::build(rw, from, &src, to, &dst, elements, start.tag(rw), &tag, &stride);
}

/// Moves the regions of `old` to `new`, and lets `end` replace the `affine.yield` of each.
fn move_regions(rw: &mut Rewriter, old: Op, new: Op, mut end: impl FnMut(&mut Rewriter, &[Value])) -> Op {
    for index in 0..old.regions(rw).len() {
        let (from, to) = (old.region(rw, index), new.region(rw, index));
        to.take_blocks(rw, from);
        if let Some(last) = to.entry(rw).and_then(|block| block.last(rw)) {
            let (values, rw) = (last.operands(rw).to_vec(), &mut Rewriter::before(rw, last));
            end(rw, &values);
            rw.erase(last);
        }
    }
    new
}

fn scf_yield(rw: &mut Rewriter, values: &[Value]) {
    scf::Yield::build(rw, values);
}

fn lower_for(rw: &mut Rewriter, op: affine::For) -> Op {
    let (lower, upper) = (greatest(rw, owned(op.lower_bound(rw))), least(rw, owned(op.upper_bound(rw))));
    let (step, inits, results) = (arith::index(rw, op.step(rw)), op.inits(rw).to_vec(), op.result_types(rw));
    let new = scf::For::build(rw, lower, upper, step, &inits, &results, false);
    move_regions(rw, *op, *new, scf_yield)
}

fn lower_if(rw: &mut Rewriter, op: affine::If) -> Op {
    let (set, inputs, results) = (op.condition(rw), op.inputs(rw).to_vec(), op.result_types(rw));
    let condition = expand_set(rw, set, &inputs);
    let new = scf::If::build(rw, condition, &results);
    move_regions(rw, *op, *new, scf_yield)
}

fn lower_parallel(rw: &mut Rewriter, op: affine::Parallel) -> Result<Vec<Value>> {
    let (kinds, types) = (op.reductions(rw), op.result_types(rw));
    let mut inits = Vec::new();
    for (kind, &ty) in kinds.iter().zip(&types) {
        let no_start = || op.error(rw, format_args!("has no {} to start '{}' from", ty.show(rw), kind.keyword()));
        let identity = kind.identity(ty, rw).ok_or_else(no_start)?;
        inits.push(arith::constant(rw, identity));
    }
    let (lower, upper): (Vec<_>, Vec<_>) =
        op.lower_bounds(rw).into_iter().map(owned).zip(op.upper_bounds(rw).into_iter().map(owned)).unzip();
    let lower: Vec<Value> = lower.into_iter().map(|bound| greatest(rw, bound)).collect();
    let upper: Vec<Value> = upper.into_iter().map(|bound| least(rw, bound)).collect();
    let steps: Vec<Value> = op.steps(rw).into_iter().map(|step| arith::index(rw, step)).collect();
    if steps.is_empty() {
        let values = rw.inline_block(op.body(rw).block(rw), &[]);
        let reduced = kinds.iter().zip(inits).zip(values);
        return Ok(reduced.map(|((&kind, init), value)| arith::combine(rw, kind, init, value)).collect());
    }
    let new = scf::Parallel::build(rw, &lower, &upper, &steps, &inits, &types);
    move_regions(rw, *op, *new, |rw, values| {
        let reduce = scf::Reduce::build(rw, values, values.len());
        for (index, (&kind, &ty)) in kinds.iter().zip(&types).enumerate() {
            rw.fill(reduce.region(rw, index), &[ty, ty], |rw, args| {
                let combined = arith::combine(rw, kind, args[0], args[1]);
                scf::ReduceReturn::build(rw, combined);
            });
        }
    });
    Ok(new.results(rw).to_vec())
}

fn lower_index(rw: &mut Rewriter, op: Op) -> Result<Vec<Value>> {
    Ok(if let Some(apply) = op.cast::<affine::Apply>(rw) {
        vec![least(rw, owned(apply.applied(rw)))]
    } else if let Some(min) = op.cast::<affine::Min>(rw) {
        vec![least(rw, owned(min.applied(rw)))]
    } else if let Some(max) = op.cast::<affine::Max>(rw) {
        vec![greatest(rw, owned(max.applied(rw)))]
    } else if let Some(op) = op.cast::<affine::LinearizeIndex>(rw) {
        let indices = op.multi_index(rw).to_vec();
        vec![linearize(rw, &indices, &op.inner_sizes(rw))]
    } else if let Some(op) = op.cast::<affine::DelinearizeIndex>(rw) {
        delinearize(rw, op.linear_index(rw), &op.inner_sizes(rw))
    } else {
        return Err(op.error(rw, "is not an op of the affine dialect that can be lowered"));
    })
}

fn linearize(rw: &mut Rewriter, indices: &[Value], inner_sizes: &[Mixed]) -> Value {
    inner_sizes.iter().zip(&indices[1..]).fold(indices[0], |outer, (size, &index)| {
        let size = size.value(rw);
        let scaled = arith::MulI::emit(rw, outer, size);
        arith::AddI::emit(rw, scaled, index)
    })
}

fn delinearize(rw: &mut Rewriter, mut outer: Value, inner_sizes: &[Mixed]) -> Vec<Value> {
    let mut indices = Vec::new();
    for size in inner_sizes.iter().rev() {
        let size = size.value(rw);
        indices.push(expand_binary(rw, AffineOp::Mod, outer, size));
        outer = expand_binary(rw, AffineOp::FloorDiv, outer, size);
    }
    indices.push(outer);
    indices.reverse();
    indices
}
