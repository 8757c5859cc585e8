//! Copies of whole boxes by the copy engine, and the barriers in memory that tell of their ends.

use crate::layout::SWIZZLE_BYTES;
use crate::{Global, Shared, element_bytes};
use terrace_base::{check, ensure, memref};
use terrace_core::prelude::*;

pub static TENSOR_MAP: Parametric = Parametric {
    verify: |params, ir| Tile::from_params(params, ir).ok_or("takes a memref type, and 0 or 128")?.check(ir),
    ..Parametric::new(
        "ptx.tensor_map",
        "Describes an array to the copy engine: `!ptx.tensor_map<memref<128x64xf16>, 128>`. The memref is the box that \
         one copy moves, and the number is the length in bytes of its swizzled rows, or 0 for no swizzle.",
    )
};

constraint! {
    AnyTensorMap = "a tensor map", |ty, ir| Tile::of(ty, ir).is_some();
}

/// What one `ptx.bulk_copy` moves.
#[derive(Clone, Debug)]
pub struct Tile {
    /// Outermost first: 1 to 5 sizes of at most 256. A row is a multiple of 16 bytes, and 128 bytes if it is swizzled.
    pub sizes: Vec<i64>,
    pub element: Type,
    pub swizzled: bool,
}

impl Tile {
    /// The tile of a tensor map's type.
    pub fn of(ty: Type, ir: &Ir) -> Option<Self> {
        Self::from_params(ty.params(ir, &TENSOR_MAP)?, ir)
    }

    fn from_params(params: &[Attr], ir: &Ir) -> Option<Self> {
        let [tile, swizzle] = params else { return None };
        let tile = tile.as_type(ir)?.as_memref(ir).filter(|tile| tile.layout.is_none() && tile.space.is_none())?;
        let swizzle = swizzle.as_int(ir).filter(|bytes| [0, SWIZZLE_BYTES].contains(bytes))?;
        Some(Self { sizes: tile.shape.clone(), element: tile.element, swizzled: swizzle != 0 })
    }

    fn check(&self, ir: &Ir) -> Result<(), String> {
        if !(1..=5).contains(&self.sizes.len()) || self.sizes.iter().any(|size| !(1..=256).contains(size)) {
            return Err("needs a box of 1 to 5 sizes from 1 to 256".into());
        }
        let row = self.sizes[self.sizes.len() - 1] * self.element_bytes(ir);
        match self.swizzled {
            true if row != SWIZZLE_BYTES => Err("needs rows of 128 bytes of numbers to swizzle".into()),
            false if row == 0 || row % 16 != 0 => Err("needs rows that are a multiple of 16 bytes of numbers".into()),
            _ => Ok(()),
        }
    }

    pub fn map_type(&self, ir: &Ir) -> Type {
        let swizzle = Attr::int(ir, if self.swizzled { SWIZZLE_BYTES } else { 0 }, Type::I64);
        TENSOR_MAP.ty(ir, &[Attr::of_type(ir, Type::memref(ir, &self.sizes, self.element)), swizzle])
    }

    pub fn element_bytes(&self, ir: &Ir) -> i64 {
        element_bytes(Type::memref(ir, &[], self.element), ir).unwrap_or(0) as i64
    }

    /// What a copy tells its barrier, even if part of the box is outside the array.
    pub fn bytes(&self, ir: &Ir) -> i64 {
        self.sizes.iter().product::<i64>() * self.element_bytes(ir)
    }
}

/// On the host, describes the array in device memory whose first element is `source[origin]`: `cuTensorMapEncodeTiled`.
///
/// It has an extent from 1 to 2^32 for each dimension of the box, outermost first, and a stride in elements for each
/// but the last, which is contiguous. The first element's address and the strides must be multiples of 16 bytes, and
/// the strides less than 2^40 bytes. A kernel can only get the result as an argument.
#[op("ptx.tensor_map", traits(NoEffects), verify = verify_map,
     format = "$source `[` $origin `]` `extents` `[` $extents `]` `strides` `[` $strides `]` attr-dict \
               `:` type($source) `->` type($map)")]
pub struct TensorMap {
    source: Operand<Global>,
    origin: Operands<Index>,
    extents: Operands<Index>,
    strides: Operands<Index>,
    map: Def<AnyTensorMap>,
}

impl TensorMap {
    pub fn emit(
        rw: &mut Rewriter,
        source: Value,
        origin: &[Value],
        extents: &[Value],
        strides: &[Value],
        tile: &Tile,
    ) -> Value {
        TensorMap::build(rw, source, origin, extents, strides, tile.map_type(rw)).map(rw)
    }
}

/// # Panics
/// If `map` is not a tensor map.
pub fn tile_of(map: Value, ir: &Ir) -> Tile {
    Tile::of(map.ty(ir), ir).expect("a tensor map")
}

fn verify_map(op: TensorMap, ir: &Ir) -> Result<()> {
    let tile = tile_of(op.map(ir), ir);
    tile.check(ir).map_err(|why| op.error(ir, why))?;
    check::indices(*op, ir, op.source(ir), op.origin(ir).len())?;
    ensure!(op, ir, memref::type_of(op.source(ir), ir).element == tile.element, "needs a box of the memref's elements");
    check::count(*op, ir, "extents", op.extents(ir).len(), tile.sizes.len())?;
    check::count(*op, ir, "strides", op.strides(ir).len(), tile.sizes.len() - 1)
}

constraint! {
    Barriers = "a memref of i64 of rank 1 in workgroup memory", |ty, ir| {
        Shared::accepts(ty, ir) && ty.as_memref(ir).is_some_and(|memref| memref.rank() == 1 && memref.element == Type::I64)
    };
}

/// Starts a copy of the box at `coordinates` to consecutive bytes from `target[indices]`: `cp.async.bulk.tensor`.
///
/// The coordinates are signed, fit 32 bits, and go outermost first; the last must be a multiple of 16 bytes. Elements
/// outside the array become zeros. The target's address must be a multiple of 128, or of 1,024 with a swizzle, which
/// moves piece `p` of 16 bytes of row `r` to `p ^ (r % 8)`. The box's bytes count towards those that the barrier's phase
/// expects, and a thread may use them once it has waited for that phase.
#[op("ptx.bulk_copy", implements(MemoryEffects), verify = verify_bulk_copy,
     format = "$map `[` $coordinates `]` `to` $target `[` $indices `]` `signals` $barriers `[` $barrier `]` attr-dict \
               `:` type($map) `,` type($target) `,` type($barriers)")]
pub struct BulkCopy {
    map: Operand<AnyTensorMap>,
    coordinates: Operands<Index>,
    target: Operand<Shared>,
    indices: Operands<Index>,
    barriers: Operand<Barriers>,
    barrier: Operand<Index>,
}

fn verify_bulk_copy(op: BulkCopy, ir: &Ir) -> Result<()> {
    let tile = tile_of(op.map(ir), ir);
    check::count(*op, ir, "coordinates", op.coordinates(ir).len(), tile.sizes.len())?;
    check::indices(*op, ir, op.target(ir), op.indices(ir).len())?;
    ensure!(op, ir, memref::type_of(op.target(ir), ir).element == tile.element, "needs a target of the box's elements");
    Ok(())
}

/// Makes a barrier, each of whose phases ends after `arrivals` arrivals and the bytes that they announce:
/// `mbarrier.init`, with the fence that shows it to the copy engine.
///
/// One thread runs this, and the others need a `gpu.barrier` before they use the barrier.
#[op("ptx.barrier_init", implements(MemoryEffects), verify = verify_init,
     format = "$barriers `[` $barrier `]` `arrivals` $arrivals attr-dict `:` type($barriers)")]
pub struct BarrierInit {
    barriers: Operand<Barriers>,
    barrier: Operand<Index>,
    arrivals: Prop<I64Attr>,
}

/// The most arrivals, and the most bytes, that a phase can wait for.
pub const MOST_PENDING: i64 = (1 << 20) - 1;

fn verify_init(op: BarrierInit, ir: &Ir) -> Result<()> {
    ensure!(op, ir, (1..=MOST_PENDING).contains(&op.arrivals(ir)), "needs from 1 to {MOST_PENDING} arrivals");
    Ok(())
}

/// One arrival for each thread that runs it, which also makes the phase wait for `bytes` more bytes of bulk copies:
/// `mbarrier.arrive`.
#[op(
    "ptx.barrier_arrive",
    implements(MemoryEffects),
    format = "$barriers `[` $barrier `]` (`expects` $bytes^)? attr-dict `:` type($barriers)"
)]
pub struct BarrierArrive {
    barriers: Operand<Barriers>,
    barrier: Operand<Index>,
    bytes: OptOperand<Index>,
}

/// Waits for the end of a phase, of whose number only the lowest bit counts: `mbarrier.try_wait.parity`, in a loop.
///
/// Phases count from 0. The phase must be the current one or the one before, so a new barrier lets phase 1 pass.
#[op(
    "ptx.barrier_wait",
    implements(MemoryEffects),
    format = "$barriers `[` $barrier `]` `phase` $phase attr-dict `:` type($barriers)"
)]
pub struct BarrierWait {
    barriers: Operand<Barriers>,
    barrier: Operand<Index>,
    phase: Operand<Index>,
}

/// Shows this thread's stores to workgroup memory, and its finished `ptx.copy_async`, to later `ptx.wgmma` and
/// `ptx.bulk_copy`: `fence.proxy.async`. It goes between the stores and the barrier.
#[op("ptx.proxy_fence", implements(MemoryEffects), format = "attr-dict")]
pub struct ProxyFence {}

terrace_base::observable!(BulkCopy, BarrierInit, BarrierArrive, BarrierWait, ProxyFence);
