//! Attributes: finding their extent, dictionaries, aliases, and those of dialects.

use super::grammar::Parsed;
use super::{Brace, Parser};
use crate::intern::Extent;
use crate::text::{Kind, MAX_ALIAS_GROWTH, MAX_ATTR_DEPTH};
use crate::{Attr, AttrKind, Dialect, EnumStyle, LocationAttr, Parametric, Result};
use std::ops::Range;

/// Whether `name<...>` is an attribute that is no type.
pub(super) fn is_attr_name(name: &str) -> bool {
    matches!(name, "affine_map" | "affine_set" | "strided" | "array" | "dense" | "dense_resource" | "sparse")
}

impl Parser<'_> {
    /// Whether an attribute comes next.
    pub fn at_attr(&self) -> bool {
        match self.peek() {
            Kind::Id => {
                let name = self.peek_text();
                matches!(name, "true" | "false" | "unit" | "distinct") || is_attr_name(name) || self.at_type()
            }
            Kind::Hash | Kind::Bang => self.peek_ahead(1) != Kind::Equal,
            Kind::Integer | Kind::Float | Kind::Minus | Kind::String | Kind::Symbol => true,
            kind => matches!(kind, Kind::LSquare | Kind::LBrace | Kind::LParen),
        }
    }

    /// The position after the attribute that starts at `start`, judged by brackets alone.
    fn attr_end(&self, start: usize) -> usize {
        let typed = |end| if self.kind_at(end) == Kind::Colon { self.type_end(end + 1) } else { end };
        match (self.kind_at(start), self.text_at(start)) {
            (Kind::Integer | Kind::Float | Kind::String, _) => typed(start + 1),
            (Kind::Minus, _) => typed(self.skip(self.skip(start + 1, Kind::Integer), Kind::Float)),
            (Kind::LSquare | Kind::LBrace, _) => self.after(start),
            (Kind::Symbol, _) => {
                let continues =
                    |&end: &usize| [0, 1, 2].map(|i| self.kind_at(end + i)) == [Kind::Colon, Kind::Colon, Kind::Symbol];
                (start + 1..).step_by(3).find(|end| !continues(end)).unwrap_or(start)
            }
            (Kind::Hash, _) if self.is_alias(start) => start + 1,
            (Kind::Hash, name) if self.registry().dialect(dialect_of(name)).is_some() => {
                self.skip(start + 1, Kind::Less)
            }
            (Kind::Hash, _) | (_, "dense" | "dense_resource" | "sparse") => typed(self.skip(start + 1, Kind::Less)),
            (_, "loc") => self.skip(start + 1, Kind::LParen),
            (_, "distinct") => self.skip(self.skip(start + 1, Kind::LSquare), Kind::Less),
            _ => self.type_end(start),
        }
    }

    pub fn attr(&mut self) -> Result<Attr> {
        let (start, end) = (self.position, self.attr_end(self.position));
        if end == start {
            return Err(self.expected("an attribute"));
        }
        if let Kind::Integer | Kind::Float | Kind::Minus = self.peek() {
            self.number_tokens()?;
            let ty = if self.eat(":") { Some(self.ty()?) } else { None };
            return self.number_at(start, ty);
        }
        let text = self.text_of(start..end);
        let attr = match self.attrs.get(text) {
            Some(&attr) => attr,
            None => {
                let attr = if self.at("{") { self.nested(Parser::dict)? } else { self.attr_by_grammar(start..end)? };
                self.check_extent(start, attr.extent(self))?;
                self.attrs.insert(text, attr);
                attr
            }
        };
        self.position = end;
        Ok(attr)
    }

    fn attr_by_grammar(&mut self, tokens: Range<usize>) -> Result<Attr> {
        let Parsed::Attr(attr) = self.run_shared(Kind::StartAttr, tokens)? else { unreachable!() };
        Ok(attr)
    }

    /// Runs `read`, which may come back here, unless that has gone too deep.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_extent(self.position, Extent { depth: self.depth, size: 0 })?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(super) fn check_extent(&self, index: usize, extent: Extent) -> Result<()> {
        if extent.depth > MAX_ATTR_DEPTH {
            return Err(self.error_at(index, format_args!("types and attributes nest more than {MAX_ATTR_DEPTH} deep")));
        }
        if extent.size as usize > self.source.text.len() + MAX_ALIAS_GROWTH {
            let limit = MAX_ALIAS_GROWTH >> 20;
            return Err(self.error_at(index, format_args!("writing out the aliases here adds more than {limit} MiB")));
        }
        Ok(())
    }

    fn dict(&mut self) -> Result<Attr> {
        let mut entries = self.delimited("{", "}", |p| {
            let index = p.position;
            Ok((p.key()?, index, if p.eat("=") { p.attr()? } else { Attr::UNIT }))
        })?;
        entries.sort_unstable();
        if let Some([_, (key, index, _)]) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(self.error_at(*index, format_args!("duplicate key '{key}' in this dictionary")));
        }
        Ok(Attr::new(self, AttrKind::Dict(entries.into_iter().map(|(key, _, attr)| (key.into(), attr)).collect())))
    }

    /// The dictionary in `brace`.
    pub fn dict_at(&mut self, brace: Brace) -> Result<Attr> {
        self.read_at(brace.0, Parser::attr)
    }

    /// Reads a dictionary if one comes next. Otherwise the result is the empty one.
    #[inline]
    pub fn optional_dict(&mut self) -> Result<Attr> {
        if self.peek() == Kind::LBrace { self.attr() } else { Ok(Attr::EMPTY_DICT) }
    }

    /// Reads `loc(...)` if it comes next.
    #[inline]
    pub fn location(&mut self) -> Result<Option<Attr>> {
        (self.peek_ahead(1) == Kind::LParen && self.at("loc")).then(|| self.attr()).transpose()
    }

    pub(super) fn location_alias(&mut self, index: usize) -> Result<Attr> {
        match self.attr_alias(index)? {
            attr if matches!(attr.kind(self), AttrKind::Location(_)) => Ok(attr),
            _ => Err(self.expected_at(index, "a location")),
        }
    }

    pub(super) fn file_location(
        &self,
        index: usize,
        start: (i64, i64),
        end: Option<(i64, i64)>,
    ) -> Result<LocationAttr> {
        let narrow = |(line, column): (i64, i64)| {
            let pair = line.try_into().ok().zip(column.try_into().ok());
            pair.ok_or_else(|| self.error_at(index, "lines and columns must fit 32 bits"))
        };
        Ok(LocationAttr::File(self.string_at(index)?, narrow(start)?, end.map(narrow).transpose()?))
    }

    /// Whether the `#name` or `!name` at a position is an alias.
    pub(super) fn is_alias(&self, index: usize) -> bool {
        !self.text_at(index).contains('.') && self.kind_at(index + 1) != Kind::Less
    }

    fn attr_alias(&mut self, index: usize) -> Result<Attr> {
        let name = self.text_at(index);
        match (self.attrs.get(name), self.location_aliases.get(name)) {
            (Some(&attr), _) => Ok(attr),
            (None, Some(&definition)) => self.read_at(definition, Parser::attr),
            (None, None) => Err(self.error_at(index, format_args!("undefined attribute alias '{name}'"))),
        }
    }

    /// Reads what starts with `#`: an alias, or an attribute of a dialect.
    pub(super) fn dialect_attr(&mut self) -> Result<Attr> {
        let (start, name) = (self.position, &self.peek_text()[1..]);
        if self.is_alias(start) {
            return self.attr_alias(start);
        }
        let enums = self.registry().dialect(dialect_of(self.peek_text())).map_or(&[][..], |dialect| dialect.enums);
        for def in enums {
            let mnemonic = match def.style {
                EnumStyle::Dotted(own) if own == name => None,
                EnumStyle::Spaced(own) | EnumStyle::Enclosed((own, ..))
                    if own.split_once('.') == Some((name, self.text_at(start + 2))) =>
                {
                    Some(())
                }
                _ => continue,
            };
            self.advance();
            return self.enclosed("<", ">", |p| {
                p.position += usize::from(mnemonic.is_some());
                let [open, close] = def.brackets();
                p.expect_all(open)?;
                let attr = def.parse_cases(p)?;
                p.expect_all(close).map(|()| attr)
            });
        }
        self.reject_misspelling(enums.iter().filter_map(|def| def.name()))?;
        match self.parametric(|dialect| dialect.attrs)? {
            Some((def, params)) => Ok(def.attr(self, &params)),
            None => self.opaque_attr(start..self.skip(start + 1, Kind::Less)),
        }
    }

    pub(super) fn opaque_attr(&mut self, tokens: Range<usize>) -> Result<Attr> {
        let text = self.verbatim(tokens)?;
        Ok(Attr::new(self, AttrKind::Opaque(text.into())))
    }

    /// A dialect here may lack some of upstream's types and attributes, so only a near miss of a name is an error.
    fn reject_misspelling<'n>(&self, known: impl Iterator<Item = &'n str>) -> Result<()> {
        let name = &self.peek_text()[1..];
        let error =
            self.error(format_args!("unknown name '{name}'")).suggest(name, known.filter(|&known| known != name));
        if error.notes.is_empty() { Ok(()) } else { Err(error) }
    }

    /// Reads a type or attribute with its parameters, if its dialect has it among `declared`.
    pub(super) fn parametric(
        &mut self,
        declared: fn(&Dialect) -> &'static [&'static Parametric],
    ) -> Result<Option<(&'static Parametric, Vec<Attr>)>> {
        let (start, name) = (self.position, self.peek_text());
        let candidates = self.registry().dialect(dialect_of(name)).map_or(&[][..], declared);
        let Some(&def) = candidates.iter().find(|def| def.name == &name[1..]) else {
            return self.reject_misspelling(candidates.iter().map(|def| def.name)).map(|()| None);
        };
        self.advance();
        let params = if self.at("<") { self.enclosed("<", ">", def.parse)? } else { Vec::new() };
        (def.verify)(&params, self).map_err(|why| self.error_at(start, format_args!("'{name}' {why}")))?;
        Ok(Some((def, params)))
    }

    /// The text of some tokens on one line, with aliases written out, since their definitions are not kept.
    pub(super) fn verbatim(&mut self, tokens: Range<usize>) -> Result<String> {
        let mut text = String::new();
        for index in tokens.clone() {
            if index > tokens.start && !self.gap_before(index).is_empty() {
                text.push(' ');
            }
            let (token, before) = (self.text_at(index), text.len());
            match self.kind_at(index) {
                Kind::Hash
                    if self.is_alias(index)
                        && let Ok(attr) = self.attr_alias(index) =>
                {
                    text += &attr.show(self)
                }
                Kind::Bang
                    if self.is_alias(index)
                        && let Some(ty) = self.types.get(token) =>
                {
                    text += &ty.show(self)
                }
                _ => text += token,
            }
            self.alias_growth += (text.len() - before).saturating_sub(token.len());
            self.check_extent(tokens.start, Extent::LEAF.with_data(self.alias_growth))?;
        }
        Ok(text)
    }
}

/// The dialect in `#dialect.name` or `!dialect`.
fn dialect_of(token: &str) -> &str {
    token[1..].split('.').next().unwrap_or_default()
}
