//! Car soccer: two teams chase a large ball around an arena with banked sides.

mod arena;
mod car;
mod controls;
mod driver;
mod lineup;
mod model;
mod offline;
mod role;
mod rules;

pub use car::Car;
pub use controls::Controls;
pub use driver::Driver;
pub use lineup::{BALL, Lineup, MATCH_CAR, PLAYERS, body_of};
pub use offline::{derby, scene};
pub use role::{Role, team_of};
pub use rules::referee;
