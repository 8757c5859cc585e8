//! What a running instruction sees.

use std::ops::Range;

use crate::lanes::{Mask, Registers};
use crate::{Bits, BufferId, Dim, Extent, Fault, Machine, MemRef, Outcome, Reg, Site, Slot, View};

/// One thread of a kernel, or the host.
pub struct Thread<'t, 'p> {
    registers: Registers<'t>,
    /// The thread's position in its block, with x varying fastest.
    pub lane: usize,
    pub machine: &'t mut Machine<'p>,
    /// The op that is running.
    pub site: Site,
}

impl Thread<'_, '_> {
    pub fn word(&self, reg: Reg) -> u64 {
        self.registers.get(reg, self.lane)
    }

    pub fn set_word(&self, reg: Reg, word: u64) {
        self.registers.cell(reg, self.lane).set(word);
    }

    pub fn bits(&self, slot: Slot) -> Bits {
        self.registers.bits(slot, self.lane)
    }

    pub fn set_bits(&self, slot: Slot, bits: Bits) {
        self.registers.set_bits(slot, self.lane, bits);
    }

    /// An integer, read as signed.
    pub fn int(&self, slot: Slot) -> i64 {
        slot.ty.signed(self.bits(slot)) as i64
    }

    pub fn set_int(&self, slot: Slot, value: i64) {
        self.set_bits(slot, value as Bits);
    }

    pub fn view(&self, memref: MemRef) -> View {
        let int = |reg| self.word(reg) as i64;
        let dim = |axis| Dim { size: int(memref.size(axis)), stride: int(memref.stride(axis)) };
        View {
            buffer: BufferId(self.word(memref.buffer())),
            base: int(memref.base()),
            offset: int(memref.offset()),
            dims: (0..self.word(memref.rank()) as usize).map(dim).collect(),
            element_bytes: memref.element_bytes,
        }
    }

    /// `view` must have the memref's rank, or one within [`MemRef::MAX_UNRANKED`] if it is unranked.
    pub fn set_view(&self, memref: MemRef, view: &View) {
        view.words().enumerate().for_each(|(position, word)| self.set_word(memref.first + position, word));
    }

    /// The thread's coordinates in its block.
    pub fn id(&self) -> Outcome<Extent> {
        Ok(self.machine.kernel()?.launch.block.coordinates(self.lane as u64))
    }
}

/// The threads of a block that run an instruction together.
pub struct Group<'t, 'p> {
    pub(crate) registers: Registers<'t>,
    pub(crate) active: &'t Mask,
    pub machine: &'t mut Machine<'p>,
    pub site: Site,
}

impl<'t, 'p> Group<'t, 'p> {
    /// The number of threads in the block, present or not.
    pub fn block_size(&self) -> usize {
        self.registers.threads
    }

    /// The threads that are here, in order.
    pub fn lanes(&self) -> impl Iterator<Item = usize> + use<'t> {
        self.active.lanes()
    }

    pub fn contains(&self, lane: usize) -> bool {
        self.active.contains(lane)
    }

    pub fn thread(&mut self, lane: usize) -> Thread<'_, 'p> {
        Thread { registers: self.registers, lane, machine: self.machine, site: self.site }
    }

    /// Fails unless all threads of the block are here.
    pub fn require_block(&self, what: &str) -> Outcome {
        let present: u32 = self.active.warps().map(|(_, word)| word.count_ones()).sum();
        if present as usize == self.block_size() {
            return self.machine.kernel().map(|_| ());
        }
        self.require(what, self.lanes().next().unwrap_or(0), 0..self.block_size())
    }

    /// Fails unless, in each warp that has a thread here, so many lanes from the first are here as `count` gives for it.
    pub fn require_lanes(&mut self, what: &str, count: impl Fn(&mut Self, usize) -> usize) -> Outcome {
        for (first, word) in self.active.warps() {
            let lane = first + word.trailing_zeros() as usize;
            let end = self.block_size().min(first + count(self, lane));
            self.require(what, lane, first..end)?;
        }
        Ok(())
    }

    fn require(&self, what: &str, lane: usize, mut peers: Range<usize>) -> Outcome {
        let block = self.machine.kernel()?.launch.block;
        let Some(absent) = peers.find(|&peer| !self.contains(peer)) else { return Ok(()) };
        let absent = block.coordinates(absent as u64);
        Err(Fault::new(format_args!("divergent {what}: it is reached without thread {absent}")).in_lane(lane))
    }

    /// Orders the block's earlier memory accesses before its later ones.
    pub fn barrier(&mut self) -> Outcome {
        self.require_block("barrier")?;
        self.machine.barrier()
    }
}
