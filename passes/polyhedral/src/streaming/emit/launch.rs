//! The launch of a kernel: its threads, its shared memory, and what each thread knows of its place.

use itertools::Itertools;
use terrace_gpu::AddressSpace;

use super::Kernel;
use super::places::{Lane, Side};
use super::sweep::Sweep;
use super::teams::Block;
use crate::emit::Builder;
use crate::emit::grid::{BlockShape, Running};
use crate::isl::Result;
use crate::streaming::shape::{Layout, STAYING_THREADS, Team};
use crate::streaming::space::Level;

impl Kernel<'_> {
    pub(super) fn launch(self, b: &mut Builder) -> Result<()> {
        let Self { stage, shape, bounds, geometry, .. } = self;
        let graph = &self.plan.group.graph;
        let (is_patch, run) = (shape.layout == Layout::Patches, shape.vector);
        let kept = bounds.ranges(if stage.level == Level::ELEMENT { Level::ROW } else { stage.level }).cloned();
        let mut side = |ranges: &[_], run| Side::new(b, ranges, run, shape.is_narrow);
        let rows = &side(&kept.collect_vec(), if is_patch { shape.rows } else { 1 });
        let columns = &side(&bounds.columns, run);
        let turned = (shape.layout == Layout::Tiles).then(|| [side(&bounds.rows, run), side(&bounds.columns, 1)]);

        let buffers = shape.buffers(graph, stage).into_iter();
        let workgroup = buffers.map(|(sizes, ty)| AddressSpace::Workgroup.memref(&b.rw, &sizes, ty)).collect();
        let threads = [geometry.team.clone(), geometry.teams.clone()];
        let count = b.multiply(&geometry.team, &geometry.teams);
        // Left to itself, `ptxas` spills a word or two where that lets another block in. Only the usual versions gain.
        let resident = if shape.stays {
            Some((STAYING_THREADS / count.as_constant().unwrap_or(shape.threads)).max(1))
        } else {
            shape.wide.is_empty().then_some(1)
        };
        let is_clustered = shape.cluster > 1;
        let sizes = BlockShape { threads: vec![shape.threads], workgroup, resident, ..BlockShape::default() };

        // Only the first axis of a grid is long.
        let is_flat = geometry.across == 1.into() && !is_clustered;
        let counts = [geometry.across.clone(), geometry.down.clone()];
        b.launch_sized(&counts[usize::from(is_flat)..], &threads, is_clustered, &sizes, |b, running| {
            let Running { mut block, thread, workgroup, .. } = running;
            let (down, across) = (block.pop().unwrap_or_default(), block.pop().unwrap_or_default());
            let are_warps = match shape.team {
                Team::Of(_) => !stage.scans.is_empty(),
                team => matches!(team, Team::Warps(_)),
            };
            let lane = Lane { number: thread[0].clone(), count: threads[0].clone(), are_warps };
            let team = Lane { number: thread[1].clone(), count: threads[1].clone(), are_warps: false };
            let number = &b.multiply(&team.number, &lane.count) + &lane.number;
            let thread = Lane { number: b.bounded(&number, shape.threads - 1), count: count.clone(), are_warps: true };
            let mut buffers = workgroup.into_iter();
            let scratch = stage.reductions().map(|id| (id, buffers.by_ref().take(graph.parts(id).len()).collect()));
            let cluster =
                is_clustered.then(|| Lane { number: across.clone(), count: geometry.across.clone(), are_warps: false });
            let (most_threads, scratch) = (shape.threads, scratch.collect());
            let block = Block { graph, lane, team, thread, cluster, most_threads, scratch };
            let shared = shape.shared.iter().copied().zip(buffers).collect();
            Sweep { kernel: self, graph, rows, columns, turned: turned.as_ref(), block, across, down, shared }.run(b)
        })
    }
}
