//! Finds the step and the element of each instance, and whose element each access touches.

use std::collections::BTreeMap;

use itertools::{Itertools, izip};

use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Access, ArrayId, Model, Statement, StatementId};
use crate::wavefront::Group;
use crate::wavefront::instances::solve;

/// The number of the step among the coordinates of an instance. Those of the element follow it.
pub const STEP: usize = 0;

/// Coordinates here are subscripts, whichever way the steps go.
pub struct Shape {
    /// The step and the element of each statement's instances.
    pub places: BTreeMap<StatementId, Vec<Term>>,
    /// The statements that an element runs in several steps.
    pub updates: Vec<StatementId>,
    /// One for each array that is written.
    pub owners: BTreeMap<ArrayId, Ownership>,
    /// For each access of each statement to such an array, which coordinate of the instance each of the owner's is.
    pub patterns: BTreeMap<(StatementId, usize), Vec<usize>>,
    /// The coordinates of the element in whose place some access has the step.
    pub pivots: Vec<usize>,
}

/// Which element each place in an array belongs to, and the reverse.
pub struct Ownership {
    place: Vec<Var>,
    owner: Vec<Term>,
    element: Vec<Var>,
    subscripts: Vec<Term>,
}

impl Ownership {
    /// `pairs` relates the two, given variables for the place and for the element.
    fn new(ranks: (usize, usize), pairs: impl FnOnce(&[Var], &[Var]) -> Formula) -> Result<Option<Self>> {
        let (place, element) = (Var::many(ranks.0), Var::many(ranks.1));
        let pairs = pairs(&place, &element);
        let terms = |values: Vec<(Var, Term)>| values.into_iter().map(|(_, term)| term).collect();
        let both = solve(&pairs, &element)?.zip(solve(&pairs, &place)?);
        Ok(both.map(|(owner, subscripts)| Self { place, owner: terms(owner), element, subscripts: terms(subscripts) }))
    }

    fn owner_of(&self, access: &Access) -> Vec<Term> {
        let values = self.place.iter().copied().zip(access.known_subscripts().cloned()).collect_vec();
        self.owner.iter().map(|term| term.substitute(&values)).collect()
    }

    pub fn subscripts_of(&self, element: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let values = self.element.iter().copied().zip(element).collect_vec();
        self.subscripts.iter().map(|term| term.substitute(&values)).collect()
    }
}

impl Shape {
    pub fn of(model: &Model, group: &Group) -> Result<Option<Self>> {
        let ids = &group.statements[..];
        let rank = model.statements[group.deepest(model)].iterators.len() - group.outer.len() - 1;
        if rank > 2
            || model.accesses(ids).any(|(_, a)| a.only.is_some() || a.known_subscripts().count() < a.subscripts.len())
        {
            return Ok(None);
        }
        let Some((owners, elements)) = assign(model, group, rank)? else { return Ok(None) };
        let (places, updates, patterns, pivots) = Default::default();
        let mut shape = Self { places, updates, owners, patterns, pivots };

        // An update reads the element that has the step for a coordinate.
        let mut steps = BTreeMap::new();
        for &id in ids {
            let statement = &model.statements[id];
            let owners = statement.accesses.iter().filter_map(|a| Some(shape.owners.get(&a.array)?.owner_of(a)));
            if !picks_one(statement, group, &elements[&id])? {
                for step in owners.flatten() {
                    if picks_one(statement, group, &[&elements[&id][..], std::slice::from_ref(&step)].concat())? {
                        steps.insert(id, step);
                        break;
                    }
                }
                shape.updates.push(id);
            }
        }
        for &id in &shape.updates.clone() {
            let Some(step) = steps.remove(&id) else { return Ok(None) };
            if !shape.place(model, group, id, step, &elements[&id])? {
                return Ok(None);
            }
        }
        // Any other statement finishes its element, in the step that has the element for a pivot.
        for &id in ids.iter().filter(|id| !shape.places.contains_key(id)).collect_vec() {
            let mut is_placed = false;
            for (pivot, other) in shape.pivots.clone().into_iter().circular_tuple_windows() {
                let [step, other] = [pivot, other].map(|coordinate| &elements[&id][coordinate - 1]);
                let holds = if shape.descends(model)? { other.at_most(step) } else { step.at_most(other) };
                if !is_placed && model.statements[id].domain.implies(&holds)? {
                    is_placed = shape.place(model, group, id, step.clone(), &elements[&id])?;
                }
            }
            if !is_placed {
                return Ok(None);
            }
        }
        Ok((!shape.pivots.is_empty()).then_some(shape))
    }

    /// Whether the steps go from high subscripts to low ones.
    pub fn descends(&self, model: &Model) -> Result<bool> {
        let (id, pivot) = (self.updates[0], self.pivots[0]);
        Ok(!model.statements[id].domain.implies(&self.places[&id][STEP].at_most(&self.places[&id][pivot]))?)
    }

    /// Returns whether each access to an array that is written has an owner made of the instance's coordinates.
    fn place(&mut self, model: &Model, group: &Group, id: StatementId, step: Term, element: &[Term]) -> Result<bool> {
        let (statement, place) = (&model.statements[id], [&[step], element].concat());
        let domain = &statement.domain & &Formula::binding(&group.outer, &group.iteration(model, id));
        let agree = |a: &[Term], b: &[Term]| domain.implies(&Formula::all(izip!(a, b).map(|(a, b)| a.equals(b))));
        for (position, access) in statement.accesses.iter().enumerate() {
            let Some(ownership) = self.owners.get(&access.array) else { continue };
            let owner = ownership.owner_of(access);
            if !agree(&ownership.subscripts_of(owner.clone()), &access.known_subscripts().cloned().collect_vec())? {
                return Ok(false);
            }
            if agree(&owner, element)? {
                continue;
            }
            let mut pattern = Vec::new();
            for (dim, coordinate) in owner.chunks(1).enumerate() {
                let mut candidates = [STEP, dim + 1].into_iter().chain(1..place.len());
                pattern.extend(candidates.find(|&one| matches!(agree(coordinate, &place[one..=one]), Ok(true))));
            }
            if access.writes || pattern.len() < owner.len() || !pattern.contains(&STEP) {
                return Ok(false);
            }
            // One that takes a coordinate from the other dimension reads across the diagonal.
            let moved = izip!(1.., &pattern).filter(|&(own, &used)| used != own).flat_map(|(own, &used)| [own, used]);
            self.pivots =
                self.pivots.iter().copied().chain(moved).filter(|&one| one != STEP).sorted().dedup().collect();
            self.patterns.insert((id, position), pattern);
        }
        self.places.insert(id, place);
        Ok(true)
    }
}

/// Whether no two instances in one launch have the same `coordinates`.
fn picks_one(statement: &Statement, group: &Group, coordinates: &[Term]) -> Result<bool> {
    let placed = Formula::binding(&Var::many(coordinates.len()), coordinates);
    (&statement.domain & &placed).determines(&statement.iterators[group.outer.len()..])
}

type Assigned = (BTreeMap<ArrayId, Ownership>, BTreeMap<StatementId, Vec<Term>>);

/// Gives each array that is written its ownership, and each statement its element. An array of the program belongs to
/// those of its own subscripts that move, or to the diagonal. A temporary follows the statement that passes it on to
/// one of those.
fn assign(model: &Model, group: &Group, rank: usize) -> Result<Option<Assigned>> {
    let ids = &group.statements[..];
    let written = model.accesses(ids).filter(|(_, access)| access.writes).map(|(_, access)| access.array);
    let (written, mut owners, mut elements) = (written.unique().collect_vec(), BTreeMap::new(), BTreeMap::new());
    for &array in written.iter().filter(|&&array| model.arrays[array].memref().is_some()) {
        let (own, mut plane) = (model.arrays[array].rank, Vec::new());
        let writes = model.accesses(ids).filter(|(_, access)| access.writes && access.array == array).collect_vec();
        for dim in 0..own {
            let mut subscripts = writes.iter().filter_map(|(id, write)| Some((*id, write.subscripts[dim].as_ref()?)));
            let moves = |(id, subscript): (StatementId, &Term)| {
                subscript.involves_any(&model.statements[id].iterators[group.outer.len()..])
            };
            let is_fixed = !subscripts.clone().map(moves).fold_ok(false, |a, b| a || b)?;
            let fixed = subscripts.next().filter(|_| is_fixed);
            plane.push(fixed.map(|(id, subscript)| group.in_outer(&model.statements[id], subscript)));
        }
        let same = |place: &[Var], element: &[Var]| {
            let free = izip!(place, &plane).filter(|(_, fixed)| fixed.is_none()).map(|(&var, _)| Term::from(var));
            let fixed = izip!(place, &plane).filter_map(|(&var, fixed)| Some(fixed.as_ref()?.equals(&var.into())));
            &Formula::binding(element, &free.cycle().take(rank).collect_vec()) & &Formula::all(fixed)
        };
        match Ownership::new((own, rank), same)? {
            Some(ownership) => owners.insert(array, ownership),
            None => return Ok(None),
        };
    }
    // What a statement writes says most about it. Only if that leads no further does one follow its first read.
    for writes in std::iter::repeat_n([true, false], ids.len()).flatten() {
        for (id, access) in model.accesses(ids).filter(|(_, access)| access.writes == writes) {
            let (Some(ownership), false) = (owners.get(&access.array), elements.contains_key(&id)) else { continue };
            let (statement, element) = (&model.statements[id], ownership.owner_of(access));
            let is_once =
                picks_one(statement, group, &element)? && statement.iterators.len() <= group.outer.len() + rank;
            let has_a_home =
                statement.accesses.iter().any(|access| access.writes && owners.contains_key(&access.array));
            if !writes && (has_a_home || !is_once) {
                continue;
            }
            for other in statement.accesses.iter().filter(|other| is_once && written.contains(&other.array)) {
                if !owners.contains_key(&other.array) {
                    let outer = Formula::binding(&group.outer, &group.iteration(model, id));
                    let pairs = |place: &[Var], owner: &[Var]| {
                        let both = &other.touches(place) & &Formula::binding(owner, &element);
                        (&both & &outer).exists(&statement.iterators)
                    };
                    owners.extend(Ownership::new((other.subscripts.len(), rank), pairs)?.map(|new| (other.array, new)));
                }
            }
            elements.insert(id, element);
        }
    }
    Ok((owners.len() == written.len() && elements.len() == ids.len()).then_some((owners, elements)))
}
