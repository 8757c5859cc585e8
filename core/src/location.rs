//! Where things came from.

use crate::{Attr, AttrKind, Diagnostic, Ir, Result};
use std::cell::OnceCell;
use std::rc::Rc;

/// A place in the text that was read, perhaps with the `loc(...)` that was written there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loc(u32);

/// Set in a [`Loc`] that indexes the annotations. Any other is an offset into all files, end to end, from 1.
const ANNOTATED: u32 = 1 << 31;

/// The contents of `loc(...)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LocationAttr {
    Unknown,
    /// A string, a line and a column, and perhaps the line and column where the range ends.
    File(Attr, (u32, u32), Option<(u32, u32)>),
    Name(Attr, Option<Attr>),
    CallSite {
        callee: Attr,
        caller: Attr,
    },
    Fused(Option<Attr>, Vec<Attr>),
}

impl LocationAttr {
    pub(crate) fn parts(&self) -> Vec<Attr> {
        match self {
            LocationAttr::Unknown => vec![],
            LocationAttr::File(file, ..) => vec![*file],
            LocationAttr::Name(name, child) => child.iter().chain([name]).copied().collect(),
            LocationAttr::CallSite { callee, caller } => vec![*callee, *caller],
            LocationAttr::Fused(metadata, parts) => metadata.iter().chain(parts).copied().collect(),
        }
    }

    pub fn intern(self, ir: &Ir) -> Attr {
        Attr::new(ir, AttrKind::Location(self))
    }
}

/// A file that was read.
pub struct Source {
    pub name: String,
    pub text: String,
    base: u32,
    line_starts: OnceCell<Vec<usize>>,
}

impl Source {
    /// The location of a byte of the text.
    pub fn loc(&self, offset: usize) -> Loc {
        Loc(self.base + offset as u32)
    }

    pub(crate) fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| codespan_reporting::files::line_starts(&self.text).collect())
    }

    /// The line and the column in bytes, both from 1.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        (line, offset - self.line_starts()[line - 1] + 1)
    }
}

#[derive(Default)]
pub struct Sources {
    pub(crate) files: Vec<Rc<Source>>,
    annotations: Vec<(Loc, Attr)>,
}

impl Ir {
    /// Keeps a file for parsing and for diagnostics, unless all files together would pass 2 GiB.
    pub fn add_source(&mut self, name: &str, text: String) -> Result<Rc<Source>> {
        let base = self.sources.files.last().map_or(1, |last| last.base + last.text.len() as u32 + 1);
        if base as usize + text.len() >= ANNOTATED as usize {
            return Err(Diagnostic::error(Loc::UNKNOWN, format_args!("{name} is too large: the limit is 2 GiB")));
        }
        let source = Rc::new(Source { name: name.into(), text, base, line_starts: OnceCell::new() });
        self.sources.files.push(source.clone());
        Ok(source)
    }

    /// Frees the text of all files, once no diagnostic is to come. Locations in them become unknown.
    pub fn release_sources(&mut self) {
        self.sources.files.clear();
    }

    pub(crate) fn annotate(&mut self, place: Loc, location: Attr) -> Loc {
        self.sources.annotations.push((place, location));
        Loc(ANNOTATED | (self.sources.annotations.len() - 1) as u32)
    }
}

impl Loc {
    pub const UNKNOWN: Loc = Loc(0);

    fn annotation(self, ir: &Ir) -> Option<(Loc, Attr)> {
        (self.0 & ANNOTATED != 0).then(|| ir.sources.annotations[(self.0 & !ANNOTATED) as usize])
    }

    /// The `loc(...)` that was written here.
    pub fn origin(self, ir: &Ir) -> Option<Attr> {
        self.annotation(ir).map(|(_, location)| location)
    }

    pub(crate) fn file_and_offset(self, ir: &Ir) -> Option<(usize, usize)> {
        let Loc(offset) = self.annotation(ir).map_or(self, |(place, _)| place);
        let file = ir.sources.files.partition_point(|file| file.base <= offset).checked_sub(1)?;
        Some((file, (offset - ir.sources.files[file].base) as usize))
    }

    /// The name of the file, the line and the column.
    pub fn position(self, ir: &Ir) -> Option<(&str, usize, usize)> {
        let (file, offset) = self.file_and_offset(ir)?;
        let file = &ir.sources.files[file];
        let (line, column) = file.line_and_column(offset);
        Some((&file.name, line, column))
    }

    /// The text of the line.
    pub fn line(self, ir: &Ir) -> Option<&str> {
        let (file, offset) = self.file_and_offset(ir)?;
        let file = &ir.sources.files[file];
        file.text[file.line_starts()[file.line_and_column(offset).0 - 1]..].lines().next()
    }

    /// `file:line:column`, or `unknown`.
    pub fn show(self, ir: &Ir) -> String {
        self.position(ir).map_or("unknown".into(), |(file, line, column)| format!("{file}:{line}:{column}"))
    }
}
