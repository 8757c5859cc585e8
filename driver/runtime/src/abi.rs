//! The functions that `lower-to-runtime` calls.
//!
//! A memref arrives as a record of 64-bit words: aligned pointer, offset, bytes in an element, first row, end row,
//! rank, sizes, strides. Where a function takes several, they follow each other. Each function is unsafe because it
//! trusts its records to describe live memory.
#![allow(unsafe_code)]

use std::slice;

use terrace_residency::{Access, Mode, Step};

use crate::device::{self, Kernel};
use crate::recovery::or_fail;
use crate::tensor_map::TensorMap;
use crate::view::View;
use crate::{environment, managed, transfer};

const HEADER_WORDS: usize = 6;

/// Reads the record at `words`, and moves past it.
unsafe fn next_view(words: &mut *mut i64) -> View {
    // SAFETY: the caller's promise.
    unsafe {
        let [base, offset, element_bytes, first, end, rank] = words.cast::<[i64; HEADER_WORDS]>().read();
        let (sizes, strides) =
            slice::from_raw_parts(words.add(HEADER_WORDS), 2 * rank as usize).split_at(rank as usize);
        *words = words.add(HEADER_WORDS + 2 * rank as usize);
        View::new(base as u64, offset, element_bytes, sizes, strides).rows(first..end)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_map(mut words: *mut i64, copy: u64) -> u64 {
    // SAFETY: the caller's promise.
    or_fail(unsafe { transfer::map(&next_view(&mut words), copy != 0) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_unmap(mut words: *mut i64, mapped: u64, copy: u64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { transfer::unmap(&next_view(&mut words), mapped, copy != 0) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_borrow(mut words: *mut i64, copy: u64) -> u64 {
    // SAFETY: the caller's promise.
    or_fail(unsafe { environment::borrow(&next_view(&mut words), copy != 0) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_give_back(mut words: *mut i64, mapped: u64, copy: u64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { environment::give_back(&next_view(&mut words), mapped, copy != 0) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_enter(mut words: *mut i64, mode: u64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { environment::step(Step::Enter, &next_view(&mut words), Mode::from_bits(mode as u32)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_exit(mut words: *mut i64, mode: u64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { environment::step(Step::Exit, &next_view(&mut words), Mode::from_bits(mode as u32)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_update(mut words: *mut i64, mode: u64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { environment::step(Step::Update, &next_view(&mut words), Mode::from_bits(mode as u32)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_lookup(mut words: *mut i64, or_null: u64) -> u64 {
    // SAFETY: the caller's promise.
    or_fail(unsafe { environment::lookup(&next_view(&mut words), &next_view(&mut words), or_null != 0) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_prefetch(mut words: *mut i64, copy: u64, unless_present: u64) {
    if copy != 0 {
        // SAFETY: the caller's promise.
        or_fail(unsafe { environment::prefetch(&next_view(&mut words), unless_present != 0) })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_write_back(mut words: *mut i64) {
    // SAFETY: the caller's promise.
    or_fail(environment::write_back(&unsafe { next_view(&mut words) }))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_wait(mut words: *mut i64, access: usize) {
    // SAFETY: the caller's promise.
    or_fail(environment::wait(&unsafe { next_view(&mut words) }, Access::ALL[access]))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_managed_global(mut words: *mut i64) -> u64 {
    // SAFETY: the caller's promise.
    or_fail(unsafe {
        let global = next_view(&mut words);
        managed::for_global(global.base, global.span_bytes())
    })
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_wait_all() {
    or_fail(environment::wait_for_all())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_managed_alloc(bytes: usize) -> u64 {
    or_fail(managed::allocate(bytes))
}

/// Returns 0, and does nothing, for ordinary memory.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_managed_free(address: u64) -> u64 {
    or_fail(managed::free(address)).into()
}

/// Replaces the aligned pointer of each record by that of its staged memref.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_stage(mut words: *mut i64, count: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let (records, views): (Vec<_>, Vec<_>) = (0..count).map(|_| (words, next_view(&mut words))).unzip();
        for (record, base) in records.into_iter().zip(or_fail(transfer::stage(&views))) {
            record.write(base as i64);
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_unstage(mut words: *mut i64, staged: u64, copy: u64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { transfer::unstage(&next_view(&mut words), staged, copy != 0) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_disjoint(mut words: *mut i64) -> u64 {
    // SAFETY: the caller's promise.
    u64::from(unsafe { !next_view(&mut words).overlaps(&next_view(&mut words)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_resident(mut words: *mut i64) -> u64 {
    // SAFETY: the caller's promise.
    or_fail(environment::is_resident(&unsafe { next_view(&mut words) })).into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_injective(mut words: *mut i64) -> u64 {
    // SAFETY: the caller's promise.
    u64::from(unsafe { next_view(&mut words) }.is_injective())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_has_room(bytes: usize) -> u64 {
    or_fail(environment::has_room(bytes).map(u64::from))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_alloc(bytes: usize, managed: u64) -> u64 {
    or_fail(environment::allocate(bytes, managed != 0))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_free(address: u64) {
    or_fail(device::release(address))
}

/// The target's record comes first.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_memcpy(mut words: *mut i64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { transfer::copy(&next_view(&mut words), &next_view(&mut words)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_memset(mut words: *mut i64, pattern: u64) {
    // SAFETY: the caller's promise.
    or_fail(unsafe { transfer::fill(&next_view(&mut words), pattern) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_host_register(mut words: *mut i64) {
    // SAFETY: the caller's promise.
    unsafe {
        let view = next_view(&mut words);
        if !view.is_empty() {
            or_fail(or_fail(device::context()).register(view.span().start, view.span_bytes()))
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_host_unregister(mut words: *mut i64) {
    // SAFETY: the caller's promise.
    let view = unsafe { next_view(&mut words) };
    if !view.is_empty() {
        or_fail(or_fail(device::context()).unregister(view.span().start))
    }
}

/// `words` holds the grid's size, the block's size, the bytes of dynamic shared memory, the cluster's size and `count`
/// parameters. Last come the positions of the `maps` parameters whose word is the address of a tensor map.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_launch(
    kernel: &'static Kernel,
    words: *const [u64; 10],
    count: usize,
    maps: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let (values, indirect) = slice::from_raw_parts(words.add(1).cast::<u64>(), count + maps).split_at(count);
        let mut parameters: Vec<_> = values.iter().map(std::ptr::from_ref).collect();
        indirect.iter().for_each(|&position| parameters[position as usize] = values[position as usize] as *const u64);
        or_fail(device::launch(kernel, words.read(), &parameters))
    }
}

/// `words` holds an aligned pointer, an offset, the bytes in an element, whether to swizzle and a rank, then the box,
/// the extents, and the strides but the last.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_tensor_map(encoded: *mut [u64; 16], words: *const [u64; 5]) {
    // SAFETY: the caller's promise.
    unsafe {
        let [base, offset, element_bytes, swizzled, rank] = words.read();
        let (tile, rest) = slice::from_raw_parts(words.add(1).cast(), 3 * rank as usize - 1).split_at(rank as usize);
        let (extents, strides) = rest.split_at(rank as usize);
        let address = base.wrapping_add(offset.wrapping_mul(element_bytes));
        let map = TensorMap { address, element_bytes, swizzled: swizzled != 0, tile, extents, strides };
        encoded.write(or_fail(device::context().and_then(|context| map.encode(context))))
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn terrace_synchronize() {
    or_fail(device::synchronize())
}

/// Makes a `memref<?xi8>` over an address, which no op of the memref dialect can.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn _mlir_ciface_terrace_bytes_at(descriptor: *mut [u64; 5], address: u64) {
    // SAFETY: the caller passes room for its result.
    unsafe { descriptor.write([address, address, 0, 0, 1]) }
}

/// Upstream's descriptor of an unranked memref.
#[repr(C)]
pub struct Unranked {
    rank: usize,
    /// Allocated pointer, aligned pointer, offset, sizes, strides.
    words: *const i64,
}

/// What upstream lowers a `memref.copy` of strided memrefs to.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn memrefCopy(element_bytes: i64, from: &Unranked, to: &Unranked) {
    let view = |memref: &Unranked| {
        // SAFETY: the caller's promise.
        let words = unsafe { slice::from_raw_parts(memref.words, 3 + 2 * memref.rank) };
        let (sizes, strides) = words[3..].split_at(memref.rank);
        View::new(words[1] as u64, words[2], element_bytes, sizes, strides)
    };
    // SAFETY: the caller's promise.
    unsafe { transfer::copy_on_host(&view(to), &view(from)) }
}
