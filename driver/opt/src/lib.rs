//! The opt command, as a library that takes a registry.
