//! Compiles, checks and times a candidate.

use std::collections::{HashMap, HashSet};
use std::fmt;

use terrace_core::prelude::*;
use terrace_machine::KernelCounters;
use terrace_machine::Space;
use terrace_polyhedral::report::NestReport;

use super::settings::Settings;
use crate::cli::{RunTarget, TuneOptions, TuneTarget};
use crate::data::{Data, Tolerance};
use crate::pipeline::{self, Offload, Target};
use crate::run::{self, Call, Outcome, Place, Program, find_entry};

/// The calls in a row whose best time counts.
const TIMED_CALLS: usize = 8;

#[derive(Clone, Copy)]
pub struct Cost {
    amount: f64,
    target: Target,
}

impl Cost {
    /// How many times as fast `other` is.
    pub fn gain_by(self, other: Cost) -> f64 {
        self.amount.max(f64::MIN_POSITIVE) / other.amount.max(f64::MIN_POSITIVE)
    }

    /// Roughly the cycles that one multiprocessor spends on launches, memory and barriers.
    fn of_counters(counters: KernelCounters) -> Self {
        let KernelCounters { launches, barriers, global_loads: loads, global_stores: stores, .. } = counters;
        let passes = loads.requests + stores.requests + counters.shared_requests + counters.bank_conflicts;
        let cycles = 4000 * launches + 20 * barriers + 3 * (loads.sectors + stores.sectors) + passes;
        Self { amount: cycles as f64, target: Target::Sim }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.target {
            Target::Sim => write!(f, "cost {}", self.amount),
            _ => write!(f, "{:.4} ms", self.amount * 1e3),
        }
    }
}

pub struct Trials {
    module: Op,
    entry: String,
    pipeline: pipeline::Settings,
    /// The ops that a call of the entry can run.
    reached: HashSet<Op>,
    inputs: Vec<Data>,
    device_args: bool,
    /// What the first candidate gave.
    expected: Option<(Vec<Data>, Outcome)>,
}

impl Trials {
    pub fn new(ir: &Ir, module: Op, options: &TuneOptions) -> Result<Self> {
        let entry = find_entry(ir, module, &options.entry)?;
        let inputs = run::arguments(ir, entry, &options.arguments)?;
        let target = if options.target == TuneTarget::Sim { RunTarget::Sim } else { RunTarget::Cuda };
        let place = Place::find(target, options.compile.arch)?;
        let mut pipeline = options.compile.settings(place.target, place.arch);
        pipeline.offload.get_or_insert(Offload::Always);
        let device_args = !entry.signature(ir).results.iter().any(|&ty| AnyMemRef::accepts(ty, ir));
        let (entry, reached) = (options.entry.clone(), reached(ir, *entry));
        Ok(Self { module, entry, pipeline, reached, inputs, device_args, expected: None })
    }

    /// Runs `action` on a copy of the program that has the attributes, and on the copy of each op.
    fn on_copy<T>(
        &self,
        ir: &mut Ir,
        settings: &Settings,
        action: impl FnOnce(&mut Ir, Op, HashMap<Op, Op>) -> Result<T>,
    ) -> Result<T> {
        let copy = ir.clone_detached(self.module, &mut Mapping::new());
        let copies: HashMap<_, _> = self.module.walk(ir).zip(copy.walk(ir)).collect();
        settings.attach(ir, |nest| copies[&nest]);
        let outcome = action(ir, copy, copies);
        ir.take_reported();
        ir.erase(copy);
        outcome
    }

    /// The offloaded nests that the entry runs, as ops of the program itself.
    pub fn explain(&self, ir: &mut Ir, settings: &Settings) -> Result<Vec<NestReport>> {
        self.on_copy(ir, settings, |ir, copy, copies| {
            let loops = self.reached.iter().filter(|op| op.interface::<dyn LoopLike>(ir).is_some());
            let originals: HashMap<_, _> = loops.map(|op| (copies[op], *op)).collect();
            let original = |report: NestReport| Some(NestReport { op: *originals.get(&report.op)?, ..report });
            Ok(self.pipeline.explain(ir, copy)?.into_iter().filter(|r| r.offloaded).filter_map(original).collect())
        })
    }

    /// The candidate's cost, or how its results differ from those of the first.
    pub fn measure(&mut self, ir: &mut Ir, settings: &Settings) -> Result<Result<Cost, String>> {
        let (target, how) = (
            self.pipeline.target,
            Call {
                arguments_in: if self.device_args { Space::Device } else { Space::Host },
                capture: true,
                repeats: 0,
            },
        );
        let (verdict, results) = self.on_copy(ir, settings, |ir, copy, _| {
            let as_written = Tolerance::for_program(copy, ir);
            self.pipeline.apply(ir, copy, &mut ())?;
            let tolerance = as_written.or(Tolerance::for_program(copy, ir));
            let (program, mut outputs) =
                (Program::new(ir, copy, &self.entry, target, self.pipeline.arch)?, self.inputs.clone());
            let outcome = program.call(ir, &mut outputs, how)?;
            let difference = |(arguments, first): &(Vec<Data>, Outcome)| {
                run::difference(tolerance, (&outputs, &outcome), (arguments, first))
            };
            let verdict = match (self.expected.as_ref().and_then(difference), &outcome.counters) {
                (Some(difference), _) => Err(difference),
                (None, Some(counters)) => Ok(Cost::of_counters(counters.total())),
                (None, None) => {
                    let timed = program.call(ir, &mut self.inputs.clone(), Call { repeats: TIMED_CALLS - 1, ..how })?;
                    Ok(Cost { amount: timed.time.as_secs_f64(), target })
                }
            };
            Ok((verdict, (outputs, outcome)))
        })?;
        self.expected.get_or_insert(results);
        Ok(verdict)
    }
}

fn reached(ir: &Ir, entry: Op) -> HashSet<Op> {
    let (mut reached, mut pending, mut symbols) = (HashSet::new(), vec![entry], SymbolTables::new());
    while let Some(symbol) = pending.pop() {
        for op in symbol.walk(ir).filter(|&op| reached.insert(op)) {
            pending.extend(op.symbol_refs(ir).into_iter().filter_map(|to| symbols.resolve(ir, op, to)));
        }
    }
    reached
}
