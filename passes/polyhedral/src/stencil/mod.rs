//! Stencils: a time loop whose steps update grids of values from their near neighbours.
//!
//! A [`Stencil`] says what a nest does, whatever its loops, and knows of no machine. Running its stages one after
//! another, each at all its points in any order, gives what the nest gives.

mod gaps;
mod order;
mod parts;
mod recognise;
mod sweeps;
pub mod tiling;
mod torus;

use itertools::{Itertools, izip};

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
    /// For each dimension whose ends are neighbours, its length. It starts at zero.
    pub wraps: Vec<Option<Term>>,
    /// The parameters for which all this holds. They leave out only tiny grids that wrap.
    pub assumed: Formula,
    /// After this many steps the stages repeat. It is more than one where buffers take turns, as by `t mod 2`.
    pub period: usize,
    pub fields: Vec<Field>,
    pub regions: Vec<Region>,
    /// Those of one period, from the first step on.
    pub stages: Vec<Stage>,
}

/// A value for each point of the grid: an array, or one plane or component of it.
#[derive(Clone)]
pub struct Field {
    pub array: ArrayId,
    /// The subscripts in front of the grid's, and the one behind them if there is one.
    pub plane: Vec<i64>,
    pub component: Option<i64>,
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
#[derive(Clone)]
pub struct Region {
    /// Over the grid and the parameters. It is empty if the time loop is.
    pub points: Formula,
    /// Which step of a period it belongs to.
    pub phase: usize,
    /// Whether it is about as large as any other along every dimension, as a boundary is not.
    pub is_bulk: bool,
}

/// A statement at all the points of a region. None of them reads what another writes.
#[derive(Clone)]
pub struct Stage {
    /// With its subscripts and indices in terms of the grid and the time.
    pub statement: Statement,
    pub region: RegionId,
    /// The points that it has, if only some of the region's, as on a checkerboard.
    pub only: Option<Formula>,
    /// One for each access of the statement. With `only`, a read of each field that it writes follows, for the others.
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
    /// The counter of the outermost loop around it within a step.
    pub fn nest(&self) -> Option<Var> {
        self.statement.iterators.get(1).copied()
    }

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

    /// The points of a stage that are in a region.
    fn points(&self, stage: &Stage, region: RegionId) -> Formula {
        let all = &self.regions[region].points;
        stage.only.as_ref().map_or_else(|| all.clone(), |only| all & only)
    }

    /// The points that are `offset` from those of `points`.
    fn shifted(&self, points: &Formula, offset: &[i64]) -> Formula {
        let moved = izip!(&self.grid, &self.wraps, offset).filter(|(.., by)| **by != 0);
        moved.fold(points.clone(), |points, (&var, length, &by)| {
            let (old, from) = (Var::fresh(), &Term::from(var) + -by);
            let points = points.substitute(&[(var, old.into())]);
            match length {
                None => points.substitute(&[(old, from)]),
                Some(length) => {
                    let around = &from + &(length * by.signum());
                    let both = &points.substitute(&[(old, from)]) | &points.substitute(&[(old, around)]);
                    &both & &torus::is_on(&var.into(), length)
                }
            }
        })
    }

    /// Tells the roles of the fields in memory from the stages.
    fn find_roles(&mut self) -> Result<()> {
        for field in 0..self.fields.len() {
            self.fields[field].role = match self.fields[field].role {
                Role::Local => Role::Local,
                _ if self.written(field).is_empty() => Role::Constant,
                _ if self.is_carried(field)? => Role::Carried,
                _ => Role::Derived,
            };
        }
        Ok(())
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
