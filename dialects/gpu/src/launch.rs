//! Starting a kernel on a grid of blocks of threads.

use crate::kernel::{attributions, set_workgroup_count, verify_attributions};
use crate::{AsyncToken, CONTAINER_MODULE, Func, syntax, token_type};
use terrace_base::{builtin, check, ensure};
use terrace_core::prelude::*;

/// Runs its body in each thread of each block of a grid. The body may use values from outside.
///
/// It gets the block's and the thread's position, the sizes of the grid and of a block, and with clusters their
/// position and size. Attributions follow: buffers that each block has, and then those that each thread has.
#[op("gpu.launch", traits(RecursiveEffects, AffineScope, AllocationScope), verify = verify_launch,
     print = syntax::print_launch)]
pub struct Launch {
    #[ty = token_type()]
    dependencies: Operands<AsyncToken>,
    grid_x: Operand<Index>,
    grid_y: Operand<Index>,
    grid_z: Operand<Index>,
    block_x: Operand<Index>,
    block_y: Operand<Index>,
    block_z: Operand<Index>,
    cluster_x: OptOperand<Index>,
    cluster_y: OptOperand<Index>,
    cluster_z: OptOperand<Index>,
    /// In bytes.
    dynamic_shared_memory_size: OptOperand<I32>,
    /// A name for the module that the body is outlined into.
    module: OptProp<SymbolRef>,
    /// A name for the function that the body is outlined into.
    function: OptProp<SymbolRef>,
    token: OptDef<AsyncToken>,
    body: Region,
}

/// Gives an op the accessors for its sizes, and their check.
macro_rules! launch_sizes {
    ($op:ident) => {
        impl $op {
            /// The operands that give the number of blocks.
            pub fn grid(self, ir: &Ir) -> [Value; 3] {
                [self.grid_x(ir), self.grid_y(ir), self.grid_z(ir)]
            }

            /// The operands that give the number of threads in a block.
            pub fn threads(self, ir: &Ir) -> [Value; 3] {
                [self.block_x(ir), self.block_y(ir), self.block_z(ir)]
            }

            /// The operands that give the number of blocks in a cluster.
            pub fn cluster(self, ir: &Ir) -> Option<[Value; 3]> {
                Some([self.cluster_x(ir)?, self.cluster_y(ir)?, self.cluster_z(ir)?])
            }

            fn verify_cluster(self, ir: &Ir) -> Result<()> {
                let any = self.cluster_x(ir).or(self.cluster_y(ir)).or(self.cluster_z(ir));
                ensure!(self, ir, any.is_some() == self.cluster(ir).is_some(), "needs three cluster sizes or none");
                Ok(())
            }
        }
    };
}
launch_sizes!(Launch);
launch_sizes!(LaunchFunc);

impl Launch {
    /// Inserts a synchronous launch with attributions of these types. `body` fills it, up to the terminator.
    pub fn with_body(
        rw: &mut Rewriter,
        [gx, gy, gz]: [Value; 3],
        [bx, by, bz]: [Value; 3],
        cluster: Option<[Value; 3]>,
        workgroup: &[Type],
        private: &[Type],
        body: impl FnOnce(&mut Rewriter, Launch),
    ) -> Launch {
        let [cx, cy, cz] = cluster.map_or([None; 3], |sizes| sizes.map(Some));
        let launch = Launch::build(rw, &[], gx, gy, gz, bx, by, bz, cx, cy, cz, None, None, None, None);
        set_workgroup_count(*launch, rw, workgroup.len());
        let indices = vec![Type::INDEX; launch.index_count(rw)];
        rw.fill(launch.body(rw), &[&indices, workgroup, private].concat(), |rw, _| {
            body(rw, launch);
            Terminator::build(rw);
        });
        launch
    }

    /// The arguments of the body at `3 * index` and the two after it.
    pub(crate) fn triple(self, ir: &Ir, index: usize) -> [Value; 3] {
        std::array::from_fn(|axis| self.body(ir).args(ir)[3 * index + axis])
    }

    pub fn block_ids(self, ir: &Ir) -> [Value; 3] {
        self.triple(ir, 0)
    }

    pub fn thread_ids(self, ir: &Ir) -> [Value; 3] {
        self.triple(ir, 1)
    }

    /// The number of blocks, as the body sees it.
    pub fn grid_dims(self, ir: &Ir) -> [Value; 3] {
        self.triple(ir, 2)
    }

    /// The number of threads in a block, as the body sees it.
    pub fn block_dims(self, ir: &Ir) -> [Value; 3] {
        self.triple(ir, 3)
    }

    /// How many arguments of the body come before the attributions.
    pub fn index_count(self, ir: &Ir) -> usize {
        if self.cluster(ir).is_some() { 18 } else { 12 }
    }

    pub fn workgroup_attributions(self, ir: &Ir) -> &[Value] {
        attributions(*self, ir, self.index_count(ir)).0
    }

    pub fn private_attributions(self, ir: &Ir) -> &[Value] {
        attributions(*self, ir, self.index_count(ir)).1
    }
}

fn verify_launch(op: Launch, ir: &Ir) -> Result<()> {
    op.verify_cluster(ir)?;
    verify_attributions(*op, ir, &vec![Type::INDEX; op.index_count(ir)])?;
    let mut exits = op.blocks(ir).filter(|block| block.successors(ir).is_empty());
    exits.try_for_each(|block| check::terminator::<Terminator>(*op, ir, block).map(drop))
}

/// Ends the body of a `gpu.launch`.
#[op("gpu.terminator", traits(Pure, Terminator), parent(Launch), format = "attr-dict")]
pub struct Terminator {}

constraint! {
    LaunchSize = "index, i32 or i64", |ty, _| [Type::INDEX, Type::I32, Type::I64].contains(&ty);
}

/// Runs a kernel in each thread of each block of a grid.
#[op("gpu.launch_func", implements(SymbolUser), verify = verify_launch_func, print = syntax::print_launch_func)]
pub struct LaunchFunc<T: LaunchSize, C: LaunchSize> {
    #[ty = token_type()]
    dependencies: Operands<AsyncToken>,
    /// `@module::@function`.
    kernel: Prop<SymbolPath>,
    grid_x: Operand<T>,
    grid_y: Operand<T>,
    grid_z: Operand<T>,
    block_x: Operand<T>,
    block_y: Operand<T>,
    block_z: Operand<T>,
    cluster_x: OptOperand<C>,
    cluster_y: OptOperand<C>,
    cluster_z: OptOperand<C>,
    /// In bytes.
    dynamic_shared_memory_size: OptOperand<I32>,
    args: Operands,
    /// The stream to launch on, in the run-time library's terms.
    async_object: OptOperand,
    token: OptDef<AsyncToken>,
}

impl LaunchFunc {
    /// Inserts a synchronous launch of the kernel `@module::@function`.
    pub fn of(
        rw: &mut Rewriter,
        kernel: Attr,
        [gx, gy, gz]: [Value; 3],
        [bx, by, bz]: [Value; 3],
        args: &[Value],
    ) -> Self {
        LaunchFunc::build(rw, &[], kernel, gx, gy, gz, bx, by, bz, None, None, None, None, args, None, None)
    }
}

fn verify_launch_func(op: LaunchFunc, ir: &Ir) -> Result<()> {
    let contained =
        op.enclosing::<builtin::Module>(ir).is_some_and(|module| module.attr(ir, CONTAINER_MODULE).is_some());
    ensure!(op, ir, contained, "needs the module around it to have the attribute '{CONTAINER_MODULE}'");
    op.verify_cluster(ir)
}

impl SymbolUser for LaunchFunc {
    fn verify_symbols(&self, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
        let kernel: Func = check::symbol(**self, ir, symbols, LaunchFunc::KERNEL)?;
        ensure!(self, ir, kernel.is_kernel(ir), "launches {}, which is not a kernel", self.kernel(ir).show(ir));
        check::types(**self, ir, "arguments", self.args(ir), &kernel.signature(ir).inputs)
    }
}
