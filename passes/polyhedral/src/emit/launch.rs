//! The launch of a kernel: its grid, its buffers, and the points of each thread.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::{Attr, Point, Type, Value};
use terrace_gpu::{AddressSpace, Launch};

use super::block::Block;
use super::builder::Builder;
use super::homes::Homes;
use super::jam::Slot;
use super::linear::Linear;
use crate::isl::{Formula, Result, Var};
use crate::kernel::device::MOST_BLOCKS;
use crate::kernel::{Mapping, Plan, Storage};
use crate::model::Origin;

/// Launches the kernel, if it has anything to do. `known` holds here.
pub fn launch(b: &mut Builder, homes: &Homes, plan: &Plan, known: &Formula) -> Result<()> {
    let blocks = plan.mapping.axes.iter().map(|axis| axis.block).collect_vec();
    let busy_blocks = (&plan.body.active & &plan.mapping.in_tile()).exists(&plan.body.point);
    // The grid is a box around them, in which each block tests whether it is busy.
    let grid_blocks = busy_blocks.cover(&blocks)?;
    let along = |&block: &Var| {
        grid_blocks.exists(&blocks.iter().copied().filter(|&other| other != block).collect_vec()).cover(&[block])
    };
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
        // The axes from the third on share the grid's z.
        let mut grid = [0, 1, 2].map(|dim| counts.get(dim).cloned().unwrap_or(1.into()));
        grid[2] = counts.iter().skip(3).fold(grid[2].clone(), |product, count| b.multiply(&product, count));
        in_pieces(b, &grid, &[], &mut |b, pieces| {
            let op = build(b, homes, plan, pieces)?;
            b.afresh(Point::Start(op.body(&b.rw).block(&b.rw)), |b| {
                let ids = op.block_ids(&b.rw);
                let ids = ids
                    .into_iter()
                    .zip(pieces)
                    .map(|(id, piece)| &id_within(b, id, &piece.count) + &piece.start)
                    .collect_vec();
                let z_sizes = counts.iter().skip(2).rev().cloned().collect_vec();
                let z = b.unravel(&ids[2], &z_sizes);
                for ((&block, first), id) in blocks.iter().zip(&firsts).zip(ids[..2].iter().chain(z.iter().rev())) {
                    b.bind(block, first + id);
                }
                let block = enter(b, homes, plan, op);
                let is_busy = b.formula(&busy_blocks, &known)?;
                b.when(is_busy, |b| block.run(b, &(&known & &busy_blocks.hull())))
            })
        })
    })
}

/// The part of one dimension of the grid that one launch covers.
#[derive(Clone)]
struct Piece {
    start: Linear,
    count: Linear,
}

/// Covers a grid of any size with launches that are within the hardware's limits.
fn in_pieces(
    b: &mut Builder,
    grid: &[Linear; 3],
    outer: &[Piece],
    launch: &mut dyn FnMut(&mut Builder, &[Piece]) -> Result<()>,
) -> Result<()> {
    let Some((size, most)) = grid.get(outer.len()).zip(MOST_BLOCKS.get(outer.len())) else { return launch(b, outer) };
    b.repeat((&0.into(), &(size + -1)), *most, |b, start| {
        let count = b.min(&(size - &start), &(*most).into());
        in_pieces(b, grid, &[outer, &[Piece { start, count }]].concat(), launch)
    })
}

fn id_within(b: &mut Builder, id: Value, count: &Linear) -> Linear {
    b.greatest.insert(id, count.as_constant().map_or(i64::MAX, |count| count - 1));
    if count.as_constant() == Some(1) { 0.into() } else { Linear::of(id) }
}

/// An empty launch. Its buffers are the shared tiles, and then the register tiles and private temporaries, in order.
fn build(b: &mut Builder, homes: &Homes, plan: &Plan, pieces: &[Piece]) -> Result<Launch> {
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
    let grid = [0, 1, 2].map(|dim| b.value(&pieces[dim].count));
    let threads = [0, 1, 2].map(|dim| b.value(&plan.mapping.axes.get(dim).map_or(1, |axis| axis.threads).into()));
    let op = Launch::with_body(&mut b.rw, grid, threads, &workgroup, &private, |_, _| {});
    op.set_attr(&mut b.rw, "terrace.noalias", Attr::UNIT);
    if let Some(blocks) = plan.resident_blocks(homes.model) {
        let blocks = Attr::int(&b.rw, blocks, Type::I32);
        op.set_attr(&mut b.rw, "terrace.min_blocks", blocks);
    }
    Ok(op)
}

fn enter<'a>(b: &mut Builder, homes: &'a Homes, plan: &'a Plan, op: Launch) -> Block<'a> {
    let mut workgroup = op.workgroup_attributions(&b.rw).to_vec().into_iter();
    let mut private = op.private_attributions(&b.rw).to_vec().into_iter();
    let tiles = plan.tiles.iter().filter_map(|tile| match tile.storage {
        Storage::Registers { .. } => private.next(),
        Storage::Shared(_) => workgroup.next(),
    });
    let tiles = tiles.collect();
    let temporaries: FxHashMap<_, _> = plan.private.iter().copied().zip(private).collect();
    let ids = op.thread_ids(&b.rw);
    let axes = &plan.mapping.axes;
    let ids = ids.into_iter().zip(axes).map(|(id, axis)| id_within(b, id, &axis.threads.into())).collect_vec();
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
