//! Barriers in shared memory, and the bulk copies that report to them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Engines;
use super::order::{Event, Kind, Knowledge, Moment, Order};
use crate::{Fault, Machine, Outcome, Place, Thread, fault};

const BARRIER_BYTES: usize = 8;

struct Barrier {
    /// Counts the phases that have ended.
    ended: Moment,
    arrivals: i64,
    pending_arrivals: i64,
    pending_bytes: i64,
    /// What those who have arrived knew, and what the last phase to end tells.
    gathered: Knowledge,
    told: Knowledge,
    last_copy: Option<Event>,
}

impl Barrier {
    fn advance(&mut self, arrivals: i64, bytes: i64) {
        self.pending_arrivals -= arrivals;
        self.pending_bytes += bytes;
        if self.pending_arrivals == 0 && self.pending_bytes == 0 {
            self.pending_arrivals = self.arrivals;
            self.ended.count += 1;
            self.gathered.learn(self.ended);
            self.told.clone_from(&self.gathered);
        }
    }

    /// Without this, which phase a thread adds to would depend on its speed.
    fn check_phase_is_known(&self, thread: usize, order: &Order) -> Outcome {
        if !order.knows(thread, self.ended) {
            let phase = self.ended.count;
            fault!(
                "barrier overrun: this goes to phase {phase}, but nothing makes it wait for the end of the one before"
            );
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Barriers(FxHashMap<Place, Barrier>);

impl Barriers {
    /// A copy must not outlast its block, whose shared memory goes to another.
    pub fn check_drained(&self, order: &Order) -> Outcome {
        let mut copies = self.0.values().filter_map(|barrier| barrier.last_copy);
        match copies.find(|copy| !(0..order.threads.len()).any(|thread| order.knows(thread, copy.end))) {
            Some(copy) => {
                Err(Fault::new("the block ends before any thread has waited for this bulk copy").at(copy.site))
            }
            None => Ok(()),
        }
    }
}

impl Machine<'_> {
    /// Checks and records an engine's access for `threads`, and returns where it lies in the buffer.
    pub(super) fn engine_access(
        &mut self,
        (place, length): (Place, usize),
        event: Event,
        threads: Range<usize>,
    ) -> Outcome<Range<usize>> {
        let (simulating, store) = (self.is_simulating(), event.kind == Kind::BulkCopy);
        let buffer = self.memory.get_mut(place.buffer)?;
        let bytes = buffer.reach(place.start, length, store)?;
        let engines = self.kernel.as_ref().and_then(|kernel| kernel.in_flight.engines.as_ref());
        if let Some(Engines { order, .. }) = engines.filter(|_| simulating) {
            buffer.marks.check_not_awaited(&bytes)?;
            buffer.marks.record(&bytes, event, threads, order)?;
            if store {
                buffer.written[bytes.clone()].fill(1);
            } else if let Some(byte) = bytes.clone().find(|&byte| buffer.written[byte] == 0) {
                return Err(buffer.fault(format_args!("read of uninitialised shared memory at byte {byte}")));
            }
        }
        Ok(bytes)
    }
}

impl Thread<'_, '_> {
    pub fn init_barrier(&mut self, place: Place, arrivals: i64) -> Outcome {
        self.touch(place, BARRIER_BYTES, true, false)?;
        let Engines { order, barriers, .. } = self.machine.engines()?;
        let (ended, (gathered, told)) = (Moment { agent: order.add_agent(), count: 0 }, Default::default());
        let barrier =
            Barrier { ended, arrivals, pending_arrivals: arrivals, pending_bytes: 0, gathered, told, last_copy: None };
        barriers.0.insert(place, barrier);
        self.fence_proxy()
    }

    fn barrier_at(&mut self, place: Place) -> Outcome<(&mut Barrier, &mut Order)> {
        if !self.machine.engines()?.barriers.0.contains_key(&place) {
            fault!("the barrier has not been initialised");
        }
        self.touch(place, BARRIER_BYTES, false, true)?;
        let Engines { order, barriers, .. } = self.machine.engines()?;
        Ok((barriers.0.get_mut(&place).expect("checked above"), order))
    }

    /// Arrives at a barrier, and makes its phase wait for `bytes` more.
    pub fn arrive(&mut self, place: Place, bytes: i64) -> Outcome {
        let lane = self.lane;
        let (barrier, order) = self.barrier_at(place)?;
        barrier.check_phase_is_known(lane, order)?;
        if barrier.pending_arrivals == 0 {
            fault!("barrier overrun: the phase has had all of its {} arrivals", barrier.arrivals);
        }
        order.release(lane, &mut barrier.gathered);
        barrier.advance(1, bytes);
        Ok(())
    }

    /// Whether the latest phase of this parity has ended. If so, the thread learns what that tells.
    pub fn has_phase_ended(&mut self, place: Place, odd: bool) -> Outcome<bool> {
        let lane = self.lane;
        let (barrier, order) = self.barrier_at(place)?;
        let ended = (barrier.ended.count % 2 == 1) != odd;
        if ended {
            order.threads[lane].join(&barrier.told);
        }
        Ok(ended)
    }

    /// Has the copy engine store `contents`, and count them towards a barrier's phase.
    pub fn start_bulk_copy(&mut self, target: Place, contents: &[u8], signalled: Place) -> Outcome {
        let (lane, site) = (self.lane, self.site);
        let (barrier, order) = self.barrier_at(signalled)?;
        barrier.check_phase_is_known(lane, order)?;
        let end = Moment { count: barrier.ended.count + 1, ..barrier.ended };
        let event = *barrier.last_copy.insert(Event { kind: Kind::BulkCopy, end, site });
        barrier.advance(0, -(contents.len() as i64));
        let bytes = self.machine.engine_access((target, contents.len()), event, lane..lane + 1)?;
        self.machine.memory.get_mut(target.buffer).map(|buffer| buffer.bytes[bytes].copy_from_slice(contents))
    }

    /// Shows this thread's stores to the engines.
    pub fn fence_proxy(&mut self) -> Outcome {
        self.machine.engines().map(|engines| engines.order.fence(self.lane))
    }
}
