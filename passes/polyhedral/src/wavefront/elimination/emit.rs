//! The launch of an elimination, and its report.

use itertools::Itertools;

use super::Elimination;
use super::block::Block;
use super::shape::STEP;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::emit::spans::Span;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Extent, Formula, Result, Term, Var};
use crate::kernel::{Benefit, Strategy};
use crate::model::{ArrayId, Model};
use crate::report::{ArrayReport, KernelReport, Memory};
use crate::scheme::Scheme;
use crate::wavefront::tasks::{self, Tasks};

/// The tiles of a launch, as a box of shells, positions within a shell, and sides of the diagonal.
///
/// A tile's *shell* is the tile of steps that finishes it. Tickets go by shells, and within one outwards from the
/// diagonal, so a tile's pivots all have earlier tickets than it has.
pub struct Tiles {
    pub first_shell: Linear,
    pub first_position: Linear,
    pub sizes: [Linear; 3],
}

impl Scheme for Elimination {
    fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()> {
        let tiles = self.tiles(b)?;
        let element = |array: ArrayId| homes.model.arrays[array].element;
        let shared = self.operands.iter().map(|one| (element(one.access.array), one.copies * one.length(self.tile)));
        let arrays = self.owned.iter().map(|&(array, _)| array).chain(self.operands.iter().map(|one| one.access.array));
        let registers = arrays.map(|array| (element(array), self.rounds().pow(self.rank() as u32) + 1));
        let count = b.product(&tiles.sizes);
        let letters = if self.rank() == 1 { self.tile * self.pivot_operands().len() as i64 } else { 0 };
        let (shared, registers) = (&shared.collect_vec(), &registers.collect_vec());
        let problems = self.batch.problems(b)?;
        tasks::launch(b, Tasks { count, problems, threads: self.threads(), shared, registers, letters }, |b, task| {
            let start = Var::many(self.coordinates.len());
            let extents = start.iter().map(|&start| Extent { start: start.into(), length: self.tile }).collect();
            let block = Block { plan: self, homes, task, start, extents, stage: Var::fresh() };
            if self.rank() == 1 { block.run_vector(b, &tiles) } else { block.run_matrix(b, &tiles) }
        })
    }

    fn describe(&self, model: &Model, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport> {
        let owned = self.owned.iter().map(|&(array, _)| (array, Memory::Registers { copy_in: true, copy_out: true }));
        let operands = self.operands.iter().map(|operand| {
            let memory = Memory::Shared {
                tile: vec![self.tile; operand.along.len()],
                buffer: vec![operand.length(self.tile)],
                benefit: Benefit::Reuse,
                double_buffered: operand.copies > 1,
                copy_in: true,
                copy_out: false,
            };
            (operand.access.array, memory)
        });
        let exchanges = self.operands.iter().filter_map(|operand| Some(operand.pivot.as_ref()?.level)).unique().count();
        let details = [
            (!self.batch.counters.is_empty()).then(|| "all problems of the batch share the launch".into()),
            self.panel.map(|(_, steps)| format!("panels of {steps} steps")),
            (self.rank() == 1).then(|| "pivots pass by shuffles, and between blocks with no fence".into()),
            self.operands.iter().any(|operand| operand.is_inverted).then(|| "multiplies by reciprocals".into()),
        ];
        vec![KernelReport {
            strategy: Strategy::Elimination,
            host_loops: 0,
            fused_with: Vec::new(),
            tile: vec![self.tile; self.rank()],
            threads: vec![self.threads()],
            shared_bytes: self.shared_bytes(model, self.tile),
            barriers: if self.rank() == 1 { 1 } else { 3 + exchanges },
            details: details.into_iter().flatten().collect(),
            arrays: owned.chain(operands).map(|(array, memory)| ArrayReport { name: name(array), memory }).collect(),
        }]
    }
}

impl Elimination {
    pub(super) fn domains(&self) -> Vec<Formula> {
        self.stages.iter().map(|stage| stage.statement.domain.clone()).collect()
    }

    /// Some instance of the launch has the present step, or an earlier one.
    pub(super) fn has_begun(&self) -> Formula {
        let (later, hull) = (Var::fresh(), Formula::any(self.domains()).hull());
        let some = (&hull & &Term::from(self.coordinates[STEP]).at_most(&later.into())).exists(&self.coordinates);
        some.substitute(&[(later, self.coordinates[STEP].into())]).hull()
    }

    /// The first and the last tile along a coordinate that has instances within `window`, and whether there are any.
    pub(super) fn reach(
        &self,
        b: &mut Builder,
        coordinate: usize,
        window: &Formula,
    ) -> Result<(Linear, Linear, Truth)> {
        let domains = self.domains().iter().map(|domain| domain & window).collect_vec();
        let Span { first, end } = b.span(&domains, self.coordinates[coordinate], &self.coordinates)?;
        let exists = b.compare(&first, Comparison::Below, &end);
        Ok((b.divide(&first, &self.tile.into()), b.divide(&(&end + -1), &self.tile.into()), exists))
    }

    fn tiles(&self, b: &mut Builder) -> Result<Tiles> {
        let reach: Vec<_> = (0..=self.rank()).map(|one| self.reach(b, one, &Formula::always())).try_collect()?;
        let (first_shell, _, exists) = reach[STEP].clone();
        let mut last_shell = reach[self.pivots[0]].1.clone();
        let last_of_panel =
            self.panel.map(|(counter, steps)| b.term(&(&(&Term::from(counter) + 1) * (steps / self.tile))));
        for last in
            last_of_panel.transpose()?.map(|end| &end + -1).iter().chain(self.pivots.iter().map(|&p| &reach[p].1))
        {
            last_shell = b.min(&last_shell, last);
        }
        let (first_position, last_position) = match (1..=self.rank()).find(|one| !self.pivots.contains(one)) {
            Some(other) => (reach[other].0.clone(), reach[other].1.clone()),
            None if self.rank() == 2 => (first_shell.clone(), b.max(&reach[1].1, &reach[2].1)),
            None => (0.into(), 0.into()),
        };
        let shells = b.max(&(&(&last_shell - &first_shell) + 1), &0.into());
        let sizes = [
            b.select(exists, &shells, &0.into()),
            &(&last_position - &first_position) + 1,
            (self.pivots.len() as i64).into(),
        ];
        Ok(Tiles { first_shell, first_position, sizes })
    }
}
