//! Loops and conditionals with their bodies, in one call.

use super::{For, If, Yield};
use terrace_core::prelude::*;

/// Gives `region` a block that `body` fills, and that yields what `body` returns.
fn fill(rw: &mut Rewriter, region: Region, args: &[Type], body: impl FnOnce(&mut Rewriter, &[Value]) -> Vec<Value>) {
    rw.fill(region, args, |rw, args| {
        let yielded = body(rw, args);
        Yield::build(rw, &yielded);
    });
}

impl For {
    /// Inserts a loop. `body` gets the count and the carried values, and gives their next values.
    pub fn with_body(
        rw: &mut Rewriter,
        lower_bound: Value,
        upper_bound: Value,
        step: Value,
        inits: &[Value],
        body: impl FnOnce(&mut Rewriter, Value, &[Value]) -> Vec<Value>,
    ) -> For {
        let carried = rw.types_of(inits);
        let op = For::build(rw, lower_bound, upper_bound, step, inits, &carried, false);
        let args = [&[step.ty(rw)], &carried[..]].concat();
        fill(rw, op.body(rw), &args, |rw, args| body(rw, args[0], &args[1..]));
        op
    }
}

impl If {
    /// Inserts a conditional without results and without an else block.
    pub fn when(rw: &mut Rewriter, condition: Value, then: impl FnOnce(&mut Rewriter)) -> If {
        let op = If::build(rw, condition, &[]);
        fill(rw, op.then_region(rw), &[], |rw, _| {
            then(rw);
            Vec::new()
        });
        op
    }
}
