//! Teams of host threads. They run in lockstep as a block does, but with the host's rules for memory.

use crate::engine::{Progress, Stack};
use crate::lanes::MAX_THREADS;
use crate::{Machine, Outcome, RoutineId, fault};

/// Each team runs in a call of this process's own.
const DEEPEST_TEAM: usize = 256;

impl Machine<'_> {
    /// Runs a routine in so many host threads, or in as many as there can be.
    pub fn run_team(&mut self, routine: RoutineId, arguments: &[u64], threads: usize) -> Outcome {
        if self.in_kernel() {
            fault!("a kernel cannot start host threads");
        }
        if self.teams.len() == DEEPEST_TEAM {
            fault!("stack overflow: teams are nested {DEEPEST_TEAM} deep");
        }
        let (routine, threads) = (&self.program.routines[routine.0], threads.clamp(1, MAX_THREADS));
        let mut stack = Stack::default();
        stack.prepare(routine, arguments, threads)?;
        self.teams.push(threads);
        let progress = &mut Progress::new(routine, threads, self.memory.stack_depth());
        let outcome = if threads == 1 {
            stack.run::<false>(self, progress, 1)
        } else {
            stack.run::<true>(self, progress, threads)
        };
        self.teams.pop();
        outcome.map(drop)
    }
}
