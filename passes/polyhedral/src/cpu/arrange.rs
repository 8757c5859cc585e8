//! Gives statements their loops, from the outside in.
//!
//! At each level the statements are distributed as far as their conflicts allow. Each part gets the loop that strides
//! furthest through memory, of those that break no conflict, and neighbours that touch the same data are fused again.

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::group::{Group, Pick, Tie, reach_back};
use super::processor::Processor;
use super::tree::{self, Carries, Loop, Node, Run};
use crate::isl::{Formula, Term, Var};
use crate::model::Model;
use crate::refusal::{Refusal, Result};

/// Bounds the registers and the streams through memory that one loop needs.
const MOST_FUSED_STATEMENTS: usize = 12;
/// A loop with no more iterations than this is best unrolled inside the others.
pub const SHORT_LOOP: i64 = 7;

pub struct Arranger<'a> {
    pub ir: &'a Ir,
    pub model: &'a mut Model,
    pub processor: &'a Processor,
}

/// What the loops around a group have done already.
#[derive(Clone, Copy, Default)]
pub struct Around {
    pub has_threads: bool,
    pub has_strips: bool,
    /// Within a tile each loop is confined to its own part of it, so statements stay apart and get plain loops.
    pub has_tiles: bool,
}

/// The next loop of some statements.
pub struct Choice {
    pub group: Group,
    pub pick: Pick,
    pub carries: Carries,
}

enum Part {
    Done(Vec<Node>),
    Chosen(Choice),
}

impl Arranger<'_> {
    pub fn arrange(&mut self, group: &Group, around: Around) -> Result<Vec<Node>> {
        let mut parts = Vec::new();
        for keys in group.components(self.model)? {
            let mut part = self.part(group.only(&keys), around)?;
            while let (Some(Part::Chosen(last)), Part::Chosen(next), false) = (parts.last(), &part, around.has_tiles)
                && let Some(fused) = self.fused(group, last, next)?
            {
                parts.pop();
                part = Part::Chosen(fused);
            }
            parts.push(part);
        }
        let nodes = |part| match part {
            Part::Done(nodes) => Ok(nodes),
            Part::Chosen(choice) if around.has_threads => Ok(vec![Node::Loop(self.loop_of(&choice, around)?)]),
            Part::Chosen(choice) => Ok(vec![self.with_tasks(choice, around)?]),
        };
        parts.into_iter().map(nodes).flatten_ok().collect()
    }

    fn part(&mut self, group: Group, around: Around) -> Result<Part> {
        if let (0, Ok(member)) = (group.height(), group.members.values().exactly_one()) {
            let run = Run::new(member.statement.clone(), &group.known)?;
            return Ok(Part::Done(vec![Node::Run(Run {
                names: member.later.clone(),
                updates: member.updates.clone(),
                ..run
            })]));
        }
        let choices = self.choices(&group)?;
        if !around.has_tiles
            && let Some(nodes) = self.restructured(&group, &choices, around)?
        {
            return Ok(Part::Done(nodes));
        }
        let (pick, carries) = choices.into_iter().next().ok_or_else(|| Refusal::new("its statements share no loop"))?;
        Ok(Part::Chosen(Choice { group, pick, carries }))
    }

    /// The first strategy that does more for the group than to give it one of its `choices`.
    fn restructured(
        &mut self,
        group: &Group,
        choices: &[(Pick, Carries)],
        around: Around,
    ) -> Result<Option<Vec<Node>>> {
        if let Some(contraction) = self.contraction(group, around)? {
            return Ok(Some(vec![Node::Contraction(Box::new(contraction))]));
        }
        if choices.iter().all(|(_, carries)| *carries == Carries::Dependences) {
            if let Some(nodes) = self.around_pivot(group, around)? {
                return Ok(Some(nodes));
            }
            if let Some(tiles) = self.tiles(group, around)? {
                return Ok(Some(vec![Node::Tiles(tiles)]));
            }
        }
        if !around.has_strips
            && let Some(node) = self.blocked(group, choices, around)?
        {
            return Ok(Some(vec![node]));
        }
        Ok(self.expanded(group, choices, around)?.map(|node| vec![node]))
    }

    /// The loops that could come next, the best first.
    pub fn choices(&self, group: &Group) -> Result<Vec<(Pick, Carries)>> {
        let mut choices = Vec::new();
        'picks: for pick in self.by_stride(group, group.picks())? {
            for &key in group.members.keys() {
                for temporary in group.open_temporaries(self.model, key)? {
                    let mut users = group.members.keys().filter(|other| {
                        group.members[other].statement.accesses.iter().any(|access| access.array == temporary.array)
                    });
                    let iterator = group.picked(&pick, key);
                    if !temporary.involves_any(&[iterator])?
                        || users.any(|&other| group.picked(&pick, other) != iterator)
                    {
                        continue 'picks;
                    }
                }
            }
            choices.extend(group.carried(&pick)?.map(|carries| (pick, carries)));
        }
        Ok(choices)
    }

    /// The picks, from the one that would do most harm as the innermost loop.
    pub fn by_stride(&self, group: &Group, picks: Vec<Pick>) -> Result<Vec<Pick>> {
        if picks.len() < 2 {
            return Ok(picks);
        }
        let mut ranked = Vec::new();
        for pick in picks {
            let (mut harm, var) = (0, Var::fresh());
            for (&key, member) in &group.members {
                let iterator = group.picked(&pick, key);
                for access in member.statement.accesses.iter().filter(|a| !self.model.arrays[a.array].is_scalar()) {
                    let moving: Vec<_> = access.known_subscripts().map(|term| term.involves(iterator)).try_collect()?;
                    harm += match moving.iter().position(|&moves| moves) {
                        None => 0,
                        Some(_) if access.is_contiguous_along(iterator)? => 1,
                        Some(dim) => 8 * (moving.len() - dim) + usize::from(access.writes),
                    };
                }
            }
            let is_short = group.range(&pick, var)?.most_values(&[var])? <= SHORT_LOOP;
            ranked.push((is_short, std::cmp::Reverse(harm), pick));
        }
        Ok(ranked.into_iter().sorted().map(|(.., pick)| pick).collect())
    }

    /// One loop for both, if they pass over the same data and it ties no more iterations together than they do.
    fn fused(&self, whole: &Group, first: &Choice, second: &Choice) -> Result<Option<Choice>> {
        let carries = first.carries.max(second.carries);
        let pick: Pick = first.pick.clone().into_iter().chain(second.pick.clone()).collect();
        if carries == Carries::Dependences || pick.len() > MOST_FUSED_STATEMENTS {
            return Ok(None);
        }
        let var = Var::fresh();
        let mut sides = Vec::new();
        for Choice { group, pick, .. } in [first, second] {
            let mut arrays = Vec::new();
            for (&key, member) in &group.members {
                for access in &member.statement.accesses {
                    arrays.extend(access.involves_any(&[group.picked(pick, key)])?.then_some(access.array));
                }
            }
            let is_plain = group.members.values().all(|member| tree::is_plain(&member.statement, self.ir));
            sides.push((arrays, is_plain, group.range(pick, var)?));
        }
        let [(mine, is_plain, range), (theirs, other_is_plain, other_range)] = &sides[..] else { return Ok(None) };
        // Around other loops it does not matter if one of the two has nothing to do.
        let is_innermost = first.group.height() == 1 && second.group.height() == 1;
        let covers = |a: &Formula, b: &Formula| {
            let matters = if is_innermost { whole.known.clone() } else { &whole.known & &a.exists(&[var]) };
            (b & &matters).implies(a)
        };
        if !mine.iter().any(|array| theirs.contains(array))
            || is_plain != other_is_plain
            || !covers(range, other_range)?
            || !covers(other_range, range)?
        {
            return Ok(None);
        }
        let group = whole.only(&pick.keys().copied().collect_vec());
        Ok((group.carried(&pick)? == Some(carries)).then_some(Choice { group, pick, carries }))
    }

    pub fn loop_of(&mut self, choice: &Choice, around: Around) -> Result<Loop> {
        let (Choice { group, pick, carries }, counter) = (choice, Var::fresh());
        let range = group.range(pick, counter)?;
        let inner = group.inside(pick, counter, &range)?;
        let body = self.arrange(&inner, around)?;
        let (privates, lag) = (group.closed_in(&inner, self.model)?, lag(choice)?);
        Ok(Loop { privates, lag, ..Loop::new(counter, &range, &group.known, *carries, body)? })
    }
}

/// How far each iteration of the chosen loop has to trail the one before, if they run their inner loops together.
fn lag(Choice { group, pick, carries }: &Choice) -> Result<Option<i64>> {
    if *carries == Carries::Nothing {
        return Ok(Some(0));
    }
    if group.height() != 2 {
        return Ok(None);
    }
    let other = |(&key, &position): (&usize, &usize)| (key, 2 * group.depth + 1 - position);
    let inner: Pick = pick.iter().map(other).filter(|&(key, _)| group.open(key).len() == 2).collect();
    let (mut lag, zero) = (0, Term::from(0));
    for pair in &group.pairs {
        let carried = &pair.holds & &zero.below(&group.distance(pair, pick));
        if pair.tie == Tie::Reduction || carried.is_never()? {
            continue;
        }
        if !inner.contains_key(&pair.from) || !inner.contains_key(&pair.to) {
            return Ok(None);
        }
        let Some(reach) = reach_back(&carried, &group.distance(pair, &inner))? else { return Ok(None) };
        // The steps of an accumulation may follow each other at once, as each statement runs for them in order.
        let is_in_step = pair.tie == Tie::Accumulation
            && reach == 0
            && (&carried & &zero.below(&group.distance(pair, &inner))).is_never()?;
        lag = lag.max(if is_in_step { 0 } else { reach + 1 });
    }
    Ok(Some(lag))
}
