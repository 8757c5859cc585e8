//! The words in which a report is told, in the terminal and on the page.

use std::fmt;

use itertools::Itertools;
use terrace_polyhedral::report::{ArrayReport, Direction, KernelReport, Location, Memory, NestReport, TransferReport};
use terrace_polyhedral::{Benefit, Strategy};

pub fn render(reports: &[NestReport]) -> String {
    if reports.is_empty() { "There are no loop nests.\n".into() } else { reports.iter().map(Nest).join("\n") }
}

struct Nest<'a>(&'a NestReport);

impl fmt::Display for Nest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let nest = self.0;
        writeln!(f, "{}: in @{}: {}", place(&nest.location), nest.function, verdict(nest))?;
        nest.notes.iter().try_for_each(|note| writeln!(f, "  {}: {}", place(&note.location), note.text))?;
        for kernel in &nest.kernels {
            writeln!(f, "  kernel: {}, {}", strategy(kernel), launch(kernel))?;
            kernel.details.iter().try_for_each(|detail| writeln!(f, "    {detail}"))?;
            for ArrayReport { name, memory } in &kernel.arrays {
                writeln!(f, "    {name}: {}", home(memory))?;
            }
        }
        facts(nest).iter().try_for_each(|(label, fact)| writeln!(f, "  {label}: {fact}"))
    }
}

pub fn verdict(nest: &NestReport) -> String {
    match (nest.offloaded, &nest.reason) {
        (true, None) => "offloaded".into(),
        (true, Some(reason)) => format!("offloaded along its own loops: with isl's schedule, {reason}"),
        (false, reason) => format!("not offloaded: {}", reason.as_deref().unwrap_or_default()),
    }
}

/// What holds for all kernels of a nest, each with a label.
pub fn facts(nest: &NestReport) -> Vec<(&'static str, String)> {
    let mut settings = nest.parameters.iter().map(|setting| format!("terrace.{} = {}", setting.name, setting.value));
    let parameters = (!nest.parameters.is_empty()).then(|| ("parameters", settings.join(", ")));
    let transfers = nest.transfers.iter().map(|report| ("transfer", transfer(report)));
    let checks = nest.checks.iter().map(|check| ("run-time check", check.clone()));
    parameters.into_iter().chain(transfers).chain(checks).collect()
}

fn place(Location { file, line, column }: &Location) -> String {
    format!("{file}:{line}:{column}")
}

pub fn sizes(sizes: &[i64]) -> String {
    if sizes.is_empty() { "1".into() } else { sizes.iter().join("x") }
}

pub fn strategy(kernel: &KernelReport) -> &'static str {
    match kernel.strategy {
        Strategy::Sequential => "sequential",
        Strategy::Elementwise => "elementwise",
        Strategy::Wavefront => "wavefront",
        Strategy::Elimination => "elimination",
        Strategy::Closure => "closure",
        Strategy::Looping => "looping",
        Strategy::RegisterTiles => "register tiles",
        Strategy::Contraction => "contraction",
        Strategy::Stencil => "stencil",
        Strategy::Streaming => "streaming",
    }
}

pub fn launch(kernel: &KernelReport) -> String {
    let KernelReport { tile, threads, shared_bytes, barriers, host_loops, fused_with, .. } = kernel;
    let others = fused_with.iter().map(|nest| nest.line).join(" and ");
    let parts = [
        Some(format!("tile {}, threads {}", sizes(tile), sizes(threads))),
        (*shared_bytes > 0).then(|| format!("shared bytes {shared_bytes}, barriers {barriers}")),
        (*host_loops > 0).then(|| format!("host loops {host_loops}")),
        (!others.is_empty()).then(|| format!("fused with line {others}")),
    ];
    parts.into_iter().flatten().join(", ")
}

pub fn home(memory: &Memory) -> String {
    let copies = |copy_in: bool, copy_out: bool| match (copy_in, copy_out) {
        (true, true) => ", copied in and out",
        (true, false) => ", copied in",
        (false, true) => ", copied out",
        (false, false) => "",
    };
    match *memory {
        Memory::Global { why } => format!("global memory: {why}"),
        Memory::Registers { copy_in, copy_out } => format!("registers{}", copies(copy_in, copy_out)),
        Memory::Shared { ref tile, ref buffer, benefit, double_buffered, copy_in, copy_out } => format!(
            "shared memory for {}, tile {} stored as {}{}{}",
            match benefit {
                Benefit::Reuse => "reuse",
                Benefit::Coalescing => "coalescing",
                Benefit::Latency => "latency",
            },
            sizes(tile),
            sizes(buffer),
            if double_buffered { ", double-buffered" } else { "" },
            copies(copy_in, copy_out),
        ),
    }
}

fn transfer(TransferReport { name, to_device, from_device }: &TransferReport) -> String {
    let way = match (to_device, from_device) {
        (Direction::Always, true) => "to the device and back",
        (Direction::Always, false) => "to the device",
        (Direction::UnlessOverwritten, _) => "from the device, and first to it unless whole rows are overwritten",
        (Direction::Never, true) => "from the device",
        (Direction::Never, false) => "is only allocated on the device",
    };
    format!("{name} {way}")
}
