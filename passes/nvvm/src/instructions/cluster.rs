//! The instructions by which the blocks of a cluster work together.

use terrace_base::arith;
use terrace_core::prelude::*;
use terrace_ptx::ClusterStore;

use super::assembly::{Assembly, bitcast, low_word, shared_pointer};

pub const BARRIER: &str = "barrier.cluster.arrive.release.aligned;\n\tbarrier.cluster.wait.acquire.aligned;";

pub fn store(op: ClusterStore, rw: &mut Rewriter) -> Vec<Value> {
    let (value, indices) = (op.value(rw), op.indices(rw).to_vec());
    let (place, block) = (shared_pointer(rw, op.target(rw), &indices), low_word(rw, op.block(rw)));
    let (word, bits) = match (value.ty(rw), value.ty(rw).bit_width(rw).unwrap_or(64)) {
        (Type::INDEX, _) => (arith::IndexCast::emit(rw, value, Type::I64), 64),
        (_, bits @ 32..) => (value, bits),
        (ty, bits) => {
            let number = if ty.is_float(rw) { bitcast(rw, value, Type::I16) } else { value };
            (arith::ExtUI::emit(rw, number, Type::I32), bits.max(8))
        }
    };
    let mut asm = Assembly::default();
    let [place, block, word] = [place, block, word].map(|input| asm.input(input, rw));
    let text = [
        ".reg .b32 theirs;".into(),
        format!("mapa.shared::cluster.u32 theirs, {place}, {block};"),
        format!("st.shared::cluster.b{bits} [theirs], {word};"),
    ];
    asm.emit(rw, &format!("{{\n\t{}\n\t}}", text.join("\n\t")))
}
