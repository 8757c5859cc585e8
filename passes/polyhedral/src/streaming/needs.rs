//! What one point of a launch asks of the memory bus, the registers and the arithmetic units.

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_base::arith;
use terrace_core::prelude::{DYNAMIC, Ir, Type};

use super::graph::{Element, Graph, Kind, NodeId, ReductionId};
use super::group::{Group, Guards};
use super::space::Level;
use super::stages::Stage;
use crate::isl::{Expr, Result, Var};
use crate::kernel::device::VECTOR_BYTES;
use crate::model::{ArrayId, Model, Origin};

/// The arrays that take wide accesses, each with the elements that its rows must be aligned to.
pub type Widths = BTreeMap<ArrayId, i64>;

/// Neighbouring points whose elements are further apart than this share too little to be worth keeping close.
const FAR_BYTES: i64 = 64;

pub struct Needs {
    pub passes: usize,
    /// Whether it has several passes or a scan, so that cutting up a row costs more loads.
    pub keeps_row: bool,
    /// The bytes that it loads from memory, or stores if it loads none.
    pub bytes: i64,
    /// The most registers that its own values take at a time.
    pub words: i64,
    /// The registers for what its column accumulates, and for what all rows use of its column.
    pub column_sums: i64,
    pub column_values: i64,
    /// The same two together for its row, and those for what it scans.
    pub row_words: i64,
    pub scanned: i64,
    /// How many arrays it loads an element of, plus how many it stores one to.
    pub streams: i64,
    /// The registers of a thread for totals, bounds and the insides of `math` functions.
    pub overhead: i64,
    /// About how many instructions it takes.
    pub work: i64,
    /// How many neighbours one access can serve.
    pub vector: i64,
    pub wide: Widths,
    /// The loads that are contiguous along the rows.
    pub turned: Vec<NodeId>,
    /// The loads that more than one pass uses.
    pub reread: Vec<NodeId>,
}

pub fn bytes(ty: Type, ir: &Ir) -> i64 {
    ty.byte_width(ir).map_or(8, |bytes| bytes as i64)
}

impl Needs {
    pub fn of(ir: &Ir, model: &Model, group: &Group, guards: &Guards, stage: &Stage) -> Result<Self> {
        let graph = &group.graph;
        let (all, passes) = (stage.nodes(graph), stage.passes(graph));
        let at = |level: Level| all.iter().copied().filter(move |&id| graph.nodes[id].level == level);
        let words = |ty: Type| (bytes(ty, ir) / 4).max(1);
        let words_of = |ids: &[NodeId]| ids.iter().map(|&id| words(graph.nodes[id].ty)).sum::<i64>();
        let loads = at(Level::ELEMENT).filter(|&id| graph.nodes[id].element().is_some()).collect_vec();
        let stores = stage.stores.iter().map(|&index| &graph.stores[index]);
        let stores = stores.filter(|store| store.level == Level::ELEMENT).map(|store| &store.element).collect_vec();
        let size = |element: &Element| model.arrays[element.array()].element_bytes;
        // What misses an axis is found in the caches.
        let axes = group.space.vars(Level::ELEMENT);
        let is_far = |element: &&Element| {
            !element.is_known() || axes.iter().all(|&var| element.access.involves_any(&[var]).unwrap_or(true))
        };
        let elements = loads.iter().filter_map(|&id| graph.nodes[id].element());
        let loaded: i64 = elements.clone().filter(is_far).map(size).sum();

        let by_pass = passes.iter().map(|pass| graph.needed(pass.roots.clone(), &stage.reloads)).collect_vec();
        let held = |pass: usize| {
            let is_earlier = |id: &NodeId| by_pass[..pass].iter().any(|nodes| nodes.contains(id));
            let later = passes[pass..].iter().flat_map(|pass| pass.roots.clone());
            let mut kept = crossing(graph, stage, later, Level::ELEMENT, |id| is_earlier(&id));
            kept.extend(loads.iter().filter(|id| by_pass[pass].contains(id) && !is_earlier(id)));
            kept.extend(by_pass[pass].iter().filter(|&&id| graph.nodes[id].scan().is_some()));
            words_of(&kept)
        };
        let values = |level: Level| {
            let is_own = |id: NodeId| graph.nodes[id].level == level;
            words_of(&crossing(graph, stage, stage.roots(graph, Level::ELEMENT), level, is_own))
        };
        let parts = |&id: &ReductionId| graph.parts(id).into_iter().map(words).sum::<i64>();
        let sums = |level| stage.reductions().filter(move |&id| graph.reductions[id].to == level);
        let kept_words = |level| sums(level).map(|id| parts(&id)).sum::<i64>();
        let column_sums = stage.starts.iter().filter(|&&id| graph.reductions[id].to == Level::COLUMN);
        let costs = at(Level::ELEMENT).map(|id| cost(ir, graph, id)).collect_vec();
        let inside = if costs.iter().any(|&cost| cost > 8) { 24 } else { 0 };

        let mut needs = Self {
            passes: passes.len(),
            keeps_row: passes.len() > 1 || !stage.scans.is_empty(),
            bytes: Some(loaded).filter(|&bytes| bytes > 0).unwrap_or(stores.iter().map(|e| size(e)).sum()).max(1),
            words: (0..passes.len()).map(held).max().unwrap_or(0).max(1),
            column_sums: column_sums.map(parts).sum(),
            column_values: values(Level::COLUMN),
            row_words: values(Level::ROW) + kept_words(Level::ROW),
            scanned: stage.scans.iter().map(parts).sum(),
            streams: (elements.map(Element::array).unique().count() + stores.iter().map(|e| e.array()).unique().count())
                as i64,
            overhead: 24 + kept_words(Level::SCALAR) + inside,
            work: costs.iter().sum::<i64>().max(1),
            vector: 1,
            wide: Widths::new(),
            turned: Vec::new(),
            reread: loads
                .iter()
                .copied()
                .filter(|id| {
                    graph.nodes[*id].inputs.is_empty() && by_pass.iter().filter(|pass| pass.contains(id)).count() > 1
                })
                .collect(),
        };
        if stage.level == Level::ELEMENT {
            needs.widen(model, group, guards, stage)?;
        }
        Ok(needs)
    }

    /// Finds the loads to be turned round, and how wide the accesses can be.
    fn widen(&mut self, model: &Model, group: &Group, guards: &Guards, stage: &Stage) -> Result<()> {
        let (Group { graph, space, .. }, all) = (group, stage.nodes(&group.graph));
        let Some(along) = space.columns.last() else { return Ok(()) };
        let (mut streams, mut vectors) = (Vec::new(), Vec::new());
        for &id in &all {
            let (node, down) = (&graph.nodes[id], space.rows.last());
            let Some(element) = node.element().filter(|_| node.level.columns) else { continue };
            if let Some(spacing) = Spacing::of(model, element, along.var)? {
                if node.level == Level::ELEMENT { &mut streams } else { &mut vectors }.push((element.array(), spacing));
            } else if let Some(down) = down
                && let Some(spacing @ Spacing::InRow(1)) = Spacing::of(model, element, down.var)?
                && element.access.involves_any(&[along.var])?
            {
                self.turned.push(id);
                streams.push((element.array(), spacing));
            }
        }
        for store in stage.stores.iter().map(|&index| &graph.stores[index]).filter(|s| s.level == Level::ELEMENT) {
            streams.extend(Spacing::of(model, &store.element, along.var)?.map(|own| (store.element.array(), own)));
        }
        // Neighbours that a condition tells apart would each need an access of their own.
        let tests =
            all.iter().filter(|&&id| graph.nodes[id].level == Level::ELEMENT).flat_map(|id| guards.nodes.get(id));
        let moves = |&&index: &&usize| graph.stores[index].element.access.involves_any(&[along.var]).unwrap_or(true);
        if tests
            .chain(stage.stores.iter().filter(moves).map(|&index| &guards.stores[index]))
            .any(|test| mentions(test, along.var))
        {
            return Ok(());
        }
        let size = |array: ArrayId| model.arrays[array].element_bytes;
        let most = streams.iter().map(|&(array, spacing)| spacing.most_points(size(array))).min();
        let extents = [Some(along), space.rows.last().filter(|_| !self.turned.is_empty())].map(|axis| axis?.extent);
        // A temporary that is loaded or stored has a dense home.
        let allows = |array: ArrayId, width| match &model.arrays[array] {
            temporary if temporary.memref().is_none() => temporary.element != Type::I1,
            array => array.allows_vectors(width),
        };
        let is_allowed =
            |&(array, spacing): &(ArrayId, Spacing), vector| spacing != Spacing::InRow(1) || allows(array, vector);
        let suits = |&vector: &i64| {
            streams.iter().all(|stream| is_allowed(stream, vector))
                && (group.recomputes || extents.iter().flatten().all(|extent| extent % vector == 0))
        };
        let lengths = std::iter::successors(most, |vector| Some(vector / 2));
        self.vector = lengths.take_while(|&vector| vector > 1).find(suits).unwrap_or(1);
        let widths =
            streams.into_iter().chain(vectors).map(|(array, own)| (array, own.width(self.vector, size(array))));
        self.wide = widths.filter(|&(array, width)| width > 1 && allows(array, width)).collect();
        Ok(())
    }
}

/// Where the elements of neighbouring points lie.
#[derive(Clone, Copy, PartialEq)]
enum Spacing {
    /// This many apart in one row of the array.
    InRow(i64),
    /// In records of this many elements, which are the array's rows.
    Records(i64),
}

impl Spacing {
    /// `None` unless the next value of `var` touches an element close by.
    fn of(model: &Model, element: &Element, var: Var) -> Result<Option<Self>> {
        let array = &model.arrays[element.array()];
        if !element.is_known() {
            return Ok(None);
        }
        let slopes: Vec<_> = element.access.known_subscripts().map(|subscript| subscript.slope(var)).try_collect()?;
        let is_fixed = |slopes: &[Option<i64>]| slopes.iter().all(|&slope| slope == Some(0));
        let near = 1..=FAR_BYTES / array.element_bytes;
        Ok(match (&slopes[..], &element.subscripts[..], &array.origin) {
            ([outer @ .., Some(slope)], ..) if is_fixed(outer) && near.contains(&slope.saturating_abs()) => {
                Some(Self::InRow(slope.abs()))
            }
            ([outer @ .., Some(-1..=1), _], [.., Some(Expr::Int(_))], Origin::Memref { shape, .. })
                if is_fixed(outer) =>
            {
                shape.last().filter(|&&size| size != DYNAMIC && near.contains(&size)).map(|&size| Self::Records(size))
            }
            _ => None,
        })
    }

    /// The longest run of points for which the accesses of a warp still leave no gaps.
    fn most_points(self, bytes: i64) -> i64 {
        match self {
            Self::Records(size) if size * bytes > 4 => 1,
            Self::InRow(step) | Self::Records(step) => 1 << (VECTOR_BYTES / (step * bytes)).max(1).ilog2(),
        }
    }

    /// The most elements that an access takes in a run of `vector` points.
    fn width(self, vector: i64, bytes: i64) -> i64 {
        let aligned = match self {
            Self::InRow(step) => step * vector,
            Self::Records(size) => size,
        };
        (1 << aligned.trailing_zeros()).min(VECTOR_BYTES / bytes)
    }
}

/// The nodes of a level that are computed `before`, and used afterwards on the way to `roots`.
fn crossing(
    graph: &Graph,
    stage: &Stage,
    roots: impl IntoIterator<Item = NodeId>,
    level: Level,
    before: impl Fn(NodeId) -> bool,
) -> Vec<NodeId> {
    let roots = roots.into_iter().collect_vec();
    let after = graph.needed_beyond(roots.clone(), &stage.reloads, &before);
    let used = after.iter().flat_map(|&id| &graph.nodes[id].inputs).chain(&roots);
    let used = used.map(|id| *stage.reloads.get(id).unwrap_or(id));
    used.filter(|&id| before(id) && graph.nodes[id].level == level).unique().collect()
}

fn cost(ir: &Ir, graph: &Graph, id: NodeId) -> i64 {
    let node = &graph.nodes[id];
    let Kind::Op { op, .. } = node.kind else { return 1 };
    let is_function = op.dialect_name(ir) == "math" && !matches!(op.name(ir), "math.absf" | "math.absi" | "math.fma");
    let is_division = op.is::<arith::DivF>(ir) || op.is::<arith::RemF>(ir) || node.guard.is_some();
    match (is_function || is_division, bytes(node.ty, ir)) {
        (false, _) => 1,
        (true, 8) => 32,
        (true, _) => 8,
    }
}

fn mentions(test: &Expr, var: Var) -> bool {
    match test {
        Expr::Int(_) => false,
        Expr::Var(own) => *own == var,
        Expr::Apply(_, operands) => operands.iter().any(|operand| mentions(operand, var)),
    }
}
