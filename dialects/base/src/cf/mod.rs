//! The cf dialect.

mod eval;
mod syntax;

use crate::{check, ensure};
use syntax::SWITCH_CASES;
use terrace_core::prelude::*;

dialect! {
    name: "cf",
    doc: "Branches between the blocks of a region.",
    ops: [Assert, Br, CondBr, Switch],
    setup: eval::setup,
}

/// Stops the program with a message unless `condition` is 1.
#[op("cf.assert", implements(MemoryEffects), patterns(drop_true_assertion), format = "$condition `,` $msg attr-dict")]
pub struct Assert {
    condition: Operand<I1>,
    msg: Prop<StrAttr>,
}

crate::observable!(Assert);

fn drop_true_assertion(op: Assert, ir: &Ir) -> Option<Edit> {
    op.condition(ir).constant(ir).filter(|&known| known == Attr::TRUE)?;
    edit(move |rw| rw.erase(op))
}

/// Jumps to a block.
#[op(
    "cf.br",
    traits(Pure, Terminator),
    implements(Branch),
    format = "$dest (`(` $args^ `:` type($args) `)`)? attr-dict"
)]
pub struct Br {
    args: Operands,
    dest: Successor,
}

impl Branch for Br {
    fn successor_field(&self, _: &Ir, _: usize) -> Option<Field> {
        Some(Br::ARGS)
    }

    fn successor_operands<'a>(&self, ir: &'a Ir, _: usize) -> &'a [Value] {
        self.args(ir)
    }
}

/// Jumps to one block if `condition` is 1, and to another otherwise.
#[op("cf.cond_br", traits(Pure, Terminator), implements(Branch), verify = verify_cond_br, patterns(decide_cond_br),
     format = "$condition (`weights` `(` $branch_weights^ `)`)? \
               `,` $true_dest (`(` $true_args^ `:` type($true_args) `)`)? \
               `,` $false_dest (`(` $false_args^ `:` type($false_args) `)`)? attr-dict")]
pub struct CondBr {
    condition: Operand<I1>,
    true_args: Operands,
    false_args: Operands,
    branch_weights: OptProp<I32Array>,
    true_dest: Successor,
    false_dest: Successor,
}

impl Branch for CondBr {
    fn successor_field(&self, _: &Ir, index: usize) -> Option<Field> {
        Some([CondBr::TRUE_ARGS, CondBr::FALSE_ARGS][index])
    }

    fn successor_operands<'a>(&self, ir: &'a Ir, index: usize) -> &'a [Value] {
        [self.true_args(ir), self.false_args(ir)][index]
    }
}

fn verify_cond_br(op: CondBr, ir: &Ir) -> Result<()> {
    let Some(weights) = op.branch_weights(ir).filter(|weights| !weights.is_empty()) else { return Ok(()) };
    ensure!(op, ir, weights.iter().any(|&weight| weight != 0), "needs a branch weight that is not zero");
    check::count(*op, ir, "branch weights", weights.len(), 2)
}

fn decide_cond_br(op: CondBr, ir: &Ir) -> Option<Edit> {
    let same = op.true_dest(ir) == op.false_dest(ir) && op.true_args(ir) == op.false_args(ir);
    let taken = same || op.condition(ir).constant(ir)?.as_bool()?;
    jump_to(*op, ir, &op, usize::from(!taken))
}

fn jump_to(op: Op, ir: &Ir, branch: &dyn Branch, successor: usize) -> Option<Edit> {
    let (args, dest) = (branch.successor_operands(ir, successor).to_vec(), op.successors(ir)[successor]);
    edit(move |rw| {
        Br::build(rw, &args, dest);
        rw.erase(op);
    })
}

constraint! {
    AnyInteger = "an integer", |ty, ir| ty.int_width(ir).is_some();
}

/// Jumps to the block of the case that equals `flag`, or else to the default block.
#[op("cf.switch", traits(Pure, Terminator), implements(Branch), verify = verify_switch, patterns(decide_switch),
     format = "$flag `:` type($flag) `,` custom<SWITCH_CASES>($default_dest, $default_args, type($default_args), \
               $case_values, $case_operand_segments, $case_dests, $case_args, type($case_args)) attr-dict")]
pub struct Switch {
    flag: Operand<AnyInteger>,
    default_args: Operands,
    /// The arguments of all cases, one case after another.
    case_args: Operands,
    case_values: OptProp<TypedAttr>,
    /// How many of `case_args` each case has.
    case_operand_segments: Prop<I32Array>,
    default_dest: Successor,
    case_dests: Successors,
}

impl Switch {
    /// The bits of the value of each case, zero-extended.
    pub fn cases(self, ir: &Ir) -> Vec<u64> {
        let stored = self.case_values(ir).and_then(|values| values.dense_bits(ir)).unwrap_or_default();
        stored.into_iter().cycle().take(self.case_dests(ir).len()).collect()
    }
}

impl Branch for Switch {
    fn successor_field(&self, _: &Ir, index: usize) -> Option<Field> {
        (index == 0).then_some(Switch::DEFAULT_ARGS)
    }

    fn successor_operands<'a>(&self, ir: &'a Ir, index: usize) -> &'a [Value] {
        let Some(case) = index.checked_sub(1) else { return self.default_args(ir) };
        let sizes = self.case_operand_segments(ir);
        let offset = |case: usize| sizes.iter().take(case).sum::<i64>() as usize;
        self.case_args(ir).get(offset(case)..offset(case + 1)).unwrap_or_default()
    }
}

fn verify_switch(op: Switch, ir: &Ir) -> Result<()> {
    let (cases, sizes) = (op.case_dests(ir).len(), op.case_operand_segments(ir));
    check::count(*op, ir, "case operand segments", sizes.len(), cases)?;
    let covered = sizes.iter().all(|&size| size >= 0) && sizes.iter().sum::<i64>() == op.case_args(ir).len() as i64;
    ensure!(op, ir, covered, "needs case operand segments that add up to its case operands");
    let Some(ty) = op.case_values(ir).and_then(|values| values.ty(ir)) else {
        return check::count(*op, ir, "case values", 0, cases);
    };
    ensure!(op, ir, ty.element(ir) == Some(op.flag(ir).ty(ir)), "needs case values of the type of its flag");
    check::count(*op, ir, "case values", ty.element_count(ir).unwrap_or(0) as usize, cases)?;
    ensure!(op, ir, op.cases(ir).len() == cases, "needs case values that are at most 64 bits wide");
    Ok(())
}

fn decide_switch(op: Switch, ir: &Ir) -> Option<Edit> {
    if op.case_dests(ir).is_empty() {
        return jump_to(*op, ir, &op, 0);
    }
    let flag = op.flag(ir).constant(ir)?.as_bits(ir)?;
    jump_to(*op, ir, &op, op.cases(ir).iter().position(|&case| case == flag).map_or(0, |case| case + 1))
}
