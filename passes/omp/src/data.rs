//! Maps as ops of the offload dialect.

use terrace_base::memref::aliasing::{may_be_written, may_overlap};
use terrace_base::mixed::Mixed;
use terrace_base::{arith, memref, scf};
use terrace_core::prelude::*;
use terrace_offload::{self as offload, Mode};
use terrace_omp::{self as omp, Kind, MapInfo, Target, clauses, entry_order, exit_order};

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

/// A map's variable, and the part of it that is meant.
#[derive(Clone, Copy)]
struct Section {
    whole: Value,
    part: Value,
}

impl Section {
    fn of(map: MapInfo, rw: &mut Rewriter) -> Result<Section> {
        captures::check_map(map, rw)?;
        let whole = Some(map.var_ptr(rw)).filter(|whole| {
            StridedMemRef::accepts(whole.ty(rw), rw) && Kind::of(whole.ty(rw), rw) != Some(Kind::Pointer)
        });
        let whole = whole.ok_or_else(|| map.error(rw, "can only be lowered for a strided memref of numbers"))?;
        let (ty, ranges) = (memref::type_of(whole, rw).clone(), map.section(rw));
        if ranges.is_empty() {
            return Ok(Section { whole, part: whole });
        }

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
    for &(map, arg) in &listed {
        let section = Section::of(map, rw)?;
        maps.push((section, refined_mode(map, &listed, rw)));
        sections.push((section, arg));
    }
    enter(&maps, rw);
    sections.retain(|(_, arg)| arg.is_used(rw));
    let find = |(section, _): &(Section, Value)| {
        let (lookup, loc) = (offload::Lookup::build(rw, section.whole, section.part, true), section.whole.loc(rw));
        // Reports then call it by the variable's name.
        lookup.set_loc(rw, loc);
        lookup.result(rw)
    };
    let found: Vec<_> = sections.iter().map(find).collect();
    let region = offload::OnDevice::build(rw);
    rw.fill(region.body(rw), &[], |rw, _| {
        for ((_, arg), found) in sections.into_iter().zip(found) {
            rw.replace_uses(arg, found);
        }
        rw.inline_block(target.body(rw).block(rw), &[]);
    });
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
        .map(|map| Ok((Section::of(map, rw)?, map.mode(rw))))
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
    for (&(map, _), variable) in pointers.iter().zip(&mut args) {
        let section = Section::of(map, rw)?;
        let find = |rw: &mut Rewriter, is_offloaded| {
            if is_offloaded {
                offload::Lookup::build(rw, section.whole, section.part, false).result(rw)
            } else {
                section.whole
            }
        };
        *variable = match condition {
            Some(condition) => {
                either(rw, condition, &[section.whole.ty(rw)], |rw, is_offloaded| vec![find(rw, is_offloaded)])
                    .result(rw, 0)
            }
            None => find(rw, true),
        };
    }
    rw.inline_block(body, &args);
    guarded(rw, exit);
    Ok(())
}
