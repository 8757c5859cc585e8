//! OpenMP 4.5's implicit data mapping.

use terrace_base::{arith, ensure, memref};
use terrace_core::prelude::*;
use terrace_omp::clauses::{self, Item};
use terrace_omp::{self as omp, Capture, Kind, MapFlags, MapInfo, Target, fits_in_pointer};

/// Lists each outer value that a target region uses among its maps, and gives each map the capture kind that OpenMP's
/// rules say. The output is upstream's IR.
#[pass("omp-map-captures")]
pub struct MapCaptures {
    /// Also give each target and data construct a false `if`, so that there is only the host's memory.
    pub host: bool,
}

impl Run for MapCaptures {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        let symbols = &mut SymbolTables::new();
        for op in root.walk(cx).filter(|&op| self.host && omp::is_device_construct(op, cx)).collect::<Vec<_>>() {
            let never = arith::boolean(&mut Rewriter::before(cx, op), false);
            clauses::field(op.definition(cx), "if_expr")
                .into_iter()
                .for_each(|field| op.set_values(cx, field, &[never]));
        }
        root.find_all::<Target>(cx).into_iter().try_for_each(|target| make_explicit(target, cx, symbols))
    }
}

fn make_explicit(target: Target, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    check_clauses(target, ir, symbols)?;
    let by_reference = target.defaultmap_tofrom_scalar(ir);
    target.set_defaultmap_tofrom_scalar(ir, false);
    settle_listed(target, ir, symbols)?;
    list_captures(target, by_reference, ir, symbols)
}

/// Whether two values name one variable, as two reads of a global's address do.
fn same_variable(a: Value, b: Value, ir: &Ir) -> bool {
    let global = |value: Value| value.defined_by::<memref::GetGlobal>(ir).map(|op| op.global(ir));
    a == b || global(a).is_some() && global(a) == global(b)
}

fn is_device_pointer(target: Target, map: MapInfo, ir: &Ir) -> bool {
    let names_it = |&listed: &Value| {
        listed == map.var_ptr(ir) || listed.defined_by::<MapInfo>(ir).is_some_and(|other| other == map)
    };
    map.flags(ir).contains(MapFlags::IS_DEVICE_PTR) || target.is_device_ptr_vars(ir).iter().any(names_it)
}

/// The position among the maps of the one that carries a private variable's value.
fn carrier(target: Target, private: usize, ir: &Ir) -> Option<usize> {
    target.private_maps(ir).and_then(|maps| maps[private].try_into().ok())
}

pub fn check_map(map: MapInfo, ir: &Ir) -> Result<()> {
    let (ty, bounds) = (map.var_ptr(ir).ty(ir), map.bounds(ir).len());
    ensure!(map, ir, map.result(ir).ty(ir) == ty, "needs a result of its variable's type");
    let rank = ty.as_memref(ir).map(MemRefType::rank).filter(|_| Kind::of(ty, ir) != Some(Kind::Pointer));
    ensure!(
        map,
        ir,
        bounds == 0 || rank.is_none_or(|rank| rank == bounds),
        "needs bounds for each of the {} dimensions of its variable, or none",
        rank.unwrap_or(0)
    );
    Ok(())
}

fn check_clauses(target: Target, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
    let (maps, privates) = (clauses::maps(*target, ir), clauses::privates(*target, ir, symbols)?);
    let clash = |variable: Value, what: &str| {
        Err(target
            .error(ir, format_args!("has a variable that is {what}"))
            .note(variable.loc(ir), "it is defined here"))
    };
    for &map in &maps {
        check_map(map, ir)?;
        let variable = map.var_ptr(ir);
        let is_mapped = |other: &MapInfo| {
            same_variable(other.var_ptr(ir), variable, ir)
                && other.flags(ir).intersects(MapFlags::TOFROM)
                && !is_device_pointer(target, *other, ir)
        };
        if is_device_pointer(target, map, ir) && (map.flags(ir).contains(MapFlags::FROM) || maps.iter().any(is_mapped))
        {
            return clash(variable, "both mapped and a device pointer");
        }
    }
    for (index, &Item { original, .. }) in privates.iter().enumerate() {
        if privates[..index].iter().any(|earlier| same_variable(earlier.original, original, ir)) {
            return clash(original, "in two data-sharing clauses");
        }
        for (position, &map) in maps.iter().enumerate().filter(|(_, map)| same_variable(map.var_ptr(ir), original, ir))
        {
            if is_device_pointer(target, map, ir) {
                return clash(original, "both private and a device pointer");
            }
            if carrier(target, index, ir) != Some(position) || map.flags(ir).contains(MapFlags::FROM) {
                return clash(original, "both mapped and private");
            }
        }
        let is_its_own =
            carrier(target, index, ir).is_none_or(|position| same_variable(maps[position].var_ptr(ir), original, ir));
        ensure!(target, ir, is_its_own, "has a 'map_idx' that names the map of another variable");
    }
    Ok(())
}

/// Appends a map, and returns its position and its argument.
pub fn add_map(target: Target, map: Value, ir: &mut Ir) -> (usize, Value) {
    let (mut maps, position) = (target.map_vars(ir).to_vec(), clauses::first_argument(*target, ir, "private_vars"));
    maps.push(map);
    target.set_map_vars(ir, &maps);
    let (ty, loc) = (map.ty(ir), map.loc(ir));
    (maps.len() - 1, target.body(ir).block(ir).insert_arg(ir, position, ty, loc))
}

/// Removes a map whose argument is unused.
pub fn remove_map(target: Target, position: usize, ir: &mut Ir) {
    let (mut maps, first) = (target.map_vars(ir).to_vec(), clauses::first_argument(*target, ir, "map_vars"));
    let removed = maps.remove(position);
    target.set_map_vars(ir, &maps);
    removed.def_op(ir).filter(|map| map.is_unused(ir)).into_iter().for_each(|map| ir.erase(map));
    target.body(ir).block(ir).remove_arg(ir, first + position);
    let shifted = |&index: &i64| if index == position as i64 { -1 } else { index - i64::from(index > position as i64) };
    let carriers: Vec<_> = target.private_maps(ir).unwrap_or_default().iter().map(shifted).collect();
    target.set_private_maps(ir, Some(&carriers[..]).filter(|carriers| carriers.iter().any(|&index| index >= 0)));
}

/// Gives the map at `position` other flags and another capture kind. Other constructs may share it, so it is copied.
pub fn restate(target: Target, position: usize, (flags, capture): (MapFlags, Capture), ir: &mut Ir) {
    let old = clauses::maps(*target, ir)[position];
    if (old.flags(ir), old.capture(ir)) == (flags, capture) {
        return;
    }
    let new = MapInfo::from_op(Rewriter::before(ir, target).clone_op(old, &mut Mapping::new()));
    new.set_flags(ir, flags);
    new.set_capture(ir, capture);
    let (old_value, new_value) = (old.result(ir), new.result(ir));
    ir.replace_uses_if(old_value, new_value, |_, used| used.op == *target);
    if old.is_unused(ir) {
        ir.erase(*old);
    }
}

/// How a variable is passed when the region gets its value and nothing comes back.
fn by_value(variable: Value, flags: MapFlags, ir: &Ir) -> (MapFlags, Capture) {
    match Kind::of(variable.ty(ir), ir) {
        Some(Kind::Scalar | Kind::Pointer) if fits_in_pointer(variable, ir) => (flags, Capture::ByCopy),
        _ => (flags | MapFlags::TO | MapFlags::PRIVATE, Capture::ByRef),
    }
}

/// Applies the rules to the variables that the clauses list.
fn settle_listed(target: Target, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    for (position, map) in clauses::maps(*target, ir).into_iter().enumerate() {
        let (variable, flags) = (map.var_ptr(ir), map.flags(ir));
        let asks_for_copy = map.capture(ir) == Capture::ByCopy && !flags.intersects(MapFlags::FROM | MapFlags::STORAGE);
        let settled = match Kind::of(variable.ty(ir), ir) {
            Some(Kind::Pointer) if is_device_pointer(target, map, ir) => {
                (flags | MapFlags::IS_DEVICE_PTR, Capture::ByCopy)
            }
            _ if is_device_pointer(target, map, ir) => (flags | MapFlags::IS_DEVICE_PTR, map.capture(ir)),
            Some(Kind::Pointer) if !map.bounds(ir).is_empty() => (flags, Capture::ByCopy),
            // The empty section that stands for a pointer.
            Some(Kind::Aggregate) if flags == MapFlags::IMPLICIT && !map.bounds(ir).is_empty() => continue,
            Some(Kind::Scalar | Kind::Pointer) if asks_for_copy => by_value(variable, flags, ir),
            _ => (flags, Capture::ByRef),
        };
        restate(target, position, settled, ir);
    }
    for (index, Item { recipe, original, .. }) in clauses::privates(*target, ir, symbols)?.into_iter().enumerate() {
        let listed =
            carrier(target, index, ir).map(|position| (position, clauses::mapped(*target, ir, "map_vars")[position]));
        match listed {
            Some((position, (_, arg))) if !recipe.reads_original(ir) && !arg.is_used(ir) => {
                remove_map(target, position, ir)
            }
            Some((position, (map, _))) => restate(target, position, by_value(original, map.flags(ir), ir), ir),
            None if recipe.reads_original(ir) && omp::Address::accepts(original.ty(ir), ir) => {
                let (position, _) = map_variable(target, original, by_value(original, MapFlags::IMPLICIT, ir), ir);
                let mut carriers =
                    target.private_maps(ir).map_or(vec![-1; target.private_vars(ir).len()], <[_]>::to_vec);
                carriers[index] = position as i64;
                target.set_private_maps(ir, Some(&carriers));
            }
            None => {}
        }
    }
    Ok(())
}

fn map_variable(target: Target, variable: Value, (flags, capture): (MapFlags, Capture), ir: &mut Ir) -> (usize, Value) {
    let map = MapInfo::of(&mut Rewriter::before(ir, target), variable, &[], flags, capture).result(ir);
    add_map(target, map, ir)
}

/// Gives the region an argument for each outer value and each global that it uses.
fn list_captures(target: Target, scalars_by_reference: bool, ir: &mut Ir, symbols: &mut SymbolTables) -> Result<()> {
    for global in target.find_all::<memref::GetGlobal>(ir) {
        ir.move_op(*global, Point::Before(*target));
    }
    // To upstream, a region's own values are neither dimensions nor symbols.
    let is_affine = |op: &Op| op.dialect_name(ir) == "affine";
    let is_valid = |value: &Value| {
        value.ty(ir) != Type::INDEX
            || value.constant(ir).is_some()
            || value.is_defined_inside(ir, *target)
                && value.def_op(ir).or(value.arg_owner(ir)).is_some_and(|op| is_affine(&op))
    };
    if !target.walk(ir).filter(is_affine).all(|op| op.operands(ir).iter().all(is_valid)) {
        terrace_transforms::lower_affine(ir, *target)?;
    }
    target.captures(ir).into_iter().try_for_each(|value| pass_in(target, value, scalars_by_reference, ir, symbols))
}

/// Makes the region get the outer `value` through a clause.
pub fn pass_in(
    target: Target,
    value: Value,
    scalars_by_reference: bool,
    ir: &mut Ir,
    symbols: &mut SymbolTables,
) -> Result<()> {
    if matches!(value.ty(ir).kind(ir), TypeKind::UnrankedMemRef { .. }) {
        return pass_pointer(target, value, ir);
    }
    let inside = stand_in(target, value, scalars_by_reference, ir, symbols)?;
    ir.replace_uses_if(value, inside, |ir, used| used.op != *target && target.contains(ir, used.op));
    Ok(())
}

/// Upstream's maps take no unranked memref, so this one goes as what OpenMP makes of a pointer: an empty section.
fn pass_pointer(target: Target, pointer: Value, ir: &mut Ir) -> Result<()> {
    let is_inside = |op: &Op| *op != *target && target.contains(ir, *op);
    let casts: Vec<_> = pointer.users(ir).filter(is_inside).filter_map(|user| user.cast::<memref::Cast>(ir)).collect();
    let source = pointer.defined_by::<memref::Cast>(ir).map(|cast| cast.source(ir));
    let ty = casts
        .iter()
        .map(|cast| cast.result(ir))
        .chain(source)
        .map(|value| value.ty(ir))
        .find(|ty| ty.as_memref(ir).is_some());
    let ty = ty.ok_or_else(|| {
        target
            .error(ir, "uses an unranked memref, but no 'memref.cast' tells its rank")
            .note(pointer.loc(ir), "it is defined here")
    })?;
    let rw = &mut Rewriter::before(ir, target);
    let (ranked, zero) = (memref::Cast::build(rw, pointer, ty).result(rw), arith::index(rw, 0));
    let empty = omp::MapBounds::build(rw, None, None, Some(zero), None, None, false).result(rw);
    let map =
        MapInfo::of(rw, ranked, &vec![empty; memref::type_of(ranked, rw).rank()], MapFlags::IMPLICIT, Capture::ByCopy);
    let (_, arg) = add_map(target, map.result(rw), rw);
    for cast in casts {
        if cast.result(rw).ty(rw) == ty { rw.replace(cast, &[arg]) } else { cast.set_source(rw, arg) }
    }
    for used in pointer.uses(rw).filter(|used| used.op != *target && target.contains(rw, used.op)).collect::<Vec<_>>() {
        let unranked = rw.at(Point::Before(used.op), |rw| memref::Cast::build(rw, arg, pointer.ty(rw))).result(rw);
        used.op.set_operand(rw, used.index, unranked);
    }
    Ok(())
}

/// What the region uses in place of the outer `value`.
fn stand_in(
    target: Target,
    value: Value,
    scalars_by_reference: bool,
    ir: &mut Ir,
    symbols: &mut SymbolTables,
) -> Result<Value> {
    let (start, ty) = (Point::Start(target.body(ir).block(ir)), value.ty(ir));
    let value = value.defined_by::<MapInfo>(ir).map_or(value, |map| map.var_ptr(ir));
    let maps = ["map_vars", "has_device_addr_vars"].into_iter().flat_map(|name| clauses::mapped(*target, ir, name));
    let mut listed =
        clauses::bindings(*target, ir, "private_vars").into_iter().chain(maps.map(|(map, arg)| (map.var_ptr(ir), arg)));
    if let Some((_, arg)) = listed.find(|&(variable, _)| same_variable(variable, value, ir)) {
        return Ok(arg);
    }
    drop(listed);
    let rw = &mut Rewriter::before(ir, target);
    if let Some(constant) = value.def_op(rw).filter(|op| op.has(rw, Traits::ConstantLike)) {
        return Ok(rw.at(start, |rw| rw.clone_op(constant, &mut Mapping::new())).result(rw, 0));
    }
    let Some(kind) = Kind::of(ty, rw) else {
        let error =
            target.error(rw, format_args!("uses a value of type {}, which cannot be passed to it", ty.show(rw)));
        return Err(error.note(value.loc(rw), "it is defined here"));
    };
    // A map names memory, so a bare number needs a variable.
    let is_variable = omp::Address::accepts(ty, rw);
    let variable = if is_variable { value } else { crate::scalars::variable_with(rw, value) };
    let global = variable.view_root(rw).defined_by::<memref::GetGlobal>(rw);
    let global = global.and_then(|op| symbols.lookup(rw, *op, op.global(rw))?.cast::<memref::Global>(rw));
    let ways = if global.is_some_and(|global| global.constant(rw)) { MapFlags::TO } else { MapFlags::TOFROM };
    let how = match kind {
        _ if target.is_device_ptr_vars(rw).contains(&variable) => {
            (MapFlags::IS_DEVICE_PTR, by_value(variable, ways, rw).1)
        }
        Kind::Scalar if !scalars_by_reference => by_value(variable, MapFlags::IMPLICIT, rw),
        Kind::Pointer => (MapFlags::IMPLICIT, Capture::ByCopy),
        Kind::Scalar | Kind::Aggregate => (MapFlags::IMPLICIT | ways, Capture::ByRef),
    };
    let (_, arg) = map_variable(target, variable, how, rw);
    Ok(if is_variable { arg } else { rw.at(start, |rw| memref::load(rw, arg, &[])) })
}
