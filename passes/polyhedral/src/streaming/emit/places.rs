//! From a thread's place in the grid to the coordinates of its rows or its columns.

use itertools::Itertools;

use super::divisors::Divisor;
use super::geometry::Range;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Var};
use crate::kernel::device::WARP;

/// One row or one column of a thread.
#[derive(Clone)]
pub struct Place {
    pub coordinates: Vec<(Var, Linear)>,
    /// Whether it exists.
    pub is_valid: Truth,
    /// Its number among all rows or columns, and among those of the block.
    pub index: Linear,
    pub offset: Linear,
}

impl Place {
    /// The place on a side that nothing follows.
    pub fn only() -> Self {
        Self { coordinates: Vec::new(), is_valid: Truth::Known(true), index: 0.into(), offset: 0.into() }
    }
}

/// The rows or the columns, counted in runs of neighbours along the last axis, whose extent is a multiple of that.
pub struct Side {
    ranges: Vec<Range>,
    run: i64,
    runs: Linear,
    /// For each axis but the first.
    divisors: Vec<Divisor>,
}

/// The threads that share out a block's part of a side, and one of them.
#[derive(Clone)]
pub struct Lane {
    pub number: Linear,
    pub count: Linear,
    /// Whether they are sure to be whole warps.
    pub are_warps: bool,
}

impl Lane {
    pub fn is_first(&self, b: &mut Builder) -> Truth {
        b.compare(&self.number, Comparison::Equal, &0.into())
    }

    pub fn outnumber(&self, b: &mut Builder, count: i64) -> Truth {
        match b.greatest_of(&self.count) {
            _ if self.are_warps && count < WARP => Truth::Known(true),
            Some(most) if most <= count => Truth::Known(false),
            _ => b.compare(&count.into(), Comparison::Below, &self.count),
        }
    }
}

impl Side {
    /// To be called on the host. The side `is_narrow` if its places can be counted in 31 bits.
    pub fn new(b: &mut Builder, ranges: &[Range], run: i64, is_narrow: bool) -> Self {
        let mut sizes = ranges.iter().map(|range| range.extent.clone()).collect_vec();
        if let Some(last) = sizes.last_mut() {
            *last = b.divide(last, &run.into());
        }
        let runs = b.product(&sizes);
        let divisors = sizes.iter().skip(1).map(|size| Divisor::new(b, size, is_narrow)).collect();
        Self { ranges: ranges.to_vec(), run, runs, divisors }
    }

    /// The `count` places of a lane in the part with this number. Neighbouring lanes have neighbouring runs.
    pub fn places(&self, b: &mut Builder, part: &Linear, lane: &Lane, count: i64) -> Vec<Place> {
        let repeats = count / self.run;
        let start = &b.multiply(part, &lane.count) * repeats;
        let sizes = self.runs.as_constant().zip(lane.count.as_constant());
        let is_whole = sizes.is_some_and(|(runs, lanes)| runs > 0 && runs % (lanes * repeats) == 0);
        // A warp's runs are next to each other, which leaves constants between the addresses of a thread.
        let (first, step) = if lane.are_warps {
            let [warp, within] = [Builder::divide, Builder::modulo].map(|split| split(b, &lane.number, &WARP.into()));
            (&(&warp * (WARP * repeats)) + &within, WARP.into())
        } else {
            (lane.number.clone(), lane.count.clone())
        };
        let mut places = Vec::new();
        for repeat in 0..repeats {
            let offset = &(&step * repeat) + &first;
            let number = &start + &offset;
            let is_valid =
                if is_whole { Truth::Known(true) } else { b.compare(&number, Comparison::Below, &self.runs) };
            let mut digits = vec![number.clone(); self.ranges.len()];
            for (axis, divisor) in self.divisors.iter().enumerate().rev() {
                (digits[axis], digits[axis + 1]) = divisor.divide(b, &digits[axis + 1]);
            }
            for within in 0..self.run {
                let element = |runs: &Linear| &(runs * self.run) + within;
                let coordinates = self.ranges.iter().zip(&digits).enumerate().map(|(axis, (range, digit))| {
                    (range.var, &range.first + &if axis + 1 == digits.len() { element(digit) } else { digit.clone() })
                });
                let (index, offset) = (element(&number), element(&offset));
                places.push(Place { coordinates: coordinates.collect(), is_valid, index, offset });
            }
        }
        places
    }
}
