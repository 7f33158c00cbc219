//! Key files: a header and some encoded values, as text that survives a mail.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use peks_core::{DecodeError, Encoding};
use peks_file::{Access, armor};
use zeroize::Zeroizing;

use crate::input::damaged;
use crate::output::Sink;
use crate::sets::{self, Set};
use crate::{header, remark};

const LABEL_START: &str = "PEKS-LAB ";

/// A key file whose values are still to be decoded.
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) set: String,
    data: Zeroizing<Vec<u8>>,
    used: usize,
}

impl Key {
    pub(crate) fn read(path: &Path, kind: &str) -> Result<Self> {
        let name = path.display().to_string();
        let read = || -> Result<Self> {
            Self::new(&name, armor::decode(&armor::read(path)?)?.of_kind(&label(kind))?, kind)
        };
        read().context(name.clone())
    }

    /// Takes the data of a text block of that kind.
    pub(crate) fn new(name: &str, data: Zeroizing<Vec<u8>>, kind: &str) -> Result<Self> {
        let mut rest = &data[..];
        let set = header::expect(&mut rest, kind)?.set;
        Ok(Self { name: name.to_owned(), set, used: data.len() - rest.len(), data })
    }

    /// Finds the key's parameter set, and warns if it is insecure.
    pub(crate) fn set_among<'a, T>(&self, all: &'a [Set<T>]) -> Result<&'a T> {
        let set = sets::find(all, &self.set).context(self.name.clone())?;
        sets::warn(&set.info);
        Ok(&set.operations)
    }

    /// Decodes the next value.
    pub(crate) fn take<T: Encoding>(&mut self) -> Result<T> {
        // If too few bytes are left, `from_bytes` reports it.
        let bytes = &self.rest()[..T::LEN.min(self.rest().len())];
        let value = T::from_bytes(bytes).with_context(|| damaged(&self.name))?;
        self.used += T::LEN;
        Ok(value)
    }

    /// Decodes the last value.
    pub(crate) fn last<T: Encoding>(&self) -> Result<T> {
        T::from_bytes(self.rest()).with_context(|| damaged(&self.name))
    }

    pub(crate) fn rest(&self) -> &[u8] {
        &self.data[self.used..]
    }
}

/// Writes a key file, with a line for people above it.
pub(crate) fn save(sink: Sink, set: &str, kind: &str, note: &str, parts: &[&[u8]]) -> Result<()> {
    let line = header::line(set, kind);
    // One `concat` allocates once, and so leaves no copy of a secret behind.
    let mut slices = vec![&line[..]];
    slices.extend(parts);
    let data = Zeroizing::new(slices.concat());
    let note = format!("A peks-lab {kind} ({set}): {note}.");
    sink.save(armor::encode(&label(kind), &note, &data).as_bytes())
}

fn label(kind: &str) -> String {
    format!("{LABEL_START}{}", kind.to_uppercase())
}

/// The kind of key in a text block with that label, if it is one of this program's.
pub(crate) fn kind_of(label: &str) -> Option<String> {
    label.strip_prefix(LABEL_START).map(str::to_lowercase)
}

/// The arguments of a command that makes a key pair.
#[derive(clap::Args)]
pub(crate) struct NewPair {
    /// Write NAME.key and NAME.pub, neither of which may exist
    name: PathBuf,
    #[command(flatten)]
    pub(crate) choice: sets::Choice,
    /// Write the public key to this file instead of NAME.pub
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl NewPair {
    pub(crate) fn save<P: Encoding, S: Encoding>(
        &self,
        set: &str,
        (public_kind, public): (&str, &P),
        (secret_kind, secret): (&str, &S),
    ) -> Result<()> {
        let [secret_path, public_path] = [".key", ".pub"].map(|extension| {
            // `set_extension` would cut a name that has a dot in it.
            let mut path = self.name.clone();
            path.as_mut_os_string().push(extension);
            path
        });
        let public_path = self.output.as_ref().unwrap_or(&public_path);
        let secret_file = Sink::create(&secret_path, Access::Private)?;
        let public_file = Sink::create(public_path, Access::Ordinary)?;
        let note = format!("fingerprint {}", Fingerprint::of(set, public));
        save(secret_file, set, secret_kind, &note, &[&secret.to_bytes()])?;
        // Half a pair would only block the next attempt.
        save(public_file, set, public_kind, &note, &[&public.to_bytes()])
            .inspect_err(|_| drop(std::fs::remove_file(&secret_path)))?;
        let secret_path = secret_path.display();
        let public_path = public_path.display();
        remark(&format!("Wrote {secret_path} (keep it secret) and {public_path}, {note}."));
        Ok(())
    }
}

/// The hash of a public key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fingerprint(pub(crate) [u8; 16]);

impl Fingerprint {
    pub(crate) fn of(set: &str, public_key: &impl Encoding) -> Self {
        Self::over("peks-lab 1 fingerprint", &[set.as_bytes(), &public_key.to_bytes()])
    }

    pub(crate) fn over(domain: &str, parts: &[&[u8]]) -> Self {
        let digest = derive(domain, parts);
        Self(std::array::from_fn(|i| digest[i]))
    }
}

impl Encoding for Fingerprint {
    const LEN: usize = 16;

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        self.0.to_vec().into()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        bytes.try_into().map(Self).map_err(|_| DecodeError::Length)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.chunks(4).map(hex::encode).collect::<Vec<_>>().join("-"))
    }
}

/// BLAKE3's key derivation over parts, each after its length.
pub(crate) fn derive(domain: &str, parts: &[&[u8]]) -> Zeroizing<[u8; 32]> {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key(domain));
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    Zeroizing::new(hasher.finalize().into())
}
