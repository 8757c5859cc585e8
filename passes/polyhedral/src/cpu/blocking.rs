//! Cuts statements into parts that ordinary distribution then takes apart.
//!
//! For a solve, a factorisation or a triangular product, one loop is cut into strips, and each statement into the parts
//! in which its other iterators are before, within and after the strip. Only the part within ties the strip's
//! iterations together. The others turn out to be contractions, or products of a matrix and a vector.

use itertools::Itertools;

use super::arrange::{Around, Arranger};
use super::group::{Group, Pick, Tie};
use super::tree::{Carries, Node, Strips};
use crate::isl::{Formula, Term, Var};
use crate::refusal::Result;

/// The parts multiply with each statement and each loop.
const MOST_STATEMENTS: usize = 4;
const MOST_LOOPS: usize = 3;

/// The cases in which each of `vars` is before, within or after the `size` values from `start`.
fn zones(vars: &[Var], start: &Term, size: i64) -> Vec<Formula> {
    let of_var = |&var: &Var| {
        let var = Term::from(var);
        [var.below(start), var.within(start, size), (start + size).at_most(&var)]
    };
    vars.iter().map(of_var).multi_cartesian_product().map(Formula::all).collect()
}

impl Arranger<'_> {
    pub fn blocked(&mut self, group: &Group, choices: &[(Pick, Carries)], around: Around) -> Result<Option<Node>> {
        let height = group.height();
        let mut deepest = group.members.iter().filter(|(key, _)| group.open(**key).len() == height);
        if !(2..=MOST_LOOPS).contains(&height)
            || height == 2 && choices.iter().any(|(_, carries)| *carries != Carries::Dependences)
            || group.members.len() > MOST_STATEMENTS
            || !deepest.all(|(_, member)| !member.updates.is_empty())
            || group.has_open_temporaries(self.model)?
        {
            return Ok(None);
        }
        for (pick, carries) in choices.iter().sorted() {
            if let Some(strips) = self.blocked_along(group, (pick, *carries), choices, around)? {
                return Ok(Some(Node::Strips(strips)));
            }
        }
        Ok(None)
    }

    fn blocked_along(
        &mut self,
        group: &Group,
        (pick, carries): (&Pick, Carries),
        choices: &[(Pick, Carries)],
        around: Around,
    ) -> Result<Option<Strips>> {
        // The other iterators of each member that have something to do with the picked one.
        let mut related = std::collections::BTreeMap::new();
        for (&key, member) in &group.members {
            let (picked, mut found) = (group.picked(pick, key), Vec::new());
            for &var in group.open(key).iter().filter(|&&var| var != picked) {
                let others =
                    group.open(key).iter().copied().filter(|other| ![var, picked].contains(other)).collect_vec();
                let both = member.statement.domain.exists(&others);
                let is_free =
                    choices.iter().any(|(own, carries)| *carries == Carries::Nothing && group.picked(own, key) == var);
                if carries == Carries::Dependences && !is_free
                    || !(&both.exists(&[var]) & &both.exists(&[picked])).implies(&both)?
                {
                    found.push(var);
                }
            }
            related.insert(key, found);
        }
        // A square of this side, of 8-byte elements, fits into the first cache.
        let size = 1 << (self.processor.l1_bytes / 8).isqrt().ilog2();
        let (span, first) = (group.extent(pick)?, Var::fresh());
        if related.values().all(Vec::is_empty) || span.length().is_some_and(|length| length <= 2 * size) {
            return Ok(None);
        }
        let parts = group.split(|key| {
            let in_strip = Term::from(group.picked(pick, key)).within(&first.into(), size);
            Ok(zones(&related[&key], &first.into(), size).iter().map(|zone| zone & &in_strip).collect())
        })?;

        // It pays if some of the main work is free of all but its own accumulation.
        for keys in parts.components(self.model)? {
            let part = parts.only(&keys);
            let is_free = part.height() == group.height() && part.pairs.iter().all(|pair| pair.tie != Tie::Other);
            if is_free && (part.height() == 2 || self.is_contraction(&part)?) {
                let body = self.arrange(&parts, Around { has_strips: true, ..around })?;
                return Ok(Some(Strips::new(span, size, first, body)));
            }
        }
        Ok(None)
    }

    /// As in the shortest paths through one node: the only conflicts may be with the row and the column that the loop
    /// around the statement names. Without those, the rest is parallel.
    pub fn around_pivot(&mut self, group: &Group, around: Around) -> Result<Option<Vec<Node>>> {
        let (Ok((&key, member)), 1..=2) = (group.members.iter().exactly_one(), group.height()) else { return Ok(None) };
        let Some(&pivot) = member.statement.iterators[..group.depth].last() else { return Ok(None) };
        let (accesses, mut names_pivot) = (&member.statement.accesses, false);
        for read in accesses.iter().filter(|read| !read.writes && accesses.iter().any(|write| write.may_conflict(read)))
        {
            names_pivot |= read.involves_any(&[pivot])?;
        }
        if !names_pivot {
            return Ok(None);
        }
        let parts = group.split(|_| Ok(zones(group.open(key), &pivot.into(), 1)))?;
        if parts.pairs.iter().any(|pair| pair.from == pair.to)
            || parts.components(self.model)?.iter().any(|keys| keys.len() > 1)
        {
            return Ok(None);
        }
        self.arrange(&parts, around).map(Some)
    }
}
