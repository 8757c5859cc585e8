//! Indices as sums, so that equal ones are seen to be equal and neighbours to be neighbours before any op is made.

use std::ops::{Add, Mul, Sub};

use itertools::{EitherOrBoth, Itertools};
use terrace_core::Value;

/// `constant + Σ factor * value`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    /// Sorted by value, and without zero factors.
    pub terms: Vec<(Value, i64)>,
    pub constant: i64,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl Linear {
    pub fn of(value: Value) -> Self {
        Self { terms: vec![(value, 1)], constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `(quotient, rest)` with `self == divisor * quotient + rest`. No factor of the rest is a multiple of the
    /// divisor, and its constant is in `0..divisor`.
    pub fn split(&self, divisor: i64) -> (Self, Self) {
        let (whole, rest): (Vec<_>, Vec<_>) = self.terms.iter().partition(|(_, factor)| factor % divisor == 0);
        let terms = whole.into_iter().map(|(value, factor)| (value, factor / divisor)).collect();
        let quotient = Self { terms, constant: self.constant.div_euclid(divisor) };
        (quotient, Self { terms: rest, constant: self.constant.rem_euclid(divisor) })
    }
}

impl Add for &Linear {
    type Output = Linear;

    fn add(self, other: Self) -> Linear {
        let merged = self.terms.iter().merge_join_by(&other.terms, |a, b| a.0.cmp(&b.0)).map(|pair| match pair {
            EitherOrBoth::Both(a, b) => (a.0, a.1.wrapping_add(b.1)),
            EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => *only,
        });
        Linear {
            terms: merged.filter(|term| term.1 != 0).collect(),
            constant: self.constant.wrapping_add(other.constant),
        }
    }
}

impl Add<i64> for &Linear {
    type Output = Linear;

    fn add(self, constant: i64) -> Linear {
        self + &Linear::from(constant)
    }
}

impl Sub for &Linear {
    type Output = Linear;

    fn sub(self, other: Self) -> Linear {
        self + &(other * -1)
    }
}

impl Mul<i64> for &Linear {
    type Output = Linear;

    fn mul(self, by: i64) -> Linear {
        let terms = self.terms.iter().map(|&(value, factor)| (value, factor.wrapping_mul(by)));
        Linear { terms: terms.filter(|term| term.1 != 0).collect(), constant: self.constant.wrapping_mul(by) }
    }
}
