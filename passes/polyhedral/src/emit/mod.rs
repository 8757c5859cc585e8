//! Makes the IR for a planned region.

mod arithmetic;
mod block;
pub mod builder;
mod copies;
pub mod grid;
pub mod homes;
mod host;
pub mod jam;
mod launch;
pub mod linear;
mod loops;
pub mod memory;
pub mod numbers;
pub mod spans;
pub mod statement;

use itertools::Itertools;
use terrace_core::prelude::{Ir, Op, Rewriter, Value};

use crate::isl;
use crate::model::Model;
use crate::refusal::{Refusal, Result};
use crate::region::Region;
pub use builder::{Builder, Truth};
pub use homes::Homes;
pub use host::Host;

pub struct Replaced {
    /// Whether the program tests which version is faster.
    pub depends_on_size: bool,
}

/// Replaces the region's nests by its device version. They remain as the other branch if that has conditions:
/// that it is legal and fits, and `by_profit` that it is faster. On failure the IR is as it was.
pub fn replace(ir: &mut Ir, model: &Model, region: &Region, by_profit: bool) -> Result<Replaced> {
    let mut depends_on_size = false;
    let applies = |b: &mut Builder, host: &Host| {
        let is_worthwhile = if by_profit { host.is_faster(b)? } else { Truth::Known(true) };
        if is_worthwhile == Truth::Known(false) {
            return Err(Refusal::new("it is too small to pay for a launch and its transfers"));
        }
        depends_on_size = is_worthwhile != Truth::Known(true);
        let is_legal = host.is_legal(b)?;
        let is_wanted = b.and(is_worthwhile, is_legal);
        Ok(host.and_has_room(b, is_wanted)?)
    };
    replace_by(ir, model, region, applies, |b, host| host.on_device(b))?;
    Ok(Replaced { depends_on_size })
}

/// Replaces the region's nests by a `version`, which gives their results, wherever that `applies`.
pub fn replace_by(
    ir: &mut Ir,
    model: &Model,
    region: &Region,
    applies: impl FnOnce(&mut Builder, &Host) -> Result<Truth>,
    version: impl FnMut(&mut Builder, &Host) -> isl::Result<Vec<Value>>,
) -> Result<()> {
    let nests = region.nests.iter().map(|nest| nest.source.op).collect_vec();
    let (before, block) = (nests[0].prev(ir), nests[0].block(ir));
    let outcome = emit(&mut Builder::new(Rewriter::before(ir, nests[0])), model, region, &nests, applies, version);
    if outcome.is_err() {
        while let Some(op) = nests[0].prev(ir).filter(|&op| Some(op) != before && op.block(ir) == block) {
            ir.erase(op);
        }
    }
    outcome
}

fn emit(
    b: &mut Builder,
    model: &Model,
    region: &Region,
    nests: &[Op],
    applies: impl FnOnce(&mut Builder, &Host) -> Result<Truth>,
    mut version: impl FnMut(&mut Builder, &Host) -> isl::Result<Vec<Value>>,
) -> Result<()> {
    let host = Host::prepare(b, model, region)?;
    let condition = applies(b, &host)?;
    if condition == Truth::Known(false) {
        return Err(Refusal::new("its indices wrap around, or run from one row into the next"));
    }

    let results = region.nests.iter().flat_map(|nest| &nest.source.results).map(|&(result, _)| result).collect_vec();
    let uses = results.iter().map(|result| result.uses(&b.rw).collect_vec()).collect_vec();
    let types = b.rw.types_of(&results);
    let values = b.branch(condition, &types, |b, applies| -> isl::Result<_> {
        if applies {
            return version(b, &host);
        }
        nests.iter().for_each(|&nest| _ = b.rw.insert(nest));
        Ok(results.clone())
    })?;
    for (uses, value) in uses.into_iter().zip(values) {
        uses.into_iter().for_each(|used| used.op.set_operand(&mut b.rw, used.index, value));
    }
    if condition == Truth::Known(true) {
        nests.iter().for_each(|&nest| b.rw.erase(nest));
    }
    Ok(())
}
