//! The command line.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use terrace_core::Registry;
use terrace_nvvm::Arch;
use terrace_opt::TraceOptions;

use crate::pipeline::{MappingOptions, Memory, Offload, Target};
use crate::processor::ProcessorOptions;

/// Compiles loop nests in MLIR's text to tiled GPU programs, and runs them.
#[derive(Parser)]
#[command(name = "terrace", version, propagate_version = true, disable_help_subcommand = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run passes on a file, and print the result
    Opt,
    /// Compile a file and call one of its functions
    Run(RunOptions),
    /// Compile a file to a shared library with a C header, or stop at an earlier stage
    Build(BuildOptions),
    /// Say what happens to each loop nest on its way to the GPU, and why
    Explain(ExplainOptions),
    /// Search for the parameters with which a function runs fastest, and write them on its nests
    Tune(TuneOptions),
    /// Report the GPU, driver, libdevice and linker that terrace finds, and how to fix what is missing
    Doctor,
    /// Print a script with which a shell completes terrace's commands and options
    Completions {
        /// The shell that reads the script
        shell: Shell,
    },
}

#[derive(Args)]
pub struct RunOptions {
    /// The function to call
    #[arg(long, value_name = "NAME", default_value = "main")]
    pub entry: String,
    /// Where to run
    #[arg(long, default_value = "auto")]
    pub target: RunTarget,
    /// The next argument: a number, a .npy file, or a random array such as random:512x512
    #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true)]
    pub arguments: Vec<String>,
    /// Write each memref argument after the call as DIR/arg<N>.npy, and each memref result as DIR/result<N>.npy
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,
    /// Also run the program as written, and compare
    #[arg(long)]
    pub check: bool,
    /// Report where the program ran, and how long it took
    #[arg(long)]
    pub time: bool,
    /// Report the simulator's counts of launches, transfers, sectors and bank conflicts
    #[arg(long)]
    pub counters: bool,
    /// Put the memref arguments in device memory before the call (cuda and sim)
    #[arg(long)]
    pub device_args: bool,
    /// Run no passes first, so that hand-written kernels are simulated just as they stand
    #[arg(long)]
    pub as_written: bool,
    /// Write launches, transfers and waits to FILE, as a timeline that Perfetto opens
    #[arg(long = "trace", value_name = "FILE")]
    pub timeline: Option<PathBuf>,
    #[command(flatten)]
    pub compile: CompileOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum RunTarget {
    /// cuda where there is a GPU, and cpu elsewhere
    Auto,
    /// An NVIDIA GPU
    Cuda,
    /// This machine's CPU
    Cpu,
    /// A simulated GPU that checks for races and bad accesses
    Sim,
    /// The interpreter, which runs the program as written
    Interp,
}

#[derive(Args)]
pub struct BuildOptions {
    /// What the code runs on
    #[arg(long)]
    pub target: BuildTarget,
    /// What to write
    #[arg(long, default_value = "lib")]
    pub emit: Emit,
    /// The file to write, or - for stdout. A library's header goes beside it, with the extension .h
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    #[command(flatten)]
    pub compile: CompileOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum BuildTarget {
    /// An NVIDIA GPU, with host code for any CPU of this architecture
    Cuda,
    /// This machine's CPU
    Cpu,
}

impl From<BuildTarget> for Target {
    fn from(target: BuildTarget) -> Target {
        match target {
            BuildTarget::Cuda => Target::Cuda,
            BuildTarget::Cpu => Target::Cpu,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    /// A shared library and a C header
    Lib,
    /// terrace's IR with outlined kernels and transfers, which is what sim runs
    Gpu,
    /// The kernels in MLIR's NVVM dialect
    Nvvm,
    /// The host's optimised LLVM IR
    Llvm,
    /// The kernels' PTX
    Ptx,
}

#[derive(Args)]
pub struct ExplainOptions {
    /// Write JSON
    #[arg(long)]
    pub json: bool,
    /// Write one self-contained web page, which also draws the tiles and has the IR at each level
    #[arg(long, conflicts_with = "json")]
    pub html: bool,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub output: PathBuf,
    #[command(flatten)]
    pub compile: CompileOptions,
}

#[derive(Args)]
pub struct TuneOptions {
    /// The function to call
    #[arg(long, value_name = "NAME", default_value = "main")]
    pub entry: String,
    /// What judges a candidate
    #[arg(long, default_value = "cuda")]
    pub target: TuneTarget,
    /// The next argument, as for run
    #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true)]
    pub arguments: Vec<String>,
    /// Start no candidate after this time
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    pub budget: u64,
    /// The file to write the tuned program to, or - for stdout
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub output: PathBuf,
    #[command(flatten)]
    pub compile: CompileOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TuneTarget {
    /// Its time on an NVIDIA GPU
    Cuda,
    /// The simulator's counts of launches, accesses and barriers
    Sim,
}

/// What the commands share.
#[derive(Args)]
pub struct CompileOptions {
    /// The program, or - for stdin
    pub file: PathBuf,
    /// Which nests go to the GPU [default: always for sim, else auto]
    #[arg(long)]
    pub offload: Option<Offload>,
    /// Where the program's buffers are
    #[arg(long, default_value = "explicit")]
    pub memory: Memory,
    /// Make each transfer where it stands, and keep no data on the device between regions
    #[arg(long)]
    pub blocking_transfers: bool,
    /// Let all float ops be reassociated, contracted and approximated
    #[arg(long)]
    pub fast_math: bool,
    /// The GPU architecture, such as sm_90a, or native [default: native for run, sm_80 for build, else sm_90a]
    #[arg(long, value_parser = architecture)]
    pub arch: Option<Arch>,
    /// Report each nest that stays on the host, and why
    #[arg(long)]
    pub remarks: bool,
    #[command(flatten)]
    pub mapping: MappingOptions,
    #[command(flatten)]
    pub processor: ProcessorOptions,
    #[command(flatten)]
    pub trace: TraceOptions,
}

fn architecture(name: &str) -> Result<Arch, String> {
    match name {
        "native" => crate::run::Place::find(RunTarget::Cuda, None)
            .map(|place| place.arch)
            .map_err(|error| error.message.to_string()),
        _ => name.parse(),
    }
}

/// The script for `shell`. It knows the passes of `registry`, which are options of `opt`.
pub fn completions(registry: &Registry, shell: Shell) -> Vec<u8> {
    let opt = |listed: clap::Command| {
        terrace_opt::command(registry, "terrace opt").name("opt").about(listed.get_about().cloned().unwrap_or_default())
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command().mut_subcommand("opt", opt), "terrace", &mut script);
    script
}

#[cfg(test)]
mod tests {
    use super::*;

    fn help(words: &[&str]) -> String {
        Cli::try_parse_from([&["terrace"], words, &["-h"]].concat())
            .err()
            .map(|help| help.to_string())
            .unwrap_or_default()
    }

    #[test]
    fn help_texts() {
        insta::assert_snapshot!("terrace", help(&[]));
        insta::assert_snapshot!("run", help(&["run"]));
        insta::assert_snapshot!("build", help(&["build"]));
        insta::assert_snapshot!("tune", help(&["tune"]));
    }
}
