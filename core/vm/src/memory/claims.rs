//! Work in flight. The simulator does it at once, and then keeps the host away from its bytes until the host waits.

use std::ops::Range;

use super::{Buffer, Memory};
use crate::{BufferId, Fault, Machine, Outcome, Site};

/// What ends a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Claimant {
    /// A wait for all that the device was asked to do.
    Stream,
    /// A wait for the transfers of these very bytes.
    Environment,
}

/// Bytes that the host must not write before it has waited.
#[derive(Clone, Debug)]
pub struct Claim {
    pub by: Claimant,
    /// Counted from the buffer's base.
    pub bytes: Range<i64>,
    /// Whether the host must not read them either.
    pub stale: bool,
    pub site: Site,
}

impl Buffer {
    /// Fails if the host may not touch `bytes` yet, on account of any claimant or `only` of that one.
    #[cold]
    pub(super) fn check_claims(&self, bytes: Range<i64>, store: bool, only: Option<Claimant>) -> Outcome {
        let forbids = |claim: &&Claim| {
            (store || claim.stale)
                && only.is_none_or(|by| by == claim.by)
                && claim.bytes.start.max(bytes.start) < claim.bytes.end.min(bytes.end)
        };
        let Some(claim) = self.claims.iter().find(forbids) else { return Ok(()) };
        let (access, work) = (if store { "changes" } else { "reads" }, if claim.stale { "write" } else { "read" });
        let message = format_args!("missing wait: the host {access} memory that work in flight is yet to {work}");
        Err(self.fault(message).note(claim.site, "the work was issued here"))
    }
}

impl Memory {
    pub fn check_no_transfers(&self) -> Outcome {
        let transfers = self.claimed.iter().filter(|((_, by), _)| *by == Claimant::Environment);
        match transfers.map(|(_, site)| site.0).min() {
            Some(site) => Err(Fault::new("missing wait: this transfer is never waited for").at(Site(site))),
            None => Ok(()),
        }
    }
}

impl Machine<'_> {
    /// Keeps the host away from some bytes, when simulating.
    pub fn claim(&mut self, id: BufferId, claim: Claim) -> Outcome {
        if self.is_simulating() && !claim.bytes.is_empty() {
            self.memory.claimed.insert((id, claim.by), claim.site);
            let claims = &mut self.memory.get_mut(id)?.claims;
            claims.retain(|old| (old.by, &old.bytes, old.stale) != (claim.by, &claim.bytes, claim.stale));
            claims.push(claim);
        }
        Ok(())
    }

    /// Ends the claims of `by` on one buffer, or on all.
    pub fn end_claims(&mut self, by: Claimant, only: Option<BufferId>) {
        let all = || self.memory.claimed.keys().filter(|key| key.1 == by).map(|key| key.0).collect();
        for id in only.map_or_else(all, |id| vec![id]) {
            self.memory.claimed.remove(&(id, by));
            self.memory.get_mut(id).into_iter().for_each(|buffer| buffer.claims.retain(|claim| claim.by != by));
        }
    }
}
