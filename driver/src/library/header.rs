//! The C declarations of a library's functions.

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_base::func::Func;
use terrace_core::prelude::*;
use terrace_nvvm::exported_name;
use terrace_runtime::signature::{Class, Item, Number, Signature};

use super::interface::{Function, Interface, Parameter, parameters};
use super::types::number;

const PROLOGUE: &str = include_str!("prologue.h");
const EPILOGUE: &str = "\n#ifdef __cplusplus\n}\n#endif\n";
/// The types that not every compiler has, and the condition under which one does.
const OPTIONAL: [(Type, &str); 2] =
    [(Type::F16, "defined(__FLT16_MAX__)"), (Type::BF16, "(defined(__BFLT16_MAX__) || __clang_major__ + 0 >= 17)")];

pub fn header(interface: &Interface, ir: &Ir) -> String {
    let mut types = Types { ir, definitions: BTreeMap::new() };
    let declarations: String = interface.functions.iter().map(|function| types.declare(function)).collect();
    [PROLOGUE, &types.definitions.into_values().collect::<String>(), &declarations, EPILOGUE].concat()
}

struct Types<'a> {
    ir: &'a Ir,
    /// The descriptors in use, by name. Each has a guard, so that the headers of several libraries go together.
    definitions: BTreeMap<String, String>,
}

impl Types<'_> {
    fn declare(&mut self, function: &Function) -> String {
        let (ir, source) = (self.ir, function.source);
        let mut text = format!("\n// {}\n", source.function_type(ir).show(ir));
        for access in function.trusted_accesses(ir) {
            text += &format!("// Not checked: the {}.\n", access.escape_debug());
        }
        if let Some((signature, _)) = &function.checked {
            let plain = self.plain_parameters(source, signature);
            text += &format!("terrace_status {}({});\n", function.entry_name("call"), listed(&plain));
            if signature.is_for_gpu {
                let queued = [vec!["terrace_stream stream".into()], plain].concat();
                text += &format!("terrace_status {}({});\n", function.entry_name("queue"), listed(&queued));
            }
        }
        let Some(declaration) = self.c_interface(function) else {
            return format!(
                "{text}// {} is exported, but C cannot spell its type.\n",
                exported_name(source.sym_name(ir))
            );
        };
        let FunctionType { inputs, results } = source.signature(ir);
        let needed = OPTIONAL.iter().filter(|(ty, _)| inputs.contains(ty) || results.contains(ty));
        match needed.map(|(_, condition)| condition).join(" && ").as_str() {
            "" => text + &declaration,
            condition => format!("{text}#if {condition}\n{declaration}#endif\n"),
        }
    }

    fn plain_parameters(&mut self, source: Func, signature: &Signature) -> Vec<String> {
        let declare = |parameter| match parameter {
            Parameter::Argument(position, &Item { number, array: Some(ref array) }) => {
                format!("{}{} *arg{position}", if array.is_written { "" } else { "const " }, element(number))
            }
            Parameter::Argument(position, item) => format!("{} arg{position}", scalar(item.number.passed_as())),
            Parameter::Extent(position, kind, dim) => format!("int64_t arg{position}_{kind}{dim}"),
            Parameter::Result(position, item) => {
                let descriptor =
                    item.array.as_ref().and_then(|_| self.c_type(source.signature(self.ir).results[position]));
                format!("{} *result{position}", descriptor.unwrap_or_else(|| scalar(item.number.passed_as())))
            }
        };
        parameters(signature).into_iter().map(declare).collect()
    }

    fn c_interface(&mut self, function: &Function) -> Option<String> {
        let ir = self.ir;
        let (symbol, signature) = (exported_name(function.source.sym_name(ir)), function.source.signature(ir));
        let mut c_types = |types: &[Type]| types.iter().map(|&ty| self.c_type(ty)).collect::<Option<Vec<_>>>();
        let (inputs, results) = (c_types(&signature.inputs)?, c_types(&signature.results)?);
        let is_optional = |ty: &Type| OPTIONAL.iter().any(|(optional, _)| optional == ty);
        let extension =
            if signature.inputs.iter().chain(&signature.results).any(is_optional) { "__extension__ " } else { "" };
        let is_memref = |ty: Type| AnyMemRef::accepts(ty, ir);
        let parameter = |(index, c_type): (usize, &String)| match is_memref(signature.inputs[index]) {
            true => format!("const {c_type} *arg{index}"),
            false => format!("{c_type} arg{index}"),
        };
        let (mut text, mut parameters) = (String::new(), inputs.iter().enumerate().map(parameter).collect_vec());
        let returned = match &results[..] {
            [] => "void",
            [scalar] if !is_memref(signature.results[0]) => scalar,
            [memref] => {
                parameters.insert(0, format!("{memref} *result"));
                "void"
            }
            several => {
                let fields: String =
                    several.iter().enumerate().map(|(index, ty)| format!("{ty} result{index}; ")).collect();
                let record = format!("terrace_{}_results", function.c_name);
                text += &format!("{extension}typedef struct {{ {fields}}} {record};\n");
                parameters.insert(0, format!("{record} *results"));
                "void"
            }
        };
        let name = exported_name(&function.c_name);
        let label = if name == symbol { String::new() } else { format!(" __asm__(\"{symbol}\")") };
        Some(format!("{text}{extension}{returned} {name}({}){label};\n", listed(&parameters)))
    }

    fn c_type(&mut self, ty: Type) -> Option<String> {
        let ir = self.ir;
        let (name, fields) = match ty.kind(ir) {
            TypeKind::UnrankedMemRef { .. } => {
                ("terrace_memref_unranked".into(), "int64_t rank; void *descriptor;".into())
            }
            TypeKind::MemRef(memref) => {
                let named = |number| (element(number), memref.element.show(ir));
                let (element, short) = number(memref.element, ir).map_or(("void".into(), "any".into()), named);
                let rank = memref.rank();
                let extents = if rank == 0 { String::new() } else { format!(", sizes[{rank}], strides[{rank}]") };
                (
                    format!("terrace_memref_{rank}d_{short}"),
                    format!("{element} *allocated, *data; int64_t offset{extents};"),
                )
            }
            _ => return number(ty, ir).map(scalar),
        };
        let guard = name.to_uppercase();
        let definition = format!("\n#ifndef {guard}\n#define {guard}\ntypedef struct {{ {fields} }} {name};\n#endif\n");
        self.definitions.insert(name.clone(), definition);
        Some(name)
    }
}

fn listed(parameters: &[String]) -> String {
    if parameters.is_empty() { "void".into() } else { parameters.join(", ") }
}

/// Many compilers lack the 16-bit floats, and a buffer of them needs only their size.
fn element(number: Number) -> String {
    if number.passed_as() == number { scalar(number) } else { "uint16_t".into() }
}

fn scalar(number: Number) -> String {
    match (number.class, number.bits) {
        (Class::Float, 16) => "_Float16".into(),
        (Class::Float, 32) => "float".into(),
        (Class::Float, _) => "double".into(),
        (Class::BrainFloat, _) => "__bf16".into(),
        (Class::Bool, _) => "bool".into(),
        (Class::Int | Class::Unsigned, _) => format!("{number}_t"),
    }
}
