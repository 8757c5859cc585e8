//! OpenMP's device data environment: copies with counts of references.

use crate::spans::{common, covers};
use crate::{Access, Device, Direction, Environment, Place, Span};

/// A map's type and modifiers.
#[derive(Clone, Copy)]
pub struct Mode {
    pub to: bool,
    pub from: bool,
    pub always: bool,
    pub delete: bool,
    /// It is an error if the data is not there.
    pub present: bool,
    /// If a part of the data is there, that part is meant.
    pub implicit: bool,
    /// Promises that the matching exit comes before the host touches the data, and copies back whatever changes. A
    /// kept copy can then serve.
    pub transient: bool,
    /// A transfer is only issued.
    pub is_async: bool,
}

impl Mode {
    /// Each field has a bit, from the lowest, as in `#offload.mode`.
    pub fn from_bits(bits: u32) -> Mode {
        let [to, from, always, delete, present, implicit, transient, is_async] =
            std::array::from_fn(|bit| bits >> bit & 1 == 1);
        Mode { to, from, always, delete, present, implicit, transient, is_async }
    }
}

#[derive(Clone, Copy)]
pub enum Step {
    Enter,
    Exit,
    Update,
}

pub struct Present<Buffer> {
    buffer: Buffer,
    span: Span,
    references: u64,
    is_borrowed: bool,
}

const NOT_PRESENT: &str = "a map with the modifier 'present' names data that is not on the device";

impl<D: Device> Environment<'_, D> {
    /// The last copy that overlaps `span`.
    pub(crate) fn overlapping(&self, span: &Span) -> Option<&Present<D::Buffer>> {
        let (_, last) = self.table.present.range(..span.end).next_back()?;
        (last.span.end > span.start).then_some(last)
    }

    /// The key of the copy that a map names.
    fn find(&self, place: &Place, mode: Mode) -> Result<Option<u64>, D::Error> {
        match self.overlapping(&place.span) {
            Some(present) if mode.implicit || covers(&present.span, &place.span) => Ok(Some(present.span.start)),
            Some(_) => Err(D::error("a map names data of which only a part is on the device")),
            None if mode.present => Err(D::error(NOT_PRESENT)),
            None => Ok(None),
        }
    }

    /// `view` is not empty.
    pub fn step(&mut self, step: Step, view: &D::View, mode: Mode) -> Result<(), D::Error> {
        match step {
            Step::Enter => self.enter(view, mode),
            Step::Exit => self.exit(view, mode),
            Step::Update => self.update(view, mode),
        }?;
        if mode.is_async { Ok(()) } else { self.wait(view, Access::Write) }
    }

    /// Counts a reference to the copy of `view`, and makes one if there is none.
    fn enter(&mut self, view: &D::View, mode: Mode) -> Result<(), D::Error> {
        let place = self.device.place(view)?;
        if let Some(key) = self.find(&place, mode)? {
            self.table.present.entry(key).and_modify(|present| present.references += 1);
            return if mode.always && mode.to { self.transfer(key, view, place, Direction::ToDevice) } else { Ok(()) };
        }
        let borrowed = if mode.transient { self.borrow(view, mode.to)? } else { None };
        let (is_borrowed, span) = (borrowed.is_some(), place.span.clone());
        let buffer = borrowed.map_or_else(|| self.allocate(view, &span), Ok)?;
        self.table.present.insert(span.start, Present { buffer, span: span.clone(), references: 1, is_borrowed });
        if mode.to && !is_borrowed { self.transfer(span.start, view, place, Direction::ToDevice) } else { Ok(()) }
    }

    /// Drops a reference to the copy of `view`, and ends the copy if that was the last.
    fn exit(&mut self, view: &D::View, mode: Mode) -> Result<(), D::Error> {
        let place = self.device.place(view)?;
        let Some(key) = self.find(&place, mode)? else { return Ok(()) };
        if !mode.delete && self.table.present[&key].references > 1 {
            self.table.present.entry(key).and_modify(|present| present.references -= 1);
            return if mode.always && mode.from { self.transfer(key, view, place, Direction::ToHost) } else { Ok(()) };
        }
        let Present { span, is_borrowed, .. } = &self.table.present[&key];
        let (span, is_borrowed) = (span.clone(), *is_borrowed);
        let place = Place { span: common(&place.span, &span), ..place };
        let stays = mode.from && self.can_keep(&Place { span: span.clone(), ..place.clone() });
        if mode.from && !stays && !is_borrowed {
            self.transfer(key, view, place.clone(), Direction::ToHost)?;
        }
        self.settle(&span)?;
        match self.table.present.remove(&key) {
            Some(_) if is_borrowed => self.take_back(&place.span, mode.from),
            Some(present) if stays => self.adopt(present.buffer, span, &place)?,
            Some(present) => self.device.free(present.buffer)?,
            None => {}
        }
        Ok(())
    }

    /// Copies `view` to or from its copy, if it has one.
    fn update(&mut self, view: &D::View, mode: Mode) -> Result<(), D::Error> {
        let (place, direction) =
            (self.device.place(view)?, if mode.to { Direction::ToDevice } else { Direction::ToHost });
        self.find(&place, mode)?.map_or(Ok(()), |key| self.transfer(key, view, place, direction))
    }

    /// The copy that holds some of the first of `views` that has one, ready for kernels.
    pub fn lookup(&mut self, views: &[D::View]) -> Result<Option<D::Buffer>, D::Error> {
        let places = views.iter().map(|view| self.device.place(view)).collect::<Result<Vec<_>, _>>()?;
        let found =
            places.iter().filter(|place| !place.span.is_empty()).find_map(|place| self.overlapping(&place.span));
        let Some(Present { buffer, span, .. }) = found else { return Ok(None) };
        let (buffer, span) = (buffer.clone(), span.clone());
        self.settle(&span).map(|()| Some(buffer))
    }

    fn transfer(&mut self, key: u64, view: &D::View, place: Place, direction: Direction) -> Result<(), D::Error> {
        let Present { buffer, span, is_borrowed, .. } = &self.table.present[&key];
        if !place.is_dense && !covers(span, &place.span) {
            return Err(D::error("a map names a strided view of which only a part is on the device"));
        }
        let (buffer, is_borrowed) = (buffer.clone(), *is_borrowed);
        let place = Place { span: common(span, &place.span), ..place };
        self.settle(&place.span)?;
        match direction {
            // Such a copy is the host's memory already.
            Direction::ToHost if is_borrowed => return Ok(()),
            Direction::ToHost if place.is_dense => self.supersede(&place)?,
            Direction::ToHost => self.wait_at(&place, Access::Write)?,
            Direction::ToDevice => match self.kept_copy(&place.span).filter(|_| place.is_dense) {
                Some(kept) => return self.device.copy_between(&buffer, &kept, &place.span),
                None => self.wait_at(&place, Access::Read)?,
            },
        }
        match place.is_dense {
            true => self.start(&buffer, place.base, place.span, direction),
            false => self.device.copy_elements(&buffer, view, direction),
        }
    }
}
