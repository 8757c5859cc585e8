//! The processor that host code is made for.

use std::fs;

use clap::{Args, ValueEnum};
use terrace_nvvm::Cpu;
use terrace_polyhedral::AffineToCpu;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum InstructionSet {
    /// All that this machine has
    Native,
    /// What every processor of this architecture has: SSE2, or NEON
    Baseline,
    /// x86-64-v3
    Avx2,
    /// x86-64-v4
    Avx512,
}

/// The processor, where that is not left to terrace.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Mapping to the CPU")]
pub struct ProcessorOptions {
    /// The instructions that host code may use [default: baseline for build --target cuda, else native]
    #[arg(long, value_name = "SET")]
    pub cpu: Option<InstructionSet>,
    /// The first-level data cache that tiles are sized for [default: this machine's]
    #[arg(long, value_name = "N")]
    pub l1_bytes: Option<i64>,
    /// The second-level cache of one core [default: this machine's]
    #[arg(long, value_name = "N")]
    pub l2_bytes: Option<i64>,
}

impl InstructionSet {
    /// The widest of the fixed sets that this machine has.
    fn widest_here() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx512f") && has!("avx512vl") && has!("avx512bw") && has!("avx512dq") {
                return Self::Avx512;
            } else if has!("avx2") && has!("fma") {
                return Self::Avx2;
            }
        }
        Self::Baseline
    }

    pub(crate) fn machine(self) -> Result<Cpu, &'static str> {
        match self {
            Self::Native => Ok(Cpu::This),
            Self::Baseline => Ok(Cpu::Any),
            _ if !cfg!(target_arch = "x86_64") => Err("--cpu avx2 and --cpu avx512 need an x86-64 machine"),
            Self::Avx2 => Ok(Cpu::Named("x86-64-v3")),
            Self::Avx512 => Ok(Cpu::Named("x86-64-v4")),
        }
    }
}

impl ProcessorOptions {
    pub(crate) fn pass(&self) -> AffineToCpu {
        let set = self.cpu.filter(|&set| set != InstructionSet::Native).unwrap_or_else(InstructionSet::widest_here);
        let (vector_bytes, vector_registers) = match set {
            InstructionSet::Avx512 => (64, 32),
            InstructionSet::Avx2 => (32, 16),
            _ => (16, if cfg!(target_arch = "aarch64") { 32 } else { 16 }),
        };
        let usual = AffineToCpu::default();
        AffineToCpu {
            vector_bytes,
            vector_registers,
            masks: set == InstructionSet::Avx512,
            l1_bytes: self.l1_bytes.or_else(|| cache_bytes(1)).unwrap_or(usual.l1_bytes),
            l2_bytes: self.l2_bytes.or_else(|| cache_bytes(2)).unwrap_or(usual.l2_bytes),
            ..usual
        }
    }
}

/// The size of this machine's data cache at a level, as Linux gives it.
fn cache_bytes(level: u32) -> Option<i64> {
    (0..8).find_map(|index| {
        let read = |name| fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}")).ok();
        let is_meant = read("level")?.trim().parse() == Ok(level) && read("type")?.trim() != "Instruction";
        let kilobytes: i64 = read("size")?.trim().strip_suffix('K')?.parse().ok()?;
        (is_meant && kilobytes > 0).then_some(kilobytes << 10)
    })
}
