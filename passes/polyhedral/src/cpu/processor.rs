//! What the code is tuned for.

/// A processor, and how much work is worth transforming or sharing on it.
#[derive(Clone, Copy, Debug)]
pub struct Processor {
    pub vector_bytes: i64,
    pub vector_registers: i64,
    /// Whether a masked access costs no more than a whole one.
    pub has_masks: bool,
    /// The data caches of one core.
    pub l1_bytes: i64,
    pub l2_bytes: i64,
    /// The fewest ops that are worth optimising for.
    pub least_work: i64,
    /// The fewest ops that are worth handing to another thread.
    pub task_work: i64,
}

impl Processor {
    /// How many elements of this size fill a vector register.
    pub fn lanes(&self, element_bytes: i64) -> i64 {
        (self.vector_bytes / element_bytes).max(2)
    }
}
