//! Keeps released device buffers for later calls, as the driver takes far longer to allocate than to launch.

use std::collections::{BTreeSet, HashMap};

use crate::cuda::{Context, Error, Result};

/// What the driver aligns allocations to.
pub const ALIGNMENT: usize = 256;

/// Idle buffers take at most this fraction of the device's memory; the rest is the caller's to use.
const IDLE_FRACTION: usize = 8;

/// The buffers of one context.
#[derive(Default)]
pub struct Pool {
    /// Size and address.
    idle: BTreeSet<(usize, u64)>,
    idle_bytes: usize,
    idle_limit: Option<usize>,
    /// The size of each buffer in use. Managed buffers are not pooled, and not listed.
    lent: HashMap<u64, usize>,
}

impl Pool {
    pub fn allocate(&mut self, context: Context, bytes: usize, managed: bool) -> Result<u64> {
        let no_room = || Error(format!("the GPU has no room for a buffer of {bytes} bytes"));
        let size = bytes.max(1).checked_next_multiple_of(ALIGNMENT).ok_or_else(no_room)?;
        let fitting = self.idle.range((size, 0)..=(size.saturating_mul(2), u64::MAX)).next().copied();
        if let Some((size, address)) = fitting.filter(|_| !managed) {
            self.idle.remove(&(size, address));
            self.idle_bytes -= size;
            self.lent.insert(address, size);
            return Ok(address);
        }
        let address = match context.allocate(size, managed)? {
            Some(address) => address,
            None => {
                self.shrink_to(context, 0)?;
                context.allocate(size, managed)?.ok_or_else(no_room)?
            }
        };
        if !managed {
            self.lent.insert(address, size);
        }
        Ok(address)
    }

    pub fn release(&mut self, context: Context, address: u64) -> Result {
        let Some(size) = self.lent.remove(&address) else { return context.free(address) };
        self.idle.insert((size, address));
        self.idle_bytes += size;
        let limit = match self.idle_limit {
            Some(limit) => limit,
            None => *self.idle_limit.insert(context.total_memory()? / IDLE_FRACTION),
        };
        self.shrink_to(context, limit)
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
