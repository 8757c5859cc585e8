//! Instructions that four warps run together. The first of their 128 threads is a multiple of 128.

use crate::layout::SWIZZLE_BYTES;
use crate::{Shared, is_half};
use rustc_hash::FxHashSet;
use terrace_base::{check, ensure, memref, scf};
use terrace_core::prelude::*;

/// The `m` and the `k` of a `ptx.wgmma`.
pub const WGMMA_ROWS: i64 = 64;
pub const WGMMA_DEPTH: i64 = 16;
/// The elements in a row of its operands.
pub const PANEL_WIDTH: i64 = SWIZZLE_BYTES / 2;

constraint! {
    Accumulators = "a vector of 4, 8, ... 128 f32", |ty, ir| {
        ty.is_vector(ir) && ty.scalar(ir) == Type::F32 && matches!(ty.shape(ir), Some(&[n @ 4..=128]) if n % 4 == 0)
    };
}

/// Starts to add the product of a 64 by 16 and a 16 by `n` matrix to `n / 2` accumulators a thread: `wgmma.mma_async`.
///
/// The operands are `f16` or `bf16`, in swizzled rows of 64 elements, as `ptx.bulk_copy` leaves them. Their indices
/// give the first element as if there were no swizzle, in a row whose address is a multiple of 1,024.
///
/// A plain operand is indexed `[..., m or n, k]`, and starts at a `k` that is a multiple of 16. A transposed one is
/// indexed `[..., n / 64, k, n % 64]` and starts a row; it needs the dimension for `n / 64` only if `n` is over 64.
///
/// A `ptx.wgmma_fence` must come first. The result may only go to other `ptx.wgmma` ops, and through `scf.for` and
/// `scf.if`, until a `ptx.wgmma_wait 0` gives it back. The operands must not change until a wait for its group.
#[op("ptx.wgmma", implements(MemoryEffects), verify = verify_wgmma,
     format = "(`transposed` $a_transposed^)? $a `[` $a_indices `]` `,` \
               (`transposed` $b_transposed^)? $b `[` $b_indices `]` `,` $c attr-dict \
               `:` type($a) `,` type($b) `,` type($c)")]
pub struct Wgmma<C: Accumulators> {
    a: Operand<Shared>,
    a_indices: Operands<Index>,
    a_transposed: Flag,
    b: Operand<Shared>,
    b_indices: Operands<Index>,
    b_transposed: Flag,
    c: Operand<C>,
    d: Def<C>,
}

/// An operand of a `ptx.wgmma`.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    pub memref: Value,
    pub indices: &'a [Value],
    /// Whether `m` or `n` is contiguous, and not `k`.
    pub transposed: bool,
}

impl Wgmma {
    pub fn emit(rw: &mut Rewriter, a: Panels, b: Panels, c: Value) -> Value {
        Wgmma::build(rw, a.memref, a.indices, a.transposed, b.memref, b.indices, b.transposed, c).d(rw)
    }

    /// The `n`.
    pub fn columns(self, ir: &Ir) -> i64 {
        2 * self.c(ir).ty(ir).element_count(ir).unwrap_or(0)
    }

    /// Each operand, with its `m` or `n`.
    pub fn matrices(self, ir: &Ir) -> [(Panels<'_>, i64); 2] {
        let a = Panels { memref: self.a(ir), indices: self.a_indices(ir), transposed: self.a_transposed(ir) };
        let b = Panels { memref: self.b(ir), indices: self.b_indices(ir), transposed: self.b_transposed(ir) };
        [(a, WGMMA_ROWS), (b, self.columns(ir))]
    }
}

impl Panels<'_> {
    /// The bytes from one panel of rows to the next.
    pub fn pitch(self, ir: &Ir) -> i64 {
        memref::type_of(self.memref, ir).shape[self.indices.len() - 2] * SWIZZLE_BYTES
    }
}

fn verify_wgmma(op: Wgmma, ir: &Ir) -> Result<()> {
    let element = memref::type_of(op.a(ir), ir).element;
    for (panels, size) in op.matrices(ir) {
        check::indices(*op, ir, panels.memref, panels.indices.len())?;
        let ty = memref::type_of(panels.memref, ir);
        ensure!(op, ir, is_half(element) && ty.element == element, "needs two operands of f16, or two of bf16");
        let whole_rows = matches!(ty.shape[..], [.., rows @ ..=1024, PANEL_WIDTH] if rows % 8 == 0);
        ensure!(op, ir, whole_rows, "needs operands that end in 8, 16, ... 1024 rows of {PANEL_WIDTH} elements");
        let fits = !panels.transposed || size <= PANEL_WIDTH || ty.rank() > 2;
        ensure!(op, ir, fits, "needs a dimension for the panels of a transposed operand of {size} columns");
    }
    verify_in_flight(op, ir)
}

/// Follows the result to where it ends. Any other use would read registers that the tensor cores are still writing.
fn verify_in_flight(op: Wgmma, ir: &Ir) -> Result<()> {
    let (mut pending, mut seen) = (vec![op.d(ir)], FxHashSet::default());
    while let Some(value) = pending.pop() {
        for user in value.users(ir).filter(|&user| seen.insert((value, user))) {
            let yielded_to = user.parent(ir).filter(|_| user.is::<scf::Yield>(ir));
            let carrier = yielded_to.unwrap_or(user);
            let (operands, results) = (user.operands(ir), carrier.results(ir));
            let carries = carrier.is::<scf::For>(ir) || carrier.is::<scf::If>(ir) || user.is::<WgmmaFence>(ir);
            if !carries && !user.is::<Wgmma>(ir) && !user.is::<WgmmaWait>(ir) {
                let error = user.error(ir, "uses accumulators that have not passed through a 'ptx.wgmma_wait 0'");
                return Err(error.note(op.loc(ir), "they are in flight from here"));
            }
            // What is carried comes last among the operands, the results and a loop's arguments.
            let arguments = carrier.cast::<scf::For>(ir).map_or(&[][..], |_| carrier.region(ir, 0).args(ir));
            for from_end in
                (0..operands.len()).filter(|from_end| carries && operands[operands.len() - 1 - from_end] == value)
            {
                pending.extend([results, arguments].iter().filter_map(|values| values.iter().nth_back(from_end)));
            }
        }
    }
    Ok(())
}

/// Gives the accumulators back, ready for `ptx.wgmma`: `wgmma.fence`. It goes before each run of them.
#[op("ptx.wgmma_fence", implements(MemoryEffects), verify = verify_fence,
     format = "$accumulators attr-dict `:` type($ready)")]
pub struct WgmmaFence<C: Accumulators> {
    accumulators: Operands<C>,
    ready: Defs<C>,
}

impl WgmmaFence {
    pub fn emit(rw: &mut Rewriter, accumulators: &[Value]) -> Vec<Value> {
        let types = rw.types_of(accumulators);
        WgmmaFence::build(rw, accumulators, &types).results(rw).to_vec()
    }
}

fn verify_fence(op: WgmmaFence, ir: &Ir) -> Result<()> {
    ensure!(op, ir, !op.accumulators(ir).is_empty(), "needs accumulators");
    check::count(*op, ir, "results", op.ready(ir).len(), op.accumulators(ir).len())
}

/// Makes a group of the `ptx.wgmma` ops that the warpgroup has started since its last group: `wgmma.commit_group`.
#[op("ptx.wgmma_commit", implements(MemoryEffects), format = "attr-dict")]
pub struct WgmmaCommit {}

/// Waits for all of the warpgroup's groups but the `pending` latest: `wgmma.wait_group`.
///
/// If none stay pending it can take accumulators, and gives them back for any use.
#[op("ptx.wgmma_wait", implements(MemoryEffects), verify = verify_wait,
     format = "$pending (`,` $accumulators^ `:` type($finished))? attr-dict")]
pub struct WgmmaWait<C: Accumulators> {
    pending: Prop<I64Attr>,
    accumulators: Operands<C>,
    finished: Defs<C>,
}

impl WgmmaWait {
    pub fn emit(rw: &mut Rewriter, pending: i64, accumulators: &[Value]) -> Vec<Value> {
        let types = rw.types_of(accumulators);
        WgmmaWait::build(rw, pending, accumulators, &types).results(rw).to_vec()
    }
}

fn verify_wait(op: WgmmaWait, ir: &Ir) -> Result<()> {
    let (pending, count) = (op.pending(ir), op.accumulators(ir).len());
    ensure!(op, ir, (0..8).contains(&pending), "can leave from 0 to 7 groups pending");
    ensure!(op, ir, pending == 0 || count == 0, "can take accumulators only if it leaves no group pending");
    check::count(*op, ir, "results", op.finished(ir).len(), count)
}

/// Leaves each thread of the warpgroup `count` registers, or waits until it can have more: `setmaxnreg`.
///
/// A kernel that uses this needs a constant block size, and starts with an equal share of 65,536 registers for each
/// thread, rounded down to a multiple of 8. An increase takes what other warpgroups of the block have given up.
#[op("ptx.set_registers", implements(MemoryEffects), verify = verify_registers,
     format = "(`increase` $increase^):(`decrease`)? `to` $count attr-dict")]
pub struct SetRegisters {
    increase: Flag,
    count: Prop<I64Attr>,
}

fn verify_registers(op: SetRegisters, ir: &Ir) -> Result<()> {
    let count = op.count(ir);
    ensure!(op, ir, (24..=256).contains(&count) && count % 8 == 0, "needs a multiple of 8 from 24 to 256");
    Ok(())
}

/// The registers that each thread of a kernel with `ptx.set_registers` starts with.
pub fn registers_at_entry(threads: i64) -> i64 {
    (65536 / threads.max(1)).min(255) / 8 * 8
}

terrace_base::observable!(Wgmma, WgmmaFence, WgmmaCommit, WgmmaWait, SetRegisters);
