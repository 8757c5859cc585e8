//! Loads and stores of scalars and vectors, from registers or from memory.

use itertools::Itertools;
use terrace_base::{arith, memref, vector};
use terrace_core::prelude::{Op, Type, Value};

use super::Emitter;
use super::lanes::{self, Frame, Lanes, Place};
use crate::cpu::tree::Element;
use crate::emit::linear::Linear;
use crate::emit::memory::Address;
use crate::emit::{Builder, Truth};
use crate::isl::Var;
use crate::model::ArrayId;

/// A variable on the stack, which LLVM keeps in a register.
#[derive(Clone)]
pub struct Cell {
    array: ArrayId,
    address: Address,
    /// Set if it holds the partial results of one of a loop's vectors.
    copy: Option<usize>,
    lanes: Option<i64>,
    pub buffer: Value,
}

impl Cell {
    pub fn get(&self, b: &mut Builder) -> Value {
        memref::load(&mut b.rw, self.buffer, &[])
    }

    pub fn set(&self, b: &mut Builder, value: Value) {
        let value = self.lanes.map_or(value, |count| lanes::spread(&mut b.rw, value, count));
        memref::store(&mut b.rw, value, self.buffer, &[]);
    }
}

/// The elements that an access touches at one place.
#[derive(Clone, PartialEq)]
pub struct Spot {
    array: ArrayId,
    address: Address,
    reach: Reach,
}

#[derive(Clone, PartialEq)]
enum Reach {
    One,
    /// This many neighbours.
    Row(i64),
    /// Another for each lane.
    Scattered(Element),
}

impl Spot {
    fn may_overlap(&self, other: &Self) -> bool {
        let width = |spot: &Self| match spot.reach {
            Reach::One => Some(1),
            Reach::Row(count) => Some(count),
            Reach::Scattered(_) => None,
        };
        let Some((mine, theirs)) = width(self).zip(width(other)) else { return self.array == other.array };
        let is_apart = |(dim, (a, b)): (usize, (&Linear, &Linear))| {
            let shared = if dim + 1 == self.address.len() { 1 - mine..theirs } else { 0..1 };
            (a - b).as_constant().is_some_and(|distance| !shared.contains(&distance))
        };
        self.array == other.array && !self.address.iter().zip(&other.address).enumerate().any(is_apart)
    }
}

/// What straight-line code has loaded and stored so far. LLVM cannot reuse it, as it does not know that the arrays
/// are apart.
#[derive(Default)]
pub struct Recent {
    values: Vec<(Spot, Value)>,
    /// The stores that nothing has read.
    stores: Vec<(Spot, Op)>,
}

fn address(b: &mut Builder, element: &Element, place: &Place) -> Address {
    element.subscripts.iter().map(|subscript| b.index(subscript, &place.locals)).collect()
}

impl Emitter<'_> {
    /// Puts an element in a new register, whose value is yet to be set.
    pub(super) fn add_cell(
        &mut self,
        b: &mut Builder,
        element: &Element,
        frame: &Frame,
        place: &Place,
        copy: Option<usize>,
    ) -> Cell {
        let lanes =
            frame.lanes.filter(|lanes| copy.is_some() || element.involves(lanes.counter)).map(|lanes| lanes.count);
        let scalar = self.model.arrays[element.array].element;
        let ty = Type::memref(&b.rw, &[], lanes.map_or(scalar, |count| Type::vector(&b.rw, &[count], scalar)));
        let (address, buffer) = (address(b, element, place), memref::Alloca::emit(&mut b.rw, ty, &[]));
        self.cells.push(Cell { array: element.array, address, copy, lanes, buffer });
        self.cells[self.cells.len() - 1].clone()
    }

    pub(super) fn cell(&self, b: &mut Builder, element: &Element, place: &Place) -> Option<&Cell> {
        let address = address(b, element, place);
        let fits = |cell: &&Cell| {
            cell.array == element.array && cell.address == address && cell.copy.is_none_or(|copy| copy == place.copy)
        };
        self.cells.iter().rfind(fits)
    }

    fn spot(&self, b: &mut Builder, element: &Element, frame: &Frame, place: &Place) -> Spot {
        let reach = match frame.lanes.filter(|lanes| element.involves(lanes.counter)) {
            None => Reach::One,
            Some(Lanes { counter, count }) if self.is_dense_along(b, element, counter) => Reach::Row(count),
            Some(_) => Reach::Scattered(element.clone()),
        };
        Spot { array: element.array, address: address(b, element, place), reach }
    }

    pub(super) fn is_dense_along(&self, b: &Builder, element: &Element, counter: Var) -> bool {
        element.follows(counter) && crate::cpu::has_dense_rows(self.model, element.array, &b.rw)
    }

    /// The memref and the indices of an element. A temporary has one copy, whatever its first subscripts are.
    fn indices(&self, b: &mut Builder, array: ArrayId, address: &[Linear]) -> (Value, Vec<Value>) {
        (self.homes[&array], b.values(&address[self.model.arrays[array].loops()..]))
    }

    /// The address of an element of the program's, in elements.
    pub(super) fn position_in_memory(&self, b: &mut Builder, element: &Element, place: &Place) -> Linear {
        let (home, bytes) = (self.homes[&element.array], self.model.arrays[element.array].element_bytes);
        let start = memref::ExtractAlignedPointerAsIndex::build(&mut b.rw, home).result(&b.rw);
        let layout = memref::ExtractStridedMetadata::of(&mut b.rw, home);
        let mut position = &b.divide(&Linear::of(start), &bytes.into()) + &Linear::of(layout.result(&b.rw, 1));
        for (index, stride) in address(b, element, place).iter().zip(layout.strides(&b.rw).to_vec()) {
            position = &position + &b.multiply(index, &Linear::of(stride));
        }
        position
    }

    fn vector_type(&self, b: &Builder, array: ArrayId, count: i64) -> Type {
        Type::vector(&b.rw, &[count], self.model.arrays[array].element)
    }

    pub(super) fn load_now(&self, b: &mut Builder, element: &Element, frame: &Frame, place: &Place) -> Value {
        self.load(b, element, frame, place, &mut Recent::default())
    }

    pub(super) fn store_now(&self, b: &mut Builder, element: &Element, frame: &Frame, place: &Place, value: Value) {
        self.store(b, element, frame, place, value, &mut Recent::default());
    }

    /// A scalar if the element is the same in all lanes.
    pub(super) fn load(
        &self,
        b: &mut Builder,
        element: &Element,
        frame: &Frame,
        place: &Place,
        recent: &mut Recent,
    ) -> Value {
        if let Some(cell) = self.cell(b, element, place) {
            return cell.get(b);
        }
        let spot = self.spot(b, element, frame, place);
        if let Some(&(_, value)) = recent.values.iter().find(|(known, _)| *known == spot) {
            return value;
        }
        let (home, indices) = self.indices(b, spot.array, &spot.address);
        let value = match (&spot.reach, frame.lanes, &place.mask) {
            (Reach::One, ..) | (_, None, _) => memref::load(&mut b.rw, home, &indices),
            (&Reach::Row(count), _, None) => {
                let ty = self.vector_type(b, spot.array, count);
                vector::Load::build(&mut b.rw, home, &indices, ty, None, None).result(&b.rw)
            }
            (&Reach::Row(count), _, Some(mask)) => {
                let zero = b.zero(self.model.arrays[spot.array].element);
                let zeros = lanes::spread(&mut b.rw, zero, count);
                let ty = zeros.ty(&b.rw);
                vector::MaskedLoad::build(&mut b.rw, home, &indices, mask.value, zeros, ty, None).result(&b.rw)
            }
            (Reach::Scattered(_), Some(Lanes { counter, count }), _) => {
                let gather = |lane| {
                    let place = place.lane(b, counter, lane);
                    self.load_now(b, element, &Frame::scalar(), &place)
                };
                let values = (0..count).map(gather).collect_vec();
                vector::FromElements::emit(&mut b.rw, &values)
            }
        };
        recent.stores.retain(|(stored, _)| !stored.may_overlap(&spot));
        recent.values.push((spot, value));
        value
    }

    pub(super) fn store(
        &self,
        b: &mut Builder,
        element: &Element,
        frame: &Frame,
        place: &Place,
        value: Value,
        recent: &mut Recent,
    ) {
        if let Some(cell) = self.cell(b, element, place) {
            // Lanes that are masked off must not disturb their partial results.
            let Some((mask, count)) = place.mask.as_ref().zip(cell.lanes).filter(|_| cell.copy.is_some()) else {
                return cell.set(b, value);
            };
            let (old, new) = (cell.get(b), lanes::spread(&mut b.rw, value, count));
            let merged = arith::Select::emit(&mut b.rw, mask.value, new, old);
            return cell.set(b, merged);
        }
        let spot = self.spot(b, element, frame, place);
        let (home, indices) = self.indices(b, spot.array, &spot.address);
        let op = match (&spot.reach, frame.lanes) {
            (Reach::One, _) | (_, None) => Some(*memref::store(&mut b.rw, value, home, &indices)),
            (&Reach::Row(count), _) => {
                let value = lanes::spread(&mut b.rw, value, count);
                Some(match place.mask.as_ref().filter(|_| !self.padded.contains(&spot.array)) {
                    Some(mask) => *vector::MaskedStore::build(&mut b.rw, home, &indices, mask.value, value, None),
                    None => *vector::Store::build(&mut b.rw, value, home, &indices, None, None),
                })
            }
            (Reach::Scattered(_), Some(lanes)) => {
                self.scatter(b, element, lanes, place, value);
                None
            }
        };
        if let Some(position) = recent.stores.iter().position(|(stored, _)| *stored == spot) {
            b.rw.erase(recent.stores.remove(position).1);
        }
        recent.stores.extend(op.map(|op| (spot.clone(), op)));
        recent.values.retain(|(known, _)| !known.may_overlap(&spot));
        recent.values.push((spot, value));
    }

    fn scatter(
        &self,
        b: &mut Builder,
        element: &Element,
        Lanes { counter, count }: Lanes,
        place: &Place,
        value: Value,
    ) {
        let value = lanes::spread(&mut b.rw, value, count);
        for lane in 0..count {
            let is_set =
                |mask: &lanes::Mask| Truth::Computed(vector::Extract::emit(&mut b.rw, mask.value, lane as usize));
            let is_set = place.mask.as_ref().map_or(Truth::Known(true), is_set);
            let Ok(()) = b.when(is_set, |b| -> Result<(), std::convert::Infallible> {
                let (place, value) =
                    (place.lane(b, counter, lane), vector::Extract::emit(&mut b.rw, value, lane as usize));
                self.store_now(b, element, &Frame::scalar(), &place, value);
                Ok(())
            });
        }
    }

    /// If the lanes go across rows, and as many places as there are lanes go along them, loads the square that they
    /// read by its rows, and turns it.
    pub(super) fn load_square(&self, b: &mut Builder, element: &Element, frame: &Frame, recent: &mut Recent) {
        let Some(Lanes { counter, count }) = frame.lanes.filter(|lanes| lanes.count == frame.places.len() as i64)
        else {
            return;
        };
        if self.cell(b, element, &frame.places[0]).is_some()
            || !crate::cpu::has_dense_rows(self.model, element.array, &b.rw)
        {
            return;
        }
        let spots = frame.places.iter().map(|place| self.spot(b, element, frame, place)).collect_vec();
        let Some((last, outer)) = spots[0].address.split_last() else { return };
        let is_next = |(step, spot): (i64, &Spot)| spot.address.split_last() == Some((&(last + step), outer));
        let moves_row = !crate::cpu::tree::involves(&element.subscripts[outer.len()], counter);
        if !matches!(spots[0].reach, Reach::Scattered(_))
            || !moves_row
            || !(0..).zip(&spots).all(is_next)
            || recent.values.iter().any(|(known, _)| *known == spots[0])
        {
            return;
        }
        let load_row = |lane| {
            let place = frame.places[0].lane(b, counter, lane);
            let address = address(b, element, &place);
            let ((home, indices), ty) =
                (self.indices(b, element.array, &address), self.vector_type(b, element.array, count));
            vector::Load::build(&mut b.rw, home, &indices, ty, None, None).result(&b.rw)
        };
        let mut rows = (0..count).map(load_row).collect_vec();
        lanes::transpose(&mut b.rw, &mut rows);
        recent.stores.retain(|(stored, _)| stored.array != element.array);
        recent.values.extend(spots.into_iter().zip(rows));
    }
}
