//! Canonicalisation.

use terrace_core::prelude::*;
use terrace_core::rewrite::Greedy;

/// Applies the folders and patterns that ops declare until none matches, merges constants and erases dead code.
///
/// No bit of any result changes, except as an op's `fastmath` flags allow.
#[pass("canonicalize")]
pub struct Canonicalize {}

impl Run for Canonicalize {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        Greedy::canonical().run(cx, root);
        Ok(())
    }
}
