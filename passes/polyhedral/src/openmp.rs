//! What OpenMP has already decided about a nest.

use terrace_core::prelude::{Ir, Op};
use terrace_offload::{INDEPENDENT, ON_HOST, OnDevice};

use crate::model::{Model, StatementId};

/// Whether `op` lies in a target region. What is not offloaded here runs on the device all the same, as it is written.
pub fn is_on_device(op: Op, ir: &Ir) -> bool {
    op.enclosing::<OnDevice>(ir).is_some()
}

/// Whether `op` is for the host's threads, but for any target regions inside it.
pub fn is_on_host(op: Op, ir: &Ir) -> bool {
    op.attr(ir, ON_HOST).is_some() || op.dialect_name(ir) == "omp"
}

pub fn is_independent(op: Op, ir: &Ir) -> bool {
    op.attr(ir, INDEPENDENT).is_some()
}

/// Whether the program promises more parallelism than the model shows, as a write is not understood or some statements
/// are `sequential`.
pub fn knows_better(op: Op, ir: &Ir, model: &Model, all: &[StatementId], sequential: &[StatementId]) -> bool {
    let is_unclear = model.accesses(all).any(|(_, access)| access.writes && access.opaque);
    (is_unclear || !sequential.is_empty()) && op.walk(ir).any(|inner| is_independent(inner, ir))
}
