//! An inbox on a server, called directly, so that the clients cost little beside it.

use std::fs;
use std::io::Read;

use anyhow::Result;
use peks_benches::process::Server;
use peks_client::{Client, Options};
use peks_record::{RecordId, RecordReader, Searchable, SecretKey, os_rng, write_record};
use peks_store::{Condition, Search};

use crate::cli::Peks;

pub(crate) struct Inbox {
    key: SecretKey,
    record: Searchable,
    body: Vec<u8>,
}

impl Inbox {
    /// Its records have this many keywords.
    pub(crate) fn new(peks: &Peks, keywords: usize) -> Result<Self> {
        let key = SecretKey::from_text(&fs::read(peks.path("owner.key"))?, None)?;
        let rng = &mut os_rng();
        let public = key.public_key()?;
        let words = (0..keywords).map(|number| number.to_string());
        let bytes = public.seal(RecordId::random(rng), rng, Vec::new())?.finish(b"", words, rng)?;
        let mut reader = RecordReader::new(&bytes[..])?;
        let mut body = Vec::new();
        reader.read_to_end(&mut body)?;
        Ok(Self { key, record: reader.finish()?, body })
    }

    /// One record under a new id. It would not open, but a server cannot tell.
    pub(crate) fn record(&self) -> Result<Vec<u8>> {
        let mut record = self.record.clone();
        let mut bytes = Vec::new();
        record.envelope.preamble.id = RecordId::random(&mut os_rng());
        write_record(&record, &self.body[..], &mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn search(&self, word: &str) -> Result<Search> {
        let month = self.record.envelope.preamble.month;
        let trapdoor = self.key.trapdoor(word.as_bytes(), month, &mut os_rng())?;
        Ok(Search::new(self.key.inbox(), Condition::Keyword(0), vec![vec![trapdoor]]))
    }

    pub(crate) fn client(&self, server: &Server) -> Result<Client> {
        let options = Options::default().with_owner(Some(&self.key));
        Ok(Client::new(server.address(), options)?)
    }
}
