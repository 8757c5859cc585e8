//! What a library exports beside the C interfaces, and what lets a failure unwind to those entries.

use llvm_sys::core::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMLinkage};
use terrace_core::Type;

use super::kernel::kind;
use super::{Global, Module, c_string};

impl Module<'_> {
    /// A constant that holds `words`.
    pub fn add_words(&self, words: &[i64]) -> Global<'_> {
        // SAFETY: the list has the stated length.
        unsafe {
            let word = LLVMInt64TypeInContext(self.context.raw);
            let mut values: Vec<_> = words.iter().map(|&value| LLVMConstInt(word, value as u64, 0)).collect();
            self.add_constant(LLVMConstArray2(word, values.as_mut_ptr(), values.len() as u64))
        }
    }

    pub fn export_string(&self, name: &str, text: &str) {
        let constant = self.add_string(text);
        constant.set_name(name);
        constant.set_linkage(LLVMLinkage::LLVMExternalLinkage);
    }

    /// Adds the function `name`, which returns the status that `target(record, words)` gives. Each word has one
    /// parameter in its low bytes. C passes all but `f32` and `f64` in a word's register or stack slot.
    pub fn add_forwarder(&self, name: &str, parameters: &[Type], target: &str, record: Global) {
        let (context, unnamed) = (self.context.raw, c"".as_ptr());
        // SAFETY: every type and value comes from this module, and each index is within the array of words.
        unsafe {
            let (word, pointer) = (LLVMInt64TypeInContext(context), LLVMPointerTypeInContext(context, 0));
            let status =
                LLVMStructTypeInContext(context, [LLVMInt32TypeInContext(context), pointer].as_mut_ptr(), 2, 0);
            let passed_as = |&ty: &Type| match ty {
                Type::F32 => LLVMFloatTypeInContext(context),
                Type::F64 => LLVMDoubleTypeInContext(context),
                _ => word,
            };
            let (mut types, count): (Vec<_>, _) = (parameters.iter().map(passed_as).collect(), parameters.len() as u32);
            let signature = LLVMFunctionType(status, types.as_mut_ptr(), count, 0);
            let function = LLVMAddFunction(self.raw, c_string(name).as_ptr(), signature);
            let builder = LLVMCreateBuilderInContext(context);
            LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, unnamed));
            let words = LLVMBuildAlloca(builder, LLVMArrayType2(word, count.max(1).into()), unnamed);
            for index in 0..count {
                let address = LLVMBuildGEP2(builder, word, words, &mut LLVMConstInt(word, index.into(), 0), 1, unnamed);
                LLVMBuildStore(builder, LLVMConstNull(word), address);
                LLVMBuildStore(builder, LLVMGetParam(function, index), address);
            }
            let signature = LLVMFunctionType(status, [pointer, pointer].as_mut_ptr(), 2, 0);
            let declare = || LLVMAddFunction(self.raw, c_string(target).as_ptr(), signature);
            let callee = self.function(target).map_or_else(declare, |declared| declared.raw);
            LLVMBuildRet(
                builder,
                LLVMBuildCall2(builder, signature, callee, [record.raw, words].as_mut_ptr(), 2, unnamed),
            );
            LLVMDisposeBuilder(builder);
        }
    }

    /// Gives every function an unwind table, also where LLVM takes it that nothing can unwind.
    pub fn keep_unwind_tables(&self) {
        const SYNCHRONOUS: u64 = 1;
        for function in self.functions().filter(|function| function.is_defined()) {
            // SAFETY: the attribute is one of functions, and takes this value.
            function.add_attribute(LLVMAttributeFunctionIndex, |context| unsafe {
                LLVMCreateEnumAttribute(context, kind("uwtable"), SYNCHRONOUS)
            });
        }
    }
}

impl Global<'_> {
    /// Says that a function is seldom called, and never returns.
    pub fn make_fatal(self) {
        for flag in ["cold", "noreturn"] {
            // SAFETY: both are attributes of functions, without a value.
            self.add_attribute(LLVMAttributeFunctionIndex, |context| unsafe {
                LLVMCreateEnumAttribute(context, kind(flag), 0)
            });
        }
    }
}
