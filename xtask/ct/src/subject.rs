//! What is checked: operations, each on the same three kinds of secret.

use anyhow::Result;
use lattice_arith::Coins;
use peks_core::Keyword;

/// A scheme at one parameter set, or some kernels.
pub(crate) struct Subject {
    pub(crate) name: &'static str,
    pub(crate) keygen: fn(&mut Coins) -> Keys,
    /// Its public key has a salt, which is kept from the server.
    pub(crate) hides_public_key: bool,
    pub(crate) operations: Vec<Operation>,
}

/// An encoded key pair.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    pub(crate) public: Vec<u8>,
    pub(crate) secret: Vec<u8>,
}

pub(crate) struct Operation {
    pub(crate) name: &'static str,
    /// Decodes the keys and makes whatever else the work needs. This is followed, but not timed.
    pub(crate) prepare: fn(&Inputs) -> Result<Work>,
    /// The secrets that the work's result depends on. It has none if the scheme declassifies it.
    pub(crate) result: &'static [Secret],
    /// The secrets whose values a timing test compares. Not among them is one that alone decides
    /// which draws a sampler rejects, as that is declassified.
    pub(crate) timed: &'static [Secret],
}

/// What is timed. It gives its result's encoding.
pub(crate) type Work = Box<dyn FnOnce() -> Result<Vec<u8>>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Secret {
    Key,
    Message,
    Coins,
}

impl Secret {
    pub(crate) const ALL: [Self; 3] = [Self::Key, Self::Message, Self::Coins];
}

#[derive(Clone)]
pub(crate) struct Inputs {
    pub(crate) keys: Keys,
    /// A plaintext, a keyword, an identity, or the entries of a vector.
    pub(crate) message: [u8; 32],
    pub(crate) coins: [u8; 32],
}

impl Inputs {
    pub(crate) fn coins(&self) -> Coins {
        Coins::new(&self.coins)
    }

    /// One of many different keywords that the message gives.
    pub(crate) fn keyword(&self, number: u64) -> Keyword {
        let mut digest = [0; 32];
        Coins::with_nonce(&self.message, number).fill(&mut digest);
        Keyword::new(digest)
    }

    /// The message, again and again.
    pub(crate) fn repeated(&self, len: usize) -> Vec<u8> {
        self.message.iter().copied().cycle().take(len).collect()
    }
}

pub(crate) fn work(work: impl FnOnce() -> Result<Vec<u8>> + 'static) -> Result<Work> {
    Ok(Box::new(work))
}
