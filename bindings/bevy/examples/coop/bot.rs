//! A scripted player, in place of a keyboard and a screen.

use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::game::{Chat, Input};

/// From this second on, it stands still wherever it is.
const QUITTING_TIME: f32 = 12.0;

#[derive(Resource, Clone, Copy)]
pub struct Bot {
    pub name: &'static str,
    /// Where it goes, and from which second on.
    route: &'static [(f32, Vec2)],
    /// The seconds at which it shoots, the way that it is going.
    shots: &'static [f32],
}

impl Bot {
    /// Ann shoots Bob in the back, and goes to the door. Bob shoots at a stack of crates, and shoves it over.
    pub const PAIR: [Self; 2] = [
        Self {
            name: "Ann",
            route: &[(0.0, Vec2::new(-3.0, 8.0)), (2.0, Vec2::new(1.5, 8.0)), (3.5, Vec2::new(1.0, -4.0))],
            shots: &[2.6, 5.0, 6.5],
        },
        Self {
            name: "Bob",
            route: &[(0.0, Vec2::new(3.5, 8.0)), (3.5, Vec2::new(3.0, -2.8)), (9.5, Vec2::new(6.0, -2.0))],
            shots: &[9.55],
        },
    ];
}

impl Plugin for Bot {
    fn build(&self, app: &mut App) {
        app.insert_resource(*self).add_systems(PreUpdate, play).add_systems(Update, read_chat);
        app.world_mut().write_message(ToServer::new(Chat(format!("Hello from {}", self.name))));
    }
}

fn play(
    bot: Res<Bot>,
    time: Res<Time>,
    me: Single<&Transform, With<LocallyControlled>>,
    mut input: ResMut<LocalCommand<Input>>,
) {
    let has_come = |second: f32| second <= time.elapsed_secs();
    let goal = bot.route.iter().rfind(|&&(second, _)| has_come(second)).filter(|_| !has_come(QUITTING_TIME));
    let way = goal.map_or(Vec2::ZERO, |&(_, goal)| goal - me.translation.xz());
    input.walk = if way.length() > 0.8 { way.normalize() } else { Vec2::ZERO };
    input.shots = bot.shots.iter().filter(|&&second| has_come(second)).count() as u16;
}

fn read_chat(bot: Res<Bot>, mut chat: MessageReader<FromServer<Chat>>) {
    chat.read().for_each(|FromServer(Chat(line))| println!("{} reads: {line}", bot.name));
}
