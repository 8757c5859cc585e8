//! What the ops of this dialect mean when run. `interp` has one memory, so there a memref maps to itself.

mod device;
mod environment;

pub use environment::{lookup, step};
pub use terrace_residency::Step;

use crate::{Disjoint, HasRoom, Injective, Map, Stage, Unmap, Unstage};
use device::with_environment;
use std::ops::Range;
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{
    Allocation, BufferId, Copier, Lifetime, MemRef, Outcome, Slot, Space, Thread, View, fault,
};
use terrace_core::prelude::*;
use terrace_residency::Access;

pub fn setup(registry: &mut Registry) {
    registry.define::<Disjoint>(disjoint).define::<Injective>(injective).define::<Map>(map).define::<Stage>(stage);
    environment::setup(registry);
    registry.define::<HasRoom>(|op, t| {
        let result = t.slot(op.result(t.ir));
        t.code.effect(move |thread| {
            thread.set_bits(result, 1);
            Ok(())
        });
        Ok(())
    });
    registry.define::<Unmap>(|op, t| {
        if op.is_async(t.ir) {
            return give_back(op, t);
        }
        let rows = Rows::new(t, op.target(t.ir), op.first(t.ir), op.end(t.ir));
        end_copy(
            t,
            op.mapped(t.ir),
            op.copy(t.ir),
            move |thread, memref| Rows { memref, ..rows }.view(thread),
            rows.memref,
        )
    });
    registry.define::<Unstage>(|op, t| {
        end_copy(t, op.staged(t.ir), op.copy(t.ir), |thread, memref| thread.view(memref), t.memref(op.target(t.ir)))
    });
}

#[derive(Clone, Copy)]
struct Rows {
    memref: MemRef,
    first: Slot,
    end: Slot,
}

impl Rows {
    fn new(t: &Translator, memref: Value, first: Value, end: Value) -> Rows {
        Rows { memref: t.memref(memref), first: t.slot(first), end: t.slot(end) }
    }

    fn view(self, thread: &Thread) -> View {
        thread.view(self.memref).rows(thread.int(self.first)..thread.int(self.end))
    }
}

fn disjoint(op: Disjoint, t: &mut Translator) -> Result<()> {
    let (ir, result) = (t.ir, t.slot(op.result(t.ir)));
    let lhs = Rows::new(t, op.lhs(ir), op.lhs_first(ir), op.lhs_end(ir));
    let rhs = Rows::new(t, op.rhs(ir), op.rhs_first(ir), op.rhs_end(ir));
    t.code.effect(move |thread| {
        let (lhs, rhs) = (lhs.view(thread), rhs.view(thread));
        let (left, right) = (lhs.span()?, rhs.span()?);
        let apart = lhs.buffer != rhs.buffer || left.start.max(right.start) >= left.end.min(right.end);
        thread.set_bits(result, apart.into());
        Ok(())
    });
    Ok(())
}

fn is_injective(view: &View) -> bool {
    let mut dims = view.dims.clone();
    dims.sort_by_key(|dim| dim.stride.unsigned_abs());
    // Each stride must step over all that the smaller ones reach.
    let nests = dims.iter().filter(|dim| dim.size > 1).try_fold(0_u64, |reach, dim| {
        let stride = dim.stride.unsigned_abs();
        (stride > reach).then(|| reach.saturating_add(stride.saturating_mul(dim.size as u64 - 1)))
    });
    nests.is_some() || view.is_empty()
}

fn injective(op: Injective, t: &mut Translator) -> Result<()> {
    let (source, result) = (t.memref(op.source(t.ir)), t.slot(op.result(t.ir)));
    t.code.effect(move |thread| {
        thread.set_bits(result, is_injective(&thread.view(source)).into());
        Ok(())
    });
    Ok(())
}

fn lies_in(thread: &Thread, view: &View, space: Space) -> Outcome<bool> {
    Ok(thread.machine.is_simulating() && thread.machine.allocation(view.buffer)?.space == space)
}

/// Makes a buffer in `space` that holds just the bytes `span` from its base.
fn mirror(thread: &mut Thread, space: Space, span: Range<i64>, grain: usize) -> Outcome<BufferId> {
    let allocation = Allocation::new(space, Lifetime::Mapping, (span.end - span.start) as usize, grain, thread.site);
    thread.machine.allocate(Allocation { start: span.start, ..allocation })
}

fn map(op: Map, t: &mut Translator) -> Result<()> {
    let rows = Rows::new(t, op.source(t.ir), op.first(t.ir), op.end(t.ir));
    let (copy, result) = (t.slot(op.copy(t.ir)), t.memref(op.result(t.ir)));
    let is_async = op.is_async(t.ir);
    t.code.effect(move |thread| {
        let (mut whole, host) = (thread.view(rows.memref), rows.view(thread));
        let (is_on_host, fill) = (lies_in(thread, &host, Space::Host)?, thread.bits(copy) == 1);
        if is_on_host
            && is_async
            && !host.is_empty()
            && let Some(kept) = with_environment(thread, |books| books.borrow(&host, fill))?
        {
            whole.buffer = kept.device;
        } else if is_on_host {
            let mut device = View { base: 0, ..host.clone() };
            device.buffer = mirror(thread, Space::Device, device.span()?, host.element_bytes)?;
            if fill {
                thread.copy(&device, &host, Copier::Engine)?;
            }
            (whole.buffer, whole.base) = (device.buffer, device.base);
        }
        thread.set_view(result, &whole);
        Ok(())
    });
    Ok(())
}

fn give_back(op: Unmap, t: &mut Translator) -> Result<()> {
    let rows = Rows::new(t, op.target(t.ir), op.first(t.ir), op.end(t.ir));
    let (mapped, copy) = (Rows { memref: t.memref(op.mapped(t.ir)), ..rows }, t.slot(op.copy(t.ir)));
    t.code.effect(move |thread| {
        let (device, host, written) = (mapped.view(thread), rows.view(thread), thread.bits(copy) == 1);
        if device.buffer == host.buffer {
            return Ok(());
        }
        if thread.machine.allocation(device.buffer)?.lifetime != Lifetime::Mapping {
            return with_environment(thread, |books| books.give_back(&host, written));
        }
        with_environment(thread, |books| books.wait(&host, if written { Access::Write } else { Access::Read }))?;
        release(thread, &device, &host, written)
    });
    Ok(())
}

fn stage(op: Stage, t: &mut Translator) -> Result<()> {
    let memrefs = |values: &[Value]| values.iter().map(|&value| t.memref(value)).collect::<Vec<_>>();
    let (sources, results) = (memrefs(op.sources(t.ir)), memrefs(op.staged(t.ir)));
    t.code.effect(move |thread| {
        let mut views: Vec<_> = sources.iter().map(|&source| thread.view(source)).collect();
        for position in 0..views.len() {
            let device = views[position].buffer;
            if !views[position].is_empty() && lies_in(thread, &views[position], Space::Managed)? {
                environment::wait_for_kernels(thread);
            }
            if views[position].is_empty() || !lies_in(thread, &views[position], Space::Device)? {
                continue;
            }
            let mut sharers: Vec<_> =
                views.iter_mut().filter(|view| view.buffer == device && !view.is_empty()).collect();
            let spans = sharers.iter().map(|view| view.span()).collect::<Outcome<Vec<_>>>()?;
            let span = spans.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
            let host = mirror(thread, Space::Host, span.clone(), 1)?;
            let bytes = |buffer| View { offset: span.start, ..View::dense(buffer, &[span.end - span.start], 1) };
            thread.copy(&bytes(host), &bytes(device), Copier::Engine)?;
            sharers.iter_mut().for_each(|view| view.buffer = host);
            sharers[1..].iter().try_for_each(|_| thread.machine.retain(host))?;
        }
        results.iter().zip(&views).for_each(|(&result, view)| thread.set_view(result, view));
        Ok(())
    });
    Ok(())
}

/// Copies the `part` of `mirrored` back to that of `target` if `copy` holds, and releases it.
fn end_copy(
    t: &mut Translator,
    mirrored: Value,
    copy: Value,
    part: impl Fn(&Thread, MemRef) -> View + 'static,
    target: MemRef,
) -> Result<()> {
    let (mirrored, copy) = (t.memref(mirrored), t.slot(copy));
    t.code.effect(move |thread| {
        let (from, to) = (part(thread, mirrored), part(thread, target));
        release(thread, &from, &to, thread.bits(copy) == 1)
    });
    Ok(())
}

fn release(thread: &mut Thread, from: &View, to: &View, copy: bool) -> Outcome {
    if from.buffer == to.buffer {
        return Ok(());
    }
    if thread.machine.allocation(from.buffer)?.lifetime != Lifetime::Mapping {
        fault!("the first operand is not a mapped copy of the second");
    }
    if copy {
        thread.copy(to, from, Copier::Engine)?;
    }
    thread.machine.free(from.buffer, Lifetime::Mapping, thread.site)
}
