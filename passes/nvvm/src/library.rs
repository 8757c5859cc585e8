//! The entries of a library that return a status. `driver/runtime/src/entry` has their other half.

use terrace_core::prelude::*;

use crate::llvm::{Global, Module, Result};

/// The names of the run-time library's functions that never return start with this.
pub const FAILURE_PREFIX: &str = "terrace_fail_";
const ALLOCATORS: [&str; 3] = ["malloc", "calloc", "free"];

/// What a library exports beside its C interfaces.
pub struct Library {
    pub functions: Vec<CheckedFunction>,
    /// The name and the text of a string.
    pub description: (&'static str, String),
}

pub struct CheckedFunction {
    pub name: String,
    /// A function with the same arguments, which runs first.
    pub check: String,
    /// What the run-time library knows about it.
    pub signature: Vec<i64>,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub name: String,
    pub parameters: Vec<Type>,
    /// The function of the run-time library that takes them.
    pub target: &'static str,
}

impl Library {
    /// The check and the body of each function.
    pub(crate) fn find<'m>(&self, module: &'m Module) -> Result<Vec<[Global<'m>; 2]>> {
        let find = |name: &str| module.function(name).ok_or_else(|| format!("@{name} is missing"));
        self.functions.iter().map(|function| Ok([find(&function.check)?, find(&function.name)?])).collect()
    }

    pub(crate) fn add_to(&self, module: &Module, found: &[[Global; 2]]) {
        for (function, parts) in self.functions.iter().zip(found) {
            let [check, body] = parts.map(|part| module.add_packed_entry("terrace.packed", part));
            [check, body].into_iter().for_each(Global::internalise);
            let record = module.add_record(&[module.add_words(&function.signature), check, body]);
            for Entry { name, parameters, target } in &function.entries {
                module.add_forwarder(name, parameters, target, record);
            }
        }
        module.export_string(self.description.0, &self.description.1);
        module.functions().filter(|function| function.name().starts_with(FAILURE_PREFIX)).for_each(Global::make_fatal);
        module.keep_unwind_tables();
    }
}

/// Sends allocations through the run-time library, unless `program` calls C's functions itself. This comes after
/// optimisation, which knows those by their names.
pub(crate) fn track_allocations(module: &Module, program: Op, ir: &Ir) {
    if ALLOCATORS.iter().all(|name| program.find_symbol(ir, name).is_none()) {
        for function in ALLOCATORS.iter().filter_map(|name| module.function(name)) {
            function.set_name(&format!("terrace_host_{}", function.name()));
        }
    }
}
