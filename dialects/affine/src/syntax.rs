//! The actions of the affine grammar, the printers that match it, and the directives of the formats.

use crate::{Applied, For, Groups, If, Parallel, Steps};
use rustc_hash::FxHashMap;
pub(crate) use terrace_base::arith::AtomicKind;
use terrace_base::scf::syntax::{self as scf, Carried};
use terrace_core::prelude::*;

/// A map with its dimensions followed by its symbols.
pub(crate) type Bound = (AffineMap, Vec<ValueRef>);

/// What stands in `(dims)[symbols]`.
pub(crate) type Inputs = [Vec<ValueRef>; 2];

fn add_bound(p: &mut Parser, fields: &[Field], (map, operands): Bound) {
    p.set_prop(fields[0], map.attr());
    p.add_operands(fields[1], operands);
}

fn applied<'a>(ir: &'a Ir, op: Op, fields: &[Field]) -> Applied<'a> {
    let map = op.prop(ir, fields[0]).and_then(|map| map.as_map(ir)).expect("the op is verified");
    Applied { map, operands: op.values(ir, fields[1]) }
}

/// `[%i + 1, symbol(%n)]`.
pub(crate) const SUBSCRIPTS: Directive = Directive {
    parse: |p, fields| parse_subscripts(p).map(|bound| add_bound(p, fields, bound)),
    print: |p, op, fields| print_subscripts(p, "[", "]", applied(p.ir(), op, fields)),
};

pub(crate) fn parse_subscripts(p: &mut Parser) -> Result<Bound> {
    if p.at("[") { p.subscripts() } else { Err(p.expected("'['")) }
}

pub(crate) fn print_subscripts(p: &mut Printer, open: &str, close: &str, Applied { map, operands }: Applied) {
    p.text(open);
    p.subscripts(map, operands);
    p.text(close);
}

/// `#map(%i)[%n]`.
pub(crate) const APPLIED: Directive = Directive {
    parse: |p, fields| {
        let (start, map) = (p.position(), p.attr()?);
        let dims = p.delimited("(", ")", Parser::operand)?;
        let symbols = if p.at("[") { p.delimited("[", "]", Parser::operand)? } else { Vec::new() };
        bound(p, start, true, map, [dims, symbols]).map(|bound| add_bound(p, fields, bound))
    },
    print: |p, op, fields| print_applied(p, applied(p.ir(), op, fields)),
};

fn print_applied(p: &mut Printer, Applied { map, operands }: Applied) {
    print_inputs(p, map.attr(), operands, map.dims(p));
}

fn print_inputs(p: &mut Printer, map_or_set: Attr, operands: &[Value], dims: usize) {
    p.attr(map_or_set);
    p.delimited("(", ")", operands[..dims].iter().copied(), Printer::value);
    if operands.len() > dims {
        p.delimited("[", "]", operands[dims..].iter().copied(), Printer::value);
    }
}

/// `disjoint`, or nothing.
pub(crate) const DISJOINT: Directive = Directive {
    parse: |p, fields| {
        if p.eat("disjoint") {
            p.set_prop(fields[0], Attr::UNIT);
        }
        Ok(())
    },
    print: |p, op, fields| p.text(if op.prop(p, fields[0]) == Some(Attr::FALSE) { "" } else { "disjoint " }),
};

fn flatten(p: &Parser, start: usize, inputs: Inputs, (dims, symbols): (usize, usize)) -> Result<Vec<ValueRef>> {
    match (inputs[0].len(), inputs[1].len()) {
        given if given == (dims, symbols) => Ok(inputs.concat()),
        (d, s) => {
            Err(p.error_at(start, format_args!("this takes {dims} dimensions and {symbols} symbols, not {d} and {s}")))
        }
    }
}

/// Checks the map that starts at token `start`. It may have several results if `is_extremum`.
pub(crate) fn bound(p: &Parser, start: usize, is_extremum: bool, map: Attr, inputs: Inputs) -> Result<Bound> {
    let map = map.as_map(p).ok_or_else(|| p.error_at(start, "expected an affine map"))?;
    if map.results(p).len() > 1 && !is_extremum {
        return Err(p.error_at(start, "a lower bound with several results needs 'max', and an upper bound 'min'"));
    }
    Ok((map, flatten(p, start, inputs, (map.dims(p), map.symbols(p)))?))
}

pub(crate) fn condition(p: &Parser, start: usize, set: Attr, inputs: Inputs) -> Result<(IntegerSet, Vec<ValueRef>)> {
    let set = set.as_set(p).ok_or_else(|| p.error_at(start, "expected an integer set"))?;
    Ok((set, flatten(p, start, inputs, (set.dims(p), set.symbols(p)))?))
}

pub(crate) fn parse_for(
    p: &mut Parser,
    count: Argument,
    [lower, upper]: [Bound; 2],
    step: i64,
    carried: Vec<Carried>,
    body: Brace,
    attrs: Attr,
) {
    add_bound(p, &[For::LOWER_MAP, For::LOWER_OPERANDS], lower);
    add_bound(p, &[For::UPPER_MAP, For::UPPER_OPERANDS], upper);
    p.set_prop(For::STEP, Attr::index(p, step));
    scf::add_loop_body(p, For::INITS, count, carried, body);
    p.add_attrs(attrs);
}

fn print_bound(p: &mut Printer, extremum: &str, bound: Applied) {
    match (bound.map.results(p.ir()), bound.operands) {
        ([expr], []) if let Some(value) = expr.as_constant(p) => p.integer(value),
        ([expr], &[value]) if expr.kind(p) == AffineKind::Symbol(0) => p.value(value),
        (results, _) => {
            p.text(if results.len() > 1 { extremum } else { "" });
            print_applied(p, bound);
        }
    }
}

pub(crate) fn print_for(op: For, p: &mut Printer) {
    let ir = p.ir();
    p.text(" ");
    p.value(op.induction_var(ir));
    p.location(op.induction_var(ir).loc(ir));
    p.text(" = ");
    print_bound(p, "max ", op.lower_bound(ir));
    p.text(" to ");
    print_bound(p, "min ", op.upper_bound(ir));
    if op.step(ir) != 1 {
        write!(p, " step {}", op.step(ir));
    }
    scf::print_carried(p, op.iter_args(ir), op.inits(ir));
    scf::print_body(p, *op, &[For::LOWER_MAP, For::UPPER_MAP, For::STEP]);
}

pub(crate) fn parse_if(
    p: &mut Parser,
    (set, operands): (IntegerSet, Vec<ValueRef>),
    results: Vec<Type>,
    then: Brace,
    otherwise: Option<Brace>,
    attrs: Attr,
) {
    p.set_prop(If::CONDITION, set.attr());
    scf::parse_conditional(p, operands, results, then, otherwise, attrs);
}

pub(crate) fn print_if(op: If, p: &mut Printer) {
    let (ir, set) = (p.ir(), op.condition(p));
    p.text(" ");
    print_inputs(p, set.attr(), op.inputs(ir), set.dims(ir));
    p.arrow_types(&op.result_types(ir));
    scf::print_branches(p, *op, &[If::CONDITION]);
}

/// Joins the bounds of all dimensions into one map, in which each value is at most one dimension and one symbol.
fn join(p: &Parser, groups: &[Bound]) -> Bound {
    let (mut inputs, mut positions, mut results) = (Inputs::default(), FxHashMap::default(), Vec::new());
    for (map, operands) in groups {
        let dims = map.dims(p);
        let renumber = |(index, &operand): (usize, &ValueRef)| {
            let list = &mut inputs[usize::from(index >= dims)];
            let position = *positions.entry((index < dims, p.text_at(operand.0))).or_insert_with(|| {
                list.push(operand);
                list.len() - 1
            });
            if index < dims { AffineExpr::dim(p, position as u32) } else { AffineExpr::symbol(p, position as u32) }
        };
        let exprs: Vec<_> = operands.iter().enumerate().map(renumber).collect();
        results.extend(map.results(p).iter().map(|expr| expr.substitute(p, &exprs[..dims], &exprs[dims..])));
    }
    (AffineMap::new(p, inputs[0].len(), inputs[1].len(), &results), inputs.concat())
}

pub(crate) fn parse_parallel(
    p: &mut Parser,
    counts: Vec<Argument>,
    bounds: [Vec<Bound>; 2],
    steps: Option<Vec<i64>>,
    (reductions, results): (Vec<Attr>, Vec<Type>),
    body: Brace,
    attrs: Attr,
) {
    let lower = [Parallel::LOWER_MAP, Parallel::LOWER_OPERANDS, Parallel::LOWER_GROUPS];
    let upper = [Parallel::UPPER_MAP, Parallel::UPPER_OPERANDS, Parallel::UPPER_GROUPS];
    for (fields, groups) in [lower, upper].into_iter().zip(bounds) {
        p.set_prop(fields[2], Groups::make(groups.iter().map(|(map, _)| map.results(p).len()).collect(), p));
        add_bound(p, &fields, join(p, &groups));
    }
    p.set_prop(Parallel::STEPS, Steps::make(steps.unwrap_or(vec![1; counts.len()]), p));
    p.set_prop(Parallel::REDUCTIONS, Attr::array(p, &reductions));
    p.add_types(Parallel::OUTPUTS, results);
    p.add_region(body, counts);
    p.add_attrs(attrs);
}

pub(crate) fn print_parallel(op: Parallel, p: &mut Printer) {
    let ir = p.ir();
    p.delimited(" (", ")", op.body(ir).args(ir).iter().copied(), Printer::value);
    for (open, extremum, bounds) in [(" = (", "max(", op.lower_bounds(ir)), (" to (", "min(", op.upper_bounds(ir))] {
        p.delimited(open, ")", bounds, |p, bound| match bound.map.results(ir) {
            [_] => print_subscripts(p, "", "", bound),
            _ => print_subscripts(p, extremum, ")", bound),
        });
    }
    if op.steps(ir).iter().any(|&step| step != 1) {
        p.delimited(" step (", ")", op.steps(ir), Printer::integer);
    }
    if !op.outputs(ir).is_empty() {
        p.delimited(" reduce (", ")", op.reductions(ir), |p, kind| p.string(kind.keyword().as_bytes()));
    }
    scf::print_result_list(p, op.outputs(ir));
    let every_prop: Vec<_> = (0..op.props(ir).len()).map(Field::Prop).collect();
    scf::print_body(p, *op, &every_prop);
}
