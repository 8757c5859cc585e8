//! Changes one attribute at a time, and keeps what is faster, until nothing is or the time is up.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use terrace_core::prelude::*;
use terrace_polyhedral::report::NestReport;

use super::settings::{Key, Setting, Settings, alternatives};
use super::trial::{Cost, Trials};
use crate::failure;

/// A smaller gain may be noise.
const LEAST_GAIN: f64 = 1.01;

struct Candidate {
    settings: Settings,
    reports: Vec<NestReport>,
    cost: Cost,
}

pub struct Search<'a> {
    trials: Trials,
    progress: &'a ProgressBar,
    start: Instant,
    budget: Duration,
    best: Candidate,
    /// What `explain` says of each candidate so far. Many settings make the same kernels.
    seen: HashSet<String>,
    wrong: usize,
}

impl<'a> Search<'a> {
    pub fn run(ir: &mut Ir, mut trials: Trials, budget: Duration, progress: &'a ProgressBar) -> Result<Settings> {
        let (start, settings) = (Instant::now(), Settings::default());
        let reports = trials.explain(ir, &settings)?;
        if reports.is_empty() {
            let advice = "`terrace explain` says why";
            return Err(
                failure("the function offloads no nest, so there is nothing to tune").note(Loc::UNKNOWN, advice)
            );
        }
        let (given, seen) = (trials.measure(ir, &settings)?.map_err(failure)?, HashSet::from([fingerprint(&reports)]));
        let best = Candidate { settings, reports, cost: given };
        let mut search = Search { trials, progress, start, budget, best, seen, wrong: 0 };
        search.say(ir, &Settings::default(), &given.to_string());
        while search.sweep(ir) {}

        let ending = if search.is_late() { "the budget is spent" } else { "no neighbour is faster" };
        let Search { best: Candidate { settings, cost, .. }, seen, wrong, .. } = search;
        let (count, gain, winner) = (seen.len(), given.gain_by(cost), settings.describe(ir));
        progress.suspend(|| {
            eprintln!("{count} candidates, {wrong} wrong; {ending}\nbest: {cost}, {gain:.2}x as fast; {winner}");
        });
        Ok(settings)
    }

    fn is_late(&self) -> bool {
        self.start.elapsed() >= self.budget
    }

    fn alternatives(&self) -> impl Iterator<Item = (Key, Vec<Setting>)> {
        self.best.reports.iter().flat_map(alternatives)
    }

    /// Tries the other values of each attribute. Returns whether one was better.
    fn sweep(&mut self, ir: &mut Ir) -> bool {
        let mut improved = false;
        for key in self.alternatives().map(|(key, _)| key).collect::<Vec<_>>() {
            let others = self.alternatives().find(|(own, _)| *own == key).map(|(_, others)| others);
            for setting in others.into_iter().flatten() {
                improved |= !self.is_late() && self.attempt(ir, self.best.settings.with(key, setting));
            }
        }
        improved
    }

    fn attempt(&mut self, ir: &mut Ir, mut settings: Settings) -> bool {
        // Sizes that a block cannot have are refused here.
        let Ok(reports) = self.trials.explain(ir, &settings) else { return false };
        if reports.len() != self.best.reports.len() || !self.seen.insert(fingerprint(&reports)) {
            return false;
        }
        settings.follow(&reports);
        let cost = match self.trials.measure(ir, &settings) {
            Ok(Ok(cost)) => cost,
            Ok(Err(difference)) => {
                self.wrong += 1;
                self.say(ir, &settings, &format!("wrong ({difference})"));
                return false;
            }
            Err(error) => {
                self.say(ir, &settings, &format!("failed ({error})"));
                return false;
            }
        };
        self.say(ir, &settings, &cost.to_string());
        let is_better = self.best.cost.gain_by(cost) >= LEAST_GAIN;
        if is_better {
            self.best = Candidate { settings, reports, cost };
        }
        is_better
    }

    fn say(&self, ir: &Ir, settings: &Settings, outcome: &str) {
        self.progress.suspend(|| eprintln!("{outcome:>16}  {}", settings.describe(ir)));
        self.progress.set_position(self.start.elapsed().as_secs());
        self.progress.set_message(format!("best so far: {}", self.best.cost));
    }
}

fn fingerprint(reports: &[NestReport]) -> String {
    format!("{:?}", reports.iter().map(|report| (&report.kernels, &report.parameters)).collect::<Vec<_>>())
}
