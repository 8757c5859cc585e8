//! Why a nest is left as it is.

use terrace_core::{Diagnostic, Loc};

use crate::isl;

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub reason: String,
    /// The places in the source that the reason is about.
    pub notes: Vec<(Loc, String)>,
    /// Whether the reason holds for the loops inside the nest as well.
    pub is_final: bool,
}

impl Refusal {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), notes: Vec::new(), is_final: false }
    }

    pub fn note(mut self, loc: Loc, text: impl Into<String>) -> Self {
        self.notes.push((loc, text.into()));
        self
    }

    pub fn with_notes(&self, diagnostic: Diagnostic) -> Diagnostic {
        self.notes.iter().fold(diagnostic, |diagnostic, (loc, text)| diagnostic.note(*loc, text))
    }
}

impl From<isl::Error> for Refusal {
    fn from(error: isl::Error) -> Self {
        Self::new(error.to_string())
    }
}
