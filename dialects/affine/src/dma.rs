//! Copies that run while the program goes on. MLIR keeps their maps as attributes, not as properties: the map for the
//! memref in the field `src` is `src_map`.

use crate::{Applied, Restricted, syntax};
use terrace_base::func::ConditionallyInlinable;
use terrace_base::{check, memref};
use terrace_core::prelude::*;

/// The name of the map for the operand field `indices`, which follows its memref.
fn map_name(def: &OpDef, indices: Field) -> String {
    format!("{}_map", def.operands[indices.index() - 1].name)
}

fn map_of(op: Op, ir: &Ir, indices: Field) -> Option<AffineMap> {
    op.attr(ir, &map_name(op.definition(ir), indices))?.as_map(ir)
}

fn inputs_of<const INDICES: usize>(op: Op, ir: &Ir) -> usize {
    map_of(op, ir, Field::Operand(INDICES)).map_or(0, |map| map.inputs(ir))
}

/// The subscripts in the operand field `indices` of an `affine.dma_start` or an `affine.dma_wait`.
pub fn dma_subscripts(op: Op, ir: &Ir, indices: Field) -> Applied<'_> {
    Applied { map: map_of(op, ir, indices).expect("the op is verified"), operands: op.values(ir, indices) }
}

const SUBSCRIPTS: Directive = Directive {
    parse: |p, fields| {
        let (map, operands) = syntax::parse_subscripts(p)?;
        p.add_attr(&map_name(p.op_def(), fields[0]), map.attr());
        p.add_operands(fields[0], operands);
        Ok(())
    },
    print: |p, op, fields| syntax::print_subscripts(p, "[", "]", dma_subscripts(op, p.ir(), fields[0])),
};

/// MLIR's syntax for these ops has no place for further attributes.
const NO_ATTRS: Directive = Directive { parse: |_, _| Ok(()), print: |_, _, _| {} };

/// Starts to copy `elements` elements. An element of `tag` stands for the copy until it has ended.
#[op("affine.dma_start", implements(Restricted, ConditionallyInlinable), verify = verify_dma_start,
     format = "$src `` custom<SUBSCRIPTS>($src_indices) `,` $dst `` custom<SUBSCRIPTS>($dst_indices) \
               `,` $tag `` custom<SUBSCRIPTS>($tag_indices) `,` $elements (`,` $stride^)? \
               `` custom<NO_ATTRS>(attr-dict) `:` type($src) `,` type($dst) `,` type($tag)")]
pub struct DmaStart {
    src: Operand<MemRef>,
    #[count = inputs_of::<1>]
    src_indices: Operands<Index>,
    dst: Operand<MemRef>,
    #[count = inputs_of::<3>]
    dst_indices: Operands<Index>,
    tag: Operand<MemRef>,
    #[count = inputs_of::<5>]
    tag_indices: Operands<Index>,
    elements: Operand<Index>,
    /// Nothing, or a stride and the number of elements that are copied at each.
    stride: Operands<Index>,
}

/// Waits for the copy of `elements` elements that an element of `tag` stands for.
#[op("affine.dma_wait", implements(Restricted, ConditionallyInlinable), verify = verify_subscripts,
     format = "$tag `` custom<SUBSCRIPTS>($tag_indices) `,` $elements `` custom<NO_ATTRS>(attr-dict) `:` type($tag)")]
pub struct DmaWait {
    tag: Operand<MemRef>,
    #[count = inputs_of::<1>]
    tag_indices: Operands<Index>,
    elements: Operand<Index>,
}

fn index_fields(op: Op, ir: &Ir) -> impl Iterator<Item = Field> {
    op.definition(ir).groups().filter(|(_, group)| group.count.is_some()).map(|(field, _)| field)
}

fn verify_subscripts(op: Op, ir: &Ir) -> Result<()> {
    for field in index_fields(op, ir) {
        let missing = || op.error(ir, format_args!("requires the map '{}'", map_name(op.definition(ir), field)));
        let map = map_of(op, ir, field).ok_or_else(missing)?;
        check::indices(op, ir, op.operand(ir, op.range(ir, field).start - 1), map.results(ir).len())?;
    }
    Ok(())
}

fn verify_dma_start(op: DmaStart, ir: &Ir) -> Result<()> {
    verify_subscripts(*op, ir)?;
    memref::verify_dma_stride(*op, ir, op.stride(ir))
}

macro_rules! restricted {
    ($($op:ident),*) => {$(
        impl Restricted for $op {
            /// MLIR lets any dimension stand for a symbol here.
            fn affine_operands<'a>(&self, ir: &'a Ir) -> Vec<(&'a [Value], usize)> {
                index_fields(**self, ir).map(|field| (self.values(ir, field), usize::MAX)).collect()
            }
        }
    )*};
}
restricted!(DmaStart, DmaWait);
