//! Floating-point formats, and rounding into them.

use half::{bf16, f16};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Bits, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Downward,
    Upward,
    TowardZero,
    NearestAway,
}

/// Evaluates `$body` with `$format` naming the software float type of `$scalar`.
macro_rules! in_software {
    ($scalar:expr, $format:ident => $body:expr) => {
        match $scalar {
            Scalar::F16 => in_software!(@ Half, $format, $body),
            Scalar::BF16 => in_software!(@ BFloat, $format, $body),
            Scalar::F32 => in_software!(@ Single, $format, $body),
            Scalar::F64 | Scalar::Int(_) => in_software!(@ Double, $format, $body),
        }
    };
    (@ $ty:ty, $format:ident, $body:expr) => {{
        type $format = $ty;
        let result: rustc_apfloat::StatusAnd<$format> = $body;
        result.value.to_bits()
    }};
}

impl Scalar {
    /// The exact value of a float of this type.
    #[inline(always)]
    pub fn to_f64(self, bits: Bits) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f32().into(),
            Self::BF16 => bf16::from_bits(bits as u16).to_f32().into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 | Self::Int(_) => f64::from_bits(bits as u64),
        }
    }

    /// The float of this type that is nearest to `value`.
    #[inline(always)]
    pub fn from_f64(self, value: f64) -> Bits {
        let fits_f32 = f64::from(value as f32) == value;
        match self {
            Self::F16 | Self::BF16 if !fits_f32 => self.round(value, Rounding::NearestEven),
            _ => self.narrow(value),
        }
    }

    /// Rounds by way of f32. For the results of `+ - * /` and `sqrt` that equals rounding once,
    /// because each format on the way has over twice the precision of the next.
    #[inline(always)]
    pub(super) fn narrow(self, value: f64) -> Bits {
        match self {
            Self::F16 => f16::from_f32(value as f32).to_bits().into(),
            Self::BF16 => bf16::from_f32(value as f32).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 | Self::Int(_) => value.to_bits().into(),
        }
    }

    pub(super) fn round(self, value: f64, rounding: Rounding) -> Bits {
        let mode = match rounding {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::Downward => Round::TowardNegative,
            Rounding::Upward => Round::TowardPositive,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::NearestAway => Round::NearestTiesToAway,
        };
        in_software!(self, Format => Double::from_bits(value.to_bits().into()).convert_r(mode, &mut false))
    }

    /// The float nearest to an integer, rounded once.
    #[inline(always)]
    pub(super) fn nearest(self, negative: bool, magnitude: u128) -> Bits {
        let rounded = if magnitude < 1 << f64::MANTISSA_DIGITS {
            self.from_f64(magnitude as i64 as f64)
        } else {
            in_software!(self, Format => Format::from_u128(magnitude))
        };
        if negative { rounded | self.sign_bit() } else { rounded }
    }

    #[inline(always)]
    pub(super) fn fused_multiply_add(self, operands: [Bits; 3]) -> Bits {
        match self {
            Self::F64 => {
                let [a, b, c] = operands.map(|bits| f64::from_bits(bits as u64));
                a.mul_add(b, c).to_bits().into()
            }
            Self::F32 => {
                let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
                a.mul_add(b, c).to_bits().into()
            }
            _ => in_software!(self, Format => {
                let [a, b, c] = operands.map(Format::from_bits);
                a.mul_add(b, c)
            }),
        }
    }

    /// Squares and multiplies, in the order and precision of the compiler run-time's `__powisf2`.
    pub(super) fn integer_power(self, base: f64, exponent: i128) -> Bits {
        let working = if self == Self::F64 { self } else { Self::F32 };
        let times = |a: f64, b: f64| working.to_f64(working.narrow(a * b));
        let power = by_squaring(base, exponent.unsigned_abs(), 1.0, times);
        self.narrow(if exponent < 0 { 1.0 / power } else { power })
    }

    pub(super) fn is_normal(self, value: f64) -> bool {
        let smallest = match self {
            Self::F16 => f16::MIN_POSITIVE.into(),
            Self::BF16 | Self::F32 => f32::MIN_POSITIVE.into(),
            Self::F64 | Self::Int(_) => f64::MIN_POSITIVE,
        };
        value.is_finite() && value.abs() >= smallest
    }
}

pub(super) fn by_squaring<T: Copy>(mut base: T, mut exponent: u128, one: T, times: impl Fn(T, T) -> T) -> T {
    let mut power = one;
    while exponent != 0 {
        if exponent & 1 == 1 {
            power = times(power, base);
        }
        base = times(base, base);
        exponent >>= 1;
    }
    power
}
