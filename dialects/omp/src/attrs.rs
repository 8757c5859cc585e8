//! The keywords of clauses, and the kinds of property that hold lists of them.

use terrace_core::prelude::*;

flags_attr! {
    /// The map type and modifiers of an `omp.map.info`.
    pub struct MapFlags: EnumStyle::Spaced("omp.clause_map_flags"), "|" {
        NONE = 0 => "none", STORAGE = 1 => "storage", TO = 2 => "to", FROM = 4 => "from", ALWAYS = 8 => "always",
        DELETE = 16 => "del", RETURN_PARAM = 32 => "return_param", PRIVATE = 64 => "priv", LITERAL = 128 => "literal",
        IMPLICIT = 256 => "implicit", CLOSE = 512 => "close", PRESENT = 1024 => "present", HOLD = 2048 => "ompx_hold",
        ATTACH = 4096 => "attach", ATTACH_ALWAYS = 8192 => "attach_always", ATTACH_NONE = 16384 => "attach_none",
        ATTACH_AUTO = 32768 => "attach_auto", REF_PTR = 65536 => "ref_ptr", REF_PTEE = 131072 => "ref_ptee",
        REF_PTR_PTEE = 262144 => "ref_ptr_ptee", IS_DEVICE_PTR = 524288 => "is_device_ptr",
    }
}

impl MapFlags {
    pub const TOFROM: MapFlags = MapFlags(MapFlags::TO.0 | MapFlags::FROM.0);

    /// Whether any of `flags` is set.
    pub fn intersects(self, flags: MapFlags) -> bool {
        self & flags != MapFlags::NONE
    }
}

enum_attr! {
    /// How a variable is passed to a target region.
    pub enum Capture: EnumStyle::Enclosed(("omp.variable_capture_kind", "(", ")")) {
        This = 0 => "This", ByRef = 1 => "ByRef", ByCopy = 2 => "ByCopy", VlaType = 3 => "VLAType",
    }
}

enum_attr! {
    /// Whether a private copy starts with the original's value.
    pub enum Sharing: EnumStyle::Enclosed(("omp.data_sharing_type", "{type = ", "}")) {
        Private = 0 => "private", FirstPrivate = 1 => "firstprivate",
    }
}

enum_attr! {
    /// What a task does with a variable that it depends on.
    pub enum Depend: EnumStyle::Enclosed(("omp.clause_task_depend", "(", ")")) {
        In = 0 => "taskdependin", Out = 1 => "taskdependout", InOut = 2 => "taskdependinout",
        MutexInOutSet = 3 => "taskdependmutexinoutset", InOutSet = 4 => "taskdependinoutset",
    }
}

enum_attr! {
    /// The modifier of a `reduction` clause.
    pub enum ReductionModifier: EnumStyle::Enclosed(("omp.reduction_modifier", "(", ")")) {
        Default = 0 => "defaultmod", InScan = 1 => "inscan", Task = 2 => "task",
    }
}

enum_attr! {
    /// How iterations are dealt to threads.
    pub enum Schedule: EnumStyle::Spaced("omp.schedulekind") {
        Static = 0 => "static", Dynamic = 1 => "dynamic", Guided = 2 => "guided", Auto = 3 => "auto",
        Runtime = 4 => "runtime",
    }
}

enum_attr! {
    /// The modifier of a `schedule` clause.
    pub enum ScheduleModifier: EnumStyle::Spaced("omp.sched_mod") {
        None = 0 => "none", Monotonic = 1 => "monotonic", Nonmonotonic = 2 => "nonmonotonic", Simd = 3 => "simd",
    }
}

enum_attr! {
    /// The order in which iterations may run.
    pub enum Order: EnumStyle::Spaced("omp.orderkind") { Concurrent = 1 => "concurrent" }
}

enum_attr! {
    /// The modifier of an `order` clause.
    pub enum OrderModifier: EnumStyle::Spaced("omp.order_mod") {
        Reproducible = 0 => "reproducible", Unconstrained = 1 => "unconstrained",
    }
}

enum_attr! {
    /// Where the threads of a team are placed.
    pub enum ProcBind: EnumStyle::Spaced("omp.procbindkind") {
        Primary = 0 => "primary", Master = 1 => "master", Close = 2 => "close", Spread = 3 => "spread",
    }
}

enum_attr! {
    /// How an atomic access is ordered with others.
    pub enum MemoryOrder: EnumStyle::Spaced("omp.memoryorderkind") {
        SeqCst = 0 => "seq_cst", AcqRel = 1 => "acq_rel", Acquire = 2 => "acquire", Release = 3 => "release",
        Relaxed = 4 => "relaxed",
    }
}

pub static MAP_BOUNDS: Parametric = Parametric::new("omp.map_bounds_ty", "A range of one dimension of an array.");

/// `!omp.map_bounds_ty`.
pub fn bounds_type(ir: &Ir) -> Type {
    MAP_BOUNDS.ty(ir, &[])
}

/// Whether `ty` is `!llvm.ptr`, in any address space.
pub fn is_llvm_pointer(ty: Type, ir: &Ir) -> bool {
    matches!(ty.kind(ir), TypeKind::Opaque(text) if &**text == "!llvm.ptr" || text.starts_with("!llvm.ptr<"))
}

constraint! {
    Bounds = "!omp.map_bounds_ty", |ty, ir| ty.params(ir, &MAP_BOUNDS).is_some();
    Address = "a ranked memref or a pointer", |ty, ir| MemRef::accepts(ty, ir) || is_llvm_pointer(ty, ir);
}

macro_rules! list_property {
    ($name:ident = $expected:literal, $accepts:expr) => {
        #[doc = concat!("Holds ", $expected, ".")]
        pub struct $name;

        impl Property for $name {
            type Value<'a> = &'a [Attr];
            const EXPECTED: &'static str = $expected;

            fn get(attr: Attr, ir: &Ir) -> Option<&[Attr]> {
                let accepts: fn(Attr, &Ir) -> bool = $accepts;
                attr.as_array(ir).filter(|items| items.iter().all(|&item| accepts(item, ir)))
            }

            fn make(items: &[Attr], ir: &Ir) -> Attr {
                Attr::array(ir, items)
            }
        }
    };
}

list_property!(Symbols = "an array of symbols", |item, ir| item.as_symbol(ir).is_some());
list_property!(DependKinds = "an array of dependence kinds", |item, ir| Depend::from_attr(item, ir).is_some());

/// Holds a dense array of `i1`.
pub struct BoolArray;

impl Property for BoolArray {
    type Value<'a> = &'a [i64];
    const EXPECTED: &'static str = "a dense array of i1";

    fn get(attr: Attr, ir: &Ir) -> Option<&[i64]> {
        if let AttrKind::DenseArray(Type::I1, values) = attr.kind(ir) { Some(values) } else { None }
    }

    fn make(values: &[i64], ir: &Ir) -> Attr {
        Attr::dense_array(ir, Type::I1, values)
    }
}
