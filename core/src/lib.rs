//! The IR, its text, and the machinery that checks and rewrites it. No dialect is named here.
//!
//! One [`Ir`] owns everything. [`Op`], [`Block`], [`Region`], [`Value`], [`Type`] and [`Attr`] are `Copy` handles whose
//! methods take the `Ir`. A dialect declares its ops with [`op`] and lists them with [`dialect!`].
//!
//! ```
//! use terrace_core::prelude::*;
//!
//! /// Holds a program.
//! #[op("demo.unit", traits(TopLevel, NoTerminator, SingleBlock), format = "$body attr-dict")]
//! pub struct Unit { body: Region }
//!
//! /// Picks `on_true` when `cond` is 1, and `on_false` otherwise.
//! #[op("demo.select", traits(Pure), fold = fold_select,
//!      format = "$cond `,` $on_true `,` $on_false attr-dict `:` type($result)")]
//! pub struct Select<T> { cond: Operand<I1>, on_true: Operand<T>, on_false: Operand<T>, result: Def<T> }
//!
//! fn fold_select(op: Select, ir: &Ir) -> Option<Folded> {
//!     (op.on_true(ir) == op.on_false(ir)).then(|| op.on_true(ir).into())
//! }
//!
//! dialect! { name: "demo", doc: "A small example.", ops: [Unit, Select] }
//!
//! let mut registry = Registry::new();
//! registry.add(&DIALECT);
//! let mut ir = Ir::new(&registry);
//! let rw = &mut Rewriter::new(&mut ir);
//! let unit = Unit::build(rw);
//! let block = rw.start_block(unit.body(rw), &[Type::I1, Type::F32]);
//! let (cond, x) = (block.arg(rw, 0), block.arg(rw, 1));
//! let select = Select::build(rw, cond, x, x);
//! assert_eq!(select.result(rw).ty(rw), Type::F32);
//! assert_eq!(select.fold(rw), Some(Folded::Value(x)));
//! ```

pub mod affine;
mod attrs;
pub mod decl;
mod diagnostic;
mod dominance;
mod effects;
pub mod exec;
mod interfaces;
mod intern;
mod ir;
mod layout;
mod location;
pub mod pass;
mod registry;
pub mod rewrite;
mod rewriter;
mod symbols;
pub mod text;
mod types;
mod verify;

pub use prelude::*;

/// What a dialect or a pass needs.
pub mod prelude {
    pub use crate::affine::{AffineExpr, AffineKind, AffineMap, AffineOp, IntegerSet};
    pub use crate::attrs::*;
    pub use crate::decl::constraint::*;
    pub use crate::decl::property::*;
    pub use crate::decl::{Directive, EnumDef, EnumStyle, Field, OpDef, OpType, Parametric, Traits};
    pub use crate::diagnostic::*;
    pub use crate::dominance::Dominance;
    pub use crate::effects::*;
    pub use crate::interfaces::*;
    pub use crate::ir::*;
    pub use crate::layout::*;
    pub use crate::location::*;
    pub use crate::pass::{Analysis, Observer, Pass, PassCx, Pipeline, Run};
    pub use crate::registry::*;
    pub use crate::rewrite::{Conversion, Greedy};
    pub use crate::rewriter::*;
    pub use crate::symbols::*;
    pub use crate::text::{
        Argument, BlockRef, Brace, ParseOptions, Parser, PrintOptions, Printer, RegionStyle, ValueRef,
    };
    pub use crate::types::*;
    pub use crate::verify::verify;
    pub use crate::{dialect, enum_attr, flags_attr, grammar, implement};
    pub use terrace_macros::{op, pass};
}
