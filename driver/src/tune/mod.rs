//! `terrace tune`: a search for the parameters with which a function runs fastest.

mod search;
mod settings;
mod trial;

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use terrace_core::prelude::*;
use terrace_core::text;

use crate::cli::TuneOptions;
use crate::failure;
use search::Search;
use trial::Trials;

pub fn command(ir: &mut Ir, options: &TuneOptions) -> Result<()> {
    let module = options.compile.load(ir)?;
    let trials = Trials::new(ir, module, options)?;
    let budget = Duration::from_secs(options.budget);
    let style = ProgressStyle::with_template("{bar:30} {elapsed} of {prefix}  {wide_msg}").map_err(failure)?;
    let progress = ProgressBar::new(options.budget).with_style(style).with_prefix(format!("{}s", options.budget));
    progress.enable_steady_tick(Duration::from_millis(500));
    let best = Search::run(ir, trials, budget, &progress);
    progress.finish_and_clear();
    best?.attach(ir, |nest| nest);
    terrace_opt::write_output(&options.output, text::print(ir, module, options.compile.trace.printing()).as_bytes())
}
