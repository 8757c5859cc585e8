//! What the ops of this dialect mean when run.

mod bulk;
mod copies;
mod warp;
mod warpgroup;

use terrace_core::exec::Translator;
use terrace_core::exec::vm::{MemRef, Outcome, Place, Reg, Thread};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    bulk::setup(registry);
    crate::cluster::setup(registry);
    copies::setup(registry);
    crate::flags::setup(registry);
    warp::setup(registry);
    warpgroup::setup(registry);
}

/// A memref with its indices.
struct Element {
    memref: MemRef,
    indices: Vec<Reg>,
}

impl Element {
    fn of(t: &Translator, memref: Value, indices: &[Value]) -> Self {
        Self { memref: t.memref(memref), indices: t.registers(indices) }
    }

    /// Its place and its address, if it starts so many `elements` of a row at a multiple of `alignment`.
    fn find(&self, thread: &Thread, elements: u64, alignment: u64) -> Outcome<(Place, u64)> {
        let place = thread.locate(self.memref, &self.indices, elements)?;
        Ok((place, thread.aligned_address(place, alignment)?))
    }
}
