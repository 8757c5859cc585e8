//! The offload dialect: buffers that move between host and device. It is terrace's own; upstream has no such ops.
//!
//! `[first to end]` is a half-open range of the outermost dimension, with the other dimensions whole. A rank-0 memref
//! has one row. The range is empty if `end <= first`, and is trusted over the memref's own outermost size.

mod environment;
pub mod eval;
mod managed;

pub use environment::*;
pub use managed::*;

use terrace_core::prelude::*;

/// Whether the bytes that the two ranges of rows span do not overlap.
#[op(
    "offload.disjoint",
    traits(Pure),
    format = "$lhs `[` $lhs_first `to` $lhs_end `]` `,` $rhs `[` $rhs_first `to` $rhs_end `]` attr-dict `:` type($lhs) `,` type($rhs)"
)]
pub struct Disjoint {
    lhs: Operand<StridedMemRef>,
    lhs_first: Operand<Index>,
    lhs_end: Operand<Index>,
    rhs: Operand<StridedMemRef>,
    rhs_first: Operand<Index>,
    rhs_end: Operand<Index>,
    result: Def<I1>,
}

/// Whether the strides prove that distinct indices name distinct elements.
#[op("offload.injective", traits(Pure), format = "$source attr-dict `:` type($source)")]
pub struct Injective {
    source: Operand<StridedMemRef>,
    result: Def<I1>,
}

/// Whether `gpu.alloc` can now find this many bytes in all. The answer must only choose between equal results.
#[op("offload.has_room", format = "$bytes attr-dict")]
pub struct HasRoom {
    bytes: Operand<Index>,
    result: Def<I1>,
}

/// Gives a memref with the same sizes, strides and indexing, whose given rows are valid on the device.
///
/// Host data gets a device buffer for just those rows, which is filled if `copy` is true. Device or managed data is
/// returned as it is.
#[op("offload.map", format = "$source `[` $first `to` $end `]` `copy` `` `(` $copy `)` attr-dict `:` type($source)")]
pub struct Map<T: StridedMemRef> {
    source: Operand<T>,
    first: Operand<Index>,
    end: Operand<Index>,
    copy: Operand<I1>,
    /// The buffer may be one that an earlier region has left on the device. Its `offload.unmap` is `async` too, has the
    /// same rows, and copies back if kernels write.
    #[name = "async"]
    is_async: Flag,
    result: Def<T>,
}

/// Ends an `offload.map` of `target`: copies the given rows back if `copy` is true, and releases the device buffer.
///
/// The rows must lie among those that were mapped. The gaps of a strided view are never changed.
#[op(
    "offload.unmap",
    format = "$mapped `to` $target `[` $first `to` $end `]` `copy` `` `(` $copy `)` attr-dict `:` type($target)"
)]
pub struct Unmap<T: StridedMemRef> {
    mapped: Operand<T>,
    target: Operand<T>,
    first: Operand<Index>,
    end: Operand<Index>,
    copy: Operand<I1>,
    /// The rows stay on the device, and are not copied back, until an `offload.wait`.
    #[name = "async"]
    is_async: Flag,
}

/// Gives, for each source, a memref with the same sizes, strides and contents that the host can reach.
///
/// Host or managed data is returned as it is. Device data gets a copy on the host, and sources that overlap share one,
/// so that they still overlap in the same way.
#[op("offload.stage", parse = parse_stage, print = print_stage, verify = verify_stage)]
pub struct Stage {
    sources: Operands<StridedMemRef>,
    staged: Defs<StridedMemRef>,
}

fn parse_stage(p: &mut Parser) -> Result<()> {
    let sources = p.operands();
    p.add_operands(Stage::SOURCES, sources);
    p.attr_dict()?;
    p.expect(":")?;
    let types = p.types()?;
    p.add_types(Stage::SOURCES, types.clone());
    p.add_types(Stage::STAGED, types);
    Ok(())
}

fn print_stage(op: Stage, p: &mut Printer) {
    let sources = op.sources(p.ir());
    p.text(" ");
    p.values(sources);
    p.attr_dict(op, &[]);
    p.text(" : ");
    p.types_of(sources);
}

fn verify_stage(op: Stage, ir: &Ir) -> Result<()> {
    if op.operands(ir).is_empty() || op.operand_types(ir) != op.result_types(ir) {
        return Err(op.error(ir, "needs at least one source, and a result of the same type for each"));
    }
    Ok(())
}

/// Ends an `offload.stage` of `target`: copies its elements back if `copy` is true, and releases the host's copy.
#[op("offload.unstage", format = "$staged `to` $target `copy` `` `(` $copy `)` attr-dict `:` type($target)")]
pub struct Unstage<T: StridedMemRef> {
    staged: Operand<T>,
    target: Operand<T>,
    copy: Operand<I1>,
}

dialect! {
    name: "offload",
    doc: "Buffers that move between host and device. An extension of terrace's: upstream MLIR has no such dialect.",
    ops: [
        Disjoint, Injective, HasRoom, Map, Unmap, Stage, Unstage,
        Enter, Exit, Update, Lookup, Resident, Prefetch, WriteBack, Wait, WaitAll, OnDevice, Alloc, Free, Managed,
    ],
    enums: [Mode, Access],
    setup: eval::setup,
}
