//! The attributes that make a candidate, and the candidates next to it.

use std::collections::BTreeMap;

use itertools::Itertools;
use terrace_core::prelude::*;
use terrace_polyhedral::report::NestReport;

const STRIPS: [i64; 4] = [4, 8, 16, 32];

#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Number(i64),
    List(Vec<i64>),
}

/// One attribute of one nest, by its name after `terrace.`.
pub type Key = (Op, &'static str);

#[derive(Clone, Default)]
pub struct Settings(BTreeMap<Key, Setting>);

impl Settings {
    pub fn with(&self, key: Key, setting: Setting) -> Self {
        let mut changed = self.clone();
        changed.0.insert(key, setting);
        changed
    }

    /// Puts the attributes on the op that `place` gives for each nest.
    pub fn attach(&self, ir: &mut Ir, place: impl Fn(Op) -> Op) {
        for (&(nest, name), setting) in &self.0 {
            let attr = match setting {
                Setting::Number(number) => Attr::int(ir, *number, Type::I64),
                Setting::List(list) => Attr::dense_array(ir, Type::I64, list),
            };
            place(nest).set_attr(ir, &format!("terrace.{name}"), attr);
        }
    }

    /// Makes each number what the strategy took, which differs where a change of another has ruled it out.
    pub fn follow(&mut self, reports: &[NestReport]) {
        for report in reports {
            for parameter in &report.parameters {
                self.0.entry((report.op, parameter.name)).and_modify(|own| *own = Setting::Number(parameter.value));
            }
        }
    }

    pub fn describe(&self, ir: &Ir) -> String {
        let show = |(&(_, name), setting): (&Key, &Setting)| match setting {
            Setting::Number(number) => format!("{name} {number}"),
            Setting::List(list) => format!("{name} {}", list.iter().join("x")),
        };
        let by_line = self.0.iter().into_group_map_by(|((nest, _), _)| nest.loc(ir).position(ir).map_or(0, |at| at.1));
        let lines = by_line.into_iter().sorted_by_key(|&(line, _)| line);
        let text = lines.map(|(line, all)| format!("line {line}: {}", all.into_iter().map(show).join(", "))).join("; ");
        if text.is_empty() { "as given".into() } else { text }
    }
}

/// Each attribute of a nest that can be searched, with its other values, the nearest first.
pub fn alternatives(report: &NestReport) -> Vec<(Key, Vec<Setting>)> {
    if !report.parameters.is_empty() {
        let named = report.parameters.iter().map(|parameter| {
            let others = parameter.candidates.iter().copied().filter(|&other| other != parameter.value);
            let others = others.sorted_by_key(|other| other.abs_diff(parameter.value));
            ((report.op, parameter.name), others.map(Setting::Number).collect())
        });
        return named.collect();
    }
    let Some(kernel) = report.kernels.iter().max_by_key(|kernel| kernel.tile.iter().product::<i64>()) else {
        return Vec::new();
    };
    let strips = STRIPS.into_iter().filter(|_| kernel.shared_bytes > 0).map(Setting::Number).collect();
    let sizes = [("tile", neighbours(&kernel.tile)), ("threads", neighbours(&kernel.threads)), ("strip", strips)];
    sizes.into_iter().map(|(name, others)| ((report.op, name), others)).collect()
}

/// The sizes with one of them doubled or halved.
fn neighbours(sizes: &[i64]) -> Vec<Setting> {
    let changes = sizes.iter().enumerate().flat_map(|(axis, size)| [(axis, size * 2), (axis, size / 2)]);
    let changed = |(axis, size): (usize, i64)| Setting::List([&sizes[..axis], &[size], &sizes[axis + 1..]].concat());
    changes.filter(|&(_, size)| size > 0).map(changed).collect()
}
