//! Computes with `wgmma`, from swizzled stages that the copy engine fills.
//!
//! While the tensor cores work on one strip, the block waits for them to be done with the one before. One thread then
//! starts the copies into that one's stage.

use itertools::Itertools;
use terrace_base::vector;
use terrace_core::prelude::Value;
use terrace_gpu::Barrier;
use terrace_ptx::layout::{Fragment, WARPGROUP};
use terrace_ptx::{
    BarrierArrive, BarrierInit, BarrierWait, BulkCopy, PANEL_WIDTH, Panels, TensorMap, Tile, WGMMA_DEPTH, WGMMA_ROWS,
    Wgmma, WgmmaCommit, WgmmaFence, WgmmaWait,
};

use super::block::Block;
use super::{Problem, warp};
use crate::contraction::arrangement::Route;
use crate::contraction::form::{COLUMNS, ROWS};
use crate::contraction::shape::{Shape, Staged};
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::isl::{Comparison, Result};

impl Problem<'_> {
    /// Of a value for each range of the batch and each outer loop, those of the ranges that an operand follows.
    fn followed<T>(&self, operand: usize, values: impl IntoIterator<Item = T>) -> Vec<T> {
        let (ranges, strides) = (self.batch.iter().chain(self.streamed().1), &self.sources[operand].strides);
        ranges.zip(values).filter(|(range, _)| strides.contains_key(&range.var)).map(|(_, value)| value).collect()
    }

    /// The operand's side, and the two of something for the side and the streamed loop in the order of its memory.
    fn in_order<T>(&self, operand: usize, pair: impl FnOnce(usize) -> [T; 2]) -> [T; 2] {
        let route = &self.plan.arrangement.routes[operand];
        let [side, iterations] = pair(route.side.expect("the operands of a product have sides"));
        route.line_first(iterations, side)
    }
}

/// A tensor map for each operand. Its box is a whole stage if iterations are contiguous, and a square panel otherwise.
pub fn tensor_maps(b: &mut Builder, problem: &Problem, shape: &Shape) -> Vec<Value> {
    let (streamed, outer) = problem.streamed();
    let map = |(operand, route): (usize, &Route)| {
        let source = &problem.sources[operand];
        let others = problem.followed(operand, problem.batch.iter().chain(outer));
        let [lines, _] =
            problem.in_order(operand, |side| [&problem.sides[side][problem.sides[side].len() - 1], streamed]);
        let strides = others.iter().chain([&lines]).map(|range| source.strides[&range.var].clone()).collect_vec();
        let own = problem.in_order(operand, |side| [problem.totals[side].clone(), streamed.count.clone()]);
        let extents = others.iter().map(|range| range.count.clone()).chain(own).collect_vec();
        let [lines, _] = problem.in_order(operand, |side| [shape.tile[side], shape.strip]);
        let sizes = [vec![1; others.len()], vec![lines, PANEL_WIDTH]].concat();
        let [origin, extents, strides] = [vec![source.base.clone()], extents, strides].map(|list| b.values(&list));
        let tile = Tile { sizes, element: route.element, swizzled: true };
        TensorMap::emit(&mut b.rw, source.memref, &origin, &extents, &strides, &tile)
    };
    problem.plan.arrangement.routes.iter().enumerate().map(map).collect()
}

struct Stages<'a> {
    block: &'a Block<'a>,
    maps: &'a [Value],
    barriers: Value,
    /// For each operand: stages, panels, lines, and the elements of a line.
    views: Vec<Value>,
    /// The iterations of each outer loop, and the strips of the streamed one.
    steps: Vec<Linear>,
}

pub fn run_loops(b: &mut Builder, block: &Block, maps: &[Value], barriers: Value) -> Result<()> {
    let (shape, stages) = (block.shape, Stages::new(b, block, maps, barriers));
    let (count, ahead) = (b.product(&stages.steps), shape.stages);
    let is_first = b.compare(&block.thread, Comparison::Equal, &0.into());
    b.when(is_first, |b| -> Result<()> {
        for stage in b.values(&(0..ahead).map(Linear::from).collect_vec()) {
            BarrierInit::build(&mut b.rw, barriers, stage, 1);
        }
        Ok(())
    })?;
    Barrier::build(&mut b.rw);
    let primed = b.min(&count, &ahead.into());
    b.when(is_first, |b| b.rolled((&0.into(), &(&primed + -1)), |b, step| stages.fill(b, &step)))?;

    let order = Fragment::wgmma(shape.tile[COLUMNS]).offsets.into_iter();
    let points = order.map(|offsets| vec![Linear::from(warp::point(shape, offsets) as i64)]).collect_vec();
    let sums = b.load(block.sums(), &points);
    let sums = vector::FromElements::emit(&mut b.rw, &sums);
    let sums = b.fold((&0.into(), &count), &1.into(), &[sums], |b, step, sums| -> Result<_> {
        let sums = stages.compute(b, &step, sums[0]);
        WgmmaWait::emit(&mut b.rw, 1, &[]);
        Barrier::build(&mut b.rw);
        let next = &step + (ahead - 1);
        let tests = [b.compare(&0.into(), Comparison::Below, &step), b.compare(&next, Comparison::Below, &count)];
        let refills = tests.into_iter().fold(is_first, |all, test| b.and(all, test));
        b.when(refills, |b| stages.fill(b, &next))?;
        Ok(vec![sums])
    })?;
    let sums = WgmmaWait::emit(&mut b.rw, 0, &sums)[0];
    Barrier::build(&mut b.rw);
    let sums = (0..points.len()).map(|index| vector::Extract::emit(&mut b.rw, sums, index)).collect_vec();
    b.store(block.sums(), &points, &sums);
    Ok(())
}

impl<'a> Stages<'a> {
    fn new(b: &mut Builder, block: &'a Block<'a>, maps: &'a [Value], barriers: Value) -> Self {
        let view = |(staged, route): (&Staged, &Route)| {
            let (panels, lines) =
                if route.along_loop { (1, staged.length) } else { (staged.length / PANEL_WIDTH, staged.depth) };
            let start = staged.start * route.bytes * block.shape.stages;
            block.view(b, start, &[block.shape.stages, panels, lines, PANEL_WIDTH], route.element)
        };
        let views = block.memory.operands.iter().zip(&block.problem.plan.arrangement.routes).map(view).collect();
        let mut steps = block.loops.iter().map(|(_, count)| count.clone()).collect_vec();
        steps.last_mut().into_iter().for_each(|count| *count = b.parts(count, &block.shape.strip.into()));
        Self { block, maps, barriers, views, steps }
    }

    fn stage_of(&self, b: &mut Builder, step: &Linear) -> Linear {
        b.modulo(step, &self.block.shape.stages.into())
    }

    fn fill(&self, b: &mut Builder, step: &Linear) -> Result<()> {
        let (block, problem, stage) = (self.block, self.block.problem, self.stage_of(b, step));
        let [barrier, bytes] = [stage.clone(), block.memory.stage_bytes.into()].map(|index| b.value(&index));
        BarrierArrive::build(&mut b.rw, self.barriers, barrier, Some(bytes));
        let mut offsets = b.unravel(step, &self.steps);
        offsets.last_mut().into_iter().for_each(|strip| *strip = &*strip * block.shape.strip);
        let offsets = offsets.iter().zip(&block.loops).map(|(offset, (first, _))| first + offset).collect_vec();
        for (operand, route) in problem.plan.arrangement.routes.iter().enumerate() {
            let others = problem.followed(operand, block.batch.iter().chain(&offsets).cloned());
            for panel in 0..if route.along_loop { 1 } else { block.memory.operands[operand].length / PANEL_WIDTH } {
                let iteration = offsets[offsets.len() - 1].clone();
                let own =
                    problem.in_order(operand, |side| [&block.windows[side].first + panel * PANEL_WIDTH, iteration]);
                let from = b.values(&[&others[..], &own].concat());
                let to = b.values(&[stage.clone(), panel.into(), 0.into(), 0.into()]);
                BulkCopy::build(&mut b.rw, self.maps[operand], &from, self.views[operand], &to, self.barriers, barrier);
            }
        }
        Ok(())
    }

    /// Waits for a strip, and starts its products.
    fn compute(&self, b: &mut Builder, step: &Linear, sums: Value) -> Value {
        let (block, plan, stage) = (self.block, self.block.problem.plan, self.stage_of(b, step));
        let phase = b.divide(step, &block.shape.stages.into());
        let [barrier, phase] = [&stage, &phase].map(|index| b.value(index));
        BarrierWait::build(&mut b.rw, self.barriers, barrier, phase);

        let group =
            if block.shape.threads() > WARPGROUP { b.divide(&block.thread, &WARPGROUP.into()) } else { 0.into() };
        let is_transposed = |operand: usize| !plan.arrangement.routes[operand].along_loop;
        let mut products = Vec::new();
        for iteration in (0..block.shape.strip).step_by(WGMMA_DEPTH as usize) {
            for pair in plan.product.iter().flat_map(|product| &product.pairs) {
                products.push([ROWS, COLUMNS].map(|side| {
                    let own = if side == ROWS { group.clone() } else { 0.into() };
                    let within = match is_transposed(pair[side]) {
                        true => [own, iteration.into(), 0.into()],
                        false => [0.into(), &own * WGMMA_ROWS, iteration.into()],
                    };
                    (pair[side], b.values(&[std::slice::from_ref(&stage), &within].concat()))
                }));
            }
        }
        let mut sums = WgmmaFence::emit(&mut b.rw, &[sums])[0];
        for product in &products {
            let [left, right] = product.each_ref().map(|(operand, indices)| Panels {
                memref: self.views[*operand],
                indices,
                transposed: is_transposed(*operand),
            });
            sums = Wgmma::emit(&mut b.rw, left, right, sums);
        }
        WgmmaCommit::build(&mut b.rw);
        sums
    }
}
