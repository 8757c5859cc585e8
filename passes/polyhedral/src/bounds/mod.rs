//! A test, from a function's arguments alone, of whether its accesses stay within their arrays.
//!
//! It takes constant time, and never fails for a call that stays in bounds. So it leaves out each access of which the
//! subscript, or whether it happens, is not an affine function of the arguments.

mod probes;
mod walk;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::{arith, func};
use terrace_core::prelude::*;
use terrace_omp::{self as omp, clauses};

use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::{self, Var};
use crate::model::{Model, Parameter};
use probes::Probe;
use walk::Walker;

/// isl's budget for each op of the function's body.
const MOST_OPERATIONS: u64 = 5_000_000;

pub struct Bounds {
    function: func::Func,
    /// The ops that need only the arguments, in order.
    known_ops: Vec<Op>,
    parameters: FxHashMap<Var, Parameter>,
    probes: Vec<Probe>,
    /// The ops whose accesses the test leaves out, and that may leave their arrays.
    pub trusted: Vec<Op>,
}

/// One subscript of an access.
#[derive(Clone, Copy)]
pub struct Subscript {
    pub op: Op,
    pub memref: Value,
    pub dim: usize,
}

impl Bounds {
    /// `function` is a copy that is only kept for [`emit`](Self::emit): this changes it. Calls are not followed.
    pub fn of(ir: &mut Ir, function: func::Func) -> Bounds {
        look_through_targets(ir, *function);
        let (ir, body) = (&*ir, function.body(ir));
        let (mut known, mut known_ops) = (FxHashSet::from_iter(body.args(ir).iter().copied()), Vec::new());
        for op in function.walk(ir).filter(|&op| is_arithmetic(op, ir)) {
            if op.operands(ir).iter().all(|operand| known.contains(operand)) {
                known.extend(op.results(ir));
                known_ops.push(op);
            }
        }
        let (mut model, mut probes, mut trusted) = (Model::default(), Vec::new(), Vec::new());
        for (position, block) in body.blocks(ir).iter().enumerate() {
            for op in block.ops(ir).filter(|&op| op.walk(ir).any(|inner| walk::takes_memref(inner, ir))) {
                isl::budget(MOST_OPERATIONS);
                Walker::new(ir, &mut model, op, &known, (&mut probes, &mut trusted)).start(op, position == 0);
            }
        }
        isl::budget(0);
        model.parameters.retain(|_, parameter| walk::is_known(parameter, &known));
        Bounds { function, known_ops, parameters: model.parameters, probes, trusted }
    }

    /// Emits the test on `arguments`. Where it fails, `refuse` gets the index that is reached, and the size.
    pub fn emit(
        &self,
        rw: Rewriter,
        arguments: &[Value],
        mut refuse: impl FnMut(&mut Rewriter, Subscript, [Value; 2]),
    ) {
        let (b, mut mapping) = (&mut Builder::new(rw), Mapping::new());
        mapping.insert_all(self.function.body(&b.rw).args(&b.rw), arguments);
        self.known_ops.iter().for_each(|&op| _ = b.rw.clone_op(op, &mut mapping));
        let mut parameters: Vec<_> = self.parameters.iter().collect();
        parameters.sort_by_key(|&(var, _)| var);
        for (&var, parameter) in parameters {
            let value: Linear = match *parameter {
                Parameter::Size(source, dim) => b.size(mapping.get(source), dim),
                Parameter::Value(value) if value.ty(&b.rw) == Type::INDEX => b.linear(mapping.get(value)),
                Parameter::Value(value) => {
                    Linear::of(arith::IndexCast::emit(&mut b.rw, mapping.get(value), Type::INDEX))
                }
                Parameter::Loaded { .. } => continue,
            };
            b.bind(var, value);
        }
        self.probes.iter().for_each(|probe| probe.emit(b, &mut refuse));
    }
}

/// Whether `op` can run anywhere, and reads no element.
fn is_arithmetic(op: Op, ir: &Ir) -> bool {
    matches!(op.dialect_name(ir), "affine" | "arith" | "math" | "memref")
        && !op.results(ir).is_empty()
        && op.regions(ir).is_empty()
        && op.symbol_refs(ir).is_empty()
        && op.is_pure(ir)
}

/// Lets each target region name the values around it, as their copies have the same sizes.
fn look_through_targets(ir: &mut Ir, function: Op) {
    for target in function.find_all::<omp::Target>(ir) {
        let mapped = clauses::mapped(*target, ir, "map_vars").into_iter().map(|(map, arg)| (map.var_ptr(ir), arg));
        let pairs: Vec<_> = mapped.chain(clauses::bindings(*target, ir, "host_eval_vars")).collect();
        pairs.into_iter().for_each(|(outer, arg)| Rewriter::new(ir).replace_uses(arg, outer));
    }
}
