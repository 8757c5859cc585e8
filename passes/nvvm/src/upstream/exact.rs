//! Sends the ops that have one right answer straight to LLVM's instructions.
//!
//! Upstream would make them library calls: that drops their fastmath flags, needs libdevice, and makes `math.sqrt`
//! on a GPU an approximation.

use melior::ir::operation::OperationLike;
use melior::ir::{Attribute, Identifier, OperationRef, TypeLike, ValueLike};
use melior::{Context, Error};

fn intrinsic(op: &str) -> Option<&'static str> {
    Some(match op {
        // Unlike `maxnum` and `minnum`, these order -0 below +0, as the interpreter does.
        "arith.maxnumf" => "maximumnum",
        "arith.minnumf" => "minimumnum",
        "math.absf" => "fabs",
        "math.ceil" => "ceil",
        "math.copysign" => "copysign",
        "math.floor" => "floor",
        "math.fma" => "fma",
        "math.round" => "round",
        "math.roundeven" => "roundeven",
        "math.sqrt" => "sqrt",
        "math.trunc" => "trunc",
        _ => return None,
    })
}

/// The mask of `llvm.is.fpclass`.
fn classes(op: &str) -> Option<u32> {
    Some(match op {
        "math.isnan" => 0b00_0000_0011,
        "math.isinf" => 0b10_0000_0100,
        "math.isfinite" => 0b01_1111_1000,
        "math.isnormal" => 0b01_0000_1000,
        _ => return None,
    })
}

pub fn lower(context: &Context, op: OperationRef) -> Result<(), Error> {
    let name = super::name(op);
    let flags =
        || op.attribute("fastmath").map(|flags| ("fastmathFlags", flags.to_string().replacen("#arith.", "#llvm.", 1)));
    let (lowered, attributes) = if let Some(intrinsic) = intrinsic(&name) {
        // Called by name, as the conversion to NVVM refuses the intrinsics' own ops.
        let operands = ("operandSegmentSizes", format!("array<i32: {}, 0>", op.operand_count()));
        let callee = ("intrin", format!("\"llvm.{intrinsic}\""));
        ("llvm.call_intrinsic", vec![callee, operands, ("op_bundle_sizes", "array<i32>".into()), flags()?])
    } else if let Some(mask) = classes(&name) {
        ("llvm.intr.is.fpclass", vec![("bit", format!("{mask} : i32"))])
    } else if name == "math.absi" && !op.result(0)?.r#type().to_string().contains("index") {
        ("llvm.intr.abs", vec![("is_int_min_poison", "false".into())])
    } else if name == "arith.divf" {
        ("llvm.fdiv", vec![flags()?])
    } else {
        return Ok(());
    };
    let ty = op.result(0)?.r#type();
    // LLVM has no vectors of several dimensions; upstream's own conversion unrolls those.
    if ty.is_vector() && ty.to_string().matches('x').count() != 1 {
        return Ok(());
    }
    let parse = |(name, text): (&str, String)| {
        Ok((Identifier::new(context, name), Attribute::parse(context, &text).ok_or(Error::AttributeParse(text))?))
    };
    super::replace(op, lowered, &attributes.into_iter().map(parse).collect::<Result<Vec<_>, Error>>()?)
}
