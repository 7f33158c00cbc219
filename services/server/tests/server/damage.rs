//! Damage to each file of a server's folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use peks_client::{Client, Options};
use peks_record::rand_core::{Rng, SeedableRng};
use peks_server::{Allowance, Config, Data, Error, Tls};
use peks_store::testing::{Owner, Sample, body, find, ids, put};
use peks_store::{Presence, Store};
use rand_chacha::ChaCha8Rng;
use rustls::pki_types::pem::{PemObject, SectionKind};
use zeroize::Zeroizing;

use crate::{Site, eventually, holds};

const ACCESS: &str = "access.sqlite";

/// A stopped server that has some of everything, and of which copies are damaged.
struct Scene {
    site: Site,
    owner: Owner,
    pin: String,
    records: Vec<Sample>,
    deleted: Sample,
    token: Zeroizing<String>,
    /// The id of the grant that is in force.
    grant: String,
    revoked_token: Zeroizing<String>,
    revoked_grant: Zeroizing<String>,
    /// The table before the revocations.
    earlier_table: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    Flip(usize),
    Empty,
    Remove,
}

impl Scene {
    fn new() -> Self {
        let owner = Owner::quick();
        let mut site = Site::new(|config| {
            config.tls = Tls::SelfSigned;
            config.retention = Some(Duration::from_hours(24));
        });
        let token = site.token(owner.inbox());
        let client = site.client(Some(&owner.key), Some(token.clone()));
        let records = Vec::from([100, 200_000, 100].map(|len| owner.record(&["heron"], len)));
        let deleted = owner.record(&["heron"], 100);
        put(&client, records.iter().chain([&deleted])).unwrap();
        client.delete(owner.inbox(), &[deleted.id]).unwrap();

        let end = Timestamp::now() + Duration::from_hours(1);
        let [(grant, _), (made, revoked_grant)] =
            [(); 2].map(|()| client.grant(&owner.word("heron"), end, b"").unwrap());
        let tokens = site.tokens();
        let issued = tokens.issue("revoked", &[owner.inbox()], Allowance::default(), None);
        let (id, revoked_token) = issued.unwrap();
        site.server = None;
        let earlier_table = fs::read(site.config.data.join(ACCESS)).unwrap();
        site.restart();
        tokens.revoke(&id).unwrap();
        site.client(Some(&owner.key), None).revoke_grant(owner.inbox(), &made.id).unwrap();
        site.server = None;
        let pin = site.data().pin().unwrap();
        Self {
            site,
            owner,
            pin,
            records,
            deleted,
            token,
            grant: grant.id,
            revoked_token,
            revoked_grant,
            earlier_table,
        }
    }

    fn file(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.site.config.data.join(name)).unwrap()
    }

    /// A copy of the folder, with no server on it yet.
    fn copy(&self) -> Site {
        let folder = tempfile::tempdir().unwrap();
        let mut config = self.site.config.clone();
        config.data = folder.path().join("data");
        for name in files(&self.site.config.data) {
            let path = config.data.join(&name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, self.file(name)).unwrap();
        }
        Site { server: None, config, folder }
    }

    fn harmed(&self, name: impl AsRef<Path>, harm: Harm) -> Site {
        let site = self.copy();
        let path = site.config.data.join(&name);
        let mut bytes = self.file(name);
        match harm {
            Harm::Flip(bit) => bytes[bit / 8] ^= 1 << (bit % 8),
            Harm::Empty => bytes.clear(),
            Harm::Remove => return fs::remove_file(path).map(|()| site).unwrap(),
        }
        fs::write(path, bytes).unwrap();
        site
    }

    /// Starts a server, and lets upkeep run. It panics at a wrong answer or an intruder, and says
    /// whether there was no error either.
    fn works(&self, site: &mut Site) -> bool {
        let Ok(server) = peks_server::start(&site.config) else { return false };
        site.server = Some(server);
        for job in ["retention", "grants", "compaction"] {
            eventually(|| site.metric(&format!("peks_upkeep_runs_total{{job=\"{job}\"}}")) > 0);
        }
        let client = |owner, token: Option<&Zeroizing<String>>| {
            let options = Options::default().with_owner(owner).with_token(token.cloned());
            Client::new(site.url(), options.trusting(Some(self.pin.clone()), None)).unwrap()
        };
        assert!(put(&client(None, None), &self.records[..1]).is_err());
        assert!(put(&client(None, Some(&self.revoked_token)), &self.records[..1]).is_err());
        let pages = client(None, Some(&self.revoked_grant)).follow_grant(None);
        assert!(pages.and_then(|mut pages| pages.next().unwrap()).is_err());

        let inbox = self.owner.inbox();
        let owner = client(Some(&self.owner.key), None);
        let search = find(&owner, self.owner.word("heron"));
        let whole = search.ok().filter(|found| found.damaged.is_empty());
        let mut outcomes = vec![whole.map(|found| assert_eq!(found.ids(), ids(&self.records)))];
        for record in &self.records {
            let sealed = body(&owner, inbox, record.id);
            outcomes.push(sealed.ok().map(|sealed| assert!(sealed == record.sealed_body())));
        }
        let presence = client(None, Some(&self.token)).presence(inbox, &[self.deleted.id]);
        outcomes.push(presence.ok().map(|presence| assert_eq!(presence, [Presence::Deleted])));
        let grants = owner.grants(inbox).unwrap_or_default();
        assert!(grants.iter().all(|grant| grant.id == self.grant));
        outcomes.push(grants.first().map(drop));
        site.server = None;
        outcomes.iter().all(Option::is_some)
    }

    /// Which parts of the records are in a folder.
    fn parts_in(&self, site: &Site) -> Vec<bool> {
        let parts = self.records.iter().flat_map(|r| [r.sealed_body(), r.searchable().keywords]);
        parts.map(|part| holds(&site.config.data.join("store"), &part[part.len() - 64..])).collect()
    }
}

/// The files under a folder, by their paths from it.
fn files(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).iter().map(|inner| name.join(inner)));
        } else {
            found.push(name);
        }
    }
    found.sort();
    found
}

/// A bit of a byte that is not zero, since most of a small database is unused.
fn some_bit(bytes: &[u8], rng: &mut ChaCha8Rng) -> Option<usize> {
    let used = Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at] != 0));
    let at = used.get((rng.next_u32() as usize).checked_rem(used.len())?)?;
    Some(8 * at + rng.next_u32() as usize % 8)
}

fn is_clean(site: &Site) -> bool {
    site.data().check().unwrap().is_clean()
}

#[test]
fn damage_to_any_file_gives_the_right_answer_or_an_error_and_destroys_nothing() {
    let scene = Scene::new();
    let mut rng = ChaCha8Rng::seed_from_u64(13);
    assert!(is_clean(&scene.site) && scene.works(&mut scene.copy()));
    for name in files(&scene.site.config.data) {
        let bytes = scene.file(&name);
        let flips = (0..3).filter_map(|_| some_bit(&bytes, &mut rng)).map(Harm::Flip);
        let last = if bytes.is_empty() { Harm::Remove } else { Harm::Empty };
        for harm in flips.chain([last]) {
            println!("{}: {harm:?}", name.display());
            let mut site = scene.harmed(&name, harm);
            let parts = scene.parts_in(&site);
            let is_noticed = !is_clean(&site);
            assert!(scene.works(&mut site) || is_noticed);
            assert!(is_noticed || !(name == Path::new("clock") || name.starts_with("witnesses")));
            assert_eq!(scene.parts_in(&site), parts);
        }
    }
}

#[test]
fn no_bit_of_the_table_changes_a_token_unnoticed_or_by_a_repair() {
    let scene = Scene::new();
    let mut rng = ChaCha8Rng::seed_from_u64(14);
    let site = scene.copy();
    // The table must stand up without its witnesses.
    let list = || {
        fs::remove_dir_all(site.config.data.join("witnesses")).unwrap_or_default();
        site.data().tokens()?.list().map(|tokens| format!("{tokens:?}"))
    };
    let right = list().unwrap();
    let table = scene.file(ACCESS);
    // The headers of the file and of its pages, the rows of tokens, and any others.
    let pages = (0..table.len()).step_by(4096).flat_map(|page| page..page + 16);
    let rows = memchr::memmem::find_iter(&table, b"token.").flat_map(|key| key - 8..key + 180);
    let bytes = (16..108).chain(pages).chain(rows).filter(|&at| at < table.len());
    let mut noticed = 0;
    for (turn, at) in bytes.enumerate() {
        let bit = 8 * at + rng.next_u32() as usize % 8;
        let mut damaged = table.clone();
        damaged[at] ^= 1 << (bit % 8);
        fs::write(site.config.data.join(ACCESS), damaged).unwrap();
        match list() {
            Ok(listed) => assert_eq!(listed, right, "bit {bit}"),
            Err(_) => noticed += 1,
        }
        if turn.is_multiple_of(60) {
            let site = scene.harmed(ACCESS, Harm::Flip(bit));
            assert!(site.data().repair(drop).unwrap().is_clean(), "bit {bit}");
            let tokens = site.tokens().list().unwrap();
            assert!(!tokens.is_empty(), "bit {bit}");
            assert!(tokens.iter().all(|token| token.revoked == (token.label == "revoked")));
        }
    }
    assert!(noticed > 500);
}

#[test]
fn a_lost_table_keeps_the_server_closed_through_repair_and_restore() {
    let scene = Scene::new();
    let record = scene.owner.record(&["heron"], 10);
    for harm in [Harm::Empty, Harm::Remove] {
        let mut site = scene.harmed(ACCESS, harm);
        let backup = site.folder.path().join("backup");
        assert!(!site.data().backup(&backup).unwrap().is_clean());
        site.config.data = site.folder.path().join("restored");
        assert!(!site.data().restore(&backup).unwrap().is_clean());
        let refusal = peks_server::start(&site.config).unwrap_err();
        assert!(refusal.to_string().contains("peks-server repair"), "{refusal}");

        assert!(site.data().repair(drop).unwrap().is_clean());
        site.restart();
        assert!(matches!(put(&site.client(None, None), [&record]), Err(Error::Denied(_))));
        let found = find(&site.client(Some(&scene.owner.key), None), scene.owner.word("heron"));
        assert_eq!(found.unwrap().ids(), ids(&scene.records));
        assert!(site.data().repair(drop).unwrap_err().to_string().contains("stop its server"));
    }
}

#[test]
fn pages_from_before_a_revocation_revive_nothing() {
    let scene = Scene::new();
    let table = scene.file(ACCESS);
    for (page, earlier) in scene.earlier_table.chunks(4096).enumerate() {
        let mut site = scene.copy();
        let mut mixed = table.clone();
        mixed[page * 4096..][..4096].copy_from_slice(earlier);
        fs::write(site.config.data.join(ACCESS), mixed).unwrap();
        assert!(site.data().repair(drop).unwrap().is_clean());
        scene.works(&mut site);
    }
}

#[test]
fn a_damaged_table_of_version_1_is_not_upgraded_and_opens_nothing() {
    let table = fs::read("tests/frozen/v1/access.sqlite").unwrap();
    let keys = memchr::memmem::find_iter(&table, b"server.guarded");
    let flip = |at: usize| [&table[..at], &[table[at] ^ 1], &table[at + 1..]].concat();
    for damaged in keys.map(flip).chain([Vec::new()]) {
        let mut site = Site::new(|_| {});
        site.server = None;
        fs::remove_dir(site.config.data.join("witnesses")).unwrap();
        fs::write(site.config.data.join(ACCESS), damaged).unwrap();
        assert!(peks_server::start(&site.config).is_err() && !is_clean(&site));
        site.data().repair(drop).unwrap();
        site.restart();
        let record = Owner::quick().record(&[], 10);
        assert!(matches!(put(&site.client(None, None), [&record]), Err(Error::Denied(_))));
    }
}

#[test]
fn check_notices_every_change_to_the_certificate_or_its_key() {
    let folder = tempfile::tempdir().unwrap();
    peks_local::LocalStore::open(folder.path().join("store")).unwrap();
    let data = Data::of(&Config::on_loopback(folder.path())).unwrap();
    let pem = fs::read("tests/frozen/v1/tls.pem").unwrap();
    let path = folder.path().join("tls.pem");
    let decoded = |pem: &[u8]| {
        let sections = <(SectionKind, Vec<u8>)>::pem_slice_iter(pem);
        sections.collect::<Result<Vec<_>, _>>().ok()
    };
    for at in 0..pem.len() {
        let mut damaged = pem.clone();
        damaged[at] ^= 1 << (at % 8);
        fs::write(&path, &damaged).unwrap();
        let is_same = decoded(&damaged) == decoded(&pem);
        assert_eq!(data.check().unwrap().is_clean(), is_same, "byte {at}");
    }
}
