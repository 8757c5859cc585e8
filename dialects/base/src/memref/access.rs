//! Reading and writing elements.

use super::syntax::PREFETCH_HINTS;
use crate::arith::AtomicKind;
use crate::{check, ensure};
use terrace_core::prelude::*;

/// Reads the element at `indices`, which must be within bounds.
#[op("memref.load", verify = verify_load, patterns(bypass_casts),
     format = "$memref `[` $indices `]` attr-dict `:` type($memref)")]
pub struct Load {
    #[reads]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    #[ty = element(memref)]
    result: Def,
    nontemporal: OptProp<BoolAttr>,
    alignment: OptProp<I64Attr>,
}

fn verify_load(op: Load, ir: &Ir) -> Result<()> {
    check::indices(*op, ir, op.memref(ir), op.indices(ir).len())?;
    check::alignment(*op, ir, op.alignment(ir))
}

/// Writes the element at `indices`, which must be within bounds.
#[op("memref.store", verify = verify_store, patterns(bypass_casts),
     format = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)")]
pub struct Store {
    #[ty = element(memref)]
    value: Operand,
    #[writes]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    nontemporal: OptProp<BoolAttr>,
    alignment: OptProp<I64Attr>,
}

fn verify_store(op: Store, ir: &Ir) -> Result<()> {
    check::indices(*op, ir, op.memref(ir), op.indices(ir).len())?;
    check::alignment(*op, ir, op.alignment(ir))
}

/// An op whose types do not depend on that of the memref it accesses can use the source of a cast that forgets sizes.
pub fn bypass_casts(op: Op, ir: &Ir) -> Option<Edit> {
    let source_of = |operand: Value| {
        let cast = operand.defined_by::<super::Cast>(ir)?;
        let stored =
            op.results(ir).is_empty() && op.operands(ir).iter().any(|o| o.ty(ir).element(ir) == Some(operand.ty(ir)));
        (cast.only_forgets(ir) && !stored).then(|| cast.source(ir))
    };
    let mut operands = op.operands(ir).iter().enumerate();
    let (index, source) = operands.find_map(|(index, &operand)| Some((index, source_of(operand)?)))?;
    edit(move |rw| op.set_operand(rw, index, source))
}

/// Copies all elements between memrefs of the same shape.
#[op("memref.copy", verify = verify_copy, patterns(drop_self_copy, bypass_casts),
     format = "$source `,` $target attr-dict `:` type($source) `to` type($target)")]
pub struct Copy {
    #[reads]
    source: Operand<AnyMemRef>,
    #[writes]
    target: Operand<AnyMemRef>,
}

/// Checks that the elements of one memref can be copied to another.
pub fn verify_copyable(op: Op, ir: &Ir, source: Value, target: Value) -> Result<()> {
    let (source, target) = (source.ty(ir), target.ty(ir));
    ensure!(op, ir, source.element(ir) == target.element(ir), "needs memrefs with the same element type");
    ensure!(op, ir, check::compatible_shapes(ir, source, target), "needs memrefs with the same shape");
    Ok(())
}

fn verify_copy(op: Copy, ir: &Ir) -> Result<()> {
    verify_copyable(*op, ir, op.source(ir), op.target(ir))
}

fn drop_self_copy(op: Copy, ir: &Ir) -> Option<Edit> {
    if op.source(ir) == op.target(ir) { edit(move |rw| rw.erase(op)) } else { None }
}

/// Hints that the element at `indices` will be used soon. It counts as a write, so that it stays where it is.
#[op("memref.prefetch", verify = verify_prefetch,
     format = "$memref `[` $indices `]` `,` custom<PREFETCH_HINTS>($is_write, $locality, $is_data) attr-dict \
               `:` type($memref)")]
pub struct Prefetch {
    #[writes]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    #[name = "isWrite"]
    is_write: Prop<BoolAttr>,
    /// From 0, for data that is used once, to 3.
    #[name = "localityHint"]
    locality: Prop<I32Attr>,
    #[name = "isDataCache"]
    is_data: Prop<BoolAttr>,
}

/// Checks the locality hint of a prefetch.
pub fn verify_locality(op: Op, ir: &Ir, locality: i64) -> Result<()> {
    ensure!(op, ir, (0..=3).contains(&locality), "needs a locality from 0 to 3");
    Ok(())
}

fn verify_prefetch(op: Prefetch, ir: &Ir) -> Result<()> {
    check::indices(*op, ir, op.memref(ir), op.indices(ir).len())?;
    verify_locality(*op, ir, op.locality(ir))
}

constraint! {
    IntOrFloat = "a signless integer or a float", |ty, ir| ty.is_signless_int(ir) || ty.is_float(ir);
}

/// Combines an element with `value` in one indivisible step, and gives the old element.
#[op("memref.atomic_rmw", verify = verify_atomic_rmw,
     format = "$kind $value `,` $memref `[` $indices `]` attr-dict \
               `:` ` ` `(` type($value) `,` type($memref) `)` `->` type($result)")]
pub struct AtomicRmw {
    kind: Prop<AtomicKind>,
    #[ty = element(memref)]
    value: Operand<IntOrFloat>,
    #[reads]
    #[writes]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    #[ty = element(memref)]
    result: Def,
}

fn verify_atomic_rmw(op: AtomicRmw, ir: &Ir) -> Result<()> {
    let (kind, ty) = (op.kind(ir), op.value(ir).ty(ir));
    ensure!(op, ir, kind.accepts(ty, ir), "cannot apply '{}' to {}", kind.keyword(), ty.show(ir));
    check::indices(*op, ir, op.memref(ir), op.indices(ir).len())
}

/// Replaces an element with what the region makes of it, in one indivisible step, and gives the old element.
#[op("memref.generic_atomic_rmw", traits(SingleBlock), verify = verify_generic_atomic_rmw,
     format = "$memref `[` $indices `]` `:` type($memref) $body attr-dict")]
pub struct GenericAtomicRmw {
    #[reads]
    #[writes]
    memref: Operand<MemRef>,
    indices: Operands<Index>,
    #[ty = element(memref)]
    result: Def<IntOrFloat>,
    body: Region,
}

fn verify_generic_atomic_rmw(op: GenericAtomicRmw, ir: &Ir) -> Result<()> {
    let element = op.result_types(ir);
    check::indices(*op, ir, op.memref(ir), op.indices(ir).len())?;
    check::body::<AtomicYield>(*op, ir, op.body(ir), &element, &element)?;
    match op.body(ir).ops(ir).find(|inner| !inner.is_effect_free(ir)) {
        Some(inner) => Err(inner.error(ir, "has side effects, which the body of an atomic update may not")),
        None => Ok(()),
    }
}

/// Ends a `memref.generic_atomic_rmw` with the new element.
#[op(
    "memref.atomic_yield",
    traits(Pure, ReturnLike),
    parent(GenericAtomicRmw),
    format = "$value attr-dict `:` type($value)"
)]
pub struct AtomicYield {
    value: Operand,
}
