//! Spares a kernel's `1 / sqrt(sum of squares + constant)` four of its instructions, where the flags allow.
//!
//! The hardware's reciprocal root takes no subnormal numbers, so ptxas scales each argument that might be one.

use terrace_base::arith::{self, FastMath};
use terrace_base::math;
use terrace_core::prelude::*;
use terrace_gpu as gpu;

use crate::instructions::Assembly;

/// How deep a sum is searched.
const MOST_DEPTH: usize = 8;

pub fn simplify(module: Op, ir: &mut Ir) {
    let in_kernels = module.find_all::<gpu::Func>(ir).into_iter().flat_map(|kernel| kernel.walk(ir));
    for op in in_kernels.collect::<Vec<_>>() {
        let Some(argument) = reciprocal_root(op, ir) else { continue };
        let mut sum = Sum { terms: Vec::new(), flags: FastMath::REASSOC | FastMath::CONTRACT };
        sum.gather(argument, ir, 0);
        let is_normal = |term: &Value| number(*term, ir).is_some_and(|number| number >= f32::MIN_POSITIVE.into());
        let Some(constant) = sum.terms.iter().position(is_normal) else { continue };
        let constant = sum.terms.remove(constant);
        if !sum.terms.iter().all(|&term| is_square(term, ir)) {
            continue;
        }
        let rw = &mut Rewriter::before(ir, op);
        // Starting from the constant, every square becomes part of a multiply-add.
        let regrouped = sum.flags.contains(FastMath::REASSOC | FastMath::CONTRACT).then(|| {
            sum.terms
                .iter()
                .fold(constant, |total, &square| arith::AddF::build(rw, square, total, sum.flags).result(rw))
        });
        let mut asm = Assembly::default();
        let (result, input) = (asm.result(Type::F32, rw), asm.input(regrouped.unwrap_or(argument), rw));
        let root = asm.emit_pure(rw, &format!("rsqrt.approx.ftz.f32 {result}, {input};"));
        rw.replace(op, &root);
    }
}

/// The argument, if `op` is a reciprocal square root in `f32` that may be approximated.
fn reciprocal_root(op: Op, ir: &Ir) -> Option<Value> {
    let may_approximate =
        |op: Op| arith::fastmath(op, ir).contains(FastMath::AFN) && op.result(ir, 0).ty(ir) == Type::F32;
    let root = match op.cast::<arith::DivF>(ir) {
        Some(_) if number(op.operand(ir, 0), ir) == Some(1.0) => *op.operand(ir, 1).defined_by::<math::Sqrt>(ir)?,
        _ => *op.cast::<math::Rsqrt>(ir)?,
    };
    (may_approximate(op) && may_approximate(root)).then(|| root.operand(ir, 0))
}

fn number(value: Value, ir: &Ir) -> Option<f64> {
    value.constant(ir)?.as_float(ir)
}

fn is_square(value: Value, ir: &Ir) -> bool {
    value.defined_by::<arith::MulF>(ir).is_some_and(|product| product.operand(ir, 0) == product.operand(ir, 1))
}

struct Sum {
    terms: Vec<Value>,
    /// Those that all its additions have.
    flags: FastMath,
}

impl Sum {
    fn gather(&mut self, value: Value, ir: &Ir, depth: usize) {
        match value.defined_by::<arith::AddF>(ir).filter(|_| depth < MOST_DEPTH) {
            Some(addition) => {
                if !arith::fastmath(*addition, ir).contains(self.flags) {
                    self.flags = FastMath::NONE;
                }
                addition.operands(ir).iter().for_each(|&operand| self.gather(operand, ir, depth + 1));
            }
            None => self.terms.push(value),
        }
    }
}
