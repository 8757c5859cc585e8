//! The func dialect.

mod eval;
pub mod signature;
mod syntax;

use crate::{check, ensure};
use signature::DictArray;
use syntax::CALLEE_TYPE;
use terrace_core::prelude::*;

dialect! {
    name: "func",
    doc: "Functions and calls.",
    ops: [Func, Return, Call, CallIndirect, Constant],
    setup: eval::setup,
}

/// An op that may not stand in every place where its function is called.
pub trait ConditionallyInlinable {
    fn can_inline_at(&self, _ir: &Ir, _call: Op) -> bool {
        true
    }

    /// Adapts an op that inlining has moved or given other operands, and tells whether it is now valid.
    fn settle(&self, _ir: &mut Ir) -> bool {
        true
    }
}

/// A function or, without a body, the declaration of one.
#[op("func.func", traits(IsolatedFromAbove, AffineScope, AllocationScope, Symbol), implements(Callable),
     default_dialect = "func", verify = verify_func, parse = syntax::parse_func, print = syntax::print_func)]
pub struct Func {
    sym_name: Prop<SymbolName>,
    function_type: Prop<FunctionTypeAttr>,
    sym_visibility: OptProp<StrAttr>,
    arg_attrs: OptProp<DictArray>,
    res_attrs: OptProp<DictArray>,
    no_inline: Flag,
    body: Region,
}

impl Func {
    /// Inserts a public function. `body` gets its arguments and gives the values to return.
    pub fn with_body(
        rw: &mut Rewriter,
        name: &str,
        inputs: &[Type],
        body: impl FnOnce(&mut Rewriter, &[Value]) -> Vec<Value>,
    ) -> Func {
        let func = Func::build(rw, name, Type::function(rw, inputs, &[]), None, None, None, false);
        let returned = rw.fill(func.body(rw), inputs, |rw, args| {
            let returned = body(rw, args);
            Return::build(rw, &returned);
            returned
        });
        let ty = Type::function(rw, inputs, &rw.types_of(&returned));
        func.set_function_type(rw, ty);
        func
    }

    /// Inserts the declaration of a function that is defined elsewhere.
    pub fn declare(rw: &mut Rewriter, name: &str, inputs: &[Type], results: &[Type]) -> Func {
        Func::build(rw, name, Type::function(rw, inputs, results), Some("private"), None, None, false)
    }
}

impl Callable for Func {
    fn callable_region(&self, ir: &Ir) -> Option<Region> {
        Some(self.body(ir)).filter(|body| !body.is_empty(ir))
    }

    fn signature<'a>(&self, ir: &'a Ir) -> &'a FunctionType {
        signature::of(self.function_type(ir), ir)
    }
}

fn verify_func(op: Func, ir: &Ir) -> Result<()> {
    let signature = op.signature(ir);
    signature::verify::<Return>(*op, ir, signature, op.arg_attrs(ir), op.res_attrs(ir))?;
    match op.callable_region(ir) {
        Some(body) => check::entry(*op, ir, body, &signature.inputs).map(drop),
        None if op.is_public(ir) => Err(op.error(ir, "has no body, so it cannot be public")),
        None => Ok(()),
    }
}

/// Ends a function with these results.
#[op("func.return", traits(Pure, ReturnLike), parent(Func), format = "attr-dict ($values^ `:` type($values))?")]
pub struct Return {
    values: Operands,
}

/// Calls a function by name.
#[op(
    "func.call",
    implements(CallLike, SymbolUser),
    format = "$callee `(` $args `)` attr-dict `:` functional-type($args, $outputs)"
)]
pub struct Call {
    callee: Prop<SymbolRef>,
    args: Operands,
    outputs: Defs,
    arg_attrs: OptProp<DictArray>,
    res_attrs: OptProp<DictArray>,
    no_inline: Flag,
}

impl Call {
    /// Inserts a call of `callee`.
    pub fn to(rw: &mut Rewriter, callee: Func, args: &[Value]) -> Call {
        let (name, results) = (callee.sym_name(rw).to_owned(), callee.signature(rw).results.clone());
        Call::build(rw, &name, args, &results, None, None, false)
    }
}

impl CallLike for Call {
    fn callee_symbol(&self, ir: &Ir) -> Option<Attr> {
        self.prop(ir, Call::CALLEE)
    }

    fn call_arguments<'a>(&self, ir: &'a Ir) -> &'a [Value] {
        self.args(ir)
    }
}

impl SymbolUser for Call {
    fn verify_symbols(&self, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
        let callee: Func = check::symbol(**self, ir, symbols, Call::CALLEE)?;
        verify_call(**self, ir, self.args(ir), callee.signature(ir))
    }
}

fn verify_call(op: Op, ir: &Ir, args: &[Value], callee: &FunctionType) -> Result<()> {
    check::types(op, ir, "arguments", args, &callee.inputs)?;
    check::types(op, ir, "results", op.results(ir), &callee.results)
}

constraint! {
    AnyFunction = "a function", |ty, ir| ty.as_function(ir).is_some();
}

/// Calls a function value.
#[op("func.call_indirect", implements(CallLike), verify = verify_call_indirect, patterns(call_directly),
     format = "$callee `(` $args `)` attr-dict `:` custom<CALLEE_TYPE>(type($callee), type($args), type($outputs))")]
pub struct CallIndirect {
    callee: Operand<AnyFunction>,
    args: Operands,
    outputs: Defs,
    arg_attrs: OptProp<DictArray>,
    res_attrs: OptProp<DictArray>,
}

impl CallLike for CallIndirect {
    fn callee_symbol(&self, _: &Ir) -> Option<Attr> {
        None
    }

    fn call_arguments<'a>(&self, ir: &'a Ir) -> &'a [Value] {
        &self.operands(ir)[1..]
    }
}

fn verify_call_indirect(op: CallIndirect, ir: &Ir) -> Result<()> {
    verify_call(*op, ir, op.args(ir), signature::of(op.callee(ir).ty(ir), ir))
}

fn call_directly(op: CallIndirect, ir: &Ir) -> Option<Edit> {
    let name = op.callee(ir).defined_by::<Constant>(ir)?.value(ir).to_owned();
    let (args, results) = (op.args(ir).to_vec(), op.result_types(ir));
    edit(move |rw| {
        let call = Call::build(rw, &name, &args, &results, None, None, false);
        rw.replace_with(op, call);
    })
}

/// A function as a value.
#[op(
    "func.constant",
    traits(Pure),
    implements(SymbolUser),
    result_name = "f",
    format = "attr-dict $value `:` type($result)"
)]
pub struct Constant {
    value: Prop<SymbolRef>,
    result: Def<AnyFunction>,
}

impl SymbolUser for Constant {
    fn verify_symbols(&self, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
        let ty = check::symbol::<Func>(**self, ir, symbols, Constant::VALUE)?.function_type(ir);
        ensure!(self, ir, self.result(ir).ty(ir) == ty, "needs the type of its function, {}", ty.show(ir));
        Ok(())
    }
}
