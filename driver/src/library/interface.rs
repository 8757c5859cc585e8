//! What a library offers for each public function.

use itertools::Itertools;
use serde_json::{Value as Json, json};
use terrace_base::func::Func;
use terrace_base::memref;
use terrace_base::memref::aliasing::{final_uses, may_write};
use terrace_core::prelude::*;
use terrace_nvvm::{CheckedFunction, Entry, Library, exported_name, public_functions};
use terrace_polyhedral::bounds::Bounds;
use terrace_runtime::signature::{Class, Item, Signature};

use super::failures::Failures;
use super::types;

/// The string of JSON from which Python learns what there is to call.
const DESCRIPTION: &str = "terrace_description";
/// It changes when the description or the DLPack entry does.
const DESCRIPTION_FORMAT: u32 = 1;

pub struct Interface {
    pub functions: Vec<Function>,
    is_for_gpu: bool,
}

pub struct Function {
    /// A copy of the function as it was written, with its calls inlined.
    pub source: Func,
    /// Its name as a part of C's names.
    pub c_name: String,
    /// `None` if it has types that only its C interface can take, or frees an argument.
    pub checked: Option<(Signature, Bounds)>,
}

/// A parameter of a plain entry.
pub enum Parameter<'a> {
    Argument(usize, &'a Item),
    /// The position of an array, `size` or `stride`, and a dimension.
    Extent(usize, &'static str, usize),
    Result(usize, &'a Item),
}

pub fn parameters(signature: &Signature) -> Vec<Parameter<'_>> {
    let mut all = Vec::new();
    for (position, item) in signature.arguments.iter().enumerate() {
        all.push(Parameter::Argument(position, item));
        let Some(array) = &item.array else { continue };
        for (kind, extents) in [("size", &array.sizes[..]), ("stride", array.strides.as_deref().unwrap_or_default())] {
            let open = (0..extents.len()).filter(|&dim| extents[dim].is_none());
            all.extend(open.map(|dim| Parameter::Extent(position, kind, dim)));
        }
    }
    all.extend(signature.results.iter().enumerate().map(|(position, item)| Parameter::Result(position, item)));
    all
}

impl Interface {
    /// Reads `module` before any pass has changed it.
    pub fn of(module: Op, is_for_gpu: bool, ir: &mut Ir) -> Result<Interface> {
        let copy = ir.clone_detached(module, &mut Mapping::new());
        Pipeline::parse(ir.registry(), "inline")?.run(ir, copy, &mut ())?;
        let (owns_buffers, mut functions) = (owns_buffers(copy, ir), Vec::<Function>::new());
        let maps_alone = !copy.walk(ir).any(|op| matches!(op.dialect_name(ir), "omp" | "offload"));
        for source in public_functions(copy, ir) {
            let name = source.sym_name(ir);
            let c_name = name.replace(['.', '$', '-'], "_");
            if !c_name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(source.error(ir, "has a name that a library cannot export; rename it, or make it private"));
            } else if let Some(other) = functions.iter().find(|other| other.c_name == c_name) {
                let error = source.error(ir, format_args!("has the same name in C, {c_name}, as another function"));
                return Err(error.note(other.source.loc(ir), "the other is here"));
            }
            let argument =
                |&value: &Value| types::item(value.ty(ir), is_written(value, ir), ir).filter(|_| !is_freed(value, ir));
            let arguments: Option<_> = source.body(ir).args(ir).iter().map(argument).collect();
            let results = source.signature(ir).results.iter().map(|&ty| types::item(ty, true, ir)).collect();
            let checked = arguments.zip(results).map(|(arguments, results)| {
                (Signature { is_for_gpu, owns_buffers, maps_alone, arguments, results }, Bounds::of(ir, source))
            });
            functions.push(Function { source, c_name, checked });
        }
        if functions.is_empty() {
            return Err(Diagnostic::error(module.loc(ir), "there is no public function, so a library would be empty"));
        }
        Ok(Interface { functions, is_for_gpu })
    }

    /// Adds the checks to `module`, whose passes have run, and says what the back end must add.
    pub fn add_to(&self, module: Op, ir: &mut Ir) -> Result<Library> {
        let (mut failures, mut functions) = (Failures::new(module, ir)?, Vec::new());
        failures.lower_assertions(ir);
        for function @ Function { source, checked, .. } in &self.functions {
            let Some((signature, bounds)) = checked else { continue };
            let (name, inputs) = (source.sym_name(ir).to_owned(), source.signature(ir).inputs.clone());
            let (check, entries) = (failures.add_check(ir, &inputs, bounds), function.entries(signature));
            functions.push(CheckedFunction { name, check, signature: signature.encode(), entries });
        }
        let description = json!({
            "format": DESCRIPTION_FORMAT,
            "target": if self.is_for_gpu { "cuda" } else { "cpu" },
            "functions": self.functions.iter().map(|function| function.describe(ir)).collect::<Json>(),
        });
        Ok(Library { functions, description: (DESCRIPTION, description.to_string()) })
    }

    /// The names of all that the library exports.
    pub fn exports(&self, library: &Library, ir: &Ir) -> Vec<String> {
        let interfaces = self.functions.iter().map(|function| exported_name(function.source.sym_name(ir)));
        let entries = library.functions.iter().flat_map(|function| &function.entries).map(|entry| entry.name.clone());
        interfaces.chain(entries).chain([DESCRIPTION.into()]).collect()
    }
}

impl Function {
    /// `kind` is `call`, `queue` or `dlpack`.
    pub fn entry_name(&self, kind: &str) -> String {
        format!("terrace_{kind}_{}", self.c_name)
    }

    pub fn trusted_accesses(&self, ir: &Ir) -> Vec<String> {
        let ops = self.checked.iter().flat_map(|(_, bounds)| &bounds.trusted);
        ops.map(|op| format!("{} at {}", op.name(ir), op.loc(ir).show(ir))).unique().collect()
    }

    fn entries(&self, signature: &Signature) -> Vec<Entry> {
        let passed_as = |parameter| match parameter {
            Parameter::Argument(_, Item { number, array: None }) if number.passed_as().class == Class::Float => {
                if number.bits == 64 {
                    Type::F64
                } else {
                    Type::F32
                }
            }
            _ => Type::INDEX,
        };
        let plain: Vec<_> = parameters(signature).into_iter().map(passed_as).collect();
        let entry = |kind, parameters, target| Entry { name: self.entry_name(kind), parameters, target };
        let queued = entry("queue", [&[Type::INDEX], &plain[..]].concat(), "terrace_enter_queued");
        [entry("call", plain, "terrace_enter_blocking"), entry("dlpack", vec![Type::INDEX], "terrace_enter_dlpack")]
            .into_iter()
            .chain(signature.is_for_gpu.then_some(queued))
            .collect()
    }

    fn describe(&self, ir: &Ir) -> Json {
        let signature = self.checked.as_ref().map(|(signature, _)| signature);
        json!({
            "name": self.source.sym_name(ir),
            "type": self.source.function_type(ir).show(ir),
            "entry": signature.map(|_| self.entry_name("dlpack")),
            "results": signature.iter().flat_map(|signature| &signature.results).map(types::describe_result).collect::<Json>(),
            "trusted": self.trusted_accesses(ir),
        })
    }
}

/// A target region may copy back what it has only read.
fn is_written(argument: Value, ir: &Ir) -> bool {
    final_uses(argument, ir)
        .into_iter()
        .any(|used| may_write(used, ir) || used.op.enclosing::<terrace_omp::Target>(ir).is_some())
}

fn is_freed(argument: Value, ir: &Ir) -> bool {
    final_uses(argument, ir).iter().any(|used| used.op.is::<memref::Dealloc>(ir) || used.op.is::<memref::Realloc>(ir))
}

/// Whether no buffer can be left with foreign code, or in memory, for a later call to find.
fn owns_buffers(module: Op, ir: &Ir) -> bool {
    let is_memref = |ty: &Type| AnyMemRef::accepts(*ty, ir);
    let hands_out =
        |function: Func| function.callable_region(ir).is_none() && function.signature(ir).inputs.iter().any(is_memref);
    let holds_memrefs = |value: &Value| value.ty(ir).element(ir).as_ref().is_some_and(is_memref);
    !module.walk(ir).any(|op| op.cast::<Func>(ir).is_some_and(hands_out) || op.operands(ir).iter().any(holds_memrefs))
}
