//! What the entries of a library know about a function. `terrace build` stores it in the library, as words.

use std::fmt;

/// Numbered as DLPack's type codes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// Signed, or without a sign of its own.
    Int = 0,
    Unsigned = 1,
    Float = 2,
    BrainFloat = 4,
    Bool = 6,
}

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub class: Class,
    /// The room that it takes in memory.
    pub bits: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// `None` where the caller chooses.
    pub sizes: Vec<Option<i64>>,
    /// `None` as a whole for rows that follow each other without gaps.
    pub strides: Option<Vec<Option<i64>>>,
    /// The elements between the aligned pointer and the first one.
    pub offset: i64,
    pub is_written: bool,
}

/// An argument or a result: a number, or an array of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub number: Number,
    pub array: Option<Array>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub is_for_gpu: bool,
    /// Whether no buffer that a call allocates is reachable once that call has failed.
    pub owns_buffers: bool,
    /// Whether only the calling thread maps data to the device, and only until the call ends.
    pub maps_alone: bool,
    pub arguments: Vec<Item>,
    pub results: Vec<Item>,
}

const ABSENT: i64 = i64::MIN;

impl Class {
    pub fn from_code(code: i64) -> Option<Class> {
        use Class::*;
        [Int, Unsigned, Float, BrainFloat, Bool].into_iter().find(|&class| class as i64 == code)
    }
}

impl Number {
    pub fn bytes(self) -> usize {
        usize::from(self.bits / 8)
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }

    /// The type as which C passes such a number. Many compilers lack the 16-bit floats.
    pub fn passed_as(self) -> Number {
        if self.is_float() && self.bits == 16 { Number { class: Class::Float, bits: 32 } } else { self }
    }
}

/// As NumPy and PyTorch name it.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.class {
            Class::Bool => return f.write_str("bool"),
            Class::Int => "int",
            Class::Unsigned => "uint",
            Class::Float => "float",
            Class::BrainFloat => "bfloat",
        };
        write!(f, "{name}{}", self.bits)
    }
}

impl Item {
    /// How many scalars compiled code takes for it: a descriptor has two pointers, an offset, sizes and strides.
    pub fn slots(&self) -> usize {
        self.array.as_ref().map_or(1, |array| 3 + 2 * array.sizes.len())
    }

    fn encode(&self, words: &mut Vec<i64>) {
        words.extend([self.number.class as i64, self.number.bits.into()]);
        let Some(Array { sizes, strides, offset, is_written }) = &self.array else { return words.push(ABSENT) };
        words.extend([sizes.len() as i64, *offset, (*is_written).into(), strides.is_some().into()]);
        words.extend(sizes.iter().chain(strides.iter().flatten()).map(|extent| extent.unwrap_or(ABSENT)));
    }

    fn decode(words: &mut impl Iterator<Item = i64>) -> Option<Item> {
        let number = Number { class: Class::from_code(words.next()?)?, bits: words.next()? as u8 };
        let Ok(rank) = usize::try_from(words.next()?) else { return Some(Item { number, array: None }) };
        let (offset, is_written, has_strides) = (words.next()?, words.next()? != 0, words.next()? != 0);
        let mut extents = || words.take(rank).map(|word| (word != ABSENT).then_some(word)).collect();
        let (sizes, strides) = (extents(), has_strides.then(extents));
        Some(Item { number, array: Some(Array { sizes, strides, offset, is_written }) })
    }
}

impl Signature {
    pub fn encode(&self) -> Vec<i64> {
        let mut words = vec![self.is_for_gpu.into(), self.owns_buffers.into(), self.maps_alone.into()];
        for items in [&self.arguments, &self.results] {
            words.push(items.len() as i64);
            items.iter().for_each(|item| item.encode(&mut words));
        }
        words
    }

    /// Reads no further than the end of what [`encode`](Self::encode) gave.
    pub(super) fn decode(mut words: impl Iterator<Item = i64>) -> Option<Signature> {
        let (is_for_gpu, owns_buffers, maps_alone) = (words.next()? != 0, words.next()? != 0, words.next()? != 0);
        let mut items = || (0..words.next()?).map(|_| Item::decode(&mut words)).collect::<Option<_>>();
        Some(Signature { is_for_gpu, owns_buffers, maps_alone, arguments: items()?, results: items()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_read_back() {
        let number = Number { class: Class::BrainFloat, bits: 16 };
        let array = |sizes: &[_], strides| Item {
            number,
            array: Some(Array { sizes: sizes.to_vec(), strides, offset: 3, is_written: true }),
        };
        let arguments = vec![array(&[None, Some(0)], Some(vec![Some(-1), None])), Item { number, array: None }];
        let signature = Signature {
            is_for_gpu: true,
            owns_buffers: false,
            maps_alone: true,
            arguments,
            results: vec![array(&[], None)],
        };
        assert_eq!(Signature::decode(signature.encode().into_iter().chain([7])), Some(signature));
    }
}
