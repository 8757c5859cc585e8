//! Device memory.

use crate::{
    AddressSpace, Alloc, Dealloc, DynamicSharedMemory, HostRegister, HostUnregister, Memcpy, Memset, Module,
    SetDefaultDevice, Wait,
};
use terrace_base::memref::eval::{GlobalSpace, allocate, free};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::timeline::{self, Track};
use terrace_core::exec::vm::{Claim, Claimant, Copier, IntPredicate, Lifetime, Outcome, Prim, Space, Thread, View};
use terrace_core::prelude::*;

/// NVVM's number for shared memory, which may stand for `#gpu.address_space<workgroup>`.
const NVVM_SHARED: i64 = 3;

pub fn setup(registry: &mut Registry) {
    registry.attach::<Module, _>(GlobalSpace(|ir, ty| {
        let number = ty.as_memref(ir).and_then(|memref| memref.space?.as_int(ir));
        let shared = AddressSpace::of(ty, ir) == Some(AddressSpace::Workgroup) || number == Some(NVVM_SHARED);
        if shared { Space::Shared } else { Space::Device }
    }));
    registry.define::<Alloc>(|op, t| {
        let space = if op.host_shared(t.ir) { Space::Managed } else { Space::Device };
        allocate(t, op.memref(t.ir), op.dynamic_sizes(t.ir), space, Lifetime::DeviceHeap, None)
    });
    registry.define::<Dealloc>(|op, t| {
        wait_unless_async(t, op.dependencies(t.ir), op.token(t.ir));
        free(t, op.memref(t.ir), Lifetime::DeviceHeap)
    });
    registry.define::<Memcpy>(|op, t| {
        let (to, from) = (t.memref(op.dst(t.ir)), t.memref(op.src(t.ir)));
        let is_async = op.token(t.ir).is_some();
        wait_unless_async(t, op.dependencies(t.ir), op.token(t.ir));
        t.code.effect(move |thread| {
            let (to, from) = (thread.view(to), thread.view(from));
            thread.copy(&to, &from, Copier::Engine)?;
            [(from, false), (to, true)]
                .iter()
                .filter(|_| is_async)
                .try_for_each(|(view, stale)| claim(thread, view, *stale))
        });
        Ok(())
    });
    registry.define::<Memset>(memset).define::<DynamicSharedMemory>(dynamic_shared_memory);
    registry.define::<Wait>(|op, t| {
        if op.token(t.ir).is_none() {
            wait(t);
        }
        Ok(())
    });
    registry.define::<HostRegister>(|op, t| share(t, op.memref(t.ir), true));
    registry.define::<HostUnregister>(|op, t| share(t, op.memref(t.ir), false));
    registry.define::<SetDefaultDevice>(|op, t| {
        let device = t.slot(op.device(t.ir));
        let first = t.code.constant(device.ty, 0);
        let exists = t.code.compute(Prim::CmpI(IntPredicate::Eq), &[device, first]);
        t.code.require(exists, "there is only device 0".into());
        Ok(())
    });
}

/// Keeps the host away from `view` until it waits for the device.
pub fn claim(thread: &mut Thread, view: &View, stale: bool) -> Outcome {
    if view.is_empty() || thread.machine.allocation(view.buffer)?.lifetime == Lifetime::DeviceHeap {
        return Ok(());
    }
    thread.machine.claim(view.buffer, Claim { by: Claimant::Stream, bytes: view.span()?, stale, site: thread.site })
}

/// All work is on one stream, so to wait for any token is to wait for them all.
fn wait(t: &mut Translator) {
    t.code.effect(|thread| {
        timeline::timed(Track::Host, "wait", None, || thread.machine.end_claims(Claimant::Stream, None));
        Ok(())
    });
}

pub fn wait_unless_async(t: &mut Translator, dependencies: &[Value], token: Option<Value>) {
    if token.is_none() && !dependencies.is_empty() {
        wait(t);
    }
}

fn memset(op: Memset, t: &mut Translator) -> Result<()> {
    wait_unless_async(t, op.dependencies(t.ir), op.token(t.ir));
    let (target, scalars) = (t.memref(op.dst(t.ir)), t.elements(op.value(t.ir)));
    t.code.effect(move |thread| {
        let bytes = scalars.iter().flat_map(|&slot| thread.bits(slot).to_le_bytes().into_iter().take(slot.ty.bytes()));
        let mut element: Vec<u8> = bytes.collect();
        element.resize(target.element_bytes, 0);
        thread.machine.fill(&thread.view(target), &element)
    });
    Ok(())
}

fn dynamic_shared_memory(op: DynamicSharedMemory, t: &mut Translator) -> Result<()> {
    let result = t.memref(op.result(t.ir));
    t.code.effect(move |thread| {
        let bytes = thread.machine.running_launch()?.dynamic_shared_bytes;
        thread.set_view(result, &View::dense(thread.machine.dynamic_shared_memory()?, &[bytes as i64], 1));
        Ok(())
    });
    Ok(())
}

fn share(t: &mut Translator, memref: Value, shared: bool) -> Result<()> {
    let memref = t.memref(memref);
    t.code.effect(move |thread| thread.machine.share_with_device(thread.view(memref).buffer, shared));
    Ok(())
}
