//! What `terrace explain` says of a contraction.

use itertools::Itertools;

use super::Contraction;
use super::arrangement::Packing;
use super::form::{COLUMNS, ROWS};
use super::shape::{Shape, Unit};
use super::state::Role;
use crate::kernel::{Benefit, Strategy};
use crate::model::ArrayId;
use crate::report::{ArrayReport, KernelReport, Memory};

impl Contraction {
    /// The tiles and buffers are those of the first version, which is the one for large sizes.
    pub fn describe(&self, name: &dyn Fn(ArrayId) -> String) -> KernelReport {
        let (form, shape) = (&self.form, &self.versions[0].shape);
        let mut places = Vec::new();
        for (operand, staged) in form.operands.iter().zip(self.memory(shape).operands) {
            let buffer = match staged.loop_stride {
                1 => vec![shape.stages, staged.length, staged.side_stride],
                row => vec![shape.stages, staged.depth, row],
            };
            let (tile, benefit) = (vec![staged.length, staged.depth], Benefit::Reuse);
            let memory =
                Memory::Shared { tile, buffer, benefit, double_buffered: true, copy_in: true, copy_out: false };
            places.push((operand.access.array, memory));
        }
        for register in &form.state.registers {
            let (copy_in, copy_out) = match register.role {
                Role::Carried { fills, drains, .. } => (fills, drains),
                role => (role != Role::Temporary, role == Role::Swept),
            };
            places.push((register.element.array, Memory::Registers { copy_in, copy_out }));
        }
        let others = form.body.accesses().map(|(_, access)| access.array).unique();
        let others = others.filter(|array| places.iter().all(|(placed, _)| placed != array)).collect_vec();
        places.extend(
            others.into_iter().map(|array| (array, Memory::Global { why: "only the ends of the loop use it" })),
        );

        let sides = if form.sides[ROWS].is_empty() { &[COLUMNS][..] } else { &[COLUMNS, ROWS] };
        KernelReport {
            strategy: Strategy::Contraction,
            host_loops: 0,
            fused_with: Vec::new(),
            tile: sides.iter().map(|&side| shape.tile[side]).collect(),
            threads: shape.threads_along_axes(),
            shared_bytes: self.memory(shape).bytes,
            barriers: 1,
            details: self.details(name),
            arrays: places.into_iter().map(|(array, memory)| ArrayReport { name: name(array), memory }).collect(),
        }
    }

    fn details(&self, name: &dyn Fn(ArrayId) -> String) -> Vec<String> {
        let label = if self.versions.len() > 1 { "version" } else { "uses" };
        let mut details =
            self.versions.iter().map(|version| format!("{label}: {}", self.summary(&version.shape))).collect_vec();
        for (operand, route) in self.form.operands.iter().zip(&self.arrangement.routes) {
            let name = name(operand.access.array);
            details.extend(match route.packing {
                Packing::Never => None,
                Packing::IfUnaligned => Some(format!("{name} is packed first, unless its rows are aligned")),
                Packing::Always => Some(format!("{name} is packed first")),
            });
        }
        let facts = [
            (
                self.product.as_ref().is_some_and(|product| !product.factors.is_empty()),
                "invariant factors leave the sum",
            ),
            (self.may_split(), "the loop is split when tiles are few"),
            (self.form.is_swept, "a block sweeps its rows, and their results are never stored"),
            (!self.form.state.reorders, "the loop keeps its order"),
            (self.form.ragged.is_some(), "iterations that only part of a tile has are masked"),
        ];
        details.extend(facts.into_iter().filter(|&(holds, _)| holds).map(|(_, fact)| fact.to_owned()));
        details
    }

    fn summary(&self, shape: &Shape) -> String {
        let unit = match shape.unit {
            Unit::Scalar => format!("{}x{} points a thread", shape.per_thread(COLUMNS), shape.per_thread(ROWS)),
            Unit::Warp(mma) => format!("mma.sync {}", mma.keyword()),
            Unit::Warpgroup => "wgmma and bulk copies".into(),
        };
        let Shape { tile: [rows, columns], stages, .. } = shape;
        format!("{unit}, tile {columns}x{rows}, {} threads, {stages} stages of {}", shape.threads(), self.depth(shape))
    }
}
