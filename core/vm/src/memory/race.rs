//! Data races.
//!
//! Time moves on at each block's start and at each barrier. Two accesses of one launch are unordered if different
//! threads make them with no barrier of both in between, or if different blocks do and no chain of flags leads from one
//! to the other. A barrier of a cluster orders all that its blocks have done, and each then counts as a new block.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::lanes::MAX_THREADS;
use crate::launch::Kernel;
use crate::{Fault, Machine, Outcome, Site, Space, WARP_SIZE, fault};

#[derive(Default)]
pub(crate) struct Clock {
    now: u32,
    launch_start: u32,
    block_start: u32,
    /// When the block last passed a barrier, and when each warp last passed one of its own.
    barrier: u32,
    warp_barriers: [u32; MAX_THREADS / WARP_SIZE],
    /// From the start of the running cluster to its last barrier.
    cluster: Range<u32>,
    /// When each block of the running launch started.
    block_starts: Vec<u32>,
    /// What the running block has learnt from flags, and what it will know after its next barrier.
    seen: Seen,
    acquired: Vec<Release>,
    /// The values that each flag has been raised to in the running launch, by its address.
    releases: FxHashMap<u64, Vec<Release>>,
    /// The loads of unordered blocks that a history has had no room for, by its address. Flags may order a later store
    /// after the others and not after these.
    displaced: RefCell<FxHashMap<usize, Vec<Stamp>>>,
}

/// Bounds the grains of a launch that have displaced loads.
const MOST_DISPLACED: usize = 1 << 16;

/// For each of the first blocks of a launch, the time before which all its accesses are known to be complete.
type Seen = Rc<[u32]>;

/// The raising of a flag, and what the block that raised it had done and seen by its last barrier.
#[derive(Clone)]
struct Release {
    value: i64,
    block: usize,
    time: u32,
    seen: Seen,
}

impl Machine<'_> {
    /// Orders the earlier accesses of the warp that has `lane` before its later ones.
    pub fn warp_barrier(&mut self, lane: usize) -> Outcome {
        if self.is_simulating() {
            self.clock.warp_barriers[lane / WARP_SIZE] = self.clock.advance()?;
        }
        Ok(())
    }

    /// Notes that the running block raises the flag at `address` to `value`.
    pub fn release_flag(&mut self, address: u64, value: i64) {
        let clock = &mut self.clock;
        if let Some(block) = clock.block_starts.len().checked_sub(1) {
            let release = Release { value, block, time: clock.barrier, seen: clock.seen.clone() };
            clock.releases.entry(address).or_default().push(release);
        }
    }

    /// Notes that the running block has waited for the flag at `address` to reach `value`. On a GPU the first raise
    /// that gets there ends the wait, so the block learns nothing from later ones.
    pub fn acquire_flag(&mut self, address: u64, value: i64) {
        let clock = &mut self.clock;
        let mut releases = clock.releases.get(&address).into_iter().flatten();
        clock.acquired.extend(releases.find(|release| release.value >= value).cloned());
    }
}

impl Clock {
    pub fn start_launch(&mut self) {
        self.launch_start = self.now.saturating_add(1);
        self.block_starts.clear();
        self.releases.clear();
        self.displaced.get_mut().clear();
    }

    pub fn start_cluster(&mut self) {
        self.cluster.start = self.now.saturating_add(1);
    }

    pub fn order_cluster(&mut self) {
        self.cluster.end = self.now.saturating_add(1);
    }

    pub fn start_block(&mut self) -> Outcome {
        self.acquired.clear();
        self.seen = Seen::default();
        self.tick()?;
        self.block_start = self.now;
        self.block_starts.push(self.now);
        Ok(())
    }

    fn advance(&mut self) -> Outcome<u32> {
        let Some(next) = self.now.checked_add(1) else { fault!("the simulator stops after 2^32 blocks and barriers") };
        self.now = next;
        Ok(next)
    }

    pub fn tick(&mut self) -> Outcome {
        self.barrier = self.advance()?;
        if !self.acquired.is_empty() {
            self.learn();
        }
        Ok(())
    }

    fn learn(&mut self) {
        let mut seen = self.seen.to_vec();
        seen.resize(self.block_starts.len(), 0);
        for release in self.acquired.drain(..) {
            seen.iter_mut().zip(release.seen.iter()).for_each(|(mine, &theirs)| *mine = theirs.max(*mine));
            seen[release.block] = seen[release.block].max(release.time);
        }
        self.seen = seen.into();
    }

    fn block_of(&self, stamp: Stamp) -> usize {
        self.block_starts.partition_point(|&start| start <= stamp.time()) - 1
    }

    #[inline(always)]
    pub(super) fn stamp(&self, lane: usize, site: Site, atomic: bool) -> Stamp {
        let site = if site.0 < 1 << SITE_BITS { site.0 } else { 0 };
        Stamp(
            u64::from(self.now) << 32 | (lane as u64) << LANE_SHIFT | u64::from(atomic) << SITE_BITS | u64::from(site),
        )
    }

    /// Whether an earlier block of this launch made the access, and no flag has said that it is complete.
    #[inline(always)]
    fn by_earlier_block(&self, stamp: Stamp) -> bool {
        (self.launch_start..self.block_start).contains(&stamp.time())
            && !self.cluster.contains(&stamp.time())
            && (self.seen.is_empty() || stamp.time() >= self.seen[self.block_of(stamp)])
    }

    #[inline(always)]
    fn races(&self, earlier: Stamp, current: Stamp) -> bool {
        let unordered =
            self.by_earlier_block(earlier) || self.is_recent(earlier, current) && earlier.lane() != current.lane();
        unordered && !(earlier.is_atomic() && current.is_atomic())
    }

    /// Whether this block made the `earlier` access, and its thread has passed no barrier with the `current` one since.
    #[inline(always)]
    fn is_recent(&self, earlier: Stamp, current: Stamp) -> bool {
        let warp = earlier.lane() / WARP_SIZE;
        earlier.time() >= self.barrier
            && (warp != current.lane() / WARP_SIZE || earlier.time() >= self.warp_barriers[warp])
    }

    /// Records an access to one grain, or returns the earlier one that it races with, and whether that was a store.
    #[inline(always)]
    pub(super) fn record(&self, history: &mut History, access: Stamp, store: bool) -> Result<(), (Stamp, bool)> {
        let [written, read, also_read] = history.map(Stamp);
        if self.races(written, access) {
            return Err((written, true));
        }
        if store {
            if let Some(load) = [read, also_read].into_iter().find(|&load| self.races(load, access)) {
                return Err((load, false));
            }
            if !self.releases.is_empty() {
                self.check_displaced(history, access)?;
            }
            history[0] = access.0;
        } else if !self.is_recent(read, access) && !self.by_earlier_block(read) {
            history[1] = access.0;
        } else if self.races(read, access) {
            if !self.releases.is_empty() && self.by_earlier_block(also_read) {
                self.displace(history, also_read);
            }
            history[2] = access.0;
        }
        Ok(())
    }

    #[cold]
    fn displace(&self, history: &History, load: Stamp) {
        let (mut displaced, key) = (self.displaced.borrow_mut(), history.as_ptr().addr());
        if displaced.len() < MOST_DISPLACED {
            displaced.entry(key).or_default().push(load);
        }
    }

    #[cold]
    fn check_displaced(&self, history: &History, store: Stamp) -> Result<(), (Stamp, bool)> {
        let loads = self.displaced.borrow_mut().remove(&history.as_ptr().addr()).unwrap_or_default();
        loads.into_iter().find(|&load| self.races(load, store)).map_or(Ok(()), |load| Err((load, false)))
    }

    #[cold]
    pub(super) fn race(&self, kernel: &Kernel, space: Space, store: bool, other: (Stamp, bool)) -> Box<Fault> {
        let noun = |store| if store { "store" } else { "load" };
        let (stamp, other_store) = other;
        let block = self.block_of(stamp);
        let space = if space == Space::Shared { "shared" } else { "global" };
        let why = match (self.by_earlier_block(stamp), self.releases.is_empty()) {
            (false, _) => "no barrier lies between them",
            (true, true) => "nothing orders blocks",
            (true, false) => "this block has waited for no flag that follows it",
        };
        let (this, that) = (noun(store), noun(other_store));
        let note = format!("the {that}, in {}; {why}", kernel.name_thread(stamp.lane(), kernel.turns[block]));
        Fault::new(format_args!("data race in {space} memory: this {this} conflicts with another thread's {that}"))
            .note(Site(stamp.0 as u32 & ((1 << SITE_BITS) - 1)), note)
    }
}

const SITE_BITS: u32 = 21;
const LANE_SHIFT: u32 = SITE_BITS + 1;

/// An access: from the top, its time, its thread, whether it is atomic, and its site.
#[derive(Clone, Copy)]
pub(super) struct Stamp(u64);

impl Stamp {
    #[inline(always)]
    fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    fn lane(self) -> usize {
        (self.0 as u32 >> LANE_SHIFT) as usize
    }

    #[inline(always)]
    fn is_atomic(self) -> bool {
        self.0 >> SITE_BITS & 1 == 1
    }
}

/// The stamps of the last store and of two loads. Whichever thread stores next, if any load races with it then one of
/// the two does: they are a load by an earlier block, or else loads by two threads since the last barrier.
/// Where flags order some blocks and not others, the clock keeps more. Only warps' barriers can then hide a racing load.
pub(super) type History = [u64; 3];
