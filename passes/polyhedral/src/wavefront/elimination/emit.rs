//! The kernel of an elimination: which block has which tile, and how pivots and operands reach it.
//!
//! A tile's *shell* is the tile of steps that finishes it. Tickets go by shells, and within one outwards from the
//! diagonal, so a tile's pivots all have earlier tickets than it has.

use itertools::{Itertools, izip};

use super::Elimination;
use super::operands::Use;
use super::shape::STEP;
use super::steps::Steps;
use crate::emit::linear::Linear;
use crate::emit::spans::Span;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Extent, Formula, Result, Term, Var};
use crate::kernel::{Benefit, Strategy};
use crate::model::{ArrayId, Model};
use crate::report::{ArrayReport, KernelReport, Memory};
use crate::scheme::Scheme;
use crate::wavefront::copies::{Copy, Mover, Way, inside};
use crate::wavefront::tasks::{self, Need, Task};
use terrace_gpu::Barrier;

/// The tiles of a launch, as a box of shells, positions within a shell, and sides of the diagonal.
struct Tiles {
    first_shell: Linear,
    first_position: Linear,
    sizes: [Linear; 3],
}

/// A block and its tile.
pub struct Block<'a> {
    pub plan: &'a Elimination,
    pub homes: &'a Homes<'a>,
    pub task: &'a Task,
    /// The first step of the present tile of steps, and the tile's first element.
    pub start: Vec<Var>,
    pub extents: Vec<Extent>,
    /// Which copy of the operands that have two is meant.
    pub stage: Var,
}

impl Scheme for Elimination {
    fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()> {
        let tiles = self.tiles(b)?;
        let element = |array: ArrayId| homes.model.arrays[array].element;
        let shared = self.operands.iter().map(|one| (element(one.access.array), one.copies() * one.length(self.tile)));
        let arrays = self.owned.iter().map(|&(array, _)| array).chain(self.operands.iter().map(|one| one.access.array));
        let registers = arrays.map(|array| (element(array), (self.tile / self.side).pow(self.rank() as u32)));
        let count = tiles.sizes.iter().fold(Linear::from(1), |all, size| b.multiply(&all, size));
        tasks::launch(b, &count, self.threads(), (&shared.collect_vec(), &registers.collect_vec()), |b, task| {
            let start = Var::many(self.coordinates.len());
            let extents = start.iter().map(|&start| Extent { start: start.into(), length: self.tile }).collect();
            Block { plan: self, homes, task, start, extents, stage: Var::fresh() }.run(b, &tiles)?;
            task.report(b, &1.into())
        })
    }

    fn describe(&self, model: &Model, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport> {
        let owned = self.owned.iter().map(|&(array, _)| (array, Memory::Registers { copy_in: true, copy_out: true }));
        let operands = self.operands.iter().map(|operand| {
            let memory = Memory::Shared {
                tile: vec![self.tile; operand.along.len()],
                buffer: vec![operand.length(self.tile)],
                benefit: Benefit::Reuse,
                double_buffered: operand.copies() > 1,
                copy_in: true,
                copy_out: false,
            };
            (operand.access.array, memory)
        });
        let exchanges = self.operands.iter().filter_map(|operand| Some(operand.pivot.as_ref()?.level)).unique().count();
        let details = [
            self.panel.map(|(_, steps)| format!("panels of {steps} steps")),
            (self.rank() == 1).then(|| "pivots pass by shuffles".into()),
            self.operands.iter().any(|operand| operand.is_inverted).then(|| "multiplies by reciprocals".into()),
        ];
        vec![KernelReport {
            strategy: Strategy::Elimination,
            host_loops: 0,
            fused_with: Vec::new(),
            tile: vec![self.tile; self.rank()],
            threads: vec![self.threads()],
            shared_bytes: self.shared_bytes(model, self.tile),
            barriers: 3 + if self.rank() == 1 { 0 } else { exchanges },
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
    fn reach(&self, b: &mut Builder, coordinate: usize, window: &Formula) -> Result<(Linear, Linear, Truth)> {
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

impl Block<'_> {
    fn run(&self, b: &mut Builder, tiles: &Tiles) -> Result<()> {
        let plan = self.plan;
        let place = b.unravel(&self.task.ticket, &tiles.sizes);
        let (shell, position) = (&tiles.first_shell + &place[0], &tiles.first_position + &place[1]);
        let (tile, is_a_tile) = match plan.pivots[..] {
            [1] => (vec![shell.clone(), position], Truth::Known(true)),
            [_] => (vec![position, shell.clone()], Truth::Known(true)),
            _ => {
                let is_below = b.compare(&place[2], Comparison::Equal, &0.into());
                let tile = vec![b.select(is_below, &position, &shell), b.select(is_below, &shell, &position)];
                (tile, b.compare(&(&shell + &place[2]), Comparison::AtMost, &position))
            }
        };
        izip!(&self.start[1..], &tile).for_each(|(&start, index)| b.bind(start, index * plan.tile));
        let (first, last, has_work) = plan.reach(b, STEP, &inside(&plan.coordinates[1..], &self.extents[1..]))?;
        let is_busy = b.and(is_a_tile, has_work);
        b.when(is_busy, |b| {
            let steps = Steps::new(b, self);
            self.prefetch(b, &first, &0.into())?;
            steps.load(b)?;
            let last = b.min(&last, &(&shell + -1));
            b.repeat((&first, &last), 1, |b, index| -> Result<()> {
                let is_last = b.compare(&index, Comparison::Equal, &last);
                let next = b.select(is_last, &shell, &(&index + 1));
                self.prefetch(b, &next, &(&(&index + 1) - &first))?;
                self.begin(b, &index, &(&index - &first));
                self.gather(b, tiles, (&index, &tile), &[])?;
                steps.update(b)?;
                Barrier::build(&mut b.rw);
                Ok(())
            })?;
            self.begin(b, &shell, &(&(&last + 1) - &first));
            for finishing in plan.pivots.iter().copied().powerset().skip(1) {
                let mut applies = Truth::Known(true);
                for &pivot in &plan.pivots {
                    let is_due = b.compare(&tile[pivot - 1], Comparison::Equal, &shell);
                    let agrees = if finishing.contains(&pivot) { is_due } else { b.not(is_due) };
                    applies = b.and(applies, agrees);
                }
                // Starts that are one value cancel in the statements' conditions.
                let start = |one: usize| if finishing.contains(&one) { &shell } else { &tile[one - 1] };
                (1..=plan.rank()).for_each(|one| b.bind(self.start[one], start(one) * plan.tile));
                b.when(applies, |b| {
                    self.gather(b, tiles, (&shell, &tile), &finishing)?;
                    steps.finish(b, &finishing)
                })?;
            }
            izip!(&self.start[1..], &tile).for_each(|(&start, index)| b.bind(start, index * plan.tile));
            steps.store(b)
        })
    }

    /// Makes the tile of steps at `index` the present one. The block has been through `count` before it.
    fn begin(&self, b: &mut Builder, index: &Linear, count: &Linear) {
        let stage = b.modulo(count, &2.into());
        b.bind(self.start[STEP], index * self.plan.tile);
        b.bind(self.stage, stage);
    }

    /// What holds while the present steps finish the tile along these coordinates, and along no others.
    pub fn known(&self, finishing: &[usize]) -> Formula {
        let (step, plan) = (Term::from(self.start[STEP]), self.plan);
        Formula::all(plan.pivots.iter().map(|&pivot| {
            let start = Term::from(self.start[pivot]);
            if finishing.contains(&pivot) { step.equals(&start) } else { (&step + plan.tile).at_most(&start) }
        }))
    }

    /// The instance is of this tile and of the present steps.
    pub fn window(&self) -> Formula {
        inside(&self.plan.coordinates, &self.extents)
    }

    fn mover(&self) -> Mover<'_> {
        Mover { homes: self.homes, task: self.task, device: self.plan.device }
    }

    /// Starts to load what the tile of steps at `index` reads from arrays that do not change.
    fn prefetch(&self, b: &mut Builder, index: &Linear, count: &Linear) -> Result<()> {
        self.begin(b, index, count);
        let mut constant = self.plan.operands.iter().positions(|operand| operand.pivot.is_none());
        constant.try_for_each(|operand| self.fill(b, operand, &Formula::always()))
    }

    /// Waits for the other tiles whose pivots the steps at `index` need, and loads those.
    fn gather(
        &self,
        b: &mut Builder,
        tiles: &Tiles,
        (index, tile): (&Linear, &[Linear]),
        finishing: &[usize],
    ) -> Result<()> {
        let (plan, known) = (self.plan, self.known(finishing));
        let mut foreign = Vec::new();
        for (number, operand) in plan.operands.iter().enumerate().filter(|(_, operand)| !operand.is_own(finishing)) {
            if let Some(pivot) = &operand.pivot
                && !(&(&known & &self.window()) & &plan.readers(number)).is_never()?
            {
                foreign.push((number, &pivot.pattern));
            }
        }
        let need = |pattern: &Vec<usize>| {
            // Its shell is `index`. The other coordinate gives its position and, unless it is on the diagonal, its side.
            let (position, side) =
                match pattern.iter().find_position(|&&used| used != STEP && !finishing.contains(&used)) {
                    Some((dim, &used)) => {
                        (&tile[used - 1] - &tiles.first_position, if plan.pivots.len() == 2 { dim as i64 } else { 0 })
                    }
                    None if plan.rank() == 2 => (index - &tiles.first_position, 0),
                    None => (0.into(), 0),
                };
            let row = b.multiply(&(index - &tiles.first_shell), &tiles.sizes[1]);
            let ticket = &(&(&row + &position) * plan.pivots.len() as i64) + side;
            Need { applies: Truth::Known(true), ticket, progress: 1.into() }
        };
        let needs = foreign.iter().map(|&(_, pattern)| pattern).unique().map(need).collect_vec();
        if !needs.is_empty() {
            self.task.wait(b, &needs)?;
        }
        foreign.iter().try_for_each(|&(operand, _)| self.fill(b, operand, &known))?;
        self.mover().arrive(b);
        Barrier::build(&mut b.rw);
        Ok(())
    }

    /// Starts to load what the present steps read of an operand.
    fn fill(&self, b: &mut Builder, number: usize, known: &Formula) -> Result<()> {
        let (plan, operand) = (self.plan, &self.plan.operands[number]);
        let others = (0..plan.coordinates.len()).filter(|one| !operand.along.contains(one));
        let wanted =
            (&plan.readers(number) & &self.window()).exists(&others.map(|one| plan.coordinates[one]).collect_vec());
        let mut axes = operand.along.clone();
        if axes.len() == 2 && operand.access.is_contiguous_along(plan.coordinates[axes[0]])? {
            axes.reverse();
        }
        let copy = Copy {
            array: operand.access.array,
            cell: &axes.iter().map(|&one| plan.coordinates[one]).collect_vec(),
            region: &axes.iter().map(|&one| self.extents[one].clone()).collect_vec(),
            wanted: &wanted,
            subscripts: &operand.access.subscripts,
            buffer: self.task.shared[number],
            offset: &self.offset(number),
        };
        let way = if operand.is_inverted { Way::InInverted } else { Way::In };
        if axes.len() == 2 {
            self.mover().copy_in_versions(b, &copy, way, known)
        } else {
            self.mover().copy(b, &copy, way, known)
        }
    }

    /// Where an instance finds an operand in its buffer.
    pub fn offset(&self, number: usize) -> Term {
        let (plan, operand) = (self.plan, &self.plan.operands[number]);
        let stage = &Term::from(self.stage) * ((operand.copies() - 1) * operand.length(plan.tile));
        izip!(&operand.along, operand.strides(plan.tile)).fold(stage, |offset, (&one, stride)| {
            &offset + &(&(&Term::from(plan.coordinates[one]) - &self.start[one].into()) * stride)
        })
    }

    /// The elements whose places in an array the block reads before it writes them, and those that it writes.
    pub fn traffic(&self, owned: usize) -> (Formula, Formula) {
        let (plan, step) = (self.plan, self.plan.coordinates[STEP]);
        let (element, reader) = (&plan.coordinates[1..], Var::many(plan.coordinates.len()));
        let renamed = izip!(&plan.coordinates, &reader).map(|(&var, &other)| (var, other.into())).collect_vec();
        let accesses = plan.stages.iter().enumerate().flat_map(|(order, stage)| {
            izip!(0.., &stage.statement.accesses, &stage.uses).map(move |(at, a, used)| ((order, at), stage, a, used))
        });
        let (writes, reads): (Vec<_>, Vec<_>) =
            accesses.filter(|(_, _, access, _)| access.array == plan.owned[owned].0).partition(|all| all.2.writes);
        // Where every write follows a read of its own element, none hides the old value.
        let is_blind = |&&((order, at), ..): &&((usize, usize), _, _, _)| {
            !reads.iter().any(|&(read, _, _, used)| read.0 == order && read.1 < at && matches!(used, Use::Own(_)))
        };
        let live = reads.iter().map(|&(order, stage, _, used)| {
            let pattern = match used {
                Use::Operand(number) => plan.operands[*number].pivot.as_ref().map(|pivot| pivot.pattern.clone()),
                Use::Own(_) => None,
            };
            let owner = pattern.unwrap_or((1..=plan.rank()).collect()).into_iter().map(|one| Term::from(reader[one]));
            let instances = &stage.statement.domain.substitute(&renamed) & &inside(&reader[1..], &self.extents[1..]);
            let pairs = &instances & &Formula::binding(element, &owner.collect_vec());
            let live = writes.iter().filter(is_blind).fold(pairs, |live, &(written, by, ..)| {
                let is_earlier = (&Term::from(step) + i64::from(written > order)).at_most(&reader[STEP].into());
                live.without(&(&by.statement.domain & &is_earlier).exists(&[step]))
            });
            live.exists(&reader)
        });
        (Formula::any(live), Formula::any(writes.iter().map(|(_, stage, ..)| stage.statement.domain.exists(&[step]))))
    }
}
