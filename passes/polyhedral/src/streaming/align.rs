//! Lines up the loops of neighbouring statements by the arrays that they share, whatever order the loops are in.

use itertools::Itertools;

use super::space::{Axis, Space};
use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Access, ArrayId, Model, Statement, StatementId};

/// The most by which the bounds of two loops may differ if they are to become one axis.
const MOST_RAGGED: i64 = 8;

/// A statement whose loops fill a box, or much of one.
#[derive(Clone)]
pub struct Boxed {
    pub id: StatementId,
    /// The later statements that it stands for too.
    pub joined: Vec<StatementId>,
    pub statement: Statement,
    /// Its loops, but for those of the host.
    loops: Vec<Axis>,
    /// For each subscript of each access, the one loop that it follows.
    follows: Vec<Vec<Option<usize>>>,
    /// The accesses that touch another element in every instance.
    streams: Vec<usize>,
    /// The temporaries that other kernels use too, and so are in memory as the program's arrays are.
    pub homed: Vec<ArrayId>,
}

impl Boxed {
    /// `statement` is the one with this id, or a copy of it. `None` as well for a contraction or the like, which does
    /// more work than it touches memory.
    pub fn of(id: StatementId, statement: Statement, host: &[Var]) -> Result<Option<Self>> {
        let (own, domain) = (&own_loops(&statement, host)[..], &statement.domain);
        let (mut follows, mut streams) = (Vec::new(), Vec::new());
        for (index, access) in statement.accesses.iter().enumerate() {
            let involved = |subscript: &Option<Term>| -> Result<Vec<usize>> {
                let Some(subscript) = subscript else { return Ok(Vec::new()) };
                let flags: Vec<_> = own.iter().map(|&var| subscript.involves(var)).try_collect()?;
                Ok(flags.into_iter().positions(|involves| involves).collect())
            };
            let loops: Vec<_> = access.subscripts.iter().map(involved).try_collect()?;
            let has_all = loops.iter().flatten().unique().count() == own.len();
            if has_all && (domain & &access.touches(&Var::many(loops.len()))).determines(own)? {
                streams.push(index);
            }
            follows.push(loops.into_iter().map(|loops| loops.into_iter().exactly_one().ok()).collect());
        }
        if own.len() > 1 && streams.is_empty() || domain.has_strides()? {
            return Ok(None);
        }
        let loops: Option<_> = own.iter().map(|&var| range(domain, var, host, own)).try_collect()?;
        Ok(loops.map(|loops| Self { id, joined: Vec::new(), statement, loops, follows, streams, homed: Vec::new() }))
    }

    /// Neighbours as one statement, if they have the same instances and none is unrolled.
    pub fn joined(model: &Model, all: &[Self], host: &[Var]) -> Result<Option<Self>> {
        let [first, rest @ ..] = all else { return Ok(None) };
        if rest.is_empty() {
            return Ok(Some(first.clone()));
        }
        let mut whole = model.statements[first.id].clone();
        for Self { statement, .. } in rest {
            if statement.iterators != whole.iterators
                || !statement.domain.implies(&whole.domain)?
                || !whole.domain.implies(&statement.domain)?
            {
                return Ok(None);
            }
            whole.append(statement);
        }
        let joined = rest.iter().map(|one| one.id).collect();
        Ok(Self::of(first.id, whole, host)?.map(|whole| Self { joined, ..whole }))
    }

    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    fn is_in_memory(&self, model: &Model, access: &Access) -> bool {
        model.arrays[access.array].memref().is_some() || self.homed.contains(&access.array)
    }

    fn streamed_arrays<'s>(&'s self, model: &'s Model) -> impl Iterator<Item = (usize, &'s Access)> {
        let accesses = self.streams.iter().map(|&index| (index, &self.statement.accesses[index]));
        accesses.filter(|(_, access)| self.is_in_memory(model, access))
    }

    /// The loop along which most of its traffic is contiguous. A read is turned round more cheaply than a write.
    fn contiguous_loop(&self, model: &Model) -> Result<Option<usize>> {
        let mut votes = vec![0; self.depth()];
        for (_, access) in self.streamed_arrays(model) {
            for (vote, axis) in votes.iter_mut().zip(&self.loops) {
                *vote += i64::from(access.is_contiguous_along(axis.var)?) * if access.writes { 8 } else { 1 };
            }
        }
        Ok(votes.iter().position_max().filter(|&best| votes[best] > 0))
    }

    /// The pairs of one of its loops and one of `other`'s that index the same dimension of the array that they share
    /// in most dimensions.
    fn matches(&self, other: &Self) -> Vec<(usize, usize)> {
        let pairs = self.statement.accesses.iter().zip(&self.follows);
        let pairs = pairs.cartesian_product(other.statement.accesses.iter().zip(&other.follows));
        let shared = pairs.filter(|((mine, _), (theirs, _))| mine.array == theirs.array).map(|(mine, theirs)| {
            let loops = mine.1.iter().zip(theirs.1).filter_map(|(&a, &b)| a.zip(b));
            (loops.unique_by(|pair| pair.0).unique_by(|pair| pair.1).collect_vec(), mine.0.writes || theirs.0.writes)
        });
        shared.max_by_key(|(loops, writes)| (loops.len(), *writes)).map_or(Vec::new(), |(loops, _)| loops)
    }
}

/// The loops that the `host` does not run.
pub fn own_loops(statement: &Statement, host: &[Var]) -> Vec<Var> {
    statement.iterators.iter().copied().filter(|var| !host.contains(var)).collect()
}

/// The range of a loop, if some iteration of the others runs all of it: a band would leave most of its box idle.
fn range(domain: &Formula, var: Var, host: &[Var], own: &[Var]) -> Result<Option<Axis>> {
    let values = domain.of_one(var, own);
    if !values.bounds(&[var])? {
        return Ok(None);
    }
    let runs = values.exists(&[var]);
    let [first, last] = [values.minimum(var), values.maximum(var)].map(|bound| bound.given(&runs));
    for bound in [&first, &last] {
        // The last of the host's chunks may be short.
        if bound.pieces()? > 1 + usize::from(bound.involves_any(host)?)
            || !Formula::always().implies(&bound.defined())?
        {
            return Ok(None);
        }
    }
    let at = |bound: &Term| domain.substitute(&[(var, bound.clone())]);
    let is_spanned = own.len() == 1 || runs.implies(&(&at(&first) & &at(&last)).exists(own))?;
    is_spanned.then(|| Axis::new(var, first, &last + 1)).transpose()
}

/// The axis with room for the loop too, if their bounds are close.
fn widened(axis: &Axis, other: &Axis) -> Option<Axis> {
    let gap = |a: &Term, b: &Term| (a - b).constant().ok()?.filter(|gap| gap.abs() <= MOST_RAGGED);
    let (before, after) = (gap(&other.first, &axis.first)?, gap(&other.end, &axis.end)?);
    Axis::new(axis.var, &axis.first + before.min(0), &axis.end + after.max(0)).ok()
}

/// The space of `statements`, and each of them with its axes for iterators. An error is where the list must be cut.
pub fn align(model: &Model, statements: &[Boxed], known: &Formula) -> Result<(Space, Vec<Statement>), usize> {
    let depth = statements.iter().map(Boxed::depth).max().unwrap_or(0);
    let deepest = || statements.iter().positions(|statement| statement.depth() == depth);
    let streams = |&index: &usize| depth < 2 || statements[index].streamed_arrays(model).next().is_some();
    let anchor = deepest().find(streams).ok_or_else(|| deepest().next().unwrap_or(0))?;
    let cut = |index: usize| index.max(anchor);

    let axes = statements[anchor].loops.iter().map(|own| Axis { var: Var::fresh(), ..own.clone() }).collect();
    let contiguous = statements[anchor].contiguous_loop(model).map_err(|_| anchor)?.unwrap_or(depth.saturating_sub(1));
    let mut lined = Lined { model, statements, axes, contiguous, placed: vec![(anchor, (0..depth).collect())] };
    while let Some((index, pairs)) = lined.best_connected() {
        lined.place(index, &pairs).ok_or(cut(index))?;
    }
    lined.placed.sort();

    let mut renamed = Vec::new();
    for (index, placed) in &lined.placed {
        let iterators = placed.iter().map(|&axis| lined.axes[axis].var).collect_vec();
        let Boxed { statement, loops, .. } = &statements[*index];
        let values = loops.iter().zip(&iterators).map(|(own, &axis)| (own.var, axis.into())).collect_vec();
        let statement = Statement { iterators, ..statement.substitute(&values) };
        renamed.push(lined.pinned(&statement, &renamed).unwrap_or(statement));
    }
    let mut rows = None;
    for (index, statement) in renamed.iter().enumerate() {
        lined.constrain(statement, &mut rows).ok_or(cut(index))?;
    }
    Ok((lined.space(anchor, &renamed, rows, known).map_err(|_| anchor)?, renamed))
}

struct Lined<'a> {
    model: &'a Model,
    statements: &'a [Boxed],
    /// In the order of the anchor's loops.
    axes: Vec<Axis>,
    contiguous: usize,
    /// The index of a statement, and the axis of each of its loops.
    placed: Vec<(usize, Vec<usize>)>,
}

impl Lined<'_> {
    /// The statement to place next, with the axes that an array gives to some of its loops.
    fn best_connected(&self) -> Option<(usize, Vec<(usize, usize)>)> {
        let waiting = (0..self.statements.len()).filter(|index| self.placed.iter().all(|placed| placed.0 != *index));
        let links = waiting.cartesian_product(&self.placed).map(|(index, (other, axes))| {
            let pairs = self.statements[index].matches(&self.statements[*other]);
            (index, pairs.into_iter().map(|(own, theirs)| (own, axes[theirs])).collect_vec())
        });
        links.max_by_key(|(index, pairs)| (pairs.len(), std::cmp::Reverse(*index)))
    }

    fn place(&mut self, index: usize, pairs: &[(usize, usize)]) -> Option<()> {
        let statement = &self.statements[index];
        let mut chosen = vec![None; statement.depth()];
        pairs.iter().for_each(|&(own, axis)| chosen[own] = Some(axis));
        let contiguous = statement.contiguous_loop(self.model).ok()?;
        for (own, range) in statement.loops.iter().enumerate().rev() {
            let free = (0..self.axes.len()).filter(|&axis| !chosen.contains(&Some(axis)));
            let fitting = free.filter(|&axis| widened(&self.axes[axis], range).is_some());
            let suits = |&axis: &usize| (axis == self.contiguous) == (Some(own) == contiguous);
            let axis = chosen[own].or_else(|| fitting.max_by_key(suits))?;
            self.axes[axis] = widened(&self.axes[axis], range)?;
            chosen[own] = Some(axis);
        }
        // Reading a matrix against its grain is only worth it if that matrix is read anyway, and writing one never is.
        let is_turned = contiguous.is_some_and(|own| chosen[own] != Some(self.contiguous));
        let writes = statement.streamed_arrays(self.model).any(|(_, access)| access.writes);
        if is_turned && statement.depth() == self.axes.len() && (writes || pairs.len() < self.axes.len()) {
            return None;
        }
        self.placed.push((index, chosen.into_iter().flatten().collect()));
        Some(())
    }

    /// A statement that reads a slice of what an `earlier` one wrote to a temporary, such as the last row, as one that
    /// runs at the points of that slice.
    fn pinned(&self, statement: &Statement, earlier: &[Statement]) -> Option<Statement> {
        let is_temporary = |read: &Access| !read.writes && self.model.arrays[read.array].memref().is_none();
        let position = statement.accesses.iter().positions(is_temporary).exactly_one().ok()?;
        let is_source = |write: &&Access| write.writes && write.array == statement.accesses[position].array;
        let write = earlier.iter().flat_map(|other| &other.accesses).rfind(is_source)?;
        let mut pinned = statement.clone();
        for axis in self.axes.iter().filter(|axis| !statement.iterators.contains(&axis.var)) {
            let own = Term::from(axis.var);
            let dim = write
                .subscripts
                .iter()
                .position(|at| at.as_ref().is_some_and(|at| at.same_as(&own).unwrap_or(false)))?;
            let slice = pinned.accesses[position].subscripts[dim].replace(own.clone())?;
            pinned.domain = Some(&pinned.domain & &own.equals(&slice))
                .filter(|all| all.implies(&axis.within(0)).unwrap_or(false))?;
            pinned.iterators.push(axis.var);
        }
        let writes = pinned.accesses.iter_mut().filter(|access| access.writes);
        writes.for_each(|write| _ = write.only.get_or_insert_with(Formula::always));
        (pinned.iterators.len() > statement.iterators.len()).then_some(pinned)
    }

    /// Makes the axes of the statement, and those of all that it writes, the rows or the columns or both or neither.
    fn constrain(&self, statement: &Statement, rows: &mut Option<Vec<bool>>) -> Option<()> {
        let mut sets = vec![self.axes.iter().map(|axis| statement.iterators.contains(&axis.var)).collect_vec()];
        for access in statement.accesses.iter().filter(|access| access.writes && access.only.is_none()) {
            sets.push(self.axes.iter().map(|axis| access.involves_any(&[axis.var])).try_collect().ok()?);
        }
        let mut sides = sets.into_iter().filter(|set| !set.iter().all_equal());
        let agrees = sides.all(|set| {
            let wanted = set.iter().map(|&has| has != set[self.contiguous]).collect_vec();
            *rows.get_or_insert_with(|| wanted.clone()) == wanted
        });
        agrees.then_some(())
    }

    fn space(
        &self,
        anchor: usize,
        statements: &[Statement],
        rows: Option<Vec<bool>>,
        known: &Formula,
    ) -> Result<Space> {
        let accesses = || statements.iter().flat_map(|statement| &statement.accesses);
        let (mut turned, mut has_neighbours) = (None, false);
        for access in accesses() {
            let is_in_memory = self.statements[anchor].is_in_memory(self.model, access);
            for (index, axis) in
                self.axes.iter().enumerate().filter(|&(index, _)| is_in_memory && index != self.contiguous)
            {
                if access.is_contiguous_along(axis.var)? && access.involves_any(&[self.axes[self.contiguous].var])? {
                    turned = Some(index);
                }
            }
            for write in accesses().filter(|write| write.writes && write.array == access.array) {
                has_neighbours |= !write.same_element(access)?;
            }
        }
        // Left to itself, the space is one long row, unless a thread or a block gains from having a rectangle.
        let is_flat = turned.is_none() && !has_neighbours;
        let rows =
            rows.unwrap_or_else(|| (0..self.axes.len()).map(|axis| !is_flat && axis != self.contiguous).collect());

        let anchor = &self.statements[anchor];
        let principal = anchor.streamed_arrays(self.model).max_by_key(|(_, access)| access.writes);
        let dimension =
            |axis| principal.and_then(|(index, _)| anchor.follows[index].iter().position(|&f| f == Some(axis)));
        let order = (0..self.axes.len()).sorted_by_key(|&axis| {
            (axis == self.contiguous, Some(axis) == turned, dimension(axis).unwrap_or(usize::MAX))
        });
        let (rows, columns): (Vec<_>, Vec<_>) = order.partition(|&axis| rows[axis]);
        let [rows, columns] =
            [rows, columns].map(|side| side.into_iter().map(|axis| self.axes[axis].clone()).collect());
        Ok(Space { rows, columns, known: known.clone() })
    }
}
