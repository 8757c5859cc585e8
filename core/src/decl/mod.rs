//! What declarations of ops, types and attributes turn into. The `op` macro fills these tables, and the verifier, the
//! parser, the printer and the reference pages all read them.

pub mod constraint;
mod enums;
pub mod property;

pub use enums::{EnumDef, EnumStyle};

use crate::text::{Parser, Printer};
use crate::{Attr, AttrKind, Block, Edit, EffectKind, Folded, Ir, Op, OpState, Registry, Result, Rewriter};
use crate::{Type, TypeKind, Value};
use smallvec::SmallVec;

/// A typed view of an [`Op`], as the `op` macro makes it.
pub trait OpType: Copy + Into<Op> + 'static {
    fn def() -> &'static OpDef;

    /// Wraps an op that is known to be of this type. [`Op::cast`] checks first.
    fn from_op(op: Op) -> Self;
}

/// A set of promises that an op makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(u32);

macro_rules! traits {
    ($($(#[$doc:meta])* $name:ident = $bits:expr,)*) => {
        #[allow(non_upper_case_globals, reason = "spelled as in `traits(...)`")]
        impl Traits {
            $($(#[$doc])* pub const $name: Traits = Traits($bits);)*

            /// The names of the traits in this set.
            pub fn names(self) -> Vec<&'static str> {
                let mut left = self.0;
                let mut take = |bits: u32| left & bits == bits && { left &= !bits; true };
                [$((stringify!($name), $bits)),*].into_iter().filter(|t| take(t.1)).map(|t| t.0).collect()
            }
        }
    };
}

traits! {
    /// `NoEffects` and `Speculatable`.
    Pure = 0b11,
    /// Touches no memory and has no other effect.
    NoEffects = 1,
    /// Is defined for all operands, so it may run where the program would not have run it.
    Speculatable = 1 << 1,
    /// Has the effects of the ops inside it.
    RecursiveEffects = 1 << 2,
    /// Is speculatable if all ops inside it are.
    RecursivelySpeculatable = 1 << 3,
    Commutative = 1 << 4,
    /// Has no operands and always folds to an attribute.
    ConstantLike = 1 << 5,
    /// A `Terminator` that hands its operands to the op around it.
    ReturnLike = 0b11 << 6,
    /// Ends a block.
    Terminator = 1 << 6,
    /// Its regions use no value from outside.
    IsolatedFromAbove = 1 << 8 | 1 << 18,
    /// Its regions may use values from outside, but that means something, so no pass adds such a use.
    OwnScope = 1 << 18,
    /// Values at the top of its regions are affine symbols.
    AffineScope = 1 << 9,
    /// Stack allocations inside it end with it.
    AllocationScope = 1 << 10,
    /// The symbols directly inside it have distinct names.
    SymbolTable = 1 << 11,
    /// Defines the symbol that its `sym_name` names.
    Symbol = 1 << 12,
    /// Each of its regions has at most one block.
    SingleBlock = 1 << 13,
    /// Its blocks need no terminator.
    NoTerminator = 1 << 14,
    /// In its regions a use may come before the definition.
    GraphRegions = 1 << 15,
    /// Wraps the ops of a file that is not already one such op.
    TopLevel = 1 << 16,
    /// Must stay in the function that it is in.
    NoInline = 1 << 17,
}

impl Traits {
    pub const NONE: Traits = Traits(0);

    pub const fn with(self, other: Traits) -> Traits {
        Traits(self.0 | other.0)
    }

    #[inline]
    pub const fn contains(self, other: Traits) -> bool {
        self.0 & other.0 == other.0
    }
}

/// A field of an op's declaration, by its position among the fields of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Operand(usize),
    Result(usize),
    Prop(usize),
    Region(usize),
    Successor(usize),
    AllOperands,
    AllResults,
}

impl Field {
    #[inline]
    pub fn index(self) -> usize {
        match self {
            Field::Operand(i) | Field::Result(i) | Field::Prop(i) | Field::Region(i) | Field::Successor(i) => i,
            Field::AllOperands | Field::AllResults => 0,
        }
    }

    pub fn is_result(self) -> bool {
        matches!(self, Field::Result(_) | Field::AllResults)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    Optional,
    Many,
}

/// Computes one type from another, as in `#[ty = element(memref)]`.
pub type Derivation = fn(&Ir, Type) -> Option<Type>;

/// What is known about the type of a field without reading it.
#[derive(Clone, Copy)]
pub enum TypeRule {
    Free,
    Fixed(fn(&Ir) -> Type),
    /// All fields with this variable have one type.
    Variable(u8),
    From(Field, Derivation),
}

/// An operand or result field.
pub struct GroupDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub arity: Arity,
    pub expected: &'static str,
    pub accepts: fn(Type, &Ir) -> bool,
    pub rule: TypeRule,
    /// How many values a variadic field has, for ops whose properties tell.
    pub count: Option<fn(Op, &Ir) -> usize>,
    pub effects: &'static [EffectKind],
}

/// A property field.
pub struct PropDef {
    /// As the generic form spells it.
    pub name: &'static str,
    pub doc: &'static str,
    pub optional: bool,
    pub default: Option<fn(&Ir) -> Attr>,
    pub expected: &'static str,
    pub accepts: fn(Attr, &Ir) -> bool,
    pub starts: fn(&Parser) -> bool,
    pub parse: fn(&mut Parser) -> Result<Attr>,
    pub print: fn(&mut Printer, Attr),
}

impl PropDef {
    /// Whether the property is a unit attribute, which a format shows only through the group that it anchors.
    pub(crate) fn is_flag(&self) -> bool {
        self.expected == <property::UnitAttr as property::Property>::EXPECTED
    }

    pub const fn of<K: property::Property>(name: &'static str, doc: &'static str, optional: bool) -> PropDef {
        PropDef {
            name,
            doc,
            optional,
            default: None,
            expected: K::EXPECTED,
            accepts: |attr, ir| K::get(attr, ir).is_some(),
            starts: K::starts,
            parse: K::parse,
            print: K::print,
        }
    }
}

/// A region or successor field. Only the last of each kind may be variadic.
pub struct PartDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub variadic: bool,
}

/// The hooks behind `custom<NAME>(...)` in a format. Both get the fields that the format lists.
#[derive(Clone, Copy)]
pub struct Directive {
    pub parse: fn(&mut Parser, &[Field]) -> Result<()>,
    pub print: fn(&mut Printer, Op, &[Field]),
}

/// One piece of a format.
pub enum Element {
    Literal(&'static str),
    /// Prints a space or a line break, or suppresses the next space if it is empty.
    Space(&'static str),
    Field(Field),
    Types(Field),
    FunctionalType(Field, Field),
    /// The attributes that the format does not mention, after `attributes` if `keyword` is set.
    AttrDict {
        keyword: bool,
    },
    Custom(Directive, &'static [Field]),
    /// Printed if `anchor` is present, and parsed if its first element is.
    Optional {
        anchor: Field,
        then: &'static [Element],
        otherwise: &'static [Element],
    },
}

/// How an op is read and written besides the generic form.
#[derive(Clone, Copy)]
pub enum Syntax {
    GenericOnly,
    /// The text of the format, its elements, and a bit for each property that it mentions.
    Format(&'static str, &'static [Element], u64),
    /// Without `parse`, the dialect's grammar reads the op.
    Custom {
        parse: Option<fn(&mut Parser) -> Result<()>>,
        print: fn(Op, &mut Printer),
    },
}

/// Looks at an op without changing anything, and returns the change to make if it matches.
pub type Pattern = fn(Op, &Ir) -> Option<Edit>;

/// Suggests a name for the result at a position.
pub type ResultNamer = fn(Op, &Ir, usize) -> Option<std::borrow::Cow<'static, str>>;

/// All that is declared about an op.
pub struct OpDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub traits: Traits,
    pub operands: &'static [GroupDef],
    pub results: &'static [GroupDef],
    pub props: &'static [PropDef],
    pub regions: &'static [PartDef],
    pub successors: &'static [PartDef],
    /// The position of `operandSegmentSizes` among the properties.
    pub segments: Option<usize>,
    pub syntax: Syntax,
    /// The op that ends each block, which the custom form may leave out.
    pub terminator: Option<fn() -> &'static OpDef>,
    pub parents: &'static [fn() -> &'static OpDef],
    /// The dialect whose ops need no prefix directly inside this op.
    pub default_dialect: &'static str,
    pub result_name: Option<ResultNamer>,
    pub verify: Option<fn(Op, &Ir) -> Result<()>>,
    pub fold: Option<fn(Op, &Ir) -> Option<Folded>>,
    pub patterns: &'static [Pattern],
    pub interfaces: &'static [&'static str],
    pub attach_interfaces: fn(&mut Registry),
}

/// The declaration that ops of unknown dialects share.
pub(crate) static UNREGISTERED: OpDef =
    OpDef { props: &[PropDef::of::<property::AnyAttr>("", "", true)], ..OpDef::EMPTY };

impl OpDef {
    pub const EMPTY: OpDef = OpDef {
        name: "",
        doc: "",
        traits: Traits::NONE,
        operands: &[],
        results: &[],
        props: &[],
        regions: &[],
        successors: &[],
        segments: None,
        syntax: Syntax::GenericOnly,
        terminator: None,
        parents: &[],
        default_dialect: "",
        result_name: None,
        verify: None,
        fold: None,
        patterns: &[],
        interfaces: &[],
        attach_interfaces: |_| {},
    };

    pub fn prop_index(&self, name: &str) -> Option<usize> {
        self.props.iter().position(|prop| prop.name == name)
    }

    /// The operand and result fields.
    pub fn groups(&self) -> impl Iterator<Item = (Field, &GroupDef)> {
        let operands = self.operands.iter().enumerate().map(|(index, group)| (Field::Operand(index), group));
        operands.chain(self.results.iter().enumerate().map(|(index, group)| (Field::Result(index), group)))
    }

    /// The type that `rule` implies, given the types that `known` has for other fields.
    pub(crate) fn infer(&self, ir: &Ir, rule: TypeRule, known: &impl Fn(Field) -> Option<Type>) -> Option<Type> {
        match rule {
            TypeRule::Free => None,
            TypeRule::Fixed(make) => Some(make(ir)),
            TypeRule::Variable(variable) => self
                .groups()
                .filter(|(_, group)| matches!(group.rule, TypeRule::Variable(other) if other == variable))
                .find_map(|(field, _)| known(field)),
            TypeRule::From(source, derive) => {
                let inferred = || self.infer(ir, self.groups().find(|(field, _)| *field == source)?.1.rule, known);
                derive(ir, known(source).or_else(inferred)?)
            }
        }
    }

    /// The body of each generated `build`. A result group that is `None` has one value, whose type is inferred.
    pub fn build(
        &'static self,
        rw: &mut Rewriter,
        operands: &[&[Value]],
        results: &[Option<&[Type]>],
        props: &[Option<Attr>],
        regions: usize,
        successors: &[&[Block]],
    ) -> Op {
        let known = |field| match field {
            Field::Operand(index) => operands[index].first().map(|value| value.ty(rw)),
            Field::Result(index) => results[index]?.first().copied(),
            _ => props[field.index()]?.ty(rw),
        };
        let mut result_types = SmallVec::<[Type; 4]>::new();
        for (group, types) in self.results.iter().zip(results) {
            match types {
                Some(types) => result_types.extend_from_slice(types),
                None => result_types.push(self.infer(rw, group.rule, &known).unwrap_or(Type::NONE)),
            }
        }
        let mut props = SmallVec::<[Option<Attr>; 8]>::from_slice(props);
        if self.segments.is_some() {
            let sizes: Vec<i64> = operands.iter().map(|group| group.len() as i64).collect();
            props.push(Some(Attr::dense_array(rw, Type::I32, &sizes)));
        }
        let operands: SmallVec<[Value; 8]> = operands.iter().flat_map(|group| group.iter().copied()).collect();
        let (operands, result_types, props) = (&operands, &result_types, &props);
        let successors = &successors.concat();
        rw.create(self, OpState { operands, result_types, props, regions, successors, ..OpState::default() })
    }
}

/// A type or an attribute that a dialect declares: a name, and attributes as its parameters.
pub struct Parametric {
    /// With the dialect, without `!` or `#`.
    pub name: &'static str,
    pub doc: &'static str,
    /// Reads what stands between `<` and `>`. By default that is attributes and commas.
    pub parse: fn(&mut Parser) -> Result<Vec<Attr>>,
    pub print: fn(&mut Printer, &[Attr]),
    /// Checks parsed parameters. By default there must be none.
    pub verify: fn(&[Attr], &Ir) -> Result<(), String>,
}

impl Parametric {
    pub const fn new(name: &'static str, doc: &'static str) -> Parametric {
        Parametric {
            name,
            doc,
            parse: |p| p.separated(Parser::attr),
            print: |p, params| p.separated(params, |p, &param| p.attr_in_array(param)),
            verify: |params, _| if params.is_empty() { Ok(()) } else { Err("takes no parameters".into()) },
        }
    }

    pub fn ty(&'static self, ir: &Ir, params: &[Attr]) -> Type {
        Type::new(ir, TypeKind::Dialect(self, params.into()))
    }

    pub fn attr(&'static self, ir: &Ir, params: &[Attr]) -> Attr {
        Attr::new(ir, AttrKind::Dialect(self, params.into()))
    }
}

/// Compares, hashes and shows a declaration by one of its fields.
macro_rules! identified_by {
    ($declaration:ty, $field:ident) => {
        impl PartialEq for $declaration {
            fn eq(&self, other: &Self) -> bool {
                self.$field == other.$field
            }
        }

        impl Eq for $declaration {}

        impl std::hash::Hash for $declaration {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.$field.hash(state);
            }
        }

        impl std::fmt::Debug for $declaration {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.$field.fmt(f)
            }
        }
    };
}
identified_by!(Parametric, name);
identified_by!(EnumDef, style);
identified_by!(OpDef, name);
