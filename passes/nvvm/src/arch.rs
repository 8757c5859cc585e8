//! The GPU architectures that PTX can be generated for.

use std::fmt;
use std::str::FromStr;

use terrace_core::prelude::*;

/// A value of `--arch`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arch {
    name: &'static str,
    /// Ten times the PTX version: the oldest that has this architecture, and at least that of CUDA 12.0.
    pub(crate) ptx_version: u32,
    /// The most shared memory for a block, in KiB.
    shared: usize,
}

const fn arch(name: &'static str, ptx_version: u32, shared: usize) -> Arch {
    Arch { name, ptx_version, shared }
}

const AMPERE: Arch = arch("sm_80", 80, 163);
const ARCHS: [Arch; 12] = [
    arch("sm_70", 80, 96),
    arch("sm_75", 80, 64),
    AMPERE,
    arch("sm_86", 80, 99),
    arch("sm_87", 80, 163),
    arch("sm_89", 80, 99),
    arch("sm_90", 80, 227),
    Arch::HOPPER,
    arch("sm_100", 86, 227),
    arch("sm_100a", 86, 227),
    arch("sm_120", 87, 99),
    arch("sm_120a", 87, 99),
];

impl Arch {
    /// With the instructions that only this generation has.
    pub const HOPPER: Arch = arch("sm_90a", 80, 227);

    /// The newest architecture whose PTX a device of this compute capability (90 for 9.0) can load.
    pub fn for_device(capability: u32) -> Option<Arch> {
        if capability == Self::HOPPER.capability() {
            return Some(Self::HOPPER);
        }
        (0..=capability).rev().find_map(|number| format!("sm_{number}").parse().ok())
    }

    fn capability(self) -> u32 {
        self.name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0)
    }

    pub fn most_shared_bytes(self) -> usize {
        self.shared << 10
    }

    /// Fails at the first op in `module` whose instruction this architecture lacks.
    pub fn check_instructions(self, module: Op, ir: &Ir) -> Result<()> {
        for op in module.walk(ir) {
            let Some(needed) = terrace_ptx::oldest_architecture(op, ir).and_then(|name| name.parse::<Arch>().ok())
            else {
                continue;
            };
            if needed != self && (needed.name.ends_with('a') || needed.capability() > self.capability()) {
                return Err(op.error(ir, format_args!("needs --arch {needed}, and this is for {self}")));
            }
        }
        Ok(())
    }
}

/// Its PTX loads on every GPU since Ampere.
impl Default for Arch {
    fn default() -> Self {
        AMPERE
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = || ARCHS.map(|arch| arch.name).join(", ");
        ARCHS.into_iter().find(|arch| arch.name == text).ok_or_else(|| format!("expected one of {}", names()))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
