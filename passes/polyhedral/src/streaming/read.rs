//! Adds one statement to a group's graph.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_base::{arith, scf};
use terrace_core::prelude::{Ir, Op, Region, Traits, Type, Value};

use super::cells::Cells;
use super::folds::{self, Accumulator, Folded};
use super::graph::{Element, Kind, NodeId, Reloads};
use super::space::{Level, Space};
use crate::isl::Term;
use crate::model::{Access, Action, MemoryOp, Statement};

/// `None` if the statement does not fit the group, which is then of no further use.
pub fn read(ir: &Ir, cells: &mut Cells, statement: &Statement) -> Option<()> {
    let level = cells.space.level(|var| Ok(statement.iterators.contains(&var))).ok()?;
    let elements: Vec<_> = statement.accesses.iter().map(Element::new).try_collect().ok()?;
    let (mut carried, mut chains) = (FxHashMap::default(), FxHashMap::default());
    for (index, element) in elements.iter().enumerate().filter(|(_, element)| element.access.writes) {
        if element.access.only.is_some() {
            elements.iter().all(|other| other.access.only.is_some() || !other.is(element)).then_some(())?;
            continue;
        }
        let mut holder = (cells.level(&element.access)? != level).then(|| first_of(&elements, index));
        if holder.is_none()
            && let Some(chain) = Chain::of(cells.space, statement, &elements, element)
        {
            holder = Some(chain.previous);
            chains.insert(first_of(&elements, index), chain);
        }
        let ty = cells.model.arrays[element.array()].element;
        carried.extend(holder.map(|holder| (holder, cells.graph.add(Kind::Carried, &[], ty, level))));
    }
    let mut reader = Reader { ir, cells, statement, elements, carried, chains, frame: Frame::default() };
    statement.actions.iter().try_for_each(|action| reader.action(action))?;
    reader.commit(level)
}

/// The first access of a statement to the element of this one, which stands for all of them.
fn first_of(elements: &[Element], access: usize) -> usize {
    elements.iter().position(|element| element.is(&elements[access])).unwrap_or(access)
}

/// A statement writes a whole row, and reads at each point what it wrote at the one before.
struct Chain {
    /// The access that reads that.
    previous: usize,
    /// What it reads at the first point.
    start: Element,
}

impl Chain {
    fn of(space: &Space, statement: &Statement, elements: &[Element], written: &Element) -> Option<Self> {
        let (axis, level) = space.scanned().filter(|(axis, _)| statement.iterators.contains(&axis.var))?;
        let at = |column: &Term| written.access.substitute(&[(axis.var, column + -1)]);
        let previous = at(&axis.var.into()).position_among(&statement.accesses).ok()??;
        let rows = &space.project(&statement.domain, level) & &space.window(Level::ELEMENT);
        let is_plain = |access: &Access| access.array != written.array() || access.is_regular();
        // Whatever else it writes to that array must not get between the two.
        let others = elements.iter().filter(|other| other.access.writes && other.array() == written.array());
        let holds =
            statement.accesses.iter().all(is_plain) && others.count() == 1 && rows.implies(&statement.domain).ok()?;
        holds.then_some(Self { previous, start: Element::new(&at(&axis.first)).ok()? })
    }
}

struct Reader<'a, 'c> {
    ir: &'a Ir,
    cells: &'a mut Cells<'c>,
    statement: &'a Statement,
    elements: Vec<Element>,
    /// For each element that all points of a row, a column or the space update, what it holds before this point.
    carried: FxHashMap<usize, NodeId>,
    /// By the first access to the element that each writes.
    chains: FxHashMap<usize, Chain>,
    frame: Frame,
}

#[derive(Clone, Default)]
struct Frame {
    values: FxHashMap<Value, NodeId>,
    /// What the statement has stored so far, by the first access to each element.
    stored: std::collections::BTreeMap<usize, NodeId>,
}

impl Reader<'_, '_> {
    fn action(&mut self, action: &Action) -> Option<()> {
        let (result, node) = match *action {
            Action::Load { access, result } => (result, self.load(access, true)?),
            Action::Copy { result, value } => (result, self.node(value)),
            Action::Index { result, ref term } => {
                let level = self.cells.space.level(|var| term.involves(var)).ok()?;
                let kind = Kind::Index(term.clone(), term.to_expr().ok()?);
                (result, self.cells.graph.add(kind, &[], result.ty(self.ir), level))
            }
            Action::Store { access, value } => {
                let node = self.node(value);
                return self.store(access, node);
            }
            Action::Initialise { access, value } => {
                let node = self.cells.graph.add(Kind::Constant(value), &[], self.type_of(access), Level::SCALAR);
                return self.store(access, node);
            }
            Action::Accumulate { access, value, operation } => {
                let (inputs, ty) = ([self.load(access, true)?, self.node(value)], self.type_of(access));
                let node = self.cells.graph.add(Kind::Combine(operation), &inputs, ty, Level::SCALAR);
                return self.store(access + 1, node);
            }
            Action::StoreIf { .. } => return None,
            Action::Op { op, mut access } => return self.op(op, &mut access, true),
        };
        self.frame.values.insert(result, node);
        Some(())
    }

    fn type_of(&self, access: usize) -> Type {
        self.cells.model.arrays[self.elements[access].array()].element
    }

    fn node(&mut self, value: Value) -> NodeId {
        let outside = || self.cells.graph.add(Kind::Outside(value), &[], value.ty(self.ir), Level::SCALAR);
        *self.frame.values.entry(value).or_insert_with(outside)
    }

    fn load(&mut self, access: usize, is_certain: bool) -> Option<NodeId> {
        let first = first_of(&self.elements, access);
        let own = self.frame.stored.get(&first).or(self.carried.get(&first)).copied();
        own.or_else(|| self.cells.read(&self.elements[access], &self.statement.domain, is_certain))
    }

    fn store(&mut self, access: usize, node: NodeId) -> Option<()> {
        self.frame.stored.insert(first_of(&self.elements, access), node);
        self.elements[access].is_known().then_some(())
    }

    /// `access` is the number of the op's first access, and then that of the next op's.
    fn op(&mut self, op: Op, access: &mut usize, is_certain: bool) -> Option<()> {
        let ir = self.ir;
        if op.results(ir).iter().any(|result| result.ty(ir).bit_width(ir).is_none()) {
            return None;
        }
        let results = if let Some(memory) = MemoryOp::of(op, ir) {
            *access += 1;
            match memory.stored(ir).map(|value| self.node(value)) {
                Some(node) => return self.store(*access - 1, node),
                None if self.elements[*access - 1].is_known() => vec![self.load(*access - 1, is_certain)?],
                None if is_certain => vec![self.gather(memory, *access - 1)?],
                None => return None,
            }
        } else if op.walk(ir).all(|op| is_convertible(op, ir)) && op.is::<scf::If>(ir) {
            self.conditional(op, access)?
        } else if op.walk(ir).any(|op| MemoryOp::of(op, ir).is_some()) {
            return None;
        } else {
            let sources = op.operands(ir).iter().copied().chain(op.captures(ir));
            let inputs = sources.map(|value| self.node(value)).collect_vec();
            let node = |(result, ty)| {
                let kind = if op.is::<arith::Select>(ir) { Kind::Choose } else { Kind::Op { op, result } };
                let id = self.cells.graph.add(kind, &inputs, ty, Level::SCALAR);
                if !op.is_pure(ir) || !op.regions(ir).is_empty() {
                    self.cells.guard(id, &self.statement.domain);
                }
                id
            };
            op.result_types(ir).into_iter().enumerate().map(node).collect()
        };
        self.frame.values.extend(op.results(ir).iter().copied().zip(results));
        Some(())
    }

    fn gather(&mut self, load: MemoryOp, access: usize) -> Option<NodeId> {
        let (None, indices) = load.indices(self.ir) else { return None };
        let element = self.elements[access].clone();
        let unknown = element.subscripts.iter().rev().zip(indices.iter().rev()).filter(|(known, _)| known.is_none());
        let mut indices = unknown.map(|(_, &index)| self.node(index)).collect_vec();
        indices.reverse();
        self.cells.gather(&element, &indices, &self.statement.domain)
    }

    /// Computes both sides of a conditional, and chooses between what they yield and store.
    fn conditional(&mut self, op: Op, access: &mut usize) -> Option<Vec<NodeId>> {
        let condition = self.node(op.operand(self.ir, 0));
        let before = self.frame.clone();
        let (then_values, then) = self.side(op.region(self.ir, 0), access, &before)?;
        let (else_values, otherwise) = self.side(op.region(self.ir, 1), access, &before)?;
        for &element in then.stored.keys().merge(otherwise.stored.keys()).dedup() {
            let mut value = |side: &Frame| side.stored.get(&element).copied().or_else(|| self.load(element, false));
            let (a, b) = (value(&then)?, value(&otherwise)?);
            self.frame.stored.insert(element, self.cells.graph.choose(condition, a, b));
        }
        Some(then_values.into_iter().zip(else_values).map(|(a, b)| self.cells.graph.choose(condition, a, b)).collect())
    }

    fn side(&mut self, region: Region, access: &mut usize, before: &Frame) -> Option<(Vec<NodeId>, Frame)> {
        let (ir, mut yielded) = (self.ir, Vec::new());
        for op in region.ops(ir) {
            if op.has(ir, Traits::Terminator) {
                yielded = op.operands(ir).iter().map(|&value| self.node(value)).collect();
            } else {
                self.op(op, access, false)?;
            }
        }
        Some((yielded, std::mem::replace(&mut self.frame, before.clone())))
    }

    fn commit(self, level: Level) -> Option<()> {
        let Self { ir, cells, statement, elements, carried, chains, frame } = self;
        let (updated, own): (Vec<_>, Vec<_>) = frame.stored.into_iter().partition(|(at, _)| carried.contains_key(at));
        let used = cells.graph.needed(own.iter().map(|&(_, value)| value), &Reloads::default());
        let scanned = cells.space.scanned().filter(|_| level == Level::ELEMENT).map(|(_, level)| level);
        let chained = own.iter().filter_map(|&(first, next)| chains.get(&first).map(|c| (&c.start, c.previous, next)));
        let mut accumulators = Vec::new();
        for (element, first, next) in
            updated.iter().map(|&(first, next)| (&elements[first], first, next)).chain(chained)
        {
            let (level, carried) = (cells.level(&element.access)?, carried[&first]);
            let is_certain = elements.iter().any(|other| other.is(&elements[first]) && !other.access.opaque);
            let is_scanned = used.contains(&carried) && scanned == Some(level);
            accumulators.push(Accumulator { element, level, carried, next, is_certain, is_scanned });
        }
        let Folded { mut finals, mut so_far } = folds::reduce(ir, cells, statement, level, &accumulators)?;
        finals.retain(|(element, ..)| !chains.values().any(|chain| chain.start.is(element)));
        for (first, value) in own {
            let value =
                Some(cells.graph.replace(value, &mut so_far)).filter(|&value| !cells.graph.is_carried(value))?;
            match &elements[first].access.only {
                Some(only) => cells.write_last(&elements[first], value, level, &(&statement.domain & only))?,
                None => cells.write(&elements[first], value, None, &statement.domain)?,
            }
        }
        finals
            .into_iter()
            .try_for_each(|(element, value, only_if)| cells.write(element, value, only_if, &statement.domain))
    }
}

/// Whether the op may be part of a conditional of which both sides are computed.
fn is_convertible(op: Op, ir: &Ir) -> bool {
    op.is::<scf::If>(ir)
        || op.has(ir, Traits::Terminator)
        || MemoryOp::of(op, ir).is_some()
        || op.is_pure(ir) && op.regions(ir).is_empty()
}
