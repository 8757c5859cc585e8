//! Maps as ops of the offload dialect.

use terrace_base::memref::aliasing::{may_be_written, may_overlap};
use terrace_base::mixed::Mixed;
use terrace_base::{arith, memref, scf};
use terrace_core::prelude::*;
use terrace_offload::{self as offload, Mode};
use terrace_omp::{self as omp, MapInfo, Passing, Target, clauses, entry_order, exit_order};

use crate::loops::folded;
use crate::regions::condition;
use crate::{as_index, captures, either};

/// Lowers the target regions and data constructs of `function`. With `only_host` there is no device to move data to.
pub fn lower(function: Op, only_host: bool, ir: &mut Ir) -> Result<()> {
    for op in function.walk(ir).filter(|&op| omp::is_device_construct(op, ir)).collect::<Vec<_>>() {
        let rw = &mut Rewriter::before(ir, op);
        match op.cast::<Target>(rw) {
            Some(target) => lower_region(target, rw)?,
            None => lower_data_construct(op, only_host, rw)?,
        }
        rw.erase(op);
    }
    for map in function.find_all::<MapInfo>(ir) {
        let variable = map.var_ptr(ir);
        Rewriter::new(ir).replace(map, &[variable]);
    }
    for bounds in function.find_all::<omp::MapBounds>(ir) {
        if let Some(user) = bounds.result(ir).users(ir).next() {
            return Err(user.error(ir, "cannot be given bounds; only 'omp.map.info' can"));
        }
        ir.erase(*bounds);
    }
    Ok(())
}

/// A map's variable as a ranked memref, and the part of it that is meant.
#[derive(Clone, Copy)]
struct Section {
    whole: Value,
    part: Value,
}

impl Section {
    /// `arg` stands for the variable in a region, whose casts may tell the rank of a pointer.
    fn of(map: MapInfo, arg: Option<Value>, rw: &mut Rewriter) -> Result<Section> {
        captures::check_map(map, rw)?;
        let whole = ranked(map.var_ptr(rw), arg, rw).filter(|whole| StridedMemRef::accepts(whole.ty(rw), rw));
        let whole = whole.ok_or_else(|| {
            map.error(rw, "needs a strided memref, or an unranked one with a 'memref.cast' that tells its rank")
        })?;
        let (ty, ranges) = (memref::type_of(whole, rw).clone(), map.section(rw));
        if ranges.is_empty() {
            return Ok(Section { whole, part: whole });
        }
        terrace_base::check::count(*map, rw, "bounds", ranges.len(), ty.rank())?;
        let [zero, one] = [0, 1].map(|number| arith::index(rw, number));
        let (mut offsets, mut sizes) = (Vec::new(), Vec::new());
        for range in ranges {
            let [lower, upper, extent] = [range.lower_bound(rw), range.upper_bound(rw), range.extent(rw)]
                .map(|bound| bound.map(|bound| as_index(rw, bound)));
            let first = lower.unwrap_or(zero);
            let count =
                upper.map(|last| folded!(rw, AddI(folded!(rw, SubI(last, first)), one))).or(extent).unwrap_or(zero);
            offsets.push(Mixed::Dynamic(first));
            sizes.push(Mixed::Dynamic(folded!(rw, MaxSI(count, zero))));
        }
        let layout =
            ty.strided(rw).map(|layout| Attr::new(rw, AttrKind::Strided(Strided { offset: DYNAMIC, ..layout })));
        let (steps, part) = (
            vec![Mixed::Static(1); ty.rank()],
            MemRefType { shape: vec![DYNAMIC; ty.rank()], layout, ..ty }.intern(rw),
        );
        Ok(Section { whole, part: memref::SubView::of(rw, whole, [&offsets, &sizes, &steps], part).result(rw) })
    }
}

fn ranked(variable: Value, arg: Option<Value>, rw: &mut Rewriter) -> Option<Value> {
    let is_ranked = |value: &Value| value.ty(rw).as_memref(rw).is_some();
    let source = variable.defined_by::<memref::Cast>(rw).map(|cast| cast.source(rw));
    if let Some(known) = [variable].into_iter().chain(source).find(is_ranked) {
        return Some(known);
    }
    let casts =
        arg.into_iter().chain([variable]).flat_map(|value| value.users(rw)).filter(|user| user.is::<memref::Cast>(rw));
    let ty = casts.map(|cast| cast.result(rw, 0)).find(is_ranked)?.ty(rw);
    Some(memref::Cast::build(rw, variable, ty).result(rw))
}

/// `value` as a memref of type `ty`.
fn cast(value: Value, ty: Type, rw: &mut Rewriter) -> Value {
    if value.ty(rw) == ty { value } else { memref::Cast::build(rw, value, ty).result(rw) }
}

fn only(mode: Mode, kept: Mode) -> Mode {
    mode & (kept | Mode::ALWAYS | Mode::PRESENT | Mode::IMPLICIT | Mode::TRANSIENT)
}

fn enter(maps: &[(Section, Mode)], rw: &mut Rewriter) {
    entry_order(maps)
        .into_iter()
        .for_each(|(section, mode)| _ = offload::Enter::build(rw, section.part, only(mode, Mode::TO)));
}

fn exit(maps: &[(Section, Mode)], rw: &mut Rewriter) {
    exit_order(maps)
        .into_iter()
        .for_each(|(section, mode)| _ = offload::Exit::build(rw, section.part, only(mode, Mode::FROM | Mode::DELETE)));
}

/// The mode of a target region's map, with what its body shows: data that cannot change need not come back, and a copy
/// that loses no change can be one that stays on the device.
fn refined_mode(map: MapInfo, all: &[(MapInfo, Value)], ir: &Ir) -> Mode {
    let aliases = all.iter().filter(|(other, _)| may_overlap(other.var_ptr(ir), map.var_ptr(ir), ir));
    let written: Vec<_> = aliases.filter(|(_, arg)| may_be_written(*arg, ir)).map(|&(other, _)| other).collect();
    let mode = map.mode(ir);
    if written.iter().any(|other| !other.mode(ir).contains(Mode::FROM)) {
        return mode;
    }
    let is_unchanged =
        written.len() < 2 && !written.contains(&map) && mode.contains(Mode::TO) && !mode.contains(Mode::ALWAYS);
    (if is_unchanged { only(mode, Mode::TO) } else { mode }) | Mode::TRANSIENT
}

fn lower_region(target: Target, rw: &mut Rewriter) -> Result<()> {
    let (listed, mut maps, mut sections) = (clauses::mapped(*target, rw, "map_vars"), Vec::new(), Vec::new());
    for &(map, arg) in
        listed.iter().filter(|(map, arg)| arg.is_used(rw) || map.passing(rw) == Passing::Mapped).collect::<Vec<_>>()
    {
        let section = Section::of(map, Some(arg), rw)?;
        maps.extend((map.passing(rw) == Passing::Mapped).then(|| (section, refined_mode(map, &listed, rw))));
        sections.push((section, arg));
    }
    enter(&maps, rw);
    sections.retain(|(_, arg)| arg.is_used(rw));
    let found: Vec<_> = sections
        .iter()
        .map(|(section, _)| offload::Lookup::build(rw, section.whole, section.part, true).result(rw))
        .collect();
    let region = offload::OnDevice::build(rw);
    rw.fill(region.body(rw), &[], |rw, _| {
        for ((_, arg), found) in sections.into_iter().zip(found) {
            let passed = cast(found, arg.ty(rw), rw);
            rw.replace_uses(arg, passed);
        }
        rw.inline_block(target.body(rw).block(rw), &[]);
    });
    // A kernel cannot be given an unranked memref.
    for inner in region.find_all::<memref::Cast>(rw).into_iter().rev() {
        let outer = inner
            .source(rw)
            .defined_by::<memref::Cast>(rw)
            .filter(|outer| outer.result(rw).ty(rw).as_memref(rw).is_none());
        if let Some(outer) = outer {
            let direct = rw.at(Point::Before(*inner), |rw| cast(outer.source(rw), inner.result(rw).ty(rw), rw));
            rw.replace(inner, &[direct]);
        }
    }
    exit(&maps, rw);
    Ok(())
}

fn lower_data_construct(op: Op, only_host: bool, rw: &mut Rewriter) -> Result<()> {
    let pointers = ["use_device_addr_vars", "use_device_ptr_vars"].map(|name| clauses::mapped(op, rw, name)).concat();
    let mut args: Vec<_> = pointers.iter().map(|(map, _)| map.var_ptr(rw)).collect();
    let body = op.blocks(rw).next();
    if only_host {
        body.into_iter().for_each(|body| _ = rw.inline_block(body, &args));
        return Ok(());
    }
    let maps = clauses::maps(op, rw)
        .into_iter()
        .map(|map| Ok((Section::of(map, None, rw)?, map.mode(rw))))
        .collect::<Result<Vec<_>>>()?;
    let condition = condition(op, rw);
    let guarded = |rw: &mut Rewriter, steps: fn(&[(Section, Mode)], &mut Rewriter)| match condition {
        Some(condition) => _ = scf::If::when(rw, condition, |rw| steps(&maps, rw)),
        None => steps(&maps, rw),
    };
    match op.name(rw) {
        omp::TargetExitData::NAME => guarded(rw, exit),
        omp::TargetUpdate::NAME => guarded(rw, |maps, rw| {
            maps.iter().for_each(|&(section, mode)| _ = offload::Update::build(rw, section.part, mode))
        }),
        _ => guarded(rw, enter),
    }
    let Some(body) = body else { return Ok(()) };
    for (&(map, arg), variable) in pointers.iter().zip(&mut args) {
        let (section, ty) = (Section::of(map, Some(arg), rw)?, arg.ty(rw));
        let find = |rw: &mut Rewriter, is_offloaded| {
            if is_offloaded {
                offload::Lookup::build(rw, section.whole, section.part, false).result(rw)
            } else {
                section.whole
            }
        };
        let found = match condition {
            Some(condition) => {
                either(rw, condition, &[section.whole.ty(rw)], |rw, is_offloaded| vec![find(rw, is_offloaded)])
                    .result(rw, 0)
            }
            None => find(rw, true),
        };
        *variable = cast(found, ty, rw);
    }
    rw.inline_block(body, &args);
    guarded(rw, exit);
    Ok(())
}
