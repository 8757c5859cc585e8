//! Lowers offload ops and the host's gpu ops to calls of the run-time library.

mod calls;
mod environment;
mod tensor_maps;

use calls::{Calls, Library};
use terrace_base::{arith, builtin, func, memref};
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_offload as offload;
use terrace_ptx::TensorMap;

pub use calls::element_bytes;

/// The attribute of a `memref.global` declaration that stands for the run-time library's record of a kernel. It names
/// the kernel; the back end defines the record once there is PTX.
pub const KERNEL_RECORD: &str = "terrace.kernel";

/// Replaces offload ops and the host's gpu ops by calls of the run-time library.
///
/// All device work runs in order on one stream, so async tokens become constants. Public functions wait for the device
/// before they return. Kernels must be outlined; their modules stay.
#[pass("lower-to-runtime", on = builtin::Module)]
pub struct LowerToRuntime {}

impl Run for LowerToRuntime {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let functions = crate::host_functions(*module, cx);
        if !functions.iter().flat_map(|function| function.walk(cx)).any(|op| crate::uses_device(op, cx)) {
            return Ok(());
        }
        let eager = module.walk(cx).any(|op| shows_device_work_to_host(op, cx));
        drop_device_types(module, cx);
        let mut library = Library::new(module);
        for function in functions {
            for op in function.walk(cx).collect::<Vec<_>>() {
                let rw = &mut Rewriter::before(cx, op);
                let calls = &mut Calls { library: &mut library, function, op, rw };
                if op.is::<func::Return>(calls.rw) && function.is_public(calls.rw) {
                    calls.call("synchronize", &[])?;
                } else if crate::uses_device(op, calls.rw) && !op.is::<TensorMap>(calls.rw) {
                    let mut results = lower(calls)?;
                    if eager && !op.is::<gpu::Wait>(calls.rw) && op.dialect_name(calls.rw) == "gpu" {
                        calls.call("synchronize", &[])?;
                    }
                    results.resize_with(op.results(rw).len(), || arith::boolean(rw, true));
                    rw.replace(op, &results);
                }
            }
            tensor_maps::erase_all(*function, cx)?;
        }
        Ok(())
    }
}

/// Whether `op` lets the host see device work without a copy, which would have waited for it.
fn shows_device_work_to_host(op: Op, ir: &Ir) -> bool {
    op.is::<gpu::Printf>(ir)
        || op.is::<gpu::HostRegister>(ir)
        || op.cast::<gpu::Alloc>(ir).is_some_and(|alloc| alloc.host_shared(ir))
}

/// Makes tokens `i1` and drops memory spaces, in all but kernels: to the host, a device address is just a number.
fn drop_device_types(module: builtin::Module, ir: &mut Ir) {
    fn plain(ty: Type, ir: &Ir) -> Type {
        let all = |types: &[Type]| types.iter().map(|&ty| plain(ty, ir)).collect::<Vec<_>>();
        match ty.kind(ir) {
            TypeKind::MemRef(memref) => MemRefType { space: None, ..memref.clone() }.intern(ir),
            &TypeKind::UnrankedMemRef { element, .. } => {
                Type::new(ir, TypeKind::UnrankedMemRef { element, space: None })
            }
            TypeKind::Function(function) => Type::function(ir, &all(&function.inputs), &all(&function.results)),
            _ if ty == gpu::token_type(ir) => Type::I1,
            _ => ty,
        }
    }
    let on_host = module.body(ir).ops(ir).filter(|op| !op.is::<gpu::Module>(ir));
    for op in on_host.flat_map(|op| op.walk(ir)).collect::<Vec<_>>() {
        let values = op.results(ir).iter().chain(op.blocks(ir).flat_map(|block| block.args(ir)));
        for (value, ty) in values.map(|&value| (value, plain(value.ty(ir), ir))).collect::<Vec<_>>() {
            value.set_type(ir, ty);
        }
        if let Some(function) = op.cast::<func::Func>(ir) {
            let ty = plain(function.function_type(ir), ir);
            function.set_function_type(ir, ty);
        } else if let Some(global) = op.cast::<memref::Global>(ir) {
            let ty = plain(global.memref_type(ir), ir);
            global.set_memref_type(ir, ty);
        }
    }
}

/// Inserts the calls for `calls.op`, and returns its results but for a token.
fn lower(calls: &mut Calls) -> Result<Vec<Value>> {
    let (op, operands) = (calls.op, calls.op.operands(calls.rw).to_vec());
    let rows = |at: usize| (operands[at], Some([operands[at + 1], operands[at + 2]]));
    if let Some(results) = environment::lower(calls)? {
        return Ok(results);
    } else if op.is::<offload::Disjoint>(calls.rw) {
        return Ok(vec![calls.test("disjoint", &[rows(0), rows(3)])?]);
    } else if let Some(injective) = op.cast::<offload::Injective>(calls.rw) {
        return Ok(vec![calls.test("injective", &[(injective.source(calls.rw), None)])?]);
    } else if op.is::<offload::HasRoom>(calls.rw) {
        let answer = calls.call_for_word("has_room", &operands)?;
        return Ok(vec![arith::IndexCast::emit(calls.rw, answer, Type::I1)]);
    } else if let Some(map) = op.cast::<offload::Map>(calls.rw) {
        let record = calls.views(&[rows(0)])?;
        let address = calls
            .call_for_word(if map.is_async(calls.rw) { "borrow" } else { "map" }, &[record, map.copy(calls.rw)])?;
        return Ok(vec![calls.moved(map.source(calls.rw), address)?]);
    } else if op.is::<offload::Stage>(calls.rw) {
        return stage(&operands, calls);
    } else if let Some(alloc) = op.cast::<gpu::Alloc>(calls.rw) {
        return Ok(vec![allocate(alloc, calls)?]);
    } else if let Some(unmap) = op.cast::<offload::Unmap>(calls.rw) {
        let record = calls.views(&[rows(1)])?;
        calls.call(
            if unmap.is_async(calls.rw) { "give_back" } else { "unmap" },
            &[record, unmap.mapped(calls.rw), unmap.copy(calls.rw)],
        )?;
    } else if let Some(unstage) = op.cast::<offload::Unstage>(calls.rw) {
        let record = calls.views(&[(unstage.target(calls.rw), None)])?;
        calls.call("unstage", &[record, unstage.staged(calls.rw), unstage.copy(calls.rw)])?;
    } else if let Some(dealloc) = op.cast::<gpu::Dealloc>(calls.rw) {
        calls.call("free", &[dealloc.memref(calls.rw)])?;
    } else if let Some(copy) = op.cast::<gpu::Memcpy>(calls.rw) {
        let records = calls.views(&[(copy.dst(calls.rw), None), (copy.src(calls.rw), None)])?;
        calls.call("memcpy", &[records])?;
    } else if let Some(fill) = op.cast::<gpu::Memset>(calls.rw) {
        let record = calls.views(&[(fill.dst(calls.rw), None)])?;
        calls.call("memset", &[record, fill.value(calls.rw)])?;
    } else if op.is::<gpu::HostRegister>(calls.rw) {
        register("host_register", operands[0], calls)?;
    } else if op.is::<gpu::HostUnregister>(calls.rw) {
        register("host_unregister", operands[0], calls)?;
    } else if let Some(launch) = op.cast::<gpu::LaunchFunc>(calls.rw) {
        launch_kernel(launch, calls)?;
    } else if let Some(wait) = op.cast::<gpu::Wait>(calls.rw) {
        if wait.token(calls.rw).is_none() {
            calls.call("synchronize", &[])?;
        }
    } else if op.is::<gpu::Launch>(calls.rw) {
        return Err(op.error(calls.rw, "must be outlined first, by gpu-kernel-outlining"));
    } else if !op.is::<gpu::SetDefaultDevice>(calls.rw) {
        return Err(op.error(calls.rw, "can only stand in a kernel"));
    } else if operands[0].constant_int(calls.rw) != Some(0) {
        return Err(op.error(calls.rw, "can only pick device 0; choose the GPU with CUDA_VISIBLE_DEVICES"));
    }
    Ok(Vec::new())
}

fn stage(sources: &[Value], calls: &mut Calls) -> Result<Vec<Value>> {
    let records = calls.views(&sources.iter().map(|&source| (source, None)).collect::<Vec<_>>())?;
    let count = arith::index(calls.rw, sources.len() as i64);
    calls.call("stage", &[records, count])?;
    let mut start = 0;
    let mut staged = |source| {
        let position = arith::index(calls.rw, start as i64);
        start += calls::record_words(memref::type_of(source, calls.rw).rank());
        let address = memref::load(calls.rw, records, &[position]);
        calls.moved(source, address)
    };
    sources.iter().map(|&source| staged(source)).collect()
}

fn allocate(alloc: gpu::Alloc, calls: &mut Calls) -> Result<Value> {
    let ty = memref::type_of(alloc.memref(calls.rw), calls.rw).clone();
    if ty.layout.is_some() {
        return Err(alloc.error(calls.rw, "needs a row-major memref type"));
    }
    let dynamic = alloc.dynamic_sizes(calls.rw).to_vec();
    let bytes = calls.buffer_bytes(&ty, &dynamic)?;
    let managed = arith::index(calls.rw, alloc.host_shared(calls.rw).into());
    let address = calls.call_for_word("alloc", &[bytes, managed])?;
    calls.buffer_at(address, ty, &dynamic)
}

fn register(function: &'static str, unranked: Value, calls: &mut Calls) -> Result<()> {
    let cast = unranked.defined_by::<memref::Cast>(calls.rw);
    let cast = cast.ok_or_else(|| calls.op.error(calls.rw, "needs the result of a memref.cast, to know the rank"))?;
    let record = calls.views(&[(cast.source(calls.rw), None)])?;
    calls.call(function, &[record])
}

fn launch_kernel(launch: gpu::LaunchFunc, calls: &mut Calls) -> Result<()> {
    if launch.async_object(calls.rw).is_some() {
        return Err(launch.error(calls.rw, "cannot be given a stream"));
    }
    let cluster = launch.cluster(calls.rw).unwrap_or_else(|| [arith::index(calls.rw, 1); 3]);
    let shared = launch.dynamic_shared_memory_size(calls.rw).unwrap_or_else(|| arith::index(calls.rw, 0));
    let shape = [&launch.grid(calls.rw)[..], &launch.threads(calls.rw), &[shared], &cluster].concat();
    let (mut parameters, mut indirect) = (Vec::new(), Vec::new());
    for argument in launch.args(calls.rw).to_vec() {
        if argument.ty(calls.rw).as_memref(calls.rw).is_some() {
            // A kernel takes upstream's descriptor field by field, and never uses the allocated pointer.
            parameters.extend([argument, argument]);
            parameters.extend(calls.layout(argument)?);
        } else if let Some(map) = argument.defined_by::<TensorMap>(calls.rw) {
            indirect.push(arith::index(calls.rw, parameters.len() as i64));
            parameters.push(tensor_maps::encode(map, calls)?);
        } else {
            parameters.push(argument);
        }
    }
    let [count, maps] = [&parameters, &indirect].map(|list| arith::index(calls.rw, list.len() as i64));
    let words = calls.words(&[shape, parameters, indirect].concat())?;
    let kernel = calls.kernel_record(launch.kernel(calls.rw));
    calls.call("launch", &[kernel, words, count, maps])
}
