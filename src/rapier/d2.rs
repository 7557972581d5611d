//! The parts for `rapier2d`.

#[path = "body.rs"]
mod body;
#[path = "character/mod.rs"]
mod character;
#[path = "contacts.rs"]
mod contacts;
#[path = "multibody.rs"]
mod multibody;
#[path = "room.rs"]
mod room;
#[path = "world.rs"]
mod world;

pub use character::Character;
pub use contacts::report_contacts;
use engine::math::Rotation;
use rapier2d as engine;
pub use room::RoomBodies;

type Space = crate::state::D2;

fn rotation_from_engine(rotation: &Rotation) -> f32 {
    rotation.angle()
}

fn rotation_to_engine(angle: f32) -> Rotation {
    Rotation::new(angle)
}
