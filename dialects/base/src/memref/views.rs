//! Other views of the same memory: casts, windows and permutations.

use super::syntax::BARE_MAP;
use super::{FlatMemRef, space_of, type_of};
use crate::mixed::{self, Mixed, SQUARE_LIST};
use crate::{check, ensure};
use itertools::{Itertools, izip};
use terrace_core::prelude::*;

/// The types of the first operand and of the result.
fn ends(op: Op, ir: &Ir) -> (Type, Type) {
    (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir))
}

fn same_space(op: Op, ir: &Ir) -> Result<()> {
    let (from, to) = ends(op, ir);
    ensure!(op, ir, space_of(from, ir) == space_of(to, ir), "cannot change the memory space");
    Ok(())
}

pub(super) fn same_elements_and_space(op: Op, ir: &Ir) -> Result<()> {
    let (from, to) = ends(op, ir);
    ensure!(op, ir, from.element(ir) == to.element(ir), "cannot change the element type");
    same_space(op, ir)
}

/// The sizes, the strides and the offset of a strided memref, in one list.
fn geometry(ty: Type, ir: &Ir) -> Option<Vec<i64>> {
    let memref = ty.as_memref(ir)?;
    let Strided { strides, offset } = memref.strided(ir)?;
    Some([&memref.shape[..], &strides, &[offset]].concat())
}

/// The error for a result type other than `expected`.
pub(super) fn wrong_result(op: Op, ir: &Ir, expected: MemRefType) -> Diagnostic {
    op.error(ir, format_args!("needs the result type {}", expected.intern(ir).show(ir)))
}

/// A view of the same type as its source is that source.
pub(super) fn fold_identity(op: Op, ir: &Ir) -> Option<Folded> {
    let (from, to) = ends(op, ir);
    (from == to).then(|| op.operand(ir, 0).into())
}

/// The same memref, under a type that says more or less about its rank, sizes and strides.
#[op("memref.cast", traits(Pure), implements(ViewLike), verify = verify_cast, fold = fold_cast, result_name = "cast",
     format = "$source attr-dict `:` type($source) `to` type($result)")]
pub struct Cast {
    source: Operand<AnyMemRef>,
    result: Def<AnyMemRef>,
}

impl Cast {
    /// Whether both types are strided, and the result's says nothing that the source's does not.
    pub fn only_forgets(self, ir: &Ir) -> bool {
        let (from, to) = ends(*self, ir);
        let both = geometry(from, ir).zip(geometry(to, ir));
        both.is_some_and(|(from, to)| from.into_iter().zip(to).all(|(from, to)| from == to || to == DYNAMIC))
    }
}

fn verify_cast(op: Cast, ir: &Ir) -> Result<()> {
    same_elements_and_space(*op, ir)?;
    let (from, to) = ends(*op, ir);
    let fits = match (from.as_memref(ir), to.as_memref(ir)) {
        (Some(a), Some(b)) => {
            check::compatible_shapes(ir, from, to)
                && (a.layout == b.layout || compatible_layouts(ir, a, b) == Some(true))
        }
        (a, b) => a.is_some() || b.is_some(),
    };
    ensure!(op, ir, fits, "cannot cast {} to {}", from.show(ir), to.show(ir));
    Ok(())
}

/// The stride of a dimension of size 1 does not matter.
fn compatible_layouts(ir: &Ir, from: &MemRefType, to: &MemRefType) -> Option<bool> {
    let (a, b) = (from.strided(ir)?, to.strided(ir)?);
    let mut dims = izip!(&from.shape, &to.shape, a.strides, b.strides);
    Some(
        check::compatible(a.offset, b.offset) && dims.all(|(&m, &n, a, b)| m == 1 || n == 1 || check::compatible(a, b)),
    )
}

fn fold_cast(op: Cast, ir: &Ir) -> Option<Folded> {
    let original = || Some(op.source(ir).defined_by::<Cast>(ir)?.source(ir));
    fold_identity(*op, ir)
        .or_else(|| original().filter(|value| value.ty(ir) == op.result(ir).ty(ir)).map(Folded::Value))
}

/// The same memref, as seen from another memory space.
#[op("memref.memory_space_cast", traits(Pure), implements(ViewLike), verify = verify_space_cast, fold = fold_identity,
     result_name = "memspacecast", format = "$source attr-dict `:` type($source) `to` type($result)")]
pub struct MemorySpaceCast {
    source: Operand<AnyMemRef>,
    result: Def<AnyMemRef>,
}

fn verify_space_cast(op: MemorySpaceCast, ir: &Ir) -> Result<()> {
    let (from, to) = ends(*op, ir);
    let rest = |ty: Type| (ty.element(ir), ty.as_memref(ir).map(|memref| (&memref.shape, memref.layout)));
    ensure!(op, ir, rest(from) == rest(to), "can change only the memory space");
    Ok(())
}

/// Declares a view that is given by lists of offsets, sizes and strides.
macro_rules! strided_view {
    ($(#[$($meta:tt)*])* $op:ident: $source:ident -> $result:ident) => {
        $(#[$($meta)*])*
        pub struct $op {
            source: Operand<$source>,
            offsets: Operands<Index>,
            sizes: Operands<Index>,
            strides: Operands<Index>,
            static_offsets: Prop<I64Array>,
            static_sizes: Prop<I64Array>,
            static_strides: Prop<I64Array>,
            result: Def<$result>,
        }

        impl $op {
            /// Inserts the view, with `ty` as its type.
            pub fn of(rw: &mut Rewriter, source: Value, [offsets, sizes, strides]: [&[Mixed]; 3], ty: Type) -> $op {
                let [offsets, sizes, strides] = [offsets, sizes, strides].map(mixed::split);
                $op::build(rw, source, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0, ty)
            }

            pub fn mixed_offsets(self, ir: &Ir) -> Vec<Mixed> {
                mixed::merge(self.static_offsets(ir), self.offsets(ir))
            }

            pub fn mixed_sizes(self, ir: &Ir) -> Vec<Mixed> {
                mixed::merge(self.static_sizes(ir), self.sizes(ir))
            }

            pub fn mixed_strides(self, ir: &Ir) -> Vec<Mixed> {
                mixed::merge(self.static_strides(ir), self.strides(ir))
            }

            fn verify_lists(self, ir: &Ir, offsets: usize, rank: usize) -> Result<()> {
                for (what, statics, values, expected) in [
                    ("offsets", self.static_offsets(ir), self.offsets(ir), offsets),
                    ("sizes", self.static_sizes(ir), self.sizes(ir), rank),
                    ("strides", self.static_strides(ir), self.strides(ir), rank),
                ] {
                    check::count(*self, ir, what, statics.len(), expected)?;
                    mixed::verify(*self, ir, what, statics, values)?;
                    let negative = what != "strides" && statics.iter().any(|&entry| entry < 0 && entry != DYNAMIC);
                    ensure!(self, ir, !negative, "cannot have negative {what}");
                }
                same_elements_and_space(*self, ir)
            }
        }
    };
}

strided_view! {
    /// A window into a memref. Its offsets and strides count elements of the source. Its type may leave out
    /// dimensions of size 1.
    #[op("memref.subview", traits(Pure), implements(ViewLike), verify = verify_subview, fold = fold_subview,
         result_name = "subview",
         format = "$source `` custom<SQUARE_LIST>($offsets, $static_offsets) \
                   custom<SQUARE_LIST>($sizes, $static_sizes) custom<SQUARE_LIST>($strides, $static_strides) \
                   attr-dict `:` type($source) `to` type($result)")]
    SubView: StridedMemRef -> StridedMemRef
}

impl SubView {
    /// The layout that the window has before any dimension is left out.
    fn full_layout(self, ir: &Ir) -> Option<Strided> {
        let source = type_of(self.source(ir), ir).strided(ir)?;
        let scaled = |factors: &[i64]| izip!(factors, &source.strides).map(|(&a, &b)| dynamic_mul(a, b)).collect_vec();
        let offset = scaled(self.static_offsets(ir)).into_iter().fold(source.offset, dynamic_add);
        Some(Strided { strides: scaled(self.static_strides(ir)), offset })
    }

    /// For each dimension of the result, the dimension of the source that it runs along. `None` if the op is invalid.
    pub fn kept_dims(self, ir: &Ir) -> Option<Vec<usize>> {
        let result = type_of(self.result(ir), ir);
        let mut wanted = izip!(&result.shape, result.strided(ir)?.strides).peekable();
        let mut kept = Vec::new();
        for (dim, extent) in izip!(self.static_sizes(ir), self.full_layout(ir)?.strides).enumerate() {
            match wanted.next_if_eq(&extent) {
                Some(_) => kept.push(dim),
                None if *extent.0 == 1 => {}
                None => return None,
            }
        }
        wanted.next().is_none().then_some(kept)
    }
}

fn verify_subview(op: SubView, ir: &Ir) -> Result<()> {
    let source = type_of(op.source(ir), ir);
    op.verify_lists(ir, source.rank(), source.rank())?;
    let (full, own) = (op.full_layout(ir), type_of(op.result(ir), ir).strided(ir));
    if op.kept_dims(ir).is_none() || full.as_ref().map(|layout| layout.offset) != own.map(|layout| layout.offset) {
        let (shape, layout) = (op.static_sizes(ir).to_vec(), full.map(|layout| layout.intern(ir)));
        return Err(wrong_result(*op, ir, MemRefType { shape, layout, ..*source }));
    }
    let windows = izip!(&source.shape, op.static_offsets(ir), op.static_sizes(ir), op.static_strides(ir));
    for (dim, (&extent, &offset, &size, &stride)) in windows.enumerate() {
        let last = if size == DYNAMIC { DYNAMIC } else { dynamic_add(offset, dynamic_mul(size - 1, stride)) };
        let inside = extent == DYNAMIC || size == 0 || offset < extent && last < extent;
        ensure!(op, ir, inside, "runs past the end of dimension {dim} of its source");
    }
    Ok(())
}

fn fold_subview(op: SubView, ir: &Ir) -> Option<Folded> {
    let whole = op.operands(ir).len() == 1
        && op.static_offsets(ir).iter().all(|&offset| offset == 0)
        && op.static_strides(ir).iter().all(|&stride| stride == 1);
    fold_identity(*op, ir).filter(|_| whole)
}

strided_view! {
    /// The buffer of a memref with a new offset, sizes and strides, which ignore the old ones.
    #[op("memref.reinterpret_cast", traits(Pure), implements(ViewLike), verify = verify_reinterpret_cast,
         result_name = "reinterpret_cast",
         format = "$source `to` `offset` `` `:` custom<SQUARE_LIST>($offsets, $static_offsets) \
                   `,` `sizes` `` `:` custom<SQUARE_LIST>($sizes, $static_sizes) \
                   `,` `strides` `` `:` custom<SQUARE_LIST>($strides, $static_strides) \
                   attr-dict `:` type($source) `to` type($result)")]
    ReinterpretCast: AnyMemRef -> StridedMemRef
}

fn verify_reinterpret_cast(op: ReinterpretCast, ir: &Ir) -> Result<()> {
    op.verify_lists(ir, 1, type_of(op.result(ir), ir).rank())?;
    let given = [op.static_sizes(ir), op.static_strides(ir), op.static_offsets(ir)].concat();
    let claimed = geometry(op.result(ir).ty(ir), ir).unwrap_or_default();
    let agree = izip!(claimed, given).all(|(claimed, given)| claimed == DYNAMIC || claimed == given);
    ensure!(op, ir, agree, "needs a result type that agrees with its offset, sizes and strides");
    Ok(())
}

/// The bytes of a buffer from `byte_shift` on, as a row-major memref of any element type.
#[op("memref.view", traits(Pure), implements(ViewLike), verify = verify_view, result_name = "view",
     format = "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)")]
pub struct View {
    source: Operand<FlatMemRef>,
    byte_shift: Operand<Index>,
    /// A size for each `?` in the shape.
    sizes: Operands<Index>,
    result: Def<MemRef>,
}

fn verify_view(op: View, ir: &Ir) -> Result<()> {
    let result = type_of(op.result(ir), ir);
    ensure!(op, ir, type_of(op.source(ir), ir).element == Type::I8, "needs a source of i8");
    ensure!(op, ir, result.layout.is_none(), "needs a result with the default layout");
    same_space(*op, ir)?;
    check::count(*op, ir, "dynamic sizes", op.sizes(ir).len(), result.dynamic_dims())
}

/// The same elements, with the dimensions in another order.
#[op("memref.transpose", traits(Pure), implements(ViewLike), verify = verify_transpose, result_name = "transpose",
     format = "$source custom<BARE_MAP>($permutation) attr-dict `:` type($source) `to` type($result)")]
pub struct Transpose {
    source: Operand<StridedMemRef>,
    permutation: Prop<MapAttr>,
    result: Def<StridedMemRef>,
}

impl Transpose {
    /// For each dimension of the result, the dimension of the source that it runs along.
    pub fn source_dims(self, ir: &Ir) -> Vec<usize> {
        let dim = |expr: &AffineExpr| if let AffineKind::Dim(dim) = expr.kind(ir) { Some(dim as usize) } else { None };
        self.permutation(ir).results(ir).iter().filter_map(dim).collect()
    }
}

fn verify_transpose(op: Transpose, ir: &Ir) -> Result<()> {
    let (source, map, dims) = (type_of(op.source(ir), ir), op.permutation(ir), op.source_dims(ir));
    let rank = source.rank();
    let permutes = map.dims(ir) == rank && map.results(ir).len() == rank;
    ensure!(op, ir, permutes && dims.iter().copied().sorted().eq(0..rank), "needs a permutation of {rank} dimensions");
    same_elements_and_space(*op, ir)?;
    let permuted = |list: &[i64]| dims.iter().map(|&dim| list[dim]).collect_vec();
    let layout = source.strided(ir).map(|old| Strided { strides: permuted(&old.strides), ..old }.intern(ir));
    let expected = MemRefType { shape: permuted(&source.shape), layout, ..*source };
    if geometry(expected.clone().intern(ir), ir) == geometry(op.result(ir).ty(ir), ir) {
        return Ok(());
    }
    Err(wrong_result(*op, ir, expected))
}
