//! The prefixes of a fold along a row: within a thread's run, across the lanes, across the warps, and on from what
//! came before the chunk.

use itertools::Itertools;

use super::sums::Sums;
use super::sweep::Sweep;
use super::values::Values;
use crate::emit::{Builder, Truth};
use crate::isl::Result;
use crate::streaming::graph::{NodeId, ReductionId};
use crate::streaming::stages::Pass;

impl Sweep<'_> {
    /// The prefixes that a pass needs, and their folds.
    pub(super) fn scans(&self, values: &Values, pass: &Pass) -> Vec<(NodeId, ReductionId)> {
        let missing = values.missing(pass.roots.clone()).into_iter();
        missing.filter_map(|node| Some((node, self.graph.nodes[node].scan()?))).collect()
    }

    /// Gives those prefixes their values. `before` has the folds up to the chunk, and the result has them up to its end.
    pub(super) fn scan(&self, b: &mut Builder, values: &mut Values, pass: &Pass, mut before: Sums) -> Result<Sums> {
        let merge = |b: &mut Builder, one: &Sums, other: &Sums| one.merge(b, self.graph, other, Truth::Known(true));
        for (node, id) in self.scans(values, pass) {
            values.fetch(b, pass.roots.clone())?;
            values.compute(b, self.graph.nodes[node].inputs.clone())?;
            let (mut of_warp, mut runs) = (Sums::start(b, values, [id]), Vec::new());
            for run in &(0..values.columns.len()).chunks(self.kernel.shape.vector as usize) {
                let (mut of_run, mut within) = (Sums::start(b, values, [id]), Vec::new());
                for column in run {
                    within.push(of_run.clone());
                    of_run.add(b, &mut values.narrowed(column..column + 1), &[id])?;
                }
                let (lanes_before, all_lanes) = self.block.scan_lanes(b, of_run);
                runs.push((merge(b, &of_warp, &lanes_before), within));
                of_warp = merge(b, &of_warp, &all_lanes);
            }
            let (warps_before, all_warps) = self.block.scan_warps(b, of_warp)?;
            let start = merge(b, &warps_before, &before);
            before.0.extend(merge(b, &all_warps, &before).0);
            let mut columns = Vec::new();
            for (offset, within) in runs {
                let start = merge(b, &start, &offset);
                columns.extend(within.iter().map(|own| merge(b, &start, own).flat()));
            }
            let points = values.points(self.graph.nodes[node].level).into_iter();
            values.nodes.insert(node, points.map(|(row, column)| columns[column][row]).collect());
        }
        Ok(before)
    }
}
