//! Dimensions whose ends are neighbours, as with `(i + 1) mod n`, or with ghost cells that copy the far side.

use itertools::Itertools;

use super::Stencil;
use super::recognise::MOST_RADIUS;
use super::sweeps::Sweep;
use crate::isl::{Formula, Result, Term};

pub fn is_on(coordinate: &Term, length: &Term) -> Formula {
    &Term::from(0).at_most(coordinate) & &coordinate.below(length)
}

impl Stencil {
    /// Joins zero to the end of what the sweeps cover along a dimension, if that is plain.
    /// `places` has the point of each sweep's instances.
    pub(super) fn wrap(&mut self, dim: usize, sweeps: &[Sweep], places: &[Vec<Term>]) -> Result<bool> {
        let var = self.grid[dim];
        let along = |(sweep, place): (&Sweep, &Vec<Term>)| {
            let instances = &sweep.statement.domain & &Term::from(var).equals(&place[dim]);
            instances.exists(&[&sweep.loops[..], &[self.time]].concat())
        };
        let covered = sweeps.iter().zip(places).map(along).collect_vec();
        let all_run = Formula::all(covered.iter().map(|values| values.exists(&[var])));
        // A single point, such as a source, does not tell where the grid ends.
        let swept = covered.iter().zip(sweeps).filter(|(_, sweep)| !sweep.loops.is_empty()).map(|(own, _)| own.clone());
        let length = &(&Formula::any(swept) & &all_run).coalesced().maximum(var).given(&all_run) + 1;
        let sticks_out = Formula::any(covered).without(&is_on(&var.into(), &length)).exists(&[var]);
        // In a long one, no neighbour on one side is also one on the other.
        let is_long = Term::from(2 * MOST_RADIUS).below(&length);
        self.assumed = (&(&self.assumed & &all_run) & &is_long).without(&sticks_out).coalesced();
        let length = length.given(&self.assumed);
        let is_plain = length.pieces()? == 1 && !self.assumed.is_never()?;
        self.wraps[dim] = Some(length);
        Ok(is_plain)
    }
}

/// The one small number by which `to` is ahead of `from` at all the points, in a dimension that wraps.
pub fn distance(from: &Term, to: &Term, length: &Term, points: &Formula) -> Result<Option<i64>> {
    let ways = [0, -1, 1].map(|turns| &(to - from) + &(length * turns));
    for way in &ways {
        let is_near = points & &way.within(&(-MOST_RADIUS).into(), 2 * MOST_RADIUS + 1);
        if let Some(by) = way.on(&is_near).constant()?.filter(|by| by.abs() <= MOST_RADIUS) {
            let agrees = Formula::any(ways.iter().map(|way| way.equals(&by.into())));
            return Ok(points.implies(&(&agrees & &is_on(to, length)))?.then_some(by));
        }
    }
    Ok(None)
}
