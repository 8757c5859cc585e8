//! Whether a pass runs whole steps or parts of one, or the nest is better left to other strategies.

use itertools::Itertools;

use super::cost::Problem;
use super::shape::Ranking;
use super::{Plan, Sweeps};
use crate::isl::Result;
use crate::kernel::Choices;
use crate::scheme::Offer;
use crate::stencil::Stencil;

/// How many times as fast a nest without a time loop must get, to make up for not being fused with its neighbours.
const LEAST_GAIN_OF_ONE_STEP: f64 = 1.4;

pub enum Method {
    Whole(Box<Plan>),
    /// A pass for each part of each step. A part's phase is the step of the period that it is in.
    Parts {
        period: i64,
        phases: Vec<i64>,
        plans: Vec<Plan>,
    },
}

/// The parts of a period, each with its phase and with at least one shape.
struct Parts {
    period: i64,
    all: Vec<(i64, Sweeps, Ranking)>,
    /// For one step.
    cycles: f64,
}

impl Method {
    pub fn plans(&self) -> &[Plan] {
        match self {
            Self::Whole(plan) => std::slice::from_ref(plan),
            Self::Parts { plans, .. } => plans,
        }
    }

    /// The fastest that the choices allow, unless a kernel of points for each sweep would be faster.
    pub fn choose(offer: Offer, stencil: Stencil) -> Result<Option<Self>> {
        let (sweeps, choices) = (Sweeps::new(offer.model, stencil, false)?, &offer.choices[0]);
        let problem = Problem::new(offer, &sweeps)?;
        let (whole, untiled) = (Ranking::new(&problem, choices), problem.untiled_cycles());
        // Parts cannot compete with a pass of several steps.
        let is_deep = whole.best().is_some_and(|shape| shape.depth > sweeps.period());
        let mut parts = if is_deep { None } else { Parts::new(offer, &sweeps.stencil)? };
        let is_faster = parts.as_ref().is_some_and(|parts| parts.cycles < whole.cycles().min(untiled));
        let default = whole.best().filter(|_| whole.cycles() < untiled).map_or(0, |shape| shape.depth);
        let depths = whole.depths().chain(parts.as_ref().map(|parts| parts.period));
        let depth = choices.parameter("depth", if is_faster { sweeps.period() } else { default }, depths);
        if depth == sweeps.period() && is_deep {
            parts = Parts::new(offer, &sweeps.stencil)?;
        }
        if let Some(parts) = parts.filter(|parts| depth == parts.period) {
            let default = parts.cycles < whole.cycles();
            if choices.parameter("split", default.into(), whole.best().map(|_| 0).into_iter().chain([1])) == 1 {
                return Ok(parts.pick(choices));
            }
        }
        let shape = whole.pick(&sweeps, choices, depth);
        Ok(shape.map(|shape| Self::Whole(Box::new(Plan { sweeps, shape }))))
    }

    /// A sweep on its own gains if it reads many planes, which a pass keeps in registers.
    pub fn for_one_step(offer: Offer, stencil: Stencil) -> Result<Option<Self>> {
        if stencil.grid.len() < 3 || stencil.radius()[0] == 0 {
            return Ok(None);
        }
        let (parts, choices) = (Parts::new(offer, &stencil)?, &offer.choices[0]);
        let Some(parts) = parts.filter(|parts| parts.all.len() == 1) else { return Ok(None) };
        let gains = LEAST_GAIN_OF_ONE_STEP * parts.cycles < Problem::new(offer, &parts.all[0].1)?.untiled_cycles();
        Ok(if choices.parameter("depth", gains.into(), [0, 1]) == 1 { parts.pick(choices) } else { None })
    }
}

impl Parts {
    fn new(offer: Offer, stencil: &Stencil) -> Result<Option<Self>> {
        let parts = if stencil.grid.len() > 1 { stencil.parts()? } else { None };
        let Some(parts) = parts else { return Ok(None) };
        let (period, mut all, mut cycles) = (stencil.period as i64, Vec::new(), 0.0);
        for part in parts {
            let sweeps = Sweeps::new(offer.model, part.stencil, true)?;
            let ranking = Ranking::new(&Problem::new(offer, &sweeps)?, &offer.choices[0]);
            if ranking.best().is_none() {
                return Ok(None);
            }
            let is_bulk = sweeps.stencil.regions.iter().any(|region| region.is_bulk);
            cycles += if is_bulk { ranking.cycles() } else { Problem::usual_launch(offer.choices[0].device) };
            all.push((part.phase as i64, sweeps, ranking));
        }
        Ok(Some(Self { period, all, cycles: cycles / period as f64 }))
    }

    fn pick(self, choices: &Choices) -> Option<Method> {
        let phases = self.all.iter().map(|&(phase, ..)| phase).collect_vec();
        let plan =
            |(_, sweeps, ranking): (_, _, Ranking)| Some(Plan { shape: ranking.pick(&sweeps, choices, 1)?, sweeps });
        Some(Method::Parts {
            period: self.period,
            phases,
            plans: self.all.into_iter().map(plan).collect::<Option<_>>()?,
        })
    }
}
