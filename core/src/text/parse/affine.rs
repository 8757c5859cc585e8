//! The actions of the shared grammar that make affine expressions.

use super::grammar::Parsed;
use super::{Parser, ValueRef};
use crate::text::{Kind, MAX_AFFINE_DEPTH, MAX_AFFINE_NODES};
use crate::{AffineExpr, AffineMap, AffineOp, Result};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The dimensions and symbols of the map being read.
#[derive(Default)]
pub(super) struct Inputs<'a> {
    names: FxHashMap<&'a str, AffineExpr>,
    /// Whether the inputs are values, which are entered as they appear.
    are_values: bool,
    pub dims: Vec<ValueRef>,
    pub symbols: Vec<ValueRef>,
}

impl Parser<'_> {
    /// Reads `[...]` or `(...)` with affine expressions of values, such as `[%i + 1, symbol(%n)]`.
    /// Returns the map, and its dimensions followed by its symbols.
    pub fn subscripts(&mut self) -> Result<(AffineMap, Vec<ValueRef>)> {
        if !matches!(self.peek(), Kind::LSquare | Kind::LParen) {
            return Err(self.expected("'['"));
        }
        let (start, end) = (self.position, self.after(self.position));
        self.reset_inputs(true);
        let is_plain =
            |index| self.kind_at(index) == Kind::Value && (index + 2 == end || self.kind_at(index + 1) == Kind::Comma);
        let results = if (end - start) % 2 == 1 && (start + 1..end).step_by(2).all(is_plain) {
            (start + 1..end).step_by(2).map(|index| self.value_input(index, false)).collect::<Result<_>>()?
        } else {
            self.exprs(Kind::StartExprs, start..end)?
        };
        self.position = end;
        Ok(self.map_of_inputs(&results))
    }

    /// Like [`subscripts`](Self::subscripts), for the one expression that these tokens make up.
    pub fn subscript_in(&mut self, tokens: Range<usize>) -> Result<(AffineMap, Vec<ValueRef>)> {
        self.reset_inputs(true);
        self.exprs(Kind::StartExpr, tokens).map(|results| self.map_of_inputs(&results))
    }

    /// Reads `(d0, d1) -> (d1, d0)`, without `affine_map<` and `>` around it.
    pub fn bare_map(&mut self) -> Result<AffineMap> {
        let start = self.position;
        let arrow = self.skip(self.skip(start, Kind::LParen), Kind::LSquare);
        self.position = self.skip(self.skip(arrow, Kind::Arrow), Kind::LParen);
        self.exprs(Kind::StartMap, start..self.position).map(|results| self.map_of_inputs(&results).0)
    }

    fn exprs(&mut self, start: Kind, tokens: Range<usize>) -> Result<Vec<AffineExpr>> {
        let Parsed::Exprs(results) = self.run_shared(start, tokens)? else { unreachable!() };
        Ok(results)
    }

    fn map_of_inputs(&self, results: &[AffineExpr]) -> (AffineMap, Vec<ValueRef>) {
        let Inputs { dims, symbols, .. } = &self.affine;
        (AffineMap::new(self, dims.len(), symbols.len(), results), [&dims[..], symbols].concat())
    }

    fn reset_inputs(&mut self, are_values: bool) {
        let inputs = &mut self.affine;
        inputs.names.clear();
        inputs.names.shrink_to(16);
        inputs.dims.clear();
        inputs.symbols.clear();
        inputs.are_values = are_values;
    }

    fn add_input(&mut self, index: usize, is_symbol: bool) -> AffineExpr {
        let list = if is_symbol { &mut self.affine.symbols } else { &mut self.affine.dims };
        let position = list.len() as u32;
        list.push(ValueRef(index));
        let expr = if is_symbol { AffineExpr::symbol(self, position) } else { AffineExpr::dim(self, position) };
        self.affine.names.insert(self.text_at(index), expr);
        expr
    }

    pub(super) fn declare_inputs(&mut self, dims: &[usize], symbols: &[usize]) -> Result<()> {
        self.reset_inputs(false);
        for (position, &index) in dims.iter().chain(symbols).enumerate() {
            if self.affine.names.contains_key(self.text_at(index)) {
                return Err(self.error_at(index, format_args!("redefinition of '{}'", self.text_at(index))));
            }
            self.add_input(index, position >= dims.len());
        }
        Ok(())
    }

    pub(super) fn named_input(&self, index: usize) -> Result<AffineExpr> {
        let name = self.text_at(index);
        let undeclared = || self.error_at(index, format_args!("use of undeclared identifier '{name}'"));
        self.affine.names.get(name).copied().ok_or_else(undeclared)
    }

    pub(super) fn value_input(&mut self, index: usize, is_symbol: bool) -> Result<AffineExpr> {
        match self.affine.names.get(self.text_at(index)) {
            _ if !self.affine.are_values => Err(self.expected_at(index, "a dimension or a symbol")),
            Some(&expr) => Ok(expr),
            None => Ok(self.add_input(index, is_symbol)),
        }
    }

    /// `a op b`, where the operator stands at `index`.
    pub(super) fn combine(&self, index: usize, op: AffineOp, a: AffineExpr, b: AffineExpr) -> Result<AffineExpr> {
        let needs = match op {
            AffineOp::Mul if !a.is_symbolic(self) => "one operand",
            AffineOp::Add | AffineOp::Mul => "",
            _ => "the right operand",
        };
        if !needs.is_empty() && !b.is_symbolic(self) {
            let operator = self.text_at(index);
            let message = format_args!("non-affine expression: {needs} of '{operator}' must be constant or symbolic");
            return Err(self.error_at(index, message));
        }
        Some(AffineExpr::binary(self, op, a, b)).filter(|expr| expr.is_within_limits(self)).ok_or_else(|| {
            let limits = format_args!("{MAX_AFFINE_DEPTH} levels or {MAX_AFFINE_NODES} parts");
            self.error_at(index, format_args!("this affine expression has more than {limits}"))
        })
    }

    pub(super) fn subtract(&self, index: usize, a: AffineExpr, b: AffineExpr) -> Result<AffineExpr> {
        self.combine(index, AffineOp::Add, a, b.scale(self, -1))
    }
}
