//! Code that works out the range of a variable, and so which part of an array a region touches.

use indexmap::IndexMap;
use itertools::Itertools;
use terrace_core::Value;

use super::builder::{Builder, Truth};
use super::linear::Linear;
use crate::isl::{Comparison, Formula, Result, Term, Var};
use crate::model::Model;
use crate::transfers::{Transfer, flat_rows};

/// `first..end`, which may be empty.
#[derive(Clone)]
pub struct Span {
    pub first: Linear,
    pub end: Linear,
}

/// The part of an array that goes to the device.
pub struct Rows {
    /// Along the array's outermost dimension, and the size of each other one.
    pub span: Span,
    pub sizes: Vec<Linear>,
    /// Along the memref's outermost dimension, which differs if it is flat.
    pub in_memref: Span,
}

impl Builder<'_> {
    /// The least and the greatest value of `var`, wherever `known` holds.
    pub fn bounds(&mut self, values: &Formula, var: Var, known: &Formula) -> Result<(Linear, Linear)> {
        Ok((self.term(&values.minimum(var).given(known))?, self.term(&values.maximum(var).given(known))?))
    }

    /// The values that `var` takes in any of `parts`, whatever `others` are.
    ///
    /// The parts are joined here and not in isl, where unrelated parameters would multiply the cases.
    pub fn span(&mut self, parts: &[Formula], var: Var, others: &[Var]) -> Result<Span> {
        let mut by_condition = IndexMap::<Truth, Span>::new();
        for values in parts.iter().map(|part| part.of_one(var, others)) {
            let exist = values.exists(&[var]);
            let (first, last) = self.bounds(&values, var, &exist)?;
            let span = Span { first, end: &last + 1 };
            let condition = self.formula(&exist, &Formula::always())?;
            let joined = by_condition.get(&condition).cloned().map(|so_far| self.join(&so_far, &span));
            by_condition.insert(condition, joined.unwrap_or(span));
        }
        let (mut any, mut all) = (Truth::Known(false), Span { first: 0.into(), end: 0.into() });
        for (exists, span) in by_condition {
            let joined = self.join(&all, &span);
            let with_it = self.select_span(any, &joined, &span);
            (all, any) = (self.select_span(exists, &with_it, &all), self.or(any, exists));
        }
        Ok(all)
    }

    fn join(&mut self, a: &Span, b: &Span) -> Span {
        Span { first: self.min(&a.first, &b.first), end: self.max(&a.end, &b.end) }
    }

    fn select_span(&mut self, condition: Truth, then: &Span, otherwise: &Span) -> Span {
        Span {
            first: self.select(condition, &then.first, &otherwise.first),
            end: self.select(condition, &then.end, &otherwise.end),
        }
    }

    /// A variable for a value that the host has computed.
    pub fn named(&mut self, value: &Linear) -> Term {
        value.as_constant().map(Term::from).unwrap_or_else(|| {
            let var = Var::fresh();
            self.bind(var, value.clone());
            var.into()
        })
    }

    /// `memref` is the transfer's, as it is known in front of the region.
    pub fn rows(&mut self, model: &Model, transfer: &Transfer, memref: Value) -> Result<Rows> {
        let Transfer { element, footprints, .. } = transfer;
        let Some((lengths, _)) = flat_rows(model, transfer.array) else {
            let span = match (element.first(), footprints) {
                (None, _) => Span { first: 0.into(), end: 1.into() },
                (Some(&row), Some(footprints)) => self.span(footprints, row, element)?,
                (Some(_), None) => Span { first: 0.into(), end: self.size(memref, 0) },
            };
            return Ok(Rows {
                in_memref: span.clone(),
                span,
                sizes: (1..element.len()).map(|dim| self.size(memref, dim)).collect(),
            });
        };
        let sizes: Vec<_> = lengths.iter().map(|length| self.term(length)).try_collect()?;
        let stride = sizes.iter().fold(Linear::from(1), |product, size| self.multiply(&product, size));
        let Some(mut footprints) = footprints.clone() else {
            let (all, divisor) = (self.size(memref, 0), self.max(&stride, &1.into()));
            let span = Span { first: 0.into(), end: &self.divide(&all, &divisor) + 1 };
            return Ok(Rows { span, sizes, in_memref: Span { first: 0.into(), end: all } });
        };
        // The buffer may end within the last row, so the end is that of the last element, one dimension at a time.
        let span = self.span(&footprints, element[0], element)?;
        let (mut last, mut offset) = (&span.end + -1, &span.end + -1);
        for (dim, size) in (1..).zip(&sizes) {
            let in_last = Term::from(element[dim - 1]).equals(&self.named(&last));
            footprints.iter_mut().for_each(|footprint| *footprint = &*footprint & &in_last);
            last = &self.span(&footprints, element[dim], element)?.end + -1;
            offset = &self.multiply(&offset, size) + &last;
        }
        let is_empty = self.compare(&span.end, Comparison::AtMost, &span.first);
        let whole = Span { first: self.multiply(&span.first, &stride), end: &offset + 1 };
        let in_memref = self.select_span(is_empty, &Span { first: 0.into(), end: 0.into() }, &whole);
        Ok(Rows { span, sizes, in_memref })
    }
}
