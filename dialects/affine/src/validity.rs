//! Which values may be dimensions and symbols.
//!
//! A symbol is fixed during the loops of its scope: it is defined at the top of the scope or outside it, or it is a
//! pure function of symbols. A dimension is a symbol, the count of an affine loop, or an affine function of dimensions.

use crate::{Apply, DelinearizeIndex, For, LinearizeIndex, Max, Min, Parallel, Restricted};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use terrace_base::mixed::Mixed;
use terrace_base::{arith, math, memref};
use terrace_core::prelude::*;

/// The most that a value can be to an affine op. Each role includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Neither,
    Dimension,
    Symbol,
}

/// The region of an op with the `AffineScope` trait, and the roles that were worked out in it.
pub struct Scope {
    region: Option<Region>,
    roles: FxHashMap<Value, Role>,
}

impl Scope {
    /// The innermost scope around `op`.
    pub fn around(op: Op, ir: &Ir) -> Scope {
        let mut regions = std::iter::successors(op.parent_region(ir), |region| region.parent(ir).parent_region(ir));
        Scope::of(regions.find(|region| region.parent(ir).has(ir, Traits::AffineScope)))
    }

    fn of(region: Option<Region>) -> Scope {
        Scope { region, roles: FxHashMap::default() }
    }

    pub fn role(&mut self, value: Value, ir: &Ir) -> Role {
        if let Some(role) = self.known(value, ir) {
            return role;
        }
        let mut stack = vec![(value, false)];
        while let Some((value, expanded)) = stack.pop() {
            let Some(op) = value.def_op(ir) else { continue };
            if expanded {
                self.roles.insert(value, self.derive(op, ir));
            } else if self.known(value, ir).is_none() {
                // Until the operands are done this ends a cycle, which unreachable code may have.
                self.roles.insert(value, Role::Neither);
                stack.push((value, true));
                stack.extend(op.operands(ir).iter().copied().chain(size_behind(op, ir)).map(|input| (input, false)));
            }
        }
        self.roles[&value]
    }

    fn is_outside_loops(&self, value: Value, ir: &Ir) -> bool {
        value.region(ir).zip(self.region).is_some_and(|(home, scope)| home.contains(ir, scope))
    }

    /// The role, unless it depends on those of other values and was not yet worked out.
    fn known(&self, value: Value, ir: &Ir) -> Option<Role> {
        if value.ty(ir) != Type::INDEX {
            return Some(Role::Neither);
        }
        if self.is_outside_loops(value, ir) {
            return Some(Role::Symbol);
        }
        let Some(owner) = value.arg_owner(ir) else { return self.roles.get(&value).copied() };
        let is_count = owner.is::<Parallel>(ir) || owner.is::<For>(ir) && value.position(ir) == 0;
        Some(if is_count { Role::Dimension } else { Role::Neither })
    }

    /// The role of the results of `op`, from those of its inputs.
    fn derive(&self, op: Op, ir: &Ir) -> Role {
        let role = |value: Value| self.known(value, ir).unwrap_or(Role::Neither);
        if let Some(dim) = op.cast::<memref::Dim>(ir) {
            return if self.is_fixed(dim, ir) { Role::Symbol } else { Role::Neither };
        }
        match op.operands(ir).iter().copied().map(role).min().unwrap_or(Role::Symbol) {
            role if keeps_dimensions(op, ir) => role,
            Role::Symbol if op.regions(ir).is_empty() && (op.is_pure(ir) || counts_as_pure(op, ir)) => Role::Symbol,
            _ => Role::Neither,
        }
    }

    /// MLIR looks into these three ops for a size, and into no other.
    fn is_fixed(&self, dim: memref::Dim, ir: &Ir) -> bool {
        let tells = |op: Op| op.is::<memref::Alloc>(ir) || op.is::<memref::View>(ir) || op.is::<memref::SubView>(ir);
        let is_symbol = |size| match size {
            Mixed::Static(_) => true,
            Mixed::Dynamic(size) => self.known(size, ir) == Some(Role::Symbol),
        };
        self.is_outside_loops(dim.source(ir), ir)
            || dim.sources(ir).filter_map(|memref| memref.def_op(ir)).any(tells)
                && dim.known_size(ir).is_some_and(is_symbol)
    }

    pub(crate) fn check(&mut self, op: Op, ir: &Ir) -> Result<()> {
        let Some(restricted) = op.interface::<dyn Restricted>(ir) else { return Ok(()) };
        for (operands, dims) in restricted.affine_operands(ir) {
            for (position, &value) in operands.iter().enumerate() {
                let (role, needed) =
                    (self.role(value, ir), if position < dims { Role::Dimension } else { Role::Symbol });
                // An `affine.apply` takes any index. Its result is then no dimension either.
                if role < needed && !(role == Role::Neither && op.is::<Apply>(ir)) {
                    let noun = if position < dims { "dimension" } else { "symbol" };
                    let error = op.error(ir, format_args!("has an operand that is not a valid {noun}"));
                    return Err(error.note(value.loc(ir), "it is defined here"));
                }
            }
        }
        Ok(())
    }
}

/// Whether the results of `op` are dimensions if its operands are.
fn keeps_dimensions(op: Op, ir: &Ir) -> bool {
    op.is::<Apply>(ir) || op.is::<LinearizeIndex>(ir) || op.is::<DelinearizeIndex>(ir)
}

/// The ops that may divide by zero, and that MLIR nonetheless lets define symbols.
fn counts_as_pure(op: Op, ir: &Ir) -> bool {
    let is_division = op.is::<arith::RemSI>(ir) || op.is::<arith::RemUI>(ir) || op.is::<arith::FloorDivSI>(ir);
    is_division || op.is::<math::IPowI>(ir) || op.is::<Min>(ir) || op.is::<Max>(ir)
}

/// The value that a `memref.dim` is known to give.
fn size_behind(op: Op, ir: &Ir) -> Option<Value> {
    if let Mixed::Dynamic(size) = op.cast::<memref::Dim>(ir)?.known_size(ir)? { Some(size) } else { None }
}

/// Checks the dimensions and symbols of all ops inside `root`, working out the role of each value once.
pub(crate) fn verify(ir: &Ir, root: Op) -> Result<()> {
    let mut pending = VecDeque::from([(Scope::around(root, ir), root.walk(ir))]);
    while let Some((mut scope, mut walk)) = pending.pop_front() {
        while let Some(op) = walk.next() {
            scope.check(op, ir)?;
            if op.has(ir, Traits::AffineScope) {
                pending.extend(op.regions(ir).iter().map(|&region| (Scope::of(Some(region)), region.walk(ir))));
                walk.skip_regions();
            }
        }
    }
    Ok(())
}

/// Whether `value`, an operand of `user`, is a dimension and no symbol.
pub(crate) fn is_only_dimension(value: Value, user: Op, ir: &Ir) -> bool {
    let has_dims = |op: Op| op.cast::<Apply>(ir).is_none_or(|apply| apply.map(ir).dims(ir) > 0);
    value.def_op(ir).is_none_or(|op| keeps_dimensions(op, ir) && has_dims(op))
        && Scope::around(user, ir).role(value, ir) == Role::Dimension
}
