//! The blocks of a cluster, which take turns: each runs up to a barrier of the cluster, or to its end.
//! A launch without clusters has one block in each.

use std::mem::swap;

use rustc_hash::FxHashMap;

use crate::engine::{Progress, Stack};
use crate::memory::InFlight;
use crate::{Allocation, BufferId, Extent, Fault, Launch, Lifetime, Machine, Outcome, Site, Space, fault};

#[derive(Default)]
pub(crate) struct Block {
    /// In the grid.
    pub position: u64,
    /// Its buffers in shared memory. The first is the dynamic one, if there is one.
    pub shared: Vec<BufferId>,
    /// Those of them that are globals, by number.
    pub globals: FxHashMap<usize, BufferId>,
    pub static_shared_bytes: usize,
    /// The part of that which globals take.
    pub global_shared_bytes: usize,
}

#[derive(Default)]
pub(crate) struct Cluster {
    /// The shared buffers that each block had at the last barrier. There are none before the first.
    shared: Vec<Vec<BufferId>>,
    /// An access to another block's shared memory since then.
    reached_out: Option<Site>,
}

/// What a block keeps while others run.
struct Member<'p> {
    progress: Progress<'p>,
    block: Block,
    in_flight: InFlight,
    stack_buffers: Vec<BufferId>,
}

impl<'p> Machine<'p> {
    pub(crate) fn run_clusters(&mut self, launch: Launch, arguments: &[u64], threads: usize) -> Outcome {
        let routine = &self.program.routines[launch.routine.0];
        let (mut stacks, size) = (std::mem::take(&mut self.kernel_stacks), launch.cluster.volume() as usize);
        stacks.resize_with(stacks.len().max(size), Stack::default);
        stacks[..size].iter_mut().try_for_each(|stack| stack.prepare(routine, arguments, threads))?;
        self.clock.start_launch();
        let clusters = Extent(std::array::from_fn(|axis| launch.grid.0[axis] / launch.cluster.0[axis]));
        for corner in (0..clusters.volume()).map(|number| clusters.coordinates(number)) {
            let member = |rank: usize| {
                let within = launch.cluster.coordinates(rank as u64);
                let at = |axis: usize| corner.0[axis] * launch.cluster.0[axis] + within.0[axis];
                let position = (0..3).rev().fold(0, |outer, axis| outer * launch.grid.0[axis] + at(axis)) as u64;
                let (block, in_flight) = (Block { position, ..Block::default() }, InFlight::default());
                Member { progress: Progress::new(routine, threads, 0), block, in_flight, stack_buffers: Vec::new() }
            };
            self.run_cluster(&mut (0..size).map(member).collect::<Vec<_>>(), &mut stacks, threads)?;
        }
        self.kernel_stacks = stacks;
        Ok(())
    }

    fn run_cluster(&mut self, members: &mut [Member<'p>], stacks: &mut [Stack], threads: usize) -> Outcome {
        self.clock.start_cluster();
        loop {
            let mut barriers = Vec::new();
            for (member, stack) in members.iter_mut().zip(&mut *stacks) {
                self.exchange(member)?;
                self.start_turn()?;
                let has_ended = stack.run::<true>(self, &mut member.progress, threads)?.is_some();
                barriers.push((!has_ended).then(|| member.progress.barrier()));
                if has_ended {
                    std::mem::take(&mut self.kernel_mut()?.in_flight).end_block()?;
                }
                self.exchange(member)?;
            }
            let Some(&barrier) = barriers.iter().flatten().next() else { break };
            if barriers.iter().any(|&other| other != Some(barrier)) {
                return Err(Fault::new("divergent barrier: not all blocks of the cluster reach it").at(barrier));
            }
            let shared = members.iter().map(|member| member.block.shared.clone()).collect();
            self.kernel_mut()?.cluster = Cluster { shared, reached_out: None };
            self.clock.order_cluster();
        }
        let kernel = self.kernel_mut()?;
        if let Some(site) = std::mem::take(&mut kernel.cluster).reached_out {
            return Err(Fault::new("the other block may have ended: no barrier of the cluster follows").at(site));
        }
        let site = kernel.launch.site;
        members.iter().flat_map(|member| &member.block.shared).for_each(|&buffer| self.memory.release(buffer, site));
        Ok(())
    }

    /// Makes the member the running block, or puts it aside again.
    fn exchange(&mut self, member: &mut Member) -> Outcome {
        let kernel = self.kernel_mut()?;
        swap(&mut kernel.block, &mut member.block);
        swap(&mut kernel.in_flight, &mut member.in_flight);
        swap(&mut self.memory.stack, &mut member.stack_buffers);
        Ok(())
    }

    fn start_turn(&mut self) -> Outcome {
        if self.is_simulating() {
            self.clock.start_block()?;
            let kernel = self.kernel_mut()?;
            kernel.turns.push(kernel.block.position);
        }
        let kernel = self.kernel()?;
        let (Launch { routine, dynamic_shared_bytes, site, .. }, is_first) =
            (kernel.launch, kernel.cluster.shared.is_empty());
        if is_first && dynamic_shared_bytes > 0 {
            self.allocate(Allocation::new(Space::Shared, Lifetime::Static, dynamic_shared_bytes, 1, site))?;
        }
        if is_first && self.program.routines[routine.0].has_engines {
            self.engines()?;
        }
        Ok(())
    }

    /// The buffer that is to the block `rank` of the cluster what `own` is to the running one, for the op at `site`.
    pub fn peer_buffer(&mut self, own: BufferId, rank: u64, site: Site) -> Outcome<BufferId> {
        let kernel = self.kernel_mut()?;
        let size = kernel.launch.cluster.volume();
        if rank >= size {
            fault!("out of bounds: block {} of a cluster of {size}", rank as i64);
        }
        let position = kernel.block.shared.iter().position(|&buffer| buffer == own);
        let theirs = position.and_then(|position| kernel.cluster.shared.get(rank as usize)?.get(position));
        let Some(&theirs) = theirs else {
            fault!("the other block may not have started: no barrier of the cluster precedes")
        };
        kernel.cluster.reached_out = Some(site);
        Ok(theirs)
    }
}
