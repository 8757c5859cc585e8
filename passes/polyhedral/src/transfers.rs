//! Which of a region's arrays must be copied to the device and back, and which must be tested for overlap.

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_base::memref;
use terrace_core::prelude::{Ir, Value};

use crate::aliasing;
use crate::isl::{Formula, Result, Term, Tuple, Var};
use crate::model::{ArrayId, Model, Origin, Parameter};
use crate::planning::PlannedNest;

/// What the nests of a region do with one array of the program.
pub struct Transfer {
    pub array: ArrayId,
    pub memref: Value,
    pub element: Vec<Var>,
    /// The elements that each access touches. `None` if that is not known for all.
    pub footprints: Option<Vec<Formula>>,
    pub written: bool,
    pub copy_in: CopyIn,
    pub copy_out: bool,
}

pub enum CopyIn {
    Never,
    Always,
    /// Nothing reads the old values, but any outside these elements would be lost when the rows are copied back.
    UnlessAllOf(Formula),
}

/// A condition of the device version, that only the running program can test.
pub enum Check {
    /// The rows of two transfers, by index, do not overlap.
    Disjoint(usize, usize),
    /// A transfer does not overlap this element, which is loaded before the region.
    Unchanged(usize, Var),
    /// No two elements of a transfer are at one address.
    Injective(usize),
}

pub fn transfers(ir: &Ir, model: &Model, nests: &[PlannedNest]) -> Result<Vec<Transfer>> {
    let mut accesses = BTreeMap::<ArrayId, Vec<_>>::new();
    for (position, nest) in nests.iter().enumerate() {
        model
            .accesses(&nest.source.statements)
            .for_each(|(id, access)| accesses.entry(access.array).or_default().push((position, id, access)));
    }
    let (first, last) = (nests[0].source.op, nests[nests.len() - 1].source.op);
    let mut transfers = Vec::new();
    for (&array, accesses) in &accesses {
        let Some(memref) = model.arrays[array].memref() else { continue };
        let element = Var::many(model.arrays[array].rank);
        let footprints = accesses.iter().map(|&(_, id, access)| model.footprint(id, access, &element)).collect_vec();
        let first_writer = accesses.iter().find(|(_, _, access)| access.writes).map(|&(position, ..)| position);
        // Later nests may write more, but leaving that out only costs a copy, and keeps the formula small.
        let certain = accesses
            .iter()
            .zip(&footprints)
            .filter(|((position, _, a), _)| Some(*position) == first_writer && a.writes && !a.opaque);
        let overwritten = Formula::any(certain.map(|(_, footprint)| footprint.clone()));
        let mut reads_old_values = false;
        for position in accesses.iter().map(|&(position, ..)| position).dedup() {
            let live_in = nests[position].live_in.reaches(Tuple::Array(array), &element);
            let hidden = if first_writer.is_some_and(|writer| writer < position) {
                overwritten.clone()
            } else {
                Formula::never()
            };
            reads_old_values = reads_old_values || !live_in.implies(&hidden)?;
        }
        let copy_out = first_writer.is_some() && !aliasing::is_dead_after(memref, last, ir);
        let copy_in = match (reads_old_values, copy_out) {
            _ if first_writer.is_some() && aliasing::is_fresh_before(memref, first, ir) => CopyIn::Never,
            (true, _) => CopyIn::Always,
            (false, true) => CopyIn::UnlessAllOf(overwritten),
            (false, false) => CopyIn::Never,
        };
        let footprints = accesses.iter().all(|(_, _, access)| !access.opaque).then_some(footprints);
        transfers.push(Transfer {
            array,
            memref,
            element,
            footprints,
            written: first_writer.is_some(),
            copy_in,
            copy_out,
        });
    }
    Ok(transfers)
}

pub fn checks(ir: &Ir, model: &Model, nests: &[PlannedNest], transfers: &[Transfer]) -> Vec<Check> {
    let mut checks = Vec::new();
    for (index, transfer) in transfers.iter().enumerate() {
        let conflicts = |other: &Transfer| {
            (transfer.written || other.written) && aliasing::may_overlap(transfer.memref, other.memref, ir)
        };
        checks.extend(transfers[..index].iter().positions(conflicts).map(|other| Check::Disjoint(other, index)));
        if !transfer.written {
            continue;
        }
        for &var in nests.iter().flat_map(|nest| &nest.source.parameters) {
            if matches!(model.parameters[&var], Parameter::Loaded { memref, .. } if aliasing::may_overlap(transfer.memref, memref, ir))
            {
                checks.push(Check::Unchanged(index, var));
            }
        }
        if memref::type_of(transfer.memref, ir).layout.is_some() {
            checks.push(Check::Injective(index));
        }
    }
    checks
}

/// The lengths of the rows of an array whose shape is not its memref's.
pub fn flat_rows(model: &Model, array: ArrayId) -> Option<(&[Term], u32)> {
    if let Origin::Flat { rows, bits, .. } = &model.arrays[array].origin { Some((rows, *bits)) } else { None }
}
