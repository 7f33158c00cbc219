//! A folder of files, an inbox, and its sender and owner.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use base64::prelude::*;
use peks::*;
use peks_local::LocalStore;
use tempfile::TempDir;

/// Making a key takes a while, so the tests share one. Each has its own store.
pub(crate) fn key() -> SecretKey {
    static TEXT: LazyLock<String> =
        LazyLock::new(|| generate(Suite::default()).to_text().to_string());
    SecretKey::from_text(TEXT.as_bytes(), None).unwrap()
}

pub(crate) fn generate(options: impl Into<KeyOptions>) -> SecretKey {
    SecretKey::generate(options.into().allow_insecure(true), &mut os_rng()).unwrap()
}

pub(crate) fn mail(subject: &str, body: &str) -> String {
    format!(
        "From: billing@example.org\nTo: owner@example.org\nSubject: {subject}\n\
         Date: Tue, 3 Mar 2026 12:00:00 +0000\nMessage-ID: <1@example.org>\n\n{body}\n"
    )
}

/// A mail with this text, and an attachment of 300 kB that has none.
pub(crate) fn mail_with_attachment(text: &str) -> String {
    let attachment = BASE64_STANDARD.encode([0, 255, 3].repeat(100_000));
    format!(
        "Subject: Plans\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n{text}\n--b\n\
         Content-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\n\
         {attachment}\n--b--\n"
    )
}

/// Lines of a log, all different.
pub(crate) fn numbered(lines: std::ops::Range<u32>) -> String {
    lines.map(|n| format!("event {n} of a log with lines of some length\n")).collect()
}

/// Options that keep an index, if there is to be one, in a folder of the test's own.
pub(crate) fn keeping_state(folder: &Path, route: Route) -> OwnerOptions {
    let mut options = OwnerOptions::from(route);
    options.state = Some(folder.to_owned());
    options
}

/// An owner who has the store run Test, and whose folder for indexes does not exist.
pub(crate) fn owner_without_index(place: &Place, key: SecretKey) -> Owner {
    let options = keeping_state(tempfile::tempdir().unwrap().path(), Route::Trapdoors);
    Owner::with_options(place, key, options).unwrap()
}

/// Unless it is [indexed](Self::indexed), its owner has the store run Test.
pub(crate) struct World {
    pub(crate) place: Place,
    pub(crate) sender: Sender,
    pub(crate) owner: Owner,
    server: Mutex<Option<peks_server::Handle>>,
    folder: TempDir,
}

impl World {
    pub(crate) fn local() -> Self {
        Self::new(key(), false)
    }

    pub(crate) fn served() -> Self {
        Self::new(key(), true)
    }

    pub(crate) fn both() -> [Self; 2] {
        [Self::local(), Self::served()]
    }

    /// A local store that runs Test, and one that is searched through an index.
    pub(crate) fn both_ways() -> [Self; 2] {
        [Self::local(), Self::local().indexed()]
    }

    /// Both places, each searched both ways.
    pub(crate) fn all() -> [Self; 4] {
        [Self::local(), Self::served(), Self::local().indexed(), Self::served().indexed()]
    }

    /// The same world, whose owner has an index and searches through it.
    pub(crate) fn indexed(mut self) -> Self {
        self.owner = self.owner.with_route(Route::Private);
        self.owner.update_index().unwrap();
        self
    }

    /// A local world in whose folder `prepare` has put a store.
    pub(crate) fn local_with(prepare: impl FnOnce(&Path)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        prepare(folder.path());
        Self::in_folder(folder, key(), false)
    }

    pub(crate) fn new(key: SecretKey, served: bool) -> Self {
        Self::in_folder(tempfile::tempdir().unwrap(), key, served)
    }

    fn in_folder(folder: TempDir, key: SecretKey, served: bool) -> Self {
        let store = folder.path().join("store");
        let server = served.then(|| serve(&store, "127.0.0.1:0").unwrap());
        let place = server.as_ref().map_or(Place::folder(&store), |s| Place::server(s.url()));
        let sender = Sender::new(&place, key.public_key().unwrap()).unwrap();
        let sender = sender.with_state(&folder.path().join("state")).unwrap();
        let options = keeping_state(&folder.path().join("owner"), Route::Trapdoors);
        let owner = Owner::with_options(&place, key, options).unwrap();
        fs::create_dir(folder.path().join("in")).unwrap();
        Self { place, sender, owner, server: server.into(), folder }
    }

    /// A sender to its inbox, which keeps its state in another world.
    pub(crate) fn sender_on(&self, device: &Self) -> Sender {
        let sender = Sender::new(&self.place, self.owner.key().public_key().unwrap()).unwrap();
        sender.with_state(&device.path("state")).unwrap()
    }

    /// The folder of its store, which a server keeps inside its own.
    pub(crate) fn store_folder(&self) -> PathBuf {
        self.path(if matches!(self.place, Place::Server(..)) { "store/store" } else { "store" })
    }

    /// Its store, as another process would open it.
    pub(crate) fn store(&self) -> LocalStore {
        LocalStore::open(self.store_folder()).unwrap()
    }

    /// Stops the server, and starts it again at its address after `meanwhile`.
    pub(crate) fn restart(&self, meanwhile: impl FnOnce()) {
        let mut server = self.server.lock().unwrap();
        let address = server.take().unwrap().url().replace("http://", "");
        meanwhile();
        // For a moment, the port may be one end of another test's connection.
        crate::follower::wait_until("the server", || {
            *server = serve(&self.path("store"), &address).ok();
            server.is_some() && self.owner.end().is_ok()
        });
    }

    /// How many calls of one name the server gets during some work.
    pub(crate) fn calls(&self, name: &str, work: impl FnOnce()) -> u64 {
        let address = self.server.lock().unwrap().as_ref().unwrap().metrics().unwrap();
        let count = || {
            let mut connection = TcpStream::connect(address).unwrap();
            connection.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
            let mut page = String::new();
            connection.read_to_string(&mut page).unwrap();
            let row = format!("peks_calls_total{{call=\"{name}\",code=\"Ok\"}} ");
            page.lines().find_map(|line| line.strip_prefix(&row)?.parse().ok()).unwrap_or(0)
        };
        let before = count();
        work();
        count() - before
    }

    /// A path among the inputs.
    pub(crate) fn input(&self, name: &str) -> PathBuf {
        self.path("in").join(name)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.input(name).parent().unwrap()).unwrap();
        fs::write(self.input(name), content).unwrap();
    }

    pub(crate) fn append(&self, name: &str, text: &str) {
        let file = fs::File::options().create(true).append(true).open(self.input(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Replaces a file by a gzip file with its time, as `gzip` and logrotate do.
    pub(crate) fn compress(&self, from: &str, to: &str) {
        let [from, to] = [from, to].map(|name| self.input(name));
        let file = fs::File::create(to).unwrap();
        let mut zipped = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
        zipped.write_all(&fs::read(&from).unwrap()).unwrap();
        zipped
            .finish()
            .unwrap()
            .set_modified(from.metadata().unwrap().modified().unwrap())
            .unwrap();
        fs::remove_file(from).unwrap();
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        fs::rename(self.input(from), self.input(to)).unwrap();
    }

    /// Puts all the inputs.
    pub(crate) fn put(&self) -> Report {
        self.put_with(&PutOptions::default())
    }

    pub(crate) fn put_with(&self, options: &PutOptions) -> Report {
        let report = self.sender.put_paths(&[self.path("in")], options, |_| {}).unwrap();
        assert!(report.failures.is_empty(), "{:?}", report.failures);
        report
    }

    /// Each hit as `name` or `name:line`, in the order stored.
    pub(crate) fn find(&self, query: &str) -> Vec<String> {
        let mut options = SearchOptions::default();
        options.scan = true;
        let query = Query::parse(query).unwrap();
        let found = self.owner.search_with(&query, &options).unwrap().all().unwrap();
        assert!(found.unreadable.is_empty() && found.damaged.is_empty(), "{found:?}");
        let show = |hit: &Hit| {
            let name = Path::new(&hit.record.description().name).file_name().unwrap().display();
            hit.line.map_or(name.to_string(), |line| format!("{name}:{line}"))
        };
        found.hits.iter().map(show).collect()
    }

    pub(crate) fn files(&self) -> Vec<File> {
        self.owner.files().unwrap().files
    }

    /// The bytes of every file, each fetched by its id.
    pub(crate) fn contents(&self) -> Vec<Vec<u8>> {
        let read = |listed: &File| {
            let mut bytes = Vec::new();
            self.owner
                .read(&self.owner.file(&listed.id().to_string()).unwrap(), &mut bytes)
                .unwrap();
            assert_eq!(bytes.len() as u64, listed.size());
            bytes
        };
        self.files().iter().map(read).collect()
    }

    pub(crate) fn texts(&self) -> Vec<String> {
        self.contents().into_iter().map(|bytes| String::from_utf8(bytes).unwrap()).collect()
    }
}

/// Flips a bit in the header of the last record that a local store has, and gives what mends it.
pub(crate) fn damage_last_record(store: &Path) -> impl FnOnce() + use<> {
    let mut segments = tree(&store.join("segments"));
    segments.retain(|(name, _)| name.ends_with("payload"));
    let (name, sound) = segments.pop().unwrap();
    let path = store.join("segments").join(name);
    let mut damaged = sound.clone();
    damaged[sound.len() - 100] ^= 1;
    fs::write(&path, damaged).unwrap();
    move || fs::write(path, sound).unwrap()
}

pub(crate) fn serve(data: &Path, address: &str) -> Result<peks_server::Handle, StoreError> {
    let mut config = peks_server::Config::on_loopback(data);
    config.listen = address.parse().unwrap();
    config.metrics = Some("127.0.0.1:0".parse().unwrap());
    peks_server::start(&config)
}

pub(crate) fn stored(report: &Report) -> u64 {
    report.stored.values().sum()
}

/// Every file under a folder, but for any that goes meanwhile.
pub(crate) fn tree(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let name =
        |path: &Path| path.strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some((name(entry.path()), fs::read(entry.path()).ok()?))).collect()
}

/// Writes the files of a [`tree`] under a folder.
pub(crate) fn copy_tree(files: &[(String, Vec<u8>)], folder: &Path) {
    for (name, bytes) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
}
