//! The builtin, func, arith, math, memref, scf, cf, ub and vector dialects.
