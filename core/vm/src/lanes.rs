//! The threads of a block as lanes: which are active, and where their registers are.

use std::cell::Cell;

use crate::{Bits, Reg, Slot};

pub const WARP_SIZE: usize = 32;
pub(crate) const MAX_THREADS: usize = 1024;

/// A set of threads of one block, as a word for each warp.
#[derive(Clone, Copy)]
pub(crate) struct Mask {
    words: [u32; MAX_THREADS / WARP_SIZE],
    warps: usize,
}

impl Mask {
    pub fn first(threads: usize) -> Self {
        let mut mask = Self { words: Default::default(), warps: threads.div_ceil(WARP_SIZE) };
        for (warp, word) in mask.words[..mask.warps].iter_mut().enumerate() {
            *word = u32::MAX >> ((warp + 1) * WARP_SIZE).saturating_sub(threads);
        }
        mask
    }

    /// The first thread and the active lanes of each warp that has any.
    #[inline(always)]
    pub fn warps(&self) -> impl Iterator<Item = (usize, u32)> {
        let words = self.words[..self.warps].iter().enumerate();
        words.filter(|(_, word)| **word != 0).map(|(warp, word)| (warp * WARP_SIZE, *word))
    }

    #[inline(always)]
    pub fn lanes(&self) -> impl Iterator<Item = usize> {
        self.warps().flat_map(|(first, word)| set_bits(word).map(move |lane| first + lane))
    }

    pub fn contains(&self, lane: usize) -> bool {
        self.words.get(lane / WARP_SIZE).is_some_and(|word| word >> (lane % WARP_SIZE) & 1 == 1)
    }

    /// Whether it has all `threads` from `first`, both multiples of the warp size.
    pub fn has_warps(&self, first: usize, threads: usize) -> bool {
        self.words[first / WARP_SIZE..][..threads / WARP_SIZE].iter().all(|&word| word == u32::MAX)
    }

    pub fn is_empty(&self) -> bool {
        self.warps().next().is_none()
    }

    /// Removes the threads for which `leaves` holds, and returns them.
    #[inline(always)]
    pub fn split_off(&mut self, mut leaves: impl FnMut(usize) -> bool) -> Self {
        let mut left = *self;
        for warp in 0..self.warps {
            let lanes = set_bits(self.words[warp]);
            left.words[warp] = lanes.fold(0, |word, lane| word | u32::from(leaves(warp * WARP_SIZE + lane)) << lane);
            self.words[warp] &= !left.words[warp];
        }
        left
    }

    pub fn join(&mut self, other: &Self) {
        self.words.iter_mut().zip(other.words).for_each(|(word, more)| *word |= more);
    }
}

#[inline(always)]
pub(crate) fn set_bits(mut word: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

/// A frame's registers. All threads' copies of one register lie together.
#[derive(Clone, Copy)]
pub(crate) struct Registers<'a> {
    pub cells: &'a [Cell<u64>],
    pub threads: usize,
}

impl<'a> Registers<'a> {
    #[inline(always)]
    pub fn single(cells: &'a [Cell<u64>]) -> Self {
        Self { cells, threads: 1 }
    }

    #[inline(always)]
    pub fn cell(self, reg: Reg, lane: usize) -> &'a Cell<u64> {
        &self.cells[reg.0 * self.threads + lane]
    }

    #[inline(always)]
    pub fn get(self, reg: Reg, lane: usize) -> u64 {
        self.cell(reg, lane).get()
    }

    /// A register of the full warp that starts at thread `first`.
    #[inline(always)]
    pub fn warp(self, reg: Reg, first: usize) -> &'a [Cell<u64>; WARP_SIZE] {
        &self.cells[reg.0 * self.threads + first..].as_chunks().0[0]
    }

    pub fn broadcast(self, reg: Reg, value: u64) {
        self.cells[reg.0 * self.threads..][..self.threads].iter().for_each(|cell| cell.set(value));
    }

    pub fn bits(self, slot: Slot, lane: usize) -> Bits {
        (0..slot.ty.registers()).map(|word| Bits::from(self.get(slot.reg + word, lane)) << (64 * word)).sum()
    }

    pub fn set_bits(self, slot: Slot, lane: usize, bits: Bits) {
        slot.ty.words(bits).enumerate().for_each(|(position, word)| self.cell(slot.reg + position, lane).set(word));
    }
}
