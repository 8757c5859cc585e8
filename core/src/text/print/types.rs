//! Prints types.

use super::Printer;
use crate::{Attr, DYNAMIC, FloatKind, MemRefType, Parametric, Signedness, Type, TypeKind, Value};

impl Printer<'_> {
    pub fn ty(&mut self, ty: Type) {
        match ty.kind(self.ir) {
            TypeKind::Index => self.text("index"),
            TypeKind::None => self.text("none"),
            TypeKind::Int(width, signedness) => {
                self.text(match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                });
                self.integer((*width).into());
            }
            TypeKind::Float(kind) => self.text(match kind {
                FloatKind::F16 => "f16",
                FloatKind::BF16 => "bf16",
                FloatKind::F32 => "f32",
                FloatKind::F64 => "f64",
                FloatKind::Other(name, _) => name,
            }),
            kind => match self.printed_types.get(&ty) {
                Some(earlier) => self.out.extend_from_within(earlier.clone()),
                None => {
                    let start = self.out.len();
                    self.composite_type(kind);
                    self.printed_types.insert(ty, start..self.out.len());
                }
            },
        }
    }

    fn composite_type(&mut self, kind: &TypeKind) {
        match kind {
            TypeKind::Function(function) => self.functional_type(&function.inputs, &function.results),
            TypeKind::MemRef(MemRefType { shape, element, layout, space }) => {
                self.shaped("memref<", shape, 0, *element, [*layout, *space]);
            }
            TypeKind::UnrankedMemRef { element, space } => self.shaped("memref<*x", &[], 0, *element, [None, *space]),
            TypeKind::Tensor { shape, element, encoding } => {
                self.shaped("tensor<", shape, 0, *element, [None, *encoding])
            }
            TypeKind::UnrankedTensor { element } => self.shaped("tensor<*x", &[], 0, *element, [None; 2]),
            TypeKind::Vector { shape, element, scalable } => {
                self.shaped("vector<", shape, *scalable, *element, [None; 2])
            }
            TypeKind::Complex(part) => self.shaped("complex<", &[], 0, *part, [None; 2]),
            TypeKind::Tuple(types) => self.delimited("tuple<", ">", types, |p, &ty| p.ty(ty)),
            TypeKind::Dialect(def, params) => self.parametric("!", def, params),
            TypeKind::Opaque(text) => self.text(text),
            TypeKind::Index | TypeKind::None | TypeKind::Int(..) | TypeKind::Float(_) => {}
        }
    }

    fn shaped(&mut self, opening: &str, shape: &[i64], scalable: u64, element: Type, attrs: [Option<Attr>; 2]) {
        self.text(opening);
        for (dim, &size) in shape.iter().enumerate() {
            let is_scalable = scalable.unbounded_shr(dim as u32) & 1 == 1;
            self.text(if is_scalable { "[" } else { "" });
            self.size(size);
            self.text(if is_scalable { "]x" } else { "x" });
        }
        self.ty(element);
        for attr in attrs.into_iter().flatten() {
            self.text(", ");
            self.attr_in_array(attr);
        }
        self.text(">");
    }

    pub(super) fn size(&mut self, size: i64) {
        if size == DYNAMIC { self.text("?") } else { self.integer(size) }
    }

    pub(super) fn parametric(&mut self, sigil: &str, def: &Parametric, params: &[Attr]) {
        self.out.extend([sigil, def.name]);
        if !params.is_empty() {
            self.text("<");
            (def.print)(self, params);
            self.text(">");
        }
    }

    /// Prints types with commas between them.
    pub fn types(&mut self, types: &[Type]) {
        self.separated(types, |p, &ty| p.ty(ty));
    }

    /// Prints the types of values with commas between them.
    pub fn types_of(&mut self, values: &[Value]) {
        self.separated(values, |p, value| p.ty(value.ty(p)));
    }

    /// Prints what follows `->`: one type, or any other number in parentheses.
    pub fn result_types(&mut self, types: &[Type]) {
        match *types {
            [only] if only.as_function(self).is_none() => self.ty(only),
            _ => self.delimited("(", ")", types, |p, &ty| p.ty(ty)),
        }
    }

    /// Prints ` -> types`, if there are any.
    pub fn arrow_types(&mut self, types: &[Type]) {
        if !types.is_empty() {
            self.text(" -> ");
            self.result_types(types);
        }
    }

    /// Prints `(inputs) -> results`.
    pub fn functional_type(&mut self, inputs: &[Type], results: &[Type]) {
        self.delimited("(", ") -> ", inputs, |p, &ty| p.ty(ty));
        self.result_types(results);
    }
}
