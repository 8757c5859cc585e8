//! `terrace build`.

use std::path::Path;

use terrace_core::prelude::*;
use terrace_core::text;
use terrace_nvvm::Backend;
use terrace_opt::write_output;

use crate::cli::{BuildOptions, Emit};
use crate::library::Interface;
use crate::pipeline::{self, Settings, Target};
use crate::processor::InstructionSet;
use crate::{failure, library};

pub fn command(ir: &mut Ir, options: &BuildOptions) -> Result<()> {
    let (target, output) = (Target::from(options.target), options.output.as_path());
    if target == Target::Cpu && matches!(options.emit, Emit::Gpu | Emit::Nvvm | Emit::Ptx) {
        return Err(failure("--emit gpu, nvvm and ptx need --target cuda"));
    }
    if options.emit == Emit::Lib && (output == "-" || output.extension().is_some_and(|extension| extension == "h")) {
        return Err(failure("a library needs a file name such as libkernels.so, so that its header can go beside it"));
    }
    // A GPU program is often built on one machine and run on another, and spends little time on the host.
    let usual = if target == Target::Cpu { InstructionSet::Native } else { InstructionSet::Baseline };
    let arch = options.compile.arch.unwrap_or_default();
    let mut settings = options.compile.settings(target, arch);
    let cpu = settings.processor.cpu.get_or_insert(usual).machine().map_err(failure)?;
    let module = options.compile.load(ir)?;
    let interface =
        (options.emit == Emit::Lib).then(|| Interface::of(module, target == Target::Cuda, ir)).transpose()?;
    let memory = options.compile.memory_in_effect(ir, target, None);
    options.compile.transform(ir, module, &Settings { memory, is_library: true, ..settings })?;
    if options.emit == Emit::Gpu {
        return write_output(output, text::print(ir, module, options.compile.trace.printing()).as_bytes());
    }
    let checked =
        interface.map(|interface| interface.add_to(module, ir).map(|added| (interface, added))).transpose()?;
    pipeline::lower_to_runtime(ir, module)?;
    let backend = Backend::new(ir, module, arch);
    match (checked, options.emit) {
        (Some((interface, added)), _) => {
            let object = backend.object(cpu, &added)?;
            write_library(&object, &interface.exports(&added, ir), &library::header(&interface, ir), output)
        }
        (_, Emit::Nvvm) => write_output(output, backend.nvvm()?.as_bytes()),
        (_, Emit::Ptx) => write_output(output, backend.ptx()?.as_bytes()),
        _ => write_output(output, backend.llvm(cpu)?.as_bytes()),
    }
}

fn write_library(object: &[u8], exports: &[String], header: &str, path: &Path) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    write_output(path, &library::link(object, exports, &name).map_err(failure)?)?;
    // An output such as /dev/null has no folder of its own for a header.
    if path.is_file() { write_output(&path.with_extension("h"), header.as_bytes()) } else { Ok(()) }
}
