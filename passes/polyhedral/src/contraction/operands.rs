//! The values that the loops of a contraction read, and the sides into which they sort its coordinates.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::Ir;

use super::form::{Phases, ROWS};
use crate::isl::{Result, Var};
use crate::kernel::{Body, Reference};
use crate::model::{Access, ArrayId, Model};

/// An element that the loops read, and that changes as they run.
pub struct Operand {
    pub access: Access,
    /// The side that it follows, if any.
    pub side: Option<usize>,
    /// How each subscript grows with each variable that the operand follows.
    pub slopes: FxHashMap<Var, Vec<i64>>,
}

impl Operand {
    fn new(access: &Access, vars: &[Var]) -> Result<Option<Self>> {
        let mut slopes = FxHashMap::default();
        for &var in vars {
            let along: Option<Vec<_>> = access.known_subscripts().map(|term| term.slope(var)).collect::<Result<_>>()?;
            let Some(along) = along else { return Ok(None) };
            slopes.extend(along.iter().any(|&slope| slope != 0).then_some((var, along)));
        }
        Ok(Some(Self { access: access.clone(), side: None, slopes }))
    }

    pub fn follows(&self, var: Var) -> bool {
        self.slopes.contains_key(&var)
    }

    /// How far a step along `var` moves in memory, if it stays within a row.
    pub fn step_in_row(&self, var: Var, ir: &Ir, model: &Model) -> Option<i64> {
        let (slopes, row) = (self.slopes.get(&var)?, contiguous_subscript(self.access.array, ir, model));
        slopes.iter().enumerate().all(|(subscript, &slope)| slope == 0 || subscript == row).then(|| slopes[row])
    }

    /// The variables that share a subscript with another, as those of a sliding window do.
    pub fn sliding(&self) -> Vec<Var> {
        let shares = |var: &Var, slopes: &[i64]| {
            let overlaps = |theirs: &Vec<i64>| slopes.iter().zip(theirs).any(|(&a, &b)| a != 0 && b != 0);
            self.slopes.iter().any(|(other, theirs)| other != var && overlaps(theirs))
        };
        self.slopes.iter().filter(|(var, slopes)| shares(var, slopes)).map(|(&var, _)| var).collect()
    }
}

/// The subscript along which an array's elements are most likely neighbours.
fn contiguous_subscript(array: ArrayId, ir: &Ir, model: &Model) -> usize {
    let array = &model.arrays[array];
    let strides = array.memref().and_then(|memref| memref.ty(ir).as_memref(ir)?.strided(ir)).map(|ty| ty.strides);
    let unit = strides.filter(|strides| strides.len() == array.rank).and_then(|all| all.iter().rposition(|&s| s == 1));
    unit.unwrap_or(array.rank.saturating_sub(1))
}

type Streamed = (Vec<Operand>, FxHashMap<Reference, usize>);

/// The distinct reads that change along the loops. `None` unless all that the loops do is certain and harmless.
pub fn operands(
    model: &Model,
    body: &Body,
    phases: &Phases,
    loops: &[Var],
    private: &[ArrayId],
) -> Result<Option<Streamed>> {
    let (mut operands, mut streamed) = (Vec::<Operand>::new(), FxHashMap::default());
    let all = [&body.point[..], loops].concat();
    for &index in &phases.inner {
        let local = &body.statements[index];
        if !model.statements[local.id].speculatable || !local.accesses.iter().all(Access::is_regular) {
            return Ok(None);
        }
        for (position, access) in local.accesses.iter().enumerate() {
            if private.contains(&access.array) || !access.involves_any(loops)? {
                continue;
            }
            let known = access.position_among(operands.iter().map(|operand| &operand.access))?;
            streamed.insert((index, position), known.unwrap_or(operands.len()));
            match Operand::new(access, &all)? {
                Some(operand) if !access.writes => operands.extend(known.is_none().then_some(operand)),
                _ => return Ok(None),
            }
        }
    }
    Ok((!operands.is_empty()).then_some((operands, streamed)))
}

/// The coordinates of the rows and of the columns, each with the one that is contiguous in memory last.
/// A `sweep` goes among the columns.
pub fn sides(
    ir: &Ir,
    model: &Model,
    body: &Body,
    operands: &mut [Operand],
    sweep: Option<Var>,
) -> Result<Option<[Vec<Var>; 2]>> {
    let only = |a: &Operand, b: &Operand| {
        body.point.iter().copied().filter(|&var| a.follows(var) && !b.follows(var)).collect_vec()
    };
    let follows = |operand: &Operand, side: &[Var]| side.iter().any(|&var| operand.follows(var));
    let pairs = operands.iter().array_combinations().map(|[a, b]| [only(a, b), only(b, a)]);
    let two_sided = pairs.filter(|sides| sides.iter().all(|side| !side.is_empty()));
    // As in a sum over all pairs, where every point reads the same values.
    let unfollowed = body.point.iter().copied().filter(|&var| operands.iter().all(|operand| !operand.follows(var)));
    let found = two_sided.chain([[Vec::new(), unfollowed.collect()]]).find(|[rows, columns]| {
        !columns.is_empty() && operands.iter().all(|operand| !follows(operand, rows) || !follows(operand, columns))
    });
    let Some(mut sides) = found else { return Ok(None) };

    let mut contiguous = Vec::new();
    for (_, access) in body.accesses().filter(|(_, a)| a.writes && model.arrays[a.array].memref().is_some()) {
        let Some(Some(row)) = access.subscripts.get(contiguous_subscript(access.array, ir, model)) else { continue };
        for &var in &body.point {
            contiguous.extend(row.involves(var)?.then_some(var));
        }
    }
    if sides[ROWS].iter().any(|var| sweep.or(contiguous.first().copied()) == Some(*var)) {
        sides.reverse();
    }
    for side in &mut sides {
        side.sort_by_key(|&var| {
            let in_operand = operands.iter().any(|operand| operand.step_in_row(var, ir, model).is_some());
            let subscript = operands.iter().find_map(|o| o.slopes.get(&var)?.iter().rposition(|&slope| slope != 0));
            (in_operand, contiguous.contains(&var), subscript)
        });
    }
    operands.iter_mut().for_each(|operand| operand.side = sides.iter().position(|side| follows(operand, side)));
    Ok(Some(sides))
}
