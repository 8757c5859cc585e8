//! The loads that go through shared memory: to be transposed, or to be there for a later pass.

use itertools::Itertools;
use terrace_gpu as gpu;

use super::Kernel;
use super::sweep::Sweep;
use super::values::Values;
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::emit::memory::{Address, Buffer, Kind};
use crate::isl::{Comparison, Result};
use crate::kernel::device::BANKS;
use crate::streaming::graph::NodeId;
use crate::streaming::space::Level;
use crate::streaming::stages::Pass;

impl Sweep<'_> {
    /// Makes the transposed loads of a tile with neighbouring threads along the rows, and hands each its own elements.
    pub(super) fn turn_round(&self, b: &mut Builder, values: &mut Values, pass: &Pass, band: &Linear) -> Result<()> {
        let (Some([rows, columns]), Kernel { shape, geometry, .. }) = (self.turned, self.kernel) else { return Ok(()) };
        let mut loader = Values::new(self.kernel);
        loader.rows = rows.places(b, band, &self.block.lane, shape.columns);
        loader.columns = columns.places(b, &self.across, &self.block.team, shape.rows);
        loader.compute(b, shape.shared.clone())?;
        let others = values.missing(pass.roots.clone()).into_iter().filter(|id| !shape.shared.contains(id));
        values.compute(b, others.filter(|&id| values.is_plain_load(id)).collect_vec())?;

        // With an odd pitch, and two words skipped after each round of the banks, runs of four meet no conflicts.
        let pitch = &(&geometry.team * shape.columns) + 3;
        let addresses = |b: &mut Builder, values: &Values| -> Vec<Address> {
            let address = |(row, column): (usize, usize)| {
                let (row, column) = (&values.rows[row].offset, &values.columns[column].offset);
                let [a, c] = [row, column].map(|offset| &b.divide(offset, &BANKS.into()) * 2);
                vec![&(&b.multiply(column, &pitch) + row) + &(&a + &c)]
            };
            values.points(Level::ELEMENT).into_iter().map(address).collect()
        };
        let (written, read) = (addresses(b, &loader), addresses(b, values));
        if geometry.takes_turns_down {
            gpu::Barrier::build(&mut b.rw);
        }
        let buffers = shape.shared.iter().map(|id| (*id, Buffer::new(self.shared[id], Kind::Plain))).collect_vec();
        buffers.iter().for_each(|(id, buffer)| b.store(*buffer, &written, &loader.nodes[id]));
        gpu::Barrier::build(&mut b.rw);
        values.nodes.extend(buffers.into_iter().map(|(id, buffer)| (id, b.load(buffer, &read))));
        Ok(())
    }

    /// Loads as much of the row as shared memory holds, with nothing to compute between the loads. A thread only reads
    /// what it has written itself, so this needs no barrier.
    pub(super) fn fill_cache(&self, b: &mut Builder, values: &Values) -> Result<()> {
        let Kernel { shape, geometry, .. } = self.kernel;
        let end = b.min(&geometry.chunks, &(shape.room / (shape.threads * shape.columns)).into());
        b.repeat((&0.into(), &(&end + -1)), shape.chunks_at_a_time, |b, first| {
            let chunks = (0..shape.chunks_at_a_time).map(|chunk| &first + chunk);
            let mut values = values.clone();
            values.columns =
                chunks.flat_map(|chunk| self.columns.places(b, &chunk, &self.block.lane, shape.columns)).collect();
            values.compute(b, shape.shared.clone())?;
            for &id in &shape.shared {
                let (buffer, addresses) = self.cache(b, &values, id);
                b.store(buffer, &addresses, &values.nodes[&id]);
            }
            Ok(())
        })
    }

    /// Takes what a pass needs of a chunk from shared memory, if it is there.
    pub(super) fn use_cache(&self, b: &mut Builder, values: &mut Values, pass: &Pass, chunk: &Linear) -> Result<()> {
        let shape = self.kernel.shape;
        let fits = b.compare(&(chunk * (shape.threads * shape.columns)), Comparison::Below, &shape.room.into());
        for id in values.missing(pass.roots.clone()).into_iter().filter(|id| shape.shared.contains(id)) {
            let loaded = b.branch(fits, &vec![self.graph.nodes[id].ty; values.columns.len()], |b, fits| {
                if fits {
                    let (buffer, addresses) = self.cache(b, values, id);
                    return Ok(b.load(buffer, &addresses));
                }
                let mut values = values.clone();
                values.compute(b, [id]).map(|()| values.nodes[&id].clone())
            })?;
            values.nodes.insert(id, loaded);
        }
        Ok(())
    }

    /// Where a load's values are kept for the thread's columns.
    fn cache(&self, b: &Builder, values: &Values, id: NodeId) -> (Buffer, Vec<Address>) {
        let alignment = values.alignment(b, Level::ELEMENT, self.graph.nodes[id].ty);
        let addresses = values.columns.iter().map(|place| vec![place.index.clone()]).collect();
        (Buffer { memref: self.shared[&id], alignment, kind: Kind::Plain }, addresses)
    }
}
