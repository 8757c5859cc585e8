//! A nest's model and order as JSON in the shape of Polly's JSCoP, to be edited and read back.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use terrace_core::prelude::{DYNAMIC, Ir};

use crate::dependences::{Accesses, access_relation};
use crate::isl::{Formula, Names, Relation, Term, Tuple};
use crate::model::{self, ArrayId, Model, Origin, SourceNest};
use crate::refusal::{Refusal, Result};
use crate::{nest, schedule};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Scop {
    version: u32,
    name: String,
    #[serde(default)]
    location: String,
    context: String,
    arrays: Vec<Array>,
    statements: Vec<Statement>,
}

#[derive(Serialize, Deserialize)]
struct Array {
    name: String,
    sizes: Vec<String>,
    #[serde(rename = "type")]
    element: String,
}

#[derive(Serialize, Deserialize)]
struct Statement {
    name: String,
    domain: String,
    schedule: String,
    accesses: Vec<Access>,
}

#[derive(Serialize, Deserialize)]
struct Access {
    kind: String,
    relation: String,
}

/// One nest, and the file that is its own.
pub struct Exchange<'a> {
    pub ir: &'a Ir,
    pub nest: &'a SourceNest,
    /// The function's name and the nest's number in it.
    pub name: &'a str,
}

impl Exchange<'_> {
    fn path(&self, folder: &Path) -> PathBuf {
        let safe = |c: char| {
            if c.is_ascii_alphanumeric() || "_.-".contains(c) { c.to_string() } else { format!("%{:x}", u32::from(c)) }
        };
        folder.join(format!("{}.jscop", self.name.chars().map(safe).join("")))
    }

    fn arrays(&self, model: &Model) -> Vec<ArrayId> {
        model.accesses(&self.nest.statements).map(|(_, access)| access.array).unique().collect()
    }

    /// Names that depend on this nest alone.
    fn names(&self, model: &Model) -> Names {
        let statements =
            self.nest.statements.iter().enumerate().map(|(n, &id)| (Tuple::Statement(id), format!("Stmt_{n}")));
        let arrays =
            self.arrays(model).into_iter().enumerate().map(|(n, array)| (Tuple::Array(array), format!("MemRef_{n}")));
        let parameters = self.nest.parameters.iter().enumerate().map(|(n, &var)| (var, format!("p_{n}")));
        Names { tuples: statements.chain(arrays).collect(), parameters: parameters.collect() }
    }

    pub fn export(&self, model: &Model, folder: &Path) -> Result<()> {
        let names = self.names(model);
        let array = |array: ArrayId| {
            let size = |dim: usize| match &model.arrays[array].origin {
                Origin::Memref { shape, .. } if shape[dim] != DYNAMIC => shape[dim].to_string(),
                _ => "*".into(),
            };
            let (sizes, element) =
                ((0..model.arrays[array].rank).map(size).collect(), model.arrays[array].element.show(self.ir));
            Array { name: names.tuple(Tuple::Array(array)).into(), sizes, element }
        };
        let order = model.source_order(&self.nest.statements);
        let mut statements = Vec::new();
        for placed in nest::placed(&order) {
            let (id, statement) = (*placed.leaf, &model.statements[*placed.leaf]);
            // Like Polly's, these relations leave out what the domain already says.
            let show = |relation: Relation| names.show(&relation.given_domain(&model.instances(id)));
            let access = |access: &model::Access| {
                Ok(Access { kind: access.noun().into(), relation: show(access_relation(model, id, access))? })
            };
            statements.push(Statement {
                name: names.tuple(Tuple::Statement(id)).into(),
                domain: names.show_domain(&model.instances(id))?,
                schedule: show(model.placing(id, &placed.time(nest::depth(&order))))?,
                accesses: statement.accesses.iter().map(access).collect::<Result<_>>()?,
            });
        }
        let scop = Scop {
            version: VERSION,
            name: self.name.into(),
            location: self.nest.op.loc(self.ir).show(self.ir),
            context: names.show_condition(&Formula::always().without(&self.nest.invalid))?,
            arrays: self.arrays(model).into_iter().map(array).collect(),
            statements,
        };
        let path = self.path(folder);
        let write = || -> std::io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            serde_json::to_writer_pretty(&mut file, &scop)?;
            file.persist(&path)?;
            Ok(())
        };
        write().map_err(|error| Refusal::new(format!("cannot write {}: {error}", path.display())))
    }

    /// The nest in the order that its file gives, if it has a file.
    pub fn import(&self, model: &mut Model, folder: &Path) -> Result<Option<SourceNest>> {
        let path = self.path(folder);
        let in_file = |why: Refusal| Refusal { reason: format!("{}: {}", path.display(), why.reason), ..why };
        match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && folder.is_dir() => Ok(None),
            Err(error) => Err(in_file(Refusal::new(error.to_string()))),
            Ok(text) => {
                let scop = serde_json::from_str(text.trim_start_matches('\u{feff}'))
                    .map_err(|error| Refusal::new(error.to_string()));
                scop.and_then(|scop| self.reorder(model, &scop)).map(Some).map_err(in_file)
            }
        }
    }

    fn reorder(&self, model: &mut Model, scop: &Scop) -> Result<SourceNest> {
        let ensure = |holds: bool, problem: String| if holds { Ok(()) } else { Err(Refusal::new(problem)) };
        let (names, ids) = (self.names(model), &self.nest.statements);
        ensure(
            scop.version == VERSION,
            format!("its version is {}, and this terrace reads version {VERSION}", scop.version),
        )?;
        ensure(
            scop.statements.len() == ids.len(),
            format!("it has {} statements, and the nest {}", scop.statements.len(), ids.len()),
        )?;
        // The subscripts of a memref that the model sees as rows cannot be compared with flat ones.
        let is_given_flat = |array: ArrayId| {
            let is_flat = |given: &Array| given.name == names.tuple(Tuple::Array(array)) && given.sizes.len() == 1;
            matches!(model.arrays[array].origin, Origin::Flat { .. }) && scop.arrays.iter().any(is_flat)
        };
        let mut times = Vec::new();
        for &id in ids {
            let (name, statement, instances) =
                (names.tuple(Tuple::Statement(id)), &model.statements[id], model.instances(id));
            let given = scop
                .statements
                .iter()
                .find(|given| given.name == name)
                .ok_or_else(|| Refusal::new(format!("{name} is missing")))?;
            let unreadable = |what: &str| {
                Refusal::new(format!("{what} of {name} is not in isl's syntax, or has names that the nest lacks"))
            };
            let domain = names.read_domain(&given.domain).map_err(|_| unreadable("the domain"))?;
            ensure(
                domain.same_as(&instances)?,
                format!("the domain of {name} differs from the nest's; only the schedule may change"),
            )?;
            ensure(
                given.accesses.len() == statement.accesses.len(),
                format!("{name} has {} accesses", statement.accesses.len()),
            )?;
            for (given, access) in given.accesses.iter().zip(&statement.accesses) {
                // By meaning: a relation may be written in other pieces, and say anything outside the domain.
                let relation =
                    names.read(&given.relation).map_err(|_| unreadable("an access"))?.within_domain(&instances);
                let is_same = given.kind == access.noun()
                    && (is_given_flat(access.array) || relation.same_as(&access_relation(model, id, access))?);
                ensure(
                    is_same,
                    format!("the access {} differs from the nest's; only the schedule may change", given.relation),
                )?;
            }
            let schedule =
                names.read(&given.schedule).map_err(|_| unreadable("the schedule"))?.within_domain(&instances);
            let time = schedule.as_function(id, &statement.iterators)?;
            let time = time
                .ok_or_else(|| Refusal::new(format!("the schedule of {name} does not give each instance one time")))?;
            let is_total = statement.domain.implies(&Formula::all(time.iter().map(Term::defined)))?;
            ensure(is_total, format!("the schedule of {name} does not give each instance one time"))?;
            times.push(time.iter().map(|coordinate| coordinate.given(&statement.domain)).collect_vec());
        }
        let length = times.iter().map(Vec::len).max().unwrap_or(0);
        times.iter_mut().for_each(|time| time.resize(length, 0.into()));

        let time = Relation::union(ids.iter().zip(&times).map(|(&id, time)| model.placing(id, time)));
        let conflicts = Accesses::of(model, ids).conflicts();
        schedule::refuse_broken(model, &conflicts.without(&conflicts.ordered_by(&time)))?;
        Ok(SourceNest { statements: model::reorder(model, ids, &times)?, ..self.nest.clone() })
    }
}
