//! Target regions, and the data that they see.

use crate::attrs::*;
use crate::syntax::{self, parse, print};
use crate::threads::verify_region;
use crate::{LoopNest, Parallel, Teams, Terminator, clauses};
use terrace_base::ensure;
use terrace_core::prelude::*;

/// A range of one dimension, counted from zero. It ends with `upper_bound` or, without that, has `extent` indices.
#[op("omp.map.bounds", traits(NoEffects), verify = verify_bounds, parse = parse, print = print)]
pub struct MapBounds {
    lower_bound: OptOperand<IntOrIndex>,
    upper_bound: OptOperand<IntOrIndex>,
    extent: OptOperand<IntOrIndex>,
    /// Is not used: a memref has its own.
    stride: OptOperand<IntOrIndex>,
    /// The source language's first index, which the bounds do not include.
    start_idx: OptOperand<IntOrIndex>,
    #[default = false]
    stride_in_bytes: Prop<BoolAttr>,
    #[ty = bounds_type()]
    result: Def<Bounds>,
}

fn verify_bounds(op: MapBounds, ir: &Ir) -> Result<()> {
    ensure!(op, ir, op.upper_bound(ir).or(op.extent(ir)).is_some(), "needs an upper bound or an extent");
    Ok(())
}

/// One item of a `map` clause: a variable, or the section of it that the bounds give, innermost dimension first.
#[op("omp.map.info", traits(NoEffects), verify = verify_map, parse = syntax::parse_map, print = syntax::print_map)]
pub struct MapInfo {
    var_ptr: Operand<Address>,
    var_ptr_ptr: OptOperand<Address>,
    members: Operands<Address>,
    #[ty = bounds_type()]
    bounds: Operands<Bounds>,
    var_type: Prop<TypeAttr>,
    #[name = "map_type"]
    flags: Prop<MapFlags>,
    #[name = "map_capture_type"]
    capture: Prop<Capture>,
    #[name = "name"]
    source_name: OptProp<StrAttr>,
    #[default = false]
    partial_map: Prop<BoolAttr>,
    result: Def<Address>,
}

impl MapInfo {
    /// Inserts a map of a variable, or of a section of it.
    pub fn of(rw: &mut Rewriter, variable: Value, bounds: &[Value], flags: MapFlags, capture: Capture) -> MapInfo {
        let ty = variable.ty(rw);
        let held = ty.element(rw).unwrap_or(Type::I8);
        let shape =
            ty.shape(rw).filter(|shape| !shape.is_empty() && !shape.contains(&DYNAMIC) && held.element(rw).is_none());
        let var_type = shape.map_or(held, |shape| Type::tensor(rw, shape, held));
        MapInfo::build(rw, variable, None, &[], bounds, var_type, flags, capture, None, false, ty)
    }

    /// The ranges of its section, outermost first.
    pub fn section(self, ir: &Ir) -> Vec<MapBounds> {
        self.bounds(ir).iter().rev().filter_map(|bounds| bounds.defined_by(ir)).collect()
    }
}

fn verify_map(op: MapInfo, ir: &Ir) -> Result<()> {
    let has_members = op.var_ptr_ptr(ir).is_some() || !op.members(ir).is_empty();
    ensure!(op, ir, !has_members, "maps the members of a structure, which terrace does not support");
    ensure!(
        op,
        ir,
        op.section(ir).len() == op.bounds(ir).len(),
        "needs each of its bounds to come from an 'omp.map.bounds'"
    );
    Ok(())
}

/// Runs its region on the device, or on the host if `if` is false. The region has one entry and one exit.
///
/// As extensions, the region may use outer values that no clause lists, and `defaultmap(tofrom: scalar)` passes the
/// scalars among those by reference. `omp-map-captures` turns both into upstream's form.
#[op("omp.target", traits(OwnScope, AffineScope), implements(SymbolUser), verify = verify_target, parse = parse, print = print)]
pub struct Target {
    allocate_vars: Operands,
    allocator_vars: Operands,
    depend_vars: Operands<Address>,
    device: OptOperand<AnyInt>,
    has_device_addr_vars: Operands<Address>,
    /// Bounds of loops, and numbers of teams and threads.
    host_eval_vars: Operands,
    if_expr: OptOperand<I1>,
    in_reduction_vars: Operands<Address>,
    is_device_ptr_vars: Operands<Address>,
    map_vars: Operands<Address>,
    private_vars: Operands,
    thread_limit: OptOperand<AnyInt>,
    depend_kinds: OptProp<DependKinds>,
    nowait: Flag,
    private_syms: OptProp<Symbols>,
    private_needs_barrier: Flag,
    /// For each private variable, the position of the map that carries its value, or -1.
    private_maps: OptProp<I64Array>,
    defaultmap_tofrom_scalar: Flag,
    body: Region,
}

impl Target {
    /// Inserts an empty region with these maps and no other clauses.
    pub fn with_maps(rw: &mut Rewriter, maps: &[Value]) -> Target {
        let op = Target::build(
            rw,
            &[],
            &[],
            &[],
            None,
            &[],
            &[],
            None,
            &[],
            &[],
            maps,
            &[],
            None,
            None,
            false,
            None,
            false,
            None,
            false,
        );
        rw.fill(op.body(rw), &rw.types_of(maps), |rw, _| Terminator::build(rw));
        op
    }
}

/// Whether `op` is a target region, or moves data for one.
pub fn is_device_construct(op: Op, ir: &Ir) -> bool {
    [Target::NAME, TargetData::NAME, TargetEnterData::NAME, TargetExitData::NAME, TargetUpdate::NAME]
        .contains(&op.name(ir))
}

/// Checks that `op` is on the host, and that no map of it has any of the `unfit` flags.
fn verify_maps(op: Op, ir: &Ir, unfit: MapFlags, allowed: &str) -> Result<()> {
    if let Some(target) = op.enclosing::<Target>(ir) {
        return Err(op.error(ir, "cannot be inside a target region").note(target.loc(ir), "the region starts here"));
    }
    match clauses::maps(op, ir).into_iter().find(|map| map.flags(ir).intersects(unfit)) {
        Some(map) => Err(op
            .error(ir, format_args!("takes only the map types {allowed}"))
            .note(map.loc(ir), "this map has another")),
        None => Ok(()),
    }
}

const REGION_MAPS: &str = "'to', 'from', 'tofrom' and 'storage'";

fn verify_target(op: Target, ir: &Ir) -> Result<()> {
    verify_region(*op, ir)?;
    verify_maps(*op, ir, MapFlags::DELETE, REGION_MAPS)?;
    let count = |name| op.body(ir).ops(ir).filter(|inner| inner.name(ir) == name).count();
    ensure!(op, ir, count(Terminator::NAME) == 1, "needs one exit, but has {}", count(Terminator::NAME));
    ensure!(op, ir, count(Teams::NAME) <= 1, "has more than one 'omp.teams'");
    let maps = -1..op.map_vars(ir).len() as i64;
    ensure!(
        op,
        ir,
        op.private_maps(ir).unwrap_or_default().iter().all(|index| maps.contains(index)),
        "has a 'map_idx' that names no map"
    );
    let mut users = clauses::bindings(*op, ir, "host_eval_vars").into_iter().flat_map(|(_, arg)| arg.users(ir));
    match users.find(|user| ![Teams::NAME, Parallel::NAME, LoopNest::NAME].contains(&user.name(ir))) {
        Some(user) => {
            Err(user.error(ir, "uses a 'host_eval' value, which only gives bounds and numbers of teams and threads"))
        }
        None => Ok(()),
    }
}

/// Keeps data on the device while the host runs its region.
#[op("omp.target_data", verify = verify_data, parse = parse, print = print)]
pub struct TargetData {
    device: OptOperand<AnyInt>,
    if_expr: OptOperand<I1>,
    map_vars: Operands<Address>,
    use_device_addr_vars: Operands<Address>,
    /// The region gets the device's address of each.
    use_device_ptr_vars: Operands<Address>,
    body: Region,
}

fn verify_data(op: TargetData, ir: &Ir) -> Result<()> {
    let lists = [op.map_vars(ir), op.use_device_addr_vars(ir), op.use_device_ptr_vars(ir)];
    ensure!(
        op,
        ir,
        lists.iter().any(|list| !list.is_empty()),
        "needs 'map_entries', 'use_device_addr' or 'use_device_ptr'"
    );
    verify_region(*op, ir)?;
    verify_maps(*op, ir, MapFlags::DELETE, REGION_MAPS)
}

macro_rules! data_directives {
    ($(#[doc = $doc:tt] $op:ident $name:tt $verify:ident;)*) => {$(
        #[doc = $doc]
        #[op($name, verify = $verify, parse = parse, print = print)]
        pub struct $op {
            depend_vars: Operands<Address>,
            device: OptOperand<AnyInt>,
            if_expr: OptOperand<I1>,
            map_vars: Operands<Address>,
            depend_kinds: OptProp<DependKinds>,
            nowait: Flag,
        }
    )*};
}

data_directives! {
    /// Counts a reference to each variable's copy on the device, and makes those that are not there yet.
    TargetEnterData "omp.target_enter_data" verify_enter;
    /// Drops a reference to each variable's copy on the device, and ends those that have none left.
    TargetExitData "omp.target_exit_data" verify_exit;
    /// Copies between variables and their copies on the device, if they have any.
    TargetUpdate "omp.target_update" verify_update;
}

fn verify_enter(op: Op, ir: &Ir) -> Result<()> {
    clauses::verify(op, ir)?;
    verify_maps(op, ir, MapFlags::FROM | MapFlags::DELETE, "'to' and 'storage'")
}

fn verify_exit(op: Op, ir: &Ir) -> Result<()> {
    clauses::verify(op, ir)?;
    verify_maps(op, ir, MapFlags::TO, "'from', 'storage' and 'delete'")
}

fn verify_update(op: Op, ir: &Ir) -> Result<()> {
    clauses::verify(op, ir)?;
    let unfit = MapFlags::DELETE | MapFlags::ALWAYS | MapFlags::CLOSE | MapFlags::IMPLICIT;
    verify_maps(op, ir, unfit, "'to' and 'from', with no modifier but 'present'")?;
    let maps = clauses::maps(op, ir);
    for map in &maps {
        let same = maps.iter().filter(|other| other.var_ptr(ir) == map.var_ptr(ir));
        let ways = same.fold(MapFlags::NONE, |ways, other| ways | other.flags(ir)) & MapFlags::TOFROM;
        let is_one_way = map.flags(ir).intersects(ways) && ways != MapFlags::TOFROM;
        ensure!(op, ir, is_one_way, "must copy each variable either 'to' or 'from'");
    }
    Ok(())
}
