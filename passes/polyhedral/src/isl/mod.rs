//! Presburger arithmetic over named variables, on isl.
//!
//! isl tells parameters from dimensions by position. Here every unknown is a [`Var`], which isl sees as a parameter,
//! so that a [`Formula`] can say "this element, for this thread, in this tile" without any bookkeeping of positions.
//! Tuples appear only in a [`Relation`], where two instances of one statement must be told apart.
//!
//! An operation that fails, as all do once the [`budget`] is spent, gives a value that carries the error.
//! The error surfaces at the first question asked of that value, so a failure can never pass for an answer.

mod ast;
mod budget;
mod ffi;
mod formula;
mod relation;
mod scheduler;
mod term;
mod text;

use std::cell::RefCell;
use std::fmt;
use std::mem::ManuallyDrop;

use isl_rs::{Context, DimType, Id, IdList, LibISLError, MultiId, Options, Space, Val};

pub use ast::{Code, Comparison, Expr, Operator, Scanned, scan};
pub use budget::{budget, if_easy, last_budget};
pub use formula::{Extent, Formula, volume};
pub use relation::{Flow, Relation, Tuple};
pub use scheduler::{Band, Constraints, Tree};
pub use term::Term;
pub use text::Names;

/// Why isl gave no answer.
#[derive(Clone, Debug)]
pub struct Error(String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<LibISLError> for Error {
    fn from(error: LibISLError) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.starts_with("[Quota]") {
            f.write_str("isl's operation budget ran out")
        } else {
            write!(f, "isl: {}", self.0)
        }
    }
}

thread_local! {
    // Never freed: isl-rs does not tie objects to their context, and this way none can outlive it.
    static CONTEXT: ManuallyDrop<Context> = {
        const ON_ERROR_CONTINUE: i32 = 1;
        let context = Context::alloc();
        Options::set_on_error(&context, ON_ERROR_CONTINUE).expect("a fresh context takes options");
        ManuallyDrop::new(context)
    };
    /// isl's name for each variable, once it has needed one.
    static IDS: RefCell<Vec<Option<Id>>> = const { RefCell::new(Vec::new()) };
}

fn with_context<T>(work: impl FnOnce(&Context) -> T) -> T {
    CONTEXT.with(|context| work(context))
}

/// An integer unknown: a parameter, a loop counter, a coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);

impl Var {
    pub fn fresh() -> Self {
        IDS.with_borrow_mut(|ids| {
            ids.push(None);
            Self(ids.len() as u32 - 1)
        })
    }

    pub fn many(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self::fresh()).collect()
    }

    fn from_name(name: &str) -> Option<Self> {
        name.strip_prefix('v')?.parse().ok().map(Self)
    }

    fn id(self) -> Result<Id> {
        IDS.with_borrow_mut(|ids| match &mut ids[self.0 as usize] {
            Some(id) => Ok(id.copy()?),
            none => Ok(none.insert(ffi::id(&format!("v{}", self.0))?).copy()?),
        })
    }
}

fn id_list(vars: &[Var]) -> Result<IdList> {
    let list = with_context(|context| IdList::alloc(context, vars.len() as i32))?;
    vars.iter().try_fold(list, |list, var| Ok(list.add(var.id()?)?))
}

fn multi_id(name: Option<&str>, vars: &[Var]) -> Result<MultiId> {
    let mut space = with_context(Space::unit)?.add_unnamed_tuple_ui(vars.len() as u32)?;
    if let Some(name) = name {
        space = space.set_tuple_name(DimType::Set, name)?;
    }
    Ok(MultiId::from_id_list(space, id_list(vars)?)?)
}

fn val(value: i64) -> Result<Val> {
    Ok(with_context(|context| Val::int_from_si(context, value))?)
}

/// The value, if it is a finite integer that fits.
fn integer(value: &Val) -> Result<Option<i64>> {
    let fits = value.is_int()? && value.cmp_si(i64::MAX)? <= 0 && value.cmp_si(i64::MIN + 1)? >= 0;
    Ok(if fits { Some(value.get_num_si()?) } else { None })
}

/// Declares a cheaply cloned handle to an isl object, or to the error that took its place.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name($crate::isl::Result<std::rc::Rc<$inner>>);

        impl $name {
            pub(super) fn build(make: impl FnOnce() -> $crate::isl::Result<$inner>) -> Self {
                Self(make().map(std::rc::Rc::new))
            }

            pub(super) fn get(&self) -> $crate::isl::Result<&$inner> {
                self.0.as_deref().map_err(Clone::clone)
            }

            /// A reference of its own, for the isl functions that consume their argument.
            pub(super) fn take(&self) -> $crate::isl::Result<$inner> {
                Ok(self.get()?.copy()?)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.get().and_then(|inner| Ok(inner.to_str()?)) {
                    Ok(text) => f.write_str(text),
                    Err(error) => write!(f, "<{error}>"),
                }
            }
        }
    };
}
use handle;
