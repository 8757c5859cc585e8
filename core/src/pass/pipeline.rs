//! Lists of passes, in upstream's syntax: `builtin.module(func.func(cse,tile{sizes=4,8}),inline)`.

use super::{Analyses, Pass, PassCx};
use crate::{Diagnostic, Ir, Loc, Op, Registry, Result, verify};
use std::fmt;

/// Watches a pipeline run. `ops` are all the ops that the pass runs on.
pub trait Observer {
    fn before(&mut self, _pass: &dyn Pass, _ir: &Ir, _ops: &[Op]) {}

    fn after(&mut self, _pass: &dyn Pass, _ir: &Ir, _ops: &[Op]) {}

    /// Whether the IR is verified after each pass that changed it.
    fn verifies(&self) -> bool {
        true
    }
}

impl Observer for () {}

enum Step {
    Pass(Box<dyn Pass>),
    /// Runs on the ops of this name, or on all with regions for `any`, directly inside the present ones.
    Nested(String, Pipeline),
}

/// Passes to run on an op. A pass that is declared `on` another op runs on the outermost ones inside it.
#[derive(Default)]
pub struct Pipeline {
    steps: Vec<Step>,
}

const MAX_NESTING: usize = 32;

fn error(message: impl fmt::Display) -> Diagnostic {
    Diagnostic::error(Loc::UNKNOWN, message)
}

/// Splits `text` at each separator that is outside brackets and quotes.
fn split_outside(text: &str, is_separator: impl Fn(char) -> bool) -> Result<Vec<&str>> {
    let (mut open, mut balanced) = (Vec::new(), true);
    let splits = |c: char| {
        match (open.last(), c) {
            (Some(&close), _) if close == c => drop(open.pop()),
            (Some('"' | '\''), _) => {}
            (_, '"' | '\'') => open.push(c),
            (_, '(') => open.push(')'),
            (_, '{') => open.push('}'),
            (_, ')' | '}') => balanced = false,
            (top, _) => return top.is_none() && is_separator(c),
        }
        false
    };
    let parts = text.split(splits).map(str::trim).filter(|part| !part.is_empty()).collect();
    if balanced && open.is_empty() { Ok(parts) } else { Err(error(format_args!("unbalanced brackets in '{text}'"))) }
}

fn unquote(text: &str) -> &str {
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    [('"', '"'), ('\'', '\''), ('{', '}')].into_iter().find_map(inside).unwrap_or(text)
}

impl Pipeline {
    pub fn new() -> Pipeline {
        Pipeline::default()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn add(&mut self, pass: impl Pass + 'static) -> &mut Self {
        self.steps.push(Step::Pass(Box::new(pass)));
        self
    }

    /// Adds the registered pass `name`, with `options` such as `sizes=4,8 unroll`.
    pub fn add_named(&mut self, registry: &Registry, name: &str, options: &str) -> Result<&mut Self> {
        let names = registry.passes().iter().map(|pass| pass.name);
        let unknown = || error(format_args!("unknown pass '{name}'")).suggest(name, names);
        let mut pass = (registry.pass(name).ok_or_else(unknown)?.create)();
        for option in split_outside(options, char::is_whitespace)? {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            pass.set_option(key, unquote(value))?;
        }
        self.steps.push(Step::Pass(pass));
        Ok(self)
    }

    /// Adds passes that run on each op called `anchor` directly inside the present one.
    pub fn nest(&mut self, anchor: &str, passes: Pipeline) -> &mut Self {
        self.steps.push(Step::Nested(anchor.into(), passes));
        self
    }

    /// Reads a list such as `cse,func.func(canonicalize)`.
    pub fn parse(registry: &Registry, text: &str) -> Result<Pipeline> {
        Pipeline::parse_nested(registry, text, 0)
    }

    /// Reads `anchor(list)`, and returns both.
    pub fn parse_anchored(registry: &Registry, text: &str) -> Result<(String, Pipeline)> {
        match <[Step; 1]>::try_from(Pipeline::parse(registry, text)?.steps) {
            Ok([Step::Nested(anchor, passes)]) => Ok((anchor, passes)),
            _ => Err(error(format_args!("a pipeline starts with the op that it runs on, as in 'any({text})'"))),
        }
    }

    fn parse_nested(registry: &Registry, text: &str, depth: usize) -> Result<Pipeline> {
        if depth > MAX_NESTING {
            return Err(error(format_args!("pipelines nest at most {MAX_NESTING} deep")));
        }
        let mut pipeline = Pipeline::new();
        for step in split_outside(text, |c| c == ',')? {
            let (name, group) = step.split_at(step.find(['(', '{']).unwrap_or(step.len()));
            let name = name.trim();
            if let Some(list) = group.strip_prefix('(').and_then(|group| group.strip_suffix(')')) {
                if name != "any" && registry.op(name).is_none() {
                    let unknown = error(format_args!("unknown op '{name}' in the pipeline"));
                    return Err(unknown.suggest(name, registry.ops().map(|op| op.name)));
                }
                pipeline.nest(name, Pipeline::parse_nested(registry, list, depth + 1)?);
            } else {
                pipeline.add_named(registry, name, unquote(group))?;
            }
        }
        Ok(pipeline)
    }

    /// Runs the passes on `root`, which must be valid.
    pub fn run(&self, ir: &mut Ir, root: Op, observer: &mut dyn Observer) -> Result<()> {
        Runner { ir, root, observer, analyses: Analyses::default() }.pipeline(self, &[root])
    }
}

/// Each pass runs on all of its ops before the next starts, so that one verification covers them all.
struct Runner<'a> {
    ir: &'a mut Ir,
    root: Op,
    observer: &'a mut dyn Observer,
    analyses: Analyses,
}

impl Runner<'_> {
    fn pipeline(&mut self, pipeline: &Pipeline, ops: &[Op]) -> Result<()> {
        for step in &pipeline.steps {
            match step {
                Step::Pass(pass) => self.pass(&**pass, ops)?,
                Step::Nested(anchor, passes) => {
                    let ir = &*self.ir;
                    let children = ops.iter().flat_map(|op| op.blocks(ir)).flat_map(|block| block.ops(ir));
                    let matches = |op: &Op| op.name(ir) == anchor || anchor == "any" && !op.regions(ir).is_empty();
                    self.pipeline(passes, &children.filter(matches).collect::<Vec<_>>())?;
                }
            }
        }
        Ok(())
    }

    fn targets(&self, pass: &dyn Pass, ops: &[Op]) -> Vec<Op> {
        let Some(anchor) = pass.definition().anchor else { return ops.to_vec() };
        let mut targets = Vec::new();
        for mut walk in ops.iter().map(|op| op.walk(self.ir)) {
            while let Some(op) = walk.next() {
                if op.definition(self.ir) == anchor() {
                    targets.push(op);
                    walk.skip_regions();
                }
            }
        }
        targets
    }

    fn pass(&mut self, pass: &dyn Pass, ops: &[Op]) -> Result<()> {
        let (name, ops, revision) = (pass.definition().name, self.targets(pass, ops), self.ir.revision());
        self.observer.before(pass, self.ir, &ops);
        for &op in &ops {
            let result = pass.run_on(op, &mut PassCx { ir: self.ir, op, analyses: &mut self.analyses });
            result.map_err(|error| error.note(Loc::UNKNOWN, format_args!("the pass '{name}' failed")))?;
        }
        if self.ir.revision() != revision && self.observer.verifies() {
            let blame = |error: Diagnostic| error.note(Loc::UNKNOWN, format_args!("the pass '{name}' left invalid IR"));
            verify(self.ir, self.root).map_err(blame)?;
        }
        self.observer.after(pass, self.ir, &ops);
        Ok(())
    }
}

impl fmt::Display for dyn Pass + '_ {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let def = self.definition();
        let quote = |value: String| if value.contains(char::is_whitespace) { format!("'{value}'") } else { value };
        let options = def.options.iter().zip(self.options());
        let options: Vec<_> = options.map(|(option, value)| format!("{}={}", option.name, quote(value))).collect();
        if options.is_empty() { f.write_str(def.name) } else { write!(f, "{}{{{}}}", def.name, options.join(" ")) }
    }
}

/// Shows the text that [`Pipeline::parse`] reads.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let steps = self.steps.iter().map(|step| match step {
            Step::Pass(pass) => pass.to_string(),
            Step::Nested(anchor, passes) => format!("{anchor}({passes})"),
        });
        f.write_str(&steps.collect::<Vec<_>>().join(","))
    }
}
