//! The socket, on the loopback address.

use std::net::UdpSocket;
use std::time::Duration;

use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::sandbox::{app, config};

#[test]
fn the_socket_carries_its_own_packets_both_ways_and_frees_its_port() {
    #[derive(Resource, Default)]
    struct Caught(Vec<Packet>);

    let (udp, other) = (Udp::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (address, others) = (udp.address(), Address::from(other.local_addr().unwrap()));
    let catch = |mut packets: ResMut<Packets>, mut caught: ResMut<Caught>| {
        caught.0.extend(packets.incoming.drain(..))
    };
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, SnapwirePlugin::new_3d(config())))
        .insert_resource(udp)
        .init_resource::<Caught>()
        .add_systems(PreUpdate, catch.after(NetSystems::ReadPackets).before(NetSystems::Receive));

    let foreign = Packet::new(Address::Id(1), vec![1]);
    app.world_mut()
        .resource_mut::<Packets>()
        .outgoing
        .extend([foreign.clone(), Packet::new(others, vec![2])]);
    app.update();
    assert_eq!(app.world().resource::<Packets>().outgoing, [foreign]);
    let mut buffer = [0];
    other.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!((other.recv_from(&mut buffer).unwrap(), buffer), ((1, address), [2]));

    other.send_to(&[3], address).unwrap();
    let started = std::time::Instant::now();
    while app.world().resource::<Caught>().0.is_empty() && started.elapsed() < PATIENCE {
        app.update();
    }
    let caught = &app.world().resource::<Caught>().0;
    assert!(matches!(&caught[..], [it] if it.address == others && it.bytes[..] == [3]), "{caught:?}");

    app.world_mut().remove_resource::<Udp>();
    Udp::bind(address).unwrap();
}

/// It only keeps a failure from hanging.
const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_packet_that_the_socket_refuses_is_reported() {
    let udp = Udp::bind("127.0.0.1:0").unwrap();
    let oversized = Packet::new(udp.address().into(), vec![0; 70_000]);
    let mut network = crate::sandbox::join(vec![app()], 60);
    network.world(0).insert_resource(udp);
    network.world(0).resource_mut::<Packets>().outgoing.push_back(oversized);
    network.run(0.1);
    assert!(network.only_error(0).starts_with("the socket failed in sending to 127.0.0.1"));
}
