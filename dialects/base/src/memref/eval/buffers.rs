//! Making and releasing buffers.

use crate::memref::{Alloc, Alloca, AllocaScope, Dealloc, GetGlobal, Global, Realloc};
use terrace_core::exec::vm::{self, Allocation, Copier, Lifetime, Space, Thread};
use terrace_core::exec::{Translator, constant_elements, scalar_of};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Alloc>(|op, t| {
        allocate(t, op.result(t.ir), op.dynamic_sizes(t.ir), Space::Host, Lifetime::Heap, op.alignment(t.ir))
    });
    registry.define::<Alloca>(|op, t| {
        allocate(t, op.result(t.ir), op.dynamic_sizes(t.ir), Space::Host, Lifetime::Stack, op.alignment(t.ir))
    });
    registry.define::<AllocaScope>(|op, t| {
        let mark = t.mark_stack();
        t.allocation_scope(mark, |t| t.region(op.body(t.ir), op.outputs(t.ir)))
    });
    registry.define::<Dealloc>(|op, t| free(t, op.memref(t.ir), Lifetime::Heap));
    registry.define::<Realloc>(reallocate).define::<GetGlobal>(get_global);
}

/// Sets `result` to a new buffer. In a kernel, what would be the host's is private on the stack and the device's on
/// the heap.
pub fn allocate(
    t: &mut Translator,
    result: Value,
    dynamic_sizes: &[Value],
    space: Space,
    lifetime: Lifetime,
    alignment: Option<i64>,
) -> Result<()> {
    let (shape, sizes, result) = (t.shape(result)?, t.slots(dynamic_sizes), t.memref(result));
    if lifetime == Lifetime::Stack {
        t.allocates_on_stack();
    }
    t.code.together(move |group| {
        let space = match (space, lifetime) {
            (Space::Host, Lifetime::Stack) if group.machine.in_kernel() => Space::Private,
            (Space::Host, _) if group.machine.in_kernel() => Space::Device,
            _ => space,
        };
        let site = group.site;
        let request = |bytes| Allocation::new(space, lifetime, bytes, shape.element_bytes, site).aligned_to(alignment);
        let lay_out = |thread: Thread| shape.lay_out(sizes.iter().map(|&size| thread.int(size)));
        // One buffer serves all threads in these spaces.
        let mut common = None;
        if matches!(space, Space::Private | Space::Shared) {
            let most = group
                .lanes()
                .try_fold(0, |most, lane| lay_out(group.thread(lane)).map(|(_, bytes)| bytes.max(most)))?;
            common = Some(group.machine.allocate(request(most))?);
        }
        for lane in group.lanes() {
            let (mut view, bytes) = lay_out(group.thread(lane))?;
            view.buffer = common.map_or_else(|| group.machine.allocate(request(bytes)), Ok)?;
            group.thread(lane).set_view(result, &view);
        }
        Ok(())
    });
    Ok(())
}

pub fn free(t: &mut Translator, memref: Value, lifetime: Lifetime) -> Result<()> {
    let memref = t.memref(memref);
    t.code.effect(move |thread| thread.machine.free(thread.view(memref).buffer, lifetime, thread.site));
    Ok(())
}

fn reallocate(op: Realloc, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    allocate(t, op.result(ir), op.dynamic_size(ir).as_slice(), Space::Host, Lifetime::Heap, op.alignment(ir))?;
    let (old, new) = (t.memref(op.source(ir)), t.memref(op.result(ir)));
    t.code.effect(move |thread| {
        let (old, new) = (thread.view(old), thread.view(new));
        let kept = old.dims[0].size.min(new.dims[0].size);
        thread.copy(&new.rows(0..kept), &old.rows(0..kept), Copier::Thread)
    });
    free(t, op.source(ir), Lifetime::Heap)
}

/// Attached to a symbol table whose globals are not in the host's memory. It is given a global's type.
pub struct GlobalSpace(pub fn(&Ir, Type) -> Space);

fn get_global(op: GetGlobal, t: &mut Translator) -> Result<()> {
    let (ir, result, name) = (t.ir, op.result(t.ir), op.global(t.ir));
    let global = t.symbols.lookup(ir, *op, name).and_then(|symbol| symbol.cast::<Global>(ir));
    let global = global.ok_or_else(|| t.unsupported(format_args!("there is no global @{name}")))?;
    let (view, bytes) = t.shape(result)?.lay_out([]).map_err(|fault| t.unsupported(fault.message))?;
    let space = global.parent(ir).and_then(|table| table.attached::<GlobalSpace>(ir));
    let space = space.map_or(Space::Host, |space| space.0(ir, result.ty(ir)));
    let id = t.global(*global, |site| {
        let allocation = Allocation::new(space, Lifetime::Static, bytes, view.element_bytes, site);
        let pattern = match global.initial_value(ir) {
            None if space != Space::Shared => {
                return Err(global.error(ir, "is only declared, so it cannot be used here"));
            }
            None | Some(Attr::UNIT) => Vec::new(),
            Some(value) => {
                in_memory(value, ir).ok_or_else(|| global.error(ir, "has an initial value that cannot be read"))?
            }
        };
        Ok(vm::Global {
            allocation: allocation.aligned_to(global.alignment(ir)),
            pattern,
            constant: global.constant(ir),
        })
    })?;
    let result = t.memref(result);
    t.code.effect(move |thread| {
        let buffer = thread.machine.global(id)?;
        thread.set_view(result, &vm::View { buffer, ..view.clone() });
        Ok(())
    });
    Ok(())
}

/// The stored elements of a dense constant, as they lie in memory.
fn in_memory(value: Attr, ir: &Ir) -> Option<Vec<u8>> {
    let bytes = scalar_of(value.ty(ir)?.scalar(ir), ir)?.bytes();
    Some(
        constant_elements(value, ir)?.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(bytes)).collect(),
    )
}
