//! Which host memory has a copy on the device, which side is up to date, and which transfers are in flight. The
//! simulator and the run-time library both keep these books, each with a [`Device`] of its own.
//!
//! There are two kinds of copy. A *present* one is OpenMP's: a variable of its own, with a count of references. A *kept*
//! one stands for the host's memory itself: it saves transfers, and the program never sees a difference so long as it
//! calls [`Environment::wait`] before the host touches that memory.

mod kept;
mod present;
mod spans;

use std::collections::BTreeMap;
use std::ops::Range;

pub use kept::Access;
pub use present::{Mode, Step};

/// Addresses on the host.
pub type Span = Range<u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// Where the elements of a memref lie on the host.
#[derive(Clone)]
pub struct Place {
    /// The aligned pointer.
    pub base: u64,
    pub span: Span,
    /// Whether the span has no gaps.
    pub is_dense: bool,
}

pub trait Device {
    /// Device memory that mirrors a span.
    type Buffer: Clone;
    type View;
    type Error;

    fn error(message: &str) -> Self::Error;
    fn place(&self, view: &Self::View) -> Result<Place, Self::Error>;
    /// A mirror of `span`, which holds `view`. `None` if there is no room.
    fn allocate(&mut self, view: &Self::View, span: &Span) -> Result<Option<Self::Buffer>, Self::Error>;
    fn free(&mut self, buffer: Self::Buffer) -> Result<(), Self::Error>;
    fn copy(&mut self, buffer: &Self::Buffer, span: &Span, direction: Direction) -> Result<(), Self::Error>;
    /// Issues a copy, and returns a ticket for [`Device::finish`].
    fn start(&mut self, buffer: &Self::Buffer, span: &Span, direction: Direction) -> Result<u64, Self::Error>;
    fn finish(&mut self, ticket: u64) -> Result<(), Self::Error>;
    /// Copies a view that has gaps, and leaves those alone.
    fn copy_elements(
        &mut self,
        buffer: &Self::Buffer,
        view: &Self::View,
        direction: Direction,
    ) -> Result<(), Self::Error>;
    fn copy_between(&mut self, to: &Self::Buffer, from: &Self::Buffer, span: &Span) -> Result<(), Self::Error>;
}

/// The message for a device that is full.
pub fn no_room(bytes: u64) -> String {
    format!("the GPU has no room for a buffer of {bytes} bytes")
}

/// This many copies are kept, and this many transfers in flight, so that the books can be searched from end to end.
const MOST_ENTRIES: usize = 256;

struct Flight<Buffer> {
    buffer: Buffer,
    base: u64,
    span: Span,
    direction: Direction,
    ticket: u64,
}

/// The books of one device.
pub struct Table<Buffer> {
    /// By the start of their spans, which do not overlap.
    present: BTreeMap<u64, present::Present<Buffer>>,
    /// The least recently used first. Their spans do not overlap.
    kept: Vec<kept::Kept<Buffer>>,
    flights: Vec<Flight<Buffer>>,
}

impl<Buffer> Default for Table<Buffer> {
    fn default() -> Self {
        Table { present: BTreeMap::new(), kept: Vec::new(), flights: Vec::new() }
    }
}

impl<Buffer> Table<Buffer> {
    /// The memory that the host must not write before it waits, and whether it must not read it either.
    pub fn claims(&self) -> impl Iterator<Item = (&Buffer, Span, bool)> {
        let flights = self
            .flights
            .iter()
            .map(|flight| (&flight.buffer, flight.span.clone(), flight.direction == Direction::ToHost));
        let kept = self.kept.iter().flat_map(|kept| {
            let spans = kept.dirty.iter().map(|span| (span, true)).chain(kept.valid.iter().map(|span| (span, false)));
            spans.map(|(span, stale)| (&kept.buffer, span, stale))
        });
        flights.chain(kept)
    }
}

/// A device with its books.
pub struct Environment<'a, D: Device> {
    pub table: &'a mut Table<D::Buffer>,
    pub device: D,
}

impl<D: Device> Environment<'_, D> {
    fn start(&mut self, buffer: &D::Buffer, base: u64, span: Span, direction: Direction) -> Result<(), D::Error> {
        if self.table.flights.len() == MOST_ENTRIES {
            self.device.finish(self.table.flights.remove(0).ticket)?;
        }
        let ticket = self.device.start(buffer, &span, direction)?;
        self.table.flights.push(Flight { buffer: buffer.clone(), base, span, direction, ticket });
        Ok(())
    }

    fn finish(&mut self, mut wanted: impl FnMut(&Flight<D::Buffer>) -> bool) -> Result<(), D::Error> {
        let landed: Vec<_> = self.table.flights.extract_if(.., |flight| wanted(flight)).collect();
        landed.into_iter().try_for_each(|flight| self.device.finish(flight.ticket))
    }

    /// Waits for the transfers of `span`. All else that touches it or a mirror of it comes after this.
    fn settle(&mut self, span: &Span) -> Result<(), D::Error> {
        self.finish(|flight| spans::overlap(&flight.span, span))
    }

    /// Allocates, if need be in the room of the copies that are only kept.
    fn allocate(&mut self, view: &D::View, span: &Span) -> Result<D::Buffer, D::Error> {
        if let Some(buffer) = self.device.allocate(view, span)? {
            return Ok(buffer);
        }
        self.make_room()?;

        self.device.allocate(view, span)?.ok_or_else(|| D::error(&no_room(span.end - span.start)))
    }
}
