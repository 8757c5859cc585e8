//! Names values and blocks as upstream does.
//!
//! A region's own values are named before those of the regions inside it, and sibling regions reuse names. In the
//! generic form every value has a number of its own.

use super::Printer;
use crate::{Block, Ir, Op, Region, Traits, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

const UNNAMED: u32 = 0;
const NUMBERED: u32 = 1;
const ARGUMENT: u32 = 2;
const SPELLED: u32 = 3;

#[derive(Default)]
pub(super) struct Names {
    /// For each value, in integers so that the table starts as untouched zero pages: a style from above; the number,
    /// or the position in `spellings`; and one more than its place in a group of results, if it is in one.
    values: Vec<[u32; 3]>,
    spellings: Vec<Rc<str>>,
    /// The positions of the blocks that are not entry blocks.
    blocks: FxHashMap<Block, usize>,
}

#[derive(Clone, Copy, Default)]
struct Counters {
    values: u32,
    arguments: u32,
    conflicts: u32,
    /// How many spellings the regions around this one have taken.
    taken: usize,
}

struct Namer<'a> {
    ir: &'a Ir,
    generic: bool,
    names: Names,
    next: Counters,
    /// The position of each spelling in `names.spellings`.
    known: FxHashMap<Rc<str>, u32>,
    taken: FxHashSet<u32>,
    taken_in_order: Vec<u32>,
}

impl Names {
    /// Names the values of `op`, and of what surrounds it as far as it can use them.
    pub fn assign(ir: &Ir, op: Op, generic: bool) -> Names {
        let mut around = std::iter::once(op).chain(op.ancestors(ir));
        let root = around.find(|op| op.has(ir, Traits::IsolatedFromAbove) || op.parent(ir).is_none()).unwrap_or(op);
        let names = Names { values: vec![[UNNAMED; 3]; ir.value_count()], ..Names::default() };
        let (next, known, taken, taken_in_order) = Default::default();
        let mut namer = Namer { ir, generic, names, next, known, taken, taken_in_order };
        namer.results(root);
        let mut pending: Vec<_> = root.regions(ir).iter().map(|&region| (region, namer.next)).collect();
        let mut inner = Vec::new();
        while let Some((region, outside)) = pending.pop() {
            if !generic {
                namer.next = outside;
                for spelling in namer.taken_in_order.drain(outside.taken..) {
                    namer.taken.remove(&spelling);
                }
            }
            namer.region(region, &mut inner);
            pending.extend(inner.drain(..).map(|region| (region, namer.next)));
        }
        namer.names
    }
}

fn take(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}

impl Namer<'_> {
    fn region(&mut self, region: Region, inner: &mut Vec<Region>) {
        let ir = self.ir;
        for (position, &block) in region.blocks(ir).iter().enumerate() {
            self.names.blocks.extend((position > 0).then_some((block, position)));
            for arg in block.args(ir) {
                self.names.values[arg.id()] = match position {
                    0 => [ARGUMENT, take(&mut self.next.arguments), 0],
                    _ => [NUMBERED, take(&mut self.next.values), 0],
                };
            }
            for op in block.ops(ir) {
                self.results(op);
                inner.extend(op.regions(ir));
            }
        }
    }

    /// Each result with a suggested name starts a group, as the first does.
    fn results(&mut self, op: Op) {
        let (results, suggest) = (op.results(self.ir), op.definition(self.ir).result_name.filter(|_| !self.generic));
        let mut leader = 0;
        for (index, result) in results.iter().enumerate() {
            self.names.values[result.id()] = match suggest.and_then(|suggest| suggest(op, self.ir, index)) {
                Some(wanted) => {
                    leader = index;
                    [SPELLED, self.spell(&wanted), 0]
                }
                None if index == 0 => [NUMBERED, take(&mut self.next.values), 0],
                None => {
                    let first = &mut self.names.values[results[leader].id()];
                    first[2] = 1;
                    [first[0], first[1], (index - leader) as u32 + 1]
                }
            };
        }
    }

    fn spell(&mut self, wanted: &str) -> u32 {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "$._-".contains(c);
        let prefix =
            if wanted.starts_with(|c: char| !c.is_ascii_digit()) && !is_argument_name(wanted) { "" } else { "_" };
        let mut name: String =
            prefix.chars().chain(wanted.chars().map(|c| if is_allowed(c) { c } else { '_' })).collect();
        let stem = name.len();
        loop {
            let spelling = self.known.get(name.as_str()).copied().unwrap_or_else(|| {
                let (text, position) = (Rc::<str>::from(name.as_str()), self.names.spellings.len() as u32);
                self.names.spellings.push(text.clone());
                *self.known.entry(text).or_insert(position)
            });
            if self.taken.insert(spelling) {
                self.taken_in_order.push(spelling);
                self.next.taken += 1;
                return spelling;
            }
            name.truncate(stem);
            name.extend(["_", itoa::Buffer::new().format(take(&mut self.next.conflicts))]);
        }
    }
}

fn is_argument_name(name: &str) -> bool {
    name.strip_prefix("arg").is_some_and(|number| number.parse::<u32>().is_ok())
}

impl Printer<'_> {
    /// Prints the name without any `#n`, and returns one more than the value's place in its group, or 0.
    fn stem(&mut self, value: Value) -> u32 {
        let [style, number, member] = self.names.values.get(value.id()).copied().unwrap_or_default();
        match style {
            UNNAMED => self.text("<<unknown value>>"),
            SPELLED => self.out.extend(["%", &self.names.spellings[number as usize]]),
            _ => {
                self.text(if style == ARGUMENT { "%arg" } else { "%" });
                self.integer(number.into());
            }
        }
        member
    }

    pub fn value(&mut self, value: Value) {
        if let Some(place) = self.stem(value).checked_sub(1) {
            self.text("#");
            self.integer(place.into());
        }
    }

    /// Prints values with commas between them.
    pub fn values(&mut self, values: &[Value]) {
        self.separated(values, |p, &value| p.value(value));
    }

    /// Prints `%a, %b:2 = `, if there are results.
    pub(super) fn result_names(&mut self, mut results: &[Value]) {
        while let [first, rest @ ..] = results {
            self.stem(*first);
            let members = rest.iter().take_while(|value| self.names.values[value.id()][2] > 1).count();
            if members > 0 {
                write!(self, ":{}", members + 1);
            }
            results = &rest[members..];
            self.text(if results.is_empty() { " = " } else { ", " });
        }
    }

    pub fn label(&mut self, block: Block) {
        self.text("^bb");
        self.integer(self.names.blocks.get(&block).map_or(0, |&position| position as i64));
    }
}
