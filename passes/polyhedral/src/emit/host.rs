//! The host's side of a region: its run-time checks, its transfers, and the loops around its launches.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_base::mixed::Mixed;
use terrace_base::{arith, memref};
use terrace_core::prelude::{DYNAMIC, Mapping, Type, Value};
use terrace_gpu as gpu;
use terrace_offload as offload;

use super::builder::{Builder, Truth};
use super::homes::{Home, Homes};
use super::jam::{self, Items, Slot};
use super::launch::launch;
use super::linear::Linear;
use super::spans::{Rows, Span};
use crate::cost;
use crate::isl::{self, Comparison, Formula, Result, Scanned, Term, Var};
use crate::model::{ArrayId, Model, Origin, Parameter, StatementId};
use crate::nest;
use crate::region::{KernelPlan, Kernels, Method, Region};
use crate::schedule::{Kernel, Relay};
use crate::temporaries::Storage;
use crate::transfers::{Check, CopyIn, Transfer, flat_rows};

/// A copy is always safe, and isl can take minutes to write a test with strides, or more cases than this.
const MOST_GAP_CASES: usize = 8;

pub struct Host<'a> {
    model: &'a Model,
    region: &'a Region,
    pub invariants: Mapping,
    /// One for each transfer.
    rows: Vec<Rows>,
}

impl<'a> Host<'a> {
    /// Emits what both versions of the region may rely on: invariants, parameters and the extents of the arrays.
    pub fn prepare(b: &mut Builder, model: &'a Model, region: &'a Region) -> Result<Self> {
        let mut host = Self { model, region, invariants: Mapping::new(), rows: Vec::new() };
        for nest in &region.nests {
            nest.source.invariant_ops.iter().for_each(|&op| _ = b.rw.clone_op(op, &mut host.invariants));
            for &var in &nest.source.parameters {
                let value = host.parameter(b, &model.parameters[&var])?;
                b.bind(var, value);
            }
        }
        host.rows = region
            .transfers
            .iter()
            .map(|transfer| b.rows(model, transfer, host.invariants.get(transfer.memref)))
            .try_collect()?;
        Ok(host)
    }

    fn parameter(&self, b: &mut Builder, parameter: &Parameter) -> Result<Linear> {
        let as_index = |b: &mut Builder, value: Value| {
            if value.ty(&b.rw) == Type::INDEX { value } else { arith::IndexCast::emit(&mut b.rw, value, Type::INDEX) }
        };
        let value = match parameter {
            &Parameter::Value(value) => as_index(b, self.invariants.get(value)),
            &Parameter::Size(source, dim) => return Ok(b.size(self.invariants.get(source), dim)),
            Parameter::Loaded { memref, element, condition } => {
                let condition = b.formula(condition, &Formula::always())?;
                b.branch(condition, &[Type::INDEX], |b, runs| -> Result<_> {
                    if !runs {
                        return Ok(vec![b.value(&0.into())]);
                    }
                    let indices: Vec<_> = element.iter().map(|subscript| b.term(subscript)).try_collect()?;
                    let indices = b.values(&indices);
                    let loaded = memref::load(&mut b.rw, self.invariants.get(*memref), &indices);
                    Ok(vec![as_index(b, loaded)])
                })?[0]
            }
        };
        Ok(b.linear(value))
    }

    /// The memref of a transfer, and the range of it that the region uses.
    fn operands(&self, b: &mut Builder, transfer: usize) -> [Value; 3] {
        let Span { first, end } = &self.rows[transfer].in_memref;
        [self.invariants.get(self.region.transfers[transfer].memref), b.value(first), b.value(end)]
    }

    /// The memref of each array of the program, for code that works on it where it is.
    pub fn arrays_in_place(&self, b: &mut Builder) -> FxHashMap<ArrayId, Value> {
        let view = |(transfer, rows): (&Transfer, &Rows)| {
            let (memref, is_flat) =
                (self.invariants.get(transfer.memref), flat_rows(self.model, transfer.array).is_some());
            (transfer.array, if is_flat { as_rows(b, memref, rows) } else { memref })
        };
        self.region.transfers.iter().zip(&self.rows).map(view).collect()
    }

    /// Whether the device version gives the right answer.
    pub fn is_legal(&self, b: &mut Builder) -> Result<Truth> {
        let mut tests = Vec::new();
        for nest in &self.region.nests {
            let is_invalid = b.formula(&nest.source.invalid, &Formula::always())?;
            tests.push(b.not(is_invalid));
        }
        for (transfer, rows) in self.region.transfers.iter().zip(&self.rows) {
            if let Some((_, bits @ ..64)) = flat_rows(self.model, transfer.array) {
                tests.push(b.compare(&rows.in_memref.end, Comparison::AtMost, &(1 << (bits - 1)).into()));
            }
        }
        for check in &self.region.checks {
            let (first, [other, other_first, other_end]) = match *check {
                Check::Injective(transfer) => {
                    let source = self.operands(b, transfer)[0];
                    tests.push(Truth::Computed(offload::Injective::build(&mut b.rw, source).result(&b.rw)));
                    continue;
                }
                Check::Disjoint(first, second) => (first, self.operands(b, second)),
                Check::Unchanged(transfer, var) => {
                    let Parameter::Loaded { memref, element, .. } = &self.model.parameters[&var] else { continue };
                    let row = element.first().map_or(Ok(0.into()), |row| b.term(row))?;
                    (transfer, [self.invariants.get(*memref), b.value(&row), b.value(&(&row + 1))])
                }
            };
            let [source, first, end] = self.operands(b, first);
            tests.push(Truth::Computed(
                offload::Disjoint::build(&mut b.rw, source, first, end, other, other_first, other_end).result(&b.rw),
            ));
        }
        Ok(tests.into_iter().fold(Truth::Known(true), |all, test| b.and(all, test)))
    }

    /// Whether `wanted` holds and the device has room for the copies of buffers of dynamic size, which may be far larger
    /// than the program's arrays. The device is asked only then, as that starts its driver.
    pub fn and_has_room(&self, b: &mut Builder, wanted: Truth) -> Result<Truth> {
        let buffers = self.region.temporaries.iter().filter_map(|(&array, storage)| {
            match (storage, &self.model.arrays[array].origin) {
                (Storage::Device { dims }, Origin::Temporary { elements: None, .. }) => Some((array, dims)),
                _ => None,
            }
        });
        let buffers = buffers.collect_vec();
        if buffers.is_empty() || wanted == Truth::Known(false) {
            return Ok(wanted);
        }
        let fits = b.branch(wanted, &[Type::I1], |b, is_wanted| -> Result<_> {
            if !is_wanted {
                return Ok(vec![b.boolean(Truth::Known(false))]);
            }
            let each =
                buffers.iter().map(|&(array, dims)| b.temporary_bytes(self.model, &self.statements(), array, dims));
            let bytes = each.collect::<Result<Vec<_>>>()?.iter().fold(Linear::from(0), |sum, bytes| &sum + bytes);
            let bytes = b.value(&bytes);
            Ok(vec![offload::HasRoom::build(&mut b.rw, bytes).result(&b.rw)])
        })?;
        Ok(Truth::Computed(fits[0]))
    }

    fn statements(&self) -> Vec<StatementId> {
        self.region.nests.iter().flat_map(|nest| nest.source.statements.clone()).collect()
    }

    /// Whether the device version is likely to end first.
    pub fn is_faster(&self, b: &mut Builder) -> Result<Truth> {
        let array = |(transfer, rows): (&'a Transfer, _)| cost::Array {
            transfer,
            memref: self.invariants.get(transfer.memref),
            rows,
        };
        let arrays = self.region.transfers.iter().zip(&self.rows).map(array).collect_vec();
        cost::device_is_faster(b, self.model, self.region, &arrays)
    }

    /// Emits the device version, and returns the results of the nests.
    pub fn on_device(&self, b: &mut Builder) -> Result<Vec<Value>> {
        let mut homes = Homes { model: self.model, invariants: &self.invariants, arrays: FxHashMap::default() };
        let mut mapped = Vec::new();
        for (index, (transfer, rows)) in self.region.transfers.iter().zip(&self.rows).enumerate() {
            let copy = self.must_copy_in(b, transfer, rows)?;
            let ([source, first, end], copy) = (self.operands(b, index), b.boolean(copy));
            mapped.push(offload::Map::build(&mut b.rw, source, first, end, copy, false).result(&b.rw));
            let is_flat = flat_rows(self.model, transfer.array).is_some();
            let view = if is_flat { as_rows(b, mapped[index], rows) } else { mapped[index] };
            homes.arrays.insert(transfer.array, Home::whole(view, transfer.element.len()));
        }
        let (statements, mut allocated) = (self.statements(), Vec::new());
        for (&array, storage) in &self.region.temporaries {
            if let Storage::Device { dims } = storage {
                homes.arrays.insert(array, b.allocate_temporary(self.model, &statements, array, dims)?);
                allocated.push(homes.memref(array));
            }
        }

        for part in &self.region.parts {
            match &part.method {
                Method::Kernels(kernels) => kernels.emit(b, &homes)?,
                Method::Scheme(scheme) => scheme.emit(b, &homes)?,
            }
        }

        let results = self
            .region
            .nests
            .iter()
            .flat_map(|nest| nest.results())
            .map(|array| read_scalar(b, homes.memref(array)))
            .collect();
        allocated.into_iter().for_each(|buffer| _ = gpu::Dealloc::build(&mut b.rw, &[], buffer, None));
        for (index, transfer) in self.region.transfers.iter().enumerate().rev() {
            let ([target, first, end], copy) = (self.operands(b, index), b.boolean(Truth::Known(transfer.copy_out)));
            offload::Unmap::build(&mut b.rw, mapped[index], target, first, end, copy, false);
        }
        Ok(results)
    }

    fn must_copy_in(&self, b: &mut Builder, transfer: &Transfer, rows: &Rows) -> Result<Truth> {
        let overwritten = match &transfer.copy_in {
            CopyIn::Never => return Ok(Truth::Known(false)),
            CopyIn::Always => return Ok(Truth::Known(true)),
            CopyIn::UnlessAllOf(overwritten) => overwritten,
        };
        let spans = [rows.span.clone()]
            .into_iter()
            .chain(rows.sizes.iter().map(|size| Span { first: 0.into(), end: size.clone() }));
        let within = |(&var, span): (&Var, Span)| {
            &b.named(&span.first).at_most(&var.into()) & &Term::from(var).below(&b.named(&span.end))
        };
        let transferred = Formula::all(transfer.element.iter().zip(spans).map(within));
        let has_gaps = transferred.without(overwritten).exists(&transfer.element);
        if has_gaps.cases()? > MOST_GAP_CASES || has_gaps.has_strides()? {
            return Ok(Truth::Known(true));
        }
        b.formula(&has_gaps, &Formula::always())
    }
}

impl Kernels {
    /// Emits the launches, and the host's loops around them.
    pub fn emit<'k>(&'k self, b: &mut Builder, homes: &Homes) -> Result<()> {
        let mut plans = self.plans.iter();
        for item in self.schedule.chunks(1) {
            let kernels = nest::placed(item);
            let launched = |kernel: &'k Kernel| match &kernel.relay {
                Some(relay) => Some(Launched::Relay(kernel, relay)),
                None => plans.next().map(Launched::Points),
            };
            let here = nest::leaves(item).filter_map(launched).collect_vec();
            let mut items = Vec::new();
            for placed in &kernels {
                // A convex domain keeps isl from emitting a kernel once for each piece. The launch has its own test.
                let domain =
                    placed.leaf.active(homes.model, &placed.loops).exists(&placed.leaf.point).cover(&placed.loops)?;
                items.push(Scanned { domain, iterators: placed.loops.clone(), time: placed.time(nest::depth(item)) });
            }
            let code = isl::scan(&items, &Formula::always())?;
            jam::jam(
                b,
                &code,
                &[Slot::default()],
                &Launches { homes, kernels: &here, items: &items, budget: self.budget },
            )?;
        }
        Ok(())
    }
}

enum Launched<'a> {
    Points(&'a KernelPlan),
    Relay(&'a Kernel, &'a Relay),
}

struct Launches<'a> {
    homes: &'a Homes<'a>,
    kernels: &'a [Launched<'a>],
    items: &'a [Scanned],
    budget: u64,
}

impl Items for Launches<'_> {
    fn run(&self, b: &mut Builder, item: usize, slots: &[Slot]) -> Result<()> {
        slots[0].locals.iter().for_each(|(var, value)| b.bind(*var, value.clone()));
        isl::budget(self.budget);
        match self.kernels[item] {
            Launched::Points(plan) => {
                b.rw.loc = plan.body().loc(self.homes.model);
                let known = self.items[item].domain.hull();
                match plan {
                    KernelPlan::Points(plan) => launch(b, self.homes, plan, &known),
                    KernelPlan::Contraction(contraction) => contraction.launch(b, self.homes, &known),
                }
            }
            Launched::Relay(kernel, relay) => {
                b.rw.loc = self.homes.model.accesses(&kernel.ids()).last().map_or(b.rw.loc, |(_, access)| access.loc);
                let Scanned { domain, iterators, .. } = &self.items[item];
                let is_active = b.formula(&kernel.active(self.homes.model, iterators), domain)?;
                b.when(is_active, |b| relay.scheme.emit(b, self.homes))
            }
        }
    }

    fn size(&self, _: usize) -> Option<usize> {
        None
    }
}

/// A flat memref as an array of rows.
fn as_rows(b: &mut Builder, flat: Value, rows: &Rows) -> Value {
    let sizes = [std::slice::from_ref(&rows.span.end), &rows.sizes[..]].concat();
    let mut strides = vec![Linear::from(1); sizes.len()];
    for dim in (1..sizes.len()).rev() {
        strides[dim - 1] = b.multiply(&strides[dim], &sizes[dim]);
    }
    let mut dynamic = |list: &[Linear]| b.values(list).into_iter().map(Mixed::Dynamic).collect_vec();
    let (sizes, mut strides) = (dynamic(&sizes), dynamic(&strides[..sizes.len() - 1]));
    strides.push(Mixed::Static(1));
    let ty = Type::memref(&b.rw, &vec![DYNAMIC; sizes.len()], memref::type_of(flat, &b.rw).element);
    memref::ReinterpretCast::of(&mut b.rw, flat, [&[Mixed::Static(0)], &sizes, &strides], ty).result(&b.rw)
}

/// The one element of a memref on the device.
fn read_scalar(b: &mut Builder, on_device: Value) -> Value {
    let ty = on_device.ty(&b.rw);
    let on_host = memref::Alloc::emit(&mut b.rw, ty, &[]);
    gpu::Memcpy::build(&mut b.rw, &[], on_host, on_device, None);
    let value = memref::load(&mut b.rw, on_host, &[]);
    memref::Dealloc::build(&mut b.rw, on_host);
    value
}
