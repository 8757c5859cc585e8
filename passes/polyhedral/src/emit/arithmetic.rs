//! Index arithmetic and conditions, as `arith` ops.

use terrace_base::arith::{self, CmpIPredicate};
use terrace_base::memref;
use terrace_core::prelude::{Attr, Rewriter, Type, Value};

use super::builder::{Builder, Key, Truth};
use super::linear::Linear;
use crate::isl::{self, Comparison, Expr, Formula, Operator, Term, Var};

/// The variables whose values differ between the points, or the copied elements, of one thread.
pub type Locals = [(Var, Linear)];

/// Sixteen numbers below this, and thirty-two times it, add up to less than 2^31.
const SMALL: i64 = 1 << 24;

macro_rules! binary {
    ($builder:expr, $op:ident, $lhs:expr, $rhs:expr) => {
        $builder.binary(stringify!($op), arith::$op::emit, $lhs, $rhs)
    };
}

impl Builder<'_> {
    fn binary(
        &mut self,
        name: &'static str,
        emit: fn(&mut Rewriter, Value, Value) -> Value,
        a: Value,
        b: Value,
    ) -> Value {
        self.once(Key::Binary(name, a, b), |builder| emit(&mut builder.rw, a, b))
    }

    pub fn linear(&self, value: Value) -> Linear {
        value.constant_int(&self.rw).map_or_else(|| Linear::of(value), Linear::from)
    }

    pub fn value(&mut self, index: &Linear) -> Value {
        match (&index.terms[..], index.constant) {
            ([], constant) => self.constant(Attr::index(&self.rw, constant)),
            (&[(value, 1)], 0) => value,
            _ => self.once(Key::Index(index.clone()), |b| b.sum(index)),
        }
    }

    /// The constant is added last, so that neighbouring elements share the rest and differ by an offset.
    fn sum(&mut self, index: &Linear) -> Value {
        let mut rest = index.clone();
        let last = if index.constant != 0 {
            Linear::from(std::mem::take(&mut rest.constant))
        } else {
            Linear { terms: rest.terms.split_off(rest.terms.len() - 1), constant: 0 }
        };
        match last.terms[..] {
            [(value, factor)] if rest.terms.is_empty() => {
                let factor = self.value(&factor.into());
                binary!(self, MulI, value, factor)
            }
            [(value, -1)] => {
                let rest = self.value(&rest);
                binary!(self, SubI, rest, value)
            }
            _ => {
                let (rest, last) = (self.value(&rest), self.value(&last));
                binary!(self, AddI, rest, last)
            }
        }
    }

    /// The index as an integer of type `ty`.
    pub fn value_as(&mut self, index: &Linear, ty: Type) -> Value {
        let value = self.value(index);
        if ty == Type::INDEX { value } else { arith::IndexCast::emit(&mut self.rw, value, ty) }
    }

    pub fn values(&mut self, indices: &[Linear]) -> Vec<Value> {
        indices.iter().map(|index| self.value(index)).collect()
    }

    pub fn size(&mut self, source: Value, dim: usize) -> Linear {
        let size = self.once(Key::Size(source, dim), |b| memref::dim(&mut b.rw, source, dim));
        self.linear(size)
    }

    pub fn multiply(&mut self, a: &Linear, b: &Linear) -> Linear {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => b * factor,
            (_, Some(factor)) => a * factor,
            _ => {
                let (a, b) = (self.value(a), self.value(b));
                Linear::of(binary!(self, MulI, a, b))
            }
        }
    }

    /// The index as one term, of which the caller knows that it is in `0..=greatest`.
    pub fn bounded(&mut self, index: &Linear, greatest: i64) -> Linear {
        let value = self.value(index);
        self.greatest.entry(value).and_modify(|known| *known = greatest.min(*known)).or_insert(greatest);
        self.linear(value)
    }

    /// An upper bound on an index that is plainly not negative.
    pub fn greatest_of(&self, index: &Linear) -> Option<i64> {
        let add = |sum: i64, &(value, factor): &(Value, i64)| {
            Some(sum.saturating_add(self.greatest.get(&value).filter(|_| factor > 0)?.saturating_mul(factor)))
        };
        index.terms.iter().try_fold(Some(index.constant).filter(|&constant| constant >= 0)?, add)
    }

    /// The quotient, rounded down. `divisor` is positive.
    pub fn divide(&mut self, dividend: &Linear, divisor: &Linear) -> Linear {
        let (whole, rest) =
            divisor.as_constant().map_or((0.into(), dividend.clone()), |divisor| dividend.split(divisor));
        if rest.as_constant().is_some_and(|rest| rest == 0 || divisor.as_constant().is_some()) {
            return whole;
        }
        let greatest = self.greatest_of(&rest);
        let rest = self.value(&rest);
        let quotient = match divisor.as_constant() {
            Some(divisor) if divisor.count_ones() == 1 => {
                let shift = self.value(&i64::from(divisor.ilog2()).into());
                binary!(self, ShRSI, rest, shift)
            }
            _ => {
                let divisor = self.value(divisor);
                if greatest.is_some() {
                    binary!(self, DivUI, rest, divisor)
                } else {
                    binary!(self, FloorDivSI, rest, divisor)
                }
            }
        };
        self.greatest.extend(greatest.map(|greatest| (quotient, greatest / divisor.as_constant().unwrap_or(1))));
        &whole + &self.linear(quotient)
    }

    /// The remainder, which is never negative. `divisor` is positive.
    pub fn modulo(&mut self, dividend: &Linear, divisor: &Linear) -> Linear {
        let rest = divisor.as_constant().map_or(dividend.clone(), |divisor| dividend.split(divisor).1);
        let remainder = match divisor.as_constant() {
            Some(_) if rest.terms.is_empty() => return rest,
            Some(divisor) if divisor.count_ones() == 1 => {
                let (rest, mask) = (self.value(&rest), self.value(&(divisor - 1).into()));
                binary!(self, AndI, rest, mask)
            }
            _ => {
                let quotient = self.divide(&rest, divisor);
                let multiple = self.multiply(&quotient, divisor);
                self.value(&(&rest - &multiple))
            }
        };
        self.greatest.insert(remainder, divisor.as_constant().map_or(i64::MAX, |divisor| divisor - 1));
        self.linear(remainder)
    }

    /// The coordinates of the element at `offset` in a row-major box, whose outermost size does not matter.
    pub fn unravel(&mut self, offset: &Linear, sizes: &[Linear]) -> Vec<Linear> {
        let mut coordinates = vec![offset.clone(); sizes.len()];
        for dim in (1..sizes.len()).rev() {
            coordinates[dim - 1] = self.divide(&coordinates[dim], &sizes[dim]);
            coordinates[dim] = self.modulo(&coordinates[dim], &sizes[dim]);
        }
        coordinates
    }

    pub fn min(&mut self, a: &Linear, b: &Linear) -> Linear {
        if let Some(difference) = (a - b).as_constant() {
            return if difference < 0 { a } else { b }.clone();
        }
        let (a, b) = (self.value(a), self.value(b));
        Linear::of(binary!(self, MinSI, a, b))
    }

    pub fn max(&mut self, a: &Linear, b: &Linear) -> Linear {
        if let Some(difference) = (a - b).as_constant() {
            return if difference > 0 { a } else { b }.clone();
        }
        let (a, b) = (self.value(a), self.value(b));
        Linear::of(binary!(self, MaxSI, a, b))
    }

    pub fn select(&mut self, condition: Truth, then: &Linear, otherwise: &Linear) -> Linear {
        match condition {
            Truth::Computed(condition) if then != otherwise => {
                let (a, b) = (self.value(then), self.value(otherwise));
                Linear::of(
                    self.once(Key::Select(condition, a, b), |this| arith::Select::emit(&mut this.rw, condition, a, b)),
                )
            }
            Truth::Known(false) => otherwise.clone(),
            _ => then.clone(),
        }
    }

    /// Like [`select`](Self::select), for values of any type.
    pub fn choose(&mut self, condition: Truth, then: Value, otherwise: Value) -> Value {
        match condition {
            Truth::Computed(condition) => arith::Select::emit(&mut self.rw, condition, then, otherwise),
            Truth::Known(known) => {
                if known {
                    then
                } else {
                    otherwise
                }
            }
        }
    }

    /// Compares a constant with a sum, so that the points of a thread share the sum.
    pub fn compare(&mut self, a: &Linear, comparison: Comparison, b: &Linear) -> Truth {
        let mut slack = b - a;
        let least = std::mem::take(&mut slack.constant).wrapping_neg();
        let (predicate, holds) = match comparison {
            Comparison::Equal => (CmpIPredicate::Eq, least == 0),
            Comparison::AtMost => (CmpIPredicate::Sge, least <= 0),
            Comparison::Below => (CmpIPredicate::Sgt, least < 0),
        };
        if slack.terms.is_empty() {
            return Truth::Known(holds);
        }
        let narrow = self.narrowed(&slack).filter(|_| least.unsigned_abs() < SMALL as u64);
        let slack = narrow.unwrap_or_else(|| self.value(&slack));
        let least = self.constant(Attr::int(&self.rw, least, slack.ty(&self.rw)));
        let compare = |b: &mut Self| arith::CmpI::emit(&mut b.rw, predicate, slack, least);
        Truth::Computed(self.once(Key::Compare(comparison, slack, least), compare))
    }

    /// An `i32` that compares with any small constant as `index` does, if `index` has small terms, as a thread's place
    /// in its tile is. The other terms are clamped, which a block can do once, and each thread saves a register.
    fn narrowed(&mut self, index: &Linear) -> Option<Value> {
        let magnitude = |&(value, factor): &(Value, i64)| self.greatest.get(&value)?.checked_mul(factor.checked_abs()?);
        let (small, large): (Vec<_>, Vec<_>) =
            index.terms.iter().partition(|term| magnitude(term).is_some_and(|most| most < SMALL));
        if small.is_empty() || small.len() > 16 {
            return None;
        }
        let [small, large] = [small, large].map(|terms| Linear { terms, constant: 0 });
        let below = self.min(&large, &(32 * SMALL).into());
        let clamped = self.max(&below, &(-32 * SMALL).into());
        let [small, clamped] = [small, clamped].map(|part| {
            let wide = self.value(&part);
            self.once(Key::Narrow(wide), |b| arith::IndexCast::emit(&mut b.rw, wide, Type::I32))
        });
        Some(binary!(self, AddI, clamped, small))
    }

    pub fn and(&mut self, a: Truth, b: Truth) -> Truth {
        match (a, b) {
            (Truth::Known(true), other) | (other, Truth::Known(true)) => other,
            (Truth::Computed(a), Truth::Computed(b)) => Truth::Computed(binary!(self, AndI, a, b)),
            _ => Truth::Known(false),
        }
    }

    pub fn or(&mut self, a: Truth, b: Truth) -> Truth {
        match (a, b) {
            (Truth::Known(false), other) | (other, Truth::Known(false)) => other,
            (Truth::Computed(a), Truth::Computed(b)) => Truth::Computed(binary!(self, OrI, a, b)),
            _ => Truth::Known(true),
        }
    }

    pub fn not(&mut self, truth: Truth) -> Truth {
        match truth {
            Truth::Known(known) => Truth::Known(!known),
            Truth::Computed(value) => {
                let one = self.constant(Attr::TRUE);
                Truth::Computed(binary!(self, XOrI, value, one))
            }
        }
    }

    pub fn term(&mut self, term: &Term) -> isl::Result<Linear> {
        Ok(self.index(&term.to_expr()?, &[]))
    }

    pub fn formula(&mut self, formula: &Formula, known: &Formula) -> isl::Result<Truth> {
        Ok(self.truth(&formula.to_expr(known)?, &[]))
    }

    pub fn index(&mut self, expr: &Expr, locals: &Locals) -> Linear {
        let (operator, operands) = match expr {
            Expr::Int(constant) => return (*constant).into(),
            Expr::Var(var) => {
                let local = locals.iter().rev().find(|(bound, _)| bound == var);
                return local.map_or_else(|| &self.vars[var], |(_, value)| value).clone();
            }
            Expr::Apply(operator, operands) => (operator, operands),
        };
        let combine: fn(&mut Self, &Linear, &Linear) -> Linear = match operator {
            Operator::Add => |_, a, b| a + b,
            Operator::Subtract => |_, a, b| a - b,
            Operator::Multiply => Self::multiply,
            Operator::Divide => Self::divide,
            Operator::Modulo => Self::modulo,
            Operator::Min => Self::min,
            Operator::Max => Self::max,
            Operator::Negate => return &self.index(&operands[0], locals) * -1,
            Operator::Select => {
                let condition = self.truth(&operands[0], locals);
                let (then, otherwise) = (self.index(&operands[1], locals), self.index(&operands[2], locals));
                return self.select(condition, &then, &otherwise);
            }
            Operator::Compare(_) | Operator::And | Operator::Or => {
                let truth = self.truth(expr, locals);
                return self.select(truth, &1.into(), &0.into());
            }
        };
        let first = self.index(&operands[0], locals);
        operands[1..].iter().fold(first, |so_far, operand| {
            let next = self.index(operand, locals);
            combine(self, &so_far, &next)
        })
    }

    pub fn truth(&mut self, expr: &Expr, locals: &Locals) -> Truth {
        match expr {
            Expr::Apply(Operator::Compare(comparison), sides) => {
                let (a, b) = (self.index(&sides[0], locals), self.index(&sides[1], locals));
                self.compare(&a, *comparison, &b)
            }
            Expr::Apply(operator @ (Operator::And | Operator::Or), sides) => {
                let (a, b) = (self.truth(&sides[0], locals), self.truth(&sides[1], locals));
                if *operator == Operator::And { self.and(a, b) } else { self.or(a, b) }
            }
            _ => {
                let index = self.index(expr, locals);
                self.compare(&0.into(), Comparison::Below, &index)
            }
        }
    }
}
