//! The flags by which blocks wait for each other.

use terrace_base::arith;
use terrace_core::prelude::*;
use terrace_ptx::{Collect, FlagRaise, FlagWait, POSTED, Post};

use super::assembly::{Assembly, global_pointer, until_done};

pub fn raise(op: FlagRaise, rw: &mut Rewriter) -> Vec<Value> {
    let mut asm = Assembly::default();
    let [flag, value] = flag_and_value(*op, &mut asm, rw);
    asm.emit(rw, &format!("st.release.gpu.global.b64 [{flag}], {value};"))
}

pub fn wait(op: FlagWait, rw: &mut Rewriter) -> Vec<Value> {
    let mut asm = Assembly::default();
    let [flag, value] = flag_and_value(*op, &mut asm, rw);
    let attempt = format!("ld.acquire.gpu.global.b64 held, [{flag}];\n\tsetp.ge.s64 done, held, {value};");
    asm.emit(rw, &format!("{{\n\t.reg .b64 held;\n\t{}\n\t}}", until_done(&attempt)))
}

/// Each word of a vector access is atomic by itself, so each has its own mark.
pub fn post(op: Post, rw: &mut Rewriter) -> Vec<Value> {
    let mut asm = Assembly::default();
    let place = global_pointer(rw, op.flags(rw), &[op.index(rw)]);
    let [place, value] = [place, op.value(rw)].map(|word| asm.input(word, rw));
    let text = [
        ".reg .b64 low, high;".into(),
        format!("and.b64 low, {value}, {};", POSTED - 1),
        format!("shr.u64 high, {value}, 32;"),
        format!("or.b64 low, low, {POSTED};"),
        format!("or.b64 high, high, {POSTED};"),
        format!("st.relaxed.gpu.global.v2.b64 [{place}], {{low, high}};"),
    ];
    asm.emit(rw, &format!("{{\n\t{}\n\t}}", text.join("\n\t")))
}

pub fn collect(op: Collect, rw: &mut Rewriter) -> Vec<Value> {
    let (mut asm, place) = (Assembly::default(), global_pointer(rw, op.flags(rw), &[op.index(rw)]));
    let (value, place) = (asm.result(Type::I64, rw), asm.input(place, rw));
    let attempt = format!(
        "ld.relaxed.gpu.global.v2.b64 {{low, high}}, [{place}];\n\tand.b64 both, low, high;\n\t\
         setp.ge.u64 done, both, {POSTED};"
    );
    let text = [
        ".reg .b64 low, high, both;".into(),
        until_done(&attempt),
        format!("and.b64 low, low, {};", POSTED - 1),
        "shl.b64 high, high, 32;".into(),
        format!("or.b64 {value}, low, high;"),
    ];
    asm.emit(rw, &format!("{{\n\t{}\n\t}}", text.join("\n\t")))
}

fn flag_and_value(op: Op, asm: &mut Assembly, rw: &mut Rewriter) -> [String; 2] {
    let [flags, index, value] = [0, 1, 2].map(|position| op.operand(rw, position));
    [global_pointer(rw, flags, &[index]), arith::IndexCast::emit(rw, value, Type::I64)].map(|word| asm.input(word, rw))
}
