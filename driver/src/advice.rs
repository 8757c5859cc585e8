//! What to tell someone whose file has ops of an upstream dialect that terrace lacks.

use terrace_core::Registry;

macro_rules! lower_with {
    ($flags:literal) => {
        concat!("terrace does not have this op; lower it first with 'mlir-opt ", $flags, "'")
    };
}

const BUFFERIZE: &str = lower_with!(
    "--one-shot-bufferize=\"bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map\" \
     --convert-linalg-to-affine-loops"
);

pub fn register(registry: &mut Registry) {
    for dialect in ["linalg", "tensor"] {
        registry.advise(dialect, BUFFERIZE);
    }
    registry.advise("bufferization", lower_with!("--one-shot-bufferize --convert-bufferization-to-memref"));
    registry.advise("tosa", lower_with!("--tosa-to-linalg-pipeline --tosa-to-arith --tosa-to-tensor"));
    registry.advise("sparse_tensor", lower_with!("--sparsification-and-bufferization"));
    registry.advise("shape", lower_with!("--convert-shape-to-std"));
}
