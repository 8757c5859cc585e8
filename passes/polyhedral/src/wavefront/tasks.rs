//! A launch whose blocks wait for each other.
//!
//! Each block draws a ticket as it starts, and waits only for blocks with earlier tickets. Those have started, so no
//! wait is endless however few blocks the device holds at a time, and in whatever order it starts them.

use itertools::Itertools;
use terrace_base::arith::AtomicKind;
use terrace_base::{arith, memref};
use terrace_core::prelude::{Attr, Type, Value};
use terrace_gpu::{self as gpu, AddressSpace};
use terrace_ptx as ptx;

use crate::emit::grid::BlockShape;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Result};

/// The shared memory that a block needs for its ticket, with its alignment.
pub const TICKET_BYTES: i64 = 16;

/// The type of a buffer's elements, and how many it has.
pub type Room = (Type, i64);

/// What a block has. Its shared memory starts as zeros.
pub struct Task {
    pub ticket: Linear,
    pub thread: Linear,
    pub threads: i64,
    pub shared: Vec<Value>,
    pub registers: Vec<Value>,
    /// The next ticket, and then the progress of each task.
    flags: Value,
}

/// The progress that a task needs of another.
pub struct Need {
    pub applies: Truth,
    pub ticket: Linear,
    pub progress: Linear,
}

/// Runs `body` in a block of `threads` for each ticket in `0..count`.
pub fn launch(
    b: &mut Builder,
    count: &Linear,
    threads: i64,
    (shared, registers): (&[Room], &[Room]),
    mut body: impl FnMut(&mut Builder, &Task) -> Result<()>,
) -> Result<()> {
    let types = |space: AddressSpace, rooms: &[Room]| {
        rooms.iter().map(|&(element, length)| space.memref(&b.rw, &[length], element)).collect_vec()
    };
    let shape = BlockShape {
        threads: vec![threads],
        workgroup: types(AddressSpace::Workgroup, &[shared, &[(Type::I64, 1)]].concat()),
        private: types(AddressSpace::Private, registers),
        ..BlockShape::default()
    };
    let has_tasks = b.compare(&0.into(), Comparison::Below, count);
    b.when(has_tasks, |b| {
        let (flags, zero) = (b.allocate(&[count + 1], Type::I64), b.zero(Type::I64));
        gpu::Memset::build(&mut b.rw, &[], flags, zero, None);
        b.launch(std::slice::from_ref(count), &shape, |b, running| {
            let (thread, mailbox) = (running.thread[0].clone(), running.workgroup[shared.len()]);
            let (first, is_first) = (b.value(&0.into()), b.compare(&thread, Comparison::Equal, &0.into()));
            b.when(is_first, |b| -> Result<()> {
                let one = b.constant(Attr::int(&b.rw, 1, Type::I64));
                let drawn = memref::AtomicRmw::build(&mut b.rw, AtomicKind::AddI, one, flags, &[first]).result(&b.rw);
                memref::store(&mut b.rw, drawn, mailbox, &[first]);
                Ok(())
            })?;
            for (&buffer, &(element, length)) in running.workgroup.iter().zip(shared) {
                b.fold((&thread, &length.into()), &threads.into(), &[], |b, index, _| -> Result<_> {
                    let (zero, index) = (b.zero(element), b.value(&index));
                    memref::store(&mut b.rw, zero, buffer, &[index]);
                    Ok(Vec::new())
                })?;
            }
            gpu::Barrier::build(&mut b.rw);
            let drawn = memref::load(&mut b.rw, mailbox, &[first]);
            let ticket = Linear::of(arith::IndexCast::emit(&mut b.rw, drawn, Type::INDEX));
            let ticket = b.bounded(&ticket, i64::MAX);
            body(b, &Task { ticket, thread, threads, shared: running.workgroup, registers: running.private, flags })
        })?;
        gpu::Dealloc::build(&mut b.rw, &[], flags, None);
        Ok(())
    })
}

impl Task {
    /// Holds the block until its needs are met. Each has a thread of its own, so that their latencies overlap.
    pub fn wait(&self, b: &mut Builder, needs: &[Need]) -> Result<()> {
        let (mut waits, mut ticket, mut progress) = (Truth::Known(false), Linear::from(0), Linear::from(0));
        for (thread, need) in (0..).zip(needs) {
            let is_mine = b.compare(&self.thread, Comparison::Equal, &thread.into());
            let applies = b.and(is_mine, need.applies);
            waits = b.or(waits, applies);
            (ticket, progress) =
                (b.select(is_mine, &need.ticket, &ticket), b.select(is_mine, &need.progress, &progress));
        }
        b.when(waits, |b| -> Result<()> {
            let [index, progress] = [&ticket + 1, progress].map(|index| b.value(&index));
            ptx::FlagWait::build(&mut b.rw, self.flags, index, progress);
            Ok(())
        })?;
        gpu::Barrier::build(&mut b.rw);
        Ok(())
    }

    /// Tells later tasks that what the block has stored so far is complete. The last thread does it, so that the first
    /// can go on to wait meanwhile.
    pub fn report(&self, b: &mut Builder, progress: &Linear) -> Result<()> {
        gpu::Barrier::build(&mut b.rw);
        let is_last = b.compare(&self.thread, Comparison::Equal, &(self.threads - 1).into());
        b.when(is_last, |b| {
            let [index, progress] = [&(&self.ticket + 1), progress].map(|index| b.value(index));
            ptx::FlagRaise::build(&mut b.rw, self.flags, index, progress);
            Ok(())
        })
    }
}
