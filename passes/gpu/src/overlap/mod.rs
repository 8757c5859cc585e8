//! Transfers that hide their latency, and data that stays on the device.

pub(crate) mod effects;
mod issues;
pub(crate) mod waits;

use rustc_hash::FxHashSet;
use terrace_base::memref::aliasing::{Root, final_uses, may_be_written, may_write, passes_on};
use terrace_base::{builtin, func, memref, scf};
use terrace_core::prelude::*;
use terrace_gpu as gpu;
use terrace_offload::{self as offload, Access, Mode};

use effects::{Effects, Place, can_name};
use issues::Hoister;
use waits::Waits;

/// Splits each transfer into an issue and a wait, and moves them apart. Kernels must be outlined.
///
/// Mapped data stays on the device, across loops and calls, until the host needs it; a buffer that dies first is never
/// copied back. A function that the module itself calls gets a private twin, `NAME.inner`, that does not wait at its end.
#[pass("split-transfers", on = builtin::Module)]
pub struct SplitTransfers {
    /// Wait before all host accesses, as managed memory needs, even where no transfer could gain.
    pub always: bool,
}

impl Run for SplitTransfers {
    fn run(&self, module: builtin::Module, cx: &mut PassCx) -> Result<()> {
        if !can_follow_memory(*module, cx) {
            return Ok(());
        }
        let inner = separate_inner_calls(*module, cx);
        let (effects, symbols) = (Effects::new(*module, cx), &mut SymbolTables::new());
        for function in
            crate::host_functions(*module, cx).into_iter().filter(|&function| effects.is_device_function(*function))
        {
            let is_inner = inner.contains(&function);
            if !is_inner && !self.always && !may_gain(function, &effects, cx) {
                continue;
            }
            let (transfers, mut hoister) = (make_async(function, symbols, cx), Hoister::new(&effects));
            transfers.into_iter().for_each(|op| hoister.hoist_transfer(op, cx));
            Waits::place(function, is_inner, &effects, cx);
            issue_write_backs(function, &effects, cx);
            terrace_transforms::eliminate_common_subexpressions(cx, *function);
            terrace_transforms::erase_dead_code(cx, *function);
        }
        Ok(())
    }
}

/// Whether all that reaches host memory does so through a memref in plain sight, and no transfer is split by hand.
pub(crate) fn can_follow_memory(module: Op, ir: &Ir) -> bool {
    let holds_memrefs = |value: &Value| value.ty(ir).element(ir).is_some_and(|element| AnyMemRef::accepts(element, ir));
    let is_split = |op: Op| {
        op.dialect_name(ir) == "offload" && (op.attr(ir, "async").is_some() || Mode::of(op, ir).contains(Mode::ASYNC))
    };
    !module.walk(ir).any(|op| {
        op.is::<gpu::HostRegister>(ir)
            || op.is::<gpu::Launch>(ir)
            || is_split(op)
            || op.operands(ir).iter().any(holds_memrefs)
    })
}

/// Moves the body of each device function that the module calls into a private one, which the calls then go to, and
/// returns those. Other callers expect complete results, and reach the body through the old name.
fn separate_inner_calls(module: Op, ir: &mut Ir) -> FxHashSet<func::Func> {
    let (effects, mut symbols) = (Effects::new(module, ir), SymbolTables::new());
    let calls = crate::host_functions(module, ir).into_iter().flat_map(|function| function.find_all::<func::Call>(ir));
    let calls: Vec<_> = calls
        .filter(|call| effects.is_device_call(**call, ir))
        .filter_map(|call| Some((call, effects.callee(*call, ir)?)))
        .collect();
    let mut twins = indexmap::IndexMap::new();
    for (call, outer) in calls {
        let twin: func::Func = *twins.entry(outer).or_insert_with(|| {
            let (outer, rw) = (func::Func::from_op(outer), &mut Rewriter::before(ir, outer));
            let (name, signature) =
                (symbols.fresh_name(rw, module, &format!("{}.inner", outer.sym_name(rw))), outer.signature(rw).clone());
            let twin = func::Func::declare(rw, &name, &signature.inputs, &signature.results);
            symbols.add(rw, *twin);
            let (from, to) = (outer.body(rw), twin.body(rw));
            to.take_blocks(rw, from);
            rw.fill(outer.body(rw), &signature.inputs, |rw, args| {
                let results = func::Call::to(rw, twin, args).results(rw).to_vec();
                func::Return::build(rw, &results);
            });
            twin
        });
        let name = twin.sym_name(ir).to_owned();
        call.set_callee(ir, &name);
    }
    twins.into_values().collect()
}

/// False for a function that is one region, with no work for the host but that region's own fallback.
fn may_gain(function: func::Func, effects: &Effects, ir: &Ir) -> bool {
    let (maps, body) = (function.find_all::<offload::Map>(ir), function.body(ir));
    let is_other_transfer = |op: Op| Mode::of(op, ir) != Mode::NONE || effects.is_device_call(op, ir);
    let is_in_branch = |map: &offload::Map| map.ancestors(ir).all(|op| op.is::<scf::If>(ir) || op == *function);
    let is_one_region = maps.iter().all(|map| is_in_branch(map) && map.block(ir) == maps[0].block(ir))
        && function
            .find_all::<offload::Unmap>(ir)
            .first()
            .is_none_or(|unmap| maps.iter().all(|map| map.block(ir) == unmap.block(ir) && map.is_before(ir, **unmap)));
    function.walk(ir).any(is_other_transfer)
        || !maps.is_empty()
            && (!is_one_region
                || body.blocks(ir).len() > 1
                || body.ops(ir).any(|op| !op.contains(ir, *maps[0]) && effects.is_host_work(op, ir)))
}

/// Marks the transfers that may be left in flight, and returns the ops that issue them.
fn make_async(function: func::Func, symbols: &mut SymbolTables, ir: &mut Ir) -> Vec<Op> {
    let mut transfers = Vec::new();
    for op in function.walk(ir).filter(|op| op.dialect_name(ir) == "offload").collect::<Vec<_>>() {
        if op.attr(ir, "mode").is_some() {
            op.set_attr(ir, "mode", (Mode::of(op, ir) | Mode::ASYNC).attr(ir));
            transfers.push(op);
        } else if let Some(map) = op.cast::<offload::Map>(ir)
            && let Some(unmap) = lossless_unmap(map, symbols, ir)
        {
            map.set_is_async(ir, true);
            unmap.set_is_async(ir, true);
            transfers.push(op);
        }
    }
    transfers
}

/// The op that ends `map`, if the device's copy then holds what the host's buffer should, or nothing reads that again.
fn lossless_unmap(map: offload::Map, symbols: &mut SymbolTables, ir: &Ir) -> Option<offload::Unmap> {
    let (ends, uses): (Vec<_>, Vec<_>) =
        final_uses(map.result(ir), ir).into_iter().partition(|used| used.op.is::<offload::Unmap>(ir));
    let &[Use { op: unmap, index: 0 }] = &ends[..] else { return None };
    let unmap = offload::Unmap::from_op(unmap);
    let mut writes = |used: Use| match used.op.cast::<gpu::LaunchFunc>(ir) {
        Some(launch) => symbols.resolve(ir, used.op, launch.kernel(ir)).is_none_or(|kernel| {
            may_be_written(
                kernel.region(ir, 0).args(ir)[used.index - launch.range(ir, gpu::LaunchFunc::ARGS).start],
                ir,
            )
        }),
        None => may_write(used, ir),
    };
    let is_paired = unmap.block(ir) == map.block(ir)
        && unmap.operands(ir)[..4] == [map.result(ir), map.source(ir), map.first(ir), map.end(ir)];
    let copies_back = unmap.copy(ir).constant_int(ir).is_some_and(|copy| copy != 0);
    (is_paired
        && can_name(map.source(ir), ir)
        && (copies_back || !uses.into_iter().any(&mut writes) || is_last_use(unmap, ir)))
    .then_some(unmap)
}

/// Whether the buffer of `unmap` is only freed afterwards.
fn is_last_use(unmap: offload::Unmap, ir: &Ir) -> bool {
    let Root::Allocation(buffer) = Root::of(unmap.target(ir), ir) else { return false };
    let Some((block, last)) = buffer.block(ir).and_then(|block| Some((block, unmap.ancestor_in(ir, block)?))) else {
        return false;
    };
    let runs_once = std::iter::successors(Some(*unmap), |op| op.parent(ir).filter(|_| *op != last))
        .skip(1)
        .all(|op| op.is::<scf::If>(ir));
    let is_over = |op: Op| match op.ancestor_in(ir, block) {
        Some(top) if top == last => op
            .ancestor_in(ir, Point::Before(*unmap).resolve(ir).0)
            .map_or(unmap.parent(ir) == Some(last), |own| !unmap.is_before(ir, own)),
        top => top.is_some_and(|top| top.is_before(ir, last)),
    };
    let is_harmless = |op: Op| {
        op.is::<memref::Dealloc>(ir)
            || op.is::<memref::Dim>(ir)
            || is_over(op) && (op.is::<offload::Map>(ir) || !passes_on(op, ir))
    };
    runs_once && final_uses(buffer, ir).iter().all(|used| is_harmless(used.op))
}

/// Starts each copy back that a wait would make before the host work in front of that wait.
fn issue_write_backs(function: func::Func, effects: &Effects, ir: &mut Ir) {
    let (mut hoister, dominance) = (Hoister::new(effects), Dominance::default());
    let buffers = effects
        .held(*function, ir)
        .into_iter()
        .filter_map(|place| if let Place::Buffer(buffer) = place { Some(buffer) } else { None });
    let outliving: Vec<_> = buffers
        .filter(|&buffer| can_name(buffer, ir) && !matches!(Root::of(buffer, ir), Root::Allocation(_)))
        .collect();
    let mut wanted = Vec::new();
    for op in function.walk(ir) {
        if let Some(wait) = op.cast::<offload::Wait>(ir).filter(|wait| wait.access(ir) != Access::Discard) {
            wanted.push((op, wait.data(ir)));
        } else if op.is::<offload::WaitAll>(ir) {
            wanted.extend(
                outliving
                    .iter()
                    .filter(|&&buffer| dominance.value_dominates(ir, buffer, op))
                    .map(|&buffer| (op, buffer)),
            );
        }
    }
    for (wait, data) in wanted {
        let hint = offload::WriteBack::build(&mut Rewriter::before(ir, wait), data);
        hoister.hoist_hint(*hint, ir);
    }
}
