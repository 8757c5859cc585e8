//! Chooses how the points of a launch are dealt out.
//!
//! A *team* of threads shares a row, and a block has one team or several. Each thread has some columns of a few rows,
//! enough for the loads that it issues together to keep the memory bus busy.

use terrace_core::prelude::{Ir, Type};

use super::graph::{Graph, NodeId};
use super::group::Group;
use super::needs::{Needs, Widths, bytes};
use super::space::Level;
use super::stages::Stage;
use crate::kernel::Choices;
use crate::kernel::device::{MOST_THREADS, REGISTERS, SHARED_BYTES, VECTOR_BYTES, WARP};

/// The threads of a block, unless a row needs more.
pub const THREADS: i64 = 256;
/// The bytes that a thread has in flight. With 1024 threads on a multiprocessor that is twice what latency times
/// bandwidth calls for; blocks that stay to the end have half the threads, and twice the registers and the bytes.
pub const BYTES_IN_FLIGHT: i64 = 64;
pub const STAYING_THREADS: i64 = 512;
const MANY_REGISTERS: i64 = REGISTERS / STAYING_THREADS;
const MOST_POINTS: i64 = 32;
/// The length of a stretch of a scanned row is a multiple of this, so that launches of any shape cut it alike.
pub const SPAN: i64 = 16 * THREADS;
/// Of one array, that a thread has in flight while it fills shared memory.
const MOST_ACCESSES: i64 = 6;
/// Bounds the instructions of a thread's unrolled points.
const MOST_WORK: i64 = 1280;
/// A point with more work than this hides latency by itself.
const MUCH_WORK: i64 = 64;
/// Loads in flight need room in the first-level cache, which is what shared memory leaves of it.
const CACHE_BYTES: i64 = 32 << 10;
/// The most places of a side that is narrow.
pub const NARROW: i64 = i32::MAX as i64;
/// Successive bands use two sets of scratch cells in turn, which saves a barrier.
pub const TURNS: i64 = 2;
/// Left for the partial results of warps.
const SCRATCH_BYTES: i64 = 3 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A team has a whole row in its registers.
    Rows,
    /// A block goes through its row once for each pass, and keeps as much as fits in shared memory.
    LongRows,
    /// A block has some columns, and goes down them once for each pass.
    Columns,
    /// A team has one chunk of the columns.
    Chunks,
    /// A team goes through every so many chunks of a row.
    Strided,
    /// A block goes through a stretch of a row, and scans on from the partial results of the stretches before it.
    Spans,
    /// A block has a square, into which some loads are turned round through shared memory.
    Tiles,
    /// A thread has a rectangle of neighbours in the interior. The frame around that takes launches of its own.
    Patches,
    /// A team has one point of a lower level, and combines its partial results.
    Points,
}

/// How many threads share a row.
#[derive(Clone, Copy)]
pub enum Team {
    Of(i64),
    /// As many as the row needs, rounded up to a power of two or to whole warps, and at most these.
    UpTo(i64),
    Warps(i64),
}

impl Team {
    pub fn most(self) -> i64 {
        let (Self::Of(most) | Self::UpTo(most) | Self::Warps(most)) = self;
        most
    }
}

#[derive(Clone)]
pub struct Shape {
    pub layout: Layout,
    /// The columns of a thread, in runs of `vector` neighbours. The rows of the `wide` arrays are aligned for that.
    pub columns: i64,
    pub vector: i64,
    pub wide: Widths,
    pub rows: i64,
    /// Whether a side of several axes has few enough places for 32 bits to count them.
    pub is_narrow: bool,
    /// The most threads of a block.
    pub threads: i64,
    pub team: Team,
    /// The most blocks that share a row as a cluster, and the most columns that each of them takes.
    pub cluster: i64,
    pub share: i64,
    /// Whether there are only as many blocks as run at once, so that each keeps its columns' values and sums in
    /// registers for many rows.
    pub stays: bool,
    /// The loads that go through shared memory, and how many elements of each it has room for.
    pub shared: Vec<NodeId>,
    pub room: i64,
    /// How many chunks of a long row are loaded into it together.
    pub chunks_at_a_time: i64,
    pub shared_bytes: i64,
}

pub struct Dealer<'a> {
    pub ir: &'a Ir,
    pub choices: &'a Choices,
    pub group: &'a Group,
    pub has_interior: bool,
    /// The bytes that a thread should have in flight.
    pub bytes: i64,
    pub is_aligned: bool,
    pub is_narrow: bool,
}

/// The greatest power of two up to `wanted`, within the limits.
fn power_of_two(wanted: i64, least: i64, most: i64) -> i64 {
    (1 << wanted.clamp(1, most).ilog2()).max(least)
}

/// The most threads that can each have this many registers.
fn threads_with(registers: i64, most: i64) -> i64 {
    (REGISTERS / ((registers + 7) / 8 * 8) / THREADS * THREADS).clamp(THREADS, most)
}

impl Dealer<'_> {
    fn plain(&self, layout: Layout, needs: &Needs) -> Shape {
        let (vector, wide) = if self.is_aligned { (needs.vector, needs.wide.clone()) } else { (1, Widths::new()) };
        let (threads, team, shared) = (THREADS, Team::UpTo(THREADS), Vec::new());
        Shape {
            layout,
            columns: vector,
            vector,
            wide,
            rows: 1,
            is_narrow: self.is_narrow,
            threads,
            team,
            cluster: 1,
            share: 0,
            stays: false,
            shared,
            room: 0,
            chunks_at_a_time: 1,
            shared_bytes: 0,
        }
    }

    /// Halves a thread's points until their values fit in its registers.
    fn fit(&self, mut shape: Shape, needs: &Needs) -> Shape {
        while self.registers(&shape, needs) > MANY_REGISTERS && shape.rows * shape.columns > shape.vector {
            *if shape.rows > 1 { &mut shape.rows } else { &mut shape.columns } /= 2;
        }
        shape
    }

    /// An estimate that errs upwards, since a thread with too few spills.
    fn registers(&self, shape: &Shape, needs: &Needs) -> i64 {
        let (space, runs) = (&self.group.space, shape.columns / shape.vector);
        // Only along one axis, and with a known number of threads between them, do addresses differ by constants.
        let addresses = if space.columns.len() > 1 || matches!(shape.team, Team::UpTo(_)) { runs } else { 1 };
        let for_digits = |axes: usize| (axes as i64 - 1).max(0) * if shape.is_narrow { 1 } else { 2 };
        // The many tests of narrow accesses outnumber the predicates, and a loop keeps an address beside its counter.
        let for_tests = if shape.vector > 1 { 0 } else { 1 + 2 * i64::from(shape.stays && addresses > 1) };
        let of_run = for_digits(space.columns.len()) + for_tests + 5 * needs.scanned;
        // Of several addresses in a row, only some are needed at a time.
        let for_addresses =
            2 * needs.streams + (needs.streams + 1) * (addresses - 1) + for_digits(space.rows.len()) + 2;
        let of_row = needs.words * shape.columns + of_run * runs + for_addresses + needs.row_words;
        // The shuffles of several rows overlap.
        let of_rows = of_row * shape.rows + (shape.rows - 1) * needs.row_words / 2;
        // A later pass uses the values of the columns a few at a time, but `ptxas` starts narrow loads much earlier.
        let is_gradual = !shape.stays && needs.passes > 1 && shape.vector > 1;
        let column_values = needs.column_values * shape.columns / if is_gradual { 4 } else { 1 };
        of_rows + needs.column_sums * shape.columns + column_values + needs.overhead
    }

    /// How many points give a thread that many bytes to load.
    fn in_flight(&self, needs: &Needs, bytes: i64, least: i64) -> i64 {
        let wanted = if needs.work > MUCH_WORK { 1 } else { (bytes / needs.bytes).min(bytes / 2 / needs.words) };
        power_of_two(wanted, least, MOST_POINTS)
    }

    pub fn rows(&self, needs: &Needs) -> Shape {
        let (stays, has_passes) = (needs.column_sums > 0, needs.passes > 1);
        if stays && !has_passes {
            return Shape { layout: Layout::Rows, ..self.staying(needs, true, Team::Warps(THREADS)) };
        }
        let (wanted, most) = match (stays, has_passes) {
            (true, _) => (self.bytes / 2, STAYING_THREADS),
            (false, true) => ((self.bytes / needs.bytes).max(self.bytes / 4), MOST_THREADS),
            (false, false) => ((self.bytes / needs.bytes).max(self.bytes / 8), THREADS),
        };
        let plain = self.plain(Layout::Rows, needs);
        let columns = power_of_two(wanted.min(MOST_WORK / needs.work), plain.vector, MOST_POINTS);
        let shape = self.fit(Shape { columns, team: Team::Warps(most), stays, ..plain }, needs);
        let threads = threads_with(self.registers(&shape, needs), most);
        Shape { threads, team: Team::Warps(threads), ..shape }
    }

    /// A row for the registers of several blocks. Two of them share a multiprocessor if they can, so that one loads
    /// while the other waits for its cluster.
    pub fn cluster_rows(&self, needs: &Needs, cluster: i64) -> Shape {
        let alone = Shape { cluster, ..self.rows(needs) };
        let (columns, team) = (2 * alone.columns, Team::Warps(STAYING_THREADS));
        let halved = Shape { columns, threads: STAYING_THREADS, team, ..alone.clone() };
        let fits =
            columns <= MOST_POINTS.min(MOST_WORK / needs.work) && self.registers(&halved, needs) <= MANY_REGISTERS;
        if fits && alone.threads == MOST_THREADS && needs.column_values == 0 { halved } else { alone }
    }

    /// A short row is spread over part of a warp, whose threads then take several rows.
    pub fn short_rows(&self, needs: &Needs) -> Shape {
        let (long, length) = (self.rows(needs), self.group.space.count(Level::COLUMN));
        let wanted = length.map_or(long.columns, |length| (length / 8).max(long.columns / 4));
        let columns = power_of_two(wanted.min(long.columns / 2), long.vector, MOST_POINTS);
        let rows = long.rows * long.columns / columns;
        self.fit(Shape { columns, rows, threads: THREADS, team: Team::UpTo(WARP), ..long }, needs)
    }

    pub fn long_rows(&self, needs: &Needs) -> Shape {
        let plain = self.plain(Layout::LongRows, needs);
        let columns = power_of_two((self.bytes / needs.bytes).min(MOST_WORK / needs.work), plain.vector, 16);
        let shape = self.fit(Shape { columns, team: Team::Of(MOST_THREADS), ..plain }, needs);
        // A scan has nothing to keep, and waits at each chunk, so it needs several blocks on a multiprocessor.
        let most = if needs.passes > 1 { MOST_THREADS } else { THREADS };
        let threads = threads_with(self.registers(&shape, needs) + needs.column_values * shape.columns, most);
        let kept: i64 = needs.reread.iter().map(|&id| bytes(self.group.graph.nodes[id].ty, self.ir)).sum();
        let budget =
            self.choices.shared_bytes.min(self.choices.device.block_shared_bytes - CACHE_BYTES) - SCRATCH_BYTES;
        let chunk = threads * shape.columns;
        let needed = self.group.space.count(Level::COLUMN).map_or(i64::MAX, |length| (length - 1) / chunk + 1);
        let fitting = (budget / (kept.max(1) * chunk)).min(needed);
        let wanted =
            (self.bytes * MOST_THREADS / (kept.max(1) * chunk)).min(MOST_ACCESSES * shape.vector / shape.columns);
        let chunks_at_a_time = (1..=wanted).rfind(|count| fitting % count <= fitting / 8).unwrap_or(1);
        let room = fitting / chunks_at_a_time * chunks_at_a_time * chunk;
        let shared = needs.reread.iter().copied().filter(|_| room > 0).collect();
        Shape { threads, team: Team::Of(threads), shared, room, chunks_at_a_time, ..shape }
    }

    pub fn columns(&self, needs: &Needs) -> Shape {
        // Later passes find their columns in the caches if these are few, which takes more teams to share the rows.
        let team = if needs.passes > 1 { Team::UpTo(THREADS) } else { Team::Of(THREADS) };
        Shape { layout: Layout::Columns, ..self.staying(needs, false, team) }
    }

    /// For one pass that has sums or values for each column.
    fn staying(&self, needs: &Needs, reduces_rows: bool, team: Team) -> Shape {
        // Each chunk of a row costs a reduction, and each column of a block a partial result.
        let plain = self.plain(Layout::Chunks, needs);
        let points = self.in_flight(needs, 2 * self.bytes, plain.vector);
        let wanted = if reduces_rows { 32 / (needs.column_sums + needs.column_values).max(1) } else { points / 8 };
        let columns = power_of_two(wanted, plain.vector, points.min(16));
        self.fit(Shape { columns, rows: points / columns, team, stays: true, ..plain }, needs)
    }

    /// For a launch that needs no row or column to be within one block.
    pub fn split(&self, stage: &Stage, needs: &Needs, team: Team) -> Shape {
        let Group { graph, space, .. } = self.group;
        let team = if space.rows.is_empty() { Team::Of(THREADS) } else { team };
        if stage.level != Level::ELEMENT {
            let team = if stage.level == Level::SCALAR { Team::Of(THREADS) } else { Team::UpTo(THREADS) };
            Shape { team, ..self.plain(Layout::Points, needs) }
        } else if !stage.scans.is_empty() || stage.starts.iter().any(|&id| graph.is_scanned(id)) {
            let plain = self.plain(Layout::Spans, needs);
            let columns = self.in_flight(needs, self.bytes, plain.vector).min(SPAN / THREADS);
            self.fit(Shape { columns, team: Team::Of(THREADS), ..plain }, needs)
        } else if self.has_interior {
            let rows = if space.rows.is_empty() { 1 } else { power_of_two(MOST_WORK / needs.work, 2, 4) };
            let (vector, team) = (needs.vector.min(4), if space.rows.is_empty() { team } else { Team::UpTo(WARP) });
            Shape { columns: vector, vector, rows, team, ..self.plain(Layout::Patches, needs) }
        } else if let Some(tiles) = self.tiles(needs) {
            tiles
        } else if needs.column_sums > 0 || needs.column_values > 0 && !stage.starts.is_empty() {
            self.staying(needs, stage.starts.iter().any(|&id| graph.reductions[id].to == Level::ROW), team)
        } else {
            let plain = self.plain(if stage.starts.is_empty() { Layout::Chunks } else { Layout::Strided }, needs);
            let points = self.in_flight(needs, self.bytes, plain.vector).min(16);
            // Several rows share the values of their columns.
            let columns = if needs.column_values > 0 { plain.vector.max(points / 4) } else { points };
            self.fit(Shape { columns, rows: points / columns, team, ..plain }, needs)
        }
    }

    fn tiles(&self, needs: &Needs) -> Option<Shape> {
        let sizes = needs.turned.iter().map(|&id| bytes(self.group.graph.nodes[id].ty, self.ir));
        let side = if sizes.clone().max()? > 4 || needs.bytes > 12 || needs.work > MUCH_WORK { 32 } else { 64 };
        let (plain, room) = (self.plain(Layout::Tiles, needs), side * (side + 3) + 4);
        let vector = plain.vector.min(side * side / THREADS).min(8);
        let columns = vector.max(side / 16);
        let (team, rows, stays) = (Team::Of(side / columns), side * side / (THREADS * columns), needs.column_sums > 0);
        let shape = Shape { columns, vector, rows, team, stays, shared: needs.turned.clone(), room, ..plain };
        (sizes.sum::<i64>() * room <= SHARED_BYTES * 3 / 4).then_some(shape)
    }
}

impl Shape {
    /// How many elements of this size one access takes, in a buffer that has them side by side.
    pub fn width(&self, bytes: i64) -> i64 {
        self.vector.min(VECTOR_BYTES / bytes)
    }

    /// The buffers in shared memory, with their sizes and types: one for each part of each of the stage's reductions,
    /// indexed by a turn, a point of a thread, and a warp, a thread or a team of the cluster, and then one for each shared load.
    pub fn buffers(&self, graph: &Graph, stage: &Stage) -> Vec<(Vec<i64>, Type)> {
        let scratch = stage.reductions().flat_map(|id| {
            let sizes = match (stage.level, graph.reductions[id].to, self.team) {
                (Level::ELEMENT, Level::COLUMN, Team::Of(THREADS..)) => vec![1, 1, 1],
                (Level::ELEMENT, Level::COLUMN, _) => vec![1, self.columns, THREADS],
                (_, to, _) => {
                    let for_peers =
                        if to == Level::ROW && self.cluster > 1 { self.cluster * THREADS / WARP } else { 0 };
                    vec![TURNS + i64::from(stage.scans.contains(&id)), self.rows, self.threads / WARP + for_peers]
                }
            };
            graph.parts(id).into_iter().map(move |ty| (sizes.clone(), ty))
        });
        scratch.chain(self.shared.iter().map(|&id| (vec![self.room], graph.nodes[id].ty))).collect()
    }

    /// With the size of those buffers filled in.
    pub fn measured(self, ir: &Ir, graph: &Graph, stage: &Stage) -> Self {
        let size = |(sizes, ty): (Vec<i64>, Type)| (sizes.iter().product::<i64>() * bytes(ty, ir) + 15) / 16 * 16;
        Self { shared_bytes: self.buffers(graph, stage).into_iter().map(size).sum(), ..self }
    }

    /// For the frame around the patches.
    pub fn frame(&self) -> Self {
        let (layout, wide, team) = (Layout::Chunks, Widths::new(), Team::UpTo(THREADS));
        Self { layout, columns: 1, vector: 1, wide, rows: 1, team, ..self.clone() }
    }
}
