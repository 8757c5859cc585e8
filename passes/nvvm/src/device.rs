//! From kernels in the NVVM dialect to one PTX module.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::{memref, scf};
use terrace_core::prelude::*;
use terrace_gpu::{self as gpu, AddressSpace};
use terrace_gpu_passes::{MAX_THREADS, MIN_BLOCKS, NO_ALIAS};
use terrace_ptx as ptx;

use crate::{Backend, libdevice, llvm, upstream};

const SHARED_ADDRESS_SPACE: u32 = 3;
/// Enough for the widest vector access.
const SHARED_ALIGNMENT: u32 = 16;
/// How upstream starts the name of the variable for dynamic shared memory.
const DYNAMIC_SHARED: &str = "__dynamic_shmem__";
/// Enough for swizzled rows.
const DYNAMIC_SHARED_ALIGNMENT: u32 = 1024;
const TENSOR_MAP_BYTES: u64 = 128;
const TENSOR_MAP_ALIGNMENT: u64 = 64;

pub struct Ptx {
    pub text: String,
    /// The name in the PTX of each `@module::@kernel`.
    pub entries: FxHashMap<Attr, String>,
}

/// Asks LLVM to unroll each loop whose count goes into an index of a thread's own buffer. Only constant indices let
/// the buffer live in registers.
pub fn unroll_over_private_buffers(module: Op, ir: &mut Ir) {
    let is_private = |value: Value| {
        let root = value.view_root(ir);
        let attributed = root.arg_owner(ir).and_then(|owner| owner.cast::<gpu::Func>(ir));
        root.defined_by::<memref::Alloca>(ir).is_some()
            || AddressSpace::of(root.ty(ir), ir) == Some(AddressSpace::Private)
            || attributed.is_some_and(|kernel| kernel.private_attributions(ir).contains(&root))
    };
    let is_index = |value: &&Value| value.ty(ir) == Type::INDEX;
    let in_kernels = module.find_all::<gpu::Func>(ir).into_iter().flat_map(|kernel| kernel.walk(ir));
    let accesses =
        in_kernels.filter(|op| op.operands(ir).iter().any(|&v| MemRef::accepts(v.ty(ir), ir) && is_private(v)));
    let mut pending: Vec<Value> = accesses.flat_map(|op| op.operands(ir).iter().filter(is_index)).copied().collect();
    let (mut seen, mut loops) = (FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match value.arg_owner(ir).and_then(|owner| owner.cast::<scf::For>(ir)) {
            Some(counted) => {
                pending.extend([counted.lower_bound(ir), counted.upper_bound(ir)]);
                loops.push(counted);
            }
            None => pending.extend(value.def_op(ir).into_iter().flat_map(|op| op.operands(ir))),
        }
    }
    let full = Attr::new(ir, AttrKind::Opaque("#llvm.loop_annotation<unroll = <full = true>>".into()));
    loops.into_iter().for_each(|counted| counted.set_attr(ir, "loop_annotation", full));
}

/// Asks LLVM neither to unroll nor to peel a loop with a barrier in it. Whoever placed the barrier chose how much to do
/// between two, and copies of that only cost registers.
pub fn keep_loops_with_barriers(module: Op, ir: &mut Ir) {
    let rolled = Attr::new(ir, AttrKind::Opaque("#llvm.loop_annotation<unroll = <disable = true>>".into()));
    let waits = |op: &Op| op.is::<gpu::Barrier>(ir) || op.is::<ptx::BarrierWait>(ir);
    for barrier in module.walk(ir).filter(waits).collect::<Vec<_>>() {
        if let Some(counted) = barrier.enclosing::<scf::For>(ir).filter(|op| op.attr(ir, "loop_annotation").is_none()) {
            counted.set_attr(ir, "loop_annotation", rolled);
        }
    }
    let marked = module.walk(ir).filter(|op| op.attr(ir, "terrace.rolled").is_some()).collect::<Vec<_>>();
    marked.into_iter().for_each(|counted| counted.set_attr(ir, "loop_annotation", rolled));
}

pub fn compile(backend: &Backend, lowered: &melior::ir::Module) -> Result<Ptx> {
    let (ir, context) = (backend.ir, llvm::Context::new());
    let failed = |message: String| backend.failed(message);
    let machine = llvm::Machine::gpu(&backend.arch.to_string(), backend.arch.ptx_version).map_err(failed)?;
    let mut all = llvm::Module::empty(&context);
    machine.adopt(&all);
    let (mut entries, mut taken, mut symbols) = (FxHashMap::default(), FxHashSet::default(), SymbolTables::new());
    for kernels in upstream::gpu_modules(lowered) {
        let part =
            llvm::Module::translate(&context, kernels).ok_or_else(|| backend.failed(backend.upstream.complaint()))?;
        machine.adopt(&part);
        for variable in part.variables() {
            // As a definition it would be one byte of static shared memory.
            if variable.name().starts_with(DYNAMIC_SHARED) { variable.make_external() } else { variable.internalise() }
        }
        for function in part.functions() {
            function.make_assembly_convergent();
            let path = Attr::symbol(ir, &[&upstream::symbol(kernels), &function.name()]);
            match symbols.resolve(ir, backend.module, path).and_then(|op| op.cast::<gpu::Func>(ir)) {
                Some(kernel) if kernel.is_kernel(ir) => {
                    function.set_name(&entry_name(kernel.sym_name(ir), &mut taken, &part));
                    limit_registers(kernel, function, ir)?;
                    describe_parameters(kernel, function, ir);
                    entries.insert(path, function.name());
                }
                _ => function.internalise(),
            }
        }
        all.link(part).map_err(failed)?;
    }
    link_libdevice(backend, &mut all, &context, &machine)?;
    for shared in all.variables().filter(|variable| variable.address_space() == SHARED_ADDRESS_SPACE) {
        shared.align_to_at_least(if shared.is_defined() { SHARED_ALIGNMENT } else { DYNAMIC_SHARED_ALIGNMENT });
    }
    all.set_address_flags();
    machine.optimise(&mut all).map_err(failed)?;
    Ok(Ptx { text: machine.assembly(all).map_err(failed)?, entries })
}

/// A PTX identifier like `wanted` that no other kernel, and no other function of `part`, has.
fn entry_name(wanted: &str, taken: &mut FxHashSet<String>, part: &llvm::Module) -> String {
    let mut stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        stem.insert_str(0, "kernel");
    }
    let mut name = stem.clone();
    for suffix in taken.len().. {
        if (name == wanted || part.function(&name).is_none()) && taken.insert(name.clone()) {
            break;
        }
        name = format!("{stem}_{suffix}");
    }
    name
}

/// Tells ptxas how many threads must fit a multiprocessor. Upstream has told it a constant block size.
fn limit_registers(kernel: gpu::Func, function: llvm::Global, ir: &Ir) -> Result<()> {
    if let Some(threads @ 1..) = kernel.attr(ir, MAX_THREADS).and_then(|threads| threads.as_int(ir))
        && kernel.known_block_size(ir).is_none()
    {
        function.add_setting("nvvm.maxntid", &threads.to_string());
    }
    if let Some(trade) = kernel.find_all::<ptx::SetRegisters>(ir).first() {
        // With fewer registers at the start than the kernel counts on, an increase would wait for ever.
        let threads = kernel.known_block_size(ir).ok_or_else(|| trade.error(ir, "needs a constant block size"))?;
        function.add_setting("nvvm.maxnreg", &ptx::registers_at_entry(threads.iter().product()).to_string());
    } else if let Some(blocks @ 1..) = kernel.attr(ir, MIN_BLOCKS).and_then(|blocks| blocks.as_int(ir)) {
        function.add_setting("nvvm.minctasm", &blocks.to_string());
    }
    Ok(())
}

/// Tells LLVM which parameters are tensor maps, and what `terrace.noalias` promises.
///
/// A pointer that is `noalias` and `readonly` is read through the read-only cache. A written one is `noalias` only if
/// the threads cannot talk: to LLVM the word would also mean that no other thread writes there during a barrier.
fn describe_parameters(kernel: gpu::Func, function: llvm::Global, ir: &Ir) {
    let distinct = kernel.attr(ir, NO_ALIAS).is_some();
    let independent = distinct && kernel.body(ir).ops(ir).all(|op| op.effects_all(ir, |effect| effect.on.is_some()));
    let mut parameter = 0;
    for &argument in kernel.arguments(ir) {
        if ptx::AnyTensorMap::accepts(argument.ty(ir), ir) {
            function.pass_in_place(parameter, TENSOR_MAP_BYTES, TENSOR_MAP_ALIGNMENT);
        }
        let Some(memref) = argument.ty(ir).as_memref(ir) else {
            parameter += if AnyMemRef::accepts(argument.ty(ir), ir) { 2 } else { 1 };
            continue;
        };
        let (aligned_pointer, read_only) = (Some(parameter + 1), distinct && is_only_read(argument, ir));
        if read_only || independent {
            function.add_flag(aligned_pointer, "noalias");
        }
        if read_only {
            function.add_flag(aligned_pointer, "readonly");
        }
        parameter += 3 + 2 * memref.rank();
    }
}

fn is_only_read(buffer: Value, ir: &Ir) -> bool {
    let mut pending = vec![buffer];
    while let Some(value) = pending.pop() {
        for user in value.users(ir) {
            let reads = |effects: Vec<Effect>| {
                effects.iter().all(|e| e.kind == EffectKind::Read || e.on.is_some_and(|on| on != value))
            };
            if user.has(ir, Traits::Terminator)
                || !user.regions(ir).is_empty()
                || !user.own_effects(ir).is_some_and(reads)
            {
                return false;
            }
            pending.extend(user.results(ir).iter().filter(|result| AnyMemRef::accepts(result.ty(ir), ir)));
        }
    }
    true
}

/// What the names of libdevice's functions for the op `name` contain.
fn library_stem(name: &str) -> Option<&str> {
    match name {
        "arith.remf" => Some("fmod"),
        "math.powf" => Some("pow"),
        _ => name.strip_prefix("math."),
    }
}

/// Links the functions that `module` needs from NVIDIA's library, if it needs any.
fn link_libdevice<'c>(
    backend: &Backend,
    module: &mut llvm::Module<'c>,
    context: &'c llvm::Context,
    machine: &llvm::Machine,
) -> Result<()> {
    let needed = module.functions().filter(|function| !function.is_defined() && function.is_used());
    let Some(name) = needed.map(llvm::Global::name).find(|name| name.starts_with("__nv_")) else { return Ok(()) };
    let ir = backend.ir;
    let Some(path) = libdevice::find() else {
        let mut in_kernels =
            backend.module.find_all::<gpu::Module>(ir).into_iter().flat_map(|kernels| kernels.walk(ir));
        let user = in_kernels.find(|op| library_stem(op.name(ir)).is_some_and(|stem| name.contains(stem)));
        let message = format_args!("a kernel needs {name} from NVIDIA's libdevice, which is not installed");
        return Err(
            Diagnostic::error(user.unwrap_or(backend.module).loc(ir), message).note(Loc::UNKNOWN, libdevice::ADVICE)
        );
    };
    let library = std::fs::read(&path).map_err(|error| error.to_string());
    let library = library.and_then(|bitcode| llvm::Module::library(context, &bitcode));
    let library = library
        .map_err(|why| Diagnostic::error(Loc::UNKNOWN, format_args!("cannot read {}: {why}", path.display())))?;
    machine.adopt(&library);
    module.link(library).map_err(|message| backend.failed(message))?;
    module.functions().filter(|function| function.name().starts_with("__nv_")).for_each(llvm::Global::internalise);
    Ok(())
}
