//! Kernel outlining and host-side data movement.
