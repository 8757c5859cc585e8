//! Turns text into a flat array of tokens, in which each opening bracket knows its partner.

use super::MAX_BRACKET_DEPTH;
use crate::{Diagnostic, Result, Source};
use logos::Logos;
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

/// Packed, because a large file has several tokens for each ten bytes.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Token {
    start: u32,
    /// For an opening bracket the index of its partner, and otherwise the offset of the token's end.
    link: u32,
    pub kind: Kind,
}

impl Token {
    #[inline]
    pub fn span(self) -> Range<usize> {
        let start = self.start as usize;
        start..if self.kind.closer().is_some() { start + 1 } else { self.link as usize }
    }

    /// The index of the partner of an opening bracket.
    #[inline]
    pub fn partner(self) -> Option<usize> {
        self.kind.closer().map(|_| self.link as usize)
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

/// The tokens of a part of `source`, and then `End`.
pub(super) fn lex(source: &Source, range: Range<usize>) -> Result<Vec<Token>> {
    let mut lexer = Kind::lexer(&source.text[..range.end]);
    lexer.bump(range.start);
    let mut tokens: Vec<Token> = Vec::with_capacity(range.len() / 4 + 1);
    let mut open: Vec<usize> = Vec::new();
    let error = |offset: usize, message: &str| Diagnostic::error(source.loc(offset), message);
    let unclosed =
        |token: Token| error(token.span().start, &format!("this '{}' is never closed", &source.text[token.span()]));
    while let Some(kind) = lexer.next() {
        let Range { start, end } = lexer.span();
        let kind = match kind {
            Ok(kind) => kind,
            Err(()) if lexer.slice().contains('"') => return Err(error(start, "this string does not end on its line")),
            Err(()) => Kind::Other,
        };
        let index = tokens.len();
        tokens.push(Token { start: start as u32, link: end as u32, kind });
        match kind {
            Kind::LParen | Kind::LSquare | Kind::LBrace | Kind::Less | Kind::LTrailer => {
                if open.len() == MAX_BRACKET_DEPTH {
                    return Err(error(start, &format!("brackets nest more than {MAX_BRACKET_DEPTH} deep")));
                }
                open.push(index);
                let is_shaped =
                    |before: usize| matches!(&source.text[tokens[before].span()], "memref" | "tensor" | "vector");
                if kind == Kind::Less && index.checked_sub(1).is_some_and(is_shaped) {
                    let length = dims_length(lexer.remainder());
                    lexer.bump(length);
                    tokens.push(Token { start: end as u32, link: (end + length) as u32, kind: Kind::Dims });
                }
            }
            Kind::RParen | Kind::RSquare | Kind::RBrace | Kind::Greater | Kind::RTrailer => match open.last() {
                Some(&opener) if tokens[opener].kind.closer() == Some(kind) => {
                    tokens[opener].link = index as u32;
                    open.pop();
                }
                _ if kind == Kind::Greater => {}
                Some(&opener) if open.iter().any(|&outer| tokens[outer].kind.closer() == Some(kind)) => {
                    return Err(unclosed(tokens[opener]).note(source.loc(start), "expected to end before this"));
                }
                _ => return Err(error(start, &format!("this '{}' closes nothing", lexer.slice()))),
            },
            _ => {}
        }
    }
    if let Some(&opener) = open.last() {
        return Err(unclosed(tokens[opener]));
    }
    let end = tokens.last().map_or(range.start, |last| last.span().end) as u32;
    tokens.push(Token { start: end, link: end, kind: Kind::End });
    Ok(tokens)
}
