//! What LLVM must be told about a kernel's inline PTX and its parameters.

use llvm_sys::core::*;

use super::{Global, list};

/// The kind of a built-in attribute.
pub(super) fn kind(name: &str) -> u32 {
    // SAFETY: the name has the stated length.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

impl Global<'_> {
    /// Keeps LLVM from copying a function's inline PTX into branches that the threads of a warp may take apart.
    pub fn make_assembly_convergent(self) {
        // SAFETY: this is a function, and only attributes change, on it and on calls.
        unsafe {
            let convergent = LLVMCreateEnumAttribute(LLVMGetValueContext(self.raw), kind("convergent"), 0);
            let blocks = list(LLVMGetFirstBasicBlock(self.raw), LLVMGetNextBasicBlock);
            for call in blocks.flat_map(|block| list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction)) {
                if !LLVMIsACallInst(call).is_null() && !LLVMIsAInlineAsm(LLVMGetCalledValue(call)).is_null() {
                    LLVMAddCallSiteAttribute(call, llvm_sys::LLVMAttributeFunctionIndex, convergent);
                    LLVMAddAttributeAtIndex(self.raw, llvm_sys::LLVMAttributeFunctionIndex, convergent);
                }
            }
        }
    }

    /// Turns a variable into the declaration of one that is defined elsewhere.
    pub fn make_external(self) {
        // SAFETY: this is a variable.
        unsafe {
            LLVMSetInitializer(self.raw, std::ptr::null_mut());
            LLVMSetLinkage(self.raw, llvm_sys::LLVMLinkage::LLVMExternalLinkage);
        }
    }

    /// Makes a pointer parameter of a kernel point to `bytes` that the launch passes: CUDA's `__grid_constant__`.
    pub fn pass_in_place(self, parameter: usize, bytes: u64, alignment: u64) {
        const GRID_CONSTANT: &str = "nvvm.grid_constant";
        // SAFETY: this is a function with that parameter, and the strings have the stated lengths.
        unsafe {
            let context = LLVMGetValueContext(self.raw);
            let (name, length) = (GRID_CONSTANT.as_ptr().cast(), GRID_CONSTANT.len() as u32);
            let attributes = [
                LLVMCreateTypeAttribute(context, kind("byval"), LLVMArrayType2(LLVMInt8TypeInContext(context), bytes)),
                LLVMCreateEnumAttribute(context, kind("align"), alignment),
                LLVMCreateStringAttribute(context, name, length, c"".as_ptr(), 0),
            ];
            for attribute in attributes {
                LLVMAddAttributeAtIndex(self.raw, parameter as u32 + 1, attribute);
            }
        }
    }
}
