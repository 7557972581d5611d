//! A stream in QUIC datagrams on loopback. QUIC adds what snapwire leaves to the transport: the server
//! proves who it is, and every packet is encrypted and safe from tampering.
//!
//! The server's certificate is for `localhost`. Pass another name to see the client refuse it.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{ClientConfig, Connection, ConnectionError, Endpoint, ServerConfig};
use snapwire::{Config, D2, Receiver, RigidBodyNetState, Sender};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TICK: Duration = Duration::from_millis(20);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // A real server gets its certificate from an authority, or ships it with the game as is done here.
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    let certificate = identity.cert.der().clone();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut trusted = RootCertStore::empty();
    trusted.add(certificate.clone())?;

    let loopback = "127.0.0.1:0".parse()?;
    let server = Endpoint::server(ServerConfig::with_single_cert(vec![certificate], key.into())?, loopback)?;
    let client_config = ClientConfig::with_root_certificates(Arc::new(trusted))?;
    let name = std::env::args().nth(1).unwrap_or_else(|| "localhost".to_owned());
    let client = Endpoint::client(loopback)?;
    let connecting = client.connect_with(client_config, server.local_addr()?, &name)?;

    tokio::try_join!(async { follow(connecting.await?).await }, async {
        own(server.accept().await.ok_or("the endpoint was closed")?.await?).await
    })?;
    Ok(())
}

/// Slides a puck along for a second, and hangs up once the client knows where it stopped.
async fn own(connection: Connection) -> Result<()> {
    let mtu = connection.max_datagram_size().ok_or("the peer takes no datagrams")?;
    let mut sender = Sender::new("server", &Config::default().with_mtu(mtu))?;
    let (peer, puck) = (sender.add_peer()?, sender.spawn("puck")?);
    let (start, mut ticks, mut step) = (Instant::now(), tokio::time::interval(TICK), 0u8);
    while step < 50 || !sender.is_acknowledged(peer) {
        tokio::select! {
            packet = connection.read_datagram() => sender.receive(peer, start.elapsed().into(), &packet?)?,
            _ = ticks.tick() => {
                step = (step + 1).min(50);
                let speed = if step < 50 { 5.0 } else { 0.0 };
                let state = RigidBodyNetState::<D2>::new([f32::from(step) / 10.0, 1.0], 0.0);
                let now = start.elapsed().into();
                sender.set_state(puck, now, state.with_velocities([speed, 0.0], 0.0))?;
                while let Some((_, packet)) = sender.poll_transmit(now) {
                    connection.send_datagram(packet)?;
                }
            }
        }
    }
    connection.close(0u32.into(), b"done");
    Ok(())
}

async fn follow(connection: Connection) -> Result<()> {
    let mut receiver = Receiver::new(&Config::default())?;
    let (start, mut ticks) = (Instant::now(), tokio::time::interval(TICK));
    loop {
        tokio::select! {
            packet = connection.read_datagram() => {
                if let Err(ConnectionError::ApplicationClosed(_)) = packet {
                    return Ok(());
                }
                for entity in receiver.receive(start.elapsed().into(), &packet?)?.updated() {
                    if let Some(state) = entity.body::<D2>() {
                        println!("{} is at {:.3?}", entity.name(), state.position);
                    }
                }
            }
            _ = ticks.tick() => {
                while let Some(packet) = receiver.poll_transmit(start.elapsed().into()) {
                    // A closed connection is noticed by the next read.
                    connection.send_datagram(packet).ok();
                }
            }
        }
    }
}
