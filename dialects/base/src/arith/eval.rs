//! What the ops of this dialect mean when run, where being `Elementwise` or a constant does not say.

use super::{ScalingExtF, ScalingTruncF};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Prim, Rounding, Scalar, Slot};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<ScalingExtF>(|op, t| scale(*op, t, Prim::MulF, t.slot(op.result(t.ir)).ty, None));
    registry.define::<ScalingTruncF>(|op, t| {
        let rounding = op.rounding(t.ir).map(Rounding::from);
        scale(*op, t, Prim::DivF, t.slot(op.input(t.ir)).ty, rounding)
    });
}

/// Applies the scale, rounded to a power of two, in the type `working`.
fn scale(op: Op, t: &mut Translator, apply: Prim, working: Scalar, rounding: Option<Rounding>) -> Result<()> {
    let convert = |t: &mut Translator, from: Slot, to: Scalar| {
        let converted = t.code.slot(to);
        t.code.prim(Prim::CastF(Rounding::NearestEven), converted, &[from]);
        converted
    };
    let [inputs, scales] = [0, 1].map(|position| t.elements(op.operand(t.ir, position)));
    for ((result, input), scale) in t.elements(op.result(t.ir, 0)).into_iter().zip(inputs).zip(scales) {
        let (scale, power) = (convert(t, scale, Scalar::F32), t.code.slot(Scalar::F32));
        t.code.pure(power.reg, [scale.reg], |[bits]| Ok(power_of_two(bits as u32).to_bits().into()));
        let operands = [convert(t, input, working), convert(t, power, working)];
        let scaled = t.code.compute(apply, &operands);
        t.code.prim(Prim::CastF(rounding.unwrap_or(Rounding::NearestEven)), result, &[scaled]);
    }
    Ok(())
}

/// The value of `f8E8M0FNU` that has the exponent of this `f32`.
fn power_of_two(bits: u32) -> f32 {
    match bits >> 23 & 0xff {
        0 => f32::MIN_POSITIVE / 2.0,
        0xff => f32::NAN,
        exponent => f32::from_bits(exponent << 23),
    }
}
