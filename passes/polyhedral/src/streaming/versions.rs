//! The versions of a group, among which its sizes and the alignment of its arrays decide at run time.

use itertools::Itertools;
use terrace_core::prelude::Ir;

use super::group::{Group, Guards, Interior};
use super::needs::Needs;
use super::shape::{BYTES_IN_FLIGHT, Dealer, Layout, NARROW, STAYING_THREADS, Shape, THREADS, Team};
use super::space::Level;
use super::stages::{Stage, stages};
use crate::isl::Result;
use crate::kernel::Choices;
use crate::kernel::device::{MOST_IN_CLUSTER, WARP};
use crate::model::Model;

pub struct Plan {
    pub group: Group,
    pub guards: Guards,
    pub interior: Option<Interior>,
    /// The first that suits runs. Those for aligned arrays come first, then their twins, and the last suits always.
    pub versions: Vec<Version>,
}

pub struct Version {
    pub sizes: Sizes,
    pub launches: Vec<(Stage, Shape)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    ColumnsAtMost(i64),
    ColumnsAtLeast(i64),
    RowsAtLeast(i64),
    Any,
}

impl Plan {
    pub fn new(ir: &Ir, model: &Model, group: Group, choices: &Choices) -> Result<Option<Self>> {
        let guards = group.guards(|level| group.space.window(level))?;
        let interior = if group.recomputes { group.interior()? } else { None };
        let tests = interior.as_ref().map_or(&guards, |interior| &interior.guards);
        let mut orders = Vec::new();
        for whole in [Some(Level::ROW), Some(Level::COLUMN), None] {
            let Some(stages) = stages(&group.graph, whole) else { return Ok(None) };
            let is_distinct = whole.is_none() || stages.iter().any(|stage| stage.is_whole);
            let with_needs = |stage: Stage| Needs::of(ir, model, &group, tests, &stage).map(|needs| (stage, needs));
            orders.push(stages.into_iter().filter(|_| is_distinct).map(with_needs).collect::<Result<Vec<_>>>()?);
        }

        let bytes = choices.parameter("bytes_in_flight", BYTES_IN_FLIGHT, [16, 32, 128]);
        let has_interior = interior.is_some();
        let dealer = Dealer { ir, choices, group: &group, has_interior, bytes, is_aligned: true, is_narrow: true };
        let mut longest = None;
        let mut versions = candidates(&dealer, &orders, &mut longest);
        let needs_twin = |shape: &Shape| !shape.wide.is_empty() || shape.vector > 1 && shape.layout != Layout::Patches;
        if versions.iter().flat_map(|version| &version.launches).any(|(_, shape)| needs_twin(shape)) {
            versions.extend(candidates(&Dealer { is_aligned: false, ..dealer }, &orders, &mut longest));
        }
        let may_be_vast =
            |side| group.space.axes(side).count() > 1 && group.space.count(side).is_none_or(|count| count > NARROW);
        if may_be_vast(Level::ROW) || may_be_vast(Level::COLUMN) {
            let dealer = Dealer { is_aligned: false, is_narrow: false, ..dealer };
            versions.extend(candidates(&dealer, &orders, &mut longest).pop());
        }
        let mut launches = versions.iter().flat_map(|version| &version.launches);
        let fits = launches.all(|(_, shape)| shape.shared_bytes <= choices.shared_bytes);
        Ok(fits.then_some(Self { group, guards, interior, versions }))
    }
}

/// `orders` are the launches with whole rows in a block, with whole columns, and with neither. `longest` is the longest
/// row that may stay in registers, once that is chosen.
fn candidates(dealer: &Dealer, orders: &[Vec<(Stage, Needs)>], longest: &mut Option<i64>) -> Vec<Version> {
    let ([by_rows, by_columns, split], Dealer { choices, group, .. }) = (orders, dealer) else { return Vec::new() };
    let deal = |order: &[(Stage, Needs)], team: Team, whole: &dyn Fn(&Needs) -> Shape| {
        let shape = |stage: &Stage, needs| {
            if stage.is_whole { whole(needs) } else { dealer.split(stage, needs, team) }
        };
        order
            .iter()
            .map(|(stage, needs)| (stage.clone(), shape(stage, needs).measured(dealer.ir, &group.graph, stage)))
            .collect_vec()
    };
    let (any_team, multiprocessors) = (Team::UpTo(THREADS), choices.device.multiprocessors);
    let whole = by_rows.iter().filter(|(stage, _)| stage.is_whole).map(|(_, needs)| needs).collect_vec();
    let mut versions = Vec::new();
    // One pass has nothing to keep, so its rows may as well be cut into tiles, or into chunks if they are long.
    if !whole.is_empty() && whole.iter().all(|needs| needs.keeps_row || needs.turned.is_empty()) {
        let held = |shape: &dyn Fn(&Needs) -> Shape| {
            let launches = deal(by_rows, any_team, shape);
            let held = launches.iter().filter(|(_, shape)| shape.layout == Layout::Rows);
            (held.map(|(_, shape)| shape.team.most() * shape.columns).min().unwrap_or(0), launches)
        };
        let (short, medium) = (held(&|needs| dealer.short_rows(needs)), held(&|needs| dealer.rows(needs)));
        let longest =
            *longest.get_or_insert_with(|| choices.parameter("longest_row", medium.0, [0, short.0, medium.0 / 4]));
        let mut all = Vec::from([short, medium].map(|(most, launches)| (most.min(longest), launches)));
        let may_spread = whole.iter().all(|needs| needs.passes > 1 && needs.scanned == 0);
        if may_spread && choices.device.cluster_groups > 0 {
            let blocks = choices.parameter("cluster", MOST_IN_CLUSTER, [1, 2, 4]);
            let (most, mut launches) = held(&|needs| dealer.cluster_rows(needs, blocks));
            launches.iter_mut().for_each(|(_, shape)| shape.share = most.min(longest));
            all.push((most.min(longest) * blocks, launches));
        }
        let held = all.into_iter().dedup_by(|a, b| a.0 >= b.0).filter(|&(most, _)| most > 0);
        versions.extend(held.map(|(most, launches)| Version { sizes: Sizes::ColumnsAtMost(most), launches }));
        if whole.iter().all(|needs| needs.keeps_row && needs.column_sums == 0) {
            let least =
                if whole.iter().any(|needs| needs.passes > 1) { multiprocessors / 2 } else { 2 * multiprocessors };
            let sizes = Sizes::RowsAtLeast(choices.parameter("least_rows", least, [1, 1 << 30]));
            versions.push(Version { sizes, launches: deal(by_rows, any_team, &|needs| dealer.long_rows(needs)) });
        }
    }
    if by_rows.is_empty() && !by_columns.is_empty() && by_columns.iter().all(|(_, needs)| needs.turned.is_empty()) {
        // The columns alone must fill the device: several times over, unless that saves passes over memory.
        let has_passes = by_columns.iter().any(|(_, needs)| needs.passes > 1);
        let least = multiprocessors * if has_passes { 2 * WARP } else { 16 * STAYING_THREADS };
        let least = choices.parameter("least_columns", least, [1, 1 << 16, 1 << 40]);
        let launches = deal(by_columns, any_team, &|needs| dealer.columns(needs));
        versions.push(Version { sizes: Sizes::ColumnsAtLeast(least), launches });
    }
    let is_past = |version: &Version| matches!(version.sizes, Sizes::ColumnsAtMost(most) if most >= 4 * THREADS);
    let team = if versions.iter().any(is_past) { Team::Of(THREADS) } else { any_team };
    versions.push(Version { sizes: Sizes::Any, launches: deal(split, team, &|needs| dealer.columns(needs)) });

    let [rows, columns] = [Level::ROW, Level::COLUMN].map(|level| group.space.count(level));
    let suits = |version: &Version| match version.sizes {
        Sizes::ColumnsAtMost(most) => columns.map(|columns| columns <= most),
        Sizes::ColumnsAtLeast(least) => columns.map(|columns| columns >= least),
        Sizes::RowsAtLeast(least) => rows.map(|rows| rows >= least),
        Sizes::Any => Some(true),
    };
    let possible = versions.into_iter().filter(|version| suits(version) != Some(false));
    let needed = possible.take_while_inclusive(|version| suits(version).is_none());
    needed.update(|version| version.sizes = if suits(version).is_some() { Sizes::Any } else { version.sizes }).collect()
}
