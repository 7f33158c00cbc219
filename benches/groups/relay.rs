//! A slow link on loopback.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// The same in both directions. It loses nothing, and has no slow start.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub(crate) round_trip: Duration,
    pub(crate) bits_a_second: f64,
}

impl Link {
    /// Relays each connection to `server`, until the process ends.
    pub(crate) fn relay(self, listener: TcpListener, server: SocketAddr) {
        thread::spawn(move || -> io::Result<()> {
            for near in listener.incoming() {
                let near = near?;
                let far = TcpStream::connect(server)?;
                // TCP's handshake, which loopback has answered at once.
                thread::sleep(self.round_trip);
                self.carry(near.try_clone()?, far.try_clone()?)?;
                self.carry(far, near)?;
            }
            Ok(())
        });
    }

    /// One thread notes when each piece is due, and another delivers it then.
    fn carry(self, mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
        to.set_nodelay(true)?;
        let (wire, arrivals) = mpsc::channel::<(Instant, Vec<u8>)>();
        thread::spawn(move || {
            let mut buffer = [0; 8 << 10];
            let mut busy_until = Instant::now();
            while let Ok(len @ 1..) = from.read(&mut buffer) {
                let sending = Duration::from_secs_f64(8.0 * len as f64 / self.bits_a_second);
                busy_until = busy_until.max(Instant::now()) + sending;
                if wire.send((busy_until + self.round_trip / 2, buffer[..len].to_vec())).is_err() {
                    break;
                }
            }
        });
        thread::spawn(move || -> io::Result<()> {
            for (due, bytes) in arrivals {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&bytes)?;
            }
            to.shutdown(Shutdown::Write)
        });
        Ok(())
    }
}
