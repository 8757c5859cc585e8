//! The loop over ops and blocks. It keeps its own stack, so deep nesting does not recurse.

use super::names::Scope;
use super::ops::Head;
use super::{Argument, Brace, Parser};
use crate::text::{Kind, MAX_REGION_DEPTH};
use crate::{Block, Point, Result, Traits};
use std::rc::Rc;

/// An op whose regions are being read.
struct Frame<'a> {
    head: Head,
    regions: Vec<Option<(Brace, Vec<Argument>)>>,
    /// The position of the open region among the op's regions.
    index: usize,
    scope: Option<Scope<'a>>,
    /// Where the text goes on after the op.
    resume: usize,
}

impl<'a> Parser<'a> {
    /// Reads an op with all that is inside it, and appends it to `block`.
    pub(super) fn whole_op(&mut self, block: Block) -> Result<()> {
        self.forget_tokens(&[]);
        let mut stack = Vec::from_iter(self.begin_op(block)?);
        loop {
            let depth = stack.len();
            let Some(frame) = stack.last_mut() else { return Ok(()) };
            if frame.scope.is_none() {
                if !self.enter_next_region(frame, depth)? {
                    self.position = frame.resume;
                    self.name_results(&frame.head)?;
                    stack.pop();
                }
                continue;
            }
            let region = frame.head.op.region(self, frame.index);
            match (self.peek(), region.blocks(self).last().copied()) {
                (Kind::RBrace, _) => self.leave_region(frame)?,
                (Kind::Label, _) => {
                    let block = self.block_header()?;
                    region.insert_block(self.ir, region.blocks(self.ir).len(), block);
                }
                (_, Some(block)) => {
                    self.forget_tokens(&stack);
                    stack.extend(self.begin_op(block)?);
                }
                (_, None) => drop(region.add_block(self.ir, &[])),
            }
        }
    }

    /// Between ops, frees the tokens that have been read, unless an open op has names among them still to define.
    fn forget_tokens(&mut self, stack: &[Frame]) {
        let looks_back = |frame: &Frame| frame.head.names_results() || frame.regions.iter().any(Option::is_some);
        if self.tokens.is_worth_forgetting(self.position)
            && !stack.iter().any(looks_back)
            && let Some(tokens) = Rc::get_mut(&mut self.tokens)
        {
            tokens.forget_before(self.position);
        }
    }

    /// Reads an op, and returns a frame if it has regions to read.
    fn begin_op(&mut self, block: Block) -> Result<Option<Frame<'a>>> {
        let head = self.op_head()?;
        self.ir.move_op(head.op, Point::End(block));
        if self.record.regions.is_empty() {
            return self.name_results(&head).map(|()| None);
        }
        let regions = std::mem::take(&mut self.record.regions);
        Ok(Some(Frame { head, regions, index: 0, scope: None, resume: self.position }))
    }

    fn enter_next_region(&mut self, frame: &mut Frame<'a>, depth: usize) -> Result<bool> {
        let mut given = frame.regions.iter_mut().enumerate().skip(frame.index);
        let Some((index, (Brace(brace), args))) = given.find_map(|(index, region)| Some((index, region.take()?)))
        else {
            return Ok(false);
        };
        if depth > MAX_REGION_DEPTH {
            return Err(self.error_at(brace, format_args!("regions nest more than {MAX_REGION_DEPTH} deep")));
        }
        let op = frame.head.op;
        (frame.index, self.position) = (index, brace + 1);
        frame.scope = Some(self.open_scope(op.definition(self).default_dialect));
        if !args.is_empty() {
            if self.peek() == Kind::Label {
                return Err(self.error("the op names the arguments of this block, so it can have no label"));
            }
            let entry = op.region(self, index).add_block(self.ir, &[]);
            args.into_iter().try_for_each(|arg| self.define_argument(entry, arg))?;
        }
        Ok(true)
    }

    fn block_header(&mut self) -> Result<Block> {
        let label = self.label()?;
        let block = self.define_block(label)?;
        if self.at("(") {
            self.delimited("(", ")", |p| p.argument().and_then(|arg| p.define_argument(block, arg)))?;
        }
        self.expect(":").map(|()| block)
    }

    /// Adds the block and the terminator that a custom form may leave out, and ends the region's scope.
    fn leave_region(&mut self, frame: &mut Frame<'a>) -> Result<()> {
        let op = frame.head.op;
        let (def, region) = (op.definition(self), op.region(self, frame.index));
        if frame.head.is_custom && (def.terminator.is_some() || def.traits.contains(Traits::NoTerminator)) {
            let block = region.blocks(self).last().copied().unwrap_or_else(|| region.add_block(self.ir, &[]));
            if let Some(terminator) = def.terminator.filter(|_| block.terminator(self).is_none()) {
                let terminator = self.implicit_op(terminator(), op.loc(self))?;
                self.ir.move_op(terminator, Point::End(block));
            }
        }
        let is_isolated = def.traits.contains(Traits::IsolatedFromAbove);
        frame.scope.take().map_or(Ok(()), |scope| self.close_scope(scope, is_isolated))
    }
}
