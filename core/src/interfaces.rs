//! The interfaces that general passes ask for. Any other dyn-compatible trait can be an interface in the same way.

use crate::{Attr, Field, FunctionType, Ir, Region, Value};

/// An op that runs a region repeatedly. What does not depend on the loop may move in front of the op.
pub trait LoopLike {
    /// The regions that repeat.
    fn loop_regions(&self, ir: &Ir) -> Vec<Region>;

    fn induction_vars(&self, _ir: &Ir) -> Vec<Value> {
        Vec::new()
    }
}

/// A terminator with successors.
pub trait Branch {
    /// The operand field that holds the arguments for the successor at `index`, if it has one to itself.
    fn successor_field(&self, ir: &Ir, index: usize) -> Option<Field>;

    /// The values that become the arguments of the successor at `index`.
    fn successor_operands<'a>(&self, ir: &'a Ir, index: usize) -> &'a [Value];
}

/// An op that calls a function.
pub trait CallLike {
    /// A symbol reference, or `None` for an indirect call.
    fn callee_symbol(&self, ir: &Ir) -> Option<Attr>;

    fn call_arguments<'a>(&self, ir: &'a Ir) -> &'a [Value];
}

/// An op that can be called.
pub trait Callable {
    /// The body, or `None` for a declaration.
    fn callable_region(&self, ir: &Ir) -> Option<Region>;

    fn signature<'a>(&self, ir: &'a Ir) -> &'a FunctionType;
}

/// An op whose first result names memory that belongs to one of its operands.
pub trait ViewLike {
    fn view_source(&self, ir: &Ir) -> Value;
}

/// An op that refers to symbols, and checks them once the whole module has its structure verified.
pub trait SymbolUser {
    fn verify_symbols(&self, ir: &Ir, symbols: &mut crate::SymbolTables) -> crate::Result<()>;
}

impl Value {
    /// The value at the start of the chain of views that leads to this one.
    pub fn view_root(self, ir: &Ir) -> Value {
        let source = |value: &Value| {
            let view = value.def_op(ir).filter(|_| value.position(ir) == 0)?.interface::<dyn ViewLike>(ir)?;
            Some(view.view_source(ir))
        };
        std::iter::successors(Some(self), source).last().unwrap_or(self)
    }
}
