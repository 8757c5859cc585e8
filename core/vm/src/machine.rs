//! The state of a run.

use std::any::Any;
use std::io::Write;

use crate::engine::{Progress, Stack};
use crate::launch::Kernel;
use crate::memory::{Clock, Memory};
use crate::{BufferId, Counters, Fault, GlobalId, Outcome, Program, RoutineId, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The program as written, in one memory.
    Interp,
    /// Separate device memory, the hardware's rules, and counters.
    Sim,
}

pub struct Machine<'p> {
    pub(crate) program: &'p Program,
    pub(crate) memory: Memory,
    pub(crate) clock: Clock,
    pub(crate) kernel: Option<Kernel>,
    /// One for each block of a cluster.
    pub(crate) kernel_stacks: Vec<Stack>,
    pub(crate) globals: Vec<Option<BufferId>>,
    /// The size of each team of host threads that is running, outermost first.
    pub(crate) teams: Vec<usize>,
    /// What dialects remember from one op to another.
    states: Vec<Box<dyn Any>>,
    pub counters: Counters,
    /// The shared memory that a simulated block may have.
    pub most_shared_bytes: usize,
    stdout: &'p mut dyn Write,
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program, target: Target, stdout: &'p mut dyn Write) -> Self {
        Self {
            program,
            memory: Memory::new(target),
            clock: Clock::default(),
            kernel: None,
            kernel_stacks: Vec::new(),
            globals: vec![None; program.globals.len()],
            teams: Vec::new(),
            states: Vec::new(),
            counters: Counters::default(),
            most_shared_bytes: usize::MAX,
            stdout,
        }
    }

    pub fn is_simulating(&self) -> bool {
        self.memory.simulating
    }

    /// Runs a routine on the host. Arguments and results are the words of their registers.
    pub fn call(&mut self, routine: RoutineId, arguments: &[u64]) -> Outcome<Vec<u64>> {
        let (routine, mut stack) = (&self.program.routines[routine.0], Stack::default());
        stack.prepare(routine, arguments, 1)?;
        let mut progress = Progress::new(routine, 1, self.memory.stack_depth());
        let results = stack.run::<false>(self, &mut progress, 1)?.unwrap_or_default();
        self.memory.check_no_mappings()?;
        self.memory.check_no_transfers()?;
        Ok(results)
    }

    /// Lends `action` this run's one value of type `S`.
    pub fn with_state<S: Any + Default, T>(&mut self, action: impl FnOnce(&mut Self, &mut S) -> T) -> T {
        let known = self.states.iter().position(|state| state.is::<S>());
        let mut state: Box<S> = known.and_then(|at| self.states.swap_remove(at).downcast().ok()).unwrap_or_default();
        let result = action(self, &mut state);
        self.states.push(state);
        result
    }

    /// Writes to the program's standard output.
    pub fn print(&mut self, text: &[u8]) -> Outcome {
        self.stdout.write_all(text).map_err(|error| Fault::new(format_args!("cannot write the output: {error}")))
    }

    pub fn global(&mut self, id: GlobalId) -> Outcome<BufferId> {
        let global = &self.program.globals[id.0];
        let is_shared = global.allocation.space == Space::Shared;
        let known = if is_shared { self.kernel()?.block.globals.get(&id.0).copied() } else { self.globals[id.0] };
        if let Some(buffer) = known {
            return Ok(buffer);
        }
        if is_shared {
            self.count_shared_global(global.allocation.bytes)?;
        }
        let buffer = self.allocate(global.allocation)?;
        self.initialise(buffer, &global.pattern)?;
        self.memory.get_mut(buffer)?.constant = global.constant;
        if is_shared {
            self.kernel_mut()?.block.globals.insert(id.0, buffer);
        } else {
            self.globals[id.0] = Some(buffer);
        }
        Ok(buffer)
    }
}
