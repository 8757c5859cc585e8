//! The builtin dialect.

mod eval;

use crate::check;
use terrace_core::prelude::*;

dialect! {
    name: "builtin",
    doc: "The ops that hold a program together.",
    ops: [Module, UnrealizedConversionCast],
    setup: eval::setup,
}

/// Holds functions, globals and other modules.
#[op("builtin.module", default_dialect = "builtin", verify = verify_module,
     traits(TopLevel, IsolatedFromAbove, AffineScope, SymbolTable, Symbol, SingleBlock, NoTerminator, GraphRegions),
     format = "($sym_name^)? attr-dict-with-keyword $body")]
pub struct Module {
    sym_name: OptProp<SymbolName>,
    sym_visibility: OptProp<StrAttr>,
    body: Region,
}

impl Module {
    /// A module without a name, with an empty block.
    pub fn empty(rw: &mut Rewriter) -> Module {
        let module = Module::build(rw, None, None);
        module.body(rw).add_block(rw, &[]);
        module
    }
}

fn verify_module(op: Module, ir: &Ir) -> Result<()> {
    check::entry(*op, ir, op.body(ir), &[])?;
    match op.attr_dict(ir).and_then(|dict| dict.entries(ir).find(|(name, _)| !name.contains('.'))) {
        Some((name, _)) => Err(op.error(ir, format_args!("needs a dialect prefix on its attribute '{name}'"))),
        None => Ok(()),
    }
}

/// Stands for a conversion between types until a later pass supplies it.
#[op(
    "builtin.unrealized_conversion_cast",
    traits(Pure),
    patterns(cancel_casts),
    format = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict"
)]
pub struct UnrealizedConversionCast {
    inputs: Operands,
    outputs: Defs,
}

/// A cast to the same types, or one that undoes the cast before it, is no cast.
fn cancel_casts(op: UnrealizedConversionCast, ir: &Ir) -> Option<Edit> {
    let inputs = op.inputs(ir);
    let earlier = inputs.first()?.defined_by::<UnrealizedConversionCast>(ir).filter(|cast| cast.outputs(ir) == inputs);
    let mut candidates = [inputs].into_iter().chain(earlier.map(|cast| cast.inputs(ir)));
    let values = candidates.find(|&values| ir.types_of(values) == op.result_types(ir) && values != op.outputs(ir))?;
    let values = values.to_vec();
    edit(move |rw| rw.replace(op, &values))
}
