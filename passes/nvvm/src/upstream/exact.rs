//! Sends the float ops that have one right answer straight to LLVM's instructions.
//!
//! Upstream would make them library calls: that drops their fastmath flags, needs libdevice, and makes `math.sqrt`
//! on a GPU an approximation.

use melior::ir::operation::{OperationBuilder, OperationLike};
use melior::ir::{Attribute, Identifier, OperationRef, TypeLike, ValueLike};
use melior::{Context, Error, IrRewriter};

fn intrinsic(op: &str) -> Option<&'static str> {
    Some(match op {
        "arith.maxnumf" => "maxnum",
        "arith.minnumf" => "minnum",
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

pub fn lower(context: &Context, op: OperationRef) -> Result<(), Error> {
    let name = super::name(op);
    // Intrinsics are called by name, as the conversion to NVVM refuses their own ops.
    let (lowered, mut attributes) = match intrinsic(&name) {
        Some(intrinsic) => (
            "llvm.call_intrinsic",
            vec![
                ("intrin", format!("\"llvm.{intrinsic}\"")),
                ("operandSegmentSizes", format!("array<i32: {}, 0>", op.operand_count())),
                ("op_bundle_sizes", "array<i32>".into()),
            ],
        ),
        None if name == "arith.divf" => ("llvm.fdiv", Vec::new()),
        None => return Ok(()),
    };
    let ty = op.result(0)?.r#type();
    // LLVM has no vectors of several dimensions; upstream's own conversion unrolls those.
    if ty.is_vector() && ty.to_string().matches('x').count() != 1 {
        return Ok(());
    }
    attributes.push(("fastmathFlags", op.attribute("fastmath")?.to_string().replacen("#arith.", "#llvm.", 1)));
    let parse = |(name, text): (&str, String)| {
        Ok((Identifier::new(context, name), Attribute::parse(context, &text).ok_or(Error::AttributeParse(text))?))
    };
    let lowered = OperationBuilder::new(lowered, op.location())
        .add_operands(&op.operands().collect::<Vec<_>>())
        .add_results(&[ty])
        .add_attributes(&attributes.into_iter().map(parse).collect::<Result<Vec<_>, Error>>()?)
        .build()?;
    let rewriter = IrRewriter::from_op(op);
    let rewriter = rewriter.as_rewriter_base();
    rewriter.replace_op_with_operation(op, rewriter.insert(lowered));
    Ok(())
}
