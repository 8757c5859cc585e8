//! Target regions run on the host's threads, but with a device data environment: on copies of what they map.

use super::threads::{League, Outlined, count};
use super::variables::allocate_like;
use crate::clauses::{self, bindings};
use crate::{MAP_BOUNDS, MapBounds, MapInfo, Passing, entry_order, exit_order};
use crate::{Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Copier, IntPredicate, MemRef, Outcome, Prim, Scalar, Slot, Thread, View, fault};
use terrace_core::prelude::*;
use terrace_offload::Mode;
use terrace_offload::eval::{Step, lookup, step};

pub fn setup(registry: &mut Registry) {
    // The first index, and how many there are.
    registry.represent(&MAP_BOUNDS, |ir, _| Type::vector(ir, &[2], Type::INDEX));
    registry.define::<MapBounds>(bounds).define::<Target>(target).define::<TargetData>(data);
    registry.define::<MapInfo>(|op, t| {
        if op.result(t.ir).ty(t.ir) != op.var_ptr(t.ir).ty(t.ir) {
            return Err(t.unsupported("its result does not have its variable's type"));
        }
        t.forward(op.results(t.ir), &[op.var_ptr(t.ir)]);
        Ok(())
    });
    registry.define::<TargetEnterData>(|op, t| directive(*op, t, Step::Enter));
    registry.define::<TargetExitData>(|op, t| directive(*op, t, Step::Exit));
    registry.define::<TargetUpdate>(|op, t| directive(*op, t, Step::Update));
}

fn bounds(op: MapBounds, t: &mut Translator) -> Result<()> {
    let [lower, upper, extent] =
        [op.lower_bound(t.ir), op.upper_bound(t.ir), op.extent(t.ir)].map(|value| value.map(|value| t.slot(value)));
    let result = t.elements(op.result(t.ir));
    t.code.effect(move |thread| {
        let [lower, upper, extent] = [lower, upper, extent].map(|slot| slot.map(|slot| thread.int(slot)));
        let first = lower.unwrap_or(0);
        thread.set_int(result[0], first);
        thread
            .set_int(result[1], upper.map(|last| last.saturating_sub(first).saturating_add(1)).or(extent).unwrap_or(0));
        Ok(())
    });
    Ok(())
}

#[derive(Clone)]
struct Section {
    whole: MemRef,
    ranges: Vec<Vec<Slot>>,
}

impl Section {
    fn of(map: MapInfo, t: &Translator) -> Section {
        let ranges = map.bounds(t.ir).iter().rev().map(|&range| t.elements(range)).collect();
        Section { whole: t.memref(map.var_ptr(t.ir)), ranges }
    }

    fn view(&self, thread: &Thread) -> Outcome<View> {
        let mut view = thread.view(self.whole);
        if !self.ranges.is_empty() && self.ranges.len() != view.dims.len() {
            fault!("a section has {} bounds, but its memref has {} dimensions", self.ranges.len(), view.dims.len());
        }
        for (dim, range) in view.dims.iter_mut().zip(&self.ranges) {
            let (first, count) = (thread.int(range[0]), thread.int(range[1]).max(0));
            if count > 0 && (first < 0 || count > dim.size - first) {
                fault!(
                    "out of bounds: a section has {count} indices from {first}, in a dimension of size {}",
                    dim.size
                );
            }
            view.offset = view.offset.wrapping_add(first.wrapping_mul(dim.stride));
            dim.size = count;
        }
        Ok(view)
    }
}

/// Whether the construct is for the device: its condition holds, and it names no device but 0.
fn is_offloaded(op: Op, t: &mut Translator) -> Slot {
    let mut holds = t.code.constant(Scalar::BOOL, 1);
    for &device in clauses::operands(op, t.ir, "device") {
        let operands = [t.slot(device), t.code.constant(t.slot(device).ty, 0)];
        holds = t.code.compute(Prim::CmpI(IntPredicate::Eq), &operands);
    }
    clauses::operands(op, t.ir, "if_expr")
        .iter()
        .fold(holds, |holds, &condition| t.code.compute(Prim::And, &[holds, t.slot(condition)]))
}

fn steps(t: &mut Translator, is_offloaded: Slot, kind: Step, maps: &[MapInfo]) -> Result<()> {
    let maps: Vec<_> = maps.iter().map(|&map| (Section::of(map, t), map.mode(t.ir))).collect();
    let maps: Vec<(Section, Mode)> = match kind {
        Step::Enter => entry_order(&maps),
        Step::Exit => exit_order(&maps),
        Step::Update => maps,
    };
    t.when(is_offloaded, |t| {
        t.code.effect(move |thread| {
            maps.iter().try_for_each(|(section, mode)| step(thread, kind, &section.view(thread)?, *mode))
        });
        Ok(())
    })
}

fn directive(op: Op, t: &mut Translator, kind: Step) -> Result<()> {
    let is_offloaded = is_offloaded(op, t);
    steps(t, is_offloaded, kind, &clauses::maps(op, t.ir))
}

/// Sets `arg` to the map's variable or, if the construct is offloaded, to the device's copy of it.
fn translate(t: &mut Translator, is_offloaded: Slot, map: MapInfo, arg: Value, or_null: bool) {
    let (section, arg) = (Section::of(map, t), t.memref(arg));
    t.code.effect(move |thread| {
        let whole = thread.view(section.whole);
        let found = if thread.bits(is_offloaded) == 1 {
            lookup(thread, whole, &section.view(thread)?, or_null)?
        } else {
            whole
        };
        thread.set_view(arg, &found);
        Ok(())
    });
}

fn data(op: TargetData, t: &mut Translator) -> Result<()> {
    let (ir, is_offloaded, maps) = (t.ir, is_offloaded(*op, t), clauses::maps(*op, t.ir));
    steps(t, is_offloaded, Step::Enter, &maps)?;
    for (map, arg) in clauses::mapped(*op, ir, "use_device_addr_vars").into_iter().chain(clauses::mapped(
        *op,
        ir,
        "use_device_ptr_vars",
    )) {
        translate(t, is_offloaded, map, arg, false);
    }
    t.region(op.body(ir), &[])?;
    steps(t, is_offloaded, Step::Exit, &maps)
}

fn pass_arguments(op: Target, t: &mut Translator, is_offloaded: Slot) -> Result<()> {
    for (value, arg) in
        bindings(*op, t.ir, "has_device_addr_vars").into_iter().chain(bindings(*op, t.ir, "host_eval_vars"))
    {
        t.assign(&[arg], &[value]);
    }
    for (map, arg) in clauses::mapped(*op, t.ir, "map_vars").into_iter().filter(|(_, arg)| arg.is_used(t.ir)) {
        let variable = map.var_ptr(t.ir);
        match map.passing(t.ir) {
            Passing::Copied => {
                allocate_like(t, variable, arg)?;
                let (from, to) = (t.memref(variable), t.memref(arg));
                t.code.effect(move |thread| thread.copy(&thread.view(to), &thread.view(from), Copier::Thread));
            }
            Passing::Unchanged => t.assign(&[arg], &[variable]),
            Passing::Mapped => translate(t, is_offloaded, map, arg, true),
        }
    }
    Ok(())
}

fn target(op: Target, t: &mut Translator) -> Result<()> {
    if !op.captures(t.ir).is_empty() {
        return Err(t.unsupported("it uses outer values; omp-map-captures lists them"));
    }
    let (is_offloaded, limit) = (is_offloaded(*op, t), op.thread_limit(t.ir).map(|limit| t.slot(limit)));
    let maps: Vec<_> =
        clauses::maps(*op, t.ir).into_iter().filter(|map| map.passing(t.ir) == Passing::Mapped).collect();
    let mark = t.mark_stack();
    t.allocation_scope(mark, |t| {
        steps(t, is_offloaded, Step::Enter, &maps)?;
        pass_arguments(op, t, is_offloaded)?;
        let passed = &op.body(t.ir).args(t.ir)[..clauses::first_argument(*op, t.ir, "private_vars")];
        let body = Outlined::new(*op, t, passed)?;
        t.code.effect(move |thread| {
            if thread.machine.is_simulating() {
                fault!("a target region must be lowered for the simulator; leave out --as-written");
            }
            body.run(thread, League { thread_limit: count(thread, limit, i64::MAX)?, ..League::default() }, 1)
        });
        steps(t, is_offloaded, Step::Exit, &maps)
    })
}
