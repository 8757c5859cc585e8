//! The `terrace` command, as a library: a tool with dialects of its own adds them to [`registry`] and calls [`main`].

mod advice;
mod build;
mod cli;
pub mod data;
mod doctor;
mod explain;
mod library;
pub mod pipeline;
pub mod processor;
pub mod run;
mod tune;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use cli::{Cli, Command};
use terrace_core::prelude::*;

/// Programs may put large buffers on the stack, and LLVM recurses with their nesting.
const STACK_BYTES: usize = 512 << 20;

/// All of terrace's dialects and passes.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    terrace_base::register(&mut registry);
    registry.add(&terrace_affine::DIALECT).add(&terrace_gpu::DIALECT).add(&terrace_offload::DIALECT);
    registry.add(&terrace_ptx::DIALECT);
    registry.add(&terrace_omp::DIALECT);
    terrace_transforms::register(&mut registry);
    terrace_polyhedral::register(&mut registry);
    terrace_gpu_passes::register(&mut registry);
    terrace_omp_passes::register(&mut registry);
    pipeline::register(&mut registry);
    advice::register(&mut registry);
    registry
}

/// Runs a command line, whose first word is the program's name.
pub fn main(registry: &Registry, words: impl IntoIterator<Item = OsString>) -> ExitCode {
    let words: Vec<_> = words.into_iter().collect();
    if words.get(1).is_some_and(|command| command == "opt") {
        return terrace_opt::run(registry, "terrace opt", words.into_iter().skip(2));
    }
    let command = match Cli::try_parse_from(words) {
        Ok(cli) => cli.command,
        Err(error) => return terrace_opt::show_usage(&error),
    };
    // These write as they work. The others write once, when they have succeeded, and a closed pipe does not undo that.
    if matches!(command, Command::Run(_) | Command::Tune(_)) {
        run::end_on_closed_pipe();
    }
    let execute = || {
        let mut ir = Ir::new(registry);
        let outcome = match &command {
            Command::Opt => return terrace_opt::run(registry, "terrace opt", []),
            Command::Run(options) => run::command(&mut ir, options),
            Command::Build(options) => build::command(&mut ir, options),
            Command::Explain(options) => explain::command(&mut ir, options),
            Command::Tune(options) => tune::command(&mut ir, options),
            Command::Doctor => doctor::command(),
            Command::Completions { shell } => {
                terrace_opt::write_output(Path::new("-"), &cli::completions(registry, *shell))
            }
        };
        outcome.inspect_err(|error| terrace_opt::report(&ir, error)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    };
    std::thread::scope(|scope| match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, execute) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => execute(),
    })
}

/// An error that belongs to no place in the program, with its chain of causes.
fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Loc::UNKNOWN, format_args!("{error:#}"))
}
