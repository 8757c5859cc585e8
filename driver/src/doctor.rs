//! `terrace doctor`: what terrace finds of the things that it does not carry with it, and whether they work.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, anyhow, ensure};
use terrace_core::prelude::Result;
use terrace_nvvm::{Arch, libdevice};

use crate::library;

/// What is found, or what is wrong.
type Finding = anyhow::Result<String>;

struct Part {
    name: &'static str,
    examine: fn() -> Finding,
    needed_for: &'static str,
    remedy: &'static str,
}

const PARTS: [Part; 4] = [
    Part {
        name: "driver",
        examine: driver,
        needed_for: "running on a GPU; the targets cpu, sim and interp need none, nor does `terrace build`",
        remedy: "install NVIDIA's driver, release 525 or later; start a container with `--gpus all`",
    },
    Part {
        name: "GPU",
        examine: gpu,
        needed_for: "`--target cuda`; `--target auto` takes the CPU where there is no GPU",
        remedy: "check that `nvidia-smi` lists a free GPU of sm_70 or later, and that CUDA_VISIBLE_DEVICES has it",
    },
    Part {
        name: "libdevice",
        examine: math_library,
        needed_for: "compiling kernels that call math functions such as exp",
        remedy: libdevice::ADVICE,
    },
    Part {
        name: "linker",
        examine: linker,
        needed_for: "building a library",
        remedy: "install gcc or clang with the C library's development files (`apt install gcc libc6-dev`), or set CC",
    },
];

/// A machine may lack any part and still be of use, so a problem is no error.
pub fn command() -> Result<()> {
    let show = |text: String| terrace_opt::write_output(Path::new("-"), text.as_bytes());
    show(format!("terrace {}\n", env!("CARGO_PKG_VERSION")))?;
    PARTS.iter().try_for_each(|Part { name, examine, needed_for, remedy }| {
        show(match examine() {
            Ok(found) => format!("{name:10} ok       {found}\n"),
            Err(problem) => {
                let text = format!("{problem:#}\nneeded for: {needed_for}\nto fix: {remedy}");
                format!("{name:10} problem  {}\n", text.replace('\n', &format!("\n{:20}", "")))
            }
        })
    })
}

fn driver() -> Finding {
    let (major, minor) = terrace_runtime::driver_version()?;
    Ok(format!("for CUDA {major}.{minor}"))
}

fn gpu() -> Finding {
    terrace_runtime::driver_version().map_err(|_| anyhow!("none can be found without a driver"))?;
    let gpu = terrace_runtime::device_info()?;
    let arch = Arch::for_device(gpu.compute_capability).with_context(|| format!("the {} is too old", gpu.name))?;
    try_out("math.absf", "run --target cuda --offload require --arg random --check")
        .with_context(|| format!("the {} cannot run a trial kernel", gpu.name))?;
    Ok(format!("{} ({arch}); a trial kernel gives the right answer", gpu.name))
}

fn math_library() -> Finding {
    let path = libdevice::find().with_context(|| match std::env::var("TERRACE_LIBDEVICE") {
        Ok(path) if !path.is_empty() => format!("TERRACE_LIBDEVICE is {path}, which is no file"),
        _ => "not found".into(),
    })?;
    try_out("math.exp", "build --target cuda --offload require --emit ptx -o /dev/null")?;
    Ok(path.display().to_string())
}

fn linker() -> Finding {
    try_out("math.absf", "build --target cpu -o /dev/null")?;
    Ok(format!("`{}` links a trial library", library::linker()))
}

/// Runs a command of terrace's on a loop that applies `function`. A broken part may crash, so it gets a process.
fn try_out(function: &str, command: &str) -> anyhow::Result<()> {
    let mut program = tempfile::tempfile().context("cannot make a temporary file")?;
    write!(
        program,
        "func.func @main(%x: memref<256xf32>) {{
           affine.for %i = 0 to 256 {{
             %old = affine.load %x[%i] : memref<256xf32>
             %negated = arith.negf %old : f32
             %new = {function} %negated : f32
             %sum = arith.addf %old, %new : f32
             affine.store %sum, %x[%i] : memref<256xf32>
           }}
           return
         }}"
    )?;
    program.rewind()?;
    let output = Command::new(std::env::current_exe()?).args(command.split(' ')).arg("-").stdin(program).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.split_once("error: ").map_or(&*complaint, |(_, rest)| rest).trim_end();
    ensure!(
        output.status.success(),
        "{}",
        if complaint.is_empty() { output.status.to_string() } else { complaint.into() }
    );
    Ok(())
}
