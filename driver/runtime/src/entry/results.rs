//! Hands a call's results to its caller.

use half::{bf16, f16};

use super::arguments::dense_strides;
use super::heap;
use super::signature::{Class, Item, Number};
use crate::error::{Error, Result};
use crate::view::View;
use crate::{device, recovery, transfer};

/// Writes each result to its address. An array is then in host memory that the caller must `free`: one that the call
/// did not allocate there, or that an earlier result has, is copied.
///
/// # Safety
/// `slots` are what compiled code returned, and each address has room for its result.
pub unsafe fn deliver(items: &[Item], mut slots: &[u128], addresses: &[u64], is_for_gpu: bool) -> Result {
    let (mut values, mut handed_over, mut copied) = (Vec::new(), Vec::new(), Vec::new());
    for item in items {
        let own = slots.split_off(..item.slots()).unwrap_or_default();
        let mut words: Vec<i64> = own.iter().map(|&slot| slot as i64).collect();
        if item.array.is_none() {
            words[0] = as_passed(item.number, words[0] as u64) as i64;
            values.push((words, item.number.passed_as().bytes()));
            continue;
        }
        let allocated = words[0] as u64;
        let is_new = recovery::with_buffers(|buffers| buffers.host.contains(&allocated)) == Some(true);
        if !is_new || handed_over.contains(&allocated) {
            // SAFETY: the caller's promise.
            words = unsafe { dense_copy(item.number, &words, is_for_gpu) }?;
            copied.push(allocated);
        }
        handed_over.push(words[0] as u64);
        let bytes = size_of_val(&words[..]);
        values.push((words, bytes));
    }
    for address in copied {
        if recovery::with_buffers(|buffers| buffers.device.contains(&address)) == Some(true) {
            device::release(address)?;
        }
    }
    for ((words, bytes), &address) in values.iter().zip(addresses) {
        // SAFETY: the caller's promise. The low bytes of a word come first.
        unsafe { std::ptr::copy_nonoverlapping(words.as_ptr().cast::<u8>(), address as *mut u8, *bytes) };
    }
    Ok(())
}

fn as_passed(number: Number, bits: u64) -> u64 {
    match (number.class, number.bits) {
        (Class::BrainFloat, _) => bf16::from_bits(bits as u16).to_f32().to_bits().into(),
        (Class::Float, 16) => f16::from_bits(bits as u16).to_f32().to_bits().into(),
        (Class::Bool, _) => bits & 1,
        _ => bits,
    }
}

/// The descriptor of a new host copy.
unsafe fn dense_copy(number: Number, descriptor: &[i64], is_for_gpu: bool) -> Result<Vec<i64>> {
    let (sizes, strides) = descriptor[3..].split_at((descriptor.len() - 3) / 2);
    let bytes = sizes.iter().fold(number.bytes(), |bytes, &size| bytes.saturating_mul(size as usize));
    let dense = dense_strides(sizes).ok_or_else(|| Error::host_is_full(bytes))?;
    let (address, element_bytes) = (heap::allocate(bytes)?, number.bytes() as i64);
    let from = View::new(descriptor[1] as u64, descriptor[2], element_bytes, sizes, strides);
    let to = View::new(address, 0, element_bytes, sizes, &dense);
    // SAFETY: the caller's promise, and the copy has room for every element.
    unsafe {
        match is_for_gpu {
            true => transfer::copy(&to, &from)?,
            false => transfer::copy_on_host(&to, &from),
        }
    }
    Ok([&[address as i64, address as i64, 0], sizes, &dense].concat())
}
