//! Trapdoors, their files, and testing records with them.
//!
//! A trapdoor's file holds a version, a suite, a month, the inbox id and the scheme's trapdoor.

use std::fmt;

use lattice_arith::scan::FletcherSums;
use peks_core::{DecodeError, Matches};
use peks_file::armor;
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::error::check_version;
use crate::layout::take;
use crate::suite::Scan;
use crate::{Error, InboxId, Month, Searchable, SecretKey, Suite, derive};

const VERSION: u8 = 1;
const KIND: &str = "PEKS TRAPDOOR";

/// Lets its holder see which of an inbox's records hold one keyword, and nothing else of them.
#[derive(Clone)]
pub struct Trapdoor {
    suite: Suite,
    month: Option<Month>,
    inbox: InboxId,
    value: Zeroizing<Vec<u8>>,
}

impl SecretKey {
    /// Makes the trapdoor of a keyword. The month must be present just if the key is monthly.
    pub fn trapdoor(
        &self,
        keyword: &[u8],
        month: Option<Month>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Trapdoor, Error> {
        self.check_month(month)?;
        let value = self.make_trapdoor()?(&derive::keyword(keyword, month), rng)?;
        Ok(Trapdoor { suite: self.suite(), month, inbox: self.inbox(), value })
    }
}

impl Trapdoor {
    /// Whether a record holds the keyword. A record of another month does not, nor a note.
    pub fn test(&self, record: &Searchable) -> Result<bool, Error> {
        let preamble = &record.envelope.preamble;
        preamble.check_key(self.suite, self.inbox)?;
        if preamble.kind.is_note() {
            return Ok(false);
        }
        self.suite.scheme.check(&record.keywords)?;
        Ok(Scanner::new(self.suite, [self])?.scan(&record.keywords)?.contains(0))
    }

    /// The suite of the key that made it.
    pub fn suite(&self) -> Suite {
        self.suite
    }

    /// The inbox that it searches.
    pub fn inbox(&self) -> InboxId {
        self.inbox
    }

    /// The month that it searches, if its key is monthly.
    pub fn month(&self) -> Option<Month> {
        self.month
    }

    /// The tag to look up, if its suite has an [`Index`](crate::Index).
    pub fn tag(&self) -> Option<&[u8; 32]> {
        self.suite.index().and(self.value.first_chunk())
    }

    /// The binary form, for messages.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let parts: [&[u8]; 4] = [
            &[VERSION, self.suite.number()],
            &Month::encode(self.month),
            self.inbox.as_bytes(),
            &self.value,
        ];
        Zeroizing::new(parts.concat())
    }

    /// Reads the binary form. [`Scanner::new`] checks the ranges of its values.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        let [version, suite] = take(&mut bytes)?;
        check_version(version, VERSION)?;
        let suite = Suite::from_number(suite)?;
        let month = Month::from_number(u16::from_le_bytes(take(&mut bytes)?));
        let inbox = InboxId::from_bytes(take(&mut bytes)?);
        if bytes.len() != suite.sizes().trapdoor {
            return Err(DecodeError::Length.into());
        }
        Ok(Self { suite, month, inbox, value: Zeroizing::new(bytes.to_vec()) })
    }

    /// The text of a trapdoor file.
    pub fn to_text(&self) -> Zeroizing<String> {
        let note = format!("peks trapdoor, suite {}, inbox {:.12}", self.suite, self.inbox);
        armor::encode(KIND, &note, &self.to_bytes())
    }

    /// Reads the text of a trapdoor file.
    pub fn from_text(text: &[u8]) -> Result<Self, Error> {
        Self::from_bytes(&armor::decode(text)?.of_kind(KIND)?)
    }
}

impl fmt::Debug for Trapdoor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trapdoor({}, {:?}, ..)", self.suite, self.inbox)
    }
}

/// Trapdoors made ready to test many records' keyword ciphertexts, each in one pass.
pub struct Scanner(Scan);

impl Scanner {
    /// Prepares up to [`Matches::CAPACITY`] trapdoors of one suite.
    pub fn new<'a>(
        suite: Suite,
        trapdoors: impl IntoIterator<Item = &'a Trapdoor>,
    ) -> Result<Self, Error> {
        let mut values = Vec::new();
        for trapdoor in trapdoors {
            if trapdoor.suite != suite {
                return Err(Error::WrongSuite { expected: suite, found: trapdoor.suite });
            }
            values.push(&trapdoor.value[..]);
        }
        if values.len() > Matches::CAPACITY {
            return Err(Error::TooLarge { what: "trapdoors", limit: Matches::CAPACITY });
        }
        Ok(Self(suite.scheme.scan(&values)?))
    }

    /// Which of the trapdoors match, given keyword ciphertexts of their suite that a
    /// [`RecordReader`](crate::RecordReader) has accepted.
    pub fn scan(&self, keywords: &[u8]) -> Result<Matches, Error> {
        Ok((self.0)(keywords, None)?)
    }

    /// The same for a store, which must also see that the bytes are still those that were accepted.
    /// It is faster than taking the sums apart.
    pub fn scan_and_sum(&self, keywords: &[u8], sums: &mut FletcherSums) -> Result<Matches, Error> {
        Ok((self.0)(keywords, Some(sums))?)
    }
}
