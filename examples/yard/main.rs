//! A yard with crates, a fire and chat, as a server and its players over UDP.
//!
//! Without arguments it is the server, which prints how to join. With that address, and perhaps a line of chat, it
//! is a player that walks through the fire and into the crates, and leaves.

mod game;
mod net;
mod player;
mod system;

use std::error::Error;
use std::net::UdpSocket;

use game::Yard;
use player::Player;

fn main() -> Result<(), Box<dyn Error>> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.set_nonblocking(true)?;
    let mut arguments = std::env::args().skip(1);
    let Some(server) = arguments.next() else {
        println!("now run: cargo run --features rapier3d --example yard {}", socket.local_addr()?);
        return net::serve(&socket, &mut Yard::new());
    };
    socket.connect(server)?;
    net::play(&socket, &mut Yard::new(), &mut Player::new(arguments.next().unwrap_or("hello".into())))
}
