//! The calls for the data environment, waits and managed memory.

use super::calls::Calls;
use terrace_base::{arith, memref, scf};
use terrace_core::prelude::*;
use terrace_offload as offload;

/// Inserts the calls for `calls.op` and returns its results, if it is one of those ops.
pub fn lower(calls: &mut Calls) -> Result<Option<Vec<Value>>> {
    let (op, operands) = (calls.op, calls.op.operands(calls.rw).to_vec());
    let mode = offload::Mode::of(op, calls.rw).bits();
    match op.name(calls.rw) {
        offload::Enter::NAME => with_view(calls, "enter", mode)?,
        offload::Exit::NAME => with_view(calls, "exit", mode)?,
        offload::Update::NAME => with_view(calls, "update", mode)?,
        offload::Wait::NAME => with_view(calls, "wait", offload::Wait::from_op(op).access(calls.rw).bits())?,
        offload::WaitAll::NAME => calls.call("wait_all", &[])?,
        offload::WriteBack::NAME => {
            let record = calls.views(&[(operands[0], None)])?;
            calls.call("write_back", &[record])?
        }
        offload::Prefetch::NAME => {
            let record = calls.views(&[(operands[0], Some([operands[1], operands[2]]))])?;
            let unless_present = flag(calls, offload::Prefetch::UNLESS_PRESENT);
            calls.call("prefetch", &[record, operands[3], unless_present])?
        }
        offload::Resident::NAME => {
            return Ok(Some(vec![calls.test("resident", &[(operands[0], Some([operands[1], operands[2]]))])?]));
        }
        offload::Free::NAME => {
            let freed = calls.call_for_word("managed_free", &operands)?;
            let no = arith::index(calls.rw, 0);
            let is_ordinary = arith::CmpI::emit(calls.rw, arith::CmpIPredicate::Eq, freed, no);
            scf::If::when(calls.rw, is_ordinary, |rw| _ = memref::Dealloc::build(rw, operands[0]));
        }
        offload::Lookup::NAME => {
            let (record, or_null) =
                (calls.views(&[(operands[0], None), (operands[1], None)])?, flag(calls, offload::Lookup::OR_NULL));
            let address = calls.call_for_word("lookup", &[record, or_null])?;
            return Ok(Some(vec![calls.moved(operands[0], address)?]));
        }
        offload::Managed::NAME => {
            let record = calls.views(&[(operands[0], None)])?;
            let address = calls.call_for_word("managed_global", &[record])?;
            return Ok(Some(vec![calls.moved(operands[0], address)?]));
        }
        offload::Alloc::NAME => {
            let ty = memref::type_of(op.result(calls.rw, 0), calls.rw).clone();
            let bytes = calls.buffer_bytes(&ty, &operands)?;
            let address = calls.call_for_word("managed_alloc", &[bytes])?;
            return Ok(Some(vec![calls.buffer_at(address, ty, &operands)?]));
        }
        offload::OnDevice::NAME => return Err(op.error(calls.rw, "must be lowered first, by omp-to-kernels")),
        _ => return Ok(None),
    }
    Ok(Some(Vec::new()))
}

fn flag(calls: &mut Calls, field: Field) -> Value {
    let is_set = calls.op.prop(calls.rw, field).is_some();
    arith::index(calls.rw, is_set.into())
}

/// Calls a function that takes the op's memref and a number.
fn with_view(calls: &mut Calls, name: &'static str, number: u32) -> Result<()> {
    let record = calls.views(&[(calls.op.operand(calls.rw, 0), None)])?;
    let number = arith::index(calls.rw, number.into());
    calls.call(name, &[record, number])
}
