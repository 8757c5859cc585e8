//! The hand-over to upstream MLIR and LLVM: PTX for kernels, and machine code for the host.
//!
//! The input is a module as `lower-affine` and `lower-to-runtime` leave it. It crosses over as text, with its
//! locations, so that upstream's errors come back as located diagnostics.

mod arch;
mod corrections;
mod device;
mod host;
mod instructions;
pub mod libdevice;
mod library;
mod llvm;
mod roots;
mod stack;
mod threads;
mod upstream;

pub use arch::Arch;
pub use host::{Cpu, Executable, exported_name, public_functions};
pub use library::{CheckedFunction, Entry, FAILURE_PREFIX, Library};

use terrace_core::prelude::*;
use terrace_core::text;
use upstream::{Complaint, Upstream};

/// A program that is ready for upstream. Each output is made from scratch.
pub struct Backend<'a> {
    ir: &'a Ir,
    module: Op,
    arch: Arch,
    upstream: Upstream,
    text: String,
    /// The functions that stand for the bodies of parallel loops.
    iterations: Vec<String>,
}

impl<'a> Backend<'a> {
    /// Leaves `module` as it is.
    pub fn new(ir: &'a mut Ir, module: Op, arch: Arch) -> Self {
        let copy = ir.clone_detached(module, &mut Mapping::new());
        corrections::expand(copy, ir);
        roots::simplify(copy, ir);
        let iterations = threads::outline(copy, ir);
        stack::bound(copy, ir);
        device::unroll_over_private_buffers(copy, ir);
        device::keep_loops_with_barriers(copy, ir);
        instructions::lower(copy, ir);
        host::add_c_interfaces(copy, ir);
        let text = text::print(ir, copy, PrintOptions { generic: true, debug_info: true });
        ir.erase(copy);
        Backend { ir, module, arch, upstream: Upstream::new(), text, iterations }
    }

    /// The kernels in the NVVM and LLVM dialects.
    pub fn nvvm(&self) -> Result<String> {
        let lowered = self.lower_kernels()?;
        Ok(upstream::gpu_modules(&lowered)
            .iter()
            .map(|kernels| format!("{}\n", kernels.to_string().trim_end()))
            .collect())
    }

    /// One PTX module with all kernels.
    pub fn ptx(&self) -> Result<String> {
        Ok(device::compile(self, &self.lower_kernels()?)?.text)
    }

    fn lower_kernels(&self) -> Result<melior::ir::Module<'_>> {
        self.arch.check_instructions(self.module, self.ir)?;
        // Upstream refuses these too, but without a location.
        let ir = self.ir;
        let mut values =
            self.module.walk(ir).flat_map(|op| op.results(ir).iter().chain(op.blocks(ir).flat_map(|b| b.args(ir))));
        if let Some(value) = values.find(|value| value.ty(ir).as_memref(ir).is_some_and(|ty| ty.strided(ir).is_none()))
        {
            let error = Diagnostic::error(value.loc(ir), "cannot compile a memref whose layout has no strides");
            return Err(error.note(Loc::UNKNOWN, "`mlir-opt --normalize-memrefs` removes such layouts"));
        }
        self.upstream.lower_kernels(&self.text).map_err(|complaint| self.failed(complaint))
    }

    /// An error of upstream's or LLVM's, at the op that it is about.
    fn failed(&self, complaint: impl Into<Complaint>) -> Diagnostic {
        let (ir, Complaint { message, place }) = (self.ir, complaint.into());
        let is_there = |loc: &Loc| {
            let written = loc.origin(ir).and_then(|origin| match origin.kind(ir) {
                &AttrKind::Location(LocationAttr::File(file, (line, column), _)) => {
                    Some((file.as_str(ir)?, line as usize, column as usize))
                }
                _ => None,
            });
            let place = place.as_ref().map(|(file, line, column)| (file.as_str(), *line, *column));
            place.is_some() && written.or(loc.position(ir)) == place
        };
        let loc = self.module.walk(ir).map(|op| op.loc(ir)).find(is_there).unwrap_or(self.module.loc(ir));
        Diagnostic::error(loc, format_args!("cannot compile this to machine code: {message}"))
    }
}
