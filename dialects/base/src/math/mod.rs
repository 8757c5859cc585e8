//! The math dialect.

use crate::arith::families::*;
use crate::arith::{Elementwise, FastMath, fold};
use crate::ensure;
use terrace_core::prelude::*;
use terrace_vm::{Libm as C, Prim};

dialect! {
    name: "math",
    doc: "Mathematical functions of integers and floats, and elementwise of vectors and tensors of them.",
    ops: [
        AbsI, CountLeadingZeros, CountTrailingZeros, CtPop, IPowI, AbsF, Ceil, Floor, Trunc, Round, RoundEven, Sqrt,
        Rsqrt, Cbrt, Exp, Exp2, ExpM1, Log, Log2, Log10, Log1p, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh,
        Asinh, Acosh, Atanh, Erf, Erfc, Atan2, CopySign, PowF, Fma, ClampF, FPowI, SinCos, IsFinite, IsInf, IsNaN,
        IsNormal,
    ],
}

int_unary! {
    /// The magnitude of a signed integer.
    AbsI "math.absi" AbsI;
    /// The number of zero bits above the highest one.
    CountLeadingZeros "math.ctlz" LeadingZeros;
    /// The number of zero bits below the lowest one.
    CountTrailingZeros "math.cttz" TrailingZeros;
    /// The number of one bits.
    CtPop "math.ctpop" CountOnes;
}

int_binary! {
    ["$lhs `,` $rhs attr-dict `:` type($result)"]
    /// Raises a signed integer to a power. A negative power of zero is undefined.
    IPowI "math.ipowi" PowI, (NoEffects) + ConditionallySpeculatable;
}

impl ConditionallySpeculatable for IPowI {
    fn can_speculate(&self, ir: &Ir) -> bool {
        fold::uniform_int(self.rhs(ir), ir).is_some_and(|power| power >= 0)
    }
}

float_unary! {
    /// The magnitude of a float.
    AbsF "math.absf" AbsF;
    /// Rounds up to a whole number.
    Ceil "math.ceil" Ceil;
    /// Rounds down to a whole number.
    Floor "math.floor" Floor;
    /// Rounds towards zero to a whole number.
    Trunc "math.trunc" Trunc;
    /// Rounds to the nearest whole number, halves away from zero.
    Round "math.round" Round;
    /// Rounds to the nearest whole number, halves to the even one.
    RoundEven "math.roundeven" RoundEven;
    /// The square root.
    Sqrt "math.sqrt" Sqrt;
    /// One over the square root.
    Rsqrt "math.rsqrt" Rsqrt;
    /// The cube root.
    Cbrt "math.cbrt" Libm(C::Cbrt);
    /// e to the power of the operand.
    Exp "math.exp" Libm(C::Exp);
    /// 2 to the power of the operand.
    Exp2 "math.exp2" Libm(C::Exp2);
    /// `exp(x) - 1`, accurate near zero.
    ExpM1 "math.expm1" Libm(C::ExpM1);
    /// The natural logarithm.
    Log "math.log" Libm(C::Log);
    /// The logarithm to base 2.
    Log2 "math.log2" Libm(C::Log2);
    /// The logarithm to base 10.
    Log10 "math.log10" Libm(C::Log10);
    /// `log(1 + x)`, accurate near zero.
    Log1p "math.log1p" Libm(C::Log1p);
    /// The sine.
    Sin "math.sin" Libm(C::Sin);
    /// The cosine.
    Cos "math.cos" Libm(C::Cos);
    /// The tangent.
    Tan "math.tan" Libm(C::Tan);
    /// The inverse sine.
    Asin "math.asin" Libm(C::Asin);
    /// The inverse cosine.
    Acos "math.acos" Libm(C::Acos);
    /// The inverse tangent.
    Atan "math.atan" Libm(C::Atan);
    /// The hyperbolic sine.
    Sinh "math.sinh" Libm(C::Sinh);
    /// The hyperbolic cosine.
    Cosh "math.cosh" Libm(C::Cosh);
    /// The hyperbolic tangent.
    Tanh "math.tanh" Libm(C::Tanh);
    /// The inverse hyperbolic sine.
    Asinh "math.asinh" Libm(C::Asinh);
    /// The inverse hyperbolic cosine.
    Acosh "math.acosh" Libm(C::Acosh);
    /// The inverse hyperbolic tangent.
    Atanh "math.atanh" Libm(C::Atanh);
    /// The error function.
    Erf "math.erf" Libm(C::Erf);
    /// `1 - erf(x)`, accurate for large `x`.
    Erfc "math.erfc" Libm(C::Erfc);
}

float_binary! {
    /// The angle of the point whose y is `lhs` and whose x is `rhs`.
    Atan2 "math.atan2" Libm(C::Atan2);
    /// The magnitude of `lhs` with the sign of `rhs`.
    CopySign "math.copysign" CopySign;
    /// Raises a float to a power.
    PowF "math.powf" Libm(C::Pow);
}

float_ops! {
    ["$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($result)", a, b, c]
    /// `a * b + c`, rounded once.
    Fma "math.fma" Fma;
}

float_ops! {
    ["$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($result)", value, min, max]
    /// The number between `min` and `max` that is nearest to `value`.
    ClampF "math.clampf" ClampF;
}

/// Raises a float to a signed integer power.
#[op("math.fpowi", traits(Pure), implements(Elementwise), verify = verify_fpowi, fold = fold::elementwise::<FPowI>,
     format = "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)")]
pub struct FPowI<T: FloatLike> {
    lhs: Operand<T>,
    rhs: Operand<IntLike>,
    result: Def<T>,
    #[default = FastMath::NONE]
    fastmath: Prop<FastMath>,
}

elementwise!(FPowI, PowFI, (lhs, rhs), (FastMath::NONE));

fn verify_fpowi(op: FPowI, ir: &Ir) -> Result<()> {
    let shape = |value: Value| bool_like(ir, value.ty(ir));
    ensure!(op, ir, shape(op.lhs(ir)) == shape(op.rhs(ir)), "needs operands of the same shape");
    Ok(())
}

/// The sine and the cosine.
#[op(
    "math.sincos",
    traits(Pure),
    implements(Elementwise),
    format = "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)"
)]
pub struct SinCos<T: FloatLike> {
    operand: Operand<T>,
    sin: Def<T>,
    cos: Def<T>,
    #[default = FastMath::NONE]
    fastmath: Prop<FastMath>,
}

impl Elementwise for SinCos {
    fn prim(&self, _: &Ir, result: usize) -> Prim {
        Prim::Libm([C::Sin, C::Cos][result])
    }
}

macro_rules! classifications {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt $prim:expr;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, traits(Pure), implements(Elementwise), fold = fold::elementwise::<$op>,
             format = "$operand attr-dict `:` type($operand)")]
        pub struct $op {
            operand: Operand<FloatLike>,
            #[ty = bool_like(operand)]
            result: Def<BoolLike>,
            #[default = FastMath::NONE]
            fastmath: Prop<FastMath>,
        }

        elementwise!($op, $prim, (operand), (FastMath::NONE));
    )*};
}

classifications! {
    /// Whether a float is neither infinite nor NaN.
    IsFinite "math.isfinite" IsFinite;
    /// Whether a float is infinite.
    IsInf "math.isinf" IsInf;
    /// Whether a float is NaN.
    IsNaN "math.isnan" IsNan;
    /// Whether a float is finite, and neither zero nor subnormal.
    IsNormal "math.isnormal" IsNormal;
}
