//! Sends the float ops that have one right answer straight to LLVM's instructions.
//!
//! Upstream would make them library calls: that drops their fastmath flags, needs libdevice, and makes `math.sqrt`
//! on a GPU an approximation.

use melior::IrRewriter;
use melior::ir::operation::{OperationBuilder, OperationLike};
use melior::ir::{Attribute, Identifier, OperationRef, TypeLike, ValueLike};

fn llvm_name(op: &str) -> Option<&'static str> {
    Some(match op {
        "arith.divf" => "llvm.fdiv",
        "arith.maxnumf" => "llvm.intr.maxnum",
        "arith.minnumf" => "llvm.intr.minnum",
        "math.absf" => "llvm.intr.fabs",
        "math.ceil" => "llvm.intr.ceil",
        "math.copysign" => "llvm.intr.copysign",
        "math.floor" => "llvm.intr.floor",
        "math.fma" => "llvm.intr.fma",
        "math.round" => "llvm.intr.round",
        "math.roundeven" => "llvm.intr.roundeven",
        "math.sqrt" => "llvm.intr.sqrt",
        "math.trunc" => "llvm.intr.trunc",
        _ => return None,
    })
}

pub fn lower(context: &melior::Context, op: OperationRef) -> Result<(), melior::Error> {
    let Some(name) = llvm_name(&super::name(op)) else { return Ok(()) };
    let ty = op.result(0)?.r#type();
    // LLVM has no vectors of several dimensions; upstream's own conversion unrolls those.
    if ty.is_vector() && ty.to_string().matches('x').count() > 1 {
        return Ok(());
    }
    let flags = op.attribute("fastmath")?.to_string().replacen("#arith.", "#llvm.", 1);
    let flags = Attribute::parse(context, &flags).ok_or(melior::Error::AttributeParse(flags))?;
    let lowered = OperationBuilder::new(name, op.location())
        .add_operands(&op.operands().collect::<Vec<_>>())
        .add_results(&[ty])
        .add_attributes(&[(Identifier::new(context, "fastmathFlags"), flags)])
        .build()?;
    let rewriter = IrRewriter::from_op(op);
    let rewriter = rewriter.as_rewriter_base();
    rewriter.replace_op_with_operation(op, rewriter.insert(lowered));
    Ok(())
}
