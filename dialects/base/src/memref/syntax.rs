//! The parts of the memref dialect's syntax that formats cannot express.

use super::Global;
use terrace_core::prelude::*;

/// `custom<PREFETCH_HINTS>($is_write, $locality, $is_data)` is `read, locality<3>, data`.
pub const PREFETCH_HINTS: Directive = Directive {
    parse: |p, fields| {
        parse_choice(p, fields[0], ACCESSES)?;
        p.expect(",")?;
        p.expect("locality")?;
        p.enclosed("<", ">", |p| p.field(fields[1]))?;
        p.expect(",")?;
        parse_choice(p, fields[2], CACHES)
    },
    print: |p, op, fields| {
        let choice =
            |p: &Printer, field, words: [&'static str; 2]| words[usize::from(op.prop(p, field) == Some(Attr::TRUE))];
        p.text(choice(p, fields[0], ACCESSES));
        p.text(", locality<");
        p.field(op, fields[1]);
        p.text(">, ");
        p.text(choice(p, fields[2], CACHES));
    },
};

const ACCESSES: [&str; 2] = ["read", "write"];
const CACHES: [&str; 2] = ["instr", "data"];

fn parse_choice(p: &mut Parser, field: Field, [no, yes]: [&str; 2]) -> Result<()> {
    if !p.at(no) && !p.at(yes) {
        return Err(p.expected(format_args!("'{no}' or '{yes}'")));
    }
    p.set_prop(field, Attr::bool(p.at(yes)));
    p.advance();
    Ok(())
}

/// The type of a global, and any `= uninitialized` or `= dense<...>`, whose type follows from it.
pub(super) const GLOBAL_CONTENTS: Directive = Directive {
    parse: |p, _| {
        let (start, ty) = (p.position(), p.ty()?);
        let memref = ty.as_memref(p).filter(|memref| memref.dynamic_dims() == 0);
        let memref = memref.ok_or_else(|| p.error_at(start, "expected a memref with a static shape"))?;
        let tensor = Type::tensor(p, &memref.shape, memref.element);
        p.set_prop(Global::MEMREF_TYPE, Attr::of_type(p, ty));
        if p.eat("=") {
            let value = if p.eat("uninitialized") { Attr::UNIT } else { p.untyped_elements(tensor)? };
            p.set_prop(Global::INITIAL_VALUE, value);
        }
        Ok(())
    },
    print: |p, op, _| {
        p.field(op, Global::MEMREF_TYPE);
        match op.prop(p, Global::INITIAL_VALUE) {
            None => {}
            Some(Attr::UNIT) => p.text(" = uninitialized"),
            Some(value) => p.delimited(" = ", "", [value], Printer::attr_without_type),
        }
    },
};

/// One list of types, for the operands and for the results.
pub(super) const SAME_TYPES: Directive = Directive {
    parse: |p, fields| p.types().map(|types| fields.iter().for_each(|&field| p.add_types(field, types.clone()))),
    print: |p, op, _| p.types_of(op.results(p.ir())),
};

/// A map without `affine_map<` and `>` around it.
pub(super) const BARE_MAP: Directive = Directive {
    parse: |p, fields| p.bare_map().map(|map| p.set_prop(fields[0], map.attr())),
    print: |p, op, fields| {
        let text = op.prop(p, fields[0]).map(|map| map.show(p)).unwrap_or_default();
        p.text(text.trim_start_matches("affine_map<").trim_end_matches('>'));
    },
};
