//! The types that an option of a pass can have.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

pub trait OptionValue: SetOption {
    fn parse_option(text: &str) -> Result<Self, String>
    where
        Self: Sized;

    fn show_option(&self) -> String;
}

pub trait SetOption {
    fn set(&mut self, text: &str) -> Result<(), String>;
}

impl<T: OptionValue> SetOption for T {
    fn set(&mut self, text: &str) -> Result<(), String> {
        T::parse_option(text).map(|value| *self = value)
    }
}

/// The value that `text` names among `cases`.
pub fn choose<T: Copy>(text: &str, cases: &[(&str, T)]) -> Result<T, String> {
    let names = || cases.iter().map(|case| case.0).collect::<Vec<_>>().join(", ");
    cases.iter().find(|case| case.0 == text).map(|case| case.1).ok_or_else(|| format!("expected one of {}", names()))
}

macro_rules! through_text {
    ($($ty:ty),*) => {$(
        impl OptionValue for $ty {
            fn parse_option(text: &str) -> Result<Self, String> {
                text.parse::<$ty>().map_err(|error| error.to_string())
            }

            fn show_option(&self) -> String {
                self.to_string()
            }
        }
    )*};
}
through_text!(i32, i64, u32, u64, usize, f64, NonZeroU32, NonZeroU64, NonZeroUsize, String);

impl OptionValue for bool {
    /// An option without a value is set.
    fn parse_option(text: &str) -> Result<bool, String> {
        if text.is_empty() {
            Ok(true)
        } else {
            choose(text, &[("true", true), ("false", false), ("1", true), ("0", false)])
        }
    }

    fn show_option(&self) -> String {
        self.to_string()
    }
}

impl<T: OptionValue> OptionValue for Option<T> {
    fn parse_option(text: &str) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::parse_option(text)).transpose()
    }

    fn show_option(&self) -> String {
        self.as_ref().map(T::show_option).unwrap_or_default()
    }
}

impl<T: OptionValue> OptionValue for Vec<T> {
    fn parse_option(text: &str) -> Result<Self, String> {
        text.split_terminator(',').map(|item| T::parse_option(item.trim())).collect()
    }

    fn show_option(&self) -> String {
        self.iter().map(T::show_option).collect::<Vec<_>>().join(",")
    }
}
