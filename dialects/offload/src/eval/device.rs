//! The machine as a device with books. Transfers are made when they are issued, and claims stand for their flight.

use std::collections::HashMap;
use std::time::Instant;
use terrace_core::exec::vm::timeline::{self, Track};
use terrace_core::exec::vm::{
    Allocation, BufferId, Claim, Claimant, Copier, Fault, Lifetime, Outcome, Site, Space, Thread, View,
};
use terrace_residency::{Device, Direction, Environment, Place, Span, Table};

/// A buffer on the device whose bytes lie as far from its base as those of the host's buffer do.
#[derive(Clone)]
pub struct Mirror {
    pub device: BufferId,
    host: BufferId,
    /// The address of the base of `host`.
    address: u64,
    site: Site,
}

impl Mirror {
    fn bytes(&self, buffer: BufferId, span: &Span) -> View {
        let offset = span.start.wrapping_sub(self.address) as i64;
        View { offset, ..View::dense(buffer, &[(span.end - span.start) as i64], 1) }
    }
}

/// The transfers in flight, by their tickets.
#[derive(Default)]
struct Flights {
    issued: u64,
    open: HashMap<u64, (Direction, u64, Instant)>,
}

#[derive(Default)]
struct Books {
    table: Table<Mirror>,
    flights: Flights,
}

pub struct Simulated<'a, 't, 'p> {
    thread: &'a mut Thread<'t, 'p>,
    flights: &'a mut Flights,
}

/// Runs `action` on the books, and then claims what they say the host must wait for.
pub fn with_environment<T>(
    thread: &mut Thread,
    action: impl FnOnce(&mut Environment<Simulated>) -> Outcome<T>,
) -> Outcome<T> {
    let mut books: Books = thread.machine.with_state(|_, books| std::mem::take(books));
    thread.machine.end_claims(Claimant::Environment, None);
    let result = action(&mut Environment {
        table: &mut books.table,
        device: Simulated { thread, flights: &mut books.flights },
    })?;
    for (mirror, span, stale) in books.table.claims() {
        let bytes = mirror.bytes(mirror.host, &span).span()?;
        thread.machine.claim(mirror.host, Claim { by: Claimant::Environment, bytes, stale, site: mirror.site })?;
    }
    thread.machine.with_state(|_, kept| *kept = books);
    Ok(result)
}

impl Simulated<'_, '_, '_> {
    fn move_view(&mut self, device: &View, host: &View, direction: Direction) -> Outcome {
        let (to, from) = if direction == Direction::ToDevice { (device, host) } else { (host, device) };
        self.thread.copy(to, from, Copier::Environment)
    }

    fn move_bytes(&mut self, mirror: &Mirror, span: &Span, direction: Direction) -> Outcome {
        self.move_view(&mirror.bytes(mirror.device, span), &mirror.bytes(mirror.host, span), direction)
    }
}

fn track(direction: Direction) -> Track {
    if direction == Direction::ToDevice { Track::ToDevice } else { Track::ToHost }
}

fn element_bytes(view: &View) -> i128 {
    view.dims.iter().fold(view.element_bytes as i128, |bytes, dim| bytes.saturating_mul(dim.size.into()))
}

impl Device for Simulated<'_, '_, '_> {
    type Buffer = Mirror;
    type View = View;
    type Error = Box<Fault>;

    fn error(message: &str) -> Box<Fault> {
        Fault::new(message)
    }

    fn place(&self, view: &View) -> Outcome<Place> {
        let (span, address) = (view.span()?, |bytes| self.thread.machine.address(view.buffer, bytes));
        let is_dense = super::is_injective(view) && element_bytes(view) == i128::from(span.end - span.start);
        Ok(Place { base: address(view.base)?, span: address(span.start)?..address(span.end)?, is_dense })
    }

    fn allocate(&mut self, view: &View, span: &Span) -> Outcome<Option<Mirror>> {
        let (machine, site) = (&mut *self.thread.machine, self.thread.site);
        let (space, address) =
            (if machine.is_simulating() { Space::Device } else { Space::Host }, machine.address(view.buffer, 0)?);
        let grain = view.element_bytes;
        let request = Allocation::new(space, Lifetime::DeviceHeap, (span.end - span.start) as usize, grain, site);
        let device = machine.allocate(Allocation { start: span.start.wrapping_sub(address) as i64, ..request })?;
        Ok(Some(Mirror { device, host: view.buffer, address, site }))
    }

    fn free(&mut self, mirror: Mirror) -> Outcome {
        self.thread.machine.free(mirror.device, Lifetime::DeviceHeap, self.thread.site)
    }

    fn copy(&mut self, mirror: &Mirror, span: &Span, direction: Direction) -> Outcome {
        timeline::timed(track(direction), "copy", Some(span.end - span.start), || {
            self.move_bytes(mirror, span, direction)
        })
    }

    fn start(&mut self, mirror: &Mirror, span: &Span, direction: Direction) -> Outcome<u64> {
        self.flights.issued += 1;
        self.flights.open.insert(self.flights.issued, (direction, span.end - span.start, Instant::now()));
        self.move_bytes(mirror, span, direction).map(|()| self.flights.issued)
    }

    fn finish(&mut self, ticket: u64) -> Outcome {
        if let Some((direction, bytes, start)) = self.flights.open.remove(&ticket) {
            timeline::timed(Track::Host, "wait", None, || {
                timeline::record(track(direction), "copy", Some(bytes), start..Instant::now())
            });
        }
        Ok(())
    }

    fn copy_elements(&mut self, mirror: &Mirror, view: &View, direction: Direction) -> Outcome {
        let device = View { buffer: mirror.device, ..view.clone() };
        timeline::timed(track(direction), "copy", Some(element_bytes(view) as u64), || {
            self.move_view(&device, view, direction)
        })
    }

    fn copy_between(&mut self, to: &Mirror, from: &Mirror, span: &Span) -> Outcome {
        let (to, from) = (to.bytes(to.device, span), from.bytes(from.device, span));
        timeline::timed(Track::Kernels, "copy", Some(span.end - span.start), || {
            self.thread.copy(&to, &from, Copier::Environment)
        })
    }
}
