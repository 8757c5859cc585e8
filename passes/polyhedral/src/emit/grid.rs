//! Launches a box of blocks of any size.

use itertools::Itertools;
use terrace_core::prelude::{Attr, Point, Type, Value};
use terrace_gpu::Launch;

use super::builder::Builder;
use super::linear::Linear;
use crate::isl::Result;
use crate::kernel::device::MOST_BLOCKS;

/// What each block of a launch has.
#[derive(Default)]
pub struct BlockShape {
    /// Along at most three axes.
    pub threads: Vec<i64>,
    /// The memref types of its buffers.
    pub workgroup: Vec<Type>,
    pub private: Vec<Type>,
    /// How many blocks should share a multiprocessor, if registers are to be held down for that.
    pub resident: Option<i64>,
}

/// What a thread sees of its launch.
pub struct Running {
    /// The coordinates of its block in the box.
    pub block: Vec<Linear>,
    pub thread: Vec<Linear>,
    pub workgroup: Vec<Value>,
    pub private: Vec<Value>,
}

/// The part of one dimension of the grid that one launch covers.
#[derive(Clone)]
struct Piece {
    start: Linear,
    count: Linear,
}

impl Builder<'_> {
    /// Runs `body` on each block of a box with these sizes, of which there may be any number; the first varies fastest.
    /// A box past the hardware's limits takes several launches, and an empty one none.
    pub fn launch(
        &mut self,
        counts: &[Linear],
        shape: &BlockShape,
        body: impl FnMut(&mut Self, Running) -> Result<()>,
    ) -> Result<()> {
        self.launch_sized(counts, &shape.threads.iter().map(|&count| count.into()).collect_vec(), false, shape, body)
    }

    /// Like [`launch`](Self::launch), with blocks whose size the host works out. They have no more `threads` in all
    /// than the shape has. If it `is_clustered`, the blocks along the first axis, at most 8, are a cluster.
    pub fn launch_sized(
        &mut self,
        counts: &[Linear],
        threads: &[Linear],
        is_clustered: bool,
        shape: &BlockShape,
        mut body: impl FnMut(&mut Self, Running) -> Result<()>,
    ) -> Result<()> {
        // The axes from the third on share the grid's z.
        let mut grid = [0, 1, 2].map(|dim| counts.get(dim).cloned().unwrap_or(1.into()));
        grid[2] = counts.iter().skip(3).fold(grid[2].clone(), |product, count| self.multiply(&product, count));
        self.in_pieces(&grid, &[], &mut |b, pieces| {
            let op = b.empty_launch(shape, threads, pieces, is_clustered);
            b.afresh(Point::Start(op.body(&b.rw).block(&b.rw)), |b| {
                let ids = op.block_ids(&b.rw).into_iter().zip(pieces);
                let ids = ids.map(|(id, piece)| &b.id_within(id, &piece.count) + &piece.start).collect_vec();
                let z = b.unravel(&ids[2], &counts.iter().skip(2).rev().cloned().collect_vec());
                let threads = op.thread_ids(&b.rw).into_iter().zip(threads);
                let running = Running {
                    block: ids[..2].iter().chain(z.iter().rev()).take(counts.len()).cloned().collect(),
                    thread: threads.map(|(id, count)| b.id_within(id, count)).collect(),
                    workgroup: op.workgroup_attributions(&b.rw).to_vec(),
                    private: op.private_attributions(&b.rw).to_vec(),
                };
                body(b, running)
            })
        })
    }

    fn in_pieces(
        &mut self,
        grid: &[Linear; 3],
        outer: &[Piece],
        launch: &mut dyn FnMut(&mut Self, &[Piece]) -> Result<()>,
    ) -> Result<()> {
        let Some((size, most)) = grid.get(outer.len()).zip(MOST_BLOCKS.get(outer.len())) else {
            return launch(self, outer);
        };
        self.repeat((&0.into(), &(size + -1)), *most, |b, start| {
            let count = b.min(&(size - &start), &(*most).into());
            b.in_pieces(grid, &[outer, &[Piece { start, count }]].concat(), launch)
        })
    }

    fn id_within(&mut self, id: Value, count: &Linear) -> Linear {
        self.greatest
            .insert(id, self.greatest_of(count).filter(|&count| count < i64::MAX).map_or(i64::MAX, |count| count - 1));
        if count.as_constant() == Some(1) { 0.into() } else { Linear::of(id) }
    }

    fn empty_launch(&mut self, shape: &BlockShape, threads: &[Linear], pieces: &[Piece], is_clustered: bool) -> Launch {
        let is_dynamic = threads.iter().any(|count| count.as_constant().is_none());
        let grid = [0, 1, 2].map(|dim| self.value(&pieces[dim].count));
        let threads = [0, 1, 2].map(|dim| self.value(threads.get(dim).unwrap_or(&1.into())));
        let one = self.value(&1.into());
        let cluster = is_clustered.then_some([grid[0], one, one]);
        let op = Launch::with_body(&mut self.rw, grid, threads, cluster, &shape.workgroup, &shape.private, |_, _| {});
        op.set_attr(&mut self.rw, "terrace.noalias", Attr::UNIT);
        if let Some(blocks) = shape.resident {
            let blocks = Attr::int(&self.rw, blocks, Type::I32);
            op.set_attr(&mut self.rw, "terrace.min_blocks", blocks);
        }
        if is_dynamic {
            let most = Attr::int(&self.rw, shape.threads.iter().product(), Type::I32);
            op.set_attr(&mut self.rw, "terrace.max_threads", most);
        }
        op
    }
}
