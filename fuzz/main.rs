//! Any text gets a diagnostic that renders, or is valid IR, which reads back and stays valid through the passes.
#![no_main]

mod mutate;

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

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let rng = &mut fastrand::Rng::with_seed(seed.into());
    if rng.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let mutated = mutate::mutate(&String::from_utf8_lossy(&data[..size]), rng);
    let size = mutated.len().min(max_size);
    data[..size].copy_from_slice(&mutated.as_bytes()[..size]);
    size
});
