//! Descriptions of arrays for the GPU's copy engine.
#![allow(unsafe_code)]

use cudarc::driver::sys::{self, CUtensorMapDataType as DataType, CUtensorMapSwizzle as Swizzle};

use crate::cuda::{Context, check};
use crate::error::Result;

/// An array in device memory, and the box that one copy takes from it. Dimensions go outermost first.
pub struct TensorMap<'a> {
    pub address: u64,
    pub element_bytes: u64,
    pub swizzled: bool,
    pub tile: &'a [u64],
    pub extents: &'a [u64],
    /// In elements, for all dimensions but the last.
    pub strides: &'a [u64],
}

impl TensorMap<'_> {
    pub fn encode(&self, _: Context) -> Result<[u64; 16]> {
        // The engine only moves bits, so integers serve for every type. The driver wants the innermost dimension first.
        let data_type = match self.element_bytes {
            1 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
            4 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT32,
            _ => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT64,
        };
        let extents: Vec<u64> = self.extents.iter().rev().copied().collect();
        let strides = self.strides.iter().rev().map(|stride| stride.wrapping_mul(self.element_bytes));
        let strides: Vec<u64> = strides.chain([0]).collect();
        let tile: Vec<u32> = self.tile.iter().rev().map(|&size| size as u32).collect();
        let (steps, mut map) = (vec![1; tile.len()], sys::CUtensorMap { opaque: [0; 16] });
        // SAFETY: `map` is writable, and each list has an entry for each dimension.
        let code = unsafe {
            sys::cuTensorMapEncodeTiled(
                &mut map,
                data_type,
                tile.len() as u32,
                self.address as *mut _,
                extents.as_ptr(),
                strides.as_ptr(),
                tile.as_ptr(),
                steps.as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                if self.swizzled { Swizzle::CU_TENSOR_MAP_SWIZZLE_128B } else { Swizzle::CU_TENSOR_MAP_SWIZZLE_NONE },
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        check("cuTensorMapEncodeTiled", code).map(|()| map.opaque)
    }
}
