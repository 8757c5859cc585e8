//! What becomes of a failure. Compiled code cannot return one, so the run-time library unwinds through that code to
//! the entry that can, and frees what the call has allocated. Under any other entry it ends the process.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

use crate::environment::{self, Hold};
use crate::error::{Code, Error, Result};
use crate::{courier, device, transfer};

/// The addresses of what one call has allocated and not yet freed.
#[derive(Default)]
pub struct Buffers {
    pub host: BTreeSet<u64>,
    /// Device or managed memory.
    pub device: BTreeSet<u64>,
}

/// The threads that work on a call share this.
pub type Ledger = Mutex<Buffers>;

/// One thread's part in a call.
struct Scope {
    ledger: *const Ledger,
    holds: RefCell<Vec<Hold>>,
}

thread_local! {
    static SCOPE: Cell<*const Scope> = const { Cell::new(std::ptr::null()) };
}

fn with_scope<T>(action: impl FnOnce(&Scope) -> T) -> Option<T> {
    // SAFETY: `catch` sets the pointer only while its scope is alive.
    unsafe { SCOPE.get().as_ref() }.map(action)
}

/// Runs `action` with the ledger of the call that this thread works on, if that call can return a failure.
pub fn with_ledger<T>(action: impl FnOnce(Option<&Ledger>) -> T) -> T {
    // SAFETY: `catch` borrows the ledger for as long as its scope is alive.
    action(with_scope(|scope| scope.ledger).map(|ledger| unsafe { &*ledger }))
}

pub fn with_buffers<T>(action: impl FnOnce(&mut Buffers) -> T) -> Option<T> {
    with_ledger(|ledger| Some(action(&mut ledger?.lock().unwrap_or_else(PoisonError::into_inner))))
}

pub fn with_holds(action: impl FnOnce(&mut Vec<Hold>)) {
    with_scope(|scope| action(&mut scope.holds.borrow_mut()));
}

/// Runs `action`, and returns the first failure within it.
pub fn catch<T>(ledger: &Ledger, action: impl FnOnce() -> T) -> Result<T> {
    let (scope, copies) = (Scope { ledger, holds: RefCell::default() }, transfer::Mark::now());
    let outer = SCOPE.replace(&raw const scope);
    let outcome = panic::catch_unwind(AssertUnwindSafe(action));
    SCOPE.set(outer);
    outcome.map_err(|payload| {
        copies.forget_later_copies();
        let panicked = |_| Error::new(Code::InternalError, "the run-time library panicked");
        payload.downcast().map_or_else(panicked, |error| *error)
    })
}

pub fn fail(error: Error) -> ! {
    // Nothing may be freed under a transfer. A second failure would tell nothing new.
    courier::finish_all();
    let Some(holds) = with_scope(|scope| scope.holds.take()) else {
        eprintln!("terrace: error: {error}");
        device::free_all();
        std::process::exit(1)
    };
    // Before the stack is unwound, as the books may name buffers on it.
    environment::abandon(holds);
    panic::resume_unwind(Box::new(error))
}

pub fn or_fail<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| fail(error))
}
