//! Where each field is in device memory, from pass to pass.
//!
//! Blocks overlap, so a pass cannot update a carried field in place. The first reads the program's array and the last
//! writes it, and those between go back and forth between two scratch arrays. The second of those is the program's
//! array where the passes are even in number and its rows are aligned.

use terrace_base::memref;
use terrace_base::mixed::Mixed;
use terrace_core::prelude::{DYNAMIC, Type, Value};

use super::passes::{Grid, divide_up, is_even};
use super::shape::Shape;
use super::{Sweeps, X, Y, Z, lift, words};
use crate::emit::linear::Linear;
use crate::emit::{Builder, Homes, Truth};
use crate::isl::Comparison;
use crate::stencil::{FieldId, Role};

/// The bytes that the rows of a scratch array are a multiple of.
const LINE_BYTES: i64 = 128;

/// A field within a memref of one dimension, so that one kernel serves the program's array and the scratch.
#[derive(Clone)]
pub struct Place {
    pub memref: Value,
    /// The index that the point with all coordinates zero has, or would have.
    pub offset: Linear,
    pub strides: [Linear; 3],
    /// Whether all its rows start at a multiple of a vector.
    pub is_aligned: Truth,
}

pub struct Route {
    home: Place,
    /// After an even pass and after an odd one, if the field is carried.
    scratch: Option<[Place; 2]>,
    pub allocated: Vec<Value>,
}

impl Route {
    pub fn new(
        b: &mut Builder,
        homes: &Homes,
        (sweeps, shape): (&Sweeps, &Shape),
        id: FieldId,
        grid: &Grid,
        is_even: Truth,
    ) -> Self {
        let (field, (element, bytes)) = (&sweeps.stencil.fields[id], sweeps.elements[id]);
        let array = homes.memref(field.array);
        let is_aligned = b.is_aligned(array, shape.vector(sweeps, id), bytes);
        let sizes: Vec<_> = (0..field.plane.len() + sweeps.rank()).map(|dim| b.size(array, dim)).collect();
        let (mut strides, length) = strides(b, &sizes);
        let along = lift(&strides.split_off(field.plane.len()), 0.into());
        let offset = strides.iter().zip(&field.plane).fold(0.into(), |sum, (stride, &index)| &sum + &(stride * index));
        let home = Place { memref: flat(b, array, &length), offset, strides: along, is_aligned };
        if field.role != Role::Carried {
            return Self { home, scratch: None, allocated: Vec::new() };
        }

        let mut sizes = [Z, Y, X].map(|axis| &grid.hull[axis].end - &grid.hull[axis].first);
        sizes[X] = &divide_up(b, &sizes[X], &(LINE_BYTES / bytes).into()) * (LINE_BYTES / bytes);
        let (strides, length) = self::strides(b, &sizes);
        let mut even =
            Place { strides: lift(&strides, 0.into()), offset: 0.into(), is_aligned: Truth::Known(true), ..home };
        even.offset = &even.index(b, &[Z, Y, X].map(|axis| grid.hull[axis].first.clone())) * -1;
        let home_serves = b.and(is_even, is_aligned);
        let lengths = [b.select(home_serves, &0.into(), &length), length];
        let [second, first] = lengths.map(|length| {
            let buffer = b.allocate(std::slice::from_ref(&length), element);
            (buffer, Place { memref: flat(b, buffer, &length), ..even.clone() })
        });
        let odd = Place::select(b, home_serves, &home, &second.1);
        Self { home, scratch: Some([first.1, odd]), allocated: vec![first.0, second.0] }
    }

    /// Where a pass reads the field, and where it writes it.
    pub fn ends(&self, b: &mut Builder, pass: &Linear, passes: &Linear) -> (Place, Place) {
        let Some([even, odd]) = &self.scratch else { return (self.home.clone(), self.home.clone()) };
        let is_even = is_even(b, pass);
        let (source, target) = (Place::select(b, is_even, odd, even), Place::select(b, is_even, even, odd));
        let [is_first, is_last] = [0.into(), passes + -1].map(|end| b.compare(pass, Comparison::Equal, &end));
        (Place::select(b, is_first, &self.home, &source), Place::select(b, is_last, &self.home, &target))
    }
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
