//! Finds a sliding window: a read that neighbouring points share, each in another iteration of its loops.

use itertools::Itertools;

use super::Body;
use crate::isl::{Result, Var};
use crate::model::Model;

/// The most taps of a window that is unrolled whole, and the most along one of its loops.
pub const MOST_UNROLLED_TAPS: i64 = 128;
const MOST_TAPS_OF_A_LOOP: i64 = 32;

pub struct Window {
    /// The positions of the coordinates along which it slides.
    pub axes: Vec<usize>,
    pub is_unrolled: bool,
    pub element_bytes: i64,
}

impl Window {
    /// One that slides along some of the `coordinates`, in a kernel all of whose accesses are certain.
    pub fn find(model: &Model, body: &Body, coordinates: &[Var]) -> Result<Option<Self>> {
        if !body.accesses().all(|(_, access)| access.is_regular()) {
            return Ok(None);
        }
        for (index, read) in body.accesses().filter(|(_, access)| !access.writes) {
            let (local, mut axes) = (&body.statements[index], Vec::new());
            let subscripts = read.known_subscripts().collect_vec();
            for ((position, &coordinate), subscript) in coordinates.iter().enumerate().cartesian_product(subscripts) {
                let is_step = |&var: &Var| subscript.slope(var).map(|slope| matches!(slope, Some(1 | -1)));
                let slides = is_step(&coordinate)? && local.loops.iter().map(is_step).fold_ok(false, |a, b| a || b)?;
                axes.extend(slides.then_some(position));
            }
            if !axes.is_empty() {
                let trips: Vec<_> = local.loops.iter().map(|&counter| local.trips(counter)).try_collect()?;
                let is_unrolled = trips.iter().all(|&trips| trips <= MOST_TAPS_OF_A_LOOP)
                    && trips.into_iter().fold(1, i64::saturating_mul) <= MOST_UNROLLED_TAPS;
                return Ok(Some(Self { axes, is_unrolled, element_bytes: model.arrays[read.array].element_bytes }));
            }
        }
        Ok(None)
    }
}
