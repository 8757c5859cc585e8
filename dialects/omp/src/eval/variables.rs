//! Private copies and partial results.

use super::atomics::one_at_a_time;
use crate::clauses::{self, Item};
use crate::{DeclareReduction, Private};
use terrace_core::exec::vm::{Access, Allocation, Lifetime, Reg, Slot, Space};
use terrace_core::exec::{Layout, Translator};
use terrace_core::prelude::*;

/// The access to the first element of `variable`, whose scalars lie in `value`.
fn first_element(t: &mut Translator, variable: Value, value: &[Slot]) -> Result<Access> {
    let indices = vec![t.code.index(0).reg; t.shape(variable)?.sizes.len()];
    Ok(Access { scalars: value.len(), ..Access::of_element(t.memref(variable), indices, value[0]) })
}

pub fn load(t: &mut Translator, variable: Value) -> Result<Vec<Slot>> {
    let held = variable.ty(t.ir).element(t.ir).and_then(|element| Layout::of(element, t.ir));
    let Some(Layout::Scalars { ty, count }) = held else { return Err(t.unsupported("it needs a memref of numbers")) };
    let value: Vec<_> = (0..count).map(|_| t.code.slot(ty)).collect();
    let access = first_element(t, variable, &value)?;
    t.code.load(access);
    Ok(value)
}

pub fn store(t: &mut Translator, variable: Value, value: &[Slot]) -> Result<()> {
    let access = first_element(t, variable, value)?;
    t.code.store(access);
    Ok(())
}

/// Runs a region of a recipe, if it has that one, on the values that start at these registers. What it yields goes to
/// `result` or, without that, is returned.
fn run(t: &mut Translator, region: Region, arguments: &[Reg], result: Option<Value>) -> Result<Vec<Slot>> {
    let ir = t.ir;
    let end = region.blocks(ir).iter().filter_map(|block| block.last(ir)?.cast::<crate::Yield>(ir)).next();
    let Some(end) = end else { return Ok(Vec::new()) };
    let parameters = region.args(ir);
    t.declare(parameters)?;
    for (&parameter, &first) in parameters.iter().zip(arguments) {
        let moves: Vec<_> =
            t.registers(&[parameter]).into_iter().enumerate().map(|(at, to)| (to, first + at)).collect();
        t.code.copy_all(&moves);
    }
    // A region that yields takes a value of the same type, whose registers are free by then.
    let result = result.or(parameters.first().copied()).filter(|_| !end.values(ir).is_empty());
    t.region(region, result.as_slice())?;
    Ok(result.map(|result| t.elements(result)).unwrap_or_default())
}

/// Sets `copy` to new memory on the stack, with the sizes and the layout of `original`.
pub fn allocate_like(t: &mut Translator, original: Value, copy: Value) -> Result<()> {
    let (shape, original, copy) = (t.shape(original)?, t.memref(original), t.memref(copy));
    t.allocates_on_stack();
    t.code.effect(move |thread| {
        let sizes = thread.view(original).sizes().into_iter().zip(&shape.sizes);
        let (mut view, bytes) = shape.lay_out(sizes.filter(|&(_, &size)| size == DYNAMIC).map(|(size, _)| size))?;
        let request = Allocation::new(Space::Host, Lifetime::Stack, bytes, view.element_bytes, thread.site);
        view.buffer = thread.machine.allocate(request)?;
        thread.set_view(copy, &view);
        Ok(())
    });
    Ok(())
}

fn start_private(t: &mut Translator, Item { recipe, original, copy }: Item<Private>) -> Result<()> {
    if original.ty(t.ir).as_memref(t.ir).is_some() {
        allocate_like(t, original, copy)?;
    } else {
        t.assign(&[copy], &[original]);
    }
    let arguments = [t.reg(original), t.reg(copy)];
    [recipe.init(t.ir), recipe.copy(t.ir)]
        .into_iter()
        .try_for_each(|region| run(t, region, &arguments, Some(copy)).map(drop))
}

fn start_reduction(t: &mut Translator, Item { recipe, original, copy }: Item<DeclareReduction>) -> Result<()> {
    if recipe.is_by_reference(t.ir) {
        let arguments = [t.reg(original), t.reg(copy)];
        run(t, recipe.alloc(t.ir), &arguments, Some(copy))?;
        return run(t, recipe.init(t.ir), &arguments, Some(copy)).map(drop);
    }
    allocate_like(t, original, copy)?;
    let old = load(t, original)?;
    let neutral = run(t, recipe.init(t.ir), &[old[0].reg], None)?;
    store(t, copy, &neutral)
}

fn end_reduction(t: &mut Translator, Item { recipe, original, copy }: Item<DeclareReduction>) -> Result<()> {
    if recipe.is_by_reference(t.ir) {
        run(t, recipe.combiner(t.ir), &[t.reg(original), t.reg(copy)], None)?;
        return run(t, recipe.cleanup(t.ir), &[t.reg(copy)], None).map(drop);
    }
    let (total, part) = (load(t, original)?, load(t, copy)?);
    let combined = run(t, recipe.combiner(t.ir), &[total[0].reg, part[0].reg], None)?;
    store(t, original, &combined)
}

/// Runs what `body` emits with this thread's copies of the variables in the `private` and `reduction` clauses of `op`.
pub fn with_copies(op: Op, t: &mut Translator, body: impl FnOnce(&mut Translator) -> Result<()>) -> Result<()> {
    let (privates, reductions) =
        (clauses::privates(op, t.ir, &mut t.symbols)?, clauses::reductions(op, t.ir, &mut t.symbols)?);
    let mark = t.mark_stack();
    t.allocation_scope(mark, |t| {
        privates.iter().try_for_each(|&item| start_private(t, item))?;
        reductions.iter().try_for_each(|&item| start_reduction(t, item))?;
        body(t)?;
        if !reductions.is_empty() {
            one_at_a_time(t, |t| reductions.iter().try_for_each(|&item| end_reduction(t, item)))?;
        }
        privates.iter().try_for_each(|item| run(t, item.recipe.dealloc(t.ir), &[t.reg(item.copy)], None).map(drop))
    })
}
