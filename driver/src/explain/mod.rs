//! `terrace explain`: what happens to each nest, and why.

mod figures;
mod levels;
mod listing;
mod page;
mod text;

use terrace_core::prelude::*;
use terrace_nvvm::Arch;

use crate::cli::ExplainOptions;
use crate::failure;
use crate::pipeline::{Settings, Target};

pub fn command(ir: &mut Ir, options: &ExplainOptions) -> Result<()> {
    let compile = &options.compile;
    let source = terrace_opt::read_source(ir, &compile.file)?;
    let module = ir.load_source(&source, ParseOptions::default())?;
    let settings = compile.settings(Target::Cuda, compile.arch.unwrap_or(Arch::HOPPER));
    let original = options.html.then(|| ir.clone_detached(module, &mut Mapping::new()));
    let reports = settings.explain(ir, module)?;
    let output = if let Some(original) = original {
        let lines = listing::lines(&source, original, ir, &reports);
        let settings = Settings { memory: compile.memory, ..settings };
        let levels = levels::lower(ir, original, &settings, compile.trace.printing());
        page::render(&source.name, settings.arch, &reports, lines, levels)?
    } else if options.json {
        serde_json::to_string_pretty(&reports).map_err(failure)? + "\n"
    } else {
        text::render(&reports)
    };
    terrace_opt::write_output(&options.output, output.as_bytes())
}
