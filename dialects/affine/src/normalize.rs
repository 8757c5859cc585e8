//! The canonical form of a map or a set with its operands: constants and `affine.apply` ops are taken into it, like
//! terms are collected, and each operand that is still needed appears once.

use crate::Apply;
use smallvec::SmallVec;
use terrace_core::prelude::*;

/// Composing maps can double their size at each step, so it stops at this many operators and operands.
const MAX_COMPOSED_SIZE: usize = 100;

type Exprs = SmallVec<[AffineExpr; 8]>;

/// The operands of the map that is being built.
#[derive(Default)]
struct Inputs {
    dims: SmallVec<[Value; 8]>,
    symbols: SmallVec<[Value; 8]>,
}

impl Inputs {
    fn input(&mut self, ir: &Ir, value: Value, is_dim: bool) -> AffineExpr {
        let list = if is_dim { &mut self.dims } else { &mut self.symbols };
        let position = list.iter().position(|&known| known == value).unwrap_or_else(|| {
            list.push(value);
            list.len() - 1
        });
        if is_dim { AffineExpr::dim(ir, position as u32) } else { AffineExpr::symbol(ir, position as u32) }
    }

    /// An expression for `value`. Looking through an `affine.apply` never turns a dimension into a symbol.
    fn absorb(&mut self, ir: &Ir, value: Value, is_dim: bool) -> AffineExpr {
        if let Some(constant) = value.constant_int(ir) {
            return AffineExpr::constant(ir, constant);
        }
        let apply = value.defined_by::<Apply>(ir).filter(|apply| !apply.inputs(ir).contains(&value));
        let Some(applied) = apply.map(|apply| apply.applied(ir)).filter(|it| is_dim || it.map.dims(ir) == 0) else {
            return self.input(ir, value, is_dim);
        };
        let dims = applied.map.dims(ir);
        let inputs: Exprs = applied.operands.iter().enumerate().map(|(i, &v)| self.input(ir, v, i < dims)).collect();
        applied.map.results(ir)[0].substitute(ir, &inputs[..dims], &inputs[dims..])
    }

    /// Forgets the inputs that `exprs` do not use, and numbers the others anew.
    fn retain_used(self, ir: &Ir, exprs: &mut Exprs) -> Inputs {
        let mut used = SmallVec::<[bool; 16]>::from_elem(false, self.dims.len() + self.symbols.len());
        for kind in exprs.iter().flat_map(|expr| expr.walk(ir)) {
            match kind {
                AffineKind::Dim(dim) => used[dim as usize] = true,
                AffineKind::Symbol(symbol) => used[self.dims.len() + symbol as usize] = true,
                _ => {}
            }
        }
        if !used.contains(&false) {
            return self;
        }
        let (mut kept, dims) = (Inputs::default(), self.dims.len());
        let renumber =
            |(i, &value)| if used[i] { kept.input(ir, value, i < dims) } else { AffineExpr::constant(ir, 0) };
        let inputs: Exprs = self.dims.iter().chain(&self.symbols).enumerate().map(renumber).collect();
        exprs.iter_mut().for_each(|expr| *expr = expr.substitute(ir, &inputs[..dims], &inputs[dims..]));
        kept
    }

    fn values(&self) -> Vec<Value> {
        [&self.dims[..], &self.symbols].concat()
    }
}

/// The canonical form of expressions over `operands`, the first `dims` of which are dimensions, unless they have it.
fn normalize(ir: &Ir, old: &[AffineExpr], dims: usize, operands: &[Value]) -> Option<(Exprs, Inputs)> {
    let is_plain = |(index, value): (usize, &Value)| {
        let absorbable = value.def_op(ir).is_some_and(|op| op.has(ir, Traits::ConstantLike) || op.is::<Apply>(ir));
        !absorbable && !operands[..index].contains(value)
    };
    let (mut exprs, mut inputs) = (Exprs::from_slice(old), Inputs::default());
    if operands.iter().enumerate().all(is_plain) {
        inputs = Inputs { dims: operands[..dims].into(), symbols: operands[dims..].into() };
    } else {
        let new: Exprs = operands.iter().enumerate().map(|(i, &value)| inputs.absorb(ir, value, i < dims)).collect();
        exprs.iter_mut().for_each(|expr| *expr = expr.substitute(ir, &new[..dims], &new[dims..]));
        let is_swollen = |(new, old): (&AffineExpr, &AffineExpr)| {
            new.walk(ir).nth(MAX_COMPOSED_SIZE).is_some() && new.walk(ir).nth(old.walk(ir).count()).is_some()
        };
        if exprs.iter().zip(old).any(is_swollen) {
            return None;
        }
        exprs.iter_mut().for_each(|expr| *expr = expr.simplify(ir));
    }
    let inputs = inputs.retain_used(ir, &mut exprs);
    (inputs.dims[..] != operands[..dims] || inputs.symbols[..] != operands[dims..]).then_some((exprs, inputs))
}

/// The pattern for a map and its operands that lie in these fields of `op`.
pub(crate) fn map_field(op: Op, ir: &Ir, map_field: Field, operand_field: Field) -> Option<Edit> {
    let map = op.prop(ir, map_field)?.as_map(ir)?;
    let (exprs, inputs) = normalize(ir, map.results(ir), map.dims(ir), op.values(ir, operand_field))?;
    let map = AffineMap::new(ir, inputs.dims.len(), inputs.symbols.len(), &exprs);
    edit(move |rw| {
        op.set_values(rw, operand_field, &inputs.values());
        op.set_prop(rw, map_field, Some(map.attr()));
    })
}

/// The canonical form of a set and its operands, unless they have it.
pub(crate) fn set(ir: &Ir, set: IntegerSet, operands: &[Value]) -> Option<(IntegerSet, Vec<Value>)> {
    let (exprs, equalities): (Vec<_>, Vec<_>) = set.constraints(ir).iter().copied().unzip();
    let (exprs, inputs) = normalize(ir, &exprs, set.dims(ir), operands)?;
    let constraints: Vec<_> = exprs.into_iter().zip(equalities).collect();
    Some((IntegerSet::new(ir, inputs.dims.len(), inputs.symbols.len(), &constraints), inputs.values()))
}
