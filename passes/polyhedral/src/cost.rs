//! Whether a region ends sooner on the device than on the host, as code that the host runs in front of it.
//!
//! All times are nanoseconds, and rough: they need only tell apart choices that differ several times over.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_base::arith::{self, CmpFPredicate, FastMath};
use terrace_base::memref::aliasing::Root;
use terrace_core::prelude::{Ir, Op, Type, Value};
use terrace_offload as offload;

use crate::emit::linear::Linear;
use crate::emit::spans::{Rows, Span};
use crate::emit::{Builder, Truth};
use crate::isl::{Formula, Result, Var};
use crate::model::{Action, Model, Statement};
use crate::nest;
use crate::region::{Method, Part, Region};
use crate::transfers::{CopyIn, Transfer};

/// A load, a store or a simple op on one core of the host.
const HOST_OP: f64 = 0.1;
/// How many of those a division or a library function takes.
const DIVISION_OPS: f64 = 15.0;
const FUNCTION_OPS: f64 = 80.0;
/// How many times as long one thread of the GPU takes, and how many keep that pace at once.
const THREAD_TIME: f64 = 20.0;
const MOST_THREADS: f64 = 1e4;
const LAUNCH: f64 = 4e3;
/// A step of a sequential loop around parallel ones, where a strategy runs many in a launch.
const STEP: f64 = 200.0;
/// The wait for the last kernel.
const WAIT: f64 = 6e3;
/// A copy between pageable memory and the device, and each of its bytes.
const COPY: f64 = 10e3;
const COPIED_BYTE: f64 = 0.12;

/// An array of the region, with its memref as it is known in front of the region.
pub struct Array<'a> {
    pub transfer: &'a Transfer,
    pub memref: Value,
    pub rows: &'a Rows,
}

pub fn device_is_faster(b: &mut Builder, model: &Model, region: &Region, arrays: &[Array]) -> Result<Truth> {
    let mut e = Estimator { b, model, boxes: FxHashMap::default() };
    let mut lead = e.number(-WAIT);
    for part in &region.parts {
        let gain = e.gain(region, part)?;
        lead = e.add(lead, gain);
    }
    // Data that the function makes is not worth a question, if it cannot pay for the launches.
    let is_slight = e.is_positive(lead) == Truth::Known(false);
    let mut savings = Vec::new();
    for array in arrays {
        let (copy, Transfer { copy_in, copy_out, written, .. }) = (e.copy_time(array), array.transfer);
        let copies = f64::from(u8::from(matches!(copy_in, CopyIn::Always)) + u8::from(*copy_out));
        let copying = e.scale(copy, -copies);
        lead = e.add(lead, copying);
        if !is_slight || !matches!(Root::of(array.memref, &e.b.rw), Root::Allocation(_) | Root::Global(_)) {
            // If the data is on the device already, it is the host that must fetch it and put it back.
            savings.push((array, e.scale(copy, copies + 1.0 + f64::from(u8::from(*written)))));
        }
    }
    let anyway = e.is_positive(lead);
    if anyway == Truth::Known(true) || savings.is_empty() {
        return Ok(anyway);
    }
    let answer = b.branch(anyway, &[Type::I1], |b, anyway| -> Result<_> {
        let mut e = Estimator { b, model, boxes: FxHashMap::default() };
        let mut lead = lead;
        for &(array, saving) in savings.iter().filter(|_| !anyway) {
            let [first, end] = [&array.rows.in_memref.first, &array.rows.in_memref.end].map(|row| e.b.value(row));
            let is_resident = offload::Resident::build(&mut e.b.rw, array.memref, first, end).result(&e.b.rw);
            let none = e.number(0.0);
            let saved = arith::Select::emit(&mut e.b.rw, is_resident, saving, none);
            lead = e.add(lead, saved);
        }
        let is_faster = if anyway { Truth::Known(true) } else { e.is_positive(lead) };
        Ok(vec![b.boolean(is_faster)])
    })?;
    Ok(Truth::Computed(answer[0]))
}

/// Computes in `f64`, which no product of sizes overflows. Constants fold.
struct Estimator<'a, 'b> {
    b: &'a mut Builder<'b>,
    model: &'a Model,
    /// The iterations of each nest of loops, which its statements share.
    boxes: FxHashMap<&'a [Var], Value>,
}

impl Estimator<'_, '_> {
    fn number(&mut self, value: f64) -> Value {
        arith::float(&mut self.b.rw, value, Type::F64)
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        arith::AddF::emit(&mut self.b.rw, a, b)
    }

    fn scale(&mut self, value: Value, factor: f64) -> Value {
        let factor = self.number(factor);
        arith::MulF::emit(&mut self.b.rw, value, factor)
    }

    fn is_positive(&mut self, value: Value) -> Truth {
        let (zero, rw) = (self.number(0.0), &mut self.b.rw);
        let test = arith::CmpF::build(rw, CmpFPredicate::Ogt, value, zero, FastMath::NONE);
        let test = rw.folded(test);
        test.constant(rw).and_then(|known| known.as_bool()).map_or(Truth::Computed(test), Truth::Known)
    }

    fn product(&mut self, counts: &[Linear]) -> Value {
        let one = self.number(1.0);
        counts.iter().fold(one, |product, count| {
            let count = self.b.value_as(count, Type::I64);
            let count = arith::SIToFP::emit(&mut self.b.rw, count, Type::F64);
            arith::MulF::emit(&mut self.b.rw, product, count)
        })
    }

    /// The size of the box around the values that `vars` take in `set`, whatever the rest of `all` are.
    fn volume(&mut self, set: &Formula, vars: &[Var], all: &[Var]) -> Result<Value> {
        let span = |&var: &Var| self.b.span(std::slice::from_ref(set), var, all);
        let counts: Vec<_> = vars.iter().map(span).map_ok(|Span { first, end }| &end - &first).try_collect()?;
        Ok(self.product(&counts))
    }

    fn copy_time(&mut self, Array { transfer, rows, .. }: &Array) -> Value {
        let elements = self.product(&[&[&rows.span.end - &rows.span.first], &rows.sizes[..]].concat());
        let bytes = self.scale(elements, COPIED_BYTE * self.model.arrays[transfer.array].element_bytes as f64);
        let latency = self.number(COPY);
        self.add(bytes, latency)
    }

    /// The part's time on the host, less its time on the device.
    fn gain(&mut self, region: &Region, part: &Part) -> Result<Value> {
        let (model, nests) = (self.model, &region.nests[part.nests.clone()]);
        let mut on_host = self.number(0.0);
        for statement in nests.iter().flat_map(|nest| &nest.written).map(|&id| &model.statements[id]) {
            let Statement { iterators, domain, .. } = statement;
            let instances = match self.boxes.get(&iterators[..]) {
                Some(&known) => known,
                None => self.volume(domain, iterators, iterators)?,
            };
            self.boxes.insert(iterators, instances);
            let time = self.scale(instances, HOST_OP * ops(statement, &self.b.rw));
            on_host = self.add(on_host, time);
        }

        let (kernels, is_scheme) = match &part.method {
            Method::Kernels(kernels) => (nest::placed(&kernels.schedule), false),
            Method::Scheme(_) => (nests.iter().flat_map(|nest| nest::placed(&nest.schedule)).collect(), true),
        };
        let (mut gain, mut threads) = (self.number(if is_scheme { -LAUNCH } else { 0.0 }), self.number(1.0));
        let (most_threads, slowed) = (self.number(MOST_THREADS), self.scale(on_host, -THREAD_TIME));
        for placed in kernels {
            let (active, point) = (placed.leaf.active(model, &placed.loops), &placed.leaf.point);
            let all = [&placed.loops[..], point].concat();
            let steps = self.volume(&active, &placed.loops, &all)?;
            let overhead = self.scale(steps, if is_scheme { -STEP } else { -LAUNCH });
            gain = self.add(gain, overhead);
            // These find threads where the schedule has no points.
            let is_wide = is_scheme || placed.leaf.relay.is_some();
            let points = if is_wide { most_threads } else { self.volume(&active, point, &all)? };
            threads = arith::MaximumF::emit(&mut self.b.rw, threads, points);
        }
        let threads = arith::MinimumF::emit(&mut self.b.rw, threads, most_threads);
        let on_device = arith::DivF::emit(&mut self.b.rw, slowed, threads);
        let saved = self.add(on_host, on_device);
        Ok(self.add(gain, saved))
    }
}

/// The work of one instance, in simple ops.
fn ops(statement: &Statement, ir: &Ir) -> f64 {
    let weight = |op: Op| match op.name(ir).split_once('.') {
        Some(("arith", name)) if name.contains("div") || name.contains("rem") => DIVISION_OPS,
        Some(("math", "sqrt" | "rsqrt")) => DIVISION_OPS,
        Some(("math", "absf" | "absi" | "copysign" | "fma")) => 1.0,
        Some(("math", _)) => FUNCTION_OPS,
        // Any processor can run a library, and some have no instructions for these.
        _ if op.operands(ir).iter().chain(op.results(ir)).any(|v| v.ty(ir) == Type::F16) => DIVISION_OPS,
        _ => 1.0,
    };
    let action = |action: &Action| match action {
        Action::Op { op, .. } => op.walk(ir).map(weight).sum(),
        Action::Index { .. } | Action::Copy { .. } => 0.0,
        _ => 1.0,
    };
    statement.actions.iter().map(action).sum()
}
