//! Brings into a construct the functions that it calls, where their code matters to it.

use rustc_hash::FxHashSet;
use terrace_base::func;
use terrace_core::prelude::*;
use terrace_omp as omp;

use crate::{expand, is_construct};

/// Inlining stops when a function has gained this many ops.
const MOST_OPS: usize = 100_000;

pub fn callee(op: Op, ir: &Ir, symbols: &mut SymbolTables) -> Option<func::Func> {
    symbols.lookup(ir, op, op.cast::<func::Call>(ir)?.callee(ir))?.cast(ir)
}

/// The first op that passes `test` in `root`, or in a function that it calls, directly or not.
pub fn find_reached(
    root: Op,
    ir: &Ir,
    symbols: &mut SymbolTables,
    mut test: impl FnMut(Op, &mut SymbolTables) -> bool,
) -> Option<Op> {
    let (mut pending, mut seen) = (vec![root], FxHashSet::default());
    while let Some(next) = pending.pop() {
        for op in next.walk(ir) {
            if test(op, symbols) {
                return Some(op);
            }
            pending.extend(callee(op, ir, symbols).filter(|&function| seen.insert(function)).map(Op::from));
        }
    }
    None
}

/// Inlines all calls in target regions, and in other teams those that reach OpenMP constructs. Recursion stays.
pub fn inline_in_constructs(function: Op, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    let (mut calls, mut gained) = (function.find_all::<func::Call>(ir), 0);
    while let Some(call) = calls.pop() {
        let in_target = call.enclosing::<omp::Target>(ir).is_some();
        let in_team = call.enclosing::<omp::Parallel>(ir).is_some() || call.enclosing::<omp::Teams>(ir).is_some();
        let Some(called) =
            callee(*call, ir, symbols).filter(|called| (in_target || in_team) && !called.body(ir).is_empty(ir))
        else {
            continue;
        };
        let construct = find_reached(*called, ir, symbols, |op, _| is_construct(op, ir));
        let is_recursive =
            find_reached(*called, ir, symbols, |op, symbols| callee(op, ir, symbols) == Some(called)).is_some();
        if let Some(construct) =
            find_reached(*called, ir, symbols, |op, _| omp::is_device_construct(op, ir)).filter(|_| in_target)
        {
            return Err(construct
                .error(ir, "cannot be inside a target region")
                .note(call.loc(ir), "it is called from one here"));
        }
        if is_recursive || gained > MOST_OPS {
            match construct.filter(|_| in_target) {
                Some(construct) => {
                    return Err(call
                        .error(ir, "reaches an OpenMP construct, but cannot be inlined")
                        .note(construct.loc(ir), "the construct is here"));
                }
                None => continue,
            }
        }
        if !in_target && construct.is_none() {
            continue;
        }
        let (before, rw) = (call.prev(ir), &mut Rewriter::before(ir, call));
        let copy = rw.clone_detached(*called, &mut Mapping::new());
        terrace_transforms::lower_affine(rw, copy)?;
        let args = call.args(rw).to_vec();
        let results = expand(copy.region(rw, 0), &args, rw);
        for op in std::iter::successors(call.prev(rw), |op| op.prev(rw)).take_while(|&op| Some(op) != before) {
            gained += op.walk(rw).count();
            calls.extend(op.find_all::<func::Call>(rw));
        }
        rw.erase(copy);
        rw.replace(call, &results);
    }
    Ok(())
}
