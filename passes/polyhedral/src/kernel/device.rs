//! What kernels are planned for: the limits that all GPUs share, and a model of each architecture.

use terrace_base::arith::{self, FastMath};
use terrace_core::prelude::{Ir, Op, Type};

pub const WARP: i64 = 32;
pub const MOST_THREADS: i64 = 1024;
pub const MOST_THREADS_IN_Z: i64 = 64;
/// The blocks of a cluster, on every GPU that has them.
pub const MOST_IN_CLUSTER: i64 = 8;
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
pub const MOST_REGISTERS_OF_A_THREAD: i64 = 255;

/// An architecture, with the rates of its largest card.
#[derive(Debug)]
pub struct Device {
    /// The compute capability, as 90 for 9.0.
    pub capability: u32,
    /// Whether it has `wgmma` and bulk tensor copies, which only `sm_90a` may use.
    pub has_warpgroups: bool,
    pub multiprocessors: i64,
    /// The groups of multiprocessors that a cluster cannot span, or 0 if there are no clusters.
    pub cluster_groups: i64,
    /// For each multiprocessor.
    pub resident_threads: i64,
    /// The most for one block. A multiprocessor has 1 kB more, and keeps 1 kB for each block.
    pub block_shared_bytes: i64,
    /// What one multiprocessor gets from device memory in a cycle while all read.
    pub memory_bytes_per_cycle: f64,
    /// Plain f32 and f64 operations of one multiprocessor in a cycle.
    pub f32_lanes: i64,
    pub f64_lanes: i64,
}

const A100: Device = Device {
    capability: 80,
    has_warpgroups: false,
    multiprocessors: 108,
    cluster_groups: 0,
    resident_threads: 2048,
    block_shared_bytes: 163 << 10,
    memory_bytes_per_cycle: 11.0,
    f32_lanes: 64,
    f64_lanes: 32,
};
const H100: Device = Device {
    capability: 90,
    multiprocessors: 132,
    cluster_groups: 8,
    block_shared_bytes: 227 << 10,
    memory_bytes_per_cycle: 12.0,
    f32_lanes: 128,
    f64_lanes: 64,
    ..A100
};
/// Code for sm_80 runs on every later card, so it takes no more shared memory than the smallest of them has.
const PORTABLE: Device = Device { block_shared_bytes: 99 << 10, ..A100 };
const OLDER: Device = Device { capability: 70, resident_threads: 1024, block_shared_bytes: SHARED_BYTES, ..A100 };

impl Device {
    /// The model for a name such as `sm_90a`.
    pub fn named(arch: &str) -> Option<&'static Self> {
        let number = arch.strip_prefix("sm_")?;
        Some(match number.trim_end_matches(['a', 'f']).parse().ok()? {
            90_u32 if number == "90a" => &Device { has_warpgroups: true, ..H100 },
            90 => &H100,
            ..80 => &OLDER,
            _ => &PORTABLE,
        })
    }

    /// How many blocks of this size share a multiprocessor.
    pub fn resident_blocks(&self, threads: i64, registers_of_a_thread: i64, shared_bytes: i64) -> i64 {
        let by_shared = (self.block_shared_bytes + 1024) / (shared_bytes + 1024);
        // Each of the four schedulers has a quarter of the registers, for whole warps.
        let warps = 4 * (REGISTERS / 4 / (WARP * ((registers_of_a_thread + 7) / 8 * 8)));
        let by_registers = warps / ((threads + WARP - 1) / WARP);
        by_shared.min(by_registers).min(self.resident_threads / threads).min(32)
    }
}

/// About how many instructions an op becomes. A product is often half of a fused one.
pub fn instructions(op: Op, ir: &Ir) -> f64 {
    let is_approximate = arith::fastmath(op, ir).contains(FastMath::AFN) && op.results(ir)[0].ty(ir) == Type::F32;
    match op.name(ir) {
        "arith.constant" | "arith.negf" | "math.absf" | "arith.bitcast" => 0.0,
        "arith.mulf" => 0.5,
        "arith.divf" | "math.sqrt" | "math.rsqrt" | "math.exp" | "math.log" if is_approximate => 4.0,
        "arith.divf" | "math.sqrt" | "math.rsqrt" => 10.0,
        "arith.divsi" | "arith.divui" | "arith.remsi" | "arith.remui" | "arith.floordivsi" => 5.0,
        "math.fma" | "math.copysign" | "math.floor" | "math.ceil" | "math.absi" => 1.0,
        "arith.remf" => 30.0,
        _ if op.dialect_name(ir) == "math" => 30.0,
        _ => 1.0,
    }
}
