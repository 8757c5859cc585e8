//! The copies of single threads.

use super::Element;
use crate::{CopyAsync, CopyCommit, CopyWait};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Thread, WARP_SIZE, fault};
use terrace_core::prelude::*;

pub fn setup(registry: &mut Registry) {
    registry.define::<CopyAsync>(copy).define::<CopyCommit>(|_, t| {
        t.code.effect(|thread| thread.commit_copies());
        Ok(())
    });
    registry.define::<CopyWait>(|op, t| {
        let pending = op.pending(t.ir) as usize;
        t.code.effect(move |thread| thread.wait_for_copies(pending));
        Ok(())
    });
}

fn copy(op: CopyAsync, t: &mut Translator) -> Result<()> {
    let (ir, elements, bytes) = (t.ir, op.elements(t.ir), op.bytes(t.ir) as usize);
    let source = Element::of(t, op.source(ir), op.source_indices(ir));
    let target = Element::of(t, op.target(ir), op.target_indices(ir));
    let valid = op.valid(ir).map(|valid| t.slot(valid));
    // Gives the source's address if it is read, and the target's.
    let start = move |thread: &mut Thread| {
        let valid = valid.map_or(elements, |valid| thread.int(valid));
        if !(0..=elements).contains(&valid) {
            fault!("{valid} of {elements} elements cannot be valid");
        }
        if let Some(last) = source.indices.len().checked_sub(1)
            && valid > 1
            && thread.word(source.memref.stride(last)) != 1
        {
            fault!("the elements of the source are not consecutive");
        }
        let (from, from_address) = source.find(thread, valid as u64, bytes as u64)?;
        let (to, to_address) = target.find(thread, elements as u64, bytes as u64)?;
        let (mut contents, read) = ([0; 16], valid as usize * source.memref.element_bytes);
        if read > 0 {
            contents[..read].copy_from_slice(thread.read(from, read)?);
        }
        thread.start_copy(to, &contents[..bytes])?;
        Ok(((read > 0).then_some(from_address), to_address))
    };
    t.code.together(move |group| {
        for first in (0..group.block_size()).step_by(WARP_SIZE) {
            let (mut reading, mut writing, mut sources, mut targets) = (0, 0, [0; WARP_SIZE], [0; WARP_SIZE]);
            for lane in 0..WARP_SIZE {
                if group.contains(first + lane) {
                    let (from, to) = start(&mut group.thread(first + lane)).map_err(|f| f.in_lane(first + lane))?;
                    (sources[lane], targets[lane]) = (from.unwrap_or(0), to);
                    reading |= u32::from(from.is_some()) << lane;
                    writing |= 1 << lane;
                }
            }
            group.machine.count_global_load(reading, &sources);
            group.machine.count_shared_access(writing, &targets, bytes);
        }
        Ok(())
    });
    Ok(())
}
