//! The cells that a tile copies in and out.
//!
//! It copies in only what it reads before writing, and out only what it writes. So each copy stands for an access of
//! the program, and the waits that order the tiles order their copies.

use itertools::{Itertools, izip};

use super::Recurrence;
use super::cells::{Use, Window};
use super::emit::Tile;
use crate::emit::{Builder, Homes};
use crate::isl::{Extent, Formula, Result, Term, Var};
use crate::model::{Access, ArrayId};
use crate::wavefront::copies::{Copy, Mover, Way, inside};

pub struct Traffic(Vec<WindowTraffic>);

pub struct WindowTraffic {
    /// Whether any tile writes the array.
    pub is_shared_with_other_tiles: bool,
    array: ArrayId,
    cell: Vec<Var>,
    subscripts: Vec<Option<Term>>,
    offset: Term,
    /// The box that the first write, or else the first read, covers, and then slabs around it.
    regions: Vec<Vec<Extent>>,
    fill: Formula,
    drain: Formula,
}

/// An access to a window.
struct Touch<'a> {
    access: &'a Access,
    /// Its statement, and its place there.
    order: (usize, usize),
    offset: &'a Vec<i64>,
    /// The pairs of a point of the tile and the cell that it touches.
    pairs: Formula,
}

impl Traffic {
    pub fn of(plan: &Recurrence, b: &mut Builder, homes: &Homes, tile: &Tile) -> Result<Self> {
        let windows = (0..plan.cells.windows.len()).map(|window| WindowTraffic::of(plan, window, b, homes, tile));
        Ok(Self(windows.try_collect()?))
    }

    pub fn copy(
        &self,
        b: &mut Builder,
        mover: &Mover,
        way: Way,
        known: &Formula,
        is_due: impl Fn(&WindowTraffic) -> bool,
    ) -> Result<()> {
        for (window, &buffer) in self.0.iter().zip(&mover.task.shared).filter(|(window, _)| is_due(window)) {
            let WindowTraffic { array, cell, subscripts, offset, .. } = window;
            let wanted = if way == Way::Out { &window.drain } else { &window.fill };
            for region in &window.regions {
                mover.copy(b, &Copy { array: *array, cell, region, wanted, subscripts, buffer, offset }, way, known)?;
            }
        }
        Ok(())
    }
}

impl WindowTraffic {
    fn of(plan: &Recurrence, number: usize, b: &mut Builder, homes: &Homes, tile: &Tile) -> Result<Self> {
        let (window, layout) = (&plan.cells.windows[number], &plan.tiling.layouts[number]);
        let (point, tiled) = (&plan.coordinates, &plan.coordinates[plan.untiled..]);
        let cell = Var::many(window.moves.len());
        let cells = cell.iter().map(|&var| Term::from(var)).collect_vec();
        let at_start = izip!(point, &tile.start).map(|(&coordinate, &start)| (coordinate, start.into())).collect_vec();
        let subscripts = izip!(&window.origin, &window.basis)
            .map(|(origin, row)| &origin.substitute(&at_start) + &combination(row, &cells))
            .collect_vec();

        let local = izip!(tiled, &tile.start[plan.untiled..]).map(|(&u, &start)| &Term::from(u) - &start.into());
        let (local, in_tile, mut touches) = (local.collect_vec(), inside(point, &tile.extents), Vec::new());
        for (index, (statement, uses)) in izip!(&plan.statements, &plan.cells.uses).enumerate() {
            for (position, (access, used)) in izip!(&statement.accesses, uses).enumerate() {
                let Use::Cell { window: of, offset } = used else { continue };
                if *of == number {
                    let place = izip!(&window.moves, offset).map(|(row, &by)| &combination(row, &local) + by);
                    let pairs = &(&statement.domain & &in_tile) & &Formula::binding(&cell, &place.collect_vec());
                    touches.push(Touch { access, order: (index, position), offset, pairs });
                }
            }
        }
        let writes = touches.iter().filter(|touch| touch.access.writes);
        let mut drain = Formula::any(writes.clone().map(|touch| touch.pairs.exists(point)));
        let mut fill = live_in(&touches, point, &plan.coordinates[..plan.untiled]);
        if window.is_uncertain {
            for (dim, subscript) in subscripts.iter().enumerate() {
                let size = b.size(homes.memref(window.array), dim);
                let exists = &Term::from(0).at_most(subscript) & &subscript.below(&b.named(&size));
                (fill, drain) = (&fill & &exists, &drain & &exists);
            }
        }
        let core = writes.chain(&touches).take(1).map(|touch| touch.offset.clone()).collect_vec();
        Ok(Self {
            is_shared_with_other_tiles: plan.cells.windows.iter().any(|w| w.array == window.array && w.is_written),
            array: window.array,
            subscripts: subscripts.into_iter().map(Some).collect(),
            offset: &combination(&layout.strides, &cells) + layout.base,
            regions: regions(window, &plan.tiling.tile, &core),
            cell,
            fill,
            drain,
        })
    }
}

fn combination(factors: &[i64], terms: &[Term]) -> Term {
    factors.iter().zip(terms).fold(0.into(), |sum, (&factor, term)| &sum + &(term * factor))
}

/// The cells that the tile may read before it has written them. A write that may not happen keeps the old value, and so
/// reads it.
fn live_in(touches: &[Touch], point: &[Var], untiled: &[Var]) -> Formula {
    let tiled = &point[untiled.len()..];
    let earlier = Var::many(tiled.len());
    let renamed = izip!(tiled, &earlier).map(|(&var, &other)| (var, other.into())).collect_vec();
    let (mut before, mut same) = (Formula::never(), Formula::always());
    for (&var, &other) in izip!(tiled, &earlier) {
        before = &before | &(&same & &Term::from(other).below(&var.into()));
        same = &same & &Term::from(other).equals(&var.into());
    }
    let (certain, reads): (Vec<_>, Vec<_>) =
        touches.iter().partition(|touch| touch.access.writes && !touch.access.opaque);
    let certain = certain.iter().map(|write| (write.order, write.pairs.substitute(&renamed))).collect_vec();
    Formula::any(reads.iter().unique_by(|read| (read.order.0, read.offset)).map(|read| {
        let hides = |(order, pairs): &(_, Formula)| {
            let first = if *order < read.order { &before | &same } else { before.clone() };
            (&(pairs & &first) & &read.pairs).exists(&earlier)
        };
        certain.iter().fold(read.pairs.clone(), |live, write| live.without(&hides(write))).exists(point)
    }))
}

/// Cuts the window into the box that accesses at the `core` offsets cover, and the slabs that remain on each side of
/// it.
fn regions(window: &Window, tile: &[i64], core: &[Vec<i64>]) -> Vec<Vec<Extent>> {
    let (mut rest, mut boxes) = (window.whole(tile), Vec::new());
    for (axis, (low, high)) in window.bounds(tile, core).into_iter().enumerate() {
        for side in [(rest[axis].0, low - 1), (high + 1, rest[axis].1)].into_iter().filter(|(from, to)| from <= to) {
            boxes.push([&rest[..axis], &[side], &rest[axis + 1..]].concat());
        }
        rest[axis] = (low, high);
    }
    let extent = |&(low, high): &(i64, i64)| Extent { start: low.into(), length: high - low + 1 };
    [rest].iter().chain(&boxes).map(|bounds| bounds.iter().map(extent).collect()).collect()
}
