//! The reference interpreter and the GPU simulator.
