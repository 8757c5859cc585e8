//! Turns text into a flat array of tokens, in which each opening bracket knows its partner.

use super::MAX_BRACKET_DEPTH;
use crate::{Diagnostic, Result, Source};
use logos::Logos;
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
#[logos(subpattern suffix = r"[0-9]+|[a-zA-Z$._\-][a-zA-Z0-9$._\-]*")]
#[logos(subpattern string = r#""([^"\\\n]|\\[^\n])*""#)]
pub enum Kind {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$.]*")]
    Id,
    #[regex(r"%(?&suffix)(#[0-9]+)?")]
    Value,
    #[regex(r"\^(?&suffix)")]
    Label,
    #[regex(r"@([a-zA-Z_][a-zA-Z0-9_$.]*|(?&string))")]
    Symbol,
    #[regex(r"#(?&suffix)")]
    Hash,
    #[regex(r"!(?&suffix)")]
    Bang,
    #[regex(r"[0-9]+|0x[0-9a-fA-F]+")]
    Integer,
    #[regex(r"[0-9]+\.[0-9]*([eE][+\-]?[0-9]+)?")]
    Float,
    #[regex(r"(?&string)")]
    String,
    #[token("(")]
    LParen,
    #[token("[")]
    LSquare,
    #[token("{")]
    LBrace,
    #[token("<")]
    Less,
    #[token("{-#")]
    LTrailer,
    #[token(")")]
    RParen,
    #[token("]")]
    RSquare,
    #[token("}")]
    RBrace,
    #[token(">")]
    Greater,
    #[token("#-}")]
    RTrailer,
    #[token("<=")]
    AtMost,
    #[token("->")]
    Arrow,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("=")]
    Equal,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("?")]
    Question,
    #[token("|")]
    Pipe,
    #[token("...")]
    Ellipsis,
    /// A character that only the types and attributes of unknown dialects can hold.
    Other,
    /// The sizes after `memref<`, `tensor<` or `vector<`, with their `x`s.
    Dims,
    End,
    // The kinds below stand for several tokens, or for none, in the input of a grammar.
    Type,
    Attribute,
    Location,
    Braces,
    Angles,
    StartType,
    StartAttr,
    StartExprs,
    StartExpr,
    StartMap,
}

impl Kind {
    /// The bracket that closes this one.
    #[inline]
    pub(super) fn closer(self) -> Option<Kind> {
        match self {
            Kind::LParen => Some(Kind::RParen),
            Kind::LSquare => Some(Kind::RSquare),
            Kind::LBrace => Some(Kind::RBrace),
            Kind::Less => Some(Kind::Greater),
            Kind::LTrailer => Some(Kind::RTrailer),
            _ => None,
        }
    }
}

/// Six bytes, because a large file has a token for each four bytes of text.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Token {
    start: u32,
    /// For an opening bracket how many tokens later its partner comes, and otherwise the length of the text.
    reach: u8,
    kind: Kind,
}

/// A `reach` that is too large for its byte.
const FAR: u8 = u8::MAX;

/// The tokens of a file. The last is `End`.
pub(super) struct TokenList {
    /// The tokens from position `first` on.
    tokens: Vec<Token>,
    first: usize,
    far_reaches: FxHashMap<u32, u32>,
}

impl TokenList {
    fn push(&mut self, kind: Kind, span: Range<usize>) {
        self.tokens.push(Token { start: span.start as u32, reach: 0, kind });
        self.set_reach(self.last(), span.len());
    }

    #[inline]
    fn set_reach(&mut self, index: usize, reach: usize) {
        self.tokens[index - self.first].reach = reach.min(FAR.into()) as u8;
        if reach >= FAR.into() {
            self.far_reaches.insert(index as u32, reach as u32);
        }
    }

    #[inline]
    fn reach(&self, index: usize) -> usize {
        match self.tokens[index - self.first].reach {
            FAR => self.far_reaches[&(index as u32)] as usize,
            near => near.into(),
        }
    }

    #[inline]
    fn last(&self) -> usize {
        self.first + self.tokens.len() - 1
    }

    /// Whether enough tokens lie before a position to pay for moving the rest.
    #[inline]
    pub fn is_worth_forgetting(&self, position: usize) -> bool {
        position - self.first > self.tokens.len() / 4 + 64
    }

    /// Frees the tokens before a position, so that their memory goes to the IR that they became.
    pub fn forget_before(&mut self, position: usize) {
        self.tokens.drain(..position - self.first);
        self.tokens.shrink_to_fit();
        self.first = position;
    }

    #[inline]
    pub fn kind(&self, index: usize) -> Kind {
        self.tokens.get(index - self.first).map_or(Kind::End, |token| token.kind)
    }

    /// Where the token lies in the text. Positions past the last token count as that.
    #[inline]
    pub fn span(&self, index: usize) -> Range<usize> {
        let index = index.min(self.last());
        let Token { start, kind, .. } = self.tokens[index - self.first];
        start as usize..start as usize + if kind.closer().is_some() { 1 } else { self.reach(index) }
    }

    /// The position after a token or, if it opens a bracket, after the partner.
    #[inline]
    pub fn after(&self, index: usize) -> usize {
        index + 1 + self.kind(index).closer().map_or(0, |_| self.reach(index))
    }
}

/// The length of the `4x?x[8]x` at the start of `text`. It is scanned apart because `0x4` is no hex number there.
fn dims_length(text: &str) -> usize {
    let mut rest = text;
    loop {
        let size = rest.trim_ascii_start();
        let after = size.trim_start_matches(|c: char| c.is_ascii_digit() || "?*[] ".contains(c));
        match after.trim_ascii_start().strip_prefix('x') {
            Some(next) if after.len() < size.len() => rest = next,
            _ => return text.len() - rest.len(),
        }
    }
}

/// The message for a character that no token can hold.
pub(super) fn stray(character: char) -> String {
    format!("the character {character:?} (U+{:04X}) can stand only in a string or a comment", u32::from(character))
}

/// The tokens of a part of `source`.
pub(super) fn lex(source: &Source, range: Range<usize>) -> Result<TokenList> {
    let mut lexer = Kind::lexer(&source.text[..range.end]);
    lexer.bump(range.start);
    let mut list =
        TokenList { tokens: Vec::with_capacity(range.len() / 3), first: 0, far_reaches: FxHashMap::default() };
    let (mut open, mut end) = (Vec::<usize>::new(), range.start);
    let error = |offset: usize, message: &str| Diagnostic::error(source.loc(offset), message);
    let unclosed = |span: Range<usize>| error(span.start, &format!("this '{}' is never closed", &source.text[span]));
    while let Some(kind) = lexer.next() {
        let start = lexer.span().start;
        let kind = match kind {
            Ok(kind) => kind,
            Err(()) if lexer.slice().contains('"') => return Err(error(start, "this string does not end on its line")),
            Err(()) => match lexer.slice().chars().find(|c| c.is_control() || c.is_whitespace()) {
                Some(invisible) => return Err(error(start, &stray(invisible))),
                None => Kind::Other,
            },
        };
        list.push(kind, lexer.span());
        let index = list.last();
        end = lexer.span().end;
        match kind {
            Kind::LParen | Kind::LSquare | Kind::LBrace | Kind::Less | Kind::LTrailer => {
                if open.len() == MAX_BRACKET_DEPTH {
                    return Err(error(start, &format!("brackets nest more than {MAX_BRACKET_DEPTH} deep")));
                }
                open.push(index);
                let is_shaped = |before| matches!(&source.text[list.span(before)], "memref" | "tensor" | "vector");
                if kind == Kind::Less && index.checked_sub(1).is_some_and(is_shaped) {
                    lexer.bump(dims_length(lexer.remainder()));
                    list.push(Kind::Dims, end..lexer.span().end);
                }
            }
            Kind::RParen | Kind::RSquare | Kind::RBrace | Kind::Greater | Kind::RTrailer => match open.last() {
                Some(&opener) if list.kind(opener).closer() == Some(kind) => {
                    list.set_reach(opener, index - opener);
                    open.pop();
                }
                _ if kind == Kind::Greater => {}
                Some(&opener) if open.iter().any(|&outer| list.kind(outer).closer() == Some(kind)) => {
                    return Err(unclosed(list.span(opener)).note(source.loc(start), "expected to end before this"));
                }
                _ => return Err(error(start, &format!("this '{}' closes nothing", lexer.slice()))),
            },
            _ => {}
        }
    }
    if let Some(&opener) = open.last() {
        return Err(unclosed(list.span(opener)));
    }
    list.push(Kind::End, end..end);
    Ok(list)
}
