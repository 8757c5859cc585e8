//! What the user can choose, for all nests by option and for one by attribute.

use std::path::PathBuf;

use terrace_core::prelude::*;

use crate::kernel::device::{MOST_THREADS, MOST_THREADS_IN_Z};
use crate::kernel::{Choices, Overrides};
use crate::model::Assumptions;
use crate::parameters::Parameters;

/// The points of a thread are unrolled, so this bounds a kernel's code.
const MOST_POINTS_OF_A_THREAD: i64 = 256;

enum_attr! {
    /// Which nests go to the device.
    pub enum Offload: EnumStyle::Integer(Type::I32) { Auto = 0 => "auto", Always = 1 => "always", Require = 2 => "require" }
}

pub struct Options {
    pub offload: Offload,
    pub choices: Choices,
    pub assumptions: Assumptions,
    pub max_operations: u64,
    /// The folders that each nest's model is written to, and that its order is read from.
    pub export: Option<PathBuf>,
    pub import: Option<PathBuf>,
}

impl Choices {
    /// These choices, with those that the attributes of `nest` make instead.
    pub fn for_nest(&self, nest: Op, ir: &Ir) -> Result<Self> {
        fn read<T>(
            nest: Op,
            ir: &Ir,
            name: &str,
            kind: &str,
            get: impl FnOnce(Attr) -> Option<T>,
        ) -> Result<Option<T>> {
            let wrong = || nest.error(ir, format!("needs '{name}' to be {kind}"));
            nest.attr(ir, name).map(|attr| get(attr).ok_or_else(wrong)).transpose()
        }
        let list =
            |name| read(nest, ir, name, "an `array<i64: ...>`", |attr| attr.as_dense_array(ir).map(<[i64]>::to_vec));
        let number = |name| read(nest, ir, name, "an integer", |attr| attr.as_int(ir));
        let choices = Self {
            mapping: Overrides {
                threads: list("terrace.threads")?.unwrap_or_else(|| self.mapping.threads.clone()),
                tile: list("terrace.tile")?.unwrap_or_else(|| self.mapping.tile.clone()),
                strip: number("terrace.strip")?.or(self.mapping.strip),
            },
            registers: read(nest, ir, "terrace.registers", "true or false", Attr::as_bool)?.unwrap_or(self.registers),
            shared_bytes: number("terrace.shared_bytes")?.unwrap_or(self.shared_bytes),
            device: self.device,
            parameters: Parameters::of(nest, ir),
        };
        choices.validate().map_err(|problem| Diagnostic::error(nest.loc(ir), problem))?;
        Ok(choices)
    }

    pub fn validate(&self) -> Result<(), String> {
        let Overrides { threads, tile, strip } = &self.mapping;
        let ensure = |holds: bool, problem: String| if holds { Ok(()) } else { Err(problem) };
        let product = |sizes: &[i64]| sizes.iter().fold(1_i64, |product, &size| product.saturating_mul(size));
        let is_power_of_two = |&size: &i64| size > 0 && size.count_ones() == 1;
        ensure(
            threads.iter().chain(tile).chain(strip).all(is_power_of_two),
            "threads, tile and strip must be powers of two".into(),
        )?;
        ensure(
            threads.len() <= 3
                && product(threads) <= MOST_THREADS
                && threads.get(2).is_none_or(|&z| z <= MOST_THREADS_IN_Z),
            format!(
                "a block has at most {MOST_THREADS} threads, in three dimensions, with at most {MOST_THREADS_IN_Z} in the third"
            ),
        )?;
        let most_points = MOST_POINTS_OF_A_THREAD * if threads.is_empty() { 64 } else { product(threads) };
        ensure(
            product(tile) <= most_points,
            format!("a tile may have at most {most_points} points with these threads"),
        )?;
        ensure(strip.is_none_or(|strip| strip <= 1024), "a strip has at most 1024 iterations".into())?;
        let most = self.device.block_shared_bytes;
        ensure((0..=most).contains(&self.shared_bytes), format!("shared memory must be between 0 and {most} bytes"))
    }
}
