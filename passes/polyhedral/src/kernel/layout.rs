//! How a tile lies in shared memory, so that accesses are wide and fall into different banks.

use itertools::Itertools;

use super::Mapping;
use super::device::{BANK_BYTES, BANKS, VECTOR_BYTES, WARP};
use crate::isl::{Extent, Formula, Result, Term, volume};
use crate::model::{Access, Array};

pub struct Layout {
    /// The array's dimension for each of the buffer's. Dimensions of length one are left out.
    pub dims: Vec<usize>,
    /// The buffer's sizes; the last includes the padding.
    pub shape: Vec<i64>,
    /// How many neighbours in a row of the array one thread copies together.
    pub copy_width: i64,
}

/// One warp's access: the element of the tile that each lane starts at, and how many it takes at once.
struct Pattern {
    lanes: Vec<Vec<i64>>,
    width: i64,
}

impl Layout {
    pub fn choose(array: &Array, extents: &[Extent], accesses: &[&Access], mapping: &Mapping) -> Result<Self> {
        let last = extents.len() - 1;
        // slopes[access][dim][axis]
        let mut slopes = Vec::new();
        for access in accesses {
            let along = |subscript: &Term| -> Result<Vec<i64>> {
                mapping.axes.iter().map(|axis| Ok(subscript.slope(axis.point)?.unwrap_or(0))).collect()
            };
            slopes.push(access.known_subscripts().map(along).collect::<Result<Vec<_>>>()?);
        }
        // The dimension along which a thread's own points are neighbours goes last, so that one load serves them.
        let vector_along =
            |slopes: &[i64]| mapping.axes.iter().zip(slopes).filter(|&(_, &s)| s == 1).map(|(a, _)| a.vector).max();
        let width = |slopes: &Vec<i64>| vector_along(slopes).map_or(1, |points| 1_i64 << points.trailing_zeros());
        let widths = slopes[0].iter().map(width).collect_vec();
        let innermost =
            (0..=last).filter(|&dim| extents[dim].length > 1).max_by_key(|&dim| widths[dim]).unwrap_or(last);
        let dims =
            (0..=last).filter(|&dim| dim != innermost && extents[dim].length > 1).chain([innermost]).collect_vec();

        let copy_width = copy_width(array, extents, mapping.threads())?;
        let lengths = extents.iter().map(|extent| extent.length);
        let copy = Pattern {
            lanes: (0..WARP).map(|lane| unravel(lane * copy_width, lengths.clone())).collect(),
            width: if innermost == last { copy_width } else { 1 },
        };
        let uses = slopes.iter().map(|slopes| Pattern {
            lanes: (0..WARP).map(|lane| first_element(lane, slopes, mapping)).collect(),
            width: widths[innermost],
        });
        let patterns = uses.chain([copy]).collect_vec();

        // The copy may lose its width to an odd pitch, if that saves more conflicts than it costs stores.
        let granule = widths[innermost];
        let shortest = (extents[innermost].length as u64).next_multiple_of(granule as u64) as i64;
        let with_pitch = |pitch| {
            let shape = dims[..dims.len() - 1].iter().map(|&dim| extents[dim].length).chain([pitch]).collect();
            Self { dims: dims.clone(), shape, copy_width }
        };
        let candidates = (0..=8).map(|padding| with_pitch(shortest + padding * granule));
        let cycles = |layout: &Self| patterns.iter().map(|p| layout.cycles(p, array.element_bytes)).sum::<usize>();
        Ok(candidates.min_by_key(cycles).unwrap_or_else(|| with_pitch(shortest)))
    }

    /// The greatest power of two that each row starts at a multiple of.
    pub fn alignment(&self) -> i64 {
        1 << self.shape[self.shape.len() - 1].trailing_zeros()
    }

    /// How many passes the banks need to give each lane of a warp as many elements as the widest access has bytes.
    /// Wide accesses go a half or a quarter of a warp at a time.
    fn cycles(&self, pattern: &Pattern, element_bytes: i64) -> usize {
        let width = pattern.width.min(self.alignment());
        let words = (width * element_bytes / BANK_BYTES).max(1);
        let first_word = |element: &Vec<i64>| {
            let offset = self.dims.iter().zip(&self.shape).fold(0, |offset, (&dim, size)| offset * size + element[dim]);
            (offset * element_bytes).div_euclid(BANK_BYTES)
        };
        let passes = |lanes: &[Vec<i64>]| {
            let touched = lanes.iter().map(first_word).flat_map(|first| first..first + words).unique();
            touched.counts_by(|word| word.rem_euclid(BANKS)).into_values().max().unwrap_or(0)
        };
        pattern.lanes.chunks((WARP / words).max(1) as usize).map(passes).sum::<usize>()
            * (VECTOR_BYTES / width) as usize
    }
}

/// The widest aligned piece of a row that still leaves each thread something to copy.
fn copy_width(array: &Array, extents: &[Extent], threads: i64) -> Result<i64> {
    let row = &extents[extents.len() - 1];
    let mut width = VECTOR_BYTES / array.element_bytes;
    while width > 1 {
        let aligned = Formula::always().implies(&row.start.modulo(width).equals(&0.into()))?;
        if aligned && array.allows_vectors(width) && row.length % width == 0 && volume(extents) >= width * threads {
            break;
        }
        width /= 2;
    }
    Ok(width)
}

/// The coordinates of the element at `offset` in a row-major box.
fn unravel(mut offset: i64, sizes: impl DoubleEndedIterator<Item = i64>) -> Vec<i64> {
    let digit = |size| {
        let digit = offset % size;
        offset /= size;
        digit
    };
    sizes.rev().map(digit).collect_vec().into_iter().rev().collect()
}

/// How far from the first lane's element that of `lane` is, in each dimension.
fn first_element(lane: i64, slopes: &[Vec<i64>], mapping: &Mapping) -> Vec<i64> {
    let threads = unravel(lane, mapping.axes.iter().rev().map(|axis| axis.threads));
    let points = mapping.axes.iter().zip(threads.iter().rev()).map(|(axis, thread)| thread * axis.vector).collect_vec();
    slopes.iter().map(|slopes| slopes.iter().zip(&points).map(|(slope, point)| slope * point).sum()).collect()
}
