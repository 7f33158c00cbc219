//! Three NATS servers, with TLS and a password, and three nodes, all on loopback.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs, io, thread};

use peks_server::{Config, Data, Tokens};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::common::{Process, eventually, program, serve};

/// Each shard has two nodes.
const FOLLOWS: [&str; 3] = ["0,1", "1,2", "2,0"];

pub(crate) struct Rack {
    pub(crate) nodes: [Option<Process>; 3],
    pub(crate) engines: [Option<Process>; 3],
    /// For clients of NATS, for its routes, and for clients of the nodes.
    ports: [[u16; 3]; 3],
    max_file_store: &'static str,
    folder: TempDir,
}

impl Rack {
    /// Each NATS server may store this much, in the words of its configuration.
    pub(crate) fn start(max_file_store: &'static str) -> Self {
        // These lie below the ports of outgoing connections, so a restart finds its own still free.
        let first = 20_000 + (std::process::id() % 1000) as u16 * 10;
        let mut free = (first..).filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let ports = [(); 3].map(|()| [(); 3].map(|()| free.next().unwrap()));
        let nodes = Default::default();
        let engines = Default::default();
        let mut rack =
            Self { nodes, engines, ports, max_file_store, folder: tempfile::tempdir().unwrap() };

        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let urls = ports[0].map(|port| format!("tls://127.0.0.1:{port}")).join(",");
        let settings = format!(
            "data = 'operator'\nupkeep = '500ms'\n[cluster]\nnats = '{urls}'\nshards = 3\n\
             ca = 'nats.pem'\nuser = 'peks'\npassword-file = 'password'\n"
        );
        for (name, text) in [
            ("nats.pem", made.cert.pem()),
            ("nats.key", made.signing_key.serialize_pem()),
            ("password", "heron\n".into()),
            ("peks.toml", settings),
        ] {
            fs::write(rack.path(name), text).unwrap();
        }
        (0..3).for_each(|number| rack.start_engine(number));
        eventually(|| rack.tokens().is_ok());
        (0..3).for_each(|number| rack.start_node(number, &[]));
        rack
    }

    pub(crate) fn start_engine(&mut self, number: usize) {
        let [client, route, _] = self.ports.map(|ports| ports[number]);
        let routes = self.ports[1].map(|port| format!("\"nats://127.0.0.1:{port}\"")).join(",");
        let limit = self.max_file_store;
        let settings = format!(
            "server_name: n{number}\nlisten: 127.0.0.1:{client}\n\
             jetstream {{ store_dir: engine{number}, sync_interval: always, \
             max_file_store: {limit} }}\n\
             tls {{ cert_file: nats.pem, key_file: nats.key }}\n\
             authorization {{ user: peks, password: heron }}\n\
             cluster {{ name: peks, listen: 127.0.0.1:{route}, routes: [{routes}] }}\n"
        );
        let file = self.path(&format!("n{number}.conf"));
        fs::write(&file, settings).unwrap();
        let mut command = Command::new(env::var_os("NATS_SERVER").unwrap_or("nats-server".into()));
        command.arg("--config").arg(file).current_dir(&self.folder).stderr(Stdio::null());
        let child = command.spawn().expect("`cargo xtask cluster` provides nats-server");
        self.engines[number] = Some(Process(child));
    }

    pub(crate) fn signal_engine(&self, number: usize, signal: Signal) {
        kill_process(Pid::from_child(&self.engines[number].as_ref().unwrap().0), signal).unwrap();
    }

    pub(crate) fn start_node(&mut self, number: usize, flags: &[&str]) {
        self.nodes[number] = None;
        let mut command = self.command(number);
        command.args(["--listen", &self.urls()[number], "--follow", FOLLOWS[number]]).args(flags);
        let (process, _, mut log) = serve(&mut command);
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        self.nodes[number] = Some(process);
    }

    pub(crate) fn command(&self, node: usize) -> Command {
        let mut command = program(&self.path(&format!("node{node}")));
        command.arg("--config").arg(self.path("peks.toml"));
        command
    }

    pub(crate) fn urls(&self) -> [String; 3] {
        self.ports[2].map(|port| format!("127.0.0.1:{port}"))
    }

    pub(crate) fn tokens(&self) -> Result<Tokens, peks_server::Error> {
        Data::of(&Config::read(&self.path("peks.toml"))?)?.tokens()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
