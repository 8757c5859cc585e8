//! The clauses that several ops share, found by the names of their fields.

use crate::{DeclareReduction, MapInfo, Private};
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

/// The operand fields that give a region its arguments, in the order of those.
pub(crate) const BINDING: [&str; 8] = [
    "has_device_addr_vars",
    "host_eval_vars",
    "in_reduction_vars",
    "map_vars",
    "private_vars",
    "reduction_vars",
    "use_device_addr_vars",
    "use_device_ptr_vars",
];

/// The operand field or the property called `name`.
pub fn field(def: &OpDef, name: &str) -> Option<Field> {
    let operand = def.operands.iter().position(|group| group.name == name);
    operand.map(Field::Operand).or_else(|| def.prop_index(name).map(Field::Prop))
}

/// The values of the operand field called `name`, if the op has one.
pub fn operands<'a>(op: Op, ir: &'a Ir, name: &str) -> &'a [Value] {
    field(op.definition(ir), name).map_or(&[], |field| op.values(ir, field))
}

/// The values of the field `name` that the region gets arguments for. A data region gets none for its maps.
fn bound<'a>(op: Op, ir: &'a Ir, name: &str) -> &'a [Value] {
    if name == "map_vars" && !op.is::<crate::Target>(ir) { &[] } else { operands(op, ir, name) }
}

/// The position of the first argument that the field `name` gives the region.
pub fn first_argument(op: Op, ir: &Ir, name: &str) -> usize {
    BINDING.iter().take_while(|&&earlier| earlier != name).map(|earlier| bound(op, ir, earlier).len()).sum()
}

/// Each operand of the field `name`, with the argument that stands for it in the region.
pub fn bindings(op: Op, ir: &Ir, name: &str) -> Vec<(Value, Value)> {
    let args = op.regions(ir).iter().flat_map(|region| region.args(ir)).skip(first_argument(op, ir, name));
    bound(op, ir, name).iter().copied().zip(args.copied()).collect()
}

/// The `omp.map.info` ops of `map_entries`.
pub fn maps(op: Op, ir: &Ir) -> Vec<MapInfo> {
    operands(op, ir, "map_vars").iter().filter_map(|map| map.defined_by(ir)).collect()
}

/// Each map of the field `name`, with the argument that stands for it in the region.
pub fn mapped(op: Op, ir: &Ir, name: &str) -> Vec<(MapInfo, Value)> {
    bindings(op, ir, name).into_iter().filter_map(|(map, arg)| Some((map.defined_by(ir)?, arg))).collect()
}

/// An item of a `private` or `reduction` clause.
#[derive(Clone, Copy)]
pub struct Item<Recipe> {
    pub recipe: Recipe,
    pub original: Value,
    /// The argument of the region that stands for each thread's copy.
    pub copy: Value,
}

fn items<Recipe: OpType>(op: Op, ir: &Ir, symbols: &mut SymbolTables, clause: &str) -> Result<Vec<Item<Recipe>>> {
    let names = op.attr(ir, &format!("{clause}_syms")).and_then(|names| names.as_array(ir)).unwrap_or_default();
    let item = |(&name, (original, copy)): (&Attr, (Value, Value))| {
        let recipe = symbols.resolve(ir, op, name).and_then(|recipe| recipe.cast(ir));
        let unknown =
            || op.error(ir, format_args!("refers to {}, which is no '{}'", name.show(ir), Recipe::def().name));
        Ok(Item { recipe: recipe.ok_or_else(unknown)?, original, copy })
    };
    names.iter().zip(bindings(op, ir, &format!("{clause}_vars"))).map(item).collect()
}

pub fn privates(op: Op, ir: &Ir, symbols: &mut SymbolTables) -> Result<Vec<Item<Private>>> {
    items(op, ir, symbols, "private")
}

pub fn reductions(op: Op, ir: &Ir, symbols: &mut SymbolTables) -> Result<Vec<Item<DeclareReduction>>> {
    items(op, ir, symbols, "reduction")
}

/// The clauses of upstream's that terrace does not have. Their operands keep the generic form's segments in place.
const LEFT_OUT: [&str; 5] = ["allocate_vars", "allocator_vars", "in_reduction_vars", "linear_vars", "linear_step_vars"];

/// Checks that the lists of each clause have one length, and that the region has its arguments.
pub(crate) fn verify(op: Op, ir: &Ir) -> Result<()> {
    for name in LEFT_OUT {
        ensure!(op, ir, operands(op, ir, name).is_empty(), "has '{name}', which terrace does not support");
    }
    let length = |name| {
        let attr = op.attr(ir, name)?;
        attr.as_array(ir).map(<[_]>::len).or(attr.as_dense_array(ir).map(<[_]>::len))
    };
    for (list, vars, is_needed) in [
        ("private_syms", "private_vars", true),
        ("private_maps", "private_vars", false),
        ("reduction_syms", "reduction_vars", true),
        ("reduction_byref", "reduction_vars", false),
        ("depend_kinds", "depend_vars", true),
        ("alignments", "aligned_vars", true),
    ] {
        if let Some(found) = length(list).or(is_needed.then_some(0)) {
            check::count(op, ir, format_args!("'{list}'"), found, operands(op, ir, vars).len())?;
        }
    }
    for name in ["map_vars", "has_device_addr_vars", "use_device_addr_vars", "use_device_ptr_vars"] {
        let are_maps = operands(op, ir, name).iter().all(|map| map.defined_by::<MapInfo>(ir).is_some());
        ensure!(op, ir, are_maps, "needs each of its '{name}' to come from an 'omp.map.info'");
    }
    let reduced = operands(op, ir, "reduction_vars");
    let is_repeated = (1..reduced.len()).any(|index| reduced[..index].contains(&reduced[index]));
    ensure!(op, ir, !is_repeated, "reduces one variable twice");
    let Some(&region) = op.regions(ir).first() else { return Ok(()) };
    let types: Vec<_> = BINDING.iter().flat_map(|name| ir.types_of(bound(op, ir, name))).collect();
    check::entry(op, ir, region, &types).map(drop)
}

/// Checks that the recipes of `op` exist, and are for the types of its variables.
pub(crate) fn verify_recipes(op: Op, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
    for Item { recipe, original, .. } in privates(op, ir, symbols)? {
        let takes = recipe.regions(ir).iter().find_map(|region| region.args(ir).first());
        let (name, ty) = (recipe.sym_name(ir), original.ty(ir));
        ensure!(
            op,
            ir,
            takes.is_none_or(|arg| arg.ty(ir) == ty),
            "makes a {} private with @{name}, which is for another type",
            ty.show(ir)
        );
    }
    for Item { recipe, original, .. } in reductions(op, ir, symbols)? {
        let (name, ty, reduced) = (recipe.sym_name(ir), original.ty(ir), recipe.value_type(ir));
        let fits = ty == reduced || ty.element(ir).is_none_or(|element| element == reduced);
        ensure!(op, ir, fits, "reduces a {} with @{name}, which is for {}", ty.show(ir), reduced.show(ir));
    }
    Ok(())
}

macro_rules! recipe_users {
    ($($op:ident),*) => {$(
        impl SymbolUser for crate::$op {
            fn verify_symbols(&self, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
                verify_recipes(**self, ir, symbols)
            }
        }
    )*};
}

recipe_users!(Target, Teams, Parallel, Distribute, Wsloop, Simd);
