//! A copy of the program in upstream MLIR, and the passes that take it down to the LLVM and NVVM dialects.

mod exact;

use std::cell::RefCell;
use std::rc::Rc;

use melior::diagnostic::DiagnosticSeverity;
use melior::dialect::DialectRegistry;
use melior::ir::operation::{OperationBuilder, OperationLike};
use melior::ir::{Attribute, BlockLike, Identifier, Location, Module, OperationRef, RegionLike, ValueLike};
use melior::pass::PassManager;
use melior::{IrRewriter, utility};

/// Leaves only ops that have a conversion to LLVM, or to a library call. `-arith-expand` is left out, as it gets
/// `maximumf(+0.0, -0.0)` wrong, and so is `-canonicalize`: LLVM does that work, under rules that keep every bit.
const SIMPLIFY: &str = "expand-realloc,memref-expand,expand-strided-metadata,convert-vector-to-scf,\
                        lower-affine,convert-scf-to-cf,math-expand-ops{ops=clampf}";
const TO_NVVM: &str = "gpu.module(convert-gpu-to-nvvm,convert-math-to-llvm,reconcile-unrealized-casts)";
/// Functions go before `vector.print`, which must find any declaration of `printF32` that the program has.
const TO_LLVM: &str =
    "convert-math-to-libm,convert-func-to-llvm,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts";

/// An error from upstream, with its file, line and column if it has them.
pub struct Complaint {
    pub message: String,
    pub place: Option<(String, usize, usize)>,
}

impl From<String> for Complaint {
    fn from(message: String) -> Self {
        Complaint { message, place: None }
    }
}

pub type Result<T = (), E = Complaint> = std::result::Result<T, E>;

/// Upstream's context, which remembers its first error.
pub struct Upstream {
    context: melior::Context,
    complaint: Rc<RefCell<Option<Complaint>>>,
}

impl Upstream {
    pub fn new() -> Self {
        let registry = DialectRegistry::new();
        utility::register_all_dialects(&registry);
        utility::register_all_passes();
        let context = melior::Context::new_with_registry(&registry, false);
        utility::register_all_llvm_translations(&context);
        // Attributes of other tools may pass through. An unknown op still fails, in the translation to LLVM.
        context.set_allow_unregistered_dialects(true);
        let complaint = Rc::<RefCell<Option<Complaint>>>::default();
        let first = complaint.clone();
        context.attach_diagnostic_handler(move |diagnostic| {
            if matches!(diagnostic.severity(), DiagnosticSeverity::Error) {
                let (message, place) = (diagnostic.to_string(), place(diagnostic.location()));
                first.borrow_mut().get_or_insert(Complaint { message, place });
            }
            true
        });
        Upstream { context, complaint }
    }

    /// What upstream reported about the step that just failed.
    pub fn complaint(&self) -> Complaint {
        self.complaint.take().unwrap_or_else(|| "it gave no reason".to_owned().into())
    }

    /// Parses `text`, and lowers its `gpu.module`s to NVVM.
    pub fn lower_kernels(&self, text: &str) -> Result<Module<'_>> {
        let mut module = Module::parse(&self.context, text).ok_or_else(|| self.complaint())?;
        self.run(&mut module, SIMPLIFY, true)?;
        for op in nested(module.as_operation()) {
            exact::lower(&self.context, op).map_err(|error| error.to_string())?;
        }
        // This pass puts the functions for integer powers at the top, where kernels cannot call them.
        self.run(&mut module, "convert-math-to-funcs", false)?;
        let helpers = children(module.as_operation()).filter(|&op| symbol(op).starts_with("__mlir_math_"));
        for helper in helpers {
            for kernels in gpu_modules(&module) {
                let body = kernels.first_region().and_then(|region| region.first_block());
                body.map(|body| body.append_operation((*helper).clone()));
            }
        }
        self.run(&mut module, TO_NVVM, true)?;
        gpu_modules(&module).into_iter().try_for_each(require_lowered)?;
        Ok(module)
    }

    /// Drops the `gpu.module`s, and lowers the rest to the LLVM dialect.
    pub fn lower_host(&self, module: &mut Module) -> Result {
        let rewriter = IrRewriter::new(&self.context);
        for kernels in gpu_modules(module) {
            rewriter.as_rewriter_base().erase_op(kernels);
        }
        // What LLVM has no intrinsic for is left to libm. So must `expm1` be, which would become `exp(x) - 1`.
        rename_all(module, "math.expm1", "hidden.expm1")?;
        self.run(module, "convert-math-to-llvm{approximate-log1p=false}", true)?;
        rename_all(module, "hidden.expm1", "math.expm1")?;
        self.run(module, TO_LLVM, true)?;
        require_lowered(module.as_operation())
    }

    fn run(&self, module: &mut Module, passes: &str, verify: bool) -> Result {
        let manager = PassManager::new(&self.context);
        manager.enable_verifier(verify);
        utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("builtin.module({passes})"))
            .map_err(|error| error.to_string())?;
        manager.run(module).map_err(|_| self.complaint())
    }
}

/// The conversions leave what they cannot lower, and the translation would only complain of a cast near it.
fn require_lowered(root: OperationRef) -> Result {
    let is_lowered =
        |name: &str| ["llvm.", "nvvm.", "builtin.", "gpu.module"].iter().any(|start| name.starts_with(start));
    match nested(root).into_iter().find(|&op| !is_lowered(&name(op))) {
        Some(op) => {
            Err(Complaint { message: format!("MLIR cannot lower '{}' here", name(op)), place: place(op.location()) })
        }
        None => Ok(()),
    }
}

/// Replaces `op` by one called `name` that has the same operands and result types.
fn replace<'c>(
    op: OperationRef<'c, '_>,
    name: &str,
    attributes: &[(Identifier<'c>, Attribute<'c>)],
) -> Result<(), melior::Error> {
    let new = OperationBuilder::new(name, op.location())
        .add_operands(&op.operands().collect::<Vec<_>>())
        .add_results(&op.results().map(|result| result.r#type()).collect::<Vec<_>>())
        .add_attributes(attributes)
        .build()?;
    let rewriter = IrRewriter::from_op(op);
    let rewriter = rewriter.as_rewriter_base();
    rewriter.replace_op_with_operation(op, rewriter.insert(new));
    Ok(())
}

fn rename_all(module: &Module, old: &str, new: &str) -> Result {
    let mut ops = nested(module.as_operation()).into_iter().filter(|&op| name(op) == old);
    Ok(ops.try_for_each(|op| replace(op, new, &[])).map_err(|error| error.to_string())?)
}

pub fn gpu_modules<'c, 'a>(module: &'a Module<'c>) -> Vec<OperationRef<'c, 'a>> {
    children(module.as_operation()).filter(|&op| name(op) == "gpu.module").collect()
}

/// The name that `op` defines, or nothing.
pub fn symbol(op: OperationRef) -> String {
    let name =
        op.attribute("sym_name").ok().and_then(|name| melior::ir::attribute::StringAttribute::try_from(name).ok());
    name.map(|name| name.value().to_owned()).unwrap_or_default()
}

fn name(op: OperationRef) -> String {
    op.name().as_string_ref().as_str().unwrap_or_default().to_owned()
}

fn children<'c, 'a>(op: OperationRef<'c, 'a>) -> impl Iterator<Item = OperationRef<'c, 'a>> {
    let regions: Vec<_> = op.regions().collect();
    let blocks =
        regions.into_iter().flat_map(|r| std::iter::successors(r.first_block(), |block| block.next_in_region()));
    blocks.flat_map(|block| std::iter::successors(block.first_operation(), |op| op.next_in_block()))
}

/// `root` and all ops inside it.
fn nested<'c, 'a>(root: OperationRef<'c, 'a>) -> Vec<OperationRef<'c, 'a>> {
    let (mut ops, mut next) = (vec![root], 0);
    while let Some(&op) = ops.get(next) {
        ops.extend(children(op));
        next += 1;
    }
    ops
}

fn place(location: Location) -> Option<(String, usize, usize)> {
    if location.is_file_line_col_range() {
        let file = location.file_line_col_range_filename().as_string_ref().as_str().ok()?.to_owned();
        Some((file, location.file_line_col_range_start_line(), location.file_line_col_range_start_column()))
    } else if location.is_name() {
        place(location.name_child_location())
    } else if location.is_call_site() {
        place(location.call_site_callee())
    } else if location.is_fused() {
        (0..location.fused_num_locations()).find_map(|index| place(location.fused_location(index)))
    } else {
        None
    }
}
