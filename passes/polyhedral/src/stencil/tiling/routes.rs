//! Where each field is in device memory, from pass to pass.
//!
//! Blocks overlap, so a pass cannot update in place a carried field that has a halo. The first reads the program's
//! array and the last writes it, and those between go back and forth between two scratch arrays. The second of those
//! is the program's array where the passes are even in number and its rows are aligned.

use terrace_base::memref;
use terrace_base::mixed::Mixed;
use terrace_core::prelude::{DYNAMIC, Type, Value};

use super::grid::{Grid, divide_up};
use super::{Plan, X, Y, Z, lift, words};
use crate::emit::linear::Linear;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::Comparison;
use crate::stencil::FieldId;

/// The bytes that the rows of a scratch array are a multiple of.
const LINE_BYTES: i64 = 128;

/// A field within a memref of one dimension, so that one kernel serves the program's array and the scratch.
#[derive(Clone)]
pub struct Place {
    pub memref: Value,
    /// The index that the point with all coordinates zero has, or would have.
    pub offset: Linear,
    pub strides: [Linear; 3],
    /// Whether all its rows start at a multiple of a vector, and have no gaps.
    pub is_aligned: Truth,
}

pub struct Route {
    home: Place,
    scratch: Option<Scratch>,
}

/// The scratch arrays of a field, before they are allocated.
struct Scratch {
    /// How each is laid out. Its memref is still the program's.
    place: Place,
    /// The elements of each. The second has none if the program's array serves.
    lengths: [Linear; 2],
    home_serves: Truth,
    element: (Type, i64),
}

/// A field's home, and where it is after an even pass and after an odd one.
pub struct Stops(Place, Option<[Place; 2]>);

impl Route {
    pub fn new(b: &mut Builder, homes: &Homes, plan: &Plan, id: FieldId, grid: &Grid, is_even: Truth) -> Self {
        let Plan { sweeps, shape } = plan;
        let (field, (element, bytes)) = (&sweeps.stencil.fields[id], sweeps.elements[id]);
        let array = homes.memref(field.array);
        let is_aligned = match field.component {
            None => b.is_aligned(array, shape.vector(sweeps, id), bytes),
            Some(_) => Truth::Known(false),
        };
        let sizes: Vec<_> = (0..homes.model.arrays[field.array].rank).map(|dim| b.size(array, dim)).collect();
        let (mut strides, length) = strides(b, &sizes);
        let along: Vec<_> = strides.drain(field.plane.len()..field.plane.len() + sweeps.rank()).collect();
        let fixed = strides.iter().zip(field.plane.iter().chain(&field.component));
        let offset = fixed.fold(0.into(), |sum, (stride, &index)| &sum + &(stride * index));
        let home = Place { memref: flat(b, array, &length), offset, strides: lift(&along, 0.into()), is_aligned };
        if !shape.needs_scratch(sweeps, id) {
            return Self { home, scratch: None };
        }

        let mut sizes = [Z, Y, X].map(|axis| &grid.hull[axis].end - &grid.hull[axis].first);
        sizes[X] = &divide_up(b, &sizes[X], &(LINE_BYTES / bytes).into()) * (LINE_BYTES / bytes);
        let (strides, length) = self::strides(b, &sizes);
        let mut place =
            Place { strides: lift(&strides, 0.into()), offset: 0.into(), is_aligned: Truth::Known(true), ..home };
        place.offset = &place.index(b, &[Z, Y, X].map(|axis| grid.hull[axis].first.clone())) * -1;
        let home_serves = b.and(is_even, is_aligned);
        let lengths = [length.clone(), b.select(home_serves, &0.into(), &length)];
        Self { home, scratch: Some(Scratch { place, lengths, home_serves, element: (element, bytes) }) }
    }

    pub fn scratch_bytes(&self) -> Linear {
        self.scratch
            .as_ref()
            .map_or(0.into(), |scratch| &(&scratch.lengths[0] + &scratch.lengths[1]) * scratch.element.1)
    }

    /// Adds its scratch arrays to those `allocated`.
    pub fn stops(&self, b: &mut Builder, allocated: &mut Vec<Value>) -> Stops {
        let between = self.scratch.as_ref().map(|Scratch { place, lengths, home_serves, element }| {
            let [even, odd] = lengths.each_ref().map(|length| {
                let buffer = b.allocate(std::slice::from_ref(length), element.0);
                allocated.push(buffer);
                Place { memref: flat(b, buffer, length), ..place.clone() }
            });
            [even, Place::select(b, *home_serves, &self.home, &odd)]
        });
        Stops(self.home.clone(), between)
    }
}

impl Stops {
    /// Where a pass reads the field, and where it writes it.
    pub fn ends(&self, b: &mut Builder, pass: &Linear, passes: &Linear) -> (Place, Place) {
        let Self(home, Some([even, odd])) = self else { return (self.0.clone(), self.0.clone()) };
        let is_even = is_even(b, pass);
        let (source, target) = (Place::select(b, is_even, odd, even), Place::select(b, is_even, even, odd));
        let [is_first, is_last] = [0.into(), passes + -1].map(|end| b.compare(pass, Comparison::Equal, &end));
        (Place::select(b, is_first, home, &source), Place::select(b, is_last, home, &target))
    }
}

pub fn is_even(b: &mut Builder, count: &Linear) -> Truth {
    let rest = b.modulo(count, &2.into());
    b.compare(&rest, Comparison::Equal, &0.into())
}

/// The strides of a row-major array, and its elements.
fn strides(b: &mut Builder, sizes: &[Linear]) -> (Vec<Linear>, Linear) {
    let (mut strides, mut inside) = (vec![Linear::default(); sizes.len()], Linear::from(1));
    for (stride, size) in strides.iter_mut().zip(sizes).rev() {
        *stride = inside;
        inside = b.multiply(stride, size);
    }
    (strides, inside)
}

fn flat(b: &mut Builder, array: Value, length: &Linear) -> Value {
    let (ty, length) = (Type::memref(&b.rw, &[DYNAMIC], memref::type_of(array, &b.rw).element), b.value(length));
    let geometry = [&[Mixed::Static(0)][..], &[Mixed::Dynamic(length)], &[Mixed::Static(1)]];
    memref::ReinterpretCast::of(&mut b.rw, array, geometry, ty).result(&b.rw)
}

impl Place {
    fn select(b: &mut Builder, condition: Truth, then: &Self, otherwise: &Self) -> Self {
        let [aligned, otherwise_aligned] = [then, otherwise].map(|place| b.boolean(place.is_aligned));
        Self {
            memref: words::select(b, condition, then.memref, otherwise.memref),
            offset: b.select(condition, &then.offset, &otherwise.offset),
            strides: [Z, Y, X].map(|axis| b.select(condition, &then.strides[axis], &otherwise.strides[axis])),
            is_aligned: Truth::Computed(words::select(b, condition, aligned, otherwise_aligned)),
        }
    }

    /// The index of the element at a point.
    pub fn index(&self, b: &mut Builder, point: &[Linear; 3]) -> Linear {
        point.iter().zip(&self.strides).fold(self.offset.clone(), |sum, (at, stride)| &sum + &b.multiply(at, stride))
    }
}
