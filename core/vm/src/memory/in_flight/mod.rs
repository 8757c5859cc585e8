//! Work on shared memory that a thread starts and that ends later.
//!
//! The bytes move at once. What is simulated is who may touch them before knowing of the end.

mod copies;
mod order;
mod phases;
mod warpgroups;

use std::ops::Range;

use super::access::Touch;
use crate::{Fault, Machine, Outcome, Site};
use order::{Event, Kind, Order};

/// What the running block has started.
#[derive(Default)]
pub(crate) struct InFlight {
    /// For each thread, once there are any.
    copies: Vec<copies::Queue>,
    engines: Option<Engines>,
}

/// The state of the copy engine and of the warpgroups' tensor cores.
pub(crate) struct Engines {
    order: Order,
    barriers: phases::Barriers,
    warpgroups: warpgroups::Warpgroups,
}

impl InFlight {
    #[inline(always)]
    pub fn has_started(&self) -> bool {
        !self.copies.is_empty() || self.engines.is_some()
    }

    pub fn barrier(&mut self) {
        self.engines.iter_mut().for_each(|engines| engines.order.meet_all());
    }

    pub fn end_block(self) -> Outcome {
        self.engines.map_or(Ok(()), |engines| engines.barriers.check_drained(&engines.order))
    }
}

impl Machine<'_> {
    pub(crate) fn engines(&mut self) -> Outcome<&mut Engines> {
        let kernel = self.kernel_mut()?;
        let threads = kernel.launch.block.0.iter().product::<i64>() as usize;
        Ok(kernel.in_flight.engines.get_or_insert_with(|| {
            let mut order = Order::new(threads);
            let warpgroups = warpgroups::Warpgroups::new(threads, &mut order);
            Engines { order, barriers: phases::Barriers::default(), warpgroups }
        }))
    }
}

/// The least that a thread's copy, and an engine, touch.
const WORD: usize = 4;
const CHUNK: usize = 16;

/// What asynchronous work has done to a buffer. Each list grows as it is used.
#[derive(Default)]
pub(super) struct Marks {
    /// For each word, the copy that its thread has not waited for yet.
    awaited: Vec<Option<Site>>,
    /// For each chunk, the last bulk copy and each agent's last access since.
    events: Vec<Vec<Event>>,
}

/// The entries of `list` for these bytes.
fn covering<'a, T: Default>(list: &'a mut Vec<T>, bytes: &Range<usize>, unit: usize) -> &'a mut [T] {
    let end = bytes.end.div_ceil(unit);
    if list.len() < end {
        list.resize_with(end, T::default);
    }
    &mut list[bytes.start / unit..end]
}

impl Marks {
    /// Checks and records an ordinary access.
    pub fn touch(&mut self, bytes: Range<usize>, touch: Touch, in_flight: &InFlight) -> Outcome {
        self.check_not_awaited(&bytes)?;
        match &in_flight.engines {
            // Barriers are kept in order by their own rules.
            Some(Engines { order, .. }) if !touch.atomic || touch.store => {
                let event = order.access(touch.lane, touch.store, touch.site);
                self.record(&bytes, event, touch.lane..touch.lane + 1, order)
            }
            _ => Ok(()),
        }
    }

    fn check_not_awaited(&mut self, bytes: &Range<usize>) -> Outcome {
        match covering(&mut self.awaited, bytes, WORD).iter().find_map(|&site| site) {
            Some(site) => Err(Fault::new("data race in shared memory: an asynchronous copy is still on its way here")
                .note(site, "the copy; its thread has not waited for it")),
            None => Ok(()),
        }
    }

    /// Records what `threads` do, unless one of them does not know the end of an event that conflicts with it.
    fn record(&mut self, bytes: &Range<usize>, event: Event, threads: Range<usize>, order: &Order) -> Outcome {
        let mut known = None;
        for events in covering(&mut self.events, bytes, CHUNK) {
            for &earlier in events.iter().filter(|earlier| earlier.kind.conflicts_with(event.kind)) {
                if known != Some(earlier) && !threads.clone().all(|thread| order.knows(thread, earlier.end)) {
                    return Err(event.race(earlier));
                }
                known = Some(earlier);
            }
            events.retain(|earlier| event.kind != Kind::BulkCopy && earlier.end.agent != event.end.agent);
            events.push(event);
        }
        Ok(())
    }
}
