//! Integer functions of variables.

use std::ops::{Add, Mul, Sub};

use isl_rs::{MultiPwAff, PwAff, Set};

use super::formula::possible_cases;
use super::{Formula, Result, Var, handle, integer, multi_id, val};

handle! {
    /// A piecewise affine function of variables, with division by constants. It may be undefined in places.
    Term(PwAff)
}

impl From<i64> for Term {
    fn from(value: i64) -> Self {
        Self::build(|| Ok(PwAff::val_on_domain(Formula::always().take()?, val(value)?)?))
    }
}

impl From<Var> for Term {
    fn from(var: Var) -> Self {
        Self::build(|| Ok(PwAff::param_on_domain_id(Formula::always().take()?, var.id()?)?))
    }
}

impl Term {
    pub fn equals(&self, other: &Self) -> Formula {
        Formula::build(|| Ok(self.take()?.eq_set(other.take()?)?))
    }

    pub fn at_most(&self, other: &Self) -> Formula {
        Formula::build(|| Ok(self.take()?.le_set(other.take()?)?))
    }

    pub fn below(&self, other: &Self) -> Formula {
        Formula::build(|| Ok(self.take()?.lt_set(other.take()?)?))
    }

    /// `start <= self < start + length`.
    pub fn within(&self, start: &Self, length: i64) -> Formula {
        &start.at_most(self) & &self.below(&(start + length))
    }

    pub fn min(&self, other: &Self) -> Self {
        Self::build(|| Ok(self.take()?.min(other.take()?)?))
    }

    pub fn max(&self, other: &Self) -> Self {
        Self::build(|| Ok(self.take()?.max(other.take()?)?))
    }

    pub fn floor_div(&self, positive: i64) -> Self {
        Self::build(|| Ok(self.take()?.scale_down_val(val(positive)?)?.floor()?))
    }

    pub fn ceil_div(&self, positive: i64) -> Self {
        Self::build(|| Ok(self.take()?.scale_down_val(val(positive)?)?.ceil()?))
    }

    pub fn modulo(&self, positive: i64) -> Self {
        Self::build(|| Ok(self.take()?.mod_val(val(positive)?)?))
    }

    /// isl may write `n / 2` where it knows that `n` is even. Rounding keeps that an integer everywhere else too.
    pub(super) fn whole(&self) -> Self {
        Self::build(|| Ok(self.take()?.floor()?))
    }

    /// Where this has a value.
    pub fn defined(&self) -> Formula {
        Formula::build(|| Ok(self.take()?.domain()?.coalesce()?))
    }

    /// This term where `part` holds. It has no value elsewhere.
    pub fn on(&self, part: &Formula) -> Self {
        Self::build(|| Ok(self.take()?.intersect_params(part.take()?)?))
    }

    /// A simpler term that agrees with this one wherever `known` holds.
    pub fn given(&self, known: &Formula) -> Self {
        Self::build(|| {
            // isl drops the pieces that the context rules out, but not the cases of a piece: see `Formula::given`.
            let (all, term) = (self.take()?.domain()?, self.take()?);
            let has_cases = all.n_basic_set()? > term.n_piece()?;
            let term = match has_cases.then(|| possible_cases(&all, known)).transpose()? {
                Some(possible) if possible.n_basic_set()? < all.n_basic_set()? => {
                    term.intersect_params(known.take()?)?.coalesce()?
                }
                _ => term,
            };
            Ok(term.gist(known.take()?)?)
        })
        .whole()
    }

    /// This term with each variable replaced by its value, one after another.
    pub fn substitute(&self, values: &[(Var, Self)]) -> Self {
        values.iter().fold(self.clone(), |term, (var, value)| term.with(*var, value))
    }

    fn with(&self, var: Var, value: &Self) -> Self {
        if matches!(self.involves(var), Ok(false)) {
            return self.clone();
        }
        Self::build(|| {
            let function =
                MultiPwAff::from_pw_aff(self.take()?)?.unbind_params_insert_domain(multi_id(None, &[var])?)?;
            let argument = MultiPwAff::from_pw_aff(value.take()?)?.unbind_params_insert_domain(multi_id(None, &[])?)?;
            Ok(function.pullback_multi_pw_aff(argument)?.get_at(0)?.project_domain_on_params()?)
        })
        .whole()
    }

    pub fn involves(&self, var: Var) -> Result<bool> {
        Ok(self.get()?.involves_param_id(&var.id()?)?)
    }

    pub fn involves_any(&self, vars: &[Var]) -> Result<bool> {
        vars.iter().try_fold(false, |found, &var| Ok(found || self.involves(var)?))
    }

    /// How much this grows when `var` grows by one, if that is plainly a constant.
    pub fn slope(&self, var: Var) -> Result<Option<i64>> {
        if !self.involves(var)? {
            return Ok(Some(0));
        }
        (&self.with(var, &(&Self::from(var) + 1)) - self).constant()
    }

    /// The one value that this takes wherever it is defined.
    pub fn constant(&self) -> Result<Option<i64>> {
        if self.get()?.isa_aff()? {
            let affine = self.take()?.as_aff()?;
            return if affine.is_cst()? { integer(&affine.get_constant_val()?) } else { Ok(None) };
        }
        let values = Set::from_pw_aff(self.take()?)?.project_out_all_params()?;
        let least = integer(&values.copy()?.dim_min_val(0)?)?;
        Ok(integer(&values.dim_max_val(0)?)?.filter(|&most| Some(most) == least))
    }

    pub fn same_as(&self, other: &Self) -> Result<bool> {
        Ok(self.get()?.is_equal(other.get()?)?)
    }

    /// How many cases the definition has.
    pub fn pieces(&self) -> Result<usize> {
        Ok(self.get()?.n_piece()? as usize)
    }
}

impl Add for &Term {
    type Output = Term;

    fn add(self, other: Self) -> Term {
        Term::build(|| Ok(self.take()?.add(other.take()?)?))
    }
}

impl Add<i64> for &Term {
    type Output = Term;

    fn add(self, constant: i64) -> Term {
        Term::build(|| Ok(self.take()?.add_constant_val(val(constant)?)?))
    }
}

impl Sub for &Term {
    type Output = Term;

    fn sub(self, other: Self) -> Term {
        Term::build(|| Ok(self.take()?.sub(other.take()?)?))
    }
}

impl Mul<i64> for &Term {
    type Output = Term;

    fn mul(self, factor: i64) -> Term {
        Term::build(|| Ok(self.take()?.scale_val(val(factor)?)?))
    }
}
