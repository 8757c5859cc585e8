//! The kernel of a recurrence: its strips, tiles and steps.

use itertools::{Itertools, izip};
use terrace_gpu::Barrier;

use super::Recurrence;
use super::cells::Use;
use super::patch::Patch;
use super::traffic::Traffic;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::emit::spans::Span;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::{Comparison, Extent, Formula, Result, Term, Var};
use crate::kernel::{Benefit, Strategy};
use crate::model::{ArrayId, Model};
use crate::report::{ArrayReport, KernelReport, Memory};
use crate::scheme::Scheme;
use crate::wavefront::copies::{Mover, Way, inside};
use crate::wavefront::tasks::{self, Need, Task, Tasks};

/// A tile, wherever it is.
pub struct Tile {
    /// Its first point.
    pub start: Vec<Var>,
    pub extents: Vec<Extent>,
}

impl Scheme for Recurrence {
    fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()> {
        let (coordinates, last) = (&self.coordinates, self.coordinates.len() - 1);
        let sizes = std::iter::repeat_n(1, self.untiled).chain(self.tiling.tile.iter().copied()).collect_vec();
        let start = Var::many(coordinates.len());
        let extents = izip!(&start, &sizes).map(|(&start, &length)| Extent { start: start.into(), length }).collect();
        let tile = Tile { start, extents };

        let domains = self.statements.iter().map(|statement| statement.domain.clone()).collect_vec();
        let hull = Formula::any(domains.clone()).hull();
        let (mut firsts, mut counts, mut known) = (Vec::new(), Vec::new(), hull.exists(coordinates).hull());
        for (&coordinate, &start, &size) in izip!(coordinates, &tile.start, &sizes) {
            let Span { first, end } = b.span(&domains, coordinate, coordinates)?;
            counts.push(b.divide(&(&(&end - &first) + (size - 1)), &size.into()));
            firsts.push(first);
            // Tiles start at the domain's first point, which spares them the tests for what lies before it.
            known = &known & &(&hull & &Term::from(coordinate).at_most(&start.into())).exists(coordinates).hull();
        }
        let whole = known.where_covered(&domains, &inside(coordinates, &tile.extents), coordinates);
        let traffic = Traffic::of(self, b, homes, &tile)?;
        let patch = Patch::of(self);
        let guards = [patch.guards(homes.model, &tile, &known)?, patch.guards(homes.model, &tile, &whole)?];
        let element = |array: ArrayId| homes.model.arrays[array].element;
        let shared = izip!(&self.cells.windows, &self.tiling.layouts);
        let shared = shared.map(|(window, layout)| (element(window.array), layout.length)).collect_vec();

        let count = b.product(&counts[..last]);
        let (threads, shared, registers) = (self.tiling.threads, &shared, &patch.registers(homes.model));
        tasks::launch(b, Tasks { count, threads, shared, registers, ..Tasks::default() }, |b, task| {
            let strip = b.unravel(&task.ticket, &counts[..last]);
            for (&start, first, index, &size) in izip!(&tile.start, &firsts, &strip, &sizes) {
                b.bind(start, first + &(index * size));
            }
            let in_strip = inside(&coordinates[..last], &tile.extents);
            let parts = domains.iter().map(|domain| domain & &in_strip).collect_vec();
            let Span { first, end } = b.span(&parts, coordinates[last], coordinates)?;
            let has_points = b.compare(&first, Comparison::Below, &end);
            b.when(has_points, |b| {
                let [from, to] =
                    [first, &end + -1].map(|point| b.divide(&(&point - &firsts[last]), &sizes[last].into()));
                b.repeat((&from, &to), 1, |b, index| {
                    b.bind(tile.start[last], &firsts[last] + &(&index * sizes[last]));
                    let task = &task.afresh(b);
                    let needs = self.needs_of(b, task, (&strip, &counts), &index);
                    let is_whole = b.formula(&whole, &known)?;
                    let versions = |b: &mut Builder, emit: &dyn Fn(&mut Builder, usize) -> Result<()>| {
                        b.branch(is_whole, &[], |b, is_whole| emit(b, usize::from(is_whole)).map(|()| Vec::new()))
                    };
                    let (mover, knowns) = (Mover { homes, task, device: self.device }, [&known, &whole]);
                    versions(b, &|b, version| {
                        traffic
                            .copy(b, &mover, Way::In, knowns[version], |window| !window.is_shared_with_other_tiles)?;
                        task.wait(b, &needs)?;
                        traffic.copy(b, &mover, Way::In, knowns[version], |window| window.is_shared_with_other_tiles)
                    })?;
                    mover.arrive(b);
                    Barrier::build(&mut b.rw);
                    if guards[0] == guards[1] {
                        patch.steps(b, homes, task, &tile, &guards[0])?;
                    } else {
                        versions(b, &|b, version| patch.steps(b, homes, task, &tile, &guards[version]))?;
                    }
                    let task = &task.afresh(b);
                    let mover = Mover { task, ..mover };
                    versions(b, &|b, version| traffic.copy(b, &mover, Way::Out, knowns[version], |_| true))?;
                    task.report(b, &(&index + 1))
                })
            })?;
            task.report(b, &i64::MAX.into())
        })
    }

    fn describe(&self, _: &Model, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport> {
        let reversed = |sizes: &[i64]| sizes.iter().rev().copied().collect_vec();
        let mut arrays = Vec::new();
        for (window, layout) in izip!(&self.cells.windows, &self.tiling.layouts) {
            let memory = Memory::Shared {
                tile: window.whole(&self.tiling.tile).iter().map(|(low, high)| high - low + 1).collect(),
                buffer: vec![layout.length],
                benefit: Benefit::Reuse,
                double_buffered: false,
                copy_in: true,
                copy_out: window.is_written,
            };
            arrays.push(ArrayReport { name: name(window.array), memory });
        }
        let accesses = izip!(&self.statements, &self.cells.uses).flat_map(|(s, uses)| izip!(&s.accesses, uses));
        for (access, used) in accesses.unique_by(|(access, used)| (access.array, std::mem::discriminant(*used))) {
            let memory = match used {
                Use::Cell { .. } => continue,
                Use::Private(_) => Memory::Registers { copy_in: false, copy_out: false },
                Use::Global => Memory::Global { why: "its subscripts are not affine" },
            };
            arrays.push(ArrayReport { name: name(access.array), memory });
        }
        let details = vec![
            format!("patches of {} in {} steps", reversed(&self.tiling.patch).iter().join(" x "), self.tiling.steps()),
            format!("a strip of tiles waits for {} others", self.needs.len()),
        ];
        vec![KernelReport {
            strategy: Strategy::Wavefront,
            host_loops: 0,
            fused_with: Vec::new(),
            tile: reversed(&self.tiling.tile),
            threads: vec![self.tiling.threads],
            shared_bytes: self.tiling.shared_bytes(),
            barriers: 4,
            details,
            arrays,
        }]
    }
}

impl Recurrence {
    /// What the tile at `index` along a strip needs. The strip has these coordinates in a box of this size.
    fn needs_of(
        &self,
        b: &mut Builder,
        task: &Task,
        (strip, counts): (&[Linear], &[Linear]),
        index: &Linear,
    ) -> Vec<Need> {
        let need = |(offsets, &along): (&Vec<i64>, &i64)| {
            let (mut applies, mut apart) = (Truth::Known(true), Linear::from(0));
            for (place, count, &offset) in izip!(strip, counts, offsets) {
                let exists = match offset {
                    0 => Truth::Known(true),
                    ..0 => b.compare(&0.into(), Comparison::AtMost, &(place + offset)),
                    _ => b.compare(&(place + offset), Comparison::Below, count),
                };
                (applies, apart) = (b.and(applies, exists), &b.multiply(&apart, count) + offset);
            }
            Need { applies, ticket: &task.ticket + &apart, progress: index + (along + 1) }
        };
        self.needs.iter().map(need).collect()
    }
}
