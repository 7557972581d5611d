//! Finds the replicas that joints connect, and keeps them from jumping one without the other.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Range;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::binding::{Binding, Update, Way};
use super::engine::{Engine, Joint};
use crate::correct::internals::Kinematics;
use crate::state::{Dim, EntityId};

/// The longest that a jump waits for the rest of its group, which a lost packet may have held up.
const LONGEST_WAIT: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug)]
pub(super) struct Member<D: Dim, H> {
    pub handle: H,
    pub id: Option<EntityId>,
    /// The joint that it hangs from. The other body comes earlier in the order.
    pub joint: Option<Joint<D, H>>,
    /// Its place among the updates, unless it follows none or is moved by hand.
    update: Option<usize>,
}

/// The bodies that have yet to be hung, and their places among the updates.
type Loose<H> = FxHashMap<H, Option<usize>>;

#[derive(Debug)]
pub(super) struct Groups<D: Dim, H> {
    members: Vec<Member<D, H>>,
    groups: Vec<Range<usize>>,
    handles: FxHashSet<H>,
}

impl<D: Dim, H> Default for Groups<D, H> {
    fn default() -> Self {
        Self { members: Vec::new(), groups: Vec::new(), handles: FxHashSet::default() }
    }
}

impl<D: Dim, H: Copy + Eq + Hash> Groups<D, H> {
    pub fn in_order(&self) -> &[Member<D, H>] {
        &self.members
    }

    pub fn members(&self) -> impl Iterator<Item = EntityId> {
        self.members.iter().filter_map(|member| member.id)
    }

    pub fn contains(&self, handle: H) -> bool {
        self.handles.contains(&handle)
    }

    pub fn find<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &E,
        updates: &[Update<D>],
        unfollowed: &[EntityId],
        bindings: &BTreeMap<EntityId, Binding<D, H>>,
        ids: &FxHashMap<H, EntityId>,
    ) {
        self.members.clear();
        self.groups.clear();
        self.handles.clear();
        let jointed: Vec<_> = (updates.iter().enumerate())
            .filter_map(|(index, update)| Some((bindings.get(&update.id)?.handle, index)))
            .filter(|&(handle, _)| engine.joints(handle).next().is_some())
            .collect();
        self.handles.extend(jointed.iter().map(|&(handle, _)| handle));
        let hangs = |update: &Update<D>| !update.state.kinematic && !matches!(update.way, Way::Riding(_));
        let gliding = gliding(engine, unfollowed, bindings, ids);
        self.handles.extend(&gliding);
        let mut loose: Loose<H> = gliding.iter().map(|&handle| (handle, None)).collect();
        let replicas = jointed.iter().filter(|&&(_, index)| hangs(&updates[index]));
        loose.extend(replicas.map(|&(handle, index)| (handle, Some(index))));
        for first in gliding.into_iter().chain(jointed.iter().map(|&(handle, _)| handle)) {
            if loose.contains_key(&first) {
                self.add_group(engine, first, &mut loose, ids);
            }
        }
    }

    /// Takes the `loose` bodies that are connected to the `first`. They hang from whatever else they are jointed
    /// to, by the shortest way, and otherwise from that body.
    fn add_group<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &E,
        first: H,
        loose: &mut Loose<H>,
        ids: &FxHashMap<H, EntityId>,
    ) {
        let start = self.members.len();
        let root = |handle, update| Member { handle, id: ids.get(&handle).copied(), joint: None, update };
        let (mut seen, mut to_visit, mut entrances) =
            (FxHashSet::from_iter([first]), vec![first], Vec::new());
        while let Some(handle) = to_visit.pop() {
            for joint in engine.joints(handle) {
                if !loose.contains_key(&joint.other) {
                    self.members.extend(seen.insert(joint.other).then(|| root(joint.other, None)));
                    entrances.push((handle, joint));
                } else if seen.insert(joint.other) {
                    to_visit.push(joint.other);
                }
            }
        }
        let mut next = self.members.len();
        if entrances.is_empty() {
            self.members.push(root(first, loose.remove(&first).flatten()));
        }
        let mut hang = |members: &mut Vec<_>, handle, joint| {
            members.extend(
                loose.remove(&handle).map(|update| Member { joint: Some(joint), ..root(handle, update) }),
            );
        };
        entrances.into_iter().for_each(|(handle, joint)| hang(&mut self.members, handle, joint));
        while let Some(parent) = self.members.get(next).map(|member| member.handle) {
            for joint in engine.joints(parent) {
                let reversed =
                    Joint { other: parent, anchor: joint.other_anchor, other_anchor: joint.anchor, ..joint };
                hang(&mut self.members, joint.other, reversed);
            }
            next += 1;
        }
        self.groups.push(start..next);
    }

    /// A group's snapshots may come in different packets. Members that have jumped go on with their last state
    /// until the others' are as new.
    pub fn hold_back_jumps(
        &self,
        updates: &mut [Update<D>],
        bindings: &mut BTreeMap<EntityId, Binding<D, H>>,
    ) {
        for group in &self.groups {
            let indices = || self.members[group.clone()].iter().filter_map(|member| member.update);
            let jumps: Vec<_> =
                indices().filter_map(|index| Jump::of(index, &updates[index], bindings)).collect();
            let Some(waited) = jumps.iter().map(|jump| jump.waited).max() else { continue };
            let oldest = indices().map(|index| updates[index].context.age).max().unwrap_or_default();
            // Whoever is no newer than a jumper's last state has yet to hear of the jump.
            let is_ahead = |Jump { stale, .. }: &Jump<D>| {
                oldest.saturating_add(stale.context.dt / 2) >= stale.context.age
            };
            let is_alone = indices().count() == 1;
            let waits = waited <= LONGEST_WAIT && jumps.iter().any(is_ahead);
            for Jump { index, stale, .. } in jumps {
                let Some(binding) = bindings.get_mut(&stale.id) else { continue };
                binding.waited = waits.then_some(waited);
                if waits {
                    updates[index] = stale;
                    continue;
                }
                updates[index].context.snap = true;
                // Playback would reach the members' jumps on different ticks. Without a past it jumps at once.
                if let Some(playback) = binding.interpolation().filter(|_| !is_alone) {
                    playback.reset();
                }
            }
        }
    }
}

/// The jointed bodies that follow nobody, if one of those that they are connected to still hides a change of owner.
/// Each has a glide of its own, which would part their joints.
fn gliding<E: Engine<Dim = D, Handle = H>, D: Dim, H: Copy + Eq + Hash>(
    engine: &E,
    unfollowed: &[EntityId],
    bindings: &BTreeMap<EntityId, Binding<D, H>>,
    ids: &FxHashMap<H, EntityId>,
) -> Vec<H> {
    let is_free = |handle: H| {
        let binding = ids.get(&handle).and_then(|id| bindings.get(id));
        binding.is_some_and(|binding| binding.last.is_none() && binding.carrier.is_none())
            && engine.state(handle).is_some_and(|state| !state.kinematic)
    };
    let glides =
        |id| bindings.get(id).filter(|binding| !binding.glide.is_zero()).map(|binding| binding.handle);
    let mut to_visit: Vec<H> = unfollowed.iter().filter_map(glides).collect();
    let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
    while let Some(handle) = to_visit.pop() {
        if engine.joints(handle).next().is_some() && is_free(handle) && seen.insert(handle) {
            found.push(handle);
            to_visit.extend(engine.joints(handle).map(|joint| joint.other));
        }
    }
    found
}

/// A member that jumps on this tick, or has been waiting to.
struct Jump<D: Dim> {
    /// Its place among the updates.
    index: usize,
    /// What it follows if it waits.
    stale: Update<D>,
    waited: Duration,
}

impl<D: Dim> Jump<D> {
    fn of<H>(index: usize, update: &Update<D>, bindings: &BTreeMap<EntityId, Binding<D, H>>) -> Option<Self> {
        let (binding, dt) = (bindings.get(&update.id)?, update.context.dt);
        let last = binding.last.filter(|last| last.way == update.way && !binding.has_new_owner)?;
        let waited = binding.waited.unwrap_or_default().saturating_add(dt);
        (binding.waited.is_some() || update.context.snap || is_leap(&last, update)).then(|| Self {
            index,
            stale: last.aged(dt),
            waited,
        })
    }
}

/// Whether a body moved much further than its velocities explain, though nobody marked a teleport.
fn is_leap<D: Dim>(last: &Update<D>, next: &Update<D>) -> bool {
    let (from, to) = (Kinematics::of(&last.state), Kinematics::of(&next.state));
    let reach = from.linear.length().max(to.linear.length()) * last.context.age.as_secs_f32();
    from.position.distance(to.position) > reach + next.context.tuning.snap_distance()
}
