//! `--verify-diagnostics`: comments such as `// expected-error @+1 {{part of the message}}`.
//!
//! Each error, warning and remark must be announced. A note may be.

use regex_lite::{Regex, escape};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;
use terrace_core::prelude::*;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"expected-(error|warning|remark|note)(-re)? *(?:@([+-][0-9]+|above|below|unknown))? *\{\{(.*)\}\}")
        .expect("the pattern is valid")
});

struct Expectation<'a> {
    kind: &'a str,
    text: &'a str,
    pattern: Option<Regex>,
    loc: Loc,
    is_met: bool,
}

/// The pattern for the text of `expected-error-re`, in which `{{...}}` is a regular expression.
fn pattern(text: &str) -> Result<Regex, regex_lite::Error> {
    let pieces = text.split("{{").enumerate().map(|(index, piece)| match piece.rsplit_once("}}") {
        Some((inside, after)) if index > 0 => format!("(?:{inside}){}", escape(after)),
        _ => escape(piece),
    });
    Regex::new(&pieces.collect::<String>())
}

/// The expectations in a part of `source`, by the line that they are about.
fn read(source: &Source, part: Range<usize>) -> Result<BTreeMap<Option<usize>, Vec<Expectation<'_>>>> {
    let (mut by_line, mut for_next_code) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let (mut offset, mut last_code) = (part.start, 0);
    for (line, text) in (source.line_and_column(part.start).0..).zip(source.text[part].split_inclusive('\n')) {
        let start = offset;
        offset += text.len();
        let Some(found) = text.contains("expected-").then(|| COMMENT.captures(text)).flatten() else {
            last_code = line;
            by_line.extend((!for_next_code.is_empty()).then(|| (Some(line), std::mem::take(&mut for_next_code))));
            continue;
        };
        let group = |index| found.get(index).map_or("", |group| group.as_str());
        let loc = source.loc(start + found.get(0).map_or(0, |whole| whole.start()));
        let pattern = found.get(2).map(|_| pattern(group(4))).transpose();
        let pattern = pattern.map_err(|error| Diagnostic::error(loc, error))?;
        match group(3) {
            "below" => &mut for_next_code,
            "above" => by_line.entry(Some(last_code)).or_default(),
            "unknown" => by_line.entry(None).or_default(),
            distance => by_line.entry(Some(line.saturating_add_signed(distance.parse().unwrap_or(0)))).or_default(),
        }
        .push(Expectation { kind: group(1), text: group(4), pattern, loc, is_met: false });
    }
    by_line.entry(Some(usize::MAX)).or_default().extend(for_next_code);
    Ok(by_line)
}

/// An error for each diagnostic that was not announced, and for each that was announced and is missing.
pub fn compare(ir: &Ir, source: &Source, part: Range<usize>, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    let mut by_line = match read(source, part) {
        Ok(by_line) => by_line,
        Err(error) => return vec![error],
    };
    let mut meet = |kind: &str, loc: Loc, message: &str| {
        let candidates = by_line.get_mut(&loc.position(ir).map(|(_, line, _)| line)).into_iter().flatten();
        let fits = |e: &Expectation| e.pattern.as_ref().map_or(message.contains(e.text), |p| p.is_match(message));
        let best = candidates.filter(|e| e.kind == kind && fits(e)).min_by_key(|e| e.is_met);
        best.map(|expectation| expectation.is_met = true).is_some()
    };
    let mut errors = Vec::new();
    for diagnostic in diagnostics {
        let kind = format!("{:?}", diagnostic.severity).to_lowercase();
        if !meet(&kind, diagnostic.loc, &diagnostic.message) {
            errors.push(Diagnostic::error(diagnostic.loc, format_args!("unexpected {kind}: {diagnostic}")));
        }
        for (loc, note) in &diagnostic.notes {
            meet("note", if *loc == Loc::UNKNOWN { diagnostic.loc } else { *loc }, note);
        }
    }
    for Expectation { kind, text, loc, .. } in by_line.values().flatten().filter(|expectation| !expectation.is_met) {
        errors.push(Diagnostic::error(*loc, format_args!("expected {kind} \"{text}\" was not produced")));
    }
    errors
}
