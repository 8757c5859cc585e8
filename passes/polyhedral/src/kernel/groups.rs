//! The references to an array that must be promoted together, and the elements that they touch.

use itertools::Itertools;

use super::{Body, Reference, Scope};
use crate::isl::{Extent, Formula, Result, Term, Var};
use crate::model::{Access, ArrayId};

/// References that all use one copy of the array. No reference outside it, in the same scope, touches an element
/// that it writes, or writes an element that it touches.
pub struct Group {
    pub array: ArrayId,
    /// In the order of the body.
    pub references: Vec<Reference>,
}

/// Answers which elements, named by `element`, the references to one array touch within a scope.
pub struct Footprints<'a> {
    pub body: &'a Body,
    pub scope: &'a Scope,
    pub element: Vec<Var>,
}

impl Footprints<'_> {
    pub fn access(&self, (statement, index): Reference) -> &Access {
        &self.body.statements[statement].accesses[index]
    }

    pub fn inner_loops(&self, (statement, _): Reference) -> &[Var] {
        self.scope.inner(&self.body.statements[statement])
    }

    /// `point, iteration -> element`.
    fn instances(&self, reference: Reference, domain: &Formula) -> Formula {
        &(domain & &self.scope.window) & &self.access(reference).touches(&self.element)
    }

    fn touched(&self, reference: Reference, domain: &Formula) -> Formula {
        self.instances(reference, domain).exists(self.inner_loops(reference))
    }

    /// `point -> element`.
    fn of_point(&self, reference: Reference) -> Formula {
        self.touched(reference, &self.body.statements[reference.0].domain)
    }

    /// `block -> element`, for the inactive points of the block too.
    pub fn padded_box(&self, references: &[Reference]) -> Result<Option<Vec<Extent>>> {
        let padded =
            |&r: &Reference| self.touched(r, &self.body.statements[r.0].padded_domain).exists(&self.body.point);
        Formula::any(references.iter().map(padded)).bounding_box(&self.element)
    }

    /// The elements that any block of the launch touches, in any scope.
    pub fn of_launch(&self, references: &[Reference]) -> Formula {
        Formula::any(references.iter().map(|&reference| {
            let local = &self.body.statements[reference.0];
            (&local.domain & &self.access(reference).touches(&self.element))
                .exists(&[&local.loops[..], &self.body.point].concat())
        }))
    }

    /// `point -> element`: those written.
    pub fn written(&self, group: &Group) -> Formula {
        Formula::any(group.references.iter().filter(|&&r| self.access(r).writes).map(|&r| self.of_point(r)))
    }

    /// `point -> element`: those that are read before they are written.
    pub fn live_in(&self, group: &Group) -> Formula {
        let writes = || group.references.iter().filter(|&&reference| self.access(reference).writes);
        let exposed = |&read: &Reference| {
            let all = self.instances(read, &self.body.statements[read.0].domain);
            writes()
                .fold(all, |left, &write| left.without(&self.written_before(write, read)))
                .exists(self.inner_loops(read))
        };
        Formula::any(group.references.iter().filter(|&&reference| !self.access(reference).writes).map(exposed))
    }

    /// `iteration of read -> element`: those that `write` has written by then.
    fn written_before(&self, write: Reference, read: Reference) -> Formula {
        let (loops, earlier) = (self.inner_loops(write), Var::many(self.inner_loops(write).len()));
        let renamed = loops.iter().zip(&earlier).map(|(&counter, &copy)| (counter, Term::from(copy))).collect_vec();
        let shared = loops.iter().zip(self.inner_loops(read)).take_while(|(mine, theirs)| mine == theirs).count();
        let in_same_iteration = if write < read { Formula::always() } else { Formula::never() };
        let comes_first = renamed[..shared].iter().rfold(in_same_iteration, |if_equal, (counter, copy)| {
            &copy.below(&(*counter).into()) | &(&copy.equals(&(*counter).into()) & &if_equal)
        });
        (&self.instances(write, &self.body.statements[write.0].domain).substitute(&renamed) & &comes_first)
            .exists(&earlier)
    }

    /// Joins the references that have the same subscripts, or overlap where one of them writes.
    ///
    /// Overlap is tested at one point: two points of a launch never share an element that either writes.
    pub fn groups(&self, array: ArrayId, references: &[Reference]) -> Result<Vec<Group>> {
        let mut groups: Vec<Group> = Vec::new();
        for &reference in references {
            let mut joined = vec![reference];
            for index in (0..groups.len()).rev() {
                let tied = groups[index].references.iter().map(|&other| self.are_tied(reference, other));
                if tied.process_results(|mut tied| tied.any(|tied| tied))? {
                    joined.extend(groups.remove(index).references);
                }
            }
            joined.sort_unstable();
            groups.push(Group { array, references: joined });
        }
        Ok(groups)
    }

    fn are_tied(&self, a: Reference, b: Reference) -> Result<bool> {
        if self.access(a).same_element(self.access(b))? {
            return Ok(true);
        }
        Ok(self.access(a).may_conflict(self.access(b)) && !(&self.of_point(a) & &self.of_point(b)).is_never()?)
    }
}
