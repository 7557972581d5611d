//! Follows the `owner` example's boxes in a physics world of its own, until the owner falls silent.

use std::error::Error;
use std::net::UdpSocket;
use std::time::{Duration, Instant};

use rapier3d::prelude::*;
use snapwire::bind::StreamBinding;
use snapwire::correct::History;
use snapwire::{Config, Profile, Receiver};

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);

fn main() -> Result<(), Box<dyn Error>> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    println!("now run: cargo run --features rapier3d --example owner {}", socket.local_addr()?);
    let mut buffer = [0; 1500];
    socket.connect(socket.peek_from(&mut buffer)?.1)?;
    socket.set_nonblocking(true)?;

    let mut receiver = Receiver::new(&Config::binary_v2(Profile::default()))?;
    let mut world = PhysicsWorld::new();
    world.insert_collider(ColliderBuilder::cuboid(50.0, 0.5, 50.0), None);
    let mut replicas = StreamBinding::new(History::new(world.gravity.into()));

    let start = Instant::now();
    for tick in 1.. {
        let now = start.elapsed().into();
        while let Ok(length) = socket.recv(&mut buffer) {
            if let Err(error) = receiver.receive(now, &buffer[..length]) {
                eprintln!("refused a packet: {error}");
            }
        }
        while let Some(packet) = receiver.poll_transmit(now) {
            // A packet that cannot be sent is only one more that is lost.
            socket.send(&packet).ok();
        }

        replicas.correct(&mut receiver, &mut world, now, TICK, |world, _| {
            Some(world.insert(RigidBodyBuilder::dynamic(), ColliderBuilder::cuboid(0.3, 0.3, 0.3)).0)
        });
        world.step();
        replicas.finish_step(&world);

        if tick % 15 == 0 {
            for entity in receiver.entities() {
                if let Some(pose) = replicas.pose(entity.id()) {
                    println!("{} is drawn at {:.3?}", entity.name(), pose.position);
                }
            }
        }
        if now.since(receiver.last_heard().unwrap_or_default()) > Duration::from_secs(2) {
            break;
        }
        std::thread::sleep((TICK * tick).saturating_sub(start.elapsed()));
    }
    Ok(())
}
