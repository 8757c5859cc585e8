//! From loads and stores to accesses: which array, through which views, and which element.

use itertools::Itertools;
use terrace_affine::{self as affine, AffineAccess};
use terrace_base::memref;
use terrace_base::mixed::Mixed;
use terrace_core::prelude::{AffineMap, Ir, Loc, Op, Rewriter, Type, Value};

use super::delinearize::Shape;
use super::extract::{Context, Extractor};
use super::indices::Index;
use super::{Access, Array, ArrayId, Origin};
use crate::isl::{Formula, Term};
use crate::refusal::{Refusal, Result};

/// A load or a store of one element.
#[derive(Clone, Copy)]
pub struct MemoryOp {
    pub op: Op,
    pub memref: Value,
    pub writes: bool,
}

impl MemoryOp {
    pub fn of(op: Op, ir: &Ir) -> Option<Self> {
        let writes = op.is::<affine::Store>(ir) || op.is::<memref::Store>(ir);
        let reads = op.is::<affine::Load>(ir) || op.is::<memref::Load>(ir);
        (reads || writes).then(|| Self { op, memref: op.operand(ir, usize::from(writes)), writes })
    }

    pub fn stored(self, ir: &Ir) -> Option<Value> {
        self.writes.then(|| self.op.operand(ir, 0))
    }

    /// The indices, or else a map and its operands.
    pub fn indices(self, ir: &Ir) -> (Option<AffineMap>, &[Value]) {
        let map = self.op.interface::<dyn AffineAccess>(ir).map(|access| access.subscripts(ir).map);
        (map, &self.op.operands(ir)[1 + usize::from(self.writes)..])
    }

    pub fn emit_indices(self, rw: &mut Rewriter) -> Vec<Value> {
        let (map, operands) = self.indices(rw);
        let operands = operands.to_vec();
        match map {
            Some(map) => affine::expand(rw, map, &operands),
            None => operands,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Memory {
    Memref(Value),
    Temporary(ArrayId),
}

/// An access whose array is not settled yet, as that takes all the nest's accesses to the memref.
#[derive(Clone)]
pub struct Draft {
    pub memory: Memory,
    pub writes: bool,
    /// For a temporary, the counters of the loops around its declaration come first.
    pub indices: Vec<Option<Index>>,
    pub opaque: bool,
    pub loc: Loc,
}

impl Draft {
    pub fn subscripts(&self) -> Vec<Option<Term>> {
        self.indices.iter().map(|index| index.as_ref().filter(|i| i.rows.is_empty()).map(|i| i.term.clone())).collect()
    }
}

/// The size of an element type that kernels can load and store.
pub fn element_bytes(ty: Type, ir: &Ir, loc: Loc) -> Result<i64> {
    match ty.bit_width(ir) {
        Some(bits @ (1 | 8 | 16 | 32 | 64)) => Ok(bits.div_ceil(8).into()),
        _ => Err(Refusal::new("it keeps values of a type that kernels cannot store").note(loc, "here")),
    }
}

impl Extractor<'_> {
    /// The access to the element of `source` at `indices`.
    pub(super) fn draft(
        &mut self,
        at: &Context,
        source: Value,
        indices: Vec<Option<Index>>,
        writes: bool,
        loc: Loc,
    ) -> Result<Draft> {
        let (mut source, mut indices) = (source, indices);
        while let Some((inner, composed)) = self.through_view(source, &indices) {
            (source, indices) = (inner, composed.into_iter().map(Some).collect());
        }
        let memory = match self.temporaries.get(&source) {
            Some(&array) => Memory::Temporary(array),
            None if self.indices.is_invariant(source) => Memory::Memref(source),
            None => {
                return Err(
                    Refusal::new("it uses a memref that changes from one iteration to the next").note(loc, "here")
                );
            }
        };
        let mut checked = self.expansion(at, memory);
        for index in indices {
            checked.push(match index {
                Some(mut index) if self.assume_not(at, &index.wraps)? => {
                    // Cases that the domain rules out would hide that the subscript is plainly affine.
                    if index.term.pieces()? > 1 {
                        index.term = index.term.given(&at.domain);
                    }
                    Some(index)
                }
                _ => None,
            });
        }
        Ok(Draft { memory, writes, indices: checked, opaque: false, loc })
    }

    /// The subscripts that pick a temporary's copy for this iteration.
    pub(super) fn expansion(&self, at: &Context, memory: Memory) -> Vec<Option<Index>> {
        let loops = if let Memory::Temporary(array) = memory { self.indices.model.arrays[array].loops() } else { 0 };
        at.iterators[..loops].iter().map(|&counter| Some(Index::new(counter.into(), false))).collect()
    }

    /// The memref that `view` is a view of, and the element's indices there, if they are affine.
    ///
    /// An invariant view at a dynamic offset is better left as an array of its own: whether it overlaps another is then
    /// tested at run time, where here it would have to be assumed.
    fn through_view(&mut self, view: Value, indices: &[Option<Index>]) -> Option<(Value, Vec<Index>)> {
        let (ir, indices) = (self.indices.ir, indices.iter().cloned().collect::<Option<Vec<_>>>()?);
        let op = view.def_op(ir)?;
        let (source, composed) = if let Some(cast) = op.cast::<memref::Cast>(ir) {
            (cast.source(ir), indices)
        } else if let Some(transpose) = op.cast::<memref::Transpose>(ir) {
            let by_source_dim = transpose.source_dims(ir).into_iter().zip(indices).sorted_by_key(|&(dim, _)| dim);
            (transpose.source(ir), by_source_dim.map(|(_, index)| index).collect())
        } else {
            let subview = op.cast::<memref::SubView>(ir)?;
            let (offsets, strides) = (subview.mixed_offsets(ir), subview.mixed_strides(ir));
            if self.indices.is_invariant(view) && offsets.iter().any(|offset| offset.constant(ir).is_none()) {
                return None;
            }
            let mut composed =
                offsets.into_iter().map(|offset| self.indices.of_mixed(offset)).collect::<Option<Vec<_>>>()?;
            for (dim, index) in subview.kept_dims(ir)?.into_iter().zip(indices) {
                let stride = Mixed::Static(strides[dim].constant(ir)?);
                composed[dim] = composed[dim].add(&index.multiply(&self.indices.of_mixed(stride)?)?)?;
            }
            (subview.source(ir), composed)
        };
        let is_ranked = source.ty(ir).as_memref(ir).is_some();
        (is_ranked && composed.iter().all(|index| index.rows.is_empty())).then_some((source, composed))
    }

    /// Settles the array of all the accesses to one memref, and gives their subscripts.
    pub(super) fn settle(&mut self, source: Value, drafts: &[(&Context, &Draft)]) -> Result<Vec<Access>> {
        let (ir, loc) = (self.indices.ir, drafts[0].1.loc);
        let ty = memref::type_of(source, ir);
        if ty.space.is_some() || ty.strided(ir).is_none() {
            return Err(Refusal::new("it uses a memref in another memory space, or without strides").note(loc, "here"));
        }
        let (origin, subscripts) = match self.as_rows(source, drafts)? {
            Some((origin, subscripts)) => {
                (origin, subscripts.into_iter().map(|s| s.into_iter().map(Some).collect()).collect())
            }
            None => {
                let origin = Origin::Memref { memref: source, shape: ty.shape.clone(), row_major: ty.layout.is_none() };
                (origin, drafts.iter().map(|(_, draft)| draft.subscripts()).collect_vec())
            }
        };
        let model = &mut *self.indices.model;
        let known = model
            .views
            .get(&source)
            .into_iter()
            .flatten()
            .find(|&&known| same_view(&model.arrays[known].origin, &origin));
        let array = match known {
            Some(&known) => known,
            None => {
                let element_bytes = element_bytes(ty.element, ir, loc)?;
                let array = Array {
                    element: ty.element,
                    element_bytes,
                    rank: subscripts[0].len(),
                    origin,
                    loc: source.loc(ir),
                };
                let array = model.add_array(array);
                model.views.entry(source).or_default().push(array);
                array
            }
        };
        Ok(drafts.iter().zip(subscripts).map(|((_, draft), subscripts)| draft.settled(array, subscripts)).collect())
    }

    /// A one-dimensional memref as an array of rows, if all its subscripts can be read that way.
    fn as_rows(&mut self, source: Value, drafts: &[(&Context, &Draft)]) -> Result<Option<(Origin, Vec<Vec<Term>>)>> {
        let flat = drafts
            .iter()
            .map(|(_, draft)| draft.indices.iter().exactly_one().ok()?.as_ref())
            .collect::<Option<Vec<_>>>();
        let Some(flat) = flat.filter(|_| memref::type_of(source, self.indices.ir).layout.is_none()) else {
            return Ok(None);
        };
        let Some(shape) = Shape::of(flat.iter().copied()) else { return Ok(None) };
        let (invalid_before, mut subscripts) = (self.invalid.clone(), Vec::new());
        'accesses: for ((at, _), index) in drafts.iter().zip(&flat) {
            for reading in shape.readings(index) {
                let in_row =
                    |(subscript, length): (&Term, &Term)| &Term::from(0).at_most(subscript) & &subscript.below(length);
                let inside = &Formula::all(reading[1..].iter().zip(&shape.rows).map(in_row))
                    & &Term::from(0).at_most(&reading[0]);
                if self.assume_not(at, &Formula::always().without(&inside))? {
                    subscripts.push(reading);
                    continue 'accesses;
                }
            }
            self.invalid = invalid_before;
            return Ok(None);
        }
        let bits = flat.iter().filter_map(|index| index.extended_from).min().unwrap_or(64);
        Ok(Some((Origin::Flat { memref: source, rows: shape.rows, bits }, subscripts)))
    }
}

impl Draft {
    pub fn settled(&self, array: ArrayId, subscripts: Vec<Option<Term>>) -> Access {
        let opaque = self.opaque || subscripts.iter().any(Option::is_none);
        Access { array, writes: self.writes, subscripts, opaque, only: None, loc: self.loc }
    }
}

fn same_view(a: &Origin, b: &Origin) -> bool {
    match (a, b) {
        (Origin::Flat { rows: mine, bits, .. }, Origin::Flat { rows: theirs, bits: their_bits, .. }) => {
            bits == their_bits
                && mine.len() == theirs.len()
                && mine.iter().zip(theirs).all(|(a, b)| a.same_as(b).unwrap_or(false))
        }
        _ => matches!((a, b), (Origin::Memref { .. }, Origin::Memref { .. })),
    }
}
