//! Computes with `mma.sync`: a warp multiplies fragments that its lanes have loaded from shared memory.

use itertools::{Itertools, iproduct};
use terrace_base::arith;
use terrace_core::prelude::Value;
use terrace_ptx::layout::{Fragment, QUAD, in_a_register};
use terrace_ptx::{LoadMatrix, Mma, MmaShape};

use super::block::{Block, place_of_warp};
use super::copies::Strip;
use super::pipeline::Engine;
use crate::contraction::form::{COLUMNS, ROWS};
use crate::contraction::product::Product;
use crate::contraction::shape::Shape;
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::emit::memory::Buffer;
use crate::isl::Result;

/// The side of the matrices that `ldmatrix` loads, and of the tiles of which accumulators are made.
const EIGHT: i64 = 8;
/// The matrices of one `ldmatrix`.
const MATRICES: usize = 4;

pub struct Warp<'a> {
    pub block: &'a Block<'a>,
    pub mma: MmaShape,
}

/// The rows and columns of a lane's accumulators, within its warp's tile. They are the same for every shape.
pub fn positions(b: &mut Builder, shape: &Shape, lane: &Linear) -> [Vec<Linear>; 2] {
    let (row, column) = (b.divide(lane, &QUAD.into()), &b.modulo(lane, &QUAD.into()) * 2);
    let tiles = |side| (0..shape.warp_tile(side)).step_by(EIGHT as usize);
    [
        tiles(ROWS).map(|tile| &row + tile).collect(),
        iproduct!(tiles(COLUMNS), 0..2).map(|(tile, next)| &column + (tile + next)).collect(),
    ]
}

/// Which of a thread's points is the accumulator at these offsets from its first.
pub fn point(shape: &Shape, [row, column]: [i64; 2]) -> usize {
    (row / EIGHT * shape.per_thread(COLUMNS) + column / EIGHT * 2 + column % EIGHT) as usize
}

impl Warp<'_> {
    /// An instruction's fragment of an operand, and the offsets in it of each register.
    fn fragment(&self, operand: usize) -> (i64, Vec<[i64; 2]>) {
        let route = self.block.route(operand);
        let of = if route.side == Some(ROWS) { Fragment::a } else { Fragment::b };
        let Fragment { step, offsets } = of(self.mma, route.bytes as usize);
        (step, offsets.into_iter().step_by(in_a_register(route.bytes as usize) as usize).collect())
    }

    fn side(&self, operand: usize) -> usize {
        self.block.route(operand).side.expect("the operands of a product have sides")
    }

    /// The first row or column of each instruction in the warp's tile.
    fn instructions(&self, side: usize) -> Vec<i64> {
        (0..self.block.shape.warp_tile(side)).step_by(self.mma.sizes()[side] as usize).collect()
    }

    fn load_operand(&self, b: &mut Builder, operand: usize, stage: &Linear, iteration: i64) -> Vec<Value> {
        let (block, side) = (self.block, self.side(operand));
        let route = block.route(operand);
        let ((firsts, lane), (step, offsets)) = (place_of_warp(b, block.shape, &block.thread), self.fragment(operand));
        let registers = iproduct!(self.instructions(side), offsets)
            .map(|(first, [at, k])| [first + at, iteration + k])
            .collect_vec();
        let address = |at: &Linear, k: &Linear| block.staged(operand, stage, &(&firsts[side] + at), k);
        let shared = block.shared_as(b, (route.element, route.bytes));
        if step == 1 {
            let (at, k) = (b.divide(&lane, &QUAD.into()), b.modulo(&lane, &QUAD.into()));
            let addresses = registers.iter().map(|&[more, later]| vec![address(&(&at + more), &(&k + later))]);
            return b.load(Buffer { alignment: 1, ..shared }, &addresses.collect_vec());
        }
        // Eight lanes name the rows of each matrix, and the four matrices lie in a square.
        let [high, low, line] = &b.unravel(&lane, &[2, 2, EIGHT].map(Linear::from))[..] else { unreachable!() };
        let mut loaded = Vec::new();
        for matrices in registers.chunks(MATRICES) {
            let corner = |axis: usize| {
                let [first, second, third] = [0, 1, 2].map(|matrix| matrices[matrix][axis]);
                let corner = &(&(low * (second - first)) + &(high * (third - first))) + first;
                if (axis == 0) == route.along_loop { &corner + line } else { corner }
            };
            let index = b.value(&address(&corner(0), &corner(1)));
            loaded.extend(LoadMatrix::emit(&mut b.rw, shared.memref, &[index], MATRICES, !route.along_loop));
        }
        loaded
    }
}

impl Engine for Warp<'_> {
    fn takes_padding(&self) -> bool {
        true
    }

    fn load(&self, b: &mut Builder, stage: &Linear, iteration: i64) -> Vec<Value> {
        (0..self.block.fragments.len()).flat_map(|operand| self.load_operand(b, operand, stage, iteration)).collect()
    }

    fn compute(&self, b: &mut Builder, mut fragments: &[Value], _: Strip, _: i64) -> Result<()> {
        let block = self.block;
        let split = |operand| {
            let (firsts, registers) = (self.instructions(self.side(operand)), self.fragment(operand).1.len());
            let own = fragments.split_off(..firsts.len() * registers).unwrap_or_default();
            firsts.into_iter().zip(own.chunks(registers)).collect_vec()
        };
        let operands = (0..block.fragments.len()).map(split).collect_vec();
        let (points, offsets) = (block.all_points(), Fragment::c(self.mma).offsets);
        let mut sums = b.load(block.sums(), &points);
        for ([rows, columns], is_opposed) in block.problem.plan.product.iter().flat_map(Product::signed_pairs) {
            for ((row, left), (column, right)) in iproduct!(&operands[rows], &operands[columns]) {
                let own = offsets.iter().map(|[r, c]| point(block.shape, [row + r, column + c])).collect_vec();
                let signed = |&value: &Value| if is_opposed { arith::NegF::emit(&mut b.rw, value) } else { value };
                let left = left.iter().map(signed).collect_vec();
                let added = Mma::emit(&mut b.rw, self.mma, &left, right, &own.iter().map(|&p| sums[p]).collect_vec());
                own.into_iter().zip(added).for_each(|(point, sum)| sums[point] = sum);
            }
        }
        b.store(block.sums(), &points, &sums);
        Ok(())
    }
}
