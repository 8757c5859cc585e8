//! Sets of addresses.

use crate::Span;

pub fn overlap(a: &Span, b: &Span) -> bool {
    !common(a, b).is_empty()
}

pub fn common(a: &Span, b: &Span) -> Span {
    a.start.max(b.start)..a.end.min(b.end)
}

pub fn hull(a: &Span, b: &Span) -> Span {
    a.start.min(b.start)..a.end.max(b.end)
}

pub fn covers(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Spans in ascending order, no two of which touch.
#[derive(Default)]
pub struct Spans(Vec<Span>);

impl Spans {
    pub fn iter(&self) -> impl Iterator<Item = Span> {
        self.0.iter().cloned()
    }

    pub fn add(&mut self, span: Span) {
        let touching = self.0.extract_if(.., |other| other.start <= span.end && span.start <= other.end);
        let joined = touching.fold(span.clone(), |joined, other| hull(&joined, &other));
        self.0.insert(self.0.partition_point(|other| other.start < joined.start), joined);
    }

    pub fn remove(&mut self, span: &Span) {
        let rest = |own: Span| [common(&own, &(0..span.start)), common(&own, &(span.end..u64::MAX))];
        self.0 = self.iter().flat_map(rest).filter(|part| !part.is_empty()).collect();
    }

    /// The parts of `span` that are not in the set.
    pub fn missing(&self, span: &Span) -> Vec<Span> {
        let mut missing = Spans(vec![span.clone()]);
        self.0.iter().for_each(|own| missing.remove(own));
        missing.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_join_and_split() {
        let mut set = Spans::default();
        [8..10, 0..2, 4..6, 2..4].into_iter().for_each(|span| set.add(span));
        assert_eq!(set.0, [0..6, 8..10]);
        set.remove(&(1..3));
        assert_eq!(set.0, [0..1, 3..6, 8..10]);
        assert_eq!(set.missing(&(0..12)), [1..3, 6..8, 10..12]);
        assert!(set.missing(&(4..6)).is_empty());
    }
}
