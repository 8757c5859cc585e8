//! Macros for the families of ops that differ only in name and meaning. Each entry is `Type "op.name" Prim (traits)`.

/// Gives an op its [`Elementwise`](super::Elementwise) meaning, and an `emit` that passes `defaults` to `build`.
macro_rules! elementwise {
    ($op:ident, $prim:expr, ($($operand:ident),*), ($($default:expr),*)) => {
        impl $crate::arith::Elementwise for $op {
            fn prim(&self, _: &Ir, _: usize) -> terrace_vm::Prim {
                use terrace_vm::Prim::*;
                $prim
            }
        }

        impl $op {
            /// Inserts the op without flags and returns its result, or else what it folds to.
            pub fn emit(rw: &mut Rewriter, $($operand: Value),*) -> Value {
                let op = $op::build(rw, $($operand,)* $($default),*);
                rw.folded(op)
            }
        }
    };
}

macro_rules! int_unary {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt $prim:expr;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, traits(Pure), fold = $crate::arith::fold::elementwise::<$op>, implements(Elementwise),
             format = "$operand attr-dict `:` type($result)")]
        pub struct $op<T: IntLike> { operand: Operand<T>, result: Def<T> }

        elementwise!($op, $prim, (operand), ());
    )*};
}

/// The group in front of the entries holds the format, then the flag field if there is one, then its default.
macro_rules! int_binary {
    ($flag:tt $($(#[doc = $doc:tt])* $op:ident $name:tt $prim:expr, $traits:tt $(+ $interface:ident)?;)*) => {$(
        int_binary!(@one $flag $(#[doc = $doc])* $op $name $prim, $traits $($interface)?);
    )*};
    (
        @one [$format:tt $(, { $($field:tt)* } = $default:expr)?]
        $(#[doc = $doc:tt])* $op:ident $name:tt $prim:expr, $traits:tt $($interface:ident)?
    ) => {
        $(#[doc = $doc])*
        #[op($name, traits $traits, format = $format, implements(Elementwise $(, $interface)?),
             fold = $crate::arith::fold::elementwise::<$op>, patterns($crate::arith::patterns::int_binary::<$op>))]
        pub struct $op<T: IntLike> { lhs: Operand<T>, rhs: Operand<T>, result: Def<T>, $($($field)*)? }

        elementwise!($op, $prim, (lhs, rhs), ($($default)?));
    };
}

/// The group in front of the entries holds the format and the names of the operands.
macro_rules! float_ops {
    ($shape:tt $($(#[doc = $doc:tt])* $op:ident $name:tt $prim:expr $(, $trait:ident)?;)*) => {$(
        float_ops!(@one $shape $(#[doc = $doc])* $op $name $prim $(, $trait)?);
    )*};
    (@one [$format:tt, $($operand:ident),*] $(#[doc = $doc:tt])* $op:ident $name:tt $prim:expr $(, $trait:ident)?) => {
        $(#[doc = $doc])*
        #[op($name, traits(Pure $(, $trait)?), format = $format, implements(Elementwise),
             fold = $crate::arith::fold::elementwise::<$op>)]
        pub struct $op<T: FloatLike> {
            $($operand: Operand<T>,)*
            result: Def<T>,
            #[default = FastMath::NONE]
            fastmath: Prop<FastMath>,
        }

        elementwise!($op, $prim, ($($operand),*), (FastMath::NONE));
    };
}

macro_rules! float_unary {
    ($($entries:tt)*) => {
        float_ops!(["$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)", operand] $($entries)*);
    };
}

macro_rules! float_binary {
    ($($entries:tt)*) => {
        float_ops!(["$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)", lhs, rhs] $($entries)*);
    };
}

pub(crate) use {elementwise, float_binary, float_ops, float_unary, int_binary, int_unary};
