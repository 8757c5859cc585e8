//! `terrace run`, and the calls of compiled or interpreted functions that it is made of.

mod native;
mod process;
mod program;
mod trace;

use std::path::Path;
use std::time::{Duration, Instant};

use terrace_base::func::Func;
use terrace_core::prelude::*;
use terrace_machine::Space;
use terrace_nvvm::Arch;
use terrace_opt::write_output;
use terrace_runtime::DeviceInfo;

pub(crate) use process::end_on_closed_pipe;
pub use program::{Call, Outcome, Program, find_entry};

use crate::cli::{RunOptions, RunTarget};
use crate::data::{Data, Tolerance, parse_argument};
use crate::failure;
use crate::pipeline::{Memory, Settings, Target};

const UNSUPPORTED_RESULT: &str = "can only return numbers and strided memrefs of numbers";
/// How often `--time` calls a GPU program again, as its first call also loads the kernels.
const WARM_CALLS: usize = 3;

pub(crate) fn command(ir: &mut Ir, options: &RunOptions) -> Result<()> {
    let module = options.compile.load(ir)?;
    let inputs = arguments(ir, find_entry(ir, module, &options.entry)?, &options.arguments)?;
    let place = Place::choose(options)?;
    let original = options.check.then(|| ir.clone_detached(module, &mut Mapping::new()));

    let start = Instant::now();
    let memory =
        options.compile.memory_in_effect(ir, place.target, place.gpu.as_ref().and_then(|gpu| gpu.as_ref().ok()));
    if !options.as_written {
        options.compile.transform(
            ir,
            module,
            &Settings { memory, ..options.compile.settings(place.target, place.arch) },
        )?;
    }
    let tolerance = Tolerance::for_program(module, ir).or(Tolerance::for_program(original.unwrap_or(module), ir));
    let program = Program::new(ir, module, &options.entry, place.target, place.arch)?;
    let compile_time = start.elapsed();

    let warm_calls = if options.time && place.target == Target::Cuda { WARM_CALLS } else { 0 };
    let untouched = if options.check || warm_calls > 0 { inputs.clone() } else { Vec::new() };
    let arguments_in = match memory {
        _ if options.device_args => Space::Device,
        Memory::Managed => Space::Managed,
        Memory::Explicit => Space::Host,
    };
    let (mut outputs, how) = (inputs, Call { arguments_in, capture: options.check, repeats: 0 });
    let mut call = || program.call(ir, &mut outputs, how);
    let outcome = match &options.timeline {
        Some(file) => trace::record(file, &options.entry, call)?,
        None => call()?,
    };
    write_output(Path::new("-"), &outcome.printed)?;

    for (index, result) in outcome.results.iter().enumerate() {
        match result {
            Data::Number(number) => eprintln!("result {index}: {number}"),
            Data::Array(array) => eprintln!("result {index}: an array of shape {:?}", array.sizes),
        }
    }
    if let Some(counters) = outcome.counters.as_ref().filter(|_| options.counters) {
        eprintln!("{}", counters.to_string().trim_end());
    }
    if options.time || options.check {
        eprintln!("ran on: {}", place.describe());
    }
    if options.time {
        eprintln!("compile time: {}\nrun time: {}", milliseconds(compile_time), milliseconds(outcome.time));
        let warm =
            (0..warm_calls).map(|_| Ok(program.call(ir, &mut untouched.clone(), Call { capture: true, ..how })?.time));
        if let Some(best) = warm.collect::<Result<Vec<_>>>()?.into_iter().min() {
            let copies = if options.device_args { "arguments on the device" } else { "copies included" };
            eprintln!("run time with kernels loaded: {} (best of {WARM_CALLS}, {copies})", milliseconds(best));
        }
    }
    if let Some(folder) = &options.output_dir {
        save(folder, &outputs, &outcome.results)?;
    }
    match original {
        Some(original) => Check { original, entry: &options.entry, inputs: untouched, tolerance, memory }.run(
            ir,
            place.target,
            &outputs,
            &outcome,
        ),
        None => Ok(()),
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

pub(crate) fn arguments(ir: &Ir, entry: Func, texts: &[String]) -> Result<Vec<Data>> {
    let parameters = entry.body(ir).args(ir);
    if parameters.len() != texts.len() {
        let (name, wanted, given) = (entry.sym_name(ir), parameters.len(), texts.len());
        let message =
            format_args!("@{name} needs one --arg for each parameter: it has {wanted}, and {given} were given");
        return Err(Diagnostic::error(entry.loc(ir), message));
    }
    let parse = |(index, (parameter, text)): (usize, (&Value, &String))| {
        parse_argument(text, parameter.ty(ir), ir, index as u64).map_err(|why| {
            let ty = parameter.ty(ir).show(ir);
            Diagnostic::error(
                parameter.loc(ir),
                format_args!("cannot use `{text}` as argument {index}, of type {ty}: {why:#}"),
            )
        })
    };
    parameters.iter().zip(texts).enumerate().map(parse).collect()
}

fn save(folder: &Path, arguments: &[Data], results: &[Data]) -> Result<()> {
    std::fs::create_dir_all(folder)
        .map_err(|error| failure(format_args!("cannot make {}: {}", folder.display(), error.kind())))?;
    for (stem, values) in [("arg", arguments), ("result", results)] {
        for (index, value) in values.iter().enumerate() {
            if let Data::Array(array) = value {
                write_output(&folder.join(format!("{stem}{index}.npy")), &array.to_npy().map_err(failure)?)?;
            }
        }
    }
    Ok(())
}

/// Where a program runs.
pub(crate) struct Place {
    pub target: Target,
    pub arch: Arch,
    /// The GPU, or why `auto` chose none.
    gpu: Option<Result<DeviceInfo>>,
}

impl Place {
    pub fn find(wanted: RunTarget, arch: Option<Arch>) -> Result<Place> {
        let find_gpu = || -> Result<_> {
            let gpu = terrace_runtime::device_info().map_err(failure)?;
            let arch = arch.or(Arch::for_device(gpu.compute_capability));
            Ok((arch.ok_or_else(|| failure(format_args!("the {} is older than sm_70", gpu.name)))?, gpu))
        };
        let without_gpu = |target, gpu| Place { target, arch: arch.unwrap_or(Arch::HOPPER), gpu };
        Ok(match wanted {
            RunTarget::Cpu => without_gpu(Target::Cpu, None),
            RunTarget::Sim => without_gpu(Target::Sim, None),
            RunTarget::Interp => without_gpu(Target::Interp, None),
            RunTarget::Auto | RunTarget::Cuda => match find_gpu() {
                Ok((arch, gpu)) => Place { target: Target::Cuda, arch, gpu: Some(Ok(gpu)) },
                Err(why) if wanted == RunTarget::Auto => without_gpu(Target::Cpu, Some(Err(why))),
                Err(why) => return Err(failure(format_args!("{why}; --target sim and --target cpu need no GPU"))),
            },
        })
    }

    fn choose(options: &RunOptions) -> Result<Place> {
        let place = Place::find(options.target, options.compile.arch)?;
        if options.counters && place.target != Target::Sim {
            return Err(failure("--counters needs --target sim"));
        }
        if options.as_written && !matches!(place.target, Target::Sim | Target::Interp) {
            return Err(failure("--as-written needs --target sim"));
        }
        if options.device_args && !matches!(place.target, Target::Cuda | Target::Sim) {
            return Err(failure("--device-args needs --target cuda or --target sim"));
        }
        Ok(place)
    }

    /// Says where the calls so far ran.
    fn describe(&self) -> String {
        match (&self.gpu, self.target, terrace_runtime::launch_count()) {
            (Some(Ok(gpu)), _, 0) => format!("cuda ({}), but all on the host; --remarks says why", gpu.name),
            (Some(Ok(gpu)), _, launches) => format!("cuda ({}, {}); kernel launches: {launches}", gpu.name, self.arch),
            (Some(Err(why)), ..) => format!("cpu ({why})"),
            (None, Target::Sim, _) => "sim".into(),
            (None, Target::Interp, _) => "interp".into(),
            (None, ..) => "cpu".into(),
        }
    }
}

/// The program as written, and what it is to be called with.
struct Check<'a> {
    original: Op,
    entry: &'a str,
    inputs: Vec<Data>,
    tolerance: Tolerance,
    memory: Memory,
}

impl Check<'_> {
    /// Runs it, and compares with what `target` gave.
    fn run(mut self, ir: &mut Ir, target: Target, outputs: &[Data], outcome: &Outcome) -> Result<()> {
        let by_hand = self
            .original
            .walk(ir)
            .any(|op| terrace_gpu_passes::uses_device(op, ir) || terrace_omp::is_device_construct(op, ir));
        // The interpreter is too slow for the sizes that are worth a GPU.
        let (reference, name) = match target {
            Target::Cuda if !by_hand => (Target::Cpu, "cpu"),
            _ => (Target::Interp, "interp"),
        };
        // A target region has no copies of its own on the CPU, nor in managed memory.
        let openmp = match reference {
            Target::Cpu => "omp-map-captures,omp-lower{host}",
            _ if target == Target::Cpu || self.memory == Memory::Managed => "omp-map-captures{host}",
            _ => "omp-map-captures",
        };
        Pipeline::parse(ir.registry(), openmp)?.run(ir, self.original, &mut ())?;
        let program = Program::new(ir, self.original, self.entry, reference, Arch::default())?;
        let expected = program.call(ir, &mut self.inputs, Call { capture: true, ..Call::default() })?;
        let tolerance = self.tolerance;
        let compared = format!("the program as written, run on {name}, {tolerance}");
        match difference(tolerance, (outputs, outcome), (&self.inputs, &expected)) {
            Some(difference) => Err(failure(format_args!("check failed: {difference}"))
                .note(Loc::UNKNOWN, format_args!("compared with {compared}"))),
            None => {
                eprintln!("check: passed; equal to {compared}");
                Ok(())
            }
        }
    }
}

/// The first thing in which a call differs from the one that is wanted. Each is its arguments afterwards, and its outcome.
pub(crate) fn difference(tolerance: Tolerance, got: (&[Data], &Outcome), want: (&[Data], &Outcome)) -> Option<String> {
    let differences = |what: &'static str, got: &[Data], want: &[Data]| {
        let mut pairs = got.iter().zip(want).enumerate();
        pairs.find_map(|(index, (got, want))| Some(format!("{what} {index}{}", tolerance.difference(got, want)?)))
    };
    let [printed, wanted] = [got, want].map(|(_, outcome)| String::from_utf8_lossy(&outcome.printed));
    differences("argument", got.0, want.0)
        .or_else(|| differences("result", &got.1.results, &want.1.results))
        .or_else(|| Some(format!("the output{}", tolerance.printed_difference(&printed, &wanted)?)))
}
