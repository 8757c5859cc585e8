//! Asynchronous copies, and their barriers.

use terrace_base::arith;
use terrace_core::prelude::*;
use terrace_ptx::{BarrierArrive, BarrierInit, BarrierWait, BulkCopy, CopyAsync};

use super::assembly::{Assembly, braced, global_pointer, low_word, shared_pointer, until_done};

pub const PROXY_FENCE: &str = "fence.proxy.async.shared::cta;";

pub fn copy_async(op: CopyAsync, rw: &mut Rewriter) -> Vec<Value> {
    let (bytes, mut asm) = (op.bytes(rw), Assembly::default());
    let (to, from) = (op.target_indices(rw).to_vec(), op.source_indices(rw).to_vec());
    let target = asm.input(shared_pointer(rw, op.target(rw), &to), rw);
    let source = asm.input(global_pointer(rw, op.source(rw), &from), rw);
    let valid = op.valid(rw).map_or(String::new(), |valid| {
        let (valid, each) = (low_word(rw, valid), arith::int(rw, bytes / op.elements(rw), Type::I32));
        format!(", {}", asm.input(arith::MulI::emit(rw, valid, each), rw))
    });
    // Only the widest copy can pass by the first-level cache.
    let cache = if bytes == 16 { "cg" } else { "ca" };
    asm.emit(rw, &format!("cp.async.{cache}.shared.global.L2::128B [{target}], [{source}], {bytes}{valid};"))
}

pub fn bulk_copy(op: BulkCopy, rw: &mut Rewriter) -> Vec<Value> {
    let (mut asm, barrier) = at_barrier(rw, op.barriers(rw), op.barrier(rw));
    let (indices, coordinates) = (op.indices(rw).to_vec(), op.coordinates(rw).to_vec());
    let target = asm.input(shared_pointer(rw, op.target(rw), &indices), rw);
    let map = asm.input(op.map(rw), rw);
    let corner = braced(coordinates.iter().rev().map(|&coordinate| asm.input(low_word(rw, coordinate), rw)));
    let name = format!("cp.async.bulk.tensor.{}d.shared::cluster.global.tile", coordinates.len());
    asm.emit(rw, &format!("{name}.mbarrier::complete_tx::bytes [{target}], [{map}, {corner}], [{barrier}];"))
}

fn at_barrier(rw: &mut Rewriter, barriers: Value, index: Value) -> (Assembly, String) {
    let mut asm = Assembly::default();
    let barrier = asm.input(shared_pointer(rw, barriers, &[index]), rw);
    (asm, barrier)
}

pub fn barrier_init(op: BarrierInit, rw: &mut Rewriter) -> Vec<Value> {
    let (asm, barrier) = at_barrier(rw, op.barriers(rw), op.barrier(rw));
    asm.emit(rw, &format!("mbarrier.init.shared::cta.b64 [{barrier}], {};\n\t{PROXY_FENCE}", op.arrivals(rw)))
}

pub fn barrier_arrive(op: BarrierArrive, rw: &mut Rewriter) -> Vec<Value> {
    let (mut asm, barrier) = at_barrier(rw, op.barriers(rw), op.barrier(rw));
    let text = match op.bytes(rw).map(|bytes| asm.input(low_word(rw, bytes), rw)) {
        Some(bytes) => format!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{barrier}], {bytes};"),
        None => format!("mbarrier.arrive.shared::cta.b64 _, [{barrier}];"),
    };
    asm.emit(rw, &text)
}

pub fn barrier_wait(op: BarrierWait, rw: &mut Rewriter) -> Vec<Value> {
    let (mut asm, barrier) = at_barrier(rw, op.barriers(rw), op.barrier(rw));
    let (phase, one) = (low_word(rw, op.phase(rw)), arith::int(rw, 1, Type::I32));
    let parity = asm.input(arith::AndI::emit(rw, phase, one), rw);
    asm.emit(rw, &until_done(&format!("mbarrier.try_wait.parity.shared::cta.b64 done, [{barrier}], {parity};")))
}
