//! Memrefs: in registers, and as values.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{BufferId, Outcome, Reg, fault};

/// The registers of a memref: its rank, buffer, base and offset, then the size and stride of each dimension.
#[derive(Clone, Copy, Debug)]
pub struct MemRef {
    pub first: Reg,
    pub element_bytes: usize,
}

impl MemRef {
    /// The dimensions that an unranked memref has registers for.
    pub const MAX_UNRANKED: usize = 32;

    pub const fn registers(rank: usize) -> usize {
        4 + 2 * rank
    }

    pub fn rank(self) -> Reg {
        self.first
    }

    #[inline(always)]
    pub fn buffer(self) -> Reg {
        self.first + 1
    }

    #[inline(always)]
    pub fn base(self) -> Reg {
        self.first + 2
    }

    #[inline(always)]
    pub fn offset(self) -> Reg {
        self.first + 3
    }

    #[inline(always)]
    pub fn size(self, axis: usize) -> Reg {
        self.first + Self::registers(axis)
    }

    #[inline(always)]
    pub fn stride(self, axis: usize) -> Reg {
        self.size(axis) + 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim {
    pub size: i64,
    pub stride: i64,
}

/// A strided view of a buffer. The offset and strides count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub buffer: BufferId,
    /// The memref's aligned pointer, in bytes from the buffer's base.
    pub base: i64,
    pub offset: i64,
    pub dims: SmallVec<[Dim; 4]>,
    pub element_bytes: usize,
}

impl View {
    /// A row-major view.
    pub fn dense(buffer: BufferId, sizes: &[i64], element_bytes: usize) -> Self {
        let mut dims: SmallVec<[Dim; 4]> = sizes.iter().map(|&size| Dim { size, stride: 1 }).collect();
        for axis in (1..dims.len()).rev() {
            dims[axis - 1].stride = dims[axis].stride.wrapping_mul(dims[axis].size);
        }
        Self { buffer, base: 0, offset: 0, dims, element_bytes }
    }

    /// A row-major view that starts where this one does.
    pub fn reshaped(&self, sizes: &[i64]) -> Self {
        Self { base: self.base, offset: self.offset, ..Self::dense(self.buffer, sizes, self.element_bytes) }
    }

    /// The contents of its registers.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let dims = self.dims.iter().flat_map(|dim| [dim.size as u64, dim.stride as u64]);
        [self.dims.len() as u64, self.buffer.0, self.base as u64, self.offset as u64].into_iter().chain(dims)
    }

    /// The inverse of [`View::words`].
    pub fn from_words(words: &[u64], element_bytes: usize) -> Self {
        let pairs = words[MemRef::registers(0)..MemRef::registers(words[0] as usize)].chunks(2);
        let dims = pairs.map(|pair| Dim { size: pair[0] as i64, stride: pair[1] as i64 }).collect();
        Self { buffer: BufferId(words[1]), base: words[2] as i64, offset: words[3] as i64, dims, element_bytes }
    }

    pub fn sizes(&self) -> Vec<i64> {
        self.dims.iter().map(|dim| dim.size).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.dims.iter().any(|dim| dim.size <= 0)
    }

    /// The part whose outermost index is in `rows`, whatever the outermost size. Rank 0 counts as one row.
    pub fn rows(mut self, rows: Range<i64>) -> Self {
        if self.dims.is_empty() {
            self.dims.push(Dim { size: 1, stride: 0 });
        }
        self.offset = self.offset.wrapping_add(rows.start.wrapping_mul(self.dims[0].stride));
        self.dims[0].size = rows.end.saturating_sub(rows.start).max(0);
        self
    }

    /// The bytes from its lowest element to the end of its highest, counted from the buffer's base.
    pub fn span(&self) -> Outcome<Range<i64>> {
        if self.is_empty() {
            return Ok(0..0);
        }
        let ends = self.dims.iter().try_fold((self.offset, self.offset), |(low, high), dim| {
            let reach = (dim.size - 1).checked_mul(dim.stride)?;
            Some((low.checked_add(reach.min(0))?, high.checked_add(reach.max(0))?))
        });
        let bytes = |elements: i64| elements.checked_mul(self.element_bytes as i64)?.checked_add(self.base);
        match ends.and_then(|(low, high)| Some(bytes(low)?..bytes(high.checked_add(1)?)?)) {
            Some(span) if span.end.checked_sub(span.start).is_some() => Ok(span),
            _ => fault!("a memref of sizes {:?} does not fit in memory", self.sizes()),
        }
    }

    /// Visits its contiguous runs of bytes in row-major order, as a start and a length. The span must be valid.
    pub(crate) fn for_each_run(&self, mut visit: impl FnMut(i64, usize) -> Outcome) -> Outcome {
        if self.is_empty() {
            return Ok(());
        }
        let (mut outer, mut run) = (&self.dims[..], 1);
        while let [rest @ .., last] = outer
            && (last.stride == run || last.size == 1)
        {
            (outer, run) = (rest, run * last.size);
        }
        let (mut indices, mut offset) = (vec![0; outer.len()], self.offset);
        loop {
            visit(self.base + offset * self.element_bytes as i64, run as usize * self.element_bytes)?;
            let Some(axis) = (0..outer.len()).rfind(|&axis| indices[axis] + 1 < outer[axis].size) else {
                return Ok(());
            };
            for inner in axis + 1..outer.len() {
                offset -= std::mem::take(&mut indices[inner]) * outer[inner].stride;
            }
            indices[axis] += 1;
            offset += outer[axis].stride;
        }
    }
}
