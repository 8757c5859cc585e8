//! A wrapper through which a function of any signature can be called.

use llvm_sys::LLVMTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Global, Module, c_string};

impl Module<'_> {
    /// Adds `void name(const u128 *arguments, u128 *results)`, which calls `function`.
    ///
    /// Each scalar lies in the low bytes of one slot. Aggregate results are flattened in order.
    pub fn add_packed_entry(&self, name: &str, function: Global) -> Global<'_> {
        let (context, unnamed) = (self.context.raw, c"".as_ptr());
        // SAFETY: every type and value comes from this module, and the call matches the function's own type.
        unsafe {
            let mut pointers = [LLVMPointerTypeInContext(context, 0); 2];
            let signature = LLVMFunctionType(LLVMVoidTypeInContext(context), pointers.as_mut_ptr(), 2, 0);
            let entry = LLVMAddFunction(self.raw, c_string(name).as_ptr(), signature);
            let builder = LLVMCreateBuilderInContext(context);
            LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, entry, unnamed));
            let slot = |array: u32, index: u32| {
                let mut index = LLVMConstInt(LLVMInt64TypeInContext(context), index.into(), 0);
                LLVMBuildGEP2(
                    builder,
                    LLVMInt128TypeInContext(context),
                    LLVMGetParam(entry, array),
                    &mut index,
                    1,
                    unnamed,
                )
            };
            let load =
                |index| LLVMBuildLoad2(builder, LLVMTypeOf(LLVMGetParam(function.raw, index)), slot(0, index), unnamed);
            let mut arguments: Vec<_> = (0..LLVMCountParams(function.raw)).map(load).collect();
            let (callee, count) = (LLVMGlobalGetValueType(function.raw), arguments.len() as u32);
            let result = LLVMBuildCall2(builder, callee, function.raw, arguments.as_mut_ptr(), count, unnamed);
            for (index, scalar) in (0..).zip(scalars(builder, result)) {
                LLVMBuildStore(builder, scalar, slot(1, index));
            }
            LLVMBuildRetVoid(builder);
            LLVMDisposeBuilder(builder);
            Global::new(entry)
        }
    }
}

/// # Safety
/// `builder` is positioned after the definition of `value`.
unsafe fn scalars(builder: LLVMBuilderRef, value: LLVMValueRef) -> Vec<LLVMValueRef> {
    // SAFETY: the caller's promise, and each index is within its aggregate.
    unsafe {
        let ty = LLVMTypeOf(value);
        let count = match LLVMGetTypeKind(ty) {
            LLVMTypeKind::LLVMVoidTypeKind => 0,
            LLVMTypeKind::LLVMStructTypeKind => LLVMCountStructElementTypes(ty),
            LLVMTypeKind::LLVMArrayTypeKind => LLVMGetArrayLength2(ty) as u32,
            _ => return vec![value],
        };
        (0..count)
            .flat_map(|index| scalars(builder, LLVMBuildExtractValue(builder, value, index, c"".as_ptr())))
            .collect()
    }
}
