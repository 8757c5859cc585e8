//! An LLVM module, and the edits made to it before it is optimised.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::{fmt, slice};

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMGEPFlagInBounds, LLVMLinkage, LLVMOpcode, bit_reader, linker};
use melior::ir::OperationRef;

use super::{Context, Result, c_string, list, take_message};

pub struct Module<'c> {
    pub(super) raw: LLVMModuleRef,
    pub(super) context: &'c Context,
}

/// A function or variable of a module. It borrows the module, and only edits that delete nothing share that borrow.
#[derive(Clone, Copy)]
pub struct Global<'m> {
    pub(super) raw: LLVMValueRef,
    module: PhantomData<&'m ()>,
}

impl<'c> Module<'c> {
    /// Translates a module-like op in the LLVM and NVVM dialects. MLIR reports why if it cannot.
    pub fn translate(context: &'c Context, op: OperationRef) -> Option<Self> {
        // SAFETY: both are alive, and the result is ours to own.
        let raw = unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(op.to_raw(), context.raw.cast()) };
        (!raw.is_null()).then(|| Module { raw: raw.cast(), context })
    }

    pub fn empty(context: &'c Context) -> Self {
        // SAFETY: the context is alive.
        Module { raw: unsafe { LLVMModuleCreateWithNameInContext(c"kernels".as_ptr(), context.raw) }, context }
    }

    /// A library whose functions are read, and linked, only where something calls them.
    pub fn library(context: &'c Context, bitcode: &[u8]) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the buffer is a copy, which the module takes over.
        let failed = unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.as_ptr().cast(), bitcode.len(), c"".as_ptr());
            bit_reader::LLVMGetBitcodeModuleInContext2(context.raw, buffer, &mut raw) != 0
        };
        context.check(failed)?;
        let module = Module { raw, context };
        for function in module.functions().filter(|function| function.is_defined()) {
            function.set_linkage(LLVMLinkage::LLVMLinkOnceODRLinkage);
        }
        Ok(module)
    }

    pub fn link(&mut self, other: Module<'c>) -> Result {
        let other = std::mem::ManuallyDrop::new(other);
        // SAFETY: both modules are alive, and the linker destroys `other`.
        self.context.check(unsafe { linker::LLVMLinkModules2(self.raw, other.raw) != 0 })
    }

    pub fn functions(&self) -> impl Iterator<Item = Global<'_>> {
        // SAFETY: nothing is deleted while the module is borrowed.
        unsafe { list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction) }.map(Global::new)
    }

    pub fn variables(&self) -> impl Iterator<Item = Global<'_>> {
        // SAFETY: nothing is deleted while the module is borrowed.
        unsafe { list(LLVMGetFirstGlobal(self.raw), LLVMGetNextGlobal) }.map(Global::new)
    }

    pub fn function(&self, name: &str) -> Option<Global<'_>> {
        // SAFETY: the name has the stated length.
        let raw = unsafe { LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()) };
        (!raw.is_null()).then(|| Global::new(raw))
    }

    pub(super) fn add_constant(&self, value: LLVMValueRef) -> Global<'_> {
        // SAFETY: the callers make `value` in this module's context.
        unsafe {
            let raw = LLVMAddGlobal(self.raw, LLVMTypeOf(value), c"constant".as_ptr());
            LLVMSetInitializer(raw, value);
            LLVMSetGlobalConstant(raw, 1);
            LLVMSetLinkage(raw, LLVMLinkage::LLVMPrivateLinkage);
            Global::new(raw)
        }
    }

    /// A constant that holds `text` and a zero byte.
    pub fn add_string(&self, text: &str) -> Global<'_> {
        // SAFETY: the text has the stated length.
        self.add_constant(unsafe { LLVMConstStringInContext2(self.context.raw, text.as_ptr().cast(), text.len(), 0) })
    }

    /// A constant that holds the addresses of `fields`.
    pub fn add_record(&self, fields: &[Global]) -> Global<'_> {
        let (mut fields, count): (Vec<_>, _) = (fields.iter().map(|field| field.raw).collect(), fields.len() as u32);
        // SAFETY: the fields have the stated length.
        self.add_constant(unsafe { LLVMConstStructInContext(self.context.raw, fields.as_mut_ptr(), count, 0) })
    }

    /// Redirects the uses of the variable `name`, if there is one, to a record of the addresses of `fields`.
    pub fn define_record(&self, name: &str, fields: &[Global]) {
        // SAFETY: the name has the stated length, and both variables are plain pointers.
        unsafe {
            let declared = LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len());
            if !declared.is_null() {
                LLVMReplaceAllUsesWith(declared, self.add_record(fields).raw);
            }
        }
    }

    /// Marks all addressing as in bounds, which upstream omits for vector accesses, and drops the claims of no
    /// unsigned wrap that it makes for scalar ones, which a negative stride breaks.
    pub fn set_address_flags(&self) {
        // SAFETY: only flags change, each on an instruction of a kind that has it. The rest are queries on live values.
        unsafe {
            let is_global_operand_of_assembly = |pointer| {
                let first_use = LLVMGetFirstUse(pointer);
                let call =
                    if first_use.is_null() { std::ptr::null_mut() } else { LLVMIsACallInst(LLVMGetUser(first_use)) };
                !call.is_null()
                    && !LLVMIsAInlineAsm(LLVMGetCalledValue(call)).is_null()
                    && LLVMGetPointerAddressSpace(LLVMTypeOf(pointer)) == 0
            };
            let blocks = self.functions().flat_map(|f| list(LLVMGetFirstBasicBlock(f.raw), LLVMGetNextBasicBlock));
            for instruction in blocks.flat_map(|block| list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction)) {
                match LLVMGetInstructionOpcode(instruction) {
                    // An asynchronous copy of nothing may name any address in global memory.
                    LLVMOpcode::LLVMGetElementPtr if is_global_operand_of_assembly(instruction) => {}
                    // Upstream finds sizes by addressing from null.
                    LLVMOpcode::LLVMGetElementPtr if LLVMIsNull(LLVMGetOperand(instruction, 0)) == 0 => {
                        LLVMGEPSetNoWrapFlags(instruction, LLVMGEPFlagInBounds)
                    }
                    LLVMOpcode::LLVMAdd | LLVMOpcode::LLVMMul => LLVMSetNUW(instruction, 0),
                    _ => {}
                }
            }
        }
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the string is ours to free.
        f.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw)) })
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: the module is ours.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}

impl Global<'_> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Global { raw, module: PhantomData }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM returns `length` bytes.
        unsafe {
            let start = LLVMGetValueName2(self.raw, &mut length);
            String::from_utf8_lossy(slice::from_raw_parts(start.cast(), length)).into_owned()
        }
    }

    /// LLVM adds a suffix if the name is taken.
    pub fn set_name(self, name: &str) {
        // SAFETY: the name has the stated length.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_defined(self) -> bool {
        // SAFETY: this is a global.
        unsafe { LLVMIsDeclaration(self.raw) == 0 }
    }

    pub fn is_used(self) -> bool {
        // SAFETY: the value is alive.
        unsafe { !LLVMGetFirstUse(self.raw).is_null() }
    }

    pub fn address_space(self) -> u32 {
        // SAFETY: a global's type is a pointer.
        unsafe { LLVMGetPointerAddressSpace(LLVMTypeOf(self.raw)) }
    }

    pub(super) fn set_linkage(self, linkage: LLVMLinkage) {
        // SAFETY: this is a global.
        unsafe { LLVMSetLinkage(self.raw, linkage) }
    }

    /// Hides a definition from other modules, so that it can be inlined and dropped.
    pub fn internalise(self) {
        if self.is_defined() {
            self.set_linkage(LLVMLinkage::LLVMInternalLinkage);
        }
    }

    pub fn align_to_at_least(self, bytes: u32) {
        // SAFETY: this is a global.
        unsafe { LLVMSetAlignment(self.raw, LLVMGetAlignment(self.raw).max(bytes)) }
    }

    /// Adds a flag such as `noalias` to a function's parameter, or to its result for `None`.
    pub fn add_flag(self, parameter: Option<usize>, flag: &str) {
        // SAFETY: the flag's name has the stated length.
        self.add_attribute(parameter.map_or(0, |index| index as u32 + 1), |context| unsafe {
            LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(flag.as_ptr().cast(), flag.len()), 0)
        });
    }

    /// Adds `key="value"` to a function.
    pub fn add_setting(self, key: &str, value: &str) {
        let (key, value) = (c_string(key), c_string(value));
        // SAFETY: both strings have the stated lengths.
        self.add_attribute(llvm_sys::LLVMAttributeFunctionIndex, |context| unsafe {
            LLVMCreateStringAttribute(
                context,
                key.as_ptr(),
                key.count_bytes() as u32,
                value.as_ptr(),
                value.count_bytes() as u32,
            )
        });
    }

    pub(super) fn add_attribute(self, index: u32, make: impl FnOnce(LLVMContextRef) -> LLVMAttributeRef) {
        // SAFETY: the value is checked to be a function.
        unsafe {
            assert!(!LLVMIsAFunction(self.raw).is_null(), "only functions take attributes");
            LLVMAddAttributeAtIndex(self.raw, index, make(LLVMGetValueContext(self.raw)));
        }
    }
}
