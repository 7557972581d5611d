//! Faults that the targets in `fuzz/` have found, each cut down to its cause.

use snapwire::endpoint::{Client, EndpointConfig, Server, ServerEvent};
use snapwire::fields::{Key, Kind, Schema};
use snapwire::{Config, D3, Payload, Profile, Receiver, RigidBodyNetState, Sender, Timestamp};

/// The two ends had different times for the empty state, and so predicted different positions from it.
#[test]
fn a_first_state_is_right_after_the_empty_one_was_acknowledged() {
    let config = Config::default().with_nonce(1);
    let (mut sender, mut receiver) = (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
    let (peer, ball) = (sender.add_peer().unwrap(), sender.spawn("ball").unwrap());
    let body = RigidBodyNetState::<D3>::new([-2.875, 34.0, 0.0], [0.0, 0.0, 0.0, 1.0])
        .with_velocities([-2.0, 0.0, 0.0], [0.0; 3]);
    for now in [500, 600].map(Timestamp::from_millis) {
        if sender.is_delivered(peer, ball) {
            sender.set_state(ball, now, body).unwrap();
        }
        while let Some((_, packet)) = sender.poll_transmit(now) {
            receiver.receive(now, &packet).unwrap();
        }
        while let Some(packet) = receiver.poll_transmit(now) {
            sender.receive(peer, now, &packet).unwrap();
        }
    }
    assert_eq!(receiver.find("ball").unwrap().body(), Some(body));
}

/// Sends a large payload while polling far more often than asked, and loses the packets that `is_lost` counts off.
fn check_fragments_wait_for_the_timeout(config: Config, peer_rate: Option<f32>, is_lost: fn(u32) -> bool) {
    let config = config.with_nonce(1).with_send_rate(500.0);
    let (mut sender, mut receiver) = (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
    let (peer, map, mut count) = (sender.add_peer().unwrap(), sender.spawn("map").unwrap(), 0);
    sender.set_send_rate(peer, peer_rate).unwrap();
    sender.set_data(map, Some(Payload::from_bytes(vec![7; 16_000]).unwrap())).unwrap();
    for now in (0..8000).map(Timestamp::from_millis) {
        let due = sender.poll_timeout().unwrap();
        while let Some((_, packet)) = sender.poll_transmit(now) {
            assert!(due <= now, "a packet was ready at {now:?}, before {due:?}");
            count += 1;
            if !is_lost(count) {
                receiver.receive(now, &packet).unwrap();
            }
        }
        while let Some(packet) = receiver.poll_transmit(now) {
            sender.receive(peer, now, &packet).unwrap();
        }
    }
    assert!(receiver.find("map").is_some());
}

/// A beat worked the pace out anew, so a caller that slept until the timeout sent later than one that polled.
#[test]
fn no_fragment_is_ready_before_the_timeout() {
    let config = Config::binary_v2(Profile::default()).with_budget(4000);
    check_fragments_wait_for_the_timeout(config, None, |_| false);
}

/// The timeout left a loss for the peer's next beat, though a fragment is sent again at once.
#[test]
fn no_lost_fragment_is_ready_before_the_timeout() {
    let config = Config::binary_v2(Profile::default());
    check_fragments_wait_for_the_timeout(config, Some(2.0), |count| count % 3 == 0);
}

/// The players who had left filled the client's table of forwarded commands, so a new player's were refused.
#[test]
fn commands_are_forwarded_from_each_player_who_takes_the_last_seat() {
    let mut commands = Schema::new();
    let visit: Key<u8> = commands.add("visit", Kind::Integer { min: 0, max: 9 }).unwrap();
    let config = |nonce| {
        let stream = Config::binary_v2(Profile::default()).with_max_peers(2).with_nonce(nonce);
        EndpointConfig::new(stream).with_commands(commands.clone()).with_forwarded_commands(true)
    };
    let mut server = Server::<usize>::new(&config(100)).unwrap();
    let car = server.spawn("car").unwrap();
    let mut clients = [101, 102].map(|nonce| Client::new(&config(nonce)).unwrap());
    let mut frames = (0..).map(|frame| Timestamp::from_millis(17 * frame));
    for count in 1..=5 {
        clients[1] = Client::new(&config(count.into())).unwrap();
        for now in frames.by_ref().take(25) {
            for (address, client) in clients.iter_mut().enumerate() {
                while client.tick(now) {
                    client.set_command(visit, count).unwrap();
                }
                while let Some(datagram) = client.poll_transmit(now) {
                    server.receive(address, now, &datagram).unwrap();
                }
            }
            while let Some(event) = server.poll_event() {
                if let ServerEvent::Joined(peer) = event
                    && server.address(peer) == Some(&1)
                {
                    server.set_controller(car, Some(peer)).unwrap();
                }
            }
            while server.tick(now) {}
            while let Some((address, datagram)) = server.poll_transmit(now) {
                // The new client refuses what was meant for the one before.
                let outcome = clients[address].receive(now, &datagram);
                assert!(address == 1 || outcome.is_ok(), "{outcome:?}");
            }
        }
        let seen = clients[0].receiver().find("car").unwrap().id();
        assert_eq!(clients[0].command_for(seen).and_then(|command| command.get(visit)), Some(count));
    }
}
