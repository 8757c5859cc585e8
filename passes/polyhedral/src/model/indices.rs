//! Integer values of the IR as functions of loop counters and parameters.
//!
//! `index` and `i64` arithmetic is taken not to wrap. Narrower arithmetic is exact modulo its width, so it is checked
//! only where the sign matters: in an extension, a comparison or a division.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_affine::{self as affine, Applied};
use terrace_base::arith::{self, CmpIPredicate};
use terrace_base::memref;
use terrace_base::mixed::Mixed;
use terrace_core::prelude::{AffineExpr, AffineKind, AffineOp, Ir, Op, Type, Value};

use super::accesses::MemoryOp;
use super::delinearize::Stride;
use super::{Model, Parameter};
use crate::isl::{Formula, Term, Var};

/// A longer chain of ops counts as not affine. This bounds the recursion.
const LONGEST_CHAIN: usize = 100;
const DEEPEST_CONDITION: usize = 8;
/// The most pieces of an index that `arith.select` gives.
const MOST_CHOICES: usize = 8;
/// With a divisor up to this, a remainder may leave the nest on the host.
const TINY_DIVISOR: i64 = 16;

/// `term + Σ stride * row`, unless it wraps.
#[derive(Clone)]
pub struct Index {
    pub term: Term,
    /// Products that are not affine. They can only be the rows of a linearised subscript.
    pub rows: Vec<(Stride, Term)>,
    /// Where the value is something else.
    pub wraps: Formula,
    /// The width that the value was extended from while it had rows, after which nothing more may be done with it.
    pub extended_from: Option<u32>,
    is_invariant: bool,
    /// Whether it is the signed value, and not just equal to it modulo the width.
    is_exact: bool,
    /// The factors of an invariant product.
    factors: Option<Stride>,
}

impl Index {
    pub fn new(term: Term, is_invariant: bool) -> Self {
        Self {
            term,
            rows: Vec::new(),
            wraps: Formula::never(),
            extended_from: None,
            is_invariant,
            is_exact: true,
            factors: None,
        }
    }

    pub fn constant(value: i64) -> Self {
        Self::new(value.into(), true)
    }

    fn as_constant(&self) -> Option<i64> {
        self.term.constant().ok()?.filter(|_| self.rows.is_empty())
    }

    /// The result of an operation on two indices.
    fn joined(&self, other: &Self, term: Term, rows: Vec<(Stride, Term)>) -> Option<Self> {
        let (wraps, is_invariant) = (&self.wraps | &other.wraps, self.is_invariant && other.is_invariant);
        let open = self.extended_from.is_none() && other.extended_from.is_none();
        open.then(|| Self { rows, wraps, is_exact: false, ..Self::new(term, is_invariant) })
    }

    pub fn add(&self, other: &Self) -> Option<Self> {
        self.joined(other, &self.term + &other.term, [&self.rows[..], &other.rows].concat())
    }

    pub fn multiply(&self, other: &Self) -> Option<Self> {
        if let Some(factor) = other.as_constant() {
            let scale = |(stride, row): &(Stride, Term)| {
                Some((stride.times(&Stride::constant(factor.checked_abs()?))?, row * factor.signum()))
            };
            let rows = self.rows.iter().filter(|_| factor != 0).map(scale).collect::<Option<_>>()?;
            return self.joined(other, &self.term * factor, rows);
        }
        if self.as_constant().is_some() || self.is_invariant && !other.is_invariant {
            return other.multiply(self);
        }
        let stride = other.as_stride()?;
        let outer = self.rows.iter().map(|(outer, row)| Some((outer.times(&stride)?, row.clone())));
        self.joined(other, 0.into(), outer.chain([Some((stride.clone(), self.term.clone()))]).collect::<Option<_>>()?)
    }

    fn as_stride(&self) -> Option<Stride> {
        let plain =
            || self.as_constant().filter(|&c| c > 0).map_or_else(|| Stride::of(self.term.clone()), Stride::constant);
        (self.is_invariant && self.rows.is_empty()).then(|| self.factors.clone().unwrap_or_else(plain))
    }

    /// A function of two affine indices.
    fn combine(&self, other: &Self, function: impl FnOnce(&Term, &Term) -> Term) -> Option<Self> {
        let is_affine = self.rows.is_empty() && other.rows.is_empty();
        Some(Self {
            is_exact: true,
            ..self.joined(other, function(&self.term, &other.term), Vec::new()).filter(|_| is_affine)?
        })
    }

    fn divide(&self, divisor: &Self, function: fn(&Term, i64) -> Term) -> Option<Self> {
        let positive = divisor.as_constant().filter(|&divisor| divisor > 0)?;
        self.combine(divisor, |dividend, _| function(dividend, positive))
    }

    fn assuming(&self, holds: &Formula) -> Self {
        Self { wraps: &self.wraps | &Formula::always().without(holds), ..self.clone() }
    }

    /// The value of an integer of `bits` bits, read as signed.
    fn signed(self, bits: u32) -> Self {
        if self.is_exact || bits >= 64 {
            return self;
        }
        let half = 1 << (bits - 1);
        let checked = if self.rows.is_empty() {
            self.assuming(&(&Term::from(-half).at_most(&self.term) & &self.term.below(&half.into())))
        } else {
            Self { extended_from: Some(bits), ..self }
        };
        Self { is_exact: true, factors: None, ..checked }
    }

    /// The value where it reads the same as signed and as unsigned.
    fn non_negative(&self) -> Option<Self> {
        self.rows.is_empty().then(|| self.assuming(&Term::from(0).at_most(&self.term)))
    }
}

/// Finds the indices of one nest.
pub struct Indices<'a> {
    pub ir: &'a Ir,
    pub model: &'a mut Model,
    nest: Op,
    /// The pure ops of the nest that give the same in every iteration, in order, and their results.
    pub invariant_ops: Vec<Op>,
    invariants: FxHashSet<Value>,
    /// The loads that may become parameters, each with the condition under which it runs at all.
    pub hoistable: FxHashMap<Value, Formula>,
    pub parameters: IndexSet<Var>,
    /// The counter of each loop so far, with the iterations of that loop and of those around it.
    pub domains: Vec<(Var, Formula)>,
    /// Whether an `arith.select`, or a remainder by a parameter, can be an index.
    pub follows_choices: bool,
    known: FxHashMap<Value, Option<Index>>,
    depth: usize,
}

impl<'a> Indices<'a> {
    pub fn new(ir: &'a Ir, model: &'a mut Model, nest: Op) -> Self {
        let (invariants, hoistable, parameters, domains, known) = Default::default();
        let mut indices = Self {
            ir,
            model,
            nest,
            invariant_ops: Vec::new(),
            invariants,
            hoistable,
            parameters,
            domains,
            follows_choices: true,
            known,
            depth: 0,
        };
        for op in nest.walk(ir).skip(1).filter(|op| op.regions(ir).is_empty() && !op.results(ir).is_empty()) {
            if op.is_pure(ir) && op.operands(ir).iter().all(|&operand| indices.is_invariant(operand)) {
                indices.invariant_ops.push(op);
                indices.invariants.extend(op.results(ir));
            }
        }
        indices
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.invariants.contains(&value)
            || !value.is_defined_inside(self.ir, self.nest) && value.def_op(self.ir) != Some(self.nest)
    }

    pub fn define(&mut self, induction_var: Value, term: Term) {
        self.known.insert(induction_var, Some(Index::new(term, false)));
    }

    fn parameter(&mut self, parameter: Parameter) -> Index {
        let var = self.model.parameter(parameter);
        self.parameters.insert(var);
        Index::new(var.into(), true)
    }

    pub fn size(&mut self, source: Value, dim: usize) -> Option<Index> {
        match memref::known_size(source, dim, self.ir) {
            Some(size) => self.of_mixed(size),
            None => self.is_invariant(source).then(|| self.parameter(Parameter::Size(source, dim))),
        }
    }

    pub fn of_mixed(&mut self, index: Mixed) -> Option<Index> {
        match index {
            Mixed::Static(constant) => Some(Index::constant(constant)),
            Mixed::Dynamic(value) => self.signed(value),
        }
    }

    /// The value, read as a signed integer.
    pub fn signed(&mut self, value: Value) -> Option<Index> {
        let bits = bits(value.ty(self.ir), self.ir)?;
        let index = self.modular(value)?;
        // Rather than check that an invariant does not wrap, take what it comes to.
        Some(if !index.is_exact && bits < 64 && self.is_invariant(value) {
            self.parameter(Parameter::Value(value))
        } else {
            index.signed(bits)
        })
    }

    fn modular(&mut self, value: Value) -> Option<Index> {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        bits(value.ty(self.ir), self.ir)?;
        self.depth += 1;
        let mut index = value.def_op(self.ir).filter(|_| self.depth < LONGEST_CHAIN).and_then(|op| self.of_op(op));
        self.depth -= 1;
        let is_simple = |index: &Index| {
            index.rows.is_empty() && matches!((index.term.pieces(), index.wraps.is_never()), (Ok(1), Ok(true)))
        };
        if self.is_invariant(value) && !index.as_ref().is_some_and(is_simple) {
            let factors = value.defined_by::<arith::MulI>(self.ir).and_then(|product| {
                self.modular(product.lhs(self.ir))?
                    .as_stride()?
                    .times(&self.modular(product.rhs(self.ir))?.as_stride()?)
            });
            index = Some(Index { factors, ..self.parameter(Parameter::Value(value)) });
        }
        self.known.insert(value, index.clone());
        index
    }

    fn of_op(&mut self, op: Op) -> Option<Index> {
        let ir = self.ir;
        let result = *op.results(ir).first()?;
        if let Some(constant) = result.constant_int(ir) {
            return Some(Index::constant(constant));
        }
        if let Some(load) = MemoryOp::of(op, ir) {
            return self.hoist(load, result);
        }
        if let Some(dim) = op.cast::<memref::Dim>(ir) {
            return self.size(dim.source(ir), dim.dimension(ir)?);
        }
        if let Some(apply) = op.cast::<affine::Apply>(ir) {
            return self.of_map(apply.applied(ir))?.pop();
        }
        if let Some(min) = op.cast::<affine::Min>(ir) {
            return extremum(&self.of_map(min.applied(ir))?, Term::min);
        }
        if let Some(max) = op.cast::<affine::Max>(ir) {
            return extremum(&self.of_map(max.applied(ir))?, Term::max);
        }
        let narrows = |operand: Value| bits(result.ty(ir), ir) < bits(operand.ty(ir), ir);
        match (op.name(ir), op.operands(ir)) {
            (arith::IndexCast::NAME | arith::IndexCastUI::NAME | arith::TruncI::NAME, &[a]) if narrows(a) => {
                Some(Index { is_exact: false, ..self.modular(a)? })
            }
            (arith::IndexCast::NAME | arith::ExtSI::NAME, &[a]) => self.signed(a),
            (arith::IndexCastUI::NAME | arith::ExtUI::NAME, &[a]) => self.signed(a)?.non_negative(),
            (arith::AddI::NAME, &[a, b]) => self.modular(a)?.add(&self.modular(b)?),
            (arith::SubI::NAME, &[a, b]) => self.modular(a)?.add(&self.modular(b)?.multiply(&Index::constant(-1))?),
            (arith::MulI::NAME, &[a, b]) => self.modular(a)?.multiply(&self.modular(b)?),
            (arith::ShLI::NAME, &[a, b]) => self.modular(a)?.multiply(&power_of_two(b, ir)?),
            (arith::ShRSI::NAME, &[a, b]) => self.signed(a)?.divide(&power_of_two(b, ir)?, Term::floor_div),
            (arith::MinSI::NAME, &[a, b]) => self.signed(a)?.combine(&self.signed(b)?, Term::min),
            (arith::MaxSI::NAME, &[a, b]) => self.signed(a)?.combine(&self.signed(b)?, Term::max),
            (arith::Select::NAME, &[condition, a, b]) if self.follows_choices => {
                let (a, b, (holds, wraps)) = (self.signed(a)?, self.signed(b)?, self.condition(condition, 0)?);
                let chosen = a.combine(&b, |a, b| either(&holds, a, b))?;
                let is_simple = chosen.term.pieces().ok()? <= MOST_CHOICES;
                is_simple.then(|| Index {
                    wraps: &chosen.wraps | &wraps,
                    is_invariant: self.is_invariant(result),
                    ..chosen
                })
            }
            (arith::FloorDivSI::NAME, &[a, b]) => self.signed(a)?.divide(&self.signed(b)?, Term::floor_div),
            (arith::CeilDivSI::NAME, &[a, b]) => self.signed(a)?.divide(&self.signed(b)?, Term::ceil_div),
            (arith::DivSI::NAME | arith::DivUI::NAME, &[a, b]) => {
                self.signed(a)?.non_negative()?.divide(&self.signed(b)?, Term::floor_div)
            }
            (arith::RemSI::NAME | arith::RemUI::NAME, &[a, b]) => {
                let (dividend, divisor) = (self.signed(a)?, self.signed(b)?);
                if op.is::<arith::RemSI>(ir) && divisor.as_constant().is_none() {
                    return self.wrap_around(&dividend, &divisor);
                }
                let dividend = dividend.non_negative()?;
                dividend.divide(&divisor, Term::modulo).or_else(|| self.wrap_around(&dividend, &divisor))
            }
            _ => None,
        }
    }

    /// The signed remainder by a parameter, if the loops keep the dividend within a few multiples of that, as they do in
    /// `(i + 1) % n` for `i` below `n`.
    fn wrap_around(&self, dividend: &Index, divisor: &Index) -> Option<Index> {
        let (a, n) = (&dividend.term, &divisor.term);
        let is_near = &(n * -1).below(a) & &a.below(&(n * 3));
        let mut around = self.domains.iter().filter(|(counter, _)| matches!(a.involves(*counter), Ok(true)));
        let iterations = &around.next_back().filter(|_| divisor.is_invariant && self.follows_choices)?.1;
        if !(iterations & &Term::from(TINY_DIVISOR).below(n)).implies(&is_near).ok()? {
            return None;
        }
        let rest = |a: &Term, n: &Term| either(&a.below(n), a, &either(&a.below(&(n * 2)), &(a - n), &(a - &(n * 2))));
        Some(dividend.combine(divisor, rest)?.assuming(&is_near))
    }

    fn hoist(&mut self, load: MemoryOp, result: Value) -> Option<Index> {
        let condition = self.hoistable.get(&result)?.clone();
        let fixed = |index: Option<Index>| {
            index.filter(|i| i.is_invariant && i.rows.is_empty() && matches!(i.wraps.is_never(), Ok(true)))
        };
        let element = self.of_access(load).into_iter().map(|index| Some(fixed(index)?.term)).collect::<Option<_>>()?;
        Some(self.parameter(Parameter::Loaded { memref: load.memref, element, condition }))
    }

    pub fn of_access(&mut self, access: MemoryOp) -> Vec<Option<Index>> {
        let (map, operands) = access.indices(self.ir);
        match map {
            Some(map) => {
                map.results(self.ir).iter().map(|&expr| self.of_expr(expr, map.dims(self.ir), operands)).collect()
            }
            None => operands.iter().map(|&index| self.signed(index)).collect(),
        }
    }

    pub fn of_map(&mut self, Applied { map, operands }: Applied) -> Option<Vec<Index>> {
        map.results(self.ir).iter().map(|&expr| self.of_expr(expr, map.dims(self.ir), operands)).collect()
    }

    /// The first `dims` of `operands` are the dimensions, and the rest the symbols.
    pub fn of_expr(&mut self, expr: AffineExpr, dims: usize, operands: &[Value]) -> Option<Index> {
        match expr.kind(self.ir) {
            AffineKind::Constant(constant) => Some(Index::constant(constant)),
            AffineKind::Dim(position) => self.signed(operands[position as usize]),
            AffineKind::Symbol(position) => self.signed(operands[dims + position as usize]),
            AffineKind::Binary(op, a, b) => {
                let (a, b) = (self.of_expr(a, dims, operands)?, self.of_expr(b, dims, operands)?);
                match op {
                    AffineOp::Add => a.add(&b),
                    AffineOp::Mul => a.multiply(&b),
                    AffineOp::Mod => a.divide(&b, Term::modulo),
                    AffineOp::FloorDiv => a.divide(&b, Term::floor_div),
                    AffineOp::CeilDiv => a.divide(&b, Term::ceil_div),
                }
            }
        }
    }

    /// Where an `i1` is true, and where that formula is wrong.
    pub fn condition(&mut self, value: Value, depth: usize) -> Option<(Formula, Formula)> {
        let (ir, not) = (self.ir, |formula: &Formula| Formula::always().without(formula));
        let op = value.def_op(ir).filter(|_| depth < DEEPEST_CONDITION);
        let from_op = op.and_then(|op| {
            if let Some(comparison) = op.cast::<arith::CmpI>(ir) {
                return self.comparison(comparison);
            }
            let join: fn(&Formula, &Formula) -> Formula = match op.name(ir) {
                arith::AndI::NAME => |a, b| a & b,
                arith::OrI::NAME => |a, b| a | b,
                arith::XOrI::NAME => |a, b| &a.without(b) | &b.without(a),
                _ => return None,
            };
            let (a, b) = (self.condition(op.operand(ir, 0), depth + 1)?, self.condition(op.operand(ir, 1), depth + 1)?);
            Some((join(&a.0, &b.0), &a.1 | &b.1))
        });
        from_op.or_else(|| {
            let flag = self.signed(value).filter(|flag| flag.rows.is_empty())?;
            Some((not(&flag.term.equals(&0.into())), flag.wraps))
        })
    }

    fn comparison(&mut self, op: arith::CmpI) -> Option<(Formula, Formula)> {
        use CmpIPredicate::*;
        let predicate = op.predicate(self.ir);
        let (mut a, mut b) = (self.signed(op.lhs(self.ir))?, self.signed(op.rhs(self.ir))?);
        if matches!(predicate, Ult | Ule | Ugt | Uge) {
            (a, b) = (a.non_negative()?, b.non_negative()?);
        }
        let wraps = a.combine(&b, |a, _| a.clone())?.wraps;
        let (a, b) = (&a.term, &b.term);
        let holds = match predicate {
            Eq => a.equals(b),
            Ne => &a.below(b) | &b.below(a),
            Slt | Ult => a.below(b),
            Sle | Ule => a.at_most(b),
            Sgt | Ugt => b.below(a),
            Sge | Uge => b.at_most(a),
        };
        Some((holds, wraps))
    }
}

pub fn extremum(indices: &[Index], pick: fn(&Term, &Term) -> Term) -> Option<Index> {
    indices.iter().try_fold(indices.first()?.clone(), |best, index| best.combine(index, pick))
}

fn either(condition: &Formula, then: &Term, otherwise: &Term) -> Term {
    let var = Var::fresh();
    (&(condition & &then.equals(&var.into())) | &otherwise.equals(&var.into()).without(condition)).minimum(var)
}

fn power_of_two(exponent: Value, ir: &Ir) -> Option<Index> {
    exponent
        .constant_int(ir)
        .filter(|exponent| (0..62).contains(exponent))
        .map(|exponent| Index::constant(1 << exponent))
}

fn bits(ty: Type, ir: &Ir) -> Option<u32> {
    if ty == Type::INDEX { Some(64) } else { ty.int_width(ir).filter(|bits| (1..=64).contains(bits)) }
}
