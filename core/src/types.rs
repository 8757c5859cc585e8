//! Interned types.

use crate::decl::Parametric;
use crate::intern::{Extent, handle};
use crate::{Attr, Ir};

handle!(
    /// A type. Two are equal exactly when their handles are.
    Type
);

/// The size, stride or offset that is written `?`.
pub const DYNAMIC: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    F16,
    BF16,
    F32,
    F64,
    /// A format that is carried but not computed with, by name and width.
    Other(&'static str, u32),
}

impl FloatKind {
    pub fn width(self) -> u32 {
        match self {
            FloatKind::F16 | FloatKind::BF16 => 16,
            FloatKind::F32 => 32,
            FloatKind::F64 => 64,
            FloatKind::Other(_, width) => width,
        }
    }

    /// The bits of the number of this format that is nearest to `value`.
    pub fn encode(self, value: f64) -> Option<u64> {
        // Rounding to odd first keeps the second rounding from going the wrong way at a tie.
        let narrow = || {
            let nearest = value as f32;
            let inexact = nearest.is_finite() && f64::from(nearest) != value;
            let overshoots = inexact && f64::from(nearest).abs() > value.abs();
            f32::from_bits((nearest.to_bits() - u32::from(overshoots)) | u32::from(inexact))
        };
        Some(match self {
            FloatKind::F16 => half::f16::from_f32(narrow()).to_bits().into(),
            FloatKind::BF16 => half::bf16::from_f32(narrow()).to_bits().into(),
            FloatKind::F32 => (value as f32).to_bits().into(),
            FloatKind::F64 => value.to_bits(),
            FloatKind::Other(..) => return None,
        })
    }

    pub fn decode(self, bits: u64) -> Option<f64> {
        Some(match self {
            FloatKind::F16 => half::f16::from_bits(bits as u16).to_f64(),
            FloatKind::BF16 => half::bf16::from_bits(bits as u16).to_f64(),
            FloatKind::F32 => f32::from_bits(bits as u32).into(),
            FloatKind::F64 => f64::from_bits(bits),
            FloatKind::Other(..) => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemRefType {
    pub shape: Vec<i64>,
    pub element: Type,
    /// A strided layout or an affine map. `None` is the row-major layout.
    pub layout: Option<Attr>,
    pub space: Option<Attr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Index,
    Int(u32, Signedness),
    Float(FloatKind),
    None,
    Function(FunctionType),
    MemRef(MemRefType),
    UnrankedMemRef {
        element: Type,
        space: Option<Attr>,
    },
    Tensor {
        shape: Vec<i64>,
        element: Type,
        encoding: Option<Attr>,
    },
    UnrankedTensor {
        element: Type,
    },
    /// Bit `i` of `scalable` is set when dimension `i` is written in square brackets.
    Vector {
        shape: Vec<i64>,
        element: Type,
        scalable: u64,
    },
    Complex(Type),
    Tuple(Vec<Type>),
    /// A type that a dialect declares, with its parameters.
    Dialect(&'static Parametric, Vec<Attr>),
    /// A type of an unknown dialect: its whole text, from the `!`.
    Opaque(Box<str>),
}

macro_rules! constants {
    ($($index:literal $name:ident $kind:expr,)*) => {
        impl Type {
            $(pub const $name: Type = Type::at($index);)*

            pub(crate) fn intern_constants(ir: &Ir) {
                $(assert_eq!(Type::new(ir, $kind), Type::$name);)*
            }
        }
    };
}

constants! {
    0 INDEX TypeKind::Index,
    1 I1 TypeKind::Int(1, Signedness::Signless),
    2 I8 TypeKind::Int(8, Signedness::Signless),
    3 I16 TypeKind::Int(16, Signedness::Signless),
    4 I32 TypeKind::Int(32, Signedness::Signless),
    5 I64 TypeKind::Int(64, Signedness::Signless),
    6 F16 TypeKind::Float(FloatKind::F16),
    7 BF16 TypeKind::Float(FloatKind::BF16),
    8 F32 TypeKind::Float(FloatKind::F32),
    9 F64 TypeKind::Float(FloatKind::F64),
    10 NONE TypeKind::None,
}

impl TypeKind {
    /// About how many bytes it takes to write what the type holds besides its parts.
    fn data_size(&self) -> usize {
        match self {
            TypeKind::MemRef(MemRefType { shape, .. })
            | TypeKind::Tensor { shape, .. }
            | TypeKind::Vector { shape, .. } => shape.len(),
            TypeKind::Opaque(text) => text.len(),
            _ => 0,
        }
    }

    /// The types and attributes directly inside this type.
    pub(crate) fn parts(&self) -> (Vec<Type>, Vec<Attr>) {
        match self {
            TypeKind::Function(f) => ([&f.inputs[..], &f.results].concat(), vec![]),
            TypeKind::MemRef(m) => (vec![m.element], m.layout.into_iter().chain(m.space).collect()),
            TypeKind::UnrankedMemRef { element, space: attr } | TypeKind::Tensor { element, encoding: attr, .. } => {
                (vec![*element], attr.iter().copied().collect())
            }
            TypeKind::UnrankedTensor { element } | TypeKind::Vector { element, .. } | TypeKind::Complex(element) => {
                (vec![*element], vec![])
            }
            TypeKind::Tuple(types) => (types.clone(), vec![]),
            TypeKind::Dialect(_, params) => (vec![], params.clone()),
            _ => (vec![], vec![]),
        }
    }
}

pub(crate) fn extent_around(ir: &Ir, (types, attrs): (Vec<Type>, Vec<Attr>)) -> Extent {
    Extent::around(types.iter().map(|ty| ty.extent(ir)).chain(attrs.iter().map(|attr| attr.extent(ir))))
}

impl Type {
    /// Interns `kind`. An identity layout and memory space 0 are the defaults, and are dropped.
    pub fn new(ir: &Ir, mut kind: TypeKind) -> Type {
        if let TypeKind::MemRef(memref) = &mut kind {
            memref.layout.take_if(|layout| layout.as_map(ir).is_some_and(|map| map.is_identity(ir)));
        }
        if let TypeKind::MemRef(MemRefType { space, .. }) | TypeKind::UnrankedMemRef { space, .. } = &mut kind {
            space.take_if(|space| space.as_int(ir) == Some(0));
        }
        Type::at(ir.types.intern(kind, |kind| extent_around(ir, kind.parts()).with_data(kind.data_size())) as usize)
    }

    pub fn int(ir: &Ir, width: u32) -> Type {
        Type::new(ir, TypeKind::Int(width, Signedness::Signless))
    }

    pub fn function(ir: &Ir, inputs: &[Type], results: &[Type]) -> Type {
        Type::new(ir, TypeKind::Function(FunctionType { inputs: inputs.into(), results: results.into() }))
    }

    /// A row-major memref in the default memory space.
    pub fn memref(ir: &Ir, shape: &[i64], element: Type) -> Type {
        MemRefType { shape: shape.into(), element, layout: None, space: None }.intern(ir)
    }

    pub fn vector(ir: &Ir, shape: &[i64], element: Type) -> Type {
        Type::new(ir, TypeKind::Vector { shape: shape.into(), element, scalable: 0 })
    }

    pub fn tensor(ir: &Ir, shape: &[i64], element: Type) -> Type {
        Type::new(ir, TypeKind::Tensor { shape: shape.into(), element, encoding: None })
    }

    #[inline]
    pub fn kind(self, ir: &Ir) -> &TypeKind {
        ir.types.get(self.id() as u32)
    }

    pub(crate) fn extent(self, ir: &Ir) -> Extent {
        ir.types.extent(self.id() as u32)
    }

    /// The width of an integer type, which `index` is not.
    pub fn int_width(self, ir: &Ir) -> Option<u32> {
        if let TypeKind::Int(width, _) = self.kind(ir) { Some(*width) } else { None }
    }

    pub fn is_signless_int(self, ir: &Ir) -> bool {
        matches!(self.kind(ir), TypeKind::Int(_, Signedness::Signless))
    }

    pub fn is_unsigned_int(self, ir: &Ir) -> bool {
        matches!(self.kind(ir), TypeKind::Int(_, Signedness::Unsigned))
    }

    pub fn is_int_or_index(self, ir: &Ir) -> bool {
        matches!(self.kind(ir), TypeKind::Int(..) | TypeKind::Index)
    }

    pub fn as_float(self, ir: &Ir) -> Option<FloatKind> {
        if let TypeKind::Float(kind) = self.kind(ir) { Some(*kind) } else { None }
    }

    pub fn is_float(self, ir: &Ir) -> bool {
        self.as_float(ir).is_some()
    }

    /// The width of an integer or float type, or 64 for `index`.
    pub fn bit_width(self, ir: &Ir) -> Option<u32> {
        match self.kind(ir) {
            TypeKind::Index => Some(64),
            TypeKind::Int(width, _) => Some(*width),
            TypeKind::Float(kind) => Some(kind.width()),
            _ => None,
        }
    }

    /// [`bit_width`](Self::bit_width), rounded up to whole bytes.
    pub fn byte_width(self, ir: &Ir) -> Option<usize> {
        self.bit_width(ir).map(|bits| bits.div_ceil(8) as usize)
    }

    pub fn as_memref(self, ir: &Ir) -> Option<&MemRefType> {
        if let TypeKind::MemRef(memref) = self.kind(ir) { Some(memref) } else { None }
    }

    pub fn as_function(self, ir: &Ir) -> Option<&FunctionType> {
        if let TypeKind::Function(function) = self.kind(ir) { Some(function) } else { None }
    }

    pub fn is_vector(self, ir: &Ir) -> bool {
        matches!(self.kind(ir), TypeKind::Vector { .. })
    }

    /// The shape of a vector, or of a ranked memref or tensor.
    pub fn shape(self, ir: &Ir) -> Option<&[i64]> {
        match self.kind(ir) {
            TypeKind::MemRef(MemRefType { shape, .. })
            | TypeKind::Tensor { shape, .. }
            | TypeKind::Vector { shape, .. } => Some(shape),
            _ => None,
        }
    }

    /// The product of a static shape, unless it overflows.
    pub fn element_count(self, ir: &Ir) -> Option<i64> {
        self.shape(ir)?.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size != DYNAMIC))
    }

    /// The element type of a memref, tensor or vector.
    pub fn element(self, ir: &Ir) -> Option<Type> {
        match self.kind(ir) {
            TypeKind::MemRef(MemRefType { element, .. })
            | TypeKind::UnrankedMemRef { element, .. }
            | TypeKind::Tensor { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::Vector { element, .. } => Some(*element),
            _ => None,
        }
    }

    /// The element type of a vector or tensor, and otherwise the type itself.
    pub fn scalar(self, ir: &Ir) -> Type {
        match self.kind(ir) {
            TypeKind::Tensor { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::Vector { element, .. } => *element,
            _ => self,
        }
    }

    /// The same memref, tensor or vector with other elements. For any other type, `new` itself.
    pub fn with_element(self, ir: &Ir, new: Type) -> Type {
        let mut kind = self.kind(ir).clone();
        match &mut kind {
            TypeKind::MemRef(MemRefType { element, .. })
            | TypeKind::UnrankedMemRef { element, .. }
            | TypeKind::Tensor { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::Vector { element, .. } => *element = new,
            _ => return new,
        }
        Type::new(ir, kind)
    }

    /// The parameters, if this is an instance of `def`.
    pub fn params<'a>(self, ir: &'a Ir, def: &Parametric) -> Option<&'a [Attr]> {
        match self.kind(ir) {
            TypeKind::Dialect(own, params) if *own == def => Some(params),
            _ => None,
        }
    }
}
