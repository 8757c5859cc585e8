//! Turns the body of each `gpu.launch` into a kernel.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::{arith, builtin, memref};
use terrace_core::prelude::*;
use terrace_gpu::{self as gpu, Dimension};

/// Moves the body of each `gpu.launch` into a kernel in a `gpu.module`, and launches that in its place.
///
/// Constants are copied into the kernel, and other values from outside become its arguments. Constant sizes become
/// known sizes. The kernel keeps the launch's attributions and its `terrace.*` attributes, and its module gets copies
/// of the functions and constant globals that it uses. Private ones that the host does not use are erased.
#[pass("gpu-kernel-outlining", on = builtin::Module)]
pub struct OutlineKernels {}

impl Run for OutlineKernels {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let mut outliner =
            Outliner { module, symbols: SymbolTables::new(), modules: FxHashMap::default(), copied: Vec::new() };
        for function in crate::host_functions(*module, cx) {
            let name = format!("{}_kernel", function.sym_name(cx));
            for launch in function.find_all::<gpu::Launch>(cx) {
                outliner.outline(launch, &name, &mut Rewriter::before(cx, launch))?;
            }
        }
        outliner.erase_moved_symbols(cx);
        Ok(())
    }
}

struct Outliner {
    module: builtin::Module,
    symbols: SymbolTables,
    /// The modules made so far, by the name that launches asked for.
    modules: FxHashMap<String, gpu::Module>,
    /// The host's symbols that kernels have copies of.
    copied: Vec<Op>,
}

impl Outliner {
    fn outline(&mut self, launch: gpu::Launch, default_name: &str, rw: &mut Rewriter) -> Result<()> {
        if let Some(nested) =
            launch.body(rw).walk(rw).find(|op| op.is::<gpu::Launch>(rw) || op.is::<gpu::LaunchFunc>(rw))
        {
            return Err(nested.error(rw, "cannot stand in a kernel"));
        }
        let wanted = launch.module(rw).unwrap_or("kernels").to_owned();
        let kernels = self.gpu_module(wanted, rw);
        self.copy_symbols(*launch, kernels, rw)?;

        let (constants, arguments): (Vec<_>, Vec<_>) =
            launch.captures(rw).into_iter().partition(|value| value.constant(rw).is_some());
        let name = self.symbols.fresh_name(rw, *kernels, launch.function(rw).unwrap_or(default_name));
        let end = Point::End(kernels.body(rw).block(rw));
        let kernel = rw.at(end, |rw| make_kernel(launch, &name, &constants, &arguments, rw));
        self.symbols.add(rw, *kernel);

        let path = Attr::symbol(rw, &[kernels.sym_name(rw), &name]);
        let ([gx, gy, gz], [bx, by, bz]) = (launch.grid(rw), launch.threads(rw));
        let [cx, cy, cz] = launch.cluster(rw).map_or([None; 3], |sizes| sizes.map(Some));
        let (after, shared) = (launch.dependencies(rw).to_vec(), launch.dynamic_shared_memory_size(rw));
        let token = launch.token(rw).map(|token| token.ty(rw));
        let call = gpu::LaunchFunc::build(
            rw, &after, path, gx, gy, gz, bx, by, bz, cx, cy, cz, shared, &arguments, None, token,
        );
        rw.replace_with(launch, call);
        Ok(())
    }

    fn gpu_module(&mut self, wanted: String, rw: &mut Rewriter) -> gpu::Module {
        *self.modules.entry(wanted).or_insert_with_key(|wanted| {
            self.module.set_attr(rw, gpu::CONTAINER_MODULE, Attr::UNIT);
            let name = self.symbols.fresh_name(rw, *self.module, wanted);
            let kernels = rw.at(Point::End(self.module.body(rw).block(rw)), |rw| gpu::Module::empty(rw, &name));
            self.symbols.add(rw, *kernels);
            kernels
        })
    }

    /// Erases the private symbols that only kernels reach, as they may hold ops that the host cannot run.
    fn erase_moved_symbols(&mut self, ir: &mut Ir) {
        let mut moved: FxHashSet<Op> = self.copied.drain(..).filter(|symbol| !symbol.is_public(ir)).collect();
        let on_host = self.module.body(ir).ops(ir).filter(|op| !op.is::<gpu::Module>(ir) && !moved.contains(op));
        let mut pending: Vec<_> = on_host.collect();
        while let Some(root) = pending.pop().filter(|_| !moved.is_empty()) {
            let references = root.walk(ir).flat_map(|op| op.symbol_refs(ir));
            let reached = references.filter_map(|reference| self.symbols.resolve(ir, *self.module, reference));
            pending.extend(reached.filter(|symbol| moved.remove(symbol)));
        }
        moved.into_iter().for_each(|symbol| ir.erase(symbol));
    }

    /// Copies into `kernels` each symbol that the body of `launch` reaches.
    fn copy_symbols(&mut self, launch: Op, kernels: gpu::Module, rw: &mut Rewriter) -> Result<()> {
        let mut pending = vec![launch];
        while let Some(root) = pending.pop() {
            let inside = root.walk(rw).skip(1);
            let references: Vec<_> =
                inside.flat_map(|op| op.symbol_refs(rw).into_iter().map(move |to| (op, to))).collect();
            for (user, reference) in references {
                let Some(symbol) = self.symbols.resolve(rw, user, reference) else { continue };
                if symbol.cast::<memref::Global>(rw).is_some_and(|global| !global.constant(rw)) {
                    return Err(
                        user.error(rw, "cannot name a variable global in a kernel, which has memory of its own")
                    );
                }
                if symbol.symbol_name(rw).is_some_and(|name| self.symbols.get(rw, *kernels, name).is_none()) {
                    let copy =
                        rw.at(Point::End(kernels.body(rw).block(rw)), |rw| rw.clone_op(symbol, &mut Mapping::new()));
                    self.symbols.add(rw, copy);
                    pending.push(symbol);
                    self.copied.push(symbol);
                }
            }
        }
        Ok(())
    }
}

/// Inserts a kernel, and moves the body of `launch` into it.
fn make_kernel(
    launch: gpu::Launch,
    name: &str,
    constants: &[Value],
    arguments: &[Value],
    rw: &mut Rewriter,
) -> gpu::Func {
    let (workgroup, private) = (launch.workgroup_attributions(rw), launch.private_attributions(rw));
    let outer = [arguments, workgroup, private].concat();
    let [inputs, workgroup, private] = [arguments, workgroup, private].map(|values| rw.types_of(values));
    let kernel = gpu::Func::kernel(rw, name, &inputs, &workgroup, &private);
    let (grid, block) = (known_sizes(launch.grid(rw), rw), known_sizes(launch.threads(rw), rw));
    kernel.set_known_grid_size(rw, grid.as_deref());
    kernel.set_known_block_size(rw, block.as_deref());
    for name in [crate::NO_ALIAS, crate::MIN_BLOCKS, crate::MAX_THREADS] {
        launch.attr(rw, name).into_iter().for_each(|value| kernel.set_attr(rw, name, value));
    }

    let (body, entry) = (launch.body(rw), kernel.body(rw).block(rw));
    rw.set_point(Point::End(entry));
    let mut mapping = Mapping::new();
    mapping.insert_all(&outer, entry.args(rw));
    for constant in constants.iter().filter_map(|value| value.def_op(rw)).collect::<Vec<_>>() {
        rw.clone_op(constant, &mut mapping);
    }
    for position in 0..launch.index_count(rw) {
        let index = body.args(rw)[position];
        if index.is_used(rw) {
            mapping.insert(index, launch_index(position, block.as_deref(), rw));
        }
    }
    for op in body.walk(rw).collect::<Vec<_>>() {
        let operands = mapping.get_all(op.operands(rw));
        op.set_operands(rw, &operands);
        if op.is::<gpu::Terminator>(rw) {
            rw.at(Point::Before(op), |rw| gpu::Return::build(rw, &[]));
            rw.erase(op);
        }
    }
    rw.splice_block(body.block(rw), &[]);
    kernel.body(rw).take_blocks(rw, body);
    kernel
}

fn known_sizes(sizes: [Value; 3], ir: &Ir) -> Option<Vec<i64>> {
    sizes.iter().map(|size| size.constant_int(ir).filter(|size| (1..=i32::MAX.into()).contains(size))).collect()
}

/// What the argument at `position` of a launch's body is in a kernel.
fn launch_index(position: usize, known_block: Option<&[i64]>, rw: &mut Rewriter) -> Value {
    let axis = [Dimension::X, Dimension::Y, Dimension::Z][position % 3];
    match (position / 3, known_block) {
        (0, _) => gpu::BlockId::emit(rw, axis),
        (1, _) => gpu::ThreadId::emit(rw, axis),
        (2, _) => gpu::GridDim::emit(rw, axis),
        (3, Some(sizes)) => arith::index(rw, sizes[position % 3]),
        (3, None) => gpu::BlockDim::emit(rw, axis),
        (4, _) => gpu::ClusterId::emit(rw, axis),
        _ => gpu::ClusterDim::emit(rw, axis),
    }
}
