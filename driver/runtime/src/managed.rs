//! The managed memory that stands in for the program's own allocations and globals.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::Result;
use crate::{device, environment, recovery, stream};

struct Buffers {
    allocated: BTreeSet<u64>,
    /// By the global's address.
    globals: BTreeMap<u64, u64>,
}

fn buffers() -> MutexGuard<'static, Buffers> {
    static BUFFERS: Mutex<Buffers> = Mutex::new(Buffers { allocated: BTreeSet::new(), globals: BTreeMap::new() });
    BUFFERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn allocate(bytes: usize) -> Result<u64> {
    environment::allocate(bytes, true).inspect(|&address| _ = buffers().allocated.insert(address))
}

/// Frees the buffer if [`allocate`] gave it, and says whether it did.
pub fn free(address: u64) -> Result<bool> {
    let is_managed = buffers().allocated.remove(&address);
    if is_managed { device::release(address).map(|()| true) } else { Ok(false) }
}

/// The buffer that stands in for a global.
///
/// # Safety
/// `bytes` bytes at `global` are readable.
pub unsafe fn for_global(global: u64, bytes: usize) -> Result<u64> {
    stream::leave()?;
    let mut buffers = buffers();
    if let Some(&known) = buffers.globals.get(&global) {
        return Ok(known);
    }
    let address = environment::allocate(bytes, true)?;
    // SAFETY: the caller's promise, and the host can write managed memory that no kernel has yet.
    unsafe { std::ptr::copy_nonoverlapping(global as *const u8, address as *mut u8, bytes) };
    buffers.globals.insert(global, address);
    recovery::with_buffers(|of_call| of_call.device.remove(&address));
    Ok(address)
}
