//! Prints attributes.

use super::Printer;
use crate::{Attr, AttrKind, EnumDef, EnumStyle, LocationAttr, Type};

/// For maps and for sets.
pub(super) const ALIAS_PREFIXES: [&str; 2] = ["#map", "#set"];

/// Dense elements are printed in hex when there are more.
const MOST_LISTED_ELEMENTS: usize = 100;

impl Printer<'_> {
    pub fn attr(&mut self, attr: Attr) {
        self.attr_without_type(attr);
        if let Some(ty) = attr.ty(self).filter(|_| attr.as_bool().is_none()) {
            self.text(" : ");
            self.ty(ty);
        }
    }

    /// Prints an attribute, without the type of an `i64` or an `f64`, which the parser assumes.
    pub fn attr_in_array(&mut self, attr: Attr) {
        let start = self.out.len();
        match attr.kind(self.ir) {
            AttrKind::Int(_, Type::I64) => self.attr_without_type(attr),
            AttrKind::Float(_, Type::F64) => {
                self.attr_without_type(attr);
                self.text(if self.out[start..].starts_with("0x") { " : f64" } else { "" });
            }
            _ => self.attr(attr),
        }
    }

    pub fn attr_without_type(&mut self, attr: Attr) {
        let ir = self.ir;
        match attr.kind(ir) {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Int(value, ty) => self.number(*value as u64, *ty),
            AttrKind::Float(bits, ty) => self.number(*bits, *ty),
            AttrKind::Literal(text, _) | AttrKind::Opaque(text) => self.text(text),
            AttrKind::Str(bytes) => self.string(bytes),
            AttrKind::Type(ty) => self.ty(*ty),
            AttrKind::Array(items) => self.delimited("[", "]", items, |p, &item| p.attr_in_array(item)),
            AttrKind::Dict(_) => self.entries(attr.entries(ir).collect()),
            AttrKind::Symbol(path) => {
                for (index, name) in path.iter().enumerate() {
                    self.text(if index > 0 { "::" } else { "" });
                    self.symbol(name);
                }
            }
            AttrKind::AffineMap { .. } => self.aliased(attr, 0, Printer::affine_map_attr),
            AttrKind::IntegerSet { .. } => self.aliased(attr, 1, Printer::integer_set_attr),
            AttrKind::DenseArray(element, values) => {
                self.text("array<");
                self.ty(*element);
                let open = if values.is_empty() { "" } else { ": " };
                self.delimited(open, ">", values, |p, &value| p.number(value as u64, *element));
            }
            AttrKind::Dense(ty, bytes) => self.dense(attr, *ty, bytes),
            AttrKind::DenseResource(_, key) => self.delimited("dense_resource<", ">", [key], |p, key| p.key(key)),
            AttrKind::Strided(strided) => {
                self.delimited("strided<[", "]", &strided.strides, |p, &stride| p.size(stride));
                if strided.offset != 0 {
                    self.text(", offset: ");
                    self.size(strided.offset);
                }
                self.text(">");
            }
            AttrKind::Location(_) => self.delimited("loc(", ")", [attr], Printer::bare_location),
            AttrKind::Enum(def, value) => self.enum_attr(def, *value),
            AttrKind::Dialect(def, params) => self.parametric("#", def, params),
        }
    }

    fn enum_attr(&mut self, def: &EnumDef, value: u32) {
        match def.style {
            EnumStyle::Spaced(name) => write!(self, "#{} ", name.replacen('.', "<", 1)),
            EnumStyle::Enclosed((name, open, _)) => write!(self, "#{}{open}", name.replacen('.', "<", 1)),
            _ => self.out.extend(["#", def.name().unwrap_or_default(), "<"]),
        }
        def.print_cases(self, value);
        self.out.extend([def.brackets()[1], ">"]);
    }

    fn aliased(&mut self, attr: Attr, family: usize, in_full: fn(&mut Self, Attr)) {
        let Some(aliases) = &mut self.aliases else { return in_full(self, attr) };
        let next = aliases[family].len();
        let number = *aliases[family].entry(attr).or_insert(next);
        self.alias(ALIAS_PREFIXES[family], number);
    }

    pub(super) fn alias(&mut self, prefix: &str, number: usize) {
        self.text(prefix);
        if number > 0 {
            self.integer(number as i64);
        }
    }

    /// Prints a dictionary.
    pub(super) fn entries(&mut self, mut entries: Vec<(&str, Attr)>) {
        entries.sort_unstable();
        self.delimited("{", "}", entries, |p, (key, attr)| {
            p.key(key);
            if attr != Attr::UNIT {
                p.text(" = ");
                p.attr(attr);
            }
        });
    }

    /// Prints a name, in quotes unless it is a bare word.
    pub(super) fn key(&mut self, name: &str) {
        let is_bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte));
        if is_bare { self.text(name) } else { self.string(name.as_bytes()) }
    }

    /// Prints `@name`.
    pub fn symbol(&mut self, name: &str) {
        self.text("@");
        self.key(name);
    }

    /// Prints bytes in quotes.
    pub fn string(&mut self, bytes: &[u8]) {
        self.text("\"");
        for &byte in bytes {
            match byte {
                b'\\' => self.text("\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.push(byte.into()),
                _ => write!(self, "\\{byte:02X}"),
            }
        }
        self.text("\"");
    }

    fn dense(&mut self, attr: Attr, ty: Type, bytes: &[u8]) {
        let ir = self.ir;
        let (element, shape) = (ty.element(ir).unwrap_or(ty), ty.shape(ir).unwrap_or_default());
        let is_long = bytes.len() > MOST_LISTED_ELEMENTS * element.byte_width(ir).unwrap_or(0);
        self.text("dense<");
        match (!is_long || element.int_width(ir) == Some(1)).then(|| attr.dense_bits(ir)).flatten().as_deref() {
            None if bytes.is_empty() => {}
            None => self.out.extend(["\"0x", &hex::encode_upper(bytes), "\""]),
            Some(&[splat]) => self.number(splat, element),
            Some(elements) => {
                // How many of the innermost dimensions start or end between two elements.
                let boundaries = |index: usize| {
                    let spans = shape.iter().rev().scan(1, |span, &size| {
                        *span *= size as usize;
                        Some(*span)
                    });
                    spans.take_while(|&span| index.is_multiple_of(span)).count()
                };
                self.separated(elements.iter().enumerate(), |p, (index, &bits)| {
                    p.out.extend(std::iter::repeat_n('[', boundaries(index)));
                    p.number(bits, element);
                    p.out.extend(std::iter::repeat_n(']', boundaries(index + 1)));
                });
            }
        }
        self.text(">");
    }

    fn bare_location(&mut self, attr: Attr) {
        let AttrKind::Location(location) = attr.kind(self.ir) else { return };
        match location {
            LocationAttr::Unknown => self.text("unknown"),
            LocationAttr::File(file, (line, column), end) => {
                self.attr(*file);
                write!(self, ":{line}:{column}");
                match end {
                    Some((last, column)) if last == line => write!(self, " to :{column}"),
                    Some((last, column)) => write!(self, " to {last}:{column}"),
                    None => {}
                }
            }
            LocationAttr::Name(name, child) => {
                self.attr(*name);
                child.iter().for_each(|&child| self.delimited("(", ")", [child], Printer::bare_location));
            }
            LocationAttr::CallSite { callee, caller } => {
                self.delimited("callsite(", " at ", [*callee], Printer::bare_location);
                self.delimited("", ")", [*caller], Printer::bare_location);
            }
            LocationAttr::Fused(metadata, parts) => {
                self.text("fused");
                metadata.iter().for_each(|&metadata| self.delimited("<", ">", [metadata], Printer::attr));
                self.delimited("[", "]", parts.iter().copied(), Printer::bare_location);
            }
        }
    }
}
