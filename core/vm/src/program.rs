//! Translated code.

use std::cell::Cell;
use std::ops::Add;

use crate::lanes::{Mask, Registers};
use crate::{Allocation, Bits, Group, Machine, Outcome, Scalar};

/// A 64-bit register of the running routine. Each thread has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub(crate) usize);

impl Add<usize> for Reg {
    type Output = Self;

    #[inline(always)]
    fn add(self, count: usize) -> Self {
        Self(self.0 + count)
    }
}

/// A scalar in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub reg: Reg,
    pub ty: Scalar,
}

impl Slot {
    pub fn index(reg: Reg) -> Self {
        Self { reg, ty: Scalar::INDEX }
    }
}

impl Scalar {
    /// How many registers a value takes.
    #[inline(always)]
    pub fn registers(self) -> usize {
        if self.width() > 64 { 2 } else { 1 }
    }

    /// The contents of a value's registers.
    pub fn words(self, bits: Bits) -> impl Iterator<Item = u64> {
        (0..self.registers()).map(move |word| (self.wrap(bits) >> (64 * word)) as u64)
    }
}

/// The op that an instruction came from, as the translator numbers them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site(pub u32);

/// A place in a routine. Once the routine is finished it is an instruction's number.
#[derive(Clone, Copy, Debug)]
pub struct Label(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoutineId(pub usize);

impl RoutineId {
    /// The routine as a value in a register. It is never zero.
    pub fn word(self) -> u64 {
        self.0 as u64 + 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalId(pub usize);

/// An instruction that falls through to the next.
pub(crate) trait Step {
    /// Runs it on the host.
    fn one(&self, registers: &[Cell<u64>], machine: &mut Machine) -> Outcome {
        self.many(Registers::single(registers), &Mask::first(1), machine)
    }

    /// Runs it for the active threads of a block.
    fn many(&self, registers: Registers, active: &Mask, machine: &mut Machine) -> Outcome;
}

pub(crate) enum Instr {
    Step(Box<dyn Step>),
    Jump(Label),
    JumpUnless(Reg, Label),
    Latch(Box<Latch>),
    /// Lets all other threads run as far as they can first.
    Converge,
    Await(Box<Await>),
    /// Lets the other blocks of the cluster run until they get to one too.
    Suspend,
    Call(Box<Call>),
    Return(Box<[Reg]>),
}

/// Steps a counter and goes round again, unless that would take it to `end` or past it.
pub(crate) struct Latch {
    pub counter: Reg,
    pub end: Reg,
    pub step: Reg,
    /// The bits of the counter's type.
    pub bits: u64,
    pub body: Label,
}

type Readiness = dyn Fn(&mut Group, usize) -> Outcome<bool>;

/// Holds each thread until it is ready, while others run.
pub(crate) struct Await {
    pub ready: Box<Readiness>,
    /// The fault if no thread can go on.
    pub stuck: String,
}

pub(crate) struct Call {
    /// Holds a [`RoutineId::word`].
    pub callee: Reg,
    pub arguments: Box<[Reg]>,
    pub results: Box<[Reg]>,
}

/// A function or a kernel.
#[derive(Default)]
pub struct Routine {
    pub(crate) name: String,
    pub(crate) instrs: Vec<Instr>,
    pub(crate) sites: Vec<Site>,
    pub(crate) registers: usize,
    pub(crate) parameters: Vec<Reg>,
    pub(crate) constants: Vec<(Reg, u64)>,
    /// Whether it has arbitrary branches, so that code order alone does not bring threads back together.
    pub(crate) unstructured: bool,
    /// Whether bulk copies or warpgroups use its shared memory, so that all accesses there must be put in order.
    pub(crate) has_engines: bool,
}

/// A buffer that is made on first use, and lasts for the run or, in shared memory, for the block.
pub struct Global {
    pub allocation: Allocation,
    /// The initial bytes, repeated to fill it. Empty if it starts uninitialised.
    pub pattern: Vec<u8>,
    pub constant: bool,
}

#[derive(Default)]
pub struct Program {
    pub routines: Vec<Routine>,
    pub globals: Vec<Global>,
}
