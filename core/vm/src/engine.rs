//! The loop that runs routines: branches, divergence and calls.

use std::cell::Cell;

use crate::lanes::{Mask, Registers};
use crate::program::{Await, Call, Instr};
use crate::{Fault, Group, Machine, Outcome, Reg, Routine, fault};

const MAX_CALL_DEPTH: usize = 200_000;
/// A gibibyte.
const MAX_STACK_WORDS: usize = 1 << 27;
/// How many of the innermost calls a fault lists.
const CALLS_SHOWN: usize = 4;

/// The registers of every frame. It is kept between launches, which then need not clear or allocate any.
#[derive(Default)]
pub(crate) struct Stack {
    cells: Vec<Cell<u64>>,
}

/// Threads that are held at an instruction while others run.
struct Waiting {
    pc: usize,
    threads: Mask,
    hold: Hold,
}

#[derive(Clone, Copy, PartialEq)]
enum Hold {
    /// They took another branch.
    Ready,
    /// They were not ready at an `Await` when the frame had made so many steps.
    Blocked(u64),
    /// They are past a `Converge`, and run only when no others can.
    Parked,
}

struct Frame<'p> {
    routine: &'p Routine,
    /// Where its registers start in the stack.
    base: usize,
    pc: usize,
    active: Mask,
    waiting: Vec<Waiting>,
    /// How many stack buffers there were on entry.
    buffers: usize,
    /// How many steps a block has made in it.
    steps: u64,
}

/// Why a frame stopped running.
enum Exit<'p> {
    Call(&'p Call, u64),
    Return(&'p [Reg]),
    Suspend,
}

/// How far a block, or the host, has got.
pub(crate) struct Progress<'p> {
    frame: Frame<'p>,
    callers: Vec<(Frame<'p>, &'p Call)>,
}

impl<'p> Progress<'p> {
    /// `buffers` is the number of stack buffers that are not its own.
    pub fn new(routine: &'p Routine, threads: usize, buffers: usize) -> Self {
        Self { frame: Frame::new(routine, 0, Mask::first(threads), buffers), callers: Vec::new() }
    }

    /// The barrier at which it waits.
    pub fn barrier(&self) -> crate::Site {
        self.frame.routine.sites[self.frame.pc - 1]
    }
}

impl Stack {
    fn frame(&self, base: usize, threads: usize) -> Registers<'_> {
        Registers { cells: &self.cells[base..], threads }
    }

    /// Makes room for a frame and sets its constants.
    fn open(&mut self, routine: &Routine, base: usize, threads: usize) -> Outcome {
        let end = base + routine.registers * threads;
        if end > MAX_STACK_WORDS {
            fault!("stack overflow: the running functions hold over 1 GiB of values");
        }
        if end > self.cells.len() {
            self.cells.resize(end, Cell::new(0));
        }
        routine.constants.iter().for_each(|&(reg, value)| self.frame(base, threads).broadcast(reg, value));
        Ok(())
    }

    /// Prepares to [`Stack::run`] `routine`, any number of times, with the same arguments in every thread.
    pub fn prepare(&mut self, routine: &Routine, arguments: &[u64], threads: usize) -> Outcome {
        self.open(routine, 0, threads)?;
        routine.parameters.iter().zip(arguments).for_each(|(&reg, &word)| self.frame(0, threads).broadcast(reg, word));
        Ok(())
    }

    /// Runs the prepared routine on, for a block of `threads` or for the host. Returns the first thread's results, or
    /// `None` at a barrier of the cluster.
    pub fn run<'p, const BLOCK: bool>(
        &mut self,
        machine: &mut Machine<'p>,
        Progress { frame, callers }: &mut Progress<'p>,
        threads: usize,
    ) -> Outcome<Option<Vec<u64>>> {
        self.run_frames::<BLOCK>(machine, frame, callers, threads).map_err(|fault| {
            let calls = callers.iter().rev().take(CALLS_SHOWN);
            calls.fold(fault.at(frame.site()), |fault, (caller, _)| fault.note(caller.site(), "called from here"))
        })
    }

    fn run_frames<'p, const BLOCK: bool>(
        &mut self,
        machine: &mut Machine<'p>,
        frame: &mut Frame<'p>,
        callers: &mut Vec<(Frame<'p>, &'p Call)>,
        threads: usize,
    ) -> Outcome<Option<Vec<u64>>> {
        loop {
            match frame.run::<BLOCK>(self.frame(frame.base, threads), machine)? {
                Exit::Suspend => return Ok(None),
                Exit::Call(call, callee) => {
                    if callers.len() == MAX_CALL_DEPTH {
                        fault!("stack overflow: calls are nested {MAX_CALL_DEPTH} deep");
                    }
                    let Some(routine) = machine.program.routines.get((callee as usize).wrapping_sub(1)) else {
                        fault!("the callee is not a function");
                    };
                    let base = frame.base + frame.routine.registers * threads;
                    self.open(routine, base, threads)?;
                    self.pass((frame.base, &call.arguments), (base, &routine.parameters), &frame.active, threads);
                    let callee = Frame::new(routine, base, frame.active, machine.memory.stack_depth());
                    callers.push((std::mem::replace(frame, callee), call));
                }
                Exit::Return(results) => {
                    if let Some((caller, call)) = callers.last() {
                        self.pass((frame.base, results), (caller.base, &call.results), &frame.active, threads);
                    }
                    if frame.resume() {
                        continue;
                    }
                    machine.memory.release_stack(frame.buffers, frame.site());
                    let Some((caller, _)) = callers.pop() else {
                        return Ok(Some(results.iter().map(|&reg| self.frame(0, threads).get(reg, 0)).collect()));
                    };
                    *frame = caller;
                    frame.pc += 1;
                }
            }
        }
    }

    /// Copies registers from one frame to another.
    fn pass(&self, from: (usize, &[Reg]), to: (usize, &[Reg]), active: &Mask, threads: usize) {
        let (source, target) = (self.frame(from.0, threads), self.frame(to.0, threads));
        for (&from, &to) in from.1.iter().zip(to.1) {
            active.lanes().for_each(|lane| target.cell(to, lane).set(source.get(from, lane)));
        }
    }
}

impl<'p> Frame<'p> {
    fn new(routine: &'p Routine, base: usize, active: Mask, buffers: usize) -> Self {
        Self { routine, base, pc: 0, active, waiting: Vec::new(), buffers, steps: 0 }
    }

    fn site(&self) -> crate::Site {
        self.routine.sites[self.pc]
    }

    fn run<const BLOCK: bool>(&mut self, registers: Registers, machine: &mut Machine) -> Outcome<Exit<'p>> {
        let registers = if BLOCK { registers } else { Registers::single(registers.cells) };
        let instrs = &self.routine.instrs[..];
        loop {
            if BLOCK && self.waiting.iter().any(|others| others.hold == Hold::Ready && others.pc <= self.pc) {
                self.hold(self.pc, self.active, Hold::Ready);
                self.resume();
            }
            match &instrs[self.pc] {
                Instr::Step(step) => {
                    if BLOCK {
                        self.steps += 1;
                        step.many(registers, &self.active, machine)
                    } else {
                        step.one(registers.cells, machine)
                    }?;
                    self.pc += 1;
                }
                Instr::Jump(target) => self.pc = target.0,
                Instr::JumpUnless(condition, target) => {
                    self.branch::<BLOCK>(target.0, |lane| registers.get(*condition, lane) == 0);
                }
                Instr::Latch(latch) => self.branch::<BLOCK>(latch.body.0, |lane| {
                    let (counter, step) = (registers.cell(latch.counter, lane), registers.get(latch.step, lane));
                    // Comparing with what remains cannot overflow, and serves signed and unsigned loops.
                    let remaining = registers.get(latch.end, lane).wrapping_sub(counter.get()) & latch.bits;
                    counter.set(counter.get().wrapping_add(step) & latch.bits);
                    remaining > step
                }),
                Instr::Converge => {
                    self.pc += 1;
                    if self.routine.unstructured {
                        self.hold(self.pc, self.active, Hold::Parked);
                        self.resume();
                    }
                }
                Instr::Await(gate) => self.pass_gate(gate, registers, machine)?,
                Instr::Suspend => {
                    self.pc += 1;
                    return Ok(Exit::Suspend);
                }
                Instr::Call(call) => {
                    let callee = registers.get(call.callee, self.active.lanes().next().unwrap_or(0));
                    let others = self.active.split_off(|lane| registers.get(call.callee, lane) != callee);
                    if !others.is_empty() {
                        self.hold(self.pc, others, Hold::Ready);
                    }
                    return Ok(Exit::Call(call, callee));
                }
                Instr::Return(results) => return Ok(Exit::Return(results)),
            }
        }
    }

    #[inline(always)]
    fn branch<const BLOCK: bool>(&mut self, target: usize, mut taken: impl FnMut(usize) -> bool) {
        if !BLOCK {
            self.pc = if taken(0) { target } else { self.pc + 1 };
            return;
        }
        let jumping = self.active.split_off(taken);
        self.pc += 1;
        if self.active.is_empty() {
            (self.pc, self.active) = (target, jumping);
        } else if !jumping.is_empty() {
            self.hold(target, jumping, Hold::Ready);
        }
    }

    /// Lets the threads that are ready go on, together with those that waited here. If none is, others run.
    fn pass_gate(&mut self, gate: &Await, registers: Registers, machine: &mut Machine) -> Outcome {
        self.waiting.extract_if(.., |others| others.pc == self.pc).for_each(|others| self.active.join(&others.threads));
        let (present, site, mut failure) = (self.active, self.site(), None);
        let mut group = Group { registers, active: &present, machine, site };
        let blocked = self.active.split_off(|lane| {
            let ready = (gate.ready)(&mut group, lane).map_err(|fault| _ = failure.get_or_insert(fault.in_lane(lane)));
            ready != Ok(true)
        });
        failure.map_or(Ok(()), Err)?;
        if let Some(lane) = blocked.lanes().next() {
            let stuck = Hold::Blocked(self.steps);
            let none_can_run = self.active.is_empty() && self.waiting.iter().all(|others| others.hold == stuck);
            if none_can_run || !self.routine.unstructured {
                let blocked = self.waiting.iter().filter(|others| others.hold == stuck);
                let sites = blocked.map(|others| self.routine.sites[others.pc]);
                let fault = Fault::new(&gate.stuck).in_lane(lane);
                return Err(sites.fold(fault, |fault, site| fault.note(site, "other threads wait here")));
            }
            self.hold(self.pc, blocked, stuck);
        }
        if self.active.is_empty() {
            self.resume();
        } else {
            self.pc += 1;
        }
        Ok(())
    }

    fn hold(&mut self, pc: usize, threads: Mask, hold: Hold) {
        match self.waiting.iter_mut().find(|others| others.pc == pc) {
            Some(others) => {
                others.threads.join(&threads);
                others.hold = hold;
            }
            None => self.waiting.push(Waiting { pc, threads, hold }),
        }
    }

    /// Switches to the earliest waiting threads, if there are any.
    fn resume(&mut self) -> bool {
        let urgency = |hold| match hold {
            Hold::Ready => 0,
            Hold::Blocked(steps) if steps < self.steps => 1,
            Hold::Parked => 2,
            Hold::Blocked(_) => 3,
        };
        let order = |&position: &usize| (urgency(self.waiting[position].hold), self.waiting[position].pc);
        let Some(earliest) = (0..self.waiting.len()).min_by_key(order) else { return false };
        Waiting { pc: self.pc, threads: self.active, .. } = self.waiting.swap_remove(earliest);
        true
    }
}
