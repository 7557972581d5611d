//! The golden files of version 2, and of the formats around it.
//!
//! `bits`, `frames`, `datagram` and `room_packet` take bytes apart as `schema/` says. They give the parts
//! that the files list, and the tables of the worked examples. The tests hold the crate's readers to those parts.

mod bits;
mod datagram;
mod edges;
mod examples;
mod frames;
mod games;
mod packets;
mod room_packet;
mod rooms;
mod saved_room;
mod scenes;
mod script;
mod sessions;

use serde_json::Value;

use crate::make::create;
use crate::{assert_replays, path};

fn stem(name: &str) -> String {
    format!("v2/{name}-v2")
}

fn lines(name: &str) -> Vec<Value> {
    crate::lines(&(stem(name) + ".jsonl"))
}

#[test]
fn every_recording_decodes_to_its_committed_values() {
    scenes::NAMES.iter().chain(&edges::NAMES).for_each(|name| assert_replays(&stem(name)));
}

#[test]
#[ignore = "writes golden files, which never change once they are committed"]
fn write_the_missing_files() {
    let is_missing = |name: &str| !path(&(stem(name) + ".jsonl")).exists();
    let write = |name: &str, make: &dyn Fn() -> Vec<Value>| {
        if is_missing(name) {
            let text: String = make().iter().map(|line| format!("{line}\n")).collect();
            create(&(stem(name) + ".jsonl"), text.as_bytes());
        }
    };
    for name in scenes::NAMES.into_iter().filter(|name| is_missing(name)) {
        scenes::play(name).save(&stem(name));
    }
    for name in edges::NAMES.into_iter().filter(|name| is_missing(name)) {
        edges::write(name).save(&stem(name));
    }
    write("packets", &packets::make);
    games::ALL.iter().for_each(|game| write(game.name, &|| sessions::make(game)));
    rooms::ALL.iter().for_each(|scene| write(scene.name, &|| rooms::make(scene)));
    write(saved_room::NAME, &saved_room::make);
}
