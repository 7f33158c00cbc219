//! A stretch of a log whose bytes are the ones that its device signed.

use std::ops::Range;

use peks_record::hash_of_body;
use peks_seal::Signer;
use peks_seal::testimony::{Chunk, Hash, Pulse, Testimony, Trail};

use crate::own::roster::Signed;

pub(in crate::own) struct Piece {
    pub(super) device: Signer,
    pub(super) name: String,
    pub(super) chunk: Chunk,
    pub(super) span: Range<u64>,
    /// The running hash after each of the chunks that the device made of it.
    pub(super) hashes: Vec<Hash>,
    /// The device had read on beyond it.
    pub(super) has_more: bool,
    pub(super) time: i64,
    pub(super) pulse: Option<Pulse>,
}

impl Piece {
    /// Checks the bytes of a chunk whose record's signature is sound. `cuts` has the lengths of the
    /// chunks that a merged one was made of.
    pub(super) fn check(signed: Signed<'_>, cuts: &[u32], bytes: &[u8]) -> Option<Self> {
        let whole = &signed.of_record.testimony;
        let last = &signed.of_device.testimony;
        let chunk = whole.chunk?;
        let is_of_one_log = last.chunk?.log == chunk.log
            && (&last.source, &last.name) == (&whole.source, &whole.name);
        // The owner's word alone must not be enough for an outsider.
        if !is_of_one_log || signed.is_merged && signed.of_device.signer().is_none() {
            return None;
        }
        let uncut = [u32::try_from(bytes.len()).ok()?];
        let cuts = if signed.is_merged { cuts } else { &uncut };
        Some(Self {
            device: signed.of_device.claimed_signer(),
            name: last.name.clone(),
            chunk,
            span: chunk.offset..chunk.offset.checked_add(bytes.len() as u64)?,
            hashes: Self::hashes(chunk.before.hash, chunk.offset, cuts, bytes, last)?,
            has_more: last.chunk?.has_more,
            time: last.time,
            pulse: last.pulse,
        })
    }

    /// The running hash after each cut of some bytes, if they lead from what comes `before` them at
    /// their offset to just what the device has signed of the last cut.
    pub(in crate::own) fn hashes(
        mut before: Hash,
        mut offset: u64,
        cuts: &[u32],
        mut bytes: &[u8],
        last: &Testimony,
    ) -> Option<Vec<Hash>> {
        let signed = last.chunk?;
        let mut hashes = Vec::with_capacity(cuts.len());
        let mut is_as_signed = false;
        for &len in cuts {
            let body = hash_of_body(bytes.split_off(..len as usize)?);
            is_as_signed = (before, offset, body) == (signed.before.hash, signed.offset, last.body);
            before = Trail::hash_after(&before, &body);
            offset = offset.checked_add(len.into())?;
            hashes.push(before);
        }
        (is_as_signed && bytes.is_empty()).then_some(hashes)
    }
}
