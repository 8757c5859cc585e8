//! Ops that compute indices.

use crate::{Applied, Restricted, constants, normalize, syntax, validity};
use terrace_base::func::ConditionallyInlinable;
use terrace_base::mixed::{self, Mixed, ROUND_LIST};
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

macro_rules! map_ops {
    ($(
        $(#[doc = $doc:tt])* $op:ident $name:tt $pick:ident, $verify:ident, ($($interface:ident),*) $($pattern:ident)?;
    )*) => {$(
        $(#[doc = $doc])*
        #[op($name, traits(NoEffects), implements(ConditionallySpeculatable $(, $interface)*), verify = $verify,
             fold = $op::simplify, patterns($($pattern,)? $op::normalize),
             format = "custom<syntax::APPLIED>($map, $inputs) attr-dict")]
        pub struct $op { map: Prop<MapAttr>, inputs: Operands<Index>, result: Def<Index> }

        impl $op {
            pub fn applied(self, ir: &Ir) -> Applied<'_> {
                Applied { map: self.map(ir), operands: self.inputs(ir) }
            }

            fn simplify(op: $op, ir: &Ir) -> Option<Folded> {
                let applied = op.applied(ir);
                let constant = || Some(Attr::index(ir, applied.constants(ir)?.into_iter().$pick()?).into());
                only_operand(applied, ir).or_else(constant)
            }

            fn normalize(op: $op, ir: &Ir) -> Option<Edit> {
                normalize::map_field(*op, ir, $op::MAP, $op::INPUTS)
            }
        }

        impl ConditionallySpeculatable for $op {
            fn can_speculate(&self, ir: &Ir) -> bool {
                self.applied(ir).is_total(ir)
            }
        }
    )*};
}

map_ops! {
    /// The one result of a map.
    Apply "affine.apply" next, verify_apply, (Restricted, ConditionallyInlinable) expand_if_invalid;
    /// The least of the results of a map.
    Min "affine.min" min, verify_extremum, ();
    /// The greatest of the results of a map.
    Max "affine.max" max, verify_extremum, ();
}

/// The operand that the map gives back, if that is all that it does.
fn only_operand(Applied { map, operands }: Applied, ir: &Ir) -> Option<Folded> {
    let &[expr] = map.results(ir) else { return None };
    match expr.kind(ir) {
        AffineKind::Dim(dim) => Some(operands[dim as usize].into()),
        AffineKind::Symbol(symbol) => Some(operands[map.dims(ir) + symbol as usize].into()),
        _ => None,
    }
}

fn verify_apply(op: Apply, ir: &Ir) -> Result<()> {
    op.applied(ir).verify(*op, ir)?;
    check::count(*op, ir, "map results", op.map(ir).results(ir).len(), 1)
}

/// The symbols of an `affine.apply` may be any index but a dimension. Folding can turn one into a dimension.
fn expand_if_invalid(op: Apply, ir: &Ir) -> Option<Edit> {
    let (map, inputs) = (op.map(ir), op.inputs(ir));
    inputs[map.dims(ir)..].iter().find(|&&symbol| validity::is_only_dimension(symbol, *op, ir))?;
    let inputs = inputs.to_vec();
    edit(move |rw| {
        let results = crate::expand(rw, map, &inputs);
        rw.replace(op, &results);
    })
}

impl Restricted for Apply {
    fn affine_operands<'a>(&self, ir: &'a Ir) -> Vec<(&'a [Value], usize)> {
        vec![(&self.inputs(ir)[self.map(ir).dims(ir)..], 0)]
    }
}

fn verify_extremum(op: Op, ir: &Ir) -> Result<()> {
    let map = op.prop(ir, Min::MAP).and_then(|map| map.as_map(ir)).filter(|map| !map.results(ir).is_empty());
    let map = map.ok_or_else(|| op.error(ir, "needs a map with at least one result"))?;
    Applied { map, operands: op.operands(ir) }.verify(op, ir)
}

/// The position of `multi_index` in a row-major array whose sizes are the basis. The first size may be left out.
#[op("affine.linearize_index", traits(Pure), verify = verify_linearize, fold = fold_linearize,
     format = "custom<syntax::DISJOINT>($disjoint) `` `[` $multi_index `]` `by` \
               custom<ROUND_LIST>($dynamic_basis, $static_basis) attr-dict `:` type($result)")]
pub struct LinearizeIndex {
    multi_index: Operands<Index>,
    dynamic_basis: Operands<Index>,
    static_basis: Prop<I64Array>,
    /// Promises that each index is at least 0 and less than its size.
    #[default = false]
    disjoint: Prop<Switch>,
    result: Def<Index>,
}

/// Holds a flag that the generic form spells as a unit attribute when it is set, and as `false` otherwise.
pub struct Switch;

impl Property for Switch {
    type Value<'a> = bool;

    const EXPECTED: &'static str = "a unit attribute or a boolean";

    fn get(attr: Attr, _: &Ir) -> Option<bool> {
        attr.as_bool().or((attr == Attr::UNIT).then_some(true))
    }

    fn make(set: bool, _: &Ir) -> Attr {
        if set { Attr::UNIT } else { Attr::FALSE }
    }
}

/// The sizes of all of `rank` dimensions but the first.
fn inner_sizes(statics: &[i64], values: &[Value], rank: usize) -> Vec<Mixed> {
    mixed::merge(statics, values).split_off(statics.len() + 1 - rank)
}

impl LinearizeIndex {
    /// The size that goes with each index but the first.
    pub fn inner_sizes(self, ir: &Ir) -> Vec<Mixed> {
        inner_sizes(self.static_basis(ir), self.dynamic_basis(ir), self.multi_index(ir).len())
    }
}

fn verify_basis(op: Op, ir: &Ir, statics: &[i64], values: &[Value], rank: usize) -> Result<()> {
    let fits = rank > 0 && (statics.len() == rank || statics.len() + 1 == rank);
    ensure!(op, ir, fits, "needs an index for each size of its basis, and at most one more");
    mixed::verify(op, ir, "sizes", statics, values)
}

fn verify_linearize(op: LinearizeIndex, ir: &Ir) -> Result<()> {
    verify_basis(*op, ir, op.static_basis(ir), op.dynamic_basis(ir), op.multi_index(ir).len())
}

fn fold_linearize(op: LinearizeIndex, ir: &Ir) -> Option<Folded> {
    if let &[index] = op.multi_index(ir) {
        return Some(index.into());
    }
    let indices = constants(op.multi_index(ir), ir)?;
    let mut inner = op.inner_sizes(ir).into_iter().zip(&indices[1..]);
    let position =
        inner.try_fold(indices[0], |outer, (size, &index)| outer.checked_mul(size.constant(ir)?)?.checked_add(index));
    Some(Attr::index(ir, position?).into())
}

/// The indices of position `linear_index` in a row-major array whose sizes are the basis. The first size may be left
/// out, and all must be positive.
#[op("affine.delinearize_index", traits(NoEffects), implements(ConditionallySpeculatable), verify = verify_delinearize,
     format = "$linear_index `into` custom<ROUND_LIST>($dynamic_basis, $static_basis) attr-dict \
               `:` type($multi_index)")]
pub struct DelinearizeIndex {
    linear_index: Operand<Index>,
    dynamic_basis: Operands<Index>,
    static_basis: Prop<I64Array>,
    multi_index: Defs<Index>,
}

impl DelinearizeIndex {
    /// The size that goes with each result but the first.
    pub fn inner_sizes(self, ir: &Ir) -> Vec<Mixed> {
        inner_sizes(self.static_basis(ir), self.dynamic_basis(ir), self.multi_index(ir).len())
    }
}

impl ConditionallySpeculatable for DelinearizeIndex {
    fn can_speculate(&self, ir: &Ir) -> bool {
        self.dynamic_basis(ir).is_empty()
    }
}

fn verify_delinearize(op: DelinearizeIndex, ir: &Ir) -> Result<()> {
    ensure!(op, ir, op.static_basis(ir).iter().all(|&size| size > 0 || size == DYNAMIC), "needs positive sizes");
    verify_basis(*op, ir, op.static_basis(ir), op.dynamic_basis(ir), op.multi_index(ir).len())
}
