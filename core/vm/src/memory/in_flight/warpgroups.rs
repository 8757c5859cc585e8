//! The matrix products that four warps start together, and the registers that they trade. One thread acts for all.

use std::ops::Range;

use super::Engines;
use super::order::{Event, Kind, Moment, Order};
use crate::{Outcome, Place, Thread, fault};

const THREADS: usize = 128;

struct Warpgroup {
    /// Counts its groups of products.
    committed: Moment,
    /// Whether it has started products since the last group.
    open: bool,
    /// Whether it has passed a fence since it last had finished accumulators.
    fenced: bool,
    /// How many more registers each thread has than at the start.
    gained: i64,
}

pub struct Warpgroups(Vec<Warpgroup>);

impl Warpgroups {
    pub fn new(threads: usize, order: &mut Order) -> Self {
        let new = |_| Warpgroup {
            committed: Moment { agent: order.add_agent(), count: 0 },
            open: false,
            fenced: false,
            gained: 0,
        };
        Self((0..threads.div_ceil(THREADS)).map(new).collect())
    }
}

impl Thread<'_, '_> {
    fn warpgroup(&mut self) -> Outcome<&mut Warpgroup> {
        Ok(&mut self.machine.engines()?.warpgroups.0[self.lane / THREADS])
    }

    fn peers(&self) -> Range<usize> {
        let first = self.lane - self.lane % THREADS;
        first..first + THREADS
    }

    pub fn fence_products(&mut self) -> Outcome {
        self.warpgroup().map(|own| own.fenced = true)
    }

    /// Reads an operand, which must not change until the product's group has ended.
    pub fn read_for_product(&mut self, place: Place, length: usize) -> Outcome<&[u8]> {
        let (site, peers, own) = (self.site, self.peers(), self.warpgroup()?);
        if !own.fenced {
            fault!("the accumulators have not passed a fence");
        }
        own.open = true;
        let event =
            Event { kind: Kind::Product, end: Moment { count: own.committed.count + 1, ..own.committed }, site };
        let bytes = self.machine.engine_access((place, length), event, peers)?;
        Ok(&self.machine.contents(place.buffer)?[bytes])
    }

    pub fn commit_products(&mut self) -> Outcome {
        let own = self.warpgroup()?;
        (own.committed.count, own.open) = (own.committed.count + 1, false);
        Ok(())
    }

    /// Ends all but the `pending` latest groups. With `finishes`, the accumulators are used next.
    pub fn wait_for_products(&mut self, pending: u32, finishes: bool) -> Outcome {
        let (peers, own) = (self.peers(), self.warpgroup()?);
        if finishes && own.open {
            fault!("the accumulators are still in flight: a product belongs to no group");
        }
        own.fenced &= !finishes;
        let ended = Moment { count: own.committed.count.saturating_sub(pending), ..own.committed };
        self.machine.engines()?.order.threads[peers].iter_mut().for_each(|thread| thread.learn(ended));
        Ok(())
    }

    /// How many more registers each thread of the warpgroup has than at the start.
    pub fn gained_registers(&mut self) -> Outcome<i64> {
        self.warpgroup().map(|own| own.gained)
    }

    /// Changes that number, unless it takes more than the block's other warpgroups have given up.
    pub fn try_gain_registers(&mut self, gained: i64) -> Outcome<bool> {
        let Engines { warpgroups: Warpgroups(all), .. } = self.machine.engines()?;
        let (total, own) = (all.iter().map(|each| each.gained).sum::<i64>(), &mut all[self.lane / THREADS]);
        let fits = total - own.gained + gained <= 0;
        if fits {
            own.gained = gained;
        }
        Ok(fits)
    }
}
