//! Compiles affine loop nests to tiled GPU programs, and runs them.
