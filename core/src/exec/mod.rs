//! What ops mean when they are run, by the `interp` interpreter and the `sim` simulator.
//!
//! Each function is translated once into code for the register machine of [`vm`]. A dialect says how its ops translate
//! in its `setup` function, with [`Registry::define`]. A pure scalar op takes a line:
//!
//! ```
//! use terrace_core::prelude::*;
//!
//! /// Halves a float.
//! #[op("demo.halve", traits(Pure), format = "$operand attr-dict `:` type($result)")]
//! pub struct Halve<T> { operand: Operand<T>, result: Def<T> }
//!
//! fn setup(registry: &mut Registry) {
//!     registry.define::<Halve>(|op, t| t.elementwise(*op, |ty, [x]| ty.from_f64(ty.to_f64(x) / 2.0)));
//! }
//!
//! dialect! { name: "demo", doc: "A small example.", ops: [Halve], setup: setup }
//! ```
//!
//! Three kinds of op need no definition: those that implement [`Elementwise`], `ConstantLike` ops that fold to a number
//! or to dense elements, and `ReturnLike` terminators. A dialect's type runs as the built-in type that
//! [`Registry::represent`] gives for it.

mod control;
mod layout;
mod translator;
mod values;

use std::sync::Arc;

pub use layout::{Layout, Shape, scalar_of};
pub use terrace_vm as vm;
pub use translator::{Executable, Translator};
pub use values::constant_elements;

use crate::{Ir, Op, OpType, Parametric, Registry, Result, Type};

/// An op that computes each element of its results from the same element of its operands.
pub trait Elementwise {
    /// The function that gives the result at this position.
    fn prim(&self, ir: &Ir, result: usize) -> vm::Prim;
}

type Translate = dyn Fn(Op, &mut Translator) -> Result<()> + Send + Sync;

struct Meaning(Arc<Translate>);

/// Gives the type that a dialect's type runs as.
pub type Representation = fn(&Ir, Type) -> Type;

impl Registry {
    /// Says what an op means, by a function that emits its code. The op's operands, its results and the arguments of
    /// its regions already have registers.
    ///
    /// For a symbol, the function emits the routine that [`Translator::routine`] asked for.
    pub fn define<O: OpType>(&mut self, translate: fn(O, &mut Translator) -> Result<()>) -> &mut Self {
        self.attach::<O, _>(Meaning(Arc::new(move |op, t| translate(O::from_op(op), t))));
        self
    }

    /// Says how the values of a dialect's type are held when a program runs.
    pub fn represent(&mut self, ty: &'static Parametric, representation: Representation) -> &mut Self {
        self.representations.push((ty, representation));
        self
    }
}
