//! The loops and conditionals whose iterations and branches are affine sets.

use itertools::{Itertools, izip};
use terrace_affine as affine;
use terrace_base::scf;
use terrace_core::prelude::{Attr, Ir, Op, Traits, Value};

use super::Operation;
use super::indices::{Index, Indices, extremum};
use crate::isl::{Formula, Term, Var};

/// Ops that are one loop, or several nested ones, with perhaps some values carried along.
pub fn is_loop(op: Op, ir: &Ir) -> bool {
    op.is::<affine::For>(ir) || op.is::<scf::For>(ir) || op.is::<affine::Parallel>(ir) || op.is::<scf::Parallel>(ir)
}

/// One loop. Its counter always has step one, so that no domain has holes.
pub struct Loop {
    pub counter: Var,
    pub induction: Term,
    pub domain: Formula,
    /// Where the bounds are wrong.
    pub wraps: Formula,
}

/// What one op stands for.
#[derive(Default)]
pub struct Loops {
    /// Outermost first.
    pub loops: Vec<Loop>,
    /// What its results start from: values, or else constants.
    pub inits: Vec<Value>,
    pub identities: Vec<Attr>,
    /// How each iteration adds to each result, if the loop is parallel.
    pub operations: Vec<Operation>,
}

impl Indices<'_> {
    pub fn loops(&mut self, op: Op) -> Option<Loops> {
        let (ir, mut all) = (self.ir, Loops::default());
        if let Some(op) = op.cast::<affine::For>(ir) {
            all.loops.push(Loop::new(
                &self.of_map(op.lower_bound(ir))?,
                &self.of_map(op.upper_bound(ir))?,
                op.step(ir),
            )?);
            all.inits.extend(op.inits(ir));
        } else if let Some(op) = op.cast::<scf::For>(ir).filter(|op| !op.unsigned(ir)) {
            all.loops.push(self.scf_loop(op.lower_bound(ir), op.upper_bound(ir), op.step(ir))?);
            all.inits.extend(op.inits(ir));
        } else if let Some(op) = op.cast::<affine::Parallel>(ir) {
            for (lower, upper, step) in izip!(op.lower_bounds(ir), op.upper_bounds(ir), op.steps(ir)) {
                all.loops.push(Loop::new(&self.of_map(lower)?, &self.of_map(upper)?, step)?);
            }
            for (kind, ty) in op.reductions(ir).into_iter().zip(op.result_types(ir)) {
                all.identities.push(kind.identity(ty, ir)?);
                all.operations.push(Operation { kind, may_reorder: !ty.is_float(ir) });
            }
        } else {
            let op = op.cast::<scf::Parallel>(ir)?;
            for (&lower, &upper, &step) in izip!(op.lower_bounds(ir), op.upper_bounds(ir), op.steps(ir)) {
                all.loops.push(self.scf_loop(lower, upper, step)?);
            }
            all.inits.extend(op.inits(ir));
            for region in op.body(ir).block(ir).terminator(ir)?.regions(ir) {
                let (combiner, returned) = region.ops(ir).collect_tuple()?;
                let takes_both = combiner.operands(ir).iter().sorted().eq(region.args(ir).iter().sorted());
                let operation = Operation::of(combiner, region.args(ir)[0], ir)?;
                let is_plain = takes_both
                    && combiner.has(ir, Traits::Commutative)
                    && returned.operands(ir) == combiner.results(ir);
                all.operations.push(is_plain.then_some(operation)?);
            }
        }
        Some(all)
    }

    fn scf_loop(&mut self, lower: Value, upper: Value, step: Value) -> Option<Loop> {
        Loop::new(&[self.signed(lower)?], &[self.signed(upper)?], step.constant_int(self.ir)?)
    }

    /// Where a conditional takes its first branch, and where that formula is wrong.
    pub fn guard(&mut self, op: Op) -> Option<(Formula, Formula)> {
        let ir = self.ir;
        if let Some(op) = op.cast::<scf::If>(ir) {
            return self.condition(op.condition(ir), 0);
        }
        let op = op.cast::<affine::If>(ir)?;
        let (set, zero) = (op.condition(ir), Term::from(0));
        let (mut holds, mut wraps) = (Formula::always(), Formula::never());
        for &(expr, is_equality) in set.constraints(ir) {
            let index = self.of_expr(expr, set.dims(ir), op.inputs(ir)).filter(|index| index.rows.is_empty())?;
            holds = &holds & &if is_equality { zero.equals(&index.term) } else { zero.at_most(&index.term) };
            wraps = &wraps | &index.wraps;
        }
        Some((holds, wraps))
    }
}

impl Loop {
    /// From the greatest of `lower` to below the least of `upper`.
    pub fn new(lower: &[Index], upper: &[Index], step: i64) -> Option<Self> {
        if step <= 0 || lower.iter().chain(upper).any(|bound| !bound.rows.is_empty()) {
            return None;
        }
        let counter = Var::fresh();
        let count = Term::from(counter);
        let (induction, started) = if step == 1 {
            (count.clone(), Formula::all(lower.iter().map(|bound| bound.term.at_most(&count))))
        } else {
            (&extremum(lower, Term::max)?.term + &(&count * step), Term::from(0).at_most(&count))
        };
        let domain = &started & &Formula::all(upper.iter().map(|bound| induction.below(&bound.term)));
        let wraps = Formula::any(lower.iter().chain(upper).map(|bound| bound.wraps.clone()));
        Some(Self { counter, induction, domain: domain.coalesced(), wraps })
    }
}
