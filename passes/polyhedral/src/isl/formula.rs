//! Conditions on variables.

use std::ops::{BitAnd, BitOr};

use isl_rs::{Set, Space};

use super::{Result, Term, Var, handle, id_list, integer, multi_id, with_context};

handle! {
    /// A set of values of variables: affine constraints joined by "and", "or", "not" and "exists".
    Formula(Set)
}

/// A range of constant length that starts at a variable place.
#[derive(Clone, Debug)]
pub struct Extent {
    pub start: Term,
    pub length: i64,
}

pub fn volume(extents: &[Extent]) -> i64 {
    extents.iter().fold(1, |volume, extent| volume.saturating_mul(extent.length))
}

/// The conjunctions of `set` that `known` does not rule out.
pub(super) fn possible_cases(set: &Set, known: &Formula) -> Result<Set> {
    let (cases, mut possible) = (set.get_basic_set_list()?, Set::empty(set.get_space()?)?);
    for position in 0..cases.size()? {
        let case = Set::from_basic_set(cases.get_at(position)?)?;
        if !case.copy()?.intersect(known.take()?)?.is_empty()? {
            possible = possible.union(case)?;
        }
    }
    Ok(possible)
}

impl Formula {
    pub fn always() -> Self {
        Self::build(|| Ok(Set::universe(with_context(Space::unit)?)?))
    }

    pub fn never() -> Self {
        Self::build(|| Ok(Set::empty(with_context(Space::unit)?)?))
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|all, part| &all & &part).unwrap_or_else(Self::always)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|any, part| &any | &part).unwrap_or_else(Self::never)
    }

    /// Each variable equals its term.
    pub fn binding<'t>(vars: &[Var], terms: impl IntoIterator<Item = &'t Term>) -> Self {
        Self::all(vars.iter().zip(terms).map(|(&var, term)| Term::from(var).equals(term)))
    }

    pub fn without(&self, other: &Self) -> Self {
        Self::build(|| Ok(self.take()?.subtract(other.take()?)?.coalesce()?))
    }

    /// There are values of `vars` for which this holds.
    pub fn exists(&self, vars: &[Var]) -> Self {
        Self::build(|| Ok(self.take()?.project_out_param_id_list(id_list(vars)?)?.coalesce()?.drop_unused_params()?))
    }

    /// The values of `var`, whatever the others of `all` are.
    pub fn of_one(&self, var: Var, all: &[Var]) -> Self {
        self.exists(&all.iter().copied().filter(|&other| other != var).collect::<Vec<_>>())
    }

    /// This formula with each variable replaced by its value, which involves none of them.
    pub fn substitute(&self, values: &[(Var, Term)]) -> Self {
        let (vars, terms): (Vec<_>, Vec<_>) = values.iter().map(|(var, value)| (*var, value)).unzip();
        (self & &Self::binding(&vars, terms)).exists(&vars)
    }

    /// A simpler formula that agrees with this one wherever `known` holds.
    pub fn given(&self, known: &Self) -> Self {
        Self::build(|| {
            // isl 0.27 overruns a tableau when it simplifies a case that the context rules out.
            let possible = possible_cases(self.get()?, known)?;
            Ok(if possible.plain_is_empty()? { possible } else { possible.gist(known.take()?)? })
        })
    }

    /// The same formula, in as few cases as isl finds.
    pub fn coalesced(&self) -> Self {
        Self::build(|| Ok(self.take()?.coalesce()?))
    }

    /// A conjunction that this formula implies.
    pub fn hull(&self) -> Self {
        Self::build(|| Ok(Set::from_basic_set(self.take()?.remove_divs()?.simple_hull()?)?))
    }

    /// A formula that this one implies and that still bounds `vars`: a conjunction, if there is one.
    pub fn cover(&self, vars: &[Var]) -> Result<Self> {
        let hull = self.hull();
        Ok(if hull.bounds(vars)? { hull } else { self.clone() })
    }

    /// How many conjunctions this is the union of.
    pub fn cases(&self) -> Result<usize> {
        Ok(self.get()?.n_basic_set()? as usize)
    }

    /// Conjunctions that have no values in common, and whose union this is.
    pub fn disjoint_cases(&self) -> Result<Vec<Self>> {
        let cases = self.take()?.make_disjoint()?.get_basic_set_list()?;
        Ok((0..cases.size()?).map(|case| Self::build(|| Ok(Set::from_basic_set(cases.get_at(case)?)?))).collect())
    }

    /// Whether it takes a division or an "exists" to state this.
    pub fn has_strides(&self) -> Result<bool> {
        Ok(self.get()?.involves_locals()?)
    }

    pub fn is_never(&self) -> Result<bool> {
        Ok(self.get()?.is_empty()?)
    }

    pub fn implies(&self, other: &Self) -> Result<bool> {
        Ok(self.get()?.is_subset(other.get()?)?)
    }

    /// The part of this formula in which each of `parts` holds for all the values of `vars` in `window`. A part that
    /// is nowhere so complete is passed over. If all are, or if it is hard to tell, the result is empty.
    pub fn where_covered(&self, parts: &[Self], window: &Self, vars: &[Var]) -> Self {
        let narrow = |covered: Option<Self>, part: &Self| {
            let narrowed = covered.as_ref().unwrap_or(self).without(&window.without(part).exists(vars));
            Ok(if narrowed.is_never()? { covered } else { Some(narrowed) })
        };
        super::if_easy(|| parts.iter().try_fold(None, narrow)).flatten().unwrap_or_else(Self::never)
    }

    /// Whether the other variables leave `vars` at most one value.
    pub fn determines(&self, vars: &[Var]) -> Result<bool> {
        Ok(self.over(vars)?.is_singleton()?)
    }

    /// Whether the other variables leave `vars` finitely many values.
    pub fn bounds(&self, vars: &[Var]) -> Result<bool> {
        Ok(self.over(vars)?.is_bounded()?)
    }

    /// The least value of `var`, as a function of the other variables, where there is one.
    pub fn minimum(&self, var: Var) -> Term {
        Term::build(|| Ok(self.over(&[var])?.dim_min(0)?.coalesce()?)).whole()
    }

    /// The greatest value of `var`, as a function of the other variables, where there is one.
    pub fn maximum(&self, var: Var) -> Term {
        Term::build(|| Ok(self.over(&[var])?.dim_max(0)?.coalesce()?)).whole()
    }

    /// The least and the greatest value of `var`, whatever the other variables are, if both exist.
    pub fn constant_bounds(&self, var: Var) -> Result<Option<(i64, i64)>> {
        let values = self.over(&[var])?.project_out_all_params()?;
        Ok(integer(&values.copy()?.dim_min_val(0)?)?.zip(integer(&values.dim_max_val(0)?)?))
    }

    /// A bound on how many values `vars` take for one value of the other variables: `i64::MAX` if none is found.
    pub fn most_values(&self, vars: &[Var]) -> Result<i64> {
        Ok(self.bounding_box(vars)?.map_or(i64::MAX, |extents| volume(&extents)))
    }

    /// A box of constant size around the values of `vars`, placed by the other variables.
    ///
    /// Conservative: it may be larger than needed, and only boxes that start at a lower bound are tried.
    pub fn bounding_box(&self, vars: &[Var]) -> Result<Option<Vec<Extent>>> {
        let found = self.over(vars)?.remove_divs()?.get_simple_fixed_box_hull()?;
        if !found.is_valid()? {
            return Ok(None);
        }
        let (starts, lengths) = (found.get_offset()?, found.get_size()?);
        let extent = |dim| {
            let start = Term::build(|| Ok(isl_rs::PwAff::from_aff(starts.get_at(dim)?)?));
            Ok(integer(&lengths.get_at(dim)?)?.map(|length| Extent { start, length }))
        };
        (0..vars.len() as i32).map(extent).collect()
    }

    /// The set of tuples of `vars`, with the other variables as parameters.
    fn over(&self, vars: &[Var]) -> Result<Set> {
        Ok(self.take()?.unbind_params(multi_id(None, vars)?)?)
    }
}

impl BitAnd for &Formula {
    type Output = Formula;

    fn bitand(self, other: Self) -> Formula {
        Formula::build(|| Ok(self.take()?.intersect(other.take()?)?))
    }
}

impl BitOr for &Formula {
    type Output = Formula;

    fn bitor(self, other: Self) -> Formula {
        Formula::build(|| Ok(self.take()?.union(other.take()?)?.coalesce()?))
    }
}
