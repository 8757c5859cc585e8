//! Inlining affine ops into loops. The arguments of a function are all symbols, but what a call passes need not be.

use crate::{Apply, For, If, Load, Parallel, Prefetch, Role, Scope, Store, VectorLoad, VectorStore};
use crate::{DmaStart, DmaWait};
use terrace_base::func::ConditionallyInlinable;
use terrace_core::prelude::*;

/// Each op comes with the fields that hold its maps or its set, and their operands.
macro_rules! relocatable {
    ($($op:ident $(($map:ident, $operands:ident))*,)*) => {$(
        impl ConditionallyInlinable for $op {
            fn settle(&self, ir: &mut Ir) -> bool {
                settle(**self, ir, &[$(($op::$map, $op::$operands)),*])
            }
        }
    )*};
}

relocatable! {
    For (LOWER_MAP, LOWER_OPERANDS) (UPPER_MAP, UPPER_OPERANDS),
    Parallel (LOWER_MAP, LOWER_OPERANDS) (UPPER_MAP, UPPER_OPERANDS),
    If (CONDITION, INPUTS),
    Apply (MAP, INPUTS),
    Load (MAP, INDICES),
    Store (MAP, INDICES),
    VectorLoad (MAP, INDICES),
    VectorStore (MAP, INDICES),
    Prefetch (MAP, INDICES),
    DmaStart,
    DmaWait,
}

fn settle(op: Op, ir: &mut Ir, fields: &[(Field, Field)]) -> bool {
    let mut scope = Scope::around(op, ir);
    for &(map, operands) in fields {
        if let Some((attr, values)) =
            op.prop(ir, map).and_then(|attr| demote(ir, &mut scope, attr, op.values(ir, operands)))
        {
            op.set_values(ir, operands, &values);
            op.set_prop(ir, map, Some(attr));
        }
    }
    scope.check(op, ir).is_ok()
}

/// The same map or set and its operands, with a dimension for each symbol whose value is only a dimension. There is
/// none if a symbol is a factor or a divisor.
fn demote(ir: &Ir, scope: &mut Scope, attr: Attr, operands: &[Value]) -> Option<(Attr, Vec<Value>)> {
    let (old_dims, (exprs, equalities)): (usize, (Vec<_>, Vec<_>)) = match (attr.as_map(ir), attr.as_set(ir)) {
        (Some(map), _) => (map.dims(ir), (map.results(ir).to_vec(), Vec::new())),
        (_, set) => (set?.dims(ir), set?.constraints(ir).iter().copied().unzip()),
    };
    let (mut dims, mut symbols) = (operands[..old_dims].to_vec(), Vec::new());
    let mut place = |&value: &Value| {
        let is_dim = scope.role(value, ir) == Role::Dimension;
        let list = if is_dim { &mut dims } else { &mut symbols };
        list.push(value);
        (if is_dim { AffineExpr::dim } else { AffineExpr::symbol })(ir, list.len() as u32 - 1)
    };
    let places: Vec<_> = operands[old_dims..].iter().map(&mut place).collect();
    if dims.len() == old_dims || !exprs.iter().all(|expr| expr.is_pure_affine(ir)) {
        return None;
    }
    let exprs = exprs.into_iter().map(|expr| expr.substitute(ir, &[], &places));
    let attr = match attr.as_map(ir) {
        Some(_) => AffineMap::new(ir, dims.len(), symbols.len(), &exprs.collect::<Vec<_>>()).attr(),
        None => IntegerSet::new(ir, dims.len(), symbols.len(), &exprs.zip(equalities).collect::<Vec<_>>()).attr(),
    };
    Some((attr, [dims, symbols].concat()))
}
