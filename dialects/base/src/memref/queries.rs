//! What a memref knows about itself.

use super::syntax::SAME_TYPES;
use super::{Alloc, Alloca, Cast, SubView, type_of};
use crate::mixed::{self, Mixed};
use crate::{check, ensure};
use terrace_core::prelude::*;

/// How many casts are looked through for a size. In unreachable code they can form a cycle.
const MAX_CASTS: usize = 16;

/// The size of dimension `index`, which must be less than the rank.
#[op("memref.dim", traits(NoEffects), implements(ConditionallySpeculatable), verify = verify_dim, fold = fold_dim,
     patterns(super::bypass_casts), result_name = "dim", format = "attr-dict $source `,` $index `:` type($source)")]
pub struct Dim {
    source: Operand<AnyMemRef>,
    index: Operand<Index>,
    result: Def<Index>,
}

impl Dim {
    /// The dimension, if it is a constant that is known to be less than the rank.
    pub fn dimension(self, ir: &Ir) -> Option<usize> {
        let rank = self.source(ir).ty(ir).shape(ir)?.len();
        usize::try_from(self.index(ir).constant_int(ir)?).ok().filter(|&dimension| dimension < rank)
    }

    /// The size, if the type of the memref or the op that made it tells.
    pub fn known_size(self, ir: &Ir) -> Option<Mixed> {
        let dimension = self.dimension(ir)?;
        self.sources(ir).find_map(|memref| known_size(memref, dimension, ir))
    }

    /// The source, and then the memrefs that it was cast from.
    pub fn sources(self, ir: &Ir) -> impl Iterator<Item = Value> {
        let uncast = |memref: &Value| Some(memref.defined_by::<Cast>(ir)?.source(ir));
        std::iter::successors(Some(self.source(ir)), uncast).take(MAX_CASTS)
    }
}

impl ConditionallySpeculatable for Dim {
    fn can_speculate(&self, ir: &Ir) -> bool {
        self.dimension(ir).is_some()
    }
}

fn verify_dim(op: Dim, ir: &Ir) -> Result<()> {
    ensure!(op, ir, op.source(ir).ty(ir).shape(ir) != Some(&[]), "needs a memref that has a dimension");
    Ok(())
}

fn fold_dim(op: Dim, ir: &Ir) -> Option<Folded> {
    Some(match op.known_size(ir)? {
        Mixed::Static(size) => Attr::index(ir, size).into(),
        Mixed::Dynamic(size) => size.into(),
    })
}

pub fn known_size(memref: Value, dimension: usize, ir: &Ir) -> Option<Mixed> {
    let shape = memref.ty(ir).shape(ir)?;
    if *shape.get(dimension)? != DYNAMIC {
        return Some(Mixed::Static(shape[dimension]));
    }
    let op = memref.def_op(ir)?;
    let sizes = if op.is::<Alloc>(ir) || op.is::<Alloca>(ir) {
        mixed::merge(shape, op.operands(ir))
    } else if let Some(view) = op.cast::<super::View>(ir) {
        mixed::merge(shape, view.sizes(ir))
    } else {
        // Only dimensions of static size 1 are left out, so the dynamic sizes are all there.
        mixed::merge(shape, op.cast::<SubView>(ir)?.sizes(ir))
    };
    sizes.get(dimension).copied()
}

/// The number of dimensions.
#[op("memref.rank", traits(Pure), fold = fold_rank, format = "$memref attr-dict `:` type($memref)")]
pub struct Rank {
    memref: Operand<AnyMemRef>,
    result: Def<Index>,
}

fn fold_rank(op: Rank, ir: &Ir) -> Option<Folded> {
    Some(Attr::index(ir, op.memref(ir).ty(ir).shape(ir)?.len() as i64).into())
}

/// The address of the buffer, before the memref's offset is added.
#[op(
    "memref.extract_aligned_pointer_as_index",
    traits(Pure),
    result_name = "intptr",
    format = "$source `:` type($source) `->` type($result) attr-dict"
)]
pub struct ExtractAlignedPointerAsIndex {
    source: Operand<AnyMemRef>,
    result: Def<Index>,
}

/// The buffer behind a memref, and then its offset, its sizes and its strides.
#[op("memref.extract_strided_metadata", traits(Pure), implements(ViewLike), verify = verify_metadata,
     format = "$source `:` type($source) `->` type(results) attr-dict")]
pub struct ExtractStridedMetadata {
    source: Operand<StridedMemRef>,
    base_buffer: Def<MemRef>,
    offset: Def<Index>,
    /// The sizes, and then as many strides.
    extents: Defs<Index>,
}

impl ExtractStridedMetadata {
    /// Inserts the op with the results that suit `source`.
    pub fn of(rw: &mut Rewriter, source: Value) -> ExtractStridedMetadata {
        let extents = vec![Type::INDEX; 2 * type_of(source, rw).rank()];
        ExtractStridedMetadata::build(rw, source, base_type(source, rw), &extents)
    }

    pub fn sizes(self, ir: &Ir) -> &[Value] {
        let extents = self.extents(ir);
        &extents[..extents.len() / 2]
    }

    pub fn strides(self, ir: &Ir) -> &[Value] {
        &self.extents(ir)[self.sizes(ir).len()..]
    }
}

fn base_type(source: Value, ir: &Ir) -> Type {
    MemRefType { shape: Vec::new(), layout: None, ..*type_of(source, ir) }.intern(ir)
}

fn verify_metadata(op: ExtractStridedMetadata, ir: &Ir) -> Result<()> {
    check::types(*op, ir, "a base buffer", &[op.base_buffer(ir)], &[base_type(op.source(ir), ir)])?;
    check::count(*op, ir, "sizes and strides", op.extents(ir).len(), 2 * type_of(op.source(ir), ir).rank())
}

/// The same memref, with the promise that its first element lies at a multiple of `alignment` bytes.
#[op("memref.assume_alignment", traits(NoEffects), implements(ViewLike), verify = verify_assume_alignment,
     result_name = "assume_align", format = "$memref `,` $alignment attr-dict `:` type($memref)")]
pub struct AssumeAlignment<T: MemRef> {
    memref: Operand<T>,
    alignment: Prop<I32Attr>,
    result: Def<T>,
}

fn verify_assume_alignment(op: AssumeAlignment, ir: &Ir) -> Result<()> {
    check::alignment(*op, ir, Some(op.alignment(ir)))
}

/// The same memrefs, with the promise that no two of them overlap.
#[op("memref.distinct_objects", traits(NoEffects), verify = verify_distinct_objects,
     format = "$memrefs attr-dict `:` custom<SAME_TYPES>(type($memrefs), type($outputs))")]
pub struct DistinctObjects {
    memrefs: Operands<MemRef>,
    outputs: Defs<MemRef>,
}

fn verify_distinct_objects(op: DistinctObjects, ir: &Ir) -> Result<()> {
    ensure!(op, ir, !op.memrefs(ir).is_empty(), "needs at least one operand");
    check::types(*op, ir, "results", op.outputs(ir), &op.operand_types(ir))
}
