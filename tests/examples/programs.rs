//! The programs in `examples`.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use glam::Vec3;

use crate::support::{KillOnDrop, example, succeed};

/// The positions in lines such as "puck is at [1.0, 2.0]".
fn positions(text: &str, name: &str) -> Vec<Vec<f32>> {
    let lines = text.lines().filter(|line| line.starts_with(name));
    lines.map(|line| serde_json::from_str(line.split_once(" at ").unwrap().1).unwrap()).collect()
}

#[test]
fn the_replica_follows_its_owner_over_udp() {
    let mut replica = KillOnDrop(example("replica").stdout(Stdio::piped()).spawn().unwrap());
    let mut printed = BufReader::new(replica.0.stdout.take().unwrap());
    let (mut invitation, mut drawn) = (String::new(), String::new());
    printed.read_line(&mut invitation).unwrap();
    let address = invitation.split_whitespace().last().unwrap();
    let owned = succeed(example("owner").arg(address).output().unwrap());
    printed.read_to_string(&mut drawn).unwrap();
    assert!(replica.0.wait().unwrap().success());

    for name in ["left", "middle", "right"] {
        let rest = Vec3::from_slice(&positions(&owned, name)[0]);
        let path: Vec<Vec3> = positions(&drawn, name).iter().map(|p| Vec3::from_slice(p)).collect();
        // Only the kick, of which the replica knows nothing, moves a box along z.
        assert!(rest.z > 1.5, "{owned}");
        assert!(path.iter().any(|p| (0.1..rest.z - 0.1).contains(&p.z)), "{name} jumped there:\n{drawn}");
        assert!(path.last().unwrap().distance(rest) < 0.05, "{owned}{drawn}");
    }
}

#[test]
fn a_stream_runs_over_quic_datagrams() {
    let path = positions(&succeed(example("quic").output().unwrap()), "puck");
    assert!(path.len() >= 10 && path.is_sorted_by_key(|position| position[0]), "{path:?}");
    assert_eq!(path.last().unwrap(), &[5.0, 1.0]);
}

#[test]
fn the_quic_client_refuses_a_certificate_for_another_name() {
    let output = example("quic").arg("other.invalid").output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && output.stdout.is_empty());
    assert!(complaint.contains("certificate not valid for name"), "{complaint}");
}

#[test]
fn a_player_is_predicted_on_a_server_over_udp() {
    let mut server = KillOnDrop(example("yard").stdout(Stdio::piped()).spawn().unwrap());
    let mut invitation = String::new();
    BufReader::new(server.0.stdout.take().unwrap()).read_line(&mut invitation).unwrap();
    let address = invitation.split_whitespace().last().unwrap();
    let seen = succeed(example("yard").args([address, "good \"morning\""]).output().unwrap());

    assert_eq!(seen.matches(r#"chat: "good \"morning\"""#).count(), 1, "{seen}");
    let (drawn, confirmed) = (positions(&seen, "hero1"), positions(&seen, "the server"));
    let leads: Vec<f32> =
        drawn.iter().zip(&confirmed).map(|(drawn, confirmed)| drawn[0] - confirmed[0]).collect();
    assert!(leads.iter().any(|&lead| lead > 0.1), "it was never ahead of the server:\n{seen}");
    assert!(leads.last().unwrap().abs() < 0.01 && drawn.last().unwrap()[0] > 4.0, "{seen}");
    let health: Vec<u8> =
        seen.lines().filter_map(|line| line.strip_prefix("its health is ")?.parse().ok()).collect();
    assert!(health[0] == 100 && (50..90).contains(health.last().unwrap()), "{health:?}");
    assert!(positions(&seen, "crate0").last().unwrap()[0] > 7.0, "{seen}");

    // The first player's goodbye has removed its hero.
    let seen = succeed(example("yard").arg(address).output().unwrap());
    assert!(seen.contains("hero2") && !seen.contains("hero1"), "{seen}");
}

/// It counts all of `net.rs`, and each line elsewhere that touches the socket or the protocol, but no imports.
#[test]
fn the_yard_needs_at_most_sixty_lines_of_networking() {
    let code = |text: &'static str| {
        text.lines()
            .map(str::trim)
            .filter(|line| !(line.is_empty() || line.starts_with("//") || line.starts_with("use ")))
    };
    let others = [include_str!("../../examples/yard/main.rs"), include_str!("../../examples/yard/game.rs")];
    let touches = |line: &&str| ["socket.", "Socket", "PROTOCOL"].iter().any(|word| line.contains(word));
    let lines = code(include_str!("../../examples/yard/net.rs"))
        .chain(others.into_iter().flat_map(code).filter(touches));
    let count = lines.count();
    assert!(count <= 60, "{count} lines");
}
