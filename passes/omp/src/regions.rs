//! Leaves each target region with only its maps, and makes the host's version of it where one is needed.

use terrace_base::{arith, memref, scf};
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_omp::clauses::{self, Item};
use terrace_omp::{self as omp, Kind, Passing, Target};

use crate::{captures, copies, either, end_of, teams};

/// Whether a construct is for the device: its condition holds, and it names no device but 0. `None` if it always is.
pub fn condition(op: Op, rw: &mut Rewriter) -> Option<Value> {
    let [device, condition] = ["device", "if_expr"].map(|name| clauses::operands(op, rw, name).first().copied());
    let is_first = device.filter(|device| device.constant_int(rw) != Some(0)).map(|device| {
        let zero = arith::int(rw, 0, device.ty(rw));
        arith::CmpI::emit(rw, arith::CmpIPredicate::Eq, device, zero)
    });
    let condition = condition.filter(|condition| condition.constant_int(rw).is_none_or(|holds| holds == 0));
    is_first.into_iter().chain(condition).reduce(|a, b| arith::AndI::emit(rw, a, b))
}

/// Inserts an op that keeps the loops that `body` inserts from being offloaded.
fn on_host(rw: &mut Rewriter, body: impl FnOnce(&mut Rewriter)) {
    let op = scf::ExecuteRegion::build(rw, &[], false);
    op.set_attr(rw, terrace_offload::ON_HOST, Attr::UNIT);
    rw.fill(op.body(rw), &[], |rw, _| {
        body(rw);
        scf::Yield::build(rw, &[]);
    });
}

/// Keeps on the host each construct that lies in no other, and is not for the device.
pub fn keep_on_host(function: Op, ir: &mut Ir) {
    let is_for_threads = |op: Op| op.is::<omp::Parallel>(ir) || op.is::<omp::Teams>(ir) || omp::is_wrapper(op, ir);
    let is_outermost =
        |op: &Op| is_for_threads(*op) && !op.ancestors(ir).any(|outer| is_for_threads(outer) || outer.is::<Target>(ir));
    for op in function.walk(ir).filter(is_outermost).collect::<Vec<_>>() {
        on_host(&mut Rewriter::before(ir, op), |rw| _ = rw.insert(op));
    }
}

pub fn choose_sides(target: Target, only_host: bool, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    let rw = &mut Rewriter::before(ir, target);
    let mut versions = vec![(target, !only_host)];
    if !only_host && let Some(condition) = condition(*target, rw) {
        versions.clear();
        either(rw, condition, &[], |rw, on_device| {
            versions.push((Target::from_op(rw.clone_op(target, &mut Mapping::new())), on_device));
            Vec::new()
        });
        rw.erase(target);
    }
    versions.into_iter().try_for_each(|(target, on_device)| {
        simplify(target, on_device, only_host, &mut Rewriter::before(ir, target), symbols)
    })
}

fn simplify(
    target: Target,
    on_device: bool,
    only_host: bool,
    rw: &mut Rewriter,
    symbols: &mut SymbolTables,
) -> Result<()> {
    let block = target.body(rw).block(rw);
    for (value, arg) in clauses::bindings(*target, rw, "host_eval_vars") {
        rw.replace_uses(arg, value);
    }
    for (map, arg) in clauses::mapped(*target, rw, "has_device_addr_vars") {
        let variable = map.var_ptr(rw);
        rw.replace_uses(arg, variable);
    }
    for item in
        clauses::privates(*target, rw, symbols)?.into_iter().filter(|item| item.copy.is_used(rw)).collect::<Vec<_>>()
    {
        let first = block.first(rw).map_or(Point::End(block), Point::Before);
        let original = if item.recipe.reads_original(rw) && on_device {
            copy_of(target, item.original, true, rw)?
        } else {
            item.original
        };
        let copy = copies::make_private(Item { original, ..item }, [first, end_of(block, rw)], rw)?;
        rw.replace_uses(item.copy, copy);
    }
    for (position, (map, arg)) in clauses::mapped(*target, rw, "map_vars").into_iter().enumerate().rev() {
        let replacement = match map.passing(rw) {
            Passing::Mapped if on_device => continue,
            Passing::Copied if arg.is_used(rw) => copy_of(target, map.var_ptr(rw), on_device, rw)?,
            _ => map.var_ptr(rw),
        };
        rw.replace_uses(arg, replacement);
        captures::remove_map(target, position, rw);
    }
    teams::lower(*target, rw, symbols)?;
    if !on_device {
        if only_host {
            rw.inline_block(block, &[]);
        } else {
            on_host(rw, |rw| _ = rw.inline_block(block, &[]));
        }
        rw.erase(target);
        return Ok(());
    }
    let maps = clauses::mapped(*target, rw, "map_vars");
    let values: Vec<_> = maps.iter().map(|(map, _)| map.result(rw)).collect();
    let bare = Target::with_maps(rw, &values);
    let inner = bare.body(rw).block(rw);
    for (index, (_, arg)) in maps.into_iter().enumerate() {
        let new = inner.arg(rw, index);
        rw.replace_uses(arg, new);
    }
    rw.at(Point::Start(inner), |rw| rw.inline_block(block, &[]));
    rw.erase(target);
    map_globals(bare, rw, symbols)
}

/// Maps the globals of the functions that were inlined. They are the program's variables, so all go by reference.
fn map_globals(target: Target, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    for global in target.find_all::<memref::GetGlobal>(ir) {
        ir.move_op(*global, Point::Before(*target));
        captures::pass_in(target, global.result(ir), true, ir, symbols)?;
    }
    Ok(())
}

/// The region's own copy of a host variable.
fn copy_of(target: Target, variable: Value, on_device: bool, rw: &mut Rewriter) -> Result<Value> {
    if variable.ty(rw).as_memref(rw).is_none() {
        return Ok(variable);
    }
    let start = Point::Start(target.body(rw).block(rw));
    if Kind::of(variable.ty(rw), rw) == Some(Kind::Scalar) {
        let value = memref::load(rw, variable, &[]);
        return rw.at(start, |rw| {
            copies::allocate_like(rw, variable).inspect(|&copy| _ = memref::store(rw, value, copy, &[]))
        });
    }
    if !on_device {
        return rw.at(start, |rw| {
            copies::allocate_like(rw, variable).inspect(|&copy| _ = memref::Copy::build(rw, variable, copy))
        });
    }
    let copy = copies::allocate_with(rw, variable, gpu::Alloc::emit)?;
    gpu::Memcpy::build(rw, &[], copy, variable, None);
    let buffer = copy.view_root(rw);
    rw.at(Point::After(*target), |rw| gpu::Dealloc::build(rw, &[], buffer, None));
    Ok(copy)
}
