//! Views with another number of dimensions.

use super::type_of;
use super::views::{fold_identity, same_elements_and_space, wrong_result};
use crate::mixed::{self, Mixed, SQUARE_LIST};
use crate::{check, ensure};
use itertools::izip;
use std::ops::Range;
use terrace_core::prelude::*;

/// Holds `[[0, 1], [2]]`: the run of fine dimensions that makes up each coarse one.
pub struct Reassociation;

impl Property for Reassociation {
    type Value<'a> = Vec<Range<usize>>;

    const EXPECTED: &'static str = "an array of arrays that count up from 0 together";

    fn get(attr: Attr, ir: &Ir) -> Option<Vec<Range<usize>>> {
        let mut end = 0;
        let group = |group: &Attr| {
            let dims = group.as_array(ir).filter(|dims| !dims.is_empty())?;
            let run = end..end + dims.len();
            end = run.end;
            izip!(dims, run.clone()).all(|(&dim, next)| dim == Attr::int(ir, next as i64, Type::I64)).then_some(run)
        };
        attr.as_array(ir)?.iter().map(group).collect()
    }

    fn make(groups: Vec<Range<usize>>, ir: &Ir) -> Attr {
        let group = |run: Range<usize>| run.map(|dim| Attr::int(ir, dim as i64, Type::I64)).collect::<Vec<_>>();
        Attr::array(ir, &groups.into_iter().map(|run| Attr::array(ir, &group(run))).collect::<Vec<_>>())
    }
}

/// Checks that each size of `coarse` is the product of its group of sizes of `fine`.
fn verify_groups(op: Op, ir: &Ir, groups: &[Range<usize>], coarse: &[i64], fine: &[i64]) -> Result<()> {
    same_elements_and_space(op, ir)?;
    check::count(op, ir, "groups of dimensions", groups.len(), coarse.len())?;
    let covered = groups.last().map_or(fine.iter().all(|&size| size == 1), |last| last.end == fine.len());
    ensure!(op, ir, covered, "needs groups that cover all {} dimensions", fine.len());
    for (dim, (group, &size)) in izip!(groups, coarse).enumerate() {
        let sizes = &fine[group.clone()];
        let product = if sizes.contains(&DYNAMIC) { DYNAMIC } else { sizes.iter().copied().fold(1, dynamic_mul) };
        ensure!(op, ir, size == product, "needs the size of collapsed dimension {dim} to be the product of its group");
    }
    Ok(())
}

/// Checks the layout of the result. It is the default if the source's is, and otherwise has these strides.
fn verify_layout(op: Op, ir: &Ir, strides: impl FnOnce(&[i64]) -> Result<Vec<i64>>) -> Result<()> {
    let (source, result) = (type_of(op.operand(ir, 0), ir), type_of(op.result(ir, 0), ir));
    let layout = match source.layout.and(source.strided(ir)) {
        Some(old) => Some(Strided { strides: strides(&old.strides)?, ..old }.intern(ir)),
        None => None,
    };
    if layout == result.layout { Ok(()) } else { Err(wrong_result(op, ir, MemRefType { layout, ..result.clone() })) }
}

/// Merges runs of dimensions, each of which must be contiguous.
#[op("memref.collapse_shape", traits(Pure), implements(ViewLike), verify = verify_collapse, fold = fold_identity,
     result_name = "collapse_shape",
     format = "$source $reassociation attr-dict `:` type($source) `into` type($result)")]
pub struct CollapseShape {
    source: Operand<StridedMemRef>,
    reassociation: Prop<Reassociation>,
    result: Def<StridedMemRef>,
}

fn verify_collapse(op: CollapseShape, ir: &Ir) -> Result<()> {
    let (groups, shape) = (op.reassociation(ir), &type_of(op.source(ir), ir).shape);
    verify_groups(*op, ir, &groups, &type_of(op.result(ir), ir).shape, shape)?;
    let stride_of = |group: Range<usize>, strides: &[i64]| {
        // Trailing dimensions of size 1 have arbitrary strides, and a dynamic size may turn out to be 1.
        let inner = group.clone().rfind(|&dim| shape[dim] != 1).unwrap_or(group.start);
        let stride = if shape[inner] == DYNAMIC && inner != group.start { DYNAMIC } else { strides[inner] };
        let mut span = stride;
        for dim in (group.start..group.end - 1).rev() {
            span = dynamic_mul(span, shape[dim + 1]);
            ensure!(
                op,
                ir,
                shape[dim] == 1 || check::compatible(span, strides[dim]),
                "cannot merge strided dimensions"
            );
        }
        Ok(stride)
    };
    verify_layout(*op, ir, |strides| groups.into_iter().map(|group| stride_of(group, strides)).collect())
}

/// Splits each dimension into a run of dimensions.
#[op("memref.expand_shape", traits(Pure), implements(ViewLike), verify = verify_expand, fold = fold_identity,
     result_name = "expand_shape",
     format = "$source $reassociation `output_shape` custom<SQUARE_LIST>($output_shape, $static_output_shape) \
               attr-dict `:` type($source) `into` type($result)")]
pub struct ExpandShape {
    source: Operand<StridedMemRef>,
    reassociation: Prop<Reassociation>,
    output_shape: Operands<Index>,
    static_output_shape: Prop<I64Array>,
    result: Def<StridedMemRef>,
}

impl ExpandShape {
    pub fn mixed_output_shape(self, ir: &Ir) -> Vec<Mixed> {
        mixed::merge(self.static_output_shape(ir), self.output_shape(ir))
    }
}

fn verify_expand(op: ExpandShape, ir: &Ir) -> Result<()> {
    let (groups, given, shape) = (op.reassociation(ir), op.static_output_shape(ir), &type_of(op.result(ir), ir).shape);
    verify_groups(*op, ir, &groups, &type_of(op.source(ir), ir).shape, shape)?;
    check::count(*op, ir, "output sizes", given.len(), shape.len())?;
    mixed::verify(*op, ir, "output sizes", given, op.output_shape(ir))?;
    let agree = izip!(shape, given).all(|(&size, &given)| size == DYNAMIC || size == given);
    ensure!(op, ir, agree, "needs a result type that agrees with its output shape");
    verify_layout(*op, ir, |old| {
        let mut strides = vec![1; shape.len()];
        for (group, mut stride) in izip!(groups, old.iter().copied()) {
            for dim in group.rev() {
                strides[dim] = stride;
                stride = dynamic_mul(stride, shape[dim]);
            }
        }
        Ok(strides)
    })
}

/// A row-major memref with the sizes that `shape` holds.
#[op("memref.reshape", implements(ViewLike), verify = verify_reshape, result_name = "reshape",
     format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)")]
pub struct Reshape {
    source: Operand<AnyMemRef>,
    #[reads]
    shape: Operand<MemRef>,
    result: Def<AnyMemRef>,
}

fn verify_reshape(op: Reshape, ir: &Ir) -> Result<()> {
    let (source, shape, result) = (op.source(ir).ty(ir), type_of(op.shape(ir), ir), op.result(ir).ty(ir));
    ensure!(
        op,
        ir,
        shape.rank() == 1 && IntOrIndex::accepts(shape.element, ir),
        "needs a shape that is a list of integers"
    );
    ensure!(op, ir, source.element(ir) == result.element(ir), "cannot change the element type");
    let plain = [source, result].iter().filter_map(|ty| ty.as_memref(ir)).all(|memref| memref.layout.is_none());
    ensure!(op, ir, plain, "needs memrefs with the default layout");
    let ranked = result.shape(ir).is_none_or(|sizes| sizes.len() as i64 == shape.shape[0]);
    ensure!(op, ir, ranked, "needs a shape with an entry for each dimension of its result");
    Ok(())
}
