//! Reads a subscript such as `i * n + j` as the element `[i, j]` of an array with rows of `n`.
//!
//! That names each element once, and so gives the right dependences, as long as `0 <= j < n`. The caller checks it.

use itertools::Itertools;

use super::indices::Index;
use crate::isl::Term;

/// How many rows' lengths an index may add to its last subscript.
const MOST_ROWS_AWAY: i64 = 4;

/// A product of a positive constant and functions of the parameters.
#[derive(Clone)]
pub struct Stride {
    scale: i64,
    factors: Vec<Term>,
}

impl Stride {
    pub fn constant(scale: i64) -> Self {
        Self { scale, factors: Vec::new() }
    }

    pub fn of(factor: Term) -> Self {
        Self { scale: 1, factors: vec![factor] }
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        Some(Self {
            scale: self.scale.checked_mul(other.scale)?,
            factors: [&self.factors[..], &other.factors].concat(),
        })
    }

    /// The terms whose product this is.
    pub fn factors(&self) -> impl Iterator<Item = Term> {
        self.factors.iter().cloned().chain([self.scale.into()])
    }

    /// The quotient, if it is affine.
    fn over(&self, inner: &Self) -> Option<Term> {
        let mut left = self.factors.clone();
        for factor in &inner.factors {
            left.swap_remove(left.iter().position(|mine| mine.same_as(factor).unwrap_or(false))?);
        }
        let scale = (self.scale % inner.scale == 0).then_some(self.scale / inner.scale)?;
        Some(left.into_iter().at_most_one().ok()?.map_or(scale.into(), |factor| &factor * scale))
    }

    fn same_as(&self, other: &Self) -> bool {
        self.factors.len() == other.factors.len() && self.scale == other.scale && self.over(other).is_some()
    }
}

/// The shape that all the subscripts of one flat array agree on.
pub struct Shape {
    /// Outermost first, and without the last, which is one.
    strides: Vec<Stride>,
    /// The length of each dimension but the outermost.
    pub rows: Vec<Term>,
}

impl Shape {
    /// `None` unless there are strides, and each is an affine multiple of the next.
    pub fn of<'a>(subscripts: impl Iterator<Item = &'a Index>) -> Option<Self> {
        let mut strides: Vec<Stride> = Vec::new();
        for (stride, _) in subscripts.flat_map(|index| &index.rows) {
            if !strides.iter().any(|known| known.same_as(stride)) {
                strides.push(stride.clone());
            }
        }
        strides.sort_by_key(|stride| std::cmp::Reverse((stride.factors.len(), stride.scale)));
        let unit = Stride::constant(1);
        let rows = strides.iter().chain([&unit]).tuple_windows().map(|(outer, inner)| outer.over(inner));
        Some(Self { rows: rows.collect::<Option<_>>()?, strides }).filter(|shape| !shape.rows.is_empty())
    }

    /// The lists of subscripts that an index may stand for, the plainest first. The others take whole rows out of the
    /// last subscript, as `i * n + j - n` needs.
    pub fn readings(&self, index: &Index) -> impl Iterator<Item = Vec<Term>> {
        let (plain, last) = (self.subscripts(index), self.rows.len());
        [0].into_iter().chain((1..=MOST_ROWS_AWAY).flat_map(|rows| [rows, -rows])).map(move |rows| {
            let mut reading = plain.clone();
            reading[last - 1] = &plain[last - 1] + rows;
            reading[last] = &plain[last] - &(&self.rows[last - 1] * rows);
            reading
        })
    }

    fn subscripts(&self, index: &Index) -> Vec<Term> {
        let along = |stride: &Stride| {
            index.rows.iter().filter(|(own, _)| own.same_as(stride)).fold(Term::from(0), |sum, (_, row)| &sum + row)
        };
        self.strides.iter().map(along).chain([index.term.clone()]).collect()
    }
}
