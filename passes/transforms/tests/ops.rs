//! Checks that go over every op, on the files with which lit compares terrace's syntax to MLIR's.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use terrace_core::prelude::*;
use terrace_core::text::{ParseOptions, print};

fn registry() -> Registry {
    let mut registry = Registry::new();
    terrace_base::register(&mut registry);
    terrace_transforms::register(&mut registry);
    registry.add(&terrace_affine::DIALECT).add(&terrace_gpu::DIALECT).add(&terrace_omp::DIALECT);
    registry
}

/// Each file, with the op at its top.
fn samples(registry: &Registry) -> Vec<(Ir, Op)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../lit-tests/dialects/syntax");
    let load = |text| {
        let mut ir = Ir::new(registry);
        let root = ir.load("sample", text, ParseOptions::default()).unwrap();
        (ir, root)
    };
    fs::read_dir(folder).unwrap().map(|entry| load(fs::read_to_string(entry.unwrap().path()).unwrap())).collect()
}

#[test]
fn every_op_is_compared_with_upstream() {
    let registry = registry();
    let mut missing: BTreeSet<_> = registry.ops().map(|def| def.name).collect();
    for (ir, root) in samples(&registry) {
        root.walk(&ir).for_each(|op| _ = missing.remove(op.name(&ir)));
    }
    assert!(missing.is_empty(), "lit-tests/dialects/syntax has no use of {missing:?}");
}

type Damage = Box<dyn Fn(&mut Ir, Op)>;

/// Changes to an op, each of which the generic form can spell.
fn damages(ir: &Ir, op: Op) -> Vec<Damage> {
    let mut damages: Vec<Damage> = Vec::new();
    let shaped = [
        Type::memref(ir, &[], Type::I8),
        Type::memref(ir, &[DYNAMIC; 3], Type::F32),
        Type::vector(ir, &[3], Type::F32),
    ];
    for ty in shaped.into_iter().chain([Type::INDEX, Type::int(ir, 0), Type::int(ir, 65), Type::NONE]) {
        for index in 0..op.operands(ir).len() + op.results(ir).len() {
            damages.push(Box::new(move |ir, op| [op.operands(ir), op.results(ir)].concat()[index].set_type(ir, ty)));
        }
    }
    for index in 0..op.operands(ir).len() {
        for copies in [0, 2] {
            damages.push(Box::new(move |ir, op| {
                let old = op.operands(ir);
                let new = [&old[..index], &vec![old[index]; copies], &old[index + 1..]].concat();
                op.set_operands(ir, &new);
            }));
        }
    }
    for (index, attr) in op.props(ir).iter().enumerate() {
        for odd in attr.map(|attr| odd_variants(ir, attr)).into_iter().flatten().map(Some).chain([None]) {
            damages.push(Box::new(move |ir, op| op.set_prop(ir, Field::Prop(index), odd)));
        }
    }
    for index in (0..op.regions(ir).len()).filter(|&index| !op.region(ir, index).is_empty(ir)) {
        damages.push(Box::new(move |ir, op| op.region(ir, index).retain_blocks(ir, |_| false)));
        damages.push(Box::new(move |ir, op| _ = op.region(ir, index).block(ir).add_arg(ir, Type::INDEX, Loc::UNKNOWN)));
    }
    damages
}

/// Attributes of the same kind as `attr`, with extreme contents.
fn odd_variants(ir: &Ir, attr: Attr) -> Vec<Attr> {
    let extremes = |ty| [0, -1, i64::MAX, i64::MIN].map(|value| wrap_int(ir, value, ty));
    match attr.kind(ir) {
        &AttrKind::Int(_, ty) => extremes(ty).map(|value| Attr::int(ir, value, ty)).into(),
        AttrKind::DenseArray(ty, values) => {
            let filled = extremes(*ty).map(|value| vec![value; values.len()]);
            filled.into_iter().chain([vec![], values.repeat(2)]).map(|odd| Attr::dense_array(ir, *ty, &odd)).collect()
        }
        AttrKind::Array(items) => vec![Attr::array(ir, &[]), Attr::array(ir, &items.repeat(2))],
        AttrKind::AffineMap { .. } => [0, 5].map(|dims| AffineMap::identity(ir, dims).attr()).into(),
        _ => vec![Attr::UNIT, Attr::of_type(ir, Type::function(ir, &[Type::I8; 20], &[]))],
    }
}

/// No verifier panics on a damaged op. What they all accept can be printed, read back and transformed.
#[test]
fn damaged_ops_are_rejected_or_harmless() {
    let registry = registry();
    let passes = Pipeline::parse(&registry, "inline,canonicalize,cse,loop-invariant-code-motion,dce").unwrap();
    let (mut accepted, mut rejected) = (0, 0);
    for (mut ir, sample) in samples(&registry) {
        let ir = &mut ir;
        for (position, op) in sample.walk(ir).enumerate().collect::<Vec<_>>() {
            for damage in damages(ir, op) {
                let root = ir.clone_detached(sample, &mut Mapping::new());
                let copy = root.walk(ir).nth(position).unwrap();
                damage(ir, copy);
                if verify(ir, root).is_err() {
                    rejected += 1;
                    continue;
                }
                accepted += 1;
                let text = print(ir, root, PrintOptions::default());
                let reread = Ir::new(&registry).load("damaged", text, ParseOptions::default());
                reread
                    .and_then(|_| passes.run(ir, root, &mut ()))
                    .unwrap_or_else(|error| panic!("{}: {error}", op.name(ir)));
            }
        }
    }
    assert!(accepted > 0 && rejected > accepted);
}
