//! Cuts a list of statements into groups that are fused, and plans the launches of each.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::{Ir, Loc};

use super::align::{Boxed, align};
use super::cells::Cells;
use super::graph::{Graph, Kind, NodeId};
use super::read::read;
use super::space::{Level, Space};
use crate::isl::{Expr, Formula, Result};
use crate::model::{ArrayId, Model, StatementId};

/// Bounds the registers and the compile time that one kernel takes.
const MOST_STATEMENTS: usize = 32;
/// The widths of frame that are tried around the points at which no condition needs testing.
const MARGINS: [i64; 4] = [1, 2, 4, 8];

/// Neighbouring statements that run as one sweep over their space, or as few as their reductions allow.
pub struct Group {
    pub statements: Vec<StatementId>,
    pub space: Space,
    pub graph: Graph,
    /// Whether a point computes its neighbours' values again.
    pub recomputes: bool,
    pub loc: Loc,
}

/// What must be tested at the points of a launch.
pub struct Guards {
    pub nodes: FxHashMap<NodeId, Expr>,
    pub stores: Vec<Expr>,
}

/// The points far enough from the edges for every condition on elements to be decided.
pub struct Interior {
    /// For each axis of the rows, and then of the columns.
    pub margins: Vec<i64>,
    pub guards: Guards,
}

/// An error is a statement that can be in no group.
pub fn groups(ir: &Ir, model: &Model, mut statements: &[Boxed], known: &Formula) -> Result<Vec<Group>, StatementId> {
    let mut groups = Vec::new();
    while let Some(first) = statements.first() {
        // Only within one group are the copies of an unrolled statement shown to be independent from point to point.
        let whole =
            |cut: usize| statements.get(cut).map_or(cut, |next| statements.partition_point(|one| one.id < next.id));
        let beyond = statements.iter().map(|one| one.id).dedup().nth(MOST_STATEMENTS);
        let mut count = statements.partition_point(|one| beyond.is_none_or(|id| one.id < id));
        let alone = statements.partition_point(|one| one.id == first.id);
        groups.push(loop {
            match Group::of(ir, model, &statements[..count], known) {
                Ok(group) => break group,
                Err(cut) if whole(cut) > 0 => count = whole(cut),
                // Later statements widen the space, which a scan must fill.
                Err(_) if count > alone => count = alone,
                Err(_) => return Err(first.id),
            }
        });
        statements = &statements[count..];
    }
    Ok(groups)
}

impl Group {
    /// An error is the first statement that does not fit.
    fn of(ir: &Ir, model: &Model, boxed: &[Boxed], known: &Formula) -> Result<Self, usize> {
        let (space, statements) = align(model, boxed, known)?;
        let mut cells = Cells::new(model, &space);
        for (index, statement) in statements.iter().enumerate() {
            // Neighbours are only cheap in the patches of a thread, which reductions have no use for.
            let fits = read(ir, &mut cells, statement).is_some();
            let (reductions, scans) =
                (&cells.graph.reductions, cells.graph.nodes.iter().any(|node| node.scan().is_some()));
            // A scan needs a block to go along its row, and sums of columns need it to go down.
            let pulls_both_ways = scans && reductions.iter().any(|reduction| reduction.to == Level::COLUMN);
            if !fits || pulls_both_ways || cells.recomputes && !reductions.is_empty() {
                return Err(index);
            }
        }
        let Cells { graph, recomputes, .. } = cells;
        let deepest = statements.iter().rev().max_by_key(|statement| statement.iterators.len());
        let loc = deepest.and_then(|statement| statement.accesses.last()).map_or(Loc::UNKNOWN, |access| access.loc);
        let statements = boxed.iter().flat_map(|one| [&[one.id], &one.joined[..]].concat()).dedup().collect();
        Ok(Self { statements, space, graph, recomputes, loc })
    }

    /// Drops the stores that nothing will read, and lets later launches load what the others leave.
    pub fn settle_stores(&mut self, is_read_later: impl Fn(ArrayId) -> bool) -> Result<()> {
        self.graph.stores.retain(|store| is_read_later(store.element.array()));
        for index in 0..self.graph.stores.len() {
            let store = &self.graph.stores[index];
            let value = &self.graph.nodes[store.value];
            if store.level == value.level
                && store.only_if.is_none()
                && self.space.window(store.level).implies(&store.written)?
            {
                let reload = self.graph.add(Kind::Reload(store.element.clone()), &[], value.ty, value.level);
                self.graph.stores[index].reload = Some(reload);
            }
        }
        Ok(())
    }

    /// Whether it reads what the array held before.
    pub fn loads(&self, array: ArrayId) -> bool {
        self.graph.nodes.iter().any(|node| matches!(&node.kind, Kind::Load(element) if element.array() == array))
    }

    /// `window` gives the points of each level that the launch has.
    pub fn guards(&self, window: impl Fn(Level) -> Formula) -> Result<Guards> {
        let mut windows = FxHashMap::default();
        let mut test = |points: &Formula, level: Level| {
            let window = windows.entry(level).or_insert_with(|| window(level));
            decided(points, window)?.map_or_else(|| points.to_expr(window), |holds| Ok(Expr::Int(holds.into())))
        };
        let mut nodes = FxHashMap::default();
        for (id, node) in self.graph.nodes.iter().enumerate() {
            if let Some(guard) = &node.guard {
                nodes.insert(id, test(guard, node.level)?);
            }
        }
        let stores = self.graph.stores.iter().map(|store| test(&store.written, store.level)).try_collect()?;
        Ok(Guards { nodes, stores })
    }

    pub fn interior(&self) -> Result<Option<Interior>> {
        let axes = self.space.axes(Level::ELEMENT).collect_vec();
        let window = |margins: &[i64]| {
            let sides = axes.iter().zip(margins).map(|(axis, &margin)| axis.within(margin));
            Formula::all(sides.chain([self.space.known.clone()]))
        };
        let nodes = self.graph.nodes.iter().filter_map(|node| Some((node.guard.as_ref()?, node.level)));
        let conditions = nodes.chain(self.graph.stores.iter().map(|store| (&store.written, store.level)));
        let conditions = conditions.filter(|&(_, level)| level == Level::ELEMENT).collect_vec();
        let decides = |margins: &[i64]| -> Result<bool> {
            let window = window(margins);
            conditions.iter().try_fold(true, |all, (points, _)| Ok(all && decided(points, &window)?.is_some()))
        };
        for margin in MARGINS {
            let mut margins = vec![margin; axes.len()];
            if !decides(&margins)? {
                continue;
            }
            for axis in 0..axes.len() {
                margins[axis] = 0;
                margins[axis] = if decides(&margins)? { 0 } else { margin };
            }
            let guards = self.guards(|_| window(&margins))?;
            return Ok(Some(Interior { margins, guards }));
        }
        Ok(None)
    }
}

/// Whether all of `window` is among the points, or none of it, if either.
fn decided(points: &Formula, window: &Formula) -> Result<Option<bool>> {
    Ok(if window.implies(points)? { Some(true) } else { (window & points).is_never()?.then_some(false) })
}
