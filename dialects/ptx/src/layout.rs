//! Which elements of a matrix each lane holds, and how swizzled rows lie in workgroup memory.

use crate::MmaShape;

/// The lanes of a warp that share the rows of a fragment.
pub const QUAD: i64 = 4;
/// The threads that run a `ptx.wgmma` together.
pub const WARPGROUP: i64 = 128;
/// The rows of a `ptx.wgmma`'s result that one warp holds. Warp `w` of the warpgroup has those from `16 * w`.
pub const WARP_ROWS: i64 = 16;
/// The length of a swizzled row.
pub const SWIZZLE_BYTES: i64 = 128;
/// The number of rows after which the swizzle repeats.
pub const SWIZZLE_ROWS: i64 = 8;

/// The part of a matrix that a lane holds: its element `i` is at
/// `[lane / QUAD + offsets[i][0], lane % QUAD * step + offsets[i][1]]`.
///
/// A is indexed `[m, k]`, B `[n, k]` and the accumulators `[m, n]`. Elements of 16 bits pair up in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fragment {
    pub step: i64,
    pub offsets: Vec<[i64; 2]>,
}

impl Fragment {
    /// A lane has `step` neighbours from each tile of 8 rows and `QUAD * step` columns. Tiles go down, then across.
    fn tiled(rows: i64, columns: i64, step: i64) -> Self {
        let across = (0..columns).step_by((QUAD * step) as usize);
        let tiles = across.flat_map(|column| (0..rows).step_by(8).map(move |row| [row, column]));
        let offsets = tiles.flat_map(|[row, column]| (0..step).map(move |next| [row, column + next])).collect();
        Self { step, offsets }
    }

    /// The first operand of a `ptx.mma`, with elements of this size.
    pub fn a(shape: MmaShape, element_bytes: usize) -> Self {
        let [m, _, k] = shape.sizes();
        Self::tiled(m, k, in_a_register(element_bytes))
    }

    /// The second operand of a `ptx.mma`.
    pub fn b(shape: MmaShape, element_bytes: usize) -> Self {
        let [_, n, k] = shape.sizes();
        Self::tiled(n, k, in_a_register(element_bytes))
    }

    /// The accumulators of a `ptx.mma`.
    pub fn c(shape: MmaShape) -> Self {
        let [m, n, _] = shape.sizes();
        Self::tiled(m, n, 2)
    }

    /// One warp's accumulators of a `ptx.wgmma` with `n` columns.
    pub fn wgmma(n: i64) -> Self {
        Self::tiled(WARP_ROWS, n, 2)
    }

    /// One result of a `ptx.load_matrix`, indexed `[row, column]`, or `[column, row]` if it is transposed.
    pub fn loaded() -> Self {
        Self::tiled(8, 8, 2)
    }

    pub fn positions(&self, lane: i64) -> impl Iterator<Item = [i64; 2]> {
        self.offsets.iter().map(move |[row, column]| [lane / QUAD + row, lane % QUAD * self.step + column])
    }
}

/// How many elements of this size an operand of `ptx.mma` holds.
pub fn in_a_register(element_bytes: usize) -> i64 {
    if element_bytes == 2 { 2 } else { 1 }
}

/// Where the swizzle puts the byte that would be at `address`: piece `p` of 16 bytes of row `r` goes to `p ^ (r % 8)`.
pub fn swizzled(address: i64) -> i64 {
    address ^ (address / SWIZZLE_BYTES % SWIZZLE_ROWS * 16)
}
