//! Spells out the scalar ops for which upstream or LLVM would give other bits than the interpreter.

use terrace_base::arith::{self, CmpFPredicate, CmpIPredicate};
use terrace_base::math;
use terrace_core::prelude::*;
use terrace_gpu as gpu;

pub fn expand(module: Op, ir: &mut Ir) {
    for op in module.walk(ir).collect::<Vec<_>>() {
        let (&[first, ..], &[result]) = (op.operands(ir), op.results(ir)) else { continue };
        let (width, ty) = (first.ty(ir).int_width(ir).unwrap_or(0), result.ty(ir));
        let signed = op.is::<arith::SIToFP>(ir);
        let rw = &mut Rewriter::before(ir, op);
        let value = if op.is::<arith::FloorDivSI>(rw) && width > 64 {
            floor_division(first, op.operand(rw, 1), rw)
        } else if (signed || op.is::<arith::UIToFP>(rw)) && ty == Type::BF16 && width > f32::MANTISSA_DIGITS {
            integer_to_bf16(first, signed, rw)
        } else if op.is::<math::Fma>(rw)
            && [Type::F16, Type::BF16].contains(&ty)
            && op.enclosing::<gpu::Module>(rw).is_none()
        {
            narrow_fma([first, op.operand(rw, 1), op.operand(rw, 2)], rw)
        } else {
            continue;
        };
        rw.replace(op, &[value]);
    }
}

/// Upstream's expansion has a -1 that is only 64 bits wide.
fn floor_division(a: Value, b: Value, rw: &mut Rewriter) -> Value {
    let (ty, zero) = (a.ty(rw), arith::int(rw, 0, a.ty(rw)));
    let (quotient, remainder) = (arith::DivSI::emit(rw, a, b), arith::RemSI::emit(rw, a, b));
    let signs = arith::XOrI::emit(rw, a, b);
    let negative = arith::CmpI::emit(rw, CmpIPredicate::Slt, signs, zero);
    let inexact = arith::CmpI::emit(rw, CmpIPredicate::Ne, remainder, zero);
    let too_high = arith::AndI::emit(rw, negative, inexact);
    let excess = arith::ExtUI::emit(rw, too_high, ty);
    arith::SubI::emit(rw, quotient, excess)
}

/// LLVM goes by way of `f32`, and so rounds twice. This cuts the integer to what `f32` holds, with the last bit set
/// if anything is lost.
fn integer_to_bf16(value: Value, signed: bool, rw: &mut Rewriter) -> Value {
    let ty = value.ty(rw);
    let spare = i64::from(ty.int_width(rw).unwrap_or(0) - f32::MANTISSA_DIGITS);
    let [zero, one, spare] = [0, 1, spare].map(|number| arith::int(rw, number, ty));
    let magnitude = if signed { math::AbsI::emit(rw, value) } else { value };
    let leading = math::CountLeadingZeros::emit(rw, magnitude);
    let leading = arith::MinUI::emit(rw, leading, spare);
    let dropped = arith::SubI::emit(rw, spare, leading);
    let last_kept = arith::ShLI::emit(rw, one, dropped);
    let low_bits = arith::SubI::emit(rw, last_kept, one);
    let lost = arith::AndI::emit(rw, magnitude, low_bits);
    let kept = arith::XOrI::emit(rw, magnitude, lost);
    let odd = arith::OrI::emit(rw, kept, last_kept);
    let exact = arith::CmpI::emit(rw, CmpIPredicate::Eq, lost, zero);
    let cut = arith::Select::emit(rw, exact, kept, odd);
    let rounded = arith::UIToFP::emit(rw, cut, Type::BF16);
    if !signed {
        return rounded;
    }
    let (negative, negated) = (arith::CmpI::emit(rw, CmpIPredicate::Slt, value, zero), arith::NegF::emit(rw, rounded));
    arith::Select::emit(rw, negative, negated, rounded)
}

/// CPUs lack the instruction, and LLVM rounds twice. In `f64` the product is exact, and Knuth's two-sum gives the
/// error of the sum, by which it is rounded to odd before it is narrowed.
fn narrow_fma(operands: [Value; 3], rw: &mut Rewriter) -> Value {
    let ty = operands[0].ty(rw);
    let [a, b, c] = operands.map(|operand| arith::ExtF::build(rw, operand, Type::F64, None).result(rw));
    let product = arith::MulF::emit(rw, a, b);
    let sum = arith::AddF::emit(rw, product, c);
    let from_c = arith::SubF::emit(rw, sum, product);
    let from_product = arith::SubF::emit(rw, sum, from_c);
    let (product_error, c_error) = (arith::SubF::emit(rw, product, from_product), arith::SubF::emit(rw, c, from_c));
    let error = arith::AddF::emit(rw, product_error, c_error);

    let (no_error, zero, one) =
        (arith::float(rw, 0.0, Type::F64), arith::int(rw, 0, Type::I64), arith::int(rw, 1, Type::I64));
    let inexact = arith::CmpF::build(rw, CmpFPredicate::One, error, no_error, arith::FastMath::NONE).result(rw);
    let [sum_bits, error_bits] = [sum, error].map(|float| arith::Bitcast::emit(rw, float, Type::I64));
    let signs = arith::XOrI::emit(rw, sum_bits, error_bits);
    let overshoots = arith::CmpI::emit(rw, CmpIPredicate::Slt, signs, zero);
    let excess = arith::ExtUI::emit(rw, overshoots, Type::I64);
    let towards_zero = arith::SubI::emit(rw, sum_bits, excess);
    let odd = arith::OrI::emit(rw, towards_zero, one);
    let bits = arith::Select::emit(rw, inexact, odd, sum_bits);
    let wide = arith::Bitcast::emit(rw, bits, Type::F64);
    arith::TruncF::build(rw, wide, ty, None, None).result(rw)
}
