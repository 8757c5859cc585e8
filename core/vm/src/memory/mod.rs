//! Buffers, and their lifetimes.

mod access;
mod claims;
mod in_flight;
mod place;
mod race;
mod transfer;
mod view;

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

pub use access::Access;
pub use claims::{Claim, Claimant};
pub(crate) use in_flight::InFlight;
pub use place::Place;
pub(crate) use race::Clock;
pub use transfer::Copier;
pub use view::{Dim, MemRef, View};

use crate::{Fault, Machine, Outcome, Site, Target};

/// What the CUDA driver aligns allocations to.
const DEVICE_ALIGNMENT: usize = 256;
const MAX_ALIGNMENT: i64 = 1 << 30;
/// How many freed buffers are remembered, to say where one that is used again was freed.
const FREED_REMEMBERED: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Space {
    #[default]
    Host,
    Device,
    /// Both the host and kernels may use it.
    Managed,
    Shared,
    /// Each thread of the block has its own copy, at the same address.
    Private,
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What ends a buffer's life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    /// The host's `free`.
    Heap,
    /// The device's `free`.
    DeviceHeap,
    /// The `free` of memory that stands in for the host's own. Kernels keep it until the host waits for them.
    Managed,
    /// The end of the function or scope.
    Stack,
    /// The end of the run or, in shared memory, of the block.
    #[default]
    Static,
    /// The end of the mapping that it is the copy for, which must come before the end of the run.
    Mapping,
}

/// A request for a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allocation {
    pub space: Space,
    pub lifetime: Lifetime,
    pub bytes: usize,
    /// The least that one access touches, a power of two. Races are tracked by it.
    pub grain: usize,
    /// The alignment of the base.
    pub alignment: usize,
    /// How far past the base the bytes start. A mapping holds only part of what its base leads to.
    pub start: i64,
    pub site: Site,
}

impl Allocation {
    pub fn new(space: Space, lifetime: Lifetime, bytes: usize, grain: usize, site: Site) -> Self {
        let alignment = if matches!(space, Space::Device | Space::Managed) { DEVICE_ALIGNMENT } else { 16 };
        Self { space, lifetime, bytes, grain, alignment, start: 0, site }
    }

    pub fn aligned_to(self, alignment: Option<i64>) -> Self {
        let alignment = alignment.unwrap_or(1).clamp(1, MAX_ALIGNMENT) as usize;
        Self { alignment: self.alignment.max(alignment.next_power_of_two()), ..self }
    }
}

/// A position in the table of buffers, and above it how often that position has been used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BufferId(pub(crate) u64);

impl BufferId {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    fn position(self) -> usize {
        self.0 as u32 as usize
    }
}

#[derive(Default)]
pub(crate) struct Buffer {
    id: BufferId,
    freed_at: Option<Site>,
    allocation: Allocation,
    /// The address of the base.
    address: u64,
    bytes: Vec<u8>,
    /// The distance between the threads' copies in `bytes`, if they each have one.
    thread_stride: usize,
    /// When simulating, 1 for each byte that has been written.
    written: Vec<u8>,
    /// When simulating, who accessed each grain last. It is empty until a kernel does.
    history: Vec<race::History>,
    /// When simulating shared memory, what asynchronous work has done to it.
    marks: in_flight::Marks,
    pub constant: bool,
    /// How many frees it will outlast.
    retained: usize,
    /// The bytes that the host must wait for.
    claims: Vec<Claim>,
}

impl Buffer {
    /// Where `length` bytes at `start` from the base are in `bytes`.
    #[inline(always)]
    fn range(&self, start: i64, length: usize) -> Outcome<Range<usize>> {
        let first = start.wrapping_sub(self.allocation.start) as usize;
        match first.checked_add(length) {
            Some(end) if end <= self.allocation.bytes => Ok(first..end),
            _ => Err(self.out_of_bounds(start, length)),
        }
    }

    #[cold]
    fn out_of_bounds(&self, start: i64, length: usize) -> Box<Fault> {
        let Allocation { start: first, bytes, lifetime, .. } = self.allocation;
        let what = if lifetime == Lifetime::Mapping { "mapped rows" } else { "allocation" };
        let (end, limit) = (i128::from(start) + length as i128, first + bytes as i64);
        self.fault(format_args!(
            "out of bounds: bytes {start} to {end} are outside the {what}, bytes {first} to {limit}"
        ))
    }

    /// A fault that says where this buffer came from.
    #[cold]
    fn fault(&self, message: fmt::Arguments) -> Box<Fault> {
        let verb = if self.allocation.lifetime == Lifetime::Mapping { "was mapped" } else { "comes from" };
        Fault::new(message).note(self.allocation.site, format_args!("the buffer {verb} here"))
    }
}

pub(crate) struct Memory {
    pub simulating: bool,
    buffers: Vec<Buffer>,
    freed: VecDeque<usize>,
    /// The stack buffers of the host, or of the running block.
    pub stack: Vec<BufferId>,
    next_address: u64,
    /// The buffers that may have claims, and the op that made each one's last.
    claimed: rustc_hash::FxHashMap<(BufferId, Claimant), Site>,
}

pub(crate) fn zeroed<T: bytemuck::Zeroable>(count: usize) -> Outcome<Vec<T>> {
    let bytes = count as u128 * size_of::<T>() as u128;
    bytemuck::try_zeroed_vec(count)
        .map_err(|()| Fault::new(format_args!("out of memory: cannot allocate {bytes} bytes")))
}

impl Memory {
    pub fn new(target: Target) -> Self {
        let null = Buffer { freed_at: Some(Site::default()), ..Buffer::default() };
        let simulating = target == Target::Sim;
        Self {
            simulating,
            buffers: vec![null],
            freed: VecDeque::new(),
            stack: Vec::new(),
            next_address: 1 << 32,
            claimed: Default::default(),
        }
    }

    #[inline(always)]
    pub fn get(&self, id: BufferId) -> Outcome<&Buffer> {
        match self.buffers.get(id.position()) {
            Some(buffer) if buffer.id == id && buffer.freed_at.is_none() => Ok(buffer),
            _ => Err(self.dangling(id)),
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: BufferId) -> Outcome<&mut Buffer> {
        self.get(id)?;
        Ok(&mut self.buffers[id.position()])
    }

    #[cold]
    fn dangling(&self, id: BufferId) -> Box<Fault> {
        match self.buffers.get(id.position()) {
            _ if id == BufferId::NULL => Fault::new("the memref has no buffer"),
            Some(buffer @ &Buffer { freed_at: Some(site), .. }) if buffer.id == id => {
                buffer.fault(format_args!("use after free")).note(site, "its life ended here")
            }
            _ => Fault::new("use after free"),
        }
    }

    pub fn release(&mut self, id: BufferId, site: Site) {
        let buffer = &mut self.buffers[id.position()];
        *buffer = Buffer { id, freed_at: Some(site), allocation: buffer.allocation, ..Buffer::default() };
        self.freed.push_back(id.position());
    }

    pub fn stack_depth(&self) -> usize {
        self.stack.len()
    }

    pub fn release_stack(&mut self, depth: usize, site: Site) {
        while self.stack.len() > depth
            && let Some(buffer) = self.stack.pop()
        {
            self.release(buffer, site);
        }
    }

    pub fn check_no_mappings(&self) -> Outcome {
        let is_mapping =
            |buffer: &&Buffer| buffer.freed_at.is_none() && buffer.allocation.lifetime == Lifetime::Mapping;
        match self.buffers.iter().find(is_mapping) {
            Some(leaked) => Err(Fault::new("leaked mapping: it is never ended").at(leaked.allocation.site)),
            None => Ok(()),
        }
    }
}

impl Machine<'_> {
    /// Makes a buffer that reads as zeros, and counts as uninitialised.
    pub fn allocate(&mut self, allocation: Allocation) -> Outcome<BufferId> {
        let (mut length, mut thread_stride) = (allocation.bytes, 0);
        if allocation.space == Space::Private {
            let threads: i64 = self.running_launch()?.block.0.iter().product();
            // An odd number of cache lines, so that the threads' copies do not evict each other.
            thread_stride = (length.div_ceil(64) | 1).saturating_mul(64);
            length = thread_stride.saturating_mul(threads as usize);
        }
        let (bytes, written) = (zeroed(length)?, zeroed(if self.is_simulating() { length } else { 0 })?);
        let memory = &mut self.memory;
        let id = match (memory.freed.len() > FREED_REMEMBERED).then(|| memory.freed.pop_front()).flatten() {
            Some(position) => BufferId(memory.buffers[position].id.0.wrapping_add(1 << 32)),
            None => {
                memory.buffers.push(Buffer::default());
                BufferId(memory.buffers.len() as u64 - 1)
            }
        };
        if allocation.lifetime == Lifetime::Stack {
            memory.stack.push(id);
        }
        let address = if allocation.space == Space::Shared {
            self.adopt_shared(id, &allocation)?
        } else {
            let (alignment, start) = (allocation.alignment as u64, allocation.start as u64);
            let base = memory.next_address.wrapping_sub(start).wrapping_add(alignment) & alignment.wrapping_neg();
            memory.next_address = base.wrapping_add(start).wrapping_add(allocation.bytes as u64);
            base
        };
        self.memory.buffers[id.position()] =
            Buffer { id, allocation, address, bytes, thread_stride, written, ..Buffer::default() };
        Ok(id)
    }

    /// Ends the life of a buffer, which must have been made with `lifetime`.
    pub fn free(&mut self, id: BufferId, lifetime: Lifetime, site: Site) -> Outcome {
        let buffer = self.memory.get_mut(id)?;
        if buffer.allocation.lifetime != lifetime {
            return Err(buffer.fault(format_args!("invalid free: this op does not release that kind of buffer")));
        }
        buffer.check_claims(i64::MIN..i64::MAX, true, None)?;
        match buffer.retained {
            0 => self.memory.release(id, site),
            _ => buffer.retained -= 1,
        }
        Ok(())
    }

    /// Makes a buffer need one more [`Machine::free`].
    pub fn retain(&mut self, id: BufferId) -> Outcome {
        self.memory.get_mut(id).map(|buffer| buffer.retained += 1)
    }

    pub fn allocation(&self, id: BufferId) -> Outcome<Allocation> {
        Ok(self.memory.get(id)?.allocation)
    }

    /// The address that lies `bytes` past a buffer's base.
    pub fn address(&self, id: BufferId, bytes: i64) -> Outcome<u64> {
        Ok(if id == BufferId::NULL { 0 } else { self.memory.get(id)?.address }.wrapping_add(bytes as u64))
    }

    /// Lets kernels use a buffer of the host's, or stops them.
    pub fn share_with_device(&mut self, id: BufferId, shared: bool) -> Outcome {
        let (from, to) = if shared { (Space::Host, Space::Managed) } else { (Space::Managed, Space::Host) };
        let buffer = self.memory.get_mut(id)?;
        if buffer.allocation.space != from {
            return Err(buffer.fault(format_args!("expected {from} memory, not {} memory", buffer.allocation.space)));
        }
        buffer.allocation.space = to;
        Ok(())
    }

    /// Fills a whole buffer with repeats of `pattern`, if that is not empty.
    pub fn initialise(&mut self, id: BufferId, pattern: &[u8]) -> Outcome {
        let buffer = self.memory.get_mut(id)?;
        if !pattern.is_empty() {
            buffer.bytes.chunks_exact_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(pattern));
            buffer.written.fill(1);
        }
        Ok(())
    }

    /// A buffer's bytes, wherever it is.
    pub fn contents(&self, id: BufferId) -> Outcome<&[u8]> {
        Ok(&self.memory.get(id)?.bytes)
    }
}
