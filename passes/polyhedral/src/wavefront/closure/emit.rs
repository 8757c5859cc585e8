//! The launches of a closure, and how the records of pivots pass between its tiles.

use itertools::{Itertools, izip};
use terrace_base::memref;
use terrace_core::prelude::Value;
use terrace_gpu::{Barrier, Dealloc};

use super::Closure;
use super::steps::{Steps, Tile};
use crate::emit::linear::Linear;
use crate::emit::spans::Span;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Result};
use crate::kernel::{Benefit, Strategy};
use crate::model::{ArrayId, Model};
use crate::report::{ArrayReport, KernelReport, Memory};
use crate::scheme::Scheme;
use crate::wavefront::tasks::{self, Need, Task, Tasks};

impl Scheme for Closure {
    fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()> {
        let Span { first, end } =
            b.span(&[self.statements[0].domain.clone()], self.coordinates[0], &self.coordinates)?;
        let across = b.divide(&(&(&end - &first) + (self.tile - 1)), &self.tile.into());
        let element = |array: &ArrayId| homes.model.arrays[*array].element;
        let shared = self.arrays.iter().map(element).cartesian_product(Self::records(self.tile)).collect_vec();
        let problems = self.batch.problems(b)?;
        let copies = [problems.count(b), across.clone()];
        let records = shared.iter().map(|&(ty, length)| b.allocate(&[&copies[..], &[length.into()]].concat(), ty));
        let records = records.collect_vec();
        let registers = self.arrays.iter().chain(&self.private).map(|array| (element(array), Steps::registers(self)));
        let (registers, count) = (registers.collect_vec(), b.multiply(&across, &across));
        b.repeat((&0.into(), &(&across + -1)), 1, |b, round| {
            let (count, threads, shared, registers) = (count.clone(), self.side().pow(2), &shared, &registers);
            tasks::launch(b, Tasks { count, problems, threads, shared, registers, ..Tasks::default() }, |b, task| {
                // Tiles are counted from the pivots' own. Its column has the first tickets, and then its row.
                let (is_early, others) =
                    (b.compare(&task.ticket, Comparison::Below, &across), b.max(&(&across + -1), &1.into()));
                let late = b.unravel(&(&task.ticket - &across), &[across.clone(), others]);
                let place =
                    [b.select(is_early, &task.ticket, &late[0]), b.select(is_early, &0.into(), &(&late[1] + 1))];
                let has_pivots = place.clone().map(|place| b.compare(&place, Comparison::Equal, &0.into()));
                let [row, column] = place.clone().map(|place| b.modulo(&(&place + &round), &across));
                let start = [&round, &row, &column].map(|index| &first + &(index * self.tile));
                let owns = [has_pivots[1], has_pivots[0], b.and(has_pivots[0], has_pivots[1])];
                let steps = Steps::new(b, self, homes, task, Tile { start, end: end.clone(), owns });
                steps.transfer(b, true)?;

                let is_column = b.compare(&0.into(), Comparison::Below, &place[1]);
                let tickets = [place[0].clone(), b.select(is_column, &(&(&across + -1) + &place[1]), &0.into())];
                let needs =
                    izip!(owns, tickets).map(|(own, ticket)| Need { applies: b.not(own), ticket, progress: 1.into() });
                let needs = needs.collect_vec();
                task.wait(b, &needs)?;
                let foreign = owns.map(|own| b.not(own));
                let numbers = [&place[0], &place[1], &0.into()];
                self.pass_records(b, task, (&records, numbers), foreign, true)?;
                Barrier::build(&mut b.rw);
                steps.run(b)?;
                self.pass_records(b, task, (&records, numbers), owns, false)?;
                steps.transfer(b, false)?;
                task.report(b, &1.into())
            })
        })?;
        records.into_iter().for_each(|record| _ = Dealloc::build(&mut b.rw, &[], record, None));
        Ok(())
    }

    fn describe(&self, model: &Model, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport> {
        let places = |&array: &ArrayId| {
            let pivots = Memory::Shared {
                tile: vec![2, self.tile, self.tile],
                buffer: vec![Self::records(self.tile).iter().sum()],
                benefit: Benefit::Reuse,
                double_buffered: false,
                copy_in: true,
                copy_out: false,
            };
            [Memory::Registers { copy_in: true, copy_out: true }, pivots]
                .map(|memory| ArrayReport { name: name(array), memory })
        };
        vec![KernelReport {
            strategy: Strategy::Closure,
            host_loops: 1,
            fused_with: Vec::new(),
            tile: vec![self.tile; 2],
            threads: vec![self.side().pow(2)],
            shared_bytes: self.shared_bytes(model, self.tile),
            barriers: 4,
            details: vec![format!("{} steps for each pass over memory", self.tile)],
            arrays: self.arrays.iter().flat_map(places).collect(),
        }]
    }
}

impl Closure {
    /// Copies each kind of record that is `wanted` between shared memory and its place, by number, in device memory.
    fn pass_records(
        &self,
        b: &mut Builder,
        task: &Task,
        (records, numbers): (&[Value], [&Linear; 3]),
        wanted: [Truth; 3],
        loads: bool,
    ) -> Result<()> {
        let kinds = izip!(Self::records(self.tile), numbers, wanted).cycle();
        for (&far, &near, (length, number, wanted)) in izip!(records, &task.shared, kinds) {
            let has_any = b.compare(&task.thread, Comparison::Below, &length.into());
            let takes_part = b.and(wanted, has_any);
            b.when(takes_part, |b| -> Result<()> {
                let indices = (0..length)
                    .step_by(task.threads as usize)
                    .map(|first| b.values(&[task.problem.clone(), number.clone(), &task.thread + first]));
                let ends = indices.collect_vec();
                let ends = ends.iter().map(|indices| [(far, &indices[..]), (near, &indices[2..])]);
                let (from, to) = (usize::from(!loads), usize::from(loads));
                let values = ends.clone().map(|ends| memref::load(&mut b.rw, ends[from].0, ends[from].1)).collect_vec();
                izip!(ends, values)
                    .for_each(|(ends, value)| _ = memref::store(&mut b.rw, value, ends[to].0, ends[to].1));
                Ok(())
            })?;
        }
        Ok(())
    }
}
