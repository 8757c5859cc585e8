//! The run-time library that compiled programs call.
