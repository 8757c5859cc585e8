//! Instructions that compute one register from others.

use std::cell::Cell;

use crate::lanes::{Mask, Registers, WARP_SIZE, set_bits};
use crate::program::Step;
use crate::{Code, Fault, IntPredicate, Machine, Outcome, Prim, Reg, Scalar, Slot, Undefined};

struct Pure<const N: usize, F> {
    result: Reg,
    operands: [Reg; N],
    function: F,
}

impl<const N: usize, F: Fn([u64; N]) -> Result<u64, Undefined>> Step for Pure<N, F> {
    fn one(&self, cells: &[Cell<u64>], _: &mut Machine) -> Outcome {
        cells[self.result.0].set(defined((self.function)(self.operands.map(|reg| cells[reg.0].get())))?);
        Ok(())
    }

    fn many(&self, registers: Registers, active: &Mask, _: &mut Machine) -> Outcome {
        let compute = |operands, lane| defined((self.function)(operands)).map_err(|fault| fault.in_lane(lane));
        for (first, word) in active.warps() {
            if word == u32::MAX {
                let operands = self.operands.map(|reg| registers.warp(reg, first));
                let result = registers.warp(self.result, first);
                for lane in 0..WARP_SIZE {
                    result[lane].set(compute(std::array::from_fn(|which| operands[which][lane].get()), first + lane)?);
                }
            } else {
                for lane in set_bits(word).map(|lane| first + lane) {
                    let operands = self.operands.map(|reg| registers.get(reg, lane));
                    registers.cell(self.result, lane).set(compute(operands, lane)?);
                }
            }
        }
        Ok(())
    }
}

/// Poison reads as zero.
#[inline(always)]
fn defined<T: Default>(result: Result<T, Undefined>) -> Outcome<T> {
    match result {
        Ok(value) => Ok(value),
        Err(Undefined::Poison) => Ok(T::default()),
        Err(undefined) => Err(Fault::new(undefined)),
    }
}

impl Code {
    /// Sets `result` to a function of `operands`.
    pub fn pure<const N: usize>(
        &mut self,
        result: Reg,
        operands: [Reg; N],
        function: impl Fn([u64; N]) -> Result<u64, Undefined> + 'static,
    ) {
        self.step(Pure { result, operands, function });
    }

    pub fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.pure(to, [from], |[value]| Ok(value));
        }
    }

    /// Sets `result` to `prim` of `operands`.
    pub fn prim(&mut self, prim: Prim, result: Slot, operands: &[Slot]) {
        let slots: [Slot; 3] = std::array::from_fn(|position| *operands.get(position).unwrap_or(&operands[0]));
        let (from, to, regs) = (slots[0].ty, result.ty, slots.map(|slot| slot.reg));
        if slots.iter().chain([&result]).any(|slot| slot.ty.registers() > 1) {
            return self.effect(move |thread| {
                let bits = defined(prim.apply(from, to, slots.map(|slot| thread.bits(slot))))?;
                thread.set_bits(result, bits);
                Ok(())
            });
        }
        macro_rules! emit {
            ($prim:expr, $from:expr, $to:expr) => {
                self.pure(result.reg, regs, move |[a, b, c]| {
                    Ok($prim.apply($from, $to, [a.into(), b.into(), c.into()])? as u64)
                })
            };
        }
        // The common operations get code of their own, in which the operation and the type are constants.
        macro_rules! specialise {
            ($types:tt: $($prim:ident)*) => { $(specialise!(@ $types $prim);)* };
            (@ [$($ty:expr),*] $prim:ident) => {
                $(if (prim, from, to) == (Prim::$prim, $ty, $ty) {
                    return emit!(Prim::$prim, $ty, $ty);
                })*
            };
        }
        specialise!([Scalar::INDEX, Scalar::Int(32)]: AddI SubI MulI And Or Xor Shl ShrU MinS MaxS);
        specialise!([Scalar::INDEX]: DivS RemS DivU RemU FloorDivS FloorModS CeilDivS);
        specialise!([Scalar::BOOL]: And Or Xor);
        specialise!([Scalar::F32, Scalar::F64]: AddF SubF MulF DivF Fma);
        match (prim, from) {
            (Prim::Select, _) => emit!(Prim::Select, Scalar::BOOL, Scalar::INDEX),
            (Prim::CmpI(IntPredicate::Slt), Scalar::INDEX) => {
                emit!(Prim::CmpI(IntPredicate::Slt), Scalar::INDEX, Scalar::BOOL)
            }
            (Prim::CmpI(predicate), Scalar::INDEX) => emit!(Prim::CmpI(predicate), Scalar::INDEX, Scalar::BOOL),
            (Prim::CastU, _) => emit!(Prim::CastU, from, to),
            (Prim::CastS, _) => emit!(Prim::CastS, from, to),
            _ => emit!(prim, from, to),
        }
    }

    /// Like [`Code::prim`], into a new slot.
    pub fn compute(&mut self, prim: Prim, operands: &[Slot]) -> Slot {
        let ty = match prim {
            Prim::CmpI(_) | Prim::CmpF(_) => Scalar::BOOL,
            _ => operands[operands.len() - 1].ty,
        };
        let result = self.slot(ty);
        self.prim(prim, result, operands);
        result
    }
}
