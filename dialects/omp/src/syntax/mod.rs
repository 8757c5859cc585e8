//! The custom forms.

mod clauses;

use crate::{LoopNest, MapFlags, MapInfo};
use clauses::{parse_clauses, print_clauses};
use terrace_core::prelude::*;

/// Reads an op that is clauses, and then a region if it has one.
pub fn parse(p: &mut Parser) -> Result<()> {
    let arguments = parse_clauses(p)?;
    if !p.op_def().regions.is_empty() {
        let body = p.brace().map_err(|_| p.expected(format_args!("a clause of '{}', or '{{'", p.op_def().name)))?;
        p.add_region(body, arguments);
    }
    p.attr_dict()
}

pub fn print(op: Op, p: &mut Printer) {
    let shown = print_clauses(op, p);
    for &region in op.regions(p.ir()) {
        p.text(" ");
        p.region(region);
    }
    p.attr_dict(op, &shown);
}

/// The words of `map_clauses`, in the order of printing.
const MAP_WORDS: &[(&str, MapFlags)] = &[
    ("always", MapFlags::ALWAYS),
    ("implicit", MapFlags::IMPLICIT),
    ("ompx_hold", MapFlags::HOLD),
    ("close", MapFlags::CLOSE),
    ("present", MapFlags::PRESENT),
    ("tofrom", MapFlags::TOFROM),
    ("from", MapFlags::FROM),
    ("to", MapFlags::TO),
    ("delete", MapFlags::DELETE),
    ("return_param", MapFlags::RETURN_PARAM),
    ("storage", MapFlags::STORAGE),
    ("private", MapFlags::PRIVATE),
    ("literal", MapFlags::LITERAL),
    ("attach", MapFlags::ATTACH),
    ("attach_always", MapFlags::ATTACH_ALWAYS),
    ("attach_none", MapFlags::ATTACH_NONE),
    ("attach_auto", MapFlags::ATTACH_AUTO),
    ("ref_ptr", MapFlags::REF_PTR),
    ("ref_ptee", MapFlags::REF_PTEE),
    ("ref_ptr_ptee", MapFlags::REF_PTR_PTEE),
    ("is_device_ptr", MapFlags::IS_DEVICE_PTR),
    ("none", MapFlags::NONE),
    // What earlier versions of upstream print for `none`.
    ("exit_release_or_enter_alloc", MapFlags::NONE),
];

fn parse_map_word(p: &mut Parser) -> Result<MapFlags> {
    let word = p.peek_text();
    let Some(&(_, flags)) = MAP_WORDS.iter().find(|(known, _)| *known == word) else {
        let error = p.expected("a map type or modifier");
        return Err(match word {
            "alloc" | "release" => error.note(Loc::UNKNOWN, "'alloc' and 'release' are both spelled 'storage'"),
            _ => error.suggest(word, MAP_WORDS.iter().map(|(known, _)| *known)),
        });
    };
    p.advance();
    Ok(flags)
}

pub fn parse_map(p: &mut Parser) -> Result<()> {
    p.expect_all("var_ptr(")?;
    let Argument { name, ty, .. } = p.argument()?;
    p.add_operands(MapInfo::VAR_PTR, [name]);
    p.add_types(MapInfo::VAR_PTR, [ty]);
    p.expect(",")?;
    p.field(MapInfo::VAR_TYPE)?;
    p.expect_all(") map_clauses")?;
    let words = p.enclosed("(", ")", |p| p.separated(parse_map_word))?;
    p.set_prop(MapInfo::FLAGS, words.into_iter().fold(MapFlags::NONE, |all, word| all | word).attr(p));
    p.expect("capture")?;
    p.enclosed("(", ")", |p| p.field(MapInfo::CAPTURE))?;
    parse_clauses(p)?;
    p.expect("->")?;
    p.ty().map(|ty| p.add_types(MapInfo::RESULT, [ty]))?;
    p.attr_dict()
}

pub fn print_map(op: MapInfo, p: &mut Printer) {
    let (ir, mut shown, mut words) = (p.ir(), MapFlags::NONE, Vec::new());
    for &(word, flags) in MAP_WORDS.iter().filter(|(_, flags)| *flags != MapFlags::NONE) {
        if op.flags(ir).contains(flags) && !shown.contains(flags) {
            shown = shown | flags;
            words.push(word);
        }
    }
    p.delimited(" var_ptr(", " : ", [op.var_ptr(ir)], Printer::value);
    p.types(&[op.var_ptr(ir).ty(ir), op.var_type(ir)]);
    let words = if words.is_empty() { "none".into() } else { words.join(", ") };
    write!(p, ") map_clauses({words}) capture({})", op.capture(ir).keyword());
    print_clauses(*op, p);
    p.text(" -> ");
    p.ty(op.result(ir).ty(ir));
    p.attr_dict(op, &[MapInfo::VAR_TYPE, MapInfo::FLAGS, MapInfo::CAPTURE]);
}

pub fn parse_loop_nest(p: &mut Parser) -> Result<()> {
    let counters = p.delimited("(", ")", |p| Ok((p.operand()?, p.location()?)))?;
    p.expect(":")?;
    let ty = p.ty()?;
    for (keyword, field) in [("=", LoopNest::LOWER_BOUNDS), ("to", LoopNest::UPPER_BOUNDS), ("step", LoopNest::STEPS)] {
        if field == LoopNest::STEPS && p.eat("inclusive") {
            p.set_prop(LoopNest::INCLUSIVE, Attr::UNIT);
        }
        p.expect(keyword)?;
        let (start, values) = (p.position(), p.delimited("(", ")", Parser::operand)?);
        if values.len() != counters.len() {
            return Err(p.error_at(start, format_args!("expected a value for each of the {} loops", counters.len())));
        }
        p.add_types(field, vec![ty; values.len()]);
        p.add_operands(field, values);
    }
    if p.eat("collapse") {
        let count = p.enclosed("(", ")", Parser::integer)?;
        if count > 1 {
            p.set_prop(LoopNest::COLLAPSE, Attr::int(p, count, Type::I64));
        }
    }
    if p.eat("tiles") {
        let sizes = p.delimited("(", ")", Parser::integer)?;
        p.set_prop(LoopNest::TILE_SIZES, Attr::dense_array(p, Type::I64, &sizes));
    }
    let body = p.brace()?;
    p.add_region(body, counters.into_iter().map(|(name, loc)| Argument { name, ty, loc }).collect::<Vec<_>>());
    p.attr_dict()
}

pub fn print_loop_nest(op: LoopNest, p: &mut Printer) {
    let ir = p.ir();
    p.delimited(" (", ") : ", op.body(ir).args(ir).iter().copied(), Printer::value);
    p.ty(op.steps(ir)[0].ty(ir));
    let step = if op.inclusive(ir) { " inclusive step (" } else { " step (" };
    for (open, values) in [(" = (", op.lower_bounds(ir)), (" to (", op.upper_bounds(ir)), (step, op.steps(ir))] {
        p.delimited(open, ")", values.iter().copied(), Printer::value);
    }
    if op.shared_loops(ir) > 1 {
        write!(p, " collapse({})", op.shared_loops(ir));
    }
    if let Some(sizes) = op.tile_sizes(ir) {
        p.delimited(" tiles(", ")", sizes, |p, size| write!(p, "{size}"));
    }
    p.text(" ");
    p.region(op.body(ir));
    p.attr_dict(op, &[LoopNest::INCLUSIVE, LoopNest::COLLAPSE, LoopNest::TILE_SIZES]);
}

/// `{type = private}`.
pub const SHARING: Directive = Directive {
    parse: |p, fields| p.expect_all("{type =").and_then(|()| p.field(fields[0])).and_then(|()| p.expect("}")),
    print: |p, op, fields| p.delimited("{type = ", "}", [fields[0]], |p, field| p.field(op, field)),
};

/// The words of `hint`, by the position of their bits.
const HINTS: [&str; 4] = ["uncontended", "contended", "nonspeculative", "speculative"];

fn parse_hint(p: &mut Parser) -> Result<i64> {
    match HINTS.iter().position(|hint| p.eat(hint)) {
        Some(bit) => Ok(1 << bit),
        None if p.eat("none") => Ok(0),
        None => Err(p.expected(format_args!("one of none, {}", HINTS.join(", ")))),
    }
}

/// ` hint(...) memory_order(...)`, of which both parts are optional.
pub const ATOMIC_CLAUSES: Directive = Directive {
    parse: |p, fields| {
        loop {
            if p.recorded_prop(fields[0]).is_none() && p.eat("hint") {
                let hints = p.enclosed("(", ")", |p| p.separated(parse_hint))?;
                p.set_prop(fields[0], Attr::int(p, hints.into_iter().fold(0, |all, hint| all | hint), Type::I64));
            } else if p.recorded_prop(fields[1]).is_none() && p.eat("memory_order") {
                p.enclosed("(", ")", |p| p.field(fields[1]))?;
            } else {
                return Ok(());
            }
        }
    },
    print: |p, op, fields| {
        if let Some(hints) = op.prop(p, fields[0]).and_then(|hints| hints.as_int(p)).filter(|&hints| hints != 0) {
            p.delimited(" hint(", ")", (0..HINTS.len()).filter(|bit| hints >> bit & 1 == 1), |p, bit| {
                p.text(HINTS[bit])
            });
        }
        if op.prop(p, fields[1]).is_some() {
            p.delimited(" memory_order(", ")", [fields[1]], |p, field| p.field(op, field));
        }
    },
};
