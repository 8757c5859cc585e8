//! Where each array is on the device.

use rustc_hash::FxHashMap;
use terrace_core::prelude::{Mapping, Value};

use super::memory::{Buffer, Kind};
use super::statement::Target;
use crate::isl::{Result, Term};
use crate::model::{ArrayId, Model};

pub struct Homes<'a> {
    pub model: &'a Model,
    /// The copies, made in front of the nests, of the invariant values that are defined inside them.
    pub invariants: &'a Mapping,
    pub arrays: FxHashMap<ArrayId, Home>,
}

pub struct Home {
    pub memref: Value,
    /// For each of its dimensions, the array's, and the subscript that is at index zero.
    pub dims: Vec<(usize, Term)>,
}

impl Home {
    /// A memref that is indexed just as its array is.
    pub fn whole(memref: Value, rank: usize) -> Self {
        Self { memref, dims: (0..rank).map(|dim| (dim, 0.into())).collect() }
    }
}

impl Homes<'_> {
    pub fn memref(&self, array: ArrayId) -> Value {
        self.arrays[&array].memref
    }

    /// The element with these subscripts, in an array whose rows are known to have this alignment.
    pub fn target(&self, array: ArrayId, subscripts: &[Option<Term>], alignment: i64) -> Result<Target> {
        let home = &self.arrays[&array];
        let indices: Vec<_> = home.dims.iter().map(|(dim, first)| Some(subscripts[*dim].as_ref()? - first)).collect();
        Target::new(Buffer { memref: home.memref, alignment, kind: Kind::Plain }, false, &indices)
    }
}
