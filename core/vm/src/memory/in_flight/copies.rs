//! Copies into shared memory that one thread starts, groups and waits for.

use std::collections::VecDeque;
use std::ops::Range;

use super::{WORD, covering};
use crate::{Outcome, Place, Site, Thread};

struct Copy {
    target: Place,
    bytes: Range<usize>,
    site: Site,
}

#[derive(Default)]
pub struct Queue {
    open: Vec<Copy>,
    groups: VecDeque<Vec<Copy>>,
}

impl Thread<'_, '_> {
    fn queue(&mut self) -> Outcome<&mut Queue> {
        let queues = &mut self.machine.kernel_mut()?.in_flight.copies;
        Ok(&mut covering(queues, &(self.lane..self.lane + 1), 1)[0])
    }

    /// Stores whole words, which nothing may touch until this thread has waited for their group.
    pub fn start_copy(&mut self, target: Place, contents: &[u8]) -> Outcome {
        let (bytes, site) = (self.touch(target, contents.len(), true, false)?, self.site);
        let buffer = self.machine.memory.get_mut(target.buffer)?;
        buffer.bytes[bytes.clone()].copy_from_slice(contents);
        covering(&mut buffer.marks.awaited, &bytes, WORD).fill(Some(site));
        self.queue().map(|queue| queue.open.push(Copy { target, bytes, site }))
    }

    pub fn commit_copies(&mut self) -> Outcome {
        self.queue().map(|queue| queue.groups.push_back(std::mem::take(&mut queue.open)))
    }

    /// Ends all but the `pending` latest groups. To other threads, their stores happen now.
    pub fn wait_for_copies(&mut self, pending: usize) -> Outcome {
        let (site, groups) = (self.site, &mut self.queue()?.groups);
        let ended: Vec<_> = groups.drain(..groups.len().saturating_sub(pending)).collect();
        for copy in ended.into_iter().flatten() {
            covering(&mut self.machine.memory.get_mut(copy.target.buffer)?.marks.awaited, &copy.bytes, WORD).fill(None);
            self.site = copy.site;
            self.touch(copy.target, copy.bytes.len(), true, false)?;
        }
        self.site = site;
        Ok(())
    }
}
