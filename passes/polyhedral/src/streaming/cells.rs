//! Follows what the statements of a group leave in memory, so that a load becomes the value that was stored.
//!
//! This is where fusion is proved. All accesses to a written element have the same subscripts, and these determine the
//! point, so every dependence stays at one point, one row or one column. There are two exceptions. A neighbour's value
//! is computed again, from inputs that the group does not write. And the last values of a scratch array are stored by
//! one point each, to elements that the group does not otherwise touch.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::{Element, Graph, Kind, NodeId, Store};
use super::space::{Level, Space};
use crate::isl::{Expr, Formula, Term, Var};
use crate::model::{Access, Model, Origin};

/// Bounds what computing neighbours again may cost.
const MOST_LOADS: usize = 64;
const MOST_NODES: usize = 1000;

/// `None` from any method means that the statement being read does not fit the group.
pub struct Cells<'a> {
    pub model: &'a Model,
    pub space: &'a Space,
    /// Its stores hold what has been written so far.
    pub graph: Graph,
    /// Whether a neighbour's value is computed again.
    pub recomputes: bool,
    reads: Vec<Element>,
    /// The elements that have got their last values.
    closed: Vec<Element>,
    loads: Vec<NodeId>,
}

impl<'a> Cells<'a> {
    pub fn new(model: &'a Model, space: &'a Space) -> Self {
        let (graph, reads, closed, loads) = Default::default();
        Self { model, space, graph, recomputes: false, reads, closed, loads }
    }

    pub fn level(&self, access: &Access) -> Option<Level> {
        self.space.level(|var| access.involves_any(&[var])).ok()
    }

    /// What the element holds at the points of `domain`. Unless the source `is_certain` to read it there, it must be
    /// one that is touched anyway.
    pub fn read(&mut self, element: &Element, domain: &Formula, is_certain: bool) -> Option<NodeId> {
        let level = self.level(&element.access).filter(|_| !self.meets(element, &self.closed))?;
        let needed = self.space.project(domain, level);
        let stores = &self.graph.stores;
        if stores.iter().any(|store| store.only_if.is_some() && store.element.array() == element.array()) {
            return None;
        }
        let current = match stores.iter().position(|store| store.element.may_cross(element, self.space)) {
            Some(store) => Some(self.neighbour(store, element)?),
            None => stores.iter().find(|store| store.element.is(element)).map(|s| (s.value, s.written.clone())),
        };
        self.reads.push(element.clone());
        let Some((value, written)) = current else { return self.load(element, &needed, is_certain) };
        let missing = needed.without(&written);
        if missing.is_never().ok()? {
            return Some(value);
        }
        let (old, is_written) = (self.load(element, &missing, is_certain)?, self.graph.holds(&written, level));
        Some(self.graph.choose(is_written, value, old))
    }

    /// An element of which `indices` give the subscripts that are not affine.
    pub fn gather(&mut self, element: &Element, indices: &[NodeId], domain: &Formula) -> Option<NodeId> {
        self.note_unwritten(element)?;
        let (ty, level) = (self.model.arrays[element.array()].element, self.level(&element.access)?);
        let id = self.graph.add(Kind::Load(element.clone()), indices, ty, level);
        self.guard(id, domain);
        Some(id)
    }

    /// Keeps the node from being computed where no point of `domain` needs it.
    pub fn guard(&mut self, id: NodeId, domain: &Formula) {
        let node = &mut self.graph.nodes[id];
        node.guard = Some(self.space.project(domain, node.level));
    }

    pub fn write(&mut self, element: &Element, value: NodeId, only_if: Option<NodeId>, domain: &Formula) -> Option<()> {
        let level = self.level(&element.access).filter(|_| !self.meets(element, &self.closed))?;
        let mut others = self.reads.iter().chain(self.graph.stores.iter().map(|store| &store.element));
        if !element.is_known() || others.any(|other| other.may_cross(element, self.space)) {
            return None;
        }
        let written = self.space.project(domain, level);
        let Some(index) = self.graph.stores.iter().position(|store| store.element.is(element)) else {
            let touched = &self.space.window(level) & &element.access.touches(&Var::many(element.subscripts.len()));
            self.graph.stores.push(Store { element: element.clone(), level, value, written, only_if, reload: None });
            return touched.determines(&self.space.vars(level)).ok()?.then_some(());
        };
        if only_if.or(self.graph.stores[index].only_if).is_some() {
            return None;
        }
        let (old, before) = (self.graph.stores[index].value, self.graph.stores[index].written.clone());
        let (value, written) = if before.implies(&written).ok()? {
            (value, written)
        } else {
            let is_new = self.graph.holds(&written, level);
            (self.graph.choose(is_new, value, old), &before | &written)
        };
        (self.graph.stores[index].value, self.graph.stores[index].written) = (value, written);
        Some(())
    }

    /// A write that only the points `written` of a level make, each to an element of its own.
    pub fn write_last(&mut self, element: &Element, value: NodeId, level: Level, written: &Formula) -> Option<()> {
        let element = Element { access: Access { only: None, ..element.access.clone() }, ..element.clone() };
        let touched = written & &element.access.touches(&Var::many(element.subscripts.len()));
        let others = self.reads.iter().chain(self.graph.stores.iter().map(|store| &store.element));
        if self.meets(&element, others) || !touched.determines(&self.space.vars(level)).ok()? {
            return None;
        }
        self.closed.push(element.clone());
        self.graph.stores.push(Store { element, level, value, written: written.clone(), only_if: None, reload: None });
        Some(())
    }

    fn meets<'e>(&self, element: &Element, others: impl IntoIterator<Item = &'e Element>) -> bool {
        others.into_iter().any(|other| other.is(element) || other.may_cross(element, self.space))
    }

    /// Whether the element is within a shape that the array's type gives.
    pub fn surely_exists(&self, element: &Element) -> bool {
        let Origin::Memref { shape, .. } = &self.model.arrays[element.array()].origin else { return false };
        let is_within =
            |(subscript, &size): (_, &i64)| matches!(subscript, &Some(Expr::Int(at)) if (0..size).contains(&at));
        element.subscripts.iter().zip(shape).all(is_within)
    }

    fn note_unwritten(&mut self, element: &Element) -> Option<()> {
        self.reads.push(element.clone());
        (!self.meets(element, self.graph.stores.iter().map(|store| &store.element))).then_some(())
    }

    /// What the element held before the group.
    fn load(&mut self, element: &Element, needed: &Formula, is_certain: bool) -> Option<NodeId> {
        let is_same = |&id: &NodeId| self.graph.nodes[id].element().is_some_and(|loaded| loaded.is(element));
        let Some(id) = self.loads.iter().copied().find(is_same) else {
            let (ty, level) = (self.model.arrays[element.array()].element, self.level(&element.access)?);
            if !is_certain || self.loads.len() == MOST_LOADS {
                return None;
            }
            let id = self.graph.add(Kind::Load(element.clone()), &[], ty, level);
            self.graph.nodes[id].guard = Some(needed.clone());
            self.loads.push(id);
            return Some(id);
        };
        let guard = self.graph.nodes[id].guard.as_mut()?;
        if !needed.implies(guard).ok()? {
            *guard = Some(&*guard | needed).filter(|_| is_certain)?;
        }
        Some(id)
    }

    /// The value that another point stores to `element`, and where there is such a point.
    fn neighbour(&mut self, store: usize, element: &Element) -> Option<(NodeId, Formula)> {
        let stores = &self.graph.stores;
        let Store { element: own, value, written, level, .. } = &stores[store];
        let is_alone = stores.iter().filter(|other| other.element.may_cross(element, self.space)).count() == 1;
        if *level != Level::ELEMENT || !is_alone || stores.iter().any(|other| other.element.is(element)) {
            return None;
        }
        let mut shift = Shift::default();
        for (mine, wanted) in own.access.subscripts.iter().zip(&element.access.subscripts) {
            let (mine, distance) = (mine.as_ref()?, (wanted.as_ref()? - mine.as_ref()?).constant().ok()??);
            if distance != 0 {
                let moves = |&var: &Var| matches!(mine.slope(var), Ok(Some(1)));
                shift.by.push((self.space.vars(Level::ELEMENT).into_iter().find(moves)?, distance));
            }
        }
        if !own.access.substitute(&shift.values()).same_element(&element.access).ok()? {
            return None;
        }
        let (value, written) = (*value, shift.formula(written));
        self.recomputes = true;
        Some((self.shifted(value, &mut shift)?, written))
    }

    fn shifted(&mut self, root: NodeId, shift: &mut Shift) -> Option<NodeId> {
        let values = shift.values();
        let is_fixed = |id: NodeId| self.graph.nodes[id].level == Level::SCALAR;
        for id in self.graph.needed_beyond([root], &FxHashMap::default(), is_fixed) {
            let mut node = self.graph.nodes[id].clone();
            node.guard = node.guard.map(|guard| shift.formula(&guard));
            node.inputs = node.inputs.iter().map(|&input| shift.node(input)).collect_vec();
            match &mut node.kind {
                Kind::Load(element) => {
                    *element = Element::new(&element.access.substitute(&values)).ok()?;
                    self.note_unwritten(element)?;
                    if element.is_known() {
                        shift.nodes.insert(id, self.load(element, node.guard.as_ref()?, true)?);
                        continue;
                    }
                }
                Kind::Index(term, expr) => {
                    *term = term.substitute(&values);
                    *expr = term.to_expr().ok()?;
                }
                Kind::Reduced { .. } => return None,
                _ => {}
            }
            shift.nodes.insert(id, self.graph.nodes.len());
            self.graph.nodes.push(node);
        }
        (self.graph.nodes.len() <= MOST_NODES).then(|| shift.node(root))
    }
}

/// From a point to a neighbour.
#[derive(Default)]
struct Shift {
    by: Vec<(Var, i64)>,
    /// For a node, the one with its value at the neighbour.
    nodes: FxHashMap<NodeId, NodeId>,
}

impl Shift {
    fn values(&self) -> Vec<(Var, Term)> {
        self.by.iter().map(|&(var, distance)| (var, &Term::from(var) + distance)).collect()
    }

    fn formula(&self, points: &Formula) -> Formula {
        self.values().into_iter().fold(points.clone(), |points, (var, value)| {
            let moved = Var::fresh();
            points.substitute(&[(var, moved.into())]).substitute(&[(moved, value)])
        })
    }

    fn node(&self, id: NodeId) -> NodeId {
        *self.nodes.get(&id).unwrap_or(&id)
    }
}
