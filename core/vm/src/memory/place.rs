//! Places in memory, for instructions that move bytes in their own way.

use std::ops::Range;

use super::access::{Touch, index_out_of_bounds};
use crate::{BufferId, MemRef, Outcome, Reg, Thread};

/// A byte of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub buffer: BufferId,
    /// From the buffer's base.
    pub start: i64,
}

impl Place {
    pub fn plus(self, bytes: i64) -> Self {
        Self { start: self.start.wrapping_add(bytes), ..self }
    }

    /// The place as the contents of two registers.
    pub fn words(self) -> [u64; 2] {
        [self.buffer.0, self.start as u64]
    }

    pub fn from_words([buffer, start]: [u64; 2]) -> Self {
        Self { buffer: BufferId(buffer), start: start as i64 }
    }
}

impl Thread<'_, '_> {
    /// Where an element is, after checking that it and the rest of `elements` in its row exist. None need to if that is 0.
    pub fn locate(&self, memref: MemRef, indices: &[Reg], elements: u64) -> Outcome<Place> {
        let mut offset = self.word(memref.offset());
        for (axis, &index) in indices.iter().enumerate() {
            let (index, size) = (self.word(index), self.word(memref.size(axis)));
            let covered = if axis + 1 == indices.len() { elements } else { 1 };
            if elements > 0 && (index >= size || size - index < covered) {
                return Err(index_out_of_bounds(index as i64, covered, axis, size as i64));
            }
            offset = offset.wrapping_add(index.wrapping_mul(self.word(memref.stride(axis))));
        }
        let start = offset.wrapping_mul(memref.element_bytes as u64).wrapping_add(self.word(memref.base()));
        Ok(Place::from_words([self.word(memref.buffer()), start]))
    }

    /// The address of a place. When simulating, it must be a multiple of `alignment`.
    pub fn aligned_address(&self, place: Place, alignment: u64) -> Outcome<u64> {
        let address = self.machine.address(place.buffer, place.start)?;
        match address % alignment {
            excess @ 1.. if self.machine.is_simulating() => Err(self
                .machine
                .memory
                .get(place.buffer)?
                .fault(format_args!("misaligned access: the address is {excess} past a multiple of {alignment}"))),
            _ => Ok(address),
        }
    }

    /// Loads bytes in a kernel, with all checks, but uncounted.
    pub fn read(&mut self, place: Place, length: usize) -> Outcome<&[u8]> {
        let range = self.touch(place, length, false, false)?;
        Ok(&self.machine.contents(place.buffer)?[range])
    }

    pub(super) fn touch(&mut self, place: Place, length: usize, store: bool, atomic: bool) -> Outcome<Range<usize>> {
        let machine = &mut *self.machine;
        machine.kernel()?;
        let kernel = machine.kernel.as_ref().filter(|_| machine.memory.simulating);
        let touch = Touch { store, atomic, lane: self.lane, site: self.site };
        machine.memory.get_mut(place.buffer)?.in_thread(place.start, length, touch, kernel, &machine.clock)
    }
}
