//! What one point of a kernel runs: the source's statements and loops, without the loops that the point fixes.

use itertools::Itertools;
use terrace_core::Loc;

use crate::isl::{Formula, Result, Term, Var};
use crate::model::{Access, Model, StatementId};
use crate::nest::{self, Nest};
use crate::schedule::Kernel;

/// Formulas and terms here are over the parameters, the host's counters, the point and the loops that remain.
#[derive(Clone)]
pub struct Body {
    pub point: Vec<Var>,
    /// The points at which something runs.
    pub active: Formula,
    pub statements: Vec<Local>,
    /// The leaves are indices into `statements`.
    pub order: Vec<Nest<usize>>,
}

/// An operand of a product, and the coordinates that only it follows.
pub type Side<'a> = (&'a Access, Vec<Var>);

/// A statement as seen from one point.
#[derive(Clone)]
pub struct Local {
    pub id: StatementId,
    pub loops: Vec<Var>,
    /// The values of the source's other iterators.
    pub fixed: Vec<(Var, Term)>,
    pub domain: Formula,
    /// Agrees with `domain` at active points, and carries on past them as if the kernel had no edge.
    pub padded_domain: Formula,
    pub accesses: Vec<Access>,
}

impl Body {
    pub fn new(model: &Model, kernel: &Kernel, host: &[Var]) -> Result<Self> {
        let mut fixed_loops = Vec::new();
        find_fixed_loops(model, kernel, host, &model.source_order(&kernel.ids()), &mut fixed_loops)?;
        let active = kernel.active(model, host);
        let localise = |id| Local::new(model, id, &kernel.instances(model, id, host), &fixed_loops, &active);
        let statements = kernel.ids().into_iter().map(localise).collect_vec();
        let order = Nest::group(&statements.iter().enumerate().map(|(index, s)| (&s.loops[..], index)).collect_vec());
        Ok(Self { point: kernel.point.clone(), active, statements, order })
    }

    /// The place in the source of the kernel's main work.
    pub fn loc(&self, model: &Model) -> Loc {
        let deepest = self.statements.iter().rev().max_by_key(|local| model.statements[local.id].iterators.len());
        deepest.and_then(|local| local.accesses.last()).map_or(Loc::UNKNOWN, |access| access.loc)
    }

    /// A product is a loop with two operands that change along it, each of which is the same along some coordinate
    /// that the other follows. Each side's are in the order of `coordinates`.
    ///
    /// What the statement computes does not matter: its points are independent whatever it does. But its accesses must
    /// all be certain, or its results could not stay in registers.
    pub fn product_sides(&self, coordinates: &[Var]) -> Result<Option<[Side<'_>; 2]>> {
        for local in self.statements.iter().filter(|local| local.accesses.iter().all(Access::is_regular)) {
            let mut operands = Vec::new();
            for access in local.accesses.iter().filter(|access| !access.writes) {
                if access.involves_any(&local.loops)? {
                    operands.push((access, access.followed(coordinates)?));
                }
            }
            for [(a, a_follows), (b, b_follows)] in operands.iter().array_combinations() {
                let only =
                    |mine: &[Var], other: &[Var]| mine.iter().copied().filter(|p| !other.contains(p)).collect_vec();
                let sides = [(*a, only(a_follows, b_follows)), (*b, only(b_follows, a_follows))];
                if sides.iter().all(|(_, side)| !side.is_empty()) {
                    return Ok(Some(sides));
                }
            }
        }
        Ok(None)
    }

    /// Each access, with the index of its statement.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, &Access)> {
        self.statements.iter().enumerate().flat_map(|(index, local)| local.accesses.iter().map(move |a| (index, a)))
    }
}

/// A loop is fixed if, over all its statements, a point sees at most one of its iterations for each iteration of the
/// remaining loops around it. Leaving such a loop out cannot change the order of anything.
fn find_fixed_loops(
    model: &Model,
    kernel: &Kernel,
    host: &[Var],
    nests: &[Nest<StatementId>],
    fixed: &mut Vec<Var>,
) -> Result<()> {
    for nest in nests {
        let Nest::Loop(counter, body) = nest else { continue };
        let iterations = nest::leaves(body).map(|&id| {
            kernel.instances(model, id, host).exists(&irrelevant(&model.statements[id].iterators, *counter, fixed))
        });
        if Formula::any(iterations).determines(&[*counter])? {
            fixed.push(*counter);
        }
        find_fixed_loops(model, kernel, host, body, fixed)?;
    }
    Ok(())
}

/// The iterators that the value of `counter` may not depend on: those inside it, and the fixed ones around it.
fn irrelevant(iterators: &[Var], counter: Var, fixed: &[Var]) -> Vec<Var> {
    let depth = iterators.iter().position(|&iterator| iterator == counter).unwrap_or(0);
    let outer = iterators[..depth].iter().filter(|iterator| fixed.contains(iterator));
    outer.chain(&iterators[depth + 1..]).copied().collect()
}

impl Local {
    fn new(model: &Model, id: StatementId, instances: &Formula, fixed_loops: &[Var], active: &Formula) -> Self {
        let statement = &model.statements[id];
        let (dropped, loops): (Vec<_>, Vec<_>) = statement.iterators.iter().partition(|i| fixed_loops.contains(i));
        let value = |&counter: &Var| {
            let only = instances.exists(&irrelevant(&statement.iterators, counter, fixed_loops)).minimum(counter);
            (counter, only.given(&only.defined()))
        };
        let fixed = dropped.iter().map(value).collect_vec();
        let domain = instances.exists(&dropped);
        let accesses = statement.accesses.iter().map(|access| access.substitute(&fixed)).collect();
        Self { id, loops, padded_domain: domain.given(active), domain, fixed, accesses }
    }

    /// `point -> element`: those that one of its accesses touches.
    pub fn touched(&self, access: &Access, element: &[Var]) -> Formula {
        (&self.domain & &access.touches(element)).exists(&self.loops)
    }

    /// The most iterations that a point runs of the loop `counter` at a time.
    pub fn trips(&self, counter: Var) -> Result<i64> {
        self.domain.exists(&irrelevant(&self.loops, counter, &[])).most_values(&[counter])
    }
}
