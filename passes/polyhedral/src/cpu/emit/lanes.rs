//! The iterations that some code is emitted for together: several places, each of which may be a vector.

use itertools::Itertools;
use terrace_base::arith::{self, AtomicKind, CmpIPredicate};
use terrace_base::vector;
use terrace_core::prelude::{Attr, Rewriter, Type, Value};

use super::{Bounds, within};
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::isl::Var;

#[derive(Clone)]
pub struct Frame {
    pub places: Vec<Place>,
    pub lanes: Option<Lanes>,
}

/// Each place stands for this many consecutive values of a counter.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub counter: Var,
    pub count: i64,
}

#[derive(Clone, Default)]
pub struct Place {
    /// The counters, at its first lane.
    pub locals: Vec<(Var, Linear)>,
    /// Which of a loop's vectors it is. Each has partial results of its own.
    pub copy: usize,
    /// How far it trails in the next loop.
    pub delay: i64,
    pub mask: Option<Mask>,
}

/// The lanes whose counter is within some bounds, which are not empty.
#[derive(Clone)]
pub struct Mask {
    pub value: Value,
    pub(super) bounds: Bounds,
}

impl Frame {
    pub fn scalar() -> Self {
        Self { places: vec![Place::default()], lanes: None }
    }

    /// The counters that all places agree on are as they are here.
    pub fn locals(&self) -> &[(Var, Linear)] {
        &self.places[0].locals
    }

    pub fn with(&self, counter: Var, value: &Linear) -> Self {
        Self { places: self.places.iter().map(|place| place.with(counter, value)).collect(), lanes: self.lanes }
    }

    /// Each place `count` times, for consecutive values of the counter.
    pub fn rows(&self, counter: Var, first: &Linear, count: i64) -> Self {
        let places = self.places.iter().cartesian_product(0..count);
        Self { places: places.map(|(place, row)| place.with(counter, &(first + row))).collect(), lanes: self.lanes }
    }

    /// Each place `copies` times, for consecutive vectors.
    pub fn vectors(&self, lanes: Lanes, first: &Linear, copies: i64) -> Self {
        let vector = |(place, copy): (&Place, i64)| Place {
            copy: copy as usize,
            ..place.with(lanes.counter, &(first + copy * lanes.count))
        };
        Self { places: self.places.iter().cartesian_product(0..copies).map(vector).collect(), lanes: Some(lanes) }
    }

    /// With only the lanes up to the end of `bounds`, and also from their start if `cuts_start`.
    pub(super) fn masked(mut self, b: &mut Builder, bounds: &Bounds, cuts_start: bool) -> Self {
        let Some(Lanes { counter, count }) = self.lanes else { return self };
        let numbers = lane_numbers(b, count, Type::I32);
        for place in &mut self.places {
            let first = place.value_of(counter).clone();
            let mut test = |predicate, bound: &Linear| {
                let lane = within(b, &(bound - &first), -1, &count.into());
                let lane = b.value_as(&lane, Type::I32);
                let lane = spread(&mut b.rw, lane, count);
                arith::CmpI::emit(&mut b.rw, predicate, numbers, lane)
            };
            let (until, from) =
                (test(CmpIPredicate::Sle, &bounds.last), cuts_start.then(|| test(CmpIPredicate::Sge, &bounds.first)));
            let value = from.map_or(until, |from| arith::AndI::emit(&mut b.rw, from, until));
            place.mask = Some(Mask { value, bounds: bounds.clone() });
        }
        self
    }
}

impl Place {
    pub fn with(&self, counter: Var, value: &Linear) -> Self {
        let mut place = Self { delay: 0, ..self.clone() };
        place.locals.push((counter, value + -self.delay));
        place
    }

    pub fn value_of(&self, counter: Var) -> &Linear {
        &self.locals.iter().rfind(|(var, _)| *var == counter).expect("a place has the counter of its lanes").1
    }

    /// One lane as a place of its own. One that is masked off stands in for the nearest that is not.
    pub fn lane(&self, b: &mut Builder, counter: Var, lane: i64) -> Self {
        let mut value = self.value_of(counter) + lane;
        if let Some(Mask { bounds, .. }) = &self.mask {
            value = b.min(&value, &bounds.last);
            value = b.max(&value, &bounds.first);
        }
        self.with(counter, &value)
    }
}

pub fn lane_numbers(b: &mut Builder, count: i64, ty: Type) -> Value {
    b.constant(Attr::dense(&b.rw, Type::vector(&b.rw, &[count], ty), 0..count as u64))
}

/// `value` as a vector, if it is not one already.
pub fn spread(rw: &mut Rewriter, value: Value, lanes: i64) -> Value {
    if value.ty(rw).is_vector(rw) {
        return value;
    }
    let op = vector::Broadcast::build(rw, value, Type::vector(rw, &[lanes], value.ty(rw)));
    rw.folded(op)
}

/// Combines all lanes, by halves.
pub fn reduce(rw: &mut Rewriter, kind: AtomicKind, mut value: Value, mut lanes: i64) -> Value {
    while lanes > 1 {
        lanes /= 2;
        let [low, high] =
            [0, lanes].map(|first| vector::Shuffle::emit(rw, value, value, &(first..first + lanes).collect_vec()));
        value = arith::combine(rw, kind, low, high);
    }
    vector::Extract::emit(rw, value, 0)
}

/// Turns a square of vectors, by swapping ever larger blocks across its diagonal.
pub fn transpose(rw: &mut Rewriter, rows: &mut [Value]) {
    let count = rows.len();
    for block in (0..count.ilog2()).map(|level| 1 << level) {
        let picks = |upper: usize| {
            let pick = |lane: usize| if lane & block == 0 { lane + upper } else { count + lane - block + upper };
            (0..count).map(|lane| pick(lane) as i64).collect_vec()
        };
        for row in (0..count).filter(|row| row & block == 0) {
            [rows[row], rows[row + block]] =
                [0, block].map(|upper| vector::Shuffle::emit(rw, rows[row], rows[row + block], &picks(upper)));
        }
    }
}
