//! `dense<...>`, `dense_resource<...>` and `array<...>`, which can be long and are read by hand.

use super::Parser;
use crate::text::Kind;
use crate::{Attr, AttrKind, Result, Type, wrap_int};

impl Parser<'_> {
    /// Reads the `<...>` after `array`.
    pub(super) fn dense_array(&mut self) -> Result<Attr> {
        let start = self.position;
        self.enclosed("<", ">", |p| {
            let element = p.ty()?;
            let has_whole_bytes = element == Type::I1 || element.bit_width(p).is_some_and(|width| width % 8 == 0);
            if !p.is_computable(element) || !has_whole_bytes || element == Type::INDEX {
                return Err(p.error_at(start + 1, "an array holds i1, or integers or floats of 1 to 8 bytes"));
            }
            let value = |p: &mut Self| {
                let bits = p.element(element)? as i64;
                Ok(if element.is_float(p) { bits } else { wrap_int(p, bits, element) })
            };
            let values = if p.eat(":") { p.separated(value)? } else { Vec::new() };
            Ok(Attr::new(p, AttrKind::DenseArray(element, values)))
        })
    }

    fn element(&mut self, ty: Type) -> Result<u64> {
        match self.peek_text() {
            word @ ("true" | "false") if ty.int_width(self) == Some(1) => {
                self.advance();
                Ok(u64::from(word == "true"))
            }
            _ => self.number_tokens().and_then(|start| self.bits_at(start, ty)),
        }
    }

    /// Reads elements, or an alias of them, where the op's syntax implies their type.
    pub fn untyped_elements(&mut self, ty: Type) -> Result<Attr> {
        match (self.peek_text(), self.peek_ahead(1)) {
            _ if self.peek() == Kind::Hash => self.attr(),
            ("dense" | "dense_resource" | "sparse", Kind::Less) => {
                let end = self.after(self.position + 1);
                self.elements(ty).inspect(|_| self.position = end)
            }
            _ => Err(self.expected("'dense<...>'")),
        }
    }

    /// Reads `dense<...>`, `dense_resource<...>` or `sparse<...>`, whose type was read after it.
    pub(super) fn elements(&mut self, ty: Type) -> Result<Attr> {
        let (start, keyword) = (self.position, self.keyword()?);
        let (Some(element), Some(count)) = (ty.element(self), ty.element_count(self)) else {
            return Err(self.error_at(start, "these elements need a type with a static shape"));
        };
        if keyword == "dense_resource" {
            let key = self.enclosed("<", ">", Parser::key)?;
            return Ok(Attr::new(self, AttrKind::DenseResource(ty, key.into())));
        }
        if keyword == "sparse" || !self.is_computable(element) {
            let text = self.verbatim(start..self.after(start + 1))?;
            return Ok(Attr::new(self, AttrKind::Literal(text.into(), ty)));
        }
        self.enclosed("<", ">", |p| match p.peek() {
            Kind::String => p.hex_elements(ty, element, count as usize),
            Kind::Greater if count == 0 => Ok(Attr::dense(p, ty, [])),
            Kind::LSquare => {
                let elements = p.listed_elements(ty, element)?;
                Ok(Attr::dense(p, ty, elements))
            }
            _ => p.element(element).map(|splat| Attr::dense(p, ty, [splat])),
        })
    }

    fn hex_elements(&mut self, ty: Type, element: Type, count: usize) -> Result<Attr> {
        let index = self.advance();
        let digits = self.text_at(index).trim_matches('"').strip_prefix("0x");
        let bytes = digits.and_then(|digits| hex::decode(digits).ok());
        let bytes = bytes.ok_or_else(|| self.error_at(index, "expected \"0x\" and pairs of hex digits"))?;
        let width = element.byte_width(self).unwrap_or_default();
        match (element.int_width(self), &bytes[..]) {
            (Some(1), [splat @ (0 | 0xff)]) => Ok(Attr::dense(self, ty, [u64::from(*splat)])),
            (Some(1), _) if bytes.len() == count.div_ceil(8) => {
                Ok(Attr::dense(self, ty, (0..count).map(|bit| u64::from(bytes[bit / 8] >> (bit % 8)))))
            }
            (Some(2..) | None, _) if bytes.len() == width || Some(bytes.len()) == count.checked_mul(width) => {
                Ok(Attr::dense_from_bytes(self, ty, bytes))
            }
            _ => Err(self.error_at(index, format_args!("{} bytes do not make a '{}'", bytes.len(), ty.show(self)))),
        }
    }

    fn listed_elements(&mut self, ty: Type, element: Type) -> Result<Vec<u64>> {
        let shape = ty.shape(self).unwrap_or_default().to_vec();
        let mismatch = |p: &Self| p.error(format_args!("these elements do not have the shape of '{}'", ty.show(p)));
        // For each open bracket, how many items it has had.
        let (mut open, mut elements) = (Vec::<i64>::new(), Vec::new());
        loop {
            while open.len() < shape.len() && self.eat("[") {
                open.push(0);
            }
            if !self.at("]") {
                if open.len() != shape.len() || self.at("[") {
                    return Err(mismatch(self));
                }
                elements.push(self.element(element)?);
                open.last_mut().into_iter().for_each(|items| *items += 1);
            }
            while self.at("]") {
                if open.pop() != shape.get(open.len()).copied() {
                    return Err(mismatch(self));
                }
                self.advance();
                match open.last_mut() {
                    Some(items) => *items += 1,
                    None => return Ok(elements),
                }
            }
            self.expect(",")?;
            if self.at("]") {
                return Err(self.expected("an element"));
            }
        }
    }
}
