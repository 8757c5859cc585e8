//! What the host works out from the sizes: the threads of a team, and the blocks of a grid.

use itertools::{Itertools, izip};

use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::isl::{Comparison, Result, Var};
use crate::kernel::device::{Device, WARP};
use crate::streaming::graph::Graph;
use crate::streaming::shape::{Layout, SPAN, STAYING_THREADS, Shape, THREADS, Team};
use crate::streaming::space::{Axis, Level, Space};
use crate::streaming::stages::Stage;

/// With this many blocks for each multiprocessor, the last ones to run leave it idle for no time to speak of.
const MANY_BLOCKS: i64 = 64;
/// The partial results that a thread loads at a time.
pub const PARTIALS_IN_FLIGHT: i64 = 8;

#[derive(Clone)]
pub struct Range {
    pub var: Var,
    pub first: Linear,
    /// Never negative.
    pub extent: Linear,
}

/// The box of points that a launch covers.
#[derive(Clone)]
pub struct Bounds {
    pub rows: Vec<Range>,
    pub columns: Vec<Range>,
}

impl Bounds {
    pub fn of(b: &mut Builder, space: &Space) -> Result<Self> {
        let mut range = |axis: &Axis| -> Result<_> {
            let (first, extent) = (b.term(&axis.first)?, b.term(&(&axis.end - &axis.first))?);
            Ok(Range { var: axis.var, first, extent: b.max(&extent, &0.into()) })
        };
        let rows = space.rows.iter().map(&mut range).try_collect()?;
        Ok(Self { rows, columns: space.columns.iter().map(range).try_collect()? })
    }

    pub fn ranges(&self, level: Level) -> impl Iterator<Item = &Range> {
        self.rows.iter().filter(move |_| level.rows).chain(self.columns.iter().filter(move |_| level.columns))
    }

    pub fn count(&self, b: &mut Builder, level: Level) -> Linear {
        b.product(self.ranges(level).map(|range| &range.extent))
    }

    fn with(&self, mut ranges: Vec<Range>) -> Self {
        let columns = ranges.split_off(self.rows.len());
        Self { rows: ranges, columns }
    }

    /// The part within the margins that whole, aligned patches cover.
    pub fn interior(&self, b: &mut Builder, margins: &[i64], shape: &Shape) -> Self {
        let is_last = |side: &[Range], range: &Range| side.last().is_some_and(|last| last.var == range.var);
        let inner = self.ranges(Level::ELEMENT).zip(margins).map(|(range, &margin)| {
            let vector = if is_last(&self.columns, range) { shape.columns } else { 1 };
            let unit = if is_last(&self.rows, range) { shape.rows } else { vector };
            let skipped = margin + (-range.first.constant - margin).rem_euclid(vector);
            let rest = b.max(&(&range.extent + -(skipped + margin)), &0.into());
            let extent = &b.divide(&rest, &unit.into()) * unit;
            Range { var: range.var, first: &range.first + skipped, extent }
        });
        self.with(inner.collect())
    }

    /// Runs `body` on boxes that together are this one without `inner`.
    pub fn for_each_slab(
        &self,
        b: &mut Builder,
        inner: &Self,
        body: impl FnOnce(&mut Builder, &Self) -> Result<()>,
    ) -> Result<()> {
        let [outer, inner] = [self, inner].map(|bounds| bounds.ranges(Level::ELEMENT).cloned().collect_vec());
        let mut slabs = Vec::new();
        for (axis, whole, part) in izip!(0.., &outer, &inner) {
            let before = b.min(&(&part.first - &whole.first), &whole.extent);
            let end = &before + &part.extent;
            for (skipped, extent) in [(0.into(), before), (end.clone(), &whole.extent - &end)] {
                let own = Range { var: whole.var, first: &whole.first + &skipped, extent };
                if own.extent != 0.into() {
                    slabs.push([&inner[..axis], &[own], &outer[axis + 1..]].concat());
                }
            }
        }
        // A loop, so that there is one kernel for all of them.
        b.repeat((&0.into(), &(slabs.len() as i64 - 1).into()), 1, |b, index| {
            let mut ranges = slabs[0].clone();
            for (number, slab) in (0..).zip(&slabs).skip(1) {
                let is_this = b.compare(&index, Comparison::Equal, &number.into());
                for (range, own) in ranges.iter_mut().zip(slab) {
                    range.first = b.select(is_this, &own.first, &range.first);
                    range.extent = b.select(is_this, &own.extent, &range.extent);
                }
            }
            body(b, &self.with(ranges))
        })
    }
}

pub struct Geometry {
    /// The threads of a team: a power of two, or whole warps. A block is whole warps.
    pub team: Linear,
    pub teams: Linear,
    /// How many times a block's points go into the columns, and into the rows.
    pub chunks: Linear,
    pub bands: Linear,
    /// The blocks of the grid along each. They take turns if they are fewer.
    pub across: Linear,
    pub down: Linear,
    pub takes_turns_down: bool,
    /// The chunks in a stretch of [`Layout::Spans`].
    pub span: Linear,
}

impl Geometry {
    /// `partials` has the number of partial results of each reduction that the stage finishes.
    pub fn new(
        b: &mut Builder,
        device: &Device,
        graph: &Graph,
        (stage, shape): (&Stage, &Shape),
        bounds: &Bounds,
        partials: &[Linear],
    ) -> Self {
        let (rows, columns) = match shape.layout {
            Layout::Points => {
                (bounds.count(b, stage.level), partials.iter().fold(1.into(), |most, own| b.max(&most, own)))
            }
            _ => (bounds.count(b, Level::ROW), bounds.count(b, Level::COLUMN)),
        };
        let (cluster, share) = if shape.cluster > 1 {
            let wanted = ceiling(b, &columns, &shape.share.into());
            let cluster = power_of_two(b, &wanted, shape.cluster);
            (cluster.clone(), ceiling(b, &columns, &cluster))
        } else {
            (1.into(), columns.clone())
        };
        let team = team(b, shape, &rows, &share);
        let fitting = b.divide(&THREADS.into(), &team);
        let teams = b.max(&fitting, &1.into());
        let (team, teams) = (b.bounded(&team, shape.team.most()), b.bounded(&teams, THREADS));
        let (chunks, bands) =
            (ceiling(b, &columns, &(&team * shape.columns)), ceiling(b, &rows, &(&teams * shape.rows)));

        let many = Linear::from(device.multiprocessors * MANY_BLOCKS);
        let mut span = Linear::from(1);
        let across = match shape.layout {
            Layout::Spans => {
                // Few enough for a block to load the partial results of all in one go.
                let wanted = ceiling(b, &(THREADS * PARTIALS_IN_FLIGHT).into(), &rows);
                let units = ceiling(b, &columns, &(&wanted * SPAN));
                span = &units * (SPAN / (THREADS * shape.columns));
                ceiling(b, &chunks, &span)
            }
            Layout::Rows => cluster,
            Layout::LongRows | Layout::Points => 1.into(),
            Layout::Columns | Layout::Chunks | Layout::Tiles | Layout::Patches => chunks.clone(),
            Layout::Strided => {
                let wanted = ceiling(b, &many, &bands);
                b.min(&chunks, &wanted)
            }
        };
        let has_totals = stage.starts.iter().any(|&id| graph.reductions[id].to == Level::SCALAR);
        let blocks = if shape.stays {
            let threads = b.multiply(&team, &teams);
            let resident = b.divide(&shape.threads.max(STAYING_THREADS).into(), &threads);
            // Multiprocessors come in pairs, and what a group has left over after whole clusters stays idle.
            let spare = if shape.cluster > 1 { b.max(&(&across + -2), &0.into()) } else { 0.into() };
            let wave = b.multiply(&resident, &(&(&spare * -device.cluster_groups) + device.multiprocessors));
            // Where the chunks alone nearly fill the device, several waves leave less of it idle than one.
            let is_wide = b.compare(&(device.multiprocessors / 4).into(), Comparison::Below, &across);
            Some(b.select(is_wide, &(&wave * 8), &wave))
        } else {
            (has_totals && bands.as_constant().is_none_or(|bands| bands > 1)).then_some(many)
        };
        let down = blocks.as_ref().map_or(bands.clone(), |blocks| {
            let busy = b.max(&across, &1.into());
            let share = b.divide(blocks, &busy);
            // A block's partial results for its columns must be few beside the rows that it has read.
            let worthwhile = if shape.stays { ceiling(b, &bands, &4.into()) } else { bands.clone() };
            let share = b.max(&share, &1.into());
            b.min(&share, &worthwhile)
        });
        // Results for the columns are due even if there are no rows.
        let down = if shape.layout == Layout::Columns { 1.into() } else { down };
        Self { team, teams, chunks, bands, across, down, takes_turns_down: blocks.is_some(), span }
    }

    /// How many blocks have a share in each result at this level.
    pub fn partials(&self, b: &mut Builder, level: Level) -> Linear {
        match level {
            Level::ROW => self.across.clone(),
            Level::COLUMN => self.down.clone(),
            _ => b.multiply(&self.across, &self.down),
        }
    }
}

fn team(b: &mut Builder, shape: &Shape, rows: &Linear, columns: &Linear) -> Linear {
    match shape.team {
        Team::Of(threads) => threads.into(),
        Team::Warps(_) => {
            let warps = ceiling(b, columns, &(WARP * shape.columns).into());
            &b.max(&warps, &1.into()) * WARP
        }
        Team::UpTo(most) if shape.layout == Layout::Points => {
            // With many points, a warp takes several, whose partial results are neighbours.
            let wanted = ceiling(b, columns, &PARTIALS_IN_FLIGHT.into());
            let are_many = b.compare(&THREADS.into(), Comparison::Below, rows);
            let limit = b.select(are_many, &8.into(), &most.into());
            let wanted = b.min(&wanted, &limit);
            power_of_two(b, &wanted, most)
        }
        Team::UpTo(most) if shape.layout == Layout::Columns => {
            // A team keeps enough threads to read a cache line or so of a row.
            let wanted = ceiling(b, rows, &shape.rows.into());
            let teams = power_of_two(b, &wanted, if shape.vector > 1 { 32 } else { 16 });
            b.divide(&most.into(), &teams)
        }
        Team::UpTo(most) => {
            // A few threads share even a short row, so that an access of theirs fills a sector.
            let (needed, sectors) = (ceiling(b, columns, &shape.columns.into()), ceiling(b, columns, &8.into()));
            let few = b.min(&sectors, &4.into());
            let wanted = b.max(&needed, &few);
            power_of_two(b, &wanted, most)
        }
    }
}

/// The quotient rounded up. A divisor of zero counts as one.
fn ceiling(b: &mut Builder, dividend: &Linear, divisor: &Linear) -> Linear {
    let divisor = b.max(divisor, &1.into());
    b.divide(&(&(dividend + &divisor) + -1), &divisor)
}

/// The least power of two that is at least `wanted`, or else `most`.
fn power_of_two(b: &mut Builder, wanted: &Linear, most: i64) -> Linear {
    (0..most.ilog2()).fold(1.into(), |so_far, bit| {
        let is_short = b.compare(&(1 << bit).into(), Comparison::Below, wanted);
        b.select(is_short, &(2 << bit).into(), &so_far)
    })
}
