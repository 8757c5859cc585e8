//! From formulas and terms to loops and expressions, by isl's AST generator.

use isl_rs::{ASTExpr, ASTExprOpType, ASTExprType, ASTNode, ASTNodeType, Set};
use rustc_hash::FxHashMap;

use super::ffi::{Build, node_type};
use super::{Error, Formula, Relation, Result, Term, Tuple, Var, integer};

/// An integer or boolean expression. A bare integer stands for true or false where a condition is due.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Int(i64),
    Var(Var),
    Apply(Operator, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Negate,
    Multiply,
    /// By a positive constant, rounding down.
    Divide,
    /// By a positive constant, and never negative.
    Modulo,
    Min,
    Max,
    Compare(Comparison),
    And,
    Or,
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    AtMost,
    Below,
}

#[derive(Debug)]
pub enum Code {
    /// Both bounds are inclusive.
    For {
        counter: Var,
        first: Expr,
        last: Expr,
        step: i64,
        body: Vec<Code>,
    },
    If {
        condition: Expr,
        then: Vec<Code>,
        otherwise: Vec<Code>,
    },
    /// One instance of the item at this index, with the values of its iterators.
    Run {
        item: usize,
        iterators: Vec<(Var, Expr)>,
    },
}

/// Something that [`scan`] runs once for each value of `iterators` in `domain`, at `time`.
pub struct Scanned {
    pub domain: Formula,
    pub iterators: Vec<Var>,
    pub time: Vec<Term>,
}

/// Loops that run all instances of `items` in lexicographic order of their times, wherever `known` holds.
pub fn scan(items: &[Scanned], known: &Formula) -> Result<Vec<Code>> {
    let place = |(index, item): (usize, &Scanned)| Relation::placing(&item.domain, index, &item.iterators, &item.time);
    let schedule = Relation::union(items.iter().enumerate().map(place));
    // isl's generator can confuse two parameters inside a division unless the context lists the same ones as the
    // schedule, in the same order.
    let schedule = schedule.take()?.align_params(known.get()?.get_space()?)?;
    let known = known.take()?.align_params(schedule.get_space()?)?;
    let node = Build::new(known)?.loops(schedule)?;
    Reader { items, counters: FxHashMap::default() }.code(&node)
}

impl Formula {
    /// An expression that tests this formula wherever `known` holds.
    pub fn to_expr(&self, known: &Self) -> Result<Expr> {
        let simpler = self.given(known).take()?;
        Reader::default().expr(&Build::new(Set::universe(simpler.get_space()?)?)?.condition(simpler)?)
    }
}

impl Term {
    /// An expression for this term, of no particular value where the term is undefined.
    pub fn to_expr(&self) -> Result<Expr> {
        if self.pieces()? == 0 {
            return Ok(Expr::Int(0));
        }
        Reader::default().expr(&Build::new(Set::universe(self.get()?.get_domain_space()?)?)?.value(self.take()?)?)
    }
}

#[derive(Default)]
struct Reader<'a> {
    items: &'a [Scanned],
    counters: FxHashMap<String, Var>,
}

impl Reader<'_> {
    fn code(&mut self, node: &ASTNode) -> Result<Vec<Code>> {
        let code = match node_type(node) {
            ASTNodeType::Block => {
                let children = node.block_get_children()?;
                let mut code = Vec::new();
                for position in 0..children.size()? {
                    code.extend(self.code(&children.get_at(position)?)?);
                }
                return Ok(code);
            }
            ASTNodeType::For => self.for_loop(node)?,
            ASTNodeType::If => Code::If {
                condition: self.expr(&node.if_get_cond()?)?,
                then: self.code(&node.if_get_then_node()?)?,
                otherwise: if node.if_has_else_node()? { self.code(&node.if_get_else_node()?)? } else { Vec::new() },
            },
            ASTNodeType::User => {
                let call = node.user_get_expr()?;
                let item = Tuple::index(call.op_get_arg(0)?.id_get_id()?.get_name()?);
                let mut iterators = Vec::new();
                for (position, &iterator) in (1..).zip(&self.items[item].iterators) {
                    iterators.push((iterator, self.expr(&call.op_get_arg(position)?)?));
                }
                Code::Run { item, iterators }
            }
            _ => return Err(unexpected("node")),
        };
        Ok(vec![code])
    }

    fn for_loop(&mut self, node: &ASTNode) -> Result<Code> {
        let Expr::Var(counter) = self.expr(&node.for_get_iterator()?)? else { return Err(unexpected("counter")) };
        let Expr::Int(step) = self.expr(&node.for_get_inc()?)? else { return Err(unexpected("step")) };
        let last = match self.expr(&node.for_get_cond()?)? {
            Expr::Apply(Operator::Compare(comparison), mut sides) if sides[0] == Expr::Var(counter) => {
                let bound = sides.remove(1);
                match comparison {
                    Comparison::Below => Expr::Apply(Operator::Subtract, vec![bound, Expr::Int(1)]),
                    _ => bound,
                }
            }
            _ => return Err(unexpected("loop condition")),
        };
        let first = self.expr(&node.for_get_init()?)?;
        Ok(Code::For { counter, first, last, step, body: self.code(&node.for_get_body()?)? })
    }

    fn expr(&mut self, expr: &ASTExpr) -> Result<Expr> {
        match expr.get_type()? {
            ASTExprType::Int => {
                integer(&expr.int_get_val()?)?.map(Expr::Int).ok_or_else(|| unexpected("large constant"))
            }
            ASTExprType::Id => {
                let id = expr.id_get_id()?;
                let name = id.get_name()?;
                let counter = || *self.counters.entry(name.to_owned()).or_insert_with(Var::fresh);
                Ok(Expr::Var(Var::from_name(name).unwrap_or_else(counter)))
            }
            _ => self.application(expr),
        }
    }

    fn application(&mut self, expr: &ASTExpr) -> Result<Expr> {
        use ASTExprOpType as Op;
        let operand = |position| self.expr(&expr.op_get_arg(position)?);
        let mut operands = (0..expr.op_get_n_arg()?).map(operand).collect::<Result<Vec<_>>>()?;
        let kind = expr.op_get_type()?;
        if matches!(kind, Op::Ge | Op::Gt) {
            operands.reverse();
        }
        let operator = match kind {
            Op::And | Op::AndThen => Operator::And,
            Op::Or | Op::OrElse => Operator::Or,
            Op::Max => Operator::Max,
            Op::Min => Operator::Min,
            Op::Minus => Operator::Negate,
            Op::Add => Operator::Add,
            Op::Sub => Operator::Subtract,
            Op::Mul => Operator::Multiply,
            // The other divisions are exact or of a non-negative number, and `ZdivR` is only compared with zero.
            Op::Div | Op::FdivQ | Op::PdivQ => Operator::Divide,
            Op::PdivR | Op::ZdivR => Operator::Modulo,
            Op::Cond | Op::Select => Operator::Select,
            Op::Eq => Operator::Compare(Comparison::Equal),
            Op::Le | Op::Ge => Operator::Compare(Comparison::AtMost),
            Op::Lt | Op::Gt => Operator::Compare(Comparison::Below),
            _ => return Err(unexpected("operator")),
        };
        Ok(Expr::Apply(operator, operands))
    }
}

fn unexpected(what: &str) -> Error {
    Error(format!("unexpected {what} in generated code"))
}
