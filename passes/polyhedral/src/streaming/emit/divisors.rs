//! The GPU takes a hundred instructions to divide, so the host works out a reciprocal of what is not constant.

use terrace_base::{arith, math};
use terrace_core::prelude::{Type, Value};

use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::Comparison;
use crate::streaming::shape::NARROW;

pub struct Divisor {
    value: Linear,
    method: Method,
}

enum Method {
    /// LLVM finds its own reciprocal, for dividends of this type.
    Constant(Type),
    /// `2^(31 + shift) / value`, rounded up, which is exact for narrow dividends. Both are `i32`.
    Narrow { reciprocal: Value, shift: Value },
    /// `2^64 / value`, rounded down, which makes a quotient right or one too small.
    Wide { reciprocal: Value },
}

impl Divisor {
    /// To be called on the host. If it `is_narrow`, only dividends up to [`NARROW`] give results that mean anything.
    pub fn new(b: &mut Builder, size: &Linear, is_narrow: bool) -> Self {
        let value = b.max(size, &1.into());
        let value = if is_narrow { b.min(&value, &NARROW.into()) } else { value };
        if value.as_constant().is_some() {
            return Self { value, method: Method::Constant(if is_narrow { Type::I32 } else { Type::I64 }) };
        }
        let divisor = b.value_as(&value, Type::I64);
        let rw = &mut b.rw;
        let [all_ones, one, bits, scale] = [-1, 1, 64, NARROW + 1].map(|number| arith::int(rw, number, Type::I64));
        if !is_narrow {
            return Self { value, method: Method::Wide { reciprocal: arith::DivUI::emit(rw, all_ones, divisor) } };
        }
        let below = arith::SubI::emit(rw, divisor, one);
        let zeros = math::CountLeadingZeros::emit(rw, below);
        let shift = arith::SubI::emit(rw, bits, zeros);
        let power = arith::ShLI::emit(rw, scale, shift);
        let reciprocal = arith::CeilDivUI::emit(rw, power, divisor);
        let [reciprocal, shift] = [reciprocal, shift].map(|wide| arith::TruncI::emit(rw, wide, Type::I32));
        Self { value, method: Method::Narrow { reciprocal, shift } }
    }

    /// The quotient and the remainder of a number that is not negative.
    pub fn divide(&self, b: &mut Builder, dividend: &Linear) -> (Linear, Linear) {
        let ty = match self.method {
            Method::Constant(ty) => ty,
            Method::Narrow { .. } => Type::I32,
            Method::Wide { .. } => Type::I64,
        };
        let [number, divisor] = [dividend, &self.value].map(|index| b.value_as(index, ty));
        let rw = &mut b.rw;
        let quotient = match self.method {
            Method::Constant(_) => arith::DivUI::emit(rw, number, divisor),
            Method::Narrow { reciprocal, shift } => {
                let twice = arith::AddI::emit(rw, number, number);
                let high = arith::MulUIExtended::build(rw, twice, reciprocal).high(rw);
                arith::ShRUI::emit(rw, high, shift)
            }
            Method::Wide { reciprocal } => arith::MulUIExtended::build(rw, number, reciprocal).high(rw),
        };
        let multiple = arith::MulI::emit(rw, quotient, divisor);
        let rest = arith::SubI::emit(rw, number, multiple);
        let [quotient, rest] = [quotient, rest].map(|x| Linear::of(arith::IndexCastUI::emit(rw, x, Type::INDEX)));
        if !matches!(self.method, Method::Wide { .. }) {
            return (quotient, rest);
        }
        let is_short = b.compare(&self.value, Comparison::AtMost, &rest);
        (b.select(is_short, &(&quotient + 1), &quotient), b.select(is_short, &(&rest - &self.value), &rest))
    }
}
