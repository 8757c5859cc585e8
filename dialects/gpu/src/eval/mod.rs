//! What the ops of this dialect mean when run. Asynchronous ops finish at once, so tokens carry nothing.

mod collective;
mod ids;
mod launch;
mod memory;

use crate::{ASYNC_TOKEN, Printf};
use terrace_core::exec::vm::Format;
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.represent(&ASYNC_TOKEN, |_, _| Type::I1);
    registry.define::<Printf>(|op, t| {
        let format = Format::parse(op.format(t.ir).as_bytes(), t.slots(op.args(t.ir)));
        t.code.print(format.map_err(|why| t.unsupported(why))?);
        Ok(())
    });
    collective::setup(registry);
    ids::setup(registry);
    launch::setup(registry);
    memory::setup(registry);
}
