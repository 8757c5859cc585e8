//! Compiles a function into this process, and calls it.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

use terrace_base::func::Func;
use terrace_core::prelude::*;
use terrace_machine::Space;
use terrace_nvvm::{Arch, Backend, Executable};

use super::process;
use crate::data::{Array, Data, Element, element_of, positions};
use crate::{failure, pipeline};

pub struct Compiled {
    executable: ManuallyDrop<Executable>,
    has_kernels: bool,
    /// The element type of each result, and its rank if it is a memref.
    results: Vec<(Element, Option<usize>)>,
}

impl Compiled {
    /// Lowers `module` in place, and compiles it.
    pub fn new(ir: &mut Ir, module: Op, entry: Func, arch: Arch) -> Result<Compiled> {
        let result = |&ty: &Type| Some((element_of(ty, ir)?, ty.as_memref(ir).map(MemRefType::rank)));
        let results = entry.signature(ir).results.iter().map(result).collect::<Option<_>>();
        let results = results.ok_or_else(|| entry.error(ir, super::UNSUPPORTED_RESULT))?;
        let (name, has_kernels) =
            (entry.sym_name(ir).to_owned(), module.attr(ir, terrace_gpu::CONTAINER_MODULE).is_some());
        pipeline::lower_to_runtime(ir, module)?;
        let executable = Backend::new(ir, module, arch).load(&name, &terrace_runtime::symbols())?;
        Ok(Compiled { executable: ManuallyDrop::new(executable), has_kernels, results })
    }

    /// Calls the function with arguments of its types. `timed` is given the call itself, to run once.
    ///
    /// Like any compiled program, it is trusted to stay within its buffers.
    pub fn call(
        &self,
        arguments: &mut [Data],
        space: Space,
        timed: impl FnOnce(&mut dyn FnMut()),
    ) -> Result<Vec<Data>> {
        let returns_memref = self.results.iter().any(|(_, rank)| rank.is_some());
        if space == Space::Device && returns_memref {
            return Err(failure("--device-args cannot be used with a function that returns a memref"));
        }
        let (mut slots, mut pointer_slots, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
        for argument in arguments {
            match argument {
                Data::Number(number) => slots.push(number.bits.into()),
                Data::Array(Array { sizes, layout, bytes, .. }) => {
                    pointer_slots.push(slots.len());
                    let words = [0, 0, layout.offset].into_iter().chain(sizes.iter().chain(&layout.strides).copied());
                    slots.extend(words.map(|word| word as u128));
                    buffers.push(&mut bytes[..]);
                }
            }
        }
        let mut returned = vec![0; self.results.iter().map(|(_, rank)| rank.map_or(1, |rank| 3 + 2 * rank)).sum()];
        let call = |addresses: &[u64]| {
            for (&slot, &address) in pointer_slots.iter().zip(addresses) {
                slots[slot..slot + 2].fill(address.into());
            }
            // SAFETY: the slots follow the function's type, and describe buffers that are borrowed for the call.
            timed(&mut || unsafe { self.executable.call(&slots, &mut returned) });
        };
        // A result may be a view of an argument, which must then outlive the call.
        if space != Space::Host && !returns_memref {
            process::report_crashes(|| {
                terrace_runtime::with_device_copies(&mut buffers, space == Space::Managed, call)
            })
            .map_err(failure)?;
        } else {
            let addresses: Vec<_> = buffers.iter_mut().map(|bytes| bytes.as_mut_ptr() as u64).collect();
            process::report_crashes(|| call(&addresses));
        }
        process::flush_output();
        let mut words = returned.into_iter().map(|slot| slot as i64);
        let read = |&(element, rank): &(Element, Option<usize>)| {
            let Some(rank) = rank else { return Data::Number(element.number(words.next().unwrap_or_default() as u64)) };
            let descriptor: Vec<_> = words.by_ref().take(3 + 2 * rank).collect();
            // SAFETY: the function returned this descriptor, and the arguments that it may view are still alive.
            Data::Array(unsafe { copy_out(element, &descriptor) })
        };
        Ok(process::report_crashes(|| self.results.iter().map(read).collect()))
    }
}

/// # Safety
/// `descriptor` describes live host memory.
unsafe fn copy_out(element: Element, descriptor: &[i64]) -> Array {
    let (sizes, strides) = descriptor[3..].split_at((descriptor.len() - 3) / 2);
    let (width, mut bytes) = (element.bytes(), Vec::new());
    for position in positions(sizes, &Strided { offset: descriptor[2], strides: strides.to_vec() }) {
        // SAFETY: the caller's promise.
        bytes.extend(unsafe {
            std::slice::from_raw_parts((descriptor[1] + position * width as i64) as *const u8, width)
        });
    }
    Array::dense(element, sizes.to_vec(), bytes)
}

impl Drop for Compiled {
    fn drop(&mut self) {
        // The run-time library knows kernels by their addresses, so no other code may come to lie there.
        if !self.has_kernels {
            // SAFETY: this is the last use.
            unsafe { ManuallyDrop::drop(&mut self.executable) }
        }
    }
}
