//! The index from parents to their children.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::state::EntityId;

/// Parents go by name, as they do on the wire, so a child can arrive before its parent.
#[derive(Debug, Default)]
pub struct Hierarchy {
    parents: BTreeMap<EntityId, String>,
    children: HashMap<String, BTreeSet<EntityId>>,
}

impl Hierarchy {
    pub fn set_parent(&mut self, child: EntityId, parent: Option<&str>) {
        if self.parent(child) == parent {
            return;
        }
        if let Some(former) = self.parents.remove(&child)
            && let Some(siblings) = self.children.get_mut(&former)
        {
            siblings.remove(&child);
            if siblings.is_empty() {
                self.children.remove(&former);
            }
        }
        if let Some(parent) = parent {
            self.parents.insert(child, parent.to_owned());
            self.children.entry(parent.to_owned()).or_default().insert(child);
        }
    }

    pub fn parent(&self, child: EntityId) -> Option<&str> {
        self.parents.get(&child).map(String::as_str)
    }

    pub fn children(&self, parent: &str) -> impl Iterator<Item = EntityId> {
        self.children.get(parent).into_iter().flatten().copied()
    }

    /// Every entity that has a parent.
    pub fn attached(&self) -> impl Iterator<Item = EntityId> {
        self.parents.keys().copied()
    }
}
