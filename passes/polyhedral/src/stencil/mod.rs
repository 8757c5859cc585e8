//! Stencils: a time loop whose steps update grids of values from their near neighbours.
//!
//! A [`Stencil`] says what a nest does, whatever its loops, and knows of no machine. Running its stages one after
//! another, each at all its points in any order, gives what the nest gives.

mod order;
mod recognise;
mod sweeps;
pub mod tiling;

use itertools::Itertools;

use crate::isl::{Formula, Result, Term, Var};
use crate::model::{ArrayId, Statement};

pub type FieldId = usize;
pub type RegionId = usize;

pub struct Stencil {
    /// The counter of the time loop, and its values, which have no gaps. Each is a *step*.
    pub time: Var,
    pub times: Formula,
    /// The coordinates of a point, in the order of the arrays' last subscripts.
    pub grid: Vec<Var>,
    /// After this many steps the stages repeat. It is more than one where buffers take turns, as by `t mod 2`.
    pub period: usize,
    pub fields: Vec<Field>,
    pub regions: Vec<Region>,
    /// Those of one period, from the first step on.
    pub stages: Vec<Stage>,
}

/// A value for each point of the grid: an array, or one plane of it.
pub struct Field {
    pub array: ArrayId,
    /// The subscripts in front of the grid's.
    pub plane: Vec<i64>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No stage writes it.
    Constant,
    /// A period may read what the one before it wrote.
    Carried,
    /// A period reads only what it has written itself, and elements that none writes.
    Derived,
    /// A temporary that lives within a step.
    Local,
}

/// A box of points, in the steps of one phase.
pub struct Region {
    /// Over the grid and the parameters. It is empty if the time loop is.
    pub points: Formula,
    /// Which step of a period it belongs to.
    pub phase: usize,
    /// Whether it is about as large as any other along every dimension, as a boundary is not.
    pub is_bulk: bool,
}

/// A statement at all the points of a region. None of them reads what another writes.
pub struct Stage {
    /// With its subscripts and indices in terms of the grid and the time.
    pub statement: Statement,
    pub region: RegionId,
    /// One for each access of the statement.
    pub touches: Vec<Touch>,
}

#[derive(Clone)]
pub enum Touch {
    /// Of the field, at the point itself.
    Write(FieldId),
    /// The cases share out the stage's region. There are several where a subscript is clamped at an edge.
    Read(FieldId, Vec<Case>),
    /// Any other read, of an array that the nest does not write.
    Lookup,
}

/// The points of a region read the element that is `offset` from them.
#[derive(Clone)]
pub struct Case {
    pub region: RegionId,
    pub offset: Vec<i64>,
}

/// Reads that see what a field held before a period, except in the regions where that period has `written` it.
pub struct EarlyRead<'a> {
    pub case: &'a Case,
    pub written: Vec<RegionId>,
}

impl Case {
    pub fn is_here(&self) -> bool {
        self.offset.iter().all(|&by| by == 0)
    }
}

impl Stage {
    pub fn writes(&self) -> impl Iterator<Item = FieldId> {
        self.touches.iter().filter_map(|touch| if let Touch::Write(field) = touch { Some(*field) } else { None })
    }

    pub fn reads(&self) -> impl Iterator<Item = (FieldId, &Case)> {
        self.touches.iter().flat_map(|touch| match touch {
            Touch::Read(field, cases) => cases.iter().map(|case| (*field, case)).collect(),
            _ => Vec::new(),
        })
    }
}

impl Stencil {
    /// How far any stage reads from its point, along each dimension.
    pub fn radius(&self) -> Vec<i64> {
        let cases = self.stages.iter().flat_map(Stage::reads).map(|(_, case)| case).collect_vec();
        (0..self.grid.len()).map(|dim| cases.iter().map(|case| case.offset[dim].abs()).max().unwrap_or(0)).collect()
    }

    /// The regions in which some stage writes the field.
    pub fn written(&self, field: FieldId) -> Vec<RegionId> {
        let writers = self.stages.iter().filter(|stage| stage.writes().contains(&field));
        writers.map(|stage| stage.region).unique().collect()
    }

    /// The reads of a field that may see a value from before their period.
    pub fn early_reads(&self, field: FieldId) -> Vec<EarlyRead<'_>> {
        let (mut reads, mut written) = (Vec::new(), Vec::new());
        for stage in &self.stages {
            let cases = stage.reads().filter(|&(read, _)| read == field).map(|(_, case)| case);
            let is_covered = |case: &Case| case.is_here() && written.contains(&case.region);
            reads.extend(
                cases.filter(|case| !is_covered(case)).map(|case| EarlyRead { case, written: written.clone() }),
            );
            if stage.writes().contains(&field) && !written.contains(&stage.region) {
                written.push(stage.region);
            }
        }
        reads
    }

    /// The elements that a read takes from before its period.
    pub fn elements(&self, read: &EarlyRead) -> Formula {
        let all = self.shifted(&self.regions[read.case.region].points, &read.case.offset);
        read.written.iter().fold(all, |rest, &region| rest.without(&self.regions[region].points))
    }

    /// The points that are `offset` from those of `points`.
    fn shifted(&self, points: &Formula, offset: &[i64]) -> Formula {
        let moved = self.grid.iter().zip(offset).filter(|(_, by)| **by != 0);
        moved.fold(points.clone(), |points, (&var, &by)| {
            let old = Var::fresh();
            points.substitute(&[(var, old.into())]).substitute(&[(old, &Term::from(var) + -by)])
        })
    }

    /// Whether a period may read an element of the field that the period before has written.
    fn is_carried(&self, field: FieldId) -> Result<bool> {
        let written = self.written(field);
        for read in self.early_reads(field) {
            for &region in written.iter().filter(|region| !read.written.contains(region)) {
                if !(&self.elements(&read) & &self.regions[region].points).is_never()? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
