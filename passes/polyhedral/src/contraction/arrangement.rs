//! What all versions of a contraction share: the units that compute, the loop that is cut into strips, and the way each
//! operand reaches shared memory.

use itertools::Itertools;
use terrace_core::prelude::{Ir, Type};

use super::form::{Dim, Form, fixed_volume, vars};
use super::operands::Operand;
use super::product::Product;
use crate::kernel::device::Device;
use crate::model::Model;

/// The most iterations of the innermost constant loops that are unrolled into each iteration of a strip.
const MOST_UNROLLED: i64 = 32;
/// A constant loop of fewer iterations would leave tensor cores mostly padding.
const SHORT: i64 = 16;
/// The narrowest asynchronous copy.
pub const LEAST_COPY_BYTES: i64 = 4;

pub struct Arrangement {
    pub uses_tensor_cores: bool,
    /// The loops around the pipeline, the one whose strips it streams, and those that each strip has whole.
    pub outer: Vec<Dim>,
    pub strip: Dim,
    pub inner: Vec<Dim>,
    /// The iterations of the inner loops.
    pub unrolled: i64,
    /// One for each operand.
    pub routes: Vec<Route>,
}

#[derive(Clone, Copy)]
pub struct Route {
    pub element: Type,
    pub bytes: i64,
    pub side: Option<usize>,
    /// Whether neighbouring threads copy neighbouring iterations, and not neighbouring rows or columns.
    pub along_loop: bool,
    /// Whether its copies are wide if its rows are aligned, as they mostly are.
    pub may_be_wide: bool,
    pub packing: Packing,
}

/// Whether a kernel of its own first copies an operand into dense, aligned rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Never,
    /// Its elements are too narrow to be copied one by one.
    IfUnaligned,
    /// Its tiles would be gathered from all over memory, once for each block that uses them.
    Always,
}

impl Route {
    /// Of something for the side and something for the loops, first the one along which threads copy. That swaps them or
    /// not, so it also takes such a pair back.
    pub fn line_first<T>(&self, side: T, loops: T) -> [T; 2] {
        if self.along_loop { [loops, side] } else { [side, loops] }
    }
}

impl Arrangement {
    /// `None` if some operand has no way into shared memory.
    pub fn choose(ir: &Ir, model: &Model, form: &Form, product: Option<&Product>, device: &Device) -> Option<Self> {
        let element = form.operands.iter().map(|operand| model.arrays[operand.access.array].element).all_equal_value();
        let is_long = |dim: &Dim| dim.fixed.is_none_or(|count| count >= SHORT);
        let uses_tensor_cores = match (product.map(|product| product.sum), element) {
            (Some(Type::F64), Ok(Type::F64)) => form.loops.iter().any(is_long) && !form.is_clipped(),
            (Some(Type::F32), Ok(Type::F16 | Type::BF16)) => form.ragged.is_none(),
            _ => false,
        };
        let mut outer = form.loops.clone();
        let (strip, inner) = if uses_tensor_cores {
            let in_rows = |dim: &Dim| form.operands.iter().filter(|o| is_contiguous(o, dim, ir, model)).count();
            let best =
                outer.iter().position_max_by_key(|dim| (is_long(dim), in_rows(dim), dim.fixed.unwrap_or(i64::MAX)))?;
            (outer.remove(best), Vec::new())
        } else {
            let is_short = |&first: &usize| fixed_volume(&outer[first..]).is_some_and(|count| count <= MOST_UNROLLED);
            let inner = outer.split_off((1..=outer.len()).find(is_short)?);
            (outer.pop()?, inner)
        };
        let unrolled = fixed_volume(&inner)?;
        let mut arrangement = Self { uses_tensor_cores, outer, strip, inner, unrolled, routes: Vec::new() };
        let routes = form.operands.iter().map(|operand| arrangement.route(ir, model, form, operand));
        arrangement.routes = routes.collect::<Option<_>>()?;
        (device.capability >= 80).then_some(arrangement)
    }

    fn route(&self, ir: &Ir, model: &Model, form: &Form, operand: &Operand) -> Option<Route> {
        let array = &model.arrays[operand.access.array];
        let own = operand.side.and_then(|side| form.sides[side].last());
        let along_side = own.is_some_and(|dim| operand.step_in_row(dim.var, ir, model).is_some());
        let in_strip = || self.inner.iter().chain([&self.strip]);
        let along_loop = own.is_none() || !along_side && in_strip().any(|dim| is_contiguous(operand, dim, ir, model));

        // A packed window holds each element once for each iteration that reads it.
        let sliding = operand.sliding();
        let is_short = |dim: &Dim| !sliding.contains(&dim.var) || dim.fixed.is_some_and(|count| count < SHORT);
        let may_grow = form.loops.iter().all(is_short) && !vars(&form.batch).iter().any(|var| sliding.contains(var));
        let is_scattered = !along_side && (!along_loop || self.unrolled.count_ones() > 1);
        let is_whole = form.ragged.as_ref().is_none_or(|ragged| ragged.is_window && operand.side != Some(ragged.side));
        let packing = if array.element_bytes < LEAST_COPY_BYTES {
            (self.uses_tensor_cores && may_grow).then_some(Packing::IfUnaligned)?
        } else if is_scattered && own.is_some() && sliding.is_empty() && is_whole {
            Packing::Always
        } else {
            Packing::Never
        };
        let along_loop = along_loop && packing != Packing::Always;
        let is_plain = |dim: &Dim| is_contiguous(operand, dim, ir, model) && !sliding.contains(&dim.var);
        let in_place = if along_loop { self.uses_tensor_cores } else { own.is_some_and(is_plain) };
        let (element, bytes, may_be_wide) = (array.element, array.element_bytes, in_place || packing != Packing::Never);
        Some(Route { element, bytes, side: operand.side, along_loop, may_be_wide, packing })
    }
}

fn is_contiguous(operand: &Operand, dim: &Dim, ir: &Ir, model: &Model) -> bool {
    operand.step_in_row(dim.var, ir, model).is_some_and(|step| step.abs() == 1)
}
