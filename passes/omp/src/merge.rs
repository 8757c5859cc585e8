//! Joins neighbouring target regions, and moves a loop that holds only one into it. The polyhedral pass then sees a
//! whole time loop, and can fuse and tile across its steps.

use terrace_base::memref::aliasing::{may_be_written, may_overlap};
use terrace_base::scf;
use terrace_core::prelude::*;
use terrace_omp::{self as omp, Capture, MapFlags, MapInfo, Target, clauses};

use crate::{captures, end_of};

pub fn merge(function: Op, ir: &mut Ir) {
    let targets = function.find_all::<Target>(ir);
    if targets.len() < 2
        && !targets.iter().any(|target| target.parent(ir).is_some_and(|parent| is_plain_loop(parent, ir)))
    {
        return;
    }
    // Equal sections then have the same bounds.
    terrace_transforms::hoist_invariants(ir, function);
    terrace_transforms::eliminate_common_subexpressions(ir, function);
    for target in targets.into_iter().rev() {
        while let Some(next) = neighbour(target, ir).filter(|&next| can_join(target, next, ir)) {
            join(target, next, ir);
        }
    }
    for target in function.find_all::<Target>(ir) {
        while take_in_loop(target, ir) {}
    }
}

fn is_plain_loop(op: Op, ir: &Ir) -> bool {
    [scf::For::NAME, "affine.for"].contains(&op.name(ir)) && op.results(ir).is_empty()
}

fn is_movable(op: Op, ir: &Ir) -> bool {
    op.regions(ir).is_empty() && !op.results(ir).is_empty() && op.is_effect_free(ir)
}

fn neighbour(target: Target, ir: &Ir) -> Option<Target> {
    std::iter::successors(target.next(ir), |op| op.next(ir)).find(|&op| !is_movable(op, ir))?.cast(ir)
}

fn maps(target: Target, ir: &Ir) -> Vec<(MapInfo, Value)> {
    clauses::mapped(*target, ir, "map_vars")
}

fn same_section(a: MapInfo, b: MapInfo, ir: &Ir) -> bool {
    a.operands(ir) == b.operands(ir)
}

/// Whether a data region around `target` holds the whole time what `map` names.
fn is_present(target: Target, map: MapInfo, ir: &Ir) -> bool {
    let may_end_it = |op: Op| op.is::<omp::TargetExitData>(ir) || op.interface::<dyn CallLike>(ir).is_some();
    target.ancestors(ir).filter_map(|op| op.cast::<omp::TargetData>(ir)).any(|data| {
        let holds = |outer: &MapInfo| same_section(*outer, map, ir) || outer.operands(ir) == [map.var_ptr(ir)];
        data.if_expr(ir).or(data.device(ir)).is_none()
            && clauses::maps(*data, ir).iter().any(holds)
            && !data.walk(ir).any(may_end_it)
    })
}

/// Whether `later` finds the same data if the copies that `earlier` works on just stay on the device.
fn can_follow(earlier: Target, later: Target, ir: &Ir) -> bool {
    let is_ordinary = |(map, _): &(MapInfo, Value)| !map.flags(ir).intersects(MapFlags::ALWAYS | MapFlags::PRESENT);
    let is_sent_again = |map: MapInfo| {
        maps(later, ir).iter().any(|(other, _)| {
            other.flags(ir).intersects(MapFlags::TOFROM) && may_overlap(other.var_ptr(ir), map.var_ptr(ir), ir)
        })
    };
    let loses_a_change = |&(map, arg): &(MapInfo, Value)| {
        !map.flags(ir).contains(MapFlags::FROM)
            && may_be_written(arg, ir)
            && is_sent_again(map)
            && !is_present(earlier, map, ir)
    };
    maps(earlier, ir).iter().chain(&maps(later, ir)).all(is_ordinary) && !maps(earlier, ir).iter().any(loses_a_change)
}

fn can_join(first: Target, second: Target, ir: &Ir) -> bool {
    let only_in = |own: Target, other: Target| -> Vec<_> {
        let is_shared = |map: MapInfo| maps(other, ir).iter().any(|&(other, _)| same_section(map, other, ir));
        maps(own, ir).into_iter().filter(|&(map, _)| !is_shared(map)).map(|(map, _)| map.var_ptr(ir)).collect()
    };
    // Maps that one construct has are known not to overlap in part.
    let (left, right) = (only_in(first, second), only_in(second, first));
    let are_apart = left.iter().all(|&a| right.iter().all(|&b| !may_overlap(a, b, ir)));
    are_apart && can_follow(first, second, ir) && can_follow(second, first, ir)
}

fn join(first: Target, second: Target, ir: &mut Ir) {
    while let Some(between) = first.next(ir).filter(|&op| op != *second) {
        ir.move_op(between, Point::Before(*first));
    }
    let mut args = Vec::new();
    for (map, _) in maps(second, ir) {
        let Some(position) = maps(first, ir).iter().position(|&(own, _)| same_section(own, map, ir)) else {
            args.push(captures::add_map(first, map.result(ir), ir).1);
            continue;
        };
        let (own, arg) = maps(first, ir)[position];
        // What the first gives back is what the second would be sent.
        let ways =
            if own.flags(ir).contains(MapFlags::FROM) { MapFlags::NONE } else { map.flags(ir) & MapFlags::TOFROM };
        captures::restate(first, position, (own.flags(ir) | ways, Capture::ByRef), ir);
        args.push(arg);
    }
    let rw = &mut Rewriter::new(ir);
    rw.set_point(end_of(first.body(rw).block(rw), rw));
    rw.inline_block(second.body(rw).block(rw), &args);
    rw.erase(second);
}

fn take_in_loop(target: Target, ir: &mut Ir) -> bool {
    let Some(around) = target.parent(ir).filter(|&parent| is_plain_loop(parent, ir)) else { return false };
    let others: Vec<_> = around.region(ir, 0).block(ir).body_ops(ir).filter(|&op| op != *target).collect();
    let (map_ops, rest): (Vec<_>, Vec<_>) = others.into_iter().partition(|&op| crate::is_construct(op, ir));
    let is_fixed = |value: &Value| {
        !value.is_defined_inside(ir, around) || value.def_op(ir).is_some_and(|op| map_ops.contains(&op))
    };
    let can_leave = |&op: &Op| is_movable(op, ir) && op.operands(ir).iter().all(is_fixed);
    let can_enter = |&op: &Op| {
        is_movable(op, ir)
            && !op.operands(ir).iter().chain(op.results(ir)).any(|value| AnyMemRef::accepts(value.ty(ir), ir))
    };
    if !map_ops.iter().all(can_leave) || !rest.iter().all(can_enter) || !can_follow(target, target, ir) {
        return false;
    }
    let body = target.body(ir).block(ir);
    for op in body.body_ops(ir).collect::<Vec<_>>() {
        ir.move_op(op, Point::Before(*target));
    }
    map_ops.into_iter().chain([*target]).for_each(|op| ir.move_op(op, Point::Before(around)));
    ir.move_op(around, Point::Start(body));
    // The loop may not run, and the host's values must then survive.
    for position in 0..target.map_vars(ir).len() {
        let flags = maps(target, ir)[position].0.flags(ir);
        if flags.contains(MapFlags::FROM) {
            captures::restate(target, position, (flags | MapFlags::TO, Capture::ByRef), ir);
        }
    }
    true
}
