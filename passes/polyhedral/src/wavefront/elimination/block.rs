//! What a block of an elimination knows of its tile, and how it loads operands.

use itertools::{Itertools, izip};

use super::Elimination;
use super::operands::Use;
use super::shape::STEP;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Homes};
use crate::isl::{Extent, Formula, Result, Term, Var};
use crate::wavefront::copies::{Copy, Mover, Way, inside};
use crate::wavefront::tasks::Task;

#[derive(Clone)]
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

impl Block<'_> {
    /// Makes the tile of steps at `index` the present one. The block has been through `count` before it.
    pub fn begin(&self, b: &mut Builder, index: &Linear, count: &Linear) {
        let stage = b.modulo(count, &2.into());
        b.bind(self.start[STEP], index * self.plan.tile);
        b.bind(self.stage, stage);
    }

    /// What holds while the present steps finish the tile along these coordinates, and along no others.
    pub fn known(&self, finishing: &[usize]) -> Formula {
        let (step, plan) = (Term::from(self.start[STEP]), self.plan);
        let earliest = plan.earliest.iter().map(|earliest| earliest.at_most(&step));
        Formula::all(earliest.chain(plan.pivots.iter().map(|&pivot| {
            let start = Term::from(self.start[pivot]);
            if finishing.contains(&pivot) { step.equals(&start) } else { (&step + plan.tile).at_most(&start) }
        })))
    }

    /// The instance is of this tile and of the present steps.
    pub fn window(&self) -> Formula {
        inside(&self.plan.coordinates, &self.extents)
    }

    pub fn mover(&self) -> Mover<'_> {
        Mover { homes: self.homes, task: self.task, device: self.plan.device }
    }

    /// Starts to load what the tile of steps at `index` reads from arrays that do not change.
    pub fn prefetch(&self, b: &mut Builder, index: &Linear, count: &Linear) -> Result<()> {
        self.begin(b, index, count);
        let mut constant = self.plan.operands.iter().positions(|operand| operand.pivot.is_none());
        constant.try_for_each(|operand| {
            self.fill(b, operand, (&self.extents[STEP], &Formula::always()), &Formula::always())
        })
    }

    /// Starts to load what some of the present steps read of an operand: those in a range for which a condition holds.
    pub fn fill(
        &self,
        b: &mut Builder,
        number: usize,
        (steps, is_due): (&Extent, &Formula),
        known: &Formula,
    ) -> Result<()> {
        let (plan, operand) = (self.plan, &self.plan.operands[number]);
        let others = (0..plan.coordinates.len()).filter(|one| !operand.along.contains(one));
        let extents = [std::slice::from_ref(steps), &self.extents[1..]].concat();
        let readers = &(&plan.readers(number) & is_due) & &inside(&plan.coordinates, &extents);
        let wanted = readers.exists(&others.map(|one| plan.coordinates[one]).collect_vec());
        let mut axes = operand.along.clone();
        if axes.len() == 2 && operand.access.is_contiguous_along(plan.coordinates[axes[0]])? {
            axes.reverse();
        }
        let copy = Copy {
            array: operand.access.array,
            cell: &axes.iter().map(|&one| plan.coordinates[one]).collect_vec(),
            region: &axes.iter().map(|&one| extents[one].clone()).collect_vec(),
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
        let stage = &Term::from(self.stage) * ((operand.copies - 1) * operand.length(plan.tile));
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
            // A vector's tile hands on its pivots itself, so it reads for later tiles too.
            let readers = if plan.rank() == 1 { Formula::always() } else { inside(&reader[1..], &self.extents[1..]) };
            let instances = &stage.statement.domain.substitute(&renamed) & &readers;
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
