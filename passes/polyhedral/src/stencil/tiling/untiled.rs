//! The kernels that the nest would have without time tiling, for the calls in which it cannot be tiled.

use std::collections::BTreeMap;

use crate::emit::{Builder, Homes};
use crate::isl::{self, Result};
use crate::model::{ArrayId, StatementId};
use crate::region::Kernels;
use crate::scheme::Offer;
use crate::temporaries::Storage;

pub struct Untiled {
    kernels: Kernels,
    statements: Vec<StatementId>,
    temporaries: BTreeMap<ArrayId, Storage>,
}

impl Untiled {
    pub fn plan(Offer { ir, model, nests, choices, .. }: Offer) -> Option<Self> {
        let mut temporaries = BTreeMap::new();
        let kernels =
            Kernels::plan(ir, model, &nests[..1], &choices[..1], isl::last_budget(), &mut temporaries).ok()?;
        Some(Self { kernels, statements: nests[0].source.statements.clone(), temporaries })
    }

    pub fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()> {
        let (mut homes, mut allocated) = (homes.clone(), Vec::new());
        for (&array, storage) in &self.temporaries {
            if let Storage::Device { dims } = storage {
                homes.arrays.insert(array, b.allocate_temporary(homes.model, &self.statements, array, dims)?);
                allocated.push(homes.memref(array));
            }
        }
        self.kernels.emit(b, &homes)?;
        allocated.into_iter().for_each(|buffer| _ = terrace_gpu::Dealloc::build(&mut b.rw, &[], buffer, None));
        Ok(())
    }
}
