//! Keeps released device buffers for later calls, as the driver takes far longer to allocate than to launch.

use std::collections::{BTreeMap, BTreeSet};

use crate::cuda::Context;
use crate::error::Result;
use crate::stream::OrderedPool;

/// What the driver aligns allocations to.
pub const ALIGNMENT: usize = 256;

/// Idle buffers take at most this fraction of the device's memory; the rest is the caller's to use.
const IDLE_FRACTION: usize = 8;

/// What the driver may take beyond the bytes of a few buffers, as it hands out whole pages.
const SPARE_BYTES: usize = 32 << 20;

/// The buffers of one context.
#[derive(Default)]
pub struct Pool {
    /// Size and address.
    idle: BTreeSet<(usize, u64)>,
    idle_bytes: usize,
    idle_limit: Option<usize>,
    /// The size of each buffer in use. Managed buffers are not pooled, and have none.
    lent: BTreeMap<u64, Option<usize>>,
    /// For calls on the caller's stream, and the buffers that it has lent.
    ordered_pool: Option<OrderedPool>,
    pub ordered: BTreeSet<u64>,
    /// The most that it has had room for and keeps between calls.
    ordered_room: usize,
}

impl Pool {
    /// A buffer for the caller's stream. `None` if there is no room, or if the device cannot lend in that way.
    pub fn allocate_in_order(&mut self, context: Context, bytes: usize) -> Option<u64> {
        if self.ordered_pool.is_none() {
            self.ordered_pool = OrderedPool::new(context, self.idle_limit(context).ok()?).ok();
        }
        let address = self.ordered_pool?.allocate(bytes.max(1).checked_next_multiple_of(ALIGNMENT)?).ok()?;
        self.ordered.insert(address);
        Some(address)
    }

    /// Whether a few buffers of this many bytes in all can be had. A repeated call need not ask the driver.
    pub fn has_room(&mut self, context: Context, bytes: usize, in_order: bool) -> Result<bool> {
        if bytes <= if in_order { self.ordered_room } else { self.idle_bytes } {
            return Ok(true);
        }
        let fits = bytes.saturating_add(SPARE_BYTES) <= context.memory()?.0 + self.idle_bytes;
        if fits && in_order && bytes <= self.idle_limit(context)? {
            self.ordered_room = bytes;
        }
        Ok(fits)
    }

    fn idle_limit(&mut self, context: Context) -> Result<usize> {
        match self.idle_limit {
            Some(limit) => Ok(limit),
            None => Ok(*self.idle_limit.insert(context.memory()?.1 / IDLE_FRACTION)),
        }
    }

    /// `None` if there is no room.
    pub fn allocate(&mut self, context: Context, bytes: usize, managed: bool) -> Result<Option<u64>> {
        let Some(size) = bytes.max(1).checked_next_multiple_of(ALIGNMENT) else { return Ok(None) };
        let fitting = self.idle.range((size, 0)..=(size.saturating_mul(2), u64::MAX)).next().copied();
        if let Some((size, address)) = fitting.filter(|_| !managed) {
            self.idle.remove(&(size, address));
            self.idle_bytes -= size;
            self.lent.insert(address, Some(size));
            return Ok(Some(address));
        }
        let address = match context.allocate(size, managed)? {
            Some(address) => Some(address),
            None => {
                self.shrink_to(context, 0)?;
                context.allocate(size, managed)?
            }
        };
        self.lent.extend(address.map(|address| (address, (!managed).then_some(size))));
        Ok(address)
    }

    pub fn release(&mut self, context: Context, address: u64) -> Result {
        let Some(size) = self.lent.remove(&address).flatten() else { return context.free(address) };
        self.idle.insert((size, address));
        self.idle_bytes += size;
        let limit = self.idle_limit(context)?;
        self.shrink_to(context, limit)
    }

    /// Frees every buffer, in use or not, as far as the driver still can.
    pub fn free_all(self, context: Context) {
        _ = context.synchronize();
        for address in self.lent.into_keys().chain(self.idle.into_iter().map(|(_, address)| address)) {
            _ = context.free_at_once(address);
        }
    }

    fn shrink_to(&mut self, context: Context, limit: usize) -> Result {
        while self.idle_bytes > limit
            && let Some((size, address)) = self.idle.pop_last()
        {
            self.idle_bytes -= size;
            context.free(address)?;
        }
        Ok(())
    }
}
