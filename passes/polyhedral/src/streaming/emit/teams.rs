//! Combines the partial results of the threads of a block, always in the same order.

use rustc_hash::FxHashMap;
use terrace_base::arith;
use terrace_core::prelude::{Attr, Type, Value};
use terrace_gpu::{self as gpu, ShuffleMode};
use terrace_ptx as ptx;

use super::places::Lane;
use super::sums::Sums;
use crate::emit::linear::Linear;
use crate::emit::memory::{Buffer, Kind};
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Result};
use crate::kernel::device::{MOST_IN_CLUSTER, WARP};
use crate::streaming::graph::{Graph, ReductionId};
use crate::streaming::shape::TURNS;

/// What a thread knows of its block.
pub struct Block<'a> {
    pub graph: &'a Graph,
    /// Its place in its team, its team's in the block, and its own in the block.
    pub lane: Lane,
    pub team: Lane,
    pub thread: Lane,
    /// The block's place among those that share its rows, if they are a cluster.
    pub cluster: Option<Lane>,
    pub most_threads: i64,
    /// Shared memory for each part of each reduction, indexed by a turn, a point of a thread, and a warp or a thread.
    pub scratch: FxHashMap<ReductionId, Vec<Value>>,
}

impl Block<'_> {
    /// Gives every thread the results of all the threads that `lane` is one of. They are a power of two within a warp,
    /// or whole warps. Successive calls for the same reductions must alternate `turn` between 0 and 1.
    pub fn combine(&self, b: &mut Builder, sums: Sums, lane: &Lane, turn: &Linear) -> Result<Sums> {
        if sums.0.is_empty() {
            return Ok(sums);
        }
        let sums = self.butterfly(b, sums, WARP, |b, distance| lane.outnumber(b, distance));
        let (spans_warps, flat) = (lane.outnumber(b, WARP), sums.flat());
        let combined = b.branch(spans_warps, &b.rw.types_of(&flat), |b, spans_warps| -> Result<_> {
            if !spans_warps {
                return Ok(flat.clone());
            }
            let warps = b.divide(&lane.count, &WARP.into());
            self.publish(b, &sums, lane, turn)?;
            Ok(self.of_warps(b, &sums, lane, turn, &warps).flat())
        })?;
        Ok(sums.with(&combined))
    }

    /// Gives every thread the results of its team in all blocks of the cluster, from those of [`combine`](Self::combine).
    pub fn combine_blocks(&self, b: &mut Builder, sums: Sums, turn: &Linear) -> Result<Sums> {
        let Some(cluster) = self.cluster.as_ref().filter(|_| !sums.0.is_empty()) else { return Ok(sums) };
        // The cells come after those of the warps. Each of the team's first lanes writes to one block.
        let first = &b.multiply(&self.team.number, &cluster.count) + self.most_threads / WARP;
        let has_peer = b.compare(&self.lane.number, Comparison::Below, &cluster.count);
        b.when(has_peer, |b| -> Result<_> {
            let cells = self.cells(&sums, turn, &(&first + &cluster.number));
            for ((buffer, address), value) in cells.into_iter().zip(sums.flat()) {
                let (peer, indices) = (b.value(&self.lane.number), b.values(&address));
                ptx::ClusterStore::build(&mut b.rw, value, buffer.memref, peer, &indices);
            }
            Ok(())
        })?;
        self.barrier(b);
        let [own, last] = [&self.lane.number, &(&cluster.count + -1)].map(|index| b.value(index));
        let peer = Linear::of(arith::AndI::emit(&mut b.rw, own, last));
        let of_peer = self.read(b, &sums, turn, &(&first + &peer));
        Ok(self.butterfly(b, of_peer, MOST_IN_CLUSTER, |b, distance| cluster.outnumber(b, distance)))
    }

    /// Waits for all threads that share the block's rows.
    pub fn barrier(&self, b: &mut Builder) {
        if self.cluster.is_some() {
            ptx::ClusterBarrier::build(&mut b.rw);
        } else {
            gpu::Barrier::build(&mut b.rw);
        }
    }

    /// Whether the thread is the one that does what is due once for each of its rows.
    pub fn leads(&self, b: &mut Builder) -> Truth {
        self.cluster.iter().chain([&self.lane]).fold(Truth::Known(true), |all, place| {
            let is_first = place.is_first(b);
            b.and(all, is_first)
        })
    }

    /// Gives each thread the results of the lanes before it in its warp, or in its team if that is less, and of all those.
    pub fn scan_lanes(&self, b: &mut Builder, mut all: Sums) -> (Sums, Sums) {
        let mut before = all.nothing(b, self.graph);
        for distance in (0..WARP.ilog2()).map(|bit| 1 << bit) {
            let (others, is_due) = (shuffled(b, &all, distance), self.lane.outnumber(b, distance));
            let place = b.modulo(&self.lane.number, &(2 * distance).into());
            let is_later = b.compare(&distance.into(), Comparison::AtMost, &place);
            before = before.merge(b, self.graph, &others, is_later);
            all = all.merge(b, self.graph, &others, is_due);
        }
        (before, all)
    }

    /// From the results of each warp of a team, gives each thread those of the warps before its own, and of all.
    pub fn scan_warps(&self, b: &mut Builder, sums: Sums) -> Result<(Sums, Sums)> {
        if !self.lane.are_warps {
            return Ok((sums.nothing(b, self.graph), sums));
        }
        // Scans have a turn of their own, which the last one may still be reading.
        let turn = &TURNS.into();
        gpu::Barrier::build(&mut b.rw);
        self.publish(b, &sums, &self.lane, turn)?;
        let [before, all] = [&self.lane.number, &self.lane.count].map(|threads| {
            let warps = b.divide(threads, &WARP.into());
            self.of_warps(b, &sums, &self.lane, turn, &warps)
        });
        Ok((before, all))
    }

    /// Makes the results of each warp known to the block.
    fn publish(&self, b: &mut Builder, sums: &Sums, lane: &Lane, turn: &Linear) -> Result<()> {
        let (warp, in_warp) = (b.divide(&self.thread.number, &WARP.into()), b.modulo(&lane.number, &WARP.into()));
        let is_first = b.compare(&in_warp, Comparison::Equal, &0.into());
        b.when(is_first, |b| self.write(b, sums, turn, &warp))?;
        gpu::Barrier::build(&mut b.rw);
        Ok(())
    }

    /// Combines what the first `count` warps of those of `lane` have published, each lane starting from one of them.
    fn of_warps(&self, b: &mut Builder, like: &Sums, lane: &Lane, turn: &Linear, count: &Linear) -> Sums {
        let most = lane.count.as_constant().unwrap_or(self.most_threads);
        let most_warps = (most as u64).div_ceil(WARP as u64).next_power_of_two() as i64;
        let [warp, own, warps] = [&self.thread.number, &lane.number, &lane.count].map(|x| b.divide(x, &WARP.into()));
        let other = b.modulo(&lane.number, &most_warps.into());
        let (existing, counts) = (b.min(&other, &(&warps + -1)), b.compare(&other, Comparison::Below, count));
        let of_warp = self.read(b, like, turn, &(&(&warp - &own) + &existing)).only_if(b, self.graph, counts);
        self.butterfly(b, of_warp, most_warps, |_, _| Truth::Known(true))
    }

    /// Combines the lanes of each aligned group of `width`, at the distances that are `due`.
    fn butterfly(&self, b: &mut Builder, mut sums: Sums, width: i64, due: impl Fn(&mut Builder, i64) -> Truth) -> Sums {
        for distance in (0..width.ilog2()).map(|bit| 1 << bit) {
            let is_due = due(b, distance);
            if is_due != Truth::Known(false) {
                let others = shuffled(b, &sums, distance);
                sums = sums.merge(b, self.graph, &others, is_due);
            }
        }
        sums
    }

    /// Gives each thread of the first team the results of the threads at its place in all teams.
    pub fn combine_teams(&self, b: &mut Builder, sums: Sums) -> Result<Sums> {
        if sums.0.is_empty() || self.team.count == 1.into() {
            return Ok(sums);
        }
        let is_other = b.compare(&0.into(), Comparison::Below, &self.team.number);
        b.when(is_other, |b| self.write(b, &sums, &0.into(), &self.thread.number))?;
        gpu::Barrier::build(&mut b.rw);
        let end = b.select(is_other, &0.into(), &self.thread.count);
        let first = &self.lane.count + &self.lane.number;
        let combined = b.fold((&first, &end), &self.lane.count, &sums.flat(), |b, thread, so_far| -> Result<_> {
            let theirs = self.read(b, &sums, &0.into(), &thread);
            Ok(sums.with(so_far).merge(b, self.graph, &theirs, Truth::Known(true)).flat())
        })?;
        Ok(sums.with(&combined))
    }

    /// Gives all teams the results that the first has got from [`combine_teams`](Self::combine_teams).
    pub fn broadcast(&self, b: &mut Builder, sums: Sums) -> Result<Sums> {
        if sums.0.is_empty() || self.team.count == 1.into() {
            return Ok(sums);
        }
        let is_first = self.team.is_first(b);
        b.when(is_first, |b| self.write(b, &sums, &0.into(), &self.lane.number))?;
        gpu::Barrier::build(&mut b.rw);
        Ok(self.read(b, &sums, &0.into(), &self.lane.number))
    }

    /// Where each value of `sums` goes in shared memory, in the order of [`Sums::flat`].
    fn cells(&self, sums: &Sums, turn: &Linear, owner: &Linear) -> Vec<(Buffer, Vec<Linear>)> {
        let points = sums.0.iter().flat_map(|(id, results)| (0..results.len() as i64).map(move |point| (id, point)));
        let cells = points.flat_map(|(id, point)| self.scratch[id].iter().map(move |&memref| (memref, point)));
        cells
            .map(|(memref, point)| (Buffer::new(memref, Kind::Plain), vec![turn.clone(), point.into(), owner.clone()]))
            .collect()
    }

    fn write(&self, b: &mut Builder, sums: &Sums, turn: &Linear, owner: &Linear) -> Result<()> {
        for ((buffer, address), value) in self.cells(sums, turn, owner).into_iter().zip(sums.flat()) {
            b.store(buffer, &[address], &[value]);
        }
        Ok(())
    }

    fn read(&self, b: &mut Builder, like: &Sums, turn: &Linear, owner: &Linear) -> Sums {
        let cells = self.cells(like, turn, owner).into_iter();
        like.with(&cells.flat_map(|(buffer, address)| b.load(buffer, &[address])).collect::<Vec<_>>())
    }
}

/// The results of the lane whose number differs from this one's in the bit `distance`.
fn shuffled(b: &mut Builder, sums: &Sums, distance: i64) -> Sums {
    sums.with(&sums.flat().into_iter().map(|value| shuffle(b, value, distance)).collect::<Vec<_>>())
}

fn shuffle(b: &mut Builder, value: Value, distance: i64) -> Value {
    if value.ty(&b.rw) == Type::INDEX {
        let number = arith::IndexCast::emit(&mut b.rw, value, Type::I64);
        let other = shuffle(b, number, distance);
        return arith::IndexCast::emit(&mut b.rw, other, Type::INDEX);
    }
    let [distance, width] = [distance, WARP].map(|number| b.constant(Attr::int(&b.rw, number, Type::I32)));
    gpu::Shuffle::build(&mut b.rw, ShuffleMode::Xor, value, distance, width).shuffled(&b.rw)
}
