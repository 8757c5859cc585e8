//! What the ops of this dialect mean when run.

use super::{Call, CallIndirect, Constant, Func};
use terrace_core::exec::vm::{Format, Prim, Reg, Scalar, Slot};
use terrace_core::exec::{Translator, scalar_of};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<Func>(function);
    registry.define::<Call>(|op, t| {
        let callee = routine(*op, t, op.callee(t.ir))?;
        call(*op, t, callee, op.args(t.ir))
    });
    registry.define::<CallIndirect>(|op, t| call(*op, t, t.reg(op.callee(t.ir)), op.args(t.ir)));
    registry.define::<Constant>(|op, t| routine(*op, t, op.value(t.ir)).map(|reg| t.bind(op.result(t.ir), reg)));
}

fn routine(op: Op, t: &mut Translator, name: &str) -> Result<Reg> {
    let function =
        t.symbols.lookup(t.ir, op, name).ok_or_else(|| t.unsupported(format_args!("there is no @{name}")))?;
    let routine = t.routine(function);
    Ok(t.code.constants(&[routine.word()]))
}

fn call(op: Op, t: &mut Translator, callee: Reg, arguments: &[Value]) -> Result<()> {
    t.code.call(callee, t.registers(arguments), t.registers(op.results(t.ir)));
    Ok(())
}

fn function(op: Func, t: &mut Translator) -> Result<()> {
    let body = op.body(t.ir);
    if body.is_empty(t.ir) {
        let name = op.sym_name(t.ir);
        let why =
            format_args!("@{name} has no body, and is not a math or printing function of that type that terrace has");
        return external(op, t).ok_or_else(|| t.unsupported(why));
    }
    t.parameters(body.args(t.ir));
    t.routine_body(body)
}

/// Supplies the body of a function of C's `math.h`, or of a scalar printer of MLIR's runner utilities.
fn external(op: Func, t: &mut Translator) -> Option<()> {
    let (name, signature) = (op.sym_name(t.ir), op.signature(t.ir));
    let scalars = |types: &[Type]| types.iter().map(|&ty| scalar_of(ty, t.ir)).collect::<Option<Vec<_>>>();
    let (inputs, outputs) = (scalars(&signature.inputs)?, scalars(&signature.results)?);
    let arguments: Vec<Slot> = inputs.iter().map(|&ty| t.code.slot(ty)).collect();
    arguments.iter().for_each(|argument| t.code.parameter(argument.reg));
    if let Some((prim, ty)) = Prim::from_c_name(name) {
        let fits = inputs == vec![ty; prim.arity()] && outputs == [ty];
        return fits.then(|| t.code.compute(prim, &arguments)).map(|result| t.code.leave(vec![result.reg]));
    }
    // One thread runs a team whose size is left open.
    if let ("omp_get_max_threads", [], &[ty @ Scalar::Int(32)]) = (name, &inputs[..], &outputs[..]) {
        let one = t.code.constant(ty, 1);
        t.code.leave(vec![one.reg]);
        return Some(());
    }
    let format = match (name, &inputs[..], &outputs[..]) {
        ("printI64", [Scalar::INDEX], []) => "%ld",
        ("printU64", [Scalar::INDEX], []) => "%lu",
        ("printF32", [Scalar::F32], []) | ("printF64", [Scalar::F64], []) => "%g",
        ("printOpen", [], []) => "( ",
        ("printClose", [], []) => " )",
        ("printComma", [], []) => ", ",
        ("printNewline", [], []) => "\n",
        _ => return None,
    };
    t.code.print(Format::parse(format.as_bytes(), arguments).ok()?);
    t.code.leave(Vec::new());
    Some(())
}
