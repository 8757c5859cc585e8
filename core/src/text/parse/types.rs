//! Types: finding their extent, and the actions of the shared grammar that make them.

use super::Parser;
use super::grammar::Parsed;
use crate::text::Kind;
use crate::{Attr, AttrKind, DYNAMIC, FloatKind, FunctionType, MemRefType, Result, Signedness, Type, TypeKind};

const OTHER_FLOATS: [(&str, u32); 14] = [
    ("tf32", 19),
    ("f80", 80),
    ("f128", 128),
    ("f8E5M2", 8),
    ("f8E4M3", 8),
    ("f8E4M3FN", 8),
    ("f8E5M2FNUZ", 8),
    ("f8E4M3FNUZ", 8),
    ("f8E4M3B11FNUZ", 8),
    ("f8E3M4", 8),
    ("f8E8M0FNU", 8),
    ("f6E2M3FN", 6),
    ("f6E3M2FN", 6),
    ("f4E2M1FN", 4),
];

const MAX_INT_WIDTH: u32 = (1 << 24) - 1;

#[inline]
fn common_type(name: &str) -> Option<Type> {
    Some(match name {
        "index" => Type::INDEX,
        "i1" => Type::I1,
        "i8" => Type::I8,
        "i16" => Type::I16,
        "i32" => Type::I32,
        "i64" => Type::I64,
        "f16" => Type::F16,
        "bf16" => Type::BF16,
        "f32" => Type::F32,
        "f64" => Type::F64,
        "none" => Type::NONE,
        _ => return None,
    })
}

fn rare_type(name: &str) -> Option<TypeKind> {
    let integer = |(prefix, signedness)| {
        let width = name.strip_prefix(prefix)?.parse().ok().filter(|&width| width <= MAX_INT_WIDTH)?;
        Some(TypeKind::Int(width, signedness))
    };
    let float =
        || OTHER_FLOATS.iter().find(|float| float.0 == name).map(|f| TypeKind::Float(FloatKind::Other(f.0, f.1)));
    let prefixes = [("i", Signedness::Signless), ("si", Signedness::Signed), ("ui", Signedness::Unsigned)];
    prefixes.into_iter().find_map(integer).or_else(float)
}

/// Whether `name` is a type, or starts one if `has_angles`.
pub(super) fn is_type_name(name: &str, has_angles: bool) -> bool {
    match name {
        "memref" | "tensor" | "vector" | "complex" | "tuple" => has_angles,
        _ => common_type(name).is_some() || rare_type(name).is_some(),
    }
}

/// What stands between `<` and the element type.
pub(super) struct Shape {
    /// `None` for `*`.
    sizes: Option<Vec<i64>>,
    scalable: u64,
}

impl Parser<'_> {
    /// Whether a type comes next.
    pub fn at_type(&self) -> bool {
        match self.peek() {
            Kind::Id => is_type_name(self.peek_text(), self.peek_ahead(1) == Kind::Less),
            kind => matches!(kind, Kind::Bang | Kind::LParen),
        }
    }

    /// The position after the type that starts at `start`, judged by brackets alone.
    pub(super) fn type_end(&self, start: usize) -> usize {
        let part_end = |index| match self.kind_at(index) {
            Kind::Id | Kind::Bang => self.skip(index + 1, Kind::Less),
            Kind::LParen => self.after(index),
            _ => index,
        };
        match part_end(start) {
            end if self.kind_at(start) == Kind::LParen && self.kind_at(end) == Kind::Arrow => part_end(end + 1),
            end => end,
        }
    }

    pub fn ty(&mut self) -> Result<Type> {
        let start = self.position;
        if let Some(ty) = common_type(self.peek_text()) {
            self.position += 1;
            return Ok(ty);
        }
        let end = self.type_end(start);
        if end == start {
            return Err(self.expected("a type"));
        }
        let text = self.text_of(start..end);
        let ty = match self.types.get(text) {
            Some(&ty) => ty,
            None => {
                let Parsed::Type(ty) = self.run_shared(Kind::StartType, start..end)? else { unreachable!() };
                self.check_extent(start, ty.extent(self))?;
                self.types.insert(text, ty);
                ty
            }
        };
        self.position = end;
        Ok(ty)
    }

    /// Reads one or more types with commas between them.
    pub fn types(&mut self) -> Result<Vec<Type>> {
        self.separated(Parser::ty)
    }

    /// Reads what follows `->`: one type, or any number in parentheses.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.at("(") { self.delimited("(", ")", Parser::ty) } else { Ok(vec![self.ty()?]) }
    }

    /// Reads `-> types` if it comes next.
    pub fn arrow_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("->") { self.result_types() } else { Ok(Vec::new()) }
    }

    /// Reads `(inputs) -> results`.
    pub fn function_type(&mut self) -> Result<FunctionType> {
        let inputs = self.delimited("(", ")", Parser::ty)?;
        self.expect("->")?;
        Ok(FunctionType { inputs, results: self.result_types()? })
    }

    pub(super) fn named_type(&self, index: usize) -> Result<Type> {
        let name = self.text_at(index);
        common_type(name).or_else(|| Some(Type::new(self, rare_type(name)?))).ok_or_else(|| {
            let names = ["index", "f32", "f64", "i32", "i64", "memref", "tensor", "vector"];
            self.expected_at(index, "a type").suggest(name, names)
        })
    }

    pub(super) fn shape_at(&self, index: usize) -> Result<Shape> {
        let sizes: Vec<_> = self.text_at(index).split_terminator('x').map(str::trim).collect();
        if sizes == ["*"] {
            return Ok(Shape { sizes: None, scalable: 0 });
        }
        let mut scalable = 0;
        let size = |(dim, size): (usize, &str)| match size.strip_prefix('[').and_then(|size| size.strip_suffix(']')) {
            Some(size) => {
                scalable |= 1u64.checked_shl(dim as u32)?;
                size.trim().parse().ok()
            }
            None if size == "?" => Some(DYNAMIC),
            None => size.parse().ok(),
        };
        match sizes.into_iter().enumerate().map(size).collect() {
            None => Err(self.error_at(index, "expected sizes that fit 64 bits, each followed by 'x'")),
            sizes => Ok(Shape { sizes, scalable }),
        }
    }

    /// Checks what `container`, which starts at `index`, is to hold.
    fn check_element(&self, index: usize, shape: &Shape, element: Type) -> Result<()> {
        let container = self.text_at(index);
        let allowed = match element.kind(self) {
            TypeKind::Index | TypeKind::Int(..) | TypeKind::Float(_) | TypeKind::Dialect(..) | TypeKind::Opaque(_) => {
                true
            }
            TypeKind::Vector { .. } | TypeKind::Complex(_) => container != "vector",
            TypeKind::MemRef(_) | TypeKind::UnrankedMemRef { .. } => container == "memref",
            _ => false,
        };
        if !allowed {
            return Err(self.error_at(index, format_args!("a {container} cannot hold '{}'", element.show(self))));
        }
        if shape.scalable != 0 && container != "vector" {
            return Err(self.error_at(index, "only a vector has scalable sizes"));
        }
        Ok(())
    }

    pub(super) fn memref_type(&self, index: usize, shape: Shape, element: Type, attrs: &[Attr]) -> Result<Type> {
        self.check_element(index, &shape, element)?;
        let layout_rank = |attr: Attr| match attr.kind(self) {
            AttrKind::Strided(strided) => Some(strided.strides.len()),
            _ => attr.as_map(self).map(|map| map.dims(self)),
        };
        let layout = attrs.first().copied().filter(|&attr| layout_rank(attr).is_some());
        let space = match attrs[usize::from(layout.is_some())..] {
            [] => None,
            [space] if layout_rank(space).is_none() => Some(space),
            _ => return Err(self.error_at(index, "a memref has at most a layout and then a memory space")),
        };
        if layout.is_some_and(|layout| layout_rank(layout) != shape.sizes.as_ref().map(Vec::len)) {
            return Err(self.error_at(index, "the layout of this memref does not have the memref's rank"));
        }
        Ok(match shape.sizes {
            Some(shape) => MemRefType { shape, element, layout, space }.intern(self),
            None => Type::new(self, TypeKind::UnrankedMemRef { element, space }),
        })
    }

    pub(super) fn tensor_type(
        &self,
        index: usize,
        shape: Shape,
        element: Type,
        encoding: Option<Attr>,
    ) -> Result<Type> {
        self.check_element(index, &shape, element)?;
        match shape.sizes {
            Some(shape) => Ok(Type::new(self, TypeKind::Tensor { shape, element, encoding })),
            None if encoding.is_none() => Ok(Type::new(self, TypeKind::UnrankedTensor { element })),
            None => Err(self.error_at(index, "an unranked tensor has no encoding")),
        }
    }

    pub(super) fn vector_type(&self, index: usize, shape: Shape, element: Type) -> Result<Type> {
        self.check_element(index, &shape, element)?;
        let Shape { sizes, scalable } = shape;
        match sizes.filter(|sizes| sizes.iter().all(|&size| size > 0)) {
            Some(shape) => Ok(Type::new(self, TypeKind::Vector { shape, element, scalable })),
            None => Err(self.error_at(index, "the sizes of a vector must be positive constants")),
        }
    }

    pub(super) fn complex_type(&self, index: usize, part: Type) -> Result<Type> {
        match part.kind(self) {
            TypeKind::Int(..) | TypeKind::Float(_) => Ok(Type::new(self, TypeKind::Complex(part))),
            _ => Err(self.error_at(index, "the parts of a complex number are integers or floats")),
        }
    }

    /// Reads what starts with `!`: an alias, or a type of a dialect.
    pub(super) fn dialect_type(&mut self) -> Result<Type> {
        if self.is_alias(self.position) {
            let name = self.peek_text();
            return self
                .types
                .get(name)
                .copied()
                .ok_or_else(|| self.error(format_args!("undefined type alias '{name}'")));
        }
        Ok(match self.parametric(|dialect| dialect.types)? {
            Some((def, params)) => def.ty(self, &params),
            None => {
                let text = self.verbatim(self.position..self.type_end(self.position))?;
                Type::new(self, TypeKind::Opaque(text.into()))
            }
        })
    }
}
