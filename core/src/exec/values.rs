//! The registers of values, and the ops that only compute.

use terrace_vm::{Bits, MemRef, Prim, Reg, Scalar, Slot};

use super::{Layout, Shape, Translator, scalar_of};
use crate::{Attr, AttrKind, Ir, Op, Result, Value};

/// The bits of a number, or of each stored element of a dense constant. A splat has one.
pub fn constant_elements(attr: Attr, ir: &Ir) -> Option<Vec<Bits>> {
    let element = attr.ty(ir)?.scalar(ir);
    let ty = scalar_of(element, ir)?;
    if let AttrKind::Literal(text, _) = attr.kind(ir) {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let magnitude = digits.strip_prefix("0x").map_or(digits.parse(), |hex| Bits::from_str_radix(hex, 16)).ok()?;
        return Some(vec![ty.wrap(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })]);
    }
    if let Some(bits) = attr.as_bits(ir) {
        return Some(vec![bits.into()]);
    }
    let number = |bytes: &[u8]| ty.wrap(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | Bits::from(byte)));
    Some(attr.dense_bytes(ir)?.chunks(element.byte_width(ir)?).map(number).collect())
}

impl Translator<'_> {
    /// Gives values registers of their own.
    pub fn declare(&mut self, values: &[Value]) -> Result<()> {
        for &value in values {
            let ty = value.ty(self.ir);
            let Some(layout) = Layout::of(ty, self.ir) else {
                return Err(self.unsupported(format_args!("values of type {} are not supported", ty.show(self.ir))));
            };
            self.frame.values.insert(value, (self.code.registers(layout.registers()), layout));
        }
        Ok(())
    }

    /// Makes declared values the next parameters of the routine.
    pub fn parameters(&mut self, values: &[Value]) {
        self.registers(values).into_iter().for_each(|reg| self.code.parameter(reg));
    }

    pub fn layout(&self, value: Value) -> Layout {
        self.frame.values[&value].1
    }

    /// The first of a value's registers.
    pub fn reg(&self, value: Value) -> Reg {
        self.frame.values[&value].0
    }

    /// All registers of these values.
    pub fn registers(&self, values: &[Value]) -> Vec<Reg> {
        let all = |&value: &Value| (0..self.layout(value).registers()).map(move |position| self.reg(value) + position);
        values.iter().flat_map(all).collect()
    }

    /// Makes a result another name for the registers that start at `first`, with no copy.
    pub fn bind(&mut self, result: Value, first: Reg) {
        self.frame.values.insert(result, (first, self.layout(result)));
    }

    /// Makes each result another name for the value beside it.
    pub fn forward(&mut self, results: &[Value], values: &[Value]) {
        results.iter().zip(values).for_each(|(&result, &value)| self.bind(result, self.reg(value)));
    }

    /// Copies values to the registers of others, as if all at once.
    pub fn assign(&mut self, targets: &[Value], values: &[Value]) {
        let moves: Vec<_> = self.registers(targets).into_iter().zip(self.registers(values)).collect();
        self.code.copy_all(&moves);
    }

    /// The elements of a vector, or a scalar alone. The registers of a memref count as integers.
    pub fn elements(&self, value: Value) -> Vec<Slot> {
        let (ty, count) = match self.layout(value) {
            Layout::Scalars { ty, count } => (ty, count),
            memref => (Scalar::INDEX, memref.registers()),
        };
        (0..count).map(|position| Slot { reg: self.reg(value) + position * ty.registers(), ty }).collect()
    }

    /// A scalar, or the first element of a vector.
    pub fn slot(&self, value: Value) -> Slot {
        match self.frame.values[&value] {
            (reg, Layout::Scalars { ty, .. }) => Slot { reg, ty },
            (reg, Layout::MemRef { .. }) => Slot::index(reg),
        }
    }

    pub fn slots(&self, values: &[Value]) -> Vec<Slot> {
        values.iter().map(|&value| self.slot(value)).collect()
    }

    /// # Panics
    /// If the value is not held as a memref.
    pub fn memref(&self, value: Value) -> MemRef {
        let (first, Layout::MemRef { element_bytes, .. }) = self.frame.values[&value] else { panic!("not a memref") };
        MemRef { first, element_bytes }
    }

    pub fn shape(&self, memref: Value) -> Result<Shape> {
        Shape::of(memref.ty(self.ir), self.ir).ok_or_else(|| self.unsupported("it needs a ranked memref"))
    }

    /// Binds a result to a number, or to dense elements.
    pub fn constant(&mut self, result: Value, attr: Attr) -> Result<()> {
        let elements = constant_elements(attr, self.ir).ok_or_else(|| self.unsupported("its value cannot be read"))?;
        self.constant_bits(result, &elements);
        Ok(())
    }

    /// Binds a result to constant elements, which repeat to fill it.
    pub fn constant_bits(&mut self, result: Value, elements: &[Bits]) {
        let words = |(slot, bits): (Slot, &Bits)| slot.ty.words(*bits);
        let words: Vec<_> = self.elements(result).into_iter().zip(elements.iter().cycle()).flat_map(words).collect();
        let first = self.code.constants(&words);
        self.bind(result, first);
    }

    /// Each element of `result`, with the same element of each operand. A scalar stands for all elements.
    fn columns(&self, result: Value, operands: &[Value]) -> Vec<(Slot, Vec<Slot>)> {
        let operands: Vec<_> = operands.iter().map(|&operand| self.elements(operand)).collect();
        let column = |position: usize| operands.iter().map(|elements| elements[position % elements.len()]).collect();
        self.elements(result).into_iter().enumerate().map(|(position, slot)| (slot, column(position))).collect()
    }

    /// Sets each element of `result` to `prim` of the same element of the operands.
    pub fn apply(&mut self, prim: Prim, result: Value, operands: &[Value]) {
        for (result, operands) in self.columns(result, operands) {
            self.code.prim(prim, result, &operands);
        }
    }

    /// Defines an op with `N` operands and one result, element by element. `function` gets the first operand's type.
    pub fn elementwise<const N: usize>(
        &mut self,
        op: Op,
        function: impl Fn(Scalar, [Bits; N]) -> Bits + Copy + 'static,
    ) -> Result<()> {
        for (result, operands) in self.columns(op.result(self.ir, 0), op.operands(self.ir)) {
            let operands: [Slot; N] =
                operands.try_into().map_err(|_| self.unsupported(format_args!("it needs {N} operands")))?;
            let ty = operands.first().unwrap_or(&result).ty;
            self.code.effect(move |thread| {
                thread.set_bits(result, function(ty, operands.map(|slot| thread.bits(slot))));
                Ok(())
            });
        }
        Ok(())
    }
}
