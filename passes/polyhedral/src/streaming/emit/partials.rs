//! Takes up the partial results that the blocks of an earlier launch have left.

use itertools::Itertools;

use super::geometry::PARTIALS_IN_FLIGHT;
use super::places::Lane;
use super::sums::Sums;
use super::sweep::Sweep;
use super::values::Values;
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::emit::memory::{Buffer, Kind};
use crate::isl::{Comparison, Result};
use crate::streaming::graph::ReductionId;

/// Bounds the loads in flight where there are many reductions.
const MOST_LOADS: i64 = 32;

impl Sweep<'_> {
    /// Combines the partial results of the thread's point that fall to it, of those before `end` or else of all. The
    /// reductions are to one level.
    pub(super) fn gather(
        &self,
        b: &mut Builder,
        values: &Values,
        ids: &[ReductionId],
        end: Option<&Linear>,
    ) -> Result<Sums> {
        let (Lane { number, count, .. }, partial) = (&self.block.lane, &self.kernel.results.partial);
        let mut gathered = Sums::default();
        for (all, ids) in &ids.iter().copied().chunk_by(|id| &partial[id].1) {
            let (ids, end) = (ids.collect_vec(), end.unwrap_or(all));
            let buffers = ids.iter().flat_map(|id| &partial[id].0).map(|&memref| Buffer::new(memref, Kind::Plain));
            let (buffers, level) = (buffers.collect_vec(), self.graph.reductions[ids[0]].to);
            let (point, is_valid) = (values.index(level, (0, 0)), values.is_valid(b, level, (0, 0)));
            let wanted = (MOST_LOADS / buffers.len() as i64).min(end.as_constant().unwrap_or(i64::MAX));
            let (sums, at_a_time) = (Sums::start(b, values, ids), wanted.clamp(1, PARTIALS_IN_FLIGHT));
            let last = b.fold((number, end), &(count * at_a_time), &sums.flat(), |b, first, so_far| -> Result<_> {
                let own = (0..at_a_time).map(|step| {
                    let partial = &first + &(count * step);
                    let exists = b.compare(&partial, Comparison::Below, end);
                    (b.and(is_valid, exists), [vec![partial, point.clone()]])
                });
                let own = own.collect_vec();
                let loads = own.iter().cartesian_product(&buffers).map(|(own, &buffer)| (own.0, buffer, &own.1[..]));
                let loaded = b.load_together(is_valid, &loads.collect_vec())?;
                let merge =
                    |so_far: Sums, (parts, &(exists, _))| so_far.merge(b, self.graph, &sums.with(parts), exists);
                Ok(loaded.chunks(buffers.len()).zip(&own).fold(sums.with(so_far), merge).flat())
            })?;
            gathered.0.extend(sums.with(&last).0);
        }
        Ok(gathered)
    }
}
