//! Which values a thread holds in registers, and which it gets from its neighbours.
//!
//! A thread has a patch of points in each row of the stream. It gets a point beside its patch from another lane, and
//! one above or below it through shared memory. It does so when it first needs that point, and then keeps it.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::flow::{Flow, Node, Use, VersionId, Work};
use super::{Sweeps, X, Y};
use crate::stencil::{FieldId, Role};

/// The rows and columns of a thread's points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Patch {
    pub height: i64,
    pub width: i64,
}

/// A point of a version, counted from the thread's first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    pub version: VersionId,
    pub y: i64,
    pub x: i64,
}

/// A cell arrives `first` iterations after its row is made, and is kept until `last`.
#[derive(Clone, Copy)]
pub struct Ages {
    pub first: i64,
    pub last: i64,
}

/// A row of a patch, at some age, that is passed through shared memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Passed {
    pub version: VersionId,
    pub y: i64,
    pub age: i64,
}

/// The registers of one variant of the loop.
pub struct Windows {
    pub patch: Patch,
    /// Whether it is for anywhere, and not only for tiles that are far from all boundaries.
    pub is_masked: bool,
    /// Whether each version is made.
    pub live: Vec<bool>,
    pub outputs: Vec<VersionId>,
    pub cells: BTreeMap<Cell, Ages>,
    pub passed: Vec<Passed>,
}

impl Patch {
    pub fn size(self) -> i64 {
        self.height * self.width
    }

    /// `(y, x)` of each point, row by row.
    pub fn points(self) -> impl Iterator<Item = (i64, i64)> + Clone {
        (0..self.height).cartesian_product(0..self.width)
    }

    pub fn has_column(self, x: i64) -> bool {
        (0..self.width).contains(&x)
    }

    pub fn has_row(self, y: i64) -> bool {
        (0..self.height).contains(&y)
    }
}

impl Windows {
    pub fn new(sweeps: &Sweeps, flow: &Flow, patch: Patch, is_masked: bool) -> Self {
        let is_stored = |&output: &VersionId| is_masked || sweeps.is_stored_in_bulk(flow.versions[output].field);
        let outputs = flow.outputs.iter().copied().filter(is_stored).collect();
        let (live, cells, passed) = (vec![false; flow.versions.len()], BTreeMap::new(), Vec::new());
        let mut this = Self { patch, is_masked, live, outputs, cells, passed };
        this.outputs.iter().for_each(|&output| this.live[output] = true);
        for (id, node) in flow.nodes.iter().enumerate().rev() {
            if !node.results.iter().any(|&result| this.live[result]) {
                continue;
            }
            for used in node.uses.iter().filter(|used| is_masked || used.in_bulk) {
                this.live[used.version] = true;
                for (y, x) in patch.points() {
                    this.need(
                        Cell { version: used.version, y: y + used.offset[Y], x: x + used.offset[X] },
                        flow.age(id, used),
                    );
                }
            }
        }
        for (cell, Ages { first, .. }) in this.cells.clone().into_iter().filter(|(cell, _)| !patch.has_column(cell.x)) {
            this.need(Cell { x: cell.x.rem_euclid(patch.width), ..cell }, first);
        }
        // A row arrives whole.
        let rows = this.cells.keys().filter(|cell| !patch.has_row(cell.y)).map(|cell| (cell.version, cell.y));
        for (version, y) in rows.dedup().collect_vec() {
            let row = (0..patch.width).map(|x| Cell { version, y, x });
            let age = row.clone().filter_map(|cell| Some(this.cells.get(&cell)?.first)).min().unwrap_or(0);
            let own = y.rem_euclid(patch.height);
            for cell in row {
                this.need(cell, age);
                this.need(Cell { y: own, ..cell }, (age - 1).max(0));
            }
            this.passed.push(Passed { version, y: own, age });
        }
        this.passed = this.passed.into_iter().sorted().dedup().collect();
        this
    }

    fn need(&mut self, cell: Cell, age: i64) {
        let first = if self.patch.has_row(cell.y) && self.patch.has_column(cell.x) { 0 } else { age };
        let ages = self.cells.entry(cell).or_insert(Ages { first, last: age });
        *ages = Ages { first: ages.first.min(first), last: ages.last.max(age) };
    }

    pub fn has(&self, used: &Use) -> bool {
        self.is_masked || used.in_bulk
    }

    /// The rows of a field that threads pass to those above and below.
    pub fn passed_of(&self, flow: &Flow, field: FieldId) -> impl Iterator<Item = &Passed> {
        self.passed.iter().filter(move |passed| flow.versions[passed.version].field == field)
    }

    /// The nodes that run, with their ids.
    pub fn nodes<'a>(&self, flow: &'a Flow) -> impl Iterator<Item = (usize, &'a Node)> {
        flow.nodes.iter().enumerate().filter(|(_, node)| node.results.iter().any(|&result| self.live[result]))
    }

    /// The fields that it takes from memory.
    pub fn loads(&self, sweeps: &Sweeps, flow: &Flow) -> Vec<FieldId> {
        let loaded = |work| if let Work::Load(field) = work { Some(field) } else { None };
        let fields = self.nodes(flow).filter_map(|(_, node)| loaded(node.work));
        let is_read =
            |&field: &FieldId| sweeps.stencil.fields[field].role == Role::Carried || sweeps.is_read_early(field);
        fields.filter(is_read).unique().collect()
    }

    /// What passes from one iteration to the next: each cell at each age that it has at the start of one.
    pub fn state(&self) -> impl Iterator<Item = (Cell, i64)> {
        self.cells.iter().flat_map(|(&cell, ages)| (ages.first + 1..=ages.last).map(move |age| (cell, age)))
    }

    /// After this many iterations every value is back in the register where its kind started.
    pub fn rotation(&self) -> i64 {
        self.cells.values().map(|ages| ages.last - ages.first + 1).max().unwrap_or(1)
    }
}
