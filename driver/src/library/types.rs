//! MLIR's types, as the run-time library and Python know them.

use serde_json::{Value as Json, json};
use terrace_core::prelude::*;
use terrace_runtime::signature::{Array, Class, Item, Number};

pub fn number(ty: Type, ir: &Ir) -> Option<Number> {
    let (class, bits) = match (ty, ty.bit_width(ir)?) {
        (Type::BF16, _) => (Class::BrainFloat, 16),
        (Type::F16 | Type::F32 | Type::F64, bits) => (Class::Float, bits),
        _ if ty.is_float(ir) => return None,
        (_, 1) => (Class::Bool, 8),
        (_, bits @ (8 | 16 | 32 | 64)) => (if ty.is_unsigned_int(ir) { Class::Unsigned } else { Class::Int }, bits),
        _ => return None,
    };
    Some(Number { class, bits: bits as u8 })
}

/// `None` unless `ty` is a number, or a strided memref of numbers.
pub fn item(ty: Type, is_written: bool, ir: &Ir) -> Option<Item> {
    let Some(memref) = ty.as_memref(ir) else { return Some(Item { number: number(ty, ir)?, array: None }) };
    let fixed = |extents: &[i64]| extents.iter().map(|&extent| (extent != DYNAMIC).then_some(extent)).collect();
    let layout = memref.strided(ir)?;
    let array = Array {
        sizes: fixed(&memref.shape),
        strides: memref.layout.map(|_| fixed(&layout.strides)),
        offset: if layout.offset == DYNAMIC { 0 } else { layout.offset },
        is_written,
    };
    Some(Item { number: number(memref.element, ir)?, array: Some(array) })
}

/// The type of a result as the entries write it. A number has no rank.
pub fn describe_result(item: &Item) -> Json {
    match &item.array {
        Some(array) => json!({"dtype": item.number.to_string(), "rank": array.sizes.len()}),
        None => json!({"dtype": item.number.passed_as().to_string(), "rank": null}),
    }
}
