//! What the ops of this dialect mean when run. A construct with `nowait` is done before the next starts, which keeps
//! every `depend` clause.

mod atomics;
mod target;
mod threads;
mod variables;

use crate::{Barrier, Taskwait};
use terrace_base::memref::eval::nothing;
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Taskwait>(nothing).define::<Barrier>(|_, t| {
        t.code.collective(|group| match group.lanes().count() == group.block_size() {
            true => Ok(()),
            false => terrace_core::exec::vm::fault!("divergent barrier: some threads of the team do not reach it"),
        });
        Ok(())
    });
    atomics::setup(registry);
    target::setup(registry);
    threads::setup(registry);
}
