//! Polyhedral scheduling, GPU mapping and memory promotion.
