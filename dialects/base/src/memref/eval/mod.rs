//! What the ops of this dialect mean when run, and the parts that other dialects' memory ops share with them.

mod access;
mod buffers;
mod views;

pub use access::{Direction, access, dma};
pub use buffers::{GlobalSpace, allocate, free};

use crate::mixed::Mixed;
use terrace_core::exec::Translator;
use terrace_core::exec::vm::Slot;
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    access::setup(registry);
    buffers::setup(registry);
    views::setup(registry);
}

pub fn index_slots(t: &mut Translator, indices: &[Mixed]) -> Vec<Slot> {
    let slot = |index: &Mixed| match *index {
        Mixed::Static(number) => t.code.index(number),
        Mixed::Dynamic(value) => t.slot(value),
    };
    indices.iter().map(slot).collect()
}

/// The meaning of an op that changes nothing that a program can see.
pub fn nothing<O>(_: O, _: &mut Translator) -> Result<()> {
    Ok(())
}
