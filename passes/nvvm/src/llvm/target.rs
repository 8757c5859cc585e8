//! A processor to optimise for and to generate code for.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;
use std::slice;
use std::sync::Once;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

use super::{Module, Result, c_string, take_error, take_message};

pub struct Machine {
    raw: LLVMTargetMachineRef,
}

pub(super) fn initialise() {
    extern "C" fn fail(reason: *const c_char) {
        // SAFETY: LLVM passes a C string.
        let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
        eprintln!("terrace: error: LLVM cannot compile this program: {reason}");
        std::process::exit(1);
    }
    static ONCE: Once = Once::new();
    // SAFETY: runs once, before any use of a target.
    ONCE.call_once(|| unsafe {
        llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(fail));
        // Addresses in shared memory then take one register. The C API has no other way to ask for it.
        let words = [c"terrace".as_ptr(), c"-nvptx-short-ptr".as_ptr()];
        llvm_sys::support::LLVMParseCommandLineOptions(words.len() as i32, words.as_ptr(), c"".as_ptr());
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        #[cfg(target_arch = "x86_64")]
        {
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
        }
        #[cfg(target_arch = "aarch64")]
        {
            LLVMInitializeAArch64TargetInfo();
            LLVMInitializeAArch64Target();
            LLVMInitializeAArch64TargetMC();
            LLVMInitializeAArch64AsmPrinter();
        }
    });
}

impl Machine {
    pub fn gpu(chip: &str, ptx_version: u32) -> Result<Self> {
        Machine::new("nvptx64-nvidia-cuda", chip, &format!("+ptx{ptx_version}"))
    }

    /// The CPU that this process runs on.
    pub fn this_cpu() -> Result<Self> {
        // SAFETY: both strings are ours to free.
        let (cpu, mut features) =
            unsafe { (take_message(LLVMGetHostCPUName()), take_message(LLVMGetHostCPUFeatures())) };
        if cfg!(target_arch = "x86_64") {
            // Their conversions to bf16 flush subnormal numbers to zero.
            features += ",-avx512bf16,-avxneconvert";
        }
        Machine::new(&host_triple(), &cpu, &features)
    }

    /// Any CPU of this one's architecture.
    pub fn any_cpu() -> Result<Self> {
        Machine::named_cpu(if cfg!(target_arch = "x86_64") { "x86-64" } else { "generic" })
    }

    pub fn named_cpu(name: &str) -> Result<Self> {
        Machine::new(&host_triple(), name, "")
    }

    fn new(triple: &str, cpu: &str, features: &str) -> Result<Self> {
        initialise();
        let (triple, mut target, mut message) = (c_string(triple), null_mut(), null_mut());
        // SAFETY: all strings are C strings, and the message is ours to free.
        unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message) != 0 {
                return Err(take_message(message));
            }
            let raw = LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                c_string(cpu).as_ptr(),
                c_string(features).as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelDefault,
            );
            Ok(Machine { raw })
        }
    }

    /// Gives `module` this machine's triple and data layout.
    pub fn adopt(&self, module: &Module) {
        // SAFETY: the module copies both.
        unsafe {
            LLVMSetTarget(module.raw, c_string(&take_message(LLVMGetTargetMachineTriple(self.raw))).as_ptr());
            let layout = LLVMCreateTargetDataLayout(self.raw);
            LLVMSetModuleDataLayout(module.raw, layout);
            LLVMDisposeTargetData(layout);
        }
    }

    /// Verifies `module`, and runs the pipeline of `-O3`.
    pub fn optimise(&self, module: &mut Module) -> Result {
        let mut message = null_mut();
        // SAFETY: the module is borrowed exclusively, and the message and options are ours to free.
        unsafe {
            let broken = LLVMVerifyModule(module.raw, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message);
            let message = take_message(message);
            if broken != 0 {
                return Err(message);
            }
            let options = LLVMCreatePassBuilderOptions();
            LLVMPassBuilderOptionsSetLoopVectorization(options, 1);
            LLVMPassBuilderOptionsSetSLPVectorization(options, 1);
            let error = LLVMRunPasses(module.raw, c"default<O3>".as_ptr(), self.raw, options);
            LLVMDisposePassBuilderOptions(options);
            take_error(error)?;
        }
        module.context.check(false)
    }

    pub fn assembly(&self, module: Module) -> Result<String> {
        let bytes = self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn object(&self, module: Module) -> Result<Vec<u8>> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    fn emit(&self, module: Module, kind: LLVMCodeGenFileType) -> Result<Vec<u8>> {
        let (mut message, mut buffer) = (null_mut(), null_mut());
        // SAFETY: the message and the buffer are ours to free, and the buffer has the stated size.
        let bytes = unsafe {
            if LLVMTargetMachineEmitToMemoryBuffer(self.raw, module.raw, kind, &mut message, &mut buffer) != 0 {
                return Err(take_message(message));
            }
            let bytes = slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        };
        module.context.check(false).map(|()| bytes)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}

fn host_triple() -> String {
    // SAFETY: the string is ours to free.
    unsafe { take_message(LLVMGetDefaultTargetTriple()) }
}
