//! An opt tool that knows the seq dialect.

fn main() -> std::process::ExitCode {
    let mut registry = terrace_core::Registry::new();
    terrace_base::register(&mut registry);
    terrace_transforms::register(&mut registry);
    registry.add(&terrace_affine::DIALECT).add(&terrace_example::DIALECT);
    registry.add_pass::<terrace_example::LowerSeq>();
    terrace_opt::run(&registry, "example-opt", std::env::args_os().skip(1))
}
