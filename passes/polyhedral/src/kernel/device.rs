//! The limits and granularities that sm_80 and sm_90 have in common.

pub const WARP: i64 = 32;
pub const MOST_THREADS: i64 = 1024;
pub const MOST_THREADS_IN_Z: i64 = 64;
pub const MOST_BLOCKS: [i64; 3] = [i32::MAX as i64, 65535, 65535];
/// Statically allocated shared memory, for each block.
pub const SHARED_BYTES: i64 = 48 * 1024;
pub const BANKS: i64 = 32;
pub const BANK_BYTES: i64 = 4;
/// The widest access of one thread.
pub const VECTOR_BYTES: i64 = 16;
/// The unit in which global memory is read.
pub const SECTOR_BYTES: i64 = 32;
/// 32-bit registers, for each multiprocessor.
pub const REGISTERS: i64 = 65536;
