//! The dialects and passes that a tool knows.

use crate::decl::{EnumDef, OpDef, OpType, Parametric, UNREGISTERED};
use crate::pass::{PassDef, Run};
use crate::text::Grammar;
use crate::{Attr, Rewriter, Type, Value};
use rustc_hash::FxHashMap;
use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::sync::Arc;

/// Inserts an op that has this constant value and type, if the dialect has one.
pub type Materializer = fn(&mut Rewriter, Attr, Type) -> Option<Value>;

/// Checks a rule that spans many ops, for an op and all inside it.
pub type Verifier = fn(&crate::Ir, crate::Op) -> crate::Result<()>;

/// What [`dialect!`](crate::dialect) declares.
pub struct Dialect {
    pub name: &'static str,
    pub doc: &'static str,
    pub ops: &'static [fn() -> &'static OpDef],
    pub enums: &'static [&'static EnumDef],
    pub types: &'static [&'static Parametric],
    pub attrs: &'static [&'static Parametric],
    pub constant: Option<Materializer>,
    pub grammar: Option<Grammar>,
    pub setup: Option<fn(&mut Registry)>,
}

/// Declares `pub static DIALECT`. The entries after `ops` are optional, and keep this order:
///
/// - `enums`: what `enum_attr!` and `flags_attr!` declared;
/// - `types`, `attrs`: statics of type [`Parametric`];
/// - `constant`: a [`Materializer`], for the results of folds;
/// - `grammar`: the `parse` function of the module that [`grammar!`](crate::grammar) declared;
/// - `setup`: a function that attaches further interfaces to the registry.
#[macro_export]
macro_rules! dialect {
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
    (
        name: $name:literal, doc: $doc:expr, ops: [$($op:ty),* $(,)?]
        $(, enums: [$($enum:ty),* $(,)?])?
        $(, types: [$($type:path),* $(,)?])?
        $(, attrs: [$($attr:path),* $(,)?])?
        $(, constant: $constant:expr)?
        $(, grammar: $grammar:expr)?
        $(, setup: $setup:expr)?
        $(,)?
    ) => {
        #[doc = $doc]
        pub static DIALECT: $crate::Dialect = $crate::Dialect {
            name: $name,
            doc: $doc,
            ops: &[$(<$op as $crate::OpType>::def),*],
            enums: &[$($(<$enum>::DEF),*)?],
            types: &[$($(&$type),*)?],
            attrs: &[$($(&$attr),*)?],
            constant: $crate::dialect!(@option $($constant)?),
            grammar: $crate::dialect!(@option $($grammar)?),
            setup: $crate::dialect!(@option $($setup)?),
        };
    };
}

/// Records that ops implement an interface: `implement!(registry, dyn Interface: OpA, OpB)`.
#[macro_export]
macro_rules! implement {
    ($registry:expr, dyn $interface:path: $($op:ty),+ $(,)?) => {{
        $($registry.attach::<$op, fn($crate::Op) -> Box<dyn $interface>>(|op| {
            Box::new(<$op as $crate::OpType>::from_op(op))
        });)+
    }};
}

/// An op name, with all that is known about it.
#[derive(Clone)]
pub(crate) struct OpKind {
    pub name: Cow<'static, str>,
    pub def: &'static OpDef,
    attachments: Vec<(TypeId, Arc<dyn Any + Send + Sync>)>,
}

impl OpKind {
    #[inline]
    pub fn attached<T: Any>(&self) -> Option<&T> {
        self.attachments.iter().find(|entry| entry.0 == TypeId::of::<T>())?.1.downcast_ref()
    }
}

#[derive(Clone, Default)]
pub struct Registry {
    pub(crate) kinds: Vec<OpKind>,
    kinds_by_name: FxHashMap<Cow<'static, str>, u32>,
    dialects: Vec<&'static Dialect>,
    passes: Vec<&'static PassDef>,
    advice: Vec<(&'static str, &'static str)>,
    pub(crate) verifiers: Vec<Verifier>,
    pub(crate) representations: Vec<(&'static Parametric, crate::exec::Representation)>,
}

impl Registry {
    pub fn new() -> Registry {
        Registry::default()
    }

    /// Adds a dialect, unless it is already there.
    pub fn add(&mut self, dialect: &'static Dialect) -> &mut Self {
        if !self.dialects.iter().any(|&known| std::ptr::eq(known, dialect)) {
            self.dialects.push(dialect);
            for def in dialect.ops {
                self.kind_of(def());
            }
            if let Some(setup) = dialect.setup {
                setup(self);
            }
        }
        self
    }

    pub fn add_pass<P: Run>(&mut self) -> &mut Self {
        if self.pass(P::def().name).is_none() {
            self.passes.push(P::def());
            self.passes.sort_by_key(|pass| pass.name);
        }
        self
    }

    /// Attaches `value` to all ops of type `O`, in place of any earlier value of the same type.
    pub fn attach<O: OpType, T: Any + Send + Sync>(&mut self, value: T) {
        let kind = self.kind_of(O::def());
        self.kinds[kind as usize].attachments.insert(0, (TypeId::of::<T>(), Arc::new(value)));
    }

    /// Adds a check that runs after the ops' own verifiers. It suits a rule whose work the ops can share.
    pub fn add_verifier(&mut self, verifier: Verifier) {
        self.verifiers.push(verifier);
    }

    /// Sets the note that goes with an error about an unknown op of `dialect`, such as how to lower it.
    pub fn advise(&mut self, dialect: &'static str, advice: &'static str) {
        self.advice.push((dialect, advice));
    }

    pub(crate) fn advice(&self, dialect: &str) -> Option<&'static str> {
        self.advice.iter().find(|entry| entry.0 == dialect).map(|entry| entry.1)
    }

    pub fn dialects(&self) -> &[&'static Dialect] {
        &self.dialects
    }

    pub fn dialect(&self, name: &str) -> Option<&'static Dialect> {
        self.dialects.iter().copied().find(|dialect| dialect.name == name)
    }

    /// The passes, sorted by name.
    pub fn passes(&self) -> &[&'static PassDef] {
        &self.passes
    }

    pub fn pass(&self, name: &str) -> Option<&'static PassDef> {
        self.passes.iter().copied().find(|pass| pass.name == name)
    }

    pub fn ops(&self) -> impl Iterator<Item = &'static OpDef> {
        self.kinds.iter().map(|kind| kind.def).filter(|def| !def.name.is_empty())
    }

    pub fn op(&self, name: &str) -> Option<&'static OpDef> {
        self.kind_named(name).map(|kind| self.kinds[kind as usize].def).filter(|def| !def.name.is_empty())
    }

    #[inline]
    pub(crate) fn kind_named(&self, name: &str) -> Option<u32> {
        self.kinds_by_name.get(name).copied()
    }

    /// Registers the op if need be, so that a pass can build ops of a dialect that the tool did not add.
    pub(crate) fn kind_of(&mut self, def: &'static OpDef) -> u32 {
        if let Some(kind) = self.kind_named(def.name).filter(|&kind| std::ptr::eq(self.kinds[kind as usize].def, def)) {
            return kind;
        }
        let kind = self.add_kind(def.name.into(), def);
        (def.attach_interfaces)(self);
        kind
    }

    pub(crate) fn add_unregistered(&mut self, name: &str) -> u32 {
        self.add_kind(name.to_owned().into(), &UNREGISTERED)
    }

    fn add_kind(&mut self, name: Cow<'static, str>, def: &'static OpDef) -> u32 {
        let kind = self.kinds.len() as u32;
        self.kinds_by_name.insert(name.clone(), kind);
        self.kinds.push(OpKind { name, def, attachments: Vec::new() });
        kind
    }
}
