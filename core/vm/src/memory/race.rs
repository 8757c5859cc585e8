//! Data races.
//!
//! Time moves on at each block's start and at each barrier. Two accesses of one launch are unordered if different
//! threads make them at the same time, or if different blocks do.

use crate::launch::Kernel;
use crate::{Fault, Outcome, Site, Space, fault};

#[derive(Default)]
pub(crate) struct Clock {
    now: u32,
    launch_start: u32,
    block_start: u32,
    /// When each block of the running launch started.
    block_starts: Vec<u32>,
}

impl Clock {
    pub fn start_launch(&mut self) {
        self.launch_start = self.now.saturating_add(1);
        self.block_starts.clear();
    }

    pub fn start_block(&mut self) -> Outcome {
        self.tick()?;
        self.block_start = self.now;
        self.block_starts.push(self.now);
        Ok(())
    }

    pub fn tick(&mut self) -> Outcome {
        let Some(next) = self.now.checked_add(1) else { fault!("the simulator stops after 2^32 blocks and barriers") };
        self.now = next;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn stamp(&self, lane: usize, site: Site, atomic: bool) -> Stamp {
        let site = if site.0 < 1 << SITE_BITS { site.0 } else { 0 };
        Stamp(
            u64::from(self.now) << 32 | (lane as u64) << LANE_SHIFT | u64::from(atomic) << SITE_BITS | u64::from(site),
        )
    }

    #[inline(always)]
    fn by_earlier_block(&self, stamp: Stamp) -> bool {
        (self.launch_start..self.block_start).contains(&stamp.time())
    }

    #[inline(always)]
    fn races(&self, earlier: Stamp, current: Stamp) -> bool {
        let unordered =
            self.by_earlier_block(earlier) || earlier.time() == self.now && earlier.lane() != current.lane();
        unordered && !(earlier.is_atomic() && current.is_atomic())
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
            history[0] = access.0;
        } else if read.time() != self.now && !self.by_earlier_block(read) {
            history[1] = access.0;
        } else if self.races(read, access) {
            history[2] = access.0;
        }
        Ok(())
    }

    #[cold]
    pub(super) fn race(&self, kernel: &Kernel, space: Space, store: bool, other: (Stamp, bool)) -> Box<Fault> {
        let noun = |store| if store { "store" } else { "load" };
        let (stamp, other_store) = other;
        let block = self.block_starts.partition_point(|&start| start <= stamp.time()) - 1;
        let space = if space == Space::Shared { "shared" } else { "global" };
        let why = if self.by_earlier_block(stamp) { "nothing orders blocks" } else { "no barrier lies between them" };
        let (this, that) = (noun(store), noun(other_store));
        let note = format!("the {that}, in {}; {why}", kernel.name_thread(stamp.lane(), block as u64));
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
pub(super) type History = [u64; 3];
