//! `exp`, `log`, `tanh` and `erf` on vectors of `f32` and `f64`, for ops whose `afn` flag allows an approximation.
//! Infinities, NaNs, zeros and subnormal numbers give what the C library gives.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use terrace_base::arith::{self, CmpFPredicate, FastMath};
use terrace_base::math;
use terrace_core::prelude::{Op, Rewriter, Type, Value};

use super::lanes::spread;

struct Format {
    integer: Type,
    mantissa_bits: i64,
    bias: i64,
    /// `ln 2` as a sum, whose first part times any exponent is exact.
    ln2: [f64; 2],
    /// How many terms of the series of `exp` and of `atanh` it takes.
    exp_terms: usize,
    log_terms: usize,
    /// Interpolates `erf(x) / x - 1` in `x²`, for `x` up to 1, at Chebyshev's points.
    erf_near: &'static [f64],
    /// Likewise `erfc(x) exp(x²)` in `(x - 2) / (x + 2)`, from 1 to where `erf` rounds to 1.
    erf_far: &'static [f64],
    erf_end: f64,
}

#[rustfmt::skip]
const SINGLE: Format = Format {
    integer: Type::I32, mantissa_bits: 23, bias: 127,
    ln2: [355.0 / 512.0, LN_2 - 355.0 / 512.0],
    exp_terms: 7, log_terms: 4,
    erf_near: &[
        0.12837916584835093, -0.37612626666720334, 0.11283594715160218, -0.026854212010626412, 0.005189087423433974,
        -0.000801686428716587, 7.875875062685488e-5,
    ],
    erf_far: &[
        0.25539564033045964, -0.4271858882870654, 0.24166402506158718, -0.07897195229375492, 0.003592670700682327,
        0.006837366787588274,
    ],
    erf_end: 4.0,
};

#[rustfmt::skip]
const DOUBLE: Format = Format {
    integer: Type::I64, mantissa_bits: 52, bias: 1023,
    ln2: [2_977_044_471.0 / 4_294_967_296.0, 1.908_214_929_270_587_7e-10],
    exp_terms: 13, log_terms: 10,
    erf_near: &[
        0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
        -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-5, 1.6447424703317362e-6,
        -1.6208483801871705e-7, 1.3720064546777686e-8, -7.795898827002142e-10,
    ],
    erf_far: &[
        0.2553956763105057, -0.4271858474139585, 0.24165819424248763, -0.07897858101571269, 0.0037328924016564484,
        0.006997461739200575, -0.0008471431229415333, -0.0009819771114740715, 4.355265359817883e-5,
        0.00017436477257256738, 2.7560352756678313e-5, -2.7640727821912852e-5, -1.4166339069117108e-5,
        1.859427387429402e-6, 4.146302183268488e-6, -2.2281295763723535e-7,
    ],
    erf_end: 6.0,
};

/// `op` on the vector `x`, if it is one of these functions and may be approximated.
pub fn approximate(rw: &mut Rewriter, op: Op, x: Value) -> Option<Value> {
    let (float, lanes) = (x.ty(rw).scalar(rw), x.ty(rw).element_count(rw)?);
    let format = match float {
        _ if !arith::fastmath(op, rw).contains(FastMath::AFN) => return None,
        Type::F32 => &SINGLE,
        Type::F64 => &DOUBLE,
        _ => return None,
    };
    let function = match op.name(rw) {
        math::Exp::NAME => Vectors::exp,
        math::Log::NAME => Vectors::log,
        math::Tanh::NAME => Vectors::tanh,
        math::Erf::NAME => Vectors::erf,
        _ => return None,
    };
    Some(function(&mut Vectors { rw, format, float, lanes }, x))
}

struct Vectors<'r, 'ir> {
    rw: &'r mut Rewriter<'ir>,
    format: &'static Format,
    float: Type,
    lanes: i64,
}

type Binary = fn(&mut Rewriter, Value, Value) -> Value;

impl Vectors<'_, '_> {
    fn number(&mut self, number: f64) -> Value {
        let scalar = arith::float(self.rw, number, self.float);
        spread(self.rw, scalar, self.lanes)
    }

    fn with(&mut self, op: Binary, x: Value, number: f64) -> Value {
        let number = self.number(number);
        op(self.rw, x, number)
    }

    fn with_integer(&mut self, op: Binary, x: Value, number: i64) -> Value {
        let scalar = arith::int(self.rw, number, self.format.integer);
        let number = spread(self.rw, scalar, self.lanes);
        op(self.rw, x, number)
    }

    fn cast(&mut self, x: Value, element: Type) -> Value {
        let ty = x.ty(self.rw).with_element(self.rw, element);
        arith::Bitcast::emit(self.rw, x, ty)
    }

    /// `a * b + c`, in one instruction where there is one.
    fn mad(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = arith::MulF::build(self.rw, a, b, FastMath::CONTRACT).result(self.rw);
        arith::AddF::build(self.rw, product, c, FastMath::CONTRACT).result(self.rw)
    }

    fn add_multiple(&mut self, sum: Value, x: Value, factor: f64) -> Value {
        let factor = self.number(factor);
        self.mad(x, factor, sum)
    }

    /// `then` where `x` compares so with `bound`.
    fn choose(&mut self, (x, predicate, bound): (Value, CmpFPredicate, f64), then: Value, otherwise: Value) -> Value {
        let bound = self.number(bound);
        let holds = arith::CmpF::build(self.rw, predicate, x, bound, FastMath::NONE).result(self.rw);
        arith::Select::emit(self.rw, holds, then, otherwise)
    }

    /// `x`, or `bound` if it compares so with it. A NaN stays.
    fn limit(&mut self, x: Value, predicate: CmpFPredicate, bound: f64) -> Value {
        let replacement = self.number(bound);
        self.choose((x, predicate, bound), replacement, x)
    }

    /// The coefficients start with the constant term.
    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let highest = self.number(coefficients[coefficients.len() - 1]);
        coefficients.iter().rev().skip(1).fold(highest, |sum, &coefficient| {
            let coefficient = self.number(coefficient);
            self.mad(sum, x, coefficient)
        })
    }

    /// Adding this rounds a small number to an integer, which is then in the low bits.
    fn rounder(&self) -> f64 {
        1.5 * 2_f64.powi(self.format.mantissa_bits as i32)
    }

    /// Two to the power of the integer in the low bits.
    fn power_of_two(&mut self, exponent: Value) -> Value {
        let biased = self.with_integer(arith::AddI::emit, exponent, self.format.bias);
        let bits = self.with_integer(arith::ShLI::emit, biased, self.format.mantissa_bits);
        self.cast(bits, self.float)
    }

    /// `(n, p)` such that `exp(x) = 2^n (1 + p)`, with `n` in the low bits.
    fn exp_parts(&mut self, x: Value) -> (Value, Value) {
        let rounder = self.number(self.rounder());
        let shifted = self.add_multiple(rounder, x, LOG2_E);
        let n = arith::SubF::emit(self.rw, shifted, rounder);
        let rest = self.format.ln2.into_iter().fold(x, |rest, part| self.add_multiple(rest, n, -part));
        let inverse_factorial = |k: usize| 1.0 / (1..=k).map(|factor| factor as f64).product::<f64>();
        let higher = self.polynomial(rest, &(2..=self.format.exp_terms).map(inverse_factorial).collect::<Vec<_>>());
        let square = arith::MulF::emit(self.rw, rest, rest);
        (self.cast(shifted, self.format.integer), self.mad(square, higher, rest))
    }

    fn exp(&mut self, x: Value) -> Value {
        let Format { bias, mantissa_bits, .. } = *self.format;
        let x = self.limit(x, CmpFPredicate::Ogt, (bias + 2) as f64 * LN_2);
        let x = self.limit(x, CmpFPredicate::Olt, -(bias + mantissa_bits + 2) as f64 * LN_2);
        let (n, p) = self.exp_parts(x);
        // In two steps, as the power alone may overflow or be subnormal.
        let half = self.with_integer(arith::ShRUI::emit, n, 1);
        let other_half = arith::SubI::emit(self.rw, n, half);
        let [first, second] = [half, other_half].map(|exponent| self.power_of_two(exponent));
        let scaled = self.mad(p, first, first);
        arith::MulF::emit(self.rw, scaled, second)
    }

    fn tanh(&mut self, x: Value) -> Value {
        let size = math::AbsF::emit(self.rw, x);
        let size = self.limit(size, CmpFPredicate::Ogt, 20.0);
        let twice = arith::AddF::emit(self.rw, size, size);
        let (n, p) = self.exp_parts(twice);
        let power = self.power_of_two(n);
        let power_less_one = self.with(arith::SubF::emit, power, 1.0);
        let exp_less_one = self.mad(p, power, power_less_one);
        let exp_and_one = self.with(arith::AddF::emit, exp_less_one, 2.0);
        let ratio = arith::DivF::emit(self.rw, exp_less_one, exp_and_one);
        math::CopySign::emit(self.rw, ratio, x)
    }

    /// With `x = 2^n (1 + f)` and `s = f / (2 + f)`, `log(1 + f) = 2 atanh(s) = f - s (f - 2 s² / 3 - 2 s⁴ / 5 - ...)`.
    fn log(&mut self, x: Value) -> Value {
        let Format { integer, bias, mantissa_bits, ln2: [high, low], log_terms, .. } = *self.format;
        let is_tiny = (x, CmpFPredicate::Olt, 2_f64.powi(1 - bias as i32));
        let enlarged = self.with(arith::MulF::emit, x, 2_f64.powi(mantissa_bits as i32));
        let normal = self.choose(is_tiny, enlarged, x);
        let [bits, start, rounder] =
            [normal, self.number(FRAC_1_SQRT_2), self.number(self.rounder())].map(|v| self.cast(v, integer));
        let above = arith::SubI::emit(self.rw, bits, start);
        let exponent = self.with_integer(arith::ShRSI::emit, above, mantissa_bits);
        let fraction = self.with_integer(arith::AndI::emit, above, (1 << mantissa_bits) - 1);
        let [mantissa, shifted] = [(fraction, start), (exponent, rounder)].map(|(bits, base)| {
            let sum = arith::AddI::emit(self.rw, bits, base);
            self.cast(sum, self.float)
        });
        let excess = [self.rounder() + mantissa_bits as f64, self.rounder()].map(|number| self.number(number));
        let excess = self.choose(is_tiny, excess[0], excess[1]);
        let n = arith::SubF::emit(self.rw, shifted, excess);

        let f = self.with(arith::SubF::emit, mantissa, 1.0);
        let divisor = self.with(arith::AddF::emit, f, 2.0);
        let s = arith::DivF::emit(self.rw, f, divisor);
        let square = arith::MulF::emit(self.rw, s, s);
        let series = self.polynomial(square, &(1..=log_terms).map(|k| 2.0 / (2 * k + 1) as f64).collect::<Vec<_>>());
        let (minus_f, small) = (arith::NegF::emit(self.rw, f), self.with(arith::MulF::emit, n, low));
        let factor = self.mad(square, series, minus_f);
        let correction = self.mad(s, factor, small);
        let near_one = arith::AddF::emit(self.rw, f, correction);
        let result = self.add_multiple(near_one, n, high);

        let special = [
            (CmpFPredicate::Oeq, f64::INFINITY, f64::INFINITY),
            (CmpFPredicate::Oeq, 0.0, f64::NEG_INFINITY),
            (CmpFPredicate::Ult, 0.0, f64::NAN),
        ];
        special.into_iter().fold(result, |result, (predicate, bound, value)| {
            let value = self.number(value);
            self.choose((x, predicate, bound), value, result)
        })
    }

    fn erf(&mut self, x: Value) -> Value {
        let size = math::AbsF::emit(self.rw, x);
        let size = self.limit(size, CmpFPredicate::Ogt, self.format.erf_end);
        let square = arith::MulF::emit(self.rw, size, size);
        let excess = self.polynomial(square, self.format.erf_near);
        let near = self.mad(size, excess, size);

        let [below, above] = [-2.0, 2.0].map(|shift| self.with(arith::AddF::emit, size, shift));
        let ratio = arith::DivF::emit(self.rw, below, above);
        let scaled = self.polynomial(ratio, self.format.erf_far);
        let exponent = arith::NegF::emit(self.rw, square);
        let (n, p) = self.exp_parts(exponent);
        let (power, one) = (self.power_of_two(n), self.number(1.0));
        let decay = self.mad(p, power, power);
        let scaled = arith::NegF::emit(self.rw, scaled);
        let far = self.mad(scaled, decay, one);
        let result = self.choose((size, CmpFPredicate::Olt, 1.0), near, far);
        math::CopySign::emit(self.rw, result, x)
    }
}
