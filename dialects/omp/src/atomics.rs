//! Indivisible accesses to a variable, which is a rank-0 memref or the first element of any other.

use crate::attrs::{Address, MemoryOrder};
use crate::syntax::ATOMIC_CLAUSES;
use crate::{Terminator, Yield};
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

/// Reads `x` in one step, and stores its value in `v`.
#[op("omp.atomic.read", verify = verify_read,
     format = "$v `=` $x `` custom<ATOMIC_CLAUSES>($hint, $memory_order) `:` type($v) `,` type($x) `,` $element_type attr-dict")]
pub struct AtomicRead {
    /// It counts as written, so that no pass takes two reads for one.
    #[reads]
    #[writes]
    x: Operand<Address>,
    #[writes]
    v: Operand<Address>,
    element_type: Prop<TypeAttr>,
    hint: OptProp<I64Attr>,
    memory_order: OptProp<MemoryOrder>,
}

fn verify_read(op: AtomicRead, ir: &Ir) -> Result<()> {
    ensure!(op, ir, op.x(ir) != op.v(ir), "cannot read a variable into itself");
    verify_access(*op, ir, op.element_type(ir), &[MemoryOrder::AcqRel, MemoryOrder::Release])
}

/// Checks the clauses of an atomic op, and that its variable holds values of type `ty`.
fn verify_access(op: Op, ir: &Ir, ty: Type, unfit: &[MemoryOrder]) -> Result<()> {
    let held = op.operand(ir, 0).ty(ir).element(ir);
    ensure!(op, ir, held.is_none_or(|held| held == ty), "needs a variable that holds {}", ty.show(ir));
    let order = op.attr(ir, "memory_order").and_then(|order| MemoryOrder::from_attr(order, ir));
    if let Some(order) = order.filter(|order| unfit.contains(order)) {
        return Err(op.error(ir, format_args!("cannot have the memory order '{}'", order.keyword())));
    }
    verify_hint(op, ir)
}

fn verify_hint(op: Op, ir: &Ir) -> Result<()> {
    let hint = op.attr(ir, "hint").and_then(|hint| hint.as_int(ir)).unwrap_or(0);
    ensure!(op, ir, (0..16).contains(&hint) && hint & 3 != 3 && hint & 12 != 12, "has hints that do not go together");
    Ok(())
}

/// Writes `x` in one step.
#[op("omp.atomic.write", verify = verify_write,
     format = "$x `=` $expr `` custom<ATOMIC_CLAUSES>($hint, $memory_order) `:` type($x) `,` type($expr) attr-dict")]
pub struct AtomicWrite {
    #[writes]
    x: Operand<Address>,
    expr: Operand,
    hint: OptProp<I64Attr>,
    memory_order: OptProp<MemoryOrder>,
}

const ACQUIRING: &[MemoryOrder] = &[MemoryOrder::AcqRel, MemoryOrder::Acquire];

fn verify_write(op: AtomicWrite, ir: &Ir) -> Result<()> {
    verify_access(*op, ir, op.expr(ir).ty(ir), ACQUIRING)
}

/// Replaces `x` by what the region makes of it, in one step.
#[op("omp.atomic.update", traits(RecursiveEffects), terminator = Yield, verify = verify_update,
     format = "`` custom<ATOMIC_CLAUSES>($hint, $memory_order) $x `:` type($x) $body attr-dict")]
pub struct AtomicUpdate {
    #[reads]
    #[writes]
    x: Operand<Address>,
    hint: OptProp<I64Attr>,
    memory_order: OptProp<MemoryOrder>,
    atomic_control: OptProp<AnyAttr>,
    body: Region,
}

fn verify_update(op: AtomicUpdate, ir: &Ir) -> Result<()> {
    let &[old] = op.body(ir).args(ir) else { return Err(op.error(ir, "needs a region that takes the old value")) };
    check::body::<Yield>(*op, ir, op.body(ir), &[old.ty(ir)], &[old.ty(ir)])?;
    verify_access(*op, ir, old.ty(ir), ACQUIRING)
}

/// Reads a variable and changes it in one step: a read and then an update or a write, or an update and then a read.
#[op("omp.atomic.capture", traits(RecursiveEffects), terminator = Terminator, verify = verify_capture,
     format = "`` custom<ATOMIC_CLAUSES>($hint, $memory_order) $body attr-dict")]
pub struct AtomicCapture {
    hint: OptProp<I64Attr>,
    memory_order: OptProp<MemoryOrder>,
    body: Region,
}

fn verify_capture(op: AtomicCapture, ir: &Ir) -> Result<()> {
    let steps: Vec<_> = check::entry(*op, ir, op.body(ir), &[])?.body_ops(ir).collect();
    let names: Vec<_> = steps.iter().map(|step| step.name(ir)).collect();
    let is_known = matches!(
        names[..],
        [AtomicRead::NAME, AtomicUpdate::NAME | AtomicWrite::NAME] | [AtomicUpdate::NAME, AtomicRead::NAME]
    );
    ensure!(op, ir, is_known, "needs a read and then an update or a write, or an update and then a read");
    ensure!(op, ir, steps[0].operand(ir, 0) == steps[1].operand(ir, 0), "must read the variable that it changes");
    let has_clause = |step: &Op| {
        step.attr(ir, "memory_order").is_some() || step.attr(ir, "hint").is_some_and(|hint| hint.as_int(ir) != Some(0))
    };
    ensure!(op, ir, !steps.iter().any(has_clause), "takes the clauses itself; the ops inside it take none");
    verify_hint(*op, ir)
}
