//! The boxes of the regions, and how the blocks share out their points.

use itertools::Itertools;

use super::shape::{Shape, sector_points};
use super::words::FAR;
use super::{Sweeps, X, Y, Z, axes, lift};
use crate::emit::linear::Linear;
use crate::emit::spans::Span;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Formula, Result};

/// The numbers of waves of blocks that are tried.
const WAVES: [i64; 6] = [1, 2, 3, 4, 5, 6];

pub type Bounds = [Span; 3];

pub struct Grid {
    /// One for each region. All spans of an empty one are empty.
    pub regions: Vec<Bounds>,
    pub hull: Bounds,
    /// The length of each axis whose ends are neighbours.
    pub wraps: [Option<Linear>; 3],
    /// The blocks along each axis, and the rows that each has along Z.
    pub blocks: [Linear; 3],
    pub rows: Linear,
}

pub fn divide_up(b: &mut Builder, dividend: &Linear, divisor: &Linear) -> Linear {
    b.divide(&(&(dividend + divisor) + -1), divisor)
}

impl Grid {
    pub fn new(b: &mut Builder, sweeps: &Sweeps, shape: &Shape, steps: &Linear) -> Result<Self> {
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
        let lengths = stencil.wraps.iter().map(|length| length.as_ref().map(|length| b.term(length)).transpose());
        let wraps = lift(&lengths.collect::<Result<Vec<_>>>()?, None);
        let mut hull = [Z, Y, X].map(|axis| match &wraps[axis] {
            Some(length) => Span { first: 0.into(), end: length.clone() },
            None => hull(b, sweeps, &regions, axis),
        });
        let sector = sector_points(sweeps);
        hull[X].first = &b.divide(&hull[X].first, &sector.into()) * sector;

        // The tiles at the ends need no halo on their outer sides, unless those meet.
        let [tiles_y, tiles_x] = [Y, X].map(|axis| {
            let saved = if wraps[axis].is_some() { 0 } else { shape.tile()[axis] - shape.useful()[axis] };
            let inner = &(&hull[axis].end - &hull[axis].first) + -saved;
            let tiles = divide_up(b, &inner, &shape.useful()[axis].into());
            b.max(&tiles, &1.into())
        });
        let (length, tiles) = (&hull[Z].end - &hull[Z].first, b.multiply(&tiles_y, &tiles_x));
        let rows = if sweeps.rank() == 1 { 1.into() } else { rows_of_a_block(b, shape, &length, &tiles) };
        let blocks = [divide_up(b, &length, &rows), tiles_y, tiles_x];
        Ok(Self { regions, hull, wraps, blocks, rows })
    }

    /// Whether blocks can run on it: no halo goes around more than once, and a word holds each length that wraps.
    pub fn is_usable(&self, b: &mut Builder, sweeps: &Sweeps, shape: &Shape) -> Result<Truth> {
        let mut all = b.formula(&sweeps.stencil.assumed, &Formula::always())?;
        for (axis, length) in self.wraps.iter().enumerate() {
            let Some(length) = length else { continue };
            for (low, high) in [(&shape.least_wrap(sweeps, axis).into(), length), (length, &(FAR / 2).into())] {
                let holds = b.compare(low, Comparison::AtMost, high);
                all = b.and(all, holds);
            }
        }
        Ok(all)
    }
}

/// The span, along one axis, of the points of all regions and of what they read.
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
