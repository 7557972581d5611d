//! A JavaScript game as a [`Simulation`]. `src/physics/simulation.ts` is the other side.

use snapwire::bind::{Simulation, Tick};
use snapwire::correct::Mover;
use snapwire::{Entity, EntityId};
use wasm_bindgen::prelude::*;

use super::engine::{EngineBridge, JsEngine};
use super::mover::{JsMover, MoverBridge};
use crate::convert::argument::arg;
use crate::convert::entity::replica;
use crate::convert::error::Result;
use crate::convert::fields::{command, set_each, values};
use crate::convert::object::{ToJs, array, object};
use crate::convert::rows::Space;
use crate::settings::endpoint::Protocol;

#[wasm_bindgen]
extern "C" {
    pub type SimulationBridge;

    #[wasm_bindgen(method)]
    fn create(this: &SimulationBridge, entity: JsValue) -> Option<u32>;
    /// `ask` takes a [`Question`], an entity and perhaps values. It is valid until the step returns.
    #[wasm_bindgen(method)]
    fn step(
        this: &SimulationBridge,
        tick: JsValue,
        ask: &mut dyn FnMut(Question, JsValue, JsValue) -> Result<JsValue>,
    );
    #[wasm_bindgen(method)]
    fn mover(this: &SimulationBridge, id: JsValue) -> Option<MoverBridge>;
    #[wasm_bindgen(method, js_name = isPredicted)]
    fn is_predicted(this: &SimulationBridge, id: JsValue, name: &str, is_controlled: bool) -> bool;
}

/// What a game can ask of its [`Tick`] about an entity.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Question {
    ShouldMove,
    Body,
    Name,
    Command,
    Fields,
    SetFields,
}

pub struct JsSimulation<'a, D: Space> {
    bridge: &'a SimulationBridge,
    engine: JsEngine<'a, D>,
    protocol: &'a Protocol,
    /// The one that was last asked for.
    mover: Option<JsMover<D>>,
}

impl<'a, D: Space> JsSimulation<'a, D> {
    pub fn new(bridge: &'a SimulationBridge, engine: &'a EngineBridge, protocol: &'a Protocol) -> Self {
        Self { bridge, engine: JsEngine::new(engine), protocol, mover: None }
    }

    fn answer(
        &self,
        tick: &mut Tick<D, u32>,
        question: Question,
        id: EntityId,
        fields: JsValue,
    ) -> Result<JsValue> {
        Ok(match question {
            Question::ShouldMove => tick.should_move(id).to_js(),
            Question::Body => tick.handle(id).to_js(),
            Question::Name => tick.name(id).to_js(),
            Question::Command => command(&self.protocol.commands, tick.command_for(id)),
            Question::Fields => values(self.protocol.fields.as_ref(), |name| tick.field(id, name)),
            Question::SetFields => {
                set_each(&arg!(fields), &mut |name, value| match value {
                    Some(value) => Ok(tick.set_field(id, name, value)?),
                    None => Ok(tick.unset_field(id, name)?),
                })?;
                JsValue::UNDEFINED
            }
        })
    }
}

impl<'a, D: Space> Simulation for JsSimulation<'a, D> {
    type Engine = JsEngine<'a, D>;

    fn engine(&mut self) -> &mut Self::Engine {
        &mut self.engine
    }

    fn create(&mut self, entity: Entity) -> Option<u32> {
        self.bridge.create(replica(entity))
    }

    fn step(&mut self, tick: &mut Tick<D, u32>) {
        let facts = object! {
            "number": tick.number(),
            "length": tick.length(),
            "isServer": tick.is_server(),
            "isReplay": tick.is_replay(),
            "simulated": array(tick.simulated()),
        };
        self.bridge
            .step(facts, &mut |question, id, fields| self.answer(tick, question, arg!(id).entity()?, fields));
    }

    fn mover(&mut self, entity: EntityId) -> Option<&mut dyn Mover<Dim = D>> {
        Some(self.mover.insert(JsMover::read(self.bridge.mover(entity.to_js())?)?))
    }

    fn is_predicted(&self, entity: Entity, is_controlled: bool) -> bool {
        self.bridge.is_predicted(entity.id().to_js(), entity.name(), is_controlled)
    }
}
