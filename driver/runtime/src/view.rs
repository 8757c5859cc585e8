//! Where the elements of a strided buffer lie. Nothing here touches memory.

use std::ops::Range;

/// One dimension of a strided buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dim {
    pub size: i64,
    /// May be zero or negative. In a view it counts bytes.
    pub stride: i64,
}

/// Some rows of a memref.
#[derive(Clone, Debug)]
pub struct View {
    /// The memref's aligned pointer.
    pub base: u64,
    /// Bytes from `base` to the element whose indices are all lowest.
    pub offset: i64,
    pub element_bytes: i64,
    pub dims: Vec<Dim>,
}

/// A view's bytes as runs of `bytes` adjacent ones, one for each point of `dims`.
#[derive(Debug, PartialEq)]
pub struct Runs {
    pub bytes: i64,
    /// Positive strides, the largest first.
    pub dims: Vec<Dim>,
}

impl View {
    /// A whole memref, from its descriptor's fields. `offset` and `strides` count elements.
    pub fn new(base: u64, offset: i64, element_bytes: i64, sizes: &[i64], strides: &[i64]) -> Self {
        let dims = sizes.iter().zip(strides).map(|(&size, &stride)| Dim { size, stride: stride * element_bytes });
        View { base, offset: offset * element_bytes, element_bytes, dims: dims.collect() }
    }

    /// Keeps only `rows` of the outermost dimension. A rank-0 view has one row.
    pub fn rows(mut self, rows: Range<i64>) -> Self {
        if self.dims.is_empty() {
            self.dims.push(Dim { size: 1, stride: self.element_bytes });
        }
        self.dims[0].size = rows.end.saturating_sub(rows.start);
        if !self.is_empty() {
            self.offset += rows.start * self.dims[0].stride;
        }
        self
    }

    /// The same layout over another aligned pointer.
    pub fn at(&self, base: u64) -> Self {
        View { base, ..self.clone() }
    }

    /// The same layout, moved so that the byte at `from` lies at `to`.
    pub fn moved(&self, from: u64, to: u64) -> Self {
        self.at(self.base.wrapping_sub(from).wrapping_add(to))
    }

    pub fn is_empty(&self) -> bool {
        self.dims.iter().any(|dim| dim.size <= 0)
    }

    /// The address of the element whose indices are all lowest.
    pub fn origin(&self) -> u64 {
        self.base.wrapping_add_signed(self.offset)
    }

    /// The addresses from the lowest byte to just past the highest.
    pub fn span(&self) -> Range<u64> {
        if self.is_empty() {
            return 0..0;
        }
        let reaches = self.dims.iter().map(|dim| (dim.size - 1) * dim.stride);
        let below: i64 = reaches.clone().filter(|&reach| reach < 0).sum();
        let above: i64 = reaches.filter(|&reach| reach > 0).sum();
        self.origin().wrapping_add_signed(below)..self.origin().wrapping_add_signed(above + self.element_bytes)
    }

    /// The length of [`View::span`].
    pub fn span_bytes(&self) -> usize {
        let span = self.span();
        (span.end - span.start) as usize
    }

    pub fn overlaps(&self, other: &View) -> bool {
        let (a, b) = (self.span(), other.span());
        a.start.max(b.start) < a.end.min(b.end)
    }

    /// Whether distinct indices surely name distinct elements: each stride steps past all that smaller ones reach.
    pub fn is_injective(&self) -> bool {
        let mut reach = self.element_bytes;
        self.is_empty()
            || self.dims_by_stride().iter().all(|dim| {
                let clears = dim.stride >= reach;
                reach += (dim.size - 1) * dim.stride;
                clears
            })
    }

    /// The longest runs that cover the elements and no gap, from the start of the span.
    pub fn runs(&self) -> Runs {
        let mut runs = Runs { bytes: self.element_bytes, dims: Vec::new() };
        for dim in self.dims_by_stride() {
            if runs.dims.is_empty() && dim.stride <= runs.bytes {
                runs.bytes += (dim.size - 1) * dim.stride;
            } else {
                runs.dims.insert(0, dim);
            }
        }
        runs
    }

    /// Whether the span has no gaps.
    pub fn is_dense(&self) -> bool {
        self.runs().dims.is_empty()
    }

    /// The dimensions with several indices, with their strides made positive, the smallest first.
    fn dims_by_stride(&self) -> Vec<Dim> {
        let several = self.dims.iter().filter(|dim| dim.size > 1);
        let mut dims: Vec<_> = several.map(|dim| Dim { size: dim.size, stride: dim.stride.abs() }).collect();
        dims.sort_by_key(|dim| dim.stride);
        dims
    }
}

/// The offset of each point of `dims`, in row-major order.
pub fn offsets(dims: Vec<Dim>) -> impl Iterator<Item = i64> {
    let count = dims.iter().fold(1i64, |count, dim| count.saturating_mul(dim.size.max(0)));
    let mut indices = vec![0; dims.len()];
    let mut next = 0;
    (0..count).map(move |_| {
        let current = next;
        for (index, dim) in indices.iter_mut().zip(&dims).rev() {
            *index += 1;
            next += dim.stride;
            if *index < dim.size {
                break;
            }
            *index = 0;
            next -= dim.size * dim.stride;
        }
        current
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Every layout of rank 2 with small sizes and strides.
    fn small_views() -> impl Iterator<Item = View> {
        let dims = || (1..4).flat_map(|size| (-5..6).map(move |stride| (size, stride)));
        dims().flat_map(move |a| dims().map(move |b| View::new(1000, 3, 2, &[a.0, b.0], &[a.1, b.1])))
    }

    fn bytes(start: u64, dims: &[Dim], length: i64) -> Vec<u64> {
        offsets(dims.to_vec())
            .flat_map(|at| (0..length).map(move |byte| start.wrapping_add_signed(at + byte)))
            .collect()
    }

    #[test]
    fn spans_and_runs_cover_exactly_the_elements() {
        for view in small_views() {
            let elements = BTreeSet::from_iter(bytes(view.origin(), &view.dims, view.element_bytes));
            let runs = view.runs();
            assert_eq!(BTreeSet::from_iter(bytes(view.span().start, &runs.dims, runs.bytes)), elements, "{view:?}");
            assert_eq!(view.span(), *elements.first().unwrap()..elements.last().unwrap() + 1, "{view:?}");
        }
    }

    #[test]
    fn injective_views_never_repeat_a_byte() {
        for view in small_views().filter(View::is_injective) {
            let all = bytes(view.origin(), &view.dims, view.element_bytes);
            assert_eq!(BTreeSet::from_iter(&all).len(), all.len(), "{view:?}");
        }
        assert!(View::new(0, 0, 4, &[3, 5], &[1, 3]).is_injective());
    }

    #[test]
    fn rows_are_trusted_over_the_outermost_size() {
        let view = View::new(1000, 0, 4, &[0, 5], &[5, 1]);
        assert_eq!(view.clone().rows(2..4).span(), 1040..1080);
        assert!(!view.clone().rows(2..4).overlaps(&view.clone().rows(4..6)));
        assert!(view.clone().rows(2..5).overlaps(&view.clone().rows(4..6)));
        assert!(!view.clone().rows(3..3).overlaps(&view.rows(0..6)));
    }
}
