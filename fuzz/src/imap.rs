use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use peks_imap::bridge::{Archive, Change, Failure, Folder, Id, Message, Server, Summary};
use peks_imap::source::{Address, Credential, Error, Session};
use peks_text::mail::Node;
use peks_text::{Date, Flags, Query};
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConfig, RootCertStore};

/// A byte that chooses a side, and what the other side sends over loopback. For the bridge that is
/// commands, and after a form feed the mail that it serves.
pub fn imap(input: &[u8]) {
    let Some((&side, input)) = input.split_first() else { return };
    match side % 4 {
        0 => source(input),
        1 => {
            if let Ok(address) = String::from_utf8_lossy(input).parse::<Address>() {
                drop((address.account(), address.to_string()));
            }
        }
        _ => bridge(input),
    }
}

fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

/// Says all this, and hears the other side out. That may hang up at any point.
fn converse(mut socket: TcpStream, words: &[u8]) {
    let _ = socket.write_all(words).and_then(|()| socket.shutdown(Shutdown::Write));
    let _ = io::copy(&mut socket, &mut io::sink());
}

fn source(answers: &[u8]) {
    static LISTENER: LazyLock<TcpListener> = LazyLock::new(listen);
    static TLS: LazyLock<ClientConfig> = LazyLock::new(|| {
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth()
    });
    let address = format!("imap://owner@{}", LISTENER.local_addr().unwrap()).parse().unwrap();
    let pull = || -> Result<(), Error> {
        let password = Credential::Password("heron".to_owned().into());
        let mut session = Session::open(&address, TLS.clone(), &password)?;
        for folder in session.folders()? {
            session.stamp(&folder)?;
            let uids: Vec<_> = session.list(&folder)?.1.into_keys().collect();
            session.fetch::<Error>(&folder, &uids, &mut || true, &mut |_, _, _| Ok(()))?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        scope.spawn(|| converse(LISTENER.accept().unwrap().0, answers));
        drop(pull());
    });
}

fn bridge(input: &[u8]) {
    static ARCHIVE: OneMail = OneMail(Mutex::new((0, Vec::new())));
    static ADDRESS: LazyLock<SocketAddr> = LazyLock::new(|| {
        let listener = listen();
        let address = listener.local_addr().unwrap();
        let server = Server::new(&ARCHIVE, "heron", Duration::from_secs(5));
        thread::spawn(move || server.serve(&listener, &AtomicBool::new(false)));
        address
    });
    let mut parts = input.splitn(2, |&byte| byte == b'\x0c');
    let [commands, mail] = [(); 2].map(|()| parts.next().unwrap_or_default());
    // What an id names never changes, so each mail gets a new one.
    let id = ARCHIVE.mail().0 + 1;
    *ARCHIVE.0.lock().unwrap() = (id, mail.to_vec());
    let words = [b"a LOGIN owner heron\r\nb SELECT INBOX\r\n", commands].concat();
    converse(TcpStream::connect(*ADDRESS).unwrap(), &words);
}

/// Every folder has this one mail, whatever a client does.
struct OneMail(Mutex<(Id, Vec<u8>)>);

impl OneMail {
    fn mail(&self) -> (Id, Vec<u8>) {
        self.0.lock().unwrap().clone()
    }
}

impl Archive for OneMail {
    fn refresh(&self) {}

    fn settle(&self) {}

    fn paths(&self) -> BTreeSet<String> {
        ["INBOX", "Clients/Mühle"].map(String::from).into()
    }

    fn folder(&self, path: &str) -> Option<Arc<Folder>> {
        let message = Message { uid: 7, id: self.mail().0, flags: Arc::default() };
        self.paths().contains(path).then(|| Arc::new(Folder::new(1, 8, vec![message])))
    }

    fn summary(&self, _: Id) -> Result<Option<Summary>, Failure> {
        let (_, mail) = self.mail();
        let head = Node::head_of(&mail).to_vec();
        let len = mail.len() as u64;
        Ok(Some(Summary { head, len, received: Timestamp::UNIX_EPOCH, sent: Date::MIN }))
    }

    fn content(&self, _: Id) -> Result<Option<Vec<u8>>, Failure> {
        Ok(Some(self.mail().1))
    }

    fn text(&self, _: Id) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.mail().1).into_owned())
    }

    fn find(&self, _: &Query) -> Result<HashSet<Id>, Failure> {
        Ok([self.mail().0].into())
    }

    fn change(&self, _: Vec<Change>) -> Result<(), Failure> {
        Ok(())
    }

    fn append(&self, _: &str, _: Flags, _: Timestamp, _: &[u8]) -> Result<Id, Failure> {
        Ok(self.mail().0)
    }
}
