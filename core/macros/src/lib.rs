//! The macros that declare ops and passes.
