//! Private copies and partial results, made by their recipes.

use terrace_base::mixed::{self, Mixed};
use terrace_base::{arith, memref};
use terrace_core::prelude::*;
use terrace_omp::clauses::Item;
use terrace_omp::{DeclareReduction, Private};

use crate::expand;
use crate::loops::folded;

/// The attribute of the load and the store of `variable = variable ⊕ part` in an independent loop. It names the recipe.
pub const REDUCTION: &str = "terrace.reduction";

/// The sizes that the type of `original` leaves open.
fn dynamic_sizes(rw: &mut Rewriter, original: Value) -> Vec<Value> {
    let shape = memref::type_of(original, rw).shape.clone();
    (0..shape.len()).filter(|&dim| shape[dim] == DYNAMIC).map(|dim| memref::dim(rw, original, dim)).collect()
}

/// A new memref with the type and the sizes of `original`, in the row-major buffer that `allocate` makes.
pub fn allocate_with(
    rw: &mut Rewriter,
    original: Value,
    allocate: fn(&mut Rewriter, Type, &[Value]) -> Value,
) -> Result<Value> {
    let (ty, wanted) = (memref::type_of(original, rw).clone(), original.ty(rw));
    if ty.layout.is_none() {
        let sizes = dynamic_sizes(rw, original);
        return Ok(allocate(rw, wanted, &sizes));
    }
    let no_copy =
        || Diagnostic::error(rw.loc, format_args!("cannot make a copy with the layout of {}", wanted.show(rw)));
    let Strided { offset, strides } = ty
        .strided(rw)
        .filter(|layout| layout.strides.iter().all(|&stride| stride >= 0 || stride == DYNAMIC))
        .ok_or_else(no_copy)?;
    // What the type leaves open is chosen so that each stride steps over all that the later ones reach.
    let (offset, zero, one) = (offset.max(0), arith::index(rw, 0), arith::index(rw, 1));
    let mut reach = one;
    let fixed_first = (0..ty.rank())
        .rev()
        .filter(|&dim| strides[dim] != DYNAMIC)
        .chain((0..ty.rank()).rev().filter(|&dim| strides[dim] == DYNAMIC));
    let sizes = mixed::merge(&ty.shape, &dynamic_sizes(rw, original));
    let mut steps: Vec<_> = strides.iter().map(|&stride| Mixed::Static(stride)).collect();
    for dim in fixed_first {
        if strides[dim] == DYNAMIC {
            steps[dim] = Mixed::Dynamic(reach);
        }
        let last = folded!(rw, MaxSI(folded!(rw, SubI(sizes[dim].value(rw), one)), zero));
        reach = folded!(rw, AddI(reach, folded!(rw, MulI(last, steps[dim].value(rw)))));
    }
    let start = if ty.strided(rw).is_some_and(|layout| layout.offset == DYNAMIC) {
        Mixed::Dynamic(zero)
    } else {
        Mixed::Static(offset)
    };
    let length = folded!(rw, AddI(reach, arith::index(rw, offset)));
    let (shape, dynamic) = mixed::split(&[length.constant_int(rw).map_or(Mixed::Dynamic(length), Mixed::Static)]);
    let flat = Type::memref(rw, &shape, ty.element);
    let memory = allocate(rw, flat, &dynamic);
    Ok(memref::ReinterpretCast::of(rw, memory, [&[start], &sizes, &steps], wanted).result(rw))
}

/// New memory on the stack with the type and the sizes of `original`.
pub fn allocate_like(rw: &mut Rewriter, original: Value) -> Result<Value> {
    allocate_with(rw, original, memref::Alloca::emit)
}

/// Makes a private copy at `start`, ends it at `end`, and returns it.
pub fn make_private(
    Item { recipe, original, .. }: Item<Private>,
    [start, end]: [Point; 2],
    rw: &mut Rewriter,
) -> Result<Value> {
    let copy = rw.at(start, |rw| -> Result<_> {
        let memory = if original.ty(rw).as_memref(rw).is_some() { allocate_like(rw, original)? } else { original };
        let steps = [recipe.init(rw), recipe.copy(rw)];
        Ok(steps
            .into_iter()
            .fold(memory, |copy, step| expand(step, &[original, copy], rw).first().copied().unwrap_or(copy)))
    })?;
    rw.at(end, |rw| expand(recipe.dealloc(rw), &[copy], rw));
    Ok(copy)
}

/// Whether partial results can be made and combined anywhere, with no look at the variable.
pub fn is_plain(Item { recipe, original, .. }: Item<DeclareReduction>, ir: &Ir) -> bool {
    let is_scalar = original.ty(ir).as_memref(ir).is_some_and(|memref| memref.rank() == 0);
    is_scalar && !recipe.is_by_reference(ir) && recipe.init(ir).args(ir).iter().all(|arg| !arg.is_used(ir))
}

/// The neutral value of a plain reduction.
pub fn neutral(recipe: DeclareReduction, rw: &mut Rewriter) -> Value {
    expand(recipe.init(rw), &[], rw)[0]
}

pub fn combine(recipe: DeclareReduction, total: Value, part: Value, rw: &mut Rewriter) -> Value {
    // OpenMP leaves the order of a reduction open.
    for op in
        recipe.combiner(rw).walk(rw).filter(|op| op.definition(rw).prop_index("fastmath").is_some()).collect::<Vec<_>>()
    {
        let flags = (arith::fastmath(op, rw) | arith::FastMath::REASSOC).attr(rw);
        op.set_attr(rw, "fastmath", flags);
    }
    expand(recipe.combiner(rw), &[total, part], rw)[0]
}

fn first_element(variable: Value, rw: &mut Rewriter) -> Result<Vec<Value>> {
    let rank = variable.ty(rw).as_memref(rw).map(MemRefType::rank);
    let rank = rank.ok_or_else(|| Diagnostic::error(rw.loc, "a reduction needs a ranked memref"))?;
    Ok((0..rank).map(|_| arith::index(rw, 0)).collect())
}

/// Inserts a new partial result, and returns its variable.
pub fn start_partial(Item { recipe, original, .. }: Item<DeclareReduction>, rw: &mut Rewriter) -> Result<Value> {
    if recipe.is_by_reference(rw) {
        let memory = expand(recipe.alloc(rw), &[original], rw);
        return Ok(expand(recipe.init(rw), &[&[original], &memory[..]].concat(), rw)[0]);
    }
    let (at, partial) = (first_element(original, rw)?, allocate_like(rw, original)?);
    let old = recipe.init(rw).args(rw)[0].is_used(rw).then(|| memref::load(rw, original, &at));
    let start = expand(recipe.init(rw), old.as_slice(), rw)[0];
    memref::store(rw, start, partial, &at);
    Ok(partial)
}

/// Combines a partial result with the item's variable, and returns the store that does so, if it is a plain one.
pub fn end_partial(
    Item { recipe, original, .. }: Item<DeclareReduction>,
    partial: Value,
    rw: &mut Rewriter,
) -> Result<Option<Op>> {
    if recipe.is_by_reference(rw) {
        expand(recipe.combiner(rw), &[original, partial], rw);
        expand(recipe.cleanup(rw), &[partial], rw);
        return Ok(None);
    }
    let at = first_element(original, rw)?;
    let (part, total) = (memref::load(rw, partial, &at), memref::load(rw, original, &at));
    let combined = combine(recipe, total, part, rw);
    let store = *memref::store(rw, combined, original, &at);
    Ok(Some(store))
}

/// Marks a store that [`end_partial`] gave, and the load before it.
pub fn tag(store: Op, recipe: DeclareReduction, ir: &mut Ir) {
    let (name, variable) = (Attr::symbol(ir, &[recipe.sym_name(ir)]), store.operand(ir, 1));
    let load = std::iter::successors(store.prev(ir), |op| op.prev(ir)).find(|op| op.operands(ir).contains(&variable));
    load.into_iter().chain([store]).for_each(|op| op.set_attr(ir, REDUCTION, name));
}

/// Whether `op` is a part of a tagged update with this recipe.
pub fn is_tagged(op: Op, recipe: DeclareReduction, ir: &Ir) -> bool {
    op.attr(ir, REDUCTION) == Some(Attr::symbol(ir, &[recipe.sym_name(ir)]))
}
