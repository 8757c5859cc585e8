//! The program at each level on its way to machine code.

use terrace_core::pass::Observer;
use terrace_core::prelude::*;
use terrace_core::text;
use terrace_nvvm::Backend;

use crate::failure;
use crate::pipeline::{self, Settings};
use crate::processor::InstructionSet;

pub struct Level {
    pub title: &'static str,
    /// Its text, or the error that kept the program from getting there.
    pub text: std::result::Result<String, String>,
}

const TITLES: [&str; 6] = [
    "Launches in place of the nests",
    "Outlined kernels and transfers",
    "Calls of the run-time library",
    "The kernels in NVVM",
    "The kernels' PTX",
    "The host's LLVM IR",
];

/// The levels up to the first that cannot be reached, as where libdevice is missing.
pub fn lower(ir: &mut Ir, module: Op, settings: &Settings, printing: PrintOptions) -> Vec<Level> {
    let mut recorder = Recorder { module, printing, texts: Vec::new() };
    let error = recorder.lower(ir, settings).err().map(|error| Err(error.render(ir, false)));
    let texts = recorder.texts.into_iter().map(Ok).chain(error);
    TITLES.into_iter().zip(texts).map(|(title, text)| Level { title, text }).collect()
}

struct Recorder {
    module: Op,
    printing: PrintOptions,
    texts: Vec<String>,
}

impl Recorder {
    fn record(&mut self, ir: &Ir) {
        self.texts.push(text::print(ir, self.module, self.printing));
    }

    fn lower(&mut self, ir: &mut Ir, settings: &Settings) -> Result<()> {
        let mut settings = settings.clone();
        // As for a library, so that the page is the same on every machine.
        let cpu = settings.processor.cpu.get_or_insert(InstructionSet::Baseline).machine().map_err(failure)?;
        settings.apply(ir, self.module, self)?;
        self.record(ir);
        pipeline::lower_to_runtime(ir, self.module)?;
        self.record(ir);
        let backend = Backend::new(ir, self.module, settings.arch);
        self.texts.push(backend.nvvm()?);
        self.texts.push(backend.ptx()?);
        self.texts.push(backend.llvm(cpu)?);
        Ok(())
    }
}

impl Observer for Recorder {
    fn after(&mut self, pass: &dyn Pass, ir: &Ir, _: &[Op]) {
        // The last pass that makes launches.
        if pass.definition().name == "omp-to-kernels" {
            self.record(ir);
        }
    }
}
