//! What ops do to memory. An op that declares nothing may do anything.

use crate::{Ir, Op, Traits, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Read,
    Write,
    Allocate,
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    pub kind: EffectKind,
    /// The memory that is affected, or `None` for any memory.
    pub on: Option<Value>,
}

/// Effects that `#[reads]` and the like on fields cannot express.
pub trait MemoryEffects {
    fn memory_effects(&self, ir: &Ir) -> Vec<Effect>;
}

/// An op that is speculatable for some operands only, such as a division.
pub trait ConditionallySpeculatable {
    fn can_speculate(&self, ir: &Ir) -> bool;
}

impl Op {
    /// Whether `test` holds for each effect of the op itself. `None` if they are unknown.
    fn own_effects_all(self, ir: &Ir, test: &mut impl FnMut(Effect) -> bool) -> Option<bool> {
        let def = self.definition(ir);
        if def.traits.contains(Traits::NoEffects) {
            return Some(true);
        }
        let mut known = def.traits.contains(Traits::RecursiveEffects);
        let mut all = true;
        for (field, group) in def.groups().filter(|(_, group)| !group.effects.is_empty()) {
            known = true;
            for &value in self.values(ir, field) {
                all = all && group.effects.iter().all(|&kind| test(Effect { kind, on: Some(value) }));
            }
        }
        match self.interface::<dyn MemoryEffects>(ir) {
            Some(declared) => Some(all && declared.memory_effects(ir).into_iter().all(test)),
            None => known.then_some(all),
        }
    }

    /// Whether all effects of the op and of what it runs are known and pass `test`.
    pub fn effects_all(self, ir: &Ir, mut test: impl FnMut(Effect) -> bool) -> bool {
        if !self.has(ir, Traits::RecursiveEffects) {
            return self.own_effects_all(ir, &mut test) == Some(true);
        }
        let mut walk = self.walk(ir);
        while let Some(op) = walk.next() {
            if op.own_effects_all(ir, &mut test) != Some(true) {
                return false;
            }
            if !op.has(ir, Traits::RecursiveEffects) {
                walk.skip_regions();
            }
        }
        true
    }

    /// The effects of the op without those of the ops inside it. `None` if they are unknown.
    pub fn own_effects(self, ir: &Ir) -> Option<Vec<Effect>> {
        let mut effects = Vec::new();
        self.own_effects_all(ir, &mut collect_into(&mut effects))?;
        Some(effects)
    }

    /// The effects of the op and of what it runs. `None` if any are unknown.
    pub fn effects(self, ir: &Ir) -> Option<Vec<Effect>> {
        let mut effects = Vec::new();
        self.effects_all(ir, collect_into(&mut effects)).then_some(effects)
    }

    pub fn is_effect_free(self, ir: &Ir) -> bool {
        self.effects_all(ir, |_| false)
    }

    /// Whether the op may run where the program would not have run it, as far as its operands go.
    pub fn is_speculatable(self, ir: &Ir) -> bool {
        let mut walk = self.walk(ir);
        while let Some(op) = walk.next() {
            let recursive = op.has(ir, Traits::RecursivelySpeculatable);
            let declared = op.interface::<dyn ConditionallySpeculatable>(ir).map(|op| op.can_speculate(ir));
            if !declared.unwrap_or(recursive || op.has(ir, Traits::Speculatable)) {
                return false;
            }
            if !recursive {
                walk.skip_regions();
            }
        }
        true
    }

    pub fn is_pure(self, ir: &Ir) -> bool {
        self.is_effect_free(ir) && self.is_speculatable(ir)
    }

    /// Whether erasing the op changes nothing: its results are unused, and it only reads or allocates.
    pub fn is_dead(self, ir: &Ir) -> bool {
        self.is_unused(ir)
            && !self.has(ir, Traits::Terminator)
            && !self.has(ir, Traits::Symbol)
            && self.effects_all(ir, |effect| match effect.kind {
                EffectKind::Read => true,
                EffectKind::Allocate => effect.on.is_some(),
                EffectKind::Write | EffectKind::Free => false,
            })
    }
}

fn collect_into(effects: &mut Vec<Effect>) -> impl FnMut(Effect) -> bool {
    |effect| {
        effects.push(effect);
        true
    }
}
