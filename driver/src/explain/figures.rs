//! The geometry of a kernel's drawings, in pixels.

use itertools::{Itertools, iproduct};
use terrace_polyhedral::Strategy;
use terrace_polyhedral::report::{KernelReport, Memory};

use super::text;

/// The longest side of a kernel's boxes, and the least that shows.
const LONGEST: f64 = 192.0;
const SHORTEST: f64 = 4.0;
/// The most that one element takes.
const LARGEST_ELEMENT: f64 = 16.0;
const MOST_LAYERS: i64 = 4;
const LAYER_STEP: f64 = 4.0;

/// A box of points or of elements. All boxes of a kernel have one scale.
pub struct Slab {
    pub columns: i64,
    /// `None` for a box with one dimension.
    pub rows: Option<i64>,
    /// The extents of any further dimensions, which are drawn as layers behind it.
    pub depth: Option<String>,
    pub width: f64,
    pub height: f64,
    /// How far each layer is from the first, the farthest first.
    pub layers: Vec<f64>,
    /// A path along the borders of the elements, or of groups of them where they are small.
    pub rules: String,
}

impl Slab {
    /// `extents` start with the one along which memory is contiguous.
    fn new(extents: &[i64], scale: f64) -> Slab {
        let (columns, rows) = (extents.first().copied().unwrap_or(1), extents.get(1).copied());
        let deeper = extents.get(2..).filter(|deeper| deeper.iter().any(|&extent| extent > 1));
        let pixels = |count: i64| (count as f64 * scale).round();
        let [width, height] = [columns, rows.unwrap_or(1)].map(|count| pixels(count).max(SHORTEST));
        let group = ((2.0 * SHORTEST / scale).ceil() as usize).next_power_of_two();
        let borders = |count: i64| (0..count).step_by(group).skip(1).map(pixels);
        let down = borders(columns).map(|x| format!("M{x} 0v{height}"));
        let across = borders(rows.unwrap_or(1)).map(|y| format!("M0 {y}h{width}"));
        let layers = deeper.into_iter().flatten().fold(1, |layers, &extent| MOST_LAYERS.min(layers * extent));
        Slab {
            columns,
            rows,
            depth: deeper.map(text::sizes),
            width,
            height,
            layers: (1..layers).rev().map(|layer| layer as f64 * LAYER_STEP).collect(),
            rules: down.chain(across).collect(),
        }
    }

    /// How far the layers reach past the first.
    pub fn overhang(&self) -> f64 {
        self.layers.first().copied().unwrap_or(0.0)
    }
}

/// The tile of a kernel, and for each of its arrays the footprint in shared memory, if there is one.
pub fn slabs(kernel: &KernelReport) -> (Slab, Vec<Option<Slab>>) {
    let footprint = |memory: &Memory| match memory {
        Memory::Shared { tile, .. } => Some(tile.iter().rev().copied().collect_vec()),
        Memory::Registers { .. } | Memory::Global { .. } => None,
    };
    let footprints = kernel.arrays.iter().map(|array| footprint(&array.memory)).collect_vec();
    let sides = footprints.iter().flatten().chain([&kernel.tile]).flat_map(|extents| extents.iter().take(2));
    let scale = LARGEST_ELEMENT.min(LONGEST / sides.fold(1, |longest, &side| side.max(longest)) as f64);
    let slab = |extents: &Vec<i64>| Slab::new(extents, scale);
    (slab(&kernel.tile), footprints.iter().map(|extents| extents.as_ref().map(slab)).collect())
}

/// A sketch of a launch: one tile among the others, and those that it has to do with.
pub struct Grid {
    pub tiles: Vec<Tile>,
    pub rows: i32,
    /// Whether a block also works on a rim of its neighbours' points.
    pub has_halo: bool,
    pub caption: &'static str,
}

pub struct Tile {
    pub column: i32,
    pub row: i32,
    /// Its class in the style sheet.
    pub role: &'static str,
}

impl Grid {
    pub fn of(kernel: &KernelReport) -> Grid {
        // Whether the tile so far to the right of the chosen one, and so far below it, has to do with it.
        let (is_related, caption): (fn(i32, i32) -> bool, _) = match kernel.strategy {
            Strategy::Sequential => (|_, _| false, "One thread does everything."),
            Strategy::Elementwise | Strategy::Looping | Strategy::Streaming => {
                (|_, _| false, "No tile waits for another.")
            }
            Strategy::RegisterTiles | Strategy::Contraction => {
                (|x, y| x == 0 || y == 0, "Tiles in one row or column read the same operands.")
            }
            Strategy::Stencil => {
                (|x, y| x.abs() <= 1 && y.abs() <= 1, "Tiles overlap, so that each can run its steps alone.")
            }
            Strategy::Wavefront => (|x, y| x <= 0 && y <= 0, "A tile starts when the skewed tiles before it are done."),
            Strategy::Elimination => {
                (|x, y| x.min(y) < 0 && x.max(y) == 0, "A tile takes its pivots from the tiles before it.")
            }
            Strategy::Closure => (
                |x, y| [(-2, 0), (0, -1), (-2, -1)].contains(&(x, y)),
                "A tile needs the pivot tile, and one each from its row and its column.",
            ),
        };
        let is_alone = kernel.strategy == Strategy::Sequential;
        let (columns, rows) = match kernel.tile.len() {
            _ if is_alone => (1, 1),
            0 | 1 => (6, 1),
            _ => (6, 4),
        };
        let tile = |(row, column)| {
            let role = match (column - columns / 2, row - rows / 2) {
                (0, 0) => "chosen",
                (x, y) if is_related(x, y) => "related",
                _ => "other",
            };
            Tile { column, row, role }
        };
        let tiles = iproduct!(0..rows, 0..columns).map(tile).collect();
        Grid { tiles, rows, has_halo: kernel.strategy == Strategy::Stencil, caption }
    }
}
