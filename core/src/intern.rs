//! Tables that hand out one index for each distinct value, and grow behind a shared reference.

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{BuildHasher, Hash};

/// How deeply an interned value nests, and its size once its shared parts are written out: one for each node, and
/// one for each byte of its data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub depth: u32,
    pub size: u32,
}

impl Extent {
    pub const LEAF: Extent = Extent { depth: 1, size: 1 };

    pub fn with_data(self, bytes: usize) -> Extent {
        Extent { size: self.size.saturating_add(bytes.try_into().unwrap_or(u32::MAX)), ..self }
    }

    pub fn around(children: impl IntoIterator<Item = Extent>) -> Extent {
        children.into_iter().fold(Extent::LEAF, |all, child| Extent {
            depth: all.depth.max(child.depth.saturating_add(1)),
            size: all.size.saturating_add(child.size),
        })
    }
}

type Chunk<T> = Box<[OnceCell<(T, Extent)>]>;

/// Values live in chunks of doubling size that never move, so references to them outlive later insertions.
pub(crate) struct Interner<T> {
    chunks: [OnceCell<Chunk<T>>; 27],
    len: Cell<u32>,
    /// Each entry keeps its hash, so that growing the table does not visit the values.
    table: RefCell<HashTable<(u32, u32)>>,
}

const FIRST_CHUNK_BITS: u32 = 6;

fn locate(index: u32) -> (usize, usize) {
    let shifted = index as usize + (1 << FIRST_CHUNK_BITS);
    let bits = shifted.ilog2();
    ((bits - FIRST_CHUNK_BITS) as usize, shifted - (1 << bits))
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { chunks: Default::default(), len: Cell::new(0), table: RefCell::default() }
    }
}

impl<T: Hash + Eq> Interner<T> {
    #[inline]
    fn entry(&self, index: u32) -> &(T, Extent) {
        let (chunk, slot) = locate(index);
        self.chunks[chunk].get().and_then(|chunk| chunk[slot].get()).expect("a handle belongs to the Ir that made it")
    }

    #[inline]
    pub fn get(&self, index: u32) -> &T {
        &self.entry(index).0
    }

    pub fn extent(&self, index: u32) -> Extent {
        self.entry(index).1
    }

    pub fn intern(&self, value: T, measure: impl FnOnce(&T) -> Extent) -> u32 {
        let hash = FxBuildHasher.hash_one(&value) as u32;
        if let Some(&(index, _)) = self.table.borrow().find(widen(hash), |&(i, h)| h == hash && *self.get(i) == value) {
            return index;
        }
        let index = self.len.replace(self.len.get() + 1);
        let extent = measure(&value);
        let (chunk, slot) = locate(index);
        let size = 1usize << (chunk as u32 + FIRST_CHUNK_BITS);
        self.chunks[chunk].get_or_init(|| (0..size).map(|_| OnceCell::new()).collect())[slot]
            .get_or_init(|| (value, extent));
        self.table.borrow_mut().insert_unique(widen(hash), (index, hash), |&(_, hash)| widen(hash));
        index
    }
}

/// Declares a `Copy` index whose `Option` is no larger than itself.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(std::num::NonZeroU32);

        impl $name {
            #[inline]
            pub(crate) const fn at(index: usize) -> Self {
                assert!(index < u32::MAX as usize, "an Ir holds fewer than 2^32 of each thing");
                $name(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            /// A small number that no other handle of this kind has in the same `Ir`, for side tables.
            #[inline]
            pub const fn id(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), self.id())
            }
        }
    };
}
pub(crate) use handle;
