//! Kernel launches, and the hardware's limits on them.

use std::fmt;

use crate::cluster::{Block, Cluster};
use crate::lanes::MAX_THREADS;
use crate::memory::InFlight;
use crate::timeline;
use crate::{Allocation, BufferId, Fault, KernelCounters, Machine, Outcome, RoutineId, Site, fault};

const MAX_GRID: Extent = Extent([(1 << 31) - 1, 65535, 65535]);
const MAX_BLOCK: Extent = Extent([1024, 1024, 64]);
/// The most that every GPU with clusters allows.
const MAX_CLUSTER: u64 = 8;
/// Unlike attributions, globals cannot move to dynamic shared memory.
const MAX_SHARED_GLOBALS: usize = 48 * 1024;

/// Sizes or coordinates along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent(pub [i64; 3]);

impl Extent {
    pub(crate) fn volume(self) -> u64 {
        self.0.iter().fold(1, |volume, &size| volume.saturating_mul(size.max(0) as u64))
    }

    pub(crate) fn coordinates(self, position: u64) -> Self {
        let [x, y, _] = self.0.map(|size| size as u64);
        Self([position % x, position / x % y, position / x / y].map(|coordinate| coordinate as i64))
    }

    fn check(self, what: &str, limit: Self) -> Outcome {
        if self.volume() == 0 {
            fault!("invalid launch: the {what} {self} is empty");
        }
        if self.0.iter().zip(limit.0).any(|(&size, limit)| size > limit) {
            fault!("invalid launch: the {what} {self} is past the limit of {limit}");
        }
        Ok(())
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "({}, {}, {})", self.0[0], self.0[1], self.0[2])
    }
}

#[derive(Clone, Copy)]
pub struct Launch {
    pub routine: RoutineId,
    pub grid: Extent,
    pub block: Extent,
    /// The blocks in a cluster.
    pub cluster: Extent,
    pub dynamic_shared_bytes: usize,
    pub site: Site,
}

/// The launch that is running.
pub(crate) struct Kernel {
    pub launch: Launch,
    pub block: Block,
    pub cluster: Cluster,
    /// The block of each turn so far. A block has a turn from its start, and from each barrier of its cluster.
    pub turns: Vec<u64>,
    pub in_flight: InFlight,
    pub counters: KernelCounters,
}

impl Kernel {
    pub fn name_thread(&self, lane: usize, block: u64) -> String {
        let Launch { grid, block: threads, .. } = self.launch;
        format!("thread {} of block {}", threads.coordinates(lane as u64), grid.coordinates(block))
    }
}

impl Machine<'_> {
    pub(crate) fn kernel(&self) -> Outcome<&Kernel> {
        self.kernel.as_ref().ok_or_else(|| Fault::new("this op runs only inside a kernel"))
    }

    pub(crate) fn kernel_mut(&mut self) -> Outcome<&mut Kernel> {
        self.kernel.as_mut().ok_or_else(|| Fault::new("this op runs only inside a kernel"))
    }

    pub fn in_kernel(&self) -> bool {
        self.kernel.is_some()
    }

    pub fn running_launch(&self) -> Outcome<&Launch> {
        Ok(&self.kernel()?.launch)
    }

    /// The running block's coordinates in the grid.
    pub fn block_id(&self) -> Outcome<Extent> {
        self.kernel().map(|kernel| kernel.launch.grid.coordinates(kernel.block.position))
    }

    /// The running block's dynamic shared memory. It is null if the launch asked for none.
    pub fn dynamic_shared_memory(&self) -> Outcome<BufferId> {
        let kernel = self.kernel()?;
        Ok(if kernel.launch.dynamic_shared_bytes == 0 { BufferId::NULL } else { kernel.block.shared[0] })
    }

    /// Runs a kernel to its end, one cluster after another.
    pub fn launch(&mut self, launch: Launch, arguments: &[u64]) -> Outcome {
        if self.in_kernel() {
            fault!("a kernel cannot launch another");
        }
        if self.is_simulating() {
            launch.grid.check("grid", MAX_GRID)?;
            launch.block.check("block", MAX_BLOCK)?;
        }
        if launch.cluster.0.iter().zip(launch.grid.0).any(|(&cluster, grid)| cluster < 1 || grid % cluster != 0) {
            fault!("invalid launch: the cluster {} does not divide the grid {}", launch.cluster, launch.grid);
        }
        if launch.cluster.volume() > MAX_CLUSTER {
            fault!("invalid launch: the cluster {} is past the limit of {MAX_CLUSTER} blocks", launch.cluster);
        }
        let threads = launch.block.volume();
        if threads > MAX_THREADS as u64 {
            fault!("invalid launch: the block {} has {threads} threads, past the limit of {MAX_THREADS}", launch.block);
        }
        let counters = KernelCounters { launches: 1, ..KernelCounters::default() };
        let (block, cluster, turns, in_flight) = Default::default();
        self.kernel = Some(Kernel { launch, block, cluster, turns, in_flight, counters });
        let outcome = if threads == 0 {
            Ok(())
        } else {
            let name = &self.program.routines[launch.routine.0].name;
            timeline::timed(timeline::Track::Kernels, name, None, || {
                self.run_clusters(launch, arguments, threads as usize)
            })
        };
        let Some(kernel) = self.kernel.take() else { return outcome };
        self.counters.add_launch(&self.program.routines[launch.routine.0].name, kernel.counters);
        outcome.map_err(|mut fault| {
            if let Some(lane) = fault.lane.take() {
                fault.message += &format!(", in {}", kernel.name_thread(lane, kernel.block.position));
            }
            let note = format!("launched here, with grid {} and block {}", launch.grid, launch.block);
            if fault.site.is_some_and(|site| site != launch.site) { fault.note(launch.site, note) } else { fault }
        })
    }

    /// Gives `buffer` to the running block, and returns its address in shared memory.
    pub(crate) fn adopt_shared(&mut self, buffer: BufferId, allocation: &Allocation) -> Outcome<u64> {
        let simulating = self.is_simulating();
        let Some(kernel) = &mut self.kernel else { fault!("shared memory exists only inside a kernel") };
        let dynamic_bytes = kernel.launch.dynamic_shared_bytes;
        let (block, mut address) = (&mut kernel.block, 0);
        if dynamic_bytes == 0 || !block.shared.is_empty() {
            let start = block.static_shared_bytes.next_multiple_of(allocation.alignment);
            block.static_shared_bytes = start + allocation.bytes;
            address = dynamic_bytes.next_multiple_of(1024) + start;
        }
        block.shared.push(buffer);
        let (bytes, limit) = (block.static_shared_bytes + dynamic_bytes, self.most_shared_bytes);
        if simulating && bytes > limit {
            fault!("invalid launch: a block needs {bytes} bytes of shared memory, past the limit of {limit}");
        }
        Ok(address as u64)
    }

    pub(crate) fn count_shared_global(&mut self, bytes: usize) -> Outcome {
        let (simulating, used) = (self.is_simulating(), &mut self.kernel_mut()?.block.global_shared_bytes);
        *used += bytes;
        if simulating && *used > MAX_SHARED_GLOBALS {
            fault!(
                "invalid launch: a block needs {used} bytes of static shared memory, past the limit of {MAX_SHARED_GLOBALS}"
            );
        }
        Ok(())
    }

    pub(crate) fn barrier(&mut self) -> Outcome {
        if let Some(kernel) = &mut self.kernel {
            kernel.counters.barriers += 1;
            kernel.in_flight.barrier();
        }
        if self.is_simulating() { self.clock.tick() } else { Ok(()) }
    }
}
