//! The clauses of `vector.print`.

use super::{Print, Punctuation};
use terrace_core::prelude::*;

const CLAUSES: [(&str, Field); 2] = [("str", Print::STRING), ("punctuation", Print::PUNCTUATION)];

/// `str "text"` and `punctuation <comma>`, each optional, in any order.
pub(super) const PRINT_CLAUSES: Directive = Directive {
    parse: |p, _| {
        while let Some((_, field)) =
            CLAUSES.into_iter().find(|&(word, field)| p.recorded_prop(field).is_none() && p.eat(word))
        {
            (p.op_def().props[field.index()].parse)(p).map(|attr| p.set_prop(field, attr))?;
        }
        Ok(())
    },
    print: |p, op, _| {
        for (word, field) in CLAUSES {
            if op.prop(p, field).is_some_and(|attr| attr != Punctuation::NewLine.attr(p)) {
                write!(p, " {word} ");
                p.field(op, field);
            }
        }
    },
};
