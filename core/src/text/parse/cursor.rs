//! Walking the tokens by hand, as formats and their hooks do.

use super::{Argument, BlockRef, Brace, Parser, ValueRef};
use crate::text::Kind;
use crate::text::lexer::stray;
use crate::{Diagnostic, Loc, Result};
use std::fmt::Display;
use std::ops::Range;

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn kind_at(&self, index: usize) -> Kind {
        self.tokens.kind(index)
    }

    /// The text of the token at a position.
    #[inline]
    pub fn text_at(&self, index: usize) -> &'a str {
        &self.source.text[self.tokens.span(index)]
    }

    /// The text from the first of some tokens to the last.
    #[inline]
    pub(super) fn text_of(&self, tokens: Range<usize>) -> &'a str {
        &self.source.text[self.tokens.span(tokens.start).start..self.tokens.span(tokens.end - 1).end]
    }

    /// The spaces and comments between a token and the one before it.
    pub(super) fn gap_before(&self, index: usize) -> &'a str {
        self.source.text.get(self.tokens.span(index - 1).end..self.tokens.span(index).start).unwrap_or_default()
    }

    /// The position after a token or, if it opens a bracket, after the partner.
    #[inline]
    pub(super) fn after(&self, index: usize) -> usize {
        self.tokens.after(index)
    }

    /// Like `after`, if the token is of this kind, and otherwise `index` itself.
    #[inline]
    pub(super) fn skip(&self, index: usize, kind: Kind) -> usize {
        if self.kind_at(index) == kind { self.after(index) } else { index }
    }

    /// The location of the token at a position.
    pub fn loc_at(&self, index: usize) -> Loc {
        self.source.loc(self.tokens.span(index).start)
    }

    pub fn error_at(&self, index: usize, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.loc_at(index), message)
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Display) -> Diagnostic {
        self.error_at(self.position, message)
    }

    /// An error that says what should have stood in place of the next token.
    pub fn expected(&self, what: impl Display) -> Diagnostic {
        self.expected_at(self.position, what)
    }

    pub(super) fn expected_at(&self, index: usize, what: impl Display) -> Diagnostic {
        let found = match self.text_at(index) {
            _ if self.kind_at(index) == Kind::End => "the end of the file".into(),
            text if self.kind_at(index) == Kind::Other
                && let Some(other) = text.chars().find(|c| !c.is_ascii()) =>
            {
                return self.error_at(index, stray(other));
            }
            text => format!("'{}'", text.chars().take(40).collect::<String>().replace(char::is_control, "\u{fffd}")),
        };
        self.error_at(index, format_args!("expected {what}, but found {found}"))
    }

    /// The position of the next token.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Runs `read` at a position, and then returns to the present one.
    pub fn read_at<T>(&mut self, index: usize, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let saved = std::mem::replace(&mut self.position, index);
        let result = read(self);
        self.position = saved;
        result
    }

    #[inline]
    pub fn peek(&self) -> Kind {
        self.kind_at(self.position)
    }

    /// The kind of the token that lies `ahead` after the next.
    pub fn peek_ahead(&self, ahead: usize) -> Kind {
        self.kind_at(self.position + ahead)
    }

    #[inline]
    pub fn peek_text(&self) -> &'a str {
        self.text_at(self.position)
    }

    /// Passes the next token, and returns its position.
    #[inline]
    pub fn advance(&mut self) -> usize {
        let index = self.position;
        self.position += usize::from(self.peek() != Kind::End);
        index
    }

    /// Whether the next token is this keyword or punctuation.
    #[inline]
    pub fn at(&self, text: &str) -> bool {
        self.source.text.as_bytes()[self.tokens.span(self.position)] == *text.as_bytes()
    }

    /// Passes the next token if it is this keyword or punctuation.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.position += usize::from(found);
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(format_args!("'{text}'"))) }
    }

    #[inline]
    pub(super) fn take(&mut self, kind: Kind, what: &str) -> Result<usize> {
        if self.peek() == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// Passes the tokens that make up `text`.
    pub fn expect_all(&mut self, text: &str) -> Result<()> {
        let mut rest = text.trim();
        while !rest.is_empty() {
            let after = rest.strip_prefix(self.peek_text()).filter(|after| after.len() < rest.len());
            rest = after.ok_or_else(|| self.expected(format_args!("'{rest}'")))?.trim_start();
            self.advance();
        }
        Ok(())
    }

    /// Reads any bare word.
    pub fn keyword(&mut self) -> Result<&'a str> {
        self.take(Kind::Id, "a keyword").map(|index| self.text_at(index))
    }

    /// Whether a value comes next that is not the result of the next op.
    pub fn at_operand(&self) -> bool {
        self.peek() == Kind::Value && !self.starts_results(self.position)
    }

    #[inline]
    pub fn operand(&mut self) -> Result<ValueRef> {
        self.take(Kind::Value, "a value").map(ValueRef)
    }

    /// Reads values with commas between them, perhaps none. A comma that no value follows stays.
    pub fn operands(&mut self) -> Vec<ValueRef> {
        let (mut operands, mut more) = (Vec::new(), self.at_operand());
        while more {
            operands.push(ValueRef(self.advance()));
            more = self.peek_ahead(1) == Kind::Value && self.eat(",");
        }
        operands
    }

    /// Reads `%name: type`, and any `loc(...)` after it.
    pub fn argument(&mut self) -> Result<Argument> {
        let name = self.operand()?;
        self.expect(":")?;
        Ok(Argument { name, ty: self.ty()?, loc: self.location()? })
    }

    pub fn label(&mut self) -> Result<BlockRef> {
        self.take(Kind::Label, "a block").map(BlockRef)
    }

    /// Passes a `{...}`, to be given to [`add_region`](Self::add_region).
    pub fn brace(&mut self) -> Result<Brace> {
        let index = self.take(Kind::LBrace, "'{'")?;
        self.position = self.after(index);
        Ok(Brace(index))
    }

    /// Reads one or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn enclosed<T>(&mut self, open: &str, close: &str, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(open)?;
        let result = inside(self)?;
        self.expect(close).map(|()| result)
    }

    /// Reads brackets around items with commas between them, perhaps none.
    pub fn delimited<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.enclosed(open, close, |p| if p.at(close) { Ok(Vec::new()) } else { p.separated(item) })
    }
}
