//! The hand-over to upstream MLIR: PTX for kernels, LLVM for the host.
