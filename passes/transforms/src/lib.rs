//! General passes, written against interfaces.
