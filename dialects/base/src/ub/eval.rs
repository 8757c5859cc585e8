//! What the ops of this dialect mean when run.

use super::{Poison, Unreachable};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::fault;
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Poison>(any_value).define::<Unreachable>(|_, t| {
        t.code.effect(|_| fault!("unreachable code was reached"));
        Ok(())
    });
}

/// The meaning of an op whose result may be anything. It is zero, or a memref with no buffer.
pub fn any_value<O: OpType>(op: O, t: &mut Translator) -> Result<()> {
    t.constant_bits(op.into().result(t.ir, 0), &[0]);
    Ok(())
}
