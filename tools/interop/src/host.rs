//! The game on the sending end of a stream: it moves and edits entities at random.

use std::rc::Rc;

use fastrand::Rng;

use crate::ends::{Edit, Sender};
use crate::history::{Original, World};
use crate::motion::{KINDS, state_at};
use crate::scenarios::{Change, StreamScenario};
use crate::values::{Attributes, Payload, State};

pub struct Host<'a> {
    pub sender: Box<dyn Sender>,
    pub world: Rc<World>,
    /// Every input that was set, each of which is unique, with its entity's name.
    pub inputs: Vec<GivenInput>,
    scenario: &'a StreamScenario,
    random: Rng,
}

pub struct GivenInput {
    pub name: String,
    pub input: Payload,
}

impl<'a> Host<'a> {
    pub fn new(scenario: &'a StreamScenario, sender: Box<dyn Sender>, random: Rng) -> Self {
        Self { sender, world: Rc::default(), inputs: Vec::new(), scenario, random }
    }

    pub fn restart(&mut self, sender: Box<dyn Sender>) {
        self.sender = sender;
        self.world = Rc::default();
    }

    pub fn play(&mut self, tick: u32) -> Result<(), String> {
        if self.world.is_empty() {
            (0..self.scenario.entities).try_for_each(|number| self.spawn(tick, number))?;
        }
        for &change in &self.scenario.changes {
            if self.random.u8(..if change == Change::Inputs { 2 } else { 6 }) == 0 {
                self.change_an_entity(tick, change)?;
            }
        }
        for number in 0..self.scenario.entities {
            let name = name_of(number);
            // Some move on every tick, some now and then, and some hardly ever.
            let moves = self.random.u8(..[1, 1, 5, 60][number % 4]) == 0;
            if let Some(original) = Rc::make_mut(&mut self.world).get_mut(&name).filter(|_| moves) {
                original.state = state_at(original.kind, number, tick);
                self.sender.edit(tick, &name, Edit::State(original.state))?;
            }
        }
        Ok(())
    }

    fn spawn(&mut self, tick: u32, number: usize) -> Result<(), String> {
        let original = Original {
            kind: KINDS[(number + tick as usize) % KINDS.len()],
            state: State::default(),
            attributes: Rc::new(Attributes { owner: "host".to_owned(), ..Attributes::default() }),
            is_relevant: vec![true; self.scenario.peers],
        };
        Rc::make_mut(&mut self.world).insert(name_of(number), original);
        self.sender.edit(tick, &name_of(number), Edit::Spawn)
    }

    fn change_an_entity(&mut self, tick: u32, change: Change) -> Result<(), String> {
        let random = &mut self.random;
        let number = random.usize(..self.scenario.entities);
        let name = name_of(number);
        let world = Rc::make_mut(&mut self.world);
        let Some(original) = world.get_mut(&name) else { return self.spawn(tick, number) };
        let edit = match change {
            Change::Attributes => {
                change_an_attribute(Rc::make_mut(&mut original.attributes), random);
                Edit::Attributes((*original.attributes).clone())
            }
            Change::Inputs => {
                let input = Payload::Json(self.inputs.len().to_string());
                Rc::make_mut(&mut original.attributes).input = Some(input.clone());
                self.inputs.push(GivenInput { name: name.clone(), input });
                Edit::Attributes((*original.attributes).clone())
            }
            Change::Respawns if random.u8(..4) == 0 => {
                original.kind = KINDS[random.usize(..KINDS.len())];
                return Ok(());
            }
            Change::Respawns => {
                world.remove(&name);
                self.sender.edit(tick, &name, Edit::Despawn)?;
                return if random.bool() { self.spawn(tick, number) } else { Ok(()) };
            }
            Change::Relevance => {
                let (peer, is_relevant) = (random.usize(..self.scenario.peers), random.u8(..3) > 0);
                original.is_relevant[peer] = is_relevant;
                Edit::Relevance { peer, is_relevant }
            }
            Change::Priorities => Edit::Priority(0.25 + 4.0 * random.f32()),
            Change::Restarts => return Ok(()),
        };
        self.sender.edit(tick, &name, edit)
    }
}

fn name_of(number: usize) -> String {
    format!("entity {number}")
}

fn change_an_attribute(attributes: &mut Attributes, random: &mut Rng) {
    let peer = ["host", "ann", "zoë"][random.usize(..3)].to_owned();
    let payload = match random.u8(..3) {
        0 => None,
        1 => Some(Payload::Json(format!(r#"{{"health":{}}}"#, random.u8(..)))),
        _ => Some(Payload::Bytes(vec![random.u8(..); random.usize(1..40)])),
    };
    match random.u8(..7) {
        0 => attributes.owner = peer,
        1 => attributes.epoch = random.i64(-1..1000),
        2 => attributes.holder = random.bool().then_some(peer),
        3 => attributes.parent = random.bool().then(|| name_of(random.usize(..4))),
        4 => attributes.teleports += 1,
        5 => attributes.data = payload,
        _ => attributes.description = payload,
    }
}
