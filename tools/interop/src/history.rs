//! What a sender has had on every tick, to hold its replicas against.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::ends::Replica;
use crate::precision::is_alike;
use crate::values::{Attributes, Kind, Profile, State};

#[derive(Clone, Debug)]
pub struct Original {
    /// The kind of its next state.
    pub kind: Kind,
    pub state: State,
    pub attributes: Rc<Attributes>,
    /// By peer.
    pub is_relevant: Vec<bool>,
}

pub type World = BTreeMap<String, Original>;

pub struct History {
    worlds: Vec<Rc<World>>,
    profile: Option<Profile>,
}

impl History {
    pub fn new(profile: Option<Profile>) -> Self {
        Self { worlds: Vec::new(), profile }
    }

    /// Call once per tick.
    pub fn push(&mut self, world: Rc<World>) {
        self.worlds.push(world);
    }

    /// The state has to be that of its capture time, and to have gone with these attributes since.
    pub fn check_update(&self, peer: usize, replica: &Replica) -> Result<(), String> {
        // An entity without motion has no capture time.
        let has_motion = replica.state.kind != Kind::Empty;
        let since = self.worlds.get(if has_motion { replica.captured } else { 0 }..).unwrap_or_default();
        let captured = since.first().and_then(|world| world.get(&replica.name));
        let is_on_time = captured.is_some_and(|then| is_alike(&then.state, &replica.state, self.profile));
        if (is_on_time || !has_motion) && since.iter().rev().any(|world| self.has(world, peer, replica)) {
            return Ok(());
        }
        Err(format!("peer {peer} decoded what was never sent:\n  got {replica:?}\n sent {captured:?}"))
    }

    /// The replicas have to be exactly the relevant entities, as they are now.
    pub fn check_settled(&self, peer: usize, replicas: &[Replica]) -> Result<(), String> {
        let world = self.worlds.last().ok_or("nothing was sent")?;
        let relevant: Vec<_> = world.keys().filter(|name| world[*name].is_relevant[peer]).collect();
        let mut names: Vec<_> = replicas.iter().map(|replica| &replica.name).collect();
        names.sort();
        if names != relevant {
            return Err(format!("peer {peer} ends with {names:?}, not {relevant:?}"));
        }
        match replicas.iter().find(|replica| !self.has(world, peer, replica)) {
            Some(stale) => Err(format!("peer {peer} ends with {stale:?}, not {:?}", world[&stale.name])),
            None => Ok(()),
        }
    }

    fn has(&self, world: &World, peer: usize, replica: &Replica) -> bool {
        world.get(&replica.name).is_some_and(|original| {
            original.is_relevant[peer]
                && *original.attributes == replica.attributes
                && is_alike(&original.state, &replica.state, self.profile)
        })
    }
}
