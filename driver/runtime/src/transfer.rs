//! Moves the elements of views between host and device.
//!
//! Every `unsafe` function here needs its views to describe live memory, which the compiled program vouches for.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;

use crate::cuda::Memory;
use crate::device::{self, context, memory_of};
use crate::error::{Error, Result};
use crate::pool::ALIGNMENT;
use crate::view::{Dim, View, offsets};

/// The largest pitch that the driver's two-dimensional copies take.
const MAX_PITCH: i64 = i32::MAX as i64;

/// A copy of a memref's data on the other side.
struct Mirror<Storage> {
    /// The aligned pointers of the memref and of its copy.
    bases: (u64, u64),
    /// The original addresses that were copied.
    span: Range<u64>,
    storage: Storage,
}

thread_local! {
    /// Host data on the device, with the address of each device buffer.
    static MAPPED: RefCell<Vec<Mirror<u64>>> = const { RefCell::new(Vec::new()) };
    /// Device data on the host. Views that overlap share their storage.
    static STAGED: RefCell<Vec<Mirror<Rc<HostBuffer>>>> = const { RefCell::new(Vec::new()) };
}

/// How many copies this thread had at some moment.
pub struct Mark(usize, usize);

impl Mark {
    /// The lists are gone, and so empty, while the thread ends.
    pub fn now() -> Mark {
        let (mapped, staged) = (MAPPED.try_with(|all| all.borrow().len()), STAGED.try_with(|all| all.borrow().len()));
        Mark(mapped.unwrap_or(0), staged.unwrap_or(0))
    }

    /// Their device buffers stay in the ledger of the call that has failed.
    pub fn forget_later_copies(self) {
        _ = MAPPED.try_with(|all| all.borrow_mut().truncate(self.0));
        _ = STAGED.try_with(|all| all.borrow_mut().truncate(self.1));
    }
}

/// Removes the latest copy of `view` whose aligned pointer is `base`.
fn take_mirror<S>(copies: &mut Vec<Mirror<S>>, view: &View, base: u64) -> Option<S> {
    let span = view.span();
    let covers = |copy: &Mirror<S>| span.is_empty() || (copy.span.start <= span.start && span.end <= copy.span.end);
    let position = copies.iter().rposition(|copy| copy.bases == (view.base, base) && covers(copy))?;
    Some(copies.remove(position).storage)
}

/// A host copy of a range of device memory, aligned as the original is.
struct HostBuffer {
    _bytes: Vec<u8>,
    start: u64,
}

impl HostBuffer {
    fn download(span: Range<u64>) -> Result<Self> {
        let (length, mut bytes) = ((span.end - span.start) as usize, Vec::<u8>::new());
        bytes.try_reserve_exact(length + ALIGNMENT).map_err(|_| Error::host_is_full(length))?;
        let address = bytes.as_mut_ptr() as u64;
        let start = address + span.start.wrapping_sub(address) % ALIGNMENT as u64;
        // SAFETY: `length` bytes from `start` lie within the vector's capacity.
        unsafe { context()?.download(start, span.start, length) }?;
        Ok(HostBuffer { _bytes: bytes, start })
    }
}

/// The aligned pointer of a memref through which kernels can reach `view`.
pub unsafe fn map(view: &View, copy: bool) -> Result<u64> {
    if view.is_empty() || context()?.memory_at(view.span().start)? != Memory::Host {
        return Ok(view.base);
    }
    let span = view.span();
    // Pad so that the new aligned pointer is aligned: kernels test it before they use wide accesses.
    let padding = span.start.wrapping_sub(view.base) % ALIGNMENT as u64;
    let buffer = crate::environment::allocate(padding as usize + view.span_bytes(), false)?;
    if copy {
        // SAFETY: the span lies in one allocation, so its gaps are readable too.
        unsafe { context()?.upload(buffer + padding, span.start, view.span_bytes()) }?;
    }
    let base = view.moved(span.start, buffer + padding).base;
    MAPPED.with_borrow_mut(|mapped| mapped.push(Mirror { bases: (view.base, base), span, storage: buffer }));
    Ok(base)
}

/// Whether a [`map`] of `view` gave `base`.
pub fn is_mapped(view: &View, base: u64) -> bool {
    MAPPED.with_borrow(|mapped| mapped.iter().any(|copy| copy.bases == (view.base, base)))
}

/// Ends the [`map`] of `view` that gave `base`.
pub unsafe fn unmap(view: &View, base: u64, copy: bool) -> Result {
    let Some(buffer) = MAPPED.with_borrow_mut(|mapped| take_mirror(mapped, view, base)) else {
        return match base == view.base {
            true => Ok(()),
            false => Err(Error::device("offload.unmap names rows that were not mapped")),
        };
    };
    if copy && !view.is_empty() {
        // SAFETY: the caller's promise.
        unsafe { download(view, &view.at(base)) }?;
    }
    device::release(buffer)
}

/// For each view, the aligned pointer of a memref through which the host can reach it. Overlaps are kept.
pub fn stage(views: &[View]) -> Result<Vec<u64>> {
    let mut on_device = Vec::new();
    for (index, view) in views.iter().enumerate() {
        match memory_of(view)? {
            Memory::Host => {}
            Memory::Managed => context()?.synchronize()?,
            Memory::Device => on_device.push((view.span(), index)),
        }
    }
    on_device.sort_by_key(|(span, _)| span.start);
    let mut groups: Vec<(Range<u64>, Vec<usize>)> = Vec::new();
    for (span, index) in on_device {
        match groups.last_mut() {
            Some((union, members)) if span.start < union.end => {
                union.end = union.end.max(span.end);
                members.push(index);
            }
            _ => groups.push((span, vec![index])),
        }
    }
    let mut bases: Vec<u64> = views.iter().map(|view| view.base).collect();
    for (span, members) in groups {
        let buffer = Rc::new(HostBuffer::download(span.clone())?);
        for index in members {
            bases[index] = views[index].moved(span.start, buffer.start).base;
            let copy = Mirror { bases: (views[index].base, bases[index]), span: span.clone(), storage: buffer.clone() };
            STAGED.with_borrow_mut(|staged| staged.push(copy));
        }
    }
    Ok(bases)
}

/// Ends the [`stage`] of `view` that gave `base`.
pub unsafe fn unstage(view: &View, base: u64, copy: bool) -> Result {
    match STAGED.with_borrow_mut(|staged| take_mirror(staged, view, base)) {
        // SAFETY: the staged copy lives as long as `_buffer`.
        Some(_buffer) if copy => unsafe { upload(view, &view.at(base)) },
        _ => Ok(()),
    }
}

/// Copies between views of one shape, wherever each lies.
pub unsafe fn copy(to: &View, from: &View) -> Result {
    if to.is_empty() {
        return Ok(());
    }
    let is_host = |view| memory_of(view).map(|memory| memory == Memory::Host);
    let same_layout = to.dims == from.dims;
    // SAFETY: the caller's promise.
    unsafe {
        match (is_host(to)?, is_host(from)?) {
            (false, true) if same_layout => upload(to, from),
            (true, false) if same_layout => download(to, from),
            (false, false) if same_layout && to.is_dense() => {
                context()?.copy_on_device(to.span().start, from.span().start, to.span_bytes())
            }
            _ => {
                let bases = stage(&[to.clone(), from.clone()])?;
                copy_on_host(&to.at(bases[0]), &from.at(bases[1]));
                unstage(from, bases[1], false)?;
                unstage(to, bases[0], true)
            }
        }
    }
}

/// Sets each element of `view`, which has at most eight bytes, to the low bytes of `pattern`.
pub unsafe fn fill(view: &View, pattern: u64) -> Result {
    let width = match view.element_bytes {
        8 if pattern >> 32 == pattern & u64::from(u32::MAX) => 4,
        bytes => bytes as usize,
    };
    if width <= 4 && view.is_dense() && memory_of(view)? != Memory::Host {
        // SAFETY: elements are aligned to their size.
        return unsafe { context()?.fill(view.span().start, view.span_bytes(), pattern as u32, width) };
    }
    let dims = view.dims.iter().map(|dim| Dim { size: dim.size, stride: 0 }).collect();
    let repeated = View { base: &raw const pattern as u64, offset: 0, element_bytes: view.element_bytes, dims };
    // SAFETY: the caller's promise, and every element of `repeated` is `pattern`.
    unsafe { copy(view, &repeated) }
}

/// Copies between host views of one shape, in row-major order.
pub unsafe fn copy_on_host(to: &View, from: &View) {
    let (mut rank, mut bytes) = (to.dims.len(), to.element_bytes);
    while rank > 0 && to.dims[rank - 1].stride == bytes && from.dims[rank - 1].stride == bytes {
        rank -= 1;
        bytes *= to.dims[rank].size.max(0);
    }
    for (target, source) in offsets(to.dims[..rank].to_vec()).zip(offsets(from.dims[..rank].to_vec())) {
        let (target, source) = (to.origin().wrapping_add_signed(target), from.origin().wrapping_add_signed(source));
        // SAFETY: the caller's promise.
        unsafe { ptr::copy(source as *const u8, target as *mut u8, bytes as usize) };
    }
}

/// Copies between non-empty views of one layout, and leaves the host's gaps alone.
pub unsafe fn download(host: &View, device: &View) -> Result {
    // SAFETY: the caller's promise.
    unsafe {
        if host.is_dense() {
            return context()?.download(host.span().start, device.span().start, host.span_bytes());
        }
        let buffer = HostBuffer::download(device.span())?;
        copy_on_host(host, &device.moved(device.span().start, buffer.start));
    }
    Ok(())
}

/// Copies between non-empty views of one layout, and leaves the device's gaps alone.
pub unsafe fn upload(device: &View, host: &View) -> Result {
    let (context, mut runs) = (context()?, device.runs());
    let inner = runs.dims.pop_if(|dim| dim.stride <= MAX_PITCH);
    let (to, from, bytes) = (device.span().start, host.span().start, runs.bytes as usize);
    offsets(runs.dims).try_for_each(|offset| {
        let (to, from) = (to + offset as u64, from + offset as u64);
        // SAFETY: the caller's promise.
        unsafe {
            match inner {
                Some(dim) => context.upload_runs(to, from, bytes, dim.size as usize, dim.stride as usize),
                None => context.upload(to, from, bytes),
            }
        }
    })
}
