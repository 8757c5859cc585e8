//! The builder of routines.

use std::cell::Cell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::lanes::{Mask, Registers};
use crate::program::{Await, Call, Instr, Latch, Step};
use crate::{
    Bits, Group, IntPredicate, Label, Machine, Outcome, Prim, Reg, Routine, Scalar, Site, Slot, Thread, fault,
};

/// A routine under construction.
///
/// Threads that branch apart meet again because the earliest in the code runs first. So the code of a construct must
/// come before the code that follows it; where it may not, say so with [`Code::unstructured`].
#[derive(Default)]
pub struct Code {
    routine: Routine,
    labels: Vec<usize>,
    constants: FxHashMap<u64, Reg>,
    /// The registers that hold the same in every thread.
    uniform: FxHashSet<usize>,
    /// The op that new instructions belong to.
    pub site: Site,
}

/// A counted loop whose body is being built.
#[must_use]
pub struct Loop {
    latch: Latch,
    exit: Label,
}

#[must_use]
pub struct Exclusive {
    top: Label,
    wait: Label,
}

struct Collective<F>(Site, F);

impl<F: Fn(&mut Group) -> Outcome> Step for Collective<F> {
    fn many(&self, registers: Registers, active: &Mask, machine: &mut Machine) -> Outcome {
        (self.1)(&mut Group { registers, active, machine, site: self.0 })
    }
}

impl Code {
    pub fn new(name: String) -> Self {
        Self { routine: Routine { name, ..Routine::default() }, ..Self::default() }
    }

    /// The first of `count` new registers.
    pub fn registers(&mut self, count: usize) -> Reg {
        self.routine.registers += count;
        Reg(self.routine.registers - count)
    }

    pub fn slot(&mut self, ty: Scalar) -> Slot {
        Slot { reg: self.registers(ty.registers()), ty }
    }

    /// Makes `reg` receive the next word of the arguments. No instruction may write it.
    pub fn parameter(&mut self, reg: Reg) {
        self.routine.parameters.push(reg);
    }

    /// Consecutive registers that hold `words` from the start. No instruction may write them.
    pub fn constants(&mut self, words: &[u64]) -> Reg {
        if let [word] = words
            && let Some(known) = self.constants.get(word)
        {
            return *known;
        }
        let first = self.registers(words.len());
        for (position, word) in words.iter().enumerate() {
            self.routine.constants.push((first + position, *word));
            self.constants.insert(*word, first + position);
            self.promise_uniform(first + position);
        }
        first
    }

    pub fn constant(&mut self, ty: Scalar, bits: Bits) -> Slot {
        Slot { reg: self.constants(&ty.words(bits).collect::<Vec<_>>()), ty }
    }

    pub fn index(&mut self, value: i64) -> Slot {
        self.constant(Scalar::INDEX, value as Bits)
    }

    /// Promises that `reg` holds the same in every thread, which makes accesses to private memory faster.
    pub fn promise_uniform(&mut self, reg: Reg) {
        self.uniform.insert(reg.0);
    }

    pub(crate) fn is_uniform(&self, reg: Reg) -> bool {
        self.uniform.contains(&reg.0)
    }

    fn push(&mut self, instr: Instr) {
        self.routine.instrs.push(instr);
        self.routine.sites.push(self.site);
    }

    pub(crate) fn step(&mut self, step: impl Step + 'static) {
        self.push(Instr::Step(Box::new(step)));
    }

    /// Runs `action` for each thread that gets here.
    pub fn effect(&mut self, action: impl Fn(&mut Thread) -> Outcome + 'static) {
        self.together(move |group| {
            let active = group.active;
            active.lanes().try_for_each(|lane| action(&mut group.thread(lane)).map_err(|fault| fault.in_lane(lane)))
        });
    }

    /// Runs `action` once for the threads that get here together.
    pub fn together(&mut self, action: impl Fn(&mut Group) -> Outcome + 'static) {
        self.step(Collective(self.site, action));
    }

    /// Like [`Code::together`], after waiting for every thread that may yet get here.
    pub fn collective(&mut self, action: impl Fn(&mut Group) -> Outcome + 'static) {
        self.push(Instr::Converge);
        self.together(action);
    }

    /// Waits for all threads of all blocks of the cluster, and orders their earlier accesses before their later ones.
    pub fn cluster_barrier(&mut self) {
        self.collective(|group| group.barrier());
        self.push(Instr::Suspend);
    }

    /// Holds each thread until `ready` holds for it, and lets the others run. If none can, the fault is `stuck`.
    pub fn wait_until(&mut self, stuck: String, ready: impl Fn(&mut Group, usize) -> Outcome<bool> + 'static) {
        self.unstructured();
        self.push(Instr::Await(Box::new(Await { ready: Box::new(ready), stuck })));
    }

    /// Runs `action` once for each team of `size` threads, whole warps, that gets here. It is given the first thread.
    pub fn in_teams(&mut self, size: usize, what: &str, action: impl Fn(&mut Group, usize) -> Outcome + 'static) {
        let ready = move |group: &mut Group, lane: usize| Ok(group.active.has_warps(lane - lane % size, size));
        let stuck = format!("divergent {what}: it is reached without some of the {size} threads that run it together");
        self.push(Instr::Await(Box::new(Await { ready: Box::new(ready), stuck })));
        self.together(move |group| {
            let mut firsts = group.active.warps().map(|(first, _)| first).filter(|first| first % size == 0);
            firsts.try_for_each(|first| action(group, first).map_err(|fault| fault.or_in_lane(first)))
        });
    }

    /// Says that bulk copies or warpgroups use the routine's shared memory.
    pub fn uses_engines(&mut self) {
        self.routine.has_engines = true;
    }

    /// Copies each pair's second register to its first, as if all at once.
    pub fn copy_all(&mut self, moves: &[(Reg, Reg)]) {
        let mut moves: Vec<_> = moves.iter().copied().filter(|(to, from)| to != from).collect();
        let written: FxHashMap<usize, usize> = moves.iter().enumerate().map(|(order, (to, _))| (to.0, order)).collect();
        for (order, (_, from)) in moves.iter_mut().enumerate() {
            if written.get(&from.0).is_some_and(|&overwritten| overwritten < order) {
                let saved = self.registers(1);
                self.copy(saved, *from);
                *from = saved;
            }
        }
        moves.into_iter().for_each(|(to, from)| self.copy(to, from));
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    /// Puts `label` at the next instruction.
    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.routine.instrs.len();
    }

    pub fn jump(&mut self, target: Label) {
        self.push(Instr::Jump(target));
    }

    pub fn jump_unless(&mut self, condition: Slot, target: Label) {
        self.push(Instr::JumpUnless(condition.reg, target));
    }

    pub fn unstructured(&mut self) {
        self.routine.unstructured = true;
    }

    /// Opens a loop that takes `counter`, of at most 64 bits, from `start` by `step` while it is less than `end`.
    pub fn begin_loop(&mut self, counter: Slot, [start, end, step]: [Slot; 3], less: IntPredicate) -> Loop {
        let (body, exit) = (self.label(), self.label());
        let runs = self.compute(Prim::CmpI(less), &[start, end]);
        self.jump_unless(runs, exit);
        let zero = self.constant(counter.ty, 0);
        let advances = self.compute(Prim::CmpI(less), &[zero, step]);
        self.require(advances, "the loop's step is not positive".into());
        self.copy(counter.reg, start.reg);
        self.place(body);
        let bits = counter.ty.wrap(Bits::MAX) as u64;
        Loop { latch: Latch { counter: counter.reg, end: end.reg, step: step.reg, bits, body }, exit }
    }

    pub fn end_loop(&mut self, open: Loop) {
        self.push(Instr::Latch(Box::new(open.latch)));
        self.place(open.exit);
    }

    /// Opens a stretch of code that the threads of a block run one at a time.
    pub fn begin_exclusive(&mut self) -> Exclusive {
        let (top, wait, chosen) = (self.label(), self.label(), self.slot(Scalar::BOOL));
        self.place(top);
        self.together(move |group| {
            for (order, lane) in group.lanes().enumerate() {
                group.thread(lane).set_word(chosen.reg, (order == 0).into());
            }
            Ok(())
        });
        self.jump_unless(chosen, wait);
        Exclusive { top, wait }
    }

    pub fn end_exclusive(&mut self, open: Exclusive) {
        let done = self.label();
        self.jump(done);
        self.place(open.wait);
        self.jump(open.top);
        self.place(done);
    }

    /// Sets `mark` to the number of live stack buffers.
    pub fn mark_stack(&mut self, mark: Reg) {
        self.step(MarkStack(mark));
    }

    /// Frees the stack buffers that were made since `mark` was set.
    pub fn release_stack(&mut self, mark: Reg) {
        self.together(move |group| {
            let depth = group.lanes().map(|lane| group.registers.get(mark, lane)).max().unwrap_or(u64::MAX);
            group.machine.memory.release_stack(depth as usize, group.site);
            Ok(())
        });
    }

    /// Stops the program with `message` unless `condition` holds.
    pub fn require(&mut self, condition: Slot, message: String) {
        self.step(Require(condition.reg, message));
    }

    /// Calls the routine whose [`word`](crate::RoutineId::word) is in `callee`.
    pub fn call(&mut self, callee: Reg, arguments: Vec<Reg>, results: Vec<Reg>) {
        self.push(Instr::Call(Box::new(Call { callee, arguments: arguments.into(), results: results.into() })));
    }

    pub fn leave(&mut self, results: Vec<Reg>) {
        self.push(Instr::Return(results.into()));
    }

    pub fn finish(mut self) -> Routine {
        self.effect(|_| fault!("control ran off the end of a region"));
        for instr in &mut self.routine.instrs {
            let label = match instr {
                Instr::Jump(label) | Instr::JumpUnless(_, label) => label,
                Instr::Latch(latch) => &mut latch.body,
                _ => continue,
            };
            label.0 = self.labels[label.0];
        }
        self.routine
    }
}

struct MarkStack(Reg);

impl Step for MarkStack {
    fn one(&self, cells: &[Cell<u64>], machine: &mut Machine) -> Outcome {
        cells[self.0.0].set(machine.memory.stack_depth() as u64);
        Ok(())
    }

    fn many(&self, registers: Registers, active: &Mask, machine: &mut Machine) -> Outcome {
        active.lanes().for_each(|lane| registers.cell(self.0, lane).set(machine.memory.stack_depth() as u64));
        Ok(())
    }
}

struct Require(Reg, String);

impl Step for Require {
    fn one(&self, cells: &[Cell<u64>], _: &mut Machine) -> Outcome {
        if cells[self.0.0].get() == 0 { fault!("{}", self.1) } else { Ok(()) }
    }

    fn many(&self, registers: Registers, active: &Mask, _: &mut Machine) -> Outcome {
        match active.lanes().find(|&lane| registers.get(self.0, lane) == 0) {
            Some(lane) => Err(crate::Fault::new(&self.1).in_lane(lane)),
            None => Ok(()),
        }
    }
}
