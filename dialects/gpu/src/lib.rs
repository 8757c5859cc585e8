//! The gpu dialect.
