//! The IR, its text, interfaces, rewriter and pass manager.
