//! Which statement instances must keep their order.

use itertools::Itertools;

use crate::isl::{Flow, Relation, Result, Tuple, Var};
use crate::model::{Access, Model, StatementId};
use crate::nest;

/// The accesses of some statements, each as `statement instance -> array element`, and their order in the source.
pub struct Accesses {
    pub reads: Relation,
    certain_writes: Relation,
    /// Writes that may not happen, or whose element is unknown. They overwrite nothing for sure.
    possible_writes: Relation,
    /// `statement instance -> time`.
    time: Relation,
}

/// The exact dependences, each as `earlier instance -> later instance`.
pub struct Dependences {
    /// From a write to the reads of its value, and from an access to the next write of its element.
    pub direct: Relation,
    /// `statement instance -> array element`: the reads that may see a value from before these statements.
    pub live_in: Relation,
}

impl Accesses {
    /// `statements` are in source order.
    pub fn of(model: &Model, statements: &[StatementId]) -> Self {
        Self::selected(model, statements, |_| true)
    }

    pub fn selected(model: &Model, statements: &[StatementId], wanted: impl Fn(&Access) -> bool) -> Self {
        let relation = |kind: &dyn Fn(&Access) -> bool| {
            let accesses = model.accesses(statements).filter(|(_, access)| kind(access) && wanted(access));
            Relation::union(accesses.map(|(id, access)| access_relation(model, id, access)))
        };
        let order = model.source_order(statements);
        let depth = nest::depth(&order);
        let times = nest::placed(&order).into_iter().map(|placed| model.placing(*placed.leaf, &placed.time(depth)));
        Self {
            reads: relation(&|access| !access.writes),
            certain_writes: relation(&|access| access.writes && !access.opaque),
            possible_writes: relation(&|access| access.writes && access.opaque),
            time: Relation::union(times.collect_vec()),
        }
    }

    fn writes(&self) -> Relation {
        Relation::union([self.certain_writes.clone(), self.possible_writes.clone()])
    }

    /// Every pair of instances, in source order, that may touch one element while at least one writes it.
    ///
    /// This is the transitive closure of the dependences, found without dataflow analysis, so a schedule that is
    /// checked against it does not rest on the analysis that produced it.
    pub fn conflicts(&self) -> Relation {
        let writes = self.writes();
        let pairs = [writes.meets(&writes), writes.meets(&self.reads), self.reads.meets(&writes)];
        self.in_order(&Relation::union(pairs))
    }

    /// The pairs of instances whose first comes first in the source.
    pub fn in_order(&self, pairs: &Relation) -> Relation {
        pairs.ordered_by(&self.time)
    }

    /// From each write to the reads that may see its value.
    pub fn flow(&self) -> Result<Flow> {
        self.reads.flow(&self.certain_writes, &self.possible_writes, &self.time)
    }

    /// The pairs of an instance that makes the access `write`, and a later one that overwrites its element.
    pub fn overwrites(&self, write: &Relation) -> Relation {
        write.meets(&self.certain_writes).ordered_by(&self.time)
    }

    pub fn dependences(&self) -> Result<Dependences> {
        let values = self.flow()?;
        let overwritable = Relation::union([self.reads.clone(), self.possible_writes.clone()]);
        let storage = self.writes().flow(&self.certain_writes, &overwritable, &self.time)?;
        Ok(Dependences {
            direct: Relation::union([values.dependences, storage.dependences]),
            live_in: values.unsourced,
        })
    }
}

/// `statement instance -> array element`. An unknown subscript may be anything.
pub fn access_relation(model: &Model, id: StatementId, access: &Access) -> Relation {
    let statement = &model.statements[id];
    let element = Var::many(access.subscripts.len());
    let holds = &statement.domain & &access.touches(&element);
    Relation::new(&holds, (Tuple::Statement(id), &statement.iterators), (Tuple::Array(access.array), &element))
}
