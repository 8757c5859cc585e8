//! Where a thread is in its launch.

use crate::*;
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Outcome, Thread, WARP_SIZE};
use terrace_core::prelude::*;

/// Answers a question along the axis 0, 1 or 2.
pub(super) type Query = fn(&Thread, usize) -> Outcome<i64>;

pub(super) const THREAD_ID: Query = |thread, axis| Ok(thread.id()?.0[axis]);
pub(super) const BLOCK_ID: Query = |thread, axis| Ok(thread.machine.block_id()?.0[axis]);
pub(super) const BLOCK_DIM: Query = |thread, axis| Ok(thread.machine.running_launch()?.block.0[axis]);
pub(super) const GRID_DIM: Query = |thread, axis| Ok(thread.machine.running_launch()?.grid.0[axis]);
pub(super) const CLUSTER_SIZE: Query = |thread, axis| Ok(thread.machine.running_launch()?.cluster.0[axis]);
pub(super) const CLUSTER_ID: Query = |thread, axis| Ok(BLOCK_ID(thread, axis)? / CLUSTER_SIZE(thread, axis)?);

const WARP: i64 = WARP_SIZE as i64;

pub fn setup(registry: &mut Registry) {
    macro_rules! along_an_axis {
        ($($op:ty => $query:expr,)*) => {$(
            registry.define::<$op>(|op, t| answer(t, op.result(t.ir), $query, op.dimension(t.ir) as usize));
        )*};
    }
    along_an_axis! {
        ThreadId => THREAD_ID,
        BlockId => BLOCK_ID,
        BlockDim => BLOCK_DIM,
        GridDim => GRID_DIM,
        GlobalId => |thread, axis| Ok(BLOCK_ID(thread, axis)? * BLOCK_DIM(thread, axis)? + THREAD_ID(thread, axis)?),
        ClusterId => CLUSTER_ID,
        ClusterDim => |thread, axis| Ok(GRID_DIM(thread, axis)? / CLUSTER_SIZE(thread, axis)?),
        ClusterBlockId => |thread, axis| Ok(BLOCK_ID(thread, axis)? % CLUSTER_SIZE(thread, axis)?),
        ClusterDimBlocks => CLUSTER_SIZE,
    }
    registry.define::<LaneId>(|op, t| answer(t, op.result(t.ir), |thread, _| Ok(thread.lane as i64 % WARP), 0));
    registry.define::<SubgroupId>(|op, t| answer(t, op.result(t.ir), |thread, _| Ok(thread.lane as i64 / WARP), 0));
    registry.define::<SubgroupSize>(|op, t| answer(t, op.result(t.ir), |_, _| Ok(WARP), 0));
    registry.define::<NumSubgroups>(|op, t| answer(t, op.result(t.ir), subgroups, 0));
}

fn subgroups(thread: &Thread, _: usize) -> Outcome<i64> {
    let threads: i64 = thread.machine.running_launch()?.block.0.iter().product();
    Ok((threads + WARP - 1) / WARP)
}

pub(super) fn answer(t: &mut Translator, result: Value, query: Query, axis: usize) -> Result<()> {
    if result.is_used(t.ir) {
        let result = t.reg(result);
        t.code.effect(move |thread| query(thread, axis).map(|number| thread.set_word(result, number as u64)));
    }
    Ok(())
}
