//! The box of points that a fused group of statements shares, seen as rows of columns.

use itertools::Itertools;

use crate::isl::{Formula, Result, Term, Var};

/// Which sides of the space something changes along.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Level {
    pub rows: bool,
    pub columns: bool,
}

impl Level {
    pub const SCALAR: Self = Self { rows: false, columns: false };
    pub const ROW: Self = Self { rows: true, columns: false };
    pub const COLUMN: Self = Self { rows: false, columns: true };
    pub const ELEMENT: Self = Self { rows: true, columns: true };

    pub fn with(self, other: Self) -> Self {
        Self { rows: self.rows || other.rows, columns: self.columns || other.columns }
    }
}

#[derive(Clone)]
pub struct Axis {
    pub var: Var,
    /// Its values are `first..end`, which depend on no other axis.
    pub first: Term,
    pub end: Term,
    /// How many those are, if that is a constant.
    pub extent: Option<i64>,
}

impl Axis {
    pub fn new(var: Var, first: Term, end: Term) -> Result<Self> {
        let extent = (&end - &first).constant()?.map(|extent| extent.max(0));
        Ok(Self { var, first, end, extent })
    }

    /// The coordinate is in range, and at least `margin` from both ends.
    pub fn within(&self, margin: i64) -> Formula {
        &(&self.first + margin).at_most(&self.var.into()) & &Term::from(self.var).below(&(&self.end + -margin))
    }
}

/// Each side lists its axes from the outermost. Memory is contiguous along the last axis of the columns.
pub struct Space {
    pub rows: Vec<Axis>,
    pub columns: Vec<Axis>,
    /// What holds of the counters of the host's loops.
    pub known: Formula,
}

impl Space {
    pub fn axes(&self, level: Level) -> impl Iterator<Item = &Axis> {
        self.rows.iter().filter(move |_| level.rows).chain(self.columns.iter().filter(move |_| level.columns))
    }

    pub fn vars(&self, level: Level) -> Vec<Var> {
        self.axes(level).map(|axis| axis.var).collect()
    }

    /// The points of a level.
    pub fn window(&self, level: Level) -> Formula {
        Formula::all(self.axes(level).map(|axis| axis.within(0)).chain([self.known.clone()]))
    }

    /// How many points a level has, if that is a constant.
    pub fn count(&self, level: Level) -> Option<i64> {
        self.axes(level).try_fold(1, |count: i64, axis| Some(count.saturating_mul(axis.extent?)))
    }

    /// The level of something that depends on the axes which `follows`. With one row, columns are elements.
    pub fn level(&self, mut follows: impl FnMut(Var) -> Result<bool>) -> Result<Level> {
        let mut any = |axes: &[Axis]| axes.iter().map(|axis| follows(axis.var)).fold_ok(false, |a, b| a || b);
        let (rows, columns) = (any(&self.rows)?, any(&self.columns)?);
        Ok(Level { rows: rows || columns && self.rows.is_empty(), columns })
    }

    /// The axis that a scan goes along, and the level of its total, if a row has just one.
    pub fn scanned(&self) -> Option<(&Axis, Level)> {
        Some((self.columns.iter().exactly_one().ok()?, if self.rows.is_empty() { Level::SCALAR } else { Level::ROW }))
    }

    /// The points of a level that stand for some point of `points`.
    pub fn project(&self, points: &Formula, level: Level) -> Formula {
        match level {
            Level::ELEMENT => points.clone(),
            _ => points.exists(&self.vars(Level { rows: !level.rows, columns: !level.columns })),
        }
    }
}
