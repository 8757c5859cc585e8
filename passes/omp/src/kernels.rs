//! Makes kernels of all that is still on the host in an `offload.on_device`.

use rustc_hash::FxHashSet;
use terrace_base::{arith, builtin, func, memref, vector};
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_offload::{self as offload, OnDevice};

use crate::{calls, end_of, scalars, workers};

/// Puts on the device what `affine-to-gpu` has left in each `offload.on_device`, and removes those.
///
/// An independent loop gets a thread for each iteration. The host keeps the control flow around launches and what
/// prints, and each run of other ops that touch memory becomes a kernel of one thread.
#[pass("omp-to-kernels", on = builtin::Module)]
pub struct ToKernels {}

impl Run for ToKernels {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let (symbols, regions) = (&mut SymbolTables::new(), module.find_all::<OnDevice>(cx));
        for &region in &regions {
            Splitter { ir: cx, symbols, runs: Vec::new() }.region(region)?;
        }
        if !regions.is_empty() {
            crate::erase_recipes(*module, cx);
        }
        Ok(())
    }
}

/// Whether no kernel can hold `op`.
fn is_host_only(op: Op, ir: &Ir, symbols: &mut SymbolTables) -> bool {
    let is_ordinary = matches!(
        op.dialect_name(ir),
        "affine" | "arith" | "builtin" | "cf" | "func" | "llvm" | "math" | "memref" | "scf" | "ub" | "vector"
    );
    let is_external = calls::callee(op, ir, symbols).is_some_and(|callee| callee.body(ir).is_empty(ir));
    !is_ordinary && !op.is::<gpu::Printf>(ir)
        || op.is::<vector::Print>(ir)
        || op.is::<func::CallIndirect>(ir)
        || is_external
}

fn is_memref(value: &Value, ir: &Ir) -> bool {
    AnyMemRef::accepts(value.ty(ir), ir)
}

struct Splitter<'a> {
    ir: &'a mut Ir,
    symbols: &'a mut SymbolTables,
    /// The kernels of one thread.
    runs: Vec<gpu::Launch>,
}

impl Splitter<'_> {
    fn region(&mut self, region: OnDevice) -> Result<()> {
        let Some(block) = region.body(self.ir).entry(self.ir) else {
            self.ir.erase(*region);
            return Ok(());
        };
        // The data is on the device already.
        for op in region.walk(self.ir).collect::<Vec<_>>() {
            if op.is::<offload::Map>(self.ir) || op.is::<offload::Unmap>(self.ir) {
                let sources = op.operands(self.ir)[..op.results(self.ir).len()].to_vec();
                Rewriter::new(self.ir).replace(op, &sources);
            }
        }
        terrace_transforms::erase_dead_code(self.ir, *region);
        let (ir, symbols) = (&*self.ir, &mut *self.symbols);
        let is_free = |op: Op| {
            op.enclosing::<gpu::Launch>(ir).is_none()
                && calls::find_reached(op, ir, symbols, |op, symbols| is_host_only(op, ir, symbols)).is_none()
        };
        for outer in workers::outermost_loops(*region, ir, is_free) {
            workers::run_on_device_threads(outer, self.ir, self.symbols);
        }
        let ops: Vec<_> = block.ops(self.ir).collect();
        if ops.iter().any(|&op| self.needs_host(op)) {
            self.block(block)?
        } else {
            self.launch(&ops)
        }
        for launch in std::mem::take(&mut self.runs) {
            self.hand_on_results(launch);
        }
        region.find_all::<gpu::Launch>(self.ir).into_iter().for_each(|launch| self.pass_wide_values(launch));
        let rw = &mut Rewriter::before(self.ir, region);
        rw.splice_block(block, &[]);
        rw.erase(region);
        Ok(())
    }

    /// Whether `op` has something in it that the host must do, or does much better than one thread.
    fn needs_host(&mut self, op: Op) -> bool {
        let ir = &*self.ir;
        op.walk(ir).any(|op| [memref::Alloc::NAME, memref::Dealloc::NAME, memref::Copy::NAME].contains(&op.name(ir)))
            || calls::find_reached(op, ir, self.symbols, |op, symbols| is_host_only(op, ir, symbols)).is_some()
    }

    /// Goes through a block that the host runs.
    fn block(&mut self, block: Block) -> Result<()> {
        let (mut run, mut members) = (Vec::<Op>::new(), FxHashSet::default());
        for op in block.body_ops(self.ir).collect::<Vec<_>>() {
            let follows_run = op
                .walk(self.ir)
                .flat_map(|op| op.operands(self.ir))
                .any(|value| value.def_op(self.ir).is_some_and(|def| members.contains(&def)));
            if op.is_effect_free(self.ir) && !follows_run {
                run.first().into_iter().for_each(|&first| self.ir.move_op(op, Point::Before(first)));
            } else if self.needs_host(op) || op.results(self.ir).iter().any(|result| is_memref(result, self.ir)) {
                self.launch(&std::mem::take(&mut run));
                members.clear();
                self.on_host(op, block)?;
            } else {
                run.push(op);
                members.insert(op);
            }
        }
        self.launch(&run);
        Ok(())
    }

    fn on_host(&mut self, op: Op, block: Block) -> Result<()> {
        let (operands, rw) = (op.operands(self.ir).to_vec(), &mut Rewriter::before(self.ir, op));
        match op.name(rw) {
            memref::Alloc::NAME | memref::Alloca::NAME => {
                let dynamic = memref::type_of(op.result(rw, 0), rw).dynamic_dims();
                let buffer = gpu::Alloc::build(
                    rw,
                    &[],
                    &operands[..dynamic],
                    &operands[dynamic..],
                    false,
                    op.result(rw, 0).ty(rw),
                    None,
                )
                .memref(rw);
                if op.is::<memref::Alloca>(rw) {
                    free_at_end(buffer, block, rw);
                }
                rw.replace(op, &[buffer]);
            }
            memref::Dealloc::NAME => {
                gpu::Dealloc::build(rw, &[], operands[0], None);
                rw.erase(op);
            }
            memref::Copy::NAME => {
                gpu::Memcpy::build(rw, &[], operands[1], operands[0], None);
                rw.erase(op);
            }
            gpu::Launch::NAME => {}
            func::Call::NAME | func::CallIndirect::NAME | memref::Realloc::NAME
                if operands.iter().chain(op.results(rw)).any(|value| is_memref(value, rw)) =>
            {
                return Err(op.error(rw, "cannot run on the device, where the memrefs of a target region are"));
            }
            _ => op.blocks(self.ir).collect::<Vec<_>>().into_iter().try_for_each(|inner| self.block(inner))?,
        }
        Ok(())
    }

    /// Moves a run of ops into a kernel of one thread.
    fn launch(&mut self, run: &[Op]) {
        let Some(&last) = run.last() else { return };
        let rw = &mut Rewriter::before(self.ir, last);
        rw.set_point(Point::After(last));
        let one = arith::index(rw, 1);
        self.runs.push(workers::launch(rw, one, 1, |rw, _| run.iter().for_each(|&op| _ = rw.insert(op))));
    }

    /// Sends each value that is used after its kernel through device memory, and to the host only if that needs it.
    fn hand_on_results(&mut self, launch: gpu::Launch) {
        let (body, block) = (launch.body(self.ir).block(self.ir), Point::Before(*launch).resolve(self.ir).0);
        let rw = &mut Rewriter::before(self.ir, launch);
        for value in body.ops(rw).flat_map(|op| op.results(rw)).copied().collect::<Vec<_>>() {
            let outside: Vec<_> = value.uses(rw).filter(|used| !launch.contains(rw, used.op)).collect();
            if outside.is_empty() {
                continue;
            }
            let ty = Type::memref(rw, &[], value.ty(rw));
            let slot = gpu::Alloc::emit(rw, ty, &[]);
            free_at_end(slot, block, rw);
            rw.at(end_of(body, rw), |rw| memref::store(rw, value, slot, &[]));
            let on_host = outside.iter().any(|used| used.op.enclosing::<gpu::Launch>(rw).is_none()).then(|| {
                rw.at(Point::After(*launch), |rw| {
                    let copy = memref::Alloca::emit(rw, ty, &[]);
                    gpu::Memcpy::build(rw, &[], copy, slot, None);
                    memref::load(rw, copy, &[])
                })
            });
            for used in outside {
                let kernel = used.op.enclosing::<gpu::Launch>(rw).filter(|_| on_host.is_none());
                let loaded = kernel
                    .map(|kernel| rw.at(Point::Start(kernel.body(rw).block(rw)), |rw| memref::load(rw, slot, &[])));
                used.op.set_operand(rw, used.index, loaded.or(on_host).unwrap_or(value));
            }
        }
    }

    /// Passes by reference the numbers that do not fit in a kernel's parameter.
    fn pass_wide_values(&mut self, launch: gpu::Launch) {
        let rw = &mut Rewriter::before(self.ir, launch);
        let is_wide = |value: &Value| {
            value.constant(rw).is_none()
                && (value.ty(rw).is_vector(rw) || value.ty(rw).bit_width(rw).is_some_and(|bits| bits > 64))
        };
        for value in launch.captures(rw).into_iter().filter(is_wide).collect::<Vec<_>>() {
            let on_host = scalars::variable_with(rw, value);
            let on_device = gpu::Alloc::emit(rw, on_host.ty(rw), &[]);
            gpu::Memcpy::build(rw, &[], on_device, on_host, None);
            rw.at(Point::After(*launch), |rw| gpu::Dealloc::build(rw, &[], on_device, None));
            let loaded = rw.at(Point::Start(launch.body(rw).block(rw)), |rw| memref::load(rw, on_device, &[]));
            rw.replace_uses_if(value, loaded, |ir, used| launch.contains(ir, used.op));
        }
    }
}

/// Frees a buffer when it is last known: at the end of its block, or with branches at the end of the op around that.
fn free_at_end(buffer: Value, block: Block, rw: &mut Rewriter) {
    let blocks = block.region(rw).map_or(vec![block], |region| region.blocks(rw).to_vec());
    let dominance = Dominance::default();
    for last in blocks.into_iter().filter(|block| block.successors(rw).is_empty()).collect::<Vec<_>>() {
        if last == block || last.last(rw).is_some_and(|op| dominance.value_dominates(rw, buffer, op)) {
            rw.at(end_of(last, rw), |rw| gpu::Dealloc::build(rw, &[], buffer, None));
        }
    }
}
