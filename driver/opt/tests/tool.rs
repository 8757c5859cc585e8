//! What the tool shows, and what it does when a pass fails.

use std::process::ExitCode;
use terrace_core::prelude::*;

dialect! { name: "demo", doc: "For tests.", ops: [Unit, Negate] }

/// Holds a file.
#[op("demo.unit", traits(TopLevel, NoTerminator), format = "attr-dict-with-keyword $body")]
pub struct Unit {
    body: Region,
}

/// Flips a sign.
#[op("demo.negate", traits(Pure), format = "$input attr-dict `:` type($input)")]
pub struct Negate<T: AnyFloat> {
    /// Any number.
    input: Operand<T>,
    output: Def<T>,
    #[default = 1]
    times: Prop<I64Attr>,
}

/// Gives up.
#[pass("fail")]
pub struct Fail {
    /// How to fail.
    #[option(default = "never")]
    how: String,
}

impl Run for Fail {
    fn run(&self, op: Op, cx: &mut PassCx) -> Result<()> {
        assert_ne!(self.how, "panic");
        if self.how == "with an error" { Err(op.error(cx, "is refused")) } else { Ok(()) }
    }
}

fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.add(&DIALECT).add_pass::<Fail>().advise("linalg", "lower it first");
    registry
}

#[test]
fn diagnostics() {
    let inputs = [
        "demo.unit {\n  demo.negtae\n}",
        "linalg.matmul",
        "demo.unit {\n^entry(%größe: f32):\n}",
        "demo.unit {\n^entry(%x: f32):\n\t%y = demo.negate %x : f64\n}",
        "demo.unit {\n^entry(%x: i32):\n  %y = demo.negate %x : i32 loc(\"kernel.c\":7:3)\n}",
        "demo.unit {\n^entry(%x: memref<4xf32):\n}",
        &format!("{}oops", " ".repeat(2000)),
    ];
    let rendered = inputs.map(|text| {
        let ir = &mut Ir::new(&registry());
        ir.load("input.mlir", text, ParseOptions::default()).unwrap_err().render(ir, false)
    });
    insta::assert_snapshot!(rendered.concat());
}

#[test]
fn help() {
    insta::assert_snapshot!(terrace_opt::command(&registry(), "demo-opt").render_help());
}

#[test]
fn a_failed_pass_leaves_a_reproducer_that_fails_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let opt = |args: &[&str]| terrace_opt::run(&registry(), "demo-opt", args.iter().map(Into::into));
    let (input, output) = (&path("input"), &path("output"));
    std::fs::write(input, "demo.unit {}").unwrap();
    for (how, expected) in
        [("never", ExitCode::SUCCESS), ("'with an error'", ExitCode::FAILURE), ("panic", ExitCode::FAILURE)]
    {
        let [first, second] = ["first", "second"].map(|name| path(&format!("{name} {how}")));
        let flag = "--mlir-pass-pipeline-crash-reproducer";
        assert_eq!(opt(&[input, &format!("--fail=how={how}"), flag, &first, "-o", output]), expected);
        let Ok(reproducer) = std::fs::read_to_string(&first) else {
            assert_eq!(expected, ExitCode::SUCCESS);
            continue;
        };
        assert!(reproducer.contains(&format!("pipeline: \"demo.unit(fail{{how={how}}})\"")), "{reproducer}");
        assert_eq!(opt(&[&first, "--run-reproducer", flag, &second]), ExitCode::FAILURE);
        assert_eq!(std::fs::read_to_string(&second).unwrap(), reproducer);
    }
}
