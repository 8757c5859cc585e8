//! The `opt` command for any set of dialects and passes, and the parts of it that other commands reuse.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     let registry = terrace_core::Registry::new(); // Add dialects and passes here.
//!     terrace_opt::run(&registry, "my-opt", std::env::args_os().skip(1))
//! }
//! ```

mod cli;
mod expectations;
mod files;
mod reference;
mod reproducer;
mod trace;

pub use cli::command;
pub use files::{load, read_source, write_output};
pub use trace::{Trace, TraceOptions};

use cli::Options;
use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal, Write};
use std::ops::Range;
use std::process::ExitCode;
use terrace_core::prelude::*;
use terrace_core::text;

const SPLIT_MARKER: &str = "// -----";

/// Runs the command that `name` is typed as, with the arguments after it.
pub fn run(registry: &Registry, name: &str, args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let (options, passes) = match cli::parse(registry, name, args) {
        Ok(parsed) => parsed,
        Err(error) => return show_usage(&error),
    };
    // The process is about to end, and freeing a large IR piece by piece would only delay that.
    let ir = Box::leak(Box::new(Ir::new(registry)));
    let outcome = match &options.write_reference {
        Some(folder) => reference::write_pages(ir, folder).map(|()| true),
        None => Job::new(ir, &options, &passes).and_then(Job::run),
    };
    ExitCode::from(u8::from(!outcome.unwrap_or_else(|error| {
        report(ir, &error);
        false
    })))
}

/// Shows the help, the version or the mistake that a command line came to.
pub fn show_usage(usage: &clap::Error) -> ExitCode {
    let is_lost = usage.print().is_err_and(|error| error.kind() != ErrorKind::BrokenPipe);
    ExitCode::from(u8::from(is_lost || usage.use_stderr()))
}

/// Shows a diagnostic on stderr, in colour if that is a terminal and `NO_COLOR` is not set.
pub fn report(ir: &Ir, diagnostic: &Diagnostic) {
    let colored = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    log(&diagnostic.render(ir, colored));
}

/// Writes to stderr. There is nowhere to report that this failed.
fn log(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

fn failure(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Loc::UNKNOWN, message)
}

/// The parts of `text` between the lines that start with the marker.
fn split(text: &str) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut offset) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with(SPLIT_MARKER) {
            parts.push(start..offset);
            start = offset;
        }
        offset += line.len();
    }
    parts.push(start..offset);
    parts
}

/// The text of each part that has a top-level op, with markers between the parts.
fn print_parts(ir: &mut Ir, parts: Vec<(Option<Op>, text::Trailer)>, options: PrintOptions) -> String {
    if !options.debug_info {
        // The output is about as large as the input, and can have its memory.
        ir.release_sources();
    }
    let texts = parts.into_iter().map(|(root, trailer)| {
        ir.set_trailer(trailer);
        root.map(|root| text::print(ir, root, options)).unwrap_or_default()
    });
    texts.reduce(|all, text| all + SPLIT_MARKER + "\n" + &text).unwrap_or_default()
}

struct Job<'a> {
    ir: &'a mut Ir,
    options: &'a Options,
    /// The op that the pipeline says it runs on.
    anchor: Option<String>,
    pipeline: Pipeline,
    trace: Trace,
}

impl<'a> Job<'a> {
    fn new(ir: &'a mut Ir, options: &'a Options, passes: &[cli::PassFlag]) -> Result<Self> {
        let trace = Trace::new(&options.trace);
        let mut job = Job { ir, options, anchor: None, pipeline: Pipeline::new(), trace };
        for (name, settings) in passes {
            job.pipeline.add_named(job.ir.registry(), name, settings)?;
        }
        options.pass_pipeline.iter().try_for_each(|text| job.set_pipeline(text))?;
        Ok(job)
    }

    fn set_pipeline(&mut self, text: &str) -> Result<()> {
        let (anchor, pipeline) = Pipeline::parse_anchored(self.ir.registry(), text)?;
        (self.anchor, self.pipeline) = (Some(anchor).filter(|anchor| anchor != "any"), pipeline);
        Ok(())
    }

    /// Returns whether all went as it should. If not, the reasons have been shown.
    fn run(mut self) -> Result<bool> {
        let source = read_source(self.ir, &self.options.input)?;
        let whole = std::iter::once(0..source.text.len()).collect();
        let parts = if self.options.split_input_file { split(&source.text) } else { whole };
        let (mut roots, mut succeeded) = (Vec::new(), true);
        for part in parts {
            let result = self.part(&source, part.clone());
            let mut diagnostics = self.ir.take_reported();
            roots.push((result.map_err(|error| diagnostics.push(error)).ok(), self.ir.take_trailer()));
            if self.options.verify_diagnostics {
                diagnostics = expectations::compare(self.ir, &source, part, &diagnostics);
            }
            diagnostics.iter().for_each(|diagnostic| report(self.ir, diagnostic));
            succeeded &= diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        }
        drop(source);
        let output = self.trace.time("(print)", || print_parts(self.ir, roots, self.options.trace.printing()));
        if succeeded || self.options.output.as_os_str() == "-" {
            write_output(&self.options.output, output.as_bytes())?;
        }
        self.trace.finish();
        Ok(succeeded)
    }

    fn part(&mut self, source: &Source, range: Range<usize>) -> Result<Op> {
        let parsing = ParseOptions { allow_unregistered: self.options.allow_unregistered_dialect };
        let root = self.trace.time("(parse)", || text::parse(self.ir, source, range, parsing))?;
        self.trace.time("(verify)", || verify(self.ir, root))?;
        if self.options.run_reproducer {
            self.set_pipeline(&reproducer::pipeline(self.ir)?)?;
        }
        if let Some(anchor) = self.anchor.as_ref().filter(|&anchor| anchor != root.name(self.ir)) {
            let name = root.name(self.ir);
            let error = failure(format_args!("the pipeline runs on '{anchor}', but the file holds a '{name}'"));
            return Err(error.note(Loc::UNKNOWN, format_args!("write '{name}({anchor}({}))'", self.pipeline)));
        }
        match &self.options.reproducer {
            Some(path) => reproducer::run_guarded(self.ir, root, &self.pipeline, &mut self.trace, path)?,
            None => self.pipeline.run(self.ir, root, &mut self.trace)?,
        }
        if !self.trace.verifies() {
            self.trace.time("(verify)", || verify(self.ir, root))?;
        }
        Ok(root)
    }
}
