//! The books of each context: OpenMP's copies, the copies that are kept between regions, and transfers in flight.
//!
//! Every `unsafe` function here needs its views to describe live memory, which stays so until it has been waited for.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use terrace_residency::{Access, Device, Direction, Environment, Mode, Place, Span, Step, Table};

use crate::courier::{self, Job};
use crate::cuda::{Context, Memory};
use crate::error::{Code, Error, Result};
use crate::pool::ALIGNMENT;
use crate::view::View;
use crate::{device, recovery, stream, transfer};

/// A smaller upload is done sooner than another thread would wake up.
const LEAST_BACKGROUND_UPLOAD: usize = 64 << 10;

/// Released when it is dropped, so that none is lost where a step of the books fails halfway.
struct Allocation(u64);

impl Drop for Allocation {
    fn drop(&mut self) {
        // Only a broken context fails here, and the next wait reports that.
        _ = device::release(self.0);
    }
}

#[derive(Clone)]
struct Mirror {
    _allocation: Arc<Allocation>,
    /// What turns an address on the host into that on the device, with wrapping.
    shift: u64,
}

impl Mirror {
    fn at(&self, host: u64) -> u64 {
        host.wrapping_add(self.shift)
    }
}

/// It is made only under the promise that this module's functions ask for.
struct Gpu {
    context: Context,
    /// Whether the last allocation found no room.
    is_full: bool,
}

impl Gpu {
    fn job(&self, mirror: &Mirror, span: &Span, direction: Direction) -> Job {
        Job {
            context: self.context,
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
        Error::device(message)
    }

    fn place(&self, view: &View) -> Result<Place> {
        Ok(Place { base: view.base, span: view.span(), is_dense: view.is_dense() })
    }

    fn allocate(&mut self, view: &View, span: &Span) -> Result<Option<Mirror>> {
        // Pad so that the new aligned pointer is aligned: kernels test it before they use wide accesses.
        let padding = span.start.wrapping_sub(view.base) % ALIGNMENT as u64;
        let allocation = device::try_allocate((padding + (span.end - span.start)) as usize, false)?;
        self.is_full = allocation.is_none();
        Ok(allocation.map(|start| Mirror {
            _allocation: Arc::new(Allocation(start)),
            shift: (start + padding).wrapping_sub(span.start),
        }))
    }

    fn free(&mut self, _: Mirror) -> Result {
        Ok(())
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
        stream::leave()?;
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
        unsafe { self.context.copy_on_device(to.at(span.start), from.at(span.start), (span.end - span.start) as usize) }
    }
}

/// Whether there are any shared books. Until then a wait needs no driver.
static IS_USED: AtomicBool = AtomicBool::new(false);

/// The books of one call, once it has needed any.
type OwnBooks = RefCell<Option<Table<Mirror>>>;

thread_local! {
    static OWN: Cell<*const OwnBooks> = const { Cell::new(std::ptr::null()) };
}

/// Runs `call`, which must not unwind. If it `is_alone`, in that no other thread or call needs what it maps, it has
/// books of its own. Its temporaries then need not take it off the caller's stream.
pub fn with_own_books<T>(is_alone: bool, call: impl FnOnce() -> T) -> T {
    let books = OwnBooks::default();
    let outer = OWN.replace(if is_alone { &raw const books } else { std::ptr::null() });
    let outcome = call();
    OWN.set(outer);
    outcome
}

fn with_own<T>(action: impl FnOnce(Option<&OwnBooks>) -> T) -> T {
    // SAFETY: `with_own_books` sets the pointer only while the books are alive.
    action(unsafe { OWN.get().as_ref() })
}

fn with_books<T>(action: impl FnOnce(&mut Environment<Gpu>) -> Result<T>) -> Result<T> {
    static TABLES: Mutex<BTreeMap<u64, Table<Mirror>>> = Mutex::new(BTreeMap::new());
    let context = device::current_context()?;
    let open = |table: &mut Table<Mirror>| {
        let mut books = Environment { table, device: Gpu { context, is_full: false } };
        action(&mut books)
            .map_err(|error| if books.device.is_full { Error { code: Code::OutOfMemory, ..error } } else { error })
    };
    with_own(|own| match own {
        Some(own) => open(own.borrow_mut().get_or_insert_default()),
        None => {
            stream::leave()?;
            IS_USED.store(true, Ordering::Relaxed);
            open(TABLES.lock().unwrap_or_else(PoisonError::into_inner).entry(context.id).or_default())
        }
    })
}

/// A call that is still on the caller's stream has nothing in the shared books.
fn is_used() -> bool {
    let is_shared = || IS_USED.load(Ordering::Relaxed) && stream::callers().is_none();
    with_own(|own| own.map_or_else(is_shared, |own| own.borrow().is_some()))
}

fn if_used(action: impl FnOnce(&mut Environment<Gpu>) -> Result) -> Result {
    if is_used() { with_books(action) } else { Ok(()) }
}

/// Something in the books that a call has begun, and would end later.
pub struct Hold {
    view: View,
    /// The mode of an enter, or `None` for a borrow.
    entered: Option<Mode>,
}

impl Hold {
    fn begin(view: &View, entered: Option<Mode>) {
        recovery::with_holds(|holds| holds.push(Hold { view: view.clone(), entered }));
    }

    fn end(view: &View, is_exit: bool) {
        recovery::with_holds(|holds| {
            let latest = holds.iter().rposition(|hold| hold.entered.is_some() == is_exit && hold.view.overlaps(view));
            latest.map(|position| holds.remove(position));
        });
    }
}

/// Takes a call that has failed out of the books. Its host memory must still be alive.
pub fn abandon(holds: Vec<Hold>) {
    _ = if_used(|books| {
        for Hold { view, entered } in holds.iter().rev() {
            let exit = |mode: Mode| Mode { implicit: mode.implicit, is_async: true, ..Mode::from_bits(0) };
            _ = match *entered {
                Some(mode) => books.step(Step::Exit, view, exit(mode)),
                None => books.give_back(view, false),
            };
        }
        // Each failure drops the transfer that it is about.
        while books.wait_for_all().is_err() {}
        Ok(())
    });
}

fn is_host_data(view: &View) -> Result<bool> {
    Ok(!view.is_empty() && device::context()?.memory_at(view.span().start)? == Memory::Host)
}

/// Whether [`allocate`] can find this many bytes.
pub fn has_room(bytes: usize) -> Result<bool> {
    Ok(device::has_room(bytes)? || if_used(|books| books.make_room()).and_then(|()| device::has_room(bytes))?)
}

/// Allocates for the program, if need be in the room of the copies that are only kept.
pub fn allocate(bytes: usize, managed: bool) -> Result<u64> {
    let mut address = device::try_allocate(bytes, managed)?;
    if address.is_none() {
        if_used(|books| books.make_room())?;
        address = device::try_allocate(bytes, managed)?;
    }
    recovery::with_buffers(|buffers| buffers.device.extend(address));
    address.ok_or_else(|| Error::new(Code::OutOfMemory, terrace_residency::no_room(bytes as u64)))
}

pub unsafe fn step(step: Step, view: &View, mode: Mode) -> Result {
    if !is_host_data(view)? {
        return Ok(());
    }
    if matches!(step, Step::Enter) {
        Hold::begin(view, Some(mode));
    }
    with_books(|books| books.step(step, view, mode))?;
    if matches!(step, Step::Exit) {
        Hold::end(view, true);
    }
    Ok(())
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
        Some(mirror) => {
            Hold::begin(view, None);
            Ok(mirror.at(view.base))
        }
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
        Hold::end(view, false);
    }
    Ok(())
}

pub unsafe fn prefetch(view: &View, unless_present: bool) -> Result {
    if is_host_data(view)? { with_books(|books| books.prefetch(view, unless_present)) } else { Ok(()) }
}

/// Whether `view` needs no copy to the device. It does not start the driver.
pub fn is_resident(view: &View) -> Result<bool> {
    let is_kept = || with_books(|books| Ok(books.kept_copy(&view.span()).is_some()));
    Ok(device::memory_of(view)? != Memory::Host || !view.is_empty() && is_used() && is_kept()?)
}

pub fn write_back(view: &View) -> Result {
    if_used(|books| books.write_back(view))
}

pub fn wait(view: &View, access: Access) -> Result {
    if access != Access::Discard && device::is_busy() && device::memory_of(view)? == Memory::Managed {
        stream::leave()?;
        device::synchronize()?;
    }
    if_used(|books| books.wait(view, access))
}

pub fn wait_for_all() -> Result {
    if_used(|books| books.wait_for_all())?;
    device::synchronize()
}
