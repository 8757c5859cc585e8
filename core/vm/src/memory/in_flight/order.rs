//! What each thread knows to have ended, as vector clocks.
//!
//! An agent is anything that counts its own progress: a thread, a thread's proxy fences, a warpgroup's groups of
//! products, a barrier's phases. Accesses by threads alone are left to the race detector.

use crate::{Fault, Site};

/// The progress of each agent. Those past the end are at 0.
#[derive(Clone, Default)]
pub struct Knowledge(Vec<u32>);

#[derive(Clone, Copy, PartialEq)]
pub struct Moment {
    pub agent: usize,
    pub count: u32,
}

impl Knowledge {
    fn of(&self, agent: usize) -> u32 {
        self.0.get(agent).copied().unwrap_or(0)
    }

    pub fn learn(&mut self, Moment { agent, count }: Moment) {
        self.0.resize(self.0.len().max(agent + 1), 0);
        self.0[agent] = self.0[agent].max(count);
    }

    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }
}

pub struct Order {
    pub threads: Vec<Knowledge>,
    agents: usize,
}

impl Order {
    pub fn new(threads: usize) -> Self {
        let mut order = Self { threads: vec![Knowledge::default(); threads], agents: 2 * threads };
        (0..threads).for_each(|thread| order.advance(thread, thread));
        order
    }

    pub fn add_agent(&mut self) -> usize {
        self.agents += 1;
        self.agents - 1
    }

    fn advance(&mut self, thread: usize, agent: usize) {
        let own = &mut self.threads[thread];
        own.learn(Moment { agent, count: own.of(agent) + 1 });
    }

    pub fn knows(&self, thread: usize, moment: Moment) -> bool {
        self.threads[thread].of(moment.agent) >= moment.count
    }

    /// Tells `listener` all that `thread` has done and knows.
    pub fn release(&mut self, thread: usize, listener: &mut Knowledge) {
        listener.join(&self.threads[thread]);
        self.advance(thread, thread);
    }

    pub fn meet_all(&mut self) {
        let mut all = Knowledge::default();
        (0..self.threads.len()).for_each(|thread| self.release(thread, &mut all));
        self.threads.iter_mut().for_each(|own| own.join(&all));
    }

    pub fn fence(&mut self, thread: usize) {
        self.advance(thread, self.threads.len() + thread);
    }

    /// An ordinary access. For the engines, a store ends only with the thread's next fence.
    pub fn access(&self, thread: usize, store: bool, site: Site) -> Event {
        let (kind, agent) = if store { (Kind::Store, self.threads.len() + thread) } else { (Kind::Load, thread) };
        Event { kind, end: Moment { agent, count: self.threads[thread].of(agent) + u32::from(store) }, site }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Load,
    Store,
    /// A warpgroup's tensor cores read.
    Product,
    BulkCopy,
}

impl Kind {
    pub fn conflicts_with(self, other: Self) -> bool {
        use Kind::*;
        matches!((self, other), (BulkCopy, _) | (_, BulkCopy) | (Store, Product) | (Product, Store))
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Product => "matrix product",
            Self::BulkCopy => "bulk copy",
        }
    }
}

/// An access to shared memory, which is over for those who know of `end`.
#[derive(Clone, Copy, PartialEq)]
pub struct Event {
    pub kind: Kind,
    pub end: Moment,
    pub site: Site,
}

impl Event {
    #[cold]
    pub fn race(self, earlier: Event) -> Box<Fault> {
        let missing = match earlier.kind {
            Kind::Load => "a barrier",
            Kind::Store => "a proxy fence and then a barrier",
            Kind::Product => "a wait for its group and then a barrier",
            Kind::BulkCopy => "a wait for its barrier's phase",
        };
        let (this, that) = (self.kind.noun(), earlier.kind.noun());
        Fault::new(format_args!("data race in shared memory: this {this} may come before the end of a {that}"))
            .note(earlier.site, format_args!("the {that}; {missing} must follow it"))
    }
}
