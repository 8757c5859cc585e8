//! Runs the code for one point at all the points of a thread: loops and conditions that they have in common are
//! emitted once, around all of them. Any interleaving is legal, since points are independent.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::builder::Builder;
use super::linear::Linear;
use crate::isl::{Code, Expr, Result, Var};

/// The most iterations of a loop that is unrolled, and the most actions that unrolling it may give.
const MOST_UNROLLED_ITERATIONS: i64 = 32;
const MOST_UNROLLED_ACTIONS: usize = 10_000;
const MOST_UNROLLED_ACTIONS_OF_A_POINT: usize = 1024;

/// One of a thread's points.
#[derive(Clone, Default)]
pub struct Slot {
    /// Its place in the thread's private buffers.
    pub index: usize,
    pub locals: Vec<(Var, Linear)>,
}

/// What the leaves of some code stand for.
pub trait Items {
    /// Emits an item for `slots`, in which its iterators have values.
    fn run(&self, b: &mut Builder, item: usize, slots: &[Slot]) -> Result<()>;

    /// About how many ops that takes for one slot, or `None` if loops around the item should stay loops.
    fn size(&self, item: usize) -> Option<usize>;
}

impl Slot {
    pub fn with(&self, values: impl IntoIterator<Item = (Var, Linear)>) -> Self {
        Self { index: self.index, locals: self.locals.iter().cloned().chain(values).collect() }
    }
}

/// The slots by their value of `key`, in order of first appearance.
pub fn partition<K: std::hash::Hash + Eq>(
    slots: &[Slot],
    mut key: impl FnMut(&Slot) -> K,
) -> IndexMap<K, Vec<Slot>, FxBuildHasher> {
    let mut groups = IndexMap::<_, Vec<Slot>, _>::default();
    slots.iter().for_each(|slot| groups.entry(key(slot)).or_default().push(slot.clone()));
    groups
}

pub fn jam(b: &mut Builder, code: &[Code], slots: &[Slot], items: &dyn Items) -> Result<()> {
    for node in code {
        match node {
            Code::Run { item, iterators } => {
                let slots = bind(b, slots, iterators);
                items.run(b, *item, &slots)?;
            }
            Code::If { condition, then, otherwise } => {
                for (truth, slots) in partition(slots, |slot| b.truth(condition, &slot.locals)) {
                    if otherwise.is_empty() {
                        b.when(truth, |b| jam(b, then, &slots, items))?;
                    } else {
                        b.branch(truth, &[], |b, holds| {
                            jam(b, if holds { then } else { otherwise }, &slots, items).map(|()| Vec::new())
                        })?;
                    }
                }
            }
            Code::For { counter, first, last, step, body } => {
                // Points may start at different places, as long as they run equally many iterations.
                let spans = partition(slots, |slot| &b.index(last, &slot.locals) - &b.index(first, &slot.locals));
                for (span, slots) in spans {
                    let firsts: Vec<_> = slots.iter().map(|slot| b.index(first, &slot.locals)).collect();
                    let iteration = |b: &mut Builder, offset: Linear| {
                        let at = |(slot, first): (&Slot, &Linear)| slot.with([(*counter, first + &offset)]);
                        jam(b, body, &slots.iter().zip(&firsts).map(at).collect::<Vec<_>>(), items)
                    };
                    match span
                        .as_constant()
                        .filter(|span| is_worth_unrolling(span / step + 1, body, slots.len(), items))
                    {
                        Some(span) => {
                            (0..=span).step_by(*step as usize).try_for_each(|offset| iteration(b, offset.into()))?
                        }
                        None => b.repeat((&0.into(), &span), *step, iteration)?,
                    }
                }
            }
        }
    }
    Ok(())
}

/// The slots, with the variables set to their values at each.
pub fn bind(b: &mut Builder, slots: &[Slot], values: &[(Var, Expr)]) -> Vec<Slot> {
    slots.iter().map(|slot| slot.with(values.iter().map(|(var, value)| (*var, b.index(value, &slot.locals))))).collect()
}

fn is_worth_unrolling(iterations: i64, body: &[Code], slots: usize, items: &dyn Items) -> bool {
    let fits = |size: usize| {
        let of_a_point = size * iterations.max(0) as usize;
        of_a_point <= MOST_UNROLLED_ACTIONS_OF_A_POINT && of_a_point * slots <= MOST_UNROLLED_ACTIONS
    };
    iterations <= MOST_UNROLLED_ITERATIONS && unrolled_size(body, items).is_some_and(fits)
}

/// `None` if there is a loop that cannot be unrolled: copies of that would gain nothing.
fn unrolled_size(code: &[Code], items: &dyn Items) -> Option<usize> {
    let of_node = |node: &Code| match node {
        Code::Run { item, .. } => items.size(*item),
        Code::If { then, otherwise, .. } => Some(unrolled_size(then, items)? + unrolled_size(otherwise, items)?),
        Code::For { first: Expr::Int(first), last: Expr::Int(last), step, body, .. } => {
            let iterations = Some(last.checked_sub(*first)? / step + 1).filter(|&n| n <= MOST_UNROLLED_ITERATIONS)?;
            unrolled_size(body, items)?
                .checked_mul(iterations.max(0) as usize)
                .filter(|&size| size <= MOST_UNROLLED_ACTIONS)
        }
        Code::For { .. } => None,
    };
    code.iter().map(of_node).sum()
}
