//! The affine dialect.
