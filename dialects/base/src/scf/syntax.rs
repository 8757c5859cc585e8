//! The actions of the scf grammar, and the printers that match it. The public ones suit any dialect's loops.

use super::{For, If, IndexSwitch, Parallel, While};
use terrace_core::prelude::*;
use terrace_core::text::RegionStyle;

/// What follows `->`: one type, or any number in parentheses.
pub const RESULT_TYPES: Directive = Directive {
    parse: |p, fields| p.result_types().map(|types| p.add_types(fields[0], types)),
    print: |p, op, _| p.result_types(&op.result_types(p)),
};

/// A value that a loop carries: the argument of the body, and the initial value.
pub type Carried = (Argument, ValueRef);

/// Pairs `(%arg = %init, ...)`, which starts at token `start`, with its types.
pub fn carried(p: &Parser, start: usize, inits: Vec<(ValueRef, ValueRef)>, types: Vec<Type>) -> Result<Vec<Carried>> {
    if inits.len() != types.len() {
        return Err(p.error_at(start, format_args!("{} carried values have {} types", inits.len(), types.len())));
    }
    Ok(inits.into_iter().zip(types).map(|((name, init), ty)| (Argument::new(name, ty), init)).collect())
}

fn add_inits(p: &mut Parser, field: Field, carried: &[Carried]) {
    p.add_operands(field, carried.iter().map(|value| value.1));
    p.add_types(field, carried.iter().map(|value| value.0.ty));
}

/// Records the initial values, the results and the body of a loop with one count.
pub fn add_loop_body(p: &mut Parser, inits: Field, count: Argument, carried: Vec<Carried>, body: Brace) {
    add_inits(p, inits, &carried);
    p.add_types(Field::Result(0), carried.iter().map(|value| value.0.ty));
    p.add_region(body, [count].into_iter().chain(carried.into_iter().map(|value| value.0)).collect::<Vec<_>>());
}

fn print_assignments(p: &mut Printer, open: &str, args: &[Value], inits: &[Value]) {
    p.delimited(open, ")", args.iter().zip(inits), |p, (&arg, &init)| {
        p.value(arg);
        p.text(" = ");
        p.value(init);
    });
}

/// Prints ` iter_args(%arg = %init) -> (types)`, if the loop carries values.
pub fn print_carried(p: &mut Printer, args: &[Value], inits: &[Value]) {
    if !inits.is_empty() {
        print_assignments(p, " iter_args(", args, inits);
        print_result_list(p, inits);
    }
}

/// Prints ` -> (types)`, if there are values.
pub fn print_result_list(p: &mut Printer, values: &[Value]) {
    if !values.is_empty() {
        p.delimited(" -> (", ")", values, |p, value| p.ty(value.ty(p)));
    }
}

/// Prints the one region of `op`, and the attributes but those `shown`.
pub fn print_body(p: &mut Printer, op: Op, shown: &[Field]) {
    p.text(" ");
    p.region(op.region(p, 0));
    p.attr_dict(op, shown);
}

pub(super) fn parse_for(
    p: &mut Parser,
    unsigned: bool,
    count: Argument,
    range: [ValueRef; 3],
    carried: Vec<Carried>,
    body: Brace,
    attrs: Attr,
) {
    for (field, value) in [For::LOWER_BOUND, For::UPPER_BOUND, For::STEP].into_iter().zip(range) {
        p.add_operands(field, [value]);
        p.add_types(field, [count.ty]);
    }
    if unsigned {
        p.set_prop(For::UNSIGNED, Attr::UNIT);
    }
    add_loop_body(p, For::INITS, count, carried, body);
    p.add_attrs(attrs);
}

pub(super) fn print_for(op: For, p: &mut Printer) {
    let ir = p.ir();
    let head = [op.induction_var(ir), op.lower_bound(ir), op.upper_bound(ir), op.step(ir)];
    for (word, value) in
        [if op.unsigned(ir) { " unsigned " } else { " " }, " = ", " to ", " step "].into_iter().zip(head)
    {
        p.text(word);
        p.value(value);
    }
    print_carried(p, op.iter_args(ir), op.inits(ir));
    if head[0].ty(ir) != Type::INDEX {
        p.delimited(" : ", "", [head[0].ty(ir)], Printer::ty);
    }
    print_body(p, *op, &[For::UNSIGNED]);
}

/// Records a conditional that has one operand field, one result field and two regions.
pub fn parse_conditional(
    p: &mut Parser,
    operands: Vec<ValueRef>,
    results: Vec<Type>,
    then: Brace,
    otherwise: Option<Brace>,
    attrs: Attr,
) {
    p.add_operands(Field::Operand(0), operands);
    p.add_types(Field::Result(0), results);
    [then].into_iter().chain(otherwise).for_each(|region| p.add_region(region, []));
    p.add_attrs(attrs);
}

/// Prints all of a conditional that follows its result types.
pub fn print_branches(p: &mut Printer, op: Op, shown: &[Field]) {
    let ir = p.ir();
    for (word, &region) in [" ", " else "].into_iter().zip(op.regions(ir)).filter(|(_, region)| !region.is_empty(ir)) {
        p.text(word);
        p.region(region);
    }
    p.attr_dict(op, shown);
}

pub(super) fn print_if(op: If, p: &mut Printer) {
    p.text(" ");
    p.field(op, If::CONDITION);
    print_result_list(p, op.outputs(p.ir()));
    print_branches(p, *op, &[]);
}

pub(super) fn parse_while(p: &mut Parser, carried: Vec<Carried>, results: Vec<Type>, regions: [Brace; 2], attrs: Attr) {
    add_inits(p, While::INITS, &carried);
    p.add_types(While::OUTPUTS, results);
    p.add_region(regions[0], carried.into_iter().map(|value| value.0).collect::<Vec<_>>());
    p.add_region(regions[1], []);
    p.add_attrs(attrs);
}

pub(super) fn print_while(op: While, p: &mut Printer) {
    let ir = p.ir();
    if !op.inits(ir).is_empty() {
        print_assignments(p, " (", op.before(ir).args(ir), op.inits(ir));
    }
    p.text(" : ");
    p.functional_type(&op.operand_types(ir), &op.result_types(ir));
    p.text(" ");
    p.region(op.before(ir));
    p.text(" do ");
    p.region_as(op.after(ir), RegionStyle::Labeled);
    p.attr_dict_with_keyword(op, &[]);
}

const PARALLEL_LISTS: [(&str, Field); 4] = [
    (" = (", Parallel::LOWER_BOUNDS),
    (" to (", Parallel::UPPER_BOUNDS),
    (" step (", Parallel::STEPS),
    (" init (", Parallel::INITS),
];

pub(super) fn parse_parallel(
    p: &mut Parser,
    counts: Vec<Argument>,
    lists: [Vec<ValueRef>; 4],
    results: Vec<Type>,
    body: Brace,
    attrs: Attr,
) {
    PARALLEL_LISTS.into_iter().zip(lists).for_each(|((_, field), values)| p.add_operands(field, values));
    p.add_types(Parallel::INITS, results.clone());
    p.add_types(Parallel::OUTPUTS, results);
    p.add_region(body, counts);
    p.add_attrs(attrs);
}

pub(super) fn print_parallel(op: Parallel, p: &mut Printer) {
    let ir = p.ir();
    let lists = PARALLEL_LISTS.map(|(open, field)| (open, op.values(ir, field)));
    for (open, values) in [(" (", op.body(ir).args(ir))].into_iter().chain(lists).filter(|list| !list.1.is_empty()) {
        p.delimited(open, ")", values.iter().copied(), Printer::value);
    }
    p.arrow_types(&op.result_types(ir));
    print_body(p, *op, &[]);
}

pub(super) fn parse_index_switch(
    p: &mut Parser,
    index: ValueRef,
    attrs: Attr,
    results: Vec<Type>,
    cases: Vec<(i64, Brace)>,
    default: Brace,
) {
    let (values, regions): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    p.add_operands(IndexSwitch::INDEX, [index]);
    p.add_types(IndexSwitch::OUTPUTS, results);
    p.set_prop(IndexSwitch::CASES, Attr::dense_array(p, Type::I64, &values));
    [default].into_iter().chain(regions).for_each(|region| p.add_region(region, []));
    p.add_attrs(attrs);
}

pub(super) fn print_index_switch(op: IndexSwitch, p: &mut Printer) {
    let ir = p.ir();
    p.text(" ");
    p.value(op.index(ir));
    p.attr_dict(op, &[IndexSwitch::CASES]);
    if !op.outputs(ir).is_empty() {
        p.text(" -> ");
        p.types_of(op.outputs(ir));
    }
    // MLIR's parser does not supply the terminator of a case.
    for (case, &region) in op.cases(ir).iter().zip(op.case_regions(ir)) {
        p.newline();
        write!(p, "case {case} ");
        p.region_as(region, RegionStyle::Whole);
    }
    p.newline();
    p.text("default ");
    p.region(op.default_region(ir));
}
