//! Several dimensions as one index, and the stretch of it that a block has.

use itertools::Itertools;

use crate::contraction::form::Dim;
use crate::emit::Builder;
use crate::emit::Truth;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::isl::{Comparison, Result, Var};

/// A [`Dim`], as the host has worked it out.
#[derive(Clone)]
pub struct Range {
    pub var: Var,
    pub start: Linear,
    pub step: i64,
    pub count: Linear,
}

impl Range {
    pub fn of(b: &mut Builder, dim: &Dim) -> Result<Self> {
        Ok(Self { var: dim.var, start: b.term(&dim.start)?, step: dim.step, count: b.term(&dim.count)? })
    }

    /// The variable, and its value this many steps from the start.
    pub fn at(&self, offset: &Linear) -> (Var, Linear) {
        (self.var, &self.start + &(offset * self.step))
    }
}

pub fn counts(ranges: &[Range]) -> Vec<Linear> {
    ranges.iter().map(|range| range.count.clone()).collect()
}

pub fn volume(b: &mut Builder, ranges: &[Range]) -> Linear {
    b.product(&counts(ranges))
}

/// `length` values of the row-major index of some ranges, from `first` on.
pub struct Window<'a> {
    pub ranges: &'a [Range],
    pub first: Linear,
    /// How many values there are from `first` to the end. It may be more than the length.
    pub left: Linear,
    /// The offset in each range at `first`.
    origin: Vec<Linear>,
    /// For each range but the outermost.
    carries: Vec<Carry>,
}

/// Finds how often a step from the origin wraps round a range, with a small product in place of a division.
struct Carry {
    /// Counting in a range of at most the window's length, that wraps at the same place.
    origin: Linear,
    reciprocal: Linear,
    unit: i64,
}

impl<'a> Window<'a> {
    pub fn new(b: &mut Builder, ranges: &'a [Range], total: &Linear, first: Linear, length: i64) -> Self {
        let origin = b.unravel(&first, &counts(ranges));
        let carry = |(range, origin): (&Range, &Linear)| {
            // Exact for all dividends below twice the length.
            let unit = 2 * length * length;
            let period = b.min(&range.count, &length.into());
            let to_wrap = b.min(&(&range.count - origin), &period);
            Carry { origin: &period - &to_wrap, reciprocal: b.parts(&unit.into(), &period), unit }
        };
        let carries = ranges.iter().zip(&origin).skip(1).map(carry).collect();
        Self { ranges, left: total - &first, first, origin, carries }
    }

    pub fn contains(&self, b: &mut Builder, offset: &Linear) -> Truth {
        b.compare(offset, Comparison::Below, &self.left)
    }

    /// The offset in each range. Past the end, the outermost one goes on growing.
    pub fn offsets(&self, b: &mut Builder, offset: &Linear) -> Vec<Linear> {
        let (mut offsets, mut steps) = (self.origin.clone(), offset.clone());
        for (index, carry) in self.carries.iter().enumerate().rev() {
            let scaled = b.multiply(&(&carry.origin + &steps), &carry.reciprocal);
            let wraps = b.divide(&scaled, &carry.unit.into());
            let back = b.multiply(&wraps, &self.ranges[index + 1].count);
            offsets[index + 1] = &(&offsets[index + 1] + &steps) - &back;
            steps = wraps;
        }
        offsets.iter_mut().take(1).for_each(|outermost| *outermost = &*outermost + &steps);
        offsets
    }

    /// The value of each variable.
    pub fn locals(&self, b: &mut Builder, offset: &Linear) -> Vec<(Var, Linear)> {
        self.ranges.iter().zip(self.offsets(b, offset)).map(|(range, offset)| range.at(&offset)).collect_vec()
    }
}
