//! Telling the user's own server from whatever else listens on loopback.

use std::io::Read;
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io, thread};

use peks_store::testing::{Owner, put};
use peks_store::{Search, Store};
use rustix::process::{Pid, Signal, kill_process};

use crate::common::{self, Process, client, program};

/// A client finds its user's folder in the environment, which threads share. So each test runs
/// again as a process with a home of its own.
fn in_a_new_home(test: impl FnOnce(&Path)) {
    if let Some(home) = env::var_os("TEST_HOME") {
        return test(Path::new(&home));
    }
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]);
    command.envs(["TEST_HOME", "HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
    let (status, output, _) = common::run(&mut command);
    assert!(status == 0 && output.contains(" 1 passed"), "{output}");
}

/// The program, as the user of this process would run it.
fn own_program(home: &Path, data: &str, listen: &str) -> Command {
    let mut command = program(&home.join(data));
    command.envs([("HOME", home), ("XDG_DATA_HOME", home)]).args(["--listen", listen]);
    command
}

fn is_own(url: &str) -> bool {
    client(url, None, None).is_own_server()
}

fn address_of(url: &str) -> SocketAddr {
    url.split_once("://").unwrap().1.parse().unwrap()
}

/// Passes a listener's connections on to a server, as `ssh -L` does, and gives its URL.
fn tunnel(listener: TcpListener, server: SocketAddr) -> String {
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(server).unwrap();
            for ends in [[&near, &far], [&far, &near]] {
                let [mut from, mut to] = ends.map(|end| end.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    url
}

/// Stops a server as its operator would, and gives the rest of its log.
fn stop(mut server: Process, mut log: impl Read) -> String {
    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    let mut rest = String::new();
    log.read_to_string(&mut rest).unwrap();
    assert!(server.0.wait().unwrap().success());
    rest
}

#[test]
fn the_program_is_the_users_own_while_it_listens_and_a_tunnel_to_it_is_not() {
    in_a_new_home(|home| {
        let (server, url, log) = common::serve(&mut own_program(home, "data", "127.0.0.1:0"));
        let direct = client(&url, None, None);
        assert!(direct.is_own_server());
        assert!(!is_own(&url.replace("http:", "https:")));
        assert!(!is_own("http://127.0.0.1:0"));

        let owner = Owner::quick();
        let relayed = tunnel(TcpListener::bind("127.0.0.1:0").unwrap(), address_of(&url));
        let relayed = client(&relayed, None, None);
        put(&relayed, [&owner.record(&["heron"], 10)]).unwrap();
        let summary = client(&url, Some(&owner.key), None).summary(owner.inbox()).unwrap();
        assert_eq!(summary.records, 1);
        assert!(!relayed.is_own_server());

        stop(server, log);
        assert!(!direct.is_own_server());
    });
}

#[test]
fn a_search_at_the_users_own_server_is_not_resumed_at_whatever_takes_its_address() {
    in_a_new_home(|home| {
        let (server, url, _) = common::serve(&mut own_program(home, "data", "127.0.0.1:0"));
        let owner = Owner::quick();
        let search = Search { follow: true, ..owner.word("heron") };
        let mut pages = client(&url, Some(&owner.key), None).search(search).unwrap();
        pages.next().unwrap().unwrap();

        drop(server);
        let successor = TcpListener::bind(address_of(&url)).unwrap();
        assert!(pages.any(|page| page.is_err()));
        successor.set_nonblocking(true).unwrap();
        assert!(successor.accept().is_err());
    });
}

#[test]
fn the_file_of_a_killed_server_vouches_for_nothing_and_holds_up_no_successor() {
    in_a_new_home(|home| {
        let (server, url, _) = common::serve(&mut own_program(home, "data", "127.0.0.1:0"));
        drop(server);
        thread::scope(|scope| {
            for _ in 0..4 {
                let client = client(&url, None, None);
                scope.spawn(move || assert!((0..1000).all(|_| !client.is_own_server())));
            }
        });
        let listen = address_of(&url).to_string();
        let _successor = common::serve(&mut own_program(home, "data", &listen));
        assert!(is_own(&url));
    });
}

#[test]
fn a_name_is_the_users_own_only_if_all_its_addresses_are() {
    in_a_new_home(|home| {
        let first = common::serve(&mut own_program(home, "data", "127.0.0.1:0"));
        let address = address_of(&first.1);
        let name = format!("localhost:{}", address.port());
        let mut others: Vec<_> = name.to_socket_addrs().unwrap().collect();
        others.retain(|other| *other != address);
        assert_eq!(is_own(&format!("http://{name}")), others.is_empty());
    });
}

#[test]
fn no_other_server_leaves_a_lock() {
    in_a_new_home(|home| {
        let folder = tempfile::tempdir().unwrap();
        let embedded = peks_server::start_on_loopback(&folder.path().join("embedded")).unwrap();
        assert!(!is_own(embedded.url()));

        let mut with_tls = program(&folder.path().join("tls"));
        with_tls.envs([("HOME", home), ("XDG_DATA_HOME", home)]);
        let (_server, url, _log) =
            common::serve(with_tls.args(["--listen", "127.0.0.1:0", "--self-signed"]));
        assert!(!is_own(&url.replace("https:", "http:")));

        let mut of_another_user = program(&folder.path().join("other"));
        let (_server, url, _log) = common::serve(of_another_user.args(["--listen", "127.0.0.1:0"]));
        assert!(!is_own(&url));
        assert_eq!(fs::read_dir(home).unwrap().count(), 0);
    });
}

#[test]
fn with_no_folder_to_write_to_it_serves_and_says_nothing() {
    let folder = tempfile::tempdir().unwrap();
    // Permissions would not stop root.
    let home = folder.path().join("a file");
    fs::write(&home, "").unwrap();
    let log = folder.path().join("log");
    let mut command = own_program(folder.path(), "data", "127.0.0.1:0");
    command.envs([("HOME", &home), ("XDG_DATA_HOME", &home)]);
    let server = Process(command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
    common::eventually(|| fs::read_to_string(&log).unwrap().contains("listening"));
    stop(server, io::empty());
    let log = fs::read_to_string(&log).unwrap();
    assert_eq!(log.lines().count(), ["listening", "stopping", "stopped"].len(), "{log}");
}
