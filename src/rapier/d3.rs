//! The parts for `rapier3d`.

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
use rapier3d as engine;
pub use room::RoomBodies;

type Space = crate::state::D3;

fn rotation_from_engine(rotation: &Rotation) -> [f32; 4] {
    rotation.to_array()
}

fn rotation_to_engine(rotation: [f32; 4]) -> Rotation {
    Rotation::from_array(rotation)
}
