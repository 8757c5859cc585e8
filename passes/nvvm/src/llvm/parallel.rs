//! Hands the iterations of a parallel loop to the run-time library.

use llvm_sys::core::*;

use super::{Global, Module, list};

impl Module<'_> {
    /// Replaces each call `function(count, captures...)` by `function(i, captures...)` for each `i` below `count`, on
    /// any thread. The captures wait in a record on the caller's stack.
    pub fn call_in_parallel(&self, function: Global) {
        let (context, unnamed) = (self.context.raw, c"".as_ptr());
        // SAFETY: every type and value comes from this module, each call matches its callee's type, and the uses are
        // collected before any is erased.
        unsafe {
            let (pointer, word, void) =
                (LLVMPointerTypeInContext(context, 0), LLVMInt64TypeInContext(context), LLVMVoidTypeInContext(context));
            let signature =
                |parameters: &mut [_]| LLVMFunctionType(void, parameters.as_mut_ptr(), parameters.len() as u32, 0);
            let captures = 1..LLVMCountParams(function.raw);
            let mut fields: Vec<_> =
                captures.clone().map(|index| LLVMTypeOf(LLVMGetParam(function.raw, index))).collect();
            let record = LLVMStructTypeInContext(context, fields.as_mut_ptr(), fields.len() as u32, 0);
            let calls: Vec<_> =
                list(LLVMGetFirstUse(function.raw), LLVMGetNextUse).map(|used| LLVMGetUser(used)).collect();
            let builder = LLVMCreateBuilderInContext(context);
            let field = |address, capture: u32| LLVMBuildStructGEP2(builder, record, address, capture - 1, unnamed);

            let body = LLVMAddFunction(self.raw, c"terrace.unpack".as_ptr(), signature(&mut [pointer, word]));
            LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, body, unnamed));
            let load = |capture| {
                LLVMBuildLoad2(builder, fields[capture as usize - 1], field(LLVMGetParam(body, 0), capture), unnamed)
            };
            let mut arguments: Vec<_> = [LLVMGetParam(body, 1)].into_iter().chain(captures.clone().map(load)).collect();
            LLVMBuildCall2(
                builder,
                LLVMGlobalGetValueType(function.raw),
                function.raw,
                arguments.as_mut_ptr(),
                captures.end,
                unnamed,
            );
            LLVMBuildRetVoid(builder);

            let (name, parallel_for) = (c"terrace_parallel_for".as_ptr(), signature(&mut [pointer, pointer, word]));
            let declared = LLVMGetNamedFunction(self.raw, name);
            let callee = if declared.is_null() { LLVMAddFunction(self.raw, name, parallel_for) } else { declared };
            for call in calls {
                let caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
                LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(caller)));
                let address = LLVMBuildAlloca(builder, record, unnamed);
                LLVMPositionBuilderBefore(builder, call);
                captures
                    .clone()
                    .for_each(|index| _ = LLVMBuildStore(builder, LLVMGetOperand(call, index), field(address, index)));
                LLVMBuildCall2(
                    builder,
                    parallel_for,
                    callee,
                    [body, address, LLVMGetOperand(call, 0)].as_mut_ptr(),
                    3,
                    unnamed,
                );
                LLVMInstructionEraseFromParent(call);
            }
            LLVMDisposeBuilder(builder);
        }
    }
}
