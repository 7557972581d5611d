//! The server's side of the match.

use anyhow::{Context, Result, bail};
use rapier3d::prelude::RigidBodyHandle;
use snapwire::bind::ServerBinding;
use snapwire::endpoint::{Command, EndpointConfig, Server, ServerEvent};
use snapwire::{EntityId, PeerId};

use super::mail::{CHAT_TICKS, Inbox, News, Outbox};
use super::protocol::Protocol;
use super::soccer::Soccer;
use super::timeline::Outcome;
use crate::sim::layout::Layout;
use crate::sim::scene::cars::{BALL, PLAYERS, body_of, referee};
use crate::sim::world::World;

pub struct MatchServer {
    /// A client's address is its seat.
    pub server: Server<usize>,
    pub seats: [Seat; PLAYERS],
    /// Once it is false, no more messages are written.
    pub is_writing: bool,
    binding: ServerBinding<RigidBodyHandle>,
    game: Soccer,
    /// By body.
    entities: Vec<EntityId>,
}

#[derive(Default)]
pub struct Seat {
    peer: Option<PeerId>,
    pub outbox: Outbox,
    pub inbox: Inbox,
}

impl MatchServer {
    pub fn new(protocol: Protocol, config: &EndpointConfig, layout: &Layout) -> Result<Self> {
        let (mut server, mut binding, mut game) =
            (Server::new(config)?, ServerBinding::new(), Soccer::new(protocol, layout));
        let mut entities = Vec::new();
        for (body, spec) in layout.bodies.iter().enumerate() {
            let entity = server.spawn(&spec.name)?;
            binding.add_body(entity, game.world.handle(body).context("the match has only rigid bodies")?);
            game.entities[body] = Some(entity);
            entities.push(entity);
        }
        Ok(Self { server, seats: Default::default(), is_writing: true, binding, game, entities })
    }

    /// Runs the tick that the server has just begun.
    pub fn play_tick(&mut self) -> Result<Outcome> {
        self.read_events()?;
        let scorer = referee(&mut self.game.world);
        if scorer.is_some() {
            self.server.teleport(self.entities[BALL])?;
        }
        self.write_messages(scorer)?;
        self.binding.step(&mut self.server, &mut self.game)?;
        self.game.check()?;

        let commands = (0..PLAYERS).map(|seat| self.server.command_for(self.entities[body_of(seat)]));
        Ok(Outcome {
            tick: self.server.tick_number(),
            bodies: (0..self.entities.len()).map(|body| self.game.world.motion(body)).collect(),
            missed_commands: commands.filter(|command| command.is_none_or(Command::is_repeat)).count(),
            is_goal: scorer.is_some(),
        })
    }

    fn read_events(&mut self) -> Result<()> {
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Joined(peer) => {
                    let seat = self.seat_of(peer)?;
                    self.seats[seat].peer = Some(peer);
                    self.server.set_controller(self.entities[body_of(seat)], Some(peer))?;
                }
                ServerEvent::Message { peer, message, .. } => {
                    self.seats[self.seat_of(peer)?].inbox.read(&message)?;
                }
                ServerEvent::Left { reason, .. } => bail!("the server lost a player: {reason}"),
                _ => {}
            }
        }
        Ok(())
    }

    fn seat_of(&self, peer: PeerId) -> Result<usize> {
        self.server.address(peer).copied().context("the server lost a player")
    }

    fn write_messages(&mut self, scorer: Option<usize>) -> Result<()> {
        let goal = scorer.map(|team| News::Goal { team: team as u8 });
        let chat = self.server.tick_number().is_multiple_of(CHAT_TICKS).then_some(News::Chat);
        for Seat { peer, outbox, .. } in &mut self.seats {
            let Some(peer) = *peer else { continue };
            if self.is_writing {
                goal.into_iter().chain(chat).for_each(|news| outbox.push(news));
            }
            outbox.flush(|message| self.server.send(peer, message))?;
        }
        Ok(())
    }
}
