//! The omp dialect: OpenMP's target regions, teams, threads and shared loops, as upstream MLIR spells them.

mod atomics;
mod attrs;
pub mod clauses;
mod eval;
mod passing;
mod recipes;
mod syntax;
mod target;
mod threads;

pub use atomics::*;
pub use attrs::*;
pub use passing::*;
pub use recipes::*;
pub use target::*;
pub use threads::*;

use terrace_core::prelude::*;

dialect! {
    name: "omp",
    doc: "OpenMP: target regions and their data, teams, threads, and the loops that they share.",
    ops: [
        Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate, MapInfo, MapBounds,
        Teams, Parallel, Distribute, Wsloop, Simd, LoopNest, Yield, Terminator, Barrier, Taskwait,
        Private, DeclareReduction, AtomicRead, AtomicWrite, AtomicUpdate, AtomicCapture,
    ],
    enums: [
        MapFlags, Capture, Sharing, Depend, ReductionModifier, Schedule, ScheduleModifier, Order, OrderModifier,
        ProcBind, MemoryOrder,
    ],
    types: [MAP_BOUNDS],
    setup: eval::setup,
}
