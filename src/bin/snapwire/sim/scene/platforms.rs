//! Characters and crates on a ferry, a turntable and a lift, and doors that shut across their way.

use fastrand::Rng;
use glam::{Vec2, Vec3};

use super::machine::{Machine, Stop, Stroke};
use super::route::Leg::{Board, WaitFor, WalkTo};
use super::route::{Leg, Route};
use super::script::{Scene, Script};
use crate::sim::layout::{Drive, Layout, Material, Shape};
use crate::sim::time::TICK_RATE;
use crate::sim::world::World;

/// The height of a carrier's top at floor level, which is low enough to step onto.
const DECK: f32 = 0.2;
const CRATE: f32 = 0.6;
const GRIPPY: Material = Material { friction: 0.9, ..Material::PLAIN };

pub fn scene(random: Rng) -> Scene {
    let mut yard = Yard { layout: Layout::arena(22.0), random, timetable: Timetable::default() };
    yard.add_ferry(Vec2::new(-4.0, -8.0));
    yard.add_turntable(Vec2::new(-6.0, -1.5));
    yard.add_lift(Vec2::new(3.5, -0.5));
    yard.add_doors(6.5);
    Scene { layout: yard.layout, script: Box::new(yard.timetable), needs_drag: false }
}

#[derive(Default)]
struct Timetable {
    machines: Vec<Machine>,
    routes: Vec<Route>,
}

impl Script for Timetable {
    fn act(&mut self, tick: u32, world: &mut dyn World) {
        for machine in &self.machines {
            // A body that is given its own pose again would never sleep.
            let next = machine.pose(tick + 1);
            if next != machine.pose(tick) {
                world.move_kinematic(machine.body, next);
            }
        }
        self.routes.iter_mut().for_each(|route| route.steer(tick, world));
    }
}

/// The scene while it is being built.
struct Yard {
    layout: Layout,
    random: Rng,
    timetable: Timetable,
}

impl Yard {
    /// It crosses 8 m between two docks. A character starts on each.
    fn add_ferry(&mut self, start: Vec2) {
        let ferry = self.add_carrier("ferry", start, Stroke::Slide(Vec3::X * 8.0));
        let docks = [start - Vec2::X * 2.6, start + Vec2::X * 10.6];
        for dock in docks {
            self.layout.add_block(dock.extend(DECK / 2.0), Vec3::new(1.05, 1.5, DECK / 2.0));
        }
        for (from, seat) in [(0, Vec2::new(0.0, -0.9)), (1, Vec2::ZERO)] {
            let crossing = |from: usize| {
                let stops = [Stop::Start, Stop::End];
                let to = 1 - from;
                [
                    WaitFor(ferry, stops[from]),
                    Board(ferry, seat),
                    WaitFor(ferry, stops[to]),
                    WalkTo(docks[to] + seat),
                ]
            };
            self.add_character(
                (docks[from] + seat).extend(DECK),
                [crossing(from), crossing(1 - from)].concat(),
            );
        }
    }

    /// It turns half way round and back, and a character rides it one way.
    fn add_turntable(&mut self, centre: Vec2) {
        let swing = Stroke::Swing { pivot: centre.extend(0.0), angle: std::f32::consts::PI };
        let table = self.add_carrier("turntable", centre, swing);
        let [entry, exit] = [centre - Vec2::Y * 2.8, centre + Vec2::Y * 2.8];
        let legs = vec![
            WaitFor(table, Stop::Start),
            Board(table, Vec2::new(0.0, -1.0)),
            WaitFor(table, Stop::End),
            WalkTo(exit),
            WalkTo(exit + Vec2::X * 2.8),
            WalkTo(entry + Vec2::X * 2.8),
            WalkTo(entry),
        ];
        self.add_character(entry.extend(0.0), legs);
    }

    /// It rises to a roof. One character rides up and drops off the far edge; the other rides both ways.
    fn add_lift(&mut self, shaft: Vec2) {
        const RISE: f32 = 2.3;
        let lift = self.add_carrier("lift", shaft, Stroke::Slide(Vec3::Z * RISE));
        let half_height = (RISE + DECK) / 2.0;
        let roof = shaft + Vec2::X * 2.8;
        self.layout.add_block(roof.extend(half_height), Vec3::new(1.25, 1.5, half_height));
        let lobby = shaft - Vec2::X * 2.4;
        let ride_up = |seat| {
            vec![WaitFor(lift, Stop::Start), Board(lift, seat), WaitFor(lift, Stop::End), WalkTo(roof + seat)]
        };

        let seat = Vec2::new(0.0, -0.9);
        let way_round = [roof - Vec2::Y * 3.0, lobby - Vec2::Y * 3.0, lobby + seat].map(WalkTo);
        self.add_character((lobby + seat).extend(0.0), [ride_up(seat), way_round.into()].concat());
        let ride_down = vec![
            WaitFor(lift, Stop::Start),
            WaitFor(lift, Stop::End),
            Board(lift, Vec2::ZERO),
            WaitFor(lift, Stop::Start),
            WalkTo(lobby),
        ];
        self.add_character(lobby.extend(0.0), [ride_up(Vec2::ZERO), ride_down].concat());
    }

    /// A wall along x with a sliding and a hinged door. Three characters run through both, open or not.
    fn add_doors(&mut self, y: f32) {
        for (x, half_length) in [(-7.5, 3.5), (0.0, 2.0), (7.5, 3.5)] {
            self.layout.add_block(Vec3::new(x, y, 1.0), Vec3::new(half_length, 0.15, 1.0));
        }
        let leaf = Shape::Cuboid { half_size: [0.98, 0.06, 0.98] };
        let swing = Stroke::Swing { pivot: Vec3::new(2.0, y, 0.0), angle: 1.7 };
        for (name, x, stroke) in
            [("sliding-door", -3.0, Stroke::Slide(Vec3::X * -2.0)), ("hinged-door", 3.0, swing)]
        {
            self.add_machine(name, leaf, Vec3::new(x, y, 1.0), stroke, Drive::Obstacle);
        }
        // The hinged door sweeps this one aside.
        self.add_crate("door", Vec3::new(2.6, y + 1.2, 0.0));

        let corners =
            [[-3.0, -2.5], [-3.0, 3.0], [3.3, 3.0], [3.3, -2.5]].map(|[x, aside]| Vec2::new(x, y + aside));
        for first in 0..3 {
            let legs = (1..=4).map(|corner| WalkTo(corners[(first + corner) % 4])).collect();
            self.add_character(corners[first].extend(0.0), legs);
        }
    }

    /// A square platform at floor level, with a crate on it.
    fn add_carrier(&mut self, name: &str, centre: Vec2, stroke: Stroke) -> Machine {
        let slab = Shape::Cuboid { half_size: [1.5, 1.5, DECK / 2.0] };
        let carrier = self.add_machine(name, slab, centre.extend(DECK / 2.0), stroke, Drive::Carrier);
        // In Rapier a crate creeps outward on a turntable, so there it starts nearer the middle.
        let aside = if matches!(stroke, Stroke::Swing { .. }) { 0.4 } else { 0.95 };
        self.add_crate(name, (centre + Vec2::Y * aside).extend(DECK));
        carrier
    }

    fn add_machine(&mut self, name: &str, shape: Shape, home: Vec3, stroke: Stroke, drive: Drive) -> Machine {
        let body = self.layout.bodies.len();
        let spec = self.layout.add_body(shape, home, GRIPPY);
        spec.name = name.to_owned();
        spec.drive = drive;
        let travel = if drive == Drive::Carrier { 3 * TICK_RATE } else { TICK_RATE / 2 };
        let wait_ticks = self.random.u32(TICK_RATE * 3 / 2..=TICK_RATE * 2);
        let travel_ticks = self.random.u32(travel..=travel + TICK_RATE / 2);
        let machine = Machine { body, home, stroke, wait_ticks, travel_ticks };
        self.timetable.machines.push(machine);
        machine
    }

    fn add_crate(&mut self, place: &str, base: Vec3) {
        let name = format!("{place}-crate");
        self.layout.add_body(Shape::cube(CRATE), base + Vec3::Z * CRATE / 2.0, GRIPPY).name = name;
    }

    fn add_character(&mut self, feet: Vec3, legs: Vec<Leg>) {
        let name = format!("walker{}", self.timetable.routes.len());
        self.timetable.routes.push(Route::new(self.layout.bodies.len(), legs));
        let shape = Shape::Walker { radius: 0.3, half_height: 0.6 };
        self.layout.add_body(shape, feet + Vec3::Z * 0.95, Material::PLAIN).name = name;
    }
}
