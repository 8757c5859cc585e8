//! The entry for dynamic languages, which takes DLPack's tensors and numbers of any type.

use std::slice;

use cudarc::driver::sys::CUstream;

use super::arguments::Arguments;
use super::signature::{Array, Class, Item, Number, Signature};
use super::{Function, Status};
use crate::error::{Code, Error, Result};

/// `DLTensor`, with which a `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: u64,
    device_type: i32,
    device_id: i32,
    rank: i32,
    class: u8,
    bits: u8,
    lanes: u16,
    sizes: *const i64,
    /// Null for dense rows.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    manager_and_deleter: [usize; 2],
    flags: u64,
    tensor: Tensor,
}

const IS_READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;
const ON_HOST: [i32; 2] = [1, 3];
const ON_CUDA_DEVICE: [i32; 2] = [2, 13];

/// An argument is two words: one of these, and what it says.
const INTEGER: u64 = 0;
const MINUS_AN_INTEGER: u64 = 1;
const DOUBLE: u64 = 2;
const TENSOR: u64 = 3;
const VERSIONED_TENSOR: u64 = 4;

/// `request` has whether to queue the work, the stream, the number of arguments, two words for each, and then the
/// address for each result.
///
/// # Safety
/// The tensors and the stream are live, and the results have the types that the plain entry gives them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn terrace_enter_dlpack(function: &Function, request: &*const [u64; 3]) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        let [is_queued, stream, count] = request.read();
        let values = slice::from_raw_parts(request.add(1).cast::<[u64; 2]>(), count as usize);
        let read = |signature: &Signature| Ok((read(signature, values)?, values.as_ptr_range().end.cast()));
        function.call((is_queued != 0).then_some(stream as CUstream), read)
    }
}

unsafe fn read(signature: &Signature, values: &[[u64; 2]]) -> Result<Arguments> {
    let (wanted, given) = (signature.arguments.len(), values.len());
    if given != wanted {
        return Err(Error::new(Code::WrongType, format!("the number of arguments is {wanted}, not {given}")));
    }
    let mut arguments = Arguments::default();
    for (&Item { number, ref array }, &[kind, word]) in signature.arguments.iter().zip(values) {
        let Some(array) = array else {
            push_number(&mut arguments, number, kind, word)?;
            continue;
        };
        // SAFETY: the caller's promise. The version comes first in every version of the struct.
        unsafe {
            let (tensor, flags) = match kind {
                TENSOR => (&*(word as *const Tensor), 0),
                VERSIONED_TENSOR if (word as *const u32).read() == 1 => {
                    let versioned = &*(word as *const Versioned);
                    (&versioned.tensor, versioned.flags)
                }
                VERSIONED_TENSOR => return Err(arguments.refusal(Code::WrongType, "is not of DLPack's version 1")),
                _ => return Err(arguments.refusal(Code::WrongType, format_args!("must be an array of {number}"))),
            };
            admit(tensor, flags, (number, array), signature.is_for_gpu)
                .map_err(|(code, problem)| arguments.refusal(code, problem))?;
            let extents =
                |start: *const i64| (!start.is_null()).then(|| slice::from_raw_parts(start, array.sizes.len()));
            let (first, sizes) = (tensor.data.wrapping_add(tensor.byte_offset), extents(tensor.sizes));
            arguments.push_array((number, array), first, sizes.unwrap_or_default(), extents(tensor.strides))?
        }
    }
    Ok(arguments)
}

fn push_number(arguments: &mut Arguments, number: Number, kind: u64, word: u64) -> Result {
    let value = if kind == MINUS_AN_INTEGER { -i128::from(word) } else { word.into() };
    let range = match number.class {
        Class::Bool => 0..2,
        Class::Unsigned => 0..1 << number.bits,
        _ => -1 << (number.bits - 1)..1 << (number.bits - 1),
    };
    match kind {
        DOUBLE if number.is_float() => arguments.push_float(number, f64::from_bits(word)),
        INTEGER | MINUS_AN_INTEGER if number.is_float() => arguments.push_float(number, value as f64),
        INTEGER | MINUS_AN_INTEGER if range.contains(&value) => arguments.push_bits(value as u64),
        INTEGER | MINUS_AN_INTEGER => {
            return Err(arguments.refusal(Code::BadArgument, format_args!("is {value}, which {number} cannot hold")));
        }
        _ => return Err(arguments.refusal(Code::WrongType, format_args!("must be a number of the type {number}"))),
    }
    Ok(())
}

/// Checks what a pointer and extents could not tell.
fn admit(
    tensor: &Tensor,
    flags: u64,
    (wanted, array): (Number, &Array),
    is_for_gpu: bool,
) -> std::result::Result<(), (Code, String)> {
    let Tensor { device_type, rank, bits, .. } = *tensor;
    let given = Class::from_code(tensor.class.into()).filter(|_| tensor.lanes == 1).map(|class| Number { class, bits });
    // MLIR's integers have no sign.
    let without_sign = Number { class: Class::Unsigned, ..wanted };
    if given != Some(wanted) && (wanted.class != Class::Int || given != Some(without_sign)) {
        let given = given.map_or("another kind".into(), |given| given.to_string());
        return Err((Code::WrongType, format!("has elements of {given}, and its type has {wanted}")));
    }
    let problem = if usize::try_from(rank) != Ok(array.sizes.len()) || rank > 0 && tensor.sizes.is_null() {
        format!("has the rank {rank}, and its type has {}", array.sizes.len())
    } else if ON_CUDA_DEVICE.contains(&device_type) && !is_for_gpu {
        "is on a GPU, and the function was compiled for the target cpu".into()
    } else if !ON_CUDA_DEVICE.contains(&device_type) && !ON_HOST.contains(&device_type) {
        format!("is neither on the host nor on a CUDA device, but on DLPack's device type {device_type}")
    } else if array.is_written && flags & IS_READ_ONLY != 0 {
        "is read-only, and the function may write it".into()
    } else if array.is_written && flags & IS_COPIED != 0 {
        "was exported as a copy, so the function's writes would be lost".into()
    } else {
        return Ok(());
    };
    Err((Code::BadArgument, problem))
}
