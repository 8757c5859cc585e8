//! Gives temporaries a copy for each iteration of a strip, where sharing one keeps the main work in a poor order.
//!
//! A sum down each column then goes along the rows, and the dot products that feed a row's minimum or softmax become
//! a contraction.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::arrange::{Around, Arranger};
use super::group::{Group, Pick};
use super::tasks::Tasks;
use super::tree::{Carries, Element, Node, Strips};
use crate::isl::{Formula, Term, Var};
use crate::model::{Access, ArrayId, Origin};
use crate::refusal::Result;

/// Enough rows to pay for packing a contraction's columns.
const ROWS_OF_A_STRIP: i64 = 96;

/// Where the copies of a temporary go.
struct Layout {
    /// For each subscript that is kept: which it is, and the value that is at index zero.
    starts: Vec<(usize, Term)>,
    /// The sizes after the first, which is the strip's.
    sizes: Vec<Term>,
}

impl Arranger<'_> {
    pub fn expanded(&mut self, group: &Group, choices: &[(Pick, Carries)], around: Around) -> Result<Option<Node>> {
        let (outer, first) = (group.pick(0), Var::fresh());
        let Some(&(_, carries)) = choices.iter().find(|(pick, _)| *pick == outer) else { return Ok(None) };
        let layouts = self.layouts(group, first)?;
        let deepest = group.members.keys().copied().max_set_by_key(|&key| group.open(key).len());
        if layouts.is_empty() {
            return Ok(None);
        }
        let alone = group.only(&deepest[..1]);
        let wants_inside = self.by_stride(&alone, alone.picks())?.last() == Some(&alone.pick(0));
        let is_by_columns = wants_inside && layouts.values().all(|layout| layout.sizes.is_empty());
        // A row of 8-byte partial results takes at most a third of the first cache.
        let size = if is_by_columns {
            1 << (self.processor.l1_bytes / 24).ilog2()
        } else {
            ROWS_OF_A_STRIP.min(self.processor.l1_bytes / 16)
        };
        let span = group.extent(&outer)?;
        if !is_by_columns && group.height() < 3
            || span.length().is_some_and(|length| length <= super::arrange::SHORT_LOOP)
        {
            return Ok(None);
        }

        let (start, last) = (Term::from(first), Var::fresh());
        let lengths = layouts.values().flat_map(|layout| layout.sizes.iter().cloned());
        let shrinking =
            lengths.reduce(|a, b| &a + &b).map(|length| length.to_expr()).transpose()?.map(|length| (last, length));
        let end = if shrinking.is_some() { &Term::from(last) + 1 } else { &start + size };
        let mut strip = group.split(|key| {
            let iterator = Term::from(group.open(key)[0]);
            Ok(vec![&start.at_most(&iterator) & &iterator.below(&end)])
        })?;
        let mut privates = Vec::new();
        for (&old, Layout { starts, sizes }) in &layouts {
            let like = &self.model.arrays[old];
            let shape = [&end - &start].into_iter().chain(sizes.iter().cloned()).collect();
            let array = self.model.add_temporary((like.element, like.element_bytes), 0, shape, like.loc)?;
            privates.push(Element { array, subscripts: Vec::new() });
            let accesses = strip.members.values_mut().flat_map(|member| &mut member.statement.accesses);
            for access in accesses.filter(|access| access.array == old) {
                let shifted = |(dim, start): &(usize, Term)| Some(access.subscripts[*dim].as_ref()? - start);
                *access = Access { array, subscripts: starts.iter().map(shifted).collect(), ..access.clone() };
            }
        }
        let mut pays = is_by_columns;
        for keys in strip.components(self.model)? {
            pays = pays || self.is_contraction(&strip.only(&keys))?;
        }
        if !pays {
            return Ok(None);
        }
        let takes_threads = !around.has_threads && !is_by_columns && carries == Carries::Nothing;
        let body = self.arrange(&strip, Around { has_threads: around.has_threads || takes_threads, ..around })?;
        let strips = Node::Strips(Strips { privates, shrinking, ..Strips::new(span.clone(), size, first, body) });
        Ok(Some(if takes_threads { Node::Tasks(Tasks::new(group, vec![first], span, vec![strips])?) } else { strips }))
    }

    /// The temporaries that outlive an iteration of the deepest loop. There are none unless each has at most one
    /// dimension besides the strip's, so that its copies stay small.
    fn layouts(&self, group: &Group, first: Var) -> Result<BTreeMap<ArrayId, Layout>> {
        let mut layouts = BTreeMap::new();
        for &key in group.members.keys() {
            for Access { array, subscripts, .. } in group.open_temporaries(self.model, key)? {
                let mut counters = Vec::new();
                for (dim, subscript) in subscripts.iter().flatten().enumerate() {
                    counters.extend(subscript.involves_any(group.open(key))?.then_some(dim));
                }
                let Origin::Temporary { shape, .. } = &self.model.arrays[array].origin else { continue };
                if counters.len() == group.height() || layouts.contains_key(&array) {
                    continue;
                }
                let mut layout = Layout { starts: vec![(counters[0], first.into())], sizes: shape.clone() };
                match (&counters[1..], shape.len()) {
                    ([], 0) => {}
                    ([], 1) => layout.starts.push((subscripts.len(), 0.into())),
                    (&[dim], 0) => {
                        let Some((start, last)) = self.range_of(group, array, dim)? else { return Ok(BTreeMap::new()) };
                        layout.sizes.push(&(&last - &start) + 1);
                        layout.starts.push((dim, start));
                    }
                    _ => return Ok(BTreeMap::new()),
                }
                layouts.insert(array, layout);
            }
        }
        Ok(layouts)
    }

    /// Bounds on one subscript of an array, if there are plain ones.
    fn range_of(&self, group: &Group, array: ArrayId, dim: usize) -> Result<Option<(Term, Term)>> {
        let (var, mut used) = (Var::fresh(), Formula::never());
        for (&key, member) in &group.members {
            let accesses = member.statement.accesses.iter().filter(|access| access.array == array);
            for subscript in accesses.filter_map(|access| access.subscripts[dim].as_ref()) {
                used = &used | &(&member.statement.domain & &subscript.equals(&var.into())).exists(group.open(key));
            }
        }
        let used = used.cover(&[var])?;
        let [start, last] = [used.minimum(var), used.maximum(var)].map(|bound| bound.given(&bound.defined()));
        Ok((start.pieces()? == 1 && Formula::always().implies(&start.defined())?).then_some((start, last)))
    }
}
