//! The instructions of the tensor cores.

use terrace_base::{arith, memref, vector};
use terrace_core::prelude::*;
use terrace_ptx::layout::{SWIZZLE_BYTES, SWIZZLE_ROWS};
use terrace_ptx::{LoadMatrix, Mma, Panels, Wgmma};

use super::assembly::{Assembly, bitcast, braced, low_word, offset, shared_pointer};

pub fn mma(op: Mma, rw: &mut Rewriter) -> Vec<Value> {
    let (mut asm, sum) = (Assembly::default(), op.d(rw)[0].ty(rw));
    let d = braced(op.d(rw).iter().map(|_| asm.result(sum, rw)));
    let [a, b, c] = [op.a(rw), op.b(rw), op.c(rw)].map(<[Value]>::to_vec).map(|registers| {
        braced(registers.into_iter().map(|value| {
            let register = if value.ty(rw).is_vector(rw) { bitcast(rw, value, Type::I32) } else { value };
            asm.input(register, rw)
        }))
    });
    let (shape, element, sum) = (op.shape(rw).keyword(), op.element(rw).show(rw), sum.show(rw));
    let text = format!("mma.sync.aligned.{shape}.row.col.{sum}.{element}.{element}.{sum} {d}, {a}, {b}, {c};");
    asm.emit_in_registers(rw, &text)
}

pub fn load_matrix(op: LoadMatrix, rw: &mut Rewriter) -> Vec<Value> {
    let (mut asm, count, pair) = (Assembly::default(), op.pairs(rw).len(), op.pairs(rw)[0].ty(rw));
    let words = braced((0..count).map(|_| asm.result(Type::I32, rw)));
    let indices = op.indices(rw).to_vec();
    let row = asm.input(shared_pointer(rw, op.source(rw), &indices), rw);
    let order = if op.transposed(rw) { ".trans" } else { "" };
    let words = asm.emit(rw, &format!("ldmatrix.sync.aligned.m8n8.x{count}{order}.shared.b16 {words}, [{row}];"));
    words.into_iter().map(|word| bitcast(rw, word, pair)).collect()
}

/// The 64 bits that tell the tensor cores where an operand is. Addresses and distances count 16 bytes.
///
/// | Bits | Field | `k` is contiguous | Transposed |
/// | --- | --- | --- | --- |
/// | 0 to 13 | Start address | | |
/// | 16 to 29 | Leading dimension | Unused, 1 | To the next 64 of `m` or `n` |
/// | 32 to 45 | Stride dimension | To the next 8 of `m` or `n` | To the next 8 of `k` |
/// | 62 and 63 | Swizzle | 1, for 128 bytes | The same |
fn descriptor(rw: &mut Rewriter, panels: Panels) -> Value {
    let leading = if panels.transposed { panels.pitch(rw) / 16 } else { 1 };
    let base = memref::ExtractAlignedPointerAsIndex::build(rw, panels.memref).result(rw);
    let [base, elements] = [base, offset(rw, panels.memref, panels.indices)].map(|index| low_word(rw, index));
    let [byte_shift, element_shift, field, leading] =
        [4, 3, 0x3fff, leading << 16].map(|n| arith::int(rw, n, Type::I32));
    // Only the last sum is left for a loop. It cannot carry out of its field, which spans all shared memory.
    let start = arith::ShRUI::emit(rw, base, byte_shift);
    let start = arith::AndI::emit(rw, start, field);
    let (low, distance) = (arith::OrI::emit(rw, start, leading), arith::ShRUI::emit(rw, elements, element_shift));
    let low = arith::AddI::emit(rw, low, distance);
    let low = arith::ExtUI::emit(rw, low, Type::I64);
    let high = arith::int(rw, (SWIZZLE_ROWS * SWIZZLE_BYTES / 16) << 32 | 1 << 62, Type::I64);
    arith::OrI::emit(rw, low, high)
}

/// Makes each element of `accumulators` a register that `asm` updates.
fn update_all(asm: &mut Assembly, rw: &mut Rewriter, accumulators: Value) -> Vec<String> {
    let count = accumulators.ty(rw).element_count(rw).unwrap_or(0) as usize;
    (0..count).map(|position| asm.updated(vector::Extract::emit(rw, accumulators, position), rw)).collect()
}

pub fn wgmma(op: Wgmma, rw: &mut Rewriter) -> Vec<Value> {
    let mut asm = Assembly::default();
    let d = braced(update_all(&mut asm, rw, op.c(rw)));
    let matrices = op.matrices(rw).map(|(panels, _)| (panels.memref, panels.indices.to_vec(), panels.transposed));
    let [(a, a_order), (b, b_order)] = matrices.map(|(memref, indices, transposed)| {
        (asm.input(descriptor(rw, Panels { memref, indices: &indices, transposed }), rw), u8::from(transposed))
    });
    let (n, element) = (op.columns(rw), memref::type_of(op.a(rw), rw).element.show(rw));
    // The three ones add to the accumulators, and negate neither operand.
    let name = format!("wgmma.mma_async.sync.aligned.m64n{n}k16.f32.{element}.{element}");
    let sums = asm.emit(rw, &format!("{name} {d}, {a}, {b}, 1, 1, 1, {a_order}, {b_order};"));
    vec![vector::FromElements::emit(rw, &sums)]
}

/// An instruction that names no registers, but across which nothing that touches the operands of `op` may move.
pub fn holding_accumulators(op: Op, rw: &mut Rewriter, text: &str) -> Vec<Value> {
    let mut asm = Assembly::default();
    let operands = op.operands(rw).to_vec();
    let counts: Vec<_> = operands.into_iter().map(|vector| update_all(&mut asm, rw, vector).len()).collect();
    let mut sums = asm.emit(rw, text).into_iter();
    counts
        .into_iter()
        .map(|count| vector::FromElements::emit(rw, &sums.by_ref().take(count).collect::<Vec<_>>()))
        .collect()
}
