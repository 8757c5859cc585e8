//! The books of each context: OpenMP's copies, the copies that are kept between regions, and transfers in flight.
//!
//! Every `unsafe` function here needs its views to describe live memory, which stays so until it has been waited for.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use terrace_residency::{Access, Device, Direction, Environment, Mode, Place, Span, Step, Table};

use crate::courier::{self, Job};
use crate::cuda::{Context, Error, Memory, Result};
use crate::pool::ALIGNMENT;
use crate::view::View;
use crate::{device, transfer};

/// A smaller upload is done sooner than another thread would wake up.
const LEAST_BACKGROUND_UPLOAD: usize = 64 << 10;

#[derive(Clone)]
struct Mirror {
    allocation: u64,
    /// What turns an address on the host into that on the device, with wrapping.
    shift: u64,
}

impl Mirror {
    fn at(&self, host: u64) -> u64 {
        host.wrapping_add(self.shift)
    }
}

/// It is made only under the promise that this module's functions ask for.
struct Gpu(Context);

impl Gpu {
    fn job(&self, mirror: &Mirror, span: &Span, direction: Direction) -> Job {
        Job {
            context: self.0,
            direction,
            host: span.start,
            device: mirror.at(span.start),
            bytes: (span.end - span.start) as usize,
        }
    }
}

impl Device for Gpu {
    type Buffer = Mirror;
    type View = View;
    type Error = Error;

    fn error(message: &str) -> Error {
        Error(message.into())
    }

    fn place(&self, view: &View) -> Result<Place> {
        Ok(Place { base: view.base, span: view.span(), is_dense: view.is_dense() })
    }

    fn allocate(&mut self, view: &View, span: &Span) -> Result<Option<Mirror>> {
        // Pad so that the new aligned pointer is aligned: kernels test it before they use wide accesses.
        let padding = span.start.wrapping_sub(view.base) % ALIGNMENT as u64;
        let allocation = device::try_allocate((padding + (span.end - span.start)) as usize, false)?;
        Ok(allocation.map(|allocation| Mirror { allocation, shift: (allocation + padding).wrapping_sub(span.start) }))
    }

    fn free(&mut self, mirror: Mirror) -> Result {
        device::release(mirror.allocation)
    }

    fn copy(&mut self, mirror: &Mirror, span: &Span, direction: Direction) -> Result {
        // SAFETY: the books hold only spans of views that have not been waited for.
        unsafe { self.job(mirror, span, direction).run() }
    }

    fn start(&mut self, mirror: &Mirror, span: &Span, direction: Direction) -> Result<u64> {
        let job = self.job(mirror, span, direction);
        if direction == Direction::ToDevice && job.bytes < LEAST_BACKGROUND_UPLOAD {
            return self.copy(mirror, span, direction).map(|()| courier::DONE);
        }
        // SAFETY: the program waits before it touches the span, and the books then finish the ticket.
        unsafe { courier::start(job) }
    }

    fn finish(&mut self, ticket: u64) -> Result {
        courier::finish(ticket)
    }

    fn copy_elements(&mut self, mirror: &Mirror, view: &View, direction: Direction) -> Result {
        let on_device = view.at(mirror.at(view.base));
        // SAFETY: the view is the one that the running function of this module was given.
        unsafe {
            match direction {
                Direction::ToDevice => transfer::upload(&on_device, view),
                Direction::ToHost => transfer::download(view, &on_device),
            }
        }
    }

    fn copy_between(&mut self, to: &Mirror, from: &Mirror, span: &Span) -> Result {
        // SAFETY: both are device memory.
        unsafe { self.0.copy_on_device(to.at(span.start), from.at(span.start), (span.end - span.start) as usize) }
    }
}

/// Whether there are any books. Until then a wait needs no driver.
static IS_USED: AtomicBool = AtomicBool::new(false);

fn with_books<T>(action: impl FnOnce(&mut Environment<Gpu>) -> Result<T>) -> Result<T> {
    static TABLES: Mutex<BTreeMap<u64, Table<Mirror>>> = Mutex::new(BTreeMap::new());
    let context = device::current_context()?;
    IS_USED.store(true, Ordering::Relaxed);
    let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
    action(&mut Environment { table: tables.entry(context.id).or_default(), device: Gpu(context) })
}

fn if_used(action: impl FnOnce(&mut Environment<Gpu>) -> Result) -> Result {
    if IS_USED.load(Ordering::Relaxed) { with_books(action) } else { Ok(()) }
}

fn is_host_data(view: &View) -> Result<bool> {
    Ok(!view.is_empty() && device::context()?.memory_at(view.span().start)? == Memory::Host)
}

/// Allocates for the program, if need be in the room of the copies that are only kept.
pub fn allocate(bytes: usize, managed: bool) -> Result<u64> {
    if let Some(address) = device::try_allocate(bytes, managed)? {
        return Ok(address);
    }
    if_used(|books| books.make_room())?;
    device::try_allocate(bytes, managed)?.ok_or_else(|| Error(terrace_residency::no_room(bytes as u64)))
}

pub unsafe fn step(step: Step, view: &View, mode: Mode) -> Result {
    if is_host_data(view)? { with_books(|books| books.step(step, view, mode)) } else { Ok(()) }
}

/// The aligned pointer of a memref through which kernels reach the copy of `section`.
pub fn lookup(whole: &View, section: &View, or_null: bool) -> Result<u64> {
    let start = View { dims: Vec::new(), ..section.clone() };
    let probes = if section.is_empty() { vec![start, whole.clone()] } else { vec![section.clone()] };
    if !is_host_data(&probes[0])? {
        return Ok(section.base);
    }
    let mirror = with_books(|books| books.lookup(&probes))?;
    Ok(mirror.map_or(if or_null { 0 } else { section.base }, |mirror| mirror.at(section.base)))
}

/// Like [`transfer::map`], with a kept copy if there can be one.
pub unsafe fn borrow(view: &View, copy: bool) -> Result<u64> {
    if !is_host_data(view)? {
        return Ok(view.base);
    }
    match with_books(|books| books.borrow(view, copy))? {
        Some(mirror) => Ok(mirror.at(view.base)),
        // SAFETY: the caller's promise.
        None => unsafe { transfer::map(view, copy) },
    }
}

/// Ends the [`borrow`] of `view` that gave `base`.
pub unsafe fn give_back(view: &View, base: u64, copy: bool) -> Result {
    if transfer::is_mapped(view, base) {
        with_books(|books| books.wait(view, if copy { Access::Write } else { Access::Read }))?;
        // SAFETY: the caller's promise.
        unsafe { transfer::unmap(view, base, copy) }?;
    } else if base != view.base {
        with_books(|books| books.give_back(view, copy))?;
    }
    Ok(())
}

pub unsafe fn prefetch(view: &View, unless_present: bool) -> Result {
    if is_host_data(view)? { with_books(|books| books.prefetch(view, unless_present)) } else { Ok(()) }
}

/// Whether `view` needs no copy to the device. It does not start the driver.
pub fn is_resident(view: &View) -> Result<bool> {
    let is_kept = || with_books(|books| Ok(books.kept_copy(&view.span()).is_some()));
    Ok(device::memory_of(view)? != Memory::Host || !view.is_empty() && IS_USED.load(Ordering::Relaxed) && is_kept()?)
}

pub fn write_back(view: &View) -> Result {
    if_used(|books| books.write_back(view))
}

pub fn wait(view: &View, access: Access) -> Result {
    if access != Access::Discard && device::is_busy() && device::memory_of(view)? == Memory::Managed {
        device::synchronize()?;
    }
    if_used(|books| books.wait(view, access))
}

pub fn wait_for_all() -> Result {
    if_used(|books| books.wait_for_all())?;
    device::synchronize()
}
