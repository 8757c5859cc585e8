//! The end of a tile whose columns are the iterations of a loop: a thread takes a row, and its results in order.

use itertools::Itertools;

use super::block::Block;
use super::ends::Ends;
use crate::contraction::form::{COLUMNS, ROWS};
use crate::contraction::state::Role;
use crate::emit::Builder;
use crate::emit::jam::Slot;
use crate::emit::linear::Linear;
use crate::isl::{Comparison, Result};

/// The results of a row that one load fetches.
const AT_A_TIME: i64 = 4;

impl Ends<'_> {
    pub fn sweep_tile(&self, b: &mut Builder, block: &Block) -> Result<()> {
        let (row, state) = (&block.thread, &self.problem.plan.form.state);
        let [rows, columns] =
            [ROWS, COLUMNS].map(|side| b.min(&block.windows[side].left, &block.shape.tile[side].into()));
        let has_row = b.compare(row, Comparison::Below, &rows);
        b.when(has_row, |b| {
            let own = [Slot { index: 0, locals: block.windows[ROWS].locals(b, row) }];
            let totals = state.registers.iter().positions(|register| register.role == Role::Swept).collect_vec();
            totals.iter().try_for_each(|&register| self.fill(b, register, &own))?;
            let take = |b: &mut Builder, first: &Linear, count: i64| {
                let places = (0..count).map(|next| [row.clone(), first + next]).collect_vec();
                let results = block.results(b, &places).into_iter().map(|(tile, at)| b.load(tile, &at)).collect_vec();
                places.iter().enumerate().try_for_each(|(index, [_, column])| {
                    let slot = own[0].with(block.windows[COLUMNS].locals(b, column));
                    let is_active = self.problem.is_active(b, &slot)?;
                    let results = results.iter().map(|values| vec![values[index]]).collect();
                    b.when(is_active, |b| self.finish(b, &[slot], &results))
                })
            };
            let groups = b.divide(&columns, &AT_A_TIME.into());
            b.repeat((&0.into(), &(&groups + -1)), 1, |b, group| take(b, &(&group * AT_A_TIME), AT_A_TIME))?;
            b.rolled((&(&groups * AT_A_TIME), &(&columns + -1)), |b, column| take(b, &column, 1))?;
            totals.iter().try_for_each(|&register| self.drain(b, register, &own))
        })
    }
}
