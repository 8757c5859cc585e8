//! Relations in isl's own syntax, under names that are fit to be stored.

use isl_rs::{DimType, Map, Set, UnionMap};

use super::{Error, Formula, Relation, Result, Tuple, Var, with_context};

/// What parameters and tuples are called in the text. A point has no name.
pub struct Names {
    pub parameters: Vec<(Var, String)>,
    pub tuples: Vec<(Tuple, String)>,
}

impl Names {
    pub fn tuple(&self, tuple: Tuple) -> &str {
        self.tuples.iter().find(|(own, _)| *own == tuple).map_or("", |(_, name)| name)
    }

    /// `relation` is between one pair of kinds of tuple.
    pub fn show(&self, relation: &Relation) -> Result<String> {
        Ok(self.outward(relation.take()?.as_map()?)?.to_str()?.to_owned())
    }

    pub fn show_domain(&self, relation: &Relation) -> Result<String> {
        Ok(self.outward(relation.take()?.as_map()?)?.domain()?.to_str()?.to_owned())
    }

    pub fn show_condition(&self, formula: &Formula) -> Result<String> {
        Ok(self.outward(Map::from_range(formula.take()?.from_params()?)?)?.params()?.to_str()?.to_owned())
    }

    pub fn read(&self, text: &str) -> Result<Relation> {
        self.inward(with_context(|context| Map::read_from_str(context, without_nul(text)))?)
    }

    /// A set, as the relation from its tuples to the point with no coordinates.
    pub fn read_domain(&self, text: &str) -> Result<Relation> {
        self.inward(Map::from_domain(with_context(|context| Set::read_from_str(context, without_nul(text)))?)?)
    }

    fn outward(&self, mut map: Map) -> Result<Map> {
        map = map.drop_unused_params()?;
        for (var, name) in &self.parameters {
            if let Ok(position) = u32::try_from(map.find_dim_by_id(DimType::Param, &var.id()?)?) {
                map = map.set_dim_name(DimType::Param, position, name)?;
            }
        }
        for position in 0..map.dim(DimType::In)? as u32 {
            map = map.set_dim_name(DimType::In, position, &format!("i{position}"))?;
        }
        // Coordinates without names print as their values alone.
        let range = map.get_space()?.range()?;
        let mut nameless = range.copy()?.params()?.add_unnamed_tuple_ui(range.dim(DimType::Set)? as u32)?;
        if range.has_tuple_name(DimType::Set)? {
            nameless = nameless.set_tuple_name(DimType::Set, range.get_tuple_name(DimType::Set)?)?;
        }
        map = map.apply_range(Map::identity(nameless.map_from_set()?)?)?;
        for side in [DimType::In, DimType::Out] {
            let inner = if map.has_tuple_name(side)? { map.get_tuple_name(side)?.to_owned() } else { String::new() };
            map = match self.tuples.iter().find(|(tuple, _)| tuple.name() == inner) {
                Some((_, name)) => map.set_tuple_name(side, name)?,
                None => map.reset_tuple_id(side)?,
            };
        }
        Ok(map)
    }

    fn inward(&self, mut map: Map) -> Result<Relation> {
        let unknown = || Error("unknown name".into());
        map = map.drop_unused_params()?;
        for position in 0..map.dim(DimType::Param)? as u32 {
            let name = map.get_dim_name(DimType::Param, position)?;
            let (var, _) = self.parameters.iter().find(|(_, own)| own == name).ok_or_else(unknown)?;
            map = map.set_dim_id(DimType::Param, position, var.id()?)?;
        }
        for side in [DimType::In, DimType::Out] {
            let tuple = if map.has_tuple_name(side)? {
                let name = map.get_tuple_name(side)?;
                self.tuples.iter().find(|(_, own)| own == name).ok_or_else(unknown)?.0
            } else {
                map = if side == DimType::Out { map.flatten_range()? } else { map };
                Tuple::Point
            };
            map = map.set_tuple_name(side, &tuple.name())?;
        }
        Ok(Relation::build(|| Ok(UnionMap::from_map(map)?)))
    }
}

/// isl-rs panics on a NUL, which no valid text has.
fn without_nul(text: &str) -> &str {
    if text.contains('\0') { "" } else { text }
}
