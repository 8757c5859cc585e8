//! Computes an operand of a contraction once, in front of the nest, where the loops would compute it for each use.
//!
//! The operand must be a function of the element that one of its loads reads, so its array is no larger than that
//! load's, apart from any padding. What is left is a plain product, which has the fastest kernels. No bit changes.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use terrace_base::{arith, math};
use terrace_core::prelude::{Ir, Type};

use super::{Access, Action, ArrayId, Model, Statement, Update};
use crate::isl::{Formula, Result, Term, Var};

/// An operand that serves fewer points than this is not worth a pass over memory.
const LEAST_USES: i64 = 16;

struct Hoister<'a> {
    ir: &'a Ir,
    model: &'a mut Model,
    written: FxHashSet<ArrayId>,
    /// The statements that compute the operands.
    hoisted: Vec<Statement>,
}

/// Returns whether any operand was hoisted.
pub fn hoist_operands(ir: &Ir, model: &mut Model, statements: &mut Vec<Statement>) -> Result<bool> {
    let written = statements.iter().flat_map(|s| &s.accesses).filter(|a| a.writes).map(|access| access.array).collect();
    let mut hoister = Hoister { ir, model, written, hoisted: Vec::new() };
    for index in (0..statements.len()).rev() {
        if statements.get(index).is_some_and(|statement| statement.iterators.len() >= 3) {
            hoister.padded(statements, index)?;
        }
    }
    statements.iter_mut().filter(|statement| statement.iterators.len() >= 3).try_for_each(|s| hoister.computed(s))?;
    let has_changed = !hoister.hoisted.is_empty();
    statements.splice(..0, hoister.hoisted);
    Ok(has_changed)
}

/// The iterators that any of the accesses follows.
fn followed<'a>(iterators: &[Var], accesses: impl IntoIterator<Item = &'a Access> + Clone) -> Result<Vec<Var>> {
    let mut vars = Vec::new();
    for (&var, access) in iterators.iter().cartesian_product(accesses.into_iter().collect_vec()) {
        vars.extend((vars.last() != Some(&var) && access.involves_any(&[var])?).then_some(var));
    }
    Ok(vars)
}

impl Hoister<'_> {
    /// The iterators that the one element that a statement accumulates into follows.
    fn points(&self, statement: &Statement) -> Result<Option<(Vec<Var>, Update)>> {
        let Ok(write) = statement.accesses.iter().filter(|access| access.writes).exactly_one() else { return Ok(None) };
        if !statement.accesses.iter().all(Access::is_regular) {
            return Ok(None);
        }
        let points = write.followed(&statement.iterators)?;
        Ok(Update::of(self.ir, statement, write.array)?.map(|update| (points, update)))
    }

    /// Hoists each scalar of the statement at `index` that is a load in one case and something else in the others.
    fn padded(&mut self, statements: &mut Vec<Statement>, index: usize) -> Result<()> {
        let Some((points, _)) = self.points(&statements[index])? else { return Ok(()) };
        let (mut user, mut replaced) = (statements[index].clone(), Vec::new());
        for position in 0..user.accesses.len() {
            let array = user.accesses[position].array;
            if !self.model.arrays[array].is_scalar() || self.model.arrays[array].loops() != user.iterators.len() {
                continue;
            }
            let uses = |statement: &Statement| statement.accesses.iter().filter(|a| a.array == array).count();
            let writers =
                statements.iter().positions(|statement| uses(statement) > 0).filter(|&at| at != index).collect_vec();
            let cases = writers.iter().map(|&at| statements[at].clone()).collect_vec();
            let is_case = |case: &Statement| {
                case.iterators == user.iterators
                    && case.accesses.last().is_some_and(|last| last.writes && last.array == array)
            };
            let is_chosen = cases.len() > 1 && writers.iter().all(|&at| at < index) && cases.iter().all(is_case);
            if is_chosen
                && uses(&user) == 1
                && let Some(read) = self.hoist(&user, &points, cases)?
            {
                user.accesses[position] = read;
                replaced.extend(writers);
            }
        }
        statements[index] = user;
        replaced.into_iter().sorted().rev().for_each(|at| _ = statements.remove(at));
        Ok(())
    }

    /// Hoists each computed factor of a sum of products that tensor cores could take.
    fn computed(&mut self, user: &mut Statement) -> Result<()> {
        let ir = self.ir;
        let Some((points, _)) = self.points(user)?.filter(|(_, update)| update.operation.may_reorder) else {
            return Ok(());
        };
        let products = user.actions.iter().filter_map(|action| match *action {
            Action::Op { op, .. } if op.is::<math::Fma>(ir) => Some(op),
            Action::Op { op, .. } if op.is::<arith::MulF>(ir) => op
                .result(ir, 0)
                .users(ir)
                .all(|sum| sum.is::<arith::AddF>(ir) || sum.is::<arith::SubF>(ir))
                .then_some(op),
            _ => None,
        });
        for product in products.collect_vec() {
            let narrowest = |value| {
                user.defining(value, ir).filter(|op| op.is::<arith::ExtF>(ir)).map_or(value, |op| op.operand(ir, 0))
            };
            let factors = [0, 1].map(|side| narrowest(product.operand(ir, side)));
            let [left, right] = factors.map(|factor| user.slice(ir, &[factor], false));
            let (left, right) =
                (followed(&user.iterators, &left.accesses)?, followed(&user.iterators, &right.accesses)?);
            let has_own =
                |own: &[Var], other: &[Var]| points.iter().any(|var| own.contains(var) && !other.contains(var));
            let ty = factors.iter().map(|factor| factor.ty(ir)).all_equal_value();
            if !has_own(&left, &right)
                || !has_own(&right, &left)
                || !matches!(ty, Ok(Type::F64 | Type::F16 | Type::BF16))
            {
                continue;
            }
            for value in factors.into_iter().unique() {
                let mut case = user.slice(ir, &[value], false);
                if self.is_scaled_load(&case, &points)? {
                    continue;
                }
                // The write only tells the type, until it has an array of its own.
                let like = self.model.add_temporary(
                    (value.ty(ir), value.ty(ir).byte_width(ir).unwrap_or(0) as i64),
                    0,
                    Vec::new(),
                    value.loc(ir),
                )?;
                case.actions.push(Action::Store { access: case.accesses.len(), value });
                case.accesses.push(Access::new(like, true, [], value.loc(ir)));
                let Some(read) = self.hoist(user, &points, vec![case])? else { continue };
                let load = Action::Load { access: user.accesses.len(), result: value };
                user.actions
                    .iter_mut()
                    .filter(|action| action.defines(value, ir))
                    .for_each(|action| *action = load.clone());
                user.accesses.push(read);
                *user = user.slice(ir, &[], true);
            }
        }
        Ok(())
    }

    /// Whether a factor is one load times values that do not change in the loops, which can leave the sum.
    fn is_scaled_load(&self, factor: &Statement, points: &[Var]) -> Result<bool> {
        let loops = factor.iterators.iter().copied().filter(|var| !points.contains(var)).collect_vec();
        let streamed =
            factor.accesses.iter().map(|access| access.involves_any(&loops)).fold_ok(0, |n, is| n + usize::from(is))?;
        let only_scales = factor.actions.iter().all(|action| match action {
            Action::Op { op, .. } => op.is::<arith::MulF>(self.ir) || op.is::<arith::NegF>(self.ir),
            other => !matches!(other, Action::Index { .. }),
        });
        Ok(streamed <= 1 && only_scales)
    }

    /// Moves the `cases` that compute a value for `user`, each ending in its write, in front of the nest. Returns the
    /// read that takes their place.
    fn hoist(&mut self, user: &Statement, points: &[Var], cases: Vec<Statement>) -> Result<Option<Access>> {
        let reads = cases.iter().flat_map(|case| &case.accesses[..case.accesses.len() - 1]).collect_vec();
        let is_stable = |read: &&Access| read.is_regular() && !self.written.contains(&read.array);
        let Some(key) = reads.iter().max_by_key(|read| read.subscripts.len()).filter(|_| reads.iter().all(is_stable))
        else {
            return Ok(None);
        };
        let (own, missed): (Vec<_>, Vec<_>) = {
            let follows = key.followed(&user.iterators)?;
            user.iterators.iter().partition(|var| follows.contains(var))
        };
        let served = missed.iter().copied().filter(|var| points.contains(var)).collect_vec();
        let others = user.iterators.iter().copied().filter(|var| !served.contains(var)).collect_vec();
        let is_operand = own.iter().any(|var| points.contains(var)) && own.iter().any(|var| !points.contains(var));
        if !is_operand || served.is_empty() || user.domain.exists(&others).most_values(&served)? < LEAST_USES {
            return Ok(None);
        }

        let (element, mut moved) = (Var::many(key.subscripts.len()), Vec::<Statement>::new());
        for case in &cases {
            let Some(case) = over_elements(case, &(&case.domain & &key.touches(&element)), &element)? else {
                return Ok(None);
            };
            if !(&Formula::any(moved.iter().map(|other| other.domain.clone())) & &case.domain).is_never()? {
                return Ok(None);
            }
            moved.push(case);
        }
        let write = &cases[0].accesses[cases[0].accesses.len() - 1];
        let like = &self.model.arrays[write.array];
        let array =
            self.model.add_temporary((like.element, like.element_bytes), element.len(), Vec::new(), write.loc)?;
        for case in &mut moved {
            case.accesses.push(Access::new(array, true, element.iter().map(|&var| var.into()), write.loc));
        }
        self.hoisted.extend(moved);
        Ok(Some(Access { array, ..(*key).clone() }))
    }
}

/// The statement without its last access, with an instance for each `element` of `instances`, if that is all it needs.
fn over_elements(statement: &Statement, instances: &Formula, element: &[Var]) -> Result<Option<Statement>> {
    let domain = instances.exists(&statement.iterators);
    let mut moved = Statement { iterators: element.to_vec(), domain: domain.clone(), ..statement.clone() };
    moved.accesses.pop();
    let indices = moved
        .actions
        .iter_mut()
        .filter_map(|action| if let Action::Index { term, .. } = action { Some(term) } else { None });
    for term in moved.accesses.iter_mut().flat_map(|access| access.subscripts.iter_mut().flatten()).chain(indices) {
        let value = Var::fresh();
        let values = (instances & &Term::from(value).equals(term)).exists(&statement.iterators);
        if !values.determines(&[value])? {
            return Ok(None);
        }
        *term = values.minimum(value).given(&domain);
    }
    Ok(Some(moved))
}
