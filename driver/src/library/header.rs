//! The C declarations of a library's functions.

use std::collections::BTreeMap;

use terrace_base::func::Func;
use terrace_core::prelude::*;
use terrace_nvvm::exported_name;

const PROLOGUE: &str = "\
// Written by terrace. A memref is a descriptor: element (i, j) is data[offset + i * strides[0] + j * strides[1]].
// Sizes and strides that a type fixes must have those values. A call returns when its results are complete.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {
#endif
";
const EPILOGUE: &str = "\n#ifdef __cplusplus\n}\n#endif\n";

/// The header for `functions`, or an error at one whose name cannot be exported.
pub fn header(functions: &[Func], ir: &Ir) -> Result<String> {
    let mut types = Types { ir, definitions: BTreeMap::new() };
    let declarations = functions.iter().map(|&function| types.declare(function)).collect::<Result<String>>()?;
    Ok([PROLOGUE, &types.definitions.into_values().collect::<String>(), &declarations, EPILOGUE].concat())
}

struct Types<'a> {
    ir: &'a Ir,
    /// The descriptors in use, by name. Each has a guard, so that the headers of several libraries go together.
    definitions: BTreeMap<String, String>,
}

impl Types<'_> {
    fn declare(&mut self, function: Func) -> Result<String> {
        let ir = self.ir;
        let (symbol, signature) = (exported_name(function.sym_name(ir)), function.signature(ir));
        if !symbol.chars().all(|c| c.is_ascii_alphanumeric() || "_.$-".contains(c)) {
            return Err(function.error(ir, "has a name that a library cannot export; rename it, or make it private"));
        }
        let name = symbol.replace(['.', '$', '-'], "_");
        let mut c_types = |types: &[Type]| types.iter().map(|&ty| self.c_type(ty)).collect::<Option<Vec<_>>>();
        let mut text = format!("\n// {}\n", function.function_type(ir).show(ir));
        let (Some(inputs), Some(results)) = (c_types(&signature.inputs), c_types(&signature.results)) else {
            return Ok(format!("{text}// {symbol} is exported, but C cannot spell its type.\n"));
        };
        let is_memref = |ty: Type| AnyMemRef::accepts(ty, ir);
        let parameter = |(index, c_type): (usize, &String)| match is_memref(signature.inputs[index]) {
            true => format!("const {c_type} *arg{index}"),
            false => format!("{c_type} arg{index}"),
        };
        let mut parameters: Vec<_> = inputs.iter().enumerate().map(parameter).collect();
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
                let record = format!("terrace_{}_results", name.trim_start_matches(&exported_name("")));
                text += &format!("typedef struct {{ {fields}}} {record};\n");
                parameters.insert(0, format!("{record} *results"));
                "void"
            }
        };
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let label = if name == symbol { String::new() } else { format!(" __asm__(\"{symbol}\")") };
        Ok(format!("{text}{returned} {name}({parameters}){label};\n"))
    }

    fn c_type(&mut self, ty: Type) -> Option<String> {
        let ir = self.ir;
        let (name, fields) = match ty.kind(ir) {
            TypeKind::UnrankedMemRef { .. } => {
                ("terrace_memref_unranked".into(), "int64_t rank; void *descriptor;".into())
            }
            TypeKind::MemRef(memref) => {
                // Many compilers lack the 16-bit floats, and a buffer of them needs only their size.
                let element = match memref.element {
                    Type::F16 | Type::BF16 => Some("uint16_t".into()),
                    other => scalar(other, ir),
                };
                let (element, short) = element.map_or(("void".into(), "any".into()), |c| (c, memref.element.show(ir)));
                let rank = memref.rank();
                let extents = if rank == 0 { String::new() } else { format!(", sizes[{rank}], strides[{rank}]") };
                (
                    format!("terrace_memref_{rank}d_{short}"),
                    format!("{element} *allocated, *data; int64_t offset{extents};"),
                )
            }
            _ => return scalar(ty, ir),
        };
        let guard = name.to_uppercase();
        let definition = format!("\n#ifndef {guard}\n#define {guard}\ntypedef struct {{ {fields} }} {name};\n#endif\n");
        self.definitions.insert(name.clone(), definition);
        Some(name)
    }
}

fn scalar(ty: Type, ir: &Ir) -> Option<String> {
    Some(match (ty, ty.bit_width(ir)?) {
        (Type::F16, _) => "_Float16".into(),
        (Type::BF16, _) => "__bf16".into(),
        (Type::F32, _) => "float".into(),
        (Type::F64, _) => "double".into(),
        _ if ty.is_float(ir) => return None,
        (_, 1) => "bool".into(),
        (_, bits @ (8 | 16 | 32 | 64)) => format!("{}int{bits}_t", if ty.is_unsigned_int(ir) { "u" } else { "" }),
        _ => return None,
    })
}
