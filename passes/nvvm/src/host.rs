//! From the host's functions to LLVM IR, an object file or running code.

use rustc_hash::FxHashSet;
use terrace_base::{func, memref};
use terrace_core::prelude::*;
use terrace_gpu_passes::{KERNEL_RECORD, host_functions};

pub use crate::llvm::Executable;
use crate::{Backend, Library, device, library, llvm};

const PACKED_ENTRY: &str = "terrace.entry";

/// Which processors the host's code may assume.
#[derive(Clone, Copy)]
pub enum Cpu {
    This,
    /// Any of this one's architecture.
    Any,
    /// Any that has the instructions of the one that LLVM knows by this name.
    Named(&'static str),
}

/// The symbol under which a library offers the public function `name`.
pub fn exported_name(name: &str) -> String {
    format!("_mlir_ciface_{name}")
}

/// The functions that a library exports.
pub fn public_functions(module: Op, ir: &Ir) -> Vec<func::Func> {
    host_functions(module, ir).into_iter().filter(|function| function.is_public(ir)).collect()
}

pub fn add_c_interfaces(module: Op, ir: &mut Ir) {
    for function in public_functions(module, ir) {
        function.set_attr(ir, "llvm.emit_c_interface", Attr::UNIT);
    }
}

impl Backend<'_> {
    /// The optimised LLVM IR of a library.
    pub fn llvm(&self, cpu: Cpu) -> Result<String> {
        self.compile(cpu, None, None, |module, _| Ok(module.to_string()))
    }

    /// An object file that defines the [`exported_name`] of each public function, and the entries of `library`.
    pub fn object(&self, cpu: Cpu, library: &Library) -> Result<Vec<u8>> {
        self.compile(cpu, None, Some(library), |module, machine| {
            library::track_allocations(&module, self.module, self.ir);
            machine.object(module)
        })
    }

    /// Compiles the function `entry` into this process. `symbols` are those of the run-time library.
    pub fn load(&self, entry: &str, symbols: &[(&str, *const ())]) -> Result<Executable> {
        let object = self.compile(Cpu::This, Some(entry), None, |module, machine| machine.object(module))?;
        Executable::load(&object, symbols, PACKED_ENTRY).map_err(|message| {
            let ir = self.ir;
            let words: FxHashSet<_> = message.split([' ', ',']).collect();
            let is_missing = |name: &str| words.contains(name) || words.contains(exported_name(name).as_str());
            match self.module.region(ir, 0).ops(ir).find(|op| op.symbol_name(ir).is_some_and(is_missing)) {
                Some(declaration) => declaration.error(ir, "is only declared, and the C library does not define it"),
                None => self.failed(message),
            }
        })
    }

    fn compile<T>(
        &self,
        cpu: Cpu,
        entry: Option<&str>,
        library: Option<&Library>,
        finish: impl FnOnce(llvm::Module, &llvm::Machine) -> llvm::Result<T>,
    ) -> Result<T> {
        let (ir, context) = (self.ir, llvm::Context::new());
        let failed = |message: String| self.failed(message);
        let mut lowered = self.lower_kernels()?;
        let globals = self.module.region(ir, 0).ops(ir).filter_map(|op| op.cast::<memref::Global>(ir));
        let records: Vec<_> = globals.filter_map(|op| Some((op, op.attr(ir, KERNEL_RECORD)?))).collect();
        let ptx = (!records.is_empty()).then(|| device::compile(self, &lowered)).transpose()?;
        self.upstream.lower_host(&mut lowered).map_err(|complaint| self.failed(complaint))?;
        let module = llvm::Module::translate(&context, lowered.as_operation());
        let mut module = module.ok_or_else(|| self.failed(self.upstream.complaint()))?;
        if let Some(ptx) = ptx {
            let text = module.add_string(&ptx.text);
            for (record, path) in records {
                let name = ptx.entries.get(&path).ok_or_else(|| record.error(ir, "names no kernel"))?;
                module.define_record(record.sym_name(ir), &[text, module.add_string(name)]);
            }
        }
        let machine = match cpu {
            Cpu::This => llvm::Machine::this_cpu(),
            Cpu::Any => llvm::Machine::any_cpu(),
            Cpu::Named(name) => llvm::Machine::named_cpu(name),
        };
        let machine = machine.map_err(failed)?;
        machine.adopt(&module);
        self.iterations.iter().filter_map(|name| module.function(name)).for_each(|body| module.call_in_parallel(body));
        let entry =
            entry.map(|name| module.function(name).ok_or_else(|| failed(format!("@{name} is missing")))).transpose()?;
        let checked = library.map_or(Ok(Vec::new()), |library| library.find(&module)).map_err(failed)?;
        let exports = if entry.is_some() { FxHashSet::default() } else { self.exports(&module) };
        let defined = module.functions().chain(module.variables()).filter(|global| global.is_defined());
        for global in defined.filter(|global| !exports.contains(&global.name())) {
            // Under its own name, a function such as `exp` or `memset` would receive LLVM's calls of the C library's.
            global.set_name(&format!("{}.local", global.name()));
            global.internalise();
        }
        entry.into_iter().for_each(|entry| _ = module.add_packed_entry(PACKED_ENTRY, entry));
        library.into_iter().for_each(|library| library.add_to(&module, &checked));
        module.set_address_flags();
        machine.optimise(&mut module).map_err(failed)?;
        finish(module, &machine).map_err(failed)
    }

    /// Makes the C interfaces follow C's conventions, and returns their names.
    fn exports(&self, module: &llvm::Module) -> FxHashSet<String> {
        let export = |function: func::Func| {
            let name = exported_name(function.sym_name(self.ir));
            let wrapper = module.function(&name).filter(|_| function.signature(self.ir).results == [Type::I1]);
            wrapper.into_iter().for_each(|wrapper| wrapper.add_flag(None, "zeroext"));
            name
        };
        public_functions(self.module, self.ir).into_iter().map(export).collect()
    }
}
