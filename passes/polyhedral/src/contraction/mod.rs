//! The strategy for contractions: kernels in which each value that a loop reads serves a whole row or column of points.
//!
//! The coordinates of each side are flattened into one index, so a tensor contraction or a convolution is a matrix
//! product whose operands have strides of their own. A block streams strips of the operands through several stages of
//! shared memory, and keeps a tile of results in registers.
//!
//! | Module | Decides |
//! | --- | --- |
//! | `form`, `operands`, `state`, `product` | what the kernel computes, whatever machine runs it |
//! | `arrangement` | the units, the streamed loop, and each operand's way to shared memory |
//! | `shape`, `cost`, `versions` | the tiles of the few versions, among which the program chooses |

mod arrangement;
mod cost;
mod emit;
pub mod form;
mod operands;
pub mod product;
mod report;
mod shape;
pub mod state;
mod versions;

use terrace_core::prelude::{Ir, Type};

use crate::isl::{Result, Var};
use crate::kernel::device::{Device, instructions};
use crate::kernel::{Body, Choices};
use crate::model::{Action, ArrayId, Model};
use arrangement::Arrangement;
use cost::Version;
use form::{COLUMNS, Form, ROWS, fixed_volume, vars};
use product::Product;

/// With fewer iterations or points than these, a tile would be mostly padding.
const LEAST_ITERATIONS: i64 = 8;
const LEAST_SIDE: i64 = 4;
const LEAST_POINTS: i64 = 64;

pub struct Contraction {
    pub form: Form,
    product: Option<Product>,
    arrangement: Arrangement,
    device: &'static Device,
    /// The arithmetic instructions of an iteration at one point.
    operations: i64,
    /// The size of each value that is read before the loops, and the sides that it follows.
    early_words: Vec<(i64, Vec<usize>)>,
    versions: Vec<Version>,
}

impl Contraction {
    /// `None` if the kernel is no contraction, or no version meets the user's choices.
    /// A `sweep` is as in [`Form`].
    pub fn plan(
        ir: &Ir,
        model: &Model,
        (body, sweep): (&Body, Option<Var>),
        private: &[ArrayId],
        choices: &Choices,
    ) -> Result<Option<Self>> {
        let Some(form) =
            Form::of(ir, model, body, private, sweep)?.filter(|form| choices.registers && is_worth_tiling(form))
        else {
            return Ok(None);
        };
        let (product, device) = (Product::of(ir, model, &form), choices.device);
        let Some(arrangement) = Arrangement::choose(ir, model, &form, product.as_ref(), device) else {
            return Ok(None);
        };
        let operations = product.as_ref().map_or_else(|| operations(ir, model, &form), |product| product.pairs.len());
        let mut early_words = Vec::new();
        for access in &form.state.early_reads {
            let mut sides = Vec::new();
            for side in [ROWS, COLUMNS] {
                sides.extend(access.involves_any(&vars(&form.sides[side]))?.then_some(side));
            }
            early_words.push((model.arrays[access.array].element_bytes, sides));
        }
        let operations = operations.max(1) as i64;
        let mut plan = Self { form, product, arrangement, device, operations, early_words, versions: Vec::new() };
        plan.versions = plan.choose_versions(plan.candidates(choices));
        Ok((!plan.versions.is_empty()).then_some(plan))
    }
}

fn is_worth_tiling(form: &Form) -> bool {
    let [rows, columns] = form.sides.each_ref().map(|side| fixed_volume(side).unwrap_or(i64::MAX));
    fixed_volume(&form.loops).is_none_or(|count| count >= LEAST_ITERATIONS)
        && (form.sides[ROWS].is_empty() || rows.min(columns) >= LEAST_SIDE)
        && rows.saturating_mul(columns) >= LEAST_POINTS
        && form.state.carried().all(|register| form.state.registers[register].ty != Type::I1)
}

/// About how many instructions the statements of the loops come to.
fn operations(ir: &Ir, model: &Model, form: &Form) -> usize {
    let actions = form.phases.inner.iter().flat_map(|&index| &model.statements[form.body.statements[index].id].actions);
    let of = |action: &Action| match *action {
        Action::Op { op, .. } => op.walk(ir).map(|op| instructions(op, ir)).sum(),
        Action::Accumulate { .. } | Action::Index { .. } => 1.0,
        _ => 0.0,
    };
    actions.map(of).sum::<f64>() as usize
}
