//! Copies that stand for the host's memory, and stay on the device until the host needs that.

use crate::spans::{Spans, covers, hull, overlap};
use crate::{Device, Direction, Environment, MOST_ENTRIES, Place, Span};

/// What the host is about to do with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    /// Its contents are not needed any more.
    Discard,
}

impl Access {
    /// In the order of their numbers in compiled code.
    pub const ALL: [Access; 3] = [Access::Read, Access::Write, Access::Discard];
}

pub struct Kept<Buffer> {
    pub buffer: Buffer,
    base: u64,
    span: Span,
    /// Whether kernels have its address.
    is_lent: bool,
    /// Where it is up to date.
    pub valid: Spans,
    /// Where the host's memory is not.
    pub dirty: Spans,
}

impl Place {
    /// Views of one buffer count as touching, as the outermost size of a memref is not always true.
    fn touches(&self, base: u64, span: &Span) -> bool {
        self.base == base || overlap(&self.span, span)
    }
}

impl<D: Device> Environment<'_, D> {
    /// Gives kernels a copy of `view`, which has its contents if `fill` is set. It is `None`, and the host is up to date,
    /// if the view has gaps or kernels already have some of it.
    pub fn borrow(&mut self, view: &D::View, fill: bool) -> Result<Option<D::Buffer>, D::Error> {
        let place = self.device.place(view)?;
        if !self.can_keep(&place) {
            return self.wait_at(&place, Access::Read).map(|()| None);
        }
        let mut taken = self.take(view, &place)?;
        if taken.is_none() {
            self.make_room()?;
            taken = self.take(view, &place)?;
        }
        let mut kept = taken.ok_or_else(|| D::error(&crate::no_room(place.span.end - place.span.start)))?;
        self.settle(&kept.span)?;
        for span in kept.valid.missing(&place.span).into_iter().filter(|_| fill) {
            self.device.copy(&kept.buffer, &span, Direction::ToDevice)?;
            kept.valid.add(span);
        }
        let buffer = kept.buffer.clone();
        self.keep(Kept { is_lent: true, ..kept }).map(|()| Some(buffer))
    }

    /// Ends a [`borrow`](Self::borrow) of `view`.
    pub fn give_back(&mut self, view: &D::View, written: bool) -> Result<(), D::Error> {
        self.device.place(view).map(|place| self.take_back(&place.span, written))
    }

    pub(crate) fn take_back(&mut self, span: &Span, written: bool) {
        for kept in self.table.kept.iter_mut().filter(|kept| covers(&kept.span, span)) {
            kept.is_lent = false;
            if written {
                kept.valid.add(span.clone());
                kept.dirty.add(span.clone());
            }
        }
    }

    /// Issues the transfers that a [`borrow`](Self::borrow) of `view` would make, if there is room.
    pub fn prefetch(&mut self, view: &D::View, unless_present: bool) -> Result<(), D::Error> {
        let place = self.device.place(view)?;
        if !self.can_keep(&place) || unless_present && self.overlapping(&place.span).is_some() {
            return Ok(());
        }
        let Some(mut kept) = self.take(view, &place)? else { return Ok(()) };
        for span in kept.valid.missing(&place.span) {
            self.settle(&span)?;
            self.start(&kept.buffer, place.base, span.clone(), Direction::ToDevice)?;
            kept.valid.add(span);
        }
        self.keep(kept)
    }

    /// Issues the transfers that a [`wait`](Self::wait) for `view` would make.
    pub fn write_back(&mut self, view: &D::View) -> Result<(), D::Error> {
        let place = self.device.place(view)?;
        for index in 0..self.table.kept.len() {
            let kept = &mut self.table.kept[index];
            if !kept.is_lent && place.touches(kept.base, &kept.span) {
                let (buffer, base) = (kept.buffer.clone(), kept.base);
                std::mem::take(&mut kept.dirty)
                    .iter()
                    .try_for_each(|span| self.start(&buffer, base, span, Direction::ToHost))?;
            }
        }
        Ok(())
    }

    /// Lets the host touch `view`.
    pub fn wait(&mut self, view: &D::View, access: Access) -> Result<(), D::Error> {
        let place = self.device.place(view)?;
        // An empty buffer may have the address of its neighbour.
        if access == Access::Discard && place.span.is_empty() { Ok(()) } else { self.wait_at(&place, access) }
    }

    /// Lets the host touch any memory.
    pub fn wait_for_all(&mut self) -> Result<(), D::Error> {
        self.wait_at(&Place { base: 0, span: 0..u64::MAX, is_dense: true }, Access::Write)
    }

    /// Frees the copies that no kernel has.
    pub fn make_room(&mut self) -> Result<(), D::Error> {
        self.evict(|kept| !kept.is_lent)
    }

    pub(crate) fn wait_at(&mut self, place: &Place, access: Access) -> Result<(), D::Error> {
        let is_in_the_way = |direction| access != Access::Read || direction == Direction::ToHost;
        self.finish(|flight| place.touches(flight.base, &flight.span) && is_in_the_way(flight.direction))?;
        for kept in self.table.kept.iter_mut().rev().filter(|kept| place.touches(kept.base, &kept.span)) {
            for span in std::mem::take(&mut kept.dirty).iter().filter(|_| access != Access::Discard) {
                self.device.copy(&kept.buffer, &span, Direction::ToHost)?;
            }
            if access != Access::Read {
                kept.valid = Spans::default();
            }
        }
        self.evict(|kept| access != Access::Read && !kept.is_lent && place.touches(kept.base, &kept.span))
    }

    fn evict(&mut self, mut wanted: impl FnMut(&Kept<D::Buffer>) -> bool) -> Result<(), D::Error> {
        for kept in self.table.kept.extract_if(.., |kept| wanted(kept)).collect::<Vec<_>>() {
            self.settle(&kept.span)?;
            kept.dirty.iter().try_for_each(|span| self.device.copy(&kept.buffer, &span, Direction::ToHost))?;
            self.device.free(kept.buffer)?;
        }
        Ok(())
    }

    pub(crate) fn can_keep(&self, place: &Place) -> bool {
        place.is_dense && !self.table.kept.iter().any(|kept| kept.is_lent && overlap(&kept.span, &place.span))
    }

    fn keep(&mut self, kept: Kept<D::Buffer>) -> Result<(), D::Error> {
        let mut is_full = self.table.kept.len() >= MOST_ENTRIES;
        self.evict(|oldest| !oldest.is_lent && std::mem::take(&mut is_full))?;
        self.table.kept.push(kept);
        Ok(())
    }

    /// Takes out of the books one copy that holds `place`, and all that the copies which overlap it held. `None` if
    /// there is no room.
    fn take(&mut self, view: &D::View, place: &Place) -> Result<Option<Kept<D::Buffer>>, D::Error> {
        if let Some(index) = self.table.kept.iter().position(|kept| covers(&kept.span, &place.span)) {
            return Ok(Some(self.table.kept.remove(index)));
        }
        let is_part = |kept: &Kept<D::Buffer>| overlap(&kept.span, &place.span);
        let parts = self.table.kept.iter().filter(|kept| is_part(kept));
        let span = parts.fold(place.span.clone(), |span, kept| hull(&span, &kept.span));
        let Some(buffer) = self.device.allocate(view, &span)? else { return Ok(None) };
        let mut whole =
            Kept { buffer, base: place.base, span, is_lent: false, valid: Spans::default(), dirty: Spans::default() };
        for part in self.table.kept.extract_if(.., |kept| is_part(kept)).collect::<Vec<_>>() {
            self.settle(&part.span)?;
            for span in part.valid.iter() {
                self.device.copy_between(&whole.buffer, &part.buffer, &span)?;
                whole.valid.add(span);
            }
            part.dirty.iter().for_each(|span| whole.dirty.add(span));
            self.device.free(part.buffer)?;
        }
        Ok(Some(whole))
    }

    /// A kept copy that is up to date throughout `span`.
    pub fn kept_copy(&self, span: &Span) -> Option<D::Buffer> {
        let kept = self.table.kept.iter().find(|kept| !kept.is_lent && kept.valid.missing(span).is_empty());
        kept.map(|kept| kept.buffer.clone())
    }

    /// Prepares for all of a dense `place` to be overwritten.
    pub(crate) fn supersede(&mut self, place: &Place) -> Result<(), D::Error> {
        self.settle(&place.span)?;
        for kept in &mut self.table.kept {
            kept.valid.remove(&place.span);
            kept.dirty.remove(&place.span);
        }
        Ok(())
    }

    /// Keeps `buffer`, which mirrors `span`, as the latest contents of `place`. It must be possible to keep the span.
    pub(crate) fn adopt(&mut self, buffer: D::Buffer, span: Span, place: &Place) -> Result<(), D::Error> {
        self.supersede(place)?;
        self.evict(|kept| overlap(&kept.span, &span))?;
        self.keep(Kept {
            buffer,
            base: place.base,
            span,
            is_lent: true,
            valid: Spans::default(),
            dirty: Spans::default(),
        })?;
        self.take_back(&place.span, true);
        Ok(())
    }
}
