//! The numbers and arrays that go into a program and come out of it.

mod compare;
mod npy;
mod parse;

use std::fmt;

use anyhow::{Context, Result, ensure};
use terrace_core::prelude::*;

pub use compare::Tolerance;
pub use parse::parse_argument;

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    /// Of 1 to 64 bits. `index` has 64.
    Int {
        bits: u32,
        unsigned: bool,
    },
    Float(FloatKind),
}

impl Element {
    pub fn of(ty: Type, ir: &Ir) -> Option<Element> {
        match ty.as_float(ir) {
            Some(FloatKind::Other(..)) => None,
            Some(kind) => Some(Element::Float(kind)),
            None => {
                let bits = ty.bit_width(ir).filter(|bits| (1..=64).contains(bits))?;
                Some(Element::Int { bits, unsigned: ty.is_unsigned_int(ir) })
            }
        }
    }

    fn bits(self) -> u32 {
        match self {
            Element::Int { bits, .. } => bits,
            Element::Float(kind) => kind.width(),
        }
    }

    /// The room that it takes in a memref.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    /// The number that has the low bits of `bits`.
    pub fn number(self, bits: u64) -> Number {
        Number { element: self, bits: bits & u64::MAX >> (64 - self.bits()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub element: Element,
    /// Zero-extended.
    pub bits: u64,
}

impl Number {
    fn as_float(self) -> Option<f64> {
        if let Element::Float(kind) = self.element { kind.decode(self.bits) } else { None }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            Element::Int { bits: bits @ 2.., unsigned: false } => {
                (((self.bits << (64 - bits)) as i64) >> (64 - bits)).fmt(f)
            }
            Element::Int { .. } => self.bits.fmt(f),
            Element::Float(FloatKind::F64) => write!(f, "{:?}", f64::from_bits(self.bits)),
            Element::Float(_) => write!(f, "{:?}", self.as_float().unwrap_or_default() as f32),
        }
    }
}

/// The memory and the descriptor of a memref.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: Element,
    pub sizes: Vec<i64>,
    /// In elements.
    pub layout: Strided,
    pub bytes: Vec<u8>,
}

impl Array {
    /// An array of zeros, laid out as `wanted` says, and without gaps where that is [`DYNAMIC`].
    pub fn zeros(element: Element, sizes: Vec<i64>, wanted: &Strided) -> Result<Array> {
        let too_large = || format!("there is no room for an array of shape {sizes:?}");
        let (mut layout, mut below, mut reach) = (wanted.clone(), 0i64, 1i64);
        // Row-major strides are products of sizes, zeros included.
        let (is_empty, mut next_dense) = (sizes.contains(&0), 1i64);
        for (stride, &size) in layout.strides.iter_mut().zip(&sizes).rev() {
            if *stride == DYNAMIC {
                *stride = if is_empty { next_dense } else { reach };
            }
            next_dense = stride.saturating_mul(size);
            let distance = (size.max(1) - 1).checked_mul(stride.abs()).with_context(too_large)?;
            reach = reach.checked_add(distance).with_context(too_large)?;
            below += if *stride < 0 { distance } else { 0 };
        }
        if layout.offset == DYNAMIC {
            layout.offset = below;
        }
        ensure!(layout.offset >= below, "the layout reaches below the start of the buffer");
        let count = if is_empty { Some(0) } else { reach.checked_add(layout.offset - below) };
        let length = count.and_then(|count| (count as usize).checked_mul(element.bytes())).with_context(too_large)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).ok().with_context(too_large)?;
        bytes.resize(length, 0);
        Ok(Array { element, sizes, layout, bytes })
    }

    /// A row-major array with these bytes.
    pub fn dense(element: Element, sizes: Vec<i64>, bytes: Vec<u8>) -> Array {
        Array { element, layout: Strided::row_major(&sizes), sizes, bytes }
    }

    /// The elements, in row-major order.
    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        let width = self.element.bytes();
        positions(&self.sizes, &self.layout).map(move |position| {
            let mut word = [0; 8];
            word[..width].copy_from_slice(&self.bytes[position as usize * width..][..width]);
            self.element.number(u64::from_le_bytes(word))
        })
    }

    /// Sets the elements, in row-major order, to the low bits of `values`.
    fn fill(&mut self, values: impl Iterator<Item = u64>) {
        let width = self.element.bytes();
        for (position, bits) in positions(&self.sizes, &self.layout).zip(values) {
            let word = self.element.number(bits).bits.to_le_bytes();
            self.bytes[position as usize * width..][..width].copy_from_slice(&word[..width]);
        }
    }
}

/// Where each element lies, in row-major order.
pub(crate) fn positions(sizes: &[i64], layout: &Strided) -> impl Iterator<Item = i64> + use<> {
    let dims = sizes.iter().zip(&layout.strides).map(|(&size, &stride)| terrace_runtime::Dim { size, stride });
    let offset = layout.offset;
    terrace_runtime::offsets(dims.collect()).map(move |position| offset + position)
}

/// An argument or a result.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Number(Number),
    Array(Array),
}

/// The element type of a number or of a strided memref of numbers: the types that [`Data`] can hold.
pub fn element_of(ty: Type, ir: &Ir) -> Option<Element> {
    match ty.as_memref(ir) {
        Some(memref) => memref.strided(ir).and_then(|_| Element::of(memref.element, ir)),
        None => Element::of(ty, ir),
    }
}

impl Data {
    pub fn has_type(&self, ty: Type, ir: &Ir) -> bool {
        match (self, ty.as_memref(ir)) {
            (Data::Number(number), None) => element_of(ty, ir) == Some(number.element),
            (Data::Array(array), Some(memref)) => memref.strided(ir).is_some_and(|layout| {
                element_of(ty, ir) == Some(array.element)
                    && fits(&array.sizes, &memref.shape)
                    && fits(&array.layout.strides, &layout.strides)
                    && fits(&[array.layout.offset], &[layout.offset])
            }),
            _ => false,
        }
    }
}

/// Whether `numbers` are those that `pattern` fixes.
fn fits(numbers: &[i64], pattern: &[i64]) -> bool {
    numbers.len() == pattern.len()
        && numbers.iter().zip(pattern).all(|(&number, &fixed)| fixed == DYNAMIC || number == fixed)
}
