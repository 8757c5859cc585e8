//! What one point of a launch asks of the memory bus, the registers and the arithmetic units.

use itertools::Itertools;
use terrace_base::arith;
use terrace_core::prelude::{Ir, Type};

use super::graph::{Element, Graph, Kind, NodeId};
use super::group::{Group, Guards};
use super::space::Level;
use super::stages::Stage;
use crate::isl::{Expr, Result, Var};
use crate::kernel::device::VECTOR_BYTES;
use crate::model::{ArrayId, Model};

pub struct Needs {
    pub passes: usize,
    /// The bytes that it loads, or stores if it loads nothing.
    pub bytes: i64,
    /// The most registers that its own values take at a time.
    pub words: i64,
    /// The registers for what its column accumulates, and for what all rows use of its column.
    pub column_sums: i64,
    pub column_values: i64,
    /// The registers of a thread for addresses, bounds and the insides of `math` functions.
    pub overhead: i64,
    /// About how many instructions it takes.
    pub work: i64,
    /// How many neighbours one access can serve.
    pub vector: i64,
    /// The arrays whose rows must be aligned for that.
    pub wide: Vec<ArrayId>,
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
        let Group { graph, space, .. } = group;
        let (all, passes) = (stage.nodes(graph), stage.passes(graph));
        let at = |level: Level| all.iter().copied().filter(move |&id| graph.nodes[id].level == level);
        let words = |ty: Type| (bytes(ty, ir) / 4).max(1);
        let words_of = |ids: &[NodeId]| ids.iter().map(|&id| words(graph.nodes[id].ty)).sum::<i64>();
        let loads = at(Level::ELEMENT).filter(|&id| graph.nodes[id].element().is_some()).collect_vec();
        let stores = stage.stores.iter().map(|&index| &graph.stores[index]);
        let stores = stores.filter(|store| store.level == Level::ELEMENT).map(|store| &store.element).collect_vec();
        let size = |element: &Element| model.arrays[element.array()].element_bytes;
        let loaded: i64 = loads.iter().filter_map(|&id| graph.nodes[id].element()).map(size).sum();

        let by_pass = passes.iter().map(|pass| graph.needed(pass.roots.clone(), &stage.reloads)).collect_vec();
        let held = |pass: usize| {
            let is_earlier = |id: &NodeId| by_pass[..pass].iter().any(|nodes| nodes.contains(id));
            let later = passes[pass..].iter().flat_map(|pass| pass.roots.clone());
            let mut kept = crossing(graph, stage, later, Level::ELEMENT, |id| is_earlier(&id));
            kept.extend(loads.iter().filter(|id| by_pass[pass].contains(id) && !is_earlier(id)));
            words_of(&kept)
        };
        let of_columns = |id: NodeId| graph.nodes[id].level == Level::COLUMN;
        let column_values = crossing(graph, stage, stage.roots(graph, Level::ELEMENT), Level::COLUMN, of_columns);
        let column_sums = stage.starts.iter().filter(|&&id| graph.reductions[id].to == Level::COLUMN);
        let costs = at(Level::ELEMENT).map(|id| cost(ir, graph, id)).collect_vec();
        let arrays = loads.iter().filter_map(|&id| graph.nodes[id].element()).chain(stores.iter().copied());
        let arrays = arrays.map(Element::array).unique().count() as i64;

        let mut needs = Self {
            passes: passes.len(),
            bytes: Some(loaded).filter(|&bytes| bytes > 0).unwrap_or(stores.iter().map(|e| size(e)).sum()).max(1),
            words: (0..passes.len()).map(held).max().unwrap_or(0).max(1),
            column_sums: column_sums.flat_map(|&id| graph.parts(id)).map(words).sum(),
            column_values: words_of(&column_values),
            overhead: 24 + 4 * arrays + costs.iter().max().map_or(0, |&most| if most > 8 { 24 } else { 0 }),
            work: costs.iter().sum::<i64>().max(1),
            vector: 1,
            wide: Vec::new(),
            turned: Vec::new(),
            reread: loads
                .iter()
                .copied()
                .filter(|id| {
                    graph.nodes[*id].inputs.is_empty() && by_pass.iter().filter(|pass| pass.contains(id)).count() > 1
                })
                .collect(),
        };
        let Some(along) = space.columns.last().filter(|_| stage.level == Level::ELEMENT) else { return Ok(needs) };

        let is_wide = |element: &Element, var: Var| -> Result<bool> {
            let is_real = model.arrays[element.array()].memref().is_some();
            Ok(is_real && element.is_known() && element.access.is_contiguous_along(var)?)
        };
        let (mut streams, mut vectors) = (Vec::new(), Vec::new());
        for &id in &all {
            let (node, down) = (&graph.nodes[id], space.rows.last());
            let Some(element) = node.element().filter(|_| node.level.columns) else { continue };
            if is_wide(element, along.var)? {
                if node.level == Level::ELEMENT { &mut streams } else { &mut vectors }.push(element.array());
            } else if let Some(down) = down
                && is_wide(element, down.var)?
                && element.access.involves_any(&[along.var])?
            {
                needs.turned.push(id);
                streams.push(element.array());
            }
        }
        for element in stores {
            streams.extend(is_wide(element, along.var)?.then_some(element.array()));
        }
        // Neighbours that a condition tells apart would each need an access of their own.
        let tests = at(Level::ELEMENT).filter_map(|id| guards.nodes.get(&id));
        let is_ragged =
            tests.chain(stage.stores.iter().map(|&index| &guards.stores[index])).any(|test| mentions(test, along.var));
        let widest = streams.iter().map(|&array| model.arrays[array].element_bytes).max().filter(|_| !is_ragged);
        let extents = [Some(along), space.rows.last().filter(|_| !needs.turned.is_empty())].map(|axis| axis?.extent);
        let suits = |&width: &i64| {
            streams.iter().all(|&array| model.arrays[array].allows_vectors(width))
                && (group.recomputes || extents.iter().flatten().all(|extent| extent % width == 0))
        };
        let widths = std::iter::successors(widest.map(|bytes| VECTOR_BYTES / bytes), |width| Some(width / 2));
        needs.vector = widths.take_while(|&width| width > 1).find(suits).unwrap_or(1);
        vectors.retain(|&array| model.arrays[array].allows_vectors(needs.vector));
        needs.wide = streams.into_iter().chain(vectors).unique().filter(|_| needs.vector > 1).collect();
        Ok(needs)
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
