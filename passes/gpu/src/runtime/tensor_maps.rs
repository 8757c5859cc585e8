//! Tensor maps, which are encoded anew for each launch that takes them.

use terrace_base::{arith, memref};
use terrace_core::prelude::*;
use terrace_ptx::{TensorMap, tile_of};

use super::calls::Calls;

/// The 64-bit words in an encoded map.
const MAP_WORDS: i64 = 16;

/// Inserts the call that encodes `map`, and returns the buffer on the stack that holds it.
pub fn encode(map: TensorMap, calls: &mut Calls) -> Result<Value> {
    let (source, tile) = (map.source(calls.rw), tile_of(map.map(calls.rw), calls.rw));
    let layout = calls.layout(source)?;
    let rw = &mut *calls.rw;
    let (origin, mut offset) = (map.origin(rw).to_vec(), layout[0]);
    for (&index, &stride) in origin.iter().zip(&layout[1 + origin.len()..]) {
        let step = arith::MulI::emit(rw, index, stride);
        offset = arith::AddI::emit(rw, offset, step);
    }
    let mut words = vec![source, offset];
    let numbers = [tile.element_bytes(rw), tile.swizzled.into(), tile.sizes.len() as i64];
    words.extend(numbers.iter().chain(&tile.sizes).map(|&number| arith::index(rw, number)));
    words.extend(map.extents(rw).iter().chain(map.strides(rw)));
    let (ty, start) = (Type::memref(rw, &[MAP_WORDS], Type::INDEX), Point::Start(calls.function.body(rw).block(rw)));
    let encoded = rw.at(start, |rw| memref::Alloca::emit(rw, ty, &[]));
    let record = calls.words(&words)?;
    calls.call("tensor_map", &[encoded, record]).map(|()| encoded)
}

/// Erases the maps of a function whose launches have been lowered.
pub fn erase_all(function: Op, ir: &mut Ir) -> Result<()> {
    for map in function.find_all::<TensorMap>(ir) {
        if let Some(user) = map.map(ir).users(ir).next() {
            return Err(user.error(ir, "cannot take a tensor map, which must go straight to a launch"));
        }
        ir.erase(*map);
    }
    Ok(())
}
