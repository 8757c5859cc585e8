//! What the simulator counts, and the hardware's rules for it.

use std::fmt;

use crate::WARP_SIZE;
use crate::lanes::set_bits;

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;
/// The most that one instruction moves for a thread.
pub(crate) const MAX_ACCESS_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfers {
    pub count: u64,
    pub bytes: u64,
}

/// Accesses to global memory. A request is one instruction of one warp; it moves each 32-byte sector that it touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub requests: u64,
    pub sectors: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelCounters {
    pub launches: u64,
    /// One for each block that passes one.
    pub barriers: u64,
    pub global_loads: Traffic,
    pub global_stores: Traffic,
    pub shared_requests: u64,
    /// The passes over shared memory beyond the fewest that accesses of that width need.
    pub bank_conflicts: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub to_device: Transfers,
    pub to_host: Transfers,
    pub within_device: Transfers,
    /// By name, in order of first launch.
    pub kernels: Vec<(String, KernelCounters)>,
    positions: rustc_hash::FxHashMap<String, usize>,
}

/// The address that each lane of a warp accesses.
pub type Addresses = [u64; WARP_SIZE];

impl Traffic {
    /// Counts a request whose accesses are aligned to their size, so that none straddles two sectors.
    pub(crate) fn add_request(&mut self, lanes: u32, addresses: &Addresses) {
        let mut sectors = Distinct::default();
        set_bits(lanes).for_each(|lane| _ = sectors.insert(addresses[lane] / SECTOR_BYTES));
        self.requests += 1;
        self.sectors += sectors.count as u64;
    }
}

impl crate::Machine<'_> {
    /// Counts a warp's load from global memory, by the lanes whose bits are set.
    pub fn count_global_load(&mut self, lanes: u32, addresses: &Addresses) {
        if let Some(kernel) = self.kernel.as_mut().filter(|_| self.memory.simulating && lanes != 0) {
            kernel.counters.global_loads.add_request(lanes, addresses);
        }
    }

    /// Counts a warp's access to `bytes` of shared memory at each address.
    pub fn count_shared_access(&mut self, lanes: u32, addresses: &Addresses, bytes: usize) {
        if let Some(kernel) = self.kernel.as_mut().filter(|_| self.memory.simulating && lanes != 0) {
            kernel.counters.add_shared_request(lanes, addresses, bytes);
        }
    }

    /// Counts one request for these runs of global memory.
    pub fn count_bulk_load(&mut self, runs: &[std::ops::Range<u64>]) {
        if let Some(kernel) = self.kernel.as_mut().filter(|_| self.memory.simulating) {
            let sectors = runs.iter().map(|run| run.end.div_ceil(SECTOR_BYTES) - run.start / SECTOR_BYTES);
            kernel.counters.global_loads.requests += 1;
            kernel.counters.global_loads.sectors += sectors.sum::<u64>();
        }
    }
}

/// A set of at most one number for each lane.
#[derive(Default)]
struct Distinct {
    numbers: Addresses,
    count: usize,
    /// One more than the greatest: addresses mostly ascend, and then need no search.
    bound: u64,
}

impl Distinct {
    #[inline(always)]
    fn insert(&mut self, number: u64) -> bool {
        let new = number >= self.bound || !self.numbers[..self.count].iter().rev().any(|&known| known == number);
        if new {
            self.numbers[self.count] = number;
            self.count += 1;
            self.bound = self.bound.max(number + 1);
        }
        new
    }
}

impl KernelCounters {
    /// A pass over shared memory reads one word from each bank, for any number of lanes. So a warp is served at once
    /// for accesses of up to 4 bytes, by halves for 8 and by quarters for 16. When lanes pair up on their addresses,
    /// all with lane ^ 1 or all with lane ^ 2, twice as many are served at once.
    pub(crate) fn add_shared_request(&mut self, lanes: u32, addresses: &Addresses, bytes: usize) {
        let unit = bytes.max(BANK_BYTES);
        let paired = |partner: usize| {
            set_bits(lanes)
                .all(|lane| lanes >> (lane ^ partner) & 1 == 0 || addresses[lane] == addresses[lane ^ partner])
        };
        let bank_groups = BANKS * BANK_BYTES / unit;
        let served = if unit > BANK_BYTES && (paired(1) || paired(2)) { 2 * bank_groups } else { bank_groups };
        for first in (0..WARP_SIZE).step_by(served) {
            let (mut units, mut passes) = (Distinct::default(), [0_u8; BANKS]);
            for lane in set_bits(lanes >> first & u32::MAX >> (WARP_SIZE - served)) {
                let number = addresses[first + lane] >> unit.trailing_zeros();
                passes[number as usize & (bank_groups - 1)] += u8::from(units.insert(number));
            }
            self.bank_conflicts += u64::from(passes.into_iter().max().unwrap_or(0).saturating_sub(1));
        }
        self.shared_requests += 1;
    }

    fn fields(&mut self) -> [(&'static str, &mut u64); 8] {
        [
            ("launches", &mut self.launches),
            ("barriers", &mut self.barriers),
            ("load-requests", &mut self.global_loads.requests),
            ("load-sectors", &mut self.global_loads.sectors),
            ("store-requests", &mut self.global_stores.requests),
            ("store-sectors", &mut self.global_stores.sectors),
            ("shared-requests", &mut self.shared_requests),
            ("bank-conflicts", &mut self.bank_conflicts),
        ]
    }

    fn add(&mut self, mut more: Self) {
        self.fields().into_iter().zip(more.fields()).for_each(|((_, sum), (_, term))| *sum += *term);
    }
}

impl Counters {
    /// The sum over all kernels.
    pub fn total(&self) -> KernelCounters {
        let mut total = KernelCounters::default();
        self.kernels.iter().for_each(|(_, counters)| total.add(*counters));
        total
    }

    pub(crate) fn add_launch(&mut self, kernel: &str, counters: KernelCounters) {
        match self.positions.get(kernel) {
            Some(&position) => self.kernels[position].1.add(counters),
            None => {
                self.positions.insert(kernel.into(), self.kernels.len());
                self.kernels.push((kernel.into(), counters));
            }
        }
    }
}

impl fmt::Display for KernelCounters {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&{ *self }.fields().map(|(name, count)| format!("{name}={count}")).join(" "))
    }
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let directions =
            [("to device", self.to_device), ("to host", self.to_host), ("within device", self.within_device)];
        for (direction, Transfers { count, bytes }) in directions {
            writeln!(f, "{direction}: transfers={count} bytes={bytes}")?;
        }
        for (name, counters) in &self.kernels {
            writeln!(f, "kernel {name}: {counters}")?;
        }
        writeln!(f, "all kernels: {}", self.total())
    }
}
