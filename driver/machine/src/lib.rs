//! Runs a function on the `interp` reference interpreter or the `sim` GPU simulator.
//!
//! The ops' meanings come from their dialects, through [`terrace_core::exec`]; this crate passes values in and out.

use std::io::Write;

use terrace_core::exec::vm::{Allocation, Bits, BufferId, Dim, Fault, Lifetime, Machine, View, fault};
pub use terrace_core::exec::vm::{Counters, KernelCounters, Space, Target, Traffic, Transfers};
use terrace_core::exec::{Executable, Layout, Shape, vm};
use terrace_core::prelude::{Callable, Diagnostic, Ir, Op, Result, Type};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    /// Where the buffer arguments are: in host, device or managed memory.
    pub arguments_in: Space,
    /// The shared memory that `sim` lets a block have.
    pub most_shared_bytes: usize,
}

pub enum Argument<'a> {
    /// The bits of an integer or a float. They are cut to the type's width.
    Scalar(Bits),
    /// A memref over `data`, which is updated in place. The offset and strides count elements; an `i1` takes a byte.
    Buffer { data: &'a mut [u8], offset: i64, sizes: Vec<i64>, strides: Vec<i64> },
}

impl<'a> Argument<'a> {
    /// A row-major buffer.
    pub fn dense(data: &'a mut [u8], sizes: &[i64]) -> Self {
        let strides = View::dense(BufferId::NULL, sizes, 1).dims.iter().map(|dim| dim.stride).collect();
        Self::Buffer { data, offset: 0, sizes: sizes.into(), strides }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Returned {
    Scalar(Bits),
    Vector(Vec<Bits>),
    /// A row-major copy of a memref.
    Buffer {
        data: Vec<u8>,
        sizes: Vec<i64>,
    },
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub results: Vec<Returned>,
    pub counters: Counters,
}

/// Calls the function `entry` of a verified module. What the program prints goes to `stdout`.
pub fn run(
    ir: &Ir,
    module: Op,
    entry: &str,
    arguments: &mut [Argument],
    options: Options,
    stdout: &mut dyn Write,
) -> Result<Outcome> {
    let function =
        module.find_symbol(ir, entry).and_then(|op| Some((op, op.interface::<dyn Callable>(ir)?.signature(ir))));
    let Some((function, signature)) = function else {
        return Err(Diagnostic::error(module.loc(ir), format_args!("there is no function @{entry}")));
    };
    if signature.inputs.len() != arguments.len() {
        let (wanted, given) = (signature.inputs.len(), arguments.len());
        return Err(Diagnostic::error(
            function.loc(ir),
            format_args!("@{entry} takes {wanted} arguments, not {given}"),
        ));
    }
    let executable = Executable::new(ir, function)?;
    let mut machine = Machine::new(&executable.program, options.target, stdout);
    machine.most_shared_bytes = options.most_shared_bytes;

    let mut call = || {
        let (mut words, mut buffers) = (Vec::new(), Vec::new());
        for (position, (argument, &ty)) in arguments.iter().zip(&signature.inputs).enumerate() {
            let passed = pass(&mut machine, ir, ty, argument, options.arguments_in, &mut words);
            buffers.push(passed.map_err(|fault| Fault::new(format_args!("argument {position}: {}", fault.message)))?);
        }
        let words = machine.call(executable.entry, &words)?;
        for (argument, buffer) in arguments.iter_mut().zip(buffers) {
            if let Argument::Buffer { data, .. } = argument {
                data.copy_from_slice(machine.contents(buffer)?);
            }
        }
        let mut words = &words[..];
        signature.results.iter().map(|&ty| receive(&mut machine, ir, ty, &mut words)).collect::<vm::Outcome<_>>()
    };
    let results = call().map_err(|fault| executable.diagnose(ir, &fault))?;
    Ok(Outcome { results, counters: machine.counters })
}

/// Appends the words of an argument, and returns the buffer that was made for it, if any.
fn pass(
    machine: &mut Machine,
    ir: &Ir,
    ty: Type,
    argument: &Argument,
    space: Space,
    words: &mut Vec<u64>,
) -> vm::Outcome<BufferId> {
    match (argument, Layout::of(ty, ir)) {
        (Argument::Scalar(bits), Some(Layout::Scalars { ty, count: 1 })) => {
            words.extend(ty.words(*bits));
            Ok(BufferId::NULL)
        }
        (Argument::Buffer { data, offset, sizes, strides }, Some(layout @ Layout::MemRef { rank, element_bytes })) => {
            let buffer = machine.allocate(Allocation::new(
                space,
                if space == Space::Managed { Lifetime::Managed } else { Lifetime::Static },
                data.len(),
                element_bytes,
                Executable::ENTRY_SITE,
            ))?;
            machine.initialise(buffer, data)?;
            let dims = sizes.iter().zip(strides).map(|(&size, &stride)| Dim { size, stride }).collect();
            let view = View { buffer, base: 0, offset: *offset, dims, element_bytes };
            match Shape::of(ty, ir) {
                Some(shape) => shape.check(&view)?,
                None if view.dims.len() > rank => fault!("an unranked memref has at most {rank} dimensions"),
                None => {}
            }
            words.extend(view.words().chain(std::iter::repeat(0)).take(layout.registers()));
            Ok(buffer)
        }
        _ => fault!("it cannot be passed as {}", ty.show(ir)),
    }
}

/// Takes a result from the front of `words`.
fn receive(machine: &mut Machine, ir: &Ir, ty: Type, words: &mut &[u64]) -> vm::Outcome<Returned> {
    let Some((layout, own)) =
        Layout::of(ty, ir).and_then(|layout| Some((layout, words.split_off(..layout.registers())?)))
    else {
        fault!("a result of type {} cannot be returned", ty.show(ir));
    };
    Ok(match layout {
        Layout::Scalars { ty: scalar, .. } => {
            let number = |words: &[u64]| words.iter().rev().fold(0, |bits, &word| bits << 64 | Bits::from(word));
            match ty.is_vector(ir) || own.len() > scalar.registers() {
                true => Returned::Vector(own.chunks(scalar.registers()).map(number).collect()),
                false => Returned::Scalar(number(own)),
            }
        }
        Layout::MemRef { element_bytes, .. } => {
            let view = View::from_words(own, element_bytes);
            Returned::Buffer { data: machine.elements(&view)?, sizes: view.sizes() }
        }
    })
}
