//! Drivers that apply patterns. A pattern looks at an op without changing anything, and returns an [`Edit`] if it
//! matches, so a failed match leaves nothing to undo.

mod conversion;
mod greedy;

pub use conversion::Conversion;
pub use greedy::Greedy;

use crate::{Edit, Ir, Op, OpType};
use rustc_hash::FxHashMap;

type Matcher<'a> = Box<dyn Fn(Op, &Ir) -> Option<Edit> + 'a>;

/// Patterns by the name of the op that they match, in the order in which they were added.
#[derive(Default)]
struct Patterns<'a>(FxHashMap<&'static str, Vec<Matcher<'a>>>);

impl<'a> Patterns<'a> {
    fn add<O: OpType>(&mut self, pattern: impl Fn(O, &Ir) -> Option<Edit> + 'a) {
        self.0.entry(O::def().name).or_default().push(Box::new(move |op, ir| pattern(O::from_op(op), ir)));
    }

    fn first_match(&self, op: Op, ir: &Ir) -> Option<Edit> {
        self.0.get(op.name(ir))?.iter().find_map(|pattern| pattern(op, ir))
    }
}

/// How many rewrites a driver allows for `ops` ops, before it takes its patterns to be going round in circles.
fn rewrite_budget(ops: usize) -> usize {
    10_000 + 100 * ops
}
