//! What the threads of a block or a subgroup do together. These ops declare no effects, which keeps every pass from
//! moving, merging or dropping them: each depends on which other threads reach it.

use terrace_base::arith::AtomicKind;
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

/// Waits for all threads of the block, and makes what they wrote visible to each other.
#[op("gpu.barrier", patterns(merge_barriers), format = "attr-dict")]
pub struct Barrier {}

fn merge_barriers(op: Barrier, ir: &Ir) -> Option<Edit> {
    op.next(ir)?.cast::<Barrier>(ir)?;
    edit(move |rw| rw.erase(op))
}

enum_attr! {
    /// Which lane a shuffle reads: `lane ^ offset`, `lane + offset`, `lane - offset`, or `offset` itself.
    pub enum ShuffleMode: EnumStyle::Spaced("gpu.shuffle_mode") {
        Xor = 0 => "xor", Down = 1 => "down", Up = 2 => "up", Idx = 3 => "idx",
    }
}

constraint! {
    Number = "an integer or a float", |ty, ir| ty.int_width(ir).is_some() || ty.is_float(ir);
    Numbers = "an integer or a float, or a vector of rank 1 of them", |ty, ir| match ty.kind(ir) {
        TypeKind::Vector { shape, element, scalable } => {
            shape.len() == 1 && *scalable == 0 && Number::accepts(*element, ir)
        }
        _ => Number::accepts(ty, ir),
    };
}

/// The `value` of another lane of the subgroup, and whether that lane is among the first `width`.
#[op("gpu.shuffle", format = "$mode $value `,` $offset `,` $width attr-dict `:` type($value)")]
pub struct Shuffle<T: Numbers> {
    mode: Prop<ShuffleMode>,
    value: Operand<T>,
    offset: Operand<I32>,
    width: Operand<I32>,
    shuffled: Def<T>,
    valid: Def<I1>,
}

enum_attr! {
    /// How a reduction across threads combines two values.
    pub enum Reduction: EnumStyle::Spaced("gpu.all_reduce_op") {
        Add = 0 => "add", Mul = 1 => "mul", MinUI = 2 => "minui", MinSI = 3 => "minsi", MinNumF = 4 => "minnumf",
        MaxUI = 5 => "maxui", MaxSI = 6 => "maxsi", MaxNumF = 7 => "maxnumf", And = 8 => "and", Or = 9 => "or",
        Xor = 10 => "xor", MinimumF = 11 => "minimumf", MaximumF = 12 => "maximumf",
    }
}

impl Reduction {
    /// The same operation, for floats or for integers.
    pub fn kind(self, is_float: bool) -> AtomicKind {
        match self {
            Reduction::Add if is_float => AtomicKind::AddF,
            Reduction::Mul if is_float => AtomicKind::MulF,
            Reduction::Add => AtomicKind::AddI,
            Reduction::Mul => AtomicKind::MulI,
            Reduction::MinUI => AtomicKind::MinU,
            Reduction::MinSI => AtomicKind::MinS,
            Reduction::MinNumF => AtomicKind::MinNumF,
            Reduction::MaxUI => AtomicKind::MaxU,
            Reduction::MaxSI => AtomicKind::MaxS,
            Reduction::MaxNumF => AtomicKind::MaxNumF,
            Reduction::And => AtomicKind::AndI,
            Reduction::Or => AtomicKind::OrI,
            Reduction::Xor => AtomicKind::XOrI,
            Reduction::MinimumF => AtomicKind::MinimumF,
            Reduction::MaximumF => AtomicKind::MaximumF,
        }
    }

    fn verify(self, op: Op, ir: &Ir) -> Result<()> {
        let ty = op.operand(ir, 0).ty(ir).scalar(ir);
        let applies = self.kind(ty.is_float(ir)).accepts(ty, ir);
        ensure!(op, ir, applies, "cannot reduce {} with '{}'", ty.show(ir), self.keyword());
        Ok(())
    }
}

/// Combines the `value` of all threads of the block, by a named operation or else by the region.
#[op("gpu.all_reduce", traits(IsolatedFromAbove), verify = verify_all_reduce,
     format = "($operation^)? $value (`uniform` $uniform^)? $body attr-dict `:` functional-type(operands, results)")]
pub struct AllReduce<T: Number> {
    #[name = "op"]
    operation: OptProp<Reduction>,
    value: Operand<T>,
    /// Promises that all threads of the block reach the op, or none.
    uniform: Flag,
    result: Def<T>,
    body: Region,
}

fn verify_all_reduce(op: AllReduce, ir: &Ir) -> Result<()> {
    ensure!(op, ir, op.body(ir).is_empty(ir) == op.operation(ir).is_some(), "needs either an operation or a body");
    if let Some(operation) = op.operation(ir) {
        return operation.verify(*op, ir);
    }
    let ty = op.value(ir).ty(ir);
    check::entry(*op, ir, op.body(ir), &[ty, ty])?;
    let mut yields = op.blocks(ir).filter_map(|block| block.last(ir)?.cast::<Yield>(ir)).peekable();
    ensure!(op, ir, yields.peek().is_some(), "needs a 'gpu.yield' in its body");
    yields.try_for_each(|last| check::types(*last, ir, "operands", last.values(ir), &[ty]))
}

/// Ends the body of a `gpu.all_reduce` with the combined value.
#[op("gpu.yield", traits(Pure, ReturnLike), parent(AllReduce), format = "attr-dict ($values^ `:` type($values))?")]
pub struct Yield {
    values: Operands,
}

/// Combines the `value` of all threads of the subgroup, or of each cluster of lanes that lie `cluster_stride` apart.
#[op("gpu.subgroup_reduce", verify = verify_subgroup_reduce,
     format = "$operation $value (`uniform` $uniform^)? \
               (`cluster` `(` `size` `=` $cluster_size^ (`,` `stride` `=` $cluster_stride^)? `)`)? \
               attr-dict `:` functional-type(operands, results)")]
pub struct SubgroupReduce<T: Numbers> {
    #[name = "op"]
    operation: Prop<Reduction>,
    value: Operand<T>,
    /// Promises that all threads of the subgroup reach the op, or none.
    uniform: Flag,
    cluster_size: OptProp<I32Attr>,
    #[default = 1]
    cluster_stride: Prop<I32Attr>,
    result: Def<T>,
}

fn verify_subgroup_reduce(op: SubgroupReduce, ir: &Ir) -> Result<()> {
    let (size, stride) = (op.cluster_size(ir), op.cluster_stride(ir));
    ensure!(op, ir, size.is_some() || stride == 1, "needs a cluster size to go with its stride");
    let powers = [size.unwrap_or(1), stride].iter().all(|&count| count > 0 && count.count_ones() == 1);
    ensure!(op, ir, powers, "needs a cluster size and stride that are powers of two");
    op.operation(ir).verify(*op, ir)
}
