//! Holds a caller's arguments against a signature, and lays them out as compiled code takes them.

use half::{bf16, f16};

use super::signature::{Array, Class, Number};
use crate::error::{Code, Error, Result};

#[derive(Default)]
pub struct Arguments {
    /// One for each scalar, and for each field of a descriptor.
    pub slots: Vec<u128>,
    /// The position and the address of each array that has elements.
    pub arrays: Vec<(usize, u64)>,
    count: usize,
}

/// The strides of rows that follow each other without gaps, unless they overflow.
pub fn dense_strides(sizes: &[i64]) -> Option<Vec<i64>> {
    let mut strides = vec![1i64; sizes.len()];
    for dim in (1..sizes.len()).rev() {
        strides[dim - 1] = strides[dim].checked_mul(sizes[dim])?;
    }
    Some(strides)
}

impl Arguments {
    /// An error about the next argument.
    pub fn refusal(&self, code: Code, problem: impl std::fmt::Display) -> Error {
        Error::new(code, format!("argument {} {problem}", self.count))
    }

    pub fn push_bits(&mut self, bits: u64) {
        self.slots.push(bits.into());
        self.count += 1;
    }

    pub fn push_float(&mut self, number: Number, value: f64) {
        self.push_bits(match (number.class, number.bits) {
            (Class::BrainFloat, _) => bf16::from_f64(value).to_bits().into(),
            (_, 16) => f16::from_f64(value).to_bits().into(),
            (_, 32) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        })
    }

    /// `first` is the address of the element whose indices are all 0. Without `strides`, the array is dense.
    pub fn push_array(
        &mut self,
        (number, array): (Number, &Array),
        first: u64,
        sizes: &[i64],
        strides: Option<&[i64]>,
    ) -> Result {
        let refused = |problem: String| self.refusal(Code::BadArgument, problem);
        for (dim, (&size, wanted)) in sizes.iter().zip(&array.sizes).enumerate() {
            if size < 0 || wanted.is_some_and(|wanted| wanted != size) {
                let wanted = wanted.map_or("none may be negative".into(), |wanted| format!("its type has {wanted}"));
                return Err(refused(format!("has the size {size} along dimension {dim}, and {wanted}")));
            }
        }
        let too_large = || refused(format!("is larger than any memory, with the sizes {sizes:?}"));
        let dense = dense_strides(sizes).ok_or_else(too_large)?;
        let given = strides.unwrap_or(&dense);
        let wanted: Vec<i64> = match &array.strides {
            Some(fixed) => fixed.iter().zip(given).map(|(fixed, &given)| fixed.unwrap_or(given)).collect(),
            None => dense.clone(),
        };
        let bytes = number.bytes() as i64;
        if !sizes.contains(&0) {
            // Libraries give any stride to a dimension with one index.
            if (0..sizes.len()).any(|dim| sizes[dim] > 1 && given[dim] != wanted[dim]) {
                let advice = if array.strides.is_none() { "; pass a contiguous row-major array" } else { "" };
                return Err(refused(format!("has the strides {given:?}, and its type needs {wanted:?}{advice}")));
            }
            let reach = |sum: i64, (size, stride): (&i64, &i64)| {
                sum.checked_add((size - 1).checked_mul(stride.checked_abs()?.checked_mul(bytes)?)?)
            };
            sizes.iter().zip(&wanted).try_fold(bytes, reach).ok_or_else(too_large)?;
            if first == 0 {
                return Err(refused("has elements, and its pointer is null".into()));
            } else if !first.is_multiple_of(bytes as u64) {
                return Err(refused(format!("is not aligned to its elements of {bytes} bytes")));
            }
            self.arrays.push((self.count, first));
        }
        let base = first.wrapping_sub(array.offset.wrapping_mul(bytes) as u64) as i64;
        let fields = [base, base, array.offset].into_iter().chain(sizes.iter().copied()).chain(wanted);
        self.slots.extend(fields.map(|field| u128::from(field as u64)));
        self.count += 1;
        Ok(())
    }
}
