//! Feeding tokens to LALRPOP parsers, and turning their errors into diagnostics.

use super::attrs::is_attr_name;
use super::types::is_type_name;
use super::{Parser, shared};
use crate::text::Kind;
use crate::text::lexer::TokenList;
use crate::{AffineExpr, Attr, Diagnostic, Result, Type};
use lalrpop_util::ParseError;
use std::ops::Range;
use std::rc::Rc;

/// A token as a grammar sees it: its kind, and the text of its first part.
#[derive(Clone, Copy, Debug)]
pub struct Tok<'a>(pub Kind, pub &'a str);

pub type GrammarError<'a> = ParseError<usize, Tok<'a>, Diagnostic>;

/// The entry point of a dialect's grammar.
pub type Grammar = for<'a> fn(&mut Parser<'a>, Tokens<'a>) -> Result<(), GrammarError<'a>>;

/// What the shared grammar gives for each of its start tokens.
pub(super) enum Parsed {
    Type(Type),
    Attr(Attr),
    Exprs(Vec<AffineExpr>),
}

/// The input of a grammar: a first token that selects the rule, and then a run of the file's tokens, in which some
/// groups count as one.
pub struct Tokens<'a> {
    first: Option<Tok<'a>>,
    text: &'a str,
    all: Rc<TokenList>,
    run: Range<usize>,
    for_dialect: bool,
}

impl Tokens<'_> {
    /// The kind and the end of the token that a dialect's grammar sees at `index`.
    fn dialect_token(&self, index: usize, text: &str) -> (Kind, usize) {
        let (all, next) = (&self.all, self.all.kind(index + 1));
        let has_angles = next == Kind::Less;
        let after_angles = if has_angles { all.after(index + 1) } else { index + 1 };
        match all.kind(index) {
            Kind::Bang => (Kind::Type, after_angles),
            Kind::Hash => (Kind::Attribute, after_angles),
            Kind::Id if is_type_name(text, has_angles) => (Kind::Type, after_angles),
            Kind::Id if has_angles && is_attr_name(text) => (Kind::Attribute, after_angles),
            Kind::Id if text == "loc" && next == Kind::LParen => (Kind::Location, all.after(index + 1)),
            Kind::Less => (Kind::Angles, all.after(index)),
            kind => (kind, index + 1),
        }
    }

    fn shared_token(&self, index: usize, text: &str) -> (Kind, usize) {
        let is_elements = |word| matches!(word, "dense" | "dense_resource" | "sparse");
        let is_read_by_hand = |before| match self.all.kind(before) {
            Kind::Id => matches!(&self.text[self.all.span(before)], word if word == "array" || is_elements(word)),
            kind => matches!(kind, Kind::Hash | Kind::Bang | Kind::RSquare),
        };
        match self.all.kind(index) {
            Kind::Less if is_read_by_hand(index - 1) => (Kind::Angles, self.all.after(index)),
            Kind::Id if is_elements(text) => (Kind::Attribute, index + 1),
            kind => (kind, index + 1),
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Result<(usize, Tok<'a>, usize)>;

    fn next(&mut self) -> Option<Self::Item> {
        let index = self.run.start;
        if let Some(first) = self.first.take() {
            return Some(Ok((index - usize::from(self.for_dialect), first, index)));
        }
        let text = &self.text[self.all.span(self.run.next()?)];
        let (kind, end) = match self.all.kind(index) {
            Kind::LBrace => (Kind::Braces, self.all.after(index)),
            _ if self.for_dialect => self.dialect_token(index, text),
            _ => self.shared_token(index, text),
        };
        self.run.start = end;
        Some(Ok((index, Tok(kind, text), end)))
    }
}

/// What a terminal of a grammar is called in a message.
fn describe(terminal: &str) -> String {
    match terminal {
        "VAL" => "a value",
        "LABEL" => "a block",
        "SYM" => "a symbol",
        "INT" => "an integer",
        "FLOAT" => "a float",
        "STR" => "a string",
        "ID" => "a name",
        "TYPE" | "BANG" => "a type",
        "ATTR" | "HASH" | "ELEMENTS" => "an attribute",
        "LOC" => "a location",
        "BRACES" => "'{'",
        "ANGLES" => "'<'",
        literal => return literal.replace('"', "'"),
    }
    .into()
}

/// A grammar gives up on finding the end of an op after this many guesses.
const MAX_GUESSES: usize = 64;

impl<'a> Parser<'a> {
    fn feed(&self, first: Tok<'a>, run: Range<usize>) -> Tokens<'a> {
        Tokens {
            first: Some(first),
            text: &self.source.text,
            all: self.tokens.clone(),
            run,
            for_dialect: first.0 == Kind::Id,
        }
    }

    fn explain(&self, error: GrammarError, end: usize) -> Diagnostic {
        let (index, expected) = match error {
            ParseError::User { error } => return error,
            ParseError::UnrecognizedEof { expected, .. } => (end, expected),
            ParseError::UnrecognizedToken { token, expected } => (token.0, expected),
            ParseError::ExtraToken { token: (index, ..) } | ParseError::InvalidToken { location: index } => {
                (index, vec![])
            }
        };
        let has = |terminal: &str| expected.iter().any(|other| other == terminal);
        let mut options: Vec<_> = expected.iter().filter(|name| *name != "LOC").map(|name| describe(name)).collect();
        options.dedup();
        let what = match &options[..] {
            _ if has("VAL") && has("\"symbol\"") => "an affine expression".into(),
            _ if has("\"affine_map\"") && has("HASH") => "an attribute".into(),
            _ if has("\"affine_map\"") => "a name".into(),
            _ if has("BANG") => "a type".into(),
            [] => "nothing more".into(),
            [only] => only.clone(),
            [most @ .., last] => format!("{} or {last}", most.join(", ")),
        };
        self.expected_at(index, what)
    }

    /// Runs the grammar of types, attributes and affine expressions.
    pub(super) fn run_shared(&mut self, start: Kind, run: Range<usize>) -> Result<Parsed> {
        let (end, tokens) = (run.end, self.feed(Tok(start, ""), run));
        self.nested(|p| shared::StartParser::new().parse(p, tokens).map_err(|error| p.explain(error, end)))
    }

    /// Runs a dialect's grammar on the op whose name was just read. Its end is a guess that the grammar corrects.
    pub(super) fn run_grammar(&mut self, grammar: Grammar, name: &'static str) -> Result<()> {
        let start = self.position;
        let attempt = |p: &mut Self, end: usize| {
            p.record.clear();
            let tokens = p.feed(Tok(Kind::Id, name), start..end);
            grammar(p, tokens).map(|()| p.position = end)
        };
        let (mut end, mut guesses) = (self.guess_end(start), 1);
        loop {
            let Err(error) = attempt(self, end) else { return Ok(()) };
            match error {
                ParseError::UnrecognizedEof { .. } if guesses < MAX_GUESSES && !self.ends_region(end) => {
                    (end, guesses) = (self.guess_end(self.after(end)), guesses + 1);
                }
                ParseError::UnrecognizedToken { token: (index, Tok(kind, _), _), .. }
                    if index >= start
                        && (self.starts_line(index)
                            || kind == Kind::Id && self.op_kind(self.text_at(index)).is_some())
                        && attempt(self, index).is_ok() =>
                {
                    return Ok(());
                }
                _ => return Err(self.explain(error, end)),
            }
        }
    }

    fn ends_region(&self, index: usize) -> bool {
        matches!(self.kind_at(index), Kind::End | Kind::RBrace | Kind::LTrailer)
    }

    fn starts_line(&self, index: usize) -> bool {
        self.gap_before(index).contains('\n')
    }

    /// Whether `%a, %b:2 = name` starts at a position.
    pub(super) fn starts_results(&self, mut index: usize) -> bool {
        while self.kind_at(index) == Kind::Value {
            index += 1;
            if self.kind_at(index) == Kind::Colon && self.kind_at(index + 1) == Kind::Integer {
                index += 2;
            }
            match (self.kind_at(index), self.kind_at(index + 1), self.text_at(index + 1)) {
                (Kind::Comma, ..) => index += 1,
                (Kind::Equal, Kind::Id, name) => return name.contains('.') || self.op_kind(name).is_some(),
                (kind, next, _) => return kind == Kind::Equal && next == Kind::String,
            }
        }
        false
    }

    /// The first position from `index` on where the next op seems to start.
    fn guess_end(&self, mut index: usize) -> usize {
        loop {
            let (text, next) = (self.text_at(index), self.kind_at(index + 1));
            let is_end = match self.kind_at(index) {
                Kind::Value => self.kind_at(index - 1) != Kind::Comma && self.starts_results(index),
                Kind::Id if text.contains('.') || text == "loc" && next == Kind::LParen => true,
                Kind::Id => self.starts_line(index) && self.op_kind(text).is_some(),
                Kind::Hash | Kind::Bang => next == Kind::Equal,
                Kind::String => next == Kind::LParen,
                Kind::Label => self.starts_line(index),
                _ => self.ends_region(index),
            };
            if is_end {
                return index;
            }
            index = self.after(index);
        }
    }
}
