//! Integers that are known now, or only when the program runs, so that one formula serves for both.

use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::Comparison;

pub trait Numbers {
    type N: Clone + From<i64>;

    fn add(&mut self, a: &Self::N, b: &Self::N) -> Self::N;
    fn times(&mut self, a: &Self::N, b: &Self::N) -> Self::N;
    /// By a positive number, rounding down.
    fn over(&mut self, a: &Self::N, b: &Self::N) -> Self::N;
    fn if_below(&mut self, compared: [&Self::N; 2], then: &Self::N, otherwise: &Self::N) -> Self::N;

    fn least(&mut self, a: &Self::N, b: &Self::N) -> Self::N {
        self.if_below([a, b], a, b)
    }

    fn most(&mut self, a: &Self::N, b: &Self::N) -> Self::N {
        self.if_below([a, b], b, a)
    }

    /// How many parts of size `b` cover `a`.
    fn parts(&mut self, a: &Self::N, b: &Self::N) -> Self::N {
        let last = self.add(a, &(-1).into());
        let whole = self.over(&last, b);
        self.add(&whole, &1.into())
    }

    fn product<'a>(&mut self, factors: impl IntoIterator<Item = &'a Self::N>) -> Self::N
    where
        Self::N: 'a,
    {
        factors.into_iter().fold(1.into(), |product, factor| self.times(&product, factor))
    }
}

pub struct Known;

impl Numbers for Known {
    type N = i64;

    fn add(&mut self, a: &i64, b: &i64) -> i64 {
        a.saturating_add(*b)
    }

    fn times(&mut self, a: &i64, b: &i64) -> i64 {
        a.saturating_mul(*b)
    }

    fn over(&mut self, a: &i64, b: &i64) -> i64 {
        a.div_euclid(*b)
    }

    fn if_below(&mut self, [a, b]: [&i64; 2], then: &i64, otherwise: &i64) -> i64 {
        *if a < b { then } else { otherwise }
    }
}

impl Numbers for Builder<'_> {
    type N = Linear;

    fn add(&mut self, a: &Linear, b: &Linear) -> Linear {
        a + b
    }

    fn times(&mut self, a: &Linear, b: &Linear) -> Linear {
        self.multiply(a, b)
    }

    fn over(&mut self, a: &Linear, b: &Linear) -> Linear {
        self.divide(a, b)
    }

    fn if_below(&mut self, [a, b]: [&Linear; 2], then: &Linear, otherwise: &Linear) -> Linear {
        let is_below = self.compare(a, Comparison::Below, b);
        self.select(is_below, then, otherwise)
    }
}
