//! What the ops of this dialect mean when run.

use super::UnrealizedConversionCast;
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<UnrealizedConversionCast>(|op, t| {
        let (inputs, outputs) = (op.inputs(t.ir), op.outputs(t.ir));
        if !inputs.iter().map(|&input| t.layout(input)).eq(outputs.iter().map(|&output| t.layout(output))) {
            return Err(t.unsupported("its operands and results are not held alike"));
        }
        t.forward(outputs, inputs);
        Ok(())
    });
}
