//! The loops that replace a region, with all that is decided about them.

use itertools::Itertools;
use terrace_core::prelude::{Ir, Op, Value};

use super::contraction::Contraction;
use super::tasks::Tasks;
use super::tiles::Tiles;
use crate::isl::{Expr, Formula, Operator, Result, Term, Var};
use crate::model::{Access, Action, ArrayId, Operation, Statement};

pub enum Node {
    Run(Run),
    Loop(Loop),
    Strips(Strips),
    Tasks(Tasks),
    Tiles(Tiles),
    Contraction(Box<Contraction>),
}

/// A statement whose iterators are the counters of the loops around it.
pub struct Run {
    pub statement: Statement,
    /// For each iterator, the name that it had before it got a loop.
    pub names: Vec<Var>,
    /// What the loops leave to be tested.
    pub guard: Expr,
    /// For each access. `None` is one that is not affine.
    pub subscripts: Vec<Vec<Option<Expr>>>,
    pub updates: Vec<Accumulation>,
}

/// The two accesses with which a statement accumulates into an element.
#[derive(Clone, Copy)]
pub struct Accumulation {
    pub load: usize,
    pub store: usize,
    pub operation: Operation,
    /// The value that it loads.
    pub name: Value,
}

pub struct Loop {
    pub counter: Var,
    pub span: Span,
    pub body: Vec<Node>,
    pub carries: Carries,
    /// Neighbouring iterations may run their inner loops together if each trails the one before by this much.
    pub lag: Option<i64>,
    /// The temporaries that live within one iteration, each with the counters that tell its copies apart.
    pub privates: Vec<Element>,
    pub mode: Mode,
    /// The elements that stay in registers while the loop runs.
    pub held: Vec<Held>,
}

/// What ties the iterations of a loop together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carries {
    Nothing,
    /// Only updates that may be reordered.
    Reductions,
    Dependences,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Serial,
    /// This many iterations share their inner loops.
    Jam(i64),
    /// `copies` vectors of `lanes` iterations at a time. If it `masks`, what is left over also runs as vectors.
    Vector {
        lanes: i64,
        copies: i64,
        masks: bool,
    },
}

#[derive(Clone, PartialEq)]
pub struct Element {
    pub array: ArrayId,
    pub subscripts: Vec<Expr>,
}

pub struct Held {
    pub element: Element,
    /// Set if the loop's own lanes each keep a partial result.
    pub reduction: Option<Operation>,
}

/// Runs its body for one range after another, of `size` values of some counters.
pub struct Strips {
    pub span: Span,
    pub size: i64,
    /// The strip's first value.
    pub first: Var,
    /// If strips have to be shorter where their temporaries are long: the variable for the strip's last value, and
    /// the elements that those have for each value.
    pub shrinking: Option<(Var, Expr)>,
    /// The counters that are confined to the strip. The body's own bounds confine any others.
    pub counters: Vec<Var>,
    /// The temporaries that live within one strip.
    pub privates: Vec<Element>,
    pub body: Vec<Node>,
}

impl Strips {
    pub fn new(span: Span, size: i64, first: Var, body: Vec<Node>) -> Self {
        Self { span, size, first, shrinking: None, counters: Vec::new(), privates: Vec::new(), body }
    }
}

/// `first..=last` where the condition holds, and empty elsewhere.
#[derive(Clone)]
pub struct Span {
    pub condition: Expr,
    pub first: Expr,
    pub last: Expr,
}

impl Span {
    /// From the least to the greatest value of `var` in `values`, wherever `known` holds.
    pub fn of(values: &Formula, var: Var, known: &Formula) -> Result<Self> {
        let exist = values.exists(&[var]);
        let here = known & &exist;
        let [first, last] = [values.minimum(var), values.maximum(var)].map(|bound| bound.given(&here).to_expr());
        Ok(Self { condition: exist.to_expr(known)?, first: first?, last: last? })
    }

    pub fn involves(&self, var: Var) -> bool {
        [&self.condition, &self.first, &self.last].iter().any(|expr| involves(expr, var))
    }

    /// Whether both ends move with `vars`, so that it may be a sliver of the box around it.
    pub fn is_band(&self, vars: &[Var]) -> bool {
        [&self.first, &self.last].iter().all(|end| vars.iter().any(|&var| involves(end, var)))
    }

    /// How many values it has, if that is a constant.
    pub fn length(&self) -> Option<i64> {
        match (&self.condition, &self.first, &self.last) {
            (Expr::Int(1), Expr::Int(first), Expr::Int(last)) => last.checked_sub(*first)?.checked_add(1),
            _ => None,
        }
    }
}

impl Run {
    pub fn new(statement: Statement, known: &Formula) -> Result<Self> {
        let of_access = |access: &Access| {
            access.subscripts.iter().map(|term| term.as_ref().map(Term::to_expr).transpose()).collect::<Result<_>>()
        };
        Ok(Self {
            guard: statement.domain.to_expr(known)?,
            subscripts: statement.accesses.iter().map(of_access).try_collect()?,
            names: statement.iterators.clone(),
            updates: Vec::new(),
            statement,
        })
    }

    /// The element of an access, if all its subscripts are affine.
    pub fn element(&self, access: usize) -> Option<Element> {
        let subscripts = self.subscripts[access].iter().cloned().collect::<Option<_>>()?;
        Some(Element { array: self.statement.accesses[access].array, subscripts })
    }

    /// The element of each access that has affine subscripts.
    pub fn elements(&self) -> impl Iterator<Item = (&Access, Element)> {
        let accesses = self.statement.accesses.iter().enumerate();
        accesses.filter_map(|(index, access)| Some((access, self.element(index)?)))
    }

    pub fn counter_named(&self, name: Var) -> Option<Var> {
        Some(self.statement.iterators[self.names.iter().position(|&own| own == name)?])
    }
}

impl Element {
    pub fn involves(&self, var: Var) -> bool {
        self.subscripts.iter().any(|subscript| involves(subscript, var))
    }

    /// Whether the next value of `var` names the next element of the row.
    pub fn follows(&self, var: Var) -> bool {
        self.subscripts
            .split_last()
            .is_some_and(|(last, outer)| slope(last, var) == Some(1) && !outer.iter().any(|row| involves(row, var)))
    }
}

impl Loop {
    /// A plain loop over the values that `counter` has in `range`.
    pub fn new(counter: Var, range: &Formula, known: &Formula, carries: Carries, body: Vec<Node>) -> Result<Self> {
        let (span, privates, held) = (Span::of(range, counter, known)?, Vec::new(), Vec::new());
        Ok(Self { counter, span, body, carries, lag: None, privates, mode: Mode::Serial, held })
    }

    pub fn is_innermost(&self) -> bool {
        self.body.iter().all(|node| matches!(node, Node::Run(_)))
    }

    /// How many iterations it takes at a time.
    pub fn step(&self) -> i64 {
        match self.mode {
            Mode::Serial => 1,
            Mode::Jam(count) => count,
            Mode::Vector { lanes, copies, .. } => lanes * copies,
        }
    }
}

impl Node {
    pub fn body(&self) -> &[Node] {
        match self {
            Self::Run(_) | Self::Contraction(_) => &[],
            Self::Loop(Loop { body, .. })
            | Self::Strips(Strips { body, .. })
            | Self::Tasks(Tasks { body, .. })
            | Self::Tiles(Tiles { body, .. }) => body,
        }
    }
}

/// `nodes` and all inside them, each before its body.
pub fn walk(nodes: &[Node]) -> Vec<&Node> {
    nodes.iter().flat_map(|node| [node].into_iter().chain(walk(node.body()))).collect()
}

pub fn runs(nodes: &[Node]) -> Vec<&Run> {
    walk(nodes).into_iter().filter_map(|node| if let Node::Run(run) = node { Some(run) } else { None }).collect()
}

pub fn loops(nodes: &[Node]) -> Vec<&Loop> {
    walk(nodes).into_iter().filter_map(|node| if let Node::Loop(inner) = node { Some(inner) } else { None }).collect()
}

/// Whether a statement is straight-line arithmetic between accesses that it always makes.
pub fn is_plain(statement: &Statement, ir: &Ir) -> bool {
    let is_arithmetic = |op: Op| {
        let mut values = op.operands(ir).iter().chain(op.results(ir));
        op.regions(ir).is_empty() && values.all(|value| value.ty(ir).bit_width(ir).is_some_and(|bits| bits <= 64))
    };
    statement.accesses.iter().all(Access::is_regular)
        && statement.actions.iter().all(|action| !matches!(action, &Action::Op { op, .. } if !is_arithmetic(op)))
}

pub fn involves(expr: &Expr, var: Var) -> bool {
    match expr {
        Expr::Int(_) => false,
        Expr::Var(own) => *own == var,
        Expr::Apply(_, operands) => operands.iter().any(|operand| involves(operand, var)),
    }
}

/// How much `expr` grows when `var` grows by one, if that is plainly a constant.
pub fn slope(expr: &Expr, var: Var) -> Option<i64> {
    match expr {
        _ if !involves(expr, var) => Some(0),
        Expr::Apply(operator, operands) => match (operator, &operands[..]) {
            (Operator::Add, [a, b]) => slope(a, var)?.checked_add(slope(b, var)?),
            (Operator::Subtract, [a, b]) => slope(a, var)?.checked_sub(slope(b, var)?),
            (Operator::Negate, [a]) => slope(a, var)?.checked_neg(),
            (Operator::Multiply, [Expr::Int(factor), a] | [a, Expr::Int(factor)]) => {
                slope(a, var)?.checked_mul(*factor)
            }
            _ => None,
        },
        _ => Some(1),
    }
}
