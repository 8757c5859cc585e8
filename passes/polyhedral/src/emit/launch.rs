//! The launch of a kernel: its grid, its buffers, and the points of each thread.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_gpu::AddressSpace;

use super::block::Block;
use super::builder::Builder;
use super::grid::{BlockShape, Running};
use super::homes::Homes;
use super::jam::Slot;
use super::linear::Linear;
use crate::isl::{Formula, Result, Var};
use crate::kernel::{Mapping, Plan, Storage};
use crate::model::Origin;

/// Launches the kernel, if it has anything to do. `known` holds here.
pub fn launch(b: &mut Builder, homes: &Homes, plan: &Plan, known: &Formula) -> Result<()> {
    let blocks = plan.mapping.axes.iter().map(|axis| axis.block).collect_vec();
    let busy_blocks = (&plan.body.active & &plan.mapping.in_tile()).exists(&plan.body.point);
    // The grid is a box around them, in which each block tests whether it is busy.
    let grid_blocks = busy_blocks.cover(&blocks)?;
    let along = |&block: &Var| grid_blocks.of_one(block, &blocks).cover(&[block]);
    let ranges: Vec<_> = blocks.iter().map(along).try_collect()?;
    let has_work = Formula::all(ranges.iter().chain([&grid_blocks]).map(|range| range.exists(&blocks)));
    let condition = b.formula(&has_work, known)?;
    b.when(condition, |b| {
        let mut known = known & &has_work.hull();
        let (mut firsts, mut counts) = (Vec::new(), Vec::new());
        for (&block, range) in blocks.iter().zip(&ranges) {
            let (first, last) = b.bounds(range, block, &has_work)?;
            counts.push(&(&last - &first) + 1);
            firsts.push(first);
            known = &known & &range.hull();
        }
        b.launch(&counts, &shape(b, homes, plan)?, |b, running| {
            for ((&block, first), id) in blocks.iter().zip(&firsts).zip(&running.block) {
                b.bind(block, first + id);
            }
            let block = enter(b, homes, plan, running);
            let is_busy = b.formula(&busy_blocks, &known)?;
            b.when(is_busy, |b| block.run(b, &(&known & &busy_blocks.hull())))
        })
    })
}

/// The buffers are the shared tiles, and then the register tiles and private temporaries, in order.
fn shape(b: &Builder, homes: &Homes, plan: &Plan) -> Result<BlockShape> {
    let slots = plan.mapping.points_per_thread();
    let buffer = |array: usize, shape: Vec<i64>, space: AddressSpace| {
        space.memref(&b.rw, &shape, homes.model.arrays[array].element)
    };
    let (mut workgroup, mut private) = (Vec::new(), Vec::new());
    for tile in &plan.tiles {
        match &tile.storage {
            Storage::Registers { .. } => private.push(buffer(tile.array, vec![slots], AddressSpace::Private)),
            Storage::Shared(shared) => {
                let shape = shared.double_buffered.then_some(2).into_iter().chain(shared.layout.shape.iter().copied());
                workgroup.push(buffer(tile.array, shape.collect(), AddressSpace::Workgroup));
            }
        }
    }
    for &array in &plan.private {
        let Origin::Temporary { shape, .. } = &homes.model.arrays[array].origin else { continue };
        let sizes = shape.iter().filter_map(|size| size.constant().transpose());
        private.push(buffer(
            array,
            [Ok(slots)].into_iter().chain(sizes).collect::<Result<_>>()?,
            AddressSpace::Private,
        ));
    }
    let threads = plan.mapping.axes.iter().take(3).map(|axis| axis.threads).collect();
    Ok(BlockShape { threads, workgroup, private, resident: plan.resident_blocks(homes.model) })
}

fn enter<'a>(b: &Builder, homes: &'a Homes, plan: &'a Plan, running: Running) -> Block<'a> {
    let (mut workgroup, mut private) = (running.workgroup.into_iter(), running.private.into_iter());
    let tiles = plan.tiles.iter().filter_map(|tile| match tile.storage {
        Storage::Registers { .. } => private.next(),
        Storage::Shared(_) => workgroup.next(),
    });
    let tiles = tiles.collect();
    let temporaries: FxHashMap<_, _> = plan.private.iter().copied().zip(private).collect();
    let (ids, axes) = (running.thread, &plan.mapping.axes);
    let thread = ids.iter().zip(axes).rfold(Linear::from(0), |outer, (id, axis)| &(&outer * axis.threads) + id);
    Block { homes, plan, tiles, temporaries, thread, slots: slots(b, &plan.mapping, &ids), stage: Var::fresh() }
}

/// The points of a thread, with those along the first axis next to each other.
fn slots(b: &Builder, mapping: &Mapping, thread_ids: &[Linear]) -> Vec<Slot> {
    let along_axes = mapping.axes.iter().enumerate().rev().map(|(index, axis)| {
        let origin = &(&b.vars[&axis.block] * axis.tile())
            + &(&thread_ids.get(index).cloned().unwrap_or_default() * axis.vector);
        let offsets = (0..axis.repeats).cartesian_product(0..axis.vector);
        offsets.map(|(repeat, lane)| (axis.point, &origin + (repeat * axis.threads * axis.vector + lane))).collect_vec()
    });
    along_axes.multi_cartesian_product().enumerate().map(|(index, locals)| Slot { index, locals }).collect()
}
