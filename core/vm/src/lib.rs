//! Scalar arithmetic, and the register machine that interprets and simulates programs.
//!
//! A [`Program`] is a set of routines, each built once with a [`Code`] builder and then run by a [`Machine`].
//! Registers hold 64 bits; wider values take consecutive registers. The threads of a GPU block run in lockstep, one
//! instruction at a time for all of them, with a mask of those that are active. The host is a block of one thread.
//! Races are found from each location's history, so the order in which threads happen to run hides none.

mod clib;
mod cluster;
mod code;
mod counters;
mod engine;
mod fault;
mod lanes;
mod launch;
mod machine;
mod memory;
mod printf;
mod program;
mod pure;
mod scalar;
mod team;
mod thread;

pub use clib::Libm;
pub use code::{Code, Exclusive, Loop};
pub use counters::{Addresses, Counters, KernelCounters, Traffic, Transfers};
pub use fault::{Fault, Outcome};
pub use lanes::WARP_SIZE;
pub use launch::{Extent, Launch};
pub use machine::{Machine, Target};
pub use memory::{Access, Allocation, BufferId, Claim, Claimant, Copier, Dim, Lifetime, MemRef, Place, Space, View};
pub use printf::Format;
pub use program::{Global, GlobalId, Label, Program, Reg, Routine, RoutineId, Site, Slot};
pub use scalar::{Bits, FloatPredicate, IntPredicate, Prim, Rounding, Scalar, Undefined};
pub use terrace_timeline as timeline;
pub use thread::{Group, Thread};
