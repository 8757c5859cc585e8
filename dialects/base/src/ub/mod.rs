//! The ub dialect.

pub(crate) mod eval;

use terrace_core::prelude::*;

dialect! {
    name: "ub",
    doc: "Undefined behaviour, made explicit.",
    ops: [Poison, Unreachable],
    attrs: [POISON],
    setup: eval::setup,
}

pub static POISON: Parametric = Parametric::new("ub.poison", "A value that is poison throughout.");

/// The `value` of a poison op, which is `#ub.poison` unless another dialect has more to say.
pub struct PoisonAttr;

impl Property for PoisonAttr {
    type Value<'a> = Option<Attr>;

    const EXPECTED: &'static str = "a poison attribute";

    fn get(attr: Attr, ir: &Ir) -> Option<Option<Attr>> {
        let foreign = matches!(attr.kind(ir), AttrKind::Opaque(_)).then_some(attr);
        (foreign.is_some() || attr.params(ir, &POISON).is_some()).then_some(foreign)
    }

    fn make(value: Option<Attr>, ir: &Ir) -> Attr {
        value.unwrap_or_else(|| POISON.attr(ir, &[]))
    }
}

/// A value on which the program's behaviour must not depend.
#[op("ub.poison", traits(Pure), format = "attr-dict (`<` $value^ `>`)? `:` type($result)")]
pub struct Poison {
    #[default = None]
    value: Prop<PoisonAttr>,
    result: Def,
}

/// Ends a block that never runs.
#[op("ub.unreachable", traits(Terminator), format = "attr-dict")]
pub struct Unreachable {}
