//! Reference pages, made from the declarations of ops and passes.

use crate::cli::summary;
use crate::{failure, write_output};
use std::path::Path;
use terrace_core::decl::{Arity, Syntax};
use terrace_core::prelude::*;

const NOTICE: &str = "<!-- Made from the declarations by `opt --write-reference`. Edit those, not this page. -->";

/// Writes a page for each dialect, one for the passes, and an index.
pub fn write_pages(ir: &Ir, folder: &Path) -> Result<()> {
    let registry = ir.registry();
    let mut dialects = registry.dialects().to_vec();
    dialects.sort_by_key(|dialect| dialect.name);
    let links = dialects.iter().map(|d| format!("- [{0}]({0}.md): {1}\n", d.name, summary(d.doc))).collect::<String>();
    let index = format!("# Reference\n\n- [Passes](passes.md)\n{links}");
    let pages = dialects.iter().map(|dialect| (dialect.name, dialect_page(ir, dialect)));
    std::fs::create_dir_all(folder)
        .map_err(|error| failure(format_args!("cannot make {}: {error}", folder.display())))?;
    for (name, text) in pages.chain([("passes", passes_page(registry)), ("README", index)]) {
        write_output(&folder.join(format!("{name}.md")), format!("{NOTICE}\n{text}").as_bytes())?;
    }
    Ok(())
}

fn section(title: &str, doc: &str) -> String {
    format!("\n## `{title}`\n\n{}\n", doc.trim())
}

fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let row = |cells: &Vec<String>| {
        format!("| {} |\n", cells.iter().map(|c| c.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
    };
    format!(
        "\n| {} |\n|{}\n{}",
        header.join(" | "),
        " --- |".repeat(header.len()),
        rows.iter().map(row).collect::<String>()
    )
}

fn dialect_page(ir: &Ir, dialect: &Dialect) -> String {
    let mut page = format!("# The `{}` dialect\n\n{}\n", dialect.name, dialect.doc.trim());
    page.extend(dialect.types.iter().map(|ty| section(&format!("!{}", ty.name), ty.doc)));
    page.extend(dialect.attrs.iter().map(|attr| section(&format!("#{}", attr.name), attr.doc)));
    for (def, name) in dialect.enums.iter().filter_map(|def| Some((def, def.name()?))) {
        page +=
            &section(&format!("#{name}"), &format!("{}\n\nCases: `{}`.", def.doc.trim(), def.keywords().join("`, `")));
    }
    let mut ops: Vec<_> = dialect.ops.iter().map(|def| def()).collect();
    ops.sort_by_key(|op| op.name);
    page.extend(ops.into_iter().map(|op| op_section(ir, op)));
    page
}

fn op_section(ir: &Ir, op: &OpDef) -> String {
    let mut text = section(op.name, op.doc);
    if let Syntax::Format(format, ..) = op.syntax {
        text += &format!("\n```\n{} {}\n```\n", op.name, format.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    let row = |name: &str, arity, role: &str, what: &str, doc: &str| {
        let kind = match arity {
            Arity::One => role.into(),
            Arity::Optional => format!("optional {role}"),
            Arity::Many => format!("{role}s"),
        };
        vec![format!("`{name}`"), kind, format!("{what}. {}", summary(doc)).trim_start_matches(". ").trim().into()]
    };
    let mut rows = Vec::new();
    for (field, group) in op.groups() {
        let effects = group.effects.iter().map(|effect| format!("; effect: {effect:?}").to_lowercase());
        let (role, what) = (if field.is_result() { "result" } else { "operand" }, effects.collect::<String>());
        rows.push(row(group.name, group.arity, role, &(group.expected.to_owned() + &what), group.doc));
    }
    for (_, prop) in op.props.iter().enumerate().filter(|(index, _)| Some(*index) != op.segments) {
        let default = prop.default.map(|make| format!("; by default `{}`", make(ir).show(ir))).unwrap_or_default();
        let arity = if prop.optional { Arity::Optional } else { Arity::One };
        rows.push(row(prop.name, arity, "property", &(prop.expected.to_owned() + &default), prop.doc));
    }
    for (role, parts) in [("region", op.regions), ("successor", op.successors)] {
        let arity = |variadic| if variadic { Arity::Many } else { Arity::One };
        rows.extend(parts.iter().map(|part| row(part.name, arity(part.variadic), role, "", part.doc)));
    }
    text += &table(&["Field", "Kind", "Holds"], rows);
    let promises = [op.traits.names(), op.interfaces.to_vec()].concat();
    if !promises.is_empty() {
        text += &format!("\nTraits and interfaces: {}.\n", promises.join(", "));
    }
    text
}

fn passes_page(registry: &Registry) -> String {
    let mut page = String::from("# Passes\n");
    for pass in registry.passes() {
        page += &section(pass.name, pass.doc);
        page.extend(pass.anchor.map(|anchor| format!("\nRuns on each `{}`.\n", anchor().name)));
        let options = pass.options.iter().zip((pass.create)().options());
        let rows = options.map(|(option, default)| vec![format!("`{}`", option.name), default, summary(option.doc)]);
        page += &table(&["Option", "Default", "Meaning"], rows.collect());
    }
    page
}
