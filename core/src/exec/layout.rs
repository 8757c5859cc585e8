//! How values of each type are held, in registers and in memory.

use terrace_vm::{BufferId, MemRef, Outcome, Scalar, View, fault};

use crate::{DYNAMIC, FloatKind, Ir, Strided, Type, TypeKind};

/// Each op on a vector becomes an instruction for each element.
const MAX_VECTOR_ELEMENTS: i64 = 4096;

/// What the scalar arithmetic calls `ty`, if it can compute with it.
pub fn scalar_of(ty: Type, ir: &Ir) -> Option<Scalar> {
    Some(match *ty.kind(ir) {
        TypeKind::Index => Scalar::INDEX,
        TypeKind::Int(width @ 1..=Scalar::MAX_WIDTH, _) => Scalar::Int(width),
        TypeKind::Float(FloatKind::F16) => Scalar::F16,
        TypeKind::Float(FloatKind::BF16) => Scalar::BF16,
        TypeKind::Float(FloatKind::F32) => Scalar::F32,
        TypeKind::Float(FloatKind::F64) => Scalar::F64,
        _ => return None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A scalar, or the elements of a vector in row-major order.
    Scalars { ty: Scalar, count: usize },
    /// A memref with room for this rank.
    MemRef { rank: usize, element_bytes: usize },
}

impl Layout {
    pub fn of(mut ty: Type, ir: &Ir) -> Option<Layout> {
        if let Some((_, represent)) = ir.registry().representations.iter().find(|(def, _)| ty.params(ir, def).is_some())
        {
            ty = represent(ir, ty);
        }
        let memref = |rank, element| match Layout::of(element, ir)? {
            Layout::Scalars { ty, count } => {
                Some(Layout::MemRef { rank, element_bytes: (ty.bytes() * count).next_power_of_two() })
            }
            Layout::MemRef { .. } => None,
        };
        match ty.kind(ir) {
            TypeKind::MemRef(ranked) => memref(ranked.rank(), ranked.element),
            TypeKind::UnrankedMemRef { element, .. } => memref(MemRef::MAX_UNRANKED, *element),
            TypeKind::Function(_) => Some(Layout::Scalars { ty: Scalar::INDEX, count: 1 }),
            TypeKind::Vector { element, scalable: 0, .. } => {
                let count = ty.element_count(ir).filter(|count| (1..=MAX_VECTOR_ELEMENTS).contains(count))?;
                Some(Layout::Scalars { ty: scalar_of(*element, ir)?, count: count as usize })
            }
            _ => Some(Layout::Scalars { ty: scalar_of(ty, ir)?, count: 1 }),
        }
    }

    pub fn registers(self) -> usize {
        match self {
            Layout::Scalars { ty, count } => ty.registers() * count,
            Layout::MemRef { rank, .. } => MemRef::registers(rank),
        }
    }
}

/// What a ranked memref type promises about its values.
#[derive(Clone, Debug)]
pub struct Shape {
    pub sizes: Vec<i64>,
    pub element_bytes: usize,
    /// `None` for the row-major layout.
    strided: Option<Strided>,
}

impl Shape {
    /// A layout map that has no strides is stored row-major: no view can tell the difference.
    pub fn of(ty: Type, ir: &Ir) -> Option<Shape> {
        let (memref, Layout::MemRef { element_bytes, .. }) = (ty.as_memref(ir)?, Layout::of(ty, ir)?) else {
            return None;
        };
        Some(Shape {
            sizes: memref.shape.clone(),
            element_bytes,
            strided: memref.layout.and_then(|_| memref.strided(ir)),
        })
    }

    /// The sizes, with `dynamic` for those that the type leaves open.
    pub fn sizes_with(&self, dynamic: impl IntoIterator<Item = i64>) -> Outcome<Vec<i64>> {
        let mut dynamic = dynamic.into_iter();
        let size = |&size| match if size == DYNAMIC { dynamic.next().unwrap_or(0) } else { size } {
            size @ 0.. => Ok(size),
            size => fault!("the size {size} is negative"),
        };
        self.sizes.iter().map(size).collect()
    }

    /// A view of this type that still lacks its buffer, and the number of bytes that the buffer needs.
    pub fn lay_out(&self, dynamic: impl IntoIterator<Item = i64>) -> Outcome<(View, usize)> {
        let mut view = View::dense(BufferId::NULL, &self.sizes_with(dynamic)?, self.element_bytes);
        if let Some(strided) = &self.strided {
            view.offset = if strided.offset == DYNAMIC { 0 } else { strided.offset };
            if !strided.strides.contains(&DYNAMIC) {
                view.dims.iter_mut().zip(&strided.strides).for_each(|(dim, &stride)| dim.stride = stride);
            }
        }
        let bytes = view.span()?.end.max(0) as usize;
        Ok((view, bytes))
    }

    /// Fails unless `view` keeps the type's promises.
    pub fn check(&self, view: &View) -> Outcome {
        let differs = |promised: i64, actual: i64| promised != DYNAMIC && promised != actual;
        let sizes = view.sizes();
        if sizes.len() != self.sizes.len()
            || self.sizes.iter().zip(&sizes).any(|(&promised, &size)| differs(promised, size))
        {
            fault!("a memref of sizes {sizes:?} does not have this type's shape");
        }
        let row_major = View::dense(view.buffer, &sizes, self.element_bytes);
        let stride =
            |axis: usize| self.strided.as_ref().map_or(row_major.dims[axis].stride, |strided| strided.strides[axis]);
        let wrong_stride =
            view.dims.iter().enumerate().any(|(axis, dim)| dim.size > 1 && differs(stride(axis), dim.stride));
        let wrong_offset = differs(self.strided.as_ref().map_or(0, |strided| strided.offset), view.offset);
        if !view.is_empty() && (wrong_stride || wrong_offset) {
            let strides: Vec<_> = view.dims.iter().map(|dim| dim.stride).collect();
            fault!("a memref with strides {strides:?} and offset {} does not have this type's layout", view.offset);
        }
        Ok(())
    }
}
