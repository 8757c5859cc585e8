//! Plans one kernel: its threads, its tiles in registers and shared memory, and the steps that a block takes.

mod barriers;
mod body;
pub mod device;
mod groups;
mod layout;
mod mapping;
mod promotion;
mod staging;
mod window;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::isl::{Extent, Formula, Result, Term, Var, volume};
use crate::model::{ArrayId, Model};
use crate::nest::Nest;

pub use body::{Body, Local};
pub use layout::Layout;
pub use mapping::{Mapping, Overrides, Strategy};
pub use window::Window;

/// An access of a kernel: the index of its statement in the body, and its index there.
pub type Reference = (usize, usize);

pub type TileId = usize;

/// What the user has chosen for a kernel.
#[derive(Clone, Debug)]
pub struct Choices {
    pub mapping: Overrides,
    pub registers: bool,
    pub shared_bytes: i64,
    pub device: &'static device::Device,
    pub parameters: crate::parameters::Parameters,
}

pub struct Plan {
    pub body: Body,
    pub mapping: Mapping,
    pub tiles: Vec<Tile>,
    /// The references that go to a tile and not to their array.
    pub promoted: FxHashMap<Reference, TileId>,
    /// Why the others stay in global memory.
    pub unpromoted: FxHashMap<Reference, &'static str>,
    /// Temporaries that no other kernel or launch sees. Each point has its own copy.
    pub private: Vec<ArrayId>,
    pub steps: Vec<Step>,
}

/// A copy of part of an array, closer to the threads.
pub struct Tile {
    pub array: ArrayId,
    pub storage: Storage,
    /// What is copied in, and what is copied out: conditions on the point for registers, on the element for shared
    /// memory. `None` where it is nothing.
    pub fill: Option<Formula>,
    pub drain: Option<Formula>,
}

pub enum Storage {
    /// One element for each point.
    Registers {
        element: Vec<Term>,
    },
    Shared(SharedTile),
}

pub struct SharedTile {
    pub element: Vec<Var>,
    pub extents: Vec<Extent>,
    pub layout: Layout,
    pub benefit: Benefit,
    /// Whether there are two copies, one in use while the next is loaded.
    pub double_buffered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Benefit {
    Reuse,
    Coalescing,
    /// The loads of a whole strip are in flight together.
    Latency,
}

/// All threads of a block take the same steps, so a barrier can stand between any two.
pub enum Step {
    Fill(TileId),
    Drain(TileId),
    Barrier,
    Compute(Compute),
    Loop(BlockLoop),
}

/// Each thread runs part of the body at each of its points.
pub struct Compute {
    pub nests: Vec<Nest<usize>>,
    pub scope: Scope,
    /// Whether inactive points run it too. That needs no guards, and is harmless where they only read shared tiles,
    /// cannot trap, and write registers that are never copied out.
    pub padded: bool,
}

/// A loop of the body, or the strips of one, run by the block as a whole.
pub struct BlockLoop {
    pub counter: Var,
    /// The values of the counter, among them all for which some point of the block has work.
    pub range: Formula,
    /// An interval of them, whose strips have all their iterations.
    pub whole: Formula,
    /// Whether the body only fills double-buffered tiles and computes, so that a strip can load the next one's tiles.
    pub prefetches: bool,
    pub body: Vec<Step>,
}

/// The instances that a block runs in one step.
#[derive(Clone)]
pub struct Scope {
    /// The point is in the block's tile, and any loop that is cut into strips is in the present one.
    pub window: Formula,
    /// The loops of the body that are [`BlockLoop`]s around here.
    pub uniform: Vec<Var>,
    pub is_strip: bool,
}

impl Scope {
    /// The loops of a statement that run within the scope.
    pub fn inner<'a>(&self, local: &'a Local) -> &'a [Var] {
        &local.loops[self.uniform.len()..]
    }
}

impl SharedTile {
    pub fn volume(&self) -> i64 {
        volume(&self.extents)
    }

    /// The element is in the tile.
    pub fn window(&self) -> Formula {
        Formula::all(
            self.element
                .iter()
                .zip(&self.extents)
                .map(|(&var, extent)| Term::from(var).within(&extent.start, extent.length)),
        )
    }
}

impl Plan {
    pub fn new(model: &Model, body: Body, private: Vec<ArrayId>, choices: &Choices) -> Result<Self> {
        let mapping = Mapping::choose(model, &body, &choices.mapping)?;
        let (tiles, promoted, unpromoted, steps) = Default::default();
        let mut plan = Self { body, mapping, tiles, promoted, unpromoted, private, steps };
        // Larger tiles would leave too few blocks on a multiprocessor to hide latency.
        let choices = Choices { shared_bytes: choices.shared_bytes.min(device::SHARED_BYTES), ..choices.clone() };
        let mut steps = staging::stage(model, &mut plan, &choices)?;
        barriers::place(&plan, &mut steps);
        Ok(Self { steps, ..plan })
    }

    pub fn writes(&self, array: ArrayId) -> bool {
        self.body.accesses().any(|(_, access)| access.array == array && access.writes)
    }

    pub fn shared_bytes(&self, model: &Model) -> i64 {
        self.tiles.iter().map(|tile| tile.shared_bytes(model)).sum()
    }

    /// How many blocks should share a multiprocessor, where that is worth holding the register count down for.
    pub fn resident_blocks(&self, model: &Model) -> Option<i64> {
        /// Operands and the prefetched tiles; and the offsets, strides and bounds of each axis.
        const OPERAND_REGISTERS: i64 = 72;
        const AXIS_REGISTERS: i64 = 12;
        let in_registers = |tile: &&Tile| matches!(tile.storage, Storage::Registers { .. });
        let arrays = self.tiles.iter().filter(in_registers).map(|tile| tile.array).chain(self.private.iter().copied());
        let words: i64 = arrays.map(|array| (model.arrays[array].element_bytes / 4).max(1)).sum();
        let others = OPERAND_REGISTERS + AXIS_REGISTERS * self.mapping.axes.len() as i64;
        let registers = words * self.mapping.points_per_thread() + others;
        let blocks = device::REGISTERS / (registers * self.mapping.threads());
        (self.mapping.strategy == Strategy::RegisterTiles && blocks > 1).then_some(blocks.min(4))
    }
}

impl Tile {
    pub fn shared_bytes(&self, model: &Model) -> i64 {
        let Storage::Shared(shared) = &self.storage else { return 0 };
        let copies = 1 + i64::from(shared.double_buffered);
        let bytes = copies * shared.layout.shape.iter().product::<i64>() * model.arrays[self.array].element_bytes;
        (bytes as u64).next_multiple_of(device::VECTOR_BYTES as u64) as i64
    }
}
