//! Separate problems of one shape, which share a launch.

use itertools::Itertools;

use super::Group;
use crate::emit::Builder;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::emit::spans::Span;
use crate::isl::{Formula, Result, Var};
use crate::model::Statement;

pub struct Batch {
    /// They tell the problems apart. With none, there is one problem.
    pub counters: Vec<Var>,
    /// Their values, which fill a box.
    values: Formula,
}

/// The problems of a batch, as the host has counted them.
#[derive(Clone, Default)]
pub struct Problems(Vec<(Var, Span)>);

impl Batch {
    /// Takes the batch out of the domains of the group's rewritten statements, if all problems have the same.
    pub fn split_from(group: &Group, statements: &mut [Statement]) -> Result<Option<Self>> {
        let counters = group.outer[group.launched..].to_vec();
        let own = [&counters, &statements[0].iterators[group.outer.len()..]].concat();
        let all = Formula::any(statements.iter().map(|statement| statement.domain.clone()));
        let values = Formula::all(counters.iter().map(|&counter| all.of_one(counter, &own).hull()));
        for statement in statements.iter_mut().filter(|_| !counters.is_empty()) {
            let common = statement.domain.exists(&counters);
            if values.has_strides()? || !(&common & &values).implies(&statement.domain)? {
                return Ok(None);
            }
            statement.domain = common.given(&values.exists(&counters));
        }
        Ok(Some(Self { counters, values }))
    }

    pub fn problems(&self, b: &mut Builder) -> Result<Problems> {
        let span = |&counter: &Var| Ok((counter, b.span(std::slice::from_ref(&self.values), counter, &self.counters)?));
        self.counters.iter().map(span).try_collect().map(Problems)
    }
}

impl Problems {
    fn sizes(&self) -> Vec<Linear> {
        self.0.iter().map(|(_, span)| &span.end - &span.first).collect()
    }

    pub fn count(&self, b: &mut Builder) -> Linear {
        b.product(&self.sizes())
    }

    /// Gives the counters the values that they have in the problem with this number.
    pub fn enter(&self, b: &mut Builder, number: &Linear) {
        for (index, (counter, span)) in b.unravel(number, &self.sizes()).iter().zip(&self.0) {
            b.bind(*counter, &span.first + index);
        }
    }
}
