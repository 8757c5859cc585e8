//! Loads and stores, with their checks.

use std::cell::Cell;
use std::ops::Range;

use super::{Buffer, Clock, zeroed};
use crate::counters::{Addresses, MAX_ACCESS_BYTES};
use crate::lanes::{Mask, Registers, set_bits};
use crate::launch::Kernel;
use crate::program::Step;
use crate::{Allocation, BufferId, Code, Fault, Machine, MemRef, Outcome, Reg, Site, Slot, Space, WARP_SIZE};

/// A load or a store of consecutive scalars.
pub struct Access {
    pub memref: MemRef,
    pub indices: Vec<Reg>,
    /// The first scalar. The rest are in the registers that follow.
    pub value: Slot,
    pub scalars: usize,
    /// What the address is promised to be a multiple of, a power of two.
    pub alignment: usize,
    pub atomic: bool,
}

impl Access {
    pub fn of_element(memref: MemRef, indices: Vec<Reg>, value: Slot) -> Self {
        Self { memref, indices, value, scalars: 1, alignment: memref.element_bytes, atomic: false }
    }
}

impl Code {
    pub fn load(&mut self, access: Access) {
        self.access::<false>(access);
    }

    pub fn store(&mut self, access: Access) {
        self.access::<true>(access);
    }

    fn access<const STORE: bool>(&mut self, access: Access) {
        let (ty, site) = (access.value.ty, self.site);
        let words = access.scalars * ty.registers();
        let elements = (access.scalars * ty.bytes()).div_ceil(access.memref.element_bytes) as u64;
        let bits = ty.wrap(u128::MAX) as u64;
        let uniform = access.indices.iter().chain([&access.memref.first]).all(|&reg| self.is_uniform(reg));
        macro_rules! emit {
            ($bytes:literal) => {
                match words {
                    1 => self.step(Move::<STORE, $bytes, false> { access, words, elements, bits, uniform, site }),
                    _ => self.step(Move::<STORE, $bytes, true> { access, words, elements, bits, uniform, site }),
                }
            };
        }
        match ty.bytes() {
            1 => emit!(1),
            2 => emit!(2),
            4 => emit!(4),
            _ => emit!(8),
        }
    }
}

/// Moves `BYTES` between memory and each of one or `SEVERAL` registers.
struct Move<const STORE: bool, const BYTES: usize, const SEVERAL: bool> {
    access: Access,
    words: usize,
    /// How many elements of the innermost dimension it covers.
    elements: u64,
    /// The bits of a register that the scalar type uses.
    bits: u64,
    /// Whether all threads use the same memref and indices.
    uniform: bool,
    site: Site,
}

/// A thread's access to some bytes of a buffer.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub store: bool,
    pub atomic: bool,
    pub lane: usize,
    pub site: Site,
}

impl<const STORE: bool, const BYTES: usize, const SEVERAL: bool> Move<STORE, BYTES, SEVERAL> {
    #[inline(always)]
    fn length(&self) -> usize {
        if SEVERAL { BYTES * self.words } else { BYTES }
    }

    /// Checks the indices, and returns the distance in bytes from the buffer's base.
    #[inline(always)]
    fn locate(&self, registers: Registers, lane: usize) -> Outcome<i64> {
        let Access { memref, indices, .. } = &self.access;
        let mut offset = registers.get(memref.offset(), lane);
        for (axis, &index) in indices.iter().enumerate() {
            let (index, size) = (registers.get(index, lane), registers.get(memref.size(axis), lane));
            let covered = if SEVERAL && axis + 1 == indices.len() { self.elements } else { 1 };
            if index >= size || size - index < covered {
                return Err(index_out_of_bounds(index as i64, covered, axis, size as i64));
            }
            offset = offset.wrapping_add(index.wrapping_mul(registers.get(memref.stride(axis), lane)));
        }
        Ok(offset.wrapping_mul(memref.element_bytes as u64).wrapping_add(registers.get(memref.base(), lane)) as i64)
    }

    #[inline(always)]
    fn transfer(&self, bytes: &mut [u8], registers: Registers, lane: usize) {
        for (position, bytes) in bytes.as_chunks_mut::<BYTES>().0.iter_mut().enumerate() {
            let cell = registers.cell(self.access.value.reg + position, lane);
            if STORE {
                bytes.copy_from_slice(&cell.get().to_le_bytes()[..BYTES]);
            } else {
                let mut word = [0; 8];
                word[..BYTES].copy_from_slice(bytes);
                cell.set(u64::from_le_bytes(word) & self.bits);
            }
        }
    }

    /// Makes one thread's access, and returns where it went.
    #[inline(always)]
    fn in_thread(&self, registers: Registers, lane: usize, machine: &mut Machine) -> Outcome<(Space, u64)> {
        let start = self.locate(registers, lane)?;
        let simulating = machine.is_simulating();
        let buffer = machine.memory.get_mut(BufferId(registers.get(self.access.memref.buffer(), lane)))?;
        let (address, alignment) = (buffer.address.wrapping_add(start as u64), self.access.alignment as u64);
        let touch = Touch { store: STORE, atomic: self.access.atomic, lane, site: self.site };
        let kernel = machine.kernel.as_ref().filter(|_| simulating);
        if kernel.is_some() && address & (alignment - 1) != 0 {
            let excess = address % alignment;
            return Err(
                buffer.fault(format_args!("misaligned access: the address is {excess} past a multiple of {alignment}"))
            );
        }
        let range = buffer.in_thread(start, self.length(), touch, kernel, &machine.clock)?;
        self.transfer(&mut buffer.bytes[range.start..][..self.length()], registers, lane);
        Ok((buffer.allocation.space, address))
    }

    /// Makes an access that lies at the same place in every thread's copy of a private buffer, with the checks that
    /// depend on the place made once. Returns false if it is no such access, or if some thread must stop.
    #[inline(always)]
    fn in_own_copies(&self, registers: Registers, active: &Mask, machine: &mut Machine) -> bool {
        let Some(leader) = active.lanes().next().filter(|_| self.uniform) else { return false };
        let id = BufferId(registers.get(self.access.memref.buffer(), leader));
        if !machine.memory.get(id).is_ok_and(|buffer| buffer.allocation.space == Space::Private)
            || self.in_thread(registers, leader, machine).is_err()
        {
            return false;
        }
        let (Ok(start), Ok(buffer)) = (self.locate(registers, leader), machine.memory.get_mut(id)) else {
            return false;
        };
        let (stride, length) = (buffer.thread_stride, self.length());
        let (bytes, written) =
            (&mut buffer.bytes[start as usize..], buffer.written.get_mut(start as usize..).unwrap_or_default());
        let mut initialised = true;
        for (first, word) in active.warps() {
            for lane in set_bits(word).map(|lane| first + lane) {
                self.transfer(&mut bytes[lane * stride..][..length], registers, lane);
                if !written.is_empty() {
                    initialised &= note_access(&mut written[lane * stride..][..length], STORE);
                }
            }
        }
        initialised
    }

    /// Counts a warp's access. It becomes several requests if it is too wide, or not aligned enough, for one.
    fn count(&self, kernel: &mut Kernel, [global, shared]: [u32; 2], addresses: &mut Addresses) {
        let counters = &mut kernel.counters;
        let mut remaining = self.length();
        while remaining > 0 {
            let piece = self.access.alignment.max(BYTES).min(MAX_ACCESS_BYTES).min(1 << remaining.ilog2());
            if global != 0 {
                if STORE { &mut counters.global_stores } else { &mut counters.global_loads }
                    .add_request(global, addresses);
            }
            if shared != 0 {
                counters.add_shared_request(shared, addresses, piece);
            }
            addresses.iter_mut().for_each(|address| *address += piece as u64);
            remaining -= piece;
        }
    }
}

impl<const STORE: bool, const BYTES: usize, const SEVERAL: bool> Step for Move<STORE, BYTES, SEVERAL> {
    fn one(&self, cells: &[Cell<u64>], machine: &mut Machine) -> Outcome {
        let registers = Registers::single(cells);
        let start = self.locate(registers, 0)?;
        let simulating = machine.is_simulating();
        let buffer = machine.memory.get_mut(BufferId(registers.get(self.access.memref.buffer(), 0)))?;
        let range = buffer.on_host(start, self.length(), STORE, simulating)?;
        self.transfer(&mut buffer.bytes[range.start..][..self.length()], registers, 0);
        Ok(())
    }

    fn many(&self, registers: Registers, active: &Mask, machine: &mut Machine) -> Outcome {
        if self.in_own_copies(registers, active, machine) {
            return Ok(());
        }
        let mut addresses = [0; WARP_SIZE];
        for (first, word) in active.warps() {
            let (mut global, mut shared) = (0, 0);
            for lane in set_bits(word) {
                let (space, address) =
                    self.in_thread(registers, first + lane, machine).map_err(|fault| fault.in_lane(first + lane))?;
                addresses[lane] = address;
                match space {
                    Space::Private => {}
                    Space::Shared => shared |= 1 << lane,
                    _ => global |= 1 << lane,
                }
            }
            if global | shared != 0
                && machine.is_simulating()
                && let Some(kernel) = &mut machine.kernel
            {
                self.count(kernel, [global, shared], &mut addresses);
            }
        }
        Ok(())
    }
}

/// Marks the bytes of a store as initialised, and returns whether they all are.
#[inline(always)]
fn note_access(written: &mut [u8], store: bool) -> bool {
    if store {
        written.fill(1);
    }
    let (words, rest) = written.as_chunks();
    words.iter().all(|word| *word == [1; 4]) && rest.iter().all(|&byte| byte == 1)
}

#[cold]
pub(super) fn index_out_of_bounds(index: i64, covered: u64, axis: usize, size: i64) -> Box<Fault> {
    let which = match covered {
        1 => format!("index {index}"),
        _ => format!("indices {index} to {}", index.wrapping_add(covered as i64 - 1)),
    };
    Fault::new(format_args!("out of bounds: {which} in dimension {axis}, whose size is {size}"))
}

impl Buffer {
    /// Checks an access by any means, and returns where it lies in `bytes`.
    #[inline(always)]
    pub(super) fn reach(&self, start: i64, length: usize, store: bool) -> Outcome<Range<usize>> {
        if store && self.constant {
            return Err(self.fault(format_args!("store to constant memory")));
        }
        self.range(start, length)
    }

    #[inline(always)]
    pub(super) fn check_host_may_access(&self, simulating: bool) -> Outcome {
        if simulating && self.allocation.space == Space::Device {
            return Err(self.fault(format_args!("host access to device memory")));
        }
        Ok(())
    }

    #[inline(always)]
    fn on_host(&mut self, start: i64, length: usize, store: bool, simulating: bool) -> Outcome<Range<usize>> {
        self.check_host_may_access(simulating)?;
        let range = self.reach(start, length, store)?;
        if !self.claims.is_empty() {
            self.check_claims(start..start + length as i64, store, None)?;
        }
        if simulating && store {
            self.written[range.start..][..length].fill(1);
        }
        Ok(range)
    }

    /// Checks and records an access in a kernel, which is given if it is being simulated.
    #[inline(always)]
    pub(super) fn in_thread(
        &mut self,
        start: i64,
        length: usize,
        touch: Touch,
        kernel: Option<&Kernel>,
        clock: &Clock,
    ) -> Outcome<Range<usize>> {
        let first = self.reach(start, length, touch.store)?.start + touch.lane * self.thread_stride;
        let Some(kernel) = kernel else {
            // A simulated thread outside a kernel is one of the host's.
            if !self.written.is_empty() {
                self.on_host(start, length, touch.store, true)?;
            }
            return Ok(first..first + length);
        };
        let Allocation { space, grain, .. } = self.allocation;
        if space == Space::Host {
            return Err(self.fault(format_args!("kernel access to host memory")));
        }
        if space == Space::Shared && kernel.in_flight.has_started() {
            self.marks.touch(first..first + length, touch, &kernel.in_flight)?;
        }
        if space != Space::Private {
            if self.history.is_empty() {
                self.history = zeroed(self.bytes.len().div_ceil(grain))?;
            }
            let stamp = clock.stamp(touch.lane, touch.site, touch.atomic);
            let grains = first >> grain.trailing_zeros()..(first + length + grain - 1) >> grain.trailing_zeros();
            for history in &mut self.history[grains] {
                clock
                    .record(history, stamp, touch.store)
                    .map_err(|other| clock.race(kernel, space, touch.store, other))?;
            }
        }
        if !note_access(&mut self.written[first..][..length], touch.store) {
            return Err(self.fault(format_args!("read of uninitialised {space} memory at byte {start}")));
        }
        Ok(first..first + length)
    }
}
