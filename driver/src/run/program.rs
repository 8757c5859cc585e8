//! A function that is ready to be called, on any target.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use terrace_base::func::Func;
use terrace_core::prelude::*;
use terrace_machine::{self as machine, Argument, Counters, Returned, Space};
use terrace_nvvm::Arch;

use super::native::Compiled;
use super::process;
use crate::data::{Array, Data, element_of};
use crate::failure;
use crate::pipeline::Target;

pub struct Program {
    module: Op,
    entry: Func,
    engine: Engine,
    arch: Arch,
}

enum Engine {
    Machine(machine::Target),
    Native(Compiled),
}

/// How to make a call.
#[derive(Clone, Copy, Default)]
pub struct Call {
    /// The memory that the arrays are copied to before the call, and back from after it.
    pub arguments_in: Space,
    /// Keep what the program prints in the [`Outcome`], in place of showing it. For machine code this redirects the
    /// standard output of the whole process during the call.
    pub capture: bool,
    /// Call machine code so many more times, each on what the last left, and report the best time.
    pub repeats: usize,
}

pub struct Outcome {
    pub results: Vec<Data>,
    pub printed: Vec<u8>,
    pub time: Duration,
    /// The simulator's.
    pub counters: Option<Counters>,
}

/// The function `name` of `module`, which must have a body.
pub fn find_entry(ir: &Ir, module: Op, name: &str) -> Result<Func> {
    let functions = terrace_gpu_passes::host_functions(module, ir);
    functions.iter().copied().find(|function| function.sym_name(ir) == name).ok_or_else(|| {
        let public = functions.iter().filter(|function| function.is_public(ir));
        let names: Vec<_> = public.take(8).map(|function| function.sym_name(ir)).collect();
        let advice = format!("choose one with --entry: {}", names.join(", "));
        let error = failure(format_args!("the program defines no function @{name}"));
        if names.is_empty() { error } else { error.note(Loc::UNKNOWN, advice) }
    })
}

impl Program {
    /// Takes a module that the pipeline for `target` has run on. For `cuda` it is lowered further, in place.
    pub fn new(ir: &mut Ir, module: Op, entry: &str, target: Target, arch: Arch) -> Result<Program> {
        let entry = find_entry(ir, module, entry)?;
        let engine = match target {
            Target::Interp => Engine::Machine(machine::Target::Interp),
            Target::Sim => arch.check_instructions(module, ir).map(|()| Engine::Machine(machine::Target::Sim))?,
            Target::Cuda | Target::Cpu => Engine::Native(Compiled::new(ir, module, entry, arch)?),
        };
        Ok(Program { module, entry, engine, arch })
    }

    /// Calls the function, and leaves its changes in `arguments`, which must have its types.
    pub fn call(&self, ir: &Ir, arguments: &mut [Data], how: Call) -> Result<Outcome> {
        let inputs = &self.entry.signature(ir).inputs;
        if inputs.len() != arguments.len() || !inputs.iter().zip(&*arguments).all(|(&ty, data)| data.has_type(ty, ir)) {
            return Err(self.entry.error(ir, "is given arguments that do not have its types"));
        }
        let mut outcome = Outcome { results: Vec::new(), printed: Vec::new(), time: Duration::ZERO, counters: None };
        match &self.engine {
            &Engine::Machine(target) => self.interpret(ir, target, arguments, how, &mut outcome)?,
            Engine::Native(compiled) => {
                let time = &mut outcome.time;
                let mut call = || {
                    compiled.call(arguments, how.arguments_in, |call| {
                        let timed = |_| {
                            let start = Instant::now();
                            call();
                            start.elapsed()
                        };
                        *time = (0..=how.repeats).map(timed).min().unwrap_or_default();
                    })
                };
                let (results, printed) = match how.capture {
                    true => process::capture_output(call)
                        .map_err(|error| failure(format_args!("cannot capture output: {error}")))?,
                    false => (call(), Vec::new()),
                };
                (outcome.results, outcome.printed) = (results?, printed);
            }
        }
        Ok(outcome)
    }

    fn interpret(
        &self,
        ir: &Ir,
        target: machine::Target,
        arguments: &mut [Data],
        how: Call,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let borrowed = arguments.iter_mut().map(|argument| match argument {
            Data::Number(number) => Argument::Scalar(number.bits.into()),
            Data::Array(Array { sizes, layout, bytes, .. }) => Argument::Buffer {
                data: bytes,
                offset: layout.offset,
                sizes: sizes.clone(),
                strides: layout.strides.clone(),
            },
        });
        let mut arguments: Vec<_> = borrowed.collect();
        let most_shared_bytes = self.arch.most_shared_bytes();
        let options = machine::Options { target, arguments_in: how.arguments_in, most_shared_bytes };
        let mut shown = io::BufWriter::new(io::stdout());
        let output: &mut dyn Write = if how.capture { &mut outcome.printed } else { &mut shown };
        let start = Instant::now();
        let ran = machine::run(ir, self.module, self.entry.sym_name(ir), &mut arguments, options, output)?;
        outcome.time = start.elapsed();
        outcome.counters = Some(ran.counters);
        for (returned, &ty) in ran.results.into_iter().zip(&self.entry.signature(ir).results) {
            outcome.results.push(match (returned, element_of(ty, ir)) {
                (Returned::Scalar(bits), Some(element)) => Data::Number(element.number(bits as u64)),
                (Returned::Buffer { data, sizes }, Some(element)) => Data::Array(Array::dense(element, sizes, data)),
                _ => return Err(self.entry.error(ir, super::UNSUPPORTED_RESULT)),
            });
        }
        Ok(())
    }
}
