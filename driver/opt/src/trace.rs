//! Showing what a pipeline does: the IR between passes, and where the time goes.

use crate::log;
use std::time::{Duration, Instant};
use terrace_core::prelude::*;
use terrace_core::text;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Looking inside")]
pub struct TraceOptions {
    /// Print ops in the generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print the IR on stderr before each pass
    #[arg(long)]
    mlir_print_ir_before_all: bool,
    /// Print the IR on stderr after each pass
    #[arg(long)]
    mlir_print_ir_after_all: bool,
    /// Print the IR on stderr after each pass that changed it
    #[arg(long)]
    mlir_print_ir_after_change: bool,
    /// Print the IR on stderr before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    mlir_print_ir_before: Vec<String>,
    /// Print the IR on stderr after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    mlir_print_ir_after: Vec<String>,
    /// Report on stderr how long each pass took
    #[arg(long)]
    mlir_timing: bool,
    /// Whether to verify the IR after each pass [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    verify_each: Option<bool>,
}

impl TraceOptions {
    pub fn printing(&self) -> PrintOptions {
        PrintOptions { generic: self.mlir_print_op_generic, debug_info: self.mlir_print_debuginfo }
    }
}

/// The observer for [`Pipeline::run`] that does what [`TraceOptions`] ask.
pub struct Trace {
    options: TraceOptions,
    /// The text of each op before the present pass, if only changes are to be shown.
    texts_before: Vec<String>,
    pass_started: Instant,
    times: Vec<(&'static str, Duration)>,
}

impl Trace {
    pub fn new(options: &TraceOptions) -> Trace {
        Trace { options: options.clone(), texts_before: Vec::new(), pass_started: Instant::now(), times: Vec::new() }
    }

    /// Counts the time of a step that is no pass.
    pub fn time<T>(&mut self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.record(step, started);
        result
    }

    fn record(&mut self, step: &'static str, started: Instant) {
        match self.times.iter_mut().find(|entry| entry.0 == step) {
            Some(entry) => entry.1 += started.elapsed(),
            None => self.times.push((step, started.elapsed())),
        }
    }

    /// Reports the times, if they were asked for.
    pub fn finish(&self) {
        if self.options.mlir_timing {
            let total: Duration = self.times.iter().map(|entry| entry.1).sum();
            log("===- Execution time report -===\n");
            for (step, time) in self.times.iter().chain([&("Total", total)]) {
                log(&format!(
                    "{:10.4} s ({:5.1}%)  {step}\n",
                    time.as_secs_f64(),
                    100.0 * time.div_duration_f64(total)
                ));
            }
        }
    }

    fn text(&self, ir: &Ir, op: Op) -> String {
        let printing = self.options.printing();
        // Custom printers rely on what the verifier checks.
        let generic = printing.generic || !self.verifies() && verify(ir, op).is_err();
        text::print(ir, op, PrintOptions { generic, ..printing })
    }
}

fn dump(when: &str, pass: &str, text: &str) {
    log(&format!("// -----// IR Dump {when} {pass} //----- //\n{text}\n"));
}

impl Observer for Trace {
    fn before(&mut self, pass: &dyn Pass, ir: &Ir, ops: &[Op]) {
        let (name, options) = (pass.definition().name, &self.options);
        if options.mlir_print_ir_before_all || options.mlir_print_ir_before.iter().any(|wanted| wanted == name) {
            ops.iter().for_each(|&op| dump("Before", name, &self.text(ir, op)));
        }
        if options.mlir_print_ir_after_change {
            self.texts_before = ops.iter().map(|&op| self.text(ir, op)).collect();
        }
        self.pass_started = Instant::now();
    }

    fn after(&mut self, pass: &dyn Pass, ir: &Ir, ops: &[Op]) {
        let name = pass.definition().name;
        self.record(name, self.pass_started);
        let (options, chosen) = (&self.options, &self.options.mlir_print_ir_after);
        let shows_any = options.mlir_print_ir_after_all || options.mlir_print_ir_after_change && chosen.is_empty();
        if shows_any || chosen.iter().any(|wanted| wanted == name) {
            for (index, &op) in ops.iter().enumerate().filter(|(_, op)| !op.is_erased(ir)) {
                let text = self.text(ir, op);
                if self.texts_before.get(index) != Some(&text) {
                    dump("After", name, &text);
                }
            }
        }
    }

    fn verifies(&self) -> bool {
        self.options.verify_each.unwrap_or(true)
    }
}
