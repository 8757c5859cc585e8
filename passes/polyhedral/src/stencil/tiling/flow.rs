//! The steps of one pass as a graph of versions of fields, each made a fixed number of rows behind the first.
//!
//! A block streams along Z. In the iteration for row `r`, a node makes row `r - lag` of its results.

use itertools::Itertools;

use super::{Offset, Sweeps, Z, lift};
use crate::stencil::{FieldId, RegionId, Role, Touch};

pub type NodeId = usize;
pub type VersionId = usize;

/// Along each axis, a number of points before and one after.
pub type Halo = [[i64; 2]; 3];

pub struct Flow {
    /// Each after those whose results it uses.
    pub nodes: Vec<Node>,
    pub versions: Vec<Version>,
    /// The last version of each array's field that the steps write.
    pub outputs: Vec<VersionId>,
    /// The points of each field, and of any, that an output depends on.
    pub reach: Vec<Halo>,
    pub halo: Halo,
}

/// When a statement runs that only hands a value to a later one of its nest, as the terms of a sum over neighbours do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sums {
    /// As soon as its row is there, if that saves registers.
    Spread,
    /// With that later one.
    Together,
}

pub struct Node {
    pub work: Work,
    pub lag: i64,
    pub results: Vec<VersionId>,
    pub uses: Vec<Use>,
}

#[derive(Clone, Copy)]
pub enum Work {
    Load(FieldId),
    Stage { stage: usize, step: i64 },
}

#[derive(Clone, Copy)]
pub struct Version {
    pub field: FieldId,
    pub node: NodeId,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub version: VersionId,
    pub offset: Offset,
    pub purpose: Purpose,
    /// Whether a point that is far from all boundaries has this use.
    pub in_bulk: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The points of the region read it by this access of the statement.
    Read { access: usize, region: RegionId },
    /// Outside the stage's region, this result is a copy of it.
    Keep(VersionId),
}

/// What a field holds after the stages so far.
#[derive(Clone, Copy)]
struct Latest {
    version: VersionId,
    /// The step and region that wrote it, and the version that it equals elsewhere.
    write: Option<(i64, RegionId, Option<VersionId>)>,
}

impl Flow {
    pub fn new(sweeps: &Sweeps, steps: i64, sums: Sums) -> Self {
        let stencil = &sweeps.stencil;
        let (nodes, versions, outputs, reach, halo) = Default::default();
        let mut flow = Self { nodes, versions, outputs, reach, halo };
        let mut latest = vec![None; stencil.fields.len()];
        for step in 0..steps {
            let is_now = |region: RegionId| stencil.regions[region].phase == step as usize % stencil.period;
            for stage in stencil.stages.iter().positions(|stage| is_now(stage.region)) {
                flow.add_stage(sweeps, stage, step, &mut latest);
            }
        }
        let written = stencil.fields.iter().zip(latest).filter(|(field, _)| field.role.is_stored());
        flow.outputs = written.filter_map(|(_, latest)| Some(latest?.version)).collect();
        flow.delay(sweeps, sums);
        flow.reach = flow.cones(stencil.fields.len());
        flow.halo = flow.reach.iter().copied().fold(Halo::default(), widest);
        flow
    }

    fn add_version(&mut self, field: FieldId) -> VersionId {
        self.versions.push(Version { field, node: self.nodes.len() });
        self.versions.len() - 1
    }

    /// The field's latest version.
    fn current(&mut self, sweeps: &Sweeps, field: FieldId, latest: &mut [Option<Latest>]) -> Option<VersionId> {
        if latest[field].is_none() && sweeps.stencil.fields[field].role != Role::Local {
            let version = self.add_version(field);
            self.nodes.push(Node { work: Work::Load(field), lag: 0, results: vec![version], uses: Vec::new() });
            latest[field] = Some(Latest { version, write: None });
        }
        Some(latest[field]?.version)
    }

    fn add_stage(&mut self, sweeps: &Sweeps, index: usize, step: i64, latest: &mut [Option<Latest>]) {
        let (stencil, mut uses) = (&sweeps.stencil, Vec::new());
        let stage = &stencil.stages[index];
        let is_bulk = |region: RegionId| stencil.regions[region].is_bulk;
        for (access, touch) in stage.touches.iter().enumerate() {
            let Touch::Read(field, cases) = touch else { continue };
            let Some(version) = self.current(sweeps, *field, latest) else { continue };
            for (position, case) in cases.iter().sorted_by_key(|case| !is_bulk(case.region)).enumerate() {
                let (purpose, in_bulk) =
                    (Purpose::Read { access, region: case.region }, position == 0 && is_bulk(stage.region));
                uses.push(Use { version, offset: lift(&case.offset, 0), purpose, in_bulk });
            }
        }
        let mut kept = |field: FieldId| match latest[field].and_then(|latest| latest.write) {
            Some((when, region, elsewhere)) if when == step && region == stage.region => elsewhere,
            Some((when, ..)) if when == step => self.current(sweeps, field, latest),
            _ if sweeps.outlives_step(field) => self.current(sweeps, field, latest),
            _ => None,
        };
        let written = stage.writes().unique().map(|field| (field, kept(field))).collect_vec();
        let mut results = Vec::new();
        for (field, kept) in written {
            let version = self.add_version(field);
            let (purpose, in_bulk) = (Purpose::Keep(version), !is_bulk(stage.region));
            uses.extend(kept.map(|version| Use { version, offset: [0; 3], purpose, in_bulk }));
            latest[field] = Some(Latest { version, write: Some((step, stage.region, kept)) });
            results.push(version);
        }
        // No registers hold a constant field for the next stage, unless that is of this nest and may share neighbours.
        let goes_on = stencil.stages.get(index + 1).is_some_and(|next| {
            next.nest() == stage.nest() && stencil.regions[next.region].phase == stencil.regions[stage.region].phase
        });
        for field in stencil.fields.iter().positions(|field| field.role == Role::Constant) {
            if !goes_on || sweeps.early_reads[field].iter().all(|(case, _)| case.is_here()) {
                latest[field] = None;
            }
        }
        let lag = uses.iter().map(|used| self.lag(used.version) + used.offset[Z]).fold(0, i64::max);
        self.nodes.push(Node { work: Work::Stage { stage: index, step }, lag, results, uses });
    }

    pub fn lags(&self) -> impl Iterator<Item = i64> {
        self.nodes.iter().map(|node| node.lag)
    }

    pub fn lag(&self, version: VersionId) -> i64 {
        self.nodes[self.versions[version].node].lag
    }

    /// How many iterations ago the row that `node` uses was made.
    pub fn age(&self, node: NodeId, used: &Use) -> i64 {
        self.nodes[node].lag - used.offset[Z] - self.lag(used.version)
    }

    /// Makes each node as late as its users allow, for as long as that leaves no more rows in registers.
    fn delay(&mut self, sweeps: &Sweeps, sums: Sums) {
        let mut users = vec![Vec::new(); self.versions.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.uses.iter().enumerate().for_each(|(index, used)| users[used.version].push((id, index)));
        }
        let ages = |flow: &Self, version: VersionId| {
            users[version].iter().map(|&(node, index)| flow.age(node, &flow.nodes[node].uses[index])).collect_vec()
        };
        for id in (0..self.nodes.len()).rev() {
            let Node { results, uses, .. } = &self.nodes[id];
            let slack = results.iter().flat_map(|&result| ages(self, result)).min().unwrap_or(0);
            let nest = |node: NodeId| match self.nodes[node].work {
                Work::Stage { stage, step } => Some((step, sweeps.stencil.stages[stage].nest())),
                Work::Load(_) => None,
            };
            let mut own_users = results.iter().flat_map(|&result| &users[result]);
            if sums == Sums::Together && own_users.all(|&(user, _)| nest(user) == nest(id)) {
                self.nodes[id].lag += slack;
                continue;
            }
            // The load of a constant field follows its user, if it has only one.
            let is_held = |&version: &VersionId| {
                sweeps.stencil.fields[self.versions[version].field].role != Role::Constant
                    || !users[version].iter().map(|&(node, _)| node).all_equal()
            };
            let touched =
                uses.iter().map(|used| used.version).unique().chain(results.clone()).filter(is_held).collect_vec();
            let rows =
                |flow: &Self| touched.iter().filter_map(|&version| ages(flow, version).into_iter().max()).sum::<i64>();
            for _ in 0..slack {
                let before = rows(self);
                self.nodes[id].lag += 1;
                if rows(self) > before {
                    self.nodes[id].lag -= 1;
                    break;
                }
            }
        }
    }

    fn cones(&self, fields: usize) -> Vec<Halo> {
        let mut needed = vec![None; self.versions.len()];
        self.outputs.iter().for_each(|&output| needed[output] = Some([[0; 2]; 3]));
        for node in self.nodes.iter().rev() {
            let Some(own) = node.results.iter().filter_map(|&result| needed[result]).reduce(widest) else { continue };
            for Use { version, offset, .. } in &node.uses {
                let reach = [0, 1, 2].map(|axis| [own[axis][0] - offset[axis], own[axis][1] + offset[axis]]);
                needed[*version] = Some(needed[*version].map_or(reach, |known| widest(known, reach)));
            }
        }
        let mut cones = vec![Halo::default(); fields];
        for (version, needed) in self.versions.iter().zip(needed) {
            cones[version.field] = widest(cones[version.field], needed.unwrap_or_default());
        }
        cones
    }

    /// The least and the greatest lag at which the field is loaded.
    pub fn load_lags(&self, field: FieldId) -> (i64, i64) {
        let loads = self.nodes.iter().filter(|node| matches!(node.work, Work::Load(loaded) if loaded == field));
        loads.map(|node| node.lag).minmax().into_option().unwrap_or((0, 0))
    }
}

fn widest(a: Halo, b: Halo) -> Halo {
    [0, 1, 2].map(|axis| [0, 1].map(|side| a[axis][side].max(b[axis][side])))
}
