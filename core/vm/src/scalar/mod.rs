//! What each scalar operation computes. The interpreter and the constant folders share it.
//!
//! A value is its bit pattern, zero-extended to [`Bits`].

mod float;
mod prim;

use std::cmp::Ordering;
use std::fmt;

pub use float::Rounding;
pub use prim::Prim;

pub type Bits = u128;

/// The type of a scalar. Integers are signless, and at most [`Scalar::MAX_WIDTH`] bits wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    F16,
    BF16,
    F32,
    F64,
}

impl Scalar {
    pub const BOOL: Self = Self::Int(1);
    pub const INDEX: Self = Self::Int(64);
    pub const MAX_WIDTH: u32 = Bits::BITS;

    #[inline(always)]
    pub fn width(self) -> u32 {
        match self {
            Self::Int(width) => width,
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The size in memory.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.width().div_ceil(8).next_power_of_two() as usize
    }

    /// Drops the bits above this type's width.
    #[inline(always)]
    pub fn wrap(self, bits: Bits) -> Bits {
        bits & Bits::MAX.unbounded_shr(Bits::BITS - self.width())
    }

    /// Reads `bits` as two's complement.
    #[inline(always)]
    pub fn signed(self, bits: Bits) -> i128 {
        let spare = Bits::BITS - self.width();
        (bits.unbounded_shl(spare) as i128).unbounded_shr(spare)
    }

    #[inline(always)]
    fn sign_bit(self) -> Bits {
        (1 as Bits).unbounded_shl(self.width().wrapping_sub(1))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::BF16 => f.write_str("bf16"),
            _ => write!(f, "f{}", self.width()),
        }
    }
}

/// Why an operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    /// The result is poison: the program may go on, with any value.
    Poison,
    DivisionByZero,
    DivisionOverflow,
}

impl fmt::Display for Undefined {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Poison => "the result is poison",
            Self::DivisionByZero => "division by zero",
            Self::DivisionOverflow => "signed division overflows",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntPredicate {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl IntPredicate {
    #[inline(always)]
    fn holds(self, ty: Scalar, a: Bits, b: Bits) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Slt => ty.signed(a) < ty.signed(b),
            Self::Sle => ty.signed(a) <= ty.signed(b),
            Self::Sgt => ty.signed(a) > ty.signed(b),
            Self::Sge => ty.signed(a) >= ty.signed(b),
            Self::Ult => a < b,
            Self::Ule => a <= b,
            Self::Ugt => a > b,
            Self::Uge => a >= b,
        }
    }
}

/// `O` predicates are false when either side is NaN, and `U` predicates are true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    Uno,
    True,
}

impl FloatPredicate {
    #[inline(always)]
    fn holds(self, order: Option<Ordering>) -> bool {
        use FloatPredicate::*;
        let Some(order) = order else {
            return matches!(self, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True);
        };
        match self {
            False | Uno => false,
            Oeq | Ueq => order.is_eq(),
            Ogt | Ugt => order.is_gt(),
            Oge | Uge => order.is_ge(),
            Olt | Ult => order.is_lt(),
            Ole | Ule => order.is_le(),
            One | Une => order.is_ne(),
            Ord | True => true,
        }
    }
}
