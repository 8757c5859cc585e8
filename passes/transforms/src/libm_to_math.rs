//! Calls of C's mathematical functions as ops.

use terrace_base::arith::{self, FastMath};
use terrace_base::func::{Call, Func};
use terrace_core::exec::vm::{Prim, Scalar};
use terrace_core::prelude::*;

/// Replaces calls of functions of C's `math.h`, such as `expf` and `fmod`, with the math and arith ops that mean the
/// same. A function must have no body, and the signature that C gives it.
#[pass("libm-to-math")]
pub struct LibmToMath {}

impl Run for LibmToMath {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        let mut symbols = SymbolTables::new();
        for call in root.find_all::<Call>(cx) {
            let callee = symbols.lookup(cx, *call, call.callee(cx)).and_then(|callee| callee.cast(cx));
            if let Some(twin) = callee.and_then(|callee| twin_of(callee, cx)) {
                let (args, flags) = (call.args(cx).to_vec(), FastMath::NONE.attr(cx));
                let rw = &mut Rewriter::before(cx, call);
                let op = twin.build(rw, &args.chunks(1).collect::<Vec<_>>(), &[None], &[Some(flags)], 0, &[]);
                rw.replace_with(call, op);
            }
        }
        Ok(())
    }
}

fn twin_of(function: Func, ir: &Ir) -> Option<&'static OpDef> {
    let (name, FunctionType { inputs, results }) = (function.sym_name(ir), function.signature(ir));
    let (prim, scalar) = Prim::from_c_name(name).filter(|_| function.body(ir).is_empty(ir))?;
    let is_exact = (inputs.len(), results.len()) == (prim.arity(), 1)
        && inputs.iter().chain(results).all(|&ty| arith::scalar_of(ty, ir) == Some(scalar));
    let twin = match if scalar == Scalar::F32 { name.strip_suffix('f')? } else { name } {
        "fabs" => "math.absf",
        "fmax" => "arith.maxnumf",
        "fmin" => "arith.minnumf",
        "fmod" => "arith.remf",
        "nearbyint" | "rint" => "math.roundeven",
        "pow" => "math.powf",
        stem => &format!("math.{stem}"),
    };
    ir.registry().op(twin).filter(|_| is_exact)
}
