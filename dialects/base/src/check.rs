//! Checks that many verifiers share.

use std::fmt::Display;
use terrace_core::prelude::*;

/// Returns an error at `op` unless the condition holds. The rest is as for `format!`.
#[macro_export]
macro_rules! ensure {
    ($op:expr, $ir:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($op.error($ir, format_args!($($message)+)));
        }
    };
}

/// Checks that `values`, which the message calls `what`, have these types.
pub fn types(op: Op, ir: &Ir, what: impl Display, values: &[Value], expected: &[Type]) -> Result<()> {
    if values.iter().map(|value| value.ty(ir)).eq(expected.iter().copied()) {
        return Ok(());
    }
    let (expected, found) = (ir.show_types(expected), ir.show_types(&ir.types_of(values)));
    Err(op.error(ir, format_args!("needs {what} of types ({expected}), but has ({found})")))
}

/// Checks that there are as many of `what` as expected.
pub fn count(op: Op, ir: &Ir, what: impl Display, found: usize, expected: usize) -> Result<()> {
    ensure!(op, ir, found == expected, "has the wrong number of {what}: expected {expected}, found {found}");
    Ok(())
}

/// Checks that there is an index for each dimension of `memref`.
pub fn indices(op: Op, ir: &Ir, memref: Value, found: usize) -> Result<()> {
    count(op, ir, "indices", found, memref.ty(ir).shape(ir).map_or(0, <[i64]>::len))
}

/// Checks that `region` has an entry block with arguments of these types.
pub fn entry(op: Op, ir: &Ir, region: Region, args: &[Type]) -> Result<Block> {
    let block = region.entry(ir).ok_or_else(|| op.error(ir, "has a region that needs a block"))?;
    types(op, ir, "block arguments", block.args(ir), args)?;
    Ok(block)
}

/// The terminator of `block`, which must be a `T`.
pub fn terminator<T: OpType>(op: Op, ir: &Ir, block: Block) -> Result<T> {
    let last = block.last(ir).and_then(|last| last.cast(ir));
    last.ok_or_else(|| op.error(ir, format_args!("needs its block to end with '{}'", T::def().name)))
}

/// Checks that `region` takes `args`, and that its entry block ends with a `T` whose operands have types `yielded`.
pub fn body<T: OpType>(op: Op, ir: &Ir, region: Region, args: &[Type], yielded: &[Type]) -> Result<()> {
    let last: Op = terminator::<T>(op, ir, entry(op, ir, region, args)?)?.into();
    types(last, ir, "operands", last.operands(ir), yielded)
}

/// Checks a loop with induction variables of types `ivs`, whose results are carried from `inits` through a `T`.
pub fn counted_loop<T: OpType>(op: Op, ir: &Ir, ivs: &[Type], inits: &[Value]) -> Result<()> {
    let results = op.result_types(ir);
    types(op, ir, "initial values", inits, &results)?;
    body::<T>(op, ir, op.region(ir, 0), &[ivs, &results].concat(), &results)
}

/// Checks the two regions of a conditional, which yield its results through a `T`.
pub fn conditional<T: OpType>(op: Op, ir: &Ir) -> Result<()> {
    let (results, otherwise) = (op.result_types(ir), op.region(ir, 1));
    body::<T>(op, ir, op.region(ir, 0), &[], &results)?;
    if otherwise.is_empty(ir) {
        ensure!(op, ir, results.is_empty(), "needs an else region, since it has results");
        return Ok(());
    }
    body::<T>(op, ir, otherwise, &[], &results)
}

/// Checks that an alignment, if there is one, is a power of two.
pub fn alignment(op: Op, ir: &Ir, alignment: Option<i64>) -> Result<()> {
    let valid = alignment.is_none_or(|bytes| bytes > 0 && bytes.count_ones() == 1);
    ensure!(op, ir, valid, "needs an alignment that is a power of two");
    Ok(())
}

/// Whether two sizes may be equal when the program runs.
pub fn compatible(a: i64, b: i64) -> bool {
    a == b || a == DYNAMIC || b == DYNAMIC
}

/// Whether two types may have the same shape when the program runs. An unranked type may have any.
pub fn compatible_shapes(ir: &Ir, a: Type, b: Type) -> bool {
    let both = a.shape(ir).zip(b.shape(ir));
    both.is_none_or(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| compatible(a, b)))
}

/// The op that the symbol reference in `field` names, which must be a `T`.
pub fn symbol<T: OpType>(op: Op, ir: &Ir, symbols: &mut SymbolTables, field: Field) -> Result<T> {
    let reference = op.prop(ir, field).unwrap_or(Attr::UNIT);
    let target = symbols.resolve(ir, op, reference).and_then(|target| target.cast(ir));
    target
        .ok_or_else(|| op.error(ir, format_args!("refers to {}, which is no '{}'", reference.show(ir), T::def().name)))
}
