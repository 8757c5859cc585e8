//! The host's side: the boxes of the regions, the grid of blocks, and a launch for each pass.

use itertools::Itertools;

use super::block::Block;
use super::routes::{Place, Route};
use super::shape::{Shape, sector_points};
use super::words::FAR;
use super::{Sweeps, X, Y, Z, axes, lift};
use crate::emit::linear::Linear;
use crate::emit::spans::Span;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Result};

/// The numbers of waves of blocks that are tried.
const WAVES: [i64; 6] = [1, 2, 3, 4, 5, 6];

pub type Bounds = [Span; 3];

/// How the blocks share out the points that the stencil touches.
pub struct Grid {
    /// One for each region. All spans of an empty one are empty.
    pub regions: Vec<Bounds>,
    pub hull: Bounds,
    /// The blocks along each axis, and the rows that each has along Z.
    pub blocks: [Linear; 3],
    pub rows: Linear,
}

/// What one launch does.
pub struct Pass {
    /// The time of its first step, and how many it has: from none to the depth.
    pub time: Linear,
    pub steps: Linear,
    pub is_first: Truth,
    /// Whether it has some of the last period's steps, and so stores the derived fields.
    pub is_final: Truth,
    /// For each field that is in memory.
    pub sources: Vec<Option<Place>>,
    pub targets: Vec<Option<Place>>,
}

pub fn emit(b: &mut Builder, homes: &Homes, sweeps: &Sweeps, shape: &Shape) -> Result<()> {
    let stencil = &sweeps.stencil;
    b.rw.loc = stencil.stages[0].statement.accesses[0].loc;
    let times = b.span(std::slice::from_ref(&stencil.times), stencil.time, &[])?;
    let steps = &times.end - &times.first;
    let runs = b.compare(&0.into(), Comparison::Below, &steps);
    b.when(runs, |b| {
        let grid = Grid::new(b, sweeps, shape, &steps)?;
        let needed = b.divide(&(&steps + (shape.depth - 1)), &shape.depth.into());
        let passes = b.max(&needed, &2.into());
        let is_even = is_even(b, &passes);
        let mut routes: Vec<_> = stencil.fields.iter().map(|_| None).collect();
        sweeps
            .arrays()
            .for_each(|field| routes[field] = Some(Route::new(b, homes, (sweeps, shape), field, &grid, is_even)));

        b.repeat((&0.into(), &(&passes + -1)), 1, |b, pass| {
            let done = &pass * shape.depth;
            let left = b.max(&(&steps - &done), &0.into());
            let ends = routes.iter().map(|route| route.as_ref().map(|route| route.ends(b, &pass, &passes)).unzip());
            let (sources, targets) = ends.unzip();
            let pass = Pass {
                time: &times.first + &done,
                steps: b.min(&left, &shape.depth.into()),
                is_first: b.compare(&pass, Comparison::Equal, &0.into()),
                is_final: b.compare(&left, Comparison::Below, &(shape.depth + sweeps.period()).into()),
                sources,
                targets,
            };
            Block::launch(b, homes, sweeps, shape, &grid, &pass)
        })?;
        for buffer in routes.iter().flatten().flat_map(|route| &route.allocated) {
            terrace_gpu::Dealloc::build(&mut b.rw, &[], *buffer, None);
        }
        Ok(())
    })
}

pub fn is_even(b: &mut Builder, count: &Linear) -> Truth {
    let rest = b.modulo(count, &2.into());
    b.compare(&rest, Comparison::Equal, &0.into())
}

pub fn divide_up(b: &mut Builder, dividend: &Linear, divisor: &Linear) -> Linear {
    b.divide(&(&(dividend + divisor) + -1), divisor)
}

impl Grid {
    fn new(b: &mut Builder, sweeps: &Sweeps, shape: &Shape, steps: &Linear) -> Result<Self> {
        let stencil = &sweeps.stencil;
        let mut regions = Vec::new();
        for region in &stencil.regions {
            let runs = match region.phase {
                0 => Truth::Known(true),
                phase => b.compare(&(phase as i64).into(), Comparison::Below, steps),
            };
            let mut spans = Vec::new();
            for &var in &stencil.grid {
                let Span { first, end } = b.span(std::slice::from_ref(&region.points), var, &stencil.grid)?;
                spans.push(Span { end: b.select(runs, &end, &first), first });
            }
            regions.push(lift(&spans, Span { first: 0.into(), end: 1.into() }));
        }
        let mut hull = [Z, Y, X].map(|axis| hull(b, sweeps, &regions, axis));
        let sector = sector_points(sweeps);
        hull[X].first = &b.divide(&hull[X].first, &sector.into()) * sector;

        // The tiles at the ends need no halo on their outer sides.
        let [tiles_y, tiles_x] = [Y, X].map(|axis| {
            let inner = &(&hull[axis].end - &hull[axis].first) + (shape.useful()[axis] - shape.tile()[axis]);
            let tiles = divide_up(b, &inner, &shape.useful()[axis].into());
            b.max(&tiles, &1.into())
        });
        let (length, tiles) = (&hull[Z].end - &hull[Z].first, b.multiply(&tiles_y, &tiles_x));
        let rows = if sweeps.rank() == 1 { 1.into() } else { rows_of_a_block(b, shape, &length, &tiles) };
        let blocks = [divide_up(b, &length, &rows), tiles_y, tiles_x];
        Ok(Self { regions, hull, blocks, rows })
    }
}

/// The span, along one axis, of the points of all regions and of what they read. Some region has points.
fn hull(b: &mut Builder, sweeps: &Sweeps, regions: &[Bounds], axis: usize) -> Span {
    if !axes(sweeps.rank()).contains(&axis) {
        return Span { first: 0.into(), end: 1.into() };
    }
    let mut all = Span { first: (i64::MAX / 2).into(), end: 0.into() };
    for (region, bounds) in regions.iter().enumerate() {
        let cases =
            sweeps.stencil.stages.iter().flat_map(|stage| stage.reads()).filter(|(_, case)| case.region == region);
        let offsets = cases.map(|(_, case)| lift(&case.offset, 0)[axis]).chain([0]);
        let (Span { first, end }, (least, most)) = (&bounds[axis], offsets.minmax().into_option().unwrap_or_default());
        let has_points = b.compare(first, Comparison::Below, end);
        let (first, end) = (b.min(&all.first, &(first + least)), b.max(&all.end, &(end + most)));
        all = Span { first: b.select(has_points, &first, &all.first), end: b.select(has_points, &end, &all.end) };
    }
    // With fewer steps than a period, the regions that have points may all be in phases that do not run.
    Span { first: b.min(&all.first, &all.end), end: all.end }
}

/// Cuts the stream so that the blocks fill whole waves. More waves even out the blocks, and fewer repeat less.
fn rows_of_a_block(b: &mut Builder, shape: &Shape, length: &Linear, tiles: &Linear) -> Linear {
    let extra = shape.extra_iterations();
    let (mut best, mut least) = (Linear::from(1), Linear::from(i64::MAX / 2));
    for waves in WAVES {
        let pieces = b.divide(&(waves * shape.wave).into(), tiles);
        let pieces = b.max(&pieces, &1.into());
        let rows = divide_up(b, length, &pieces);
        let rows = b.max(&rows, &shape.least_rows().into());
        let rows = b.min(&rows, &(FAR / 2).into());
        let pieces = divide_up(b, length, &rows);
        let blocks = b.multiply(&pieces, tiles);
        // The slowest block of the last wave is taken to need a quarter more.
        let quarters = &(&divide_up(b, &blocks, &shape.wave.into()) * 4) + 1;
        let time = b.multiply(&quarters, &(&rows + extra));
        let is_better = b.compare(&time, Comparison::Below, &least);
        (best, least) = (b.select(is_better, &rows, &best), b.min(&time, &least));
    }
    best
}
