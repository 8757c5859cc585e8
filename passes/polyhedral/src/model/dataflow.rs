//! How values pass between the actions of one statement.

use terrace_core::prelude::{Ir, Op, Value};

use super::{Action, Statement};

impl Action {
    pub fn outputs(&self, ir: &Ir) -> Vec<Value> {
        match *self {
            Self::Load { result, .. } | Self::Index { result, .. } | Self::Copy { result, .. } => vec![result],
            Self::Op { op, .. } => op.results(ir).to_vec(),
            _ => Vec::new(),
        }
    }

    pub fn defines(&self, value: Value, ir: &Ir) -> bool {
        self.outputs(ir).contains(&value)
    }

    pub fn inputs(&self, ir: &Ir) -> Vec<Value> {
        match *self {
            Self::Store { value, .. } | Self::Copy { value, .. } | Self::Accumulate { value, .. } => vec![value],
            Self::StoreIf { value, condition, .. } => vec![value, condition],
            Self::Op { op, .. } => op.operands(ir).iter().copied().chain(op.captures(ir)).collect(),
            _ => Vec::new(),
        }
    }

    /// Its first access, and how many it has, in a statement whose accesses are all certain.
    fn accesses(&mut self) -> Option<(&mut usize, usize)> {
        match self {
            Self::Load { access, .. } | Self::Store { access, .. } | Self::Initialise { access, .. } => {
                Some((access, 1))
            }
            Self::Accumulate { access, .. } => Some((access, 2)),
            _ => None,
        }
    }
}

impl Statement {
    /// The part that computes `values` and, if it `writes`, all that the statement writes.
    pub fn slice(&self, ir: &Ir, values: &[Value], writes: bool) -> Self {
        let (mut wanted, mut actions, mut accesses) = (values.to_vec(), Vec::new(), Vec::new());
        for action in self.actions.iter().rev() {
            let is_write =
                matches!(action, Action::Store { .. } | Action::Initialise { .. } | Action::Accumulate { .. });
            if is_write && writes || wanted.iter().any(|&value| action.defines(value, ir)) {
                wanted.extend(action.inputs(ir));
                actions.insert(0, action.clone());
            }
        }
        for action in &mut actions {
            if let Action::Op { access, .. } = action {
                *access = accesses.len();
            } else if let Some((access, count)) = action.accesses() {
                let first = std::mem::replace(access, accesses.len());
                accesses.extend_from_slice(&self.accesses[first..first + count]);
            }
        }
        Self { actions, accesses, ..self.clone() }
    }

    pub fn defining(&self, value: Value, ir: &Ir) -> Option<Op> {
        let action = self.actions.iter().find(|action| action.defines(value, ir))?;
        if let Action::Op { op, .. } = action { Some(*op) } else { None }
    }
}
