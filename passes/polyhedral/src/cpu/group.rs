//! Statements that are inside the same loops, and the conflicts between them that those loops do not carry.

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::tree::{Accumulation, Carries, Element, Span};
use crate::dependences::{Accesses, access_relation};
use crate::isl::{Formula, Relation, Result, Term, Tuple, Var};
use crate::model::{Access, ArrayId, Model, Operation, Statement, StatementId, Update};
use crate::schedule::band;

/// Dependences that reach further back than this are not worth skewing for.
const LONGEST_REACH: i64 = 16;

#[derive(Clone)]
pub struct Group {
    /// By a key that follows the order of the source.
    pub members: BTreeMap<usize, Member>,
    pub pairs: Vec<Pair>,
    /// How many of each member's iterators are counters of loops by now.
    pub depth: usize,
    /// What those loops make sure of.
    pub known: Formula,
}

#[derive(Clone)]
pub struct Member {
    pub statement: Statement,
    /// For each iterator, the variable that stands for it in the later instance of a pair.
    pub later: Vec<Var>,
    pub updates: Vec<Accumulation>,
}

/// Instances of two members that touch one element, and so must keep their order.
#[derive(Clone)]
pub struct Pair {
    pub from: usize,
    pub to: usize,
    pub holds: Formula,
    pub tie: Tie,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tie {
    /// They are two steps of one accumulation, which could also go the other way round.
    Reduction,
    /// Likewise, but in this order.
    Accumulation,
    Other,
}

/// For each member, the position of one of its iterators.
pub type Pick = BTreeMap<usize, usize>;

impl Group {
    /// `ids` are in source order.
    pub fn new(ir: &Ir, model: &Model, ids: &[StatementId]) -> Result<Self> {
        let mut members = BTreeMap::new();
        let [mut reads, mut writes, mut strict, mut loose] = [(); 4].map(|()| Vec::new());
        for &id in ids {
            let statement = model.statements[id].clone();
            let updates = accumulations(ir, &statement)?;
            for (index, access) in statement.accesses.iter().enumerate() {
                let list = match updates.iter().find(|update| [update.load, update.store].contains(&index)) {
                    Some(_) if !access.writes => continue,
                    Some(update) if update.operation.may_reorder => &mut loose,
                    Some(_) => &mut strict,
                    None if access.writes => &mut writes,
                    None => &mut reads,
                };
                list.push(access_relation(model, id, access));
            }
            members.insert(id, Member { later: Var::many(statement.iterators.len()), statement, updates });
        }
        let [reads, writes, strict, loose] = [reads, writes, strict, loose].map(Relation::union);
        let [others, updates] =
            [[&reads, &writes], [&strict, &loose]].map(|parts| Relation::union(parts.map(Relation::clone)));
        let plain = [writes.meets(&others), reads.meets(&writes), updates.meets(&others), others.meets(&updates)];
        let kinds = [
            (Relation::union(plain.into_iter().chain([strict.meets(&loose), loose.meets(&strict)])), Tie::Other),
            (strict.meets(&strict), Tie::Accumulation),
            (loose.meets(&loose), Tie::Reduction),
        ];

        let (order, mut pairs) = (Accesses::selected(model, ids, |_| false), Vec::new());
        for (conflicts, tie) in kinds {
            let conflicts = order.in_order(&conflicts);
            for (from, to) in conflicts.edges()? {
                let earlier = (Tuple::Statement(from), &members[&from].statement.iterators[..]);
                let holds = conflicts.between(earlier, (Tuple::Statement(to), &members[&to].later));
                pairs.push(Pair { from, to, holds, tie: if from == to { tie } else { Tie::Other } });
            }
        }
        Ok(Self { members, pairs, depth: 0, known: Formula::always() })
    }

    /// The iterators of a member that have no loop yet.
    pub fn open(&self, key: usize) -> &[Var] {
        &self.members[&key].statement.iterators[self.depth..]
    }

    /// How many loops the deepest member still needs.
    pub fn height(&self) -> usize {
        self.members.keys().map(|&key| self.open(key).len()).max().unwrap_or(0)
    }

    /// The same position for every member, counted from its first open iterator.
    pub fn pick(&self, position: usize) -> Pick {
        self.members.keys().map(|&key| (key, self.depth + position)).collect()
    }

    pub fn picked(&self, pick: &Pick, key: usize) -> Var {
        self.members[&key].statement.iterators[pick[&key]]
    }

    /// The picks that give every member an iterator.
    pub fn picks(&self) -> Vec<Pick> {
        let shallowest = self.members.keys().map(|&key| self.open(key).len()).min().unwrap_or(0);
        (0..shallowest).map(|position| self.pick(position)).collect()
    }

    pub fn only(&self, keys: &[usize]) -> Self {
        let members = keys.iter().map(|key| (*key, self.members[key].clone())).collect();
        let pairs = self.pairs.iter().filter(|pair| keys.contains(&pair.from) && keys.contains(&pair.to));
        Self { members, pairs: pairs.cloned().collect(), depth: self.depth, known: self.known.clone() }
    }

    /// The accesses of a member to temporaries that have a copy for each value of some open iterator.
    pub fn open_temporaries(&self, model: &Model, key: usize) -> Result<Vec<Access>> {
        let mut found = Vec::new();
        for access in self.members[&key].statement.accesses.iter().unique_by(|access| access.array) {
            let subscripts = access.subscripts[..model.arrays[access.array].loops()].to_vec();
            let copy = Access { subscripts, ..access.clone() };
            if copy.involves_any(self.open(key))? {
                found.push(copy);
            }
        }
        Ok(found)
    }

    pub fn has_open_temporaries(&self, model: &Model) -> Result<bool> {
        let mut of_each = self.members.keys().map(|&key| self.open_temporaries(model, key));
        of_each.fold_ok(false, |any, found| any || !found.is_empty())
    }

    /// The members that have to share their next loop, in an order in which they can run. They do if they depend on
    /// each other in a cycle, or share a temporary, which then never needs more than one copy.
    ///
    /// Shallow ones go as early as they can, where they do not stand between two that could be fused.
    pub fn components(&self, model: &Model) -> Result<Vec<Vec<usize>>> {
        let mut users = BTreeMap::<ArrayId, Vec<usize>>::new();
        for &key in self.members.keys() {
            self.open_temporaries(model, key)?
                .iter()
                .for_each(|access| users.entry(access.array).or_default().push(key));
        }
        let ties = users.values().flat_map(|keys| keys.iter().copied().circular_tuple_windows());
        let edges = self.pairs.iter().map(|pair| (pair.from, pair.to)).chain(ties).collect();
        let keys = self.members.keys().copied().sorted_by_key(|&key| self.open(key).len()).collect_vec();
        Ok(band::components_of(&keys, edges))
    }

    /// How far the later instance of a pair is ahead in the picked iterators.
    pub fn distance(&self, pair: &Pair, pick: &Pick) -> Term {
        &Term::from(self.members[&pair.to].later[pick[&pair.to]]) - &self.picked(pick, pair.from).into()
    }

    /// What a loop over the picked iterators would carry, or `None` if it would break a dependence.
    pub fn carried(&self, pick: &Pick) -> Result<Option<Carries>> {
        let (mut carries, zero) = (Carries::Nothing, Term::from(0));
        for pair in &self.pairs {
            let distance = self.distance(pair, pick);
            if !(&pair.holds & &distance.below(&zero)).is_never()? {
                return Ok(None);
            }
            if carries < Carries::Dependences && !(&pair.holds & &zero.below(&distance)).is_never()? {
                carries =
                    carries.max(if pair.tie == Tie::Reduction { Carries::Reductions } else { Carries::Dependences });
            }
        }
        Ok(Some(carries))
    }

    /// The values that the picked iterator of a member takes, as those of `var`.
    pub fn values(&self, pick: &Pick, key: usize, var: Var) -> Formula {
        let named = &self.members[&key].statement.domain & &Term::from(var).equals(&self.picked(pick, key).into());
        named.exists(self.open(key))
    }

    /// A range of `var` that covers the picked iterators.
    pub fn range(&self, pick: &Pick, var: Var) -> Result<Formula> {
        Formula::any(pick.keys().map(|&key| self.values(pick, key, var))).cover(&[var])
    }

    pub fn extent(&self, pick: &Pick) -> Result<Span> {
        let var = Var::fresh();
        Span::of(&self.range(pick, var)?, var, &self.known)
    }

    /// The group as it is within one iteration of a loop over the picked iterators.
    pub fn inside(&self, pick: &Pick, counter: Var, range: &Formula) -> Result<Self> {
        let mut inner = Self { depth: self.depth + 1, known: &self.known & range, pairs: Vec::new(), ..self.clone() };
        for pair in &self.pairs {
            let names = [self.picked(pick, pair.from), self.members[&pair.to].later[pick[&pair.to]]];
            let holds = pair.holds.substitute(&names.map(|name| (name, counter.into())));
            if !holds.is_never()? {
                inner.pairs.push(Pair { holds, ..*pair });
            }
        }
        for (key, member) in &mut inner.members {
            member.statement = member.statement.substitute(&[(self.picked(pick, *key), counter.into())]);
            member.statement.iterators[pick[key]] = counter;
            member.statement.iterators[self.depth..=pick[key]].rotate_right(1);
            member.later[self.depth..=pick[key]].rotate_right(1);
        }
        Ok(inner)
    }

    /// The temporaries that are open here, and no longer in `inner`.
    pub fn closed_in(&self, inner: &Self, model: &Model) -> Result<Vec<Element>> {
        let mut closed = BTreeMap::new();
        for (&key, member) in &inner.members {
            let still_open = inner.open_temporaries(model, key)?;
            for Access { array, .. } in self.open_temporaries(model, key)? {
                let access = member.statement.accesses.iter().find(|access| access.array == array);
                if let Some(access) = access.filter(|_| still_open.iter().all(|open| open.array != array)) {
                    let counters = access.known_subscripts().take(model.arrays[array].loops());
                    closed.insert(array, Element { array, subscripts: counters.map(Term::to_expr).try_collect()? });
                }
            }
        }
        Ok(closed.into_values().collect())
    }

    /// Gives a member one more iterator, whose only value is `value`.
    pub fn add_iterator(&mut self, key: usize, position: usize, value: &Term) {
        let Some(member) = self.members.get_mut(&key) else { return };
        let [earlier, later] = [Var::fresh(), Var::fresh()];
        member.statement.iterators.insert(position, earlier);
        member.later.insert(position, later);
        member.statement.domain = &member.statement.domain & &value.equals(&earlier.into());
        for pair in &mut self.pairs {
            for (_, var) in [(pair.from, earlier), (pair.to, later)].into_iter().filter(|&(end, _)| end == key) {
                pair.holds = &pair.holds & &value.equals(&var.into());
            }
        }
    }

    /// The group with each member cut into the parts that `cases` gives for it, which must cover it without overlap.
    pub fn split(&self, mut cases: impl FnMut(usize) -> Result<Vec<Formula>>) -> Result<Self> {
        let mut split = Self { members: BTreeMap::new(), pairs: Vec::new(), ..self.clone() };
        // For each member, the key of each part, and its condition on an earlier and on a later instance.
        let mut parts = BTreeMap::<usize, Vec<(usize, Formula, Formula)>>::new();
        for (&key, member) in &self.members {
            let later = member.later[self.depth..].iter().map(|&var| Term::from(var));
            let renaming = self.open(key).iter().copied().zip(later).collect_vec();
            for case in cases(key)? {
                let domain = (&member.statement.domain & &case).coalesced();
                if !domain.is_never()? {
                    parts.entry(key).or_default().push((split.members.len(), case.clone(), case.substitute(&renaming)));
                    let statement = Statement { domain, ..member.statement.clone() };
                    let later = Var::many(member.later.len());
                    split
                        .members
                        .insert(split.members.len(), Member { statement, later, updates: member.updates.clone() });
                }
            }
        }
        for pair in &self.pairs {
            let of = |key| parts.get(key).into_iter().flatten();
            for ((from, earlier, _), (to, _, later)) in of(&pair.from).cartesian_product(of(&pair.to)) {
                let holds = &(&pair.holds & earlier) & later;
                if !holds.is_never()? {
                    let names = split.members[to].later.iter().map(|&var| Term::from(var));
                    let renaming =
                        self.members[&pair.to].later.iter().copied().zip(names).skip(self.depth).collect_vec();
                    let holds = holds.substitute(&renaming);
                    split.pairs.push(Pair {
                        from: *from,
                        to: *to,
                        holds,
                        tie: if from == to { pair.tie } else { Tie::Other },
                    });
                }
            }
        }
        Ok(split)
    }
}

/// How far below zero `distance` gets where `holds`, unless that is very far.
pub fn reach_back(holds: &Formula, distance: &Term) -> Result<Option<i64>> {
    let stays_within = |reach: i64| (holds & &distance.below(&(-reach).into())).is_never();
    if !stays_within(LONGEST_REACH)? {
        return Ok(None);
    }
    let mut reach = 0;
    while !stays_within(reach)? {
        reach += 1;
    }
    Ok(Some(reach))
}

/// The statement's updates, each of which is its only write to some array. It may read other elements of that array,
/// whose conflicts with the update count like any others.
fn accumulations(ir: &Ir, statement: &Statement) -> Result<Vec<Accumulation>> {
    let mut found = Vec::new();
    for (store, target) in statement.accesses.iter().enumerate().filter(|(_, access)| access.writes) {
        let mut rivals = Vec::new();
        for (index, access) in statement.accesses.iter().enumerate() {
            if index != store && access.array == target.array && (access.writes || access.same_element(target)?) {
                rivals.push(index);
            }
        }
        let (&[load], true) = (&rivals[..], target.is_regular()) else { continue };
        if statement.accesses[load].writes || !statement.accesses[load].is_regular() || load > store {
            continue;
        }
        found.extend(Update::between(ir, statement, load, store).map(|Update { operation, name, .. }| {
            let may_reorder = operation.may_reorder && operation.identity(name.ty(ir), ir).is_some();
            Accumulation { load, store, name, operation: Operation { may_reorder, ..operation } }
        }));
    }
    Ok(found)
}
