//! Computes the nodes of a graph at all the points of a thread. Loads come first, so that they are in flight together.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_base::arith;
use terrace_core::prelude::{Mapping, Op, Type, Value};

use super::places::Place;
use super::{Kernel, sums};
use crate::emit::linear::Linear;
use crate::emit::memory::{Address, Buffer, Kind as Memory};
use crate::emit::{Builder, Truth};
use crate::isl::{Expr, Result, Var};
use crate::streaming::graph::{Element, Graph, Kind, NodeId, ReductionId};
use crate::streaming::needs::bytes;
use crate::streaming::space::Level;

/// One of a thread's rows and one of its columns, by number. At a level that misses a side, that one is 0.
pub type Point = (usize, usize);

/// All that it remembers dominates the insertion point, so a region gets a copy of its own.
#[derive(Clone)]
pub struct Values<'a> {
    pub kernel: Kernel<'a>,
    pub rows: Vec<Place>,
    pub columns: Vec<Place>,
    /// The value of a node at each point of its level.
    pub nodes: FxHashMap<NodeId, Vec<Value>>,
    /// The parts of a reduction at each point of its level, if this launch has combined them.
    pub reduced: FxHashMap<ReductionId, Vec<Vec<Value>>>,
    /// Neighbouring points share these, where they compute each other's values again.
    copies: FxHashMap<(Op, Vec<Value>, Truth), Vec<Value>>,
}

/// Accesses that are made under one condition.
type Batches<T> = IndexMap<(Value, i64, Truth), Vec<(Address, T)>>;

impl<'a> Values<'a> {
    pub fn new(kernel: Kernel<'a>) -> Self {
        let (nodes, reduced, copies) = Default::default();
        Self { kernel, rows: vec![Place::only()], columns: vec![Place::only()], nodes, reduced, copies }
    }

    /// The same, for some of the thread's columns.
    pub fn narrowed(&self, columns: std::ops::Range<usize>) -> Self {
        let (mut part, nodes) = (self.clone(), &self.graph().nodes);
        part.columns = self.columns[columns.clone()].to_vec();
        for (_, values) in part.nodes.iter_mut().filter(|(id, _)| nodes[**id].level.columns) {
            *values = values.chunks(self.columns.len()).flat_map(|row| &row[columns.clone()]).copied().collect();
        }
        part
    }

    pub fn graph(&self) -> &'a Graph {
        &self.kernel.plan.group.graph
    }

    pub fn points(&self, level: Level) -> Vec<Point> {
        let count = |follows: bool, places: &[Place]| if follows { places.len() } else { 1 };
        (0..count(level.rows, &self.rows)).cartesian_product(0..count(level.columns, &self.columns)).collect()
    }

    /// The number, among the points of `level`, of the one that stands for this.
    pub fn number(&self, level: Level, (row, column): Point) -> usize {
        let (width, column) = if level.columns { (self.columns.len(), column) } else { (1, 0) };
        if level.rows { row * width + column } else { column }
    }

    fn places(&self, level: Level, (row, column): Point) -> impl Iterator<Item = &Place> {
        level.rows.then(|| &self.rows[row]).into_iter().chain(level.columns.then(|| &self.columns[column]))
    }

    /// The number of a row among all rows, or the like.
    pub fn index(&self, level: Level, point: Point) -> Linear {
        self.places(level, point).next().map_or(0.into(), |place| place.index.clone())
    }

    fn coordinates(&self, level: Level, point: Point) -> Vec<(Var, Linear)> {
        self.places(level, point).flat_map(|place| place.coordinates.clone()).collect()
    }

    pub fn is_valid(&self, b: &mut Builder, level: Level, point: Point) -> Truth {
        self.places(level, point).fold(Truth::Known(true), |all, place| b.and(all, place.is_valid))
    }

    /// Whether the point exists, and passes the test.
    fn passes(&self, b: &mut Builder, test: Option<&Expr>, level: Level, point: Point) -> Truth {
        let holds = test.map_or(Truth::Known(true), |test| b.truth(test, &self.coordinates(level, point)));
        let is_valid = self.is_valid(b, level, point);
        b.and(is_valid, holds)
    }

    pub fn get(&self, id: NodeId, point: Point) -> Value {
        let id = *self.kernel.stage.reloads.get(&id).unwrap_or(&id);
        self.nodes[&id][self.number(self.graph().nodes[id].level, point)]
    }

    pub fn truth(&self, b: &Builder, id: NodeId, point: Point) -> Truth {
        let value = self.get(id, point);
        value.constant_int(&b.rw).map_or(Truth::Computed(value), |known| Truth::Known(known != 0))
    }

    /// The nodes that `roots` need and that have no values yet.
    pub fn missing(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        self.graph().needed_beyond(roots, &self.kernel.stage.reloads, |id| self.nodes.contains_key(&id))
    }

    /// Computes what `roots` need of one level.
    pub fn prepare(&mut self, b: &mut Builder, roots: impl IntoIterator<Item = NodeId>, level: Level) -> Result<()> {
        let nodes = &self.graph().nodes;
        self.compute(b, self.missing(roots).into_iter().filter(|&id| nodes[id].level == level))
    }

    /// Makes the loads that `roots` need, but for those whose addresses are still to be computed.
    pub fn fetch(&mut self, b: &mut Builder, roots: impl IntoIterator<Item = NodeId>) -> Result<()> {
        let loads = self.missing(roots).into_iter().filter(|&id| self.is_plain_load(id)).collect_vec();
        self.load(b, &loads, Truth::Known(true))
    }

    pub fn compute(&mut self, b: &mut Builder, roots: impl IntoIterator<Item = NodeId>) -> Result<()> {
        let (missing, nodes) = (self.missing(roots), &self.graph().nodes);
        self.fetch(b, missing.clone())?;
        for id in missing {
            if nodes[id].element().is_some() && !self.nodes.contains_key(&id) {
                self.load(b, &[id], Truth::Known(true))?;
            } else if !self.nodes.contains_key(&id) {
                let points = self.points(nodes[id].level).into_iter();
                let values = points.map(|point| self.value(b, id, point)).try_collect()?;
                self.nodes.insert(id, values);
            }
        }
        Ok(())
    }

    /// Whether the node is in memory, at an address that no other node gives.
    pub fn is_plain_load(&self, id: NodeId) -> bool {
        let (node, stage) = (&self.graph().nodes[id], self.kernel.stage);
        let is_earlier = |id| !stage.completes.contains(&id) && !stage.finishes.contains(&id);
        node.inputs.is_empty() && node.element().is_some() || node.reduction().is_some_and(is_earlier)
    }

    fn value(&mut self, b: &mut Builder, id: NodeId, point: Point) -> Result<Value> {
        let node = &self.graph().nodes[id];
        let inputs = node.inputs.iter().map(|&input| self.get(input, point)).collect_vec();
        let (coordinates, guard) = (self.coordinates(node.level, point), self.kernel.guards.nodes.get(&id));
        Ok(match &node.kind {
            &Kind::Outside(value) => self.kernel.homes.invariants.get(value),
            &Kind::Constant(attr) => b.constant(attr),
            Kind::Index(_, expr) => {
                let index = b.index(expr, &coordinates);
                b.value_as(&index, node.ty)
            }
            Kind::Position { loops, falls } => {
                let ranges =
                    loops.iter().flat_map(|&var| self.kernel.bounds.ranges(Level::ELEMENT).find(|r| r.var == var));
                let position = ranges.fold(Linear::from(0), |outer, range| {
                    &b.multiply(&outer, &range.extent) + &b.index(&Expr::Var(range.var), &coordinates)
                });
                b.value_as(&(&position * if *falls { -1 } else { 1 }), node.ty)
            }
            Kind::Holds => {
                let holds = b.truth(guard.unwrap_or(&Expr::Int(1)), &coordinates);
                b.boolean(holds)
            }
            &Kind::Op { op, result } => {
                let runs = if guard.is_some() { self.passes(b, guard, node.level, point) } else { Truth::Known(true) };
                self.copy(b, op, inputs, runs)?[result]
            }
            Kind::Choose => b.choose(self.truth(b, node.inputs[0], point), inputs[1], inputs[2]),
            Kind::Combine(operation) => arith::combine(&mut b.rw, operation.kind, inputs[0], inputs[1]),
            &Kind::Reduced { reduction, part } => self.reduced[&reduction][self.number(node.level, point)][part],
            &Kind::Wins(order) => sums::wins(b, order, [inputs[0], inputs[1]], inputs[2]),
            Kind::Load(_) | Kind::Reload(_) | Kind::Prefix(_) | Kind::Carried => {
                unreachable!("loads and scans are made for all points at once, and nothing is carried")
            }
        })
    }

    /// The results of `op` on these inputs where it `runs`, and zeros elsewhere.
    fn copy(&mut self, b: &mut Builder, op: Op, inputs: Vec<Value>, runs: Truth) -> Result<Vec<Value>> {
        let key = (op, inputs, runs);
        if let Some(results) = self.copies.get(&key) {
            return Ok(results.clone());
        }
        let (sources, types) = ([op.operands(&b.rw), &op.captures(&b.rw)].concat(), op.result_types(&b.rw));
        let results = b.branch(runs, &types, |b, runs| -> Result<_> {
            if !runs {
                return Ok(types.iter().map(|&ty| b.zero(ty)).collect());
            }
            let mut mapping = Mapping::new();
            mapping.insert_all(&sources, &key.1);
            Ok(b.rw.clone_op(op, &mut mapping).results(&b.rw).to_vec())
        })?;
        self.copies.insert(key, results.clone());
        Ok(results)
    }

    /// The alignment of a buffer of the strategy's own, with an element for each point of a level.
    pub fn alignment(&self, b: &Builder, level: Level, ty: Type) -> i64 {
        if level.columns { self.kernel.shape.width(bytes(ty, &b.rw)) } else { 1 }
    }

    /// The memref, its alignment, and where the element is in it. `unknown` are the subscripts that are not affine.
    fn locate(
        &self,
        b: &mut Builder,
        element: &Element,
        unknown: &[NodeId],
        level: Level,
        point: Point,
    ) -> Result<(Value, i64, Address)> {
        let Kernel { homes, shape, .. } = self.kernel;
        let (coordinates, array) = (self.coordinates(level, point), element.array());
        let mut unknown = unknown.iter().map(|&id| self.get(id, point));
        let subscripts = element.subscripts.iter().filter_map(|subscript| match subscript {
            Some(subscript) => Some(b.index(subscript, &coordinates)),
            None => unknown.next().map(|value| b.linear(value)),
        });
        let (subscripts, home) = (subscripts.collect_vec(), &homes.arrays[&array]);
        let address = home.dims.iter().map(|(dim, first)| b.term(first).map(|first| &subscripts[*dim] - &first));
        let alignment = shape.wide.get(&array).copied().unwrap_or(1);
        Ok((home.memref, alignment, address.try_collect()?))
    }

    /// Makes these loads in the threads that `want` them.
    pub fn load(&mut self, b: &mut Builder, ids: &[NodeId], want: Truth) -> Result<()> {
        let nodes = &self.graph().nodes;
        let (elements, others): (Vec<_>, Vec<_>) = ids.iter().partition(|&&id| nodes[id].level == Level::ELEMENT);
        if elements.is_empty() {
            return self.load_if(b, ids, want, Truth::Known(true));
        }
        // A thread without its first point has none. Nor does it need the values of its rows and columns, unless a
        // division or an address that it works out for those would go wrong with zeros.
        let has_points = self.is_valid(b, Level::ELEMENT, (0, 0));
        if nodes.iter().any(|node| node.level != Level::ELEMENT && node.guard.is_some() && !node.inputs.is_empty()) {
            self.load_if(b, &elements, want, has_points)?;
            return self.load_if(b, &others, want, Truth::Known(true));
        }
        // The elements have furthest to come, so they leave first.
        self.load_if(b, &[elements, others].concat(), want, has_points)
    }

    /// Where `any` does not hold, they all give zeros.
    fn load_if(&mut self, b: &mut Builder, ids: &[NodeId], want: Truth, any: Truth) -> Result<()> {
        let (nodes, mut batches) = (&self.graph().nodes, Batches::new());
        for &id in ids {
            let node = &nodes[id];
            for (number, point) in self.points(node.level).into_iter().enumerate() {
                let (memref, alignment, address) = match node.kind {
                    Kind::Load(ref element) | Kind::Reload(ref element) => {
                        self.locate(b, element, &node.inputs, node.level, point)?
                    }
                    Kind::Reduced { reduction, part } => {
                        let memref = self.kernel.results.finished[&reduction][part];
                        (memref, self.alignment(b, node.level, node.ty), vec![self.index(node.level, point)])
                    }
                    _ => continue,
                };
                let condition = self.passes(b, self.kernel.guards.nodes.get(&id), node.level, point);
                batches.entry((memref, alignment, b.and(want, condition))).or_default().push((address, (id, number)));
            }
        }
        let (addresses, users): (Vec<_>, Vec<_>) =
            batches.values().map(|batch| batch.iter().cloned().unzip::<_, _, Vec<_>, Vec<_>>()).unzip();
        let loads = batches.keys().zip(&addresses).map(|(&(memref, alignment, condition), addresses)| {
            (condition, Buffer { memref, alignment, kind: Memory::Plain }, &addresses[..])
        });
        let mut loaded = users.concat().into_iter().zip(b.load_together(any, &loads.collect_vec())?).collect_vec();
        loaded.sort_by_key(|&(user, _)| user);
        self.nodes.extend(loaded.into_iter().map(|((id, _), value)| (id, value)).into_group_map());
        Ok(())
    }

    /// Makes the graph's stores with these numbers.
    pub fn store(&mut self, b: &mut Builder, stores: &[usize]) -> Result<()> {
        let (graph, mut batches) = (self.graph(), Batches::new());
        self.compute(b, stores.iter().flat_map(|&index| graph.stores[index].roots()))?;
        for &index in stores {
            let store = &graph.stores[index];
            for point in self.points(store.level) {
                let (memref, alignment, address) = self.locate(b, &store.element, &[], store.level, point)?;
                let passes = self.passes(b, Some(&self.kernel.guards.stores[index]), store.level, point);
                let is_wanted = store.only_if.map_or(Truth::Known(true), |id| self.truth(b, id, point));
                let batch = batches.entry((memref, alignment, b.and(is_wanted, passes))).or_default();
                batch.push((address, self.get(store.value, point)));
            }
        }
        flush(b, batches)
    }

    /// Stores the parts of a result at each point of `level` in `buffers`, after the subscripts `first`.
    pub fn store_results(
        &self,
        b: &mut Builder,
        (buffers, first): (&[Value], &[Linear]),
        level: Level,
        results: &[Vec<Value>],
        may_store: Truth,
    ) -> Result<()> {
        let mut batches = Batches::new();
        for (point, parts) in self.points(level).into_iter().zip(results) {
            let is_valid = self.is_valid(b, level, point);
            for (&memref, &value) in buffers.iter().zip(parts) {
                let key = (memref, self.alignment(b, level, value.ty(&b.rw)), b.and(may_store, is_valid));
                batches.entry(key).or_default().push(([first, &[self.index(level, point)]].concat(), value));
            }
        }
        flush(b, batches)
    }
}

fn flush(b: &mut Builder, batches: Batches<Value>) -> Result<()> {
    batches.into_iter().try_for_each(|((memref, alignment, condition), accesses)| {
        let (addresses, values): (Vec<_>, Vec<_>) = accesses.into_iter().unzip();
        b.when(condition, |b| {
            b.store(Buffer { memref, alignment, kind: Memory::Plain }, &addresses, &values);
            Ok(())
        })
    })
}
