//! Scalar variables that need no memory.

use terrace_base::memref;
use terrace_core::prelude::*;

/// A new variable on the stack that holds `value`.
pub fn variable_with(rw: &mut Rewriter, value: Value) -> Value {
    let ty = Type::memref(rw, &[], value.ty(rw));
    let variable = memref::Alloca::emit(rw, ty, &[]);
    memref::store(rw, value, variable, &[]);
    variable
}

/// Replaces each scalar on the stack that is only stored to in its own block, and loaded, by the values that it holds.
pub fn forward(root: Op, ir: &mut Ir) {
    for alloca in root.find_all::<memref::Alloca>(ir) {
        let variable = alloca.result(ir);
        for (load, store) in stores_of_loads(variable, ir).into_iter().flatten() {
            let stored = store.value(ir);
            Rewriter::new(ir).replace(load, &[stored]);
        }
        if variable
            .users(ir)
            .all(|user| user.cast::<memref::Store>(ir).is_some_and(|store| store.value(ir) != variable))
        {
            variable.users(ir).chain([*alloca]).collect::<Vec<_>>().into_iter().for_each(|op| ir.erase(op));
        }
    }
}

fn stores_of_loads(variable: Value, ir: &Ir) -> Option<Vec<(Op, memref::Store)>> {
    let block = variable.block(ir).filter(|_| memref::type_of(variable, ir).rank() == 0)?;
    let (loads, others): (Vec<_>, Vec<_>) = variable.users(ir).partition(|user| user.is::<memref::Load>(ir));
    let as_store = |op: Op| {
        op.cast::<memref::Store>(ir).filter(|store| store.value(ir) != variable && op.block(ir) == Some(block))
    };
    let stores = others.into_iter().map(as_store).collect::<Option<Vec<_>>>()?;
    let latest = |load: Op| {
        let place = load.ancestor_in(ir, block)?;
        let earlier = stores.iter().filter(|store| store.is_before(ir, place));
        Some((load, *earlier.reduce(|a, b| if a.is_before(ir, **b) { b } else { a })?))
    };
    loads.into_iter().map(latest).collect()
}
