//! The flags and predicates of arithmetic.

use terrace_core::prelude::*;
use terrace_vm as vm;

flags_attr! {
    /// The liberties that may be taken with a float op.
    pub struct FastMath: EnumStyle::Dotted("arith.fastmath"), "," {
        NONE = 0 => "none", REASSOC = 1 => "reassoc", NNAN = 2 => "nnan", NINF = 4 => "ninf", NSZ = 8 => "nsz",
        ARCP = 16 => "arcp", CONTRACT = 32 => "contract", AFN = 64 => "afn", FAST = 127 => "fast",
    }
}

flags_attr! {
    /// The kinds of wrapping that make an integer op's result poison.
    pub struct Overflow: EnumStyle::Dotted("arith.overflow"), ", " {
        NONE = 0 => "none", NSW = 1 => "nsw", NUW = 2 => "nuw",
    }
}

/// Declares an enum whose cases have namesakes in the scalar arithmetic.
macro_rules! mirrored {
    ($(#[doc = $doc:tt])* $name:ident as $twin:ident: $ty:expr; $($case:ident = $value:tt => $keyword:tt),* $(,)?) => {
        enum_attr! { $(#[doc = $doc])* pub enum $name: EnumStyle::Integer($ty) { $($case = $value => $keyword),* } }

        impl From<$name> for vm::$twin {
            fn from(case: $name) -> vm::$twin {
                match case {
                    $($name::$case => vm::$twin::$case),*
                }
            }
        }
    };
}

mirrored! {
    /// A comparison of integers, read as signed (`s`) or unsigned (`u`).
    CmpIPredicate as IntPredicate: Type::I64;
    Eq = 0 => "eq", Ne = 1 => "ne", Slt = 2 => "slt", Sle = 3 => "sle", Sgt = 4 => "sgt", Sge = 5 => "sge",
    Ult = 6 => "ult", Ule = 7 => "ule", Ugt = 8 => "ugt", Uge = 9 => "uge",
}

mirrored! {
    /// A comparison of floats, which NaN makes false (`o`) or true (`u`).
    CmpFPredicate as FloatPredicate: Type::I64;
    False = 0 => "false", Oeq = 1 => "oeq", Ogt = 2 => "ogt", Oge = 3 => "oge", Olt = 4 => "olt", Ole = 5 => "ole",
    One = 6 => "one", Ord = 7 => "ord", Ueq = 8 => "ueq", Ugt = 9 => "ugt", Uge = 10 => "uge", Ult = 11 => "ult",
    Ule = 12 => "ule", Une = 13 => "une", Uno = 14 => "uno", True = 15 => "true",
}

mirrored! {
    /// Which neighbour a number is rounded to.
    RoundingMode as Rounding: Type::I32;
    NearestEven = 0 => "to_nearest_even", Downward = 1 => "downward", Upward = 2 => "upward",
    TowardZero = 3 => "toward_zero", NearestAway = 4 => "to_nearest_away",
}

enum_attr! {
    /// How an atomic update or a reduction combines two values.
    pub enum AtomicKind: EnumStyle::Integer(Type::I64) {
        AddF = 0 => "addf", AddI = 1 => "addi", AndI = 2 => "andi", Assign = 3 => "assign",
        MaximumF = 4 => "maximumf", MaxNumF = 5 => "maxnumf", MaxS = 6 => "maxs", MaxU = 7 => "maxu",
        MinimumF = 8 => "minimumf", MinNumF = 9 => "minnumf", MinS = 10 => "mins", MinU = 11 => "minu",
        MulF = 12 => "mulf", MulI = 13 => "muli", OrI = 14 => "ori", XOrI = 15 => "xori",
    }
}

impl AtomicKind {
    /// Whether values of type `ty` can be combined in this way.
    pub fn accepts(self, ty: Type, ir: &Ir) -> bool {
        use AtomicKind::*;
        match self {
            Assign => true,
            AddF | MulF | MaximumF | MaxNumF | MinimumF | MinNumF => ty.is_float(ir),
            AddI | MulI | AndI | OrI | XOrI | MaxS | MaxU | MinS | MinU => ty.int_width(ir).is_some(),
        }
    }

    /// The operation on the old value and the new one. `Assign` has none.
    pub fn prim(self) -> Option<vm::Prim> {
        use {AtomicKind::*, vm::Prim};
        Some(match self {
            Assign => return None,
            AddF => Prim::AddF,
            AddI => Prim::AddI,
            AndI => Prim::And,
            MaximumF => Prim::MaximumF,
            MaxNumF => Prim::MaxNumF,
            MaxS => Prim::MaxS,
            MaxU => Prim::MaxU,
            MinimumF => Prim::MinimumF,
            MinNumF => Prim::MinNumF,
            MinS => Prim::MinS,
            MinU => Prim::MinU,
            MulF => Prim::MulF,
            MulI => Prim::MulI,
            OrI => Prim::Or,
            XOrI => Prim::Xor,
        })
    }

    /// The value of type `ty` that a reduction starts from, if the type is at most 64 bits wide.
    pub fn identity(self, ty: Type, ir: &Ir) -> Option<Attr> {
        use AtomicKind::*;
        let sign_bit = 1i64.checked_shl(ty.bit_width(ir)?.checked_sub(1)?)?;
        let (int, float) = (|value| Attr::int(ir, value, ty), |value| Attr::float(ir, value, ty));
        Some(match self {
            Assign => return None,
            AddF => float(0.0),
            MulF => float(1.0),
            MaximumF => float(f64::NEG_INFINITY),
            MinimumF => float(f64::INFINITY),
            MaxNumF | MinNumF => float(f64::NAN),
            AddI | OrI | XOrI | MaxU => int(0),
            MulI => int(1),
            AndI | MinU => int(-1),
            MaxS => int(sign_bit),
            MinS => int(!sign_bit),
        })
    }
}
