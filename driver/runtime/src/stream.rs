//! The caller's stream, for a call that does not block.
//!
//! A call stays on that stream for as long as it only queues work on device memory. Before the host has any part in
//! its data, it [`leave`]s: it waits for the stream, and goes on as a blocking call. So the shared books, the courier and the
//! pool only ever see the default stream.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUstream};

use crate::cuda::{Context, call, check};
use crate::error::Result;

thread_local! {
    static STREAM: Cell<Option<CUstream>> = const { Cell::new(None) };
}

/// Runs `action`, which must not unwind, with its work queued on `stream`.
///
/// # Safety
/// `stream` is null, or a live stream of this thread's context.
pub unsafe fn within<T>(stream: Option<CUstream>, action: impl FnOnce() -> T) -> T {
    let outer = STREAM.replace(stream);
    let outcome = action();
    STREAM.set(outer);
    outcome
}

/// The caller's stream, while the call is still on it.
pub fn callers() -> Option<CUstream> {
    STREAM.get()
}

/// Where work is queued.
pub fn current() -> CUstream {
    callers().unwrap_or(null_mut())
}

pub fn leave() -> Result {
    // SAFETY: the promise that `within` was given.
    STREAM.take().map_or(Ok(()), |stream| unsafe { call!(cuStreamSynchronize(stream)) })
}

/// Memory that the driver lends in the order of each stream's work. It is never destroyed.
#[derive(Clone, Copy)]
pub struct OrderedPool(usize);

impl OrderedPool {
    /// The pool keeps up to `idle_bytes` for later calls. Not every device has such pools.
    pub fn new(context: Context, idle_bytes: usize) -> Result<OrderedPool> {
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: context.device()?,
            },
            win32SecurityAttributes: null_mut(),
            reserved: [0; 64],
        };
        let (mut pool, mut threshold) = (null_mut(), idle_bytes as u64);
        let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: each pointer is to a local, and the attribute has 64 bits.
        unsafe {
            call!(cuMemPoolCreate(&mut pool, &properties))?;
            call!(cuMemPoolSetAttribute(pool, attribute, (&raw mut threshold).cast()))?;
        }
        Ok(OrderedPool(pool as usize))
    }

    /// A buffer for the work that is queued from now on.
    pub fn allocate(self, bytes: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: `address` is writable, and the pool and the stream are live.
        unsafe { call!(cuMemAllocFromPoolAsync(&mut address, bytes, self.0 as sys::CUmemoryPool, current())) }?;
        Ok(address)
    }

    /// Frees a buffer after the work that has been queued so far.
    pub fn free(address: u64) -> Result {
        // SAFETY: the driver checks the address, and Rust holds no reference into device memory.
        unsafe { call!(cuMemFreeAsync(address, current())) }
    }
}
