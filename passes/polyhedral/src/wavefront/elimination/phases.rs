//! Steps that update the elements on both sides of their pivots, and are no plain
//! [`closure`](crate::wavefront::closure).
//!
//! Elements that come before a pivot in the source see its old value, and those after it the new one. So a step runs in
//! phases, each of them parallel: by whether each coordinate is before the step, at it, or after it.

use itertools::Itertools;

use super::shape::{STEP, Shape};
use crate::isl::{Formula, Relation, Result, Term, Var};
use crate::model::Model;
use crate::nest::Nest;
use crate::schedule::{Kernel, Place, Schedule};
use crate::wavefront::Group;

pub fn schedule(model: &Model, group: &Group, shape: &Shape) -> Result<Option<Schedule>> {
    if shape.pivots.len() < 2 || group.is_batch() {
        return Ok(None);
    }
    let (mut body, mut times, mut points) = (Schedule::new(), Vec::new(), Vec::new());
    for phase in 0..=4_i64 {
        let mut kernel =
            Kernel { statements: Default::default(), point: Var::many(2 - phase as usize % 2), relay: None };
        for (&id, place) in &shape.places {
            let (step, element) = (&place[STEP], &place[1..]);
            let side = |coordinate: &Term, side| match side {
                0 => coordinate.below(step),
                1 => coordinate.equals(step),
                _ => step.below(coordinate),
            };
            let sides = (0..3).cartesian_product(0..3).filter(|(a, b)| a + b == phase);
            let part = Formula::any(sides.map(|(a, b)| &side(&element[0], a) & &side(&element[1], b)));
            if (&part & &model.statements[id].domain).is_never()? {
                continue;
            }
            // In an odd phase one coordinate is the step, so the other is enough.
            let point = if phase % 2 == 0 { element.to_vec() } else { vec![&(&element[0] + &element[1]) - step] };
            let time = [step.on(&part), phase.into()];
            points.push(model.placing(id, &[&time[..], &[point[0].clone(), point[point.len() - 1].clone()]].concat()));
            times.push(model.placing(id, &time));
            let launch = [group.launch(model, id), vec![step.on(&part)]].concat();
            kernel.statements.insert(id, Place { launch, point });
        }
        body.extend((!kernel.statements.is_empty()).then_some(Nest::Leaf(kernel)));
    }
    let conflicts = group.conflicts(model);
    let steps = Relation::union(shape.places.iter().map(|(&id, place)| model.placing(id, &place[..1])));
    let elements = Relation::union(shape.places.iter().map(|(&id, place)| model.placing(id, &place[1..])));
    if conflicts.together_in(&steps).apart_in(&elements).is_empty()? {
        // One launch for each step will do.
        return Ok(None);
    }
    let unordered = conflicts.without(&conflicts.ordered_by(&Relation::union(times)));
    Ok(unordered.apart_in(&Relation::union(points)).is_empty()?.then(|| vec![Nest::Loop(Var::fresh(), body)]))
}
