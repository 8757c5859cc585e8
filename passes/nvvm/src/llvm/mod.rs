//! The part of LLVM's C API that turns the LLVM dialect into PTX, an object file or running code.
//!
//! MLIR's own drivers for that step cannot set parameter attributes on kernels, or build for another CPU than this one.
#![allow(unsafe_code)]

mod entry;
mod exports;
mod jit;
mod kernel;
mod module;
mod parallel;
mod target;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};

use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::prelude::*;

pub use jit::Executable;
pub use module::{Global, Module};
pub use target::Machine;

/// LLVM's own words for what failed.
pub type Result<T = ()> = std::result::Result<T, String>;

/// Owns modules, and collects the errors that LLVM reports about them.
pub struct Context {
    raw: LLVMContextRef,
    errors: Box<RefCell<Vec<String>>>,
}

impl Context {
    pub fn new() -> Self {
        extern "C" fn collect(info: LLVMDiagnosticInfoRef, errors: *mut c_void) {
            // SAFETY: `errors` is the box below, which outlives the context.
            unsafe {
                if LLVMGetDiagInfoSeverity(info) == llvm_sys::LLVMDiagnosticSeverity::LLVMDSError {
                    let errors = &*errors.cast::<RefCell<Vec<String>>>();
                    errors.borrow_mut().push(take_message(LLVMGetDiagInfoDescription(info)));
                }
            }
        }
        let errors = Box::<RefCell<Vec<String>>>::default();
        // SAFETY: the handler's data lives as long as the context.
        unsafe {
            let raw = LLVMContextCreate();
            LLVMContextSetDiagnosticHandler(raw, Some(collect), (&raw const *errors).cast_mut().cast());
            Context { raw, errors }
        }
    }

    /// Fails if `failed`, or if LLVM has reported an error since the last check.
    fn check(&self, failed: bool) -> Result {
        let errors = self.errors.take();
        if failed || !errors.is_empty() { Err(errors.join("; ")) } else { Ok(()) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: modules borrow the context, so they are gone.
        unsafe { LLVMContextDispose(self.raw) }
    }
}

/// A C string that ends at the first zero byte of `text`, if it has one.
fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// # Safety
/// `message` is null, or a string that LLVM gave to its caller to free.
unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `error` is null, or has not been consumed.
unsafe fn take_error(error: LLVMErrorRef) -> Result {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}

/// The items of one of LLVM's linked lists.
///
/// # Safety
/// `first` is null or alive, and the list does not change while the iterator is in use.
unsafe fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: the caller's promise.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}
