//! The command line, which has a flag for each registered pass.

use crate::TraceOptions;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches};
use std::ffi::OsString;
use std::path::PathBuf;
use terrace_core::Registry;
use terrace_core::pass::PassDef;

/// Reads MLIR text, checks it, runs passes on it and prints it.
#[derive(clap::Parser)]
#[command(version)]
pub struct Options {
    /// The file to read, or - for stdin
    #[arg(default_value = "-", hide_default_value = true, value_name = "FILE")]
    pub input: PathBuf,
    /// Write to this file instead of stdout
    #[arg(short, default_value = "-", hide_default_value = true, value_name = "OUT")]
    pub output: PathBuf,
    /// Run passes with nesting and options: 'builtin.module(func.func(a,b{x=1 y=2}),c)'
    #[arg(long, short, value_name = "PIPELINE")]
    pub pass_pipeline: Option<String>,
    /// Let ops of unknown dialects pass through, if they are in the generic form
    #[arg(long)]
    pub allow_unregistered_dialect: bool,
    /// Treat each part between lines of '// -----' as a file of its own
    #[arg(long)]
    pub split_input_file: bool,
    /// Succeed if the diagnostics are those that 'expected-error {{...}}' comments announce
    #[arg(long)]
    pub verify_diagnostics: bool,
    /// If a pass fails, write the input and the pipeline to this file
    #[arg(long = "mlir-pass-pipeline-crash-reproducer", value_name = "FILE")]
    pub reproducer: Option<PathBuf>,
    /// Run the pipeline that a reproducer file holds
    #[arg(long, conflicts_with = "pass_pipeline")]
    pub run_reproducer: bool,
    /// Write the reference pages of the dialects and passes to this folder, and do nothing else
    #[arg(long, value_name = "DIR")]
    pub write_reference: Option<PathBuf>,
    /// Accepted for scripts that were written for mlir-opt. There is only one thread.
    #[arg(long, hide = true)]
    mlir_disable_threading: bool,
    #[command(flatten)]
    pub trace: TraceOptions,
}

/// The first paragraph of a doc comment, on one line.
pub fn summary(doc: &str) -> String {
    doc.lines().map(str::trim).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

fn pass_flag(pass: &PassDef) -> Arg {
    let defaults = (pass.create)().options();
    let options = pass.options.iter().zip(defaults);
    let options = options.map(|(option, default)| format!("\n  {}={default}  {}", option.name, summary(option.doc)));
    Arg::new(pass.name)
        .long(pass.name)
        .help(summary(pass.doc) + &options.collect::<String>())
        .help_heading("Passes (options go in one word: --PASS='a=1 b=2,3')")
        .value_name("OPTIONS")
        .action(ArgAction::Append)
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("")
        .conflicts_with_all(["pass_pipeline", "run_reproducer"])
}

/// The command line of the tool that is typed as `name`.
pub fn command(registry: &Registry, name: &str) -> clap::Command {
    Options::command().bin_name(name).no_binary_name(true).args(registry.passes().iter().map(|pass| pass_flag(pass)))
}

/// The name of a pass, and the text of its options.
pub type PassFlag = (&'static str, String);

/// Returns the options, and the passes in order.
pub fn parse(
    registry: &Registry,
    name: &str,
    args: impl IntoIterator<Item = OsString>,
) -> Result<(Options, Vec<PassFlag>), clap::Error> {
    // LLVM's tools take long flags with one dash too.
    let double_dash = |arg: OsString| match arg.to_str().and_then(|arg| arg.strip_prefix('-')) {
        Some(flag) if !flag.starts_with('-') && flag.split('=').next().is_some_and(|name| name.len() > 1) => {
            format!("--{flag}").into()
        }
        _ => arg,
    };
    let matches = command(registry, name).try_get_matches_from(args.into_iter().map(double_dash))?;
    let mut passes = Vec::new();
    for pass in registry.passes() {
        let settings = matches.get_many::<String>(pass.name).into_iter().flatten();
        let positions = matches.indices_of(pass.name).into_iter().flatten();
        passes.extend(positions.zip(settings).map(|(position, settings)| (position, (pass.name, settings.clone()))));
    }
    passes.sort();
    Ok((Options::from_arg_matches(&matches)?, passes.into_iter().map(|(_, pass)| pass).collect()))
}
