//! Says what each launch does, for `explain`.

use itertools::Itertools;

use super::graph::Element;
use super::shape::{Layout, Shape, THREADS};
use super::space::Level;
use super::stages::Stage;
use super::versions::{Plan, Sizes};
use crate::kernel::{Benefit, Strategy};
use crate::model::ArrayId;
use crate::report::{ArrayReport, KernelReport, Memory};

impl Plan {
    /// One report for each launch of each version for aligned arrays. The others differ only in their widths.
    pub fn describe(&self, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport> {
        let mut reports = Vec::new();
        for (index, version) in
            self.versions.iter().take_while_inclusive(|version| version.sizes != Sizes::Any).enumerate()
        {
            let sizes = match version.sizes {
                Sizes::ColumnsAtMost(most) => Some(format!("for rows of at most {most} elements")),
                Sizes::RowsAtLeast(least) => Some(format!("for {least} or more longer rows")),
                Sizes::ColumnsAtLeast(least) => Some(format!("for {least} or more columns")),
                Sizes::Any => (index > 0).then(|| "for other sizes".into()),
            };
            for (stage, shape) in &version.launches {
                let mut report = self.report(stage, shape, name);
                report.details.splice(..0, sizes.clone());
                reports.push(report);
            }
        }
        reports
    }

    fn report(&self, stage: &Stage, shape: &Shape, name: &dyn Fn(ArrayId) -> String) -> KernelReport {
        let graph = &self.group.graph;
        let team = shape.team.most();
        let teams = (THREADS / team).max(1);
        let loads =
            stage.nodes(graph).into_iter().filter_map(|id| Some((id, graph.nodes[id].element()?))).collect_vec();
        let stored = stage.stores.iter().map(|&index| graph.stores[index].element.array()).collect_vec();
        let loaded = loads.iter().map(|(_, element)| element.array()).collect_vec();
        let shared = loads.iter().filter(|(id, _)| shape.shared.contains(id)).map(|(_, element)| *element);
        let shared = shared.map(Element::array).collect_vec();
        let array = |&array: &ArrayId| {
            let (copy_in, copy_out) = (loaded.contains(&array), stored.contains(&array));
            let (tile, benefit) = match shape.layout {
                Layout::Tiles => (vec![team * shape.columns; 2], Benefit::Coalescing),
                _ => (vec![shape.room], Benefit::Reuse),
            };
            let memory = if shared.contains(&array) {
                Memory::Shared { tile, buffer: vec![shape.room], benefit, double_buffered: false, copy_in, copy_out }
            } else {
                Memory::Registers { copy_in, copy_out }
            };
            ArrayReport { name: name(array), memory }
        };
        KernelReport {
            strategy: Strategy::Streaming,
            host_loops: 0,
            fused_with: Vec::new(),
            tile: vec![team * shape.columns, teams * shape.rows],
            threads: vec![team, teams],
            shared_bytes: shape.shared_bytes,
            barriers: stage.passes(graph).iter().filter(|pass| !pass.reductions.is_empty()).count()
                + usize::from(shape.layout == Layout::Tiles),
            details: self.details(stage, shape),
            arrays: loaded.iter().chain(&stored).sorted().dedup().map(array).collect(),
        }
    }

    fn details(&self, stage: &Stage, shape: &Shape) -> Vec<String> {
        let graph = &self.group.graph;
        let side = |level| match level {
            Level::ROW => "each row",
            Level::COLUMN => "each column",
            _ => "the whole",
        };
        let passes = stage.passes(graph).len();
        let mut details = match shape.layout {
            Layout::Rows if shape.cluster > 1 => {
                vec![format!(
                    "a row stays in the registers of a cluster of up to {} blocks for {passes} passes",
                    shape.cluster
                )]
            }
            Layout::Rows if passes > 1 => vec![format!("a row stays in registers for {passes} passes")],
            Layout::LongRows if passes > 1 => vec![format!("a block makes {passes} passes over its row")],
            Layout::Columns if passes > 1 => vec![format!("a block makes {passes} passes over its columns")],
            Layout::Patches => vec!["neighbours are computed again, and the frame has launches of its own".into()],
            Layout::Points if stage.finishes.is_empty() => vec![format!("runs once for {}", side(stage.level))],
            Layout::Points => vec![format!("combines the partial results of {}", side(stage.level))],
            _ => Vec::new(),
        };
        details.extend(stage.completes.first().map(|&id| format!("reduces {}", side(graph.reductions[id].to))));
        details.extend(stage.scans.first().map(|&id| format!("scans {}", side(graph.reductions[id].to))));
        let started = stage.starts.iter().map(|&id| side(graph.reductions[id].to)).unique();
        details.extend(started.map(|side| format!("leaves partial results for {side}")));
        details.extend((shape.vector > 1).then(|| format!("{} elements an access if rows are aligned", shape.vector)));
        details
    }
}
