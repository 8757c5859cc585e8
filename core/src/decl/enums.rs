//! Attributes that are one of a list of keywords, or a set of them.

use crate::text::{Kind, Parser, Printer};
use crate::{Attr, AttrKind, Ir, Result, Type};

/// How an enum is stored and spelled in the generic form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EnumStyle {
    /// A plain integer of this type. Formats show the bare keyword.
    Integer(Type),
    /// `#dialect.name<case>`. Formats show `<case>`.
    Dotted(&'static str),
    /// `#dialect<name case>`, given as `"dialect.name"`. Formats show the bare keyword.
    Spaced(&'static str),
    /// `#dialect<name(case)>`, given as `"dialect.name"` and the text around the case. Formats show the bare keyword.
    Enclosed((&'static str, &'static str, &'static str)),
}

pub struct EnumDef {
    pub style: EnumStyle,
    pub doc: &'static str,
    pub cases: &'static [(&'static str, u32)],
    /// What stands between the flags of a set. A plain enum has none.
    pub separator: Option<&'static str>,
}

impl EnumDef {
    /// `dialect.name`, unless the enum is stored as an integer.
    pub fn name(&self) -> Option<&'static str> {
        match self.style {
            EnumStyle::Integer(_) => None,
            EnumStyle::Dotted(name) | EnumStyle::Spaced(name) | EnumStyle::Enclosed((name, ..)) => Some(name),
        }
    }

    pub fn case(&self, keyword: &str) -> Option<u32> {
        self.cases.iter().find(|case| case.0 == keyword).map(|case| case.1)
    }

    pub fn keywords(&self) -> Vec<&'static str> {
        self.cases.iter().map(|case| case.0).collect()
    }

    pub fn make(&'static self, ir: &Ir, value: u32) -> Attr {
        match self.style {
            EnumStyle::Integer(ty) => Attr::int(ir, value.into(), ty),
            _ => Attr::new(ir, AttrKind::Enum(self, value)),
        }
    }

    pub fn value(&self, attr: Attr, ir: &Ir) -> Option<u32> {
        match *attr.kind(ir) {
            AttrKind::Enum(def, value) if std::ptr::eq(def, self) || def == self => Some(value),
            AttrKind::Int(value, ty) if self.style == EnumStyle::Integer(ty) => value.try_into().ok(),
            _ => None,
        }
    }

    /// What the generic form has before and after the cases.
    pub fn brackets(&self) -> [&'static str; 2] {
        if let EnumStyle::Enclosed((_, open, close)) = self.style { [open, close] } else { ["", ""] }
    }

    /// Reads a keyword, or for a set several.
    pub fn parse_cases(&'static self, p: &mut Parser) -> Result<Attr> {
        let mut value = 0;
        loop {
            let Some(case) = self.case(p.peek_text().trim_matches('"')) else {
                return Err(p.expected(format_args!("one of {}", self.keywords().join(", "))));
            };
            p.advance();
            value |= case;
            if !self.separator.is_some_and(|separator| p.eat(separator.trim())) {
                return Ok(self.make(p, value));
            }
        }
    }

    pub fn print_cases(&self, p: &mut Printer, value: u32) {
        if let Some((keyword, _)) = self.cases.iter().find(|case| case.1 == value) {
            return p.text(keyword);
        }
        let flags = self.cases.iter().filter(|case| case.1.is_power_of_two() && case.1 & value != 0);
        p.text(&flags.map(|case| case.0).collect::<Vec<_>>().join(self.separator.unwrap_or(",")));
    }

    pub fn starts(&self, p: &Parser) -> bool {
        match self.style {
            EnumStyle::Dotted(_) => p.at("<") || p.peek() == Kind::Hash,
            _ => self.case(p.peek_text().trim_matches('"')).is_some(),
        }
    }

    /// Reads the enum as a format spells it.
    pub fn parse(&'static self, p: &mut Parser) -> Result<Attr> {
        match self.style {
            _ if p.peek() == Kind::Hash => p.attr(),
            EnumStyle::Dotted(_) => p.enclosed("<", ">", |p| self.parse_cases(p)),
            _ => self.parse_cases(p),
        }
    }

    /// Writes the enum as a format spells it.
    pub fn print(&self, p: &mut Printer, attr: Attr) {
        let (open, close) = if let EnumStyle::Dotted(_) = self.style { ("<", ">") } else { ("", "") };
        p.text(open);
        self.print_cases(p, self.value(attr, p.ir()).unwrap_or_default());
        p.text(close);
    }
}

/// Declares an enum that can be a property or a pass option.
///
/// ```
/// # use terrace_core::prelude::*;
/// enum_attr! {
///     /// An axis of the grid.
///     pub enum Axis: EnumStyle::Spaced("demo.axis") { X = 0 => "x", Y = 1 => "y" }
/// }
/// assert_eq!(Axis::Y.keyword(), "y");
/// ```
#[macro_export]
macro_rules! enum_attr {
    (
        $(#[doc = $doc:expr])*
        $vis:vis enum $name:ident: EnumStyle::$style:ident($argument:expr) {
            $($(#[$meta:meta])* $case:ident = $value:literal => $keyword:literal),* $(,)?
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis enum $name {
            $($(#[$meta])* $case = $value),*
        }

        impl $name {
            pub const ALL: &'static [$name] = &[$($name::$case),*];

            pub fn keyword(self) -> &'static str {
                match self {
                    $($name::$case => $keyword),*
                }
            }

            pub fn bits(self) -> u32 {
                self as u32
            }

            pub fn from_bits(bits: u32) -> Option<$name> {
                match bits {
                    $($value => Some($name::$case),)*
                    _ => None,
                }
            }
        }

        impl $crate::pass::OptionValue for $name {
            fn parse_option(text: &str) -> ::std::result::Result<Self, String> {
                $crate::pass::choose(text, &[$(($keyword, $name::$case)),*])
            }

            fn show_option(&self) -> String {
                self.keyword().into()
            }
        }

        $crate::enum_property!($name, $style($argument), None, [$($doc)*], [$($keyword $value)*]);
    };
}

/// Declares a set of flags that can be a property. The string is what is printed between two flags.
///
/// ```
/// # use terrace_core::prelude::*;
/// flags_attr! {
///     /// What a sum promises.
///     pub struct Wrap: EnumStyle::Dotted("demo.wrap"), ", " { NONE = 0 => "none", NSW = 1 => "nsw", NUW = 2 => "nuw" }
/// }
/// assert!((Wrap::NSW | Wrap::NUW).contains(Wrap::NUW));
/// ```
#[macro_export]
macro_rules! flags_attr {
    (
        $(#[doc = $doc:expr])*
        $vis:vis struct $name:ident: EnumStyle::$style:ident($argument:expr), $separator:literal {
            $($(#[$meta:meta])* $case:ident = $value:literal => $keyword:literal),* $(,)?
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        $vis struct $name(u32);

        impl $name {
            $($(#[$meta])* pub const $case: $name = $name($value);)*

            pub fn contains(self, other: $name) -> bool {
                self & other == other
            }

            pub fn bits(self) -> u32 {
                self.0
            }

            pub fn from_bits(bits: u32) -> Option<$name> {
                (bits & !(0 $(| $value)*) == 0).then_some($name(bits))
            }
        }

        impl ::std::ops::BitOr for $name {
            type Output = $name;

            fn bitor(self, other: $name) -> $name {
                $name(self.0 | other.0)
            }
        }

        impl ::std::ops::BitAnd for $name {
            type Output = $name;

            fn bitand(self, other: $name) -> $name {
                $name(self.0 & other.0)
            }
        }

        $crate::enum_property!($name, $style($argument), Some($separator), [$($doc)*], [$($keyword $value)*]);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! enum_property {
    ($name:ident, $style:ident($argument:expr), $separator:expr, [$($doc:expr)*], [$($keyword:literal $value:literal)*]) => {
        impl $name {
            pub const DEF: &'static $crate::EnumDef = &$crate::EnumDef {
                style: $crate::EnumStyle::$style($argument),
                doc: concat!($($doc, "\n"),*),
                cases: &[$(($keyword, $value)),*],
                separator: $separator,
            };

            pub fn attr(self, ir: &$crate::Ir) -> $crate::Attr {
                Self::DEF.make(ir, self.bits())
            }

            pub fn from_attr(attr: $crate::Attr, ir: &$crate::Ir) -> Option<$name> {
                Self::from_bits(Self::DEF.value(attr, ir)?)
            }
        }

        impl $crate::Property for $name {
            type Value<'a> = $name;

            const EXPECTED: &'static str = concat!("one of" $(, " `", $keyword, "`")*);

            fn get(attr: $crate::Attr, ir: &$crate::Ir) -> Option<$name> {
                Self::from_attr(attr, ir)
            }

            fn make(value: $name, ir: &$crate::Ir) -> $crate::Attr {
                value.attr(ir)
            }

            fn starts(p: &$crate::Parser) -> bool {
                Self::DEF.starts(p)
            }

            fn parse(p: &mut $crate::Parser) -> $crate::Result<$crate::Attr> {
                Self::DEF.parse(p)
            }

            fn print(p: &mut $crate::Printer, attr: $crate::Attr) {
                Self::DEF.print(p, attr);
            }
        }
    };
}
