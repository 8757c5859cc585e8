//! Atomic accesses, which the threads of a team make one after another.

use super::variables::{load, store};
use crate::{AtomicCapture, AtomicRead, AtomicUpdate, AtomicWrite};
use terrace_core::exec::Translator;
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<AtomicWrite>(|op, t| store(t, op.x(t.ir), &t.elements(op.expr(t.ir))));
    registry.define::<AtomicRead>(|op, t| {
        if op.x(t.ir).ty(t.ir).element(t.ir) != op.v(t.ir).ty(t.ir).element(t.ir) {
            return Err(t.unsupported("its variables hold different types"));
        }
        let value = load(t, op.x(t.ir))?;
        store(t, op.v(t.ir), &value)
    });
    registry.define::<AtomicCapture>(|op, t| one_at_a_time(t, |t| t.region(op.body(t.ir), &[])));
    registry.define::<AtomicUpdate>(|op, t| {
        one_at_a_time(t, |t| {
            let (body, old) = (op.body(t.ir).block(t.ir), load(t, op.x(t.ir))?);
            t.bind(body.arg(t.ir, 0), old[0].reg);
            let new = t.body(body)?;
            store(t, op.x(t.ir), &t.elements(new[0]))
        })
    });
}

pub fn one_at_a_time(t: &mut Translator, body: impl FnOnce(&mut Translator) -> Result<()>) -> Result<()> {
    let exclusive = t.code.begin_exclusive();
    body(t)?;
    t.code.end_exclusive(exclusive);
    Ok(())
}
