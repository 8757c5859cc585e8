//! The lines of the source, and the nests that they belong to.

use std::collections::HashMap;

use terrace_core::prelude::*;
use terrace_polyhedral::report::NestReport;

pub struct Line<'a> {
    pub text: &'a str,
    /// The innermost nest that it is part of.
    pub nest: Option<&'a NestReport>,
    /// The nests that start on it, each with its place among the reports.
    pub starts: Vec<(usize, &'a NestReport)>,
}

/// `module` is as `source` has it, and `reports` are in the order of the source.
pub fn lines<'a>(source: &'a Source, module: Op, ir: &Ir, reports: &'a [NestReport]) -> Vec<Line<'a>> {
    let mut lines: Vec<_> = source.text.lines().map(|text| Line { text, nest: None, starts: Vec::new() }).collect();
    let place = |op: Op| op.loc(ir).position(ir).map(|(_, line, column)| (line, column));
    let ops: HashMap<_, _> =
        module.walk(ir).filter(|op| !op.regions(ir).is_empty()).filter_map(|op| Some((place(op)?, op))).collect();
    for (index, nest) in reports.iter().enumerate() {
        let first = nest.location.line;
        let Some(op) = ops.get(&(first, nest.location.column)).filter(|_| first <= lines.len()) else { continue };
        let last = op.walk(ir).filter_map(place).fold(first, |last, (line, _)| last.max(line)).min(lines.len());
        // Braces have no locations, so their indentation must tell whose they are.
        let indent = |line: &Line| line.text.len() - line.text.trim_start().len();
        let closes =
            |line: &&Line| line.text.trim_start().starts_with('}') && indent(line) >= indent(&lines[first - 1]);
        let end = last + lines[last..].iter().take_while(closes).count();
        lines[first - 1..end].iter_mut().for_each(|line| line.nest = Some(nest));
        lines[first - 1].starts.push((index, nest));
    }
    lines
}
