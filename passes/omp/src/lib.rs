//! From OpenMP to ordinary loops, kernels and transfers.
//!
//! | Step | Module | Gives |
//! | --- | --- | --- |
//! | List what each target region uses | `captures` | upstream's form |
//! | Decide who runs each loop | `teams`, `loops`, `fission` | `scf.for`, marked where iterations are independent |
//! | Join regions, and take in time loops | `merge` | fewer and larger regions |
//! | Move the data | `regions`, `data` | `offload` ops around an `offload.on_device` |
//! | Run what `affine-to-gpu` has left | `workers`, `kernels` | launches, or the host's threads |

mod atomics;
mod calls;
mod captures;
mod copies;
mod data;
mod fission;
mod kernels;
mod loops;
mod merge;
mod regions;
mod scalars;
mod teams;
mod workers;

pub use captures::MapCaptures;
pub use kernels::ToKernels;

use terrace_base::{arith, builtin, ensure, func, scf};
use terrace_core::prelude::*;
use terrace_omp as omp;

/// Adds all passes of this crate.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<MapCaptures>().add_pass::<Lower>().add_pass::<ToKernels>();
}

/// Lowers target regions to `offload` ops and loops, and other constructs to loops and plain `omp.wsloop`s.
///
/// It follows `omp-map-captures`. `affine-to-gpu` can then take the loops in target regions, and `omp-to-kernels` must
/// follow that.
#[pass("omp-lower", on = builtin::Module)]
pub struct Lower {
    /// Run target regions on the host, in its memory.
    pub host: bool,
}

impl Run for Lower {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let (module, symbols) = (*module, &mut SymbolTables::new());
        let functions: Vec<_> =
            module.region(cx, 0).ops(cx).filter(|&op| !is_recipe(op, cx) && has_constructs(op, cx)).collect();
        if let Some(stray) = functions.iter().find(|op| !op.is::<func::Func>(cx)) {
            return Err(stray.error(cx, "cannot be lowered: OpenMP constructs must be in the module's own functions"));
        }
        for target in module.find_all::<omp::Target>(cx) {
            let is_explicit = target.captures(cx).is_empty() && !target.defaultmap_tofrom_scalar(cx);
            ensure!(target, cx, is_explicit, "must have its captures listed first, by omp-map-captures");
        }
        for &function in &functions {
            calls::inline_in_constructs(function, cx, symbols)?;
        }
        for function in functions {
            teams::prepare(function, cx)?;
            if !self.host {
                regions::keep_on_host(function, cx);
            }
            for target in function.find_all::<omp::Target>(cx) {
                regions::choose_sides(target, self.host, cx, symbols)?;
            }
            scalars::forward(function, cx);
            merge::merge(function, cx);
            data::lower(function, self.host, cx)?;
            teams::lower(function, cx, symbols)?;
            scalars::forward(function, cx);
            workers::run_on_host_threads(function, cx, symbols)?;
        }
        if module.find_all::<terrace_offload::OnDevice>(cx).is_empty() {
            erase_recipes(module, cx);
        }
        Ok(())
    }
}

fn is_construct(op: Op, ir: &Ir) -> bool {
    op.dialect_name(ir) == omp::DIALECT.name
}

fn has_constructs(op: Op, ir: &Ir) -> bool {
    op.walk(ir).any(|inner| is_construct(inner, ir))
}

fn is_recipe(op: Op, ir: &Ir) -> bool {
    op.is::<omp::Private>(ir) || op.is::<omp::DeclareReduction>(ir)
}

fn erase_recipes(module: Op, ir: &mut Ir) {
    for op in module.walk(ir).collect::<Vec<_>>() {
        if is_recipe(op, ir) {
            ir.erase(op);
        } else if !op.is_erased(ir) && op.attr_dict(ir).is_some() {
            [copies::REDUCTION, terrace_offload::INDEPENDENT].into_iter().for_each(|name| op.remove_attr(ir, name));
        }
    }
}

fn as_index(rw: &mut Rewriter, value: Value) -> Value {
    if value.ty(rw) == Type::INDEX {
        return value;
    }
    let cast = arith::IndexCast::build(rw, value, Type::INDEX);
    rw.folded(cast)
}

/// Leaves `region` with one block. If it has several, they go into an `scf.execute_region`.
fn single_block(region: Region, ir: &mut Ir) -> Block {
    let (entry, owner) = (region.block(ir), region.parent(ir));
    let exits: Vec<_> = region
        .blocks(ir)
        .iter()
        .filter_map(|block| block.last(ir))
        .filter(|last| last.has(ir, Traits::ReturnLike))
        .collect();
    let Some(&exit) = exits.first().filter(|_| region.blocks(ir).len() > 1) else { return entry };
    let rw = &mut Rewriter::new(ir);
    rw.loc = owner.loc(rw);
    let types = exit.operand_types(rw);
    let inner = scf::ExecuteRegion::build(rw, &types, false);
    inner.body(rw).take_blocks(rw, region);
    let arg_types = entry.arg_types(rw);
    let block = rw.start_block(region, &arg_types);
    for index in (0..arg_types.len()).rev() {
        let (old, new) = (entry.arg(rw, index), block.arg(rw, index));
        rw.replace_uses(old, new);
        entry.remove_arg(rw, index);
    }
    rw.insert(inner);
    let results = inner.results(rw).to_vec();
    let last = rw.new_op_like(exit, &results, &[]);
    rw.insert(last);
    for exit in exits {
        let values = exit.operands(rw).to_vec();
        rw.at(Point::Before(exit), |rw| scf::Yield::build(rw, &values));
        rw.erase(exit);
    }
    block
}

/// Inserts a copy of the ops of `region`, with these arguments, and returns what it yields.
fn expand(region: Region, args: &[Value], rw: &mut Rewriter) -> Vec<Value> {
    if region.is_empty(rw) {
        return Vec::new();
    }
    let (block, mut mapping) = (single_block(region, rw), Mapping::new());
    mapping.insert_all(block.args(rw), args);
    for op in block.body_ops(rw).collect::<Vec<_>>() {
        rw.clone_op(op, &mut mapping);
    }
    block.terminator(rw).map(|last| mapping.get_all(last.operands(rw))).unwrap_or_default()
}

/// Inserts a conditional with two branches, each of which `branch` fills and gives the results of.
fn either(
    rw: &mut Rewriter,
    condition: Value,
    types: &[Type],
    mut branch: impl FnMut(&mut Rewriter, bool) -> Vec<Value>,
) -> scf::If {
    let op = scf::If::build(rw, condition, types);
    for (region, holds) in [(op.then_region(rw), true), (op.else_region(rw), false)] {
        rw.fill(region, &[], |rw, _| {
            let results = branch(rw, holds);
            scf::Yield::build(rw, &results);
        });
    }
    op
}

/// The place before the terminator of `block`, or its end if it has none.
fn end_of(block: Block, ir: &Ir) -> Point {
    block.terminator(ir).map_or(Point::End(block), Point::Before)
}
