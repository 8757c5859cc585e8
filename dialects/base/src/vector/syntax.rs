//! The clauses of `vector.print`, and `vector.shuffle`, whose result type is not written.

use super::{Print, Punctuation, Shuffle, shuffled_type};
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

pub(super) fn parse_shuffle(p: &mut Parser) -> Result<()> {
    let first = p.operand()?;
    p.expect(",")?;
    let second = p.operand()?;
    let mask = p.delimited("[", "]", Parser::integer)?;
    p.attr_dict()?;
    p.expect(":")?;
    let types = p.types()?;
    let is_vector = types.iter().all(|ty| ty.is_vector(p));
    let (&[first_type, second_type], true) = (&types[..], is_vector && !mask.is_empty()) else {
        return Err(p.error("a shuffle needs two vector types, and at least one position"));
    };
    for (field, operand, ty) in [(Shuffle::V1, first, first_type), (Shuffle::V2, second, second_type)] {
        p.add_operands(field, [operand]);
        p.add_types(field, [ty]);
    }
    p.set_prop(Shuffle::MASK, Attr::dense_array(p, Type::I64, &mask));
    p.add_types(Shuffle::RESULT, [shuffled_type(first_type, mask.len(), p)]);
    Ok(())
}

pub(super) fn print_shuffle(op: Shuffle, p: &mut Printer) {
    let sources = op.operands(p.ir());
    p.text(" ");
    p.values(sources);
    p.delimited(" [", "]", op.mask(p.ir()), |p, pick| write!(p, "{pick}"));
    p.attr_dict(op, &[Shuffle::MASK]);
    p.text(" : ");
    p.types_of(sources);
}
