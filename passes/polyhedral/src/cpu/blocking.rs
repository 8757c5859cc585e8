//! Blocks a solve or a factorisation.
//!
//! The outer loop is cut into strips, and each statement into the parts in which its other iterators are before,
//! within and after the strip. Only the part within ties the strip's iterations together. The others come apart from
//! it by ordinary distribution, and turn out to be contractions, or products of a matrix and a vector.

use itertools::Itertools;

use super::arrange::{Around, Arranger};
use super::group::Group;
use super::tree::Strips;
use crate::isl::{Formula, Term, Var};
use crate::refusal::Result;

/// The parts multiply with each statement and each loop.
const MOST_STATEMENTS: usize = 4;
const MOST_LOOPS: usize = 3;

impl Arranger<'_> {
    pub fn blocked(&mut self, group: &Group, around: Around) -> Result<Option<Strips>> {
        let (height, outer) = (group.height(), group.pick(0));
        let mut deepest = group.members.iter().filter(|(key, _)| group.open(**key).len() == height);
        if !(2..=MOST_LOOPS).contains(&height)
            || group.members.len() > MOST_STATEMENTS
            || group.picks().is_empty()
            || !deepest.all(|(_, member)| member.update.is_some())
            || group.has_open_temporaries(self.model)?
        {
            return Ok(None);
        }
        // A square of this side, of 8-byte elements, fits into the first cache.
        let size = 1 << (self.processor.l1_bytes / 8).max(4).isqrt().ilog2();
        let (span, first) = (group.extent(&outer)?, Var::fresh());
        if span.length().is_some_and(|length| length <= 2 * size) {
            return Ok(None);
        }
        let (start, end) = (Term::from(first), &Term::from(first) + size);
        let zones = |&var: &Var| {
            [Term::from(var).below(&start), Term::from(var).within(&start, size), end.at_most(&var.into())]
        };
        let parts = group.split(|key| {
            let (in_strip, others) = (Term::from(group.open(key)[0]).within(&start, size), &group.open(key)[1..]);
            let cases = others.iter().map(zones).multi_cartesian_product();
            Ok(cases.map(|zones| &in_strip & &Formula::all(zones)).collect())
        })?;

        // It pays if some of the main work is free of all but its own accumulation.
        let comes_apart = |keys: &Vec<usize>| {
            let part = parts.only(keys);
            keys.len() == 1 && part.height() == height && part.pairs.iter().all(|pair| pair.accumulates)
        };
        if !parts.components(self.model)?.iter().any(comes_apart) {
            return Ok(None);
        }
        let body = self.arrange(&parts, Around { has_strips: true, ..around })?;
        Ok(Some(Strips { span, size, first, counters: Vec::new(), body }))
    }
}
