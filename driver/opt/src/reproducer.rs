//! Files that hold the input of a failed pipeline with the pipeline itself, in upstream's layout.

use crate::{Trace, failure, write_output};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use terrace_core::prelude::*;
use terrace_core::text;

/// Runs `pipeline`, and writes a reproducer to `path` if it fails or panics.
pub fn run_guarded(ir: &mut Ir, root: Op, pipeline: &Pipeline, trace: &mut Trace, path: &Path) -> Result<()> {
    let input = text::print(ir, root, PrintOptions { generic: false, debug_info: true });
    let passes = Attr::string(ir, &format!("{}({pipeline})", root.name(ir))).show(ir);
    let outcome = catch_unwind(AssertUnwindSafe(|| pipeline.run(ir, root, trace)));
    let Err(error) = outcome.unwrap_or_else(|_| Err(failure("a pass panicked, which is a bug in it"))) else {
        return Ok(());
    };
    let trailer = format!(
        "{{-#\n  external_resources: {{\n    mlir_reproducer: {{\n      pipeline: {passes}\n    }}\n  }}\n#-}}"
    );
    let note = match write_output(path, format!("{input}\n{trailer}\n").as_bytes()) {
        Ok(()) => format!("to repeat this, give {} to opt with --run-reproducer", path.display()),
        Err(unwritten) => unwritten.to_string(),
    };
    Err(error.note(Loc::UNKNOWN, note))
}

/// The pipeline in the reproducer that was just read.
pub fn pipeline(ir: &Ir) -> Result<String> {
    let quoted = ir.resource("mlir_reproducer", "pipeline").ok_or_else(|| failure("this file holds no pipeline"))?;
    Ok(quoted.trim_matches('"').replace("\\22", "\"").replace("\\\\", "\\"))
}
