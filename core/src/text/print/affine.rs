//! Prints affine expressions, maps and sets.

use super::Printer;
use crate::{AffineExpr, AffineKind, AffineMap, AffineOp, Attr, IntegerSet, Value};

/// The values that stand for the dimensions and the symbols, if values do.
type Inputs<'a> = Option<(&'a [Value], &'a [Value])>;

impl Printer<'_> {
    /// Prints the results of `map` with commas between them, and with `operands` for its inputs: `%i, symbol(%n) + 1`.
    pub fn subscripts(&mut self, map: AffineMap, operands: &[Value]) {
        let inputs = operands.split_at_checked(map.dims(self));
        self.separated(map.results(self.ir), |p, &expr| p.expr(expr, inputs, false));
    }

    /// Prints an expression over `d0` and `s0`.
    pub fn affine_expr(&mut self, expr: AffineExpr) {
        self.expr(expr, None, false);
    }

    pub(super) fn affine_map_attr(&mut self, attr: Attr) {
        let map = AffineMap(attr);
        self.inputs("affine_map<(", map.dims(self), map.symbols(self));
        self.delimited(" -> (", ")>", map.results(self.ir).iter().copied(), Printer::affine_expr);
    }

    pub(super) fn integer_set_attr(&mut self, attr: Attr) {
        let set = IntegerSet(attr);
        self.inputs("affine_set<(", set.dims(self), set.symbols(self));
        self.delimited(" : (", ")>", set.constraints(self.ir), |p, &(expr, is_equality)| {
            p.affine_expr(expr);
            p.text(if is_equality { " == 0" } else { " >= 0" });
        });
    }

    fn inputs(&mut self, opening: &str, dims: usize, symbols: usize) {
        self.delimited(opening, ")", 0..dims, |p, dim| write!(p, "d{dim}"));
        if symbols > 0 {
            self.delimited("[", "]", 0..symbols, |p, symbol| write!(p, "s{symbol}"));
        }
    }

    /// An expression that is an operand of `*`, `mod` or a division `binds` tightly, and gets parentheses.
    fn expr(&mut self, expr: AffineExpr, inputs: Inputs, binds: bool) {
        match (expr.kind(self), inputs) {
            (AffineKind::Constant(i64::MIN), _) => write!(self, "({} - 1)", -i64::MAX),
            (AffineKind::Constant(value), _) => self.integer(value),
            (AffineKind::Dim(dim), Some((dims, _))) => self.value(dims[dim as usize]),
            (AffineKind::Symbol(symbol), Some((_, symbols))) => {
                self.delimited("symbol(", ")", [symbols[symbol as usize]], Printer::value);
            }
            (AffineKind::Dim(dim), None) => write!(self, "d{dim}"),
            (AffineKind::Symbol(symbol), None) => write!(self, "s{symbol}"),
            (AffineKind::Binary(op, a, b), _) => {
                self.text(if binds { "(" } else { "" });
                self.binary(op, a, b, inputs);
                self.text(if binds { ")" } else { "" });
            }
        }
    }

    fn binary(&mut self, op: AffineOp, a: AffineExpr, b: AffineExpr, inputs: Inputs) {
        let operator = match op {
            AffineOp::Add => {
                self.expr(a, inputs, false);
                return self.addend(b, inputs);
            }
            AffineOp::Mul if b.as_constant(self) == Some(-1) => {
                self.text("-");
                return self.expr(a, inputs, true);
            }
            AffineOp::Mul => " * ",
            AffineOp::Mod => " mod ",
            AffineOp::FloorDiv => " floordiv ",
            AffineOp::CeilDiv => " ceildiv ",
        };
        self.expr(a, inputs, true);
        self.text(operator);
        self.expr(b, inputs, true);
    }

    /// Prints ` + term`, or ` - ...` if the term is negative.
    fn addend(&mut self, term: AffineExpr, inputs: Inputs) {
        let is_negative = |value: i64| value < 0 && value != i64::MIN;
        match (term.as_constant(self), term.with_constant(self, AffineOp::Mul)) {
            (Some(value), _) if is_negative(value) => write!(self, " - {}", -value),
            (_, Some((base, factor))) if is_negative(factor) => {
                self.text(" - ");
                self.expr(base, inputs, factor != -1 || base.as_binary(self, AffineOp::Add).is_some());
                if factor != -1 {
                    write!(self, " * {}", -factor);
                }
            }
            _ => {
                self.text(" + ");
                self.expr(term, inputs, false);
            }
        }
    }
}
