//! Puts a barrier only where a thread could otherwise touch what another is still using.
//!
//! Points share nothing that is written, so two steps can race only if one is a shared tile's copy, which deals the
//! elements out to the threads in its own way.

use itertools::Itertools;

use super::{Plan, Step, Storage, TileId};
use crate::model::ArrayId;
use crate::nest;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory {
    /// Conservative: the whole array, whichever elements are touched.
    Global(ArrayId),
    Shared(TileId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Touch {
    memory: Memory,
    writes: bool,
    /// Whether a thread touches elements that are not its points' own.
    cooperative: bool,
}

pub fn place(plan: &Plan, steps: &mut Vec<Step>) {
    place_after(plan, steps, Vec::new());
}

/// `pending` are the touches since the last barrier. Returns those after the steps.
fn place_after(plan: &Plan, steps: &mut Vec<Step>, mut pending: Vec<Touch>) -> Vec<Touch> {
    for mut step in std::mem::take(steps) {
        let entering = touches(plan, &step);
        if race(&pending, &entering) {
            steps.push(Step::Barrier);
            pending.clear();
        }
        if let Step::Loop(block_loop) = &mut step {
            let leaving = place_after(plan, &mut block_loop.body, pending.clone());
            let head = block_loop.body.iter().take_while(|step| !matches!(step, Step::Barrier));
            let next_iteration = head.flat_map(|step| all_touches(plan, step)).collect_vec();
            if race(&leaving, &next_iteration) {
                block_loop.body.push(Step::Barrier);
            } else {
                pending.extend(leaving);
            }
        }
        pending.extend(entering);
        steps.push(step);
    }
    pending.into_iter().unique().collect()
}

fn race(earlier: &[Touch], later: &[Touch]) -> bool {
    let mut pairs = earlier.iter().cartesian_product(later);
    pairs.any(|(a, b)| a.memory == b.memory && (a.writes || b.writes) && (a.cooperative || b.cooperative))
}

/// The touches of a step, and of the steps inside it.
fn all_touches(plan: &Plan, step: &Step) -> Vec<Touch> {
    match step {
        Step::Loop(block_loop) => block_loop.body.iter().flat_map(|step| all_touches(plan, step)).collect(),
        _ => touches(plan, step),
    }
}

fn touches(plan: &Plan, step: &Step) -> Vec<Touch> {
    let copy = |id: TileId, inwards: bool| {
        let tile = &plan.tiles[id];
        let cooperative = matches!(tile.storage, Storage::Shared(_));
        let global = Touch { memory: Memory::Global(tile.array), writes: !inwards, cooperative };
        let shared = cooperative.then_some(Touch { memory: Memory::Shared(id), writes: inwards, cooperative });
        [global].into_iter().chain(shared).collect()
    };
    match step {
        &Step::Fill(tile) => copy(tile, true),
        &Step::Drain(tile) => copy(tile, false),
        Step::Barrier | Step::Loop(_) => Vec::new(),
        Step::Compute(compute) => {
            let of_statement = |&statement: &usize| {
                plan.body.statements[statement].accesses.iter().enumerate().filter_map(move |(index, access)| {
                    let memory = match plan.promoted.get(&(statement, index)) {
                        Some(&tile) if matches!(plan.tiles[tile].storage, Storage::Registers { .. }) => return None,
                        Some(&tile) => Memory::Shared(tile),
                        None => Memory::Global(access.array),
                    };
                    Some(Touch { memory, writes: access.writes, cooperative: false })
                })
            };
            nest::leaves(&compute.nests).flat_map(of_statement).collect()
        }
    }
}
