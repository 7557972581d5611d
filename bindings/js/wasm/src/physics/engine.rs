//! A JavaScript engine as an [`Engine`]. `src/physics/bridge.ts` is the other side.

use std::cell::Cell;
use std::marker::PhantomData;

use snapwire::bind::{BodySource, Engine, Joint};
use snapwire::correct::{Body, BodyKind, Follower, Forecast, Pose, capture_rigid_body};
use snapwire::{AxisLocks, D2, D3, RigidBodyNetState};
use wasm_bindgen::prelude::*;

use crate::convert::argument::Argument;
use crate::convert::error::Result;
use crate::convert::rows::{self, Numbers, Row, Space};
use crate::settings::corrector;

#[wasm_bindgen]
extern "C" {
    pub type EngineBridge;

    #[wasm_bindgen(method, getter = is2d)]
    pub fn is_2d(this: &EngineBridge) -> bool;
    #[wasm_bindgen(method, getter)]
    fn gravity(this: &EngineBridge) -> Vec<f32>;
    /// Writes the body as the given row, and gives its place in [`KINDS`]. It gives nothing if the body is gone.
    #[wasm_bindgen(method)]
    fn read(this: &EngineBridge, body: u32) -> Option<u32>;
    #[wasm_bindgen(method)]
    fn change(this: &EngineBridge, body: u32, change: Change, numbers: &[f32]);
    #[wasm_bindgen(method, js_name = isEnabled)]
    fn is_enabled(this: &EngineBridge, body: u32) -> bool;
    #[wasm_bindgen(method, js_name = isLink)]
    fn is_link(this: &EngineBridge, body: u32) -> bool;
    #[wasm_bindgen(method, js_name = gravityScale)]
    fn gravity_scale(this: &EngineBridge, body: u32) -> f32;
    #[wasm_bindgen(method, js_name = centerOfMass)]
    fn center_of_mass(this: &EngineBridge, body: u32) -> Vec<f32>;
    /// Returns whether it has written one as the given row.
    #[wasm_bindgen(method, js_name = nextPose)]
    fn next_pose(this: &EngineBridge, body: u32) -> bool;
    #[wasm_bindgen(method)]
    fn sweep(this: &EngineBridge, body: u32, from: &[f32], to: &[f32]) -> Option<f32>;
    /// For each, an offset, a normal and a velocity, of three numbers.
    #[wasm_bindgen(method)]
    fn contacts(this: &EngineBridge, body: u32) -> Vec<f32>;
    /// For each, the other body, two flags, and two anchors of three numbers.
    #[wasm_bindgen(method)]
    fn joints(this: &EngineBridge, body: u32) -> Vec<f64>;
    #[wasm_bindgen(method, js_name = awakeBodies)]
    fn awake_bodies(this: &EngineBridge) -> Option<Vec<u32>>;
    #[wasm_bindgen(method, js_name = updateQueries)]
    fn update_queries(this: &EngineBridge);
}

const KINDS: [BodyKind; 4] =
    [BodyKind::Static, BodyKind::Dynamic, BodyKind::KinematicPosition, BodyKind::KinematicVelocity];

/// What is written to a body. A flag is the number 0 or 1.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Change {
    Position,
    Rotation,
    LinearVelocity,
    AngularVelocity,
    MoveTo,
    TurnTo,
    Asleep,
    Kinematic,
    Locks,
    Enabled,
    RelaxSleep,
    Remove,
}

/// Publishes the state that a body's owner sends, and returns whether the body exists.
#[wasm_bindgen]
pub fn capture(bridge: &EngineBridge, body: u32) -> bool {
    let state = if bridge.is_2d() {
        snapwire::bind::capture(&JsEngine::<D2>::new(bridge), body).map(Into::into)
    } else {
        snapwire::bind::capture(&JsEngine::<D3>::new(bridge), body).map(Into::into)
    };
    rows::publish(state.as_ref().map(Row::of_state)) > 0
}

impl EngineBridge {
    /// The corrector that an option asks for, with this engine's gravity.
    pub fn follower<D: Space>(&self, corrector: Option<Argument>, scale: f32) -> Result<Follower<D>> {
        corrector::follower(corrector, Numbers::read(&self.gravity()), scale)
    }

    fn set_flag(&self, body: u32, change: Change, flag: bool) {
        self.change(body, change, &[flag.into()]);
    }
}

pub struct JsEngine<'a, D> {
    bridge: &'a EngineBridge,
    dimension: PhantomData<D>,
}

impl<'a, D: Space> JsEngine<'a, D> {
    pub fn new(bridge: &'a EngineBridge) -> Self {
        Self { bridge, dimension: PhantomData }
    }

    pub fn body(&self, handle: u32) -> Option<JsBody<'a, D>> {
        let reading = Reading::of(self.bridge, handle)?;
        Some(JsBody { bridge: self.bridge, handle, reading: Cell::new(reading), is_stale: Cell::new(false) })
    }
}

impl<D: Space> BodySource for JsEngine<'_, D> {
    type Dim = D;
    type Handle = u32;

    fn state(&self, body: u32) -> Option<RigidBodyNetState<D>> {
        self.body(body).as_ref().map(capture_rigid_body)
    }

    fn is_enabled(&self, body: u32) -> bool {
        self.bridge.is_enabled(body)
    }

    fn sweep(&self, body: u32, from: D::Vector, to: D::Vector) -> Option<f32> {
        self.bridge.sweep(body, from.as_slice(), to.as_slice())
    }

    fn report_contacts(&self, body: u32, forecast: &mut Forecast<D>) {
        for contact in self.bridge.contacts(body).chunks_exact(9) {
            let [offset, normal, velocity] = [0, 3, 6].map(|start| Numbers::read(&contact[start..]));
            forecast.report_contact_at(offset, normal, velocity);
        }
    }
}

impl<D: Space> Engine for JsEngine<'_, D> {
    fn edit<R>(&mut self, body: u32, edit: impl FnOnce(&mut dyn Body<Dim = D>) -> R) -> Option<R> {
        self.body(body).map(|mut body| edit(&mut body))
    }

    fn set_enabled(&mut self, body: u32, enabled: bool) {
        self.bridge.set_flag(body, Change::Enabled, enabled);
    }

    fn remove(&mut self, body: u32) {
        self.bridge.change(body, Change::Remove, &[]);
    }

    fn next_pose(&self, body: u32) -> Option<Pose<D>> {
        let next = self.bridge.next_pose(body).then(|| rows::given().body::<D>())?;
        Some(Pose::new(next.position, next.rotation))
    }

    fn awake_bodies(&self) -> Option<impl Iterator<Item = u32>> {
        self.bridge.awake_bodies().map(Vec::into_iter)
    }

    fn joints(&self, body: u32) -> impl Iterator<Item = Joint<D, u32>> {
        let joint = |numbers: &[f64; 9]| {
            let anchor = |start: usize| Numbers::read(&numbers.map(|number| number as f32)[start..]);
            let mut joint = Joint::new(numbers[0] as u32, anchor(3), anchor(6));
            (joint.locks_position, joint.locks_rotation) = (numbers[1] != 0.0, numbers[2] != 0.0);
            joint
        };
        self.bridge.joints(body).as_chunks().0.iter().map(joint).collect::<Vec<_>>().into_iter()
    }

    fn relax_sleep(&mut self, body: u32) {
        self.bridge.change(body, Change::RelaxSleep, &[]);
    }

    fn is_link(&self, body: u32) -> Option<bool> {
        Some(self.bridge.is_link(body))
    }

    fn update_queries(&mut self, _: &[u32]) {
        self.bridge.update_queries();
    }
}

#[derive(Clone, Copy)]
struct Reading<D: Space> {
    kind: BodyKind,
    state: RigidBodyNetState<D>,
}

impl<D: Space> Reading<D> {
    fn of(bridge: &EngineBridge, body: u32) -> Option<Self> {
        let kind = *KINDS.get(bridge.read(body)? as usize)?;
        Some(Self { kind, state: rows::given().body() })
    }
}

/// A body is read with one call, and again only after it has been written.
pub struct JsBody<'a, D: Space> {
    bridge: &'a EngineBridge,
    handle: u32,
    reading: Cell<Reading<D>>,
    is_stale: Cell<bool>,
}

impl<D: Space> JsBody<'_, D> {
    fn reading(&self) -> Reading<D> {
        if self.is_stale.replace(false)
            && let Some(reading) = Reading::of(self.bridge, self.handle)
        {
            self.reading.set(reading);
        }
        self.reading.get()
    }

    fn write(&mut self, change: Change, numbers: impl Numbers) {
        self.is_stale.set(true);
        self.bridge.change(self.handle, change, numbers.as_slice());
    }
}

impl<D: Space> Body for JsBody<'_, D> {
    type Dim = D;

    fn kind(&self) -> BodyKind {
        self.reading().kind
    }

    fn position(&self) -> D::Vector {
        self.reading().state.position
    }

    fn rotation(&self) -> D::Rotation {
        self.reading().state.rotation
    }

    fn linear_velocity(&self) -> D::Vector {
        self.reading().state.linear_velocity
    }

    fn angular_velocity(&self) -> D::Angular {
        self.reading().state.angular_velocity
    }

    fn is_asleep(&self) -> bool {
        self.reading().state.asleep
    }

    fn locks(&self) -> AxisLocks {
        self.reading().state.locks
    }

    fn set_position(&mut self, position: D::Vector) {
        self.write(Change::Position, position);
    }

    fn set_rotation(&mut self, rotation: D::Rotation) {
        self.write(Change::Rotation, rotation);
    }

    fn set_linear_velocity(&mut self, velocity: D::Vector) {
        self.write(Change::LinearVelocity, velocity);
    }

    fn set_angular_velocity(&mut self, velocity: D::Angular) {
        self.write(Change::AngularVelocity, velocity);
    }

    fn sleep(&mut self) {
        self.write(Change::Asleep, 1.0);
    }

    fn wake(&mut self) {
        self.write(Change::Asleep, 0.0);
    }

    fn move_to(&mut self, position: D::Vector) {
        self.write(Change::MoveTo, position);
    }

    fn turn_to(&mut self, rotation: D::Rotation) {
        self.write(Change::TurnTo, rotation);
    }

    fn set_kinematic(&mut self, kinematic: bool) -> bool {
        let is_change = self.kind() != BodyKind::Static && kinematic == (self.kind() == BodyKind::Dynamic);
        if is_change {
            self.write(Change::Kinematic, f32::from(kinematic));
        }
        is_change
    }

    fn set_locks(&mut self, locks: AxisLocks) {
        let ([x, y, z], [pitch, yaw, roll]) = (locks.translation(), locks.rotation());
        self.write(Change::Locks, [x, y, z, pitch, yaw, roll].map(f32::from));
    }

    fn gravity_scale(&self) -> f32 {
        self.bridge.gravity_scale(self.handle)
    }

    fn local_center_of_mass(&self) -> D::Vector {
        Numbers::read(&self.bridge.center_of_mass(self.handle))
    }

    fn is_link(&self) -> Option<bool> {
        Some(self.bridge.is_link(self.handle))
    }

    fn sweep(&self, from: D::Vector, to: D::Vector) -> Option<f32> {
        self.bridge.sweep(self.handle, from.as_slice(), to.as_slice())
    }
}
