//! A native server for `native.test.ts`. It takes the schemas of the fields and the commands, and prints its port.
//!
//! A moon circles, and each player has a walker that burns fuel. Messages are echoed. It ends when a player leaves.

use std::error::Error;
use std::iter::from_fn;
use std::net::UdpSocket;
use std::time::{Duration, Instant};

use snapwire::endpoint::{EndpointConfig, Server, ServerEvent};
use snapwire::fields::Schema;
use snapwire::{D3, Dim, MoverNetState, Payload, RigidBodyNetState};

const MOON_HEIGHT: f32 = 5.0;
const ORBIT: f32 = 2.0;

fn moon_at(seconds: f32) -> RigidBodyNetState<D3> {
    let (sin, cos) = seconds.sin_cos();
    let mut moon = RigidBodyNetState::new([ORBIT * cos, MOON_HEIGHT, ORBIT * sin], D3::IDENTITY);
    moon.kinematic = true;
    moon.with_velocities([-ORBIT * sin, 0.0, ORBIT * cos], [0.0; 3])
}

fn main() -> Result<(), Box<dyn Error>> {
    let schema = |place| serde_json::from_str::<Schema>(&std::env::args().nth(place).unwrap_or_default());
    let (fields, commands) = (schema(1)?, schema(2)?);
    let (fuel, stick) = (fields.key::<u8>("fuel")?, commands.key::<[f32; 2]>("stick")?);
    let config = EndpointConfig::default().with_send_rate(30.0).with_fields(fields).with_commands(commands);
    let (mut server, dt) = (Server::new(&config)?, config.tick_length().as_secs_f32());
    let moon = server.spawn("moon")?;
    server.set_description(moon, Some(Payload::from_json_text(r#"{"radius":0.3}"#)?))?;

    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.set_nonblocking(true)?;
    println!("{}", socket.local_addr()?.port());
    let (start, mut buffer, mut walkers) = (Instant::now(), [0; 1500], Vec::new());
    loop {
        std::thread::sleep(Duration::from_millis(2));
        let now = start.elapsed().into();
        while let Ok((length, from)) = socket.recv_from(&mut buffer) {
            server.receive(from, now, &buffer[..length]).unwrap_or_else(|error| eprintln!("{error}"));
        }
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Joined(peer) => walkers.push((server.spawn_for(peer, "walker")?, 0.0)),
                ServerEvent::Message { message, .. } => server.broadcast(&message)?,
                ServerEvent::Left { reason, .. } => {
                    println!("{reason:?}");
                    return Ok(());
                }
                _ => {}
            }
        }
        while server.tick(now) {
            server.set_state(moon, moon_at(server.tick_number() as f32 * dt))?;
            for (walker, x) in &mut walkers {
                let [speed, _] = server.command_for(*walker).and_then(|it| it.get(stick)).unwrap_or_default();
                let left = server.field(*walker, fuel).unwrap_or(100);
                *x += speed * dt;
                server.set_field(*walker, fuel, left.saturating_sub((speed != 0.0).into()))?;
                server.set_state(*walker, MoverNetState::<D3>::new([*x, 0.0, 0.0], D3::IDENTITY))?;
            }
        }
        for (to, datagram) in from_fn(|| server.poll_transmit(now)) {
            socket.send_to(&datagram, to)?;
        }
    }
}
