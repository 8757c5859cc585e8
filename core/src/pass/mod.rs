//! Passes, and what runs them.

mod options;
mod pipeline;

pub use options::{OptionValue, choose};
pub use pipeline::{Observer, Pipeline};

use crate::{Diagnostic, Ir, Loc, Op, OpDef, Result, Rewriter};
use rustc_hash::FxHashMap;
use std::any::{Any, TypeId};
use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

pub struct OptionDef {
    pub name: &'static str,
    pub doc: &'static str,
}

pub struct PassDef {
    pub name: &'static str,
    pub doc: &'static str,
    /// The only op that the pass runs on, if there is one.
    pub anchor: Option<fn() -> &'static OpDef>,
    pub options: &'static [OptionDef],
    /// Makes the pass with its default options.
    pub create: fn() -> Box<dyn Pass>,
}

/// What the `pass` macro implements.
pub trait Declared: 'static {
    /// The type of op that the pass runs on.
    type On;

    fn def() -> &'static PassDef;

    fn wrap(op: Op) -> Self::On;

    fn option_values(&mut self) -> Vec<&mut dyn OptionValue>;

    fn option_texts(&self) -> Vec<String>;
}

/// What the author of a pass implements.
pub trait Run: Declared {
    /// Transforms what is inside `op`.
    fn run(&self, op: Self::On, cx: &mut PassCx) -> Result<()>;
}

/// Any pass, with its options set.
pub trait Pass {
    fn definition(&self) -> &'static PassDef;

    /// The value of each option, in the order of [`PassDef::options`].
    fn options(&self) -> Vec<String>;

    fn set_option(&mut self, name: &str, text: &str) -> Result<()>;

    fn run_on(&self, op: Op, cx: &mut PassCx) -> Result<()>;
}

impl<P: Run> Pass for P {
    fn definition(&self) -> &'static PassDef {
        P::def()
    }

    fn options(&self) -> Vec<String> {
        self.option_texts()
    }

    fn set_option(&mut self, name: &str, text: &str) -> Result<()> {
        let PassDef { name: pass, options, .. } = P::def();
        let Some(index) = options.iter().position(|option| option.name == name) else {
            let error = Diagnostic::error(Loc::UNKNOWN, format_args!("the pass '{pass}' has no option '{name}'"));
            return Err(error.suggest(name, options.iter().map(|option| option.name)));
        };
        self.option_values()[index].set(text).map_err(|why| {
            Diagnostic::error(
                Loc::UNKNOWN,
                format_args!("'{text}' is no value for '{name}' of the pass '{pass}': {why}"),
            )
        })
    }

    fn run_on(&self, op: Op, cx: &mut PassCx) -> Result<()> {
        self.run(P::wrap(op), cx)
    }
}

/// Facts about an op and its contents, which [`PassCx::analysis`] keeps until the IR changes.
pub trait Analysis: 'static {
    fn compute(op: Op, ir: &Ir) -> Self;
}

#[derive(Default)]
struct Analyses {
    revision: u64,
    cache: FxHashMap<(TypeId, Op), Rc<dyn Any>>,
}

/// What a running pass works with. It derefs to the [`Ir`].
pub struct PassCx<'a> {
    ir: &'a mut Ir,
    op: Op,
    analyses: &'a mut Analyses,
}

impl Deref for PassCx<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for PassCx<'_> {
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}

impl PassCx<'_> {
    pub fn ir(&self) -> &Ir {
        self.ir
    }

    /// A rewriter without an insertion point, with the location of the op that the pass runs on.
    pub fn rewriter(&mut self) -> Rewriter<'_> {
        let mut rewriter = Rewriter::new(self.ir);
        rewriter.loc = self.op.loc(&rewriter);
        rewriter
    }

    pub fn remark(&self, loc: Loc, message: impl Display) {
        self.ir.report(Diagnostic::remark(loc, message));
    }

    /// The analysis `A` of the op that the pass runs on.
    pub fn analysis<A: Analysis>(&mut self) -> Rc<A> {
        if std::mem::replace(&mut self.analyses.revision, self.ir.revision()) != self.ir.revision() {
            self.analyses.cache = FxHashMap::default();
        }
        let entry = self.analyses.cache.entry((TypeId::of::<A>(), self.op));
        let cached = entry.or_insert_with(|| Rc::new(A::compute(self.op, self.ir))).clone();
        cached.downcast().expect("the cache is keyed by type")
    }
}
