//! The body of a kernel: a block's loops over its rows and its columns, and the passes over each row.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::Value;
use terrace_gpu as gpu;

use super::Kernel;
use super::places::Side;
use super::sums::Sums;
use super::teams::Block;
use super::values::Values;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::Result;
use crate::streaming::graph::{Graph, NodeId};
use crate::streaming::shape::Layout;
use crate::streaming::space::Level;
use crate::streaming::stages::Pass;

pub struct Sweep<'a> {
    pub kernel: Kernel<'a>,
    pub graph: &'a Graph,
    /// A launch at a lower level has its points for rows.
    pub rows: &'a Side,
    pub columns: &'a Side,
    /// The rows and the columns as a tile's transposed loads take them, with the runs along the rows.
    pub turned: Option<&'a [Side; 2]>,
    pub block: Block<'a>,
    /// The block's place in the grid.
    pub across: Linear,
    pub down: Linear,
    /// The buffer of each load that goes through shared memory.
    pub shared: FxHashMap<NodeId, Value>,
}

impl Sweep<'_> {
    pub fn run(&self, b: &mut Builder) -> Result<()> {
        let Kernel { stage, shape, geometry, results, .. } = self.kernel;
        let (graph, Block { lane, team, thread, .. }) = (self.graph, &self.block);
        let mut values = Values::new(self.kernel);
        if self.block.cluster.is_some() {
            // A block's shared memory may only be written once it has started.
            self.block.barrier(b);
        }
        if !matches!(shape.layout, Layout::LongRows | Layout::Strided | Layout::Spans | Layout::Points) {
            values.columns = self.columns.places(b, &self.across, lane, shape.columns);
        }
        if stage.level != Level::SCALAR {
            values.prepare(b, stage.nodes(graph), Level::SCALAR)?;
        }
        let outlasting = stage.starts.iter().copied().filter(|&id| graph.reductions[id].to != Level::ROW);
        let sums = Sums::start(b, &values, outlasting);
        let mut sums = match shape.layout {
            Layout::Columns => self.down_columns(b, &mut values, sums)?,
            _ => self.bands(b, &mut values, sums)?,
        };

        let of_columns = self.block.combine_teams(b, sums.take(graph, Level::COLUMN))?;
        let totals = self.block.combine(b, sums, thread, &0.into())?;
        let number = &b.multiply(&self.down, &geometry.across) + &self.across;
        for (sums, owner, partial) in [(of_columns, team, &self.down), (totals, thread, &number)] {
            for (id, parts) in &sums.0 {
                let (is_first, target) =
                    (owner.is_first(b), (&results.partial[id].0[..], std::slice::from_ref(partial)));
                values.store_results(b, target, graph.reductions[*id].to, parts, is_first)?;
            }
        }
        Ok(())
    }

    /// Goes through the block's bands of rows.
    fn bands(&self, b: &mut Builder, values: &mut Values, sums: Sums) -> Result<Sums> {
        let Kernel { stage, shape, geometry, .. } = self.kernel;
        if shape.stays {
            values.prepare(b, stage.roots(self.graph, Level::ELEMENT), Level::COLUMN)?;
        }
        if !geometry.takes_turns_down {
            return self.band(b, values.clone(), &self.down, &0.into(), sums);
        }
        let carried = [vec![b.value(&0.into())], sums.flat()].concat();
        let last =
            b.fold((&self.down, &geometry.bands), &geometry.down, &carried, |b, band, carried| -> Result<_> {
                let turn = Linear::of(carried[0]);
                let sums = self.band(b, values.clone(), &band, &turn, sums.with(&carried[1..]))?;
                Ok([vec![b.value(&(&Linear::from(1) - &turn))], sums.flat()].concat())
            })?;
        Ok(sums.with(&last[1..]))
    }

    /// Goes through all rows for each pass, and then concludes each of the block's columns.
    fn down_columns(&self, b: &mut Builder, values: &mut Values, mut sums: Sums) -> Result<Sums> {
        let (graph, Kernel { stage, shape, geometry, .. }) = (self.graph, self.kernel);
        let (passes, team) = (stage.passes(graph), &self.block.team);
        for pass in &passes {
            values.prepare(b, pass.roots.clone(), Level::COLUMN)?;
            let own = pass.reductions.iter().copied().filter(|id| stage.completes.contains(id));
            sums.0.extend(Sums::start(b, values, own).0);
            let last =
                b.fold((&0.into(), &geometry.bands), &1.into(), &sums.flat(), |b, band, carried| -> Result<_> {
                    let mut values = values.clone();
                    values.rows = self.rows.places(b, &band, team, shape.rows);
                    Ok(self.pass(b, &mut values, (pass, true), (&band, &0.into()), sums.with(carried))?.flat())
                })?;
            sums = sums.with(&last);
            let combined = self.block.combine_teams(b, sums.take(graph, Level::COLUMN))?;
            values.reduced.extend(self.block.broadcast(b, combined)?.0);
        }
        // No team may still have to read what the first is about to overwrite.
        if team.count != 1.into() {
            gpu::Barrier::build(&mut b.rw);
        }
        let leads = team.is_first(b);
        self.conclude(b, values, Level::COLUMN, leads, &mut sums).map(|()| sums)
    }

    /// Does all the block's work on one band of rows. `sums` are the results that go on to the next.
    fn band(&self, b: &mut Builder, mut values: Values, band: &Linear, turn: &Linear, mut sums: Sums) -> Result<Sums> {
        let (graph, Kernel { stage, shape, results, .. }) = (self.graph, self.kernel);
        let level = if stage.level == Level::ELEMENT { Level::ROW } else { stage.level };
        let places = self.rows.places(b, band, &self.block.team, shape.rows);
        *if level.columns { &mut values.columns } else { &mut values.rows } = places;
        let is_uniform = [&values.rows, &values.columns].iter().all(|side| side.iter().map(|p| p.is_valid).all_equal());
        let only_stores = stage.level == Level::ELEMENT && stage.reductions().next().is_none();
        if is_uniform && only_stores && shape.shared.is_empty() && stage.roots(graph, Level::ROW).is_empty() {
            // The thread has all its points or none, and needs no other.
            let has_work = values.is_valid(b, Level::ELEMENT, (0, 0));
            values.rows.iter_mut().chain(&mut values.columns).for_each(|place| place.is_valid = Truth::Known(true));
            return b.when(has_work, |b| values.store(b, &stage.stores)).map(|()| sums);
        }

        // What the row needs from memory is fetched at once, and not after each barrier.
        let loads = |roots| {
            values.missing(roots).into_iter().filter(|&id| graph.nodes[id].level == level && values.is_plain_load(id))
        };
        let (for_all, leads) = (loads(stage.roots(graph, Level::ELEMENT)).collect_vec(), self.block.leads(b));
        let for_leader = loads(stage.roots(graph, level)).filter(|id| !for_all.contains(id)).collect_vec();
        values.compute(b, for_all.iter().copied().filter(|_| stage.is_whole))?;
        values.load(b, &for_leader, leads)?;
        if !stage.finishes.is_empty() {
            let gathered = self.gather(b, &values, &stage.finishes, None)?;
            values.reduced.extend(self.block.combine(b, gathered, &self.block.lane, turn)?.0);
        }
        if shape.layout == Layout::LongRows && !shape.shared.is_empty() {
            self.fill_cache(b, &values)?;
        }
        for (index, pass) in stage.passes(graph).iter().enumerate() {
            let along_row = pass.reductions.iter().copied().filter(|&id| graph.reductions[id].to == Level::ROW);
            sums.0.extend(Sums::start(b, &values, along_row).0);
            sums = self.pass(b, &mut values, (pass, index == 0), (band, turn), sums)?;
            let of_block = self.block.combine(b, sums.take(graph, Level::ROW), &self.block.lane, turn)?;
            for (id, parts) in self.block.combine_blocks(b, of_block, turn)?.0 {
                if stage.starts.contains(&id) {
                    let target = (&results.partial[&id].0[..], std::slice::from_ref(&self.across));
                    values.store_results(b, target, Level::ROW, &parts, leads)?;
                }
                values.reduced.insert(id, parts);
            }
        }

        // No thread of the team may still have to read what its leader is about to overwrite.
        let mut old = for_all.iter().filter_map(|&id| graph.nodes[id].element());
        if old.any(|old| stage.stores.iter().any(|&index| old.is(&graph.stores[index].element))) {
            self.block.barrier(b);
        }
        self.conclude(b, &values, level, leads, &mut sums).map(|()| sums)
    }

    /// Does what there is to do once for each row, or the like, in the thread that `leads` it.
    fn conclude(&self, b: &mut Builder, values: &Values, level: Level, leads: Truth, sums: &mut Sums) -> Result<()> {
        let (graph, Kernel { stage, results, .. }) = (self.graph, self.kernel);
        let onward = stage.starts.iter().copied().filter(|&id| graph.reductions[id].from == level).collect_vec();
        let stores = stage.stores.iter().copied().filter(|&index| graph.stores[index].level == level).collect_vec();
        if onward.is_empty() && stores.is_empty() && stage.keeps.is_empty() {
            return Ok(());
        }
        let so_far = sums.flat();
        let concluded = b.branch(leads, &b.rw.types_of(&so_far), |b, leads| -> Result<_> {
            let (mut values, mut sums) = (values.clone(), sums.clone());
            if leads {
                sums.add(b, &mut values, &onward)?;
                for id in &stage.keeps {
                    let target = (&results.finished[id][..], &[][..]);
                    values.store_results(b, target, level, &values.reduced[id], Truth::Known(true))?;
                }
                values.store(b, &stores)?;
            }
            Ok(sums.flat())
        })?;
        *sums = sums.with(&concluded);
        Ok(())
    }

    /// One pass over the team's columns.
    fn pass(
        &self,
        b: &mut Builder,
        values: &mut Values,
        (pass, is_first): (&Pass, bool),
        (band, turn): (&Linear, &Linear),
        mut sums: Sums,
    ) -> Result<Sums> {
        let Kernel { shape, geometry, .. } = self.kernel;
        let scanned = self.scans(values, pass).into_iter().map(|(_, id)| id).collect_vec();
        let mut before = Sums::start(b, values, scanned.clone());
        if shape.layout == Layout::Rows {
            before = self.scan(b, values, pass, before)?;
        } else if shape.layout == Layout::Spans {
            let gathered = self.gather(b, values, &scanned, Some(&self.across))?;
            before = self.block.combine(b, gathered, &self.block.lane, turn)?;
        }
        let run = |b: &mut Builder, values: &mut Values, sums: &mut Sums| {
            values.compute(b, pass.roots.clone())?;
            sums.add(b, values, &pass.reductions)?;
            values.store(b, &pass.stores)
        };
        if shape.layout == Layout::Rows && !is_first && pass.reductions.is_empty() {
            // A run at a time, so that the values of the columns need few registers.
            values.prepare(b, pass.roots.clone(), Level::ROW)?;
            let own = values
                .missing(pass.roots.clone())
                .into_iter()
                .filter(|&id| self.graph.nodes[id].level == Level::ELEMENT);
            values.compute(b, own.filter(|&id| values.is_plain_load(id)).collect_vec())?;
            let width = shape.vector.max(4).min(shape.columns) as usize;
            let mut firsts = (0..values.columns.len()).step_by(width);
            return firsts
                .try_for_each(|first| values.narrowed(first..first + width).store(b, &pass.stores))
                .map(|()| sums);
        }
        if !matches!(shape.layout, Layout::LongRows | Layout::Strided | Layout::Spans) {
            self.turn_round(b, values, pass, band)?;
            return run(b, values, &mut sums).map(|()| sums);
        }
        values.prepare(b, pass.roots.clone(), Level::ROW)?;
        let (first, end, step) = if shape.layout == Layout::Spans {
            let first = b.multiply(&self.across, &geometry.span);
            (first.clone(), b.min(&(&first + &geometry.span), &geometry.chunks), 1.into())
        } else {
            (self.across.clone(), geometry.chunks.clone(), geometry.across.clone())
        };
        let (own, carried) = (sums.flat().len(), [sums.flat(), before.flat()].concat());
        let last = b.fold((&first, &end), &step, &carried, |b, chunk, carried| -> Result<_> {
            let (mut values, mut sums) = (values.clone(), sums.with(carried));
            values.columns = self.columns.places(b, &chunk, &self.block.lane, shape.columns);
            self.use_cache(b, &mut values, pass, &chunk)?;
            let before = self.scan(b, &mut values, pass, before.with(&carried[own..]))?;
            run(b, &mut values, &mut sums).map(|()| [sums.flat(), before.flat()].concat())
        })?;
        Ok(sums.with(&last))
    }
}
