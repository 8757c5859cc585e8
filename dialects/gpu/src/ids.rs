//! Where a thread is in its launch.

use std::borrow::Cow;
use terrace_core::prelude::*;

enum_attr! {
    /// An axis of the grid or of a block. Threads that are neighbours along `x` are neighbours in a subgroup.
    pub enum Dimension: EnumStyle::Spaced("gpu.dim") { X = 0 => "x", Y = 1 => "y", Z = 2 => "z" }
}

macro_rules! along_an_axis {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, traits(Pure), result_name = axis_name,
             format = "$dimension (`upper_bound` $upper_bound^)? attr-dict")]
        pub struct $op { dimension: Prop<Dimension>, upper_bound: OptProp<IndexAttr>, result: Def<Index> }

        impl $op {
            /// Inserts the op and returns its result.
            pub fn emit(rw: &mut Rewriter, dimension: Dimension) -> Value {
                $op::build(rw, dimension, None).result(rw)
            }
        }
    )*};
}

along_an_axis! {
    /// The position of the thread in its block.
    ThreadId "gpu.thread_id";
    /// The position of the block in the grid.
    BlockId "gpu.block_id";
    /// The number of threads in a block.
    BlockDim "gpu.block_dim";
    /// The number of blocks in the grid.
    GridDim "gpu.grid_dim";
    /// The position of the thread in the grid.
    GlobalId "gpu.global_id";
    /// The position of the cluster in the grid.
    ClusterId "gpu.cluster_id";
    /// The number of clusters in the grid.
    ClusterDim "gpu.cluster_dim";
    /// The position of the block in its cluster.
    ClusterBlockId "gpu.cluster_block_id";
    /// The number of blocks in a cluster.
    ClusterDimBlocks "gpu.cluster_dim_blocks";
}

/// `thread_id_x` and the like.
fn axis_name(op: Op, ir: &Ir, _: usize) -> Option<Cow<'static, str>> {
    let axis = Dimension::from_attr(op.prop(ir, ThreadId::DIMENSION)?, ir)?;
    Some(format!("{}_{}", op.name(ir).strip_prefix("gpu.")?, axis.keyword()).into())
}

/// The position of the thread in its subgroup.
#[op("gpu.lane_id", traits(Pure), format = "(`upper_bound` $upper_bound^)? attr-dict")]
pub struct LaneId {
    upper_bound: OptProp<IndexAttr>,
    result: Def<Index>,
}

macro_rules! about_subgroups {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, traits(Pure), format = "(`upper_bound` $upper_bound^)? attr-dict `:` type($result)")]
        pub struct $op { upper_bound: OptProp<IndexAttr>, result: Def<Index> }
    )*};
}

about_subgroups! {
    /// The position of the subgroup in its block.
    SubgroupId "gpu.subgroup_id";
    /// The number of threads in a subgroup.
    SubgroupSize "gpu.subgroup_size";
    /// The number of subgroups in a block.
    NumSubgroups "gpu.num_subgroups";
}
