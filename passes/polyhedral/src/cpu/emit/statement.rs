//! Emits statements at each place of a frame. A value stays a scalar for as long as all lanes agree on it.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_base::{arith, scf, vector};
use terrace_core::prelude::{Mapping, Op, Point, Rewriter, Type, Value};

use super::lanes::{self, Frame, Lanes, Place};
use super::memory::Recent;
use super::{Emitter, functions};
use crate::cpu::tree::{self, Element, Run};
use crate::emit::jam::Slot;
use crate::emit::memory::{Buffer, Kind};
use crate::emit::statement::{StatementEmitter, Target};
use crate::emit::{Builder, Truth};
use crate::isl::{Expr, Result};
use crate::model::Action;

/// The `math` ops that LLVM has vector instructions for, in `f32` and `f64` or in integers.
const VECTOR_MATH: [&str; 14] = [
    "absf",
    "absi",
    "ceil",
    "copysign",
    "ctlz",
    "ctpop",
    "cttz",
    "floor",
    "fma",
    "round",
    "roundeven",
    "rsqrt",
    "sqrt",
    "trunc",
];

impl Emitter<'_> {
    pub(super) fn statements(&mut self, b: &mut Builder, runs: &[&Run], frame: &Frame) -> Result<()> {
        let (outer_loc, mut recent) = (b.rw.loc, Recent::default());
        for run in runs {
            let is_plain = tree::is_plain(&run.statement, &b.rw);
            if is_plain && run.guard == Expr::Int(1) {
                self.plain(b, run, frame, &mut recent)?;
                continue;
            }
            recent = Recent::default();
            let guarded =
                frame.places.iter().map(|place| (b.truth(&run.guard, &place.locals), place.clone())).collect_vec();
            for alike in guarded.chunk_by(|(mine, _), (theirs, _)| mine == theirs) {
                let frame =
                    Frame { places: alike.iter().map(|(_, place)| place.clone()).collect(), lanes: frame.lanes };
                b.when(alike[0].0, |b| match is_plain {
                    true => self.plain(b, run, &frame, &mut Recent::default()),
                    false => frame.places.iter().try_for_each(|place| self.opaque(b, run, place)),
                })?;
            }
        }
        b.rw.loc = outer_loc;
        Ok(())
    }

    /// A statement with regions or uncertain accesses, which never has lanes.
    fn opaque(&self, b: &mut Builder, run: &Run, place: &Place) -> Result<()> {
        let mut targets = Vec::new();
        for (index, access) in run.statement.accesses.iter().enumerate() {
            let cell = run.element(index).and_then(|element| self.cell(b, &element, place));
            let own = &run.subscripts[index][self.model.arrays[access.array].loops()..];
            let (memref, indices) =
                cell.map_or_else(|| (self.homes[&access.array], own.to_vec()), |cell| (cell.buffer, Vec::new()));
            targets.push(Target { buffer: Buffer::new(memref, Kind::Plain), by_slot: false, indices });
        }
        let emitter = StatementEmitter { statement: &run.statement, targets, invariants: self.invariants };
        let slots = [Slot { index: 0, locals: place.locals.clone() }];
        let has_affine = |op: Op| op.walk(&b.rw).any(|op| op.dialect_name(&b.rw) == "affine");
        if !run.statement.actions.iter().any(|action| matches!(action, &Action::Op { op, .. } if has_affine(op))) {
            return emitter.emit(b, &slots);
        }
        // The operands of copied affine ops are no longer dimensions and symbols. A region tells which ops those are.
        let always = b.boolean(Truth::Known(true));
        let scope = scf::If::when(&mut b.rw, always, |_| {});
        let start = Point::Start(scope.then_region(&b.rw).block(&b.rw));
        let end = scope.then_region(&b.rw).block(&b.rw).last(&b.rw).map_or(start, Point::Before);
        b.at(end, |b| emitter.emit(b, &slots))?;
        // What cannot be lowered is reported when the rest of the function is.
        terrace_transforms::lower_affine(&mut b.rw, *scope).or(Ok(()))
    }

    fn plain(&self, b: &mut Builder, run: &Run, frame: &Frame, recent: &mut Recent) -> Result<()> {
        let elements: Vec<Element> = run.elements().map(|(_, element)| element).collect();
        let mut indices = FxHashMap::default();
        for action in &run.statement.actions {
            match action {
                &Action::Load { access, .. } => self.load_square(b, &elements[access], frame, recent),
                Action::Index { result, term } => _ = indices.insert(*result, term.to_expr()?),
                _ => {}
            }
        }
        for place in &frame.places {
            let mut values = FxHashMap::<Value, Value>::default();
            for action in &run.statement.actions {
                let get = |value: Value| values.get(&value).copied().unwrap_or_else(|| self.invariants.get(value));
                match *action {
                    Action::Load { access, result } => {
                        b.rw.loc = run.statement.accesses[access].loc;
                        values.insert(result, self.load(b, &elements[access], frame, place, recent));
                    }
                    Action::Store { access, value } => {
                        b.rw.loc = run.statement.accesses[access].loc;
                        self.store(b, &elements[access], frame, place, get(value), recent);
                    }
                    Action::Index { result, .. } => {
                        let ty = result.ty(&b.rw);
                        values.insert(result, index(b, &indices[&result], ty, frame.lanes, place));
                    }
                    Action::Copy { result, value } => _ = values.insert(result, get(value)),
                    Action::Initialise { access, value } => {
                        let value = b.constant(value);
                        self.store(b, &elements[access], frame, place, value, recent);
                    }
                    Action::Accumulate { access, value, operation } => {
                        let both = [self.load(b, &elements[access], frame, place, recent), get(value)];
                        let both = alike(&mut b.rw, &both).0;
                        let total = arith::combine(&mut b.rw, operation.kind, both[0], both[1]);
                        self.store(b, &elements[access + 1], frame, place, total, recent);
                    }
                    Action::StoreIf { .. } => unreachable!("an opaque access is not vectorised"),
                    Action::Op { op, .. } => {
                        let operands = op.operands(&b.rw).iter().map(|&operand| get(operand)).collect_vec();
                        b.rw.loc = op.loc(&b.rw);
                        let results = compute(&mut b.rw, op, &operands);
                        values.extend(op.results(&b.rw).iter().copied().zip(results));
                    }
                }
            }
        }
        Ok(())
    }
}

/// The value of an expression of the counters, in each lane.
fn index(b: &mut Builder, expr: &Expr, ty: Type, lanes: Option<Lanes>, place: &Place) -> Value {
    let at = |b: &mut Builder, place: &Place| {
        let index = b.index(expr, &place.locals);
        b.value_as(&index, ty)
    };
    let Some(Lanes { counter, count }) = lanes.filter(|lanes| tree::involves(expr, lanes.counter)) else {
        return at(b, place);
    };
    if tree::slope(expr, counter) == Some(1) && ty != Type::I1 {
        let (first, numbers) = (at(b, place), lanes::lane_numbers(b, count, ty));
        let first = lanes::spread(&mut b.rw, first, count);
        return arith::AddI::emit(&mut b.rw, first, numbers);
    }
    let in_lane = |lane| {
        let place = place.lane(b, counter, lane);
        at(b, &place)
    };
    let each = (0..count).map(in_lane).collect_vec();
    vector::FromElements::emit(&mut b.rw, &each)
}

/// The values, all as vectors if one is, and then how many lanes they have.
fn alike(rw: &mut Rewriter, values: &[Value]) -> (Vec<Value>, Option<i64>) {
    let count = values.iter().find(|value| value.ty(rw).is_vector(rw)).and_then(|value| value.ty(rw).element_count(rw));
    (values.iter().map(|&value| count.map_or(value, |count| lanes::spread(rw, value, count))).collect(), count)
}

fn copy(rw: &mut Rewriter, op: Op, operands: &[Value]) -> Vec<Value> {
    let copy = rw.clone_op(op, &mut Mapping::new());
    copy.set_operands(rw, operands);
    copy.results(rw).to_vec()
}

/// The results of `op` for these operands, which may be vectors.
fn compute(rw: &mut Rewriter, op: Op, operands: &[Value]) -> Vec<Value> {
    let (operands, Some(count)) = alike(rw, operands) else { return copy(rw, op, operands) };
    if let Some(value) = functions::approximate(rw, op, operands[0]) {
        return vec![value];
    }
    if has_vector_form(op, rw) {
        let results = copy(rw, op, &operands);
        for &result in &results {
            let ty = Type::vector(rw, &[count], result.ty(rw));
            result.set_type(rw, ty);
        }
        return results;
    }
    let in_lane = |lane| {
        let scalars = operands.iter().map(|&operand| vector::Extract::emit(rw, operand, lane)).collect_vec();
        copy(rw, op, &scalars)
    };
    let each = (0..count as usize).map(in_lane).collect_vec();
    (0..each[0].len())
        .map(|result| vector::FromElements::emit(rw, &each.iter().map(|lane| lane[result]).collect_vec()))
        .collect()
}

/// Whether the op gives in each lane just what it gives for scalars. The back end mends some of those only.
fn has_vector_form(op: Op, rw: &Rewriter) -> bool {
    let uses = |ty: Type| op.operands(rw).iter().chain(op.results(rw)).any(|value| value.ty(rw) == ty);
    match op.name(rw).split_once('.') {
        Some(("arith", name)) => {
            op.interface::<dyn arith::Elementwise>(rw).is_some()
                && !uses(Type::BF16)
                && name != "remf"
                && !name.starts_with("scaling")
        }
        Some(("math", name)) => {
            VECTOR_MATH.contains(&name) && ![Type::BF16, Type::F16, Type::INDEX].into_iter().any(uses)
        }
        _ => false,
    }
}
