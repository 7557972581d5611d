//! What is run. A scenario's name lists what it uses.

use crate::network::Network;
use crate::values::{Format, Precision, Profile, Settings};

#[derive(Clone)]
pub struct StreamScenario {
    pub name: String,
    pub settings: Settings,
    pub network: Network,
    pub peers: usize,
    pub entities: usize,
    pub changes: Vec<Change>,
}

/// What happens to a stream besides motion.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Attributes,
    Inputs,
    /// Despawns, spawns under the same names, and changes of kind.
    Respawns,
    Relevance,
    Priorities,
    Restarts,
}

pub struct RoomScenario {
    pub name: String,
    pub settings: Settings,
    pub network: Network,
    pub is_star: bool,
    pub peers: usize,
    /// Whether peers join late, leave and return.
    pub has_leaving: bool,
}

const DEFAULT: Profile = Profile {
    position: 0.001,
    rotation: 0.001,
    velocity: Precision::Step(0.01),
    spin: Precision::Step(0.01),
};
const HALF: Profile = Profile { velocity: Precision::Half, spin: Precision::Half, ..DEFAULT };
const COARSE_POSE: Profile =
    Profile { position: 0.02, rotation: 0.03, velocity: Precision::Omitted, spin: Precision::Omitted };
const FINE: Profile =
    Profile { position: 1e-5, rotation: 1e-5, velocity: Precision::Step(1e-4), spin: Precision::Step(1e-3) };

const MAIN_FORMATS: [(&str, Format); 2] = [("binary", Format::Binary(DEFAULT)), ("json", Format::Json)];
const OTHER_FORMATS: [(&str, Format); 4] = [
    ("binary-half", Format::Binary(HALF)),
    ("binary-coarse-pose", Format::Binary(COARSE_POSE)),
    ("binary-fine", Format::Binary(FINE)),
    ("json-rounded", Format::RoundedJson(DEFAULT)),
];

pub fn streams() -> Vec<StreamScenario> {
    let mut scenarios = Vec::new();
    for (name, format) in MAIN_FORMATS {
        let clean = StreamScenario::new(name, format);
        let lossy = clean.clone().over(Network::Lossy).entities(16);
        let busy = lossy.clone().peers(3).with_edits().with(Change::Relevance);
        scenarios.extend([
            clean.clone(),
            clean.clone().with_edits(),
            clean.clone().peers(3).with(Change::Relevance),
            clean.clone().send_rate(20.0),
            clean.clone().tolerance(0.05),
            clean.clone().with(Change::Restarts),
            clean.clone().entities(120).send_rate(10.0),
            clean.clone().entities(30).budget(3000).with(Change::Priorities),
            lossy.clone(),
            lossy.clone().send_rate(30.0).tolerance(0.02).with(Change::Inputs),
            busy.clone(),
            busy.clone().budget(4000).tolerance(0.02).with(Change::Priorities),
            busy.send_rate(20.0).with(Change::Restarts),
            clean.clone().over(Network::Outages).entities(16).with_edits().with(Change::Restarts),
            clean.over(Network::Bottleneck).entities(40).with_edits().with(Change::Relevance),
        ]);
    }
    for (name, format) in OTHER_FORMATS {
        let clean = StreamScenario::new(name, format);
        scenarios.extend([clean.clone(), clean.over(Network::Outages).entities(16).with_edits()]);
    }
    scenarios
}

pub fn rooms() -> Vec<RoomScenario> {
    let mut scenarios = Vec::new();
    for (format_name, format) in MAIN_FORMATS {
        for (shape, is_star) in [("mesh", false), ("star", true)] {
            let room = |network, peers, has_leaving| RoomScenario {
                name: format!(
                    "room {format_name} {shape} {} peers={peers}{}",
                    network_name(network),
                    if has_leaving { " leaving" } else { "" }
                ),
                settings: Settings { send_rate: Some(20.0), ..Settings::new(format) },
                network,
                is_star,
                peers,
                has_leaving,
            };
            scenarios.extend([
                room(Network::Clean, 2, false),
                room(Network::Clean, 3, true),
                room(Network::Lossy, 4, true),
                room(Network::Outages, 3, true),
                room(Network::Bottleneck, 3, false),
            ]);
        }
    }
    scenarios
}

fn network_name(network: Network) -> &'static str {
    match network {
        Network::Clean => "clean",
        Network::Lossy => "lossy",
        Network::Outages => "lossy+outages",
        Network::Bottleneck => "lossy+bottleneck",
    }
}

impl StreamScenario {
    /// One entity of each kind goes to one peer over a clean link.
    fn new(format_name: &str, format: Format) -> Self {
        Self {
            name: format!("stream {format_name} clean"),
            settings: Settings::new(format),
            network: Network::Clean,
            peers: 1,
            entities: 5,
            changes: Vec::new(),
        }
    }

    fn over(self, network: Network) -> Self {
        Self { name: self.name.replace(network_name(self.network), network_name(network)), network, ..self }
    }

    fn peers(self, peers: usize) -> Self {
        Self { name: format!("{} peers={peers}", self.name), peers, ..self }
    }

    fn entities(self, entities: usize) -> Self {
        Self { name: format!("{} entities={entities}", self.name), entities, ..self }
    }

    fn send_rate(mut self, hertz: f32) -> Self {
        self.settings.send_rate = Some(hertz);
        Self { name: format!("{} rate={hertz}", self.name), ..self }
    }

    fn budget(mut self, bytes: u32) -> Self {
        self.settings.budget = Some(bytes);
        Self { name: format!("{} budget={bytes}", self.name), ..self }
    }

    fn tolerance(mut self, metres: f32) -> Self {
        self.settings.tolerance = Some(metres);
        Self { name: format!("{} tolerance={metres}", self.name), ..self }
    }

    fn with_edits(self) -> Self {
        self.with(Change::Attributes).with(Change::Inputs).with(Change::Respawns)
    }

    fn with(mut self, change: Change) -> Self {
        self.changes.push(change);
        self.name += match change {
            Change::Attributes => " attributes",
            Change::Inputs => " inputs",
            Change::Respawns => " respawns",
            Change::Relevance => " relevance",
            Change::Priorities => " priorities",
            Change::Restarts => " restarts",
        };
        self
    }
}
