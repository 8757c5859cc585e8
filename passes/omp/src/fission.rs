//! A team of a known size, as loops over its members: one for each stretch of code between two barriers.
//!
//! Control flow around a barrier is the same for all members, so it runs once, outside those loops. A member's values
//! and stack buffers that outlive a stretch get a place for each member.

use rustc_hash::FxHashSet;
use terrace_base::{arith, memref, scf};
use terrace_core::prelude::*;
use terrace_offload::INDEPENDENT;
use terrace_omp as omp;

use crate::end_of;
use crate::loops::folded;

/// Each member's part of a buffer is aligned for any element.
const ALIGNMENT: i64 = 16;

/// Splits up `body`, in which `member` stands for each number below `count`. The `serial` ops run one after another,
/// and with `take_turns` all do.
pub fn loop_over_members(
    body: Block,
    member: Value,
    count: Value,
    serial: &FxHashSet<Op>,
    take_turns: bool,
    ir: &mut Ir,
) -> Result<()> {
    let stops = body.walk(ir).filter(|op| op.is::<omp::Barrier>(ir) || serial.contains(op));
    let around = stops.flat_map(|stop| stop.ancestors(ir).take_while(|&op| Some(op) != body.parent(ir)));
    let mut fission =
        Fission { member, count, serial, take_turns, control: around.collect(), stretches: Vec::new(), ir };
    for op in body.walk(fission.ir).filter(|op| fission.control.contains(op)).collect::<Vec<_>>() {
        fission.carry_in_memory(op)?;
    }
    fission.split(body);
    // Last first, as what is recomputed for a later stretch uses earlier values.
    for stretch in fission.stretches.clone().into_iter().rev() {
        for op in stretch.body(fission.ir).ops(fission.ir).collect::<Vec<_>>().into_iter().rev() {
            fission.keep_results(op, stretch)?;
        }
    }
    for used in member.uses(fission.ir).collect::<Vec<_>>() {
        let own = fission.stretch_around(used.op).map(|stretch| stretch.induction_var(fission.ir));
        let number = own.unwrap_or_else(|| arith::index(&mut Rewriter::before(fission.ir, used.op), 0));
        used.op.set_operand(fission.ir, used.index, number);
    }
    member.def_op(ir).into_iter().for_each(|op| ir.erase(op));
    Ok(())
}

struct Fission<'a> {
    ir: &'a mut Ir,
    member: Value,
    count: Value,
    serial: &'a FxHashSet<Op>,
    take_turns: bool,
    /// The ops with a barrier inside.
    control: FxHashSet<Op>,
    stretches: Vec<scf::For>,
}

impl Fission<'_> {
    /// Sends the scalars that `op` carries through variables too, as each member has its own.
    fn carry_in_memory(&mut self, op: Op) -> Result<()> {
        let ir = &*self.ir;
        let is_known =
            [scf::For::NAME, scf::If::NAME, scf::While::NAME, scf::IndexSwitch::NAME, scf::ExecuteRegion::NAME]
                .contains(&op.name(ir));
        if !is_known || op.regions(ir).iter().any(|region| region.blocks(ir).len() > 1) {
            return Err(op.error(ir, "cannot hold a barrier or a shared loop of a team whose size is given; use scf.for, scf.if or scf.while"));
        }
        let (ends, results): (Vec<_>, _) =
            (op.blocks(ir).filter_map(|block| block.last(ir)).collect(), op.results(ir).to_vec());
        let given = |op: Op, skipped: usize| (op, op.operands(ir)[skipped..].to_vec());
        let taken = |region: usize, skipped: usize| {
            (Point::Start(op.region(ir, region).block(ir)), op.region(ir, region).args(ir)[skipped..].to_vec())
        };
        // The ops that give each list of values, and the places that take it.
        let flows = match op.name(ir) {
            scf::For::NAME => {
                vec![(vec![given(op, 3), given(ends[0], 0)], vec![taken(0, 1), (Point::After(op), results)])]
            }
            scf::While::NAME => vec![
                (vec![given(op, 0), given(ends[1], 0)], vec![taken(0, 0)]),
                (vec![given(ends[0], 1)], vec![taken(1, 0), (Point::After(op), results)]),
            ],
            _ => vec![(ends.iter().map(|&end| given(end, 0)).collect(), vec![(Point::After(op), results)])],
        };
        let rw = &mut Rewriter::before(self.ir, op);
        for (givers, takers) in flows {
            for (index, value) in takers[0]
                .1
                .iter()
                .enumerate()
                .filter(|(_, value)| !AnyMemRef::accepts(value.ty(rw), rw))
                .collect::<Vec<_>>()
            {
                let ty = Type::memref(rw, &[], value.ty(rw));
                let variable = memref::Alloca::emit(rw, ty, &[]);
                for (giver, values) in &givers {
                    let current = giver.operand(rw, giver.operands(rw).len() - values.len() + index);
                    rw.at(Point::Before(*giver), |rw| memref::store(rw, current, variable, &[]));
                }
                for (place, values) in &takers {
                    let own = rw.at(*place, |rw| memref::load(rw, variable, &[]));
                    rw.replace_uses(values[index], own);
                }
            }
        }
        Ok(())
    }

    fn split(&mut self, block: Block) {
        let mut open: Option<scf::For> = None;
        for op in block.body_ops(self.ir).collect::<Vec<_>>() {
            let is_common = |value: &Value| {
                *value != self.member && value.def_op(self.ir).is_none_or(|def| self.stretch_around(def).is_none())
            };
            if op.is::<omp::Barrier>(self.ir) {
                open = None;
                self.ir.erase(op);
            } else if self.control.contains(&op) {
                open = None;
                op.blocks(self.ir).collect::<Vec<_>>().into_iter().for_each(|inner| self.split(inner));
            } else if self.serial.contains(&op) {
                open = None;
                let (stretch, inner) = (self.stretch(op, false), op.region(self.ir, 0).block(self.ir));
                let rw = &mut Rewriter::new(self.ir);
                rw.set_point(Point::Start(stretch.body(rw).block(rw)));
                rw.inline_block(inner, &[]);
                rw.erase(op);
            } else if op.regions(self.ir).is_empty()
                && op.is_effect_free(self.ir)
                && op.operands(self.ir).iter().all(is_common)
            {
                open.into_iter().for_each(|stretch| self.ir.move_op(op, Point::Before(*stretch)));
            } else {
                let stretch = *open.get_or_insert_with(|| self.stretch(op, !self.take_turns));
                self.ir.move_op(op, end_of(stretch.body(self.ir).block(self.ir), self.ir));
            }
        }
    }

    /// Inserts an empty loop over the members.
    fn stretch(&mut self, before: Op, is_independent: bool) -> scf::For {
        let rw = &mut Rewriter::before(self.ir, before);
        let [zero, one] = [0, 1].map(|number| arith::index(rw, number));
        let stretch = scf::For::with_body(rw, zero, self.count, one, &[], |_, _, _| Vec::new());
        if is_independent {
            let depth = Attr::int(rw, 1, Type::I64);
            stretch.set_attr(rw, INDEPENDENT, depth);
        }
        self.stretches.push(stretch);
        stretch
    }

    fn stretch_around(&self, op: Op) -> Option<scf::For> {
        op.ancestors(self.ir).filter_map(|outer| outer.cast(self.ir)).find(|outer| self.stretches.contains(outer))
    }

    /// Makes the results of `op` available to their uses outside `stretch`.
    fn keep_results(&mut self, op: Op, stretch: scf::For) -> Result<()> {
        for result in op.results(self.ir).to_vec() {
            let outside: Vec<_> = result.uses(self.ir).filter(|used| !stretch.contains(self.ir, used.op)).collect();
            if outside.is_empty() {
                continue;
            }
            let anchors: Vec<_> = outside.iter().map(|used| self.anchor(used.op)).collect();
            let (member, rw) = (self.member, &mut Rewriter::before(self.ir, stretch));
            if op.is::<memref::Alloca>(rw) || op.is::<memref::Alloc>(rw) {
                return self.expand_buffer(op, stretch);
            }
            let is_memref = AnyMemRef::accepts(result.ty(rw), rw);
            if is_memref
                && (!op.is_effect_free(rw)
                    || !op.regions(rw).is_empty()
                    || outside.iter().any(|used| used.op.has(rw, Traits::Terminator)))
            {
                return Err(op.error(rw, "gives each thread a memref that cannot be kept across a barrier"));
            }
            let values = (!is_memref).then(|| {
                let ty = Type::memref(rw, &[DYNAMIC], result.ty(rw));
                let values = memref::Alloca::emit(rw, ty, &[self.count]);
                rw.at(Point::After(op), |rw| memref::store(rw, result, values, &[member]));
                values
            });
            for (used, anchor) in outside.into_iter().zip(anchors) {
                let own = rw.at(Point::Before(anchor), |rw| match values {
                    Some(values) => memref::load(rw, values, &[member]),
                    None => rw.clone_op(op, &mut Mapping::new()).result(rw, result.position(rw)),
                });
                used.op.set_operand(rw, used.index, own);
            }
        }
        Ok(())
    }

    /// The op around `user` that lies directly in a stretch, or else `user`.
    fn anchor(&self, user: Op) -> Op {
        self.stretch_around(user)
            .and_then(|stretch| user.ancestor_in(self.ir, stretch.body(self.ir).block(self.ir)))
            .unwrap_or(user)
    }

    /// Replaces an allocation by a view of one buffer for all members.
    fn expand_buffer(&mut self, op: Op, stretch: scf::For) -> Result<()> {
        let rw = &mut Rewriter::before(self.ir, stretch);
        let (buffer, sizes) = (op.result(rw, 0), op.operands(rw).to_vec());
        let ty = memref::type_of(buffer, rw).clone();
        let is_common =
            |size: &Value| *size != self.member && !size.is_defined_inside(rw, *stretch) && size.block(rw).is_some();
        let element = terrace_gpu_passes::element_bytes(ty.element, rw)
            .filter(|_| ty.layout.is_none() && sizes.iter().all(is_common));
        let element = element.ok_or_else(|| {
            op.error(rw, "lasts across a barrier, so it must be row-major, and of one size in all threads")
        })?;
        let [mut bytes, alignment] = [element, ALIGNMENT.max(element)].map(|number| arith::index(rw, number));
        for size in terrace_base::mixed::merge(&ty.shape, &sizes) {
            bytes = folded!(rw, MulI(bytes, size.value(rw)));
        }
        let stride = folded!(rw, MulI(folded!(rw, CeilDivSI(bytes, alignment)), alignment));
        let (total, bytes_type) = (folded!(rw, MulI(stride, self.count)), Type::memref(rw, &[DYNAMIC], Type::I8));
        let all = memref::Alloca::build(rw, &[total], &[], bytes_type, Some(ALIGNMENT.max(element))).result(rw);
        rw.set_point(Point::Before(op));
        let (shift, ty) = (arith::MulI::emit(rw, self.member, stride), buffer.ty(rw));
        let view = memref::View::build(rw, all, shift, &sizes, ty);
        buffer
            .users(rw)
            .filter(|user| user.is::<memref::Dealloc>(rw))
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|user| rw.erase(user));
        rw.replace_with(op, view);
        [*view].into_iter().chain(shift.def_op(rw)).try_for_each(|op| self.keep_results(op, stretch))
    }
}
