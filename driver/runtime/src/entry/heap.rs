//! What stands for `malloc` and `free` in a library, so that a failed call can free its buffers.

use std::ffi::c_void;

use crate::error::{Error, Result};
use crate::recovery::{self, or_fail};

fn note(address: *mut c_void, bytes: usize) -> Result<u64> {
    if address.is_null() {
        return Err(Error::host_is_full(bytes));
    }
    recovery::with_buffers(|buffers| buffers.host.insert(address as u64));
    Ok(address as u64)
}

pub fn allocate(bytes: usize) -> Result<u64> {
    // SAFETY: any size may be asked for.
    note(unsafe { libc::malloc(bytes.max(1)) }, bytes)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_host_malloc(bytes: usize) -> u64 {
    or_fail(allocate(bytes))
}

/// LLVM makes this of a buffer that is filled with zeros.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_host_calloc(count: usize, size: usize) -> u64 {
    let bytes = count.saturating_mul(size);
    // SAFETY: any size may be asked for.
    or_fail(note(unsafe { libc::calloc(1, bytes.max(1)) }, bytes))
}

/// # Safety
/// As for `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn terrace_host_free(address: u64) {
    recovery::with_buffers(|buffers| buffers.host.remove(&address));
    // SAFETY: the caller's promise.
    unsafe { libc::free(address as *mut c_void) }
}
