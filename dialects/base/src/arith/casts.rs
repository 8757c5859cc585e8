//! Conversions between types.

use super::{Elementwise, FastMath, Overflow, RoundingMode, fold};
use crate::{check, ensure};
use std::cmp::Ordering;
use terrace_core::prelude::*;
use terrace_vm::{Prim, Rounding};

constraint! {
    IndexCastable = "a signless integer or index, or a vector, tensor or memref of them",
        |ty, ir| IntOrIndex::accepts(inner(ty, ir), ir);
    Bitcastable = "a signless integer or float, or a vector, tensor or memref of them",
        |ty, ir| inner(ty, ir).is_signless_int(ir) || inner(ty, ir).is_float(ir);
}

fn inner(ty: Type, ir: &Ir) -> Type {
    ty.element(ir).unwrap_or(ty)
}

/// The element types of the first operand and the result, once it is clear that their shapes agree.
fn elements(op: Op, ir: &Ir) -> Result<(Type, Type)> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    let (from_element, to_element) = (inner(from, ir), inner(to, ir));
    let memrefs = AnyMemRef::accepts(from, ir) && AnyMemRef::accepts(to, ir);
    let alike = from.with_element(ir, to_element) == to || memrefs && check::compatible_shapes(ir, from, to);
    ensure!(op, ir, alike, "cannot change the shape: {} to {}", from.show(ir), to.show(ir));
    Ok((from_element, to_element))
}

fn keeps_shape(op: Op, ir: &Ir) -> Result<()> {
    elements(op, ir).map(drop)
}

fn changes_width(op: Op, ir: &Ir, expected: Ordering, relation: &str) -> Result<()> {
    let (from, to) = elements(op, ir)?;
    let holds = to.bit_width(ir).cmp(&from.bit_width(ir)) == expected;
    ensure!(op, ir, holds, "needs a result type {relation} {}, but has {}", from.show(ir), to.show(ir));
    Ok(())
}

fn widens(op: Op, ir: &Ir) -> Result<()> {
    changes_width(op, ir, Ordering::Greater, "wider than")
}

fn narrows(op: Op, ir: &Ir) -> Result<()> {
    changes_width(op, ir, Ordering::Less, "narrower than")
}

fn keeps_width(op: Op, ir: &Ir) -> Result<()> {
    changes_width(op, ir, Ordering::Equal, "as wide as")
}

fn involves_index(op: Op, ir: &Ir) -> Result<()> {
    let (from, to) = elements(op, ir)?;
    ensure!(op, ir, (from == Type::INDEX) != (to == Type::INDEX), "must cast between index and an integer type");
    Ok(())
}

/// Gives a cast its meaning, and an `emit` that passes `defaults` to `build`.
macro_rules! converts {
    ($op:ident, $prim:expr $(, $default:expr)*) => {
        impl Elementwise for $op {
            fn prim(&self, ir: &Ir, _: usize) -> Prim {
                let prim: fn($op, &Ir) -> Prim = $prim;
                prim(*self, ir)
            }
        }

        impl $op {
            /// Inserts the cast without flags and returns its result, or else what it folds to.
            pub fn emit(rw: &mut Rewriter, input: Value, to: Type) -> Value {
                let op = $op::build(rw, input, to $(, $default)*);
                rw.folded(op)
            }
        }
    };
}

macro_rules! casts {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt $prim:ident, $from:ident -> $to:ident, $verify:ident;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, traits(Pure), implements(Elementwise), verify = $verify, fold = fold::elementwise::<$op>,
             format = "$input attr-dict `:` type($input) `to` type($result)")]
        pub struct $op { input: Operand<$from>, result: Def<$to> }

        converts!($op, |_, _| Prim::$prim);
    )*};
}

casts! {
    /// Widens an integer, copying its sign.
    ExtSI "arith.extsi" CastS, FixedIntLike -> FixedIntLike, widens;
    /// Widens an integer, filling with zeros.
    ExtUI "arith.extui" CastU, FixedIntLike -> FixedIntLike, widens;
    /// The float nearest to a signed integer.
    SIToFP "arith.sitofp" SToF, FixedIntLike -> FloatLike, keeps_shape;
    /// The float nearest to an unsigned integer.
    UIToFP "arith.uitofp" UToF, FixedIntLike -> FloatLike, keeps_shape;
    /// Rounds a float towards zero, to a signed integer. The result is poison if it does not fit.
    FPToSI "arith.fptosi" FToS, FloatLike -> FixedIntLike, keeps_shape;
    /// Rounds a float towards zero, to an unsigned integer. The result is poison if it does not fit.
    FPToUI "arith.fptoui" FToU, FloatLike -> FixedIntLike, keeps_shape;
    /// Converts between `index` and an integer type, copying the sign when it widens.
    IndexCast "arith.index_cast" CastS, IndexCastable -> IndexCastable, involves_index;
    /// Converts between `index` and an integer type, filling with zeros when it widens.
    IndexCastUI "arith.index_castui" CastU, IndexCastable -> IndexCastable, involves_index;
    /// Reads the same bits as another type.
    Bitcast "arith.bitcast" CastU, Bitcastable -> Bitcastable, keeps_width;
}

/// Drops the upper bits of an integer.
#[op("arith.trunci", traits(Pure), implements(Elementwise), verify = narrows, fold = fold::elementwise::<TruncI>,
     format = "$input (`overflow` `` $overflow^)? attr-dict `:` type($input) `to` type($result)")]
pub struct TruncI {
    input: Operand<FixedIntLike>,
    result: Def<FixedIntLike>,
    #[name = "overflowFlags"]
    #[default = Overflow::NONE]
    overflow: Prop<Overflow>,
}

converts!(TruncI, |_, _| Prim::CastU, Overflow::NONE);

/// Widens a float.
#[op("arith.extf", traits(Pure), implements(Elementwise), verify = widens, fold = fold::elementwise::<ExtF>,
     format = "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)")]
pub struct ExtF {
    input: Operand<FloatLike>,
    result: Def<FloatLike>,
    fastmath: OptProp<FastMath>,
}

converts!(ExtF, |_, _| Prim::CastF(Rounding::NearestEven), None);

/// Rounds a float to a narrower type, by default to the nearest even.
#[op("arith.truncf", traits(Pure), implements(Elementwise), verify = narrows, fold = fold::elementwise::<TruncF>,
     format = "$input ($rounding^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)")]
pub struct TruncF {
    input: Operand<FloatLike>,
    result: Def<FloatLike>,
    #[name = "roundingmode"]
    rounding: OptProp<RoundingMode>,
    fastmath: OptProp<FastMath>,
}

converts!(TruncF, |op, ir| Prim::CastF(op.rounding(ir).map_or(Rounding::NearestEven, Into::into)), None, None);

/// Widens a float and multiplies it by a power-of-two scale.
#[op("arith.scaling_extf", traits(Pure), verify = widens,
     format = "$input `,` $scale (`fastmath` `` $fastmath^)? attr-dict \
               `:` type($input) `,` type($scale) `to` type($result)")]
pub struct ScalingExtF {
    input: Operand<FloatLike>,
    scale: Operand<FloatLike>,
    result: Def<FloatLike>,
    fastmath: OptProp<FastMath>,
}

/// Divides a float by a power-of-two scale and rounds it to a narrower type.
#[op("arith.scaling_truncf", traits(Pure), verify = narrows,
     format = "$input `,` $scale ($rounding^)? (`fastmath` `` $fastmath^)? attr-dict \
               `:` type($input) `,` type($scale) `to` type($result)")]
pub struct ScalingTruncF {
    input: Operand<FloatLike>,
    scale: Operand<FloatLike>,
    result: Def<FloatLike>,
    #[name = "roundingmode"]
    rounding: OptProp<RoundingMode>,
    fastmath: OptProp<FastMath>,
}
