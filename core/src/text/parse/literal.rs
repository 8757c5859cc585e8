//! Numbers, strings and symbol names.

use super::Parser;
use crate::text::Kind;
use crate::{Attr, AttrKind, Result, Signedness, Type, TypeKind};

impl Parser<'_> {
    /// Passes a number and any sign, and returns the position of its first token.
    pub(super) fn number_tokens(&mut self) -> Result<usize> {
        let start = self.position;
        self.eat("-");
        if !matches!(self.peek(), Kind::Integer | Kind::Float) {
            return Err(self.expected("a number"));
        }
        self.advance();
        Ok(start)
    }

    /// Reads a number of type `ty`, without `: type`.
    pub fn number(&mut self, ty: Type) -> Result<Attr> {
        let start = self.number_tokens()?;
        self.number_at(start, Some(ty))
    }

    /// Reads an integer that fits `i64`.
    pub fn integer(&mut self) -> Result<i64> {
        let start = self.number_tokens()?;
        self.integer_at(start)
    }

    /// The integer, with any sign, that starts at a position.
    pub fn integer_at(&self, start: usize) -> Result<i64> {
        self.bits_at(start, Type::INDEX).map(|bits| bits as i64)
    }

    /// The number that starts at a position. Without a type it is an `i64` or an `f64`.
    pub(super) fn number_at(&self, start: usize, ty: Option<Type>) -> Result<Attr> {
        let digits = self.skip(start, Kind::Minus);
        let ty = ty.unwrap_or(if self.kind_at(digits) == Kind::Float { Type::F64 } else { Type::I64 });
        let bits = self.bits_at(start, ty)?;
        if self.is_computable(ty) {
            return Ok(Attr::from_bits(self, bits, ty));
        }
        let text = [if digits > start { "-" } else { "" }, self.text_at(digits)].concat();
        Ok(Attr::new(self, AttrKind::Literal(text.into(), ty)))
    }

    /// Whether numbers of this type are stored as bits.
    pub(super) fn is_computable(&self, ty: Type) -> bool {
        ty.bit_width(self).is_some_and(|width| width <= 64)
            && ty.as_float(self).is_none_or(|kind| kind.decode(0).is_some())
    }

    /// Checks that the number at a position is one of type `ty`, and returns its bits if the type is computable.
    pub(super) fn bits_at(&self, start: usize, ty: Type) -> Result<u64> {
        let digits = self.skip(start, Kind::Minus);
        let (text, negative) = (self.text_at(digits), digits > start);
        let fail = |why: &str| Err(self.error_at(start, format_args!("{why} '{}'", ty.show(self))));
        let hex = text.strip_prefix("0x");
        let (width, signedness) = match (ty.kind(self), self.kind_at(digits)) {
            (TypeKind::Float(kind), Kind::Float) => {
                let value: f64 = text.parse().unwrap_or(f64::NAN);
                return Ok(kind.encode(if negative { -value } else { value }).unwrap_or_default());
            }
            (TypeKind::Float(kind), _) if hex.is_some() && !negative => (kind.width(), Signedness::Unsigned),
            (TypeKind::Float(_), _) => return fail("expected a number with a '.', or its bits in hex, for"),
            (TypeKind::Int(width, signedness), Kind::Integer) => (*width, *signedness),
            (TypeKind::Index, Kind::Integer) => (64, Signedness::Signed),
            _ => return fail("this number cannot have the type"),
        };
        let magnitude = hex.map_or_else(|| text.parse(), |hex| u128::from_str_radix(hex, 16));
        let below = |bits: u32, bound: u128| bound.unbounded_shr(bits) == 0;
        let fits = match (magnitude.as_ref().copied(), signedness) {
            (Err(_), _) => width > 128,
            (Ok(0), _) => true,
            (Ok(_), Signedness::Unsigned) if negative => false,
            (Ok(magnitude), _) if negative => width > 0 && below(width - 1, magnitude - 1),
            (Ok(magnitude), Signedness::Signed) => below(width.saturating_sub(1), magnitude),
            (Ok(magnitude), _) => below(width, magnitude),
        };
        let bits = magnitude.unwrap_or_default() as u64;
        if fits {
            Ok(if negative { bits.wrapping_neg() } else { bits })
        } else {
            fail("this number is out of range for")
        }
    }

    /// The bytes between the quotes of the token at a position.
    pub(super) fn unescape(&self, index: usize) -> Result<Vec<u8>> {
        let text = self.text_at(index).trim_start_matches('@');
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(
                self.error_at(index, "this string has bytes that are not UTF-8; write each as an escape, such as \\E9")
            );
        }
        let mut rest = &text.as_bytes()[1..text.len() - 1];
        let mut bytes = Vec::with_capacity(rest.len());
        loop {
            let byte;
            (byte, rest) = match rest {
                [] => return Ok(bytes),
                [b'\\', b'n', rest @ ..] => (b'\n', rest),
                [b'\\', b't', rest @ ..] => (b'\t', rest),
                [b'\\', byte @ (b'\\' | b'"'), rest @ ..] => (*byte, rest),
                [b'\\', rest @ ..] => match rest.get(..2).map(hex::decode) {
                    Some(Ok(decoded)) => (decoded[0], &rest[2..]),
                    _ => return Err(self.error_at(index, "unknown escape in this string")),
                },
                [byte, rest @ ..] => (*byte, rest),
            };
            bytes.push(byte);
        }
    }

    /// The string at a position, as an attribute.
    pub fn string_at(&self, index: usize) -> Result<Attr> {
        Ok(Attr::new(self, AttrKind::Str(self.unescape(index)?.into())))
    }

    pub fn string(&mut self) -> Result<Attr> {
        self.take(Kind::String, "a string").and_then(|index| self.string_at(index))
    }

    /// The name that the symbol, bare word or string at a position spells.
    pub fn name_at(&self, index: usize) -> Result<String> {
        match self.text_at(index).trim_start_matches('@') {
            bare if !bare.starts_with('"') => Ok(bare.into()),
            _ => String::from_utf8(self.unescape(index)?).map_err(|_| self.error_at(index, "this name is not UTF-8")),
        }
    }

    /// Reads `@name`, and returns the name.
    pub fn symbol(&mut self) -> Result<String> {
        self.take(Kind::Symbol, "a symbol, such as '@name'").and_then(|index| self.name_at(index))
    }

    /// Reads a bare word or a string.
    pub(super) fn key(&mut self) -> Result<String> {
        let index = if self.peek() == Kind::String { self.advance() } else { self.take(Kind::Id, "a name")? };
        Some(self.name_at(index)?)
            .filter(|key| !key.is_empty())
            .ok_or_else(|| self.error_at(index, "this name is empty"))
    }
}
