//! What the ops of this dialect mean when run.

use super::{Poison, Unreachable};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Bits, BufferId, View, fault};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Poison>(any_value).define::<Unreachable>(|_, t| {
        t.code.effect(|_| fault!("unreachable code was reached"));
        Ok(())
    });
}

/// The meaning of an op whose result may be anything. It is zero, or a memref with no buffer.
pub fn any_value<O: OpType>(op: O, t: &mut Translator) -> Result<()> {
    let result = op.into().result(t.ir, 0);
    let words = match t.shape(result) {
        Ok(shape) => View::dense(BufferId::NULL, &vec![1; shape.sizes.len()], 1).words().map(Bits::from).collect(),
        Err(_) => vec![0],
    };
    t.constant_bits(result, &words);
    Ok(())
}
