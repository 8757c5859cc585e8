//! How a memref's indices turn into positions in memory.

use crate::{AffineKind, AffineOp, Attr, AttrKind, DYNAMIC, Ir, MemRefType, Type, TypeKind};

/// Element `i` is at `offset + Σ i[d] * strides[d]`, counted in elements. Any of them may be [`DYNAMIC`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    pub strides: Vec<i64>,
    pub offset: i64,
}

/// The product of two sizes, either of which may be [`DYNAMIC`]. Zero times anything is zero.
pub fn dynamic_mul(a: i64, b: i64) -> i64 {
    match (a, b) {
        (0, _) | (_, 0) => 0,
        (DYNAMIC, _) | (_, DYNAMIC) => DYNAMIC,
        _ => a.checked_mul(b).unwrap_or(DYNAMIC),
    }
}

/// The sum of two sizes, either of which may be [`DYNAMIC`].
pub fn dynamic_add(a: i64, b: i64) -> i64 {
    if a == DYNAMIC || b == DYNAMIC { DYNAMIC } else { a.checked_add(b).unwrap_or(DYNAMIC) }
}

impl Strided {
    pub fn row_major(shape: &[i64]) -> Strided {
        let mut strides = vec![1; shape.len()];
        for dim in (1..shape.len()).rev() {
            strides[dim - 1] = if shape[dim] == 0 { DYNAMIC } else { dynamic_mul(strides[dim], shape[dim]) };
        }
        Strided { strides, offset: 0 }
    }

    pub fn intern(self, ir: &Ir) -> Attr {
        Attr::new(ir, AttrKind::Strided(self))
    }
}

impl MemRefType {
    pub fn intern(self, ir: &Ir) -> Type {
        Type::new(ir, TypeKind::MemRef(self))
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// How many sizes are [`DYNAMIC`].
    pub fn dynamic_dims(&self) -> usize {
        self.shape.iter().filter(|&&size| size == DYNAMIC).count()
    }

    /// The strides and offset, unless the layout is a map that has none.
    pub fn strided(&self, ir: &Ir) -> Option<Strided> {
        let Some(layout) = self.layout else { return Some(Strided::row_major(&self.shape)) };
        if let AttrKind::Strided(strided) = layout.kind(ir) {
            return Some(strided.clone());
        }
        let &[position] = layout.as_map(ir)?.results(ir) else { return None };
        let mut strided = Strided { strides: vec![0; self.rank()], offset: 0 };
        let mut terms = vec![(position, 1)];
        while let Some((expr, factor)) = terms.pop() {
            let value = |expr: crate::AffineExpr| expr.as_constant(ir).unwrap_or(DYNAMIC);
            match expr.kind(ir) {
                _ if expr.is_symbolic(ir) && !matches!(expr.kind(ir), AffineKind::Binary(AffineOp::Add, ..)) => {
                    strided.offset = dynamic_add(strided.offset, dynamic_mul(factor, value(expr)));
                }
                AffineKind::Dim(dim) => {
                    let stride = strided.strides.get_mut(dim as usize)?;
                    *stride = dynamic_add(*stride, factor);
                }
                AffineKind::Binary(AffineOp::Add, a, b) => terms.extend([(a, factor), (b, factor)]),
                AffineKind::Binary(AffineOp::Mul, a, b) if b.is_symbolic(ir) => {
                    terms.push((a, dynamic_mul(factor, value(b))));
                }
                _ => return None,
            }
        }
        Some(strided)
    }
}
