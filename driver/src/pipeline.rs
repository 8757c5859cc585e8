//! The passes between the program as written and what each target takes.

use clap::ValueEnum;
use terrace_base::builtin;
use terrace_core::pass::Observer;
use terrace_core::prelude::*;
use terrace_opt::Trace;

use crate::cli::CompileOptions;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Cuda,
    Cpu,
    Sim,
    Interp,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Offload {
    /// Those that gain from it, at their sizes
    Auto,
    /// All that can
    Always,
    /// All, or else fail
    Require,
}

/// What decides the pipeline.
#[derive(Clone, Copy)]
pub struct Settings {
    pub target: Target,
    /// `None` is `Always` for the simulator, and `Auto` for a GPU.
    pub offload: Option<Offload>,
    pub fast_math: bool,
}

const CLEANUP: &str = "lower-affine,canonicalize,cse,loop-invariant-code-motion,cse";

fn gpu_passes(offload: &str) -> String {
    let _ = offload;
    format!("{CLEANUP},gpu-kernel-outlining,stage-host-accesses")
}

impl Settings {
    pub fn pipeline(self, registry: &Registry) -> Result<Pipeline> {
        let default = if self.target == Target::Sim { Offload::Always } else { Offload::Auto };
        let offload = self.offload.unwrap_or(default).to_possible_value().unwrap_or_default();
        let on_gpu = matches!(self.target, Target::Cuda | Target::Sim);
        let passes = [self.fast_math.then(|| "fast-math".into()), on_gpu.then(|| gpu_passes(offload.get_name()))];
        Pipeline::parse(registry, &passes.into_iter().flatten().collect::<Vec<String>>().join(","))
    }

    /// Runs the pipeline on `module`.
    pub fn apply(self, ir: &mut Ir, module: Op, observer: &mut dyn Observer) -> Result<()> {
        if self.target == Target::Cpu
            && let Some(op) = module.walk(ir).find(|&op| terrace_gpu_passes::uses_device(op, ir))
        {
            return Err(op
                .error(ir, "needs a GPU")
                .note(Loc::UNKNOWN, "use --target cuda, or --target sim without one"));
        }
        self.pipeline(ir.registry())?.run(ir, module, observer)
    }
}

impl CompileOptions {
    pub(crate) fn load(&self, ir: &mut Ir) -> Result<Op> {
        terrace_opt::load(ir, &self.file, ParseOptions::default())
    }

    /// Runs the pipeline for `target`, and shows what its passes report.
    pub(crate) fn transform(&self, ir: &mut Ir, module: Op, target: Target) -> Result<()> {
        let mut trace = Trace::new(&self.trace);
        let outcome =
            Settings { target, offload: self.offload, fast_math: self.fast_math }.apply(ir, module, &mut trace);
        let reported = ir.take_reported().into_iter();
        for diagnostic in reported.filter(|diagnostic| self.remarks || diagnostic.severity != Severity::Remark) {
            terrace_opt::report(ir, &diagnostic);
        }
        trace.finish();
        outcome
    }
}

/// Replaces the device work of `module` by calls of the run-time library, as machine code needs.
pub(crate) fn lower_to_runtime(ir: &mut Ir, module: Op) -> Result<()> {
    Pipeline::new().add(terrace_gpu_passes::LowerToRuntime {}).run(ir, module, &mut ())
}

/// Runs all passes of the targets `cuda` and `sim`: from affine loop nests to outlined kernels and transfers.
#[pass("gpu-pipeline", on = builtin::Module)]
struct GpuPipeline {
    /// Which nests go to the GPU: `auto`, `always` or `require`.
    #[option(default = "always".into())]
    offload: String,
}

impl Run for GpuPipeline {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        Pipeline::parse(cx.registry(), &gpu_passes(&self.offload))?.run(cx, *module, &mut ())
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<GpuPipeline>();
}
