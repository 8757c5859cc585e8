//! What stops a program.

use crate::Site;

pub type Outcome<T = ()> = Result<T, Box<Fault>>;

/// Undefined behaviour, or a broken rule of the hardware.
#[derive(Debug)]
pub struct Fault {
    pub message: String,
    /// The op that was running. The engine fills it in.
    pub site: Option<Site>,
    pub notes: Vec<(Site, String)>,
    /// The thread of the block that was running, until the launch names it in the message.
    pub(crate) lane: Option<usize>,
}

impl Fault {
    #[cold]
    pub fn new(message: impl ToString) -> Box<Self> {
        Box::new(Self { message: message.to_string(), site: None, notes: Vec::new(), lane: None })
    }

    pub fn at(mut self: Box<Self>, site: Site) -> Box<Self> {
        self.site.get_or_insert(site);
        self
    }

    pub fn note(mut self: Box<Self>, site: Site, note: impl ToString) -> Box<Self> {
        self.notes.push((site, note.to_string()));
        self
    }

    /// Blames one thread of the running block.
    pub fn in_lane(mut self: Box<Self>, lane: usize) -> Box<Self> {
        self.lane = Some(lane);
        self
    }

    pub(crate) fn or_in_lane(mut self: Box<Self>, lane: usize) -> Box<Self> {
        self.lane.get_or_insert(lane);
        self
    }
}

/// Returns a [`Fault`] with a formatted message.
#[macro_export]
macro_rules! fault {
    ($($message:tt)+) => {
        return Err($crate::Fault::new(format_args!($($message)+)))
    };
}
