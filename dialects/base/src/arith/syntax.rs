//! The parts of the arith dialect's syntax that formats cannot express.

use terrace_core::prelude::*;

/// The type of the result, after that of the condition unless it is `i1`.
pub(super) const SELECT_TYPES: Directive = Directive {
    parse: |p, fields| {
        let first = p.ty()?;
        let (condition, result) = if p.eat(",") { (first, p.ty()?) } else { (Type::I1, first) };
        p.add_types(fields[0], [condition]);
        p.add_types(fields[1], [result]);
        Ok(())
    },
    print: |p, op, _| {
        let types = [op.operand(p, 0).ty(p), op.result(p, 0).ty(p)];
        p.types(types.strip_prefix(&[Type::I1]).unwrap_or(&types));
    },
};
