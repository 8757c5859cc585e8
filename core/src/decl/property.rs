//! What may stand in `Prop<K>` and `OptProp<K>`.

use crate::text::{Kind, Parser, Printer};
use crate::{AffineMap, Attr, AttrKind, IntegerSet, Ir, Result, Type};

/// A kind of attribute, with the Rust value that accessors give for it and its spelling in a format.
pub trait Property {
    type Value<'a>;

    /// Completes "must be ...".
    const EXPECTED: &'static str;

    fn get(attr: Attr, ir: &Ir) -> Option<Self::Value<'_>>;

    fn make(value: Self::Value<'_>, ir: &Ir) -> Attr;

    /// Whether the next token begins this property, where it is optional.
    fn starts(p: &Parser) -> bool {
        p.at_attr()
    }

    fn parse(p: &mut Parser) -> Result<Attr> {
        p.attr()
    }

    fn print(p: &mut Printer, attr: Attr) {
        p.attr(attr);
    }
}

macro_rules! property {
    ($name:ident: $value:ty = $expected:literal, $get:expr, $make:expr $(, { $($syntax:item)* })?) => {
        #[doc = concat!("Holds ", $expected, ".")]
        pub struct $name;

        impl Property for $name {
            type Value<'a> = $value;

            const EXPECTED: &'static str = $expected;

            #[inline]
            fn get<'a>(attr: Attr, ir: &'a Ir) -> Option<$value> {
                let get: fn(Attr, &'a Ir) -> Option<$value> = $get;
                get(attr, ir)
            }

            fn make<'a>(value: Self::Value<'a>, ir: &Ir) -> Attr {
                let make: fn(&Ir, $value) -> Attr = $make;
                make(ir, value)
            }

            $($($syntax)*)?
        }
    };
}

property!(AnyAttr: Attr = "an attribute", |attr, _| Some(attr), |_, attr| attr);
property!(TypedAttr: Attr = "an attribute with a type", |attr, ir| attr.ty(ir).map(|_| attr), |_, attr| attr);
property!(UnitAttr: () = "a unit attribute", |attr, _| (attr == Attr::UNIT).then_some(()), |_, ()| Attr::UNIT, {
    fn parse(_: &mut Parser) -> Result<Attr> {
        Ok(Attr::UNIT)
    }

    fn print(_: &mut Printer, _: Attr) {}
});
property!(BoolAttr: bool = "true or false", |attr, _| attr.as_bool(), |_, value| Attr::bool(value));
property!(TypeAttr: Type = "a type", Attr::as_type, Attr::of_type);
property!(MapAttr: AffineMap = "an affine map", Attr::as_map, |_, map| map.attr());
property!(SetAttr: IntegerSet = "an integer set", Attr::as_set, |_, set| set.attr());
property!(ArrayAttr: &'a [Attr] = "an array", Attr::as_array, Attr::array);
property!(SymbolPath: Attr = "a symbol reference", |attr, ir| attr.as_symbol(ir).map(|_| attr), |_, attr| attr);
property!(FunctionTypeAttr: Type = "a function type",
    |attr, ir| attr.as_type(ir).filter(|ty| ty.as_function(ir).is_some()), Attr::of_type);
property!(SymbolRef: &'a str = "a flat symbol reference",
    |attr, ir| if let [name] = attr.as_symbol(ir)? { Some(name) } else { None }, |ir, name| Attr::symbol(ir, &[name]));

property!(StrAttr: &'a str = "a string", Attr::as_str, Attr::string, {
    fn starts(p: &Parser) -> bool {
        p.peek() == Kind::String
    }

    fn parse(p: &mut Parser) -> Result<Attr> {
        p.string()
    }
});

property!(SymbolName: &'a str = "a symbol name", Attr::as_str, Attr::string, {
    fn starts(p: &Parser) -> bool {
        p.peek() == Kind::Symbol
    }

    fn parse(p: &mut Parser) -> Result<Attr> {
        p.symbol().map(|name| Attr::string(p, &name))
    }

    fn print(p: &mut Printer, attr: Attr) {
        p.symbol(attr.as_str(p.ir()).unwrap_or_default());
    }
});

macro_rules! integer_property {
    ($name:ident, $ty:expr, $expected:literal) => {
        property!($name: i64 = $expected,
            |attr, ir| attr.as_int(ir).filter(|_| attr.ty(ir) == Some($ty)), |ir, value| Attr::int(ir, value, $ty), {
            fn starts(p: &Parser) -> bool {
                matches!(p.peek(), Kind::Integer | Kind::Minus)
            }

            fn parse(p: &mut Parser) -> Result<Attr> {
                p.number($ty)
            }

            fn print(p: &mut Printer, attr: Attr) {
                p.attr_without_type(attr);
            }
        });
    };
}
integer_property!(I32Attr, Type::I32, "an i32");
integer_property!(I64Attr, Type::I64, "an i64");
integer_property!(IndexAttr, Type::INDEX, "an index");

macro_rules! array_property {
    ($name:ident, $ty:path, $expected:literal) => {
        property!($name: &'a [i64] = $expected,
            |attr, ir| if let AttrKind::DenseArray($ty, values) = attr.kind(ir) { Some(values) } else { None },
            |ir, values| Attr::dense_array(ir, $ty, values), {
            fn starts(p: &Parser) -> bool {
                p.at("[")
            }

            fn parse(p: &mut Parser) -> Result<Attr> {
                let values = p.delimited("[", "]", |p| Ok(p.number($ty)?.as_int(p).unwrap_or_default()))?;
                Ok(Attr::dense_array(p, $ty, &values))
            }

            fn print(p: &mut Printer, attr: Attr) {
                p.text("[");
                p.separated(attr.as_dense_array(p.ir()).unwrap_or_default(), |p, &value| p.integer(value));
                p.text("]");
            }
        });
    };
}
array_property!(I32Array, Type::I32, "a dense array of i32");
array_property!(I64Array, Type::I64, "a dense array of i64");
