//! Deals out a group's reductions and stores to launches.
//!
//! A reduction across blocks leaves partial results, which a small launch at its own level finishes. What needs its
//! result comes in a later launch, which computes or loads again whatever else it needs.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::graph::{Graph, Kind, NodeId, ReductionId, Reloads};
use super::space::Level;

/// One launch, over the points of a level.
#[derive(Clone, Default)]
pub struct Stage {
    pub level: Level,
    /// The reductions whose partial results it combines, before all else.
    pub finishes: Vec<ReductionId>,
    /// The reductions that it does from start to end.
    pub completes: Vec<ReductionId>,
    /// The reductions for which it leaves partial results.
    pub starts: Vec<ReductionId>,
    /// Those of the first two kinds whose results a later launch needs.
    pub keeps: Vec<ReductionId>,
    /// The reductions of which it needs the prefixes.
    pub scans: Vec<ReductionId>,
    /// Whether each row, or else each column, must be within one block.
    pub is_whole: bool,
    pub stores: Vec<usize>,
    pub reloads: Reloads,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    Reduce(ReductionId),
    Store(usize),
}

impl Stage {
    /// The nodes that its reductions and stores at this level need.
    pub fn roots(&self, graph: &Graph, level: Level) -> Vec<NodeId> {
        self.tasks().filter(|task| task.level(graph) == level).flat_map(|task| task.roots(graph)).collect()
    }

    /// All the nodes that it computes or loads.
    pub fn nodes(&self, graph: &Graph) -> Vec<NodeId> {
        graph.needed(self.tasks().flat_map(|task| task.roots(graph)), &self.reloads)
    }

    pub fn reductions(&self) -> impl Iterator<Item = ReductionId> {
        self.finishes.iter().chain(&self.completes).chain(&self.starts).chain(&self.scans).copied().unique()
    }

    fn tasks(&self) -> impl Iterator<Item = Task> {
        let reductions = self.completes.iter().chain(&self.starts).map(|&id| Task::Reduce(id));
        reductions.chain(self.stores.iter().map(|&index| Task::Store(index)))
    }

    /// The nodes at the level of elements that each pass over a row or column needs. A pass waits for the reductions of
    /// the one before, and stores wait for the last.
    pub fn passes(&self, graph: &Graph) -> Vec<Pass> {
        let (mut passes, mut known) = (Vec::<Pass>::new(), Vec::new());
        let mut waiting = self.tasks().filter(|task| task.level(graph) == Level::ELEMENT).collect_vec();
        while !waiting.is_empty() {
            let is_due = |id| !self.completes.contains(&id) || known.contains(&id);
            let ready = waiting.extract_if(.., |task| {
                let nodes = graph.needed(task.roots(graph), &self.reloads);
                nodes.into_iter().filter_map(|id| graph.nodes[id].reduction()).all(is_due)
            });
            let reductions = ready.filter_map(Task::reduction).collect_vec();
            known.extend(&reductions);
            let roots = reductions.iter().flat_map(|&id| graph.reductions[id].roots()).collect();
            passes.push(Pass { reductions, stores: Vec::new(), roots });
        }
        if let Some(last) = passes.last_mut() {
            last.stores.extend(self.stores.iter().filter(|&&index| graph.stores[index].level == Level::ELEMENT));
            last.roots.extend(last.stores.iter().map(|&index| graph.stores[index].value));
        }
        passes
    }
}

pub struct Pass {
    pub reductions: Vec<ReductionId>,
    pub stores: Vec<usize>,
    pub roots: Vec<NodeId>,
}

impl Task {
    fn reduction(self) -> Option<ReductionId> {
        if let Self::Reduce(id) = self { Some(id) } else { None }
    }

    fn level(self, graph: &Graph) -> Level {
        match self {
            Self::Reduce(id) => graph.reductions[id].from,
            Self::Store(index) => graph.stores[index].level,
        }
    }

    fn roots(self, graph: &Graph) -> Vec<NodeId> {
        match self {
            Self::Reduce(id) => graph.reductions[id].roots().collect(),
            Self::Store(index) => graph.stores[index].roots().collect(),
        }
    }

    /// The reductions whose results or prefixes it uses.
    fn awaits(self, graph: &Graph, reloads: &Reloads) -> Vec<ReductionId> {
        let nodes = graph.needed(self.roots(graph), reloads).into_iter().map(|id| &graph.nodes[id]);
        nodes.filter_map(|node| node.reduction().or(node.scan())).collect()
    }
}

/// The launches, in order. Each row or each column, whichever is `whole`, is within one block.
pub fn stages(graph: &Graph, whole: Option<Level>) -> Option<Vec<Stage>> {
    let mut waiting = (0..graph.stores.len()).map(Task::Store).collect_vec();
    for next in 0.. {
        let Some(task) = waiting.get(next) else { break };
        let awaited =
            task.awaits(graph, &Reloads::default()).into_iter().map(Task::Reduce).unique_by(|t| t.reduction());
        waiting.extend(awaited.filter(|task| !waiting.contains(task)).collect_vec());
    }
    let (partial, finished, reloads) = Default::default();
    let mut planner = Planner { graph, waiting, partial, finished, reloads };

    let mut stages = Vec::<Stage>::new();
    while !planner.waiting.is_empty() {
        let levels = [Level::ELEMENT, Level::ROW, Level::COLUMN, Level::SCALAR];
        // Stores that nothing waits for come last, when they can share a launch with most others.
        let urgency =
            |stage: &Stage| (stage.finishes.is_empty(), stage.completes.is_empty() && stage.starts.is_empty());
        let stage = levels
            .into_iter()
            .filter_map(|level| planner.propose(level, whole.filter(|_| level == Level::ELEMENT)))
            .min_by_key(urgency)?;
        planner.accept(&stage);
        stages.push(stage);
    }
    for index in 0..stages.len() {
        let later = stages[index + 1..].iter().flat_map(|stage| stage.nodes(graph));
        let used: FxHashSet<_> = later.filter_map(|id| graph.nodes[id].reduction()).collect();
        let stage = &mut stages[index];
        stage.keeps = stage.finishes.iter().chain(&stage.completes).copied().filter(|id| used.contains(id)).collect();
        stage.scans = stage.nodes(graph).into_iter().filter_map(|id| graph.nodes[id].scan()).collect();
        let scans_rows = stage.scans.iter().any(|&id| Some(graph.reductions[id].to) == whole);
        stage.is_whole = !stage.completes.is_empty() || scans_rows;
    }
    // A scan needs only the partial results.
    stages.retain(|stage| stage.tasks().next().is_some() || !stage.keeps.is_empty());
    Some(stages)
}

struct Planner<'a> {
    graph: &'a Graph,
    waiting: Vec<Task>,
    partial: Vec<ReductionId>,
    finished: Vec<ReductionId>,
    reloads: Reloads,
}

impl Planner<'_> {
    /// All that a launch at this level could do now, if that is anything. It may also work at the level `whole`.
    fn propose(&self, level: Level, whole: Option<Level>) -> Option<Stage> {
        let graph = self.graph;
        let finishes = self.partial.iter().copied().filter(|&id| graph.reductions[id].to == level).collect();
        let mut stage = Stage { level, finishes, reloads: self.reloads.clone(), ..Stage::default() };
        let mut waiting = self.waiting.clone();
        while let Some(index) = waiting.iter().position(|task| {
            let is_known = |id| [&self.finished, &stage.finishes, &stage.completes].iter().any(|ids| ids.contains(&id));
            (task.level(graph) == level || Some(task.level(graph)) == whole)
                && task.awaits(graph, &self.reloads).into_iter().all(is_known)
        }) {
            match waiting.remove(index) {
                Task::Reduce(id) if Some(graph.reductions[id].to) == whole => stage.completes.push(id),
                Task::Reduce(id) => stage.starts.push(id),
                Task::Store(index) => stage.stores.push(index),
            }
        }
        // Only a reduction is worth keeping a row or a column in one block for, and without that none is its owner.
        if whole.is_some() && stage.completes.is_empty() {
            return self.propose(level, None);
        }
        // A store waits as long as a later launch needs what it would overwrite.
        loop {
            let later = graph.needed(waiting.iter().flat_map(|task| task.roots(graph)), &self.reloads_after(&stage));
            let is_read = |&index: &usize| {
                let element = &graph.stores[index].element;
                later.iter().any(|&id| matches!(&graph.nodes[id].kind, Kind::Load(old) if old.is(element)))
            };
            let Some(early) = stage.stores.iter().position(is_read) else { break };
            waiting.push(Task::Store(stage.stores.remove(early)));
        }
        let has_work = !stage.finishes.is_empty() || stage.tasks().any(|task| task.level(graph) == level);
        has_work.then_some(stage)
    }

    fn reloads_after(&self, stage: &Stage) -> Reloads {
        let stores = stage.stores.iter().map(|&index| &self.graph.stores[index]);
        stores.filter_map(|store| Some((store.value, store.reload?))).chain(self.reloads.clone()).collect()
    }

    fn accept(&mut self, stage: &Stage) {
        self.waiting.retain(|&task| !stage.tasks().contains(&task));
        self.partial.retain(|id| !stage.finishes.contains(id));
        self.partial.extend(&stage.starts);
        self.finished.extend(stage.finishes.iter().chain(&stage.completes));
        self.reloads = self.reloads_after(stage);
    }
}
