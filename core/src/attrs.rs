//! Interned attributes.

use crate::decl::{EnumDef, Parametric};
use crate::intern::{Extent, handle};
use crate::types::extent_around;
use crate::{AffineExpr, AffineMap, IntegerSet, Ir, LocationAttr, Strided, Type};

handle!(
    /// A compile-time value. Two are equal exactly when their handles are.
    Attr
);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrKind {
    Unit,
    /// An integer of at most 64 bits, sign-extended (`true` is -1), or zero-extended if its type is unsigned.
    Int(i64, Type),
    /// The bits of an `f16`, `bf16`, `f32` or `f64`.
    Float(u64, Type),
    /// A constant that is carried as written and not computed with, such as an `i128` or an `f80`.
    Literal(Box<str>, Type),
    Str(Box<[u8]>),
    Type(Type),
    Array(Vec<Attr>),
    /// Sorted by key.
    Dict(Vec<(Box<str>, Attr)>),
    /// `@a::@b`, outermost first.
    Symbol(Vec<Box<str>>),
    AffineMap {
        dims: u32,
        symbols: u32,
        results: Vec<AffineExpr>,
    },
    /// Each constraint is `== 0` if its flag is set, and `>= 0` otherwise.
    IntegerSet {
        dims: u32,
        symbols: u32,
        constraints: Vec<(AffineExpr, bool)>,
    },
    /// `array<i32: 1, 2>`. Integers are as in `Int`, and floats are their bits.
    DenseArray(Type, Vec<i64>),
    /// `dense<...>`: little-endian elements of [`Type::byte_width`] bytes each. A splat has one element.
    Dense(Type, Box<[u8]>),
    /// `dense_resource<key>`, whose bytes [`Attr::dense_bytes`] finds in the file's trailer.
    DenseResource(Type, Box<str>),
    Strided(Strided),
    Location(LocationAttr),
    /// A case, or a set of flags, of an enum that a dialect declares.
    Enum(&'static EnumDef, u32),
    /// An attribute that a dialect declares, with its parameters.
    Dialect(&'static Parametric, Vec<Attr>),
    /// An attribute of an unknown dialect: its whole text, from the `#`.
    Opaque(Box<str>),
}

impl AttrKind {
    /// About how many bytes it takes to write what the attribute holds besides its parts.
    fn data_size(&self, ir: &Ir) -> usize {
        let expr_size = |expr: AffineExpr| expr.extent(ir).size as usize;
        match self {
            AttrKind::Literal(text, _) | AttrKind::Opaque(text) | AttrKind::DenseResource(_, text) => text.len(),
            AttrKind::Str(bytes) | AttrKind::Dense(_, bytes) => bytes.len(),
            AttrKind::Dict(entries) => entries.iter().map(|entry| entry.0.len()).sum(),
            AttrKind::Symbol(path) => path.iter().map(|name| name.len()).sum(),
            AttrKind::DenseArray(_, values) | AttrKind::Strided(Strided { strides: values, .. }) => values.len(),
            AttrKind::AffineMap { results, .. } => results.iter().copied().map(expr_size).sum(),
            AttrKind::IntegerSet { constraints, .. } => constraints.iter().map(|entry| expr_size(entry.0)).sum(),
            _ => 0,
        }
    }

    /// The types and attributes directly inside this attribute.
    pub(crate) fn parts(&self) -> (Vec<Type>, Vec<Attr>) {
        match self {
            AttrKind::Type(ty) | AttrKind::Dense(ty, _) | AttrKind::DenseResource(ty, _) | AttrKind::Literal(_, ty) => {
                (vec![*ty], vec![])
            }
            AttrKind::Array(items) | AttrKind::Dialect(_, items) => (vec![], items.clone()),
            AttrKind::Dict(entries) => (vec![], entries.iter().map(|entry| entry.1).collect()),
            AttrKind::Location(location) => (vec![], location.parts()),
            _ => (vec![], vec![]),
        }
    }
}

/// `value` wrapped to the width of `ty`, in the form that [`AttrKind::Int`] stores.
pub fn wrap_int(ir: &Ir, value: i64, ty: Type) -> i64 {
    match 64u32.saturating_sub(ty.bit_width(ir).unwrap_or(64)) {
        64 => 0,
        spare if ty.is_unsigned_int(ir) => ((value as u64) << spare >> spare) as i64,
        spare => value << spare >> spare,
    }
}

impl Attr {
    pub const UNIT: Attr = Attr::at(0);
    pub const FALSE: Attr = Attr::at(1);
    pub const TRUE: Attr = Attr::at(2);
    pub const EMPTY_DICT: Attr = Attr::at(3);

    pub(crate) fn intern_constants(ir: &Ir) {
        let kinds = [AttrKind::Unit, AttrKind::Int(0, Type::I1), AttrKind::Int(-1, Type::I1), AttrKind::Dict(vec![])];
        assert_eq!(kinds.map(|kind| Attr::new(ir, kind)), [Attr::UNIT, Attr::FALSE, Attr::TRUE, Attr::EMPTY_DICT]);
    }

    pub fn new(ir: &Ir, kind: AttrKind) -> Attr {
        Attr::at(ir.attrs.intern(kind, |kind| extent_around(ir, kind.parts()).with_data(kind.data_size(ir))) as usize)
    }

    /// An integer, wrapped to the width of `ty`.
    pub fn int(ir: &Ir, value: i64, ty: Type) -> Attr {
        match ty.bit_width(ir) {
            Some(65..) => Attr::new(ir, AttrKind::Literal(value.to_string().into(), ty)),
            _ => Attr::new(ir, AttrKind::Int(wrap_int(ir, value, ty), ty)),
        }
    }

    pub fn index(ir: &Ir, value: i64) -> Attr {
        Attr::int(ir, value, Type::INDEX)
    }

    pub fn bool(value: bool) -> Attr {
        if value { Attr::TRUE } else { Attr::FALSE }
    }

    /// The number of type `ty` that is nearest to `value`.
    pub fn float(ir: &Ir, value: f64, ty: Type) -> Attr {
        match ty.as_float(ir).and_then(|kind| kind.encode(value)) {
            Some(bits) => Attr::new(ir, AttrKind::Float(bits, ty)),
            None => Attr::new(ir, AttrKind::Literal(format!("{value:.17e}").into(), ty)),
        }
    }

    /// The integer or float of type `ty`, at most 64 bits wide, that has these bits.
    pub fn from_bits(ir: &Ir, bits: u64, ty: Type) -> Attr {
        if ty.is_float(ir) { Attr::new(ir, AttrKind::Float(bits, ty)) } else { Attr::int(ir, bits as i64, ty) }
    }

    pub fn string(ir: &Ir, text: &str) -> Attr {
        Attr::new(ir, AttrKind::Str(text.as_bytes().into()))
    }

    pub fn of_type(ir: &Ir, ty: Type) -> Attr {
        Attr::new(ir, AttrKind::Type(ty))
    }

    pub fn array(ir: &Ir, items: &[Attr]) -> Attr {
        Attr::new(ir, AttrKind::Array(items.into()))
    }

    /// A dictionary. Of entries with the same key, the first stays.
    pub fn dict<'a>(ir: &Ir, entries: impl IntoIterator<Item = (&'a str, Attr)>) -> Attr {
        let mut entries: Vec<(Box<str>, Attr)> = entries.into_iter().map(|(key, attr)| (key.into(), attr)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Attr::new(ir, AttrKind::Dict(entries))
    }

    /// `@a::@b` for `["a", "b"]`.
    pub fn symbol(ir: &Ir, path: &[&str]) -> Attr {
        Attr::new(ir, AttrKind::Symbol(path.iter().map(|&name| name.into()).collect()))
    }

    pub fn dense_array(ir: &Ir, element: Type, values: &[i64]) -> Attr {
        Attr::new(ir, AttrKind::DenseArray(element, values.into()))
    }

    /// The constant of the vector or tensor type `ty` with these bytes: all elements, or one for a splat.
    pub fn dense_from_bytes(ir: &Ir, ty: Type, mut bytes: Vec<u8>) -> Attr {
        let width = ty.element(ir).unwrap_or(ty).byte_width(ir).unwrap_or(bytes.len()).max(1);
        if bytes.chunks(width).all(|element| Some(element) == bytes.get(..width)) {
            bytes.truncate(width);
        }
        Attr::new(ir, AttrKind::Dense(ty, bytes.into()))
    }

    /// Like [`dense_from_bytes`](Self::dense_from_bytes), given the bits of elements that are at most 64 bits wide.
    pub fn dense(ir: &Ir, ty: Type, elements: impl IntoIterator<Item = u64>) -> Attr {
        let bits = ty.element(ir).unwrap_or(ty).bit_width(ir).unwrap_or(64).clamp(1, 64);
        let bytes = |element: u64| (element & u64::MAX >> (64 - bits)).to_le_bytes();
        let elements = elements.into_iter().flat_map(|e| bytes(e).into_iter().take(bits.div_ceil(8) as usize));
        Attr::dense_from_bytes(ir, ty, elements.collect())
    }

    #[inline]
    pub fn kind(self, ir: &Ir) -> &AttrKind {
        ir.attrs.get(self.id() as u32)
    }

    pub(crate) fn extent(self, ir: &Ir) -> Extent {
        ir.attrs.extent(self.id() as u32)
    }

    /// The type of a number or of dense elements.
    pub fn ty(self, ir: &Ir) -> Option<Type> {
        match self.kind(ir) {
            AttrKind::Int(_, ty)
            | AttrKind::Float(_, ty)
            | AttrKind::Literal(_, ty)
            | AttrKind::Dense(ty, _)
            | AttrKind::DenseResource(ty, _) => Some(*ty),
            _ => None,
        }
    }

    /// The value of an integer, sign-extended: `true` is -1.
    pub fn as_int(self, ir: &Ir) -> Option<i64> {
        if let AttrKind::Int(value, _) = self.kind(ir) { Some(*value) } else { None }
    }

    pub fn as_bool(self) -> Option<bool> {
        (self == Attr::TRUE || self == Attr::FALSE).then_some(self == Attr::TRUE)
    }

    pub fn as_float(self, ir: &Ir) -> Option<f64> {
        if let AttrKind::Float(bits, ty) = self.kind(ir) { ty.as_float(ir)?.decode(*bits) } else { None }
    }

    /// The bits of an integer or a float, zero-extended.
    pub fn as_bits(self, ir: &Ir) -> Option<u64> {
        match *self.kind(ir) {
            AttrKind::Int(value, ty) => Some(value as u64 & u64::MAX.unbounded_shr(64 - ty.bit_width(ir)?)),
            AttrKind::Float(bits, _) => Some(bits),
            _ => None,
        }
    }

    /// The text of a string that is valid UTF-8.
    pub fn as_str(self, ir: &Ir) -> Option<&str> {
        if let AttrKind::Str(bytes) = self.kind(ir) { str::from_utf8(bytes).ok() } else { None }
    }

    pub fn as_type(self, ir: &Ir) -> Option<Type> {
        if let AttrKind::Type(ty) = self.kind(ir) { Some(*ty) } else { None }
    }

    pub fn as_array(self, ir: &Ir) -> Option<&[Attr]> {
        if let AttrKind::Array(items) = self.kind(ir) { Some(items) } else { None }
    }

    pub fn as_dense_array(self, ir: &Ir) -> Option<&[i64]> {
        if let AttrKind::DenseArray(_, values) = self.kind(ir) { Some(values) } else { None }
    }

    pub fn as_symbol(self, ir: &Ir) -> Option<&[Box<str>]> {
        if let AttrKind::Symbol(path) = self.kind(ir) { Some(path) } else { None }
    }

    pub fn as_map(self, ir: &Ir) -> Option<AffineMap> {
        matches!(self.kind(ir), AttrKind::AffineMap { .. }).then_some(AffineMap(self))
    }

    pub fn as_set(self, ir: &Ir) -> Option<IntegerSet> {
        matches!(self.kind(ir), AttrKind::IntegerSet { .. }).then_some(IntegerSet(self))
    }

    fn dict_entries(self, ir: &Ir) -> &[(Box<str>, Attr)] {
        if let AttrKind::Dict(entries) = self.kind(ir) { entries } else { &[] }
    }

    /// The entries of a dictionary, sorted by key. Other attributes have none.
    pub fn entries(self, ir: &Ir) -> impl Iterator<Item = (&str, Attr)> {
        self.dict_entries(ir).iter().map(|(key, attr)| (&**key, *attr))
    }

    /// The entry of a dictionary for `key`.
    pub fn get(self, ir: &Ir, key: &str) -> Option<Attr> {
        let entries = self.dict_entries(ir);
        entries.binary_search_by(|entry| (*entry.0).cmp(key)).ok().map(|index| entries[index].1)
    }

    /// The little-endian bytes of `dense` or `dense_resource` elements. A splat has one element.
    pub fn dense_bytes(self, ir: &Ir) -> Option<std::borrow::Cow<'_, [u8]>> {
        match self.kind(ir) {
            AttrKind::Dense(_, bytes) => Some(bytes[..].into()),
            AttrKind::DenseResource(ty, key) => {
                let [.., blob] = ir.resources.iter().find(|[_, _, name, _]| name == &**key)?;
                // The first four bytes give the alignment.
                let bytes = hex::decode(blob.trim_matches('"').strip_prefix("0x")?.get(8..)?).ok()?;
                let size = usize::try_from(ty.element_count(ir)?).ok()?.checked_mul(ty.element(ir)?.byte_width(ir)?)?;
                (bytes.len() == size).then(|| bytes.into())
            }
            _ => None,
        }
    }

    /// The bits of each stored element, if they are at most 64 bits wide. A splat has one.
    pub fn dense_bits(self, ir: &Ir) -> Option<Vec<u64>> {
        let width = self.ty(ir)?.element(ir)?.byte_width(ir).filter(|width| (1..=8).contains(width))?;
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        Some(self.dense_bytes(ir)?.chunks(width).map(word).collect())
    }

    /// The one element of a splat.
    pub fn as_splat(self, ir: &Ir) -> Option<Attr> {
        let AttrKind::Dense(ty, bytes) = self.kind(ir) else { return None };
        let element = ty.element(ir).filter(|element| element.byte_width(ir) == Some(bytes.len()))?;
        let computable = element.as_float(ir).is_none_or(|kind| kind.decode(0).is_some());
        Some(Attr::from_bits(ir, self.dense_bits(ir).filter(|_| computable)?[0], element))
    }

    /// The parameters, if this is an instance of `def`.
    pub fn params<'a>(self, ir: &'a Ir, def: &Parametric) -> Option<&'a [Attr]> {
        match self.kind(ir) {
            AttrKind::Dialect(own, params) if *own == def => Some(params),
            _ => None,
        }
    }
}
