//! The named numbers that a strategy lets the user, and `terrace tune`, choose for a nest.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use serde::Serialize;
use terrace_core::prelude::*;

use crate::kernel::Choices;

/// What the names of the attributes that steer a nest start with.
pub const PREFIX: &str = "terrace.";

/// A choice that a strategy has made.
#[derive(Clone, Debug, Serialize)]
pub struct Parameter {
    /// The attribute `terrace.NAME` on the nest sets it.
    pub name: &'static str,
    pub value: i64,
    /// All that it could be, in ascending order.
    pub candidates: Vec<i64>,
}

/// What a nest's attributes ask for, and what strategies have made of that. Clones share the latter.
#[derive(Clone, Debug, Default)]
pub struct Parameters {
    wanted: BTreeMap<String, i64>,
    chosen: Rc<RefCell<Vec<Parameter>>>,
}

impl Parameters {
    pub fn of(nest: Op, ir: &Ir) -> Self {
        let attributes = nest.attr_dict(ir).into_iter().flat_map(|dict| dict.entries(ir));
        let wanted = attributes.filter_map(|(name, attr)| Some((name.strip_prefix(PREFIX)?.into(), attr.as_int(ir)?)));
        Self { wanted: wanted.collect(), chosen: Rc::default() }
    }

    pub fn chosen(&self) -> Vec<Parameter> {
        self.chosen.borrow().clone()
    }

    /// Says why each attribute that a strategy passed over has no effect. That is no error, since a nest may have been
    /// tuned for another architecture.
    pub fn complaints(&self) -> Vec<String> {
        let complaint = |Parameter { name, value, candidates }: &Parameter| {
            let wanted = self.wanted.get(*name).filter(|&wanted| wanted != value)?;
            Some(format!("{PREFIX}{name} is {value}, not {wanted}: it can only be {}", candidates.iter().join(", ")))
        };
        self.chosen.borrow().iter().filter_map(complaint).collect()
    }
}

impl Choices {
    /// `default`, or else the one of `others` that the nest's attribute `terrace.NAME` names. `terrace tune` tries them.
    pub fn parameter(&self, name: &'static str, default: i64, others: impl IntoIterator<Item = i64>) -> i64 {
        let candidates = others.into_iter().chain([default]).sorted_unstable().dedup().collect_vec();
        let value = self.parameters.wanted.get(name).copied().filter(|n| candidates.contains(n)).unwrap_or(default);
        let mut chosen = self.parameters.chosen.borrow_mut();
        chosen.retain(|earlier| earlier.name != name);
        chosen.push(Parameter { name, value, candidates });
        value
    }
}
