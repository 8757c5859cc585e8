//! Any text gets a diagnostic that renders, or is valid IR, which reads back and stays valid through the passes.
#![no_main]

use std::sync::LazyLock;
use terrace_core::prelude::*;
use terrace_core::text::print;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::new();
    terrace_base::register(&mut registry);
    terrace_transforms::register(&mut registry);
    registry.add(&terrace_affine::DIALECT).add(&terrace_gpu::DIALECT);
    registry
});

const PARSING: ParseOptions = ParseOptions { allow_unregistered: true };

fn check(text: &str) {
    let ir = &mut Ir::new(&REGISTRY);
    let root = match ir.load("input", text, PARSING) {
        Ok(root) => root,
        Err(error) => return assert!(error.render(ir, false).contains("input:"), "no location: {error}"),
    };
    for generic in [false, true] {
        let printed = print(ir, root, PrintOptions { generic, debug_info: generic });
        if let Err(error) = ir.load("printed", printed, PARSING) {
            panic!("does not read back: {}", error.render(ir, false));
        }
    }
    let passes = Pipeline::parse(&REGISTRY, "canonicalize,cse").expect("the passes are registered");
    if let Err(error) = passes.run(ir, root, &mut ()) {
        panic!("{}", error.render(ir, false));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&String::from_utf8_lossy(bytes)));
