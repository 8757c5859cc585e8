//! `explain --html`. The template escapes all that it is given, and nothing here makes markup.

use askama::Template;
use itertools::Itertools;
use terrace_core::prelude::Result;
use terrace_nvvm::Arch;
use terrace_polyhedral::report::{KernelReport, Memory, NestReport};

use super::figures::{self, Grid};
use super::levels::Level;
use super::listing::Line;
use super::text;
use crate::failure;

#[derive(Template)]
#[template(path = "explain.html")]
struct Page<'a> {
    file: &'a str,
    arch: Arch,
    nests: &'a [NestReport],
    lines: Vec<Line<'a>>,
    levels: Vec<Level>,
}

pub fn render(file: &str, arch: Arch, nests: &[NestReport], lines: Vec<Line>, levels: Vec<Level>) -> Result<String> {
    Ok(Page { file, arch, nests, lines, levels }.render().map_err(failure)? + "\n")
}

impl Page<'_> {
    fn offloaded(&self) -> usize {
        self.nests.iter().filter(|nest| nest.offloaded).count()
    }
}

/// Its class in the style sheet.
fn side(nest: &NestReport) -> &'static str {
    if nest.offloaded { "device" } else { "host" }
}

fn strategies(nest: &NestReport) -> String {
    nest.kernels.iter().map(text::strategy).unique().join(", ")
}

fn thread_count(kernel: &KernelReport) -> i64 {
    kernel.threads.iter().product()
}
