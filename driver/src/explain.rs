//! `terrace explain`: what happens to each nest, and why.

use std::fmt::{self, Write};
use std::path::Path;

use itertools::Itertools;
use terrace_core::prelude::*;
use terrace_nvvm::Arch;
use terrace_polyhedral::report::{ArrayReport, Direction, KernelReport, Location, Memory, NestReport, TransferReport};
use terrace_polyhedral::{Benefit, Strategy};

use crate::cli::ExplainOptions;
use crate::failure;
use crate::pipeline::Target;

pub fn command(ir: &mut Ir, options: &ExplainOptions) -> Result<()> {
    let module = options.compile.load(ir)?;
    let settings = options.compile.settings(Target::Cuda, options.compile.arch.unwrap_or(Arch::HOPPER));
    let reports = settings.explain(ir, module)?;
    let text = if options.json {
        serde_json::to_string_pretty(&reports).map_err(failure)? + "\n"
    } else if reports.is_empty() {
        "There are no loop nests.\n".into()
    } else {
        reports.iter().map(Nest).join("\n")
    };
    terrace_opt::write_output(Path::new("-"), text.as_bytes())
}

struct Nest<'a>(&'a NestReport);

impl fmt::Display for Nest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let NestReport { function, location, offloaded, reason, notes, kernels, transfers, checks, parameters, .. } =
            self.0;
        write!(f, "{}: in @{function}: ", place(location))?;
        match (offloaded, reason) {
            (true, None) => writeln!(f, "offloaded")?,
            (true, Some(reason)) => writeln!(f, "offloaded along its own loops: with isl's schedule, {reason}")?,
            (false, reason) => writeln!(f, "not offloaded: {}", reason.as_deref().unwrap_or_default())?,
        }
        notes.iter().try_for_each(|note| writeln!(f, "  {}: {}", place(&note.location), note.text))?;
        kernels.iter().try_for_each(|report| kernel(f, report))?;
        if !parameters.is_empty() {
            let settings =
                parameters.iter().map(|parameter| format!("terrace.{} = {}", parameter.name, parameter.value));
            writeln!(f, "  parameters: {}", settings.format(", "))?;
        }
        transfers.iter().try_for_each(|report| writeln!(f, "  transfer: {}", transfer(report)))?;
        checks.iter().try_for_each(|check| writeln!(f, "  run-time check: {check}"))
    }
}

fn place(Location { file, line, column }: &Location) -> String {
    format!("{file}:{line}:{column}")
}

fn sizes(sizes: &[i64]) -> String {
    if sizes.is_empty() { "1".into() } else { sizes.iter().join("x") }
}

fn kernel(f: &mut impl Write, report: &KernelReport) -> fmt::Result {
    let strategy = match report.strategy {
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
    };
    write!(f, "  kernel: {strategy}, tile {}, threads {}", sizes(&report.tile), sizes(&report.threads))?;
    if report.shared_bytes > 0 {
        write!(f, ", shared bytes {}, barriers {}", report.shared_bytes, report.barriers)?;
    }
    if report.host_loops > 0 {
        write!(f, ", host loops {}", report.host_loops)?;
    }
    if !report.fused_with.is_empty() {
        write!(f, ", fused with line {}", report.fused_with.iter().map(|nest| nest.line).join(" and "))?;
    }
    writeln!(f)?;
    report.details.iter().try_for_each(|detail| writeln!(f, "    {detail}"))?;
    report.arrays.iter().try_for_each(|ArrayReport { name, memory }| writeln!(f, "    {name}: {}", home(memory)))
}

fn home(memory: &Memory) -> String {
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
            if benefit == Benefit::Reuse { "reuse" } else { "coalescing" },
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
