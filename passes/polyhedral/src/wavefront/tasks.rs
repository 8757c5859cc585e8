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

use super::batch::Problems;
use crate::emit::grid::BlockShape;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Result};

/// The shared memory that a block needs for its ticket, with its alignment.
pub const TICKET_BYTES: i64 = 16;

/// The type of a buffer's elements, and how many it has.
pub type Room = (Type, i64);

/// What a block has. Its shared memory starts as zeros.
#[derive(Clone)]
pub struct Task {
    /// Its number among those of its problem.
    pub ticket: Linear,
    pub problem: Linear,
    pub thread: Linear,
    pub threads: i64,
    pub shared: Vec<Value>,
    pub registers: Vec<Value>,
    /// The next ticket, and then the progress of each task or else their letters.
    flags: Value,
    /// Where those of the problem's first task are, in pairs of words.
    first: Linear,
}

/// The progress that a task needs of another.
pub struct Need {
    pub applies: Truth,
    pub ticket: Linear,
    pub progress: Linear,
}

/// The blocks of a launch.
#[derive(Default)]
pub struct Tasks<'a> {
    /// How many each problem has. A block waits only for others of its problem.
    pub count: Linear,
    pub problems: Problems,
    /// A power of two.
    pub threads: i64,
    pub shared: &'a [Room],
    pub registers: &'a [Room],
    /// How many each may post.
    pub letters: i64,
}

/// Runs `body` in each block. The problems take turns with the tickets, so that few blocks start before they can work.
pub fn launch(b: &mut Builder, tasks: Tasks, mut body: impl FnMut(&mut Builder, &Task) -> Result<()>) -> Result<()> {
    let Tasks { count: each, problems, threads, shared, registers, letters } = tasks;
    let turns = problems.count(b);
    let (count, pairs) = (&b.multiply(&each, &turns), letters.max(1));
    let types = |space: AddressSpace, rooms: &[Room]| {
        rooms.iter().map(|&(element, length)| space.memref(&b.rw, &[length], element)).collect_vec()
    };
    let shape = BlockShape {
        threads: vec![threads],
        workgroup: types(AddressSpace::Workgroup, &[shared, &[(Type::I64, 2)]].concat()),
        private: types(AddressSpace::Private, registers),
        ..BlockShape::default()
    };
    let has_tasks = b.compare(&0.into(), Comparison::Below, count);
    b.when(has_tasks, |b| {
        let (flags, zero) = (b.allocate(&[&(count * (2 * pairs)) + 2], Type::I64), b.zero(Type::I64));
        gpu::Memset::build(&mut b.rw, &[], flags, zero, None);
        b.launch(std::slice::from_ref(count), &shape, |b, running| {
            let (thread, mailbox) = (running.thread[0].clone(), running.workgroup[shared.len()]);
            let (first, is_first) = (b.value(&0.into()), b.compare(&thread, Comparison::Equal, &0.into()));
            b.when(is_first, |b| -> Result<()> {
                let one = b.constant(Attr::int(&b.rw, 1, Type::I64));
                let drawn = memref::AtomicRmw::build(&mut b.rw, AtomicKind::AddI, one, flags, &[first]).result(&b.rw);
                let (zero, second) = (b.zero(Type::I64), b.value(&1.into()));
                memref::store(&mut b.rw, drawn, mailbox, &[first]);
                memref::store(&mut b.rw, zero, mailbox, &[second]);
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
            let drawn = Linear::of(arith::IndexCast::emit(&mut b.rw, drawn, Type::INDEX));
            let drawn = b.bounded(&drawn, i64::MAX);
            let (ticket, problem) = (b.divide(&drawn, &turns), b.modulo(&drawn, &turns));
            problems.enter(b, &problem);
            let first = &(&b.multiply(&problem, &each) * pairs) + 1;
            let (shared, registers) = (running.workgroup, running.private);
            body(b, &Task { ticket, problem, thread, threads, shared, registers, flags, first })
        })?;
        gpu::Dealloc::build(&mut b.rw, &[], flags, None);
        Ok(())
    })
}

impl Task {
    /// The same task, with a thread's number that the compiler cannot tell is the same. What is worked out from it is
    /// then not hoisted out of the loop over tiles, to take up registers and predicates throughout their steps.
    pub fn afresh(&self, b: &mut Builder) -> Self {
        let second = b.value(&1.into());
        let zero = memref::load(&mut b.rw, self.shared[self.shared.len() - 1], &[second]);
        let zero = Linear::of(arith::IndexCast::emit(&mut b.rw, zero, Type::INDEX));
        Self { thread: b.modulo(&(&self.thread + &zero), &self.threads.into()), ..self.clone() }
    }

    /// The thread's row and column. Four neighbours make a small square, so two of them share each value of a row or a
    /// column, and shared memory serves a warp's doubles in one pass.
    pub fn place_in_square(&self, b: &mut Builder, side: i64) -> [Linear; 2] {
        let parts = b.unravel(&self.thread, &[side / 2, side / 2, 2, 2].map(Linear::from));
        [0, 1].map(|axis| b.bounded(&(&(&parts[axis] * 2) + &parts[axis + 2]), side - 1))
    }

    /// The index of the flag of the task with this ticket, or of the letter with this number.
    fn place(&self, b: &mut Builder, number: &Linear) -> Value {
        b.value(&(&(&self.first + number) * 2))
    }

    /// Sends a number to every later task that collects this `letter`, in one trip to L2 and with no fence.
    pub fn post(&self, b: &mut Builder, letter: &Linear, value: Value) {
        let (index, bits) = (self.place(b, letter), converted(b, value, Type::I64));
        ptx::Post::build(&mut b.rw, self.flags, index, bits);
    }

    pub fn collect(&self, b: &mut Builder, letter: &Linear, ty: Type) -> Value {
        let index = self.place(b, letter);
        let bits = ptx::Collect::build(&mut b.rw, self.flags, index).value(&b.rw);
        converted(b, bits, ty)
    }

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
            let (index, progress) = (self.place(b, &ticket), b.value(&progress));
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
            let (index, progress) = (self.place(b, &self.ticket), b.value(progress));
            ptx::FlagRaise::build(&mut b.rw, self.flags, index, progress);
            Ok(())
        })
    }
}

/// The low bits of a number as one of another type.
fn converted(b: &mut Builder, mut value: Value, ty: Type) -> Value {
    let rw = &mut b.rw;
    let [from, to] = [value.ty(rw), ty].map(|ty| ty.bit_width(rw).unwrap_or(64));
    let [narrow, wide] = [from, to].map(|width| Type::int(rw, width));
    if value.ty(rw) != narrow {
        value = arith::Bitcast::emit(rw, value, narrow);
    }
    if from != to {
        value = if from < to { arith::ExtUI::emit(rw, value, wide) } else { arith::TruncI::emit(rw, value, wide) };
    }
    if ty == wide { value } else { arith::Bitcast::emit(rw, value, ty) }
}
