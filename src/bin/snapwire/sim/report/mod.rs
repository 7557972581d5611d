//! A run as one HTML page that works offline.
//!
//! The page gets its data as gzipped JSON in base64, so no name is ever part of its markup.

mod track;

use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use track::Track;

use super::layout::{Drive, Layout, Shape};
use super::metrics::Outcomes;
use super::observe::{Seen, Stall, Truth};
use super::time::TICK_RATE;

/// Longer runs keep fewer frames a second, which bounds the size of the page.
const MAX_FRAMES: u32 = 900;

/// Gathers a run, tick by tick.
#[derive(Serialize)]
pub struct Report {
    title: String,
    /// Shown under the title, such as "50 ms one way".
    settings: Vec<String>,
    planar: bool,
    /// Whether the views are players who predict, and the owners are sides.
    predicted: bool,
    /// Each block's centre, half size and rotation.
    scenery: Vec<([f32; 3], [f32; 3], [f32; 4])>,
    bodies: Vec<Body>,
    joints: Vec<Joint>,
    /// The peers' names by number. With several, bodies are coloured by owner.
    owners: Vec<String>,
    views: Vec<View>,
    tick_rate: u32,
    ticks_per_frame: u32,
    /// The bytes sent since the frame before.
    bytes: Vec<u64>,
    #[serde(skip)]
    bytes_so_far: u64,
    table: Vec<Vec<String>>,
}

#[derive(Serialize)]
struct Body {
    name: String,
    shape: Shape,
    drive: Drive,
    truth: Track,
}

#[derive(Serialize)]
struct Joint {
    bodies: [usize; 2],
    /// Each in its own body's frame.
    anchors: [[f32; 3]; 2],
}

/// One world of replicas: a corrector's, a peer's or a player's.
#[derive(Serialize)]
struct View {
    name: String,
    stall_thresholds: Option<Stall>,
    replicas: Vec<Track>,
    /// The counts since the frame before.
    outcomes: Vec<Outcomes>,
    hits: Vec<usize>,
    replayed: Vec<u32>,
}

impl Report {
    /// A report on a run of this many ticks.
    pub fn new(
        title: String,
        settings: Vec<String>,
        layout: &Layout,
        owners: Vec<String>,
        ticks: u32,
    ) -> Self {
        let scenery = layout.scenery.iter().map(|b| (b.centre.into(), b.half_size.into(), b.rotation.into()));
        let bodies = layout.bodies.iter();
        let joints =
            layout.joints.iter().map(|j| Joint { bodies: j.bodies, anchors: j.anchors.map(Into::into) });
        Self {
            title,
            settings,
            planar: layout.planar,
            predicted: false,
            scenery: scenery.collect(),
            bodies: bodies
                .map(|b| Body {
                    name: b.name.clone(),
                    shape: b.shape,
                    drive: b.drive,
                    truth: Track::default(),
                })
                .collect(),
            joints: joints.collect(),
            owners,
            views: Vec::new(),
            tick_rate: TICK_RATE,
            ticks_per_frame: ticks.div_ceil(MAX_FRAMES).max(ticks.min(2)),
            bytes: Vec::new(),
            bytes_so_far: 0,
            table: Vec::new(),
        }
    }

    /// The same for a server and its clients.
    pub fn of_players(self) -> Self {
        Self { predicted: true, ..self }
    }

    pub fn add_view(&mut self, name: String, stall_thresholds: Option<Stall>) {
        let replicas = self.bodies.iter().map(|_| Track::default()).collect();
        self.views.push(View {
            name,
            stall_thresholds,
            replicas,
            outcomes: Vec::new(),
            hits: Vec::new(),
            replayed: Vec::new(),
        });
    }

    /// Call after each step, with `tick` counting from 1, and each view's replicas in the order of adding.
    pub fn observe(
        &mut self,
        tick: u32,
        truth: &[Option<Truth>],
        views: &[Vec<Option<Seen>>],
        bytes_so_far: u64,
    ) {
        let frame = self.bytes.len();
        for (view, seen) in self.views.iter_mut().zip(views) {
            view.outcomes.resize(frame + 1, Outcomes::default());
            view.outcomes[frame].count(seen);
            view.hits.resize(frame + 1, 0);
            view.hits[frame] += seen.iter().flatten().filter(|seen| seen.was_hit()).count();
            view.replayed.resize(frame + 1, 0);
            let prediction = seen.iter().flatten().find_map(|seen| seen.prediction);
            view.replayed[frame] += prediction.map_or(0, |prediction| prediction.replayed_ticks);
        }
        if !tick.is_multiple_of(self.ticks_per_frame) {
            return;
        }
        self.bytes.push(bytes_so_far - std::mem::replace(&mut self.bytes_so_far, bytes_so_far));
        for (body, truth) in self.bodies.iter_mut().zip(truth) {
            body.truth.push_truth(frame, truth.as_ref());
        }
        for (view, seen) in self.views.iter_mut().zip(views) {
            for (track, seen) in view.replicas.iter_mut().zip(seen) {
                if self.predicted {
                    track.push_predicted(frame, seen.as_ref());
                } else {
                    track.push_seen(frame, seen.as_ref());
                }
            }
        }
    }

    /// The page, with this table of figures.
    pub fn into_html(mut self, table: Vec<Vec<String>>) -> anyhow::Result<String> {
        self.table = table;
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&serde_json::to_vec(&self)?)?;
        let data = base64::engine::general_purpose::STANDARD.encode(gzip.finish()?);
        let style = concat!(include_str!("vendor/uPlot.min.css"), include_str!("page.css"));
        let script = concat!(
            "/*\n",
            include_str!("vendor/uPlot.LICENSE"),
            "*/\n",
            include_str!("vendor/uPlot.iife.min.js"),
            include_str!("run.js"),
            include_str!("stage.js"),
            include_str!("charts.js"),
            include_str!("page.js"),
        );
        Ok(include_str!("page.html")
            .replacen("/* style */", style, 1)
            .replacen("/* script */", script, 1)
            .replacen("/* data */", &data, 1))
    }
}
