//! Sees that the loops of a contraction only add up products of a row's value and a column's, as tensor cores do.

use itertools::Itertools;
use terrace_base::arith::{self, AtomicKind, FastMath};
use terrace_base::math;
use terrace_core::prelude::{Ir, Op, Type, Value};

use super::form::{COLUMNS, Form, ROWS};
use super::operands::Operand;
use super::state::Role;
use crate::model::{Action, Model, Statement};

/// `result += ±(factors) * Σ (row operand * column operand)`, with a product for each pair, in any order.
pub struct Product {
    /// The operands, by index.
    pub pairs: Vec<[usize; 2]>,
    /// For each pair, whether it has the other sign than the first, as in a complex product. Only for `f64`.
    is_opposed: Vec<bool>,
    pub negated: bool,
    pub factors: Vec<Factor>,
    /// The type in which the products are added up: the result's, but at least `f32`.
    pub sum: Type,
}

/// A value that is the same in all iterations.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Factor {
    /// It is defined outside the nest.
    Invariant(Value),
    /// It is in this register of the state.
    Held(usize),
}

#[derive(Default)]
struct Term {
    operands: Vec<usize>,
    factors: Vec<Factor>,
    negated: bool,
}

/// What a value of the statement is, seen through copies.
enum Source {
    Loaded(usize),
    Computed(Op),
    Invariant(Value),
    Other,
}

struct Reader<'a> {
    ir: &'a Ir,
    form: &'a Form,
    index: usize,
    statement: &'a Statement,
    carried: usize,
}

/// More terms or factors than this are not looked at, which bounds the work on values that are used many times.
const MOST_PARTS: usize = 8;

impl Product {
    pub fn of(ir: &Ir, model: &Model, form: &Form) -> Option<Self> {
        let (&[index], Ok(carried)) = (&form.phases.inner[..], form.state.carried().exactly_one()) else { return None };
        let result = &form.state.registers[carried];
        let Role::Carried { operation: Some(operation), .. } = result.role else { return None };
        let statement = &model.statements[form.body.statements[index].id];
        let (reader, mut terms) = (Reader { ir, form, index, statement, carried }, Vec::new());
        for action in &statement.actions {
            if let &(Action::Store { access, value } | Action::Accumulate { access, value, .. }) = action
                && reader.register(access) == Some(carried)
            {
                reader.add(value, false, &mut terms, 0)?;
            }
        }
        let pair = |term: &Term| {
            let on = |side| term.operands.iter().copied().find(|&operand| form.operands[operand].side == Some(side));
            Some([on(ROWS)?, on(COLUMNS)?]).filter(|_| term.operands.len() == 2)
        };
        let factors =
            terms.iter().map(|term| term.factors.iter().copied().sorted().collect_vec()).all_equal_value().ok()?;
        let negated = terms[0].negated;
        let is_opposed = terms.iter().map(|term| term.negated != negated).collect_vec();
        let is_double = |operand: &Operand| model.arrays[operand.access.array].element == Type::F64;
        if is_opposed.contains(&true) && !form.operands.iter().all(is_double) {
            return None;
        }
        let sum = if result.ty == Type::F64 { Type::F64 } else { Type::F32 };
        let pairs = terms.iter().map(pair).collect::<Option<_>>()?;
        (operation.kind == AtomicKind::AddF).then_some(Self { pairs, is_opposed, negated, factors, sum })
    }

    /// Each pair, and whether its product is subtracted.
    pub fn signed_pairs(&self) -> impl Iterator<Item = ([usize; 2], bool)> {
        self.pairs.iter().copied().zip(self.is_opposed.iter().copied())
    }
}

impl Reader<'_> {
    fn register(&self, access: usize) -> Option<usize> {
        self.form.state.named.get(&(self.index, access)).copied()
    }

    fn source(&self, value: Value) -> Source {
        match self.statement.actions.iter().find(|action| action.defines(value, self.ir)) {
            None => Source::Invariant(value),
            Some(&Action::Load { access, .. }) => Source::Loaded(access),
            Some(&Action::Copy { value, .. }) => self.source(value),
            Some(&Action::Op { op, .. }) => Source::Computed(op),
            Some(_) => Source::Other,
        }
    }

    /// Whether the op may be regrouped, and fused with its neighbour.
    fn is_free(&self, op: Op) -> bool {
        arith::fastmath(op, self.ir).contains(FastMath::REASSOC | FastMath::CONTRACT)
    }

    /// Appends the terms of a sum, but for the result's old value.
    fn add(&self, value: Value, negated: bool, terms: &mut Vec<Term>, depth: usize) -> Option<()> {
        let ir = self.ir;
        match self.source(value) {
            _ if depth > MOST_PARTS || terms.len() > MOST_PARTS => None,
            Source::Loaded(access) if self.register(access) == Some(self.carried) => Some(()),
            Source::Computed(op) if (op.is::<arith::AddF>(ir) || op.is::<arith::SubF>(ir)) && self.is_free(op) => {
                self.add(op.operand(ir, 0), negated, terms, depth + 1)?;
                self.add(op.operand(ir, 1), negated != op.is::<arith::SubF>(ir), terms, depth + 1)
            }
            Source::Computed(op) if op.is::<math::Fma>(ir) && self.is_free(op) => {
                terms.push(self.term(&op.operands(ir)[..2], negated)?);
                self.add(op.operand(ir, 2), negated, terms, depth + 1)
            }
            _ => self.term(&[value], negated).map(|term| terms.push(term)),
        }
    }

    fn term(&self, factors: &[Value], negated: bool) -> Option<Term> {
        let mut term = Term { negated, ..Term::default() };
        factors.iter().try_for_each(|&factor| self.multiply(factor, &mut term, 0)).map(|()| term)
    }

    fn multiply(&self, value: Value, term: &mut Term, depth: usize) -> Option<()> {
        let ir = self.ir;
        match self.source(value) {
            _ if depth > MOST_PARTS => return None,
            Source::Invariant(value) => term.factors.push(Factor::Invariant(value)),
            Source::Loaded(access) => match self.register(access) {
                Some(register) if self.is_unchanging(register) => term.factors.push(Factor::Held(register)),
                Some(_) => return None,
                None => term.operands.push(self.form.streamed[&(self.index, access)]),
            },
            Source::Computed(op) if op.is::<arith::MulF>(ir) && self.is_free(op) => {
                op.operands(ir).iter().try_for_each(|&factor| self.multiply(factor, term, depth + 1))?
            }
            Source::Computed(op) if op.is::<arith::NegF>(ir) || op.is::<arith::ExtF>(ir) => {
                term.negated ^= op.is::<arith::NegF>(ir);
                self.multiply(op.operand(ir, 0), term, depth + 1)?
            }
            Source::Computed(_) | Source::Other => return None,
        }
        Some(())
    }

    fn is_unchanging(&self, register: usize) -> bool {
        let mut accesses = self.statement.accesses.iter().enumerate();
        accesses.all(|(position, access)| !access.writes || self.register(position) != Some(register))
    }
}
