//! The parts of the func dialect's syntax that formats cannot express.

use super::Func;
use super::signature::{self, Fields};
use terrace_core::prelude::*;

const FIELDS: Fields = Fields { ty: Func::FUNCTION_TYPE, arg_attrs: Func::ARG_ATTRS, res_attrs: Func::RES_ATTRS };

pub(super) fn parse_func(p: &mut Parser) -> Result<()> {
    if let Some(visibility) = ["public", "private", "nested"].into_iter().find(|word| p.eat(word)) {
        p.set_prop(Func::SYM_VISIBILITY, Attr::string(p, visibility));
    }
    p.field(Func::SYM_NAME)?;
    let args = signature::parse(p, FIELDS)?;
    p.attr_dict_with_keyword()?;
    if p.at("{") { signature::parse_body(p, args) } else { Ok(()) }
}

pub(super) fn print_func(op: Func, p: &mut Printer) {
    if let Some(visibility) = op.sym_visibility(p.ir()) {
        write!(p, " {visibility}");
    }
    p.text(" ");
    p.field(op, Func::SYM_NAME);
    signature::print(p, *op, FIELDS);
    p.attr_dict_with_keyword(
        op,
        &[Func::SYM_NAME, Func::SYM_VISIBILITY, FIELDS.ty, FIELDS.arg_attrs, FIELDS.res_attrs],
    );
    if let Some(body) = op.callable_region(p) {
        p.text(" ");
        p.region(body);
    }
}

/// The type of a callee, which gives those of the arguments and the results.
pub(super) const CALLEE_TYPE: Directive = Directive {
    parse: |p, fields| {
        let FunctionType { inputs, results } = p.function_type()?;
        p.add_types(fields[0], [Type::function(p, &inputs, &results)]);
        p.add_types(fields[1], inputs);
        p.add_types(fields[2], results);
        Ok(())
    },
    print: |p, op, _| p.ty(op.operand(p, 0).ty(p)),
};
