//! The game loop of every peer, and what their players can do.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::{Affine3A, Vec3};
use snapwire::correct::{CorrectionOutcome, capture_rigid_body};
use snapwire::room::{Room, Spawn, to_parent_frame};

use super::engine::prelude::*;
use super::peer::{Peer, Scene};
use super::{lift, lower};
use crate::game::{DT, FIRST_OWNER, PEERS, Setup, ticks};
use crate::net::Net;

pub struct Game {
    pub net: Net,
    peers: BTreeMap<&'static str, Peer>,
    leavers: Vec<&'static str>,
}

impl Game {
    /// Every peer builds the same scene. It returns once `FIRST_OWNER` owns all of it, and the clocks agree.
    pub fn new(setup: Setup, build: impl Fn(&mut Scene)) -> Self {
        let mut game = Self { net: setup.net(), peers: BTreeMap::new(), leavers: Vec::new() };
        for name in PEERS {
            game.net.join(name);
            let mut scene = Scene::new();
            build(&mut scene);
            let mut peer = Peer::new(&setup, scene);
            let timer = Duration::from_secs(if name == FIRST_OWNER { 0 } else { 60 });
            for (body, handle) in peer.scene.bodies.clone() {
                let spawn = Spawn::scene(body, capture_rigid_body(peer.scene.body(body)));
                let id = game.net.spawn(name, spawn.with_ownership_timer(timer));
                peer.bind(&game.net[name], id, handle);
            }
            game.peers.insert(name, peer);
        }
        game.run_until(|game| {
            PEERS.iter().all(|peer| game.net[*peer].entities().all(|body| body.is_shown()))
        });
        game.run(1.5);
        game
    }

    pub fn run(&mut self, seconds: f32) {
        (0..ticks(seconds)).for_each(|_| self.step());
    }

    #[track_caller]
    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        for _ in 0..ticks(20.0) {
            if is_done(self) {
                return;
            }
            self.step();
        }
        panic!("the game never got that far");
    }

    pub fn step(&mut self) {
        self.step_with(|_| {});
    }

    /// One tick of each peer's loop. `hand` acts between the events and the correction.
    pub fn step_with(&mut self, hand: impl FnOnce(&mut Self)) {
        self.peers.retain(|name, _| self.net.nodes.contains_key(*name));
        for (name, peer) in &mut self.peers {
            let (now, mut events) = (self.net.now(name), self.net.take_events(name));
            events.extend(std::iter::from_fn(|| self.net[*name].poll_event(now)));
            events.iter().for_each(|event| peer.apply(event));
        }
        hand(self);
        for (name, peer) in &mut self.peers {
            let (now, dt) = (self.net.now(name), self.net.tick);
            peer.correct(&mut self.net[*name], now, dt);
            peer.carry(&self.net[*name]);
            peer.step_and_capture(&mut self.net[*name], now + dt);
        }
        self.net.step();
    }

    /// Those that have neither left nor crashed.
    pub fn peers(&self) -> Vec<&'static str> {
        let is_in = |name: &&str| self.net.nodes.contains_key(*name) && !self.leavers.contains(name);
        PEERS.into_iter().filter(is_in).collect()
    }

    pub fn leave(&mut self, peer: &'static str) {
        self.net[peer].leave();
        self.leavers.push(peer);
    }

    /// The peer with the latest claim to a body, unless that one has gone.
    pub fn owner(&self, name: &str) -> Option<&'static str> {
        let claimants = self.peers().into_iter().filter(|peer| self.net.entity(peer, name).is_mine());
        claimants.rev().max_by_key(|peer| self.net.entity(peer, name).epoch())
    }

    pub fn scene(&mut self, peer: &str) -> &mut Scene {
        &mut self.peers.get_mut(peer).unwrap().scene
    }

    pub fn body(&mut self, peer: &str, name: &str) -> &mut RigidBody {
        self.scene(peer).body(name)
    }

    pub fn position(&self, peer: &str, name: &str) -> Vec3 {
        let scene = &self.peers[peer].scene;
        lift(scene.world.bodies[scene.handle(name)].translation())
    }

    #[track_caller]
    pub fn drawn_pose(&self, peer: &str, name: &str) -> Affine3A {
        self.peers[peer].drawn(self.net.id(peer, name)).unwrap()
    }

    #[track_caller]
    pub fn drawn(&self, peer: &str, name: &str) -> Vec3 {
        self.drawn_pose(peer, name).translation.into()
    }

    /// Where a body is drawn in the frame of another.
    pub fn drawn_within(&self, peer: &str, name: &str, frame: &str) -> Vec3 {
        self.drawn_pose(peer, frame).inverse().transform_point3(self.drawn(peer, name))
    }

    /// How far apart the two halves of a chain's worst joint are drawn.
    pub fn drawn_gap(&self, peer: &str, chain: &[&str]) -> f32 {
        gap(chain, |name, point| self.drawn_pose(peer, name).transform_point3(point))
    }

    /// The same in the engine.
    pub fn gap(&self, peer: &str, chain: &[&str]) -> f32 {
        let scene = &self.peers[peer].scene;
        gap(chain, |name, point| lift(*scene.world.bodies[scene.handle(name)].position() * lower(point)))
    }

    pub fn outcome(&self, peer: &str, name: &str) -> Option<CorrectionOutcome> {
        self.peers[peer].outcome(self.net.id(peer, name))
    }

    pub fn kick(&mut self, peer: &str, name: &str, velocity: Vec3) {
        self.body(peer, name).set_linvel(lower(velocity), true);
    }

    /// Moves a held body for the coming step.
    pub fn drag(&mut self, peer: &str, name: &str, velocity: Vec3) {
        let body = self.body(peer, name);
        body.set_next_kinematic_translation(body.translation() + lower(velocity * DT));
    }

    pub fn teleport(&mut self, peer: &str, name: &str, by: Vec3) {
        let body = self.body(peer, name);
        body.set_translation(body.translation() + lower(by), true);
        self.net.call(peer, name, Room::teleport).unwrap();
    }

    pub fn take(&mut self, peer: &str, name: &str) {
        self.net.call(peer, name, Room::take).unwrap();
    }

    pub fn grab(&mut self, peer: &str, name: &str) {
        self.net.call(peer, name, Room::grab).unwrap();
    }

    pub fn release(&mut self, peer: &str, name: &str) {
        self.net.call(peer, name, Room::release).unwrap();
    }

    /// Attaches a body where it is.
    pub fn attach(&mut self, peer: &str, name: &str, parent: &str) {
        let [carrier, rider] = [parent, name].map(|name| capture_rigid_body(self.body(peer, name)));
        let (now, parent) = (self.net.now(peer), self.net.id(peer, parent));
        self.net
            .call(peer, name, |room, id| room.attach(id, now, parent, to_parent_frame(carrier, rider)))
            .unwrap();
    }

    pub fn detach(&mut self, peer: &str, name: &str) {
        let (now, state) = (self.net.now(peer), capture_rigid_body(self.body(peer, name)));
        self.net.call(peer, name, |room, id| room.detach(id, now, state)).unwrap();
    }
}

fn gap(chain: &[&str], to_world: impl Fn(&str, Vec3) -> Vec3) -> f32 {
    let gaps = chain
        .windows(2)
        .map(|pair| to_world(pair[0], Vec3::X * 0.5).distance(to_world(pair[1], Vec3::X * -0.5)));
    gaps.fold(0.0, f32::max)
}
