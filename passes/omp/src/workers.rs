//! Independent loops, just as they are written, on the threads of the device or of the host.
//!
//! Each worker has its own partial result of a reduction, and these are combined in a fixed order, so runs repeat.

use terrace_base::{arith, memref, scf, vector};
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_offload::{INDEPENDENT, OnDevice};
use terrace_omp::{self as omp, DeclareReduction};

use crate::loops::{folded, part, trips};
use crate::{calls, copies, scalars};

const THREADS_IN_A_BLOCK: i64 = 256;
/// Enough to fill any GPU many times over. Each thread loops over what is left.
const MOST_BLOCKS: i64 = 1 << 16;
const MOST_BLOCKS_WITH_REDUCTIONS: i64 = 1024;
/// Enough for the host's threads to even out their loads.
const MOST_CHUNKS: i64 = 512;

/// The marked loops in `root` that lie in no other, leaving out those that cannot `run` in parallel.
pub fn outermost_loops(root: Op, ir: &Ir, mut runs: impl FnMut(Op) -> bool) -> Vec<scf::For> {
    let (mut walk, mut loops) = (root.region(ir, 0).walk(ir), Vec::new());
    while let Some(op) = walk.next() {
        let marked = op
            .cast::<scf::For>(ir)
            .filter(|_| op.attr(ir, INDEPENDENT).is_some() && op.results(ir).is_empty() && runs(op));
        if marked.is_some() || op.is::<OnDevice>(ir) {
            walk.skip_regions();
        }
        loops.extend(marked);
    }
    loops
}

pub fn run_on_host_threads(function: Op, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    // Lines that are printed should stay whole.
    let is_serial = |op: Op| terrace_gpu_passes::uses_device(op, ir) || op.is::<vector::Print>(ir);
    let loops =
        outermost_loops(function, ir, |op| calls::find_reached(op, ir, symbols, |inner, _| is_serial(inner)).is_none());
    for outer in loops {
        let rw = &mut Rewriter::before(ir, outer);
        let work = Work::new(outer, 1, rw, symbols);
        let [zero, one, most] = [0, 1, MOST_CHUNKS].map(|number| arith::index(rw, number));
        let chunks = folded!(rw, MinSI(work.total, most));
        let partials = work.allocate_partials(chunks, rw);
        omp::Parallel::with_body(rw, None, None, |rw| {
            omp::Wsloop::around(rw, false, |rw| {
                omp::LoopNest::with_body(rw, [&[zero], &[chunks], &[one]], |rw, chunk| {
                    let [first, end] = part(rw, [zero, work.total], chunk[0], chunks);
                    work.run_share([first, end, one], chunk[0], &partials, rw);
                });
            });
        });
        work.finish(&partials, chunks, rw);
    }
    Ok(())
}

/// Inserts a launch with one axis. `body` gets the number of the thread in the grid.
pub fn launch(rw: &mut Rewriter, blocks: Value, threads: i64, body: impl FnOnce(&mut Rewriter, Value)) -> gpu::Launch {
    let [one, threads] = [1, threads].map(|number| arith::index(rw, number));
    gpu::Launch::with_body(rw, [blocks, one, one], [threads, one, one], None, &[], &[], |rw, launch| {
        let first = arith::MulI::emit(rw, launch.block_ids(rw)[0], threads);
        let thread = arith::AddI::emit(rw, first, launch.thread_ids(rw)[0]);
        body(rw, thread);
    })
}

pub fn run_on_device_threads(outer: scf::For, ir: &mut Ir, symbols: &mut SymbolTables) {
    let (depth, rw) =
        (outer.attr(ir, INDEPENDENT).and_then(|depth| depth.as_int(ir)).unwrap_or(1), &mut Rewriter::before(ir, outer));
    let work = Work::new(outer, depth, rw, symbols);
    let most = if work.reductions.is_empty() { MOST_BLOCKS } else { MOST_BLOCKS_WITH_REDUCTIONS };
    let [one, width, most] = [1, THREADS_IN_A_BLOCK, most].map(|number| arith::index(rw, number));
    let blocks = folded!(rw, MaxSI(folded!(rw, MinSI(folded!(rw, CeilDivSI(work.total, width)), most)), one));
    let threads = folded!(rw, MulI(blocks, width));
    let partials = work.allocate_partials(threads, rw);
    launch(rw, blocks, THREADS_IN_A_BLOCK, |rw, thread| {
        work.run_share([thread, work.total, threads], thread, &partials, rw)
    });
    if !partials.is_empty() {
        launch(rw, one, THREADS_IN_A_BLOCK, |rw, thread| {
            for (&(_, recipe), &all) in work.reductions.iter().zip(&partials) {
                let (own, next) = (memref::load(rw, all, &[thread]), arith::AddI::emit(rw, thread, width));
                let total = fold(recipe, own, all, [next, threads, width], rw);
                memref::store(rw, total, all, &[thread]);
            }
        });
    }
    work.finish(&partials, width, rw);
}

/// Combines `start` with a range of `partials`.
fn fold(
    recipe: DeclareReduction,
    start: Value,
    partials: Value,
    [first, end, step]: [Value; 3],
    rw: &mut Rewriter,
) -> Value {
    let each = scf::For::with_body(rw, first, end, step, &[start], |rw, index, total| {
        let next = memref::load(rw, partials, &[index]);
        vec![copies::combine(recipe, total[0], next, rw)]
    });
    each.result(rw, 0)
}

struct Work {
    /// The loops that are shared out as one, each with its number of trips.
    loops: Vec<(scf::For, Value)>,
    total: Value,
    reductions: Vec<(Value, DeclareReduction)>,
}

impl Work {
    fn new(outer: scf::For, depth: i64, rw: &mut Rewriter, symbols: &mut SymbolTables) -> Work {
        let range = |op: scf::For, ir: &Ir| [op.lower_bound(ir), op.upper_bound(ir), op.step(ir)];
        let only_inner = |op: &scf::For| {
            let inner = op.body(rw).block(rw).first(rw)?.cast::<scf::For>(rw)?;
            let is_perfect = inner.next(rw) == op.body(rw).block(rw).last(rw) && inner.results(rw).is_empty();
            (is_perfect && !range(inner, rw).iter().any(|bound| bound.is_defined_inside(rw, *outer))).then_some(inner)
        };
        let nest: Vec<_> = std::iter::successors(Some(outer), only_inner).take(depth.max(1) as usize).collect();
        let loops: Vec<_> = nest.into_iter().map(|op| (op, trips(rw, range(op, rw)))).collect();
        let total = loops[1..].iter().fold(loops[0].1, |total, &(_, trips)| folded!(rw, MulI(total, trips)));
        let mut reductions = Vec::new();
        for store in outer
            .find_all::<memref::Store>(rw)
            .into_iter()
            .filter(|store| !store.memref(rw).is_defined_inside(rw, *outer))
        {
            let recipe = store.attr(rw, copies::REDUCTION).and_then(|name| symbols.resolve(rw, *store, name)?.cast(rw));
            reductions.extend(recipe.map(|recipe| (store.memref(rw), recipe)).filter(|new| !reductions.contains(new)));
        }
        Work { loops, total, reductions }
    }

    fn allocate_partials(&self, workers: Value, rw: &mut Rewriter) -> Vec<Value> {
        let allocate = |&(_, recipe): &(Value, DeclareReduction)| {
            let ty = Type::memref(rw, &[DYNAMIC], recipe.value_type(rw));
            memref::Alloc::emit(rw, ty, &[workers])
        };
        self.reductions.iter().map(allocate).collect()
    }

    /// Moves the body here, into a loop over a range of its iterations, which count from zero.
    fn run_share(&self, [first, end, step]: [Value; 3], worker: Value, partials: &[Value], rw: &mut Rewriter) {
        let start = |&(variable, recipe): &(Value, DeclareReduction)| {
            let neutral = copies::neutral(recipe, rw);
            let own = scalars::variable_with(rw, neutral);
            rw.replace_uses_if(variable, own, |ir, used| {
                self.loops[0].0.contains(ir, used.op) && copies::is_tagged(used.op, recipe, ir)
            });
            own
        };
        let own: Vec<_> = self.reductions.iter().map(start).collect();
        scf::For::with_body(rw, first, end, step, &[], |rw, mut rest, _| {
            for (depth, &(op, trips)) in self.loops.iter().enumerate().rev() {
                let count = if depth == 0 { rest } else { arith::RemUI::emit(rw, rest, trips) };
                rest = if depth == 0 { rest } else { arith::DivUI::emit(rw, rest, trips) };
                let (old, new) = (
                    op.induction_var(rw),
                    folded!(rw, AddI(op.lower_bound(rw), folded!(rw, MulI(count, op.step(rw))))),
                );
                rw.replace_uses(old, new);
            }
            rw.inline_block(self.loops[self.loops.len() - 1].0.body(rw).block(rw), &[]);
            Vec::new()
        });
        for (own, &all) in own.into_iter().zip(partials) {
            let result = memref::load(rw, own, &[]);
            memref::store(rw, result, all, &[worker]);
        }
    }

    /// Combines the first `count` partial results with their variables, and erases the loop.
    fn finish(&self, partials: &[Value], count: Value, rw: &mut Rewriter) {
        let [zero, one] = [0, 1].map(|number| arith::index(rw, number));
        for (&(variable, recipe), &all) in self.reductions.iter().zip(partials) {
            let old = memref::load(rw, variable, &[]);
            let total = fold(recipe, old, all, [zero, count, one], rw);
            memref::store(rw, total, variable, &[]);
        }
        partials.iter().for_each(|&all| _ = memref::Dealloc::build(rw, all));
        rw.erase(self.loops[0].0);
    }
}
