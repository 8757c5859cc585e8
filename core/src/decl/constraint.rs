//! What may stand in `Operand<C>` and `Def<C>`, and the stock functions for `#[ty = f(field)]`.

use crate::{Ir, Type, TypeKind};

/// A set of types.
pub trait Constraint {
    /// Completes "must be ...".
    const EXPECTED: &'static str;

    fn accepts(ty: Type, ir: &Ir) -> bool;
}

/// Declares constraints: `constraint! { Name = "what it accepts", |ty, ir| test; }`.
#[macro_export]
macro_rules! constraint {
    ($($name:ident = $expected:literal, $test:expr;)*) => {$(
        #[doc = concat!("Accepts ", $expected, ".")]
        pub struct $name;

        impl $crate::Constraint for $name {
            const EXPECTED: &'static str = $expected;

            #[inline]
            fn accepts(ty: $crate::Type, ir: &$crate::Ir) -> bool {
                let test: fn($crate::Type, &$crate::Ir) -> bool = $test;
                test(ty, ir)
            }
        }
    )*};
}
pub use crate::constraint;

// The `op` macro knows the first ten by name, as types that need not be written.
constraint! {
    Index = "index", |ty, _| ty == Type::INDEX;
    I1 = "i1", |ty, _| ty == Type::I1;
    I8 = "i8", |ty, _| ty == Type::I8;
    I16 = "i16", |ty, _| ty == Type::I16;
    I32 = "i32", |ty, _| ty == Type::I32;
    I64 = "i64", |ty, _| ty == Type::I64;
    F16 = "f16", |ty, _| ty == Type::F16;
    BF16 = "bf16", |ty, _| ty == Type::BF16;
    F32 = "f32", |ty, _| ty == Type::F32;
    F64 = "f64", |ty, _| ty == Type::F64;
    AnyType = "any type", |_, _| true;
    AnyInt = "a signless integer", |ty, ir| ty.is_signless_int(ir);
    IntOrIndex = "a signless integer or index", |ty, ir| ty == Type::INDEX || ty.is_signless_int(ir);
    AnyFloat = "a float", |ty, ir| ty.is_float(ir);
    BoolLike = "i1, or a vector or tensor of it", |ty, ir| ty.scalar(ir) == Type::I1;
    IntLike = "a signless integer or index, or a vector or tensor of them", |ty, ir| IntOrIndex::accepts(ty.scalar(ir), ir);
    FixedIntLike = "a signless integer, or a vector or tensor of them", |ty, ir| ty.scalar(ir).is_signless_int(ir);
    FloatLike = "a float, or a vector or tensor of floats", |ty, ir| ty.scalar(ir).is_float(ir);
    MemRef = "a ranked memref", |ty, ir| ty.as_memref(ir).is_some();
    AnyMemRef = "a memref", |ty, ir| matches!(ty.kind(ir), TypeKind::MemRef(_) | TypeKind::UnrankedMemRef { .. });
    StridedMemRef = "a strided memref", |ty, ir| ty.as_memref(ir).is_some_and(|memref| memref.strided(ir).is_some());
    AnyVector = "a vector", |ty, ir| ty.is_vector(ir);
}

/// The element type of a memref, tensor or vector.
pub fn element(ir: &Ir, ty: Type) -> Option<Type> {
    ty.element(ir)
}

/// `i1`, in the shape of `ty`.
pub fn bool_like(ir: &Ir, ty: Type) -> Option<Type> {
    Some(ty.with_element(ir, Type::I1))
}
