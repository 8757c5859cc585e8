//! The text of each clause. An op has the clauses whose fields it declares, and takes them in any order.

use crate::clauses::{self, BINDING, field};
use crate::{Depend, OrderModifier, ScheduleModifier};
use terrace_core::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The keyword alone.
    Flag,
    /// `(attribute)`.
    Property,
    /// `(%a, %b)`, whose type is implied.
    Untyped,
    /// `(%a, %b : T, U)`.
    Typed,
    /// `(%a -> %x, %b -> %y : T, U)`, with the recipe before each if the clause has them.
    Binding,
    Aligned,
    Defaultmap,
    Depend,
    NumTeams,
    Order,
    Schedule,
}

/// A keyword, its form, the field that says whether the op has the clause, and further properties that it shows.
struct Clause(&'static str, Form, &'static str, &'static [&'static str]);

/// In upstream's order of printing.
const CLAUSES: &[Clause] = &[
    Clause("lower_bound", Form::Typed, "lower_bound", &[]),
    Clause("upper_bound", Form::Typed, "upper_bound", &[]),
    Clause("extent", Form::Typed, "extent", &[]),
    Clause("stride", Form::Typed, "stride", &[]),
    Clause("start_idx", Form::Typed, "start_idx", &[]),
    Clause("bounds", Form::Untyped, "bounds", &[]),
    Clause("aligned", Form::Aligned, "aligned_vars", &["alignments"]),
    Clause("defaultmap", Form::Defaultmap, "defaultmap_tofrom_scalar", &[]),
    Clause("depend", Form::Depend, "depend_vars", &["depend_kinds"]),
    Clause("device", Form::Typed, "device", &[]),
    Clause("dist_schedule_static", Form::Flag, "dist_schedule_static", &[]),
    Clause("dist_schedule_chunk_size", Form::Typed, "dist_schedule_chunk_size", &[]),
    Clause("if", Form::Untyped, "if_expr", &[]),
    Clause("is_device_ptr", Form::Typed, "is_device_ptr_vars", &[]),
    Clause("map_entries", Form::Typed, "map_vars", &[]),
    Clause("nontemporal", Form::Typed, "nontemporal_vars", &[]),
    Clause("nowait", Form::Flag, "nowait", &[]),
    Clause("num_teams", Form::NumTeams, "num_teams_upper", &[]),
    Clause("num_threads", Form::Typed, "num_threads", &[]),
    Clause("order", Form::Order, "order", &["order_mod"]),
    Clause("ordered", Form::Property, "ordered", &[]),
    Clause("proc_bind", Form::Property, "proc_bind_kind", &[]),
    Clause("safelen", Form::Property, "safelen", &[]),
    Clause("schedule", Form::Schedule, "schedule_kind", &["schedule_mod", "schedule_simd"]),
    Clause("simdlen", Form::Property, "simdlen", &[]),
    Clause("thread_limit", Form::Typed, "thread_limit", &[]),
    Clause("has_device_addr", Form::Binding, "has_device_addr_vars", &[]),
    Clause("host_eval", Form::Binding, "host_eval_vars", &[]),
    Clause("map_entries", Form::Binding, "map_vars", &[]),
    Clause("private", Form::Binding, "private_vars", &["private_syms", "private_maps"]),
    Clause("private_barrier", Form::Flag, "private_needs_barrier", &[]),
    Clause("reduction", Form::Binding, "reduction_vars", &["reduction_syms", "reduction_byref", "reduction_mod"]),
    Clause("use_device_addr", Form::Binding, "use_device_addr_vars", &[]),
    Clause("use_device_ptr", Form::Binding, "use_device_ptr_vars", &[]),
];

/// The clauses of an op, each with its main field.
fn clauses_of(def: &'static OpDef) -> impl Iterator<Item = (&'static Clause, Field)> {
    let map_form = if def.name == crate::Target::NAME { Form::Binding } else { Form::Typed };
    let fitting = CLAUSES.iter().filter(move |Clause(_, form, name, _)| *name != "map_vars" || *form == map_form);
    fitting.filter_map(move |clause| Some((clause, field(def, clause.2)?)))
}

/// Reads all clauses, and returns the arguments that they give the region.
pub fn parse_clauses(p: &mut Parser) -> Result<Vec<Argument>> {
    let (mut seen, mut arguments) = (Vec::new(), Vec::new());
    while let Some((&Clause(keyword, form, name, _), field)) = clauses_of(p.op_def()).find(|(clause, _)| p.at(clause.0))
    {
        if seen.contains(&keyword) {
            return Err(p.error(format_args!("the clause '{keyword}' is given twice")));
        }
        seen.push(keyword);
        p.advance();
        let position = BINDING.iter().position(|&binding| binding == name);
        match form {
            Form::Flag => p.set_prop(field, Attr::UNIT),
            Form::Binding => arguments.push((position, p.enclosed("(", ")", |p| parse_bindings(p, keyword, field))?)),
            _ => p.enclosed("(", ")", |p| parse_contents(p, form, field))?,
        }
    }
    arguments.sort_by_key(|(position, _)| *position);
    Ok(arguments.into_iter().flat_map(|(_, arguments)| arguments).collect())
}

fn parse_typed(p: &mut Parser, field: Field) -> Result<()> {
    let operands = p.separated(Parser::operand)?;
    p.expect(":")?;
    let types = p.types()?;
    p.add_operands(field, operands);
    p.add_types(field, types);
    Ok(())
}

/// Reads `%value : type`.
fn parse_one(p: &mut Parser, field: Field) -> Result<()> {
    let Argument { name, ty, .. } = p.argument()?;
    p.add_operands(field, [name]);
    p.add_types(field, [ty]);
    Ok(())
}

fn parse_contents(p: &mut Parser, form: Form, main: Field) -> Result<()> {
    match form {
        Form::Untyped => p.separated(Parser::operand).map(|operands| p.add_operands(main, operands)),
        Form::Typed => parse_typed(p, main),
        Form::Defaultmap => p.expect_all("tofrom: scalar").map(|()| p.set_prop(main, Attr::UNIT)),
        Form::Aligned => {
            let alignments =
                p.separated(|p| parse_one(p, main).and_then(|()| p.expect("->")).and_then(|()| p.attr()))?;
            p.add_attr("alignments", Attr::array(p, &alignments));
            Ok(())
        }
        Form::Depend => {
            let kinds = p.separated(|p| {
                let kind = Depend::DEF.parse_cases(p)?;
                p.expect("->").and_then(|()| parse_one(p, main)).map(|()| kind)
            })?;
            p.add_attr("depend_kinds", Attr::array(p, &kinds));
            Ok(())
        }
        Form::NumTeams => {
            if !p.at("to") {
                parse_one(p, crate::Teams::NUM_TEAMS_LOWER)?;
            }
            p.expect("to").and_then(|()| parse_one(p, main))
        }
        Form::Order if OrderModifier::DEF.starts(p) => {
            OrderModifier::DEF.parse_cases(p).map(|modifier| p.add_attr("order_mod", modifier))?;
            p.expect(":").and_then(|()| p.field(main))
        }
        Form::Schedule => {
            p.field(main)?;
            if p.eat("=") {
                parse_one(p, crate::Wsloop::SCHEDULE_CHUNK)?;
            }
            while p.eat(",") {
                match ScheduleModifier::DEF.parse_cases(p)? {
                    simd if simd == ScheduleModifier::Simd.attr(p) => {
                        let modifier = p.recorded_prop(crate::Wsloop::SCHEDULE_MOD);
                        p.set_prop(crate::Wsloop::SCHEDULE_MOD, modifier.unwrap_or(ScheduleModifier::None.attr(p)));
                        p.set_prop(crate::Wsloop::SCHEDULE_SIMD, Attr::UNIT);
                    }
                    modifier => p.set_prop(crate::Wsloop::SCHEDULE_MOD, modifier),
                }
            }
            Ok(())
        }
        _ => p.field(main),
    }
}

fn parse_bindings(p: &mut Parser, keyword: &str, main: Field) -> Result<Vec<Argument>> {
    let (is_reduction, has_recipes) = (keyword == "reduction", matches!(keyword, "reduction" | "private"));
    if is_reduction && p.eat("mod") {
        p.expect(":")?;
        crate::ReductionModifier::DEF.parse_cases(p).map(|modifier| p.add_attr("reduction_mod", modifier))?;
        p.expect(",")?;
    }
    let takes_maps = keyword == "private" && field(p.op_def(), "private_maps").is_some();
    let (mut by_reference, mut recipes, mut maps) = (Vec::new(), Vec::new(), Vec::new());
    let names = p.separated(|p| {
        by_reference.push(-i64::from(is_reduction && p.eat("byref")));
        if has_recipes {
            recipes.push(p.symbol().map(|name| Attr::symbol(p, &[&name]))?);
        }
        p.operand().map(|operand| p.add_operands(main, [operand]))?;
        p.expect("->")?;
        let name = (p.operand()?, p.location()?);
        let index = |p: &mut Parser| p.expect_all("map_idx =").and_then(|()| p.integer());
        maps.push(if takes_maps && p.at("[") { p.enclosed("[", "]", index)? } else { -1 });
        Ok(name)
    })?;
    p.expect(":")?;
    let types = p.types()?;
    p.add_types(main, types.clone());
    if has_recipes {
        p.add_attr(&format!("{keyword}_syms"), Attr::array(p, &recipes));
    }
    if is_reduction {
        p.add_attr("reduction_byref", Attr::dense_array(p, Type::I1, &by_reference));
    }
    if maps.iter().any(|&index| index != -1) {
        p.add_attr("private_maps", Attr::dense_array(p, Type::I64, &maps));
    }
    Ok(names.into_iter().zip(types).map(|((name, loc), ty)| Argument { name, ty, loc }).collect())
}

/// Prints all clauses, and returns the properties that they have shown.
pub fn print_clauses(op: Op, p: &mut Printer) -> Vec<Field> {
    let (ir, mut shown) = (p.ir(), Vec::new());
    for (clause @ &Clause(keyword, form, _, others), main) in clauses_of(op.definition(ir)) {
        if op.values(ir, main).is_empty() && !(matches!(main, Field::Prop(_)) && op.prop(ir, main).is_some()) {
            continue;
        }
        shown.extend(others.iter().filter_map(|name| field(op.definition(ir), name)).chain([main]));
        write!(p, " {keyword}");
        if form != Form::Flag {
            p.text("(");
            print_contents(op, p, clause, main);
            p.text(")");
        }
    }
    shown
}

fn print_typed(p: &mut Printer, values: &[Value]) {
    p.values(values);
    p.text(" : ");
    p.types_of(values);
}

/// Prints the property called `name` between two texts, if the op has it.
fn print_optional(op: Op, p: &mut Printer, before: &str, name: &str, after: &str) {
    if let Some(property) = field(op.definition(p), name).filter(|&property| op.prop(p, property).is_some()) {
        p.text(before);
        p.field(op, property);
        p.text(after);
    }
}

fn print_contents(op: Op, p: &mut Printer, &Clause(keyword, form, name, others): &Clause, main: Field) {
    let ir = p.ir();
    let values = op.values(ir, main);
    let list = others.first().and_then(|name| op.attr(ir, name)?.as_array(ir)).unwrap_or_default();
    match form {
        Form::Untyped => p.values(values),
        Form::Typed => print_typed(p, values),
        Form::Defaultmap => p.text("tofrom: scalar"),
        Form::Aligned => p.separated(values.iter().zip(list), |p, (&value, &alignment)| {
            print_typed(p, &[value]);
            p.text(" -> ");
            p.attr(alignment);
        }),
        Form::Depend => p.separated(values.iter().zip(list), |p, (&value, &kind)| {
            Depend::DEF.print(p, kind);
            p.text(" -> ");
            print_typed(p, &[value]);
        }),
        Form::NumTeams => {
            clauses::operands(op, ir, "num_teams_lower").iter().for_each(|&lower| print_typed(p, &[lower]));
            p.text(" to ");
            print_typed(p, values);
        }
        Form::Order => {
            print_optional(op, p, "", "order_mod", ":");
            p.field(op, main);
        }
        Form::Schedule => {
            p.field(op, main);
            for &chunk in clauses::operands(op, ir, "schedule_chunk") {
                p.text(" = ");
                print_typed(p, &[chunk]);
            }
            print_optional(op, p, ", ", "schedule_mod", "");
            print_optional(op, p, ", simd", "schedule_simd", "");
        }
        Form::Binding => {
            print_optional(op, p, "mod: ", &format!("{keyword}_mod"), ", ");
            let entry =
                |suffix, index: usize| op.attr(ir, &format!("{keyword}_{suffix}"))?.as_dense_array(ir)?.get(index);
            p.separated(clauses::bindings(op, ir, name).into_iter().enumerate(), |p, (index, (value, arg))| {
                p.text(if entry("byref", index).is_some_and(|&flag| flag != 0) { "byref " } else { "" });
                if let Some(&recipe) = list.get(index) {
                    p.attr(recipe);
                    p.text(" ");
                }
                p.value(value);
                p.text(" -> ");
                p.value(arg);
                entry("maps", index).filter(|&&map| map >= 0).into_iter().for_each(|map| write!(p, " [map_idx={map}]"));
            });
            p.text(" : ");
            p.types_of(values);
        }
        Form::Flag | Form::Property => p.field(op, main),
    }
}
