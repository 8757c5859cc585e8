//! Errors, warnings and remarks.

use crate::{Ir, Loc};
use codespan_reporting::diagnostic::{self as report, Label};
use codespan_reporting::files::{Error as FileError, Files};
use codespan_reporting::term::{self, termcolor::Buffer};
use std::fmt::{self, Display};
use std::ops::{Deref, Range};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub severity: Severity,
    pub loc: Loc,
    pub message: String,
    pub notes: Vec<(Loc, String)>,
}

/// A located [`Message`], boxed to keep results small.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<Message>);

impl Deref for Diagnostic {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.0
    }
}

/// Shows the message alone. [`Diagnostic::render`] shows its place too.
impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// Lines that are longer are not quoted.
const LONGEST_QUOTED_LINE: usize = 1000;

impl Diagnostic {
    #[cold]
    pub fn new(severity: Severity, loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic(Box::new(Message { severity, loc, message: message.to_string(), notes: Vec::new() }))
    }

    pub fn error(loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Severity::Error, loc, message)
    }

    pub fn warning(loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Severity::Warning, loc, message)
    }

    pub fn remark(loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Severity::Remark, loc, message)
    }

    /// Adds a note. With [`Loc::UNKNOWN`] it stands below the quoted text.
    pub fn note(mut self, loc: Loc, message: impl Display) -> Diagnostic {
        self.0.notes.push((loc, message.to_string()));
        self
    }

    /// Adds a note with the candidate that `given` most likely misspells, if one is close.
    pub fn suggest<'a>(self, given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        let allowed = (given.len() / 4).clamp(1, 3);
        let candidates = candidates.into_iter().filter(|name| name.len().abs_diff(given.len()) <= allowed);
        match candidates.map(|name| (strsim::osa_distance(given, name), name)).min() {
            Some((distance, name)) if distance <= allowed => {
                self.note(Loc::UNKNOWN, format_args!("did you mean '{name}'?"))
            }
            _ => self,
        }
    }

    /// The message with `file:line:column`, the line of text, and the notes.
    pub fn render(&self, ir: &Ir, colored: bool) -> String {
        let severity = match self.severity {
            Severity::Error => report::Severity::Error,
            Severity::Warning => report::Severity::Warning,
            Severity::Remark => report::Severity::Note,
        };
        let mut report = report::Diagnostic::new(severity).with_message(&self.message);
        match quotable(ir, self.loc) {
            Some((file, range)) => report.labels.push(Label::primary(file, range)),
            None => report.notes.extend(self.loc.position(ir).map(|_| format!("at {}", self.loc.show(ir)))),
        }
        let origin = self.loc.origin(ir).map(|origin| origin.show(ir)).filter(|origin| origin != "loc(unknown)");
        report.notes.extend(origin.map(|origin| format!("from {origin}")));
        for (loc, note) in &self.notes {
            match quotable(ir, *loc) {
                Some((file, range)) => report.labels.push(Label::secondary(file, range).with_message(note)),
                None if loc.position(ir).is_some() => report.notes.push(format!("{}: {note}", loc.show(ir))),
                None => report.notes.push(note.clone()),
            }
        }
        let mut buffer = if colored { Buffer::ansi() } else { Buffer::no_color() };
        if term::emit_to_write_style(&mut buffer, &term::Config::default(), &SourceFiles(ir), &report).is_err() {
            return format!("{}: {}\n", self.loc.show(ir), self.message);
        }
        let text = String::from_utf8_lossy(buffer.as_slice());
        // The renderer has no severity called "remark".
        if self.severity == Severity::Remark { text.replacen("note", "remark", 1) } else { text.into_owned() }
    }
}

/// The file and the word at `loc`, unless its line is too long to show.
fn quotable(ir: &Ir, loc: Loc) -> Option<(usize, Range<usize>)> {
    let (file, offset) = loc.file_and_offset(ir)?;
    let files = SourceFiles(ir);
    let line = files.line_range(file, files.line_index(file, offset).ok()?).ok()?;
    let rest = ir.sources.files[file].text.get(offset..line.end).filter(|_| line.len() <= LONGEST_QUOTED_LINE)?;
    let is_word = |c: char| c.is_alphanumeric() || "_.$%^@#!\"".contains(c);
    Some((file, offset..offset + rest.find(|c| !is_word(c)).unwrap_or(rest.len())))
}

struct SourceFiles<'a>(&'a Ir);

impl<'a> Files<'a> for SourceFiles<'_> {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, file: usize) -> Result<&'a str, FileError> {
        Ok(&self.0.sources.files[file].name)
    }

    fn source(&'a self, file: usize) -> Result<&'a str, FileError> {
        Ok(&self.0.sources.files[file].text)
    }

    fn line_index(&'a self, file: usize, offset: usize) -> Result<usize, FileError> {
        Ok(self.0.sources.files[file].line_and_column(offset).0 - 1)
    }

    fn line_range(&'a self, file: usize, line: usize) -> Result<Range<usize>, FileError> {
        let file = &self.0.sources.files[file];
        let start = |line: usize| file.line_starts().get(line).copied().unwrap_or(file.text.len());
        Ok(start(line)..start(line + 1))
    }
}

impl Ir {
    /// Keeps a remark or a warning for the tool to show.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.reported.borrow_mut().push(diagnostic);
    }

    /// What was reported since the last call.
    pub fn take_reported(&self) -> Vec<Diagnostic> {
        self.reported.take()
    }
}
