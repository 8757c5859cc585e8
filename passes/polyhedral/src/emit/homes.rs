//! Where each array is on the device.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_base::mixed::{self, Mixed};
use terrace_core::prelude::{Mapping, Type, Value};
use terrace_gpu as gpu;

use super::builder::Builder;
use super::linear::Linear;
use super::memory::{Buffer, Kind};
use super::spans::Span;
use super::statement::Target;
use crate::isl::{Result, Term, Var};
use crate::model::{ArrayId, Model, Origin, StatementId};

#[derive(Clone)]
pub struct Homes<'a> {
    pub model: &'a Model,
    /// The copies, made in front of the nests, of the invariant values that are defined inside them.
    pub invariants: &'a Mapping,
    pub arrays: FxHashMap<ArrayId, Home>,
}

#[derive(Clone)]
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

impl Builder<'_> {
    /// A new buffer in device memory, which the caller frees.
    pub fn allocate(&mut self, sizes: &[Linear], element: Type) -> Value {
        let as_mixed =
            |size: &Linear| size.as_constant().map_or_else(|| Mixed::Dynamic(self.value(size)), Mixed::Static);
        let (shape, dynamic) = mixed::split(&sizes.iter().map(as_mixed).collect_vec());
        let ty = Type::memref(&self.rw, &shape, element);
        gpu::Alloc::emit(&mut self.rw, ty, &dynamic)
    }

    /// Device memory for the `kept` dimensions of a temporary, as far as `statements` use them.
    pub fn allocate_temporary(
        &mut self,
        model: &Model,
        statements: &[StatementId],
        array: ArrayId,
        kept: &[usize],
    ) -> Result<Home> {
        let spans = self.temporary_spans(model, statements, array, kept)?;
        let dims = kept.iter().zip(&spans).map(|(&dim, span)| (dim, self.named(&span.first))).collect();
        let sizes = spans.iter().map(|span| self.length(span)).collect_vec();
        Ok(Home { memref: self.allocate(&sizes, model.arrays[array].element), dims })
    }

    /// The bytes that [`allocate_temporary`](Self::allocate_temporary) would ask for.
    pub fn temporary_bytes(
        &mut self,
        model: &Model,
        statements: &[StatementId],
        array: ArrayId,
        kept: &[usize],
    ) -> Result<Linear> {
        let spans = self.temporary_spans(model, statements, array, kept)?;
        Ok(spans.iter().fold(model.arrays[array].element_bytes.into(), |bytes, span| {
            let length = self.length(span);
            self.multiply(&bytes, &length)
        }))
    }

    fn length(&mut self, span: &Span) -> Linear {
        self.max(&(&span.end - &span.first), &0.into())
    }

    fn temporary_spans(
        &mut self,
        model: &Model,
        statements: &[StatementId],
        array: ArrayId,
        kept: &[usize],
    ) -> Result<Vec<Span>> {
        let temporary = &model.arrays[array];
        let element = Var::many(temporary.rank);
        let accesses = model.accesses(statements).filter(|(_, access)| access.array == array).collect_vec();
        let footprints = accesses.iter().map(|&(id, access)| model.footprint(id, access, &element)).collect_vec();
        let is_known = accesses.iter().all(|(_, access)| !access.opaque);
        let span = |&dim: &usize| match (&temporary.origin, dim.checked_sub(temporary.loops())) {
            (Origin::Temporary { shape, .. }, Some(own)) if !is_known => {
                Ok(Span { first: 0.into(), end: self.term(&shape[own])? })
            }
            _ => self.span(&footprints, element[dim], &element),
        };
        kept.iter().map(span).collect()
    }
}
