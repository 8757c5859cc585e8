//! Optimises loop nests for the processor that runs the host's code.
//!
//! | Module | Gives |
//! | --- | --- |
//! | `regions` | the neighbouring nests that are optimised together |
//! | `group`, `arrange` | their loops: distributed, interchanged and fused |
//! | `contraction`, `packing`, `tiles`, `blocking` | micro-kernels; skewed tiles; blocked solves and factorisations |
//! | `expansion` | copies of temporaries that would keep loops in a poor order |
//! | `tasks`, `vectorise` | threads; vectors, jammed rows and registers |
//! | `tree`, `emit` | the result, and its IR |

mod arrange;
mod blocking;
mod contraction;
mod emit;
mod expansion;
mod group;
mod packing;
mod processor;
mod regions;
mod tasks;
mod tiles;
mod tree;
mod vectorise;

use terrace_base::{builtin, func};
use terrace_core::prelude::*;

use crate::model::{ArrayId, Model, Origin};
use processor::Processor;
use regions::Optimiser;

const THREAD_COUNT: &str = "omp_get_max_threads";
/// Fewer ops than this are done before the tests for overlap would be.
const LEAST_WORK: i64 = 1 << 12;
/// Some microseconds of vector code, which is what waking a thread costs the one that does it.
const TASK_WORK: i64 = 1 << 18;

/// Fuses, interchanges, tiles, threads and vectorises loop nests for a CPU.
///
/// Threads are `omp.parallel` around one `omp.wsloop`. Where arrays may overlap, the nests as they were stay as the
/// other branch of a test. Each loop gets a remark that says what became of it.
#[pass("affine-to-cpu", on = builtin::Module)]
pub struct AffineToCpu {
    /// The size of a vector register: 16, 32 or 64.
    #[option(default = 32)]
    pub vector_bytes: i64,
    /// How many vector registers there are.
    #[option(default = 16)]
    pub vector_registers: i64,
    /// Whether masked loads and stores are as fast as whole ones.
    pub masks: bool,
    /// The first-level data cache.
    #[option(default = 32768)]
    pub l1_bytes: i64,
    /// The second-level cache of one core.
    #[option(default = 524288)]
    pub l2_bytes: i64,
    /// Optimise, and share among threads, however little work there is.
    pub always: bool,
    /// Also optimise the nests that stand beside a launch, for when the GPU would not pay.
    pub fallbacks: bool,
    /// isl's budget for each step on a nest. 0 is no limit.
    #[option(default = 5_000_000)]
    pub max_operations: u64,
}

impl AffineToCpu {
    fn processor(&self) -> Result<Processor, &'static str> {
        let Self { vector_bytes, vector_registers, masks: has_masks, l1_bytes, l2_bytes, .. } = *self;
        if ![16, 32, 64].contains(&vector_bytes) || !(8..=64).contains(&vector_registers) {
            return Err("there must be 8 to 64 vector registers, of 16, 32 or 64 bytes");
        }
        if ![l1_bytes, l2_bytes].iter().all(|bytes| (64..=1 << 30).contains(bytes)) {
            return Err("a cache must have between 64 bytes and 1 GiB");
        }
        let (least_work, task_work) = if self.always { (0, 16) } else { (LEAST_WORK, TASK_WORK) };
        Ok(Processor { vector_bytes, vector_registers, has_masks, l1_bytes, l2_bytes, least_work, task_work })
    }
}

impl Run for AffineToCpu {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        let processor =
            self.processor().map_err(|problem| Diagnostic::error(Loc::UNKNOWN, format!("affine-to-cpu: {problem}")))?;
        let functions: Vec<_> = module.body(cx).ops(cx).filter(|op| op.is::<func::Func>(cx)).collect();
        let declared = module.find_symbol(cx, THREAD_COUNT);
        let thread_count = match declared {
            Some(symbol) => symbol.cast::<func::Func>(cx).filter(|function| {
                let FunctionType { inputs, results } = function.signature(cx);
                function.callable_region(cx).is_none() && inputs.is_empty() && results[..] == [Type::I32]
            }),
            None => {
                let end = Point::End(module.body(cx).block(cx));
                Some(Rewriter::new(cx).at(end, |rw| func::Func::declare(rw, THREAD_COUNT, &[], &[Type::I32])))
            }
        };
        for &function in &functions {
            let mut optimiser = Optimiser::new(cx, processor, self.max_operations, thread_count);
            optimiser.takes_fallbacks = self.fallbacks;
            optimiser.run(function);
        }
        let asks = |op: Op| op.cast::<func::Call>(cx).is_some_and(|call| call.callee(cx) == THREAD_COUNT);
        if let Some(unused) = thread_count.filter(|_| declared.is_none() && !module.walk(cx).any(asks)) {
            cx.erase(*unused);
        }
        Ok(())
    }
}

/// Whether neighbours in the last subscript are neighbours in memory, and a vector of them is laid out as they are.
fn has_dense_rows(model: &Model, array: ArrayId, ir: &Ir) -> bool {
    let array = &model.arrays[array];
    array.element != Type::I1
        && match array.origin {
            Origin::Memref { memref, .. } => {
                let layout = memref.ty(ir).as_memref(ir).and_then(|ty| ty.strided(ir));
                layout.is_some_and(|layout| layout.strides.last() == Some(&1))
            }
            Origin::Flat { .. } => true,
            Origin::Temporary { .. } => !array.is_scalar(),
        }
}
