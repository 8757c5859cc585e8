//! Turns each parallel loop into a function of one iteration, which the run-time library calls from its threads.

use terrace_base::{arith, func};
use terrace_core::prelude::*;
use terrace_omp as omp;

/// Replaces each `omp.parallel` that is just one shared loop by a call of a new function, and returns the functions'
/// names. The first parameter of each is the number of an iteration, where the call passes how many there are:
/// [`Module::call_in_parallel`](crate::llvm::Module::call_in_parallel) makes up the difference.
pub fn outline(module: Op, ir: &mut Ir) -> Vec<String> {
    let (mut symbols, mut names) = (SymbolTables::new(), Vec::new());
    for op in module.post_order(ir) {
        let Some(nest) = shared_loop(op, ir) else { continue };
        let &[first, end, step] = nest.operands(ir) else { continue };
        let (body, rw) = (nest.region(ir, 0).block(ir), &mut Rewriter::before(ir, op));
        let span = arith::SubI::emit(rw, end, first);
        let count = arith::CeilDivSI::emit(rw, span, step);
        let (constants, captures): (Vec<_>, Vec<_>) =
            op.captures(rw).into_iter().partition(|value| value.constant(rw).is_some());
        let (arguments, name) =
            ([&[count], &captures[..]].concat(), symbols.fresh_name(rw, module, "terrace.iteration"));

        let inputs = rw.types_of(&arguments);
        let function = rw.at(Point::End(module.region(rw, 0).block(rw)), |rw| {
            func::Func::with_body(rw, &name, &inputs, |rw, parameters| {
                let mut mapping = Mapping::new();
                mapping.insert_all(&captures, &parameters[1..]);
                for constant in constants.iter().filter_map(|value| value.def_op(rw)).collect::<Vec<_>>() {
                    rw.clone_op(constant, &mut mapping);
                }
                let offset = arith::MulI::emit(rw, parameters[0], mapping.get(step));
                mapping.insert(body.arg(rw, 0), arith::AddI::emit(rw, mapping.get(first), offset));
                body.body_ops(rw)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|inner| _ = rw.clone_op(inner, &mut mapping));
                Vec::new()
            })
        });
        function.set_sym_visibility(rw, Some("private"));
        symbols.add(rw, *function);
        func::Call::to(rw, function, &arguments);
        rw.erase(op);
        names.push(name);
    }
    names
}

/// The loop of `omp.parallel { omp.wsloop { omp.loop_nest } }`, if that is all there is to `op`.
fn shared_loop(op: Op, ir: &Ir) -> Option<omp::LoopNest> {
    let only_op = |outer: Op| {
        let mut inside = outer.region(ir, 0).ops(ir).filter(|inner| !inner.is::<omp::Terminator>(ir));
        inside.next().filter(|_| inside.next().is_none() && outer.operands(ir).is_empty())
    };
    let nest =
        only_op(*only_op(*op.cast::<omp::Parallel>(ir)?)?.cast::<omp::Wsloop>(ir)?)?.cast::<omp::LoopNest>(ir)?;
    let is_plain = !nest.inclusive(ir) && nest.blocks(ir).count() == 1 && nest.operand(ir, 0).ty(ir) == Type::INDEX;
    is_plain.then_some(nest)
}
