//! The entries of a library that check their arguments and return a status.
//!
//! Each that a library exports only stores its parameters as words, and calls one of the functions here.
#![allow(unsafe_code)]

mod arguments;
mod dlpack;
mod heap;
mod plain;
mod results;
pub mod signature;

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::PoisonError;

use cudarc::driver::sys::CUstream;

use crate::error::{Code, Error, Result};
use crate::recovery::{self, Buffers, Ledger};
use crate::{device, environment, managed, stream};
use arguments::Arguments;
use signature::{Item, Signature};

type Packed = unsafe extern "C-unwind" fn(arguments: *const u128, results: *mut u128);

/// A constant record in the library, one for each public function.
#[repr(C)]
pub struct Function {
    signature: *const i64,
    /// Fails if the arguments are too small for the accesses.
    check: Packed,
    body: Packed,
}

/// `terrace_status` in the header.
#[repr(C)]
pub struct Status {
    code: Code,
    message: *const c_char,
}

const MESSAGE_BYTES: usize = 1024;

impl Status {
    fn of(outcome: Result) -> Status {
        thread_local! {
            static MESSAGE: UnsafeCell<[u8; MESSAGE_BYTES]> = const { UnsafeCell::new([0; MESSAGE_BYTES]) };
        }
        let Err(Error { code, message }) = outcome else { return Status { code: Code::Ok, message: c"".as_ptr() } };
        let (length, buffer) = (message.floor_char_boundary(MESSAGE_BYTES - 1), MESSAGE.with(UnsafeCell::get));
        // SAFETY: the buffer is this thread's, and no other reference to it is alive.
        let bytes = unsafe { &mut *buffer };
        bytes[..length].copy_from_slice(&message.as_bytes()[..length]);
        bytes[length] = 0;
        Status { code, message: buffer.cast() }
    }
}

impl Function {
    /// # Safety
    /// `read` gives arguments that describe live memory, and the start of a list with an address for each result.
    /// `stream` is null, or a live stream of the context that the call runs in.
    unsafe fn call(
        &self,
        stream: Option<CUstream>,
        read: impl FnOnce(&Signature) -> Result<(Arguments, *const u64)>,
    ) -> Status {
        // SAFETY: `terrace build` has stored a whole signature there.
        let signature = Signature::decode((0..).map(|index| unsafe { self.signature.add(index).read() }));
        let Some(signature) = signature else {
            return Status::of(Err(Error::new(Code::InternalError, "the library is damaged")));
        };
        let ledger = Ledger::default();
        let attempt = || {
            let run = || {
                let (arguments, results) = read(&signature)?;
                // SAFETY: the caller's promise.
                unsafe { self.run(&signature, arguments, results) }
            };
            let outcome = recovery::catch(&ledger, run).flatten();
            if outcome.is_err() {
                clean_up(&signature, &std::mem::take(&mut ledger.lock().unwrap_or_else(PoisonError::into_inner)));
            }
            outcome
        };
        let attempt = || environment::with_own_books(signature.maps_alone, attempt);
        // SAFETY: the caller's promise.
        Status::of(unsafe { stream::within(stream.filter(|_| signature.is_for_gpu), attempt) })
    }

    unsafe fn run(&self, signature: &Signature, arguments: Arguments, results: *const u64) -> Result {
        // SAFETY: the caller's promise.
        let addresses = unsafe { slice::from_raw_parts(results, signature.results.len()) };
        if let Some(position) = addresses.iter().position(|&address| address == 0) {
            return Err(Error::new(Code::BadArgument, format!("the pointer for result {position} is null")));
        }
        let mut returned = vec![0; signature.results.iter().map(Item::slots).sum()];
        // SAFETY: the slots follow the function's type. The check reads no element.
        unsafe { (self.check)(arguments.slots.as_ptr(), returned.as_mut_ptr()) };
        if signature.is_for_gpu {
            device::prepare_for(&arguments.arrays)?;
        }
        // SAFETY: the slots follow the function's type, and the caller vouches for the memory.
        unsafe {
            (self.body)(arguments.slots.as_ptr(), returned.as_mut_ptr());
            results::deliver(&signature.results, &returned, addresses, signature.is_for_gpu)
        }
    }
}

/// Leaves no work of a failed call running, and frees its buffers. Further failures would tell nothing new.
fn clean_up(signature: &Signature, buffers: &Buffers) {
    if device::is_busy() {
        _ = stream::leave();
        _ = device::synchronize();
    }
    if signature.owns_buffers {
        for &address in &buffers.device {
            if matches!(managed::free(address), Ok(false)) {
                _ = device::release(address);
            }
        }
        // SAFETY: the call allocated these, and nothing can reach them.
        buffers.host.iter().for_each(|&address| unsafe { libc::free(address as *mut _) });
    }
}

/// What a library calls where a `cf.assert` does not hold.
///
/// # Safety
/// `message` ends with a zero byte.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_fail_assertion(message: *const c_char) {
    // SAFETY: the caller's promise.
    recovery::fail(Error::new(Code::AssertionFailed, unsafe { CStr::from_ptr(message) }.to_string_lossy()))
}

/// What a function's check calls when an `access` would reach `index`, along a dimension with this `size`.
///
/// # Safety
/// `access` ends with a zero byte.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_fail_bounds(access: *const c_char, index: i64, size: i64) {
    // SAFETY: the caller's promise.
    let access = unsafe { CStr::from_ptr(access) }.to_string_lossy();
    // Nothing has run yet, so there is nothing to wait for or to undo.
    let error = Error::new(Code::OutOfBounds, format!("{access} reaches index {index}, and the size is {size}"));
    std::panic::resume_unwind(Box::new(error))
}
