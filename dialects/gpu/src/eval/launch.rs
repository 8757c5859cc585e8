//! Kernels and their launches.

use super::ids::{BLOCK_DIM, BLOCK_ID, CLUSTER_ID, CLUSTER_SIZE, GRID_DIM, THREAD_ID, answer};
use crate::{Func, Launch, LaunchFunc, Terminator, in_order_of_alignment};
use terrace_base::memref::eval::allocate;
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{self, Extent, Lifetime, RoutineId, Space, fault};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Launch>(launch).define::<Func>(function).define::<Terminator>(|_, t| {
        t.exit(&[]);
        Ok(())
    });
    registry.define::<LaunchFunc>(|op, t| {
        let ir = t.ir;
        let kernel = t.symbols.resolve(ir, *op, op.kernel(ir)).filter(|kernel| kernel.is::<Func>(ir));
        let kernel = t.routine(kernel.ok_or_else(|| t.unsupported("its kernel is not a gpu.func"))?);
        super::memory::wait_unless_async(t, op.dependencies(ir), op.token(ir));
        start(t, kernel, [op.grid(ir), op.threads(ir)], op.cluster(ir), op.dynamic_shared_memory_size(ir), op.args(ir));
        claim_managed(t, op.args(ir));
        Ok(())
    });
}

/// The kernel may still be running, so the host must wait before it touches memory that stands in for its own.
fn claim_managed(t: &mut Translator, arguments: &[Value]) {
    let memrefs: Vec<_> = arguments
        .iter()
        .filter(|value| AnyMemRef::accepts(value.ty(t.ir), t.ir))
        .map(|&value| t.memref(value))
        .collect();
    t.code.effect(move |thread| {
        memrefs.iter().try_for_each(|&memref| {
            let view = thread.view(memref);
            let is_managed =
                thread.machine.allocation(view.buffer).is_ok_and(|allocation| allocation.lifetime == Lifetime::Managed);
            if is_managed { super::memory::claim(thread, &view, true) } else { Ok(()) }
        })
    });
}

fn launch(op: Launch, t: &mut Translator) -> Result<()> {
    let (ir, body) = (t.ir, op.body(t.ir));
    super::memory::wait_unless_async(t, op.dependencies(ir), op.token(ir));
    let captures = op.captures(ir);
    let name = op.function(ir).map_or_else(|| format!("at {}", op.loc(ir).show(ir)), |name| format!("@{name}"));
    let kernel = t.outline(name, |t| {
        t.declare(&captures)?;
        t.parameters(&captures);
        promise_uniform(t, &captures);
        t.declare(body.args(ir))?;
        let queries = [BLOCK_ID, THREAD_ID, GRID_DIM, BLOCK_DIM, CLUSTER_ID, CLUSTER_SIZE];
        for (position, &index) in body.args(ir)[..op.index_count(ir)].iter().enumerate() {
            answer(t, index, queries[position / 3], position % 3)?;
        }
        run_body(t, body, op.workgroup_attributions(ir), op.private_attributions(ir))
    })?;
    start(t, kernel, [op.grid(ir), op.threads(ir)], op.cluster(ir), op.dynamic_shared_memory_size(ir), &captures);
    Ok(())
}

fn function(op: Func, t: &mut Translator) -> Result<()> {
    let ir = t.ir;
    t.parameters(op.arguments(ir));
    if op.is_kernel(ir) {
        promise_uniform(t, op.arguments(ir));
    }
    let promise = |sizes: Option<&[i64]>| sizes.and_then(|sizes| sizes.try_into().ok()).map(Extent);
    let (grid, block) = (promise(op.known_grid_size(ir)), promise(op.known_block_size(ir)));
    t.code.together(move |group| {
        let launch = group.machine.running_launch()?;
        for (what, known, actual) in [("grid", grid, launch.grid), ("block", block, launch.block)] {
            if let Some(known) = known.filter(|&known| known != actual) {
                fault!("invalid launch: the {what} is {actual}, but the kernel is compiled for {known}");
            }
        }
        Ok(())
    });
    run_body(t, op.body(ir), op.workgroup_attributions(ir), op.private_attributions(ir))
}

fn promise_uniform(t: &mut Translator, values: &[Value]) {
    t.registers(values).into_iter().for_each(|reg| t.code.promise_uniform(reg));
}

fn run_body(t: &mut Translator, body: Region, workgroup: &[Value], private: &[Value]) -> Result<()> {
    for (buffer, alignment) in in_order_of_alignment(workgroup, t.ir) {
        allocate(t, buffer, &[], Space::Shared, Lifetime::Static, Some(alignment))?;
    }
    private.iter().try_for_each(|&buffer| allocate(t, buffer, &[], Space::Private, Lifetime::Stack, None))?;
    promise_uniform(t, private);
    t.routine_body(body)
}

fn start(
    t: &mut Translator,
    routine: RoutineId,
    grid_and_block: [[Value; 3]; 2],
    cluster: Option<[Value; 3]>,
    shared_bytes: Option<Value>,
    arguments: &[Value],
) {
    let (zero, one) = (t.code.index(0), t.code.index(1));
    let [grid, block] = grid_and_block.map(|sizes| sizes.map(|size| t.slot(size)));
    let cluster = cluster.map_or([one; 3], |sizes| sizes.map(|size| t.slot(size)));
    let (shared_bytes, arguments) = (shared_bytes.map_or(zero, |bytes| t.slot(bytes)), t.registers(arguments));
    t.code.effect(move |thread| {
        let [grid, block, cluster] = [grid, block, cluster].map(|sizes| Extent(sizes.map(|size| thread.int(size))));
        let dynamic_shared_bytes = thread.bits(shared_bytes) as usize;
        let arguments: Vec<_> = arguments.iter().map(|&reg| thread.word(reg)).collect();
        thread
            .machine
            .launch(vm::Launch { routine, grid, block, cluster, dynamic_shared_bytes, site: thread.site }, &arguments)
    });
}
