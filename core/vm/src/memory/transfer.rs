//! Copies and fills of whole views.

use std::ops::Range;
use std::time::Instant;

use super::access::Touch;
use super::{Buffer, Claimant, zeroed};
use crate::timeline::{self, Track};
use crate::{Machine, Outcome, Space, Thread, View, fault};

/// Who moves the bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copier {
    /// The running thread, with ordinary loads and stores.
    Thread,
    /// The device's copy engine, which reaches both memories.
    Engine,
    /// The same, for a data environment: it may touch the bytes that it has claimed, and copy uninitialised ones.
    Environment,
}

/// A view's elements in row-major order, and which of their bytes are initialised.
struct Packed {
    bytes: Vec<u8>,
    written: Vec<u8>,
}

impl Packed {
    fn for_view(view: &View, simulating: bool) -> Outcome<Self> {
        let length =
            view.dims.iter().fold(view.element_bytes, |bytes, dim| bytes.saturating_mul(dim.size.max(0) as usize));
        Ok(Self { bytes: zeroed(length)?, written: zeroed(if simulating { length } else { 0 })? })
    }
}

impl Machine<'_> {
    /// Visits each contiguous run of `view`: its buffer, its place there, and its place in row-major order.
    /// `touch` is given for a thread of a kernel.
    fn visit_runs(
        &mut self,
        view: &View,
        store: bool,
        touch: Option<Touch>,
        mut visit: impl FnMut(&mut Buffer, Range<usize>, Range<usize>) -> Outcome,
    ) -> Outcome {
        if view.is_empty() {
            return Ok(());
        }
        let kernel = self.kernel.as_ref().filter(|_| self.memory.simulating);
        let (buffer, span) = (self.memory.get_mut(view.buffer)?, view.span()?);
        buffer.reach(span.start, (span.end - span.start) as usize, store)?;
        let mut done = 0;
        view.for_each_run(|start, length| {
            let range = match touch {
                Some(touch) => buffer.in_thread(start, length, Touch { store, ..touch }, kernel, &self.clock)?,
                None => buffer.range(start, length)?,
            };
            done += length;
            visit(buffer, range, done - length..done)
        })
    }

    fn pack(&mut self, view: &View, touch: Option<Touch>) -> Outcome<Packed> {
        let simulating = self.is_simulating();
        let mut packed = Packed::for_view(view, simulating)?;
        self.visit_runs(view, false, touch, |buffer, from, to| {
            if simulating {
                packed.written[to.clone()].copy_from_slice(&buffer.written[from.clone()]);
            }
            packed.bytes[to].copy_from_slice(&buffer.bytes[from]);
            Ok(())
        })?;
        Ok(packed)
    }

    /// With `keep_initialised`, it is a fault to overwrite an initialised byte with one that is not.
    fn unpack(&mut self, packed: &Packed, view: &View, touch: Option<Touch>, keep_initialised: bool) -> Outcome {
        let simulating = self.is_simulating();
        self.visit_runs(view, true, touch, |buffer, to, from| {
            if simulating {
                let (old, new) = (&mut buffer.written[to.clone()], &packed.written[from.clone()]);
                if keep_initialised && let Some(lost) = old.iter().zip(new).position(|(old, new)| old > new) {
                    let byte = buffer.allocation.start + (to.start + lost) as i64;
                    return Err(buffer.fault(format_args!(
                        "uninitialised memory is copied back over good data at byte {byte}: it was neither copied in nor written"
                    )));
                }
                old.copy_from_slice(new);
            }
            buffer.bytes[to].copy_from_slice(&packed.bytes[from]);
            Ok(())
        })
    }

    /// The elements of a view in row-major order, wherever it is.
    pub fn elements(&mut self, view: &View) -> Outcome<Vec<u8>> {
        Ok(self.pack(view, None)?.bytes)
    }

    /// Sets each element of a view to `element`, as the copy engine does.
    pub fn fill(&mut self, view: &View, element: &[u8]) -> Outcome {
        self.visit_runs(view, true, None, |buffer, run, _| {
            buffer.written.get_mut(run.clone()).unwrap_or_default().fill(1);
            buffer.bytes[run].chunks_exact_mut(element.len()).for_each(|chunk| chunk.copy_from_slice(element));
            Ok(())
        })
    }
}

impl Thread<'_, '_> {
    /// Copies between views of the same sizes, as if through a temporary. What was uninitialised stays so.
    pub fn copy(&mut self, to: &View, from: &View, copier: Copier) -> Outcome {
        let machine = &mut *self.machine;
        if to.sizes() != from.sizes() {
            fault!("cannot copy from a memref of sizes {:?} to one of sizes {:?}", from.sizes(), to.sizes());
        }
        if from.is_empty() {
            return Ok(());
        }
        let (source, target) = (machine.memory.get(from.buffer)?, machine.memory.get(to.buffer)?);
        let touch =
            machine.in_kernel().then_some(Touch { store: false, atomic: false, lane: self.lane, site: self.site });
        if copier == Copier::Thread && touch.is_none() {
            source.check_host_may_access(machine.is_simulating())?;
            target.check_host_may_access(machine.is_simulating())?;
        }
        if touch.is_none() && copier != Copier::Environment {
            // The engine works in order, so it need not wait for its own earlier copies.
            let only = (copier == Copier::Engine).then_some(Claimant::Environment);
            source.check_claims(from.span()?, false, only)?;
            target.check_claims(to.span()?, true, only)?;
        }
        let start = Instant::now();
        let on_device = [source, target].map(|buffer| buffer.allocation.space != Space::Host);
        let copies_back = source.allocation.lifetime == crate::Lifetime::Mapping || on_device == [true, false];
        let packed = machine.pack(from, touch)?;
        machine.unpack(&packed, to, touch, copier == Copier::Engine && copies_back)?;
        let (transfers, track) = match on_device {
            _ if copier == Copier::Thread => return Ok(()),
            [false, false] => return Ok(()),
            [false, true] => (&mut machine.counters.to_device, Track::ToDevice),
            [true, false] => (&mut machine.counters.to_host, Track::ToHost),
            [true, true] => (&mut machine.counters.within_device, Track::Kernels),
        };
        transfers.count += 1;
        transfers.bytes += packed.bytes.len() as u64;
        if copier == Copier::Engine {
            timeline::record(track, "copy", Some(packed.bytes.len() as u64), start..Instant::now());
        }
        Ok(())
    }
}
