//! The passes between the program as written and what each target takes.

use clap::{Args, ValueEnum};
use itertools::Itertools;
use terrace_base::builtin;
use terrace_core::pass::Observer;
use terrace_core::prelude::*;
use terrace_gpu_passes::{SplitTransfers, UseManagedMemory};
use terrace_nvvm::Arch;
use terrace_opt::Trace;
use terrace_polyhedral::report::NestReport;
use terrace_polyhedral::{AffineToCpu, AffineToGpu};

use terrace_runtime::DeviceInfo;

use crate::cli::CompileOptions;
use crate::processor::ProcessorOptions;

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

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Memory {
    /// In the host's memory, with copies on the device
    Explicit,
    /// In managed memory, which the driver moves
    Managed,
}

/// How nests are mapped to the GPU, where that is not left to terrace.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Mapping to the GPU")]
pub struct MappingOptions {
    /// Points of a block along each axis, from the one along which memory is contiguous
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub tile: Vec<i64>,
    /// Threads of a block along each axis
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub threads: Vec<i64>,
    /// Iterations of a sequential loop whose operands are staged together
    #[arg(long, value_name = "N")]
    pub strip: Option<i64>,
    /// Shared memory that a block may use; 0 promotes nothing to it
    #[arg(long, value_name = "N")]
    pub shared_bytes: Option<i64>,
    /// Promote nothing to registers
    #[arg(long)]
    pub no_registers: bool,
    /// Hoist an invariant load from a function's argument even to where the program would not have made it
    #[arg(long)]
    pub assume_dereferenceable_args: bool,
    /// Write each nest's domains, accesses and schedule to DIR, as JSON
    #[arg(long, value_name = "DIR")]
    pub export_jscop: Option<String>,
    /// Take the schedule of each nest that has a file in DIR from that file
    #[arg(long, value_name = "DIR")]
    pub import_jscop: Option<String>,
}

/// What decides the pipeline.
#[derive(Clone)]
pub struct Settings {
    pub target: Target,
    pub arch: Arch,
    /// `None` is `Always` for the simulator, and `Auto` for a GPU.
    pub offload: Option<Offload>,
    pub fast_math: bool,
    /// It is `Managed` only where that is in effect.
    pub memory: Memory,
    pub blocking_transfers: bool,
    /// Whether C code calls the program, and frees what it returns.
    pub is_library: bool,
    pub mapping: MappingOptions,
    pub processor: ProcessorOptions,
}

const CLEANUP: &str = "lower-affine,canonicalize,cse,loop-invariant-code-motion,cse";

impl Settings {
    fn is_for_gpu(&self) -> bool {
        matches!(self.target, Target::Cuda | Target::Sim)
    }

    /// The passes that come before the nests are looked at.
    fn preparation(&self, registry: &Registry) -> Result<Pipeline> {
        let calls = (self.target != Target::Interp).then_some("libm-to-math,inline{only-in-loops}");
        let openmp = match self.target {
            Target::Interp => None,
            Target::Cpu => Some("omp-lower{host}"),
            Target::Cuda | Target::Sim => Some("omp-lower"),
        };
        // Inlining may give two variables one name, so captures are listed before it.
        let passes = [Some("omp-map-captures"), calls, openmp, self.fast_math.then_some("fast-math")];
        Pipeline::parse(registry, &passes.into_iter().flatten().join(","))
    }

    fn offloading(&self) -> AffineToGpu {
        let mapping = self.mapping.clone();
        AffineToGpu {
            offload: match self.offload.unwrap_or(if self.target == Target::Sim {
                Offload::Always
            } else {
                Offload::Auto
            }) {
                Offload::Auto => terrace_polyhedral::Offload::Auto,
                Offload::Always => terrace_polyhedral::Offload::Always,
                Offload::Require => terrace_polyhedral::Offload::Require,
            },
            arch: self.arch.to_string(),
            tile: mapping.tile,
            threads: mapping.threads,
            strip: mapping.strip,
            shared_bytes: mapping.shared_bytes,
            registers: !mapping.no_registers,
            assume_dereferenceable_args: mapping.assume_dereferenceable_args,
            export_jscop: mapping.export_jscop,
            import_jscop: mapping.import_jscop,
            ..AffineToGpu::default()
        }
    }

    pub fn pipeline(&self, registry: &Registry) -> Result<Pipeline> {
        let mut pipeline = self.preparation(registry)?;
        if self.is_for_gpu() {
            pipeline.add(self.offloading());
            pipeline.add_named(registry, "omp-to-kernels", "")?;
        }
        if matches!(self.target, Target::Cpu | Target::Cuda) {
            let by_profit = self.offload.is_none_or(|offload| offload == Offload::Auto);
            let always = self.target == Target::Cpu && !by_profit;
            pipeline.add(AffineToCpu { always, fallbacks: by_profit, ..self.processor.pass() });
        }
        if self.is_for_gpu() {
            for name in CLEANUP.split(',').chain(["gpu-kernel-outlining", "gpu-expand-subgroups"]) {
                pipeline.add_named(registry, name, "")?;
            }
            let is_managed = self.memory == Memory::Managed;
            if is_managed || !self.blocking_transfers {
                pipeline.add(SplitTransfers { always: is_managed });
            }
            if is_managed {
                pipeline.add(UseManagedMemory { library: self.is_library });
            }
            pipeline.add_named(registry, "stage-host-accesses", "")?;
        }
        Ok(pipeline)
    }

    /// Offloads the nests of `module`, and says what became of each.
    pub(crate) fn explain(&self, ir: &mut Ir, module: Op) -> Result<Vec<NestReport>> {
        self.preparation(ir.registry())?.run(ir, module, &mut ())?;
        self.offloading().explain(ir, module)
    }

    /// Runs the pipeline on `module`.
    pub fn apply(&self, ir: &mut Ir, module: Op, observer: &mut dyn Observer) -> Result<()> {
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

    pub(crate) fn settings(&self, target: Target, arch: Arch) -> Settings {
        Settings {
            target,
            arch,
            offload: self.offload,
            fast_math: self.fast_math,
            memory: Memory::Explicit,
            blocking_transfers: self.blocking_transfers,
            is_library: false,
            mapping: self.mapping.clone(),
            processor: self.processor.clone(),
        }
    }

    /// Managed memory is in effect if it is asked for, and both the target and its `gpu`, where that is known, have it.
    pub(crate) fn memory_in_effect(&self, ir: &Ir, target: Target, gpu: Option<&DeviceInfo>) -> Memory {
        let lack = match target {
            Target::Cpu | Target::Interp => Some("this target has no device".into()),
            Target::Cuda | Target::Sim => gpu
                .filter(|gpu| !gpu.has_managed_memory)
                .map(|gpu| format!("the {} cannot share it with the host, so transfers stay explicit", gpu.name)),
        };
        match lack.filter(|_| self.memory == Memory::Managed) {
            Some(why) => {
                terrace_opt::report(
                    ir,
                    &Diagnostic::remark(Loc::UNKNOWN, format_args!("managed memory is not used: {why}")),
                );
                Memory::Explicit
            }
            None => self.memory,
        }
    }

    /// Runs the pipeline, and shows what its passes report.
    pub(crate) fn transform(&self, ir: &mut Ir, module: Op, settings: &Settings) -> Result<()> {
        let mut trace = Trace::new(&self.trace);
        let outcome = settings.apply(ir, module, &mut trace);
        let reported = ir.take_reported().into_iter();
        for diagnostic in reported.filter(|diagnostic| self.remarks || diagnostic.severity != Severity::Remark) {
            terrace_opt::report(ir, &diagnostic);
        }
        trace.finish();
        outcome
    }
}

/// Replaces the device work of `module` by calls of the run-time library, as machine code needs. Affine ops go too:
/// upstream's folding of them breaks the bounds inside a loop that never runs.
pub(crate) fn lower_to_runtime(ir: &mut Ir, module: Op) -> Result<()> {
    Pipeline::parse(ir.registry(), "lower-affine,gpu-dynamic-shared-memory,lower-to-runtime")?.run(ir, module, &mut ())
}

/// Runs all passes of the targets `cuda` and `sim`: from affine loop nests to outlined kernels and transfers.
#[pass("gpu-pipeline", on = builtin::Module)]
struct GpuPipeline {
    /// Which nests go to the GPU: `auto`, `always` or `require`.
    #[option(default = "always".into())]
    offload: String,
    /// The GPU architecture.
    #[option(default = Arch::HOPPER.to_string())]
    arch: String,
}

impl Run for GpuPipeline {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let offload = Some(Offload::from_str(&self.offload, false).map_err(|problem| module.error(cx, problem))?);
        let arch = self.arch.parse().map_err(|problem: String| module.error(cx, problem))?;
        let settings = Settings {
            target: Target::Sim,
            arch,
            offload,
            fast_math: false,
            memory: Memory::Explicit,
            blocking_transfers: false,
            is_library: false,
            mapping: MappingOptions::default(),
            processor: ProcessorOptions::default(),
        };
        settings.apply(cx, *module, &mut ())
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<GpuPipeline>();
}
