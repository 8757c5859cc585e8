//! Modules and functions that live on the device.

use crate::{AddressSpace, syntax};
use terrace_base::func::signature::{self, DictArray};
use terrace_base::{check, ensure};
use terrace_core::exec::Shape;
use terrace_core::prelude::*;

/// The unit attribute that a `builtin.module` needs in order to launch the functions of its `gpu.module` ops.
pub const CONTAINER_MODULE: &str = "gpu.container_module";
/// The unit attribute of a function that can be launched.
pub const KERNEL: &str = "gpu.kernel";
/// The attribute that tells how many of the attributions of a function or a launch are workgroup buffers.
pub const WORKGROUP_ATTRIBUTIONS: &str = "workgroup_attributions";

/// Holds code that is compiled for the device.
#[op("gpu.module", traits(IsolatedFromAbove, SymbolTable, Symbol, SingleBlock, NoTerminator, GraphRegions),
     verify = verify_module,
     format = "$sym_name (`<` $offloading_handler^ `>`)? (custom<syntax::TARGETS>($targets)^)? \
               attr-dict-with-keyword $body")]
pub struct Module {
    sym_name: Prop<SymbolName>,
    targets: OptProp<ArrayAttr>,
    #[name = "offloadingHandler"]
    offloading_handler: OptProp<AnyAttr>,
    body: Region,
}

impl Module {
    /// Inserts a module with an empty block.
    pub fn empty(rw: &mut Rewriter, name: &str) -> Module {
        let module = Module::build(rw, name, None, None);
        module.body(rw).add_block(rw, &[]);
        module
    }
}

fn verify_module(op: Module, ir: &Ir) -> Result<()> {
    ensure!(op, ir, op.targets(ir) != Some(&[]), "needs at least one target in its list of them");
    check::entry(*op, ir, op.body(ir), &[]).map(drop)
}

/// A function on the device, which can be launched if it is a kernel.
///
/// After its arguments, its body gets attributions: buffers that each block has, and then those that each thread has.
#[op("gpu.func", traits(IsolatedFromAbove, AffineScope, AllocationScope, Symbol, NoInline), parent(Module),
     implements(Callable), verify = verify_func, parse = syntax::parse_func, print = syntax::print_func)]
pub struct Func {
    function_type: Prop<FunctionTypeAttr>,
    arg_attrs: OptProp<DictArray>,
    res_attrs: OptProp<DictArray>,
    workgroup_attrib_attrs: OptProp<DictArray>,
    private_attrib_attrs: OptProp<DictArray>,
    known_block_size: OptProp<I32Array>,
    known_grid_size: OptProp<I32Array>,
    known_cluster_size: OptProp<I32Array>,
    body: Region,
}

impl Func {
    /// Inserts a kernel whose entry block has its arguments and attributions, and no ops yet.
    pub fn kernel(rw: &mut Rewriter, name: &str, inputs: &[Type], workgroup: &[Type], private: &[Type]) -> Func {
        let func = Func::build(rw, Type::function(rw, inputs, &[]), None, None, None, None, None, None, None);
        let name = Attr::string(rw, name);
        func.set_attr(rw, "sym_name", name);
        func.set_attr(rw, KERNEL, Attr::UNIT);
        set_workgroup_count(*func, rw, workgroup.len());
        func.body(rw).add_block(rw, &[inputs, workgroup, private].concat());
        func
    }

    /// The name, which is an attribute and not a property.
    pub fn sym_name(self, ir: &Ir) -> &str {
        self.symbol_name(ir).unwrap_or_default()
    }

    pub fn is_kernel(self, ir: &Ir) -> bool {
        self.attr(ir, KERNEL) == Some(Attr::UNIT)
    }

    /// The arguments of the body that the caller supplies.
    pub fn arguments(self, ir: &Ir) -> &[Value] {
        &self.body(ir).args(ir)[..self.signature(ir).inputs.len()]
    }

    pub fn workgroup_attributions(self, ir: &Ir) -> &[Value] {
        attributions(*self, ir, self.signature(ir).inputs.len()).0
    }

    pub fn private_attributions(self, ir: &Ir) -> &[Value] {
        attributions(*self, ir, self.signature(ir).inputs.len()).1
    }
}

impl Callable for Func {
    fn callable_region(&self, ir: &Ir) -> Option<Region> {
        Some(self.body(ir))
    }

    fn signature<'a>(&self, ir: &'a Ir) -> &'a FunctionType {
        signature::of(self.function_type(ir), ir)
    }
}

fn verify_func(op: Func, ir: &Ir) -> Result<()> {
    let signature = op.signature(ir);
    ensure!(op, ir, op.symbol_name(ir).is_some(), "requires attribute 'sym_name'");
    ensure!(op, ir, signature.results.is_empty() || !op.is_kernel(ir), "is a kernel, so it cannot have results");
    for sizes in [op.known_block_size(ir), op.known_grid_size(ir), op.known_cluster_size(ir)].into_iter().flatten() {
        check::count(*op, ir, "known sizes", sizes.len(), 3)?;
    }
    verify_attributions(*op, ir, &signature.inputs)?;
    signature::verify::<Return>(*op, ir, signature, op.arg_attrs(ir), op.res_attrs(ir))
}

fn workgroup_count(op: Op, ir: &Ir) -> usize {
    op.attr(ir, WORKGROUP_ATTRIBUTIONS).and_then(|count| count.as_int(ir)).unwrap_or(0) as usize
}

/// Workgroup buffers in the order in which they lie, so that none needs padding, each with its alignment: the largest
/// power of two that divides its size, from 16 to 1,024 bytes.
pub fn in_order_of_alignment(buffers: &[Value], ir: &Ir) -> Vec<(Value, i64)> {
    let bytes = |ty| Shape::of(ty, ir).and_then(|shape| shape.lay_out([]).ok()).map_or(0, |(_, bytes)| bytes);
    let alignment = |buffer: Value| 1 << bytes(buffer.ty(ir)).trailing_zeros().clamp(4, 10);
    let mut aligned: Vec<_> = buffers.iter().map(|&buffer| (buffer, alignment(buffer))).collect();
    aligned.sort_by_key(|&(_, alignment)| -alignment);
    aligned
}

/// Says how many of the attributions of a function or a launch are workgroup buffers.
pub fn set_workgroup_count(op: Op, ir: &mut Ir, count: usize) {
    let count = Attr::int(ir, count as i64, Type::I64);
    op.set_attr(ir, WORKGROUP_ATTRIBUTIONS, count);
}

/// The workgroup and the private attributions, which follow the first `skipped` arguments of the body.
pub(crate) fn attributions(op: Op, ir: &Ir, skipped: usize) -> (&[Value], &[Value]) {
    op.region(ir, 0).args(ir)[skipped..].split_at(workgroup_count(op, ir))
}

/// Checks that the arguments of the body are `leading`, and then attributions.
pub(crate) fn verify_attributions(op: Op, ir: &Ir, leading: &[Type]) -> Result<()> {
    let args = op.region(ir, 0).entry(ir).ok_or_else(|| op.error(ir, "needs a body"))?.args(ir);
    check::types(op, ir, "leading block arguments", &args[..leading.len().min(args.len())], leading)?;
    let enough = args.len() - leading.len() >= workgroup_count(op, ir);
    ensure!(op, ir, enough, "needs a block argument for each workgroup attribution");
    let (workgroup, private) = attributions(op, ir, leading.len());
    for (buffers, space) in [(workgroup, AddressSpace::Workgroup), (private, AddressSpace::Private)] {
        let fits = |ty: Type| MemRef::accepts(ty, ir) && AddressSpace::of(ty, ir).is_none_or(|own| own == space);
        let name = space.keyword();
        ensure!(op, ir, buffers.iter().all(|b| fits(b.ty(ir))), "needs {name} attributions that are {name} memrefs");
    }
    Ok(())
}

/// Ends a `gpu.func` with these results.
#[op("gpu.return", traits(Pure, ReturnLike), parent(Func), format = "attr-dict ($values^ `:` type($values))?")]
pub struct Return {
    values: Operands,
}

constraint! {
    Printable = "an integer, an index or a float", |ty, ir| ty.bit_width(ir).is_some();
}

/// Prints from a kernel, as C's `printf` does.
#[op("gpu.printf", implements(MemoryEffects), format = "$format attr-dict (`,` $args^ `:` type($args))?")]
pub struct Printf {
    format: Prop<StrAttr>,
    args: Operands<Printable>,
}

terrace_base::observable!(Printf);
