//! The polyhedral model of a function's loop nests: statements, their domains, and the elements that they touch.
//!
//! Building it leaves the IR as it is. A scalar that passes from one statement to another, whether an SSA value, an
//! `iter_args` or an `alloca` in a loop, is a temporary array with an element for each iteration, so it ties no
//! iterations together. Where it is stored is decided once the schedule is known.

mod accesses;
mod best;
mod carries;
mod chunks;
mod control;
mod dataflow;
mod delinearize;
mod extract;
mod indices;
mod operands;
mod periods;
mod privatize;
mod reductions;
mod renaming;
mod reorder;
mod reversal;
mod row_totals;
mod statements;
mod sums;
mod updates;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_core::prelude::{Attr, DYNAMIC, Ir, Loc, Op, Type, Value};

use crate::isl::{Formula, Relation, Result, Term, Var};
use crate::nest::Nest;

pub use accesses::MemoryOp;
pub use chunks::{Chunked, in_chunks};
pub use control::{Loop, is_loop};
pub use extract::{Assumptions, extract};
pub use indices::{Index, Indices};
pub use periods::{period, unroll};
pub use privatize::{MOST_PRIVATE_ELEMENTS, privatize};
pub use reductions::{Deal, SHORT_LOOP, missing_flag, split_reductions};
pub use renaming::rename_storage;
pub use reorder::reorder;
pub use reversal::reverse_reductions;
pub use row_totals::total_by_rows;
pub use updates::{Operation, Update, extrema_of};

pub type ArrayId = usize;
/// Within a nest, ids are in source order, and so are the nests of a block.
pub type StatementId = usize;

#[derive(Default)]
pub struct Model {
    pub arrays: Vec<Array>,
    pub statements: Vec<Statement>,
    pub parameters: FxHashMap<Var, Parameter>,
    /// The parameter for each value, or for each dimension of one, and the arrays for each memref. Nests share them.
    vars: FxHashMap<(Value, Option<usize>), Var>,
    views: FxHashMap<Value, Vec<ArrayId>>,
}

/// One op of the source with all that is inside it.
#[derive(Clone)]
pub struct SourceNest {
    pub op: Op,
    pub statements: Vec<StatementId>,
    /// The parameters that it uses, each after those that it is computed from.
    pub parameters: IndexSet<Var>,
    /// The pure ops inside it that give the same in every iteration, in order. They run once, in front of it.
    pub invariant_ops: Vec<Op>,
    /// The results of the op that are used, each with the temporary that holds it.
    pub results: Vec<(Value, ArrayId)>,
    /// The parameter values for which the model is wrong, because an index wraps or leaves its row.
    pub invalid: Formula,
}

/// An integer that does not change while a nest runs.
#[derive(Clone)]
pub enum Parameter {
    Value(Value),
    /// The size of a memref in one dimension.
    Size(Value, usize),
    /// An element that the nest does not write. It is loaded only where `condition` holds, and is zero elsewhere.
    Loaded {
        memref: Value,
        element: Vec<Term>,
        condition: Formula,
    },
}

#[derive(Clone)]
pub struct Array {
    pub element: Type,
    pub element_bytes: i64,
    /// How many subscripts an access has.
    pub rank: usize,
    pub origin: Origin,
    pub loc: Loc,
}

#[derive(Clone)]
pub enum Origin {
    /// A memref from outside the nest. `shape` may have dynamic sizes.
    Memref { memref: Value, shape: Vec<i64>, row_major: bool },
    /// A one-dimensional memref that is indexed as rows of these lengths, outermost first.
    /// The indices are computed in integers of `bits` bits.
    Flat { memref: Value, rows: Vec<Term>, bits: u32 },
    /// Its first subscripts are the counters of the loops around its declaration, and the rest span `shape`.
    Temporary { shape: Vec<Term>, elements: Option<i64> },
}

#[derive(Clone)]
pub struct Statement {
    /// The counters of the loops around it, outermost first.
    pub iterators: Vec<Var>,
    pub domain: Formula,
    pub actions: Vec<Action>,
    /// In the order in which they happen.
    pub accesses: Vec<Access>,
    /// Whether its ops may run on any operands without trapping.
    pub speculatable: bool,
}

/// A step of a statement. Values of the source serve as the names of what it computes.
#[derive(Clone)]
pub enum Action {
    Load {
        access: usize,
        result: Value,
    },
    Store {
        access: usize,
        value: Value,
    },
    /// Its access is opaque.
    StoreIf {
        access: usize,
        value: Value,
        condition: Value,
    },
    /// An induction variable, or the size of a view.
    Index {
        result: Value,
        term: Term,
    },
    Copy {
        result: Value,
        value: Value,
    },
    /// Stores the value that a reduction starts from.
    Initialise {
        access: usize,
        value: Attr,
    },
    /// Combines `value` with the element that `access` reads and the next access writes.
    Accumulate {
        access: usize,
        value: Value,
        operation: Operation,
    },
    /// An op that is copied whole, with any regions that it has. Its accesses, if any, start at `access`.
    Op {
        op: Op,
        access: usize,
    },
}

#[derive(Clone)]
pub struct Access {
    pub array: ArrayId,
    pub writes: bool,
    /// `None` for one that is no affine function of the iterators.
    pub subscripts: Vec<Option<Term>>,
    /// Whether it is within an [`Action::Op`]: it may then not happen, and always goes to the array itself.
    pub opaque: bool,
    /// The instances that make the access, if not all do.
    pub only: Option<Formula>,
    pub loc: Loc,
}

impl Model {
    pub fn accesses<'a>(&'a self, statements: &'a [StatementId]) -> impl Iterator<Item = (StatementId, &'a Access)> {
        statements.iter().flat_map(|&id| self.statements[id].accesses.iter().map(move |access| (id, access)))
    }

    /// Statements that give the same as those of a nest, with its contractions in their plainest form.
    pub fn simplified(&mut self, ir: &Ir, nest: &[StatementId]) -> Result<Vec<StatementId>> {
        let mut statements = nest.iter().map(|&id| self.statements[id].clone()).collect();
        let has_changed = carries::merge_carried(self, &mut statements)?
            | sums::separate_sums(ir, self, &mut statements)?
            | operands::hoist_operands(ir, self, &mut statements)?;
        Ok(if has_changed { self.add_statements(statements) } else { nest.to_vec() })
    }

    /// The loops of the source around `statements`, which are in source order.
    pub fn source_order(&self, statements: &[StatementId]) -> Vec<Nest<StatementId>> {
        Nest::group(&statements.iter().map(|&id| (&self.statements[id].iterators[..], id)).collect_vec())
    }

    /// `statement instance -> point`, whatever the statement's domain: isl is much quicker without that.
    pub fn placing(&self, id: StatementId, point: &[Term]) -> Relation {
        Relation::placing(&Formula::always(), id, &self.statements[id].iterators, point)
    }

    /// From each instance in the statement's domain to the point with no coordinates.
    pub fn instances(&self, id: StatementId) -> Relation {
        Relation::placing(&self.statements[id].domain, id, &self.statements[id].iterators, &[])
    }

    /// `statement instance -> iteration` of `loops`, which are around all the statements.
    pub fn iteration(&self, statements: &[StatementId], loops: &[Var]) -> Relation {
        let counters = loops.iter().map(|&counter| Term::from(counter)).collect_vec();
        Relation::union(statements.iter().map(|&id| self.placing(id, &counters)))
    }

    /// The elements, named by `element`, that an access touches in any instance of its statement.
    pub fn footprint(&self, id: StatementId, access: &Access, element: &[Var]) -> Formula {
        (&self.statements[id].domain & &access.touches(element)).exists(&self.statements[id].iterators)
    }

    fn parameter(&mut self, parameter: Parameter) -> Var {
        let var = match parameter {
            Parameter::Value(value) => *self.vars.entry((value, None)).or_insert_with(Var::fresh),
            Parameter::Size(memref, dim) => *self.vars.entry((memref, Some(dim))).or_insert_with(Var::fresh),
            Parameter::Loaded { .. } => Var::fresh(),
        };
        self.parameters.insert(var, parameter);
        var
    }

    pub fn add_array(&mut self, array: Array) -> ArrayId {
        self.arrays.push(array);
        self.arrays.len() - 1
    }

    /// A temporary with one copy of `shape` for each iteration of `loops` loops.
    pub fn add_temporary(&mut self, like: (Type, i64), loops: usize, shape: Vec<Term>, loc: Loc) -> Result<ArrayId> {
        let sizes: Option<Vec<i64>> = shape.iter().map(Term::constant).collect::<Result<_>>()?;
        let elements = sizes.and_then(|sizes| sizes.into_iter().try_fold(1, i64::checked_mul));
        let rank = loops + shape.len();
        let origin = Origin::Temporary { shape, elements };
        Ok(self.add_array(Array { element: like.0, element_bytes: like.1, rank, origin, loc }))
    }

    pub fn add_statements(&mut self, statements: impl IntoIterator<Item = Statement>) -> Vec<StatementId> {
        let first = self.statements.len();
        self.statements.extend(statements);
        (first..self.statements.len()).collect()
    }
}

impl Array {
    pub fn memref(&self) -> Option<Value> {
        match self.origin {
            Origin::Memref { memref, .. } | Origin::Flat { memref, .. } => Some(memref),
            Origin::Temporary { .. } => None,
        }
    }

    /// How many of the subscripts are counters of the loops around a temporary's declaration.
    pub fn loops(&self) -> usize {
        if let Origin::Temporary { shape, .. } = &self.origin { self.rank - shape.len() } else { 0 }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(&self.origin, Origin::Temporary { shape, .. } if shape.is_empty())
    }

    /// Whether `width` neighbours in a row, starting at a multiple of `width`, can be aligned in every row.
    pub fn allows_vectors(&self, width: i64) -> bool {
        self.element != Type::I1
            && match &self.origin {
                Origin::Memref { shape, row_major, .. } => match shape[..] {
                    [] => false,
                    [_] => *row_major,
                    [.., row] => *row_major && (row == DYNAMIC || row % width == 0),
                },
                Origin::Flat { .. } => true,
                Origin::Temporary { .. } => false,
            }
    }
}

impl Access {
    /// A certain access to the element with these subscripts.
    pub fn new(array: ArrayId, writes: bool, subscripts: impl IntoIterator<Item = Term>, loc: Loc) -> Self {
        Self { array, writes, subscripts: subscripts.into_iter().map(Some).collect(), opaque: false, only: None, loc }
    }

    pub fn noun(&self) -> &'static str {
        if self.writes { "write" } else { "read" }
    }

    pub fn may_conflict(&self, other: &Self) -> bool {
        self.array == other.array && (self.writes || other.writes)
    }

    /// Whether every instance of the statement touches one known element.
    pub fn is_regular(&self) -> bool {
        !self.opaque && self.only.is_none()
    }

    pub fn known_subscripts(&self) -> impl Iterator<Item = &Term> {
        self.subscripts.iter().flatten()
    }

    /// The instance may touch the element that `element` names.
    pub fn touches(&self, element: &[Var]) -> Formula {
        let equal = |(subscript, &var): (&Option<Term>, _)| Some(Term::from(var).equals(subscript.as_ref()?));
        Formula::all(self.subscripts.iter().zip(element).filter_map(equal).chain(self.only.clone()))
    }

    pub fn involves_any(&self, vars: &[Var]) -> Result<bool> {
        self.known_subscripts().map(|subscript| subscript.involves_any(vars)).fold_ok(false, |any, one| any || one)
    }

    /// Those of `vars` on which a subscript depends.
    pub fn followed(&self, vars: &[Var]) -> Result<Vec<Var>> {
        vars.iter().filter_map(|&var| self.involves_any(&[var]).map(|does| does.then_some(var)).transpose()).collect()
    }

    /// Whether the two have the same subscripts of one array.
    pub fn same_element(&self, other: &Self) -> Result<bool> {
        if self.array != other.array {
            return Ok(false);
        }
        for pair in self.subscripts.iter().zip(&other.subscripts) {
            let (Some(mine), Some(theirs)) = pair else { return Ok(false) };
            if !mine.same_as(theirs)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first of `others` that is the [same element](Self::same_element).
    pub fn position_among<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Result<Option<usize>> {
        others.into_iter().map(|other| self.same_element(other)).process_results(|mut same| same.position(|same| same))
    }

    /// Whether the next value of `var` touches a neighbour in the same row.
    pub fn is_contiguous_along(&self, var: Var) -> Result<bool> {
        let Some((Some(last), outer)) = self.subscripts.split_last() else { return Ok(false) };
        let moves_row =
            outer.iter().flatten().map(|subscript| subscript.involves(var)).fold_ok(false, |a, b| a || b)?;
        Ok(!moves_row && matches!(last.slope(var)?, Some(1 | -1)))
    }

    /// The access with each variable replaced by its value.
    pub fn substitute(&self, values: &[(Var, Term)]) -> Self {
        let subscripts = self.subscripts.iter().map(|subscript| Some(subscript.as_ref()?.substitute(values))).collect();
        Self { subscripts, only: self.only.as_ref().map(|only| only.substitute(values)), ..*self }
    }
}

impl Statement {
    /// Makes each instance go on with the work of `next`.
    pub fn append(&mut self, next: &Self) {
        for mut action in next.actions.iter().cloned() {
            match &mut action {
                Action::Load { access, .. }
                | Action::Store { access, .. }
                | Action::StoreIf { access, .. }
                | Action::Initialise { access, .. }
                | Action::Accumulate { access, .. }
                | Action::Op { access, .. } => *access += self.accesses.len(),
                Action::Index { .. } | Action::Copy { .. } => {}
            }
            self.actions.push(action);
        }
        self.accesses.extend_from_slice(&next.accesses);
        self.speculatable &= next.speculatable;
    }

    /// The statement with each variable replaced by its value, but in the list of iterators.
    pub fn substitute(&self, values: &[(Var, Term)]) -> Self {
        let action = |action: &Action| match action {
            Action::Index { result, term } => Action::Index { result: *result, term: term.substitute(values) },
            other => other.clone(),
        };
        Self {
            domain: self.domain.substitute(values),
            actions: self.actions.iter().map(action).collect(),
            accesses: self.accesses.iter().map(|access| access.substitute(values)).collect(),
            ..self.clone()
        }
    }
}
