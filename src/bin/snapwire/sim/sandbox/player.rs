//! What a peer's player does: pick a body up, swing it at another, and let go.

use anyhow::Result;
use fastrand::Rng;
use glam::Vec3;
use snapwire::correct::Body;

use super::peer::Peer;
use super::scene::{REACH, ROPE_ENDS, SCENE_BODIES};
use crate::sim::scene::uniform;
use crate::sim::time::{DT, TICK_RATE};

const LIFTING_TICKS: u32 = 30;
const SWINGING_TICKS: u32 = 15;

pub struct Player {
    random: Rng,
    /// The ticks until the next grab.
    rest: u32,
    throw: Option<Throw>,
}

struct Throw {
    body: usize,
    tick: u32,
    from: Vec3,
    top: Vec3,
    velocity: Vec3,
}

impl Player {
    pub fn new(mut random: Rng) -> Self {
        Self { rest: random.u32(..TICK_RATE), random, throw: None }
    }

    /// Grabs and releases. Once the script is over it only finishes its throw.
    pub fn decide(&mut self, peer: &mut Peer, is_playing: bool) -> Result<()> {
        if let Some(throw) = &mut self.throw {
            throw.tick += 1;
            let held = peer.entity(throw.body).filter(|entity| entity.is_mine() && entity.is_held());
            match held.map(|entity| entity.id()) {
                Some(_) if throw.tick < LIFTING_TICKS + SWINGING_TICKS => return Ok(()),
                Some(id) => peer.room.release(id)?,
                None => {}
            }
            (self.throw, self.rest) = (None, self.random.u32(TICK_RATE / 4..TICK_RATE));
        } else if self.rest > 0 {
            self.rest -= 1;
        } else if is_playing {
            share_the_rope(peer)?;
            self.throw = self.grab(peer)?;
        }
        Ok(())
    }

    /// Moves what it holds, ahead of the step.
    pub fn act(&self, peer: &mut Peer) {
        let Some(throw) = &self.throw else { return };
        if peer.entity(throw.body).is_some_and(|entity| entity.is_mine()) {
            peer.body_mut(throw.body).move_to(throw.position().into());
        }
    }

    fn grab(&mut self, peer: &mut Peer) -> Result<Option<Throw>> {
        let [body, target] = [(); 2].map(|()| self.random.usize(..SCENE_BODIES));
        // Two hands on the rope could stretch it without limit.
        let shown = peer.entity(body).filter(|entity| entity.is_shown() && body != ROPE_ENDS[1]);
        let Some(id) = shown.map(|entity| entity.id()) else { return Ok(None) };
        peer.room.grab(id)?;
        let [from, target] = [body, target].map(|body| Vec3::from(Body::position(peer.body(body))));
        let top =
            from.clamp(Vec3::splat(-REACH), Vec3::splat(REACH)).with_z(uniform(&mut self.random, 1.8, 2.4));
        let heading = (target - top).with_z(0.0).normalize_or(Vec3::X);
        let velocity =
            heading * uniform(&mut self.random, 2.0, 6.0) + Vec3::Z * uniform(&mut self.random, 0.0, 2.0);
        Ok(Some(Throw { body, tick: 0, from, top, velocity }))
    }
}

impl Throw {
    /// Where the hand is after this tick: eased up to the top, then sped up evenly.
    fn position(&self) -> Vec3 {
        let ticks = self.tick + 1;
        let lifted = (ticks as f32 / LIFTING_TICKS as f32).min(1.0);
        let swung = ticks.saturating_sub(LIFTING_TICKS) as f32;
        let swing = self.velocity * (0.5 * swung * swung / SWINGING_TICKS as f32 * DT);
        self.from.lerp(self.top, lifted * lifted * (3.0 - 2.0 * lifted)) + swing
    }
}

/// Takes the rope's far end whenever another peer has both, so that the joint links two owners.
fn share_the_rope(peer: &mut Peer) -> Result<()> {
    if let [Some(near), Some(far)] = ROPE_ENDS.map(|end| peer.entity(end))
        && far.is_shown()
        && !far.is_mine()
        && near.owner() == far.owner()
    {
        peer.room.take(far.id())?;
    }
    Ok(())
}
