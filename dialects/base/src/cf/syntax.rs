//! The cases of `cf.switch`.

use super::Switch;
use terrace_core::prelude::*;

/// `[default: ^a, 1: ^b(%x : i32)]`.
pub(super) const SWITCH_CASES: Directive = Directive { parse: parse_cases, print: print_cases };

fn parse_cases(p: &mut Parser, _: &[Field]) -> Result<()> {
    let flag = p.recorded_type(Switch::FLAG).filter(|ty| ty.int_width(p).is_some_and(|width| width <= 64));
    let flag = flag.ok_or_else(|| p.error("the flag of a switch must be an integer of at most 64 bits"))?;
    p.expect("[")?;
    p.expect("default")?;
    parse_target(p, Switch::DEFAULT_ARGS)?;
    let (mut values, mut sizes) = (Vec::new(), Vec::new());
    while p.eat(",") {
        values.extend(p.number(flag)?.as_bits(p));
        sizes.push(parse_target(p, Switch::CASE_ARGS)? as i64);
    }
    if !values.is_empty() {
        p.set_prop(Switch::CASE_VALUES, Attr::dense(p, Type::vector(p, &[values.len() as i64], flag), values));
    }
    p.set_prop(Switch::CASE_OPERAND_SEGMENTS, Attr::dense_array(p, Type::I32, &sizes));
    p.expect("]")
}

/// Reads `: ^block(args : types)`, and returns the number of arguments.
fn parse_target(p: &mut Parser, field: Field) -> Result<usize> {
    p.expect(":")?;
    p.label().map(|label| p.add_successor(label))?;
    if !p.eat("(") {
        return Ok(0);
    }
    let args = p.operands();
    let count = args.len();
    p.add_operands(field, args);
    p.enclosed(":", ")", Parser::types).map(|types| p.add_types(field, types))?;
    Ok(count)
}

fn print_cases(p: &mut Printer, op: Op, _: &[Field]) {
    let (ir, op) = (p.ir(), Switch::from_op(op));
    let cases = op.cases(ir).into_iter().map(|bits| Some(Attr::from_bits(ir, bits, op.flag(ir).ty(ir))));
    p.text("[");
    for (index, case) in [None].into_iter().chain(cases).enumerate() {
        p.text(if index > 0 { "," } else { "" });
        p.newline();
        match case.and_then(|case| case.as_int(ir)) {
            Some(value) => write!(p, "  {value}: "),
            None => p.text("  default: "),
        }
        p.label(op.successors(ir)[index]);
        let args = op.successor_operands(ir, index);
        if !args.is_empty() {
            p.delimited("(", " : ", args, |p, &arg| p.value(arg));
            p.types_of(args);
            p.text(")");
        }
    }
    p.newline();
    p.text("]");
}
