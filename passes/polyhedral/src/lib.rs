//! Polyhedral scheduling of loop nests, for GPUs and for the host.
//!
//! | Step | Module | Gives |
//! | --- | --- | --- |
//! | Read a nest | `model` | statements, domains and accesses |
//! | Analyse it | `dependences` | the pairs of instances that must keep their order |
//! | Schedule it | `planning`, `schedule`, `wavefront` | kernels, and host loops around them |
//! | Join it with its neighbours | `region`, `transfers`, `temporaries` | fused kernels, copies and run-time checks |
//! | Or take whole nests | `scheme`: `stencil`, `streaming` | time tiles, and fused reductions |
//! | Plan each kernel | `contraction`, `kernel` | threads, tiles in registers and shared memory, barriers |
//! | Emit | `emit` | `gpu.launch` and `offload` ops |
//! | For the host | `cpu` | `omp` and `vector` ops |

mod aliasing;
pub mod bounds;
mod contraction;
mod cost;
mod cpu;
mod dependences;
mod emit;
mod extrema;
mod isl;
mod jscop;
mod kernel;
mod model;
mod nest;
mod offload;
mod openmp;
mod options;
mod parameters;
mod planning;
mod refusal;
mod region;
pub mod report;
mod schedule;
mod scheme;
mod stencil;
mod streaming;
mod temporaries;
mod transfers;
mod wavefront;

use terrace_base::func;
use terrace_core::prelude::*;

pub use cpu::AffineToCpu;
use kernel::device::Device;
pub use kernel::{Benefit, Strategy};
use kernel::{Choices, Overrides};
use offload::Offloader;
pub use options::Offload;
use options::Options;
pub use parameters::Parameter;

/// Adds all passes of this crate.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<AffineToGpu>().add_pass::<AffineToCpu>();
}

/// Turns loop nests into tiled `gpu.launch` ops with promoted buffers, and the transfers around them.
///
/// A nest that stays on the host gets a remark that says why. An attribute such as `terrace.tile = array<i64: 64, 64>`
/// or `terrace.shared_bytes = 0` on a nest's outer loop overrides the option of that name.
#[pass("affine-to-gpu", on = func::Func)]
pub struct AffineToGpu {
    /// `auto` leaves a nest on the host where that is faster, transfers counted, `always` takes each that has parallelism, and
    /// `require` also fails if a nest stays on the host.
    #[option(default = Offload::Always)]
    pub offload: Offload,
    /// The GPU architecture whose instructions and limits the kernels are made for.
    #[option(default = "sm_90a".into())]
    pub arch: String,
    /// Threads of a block along each axis, from the one along which memory is contiguous.
    pub threads: Vec<i64>,
    /// Points of a block along each axis.
    pub tile: Vec<i64>,
    /// Iterations of a sequential loop whose operands are staged together.
    pub strip: Option<i64>,
    /// Whether to promote to registers.
    #[option(default = true)]
    pub registers: bool,
    /// Shared memory that a block may use, if not all that the architecture allows.
    pub shared_bytes: Option<i64>,
    /// Hoist an invariant load from a function's argument even to where the program would not have made it.
    pub assume_dereferenceable_args: bool,
    /// isl's budget for each step on a nest. If scheduling needs over a quarter, the nest's own loops are used.
    /// 0 is no limit.
    #[option(default = 20_000_000)]
    pub max_operations: u64,
    /// Write each nest's model and order to `FUNCTION.N.jscop` in this folder.
    pub export_jscop: Option<String>,
    /// Run each nest that has such a file in this folder in the order that the file gives.
    pub import_jscop: Option<String>,
}

impl AffineToGpu {
    fn options(&self) -> Result<Options> {
        let mapping = Overrides { threads: self.threads.clone(), tile: self.tile.clone(), strip: self.strip };
        let error = |problem| Diagnostic::error(Loc::UNKNOWN, format!("affine-to-gpu: {problem}"));
        let device = Device::named(&self.arch).ok_or_else(|| error(format!("'{}' is no architecture", self.arch)))?;
        let choices = Choices {
            mapping,
            registers: self.registers,
            shared_bytes: self.shared_bytes.unwrap_or(device.block_shared_bytes),
            device,
            parameters: Default::default(),
        };
        choices.validate().map_err(error)?;
        Ok(Options {
            offload: self.offload,
            choices,
            assumptions: model::Assumptions {
                dereferenceable_args: self.assume_dereferenceable_args,
                has_schedule_files: self.export_jscop.is_some() || self.import_jscop.is_some(),
            },
            max_operations: self.max_operations,
            export: self.export_jscop.as_ref().map(Into::into),
            import: self.import_jscop.as_ref().map(Into::into),
        })
    }

    /// Offloads each function within `root`, and says what became of each nest, in the order of the source.
    pub fn explain(&self, ir: &mut Ir, root: Op) -> Result<Vec<report::NestReport>> {
        let (options, mut reports) = (self.options()?, Vec::new());
        for function in root.find_all::<func::Func>(ir) {
            let mut offloader = Offloader::new(ir, &options);
            offloader.reports = Some(Vec::new());
            offloader.run(*function)?;
            let Offloader { refused, reports: offloaded, .. } = offloader;
            reports.extend(offloaded.into_iter().flatten());
            reports.extend(refused.iter().map(|(nest, why)| report::NestReport::refused(ir, *nest, why)));
        }
        reports.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(reports)
    }
}

impl Run for AffineToGpu {
    fn run(&self, function: func::Func, cx: &mut PassCx) -> Result<()> {
        let options = self.options()?;
        let mut offloader = Offloader::new(cx, &options);
        offloader.run(*function)?;

        let severity = if self.offload == Offload::Require { Severity::Error } else { Severity::Remark };
        for (nest, why) in offloader.refused {
            let diagnostic =
                why.with_notes(Diagnostic::new(severity, nest.loc(cx), format!("not offloaded: {}", why.reason)));
            if severity == Severity::Error {
                return Err(diagnostic);
            }
            cx.report(diagnostic);
        }
        // Ops that were copied whole may have affine ops inside, whose operands are no longer dimensions and symbols.
        for launch in function.find_all::<terrace_gpu::Launch>(cx) {
            if launch.attr(cx, "terrace.noalias").is_some() {
                terrace_transforms::lower_affine(cx, *launch)?;
            }
        }
        terrace_transforms::erase_dead_code(cx, *function);
        Ok(())
    }
}
