//! The flags by which blocks wait for each other.

use terrace_base::arith;
use terrace_core::prelude::*;
use terrace_ptx::{FlagRaise, FlagWait};

use super::assembly::{Assembly, global_address, until_done};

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

fn flag_and_value(op: Op, asm: &mut Assembly, rw: &mut Rewriter) -> [String; 2] {
    let [flags, index, value] = [0, 1, 2].map(|position| op.operand(rw, position));
    [global_address(rw, flags, &[index]), arith::IndexCast::emit(rw, value, Type::I64)].map(|word| asm.input(word, rw))
}
