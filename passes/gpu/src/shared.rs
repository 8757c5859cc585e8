//! Turns workgroup buffers that static shared memory cannot hold into parts of the dynamic one.

use rustc_hash::FxHashMap;
use terrace_base::{arith, builtin, memref};
use terrace_core::prelude::*;
use terrace_gpu::{self as gpu, AddressSpace};
use terrace_ptx as ptx;

use crate::runtime::element_bytes;

const MOST_STATIC_BYTES: i64 = 48 << 10;

/// Moves a kernel's workgroup attributions to the start of its dynamic shared memory, which its launches then ask for.
///
/// It does so where they take over 48 KiB, or where bulk copies or warpgroups need them aligned. Each is then aligned
/// to the largest power of two that divides its size, from 16 to 1,024 bytes.
#[pass("gpu-dynamic-shared-memory", on = builtin::Module)]
pub struct DynamicSharedMemory {}

impl Run for DynamicSharedMemory {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let mut moved = FxHashMap::default();
        for kernel in module.find_all::<gpu::Func>(cx) {
            if let Some(layout) = Layout::of(kernel, cx)? {
                moved.insert(*kernel, layout.bytes);
                layout.apply(kernel, cx);
            }
        }
        let mut symbols = SymbolTables::new();
        for launch in module.find_all::<gpu::LaunchFunc>(cx) {
            let kernel = symbols.resolve(cx, *launch, launch.kernel(cx));
            if let Some(&bytes) = kernel.and_then(|kernel| moved.get(&kernel)) {
                let rw = &mut Rewriter::before(cx, launch);
                let bytes = arith::int(rw, bytes, Type::I32);
                let total =
                    launch.dynamic_shared_memory_size(rw).map_or(bytes, |own| arith::AddI::emit(rw, own, bytes));
                launch.set_dynamic_shared_memory_size(rw, Some(total));
            }
        }
        Ok(())
    }
}

/// The shared memory that the attributions of `kernel` take, as far as their types tell.
fn workgroup_bytes(kernel: gpu::Func, ir: &Ir) -> i64 {
    let sizes = kernel.workgroup_attributions(ir).iter().filter_map(|buffer| size(buffer.ty(ir), ir));
    sizes.fold(0, |total, bytes| total.saturating_add(bytes.saturating_add(15) / 16 * 16))
}

fn size(ty: Type, ir: &Ir) -> Option<i64> {
    ty.element_count(ir)?.checked_mul(element_bytes(ty.element(ir)?, ir)?)
}

struct Layout {
    offsets: Vec<(Value, i64)>,
    bytes: i64,
}

impl Layout {
    /// `None` if the buffers can stay static.
    fn of(kernel: gpu::Func, ir: &Ir) -> Result<Option<Self>> {
        let bytes = workgroup_bytes(kernel, ir);
        let aligned = || kernel.walk(ir).any(|op| op.is::<ptx::BulkCopy>(ir) || op.is::<ptx::Wgmma>(ir));
        if !kernel.is_kernel(ir) || bytes <= MOST_STATIC_BYTES && !aligned() {
            return Ok(None);
        }
        let (mut offsets, mut end) = (Vec::new(), 0);
        for (buffer, _) in gpu::in_order_of_alignment(kernel.workgroup_attributions(ir), ir) {
            let Some(size) = size(buffer.ty(ir), ir).filter(|_| ptx::Shared::accepts(buffer.ty(ir), ir)) else {
                let why = "needs row-major workgroup memrefs of static shape, to put them in dynamic shared memory";
                return Err(kernel.error(ir, why));
            };
            if i32::try_from(bytes).is_err() {
                return Err(kernel.error(ir, format_args!("needs {bytes} bytes of shared memory, which no GPU has")));
            }
            offsets.push((buffer, end));
            end += (size + 15) / 16 * 16;
        }
        Ok(Some(Self { offsets, bytes }))
    }

    fn apply(&self, kernel: gpu::Func, ir: &mut Ir) {
        let (entry, ty) = (kernel.body(ir).block(ir), AddressSpace::Workgroup.memref(ir, &[DYNAMIC], Type::I8));
        let own_uses = kernel.find_all::<gpu::DynamicSharedMemory>(ir);
        let rw = &mut Rewriter::before(ir, kernel);
        rw.set_point(Point::Start(entry));
        let all = gpu::DynamicSharedMemory::build(rw, ty).result(rw);
        for &(buffer, offset) in &self.offsets {
            let (offset, ty) = (arith::index(rw, offset), buffer.ty(rw));
            let part = memref::View::build(rw, all, offset, &[], ty).result(rw);
            rw.replace_uses(buffer, part);
            let position = buffer.position(rw);
            entry.remove_arg(rw, position);
        }
        for own in own_uses {
            let (offset, size) = (arith::index(rw, self.bytes), memref::dim(rw, all, 0));
            let rest = memref::View::build(rw, all, offset, &[size], ty);
            rw.replace_with(own, rest);
        }
        gpu::set_workgroup_count(*kernel, rw, 0);
        kernel.set_workgroup_attrib_attrs(rw, None);
    }
}
