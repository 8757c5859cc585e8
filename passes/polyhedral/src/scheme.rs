//! Strategies that run whole nests in a way of their own, and not as kernels of independent points.

use terrace_core::prelude::Ir;

use crate::emit::{Builder, Homes};
use crate::isl::Result;
use crate::kernel::Choices;
use crate::model::{ArrayId, Model};
use crate::planning::PlannedNest;
use crate::report::KernelReport;

/// How some neighbouring nests run on the device. A scheme answers for the order of all their dependences.
pub trait Scheme {
    /// Emits the launches. The program's arrays and the nests' results have homes; other temporaries are the scheme's.
    fn emit(&self, b: &mut Builder, homes: &Homes) -> Result<()>;

    /// One report for each kernel. The caller fills in `fused_with`.
    fn describe(&self, model: &Model, name: &dyn Fn(ArrayId) -> String) -> Vec<KernelReport>;
}

/// The nests of a region from some nest on. A scheme may take the first few.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub ir: &'a Ir,
    pub model: &'a Model,
    /// The nests just in front, which run as kernels of points.
    pub before: &'a [PlannedNest],
    pub nests: &'a [PlannedNest],
    /// One for each nest.
    pub choices: &'a [Choices],
}

pub struct Taken {
    /// How many nests, at least one.
    pub nests: usize,
    pub scheme: Box<dyn Scheme>,
}

type Recogniser = fn(Offer) -> Result<Option<Taken>>;

/// The first that takes the offer wins.
const RECOGNISERS: &[Recogniser] = &[crate::stencil::tiling::recognise, crate::streaming::recognise];

/// Each strategy gets `budget` operations, and is passed over if it needs more.
pub fn recognise(offer: Offer, budget: u64) -> Option<Taken> {
    // An imported order is the user's choice.
    let nests = &offer.nests[..offer.nests.iter().take_while(|nest| !nest.is_imported).count()];
    RECOGNISERS.iter().filter(|_| !nests.is_empty()).find_map(|recognise| {
        crate::isl::budget(budget);
        recognise(Offer { nests, ..offer }).ok().flatten()
    })
}
