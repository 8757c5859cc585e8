//! Loads an object file into this process.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;

use llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use llvm_sys::error::LLVMErrorRef;
use llvm_sys::orc2::lljit::*;
use llvm_sys::orc2::*;

use super::{Result, c_string, take_error, target};

type PackedEntry = unsafe extern "C" fn(*const u128, *mut u128);

/// Loaded code with one entry point.
pub struct Executable {
    jit: LLVMOrcLLJITRef,
    entry: Option<PackedEntry>,
    /// Why linking failed; a lookup only says that it did.
    causes: Box<Mutex<Vec<String>>>,
}

impl Executable {
    /// Links `object` against `symbols` and then this process's libraries, and finds the packed entry `name`.
    pub(crate) fn load(object: &[u8], symbols: &[(&str, *const ())], name: &str) -> Result<Self> {
        extern "C" fn collect(causes: *mut c_void, error: LLVMErrorRef) {
            // SAFETY: `causes` is the executable's box, which outlives the JIT, and the error is ours.
            let (causes, cause) = unsafe { (&*causes.cast::<Mutex<Vec<String>>>(), take_error(error).err()) };
            if let Ok(mut causes) = causes.lock() {
                causes.extend(cause);
            }
        }
        target::initialise();
        let (mut jit, mut address) = (null_mut(), 0);
        // SAFETY: the JIT takes over the names, the unit and the buffer, and `name` has a packed entry's signature.
        unsafe {
            take_error(LLVMOrcCreateLLJIT(&mut jit, null_mut()))?;
            let mut loaded = Executable { jit, entry: None, causes: Box::default() };
            let causes = (&raw const *loaded.causes).cast_mut().cast();
            LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), collect, causes);
            let pair = |&(name, address): &(&str, *const ())| LLVMOrcCSymbolMapPair {
                Name: LLVMOrcLLJITMangleAndIntern(jit, c_string(name).as_ptr()),
                Sym: LLVMJITEvaluatedSymbol {
                    Address: address as u64,
                    Flags: LLVMJITSymbolFlags {
                        GenericFlags: LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8,
                        TargetFlags: 0,
                    },
                },
            };
            let mut pairs: Vec<_> = symbols.iter().map(pair).collect();
            let library = LLVMOrcLLJITGetMainJITDylib(jit);
            take_error(LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(pairs.as_mut_ptr(), pairs.len())))?;
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), c"".as_ptr());
            take_error(LLVMOrcLLJITAddObjectFile(jit, library, buffer))?;
            take_error(LLVMOrcLLJITLookup(jit, &mut address, c_string(name).as_ptr()))
                .map_err(|error| loaded.causes.lock().ok().and_then(|mut causes| causes.pop()).unwrap_or(error))?;
            loaded.entry = std::mem::transmute::<u64, Option<PackedEntry>>(address);
            Ok(loaded)
        }
    }

    /// Calls the entry function.
    ///
    /// A scalar takes the low bytes of one slot. A memref takes one slot for each field of its descriptor: allocated
    /// pointer, aligned pointer, offset, sizes, strides.
    ///
    /// # Safety
    /// The slots fit the function's type, and the program stays within the buffers that they describe.
    pub unsafe fn call(&self, arguments: &[u128], results: &mut [u128]) {
        if let Some(entry) = self.entry {
            // SAFETY: the caller's promise.
            unsafe { entry(arguments.as_ptr(), results.as_mut_ptr()) }
        }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the JIT is ours. Nothing can be done about a failure to unload.
        let _ = unsafe { take_error(LLVMOrcDisposeLLJIT(self.jit)) };
    }
}
