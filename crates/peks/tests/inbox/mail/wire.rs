//! A bridge on loopback, and a client that speaks to it line by line.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use peks::*;

use crate::world::World;

pub(super) const PASSWORD: &str = "open sesame";

/// It stops when it is dropped.
pub(super) struct Running {
    pub(super) address: SocketAddr,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<(), Error>>>,
}

pub(super) struct Client(pub(super) BufReader<TcpStream>);

impl World {
    pub(super) fn bridge(&self) -> Running {
        self.bridge_with(Duration::from_secs(60)).unwrap()
    }

    pub(super) fn bridge_with(&self, patience: Duration) -> Result<Running, Error> {
        let mut options = BridgeOptions::new(PASSWORD.to_owned().into(), self.path("owner"));
        options.patience = patience;
        let bridge =
            Bridge::new(&self.owner, self.device("owner"), ([127, 0, 0, 1], 0).into(), options)?;
        let address = bridge.address();
        let stop = Arc::<AtomicBool>::default();
        let flag = stop.clone();
        Ok(Running { address, stop, thread: Some(thread::spawn(move || bridge.serve(&flag))) })
    }
}

impl Running {
    pub(super) fn connect(&self) -> Client {
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        socket.set_nodelay(true).unwrap();
        let mut client = Client(BufReader::new(socket));
        assert!(client.line().starts_with("* OK"));
        client
    }

    /// A client that has logged in and selected a folder.
    pub(super) fn select(&self, folder: &str) -> Client {
        let mut client = self.connect();
        client.ok(&format!("LOGIN anyone \"{PASSWORD}\""));
        client.ok(&format!("SELECT {folder}"));
        client
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        // It fails if its store is away, which a test may have meant.
        let _ = self.thread.take().unwrap().join().unwrap();
    }
}

impl Client {
    pub(super) fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// It is empty once the connection has ended.
    pub(super) fn line(&mut self) -> String {
        let mut line = Vec::new();
        let _ = self.0.read_until(b'\n', &mut line);
        String::from_utf8_lossy(&line).replace("\r\n", "\n")
    }

    /// All of the answer to a command, with plain line feeds.
    pub(super) fn run(&mut self, command: &str) -> String {
        self.send(format!("tag {command}\r\n"));
        self.answer()
    }

    pub(super) fn answer(&mut self) -> String {
        let mut answer = String::new();
        loop {
            let line = self.line();
            answer += &line;
            if line.is_empty() || line.starts_with("tag ") {
                return answer;
            }
        }
    }

    /// The answer to a command that must succeed, without the end that says no more than that.
    #[track_caller]
    pub(super) fn ok(&mut self, command: &str) -> String {
        let answer = self.run(command);
        assert!(
            answer.lines().last().is_some_and(|last| last.starts_with("tag OK")),
            "{command}: {answer}"
        );
        answer.trim_end().trim_end_matches("tag OK Done").trim_end().into()
    }

    pub(super) fn append(&mut self, to: &str, mail: &str) -> String {
        let mail = mail.replace('\n', "\r\n");
        self.run(&format!("APPEND {to} {{{}+}}\r\n{mail}", mail.len()))
    }
}
