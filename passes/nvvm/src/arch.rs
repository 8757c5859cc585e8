//! The GPU architectures that PTX can be generated for.

use std::fmt;
use std::str::FromStr;

/// A value of `--arch`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arch {
    name: &'static str,
    /// Ten times the PTX version: the oldest that has this architecture, and at least that of CUDA 12.0.
    pub(crate) ptx_version: u32,
}

const ARCHS: [(&str, u32); 12] = [
    ("sm_70", 80),
    ("sm_75", 80),
    ("sm_80", 80),
    ("sm_86", 80),
    ("sm_87", 80),
    ("sm_89", 80),
    ("sm_90", 80),
    ("sm_90a", 80),
    ("sm_100", 86),
    ("sm_100a", 86),
    ("sm_120", 87),
    ("sm_120a", 87),
];

impl Arch {
    /// The newest architecture whose PTX a device of this compute capability (90 for 9.0) can load.
    pub fn for_device(capability: u32) -> Option<Arch> {
        (0..=capability).rev().find_map(|number| format!("sm_{number}").parse().ok())
    }
}

/// Its PTX loads on every GPU since Ampere.
impl Default for Arch {
    fn default() -> Self {
        Arch { name: "sm_80", ptx_version: 80 }
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = ARCHS.iter().find(|(name, _)| *name == text);
        let names = || ARCHS.map(|(name, _)| name).join(", ");
        known
            .map(|&(name, ptx_version)| Arch { name, ptx_version })
            .ok_or_else(|| format!("expected one of {}", names()))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
