//! Arithmetic on 32-bit words, which is what a block counts its rows and masks its points in.

use terrace_base::arith::{self, CmpIPredicate};
use terrace_core::prelude::{Attr, Rewriter, Type, Value};
use terrace_gpu::{Shuffle, ShuffleMode};

use crate::emit::builder::Key;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::kernel::device::WARP;

/// Further than any row or point of a block is from its first, with room for a few such distances in a word.
pub const FAR: i64 = 1 << 28;

/// A word, or a constant that is to be one.
pub trait Word: Copy {
    fn word(self, b: &mut Builder) -> Value;
}

impl Word for Value {
    fn word(self, _: &mut Builder) -> Value {
        self
    }
}

impl Word for i64 {
    fn word(self, b: &mut Builder) -> Value {
        b.constant(Attr::int(&b.rw, self, Type::I32))
    }
}

fn binary(
    b: &mut Builder,
    name: &'static str,
    emit: fn(&mut Rewriter, Value, Value) -> Value,
    operands: (impl Word, impl Word),
) -> Value {
    let (lhs, rhs) = (operands.0.word(b), operands.1.word(b));
    b.once(Key::Binary(name, lhs, rhs), |b| emit(&mut b.rw, lhs, rhs))
}

macro_rules! binary {
    ($($function:ident $op:ident,)*) => {$(
        pub fn $function(b: &mut Builder, lhs: impl Word, rhs: impl Word) -> Value {
            binary(b, stringify!($op), arith::$op::emit, (lhs, rhs))
        }
    )*};
}

binary! {
    add AddI, subtract SubI, multiply MulI, remainder RemUI, and AndI, or OrI, xor XOrI, shift_left ShLI,
    shift_right ShRUI, min MinSI, max MaxSI,
}

pub fn without(b: &mut Builder, bits: Value, others: Value) -> Value {
    let rest = xor(b, others, -1);
    and(b, bits, rest)
}

pub fn clamp(b: &mut Builder, word: Value, least: impl Word, most: impl Word) -> Value {
    let capped = min(b, word, most);
    max(b, capped, least)
}

pub fn differs(b: &mut Builder, lhs: impl Word, rhs: impl Word) -> Truth {
    Truth::Computed(binary(b, "ne", |rw, lhs, rhs| arith::CmpI::emit(rw, CmpIPredicate::Ne, lhs, rhs), (lhs, rhs)))
}

pub fn at_most(b: &mut Builder, lhs: impl Word, rhs: impl Word) -> Truth {
    Truth::Computed(binary(b, "sle", |rw, lhs, rhs| arith::CmpI::emit(rw, CmpIPredicate::Sle, lhs, rhs), (lhs, rhs)))
}

/// `first <= word < first + count`, where `count` is not negative.
pub fn is_within(b: &mut Builder, word: impl Word, first: impl Word, count: impl Word) -> Truth {
    let place = subtract(b, word, first);
    Truth::Computed(binary(
        b,
        "ult",
        |rw, lhs, rhs| arith::CmpI::emit(rw, CmpIPredicate::Ult, lhs, rhs),
        (place, count),
    ))
}

pub fn has_bit(b: &mut Builder, bits: Value, bit: i64) -> Truth {
    let alone = and(b, bits, 1 << bit);
    differs(b, alone, 0)
}

/// One of two values of any type.
pub fn select(b: &mut Builder, condition: Truth, then: impl Word, otherwise: impl Word) -> Value {
    let (then, otherwise) = (then.word(b), otherwise.word(b));
    match condition {
        Truth::Known(known) => {
            if known {
                then
            } else {
                otherwise
            }
        }
        Truth::Computed(condition) => b.once(Key::Select(condition, then, otherwise), |b| {
            arith::Select::emit(&mut b.rw, condition, then, otherwise)
        }),
    }
}

/// A word whose lowest `count` bits are set, from none to all.
pub fn low_bits(b: &mut Builder, count: Value) -> Value {
    // In two shifts, as one by the whole width has no value.
    let half = shift_right(b, count, 1);
    let rest = subtract(b, count, half);
    let partly = shift_left(b, -1, half);
    let high = shift_left(b, partly, rest);
    xor(b, high, -1)
}

/// An index that fits.
pub fn narrow(b: &mut Builder, index: &Linear) -> Value {
    let wide = b.value(index);
    b.once(Key::Narrow(wide), |b| arith::IndexCast::emit(&mut b.rw, wide, Type::I32))
}

/// The index, or [`FAR`] with its sign if it is further from zero.
pub fn nearby(b: &mut Builder, index: &Linear) -> Value {
    let capped = b.min(index, &FAR.into());
    let clamped = b.max(&capped, &(-FAR).into());
    narrow(b, &clamped)
}

/// A word that is not negative, as an index.
pub fn widen(b: &mut Builder, word: Value) -> Linear {
    let emit = |b: &mut Builder| arith::IndexCastUI::emit(&mut b.rw, word, Type::INDEX);
    Linear::of(b.once(Key::Binary("widen", word, word), emit))
}

/// An index below [`FAR`], in a form that LLVM does not take for a loop's counter. It would otherwise keep a pointer in
/// registers for each access of each unrolled iteration.
pub fn disguised(b: &mut Builder, index: &Linear) -> Linear {
    let word = narrow(b, index);
    let same = and(b, word, FAR - 1);
    widen(b, same)
}

/// An index below `end`, in a form that hides that from LLVM, which would turn the offsets of addresses into `or`s and
/// so need a register for each. All lanes of the warp must get here.
pub fn of_unknown_range(b: &mut Builder, index: &Linear, end: i64) -> Linear {
    let (word, itself, all) = (narrow(b, index), 0.word(b), WARP.word(b));
    let same = Shuffle::build(&mut b.rw, ShuffleMode::Xor, word, itself, all).shuffled(&b.rw);
    let same = widen(b, same);
    b.bounded(&same, end - 1)
}
