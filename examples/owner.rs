//! Throws three boxes about and streams them over UDP. Start the `replica` example first: it prints the
//! address to pass to this one.

use std::error::Error;
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use rapier3d::prelude::*;
use snapwire::bind::capture;
use snapwire::{Config, Profile, Sender};

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);

fn main() -> Result<(), Box<dyn Error>> {
    let replica: SocketAddr = std::env::args().nth(1).ok_or("pass the replica's address")?.parse()?;
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.connect(replica)?;
    socket.set_nonblocking(true)?;

    let mut sender = Sender::new("owner", &Config::binary_v2(Profile::default()).with_send_rate(20.0))?;
    let peer = sender.add_peer()?;
    let mut world = PhysicsWorld::new();
    world.insert_collider(ColliderBuilder::cuboid(50.0, 0.5, 50.0), None);
    let mut boxes = Vec::new();
    for (name, x) in [("left", -2.0), ("middle", 0.0), ("right", 2.0)] {
        let body = RigidBodyBuilder::dynamic().translation(Vector::new(x, 2.0, 0.0));
        let (handle, _) = world.insert(body, ColliderBuilder::cuboid(0.3, 0.3, 0.3));
        boxes.push((name, handle, sender.spawn(name)?));
    }

    let (start, mut buffer) = (Instant::now(), [0; 1500]);
    for tick in 1..=60 * 20 {
        if tick == 45 {
            // The replica knows nothing of this kick.
            boxes.iter().for_each(|&(_, body, _)| world.bodies[body].set_linvel(Vector::splat(3.0), true));
        }
        world.step();
        std::thread::sleep((TICK * tick).saturating_sub(start.elapsed()));

        let now = start.elapsed().into();
        while let Ok(length) = socket.recv(&mut buffer) {
            if let Err(error) = sender.receive(peer, now, &buffer[..length]) {
                eprintln!("refused a packet: {error}");
            }
        }
        for &(_, body, entity) in &boxes {
            sender.set_state(entity, now, capture(&world, body).ok_or("a box is gone")?)?;
        }
        while let Some((_, packet)) = sender.poll_transmit(now) {
            // A packet that cannot be sent is only one more that is lost.
            socket.send(&packet).ok();
        }

        if boxes.iter().all(|&(_, body, _)| world.bodies[body].is_sleeping()) && sender.is_acknowledged(peer)
        {
            for (name, body, _) in boxes {
                println!("{name} rests at {:.3?}", world.bodies[body].translation().to_array());
            }
            return Ok(());
        }
    }
    Err(format!("no replica at {replica} has acknowledged the boxes").into())
}
