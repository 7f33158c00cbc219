//! `peks-lab alwe`. A file is its header and one A-LWE ciphertext, however long.

use std::io::Write;
use std::path::PathBuf;

use alwe_pke::{
    Alwe1024, Alwe1024Uniform, Alwe1024Wide, ParameterSet, PublicKey, SecretKey, insecure,
};
use anyhow::{Context, Result};
use peks_file::Access;
use zeroize::Zeroizing;

use crate::input::{Input, PIECE_LEN, Source, pump};
use crate::inspect::{self, Facts};
use crate::key::{Fingerprint, Key, NewPair};
use crate::output::{Destination, Sink};
use crate::sets::Set;
use crate::{header, os_rng};

const PUBLIC_KEY: &str = "alwe public key";
const SECRET_KEY: &str = "alwe secret key";
const FILE: &str = "alwe file";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a key pair
    Keygen(NewPair),
    /// Encrypt a file
    Encrypt {
        /// The recipient's public key
        #[arg(long, value_name = "NAME.pub")]
        to: PathBuf,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        out: Destination,
    },
    /// Decrypt a file, unless it was changed
    Decrypt {
        /// The secret key
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        out: Destination,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Keygen(pair) => (pair.choice.among(SETS)?.keygen)(&pair),
            Self::Encrypt { to, source, out } => {
                let key = Key::read(&to, PUBLIC_KEY)?;
                let out = out.sparing(&[&source.file])?;
                (key.set_among(SETS)?.encrypt)(key, source.open()?, out.open(Access::Ordinary)?)
            }
            Self::Decrypt { key, source, out } => {
                let key = Key::read(&key, SECRET_KEY)?;
                (key.set_among(SETS)?.decrypt)(key, source.open()?, out.open(Access::Private)?)
            }
        }
    }
}

pub(crate) const SETS: &[Set<Operations>] = &[
    set::<Alwe1024>(),
    set::<Alwe1024Uniform>(),
    set::<Alwe1024Wide>(),
    set::<insecure::Paper46>(),
    set::<insecure::Paper20>(),
    set::<insecure::Paper8>(),
    set::<insecure::Statistical23B8>(),
    set::<insecure::Statistical23B16>(),
    set::<insecure::Statistical46B8>(),
    set::<insecure::Statistical46B16>(),
];

pub(crate) struct Operations {
    keygen: fn(&NewPair) -> Result<()>,
    encrypt: fn(Key, Input, Sink) -> Result<()>,
    decrypt: fn(Key, Input, Sink) -> Result<()>,
    pub(crate) describe_key: fn(&str, Key) -> Result<Facts>,
}

const fn set<P: ParameterSet>() -> Set<Operations> {
    let operations = Operations {
        keygen: keygen::<P>,
        encrypt: encrypt::<P>,
        decrypt: decrypt::<P>,
        describe_key: describe_key::<P>,
    };
    Set { info: P::INFO, operations }
}

fn keygen<P: ParameterSet>(pair: &NewPair) -> Result<()> {
    let key = SecretKey::<P>::generate(&mut os_rng());
    pair.save(P::INFO.name, (PUBLIC_KEY, key.public_key()), (SECRET_KEY, &key))
}

fn encrypt<P: ParameterSet>(key: Key, input: Input, mut sink: Sink) -> Result<()> {
    let key: PublicKey<P> = key.last()?;
    let mut encryptor = key.encryptor(&mut os_rng());
    let mut ready = header::line(P::INFO.name, FILE);
    pump(input.reader, &input.name, |piece| {
        encryptor.update(piece, &mut ready);
        Ok(sink.write_all(ready.drain(..).as_slice())?)
    })?;
    encryptor.finish(&mut ready);
    sink.save(&ready)
}

fn decrypt<P: ParameterSet>(key: Key, mut input: Input, mut sink: Sink) -> Result<()> {
    let key: SecretKey<P> = key.last()?;
    input.expect_header(P::INFO.name, FILE)?;
    let mut decryptor = key.decryptor();
    // All that one piece can release, so that growth leaves no copy behind.
    let mut ready = Zeroizing::new(Vec::with_capacity(PIECE_LEN + P::HEAD_CAPACITY));
    pump(input.reader, &input.name, |piece| {
        decryptor.update(piece, &mut ready).with_context(|| input.name.clone())?;
        Ok(sink.write_all(ready.drain(..).as_slice())?)
    })?;
    decryptor.finish(&mut ready).context(input.name)?;
    sink.save(&ready)
}

fn describe_key<P: ParameterSet>(kind: &str, key: Key) -> Result<Facts> {
    let fingerprint = match kind {
        PUBLIC_KEY => Fingerprint::of(P::INFO.name, &key.last::<PublicKey<P>>()?),
        SECRET_KEY => Fingerprint::of(P::INFO.name, key.last::<SecretKey<P>>()?.public_key()),
        _ => return Err(inspect::unknown(&key.name, kind)),
    };
    Ok(vec![("Fingerprint", fingerprint.to_string())])
}
