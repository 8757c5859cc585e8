//! Checks the IR in three rounds: structure and dominance, each op's own verifier, and uses of symbols.
//!
//! All structure is checked first, so a dialect's verifier can use the accessors of any op. Verifiers of outer ops run
//! before those of inner ones.

use crate::decl::{Arity, GroupDef, PartDef, TypeRule};
use crate::text::MAX_REGION_DEPTH;
use crate::{Block, Branch, Diagnostic, Dominance, Field, Ir, Op, OpDef, Result, SymbolTables, SymbolUser, Traits};

/// Returns the first rule that `root`, or an op inside it, breaks.
pub fn verify(ir: &Ir, root: Op) -> Result<()> {
    let dominance = Dominance::default();
    for op in root.walk(ir) {
        if op.is_registered(ir) {
            check_declaration(ir, op, op.definition(ir))?;
        }
        check_placement(ir, op)?;
        // A pass such as inlining can pass the limit that the parser keeps, and printing recurses.
        if op.blocks(ir).next().is_some() && op.ancestors(ir).count() >= MAX_REGION_DEPTH {
            return Err(Diagnostic::error(op.loc(ir), format_args!("regions nest more than {MAX_REGION_DEPTH} deep")));
        }
        op.blocks(ir).try_for_each(|block| check_block(ir, op, block))?;
        check_operands(ir, op, &dominance)?;
    }
    let mut symbols = SymbolTables::new();
    let mut symbol_users = Vec::new();
    for op in root.walk(ir) {
        if let Some(verify) = op.definition(ir).verify {
            verify(op, ir)?;
        }
        if !op.successors(ir).is_empty() {
            check_branch(ir, op)?;
        }
        if op.has(ir, Traits::Symbol) {
            check_symbol(ir, op, &mut symbols)?;
        }
        symbol_users.extend(op.interface::<dyn SymbolUser>(ir));
    }
    ir.registry().verifiers.iter().try_for_each(|verify| verify(ir, root))?;
    symbol_users.iter().try_for_each(|user| user.verify_symbols(ir, &mut symbols))
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn check_declaration(ir: &Ir, op: Op, def: &OpDef) -> Result<()> {
    for (prop, attr) in def.props.iter().zip(op.props(ir)) {
        match *attr {
            None if !prop.optional => return Err(op.error(ir, format_args!("requires attribute '{}'", prop.name))),
            Some(attr) if !(prop.accepts)(attr, ir) => {
                let (name, expected, found) = (prop.name, prop.expected, attr.show(ir));
                return Err(op.error(ir, format_args!("attribute '{name}' must be {expected}, but is {found}")));
            }
            _ => {}
        }
    }
    check_counts(ir, op, def.operands, op.segment_sizes(ir), op.operands(ir).len(), "operand")?;
    check_counts(ir, op, def.results, None, op.results(ir).len(), "result")?;
    check_parts(ir, op, def.regions, op.regions(ir).len(), "region")?;
    check_parts(ir, op, def.successors, op.successors(ir).len(), "successor")?;
    check_types(ir, op, def)
}

fn check_counts(ir: &Ir, op: Op, groups: &[GroupDef], sizes: Option<&[i64]>, total: usize, noun: &str) -> Result<()> {
    if let Some(sizes) = sizes {
        let fits = |(group, &size): (&GroupDef, &i64)| match group.arity {
            Arity::One => size == 1,
            Arity::Optional => size == 0 || size == 1,
            Arity::Many => size >= 0,
        };
        if sizes.len() == groups.len()
            && groups.iter().zip(sizes).all(fits)
            && sizes.iter().sum::<i64>() == total as i64
        {
            return Ok(());
        }
        return Err(op.error(ir, format_args!("has 'operandSegmentSizes' that do not fit its {}", plural(total, noun))));
    }
    let (least, most) = groups.iter().fold((0usize, 0usize), |(least, most), group| {
        let (low, high) = match (group.arity, group.count.map(|count| count(op, ir))) {
            (Arity::One, _) => (1, 1),
            (_, Some(count)) => (count, count),
            (Arity::Optional, None) => (0, 1),
            (Arity::Many, None) => (0, usize::MAX),
        };
        (least.saturating_add(low), most.saturating_add(high))
    });
    check_range(ir, op, least..=most, total, noun)
}

fn check_range(ir: &Ir, op: Op, allowed: std::ops::RangeInclusive<usize>, total: usize, noun: &str) -> Result<()> {
    let (qualifier, bound) = match allowed.into_inner() {
        (least, most) if (least..=most).contains(&total) => return Ok(()),
        (least, most) if least == most => ("", least),
        (least, _) if total < least => ("at least ", least),
        (_, most) => ("at most ", most),
    };
    Err(op.error(ir, format_args!("expects {qualifier}{}, but has {total}", plural(bound, noun))))
}

fn check_parts(ir: &Ir, op: Op, parts: &[PartDef], total: usize, noun: &str) -> Result<()> {
    let variadic = parts.last().is_some_and(|part| part.variadic);
    check_range(ir, op, if variadic { parts.len() - 1..=usize::MAX } else { parts.len()..=parts.len() }, total, noun)
}

fn check_types(ir: &Ir, op: Op, def: &OpDef) -> Result<()> {
    let known = |field| match field {
        Field::Prop(_) => op.prop(ir, field)?.ty(ir),
        _ => op.values(ir, field).first().map(|value| value.ty(ir)),
    };
    let mut variables = [None; 8];
    for (field, group) in def.groups() {
        for ty in op.values(ir, field).iter().map(|value| value.ty(ir)) {
            let implied = match group.rule {
                TypeRule::Free => Some(ty),
                TypeRule::Variable(variable) => Some(*variables[usize::from(variable)].get_or_insert(ty)),
                rule => def.infer(ir, rule, &known),
            };
            let expected = match implied {
                _ if !(group.accepts)(ty, ir) => group.expected.into(),
                Some(implied) if implied == ty => continue,
                Some(implied) => format!("'{}'", implied.show(ir)),
                None => "of a type that follows from the other fields".into(),
            };
            let (noun, name, found) = (if field.is_result() { "result" } else { "operand" }, group.name, ty.show(ir));
            return Err(op.error(ir, format_args!("{noun} '{name}' must be {expected}, but is '{found}'")));
        }
    }
    Ok(())
}

fn check_placement(ir: &Ir, op: Op) -> Result<()> {
    let def = op.definition(ir);
    let is_parent = |parent: &fn() -> &'static OpDef| op.parent(ir).is_some_and(|op| op.definition(ir) == parent());
    if !def.parents.is_empty() && !def.parents.iter().any(is_parent) {
        let names: Vec<_> = def.parents.iter().map(|parent| format!("'{}'", parent().name)).collect();
        return Err(op.error(ir, format_args!("must be directly inside {}", names.join(" or "))));
    }
    if (def.traits.contains(Traits::Terminator) || !op.successors(ir).is_empty()) && op.next(ir).is_some() {
        return Err(op.error(ir, "must be the last operation in its block"));
    }
    for successor in op.successors(ir) {
        if successor.region(ir) != op.parent_region(ir) {
            return Err(op.error(ir, "branches to a block of another region"));
        }
        if successor.is_entry(ir) {
            return Err(op.error(ir, "branches to the entry block, which can have no predecessors"));
        }
    }
    Ok(())
}

fn check_block(ir: &Ir, op: Op, block: Block) -> Result<()> {
    let def = op.definition(ir);
    let is_alone = block.region(ir).is_some_and(|region| region.blocks(ir).len() == 1);
    if !is_alone && (def.traits.contains(Traits::SingleBlock) || def.terminator.is_some()) {
        return Err(op.error(ir, "expects at most one block in each region"));
    }
    if is_alone && (def.traits.contains(Traits::NoTerminator) || !op.is_registered(ir)) {
        return Ok(());
    }
    let last = block.last(ir);
    let expected = match (def.terminator.map(|terminator| terminator()), last) {
        (Some(wanted), Some(last)) if last.definition(ir) == wanted => return Ok(()),
        (None, Some(last)) if last.has(ir, Traits::Terminator) || !last.is_registered(ir) => return Ok(()),
        (Some(wanted), _) => format!("'{}'", wanted.name),
        (None, _) => "a terminator".into(),
    };
    let error = op.error(ir, format_args!("has a block that does not end with {expected}"));
    Err(last.into_iter().fold(error, |error, last| error.note(last.loc(ir), "the block ends here")))
}

fn check_operands(ir: &Ir, op: Op, dominance: &Dominance) -> Result<()> {
    for (index, &value) in op.operands(ir).iter().enumerate() {
        if !dominance.value_dominates(ir, value, op) {
            let error = Diagnostic::error(op.loc(ir), format_args!("operand #{index} does not dominate this use"));
            let is_erased = value.def_op(ir).is_some_and(|op| op.is_erased(ir));
            return Err(
                error.note(value.loc(ir), if is_erased { "this op was erased" } else { "operand defined here" })
            );
        }
        let home = value.region(ir);
        let regions = std::iter::successors(op.parent_region(ir), |region| region.parent(ir).parent_region(ir));
        let mut crossed = regions.take_while(|&region| Some(region) != home).map(|region| region.parent(ir));
        if let Some(isolated) = crossed.find(|op| op.has(ir, Traits::IsolatedFromAbove)) {
            let error = op.error(ir, "uses a value that is defined outside the region");
            return Err(error.note(isolated.loc(ir), "this op is isolated from above"));
        }
    }
    Ok(())
}

fn check_branch(ir: &Ir, op: Op) -> Result<()> {
    let Some(branch) = op.interface::<dyn Branch>(ir) else { return Ok(()) };
    for (index, successor) in op.successors(ir).iter().enumerate() {
        let (given, taken) = (ir.types_of(branch.successor_operands(ir, index)), successor.arg_types(ir));
        if given != taken {
            let (given, taken) = (ir.show_types(&given), ir.show_types(&taken));
            return Err(op.error(ir, format_args!("passes ({given}) to successor #{index}, which takes ({taken})")));
        }
    }
    Ok(())
}

fn check_symbol(ir: &Ir, op: Op, symbols: &mut SymbolTables) -> Result<()> {
    let visibility = op.attr(ir, "sym_visibility");
    if visibility.is_some_and(|attr| !matches!(attr.as_str(ir), Some("public" | "private" | "nested"))) {
        return Err(op.error(ir, "has a visibility that is not \"public\", \"private\" or \"nested\""));
    }
    let (Some(name), Some(table)) = (op.symbol_name(ir), op.parent(ir)) else { return Ok(()) };
    if table.is_registered(ir) && !table.has(ir, Traits::SymbolTable) {
        return Err(op.error(ir, "defines a symbol, so it must be directly inside a symbol table"));
    }
    match symbols.get(ir, table, name) {
        Some(first) if first != op => {
            let error = Diagnostic::error(op.loc(ir), format_args!("redefinition of symbol named '{name}'"));
            Err(error.note(first.loc(ir), "first defined here"))
        }
        _ => Ok(()),
    }
}
