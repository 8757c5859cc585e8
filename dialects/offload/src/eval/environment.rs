//! The device data environment, which `interp` has too, waits, and managed memory.

use super::device::with_environment;
use super::{Rows, lies_in};
use crate::{
    Alloc, Enter, Exit, Free, Lookup, Managed, Mode, OnDevice, Prefetch, Resident, Update, Wait, WaitAll, WriteBack,
};
use std::collections::HashMap;
use terrace_base::memref::eval::allocate;
use terrace_core::exec::Translator;
use terrace_core::exec::vm::timeline::{self, Track};
use terrace_core::exec::vm::{Allocation, BufferId, Claimant, Lifetime, Outcome, Space, Thread, View};
use terrace_core::prelude::*;
use terrace_residency::{self as residency, Device, Step};

pub fn setup(registry: &mut Registry) {
    registry.define::<Enter>(|op, t| step_op(t, Step::Enter, op.data(t.ir), op.mode(t.ir)));
    registry.define::<Exit>(|op, t| step_op(t, Step::Exit, op.data(t.ir), op.mode(t.ir)));
    registry.define::<Update>(|op, t| step_op(t, Step::Update, op.data(t.ir), op.mode(t.ir)));
    registry.define::<Lookup>(|op, t| {
        let [whole, section, result] = [op.whole(t.ir), op.section(t.ir), op.result(t.ir)].map(|value| t.memref(value));
        let or_null = op.or_null(t.ir);
        t.code.effect(move |thread| {
            let found = lookup(thread, thread.view(whole), &thread.view(section), or_null)?;
            thread.set_view(result, &found);
            Ok(())
        });
        Ok(())
    });
    registry.define::<Prefetch>(prefetch).define::<Wait>(wait).define::<Managed>(managed);
    registry.define::<Resident>(resident);
    registry.define::<WriteBack>(|op, t| {
        on_view(t, op.data(t.ir), |thread, view| with_environment(thread, |books| books.write_back(&view)))
    });
    registry.define::<WaitAll>(|_, t| {
        t.code.effect(|thread| {
            wait_for_kernels(thread);
            with_environment(thread, |books| books.wait_for_all())
        });
        Ok(())
    });
    registry.define::<OnDevice>(|op, t| op.blocks(t.ir).try_for_each(|block| t.body(block).map(drop)));
    registry.define::<Alloc>(|op, t| {
        allocate(t, op.result(t.ir), op.dynamic_sizes(t.ir), Space::Managed, Lifetime::Managed, None)
    });
    registry.define::<Free>(|op, t| {
        on_view(t, op.memref(t.ir), |thread, view| {
            let is_managed = thread.machine.allocation(view.buffer)?.lifetime == Lifetime::Managed;
            if is_managed {
                wait_for_kernels(thread);
            }
            thread.machine.free(view.buffer, if is_managed { Lifetime::Managed } else { Lifetime::Heap }, thread.site)
        })
    });
}

fn on_view(t: &mut Translator, memref: Value, action: impl Fn(&mut Thread, View) -> Outcome + 'static) -> Result<()> {
    let memref = t.memref(memref);
    t.code.effect(move |thread| action(thread, thread.view(memref)));
    Ok(())
}

fn is_on_host(thread: &Thread, view: &View) -> Outcome<bool> {
    Ok(view.buffer != BufferId::NULL && thread.machine.allocation(view.buffer)?.space == Space::Host)
}

/// Enters, exits or updates `view`, if it is host data.
pub fn step(thread: &mut Thread, step: Step, view: &View, mode: Mode) -> Outcome {
    if view.is_empty() || !is_on_host(thread, view)? {
        return Ok(());
    }
    with_environment(thread, |books| books.step(step, view, mode.decode()))
}

fn step_op(t: &mut Translator, kind: Step, data: Value, mode: Mode) -> Result<()> {
    on_view(t, data, move |thread, view| step(thread, kind, &view, mode))
}

/// What `offload.lookup` gives.
pub fn lookup(thread: &mut Thread, whole: View, section: &View, or_null: bool) -> Outcome<View> {
    if !is_on_host(thread, section)? {
        return Ok(whole);
    }
    let probes = if section.is_empty() { vec![section.reshaped(&[]), whole.clone()] } else { vec![section.clone()] };
    Ok(match with_environment(thread, |books| books.lookup(&probes))? {
        Some(mirror) => View { buffer: mirror.device, ..whole },
        None if or_null => View { buffer: BufferId::NULL, base: 0, ..whole },
        None => whole,
    })
}

fn resident(op: Resident, t: &mut Translator) -> Result<()> {
    let (rows, result) = (Rows::new(t, op.source(t.ir), op.first(t.ir), op.end(t.ir)), t.slot(op.result(t.ir)));
    t.code.effect(move |thread| {
        let view = rows.view(thread);
        let is_resident = !view.is_empty()
            && (!is_on_host(thread, &view)?
                || with_environment(thread, |books| Ok(books.kept_copy(&books.device.place(&view)?.span).is_some()))?);
        thread.set_bits(result, is_resident.into());
        Ok(())
    });
    Ok(())
}

fn prefetch(op: Prefetch, t: &mut Translator) -> Result<()> {
    let rows = Rows::new(t, op.source(t.ir), op.first(t.ir), op.end(t.ir));
    let (copy, unless_present) = (t.slot(op.copy(t.ir)), op.unless_present(t.ir));
    t.code.effect(move |thread| {
        let view = rows.view(thread);
        if thread.bits(copy) == 0 || view.is_empty() || !lies_in(thread, &view, Space::Host)? {
            return Ok(());
        }
        with_environment(thread, |books| books.prefetch(&view, unless_present))
    });
    Ok(())
}

pub(super) fn wait_for_kernels(thread: &mut Thread) {
    timeline::timed(Track::Host, "wait", None, || thread.machine.end_claims(Claimant::Stream, None));
}

fn wait(op: Wait, t: &mut Translator) -> Result<()> {
    let access = residency::Access::ALL[op.access(t.ir) as usize];
    on_view(t, op.data(t.ir), move |thread, view| {
        // A wait may come before an op that would not have touched a buffer that is gone.
        match thread.machine.allocation(view.buffer).map(|allocation| allocation.space) {
            Ok(Space::Host) => return with_environment(thread, |books| books.wait(&view, access)),
            Ok(Space::Managed) if access != residency::Access::Discard => wait_for_kernels(thread),
            _ => {}
        }
        Ok(())
    })
}

/// The managed buffer of each global.
#[derive(Default)]
struct Globals(HashMap<BufferId, BufferId>);

fn managed(op: Managed, t: &mut Translator) -> Result<()> {
    let result = t.memref(op.result(t.ir));
    on_view(t, op.global(t.ir), move |thread, view| {
        let buffer = thread.machine.with_state(|machine, Globals(known)| -> Outcome<_> {
            if let Some(&buffer) = known.get(&view.buffer) {
                return Ok(buffer);
            }
            let (Allocation { bytes, grain, site, .. }, contents) =
                (machine.allocation(view.buffer)?, machine.contents(view.buffer)?.to_vec());
            let buffer = machine.allocate(Allocation::new(Space::Managed, Lifetime::Managed, bytes, grain, site))?;
            known.insert(view.buffer, buffer);
            machine.initialise(buffer, &contents).map(|()| buffer)
        })?;
        thread.set_view(result, &View { buffer, ..view });
        Ok(())
    })
}
