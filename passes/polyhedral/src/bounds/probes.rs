//! The extreme values of a subscript, as expressions that the program can evaluate.

use std::convert::Infallible;

use itertools::Itertools;
use terrace_base::arith::{self, CmpIPredicate};
use terrace_core::prelude::{Rewriter, Value};

use super::Subscript;
use crate::emit::linear::Linear;
use crate::emit::{Builder, Truth};
use crate::isl::{Expr, Formula, Result, Term, Var};
use crate::model::Index;

#[derive(Clone)]
pub struct Instances {
    pub iterators: Vec<Var>,
    pub domain: Formula,
    /// Whether all of them happen. If not, no others do.
    pub is_certain: bool,
}

/// An index that the program surely reaches where a condition holds.
pub struct Probe {
    subscript: Subscript,
    condition: Expr,
    /// A sum of products.
    index: Vec<Vec<Expr>>,
    size: Expr,
}

type Extreme = fn(&Formula, Var) -> Term;

#[derive(Default)]
pub struct Prober {
    /// The values of the parameters that each earlier probe refuses.
    refused: Vec<Formula>,
}

impl Prober {
    /// The probes that fail if `index` leaves `0..size`. `None` if that depends on more than the known parameters.
    pub fn probes(
        &mut self,
        subscript: Subscript,
        (index, size): (&Index, &Index),
        at: &Instances,
        unknown: &[Var],
    ) -> Result<Option<Vec<Probe>>> {
        let (domain, size) = (at.domain.without(&index.wraps).without(&size.wraps), &size.term);
        let cases: [(Formula, Extreme); 2] = match index.rows.is_empty() {
            true => [
                (&domain & &size.at_most(&index.term), Formula::maximum),
                (&domain & &index.term.below(&0.into()), Formula::minimum),
            ],
            // For rows of a run-time length, the last and the first element are worked out and then compared.
            false => [(domain.clone(), Formula::maximum), (domain, Formula::minimum)],
        };
        let parts = parts(index);
        let terms = || parts.iter().flat_map(|(factors, part)| factors.iter().chain([part])).chain([size]);
        let mut probes = Vec::new();
        for (instances, extreme) in cases {
            if instances.is_never()? {
                continue;
            }
            let is_unknown = terms().map(|term| term.involves_any(unknown)).fold_ok(false, |any, one| any || one)?;
            let known_instances = instances.exists(unknown);
            if !at.is_certain
                || is_unknown
                || size.involves_any(&at.iterators)?
                || !unknown.is_empty() && !known_instances.implies(&instances)?
            {
                return Ok(None);
            }
            let condition = known_instances.exists(&at.iterators);
            if index.rows.is_empty() {
                if self.refused.iter().any(|earlier| condition.implies(earlier).unwrap_or(false)) {
                    continue;
                }
                self.refused.push(condition.clone());
            }
            let (mut instances, mut sum) = (known_instances, Vec::new());
            for (factors, part) in &parts {
                let var = Var::fresh();
                let value = extreme(&(&instances & &Term::from(var).equals(part)).exists(&at.iterators), var);
                instances = &instances & &part.equals(&value);
                sum.push(factors.iter().chain([&value.given(&condition)]).map(Term::to_expr).try_collect()?);
            }
            let condition = condition.to_expr(&Formula::always())?;
            probes.push(Probe { subscript, condition, index: sum, size: size.to_expr()? });
        }
        Ok(Some(probes))
    }
}

/// The index as a sum of parts that are each multiplied by invariant factors, the outermost row first.
fn parts(index: &Index) -> Vec<(Vec<Term>, Term)> {
    let rows = index.rows.iter().map(|(stride, row)| (stride.factors().collect_vec(), row.clone()));
    let rows = rows.sorted_by_key(|(factors, _)| std::cmp::Reverse(factors.len()));
    rows.chain([(Vec::new(), index.term.clone())]).collect()
}

impl Probe {
    pub fn emit(&self, b: &mut Builder, refuse: &mut impl FnMut(&mut Rewriter, Subscript, [Value; 2])) {
        let is_reached = b.truth(&self.condition, &[]);
        let Ok(()) = b.when(is_reached, |b| {
            let mut index = Linear::from(0);
            for factors in &self.index {
                let product = factors.iter().fold(Linear::from(1), |product, factor| {
                    let factor = b.index(factor, &[]);
                    b.multiply(&product, &factor)
                });
                index = &index + &product;
            }
            let size = b.index(&self.size, &[]);
            let size = b.max(&size, &0.into());
            let values = [b.value(&index), b.value(&size)];
            // As unsigned, a negative index is too large.
            let is_outside = arith::CmpI::emit(&mut b.rw, CmpIPredicate::Uge, values[0], values[1]);
            b.when(Truth::Computed(is_outside), |b| {
                refuse(&mut b.rw, self.subscript, values);
                Ok::<_, Infallible>(())
            })
        });
    }
}
