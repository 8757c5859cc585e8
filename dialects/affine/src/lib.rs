//! The affine dialect: loops, conditions and accesses whose indices are affine functions of loop counts and of values
//! that the loops do not change.

mod access;
mod control;
mod dma;
mod eval;
mod expand;
mod index;
mod normalize;
mod relocate;
mod syntax;
mod validity;

pub use access::*;
pub use control::*;
pub use dma::*;
pub use expand::*;
pub use index::*;
pub use validity::{Role, Scope};

use terrace_core::prelude::*;

terrace_core::grammar!(mod grammar = "affine");

dialect! {
    name: "affine",
    doc: "Loops, conditions and memory accesses that are affine in loop counts and in values fixed during the loops.",
    ops: [
        For, Parallel, If, Yield, Load, Store, VectorLoad, VectorStore, Prefetch, Apply, Min, Max, LinearizeIndex,
        DelinearizeIndex, DmaStart, DmaWait,
    ],
    grammar: grammar::parse,
    setup: setup,
}

fn setup(registry: &mut Registry) {
    registry.add_verifier(validity::verify);
    eval::setup(registry);
}

/// A map with the values that it is applied to: its dimensions, and then its symbols.
#[derive(Clone, Copy, Debug)]
pub struct Applied<'a> {
    pub map: AffineMap,
    pub operands: &'a [Value],
}

/// An op whose operands must be valid dimensions and symbols.
trait Restricted {
    /// Each list of operands, with how many of them are dimensions.
    fn affine_operands<'a>(&self, ir: &'a Ir) -> Vec<(&'a [Value], usize)>;
}

/// Whether `expr` divides by positive constants only, so that computing it cannot trap.
fn is_total(expr: AffineExpr, ir: &Ir) -> bool {
    expr.walk(ir).all(|kind| match kind {
        AffineKind::Binary(AffineOp::Mod | AffineOp::FloorDiv | AffineOp::CeilDiv, _, divisor) => {
            divisor.as_constant(ir).is_some_and(|divisor| divisor > 0)
        }
        _ => true,
    })
}

impl Applied<'_> {
    fn is_total(self, ir: &Ir) -> bool {
        self.map.results(ir).iter().all(|&expr| is_total(expr, ir))
    }

    fn verify(self, op: Op, ir: &Ir) -> Result<()> {
        terrace_base::check::count(op, ir, "map operands", self.operands.len(), self.map.inputs(ir))
    }

    /// The results, if all operands are constants.
    pub fn constants(self, ir: &Ir) -> Option<Vec<i64>> {
        self.map.eval(ir, &constants(self.operands, ir)?)
    }
}

fn constants(values: &[Value], ir: &Ir) -> Option<Vec<i64>> {
    values.iter().map(|value| value.constant_int(ir)).collect()
}
