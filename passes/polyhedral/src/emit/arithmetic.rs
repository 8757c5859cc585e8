//! Index arithmetic and conditions, as `arith` ops.

use terrace_base::arith::{self, CmpIPredicate};
use terrace_base::memref;
use terrace_core::prelude::{Attr, Rewriter, Type, Value};

use super::builder::{Builder, Key, Truth};
use super::linear::Linear;
use crate::isl::{self, Comparison, Expr, Formula, Operator, Term, Var};

/// The variables whose values differ between the points, or the copied elements, of one thread.
pub type Locals = [(Var, Linear)];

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

    /// The quotient, rounded down. `divisor` is positive.
    pub fn divide(&mut self, dividend: &Linear, divisor: &Linear) -> Linear {
        let (whole, rest) =
            divisor.as_constant().map_or((0.into(), dividend.clone()), |divisor| dividend.split(divisor));
        if rest.as_constant().is_some_and(|rest| rest == 0 || divisor.as_constant().is_some()) {
            return whole;
        }
        let unsigned =
            rest.constant >= 0 && rest.terms.iter().all(|(v, factor)| *factor > 0 && self.non_negative.contains(v));
        let rest = self.value(&rest);
        let quotient = match divisor.as_constant() {
            Some(divisor) if divisor.count_ones() == 1 => {
                let shift = self.value(&i64::from(divisor.ilog2()).into());
                binary!(self, ShRSI, rest, shift)
            }
            _ => {
                let divisor = self.value(divisor);
                if unsigned { binary!(self, DivUI, rest, divisor) } else { binary!(self, FloorDivSI, rest, divisor) }
            }
        };
        if unsigned {
            self.non_negative.insert(quotient);
        }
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
        self.non_negative.insert(remainder);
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
        let (slack, least) = (self.value(&slack), self.value(&least.into()));
        Truth::Computed(
            self.once(Key::Compare(comparison, slack, least), |b| {
                arith::CmpI::emit(&mut b.rw, predicate, slack, least)
            }),
        )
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
