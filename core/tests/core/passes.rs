//! Pipelines, options and analyses.

use crate::dialect::*;
use terrace_core::prelude::*;

struct Revision(u64);

impl Analysis for Revision {
    fn compute(op: Op, ir: &Ir) -> Revision {
        ir.report(Diagnostic::remark(op.loc(ir), "computed"));
        Revision(ir.revision())
    }
}

/// Asks for an analysis.
#[pass("ask", on = Func)]
pub struct Ask {
    /// Whether to erase the terminator afterwards.
    spoil: bool,
    #[option(default = [32])]
    tile_sizes: Vec<u32>,
    mark: Option<String>,
}

impl Run for Ask {
    fn run(&self, func: Func, cx: &mut PassCx) -> Result<()> {
        assert_eq!(cx.analysis::<Revision>().0, cx.revision());
        if let Some(mark) = &self.mark {
            func.set_attr(cx, mark, Attr::UNIT);
        }
        if self.spoil {
            let end = func.find_all::<End>(cx)[0];
            cx.rewriter().erase(end);
        }
        Ok(())
    }
}

fn pipeline(text: &str) -> Result<Pipeline> {
    Pipeline::parse(Registry::new().add(&DIALECT).add_pass::<Ask>(), text)
}

/// Returns how often the analysis was computed.
fn run(text: &str) -> Result<usize> {
    let (mut ir, root) = load("t.func @f { end }");
    pipeline(text)?.run(&mut ir, root, &mut ())?;
    Ok(ir.take_reported().len())
}

#[test]
fn an_analysis_is_kept_until_the_ir_changes() {
    assert_eq!(run("ask,t.func(ask),any(ask)"), Ok(1));
    assert_eq!(run("ask,ask{mark=x},ask,ask"), Ok(2));
    assert_eq!(run("t.repeat(ask)"), Ok(0));
}

#[test]
fn a_pass_that_leaves_invalid_ir_is_named() {
    assert_eq!(run("ask{spoil}").unwrap_err().notes.last().unwrap().1, "the pass 'ask' left invalid IR");
}

#[test]
fn a_pipeline_prints_as_it_reads() {
    let text = pipeline(" t.func( ask{tile-sizes={4, 8} mark='a b'} ), ask").unwrap().to_string();
    assert_eq!(text, "t.func(ask{spoil=false tile-sizes=4,8 mark='a b'}),ask{spoil=false tile-sizes=32 mark=}");
    assert_eq!(pipeline(&text).unwrap().to_string(), text);
}

#[test]
fn a_bad_pipeline_says_what_is_wrong() {
    let said = |text| {
        let error = pipeline(text).err().unwrap();
        error.notes.iter().fold(error.to_string(), |all, (_, note)| format!("{all}; {note}"))
    };
    assert_eq!(said("aks"), "unknown pass 'aks'; did you mean 'ask'?");
    assert_eq!(said("ask{tile-size=1}"), "the pass 'ask' has no option 'tile-size'; did you mean 'tile-sizes'?");
    assert_eq!(
        said("ask{spoil=2}"),
        "'2' is no value for 'spoil' of the pass 'ask': expected one of true, false, 1, 0"
    );
    assert_eq!(said("t.fun(ask)"), "unknown op 't.fun' in the pipeline; did you mean 't.func'?");
    assert_eq!(said("t.func(ask"), "unbalanced brackets in 't.func(ask'");
    assert_eq!(said(&("any(".repeat(40) + &")".repeat(40))), "pipelines nest at most 32 deep");
}
