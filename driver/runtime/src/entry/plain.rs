//! The entries for C, which take pointers and extents.

use cudarc::driver::sys::CUstream;

use super::arguments::Arguments;
use super::signature::{Item, Signature};
use super::{Function, Status};
use crate::error::Result;

/// # Safety
/// `words` has the low bytes of each parameter of the function's plain entry, which are as its header describes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn terrace_enter_blocking(function: &Function, words: *const u64) -> Status {
    // SAFETY: the caller's promise.
    unsafe { function.call(None, |signature| read(signature, words)) }
}

/// # Safety
/// As for [`terrace_enter_blocking`], after a first word that is a stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn terrace_enter_queued(function: &Function, words: *const u64) -> Status {
    // SAFETY: the caller's promise.
    unsafe { function.call(Some(words.read() as CUstream), |signature| read(signature, words.add(1))) }
}

/// The arguments, and where the addresses for the results follow them.
unsafe fn read(signature: &Signature, mut words: *const u64) -> Result<(Arguments, *const u64)> {
    let mut next = || {
        words = words.wrapping_add(1);
        // SAFETY: the caller's promise.
        unsafe { words.sub(1).read() }
    };
    let mut arguments = Arguments::default();
    for &Item { number, ref array } in &signature.arguments {
        let word = next();
        match array {
            Some(array) => {
                let mut complete = |extents: &Vec<Option<i64>>| -> Vec<i64> {
                    extents.iter().map(|fixed| fixed.unwrap_or_else(|| next() as i64)).collect()
                };
                let (sizes, strides) = (complete(&array.sizes), array.strides.as_ref().map(complete));
                arguments.push_array((number, array), word, &sizes, strides.as_deref())?
            }
            None if number.passed_as() != number => arguments.push_float(number, f32::from_bits(word as u32).into()),
            None => arguments.push_bits(word),
        }
    }
    Ok((arguments, words))
}
