//! The top level of a file: ops, aliases and the trailer.

use super::Parser;
use crate::text::Kind;
use crate::{Ir, Op, Result, Traits};

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Result<Op> {
        self.find_location_aliases();
        let root = self.top_level_op()?;
        let block = root.region(self, 0).add_block(self.ir, &[]);
        let scope = self.open_scope(root.definition(self).default_dialect);
        loop {
            match self.peek() {
                Kind::End => break,
                Kind::Hash | Kind::Bang => self.alias_definition()?,
                Kind::LTrailer => self.trailer()?,
                _ => self.whole_op(block)?,
            }
        }
        self.close_scope(scope, true)?;
        let only = block.first(self).filter(|only| only.has(self, Traits::TopLevel) && only.next(self).is_none());
        Ok(only.inspect(|&only| self.ir.detach(only)).unwrap_or(root))
    }

    fn find_location_aliases(&mut self) {
        let mut index = 0;
        while self.kind_at(index) != Kind::End {
            if self.kind_at(index) == Kind::Hash && self.text_at(index + 1) == "=" && self.text_at(index + 2) == "loc" {
                self.location_aliases.entry(self.text_at(index)).or_insert(index + 2);
            }
            index = self.after(index);
        }
    }

    fn alias_definition(&mut self) -> Result<()> {
        let (is_type, name, index) = (self.peek() == Kind::Bang, self.peek_text(), self.advance());
        if !self.is_alias(index) {
            return Err(self.error_at(index, "the name of an alias cannot hold a '.'"));
        }
        self.expect("=")?;
        // A use of a location alias before its definition has entered it already.
        let is_location = self.location_aliases.get(name) == Some(&self.position);
        let is_new = if is_type {
            self.ty().map(|ty| self.types.insert(name, ty).is_none())?
        } else {
            self.attr()
                .map(|attr| self.attrs.insert(name, attr).is_none_or(|earlier| is_location && earlier == attr))?
        };
        if is_new { Ok(()) } else { Err(self.error_at(index, format_args!("redefinition of alias '{name}'"))) }
    }

    /// Reads `{-# section: { group: { key: value } } #-}`.
    fn trailer(&mut self) -> Result<()> {
        fn entries(p: &mut Parser, mut value: impl FnMut(&mut Parser, String) -> Result<()>) -> Result<()> {
            while !matches!(p.peek(), Kind::RBrace | Kind::RTrailer) {
                let key = p.key()?;
                p.expect(":")?;
                value(p, key)?;
                if !p.eat(",") {
                    break;
                }
            }
            Ok(())
        }
        let value = |p: &mut Parser, [section, group]: [&String; 2], key| {
            if !(p.peek() == Kind::String || p.at("true") || p.at("false")) {
                return Err(p.expected("a string, 'true' or 'false'"));
            }
            let text = p.peek_text().into();
            p.advance();
            p.ir.resources.push([section.clone(), group.clone(), key, text]);
            Ok(())
        };
        let group = |p: &mut Parser, section: &String, group: String| {
            p.enclosed("{", "}", |p| entries(p, |p, key| value(p, [section, &group], key)))
        };
        self.advance();
        entries(self, |p, section| p.enclosed("{", "}", |p| entries(p, |p, name| group(p, &section, name))))?;
        self.expect("#-}")
    }
}

/// The entries of `{-# #-}`.
pub struct Trailer(Vec<[String; 4]>);

impl Ir {
    /// Takes out what the trailers read so far held, before reading an unrelated file.
    pub fn take_trailer(&mut self) -> Trailer {
        Trailer(std::mem::take(&mut self.resources))
    }

    pub fn set_trailer(&mut self, trailer: Trailer) {
        self.resources = trailer.0;
    }

    /// The text, with any quotes, of the last entry for `key` in `group` of a trailer that was read.
    pub fn resource(&self, group: &str, key: &str) -> Option<&str> {
        self.resources.iter().rfind(|entry| entry[1] == group && entry[2] == key).map(|entry| entry[3].as_str())
    }
}
