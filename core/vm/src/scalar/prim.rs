//! The primitive operations.

use std::cmp::Ordering;

use super::float::by_squaring;
use super::{Bits, FloatPredicate, IntPredicate, Rounding, Scalar, Undefined};
use crate::Libm;

/// A pure function of one to three scalars. `S` and `U` say how integers are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prim {
    AddI,
    SubI,
    MulI,
    DivS,
    DivU,
    CeilDivS,
    CeilDivU,
    FloorDivS,
    RemS,
    RemU,
    /// The remainder of `FloorDivS`.
    FloorModS,
    /// The carry out of `AddI`.
    CarryU,
    /// The upper half of the double-width product.
    MulHighS,
    MulHighU,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
    MaxS,
    MaxU,
    MinS,
    MinU,
    AbsI,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    PowI,
    CmpI(IntPredicate),
    /// The second operand if the first is 1, and the third otherwise.
    Select,

    AddF,
    SubF,
    MulF,
    DivF,
    RemF,
    NegF,
    AbsF,
    CopySign,
    /// NaN if either operand is. Here and in the next three, -0 is less than +0.
    MaximumF,
    MinimumF,
    /// The other operand if one is NaN.
    MaxNumF,
    MinNumF,
    /// The first operand, held between the second and the third.
    ClampF,
    Fma,
    Sqrt,
    Rsqrt,
    Ceil,
    Floor,
    Trunc,
    /// To the nearest integer, with halves away from zero.
    Round,
    RoundEven,
    /// A float to a signed integer power, which is read as 32 bits.
    PowFI,
    IsFinite,
    IsInf,
    IsNan,
    IsNormal,
    Libm(Libm),
    CmpF(FloatPredicate),

    /// Zero-extends, truncates or reinterprets.
    CastU,
    /// Sign-extends or truncates.
    CastS,
    /// From one float type to another.
    CastF(Rounding),
    SToF,
    UToF,
    FToS,
    FToU,
}

impl Prim {
    /// The operation behind a function of C's `math.h`, and the type it works on: `expf` is `Exp` on `F32`.
    pub fn from_c_name(name: &str) -> Option<(Self, Scalar)> {
        let double = |name: &str| match name {
            "ceil" => Some(Self::Ceil),
            "copysign" => Some(Self::CopySign),
            "fabs" => Some(Self::AbsF),
            "floor" => Some(Self::Floor),
            "fma" => Some(Self::Fma),
            "fmax" => Some(Self::MaxNumF),
            "fmin" => Some(Self::MinNumF),
            "fmod" => Some(Self::RemF),
            "nearbyint" | "rint" | "roundeven" => Some(Self::RoundEven),
            "round" => Some(Self::Round),
            "sqrt" => Some(Self::Sqrt),
            "trunc" => Some(Self::Trunc),
            _ => Libm::named(name).map(Self::Libm),
        };
        match double(name) {
            Some(prim) => Some((prim, Scalar::F64)),
            None => Some((double(name.strip_suffix('f')?)?, Scalar::F32)),
        }
    }

    /// The number of operands.
    pub fn arity(self) -> usize {
        use Prim::*;
        match self {
            Select | ClampF | Fma => 3,
            Libm(function) => function.arity(),
            AbsI | LeadingZeros | TrailingZeros | CountOnes | NegF | AbsF | Sqrt | Rsqrt | Ceil | Floor | Trunc
            | Round | RoundEven | IsFinite | IsInf | IsNan | IsNormal | CastU | CastS | CastF(_) | SToF | UToF
            | FToS | FToU => 1,
            _ => 2,
        }
    }

    /// Computes a result of type `to`. The first operand has type `from`; operands past the arity are ignored.
    #[inline(always)]
    pub fn apply(self, from: Scalar, to: Scalar, operands: [Bits; 3]) -> Result<Bits, Undefined> {
        let [a, b, c] = operands;
        // The operands as signed integers and as floats. Only what the operation uses is computed.
        let (i, j, x, y) = (from.signed(a), from.signed(b), from.to_f64(a), from.to_f64(b));
        let shift = || if b < from.width().into() { Ok(b as u32) } else { Err(Undefined::Poison) };
        let divisor = || if b == 0 { Err(Undefined::DivisionByZero) } else { Ok(b) };
        let bits = match self {
            Self::AddI => a.wrapping_add(b),
            Self::SubI => a.wrapping_sub(b),
            Self::MulI => a.wrapping_mul(b),
            Self::DivU => a / divisor()?,
            Self::RemU => a % divisor()?,
            Self::CeilDivU => a.div_ceil(divisor()?),
            Self::DivS | Self::FloorDivS | Self::CeilDivS if a == from.sign_bit() && j == -1 => {
                return Err(Undefined::DivisionOverflow);
            }
            Self::DivS | Self::FloorDivS | Self::CeilDivS | Self::RemS | Self::FloorModS => {
                self.divide(i, from.signed(divisor()?)) as Bits
            }
            Self::CarryU => (from.wrap(a.wrapping_add(b)) < a).into(),
            Self::MulHighU => high_product(from, a, b),
            Self::MulHighS => {
                let excess = |factor, other| if from.signed(factor) < 0 { other } else { 0 };
                high_product(from, a, b).wrapping_sub(excess(a, b)).wrapping_sub(excess(b, a))
            }
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a << shift()?,
            Self::ShrU => a >> shift()?,
            Self::ShrS => (i >> shift()?) as Bits,
            Self::MaxS => i.max(j) as Bits,
            Self::MinS => i.min(j) as Bits,
            Self::MaxU => a.max(b),
            Self::MinU => a.min(b),
            Self::AbsI => i.unsigned_abs(),
            Self::LeadingZeros => (a.leading_zeros() - (Bits::BITS - from.width())).into(),
            Self::TrailingZeros => a.trailing_zeros().min(from.width()).into(),
            Self::CountOnes => a.count_ones().into(),
            Self::PowI => match (i, j) {
                (0, ..0) => return Err(Undefined::DivisionByZero),
                (..=-2 | 2.., ..0) => 0,
                (_, exponent) => by_squaring(a, exponent.unsigned_abs(), 1, Bits::wrapping_mul),
            },
            Self::CmpI(predicate) => predicate.holds(from, a, b).into(),
            Self::Select if a == 1 => b,
            Self::Select => c,

            Self::AddF => to.narrow(x + y),
            Self::SubF => to.narrow(x - y),
            Self::MulF => to.narrow(x * y),
            Self::DivF => to.narrow(x / y),
            Self::RemF => to.narrow(x % y),
            Self::NegF => a ^ from.sign_bit(),
            Self::AbsF => a & !from.sign_bit(),
            Self::CopySign => a & !from.sign_bit() | b & from.sign_bit(),
            Self::MaximumF => extreme(from, a, b, Ordering::Greater, true),
            Self::MinimumF => extreme(from, a, b, Ordering::Less, true),
            Self::MaxNumF => extreme(from, a, b, Ordering::Greater, false),
            Self::MinNumF => extreme(from, a, b, Ordering::Less, false),
            Self::ClampF => extreme(from, extreme(from, a, c, Ordering::Less, true), b, Ordering::Greater, true),
            Self::Fma => from.fused_multiply_add(operands),
            Self::Sqrt => to.narrow(x.sqrt()),
            Self::Rsqrt => to.narrow(1.0 / to.to_f64(to.narrow(x.sqrt()))),
            Self::Ceil => to.narrow(x.ceil()),
            Self::Floor => to.narrow(x.floor()),
            Self::Trunc => to.narrow(x.trunc()),
            Self::Round => to.narrow(x.round()),
            Self::RoundEven => to.narrow(x.round_ties_even()),
            Self::PowFI => from.integer_power(x, Scalar::Int(32).signed(b)),
            Self::IsFinite => x.is_finite().into(),
            Self::IsInf => x.is_infinite().into(),
            Self::IsNan => x.is_nan().into(),
            Self::IsNormal => from.is_normal(x).into(),
            Self::Libm(function) if from == Scalar::F64 => to.narrow(function.double([x, y])),
            Self::Libm(function) => to.narrow(function.single([x as f32, y as f32]).into()),
            Self::CmpF(predicate) => predicate.holds(x.partial_cmp(&y)).into(),

            Self::CastU => a,
            Self::CastS => i as Bits,
            Self::CastF(Rounding::NearestEven) => to.from_f64(x),
            Self::CastF(rounding) => to.round(x, rounding),
            Self::SToF => to.nearest(i < 0, i.unsigned_abs()),
            Self::UToF => to.nearest(false, a),
            Self::FToS => {
                let limit = to.sign_bit() as f64;
                truncate_within(x, -limit..limit)? as i128 as Bits
            }
            Self::FToU => truncate_within(x, 0.0..2.0 * to.sign_bit() as f64)? as Bits,
        };
        Ok(to.wrap(bits))
    }

    #[inline(always)]
    fn divide(self, dividend: i128, divisor: i128) -> i128 {
        let quotient = match (i64::try_from(dividend), i64::try_from(divisor)) {
            (Ok(dividend), Ok(divisor)) if divisor != -1 => (dividend / divisor).into(),
            _ => dividend.wrapping_div(divisor),
        };
        let remainder = dividend.wrapping_sub(quotient.wrapping_mul(divisor));
        let rounded_up = remainder != 0 && (remainder < 0) != (divisor < 0);
        match self {
            Self::FloorDivS if rounded_up => quotient - 1,
            Self::CeilDivS if remainder != 0 && !rounded_up => quotient + 1,
            Self::FloorModS if rounded_up => remainder + divisor,
            Self::FloorModS | Self::RemS => remainder,
            _ => quotient,
        }
    }
}

fn high_product(ty: Scalar, a: Bits, b: Bits) -> Bits {
    let (low, high) = a.carrying_mul(b, 0);
    low.unbounded_shr(ty.width()) | high.unbounded_shl(Bits::BITS - ty.width())
}

/// Whichever of `a` and `b` lies further towards `side`.
#[inline(always)]
fn extreme(ty: Scalar, a: Bits, b: Bits, side: Ordering, nan_wins: bool) -> Bits {
    let (x, y) = (ty.to_f64(a), ty.to_f64(b));
    let first = if x.is_nan() || y.is_nan() { x.is_nan() == nan_wins } else { x.total_cmp(&y) == side };
    if first { a } else { b }
}

#[inline(always)]
fn truncate_within(value: f64, range: std::ops::Range<f64>) -> Result<f64, Undefined> {
    Some(value.trunc()).filter(|whole| range.contains(whole)).ok_or(Undefined::Poison)
}
