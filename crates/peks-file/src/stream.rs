//! Data of any length in authenticated frames, padded so that its size says little.
//!
//! A frame is a 4-byte length, whose top bit marks the last frame, and that many bytes of
//! ChaCha20-Poly1305. The nonce is the frame's number and that mark. A frame's plaintext is a
//! 2-byte count, that many bytes of data, and zeros. It is 64 KiB in every frame but the last.
//! Data and zeros together have the Padmé length of the data (Nikitin et al., "Reducing Metadata
//! Leakage from Encrypted Files and Communication with PURBs").
//!
//! A key must seal only one stream.

use std::io::{self, BufRead, Read, Write};

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

const COUNT_LEN: usize = 2;
const TAG_LEN: usize = 16;
const PREFIX_LEN: usize = 4;
/// How many bytes of data and padding a frame holds.
const CAPACITY: usize = (64 << 10) - COUNT_LEN;
const LAST: u32 = 1 << 31;

/// Why a stream cannot be read. It travels inside an [`io::Error`]: see [`Damage::of`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damage {
    /// The input ends before the last frame does.
    #[error("it is cut short; get a whole copy")]
    Truncated,
    /// A frame is malformed or does not authenticate.
    #[error("it was altered or damaged; get an intact copy")]
    Altered,
}

impl Damage {
    /// The damage that caused an error, if it is not a failure of the underlying reader.
    pub fn of(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

impl From<Damage> for io::Error {
    fn from(damage: Damage) -> Self {
        Self::new(io::ErrorKind::InvalidData, damage)
    }
}

/// Fills `buffer`, reporting an early end as [`Damage::Truncated`].
pub fn read_exact(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<()> {
    input.read_exact(buffer).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Damage::Truncated.into(),
        _ => error,
    })
}

/// Seals what is written to it. The stream is whole only after [`finish`](Self::finish).
pub struct Sealer<W> {
    cipher: LessSafeKey,
    out: W,
    /// Room for the count, then the data of the frame under construction.
    frame: Zeroizing<Vec<u8>>,
    frames_written: u64,
    /// After a failed write the frame is ciphertext, and sealing it again would give the plaintext.
    failed: bool,
}

impl<W: Write> Sealer<W> {
    /// Starts a stream under a key that seals nothing else.
    pub fn new(key: &[u8; 32], out: W) -> Self {
        let frame = Zeroizing::new(vec![0; COUNT_LEN]);
        Self { cipher: cipher(key), out, frame, frames_written: 0, failed: false }
    }

    /// Writes the padding and the last frame.
    pub fn finish(mut self) -> io::Result<W> {
        let written = self.frames_written * CAPACITY as u64;
        let mut left = padme(written + self.pending() as u64) - written;
        while left > CAPACITY as u64 {
            self.write_frame(CAPACITY, false)?;
            left -= CAPACITY as u64;
        }
        self.write_frame(left as usize, true)?;
        Ok(self.out)
    }

    fn pending(&self) -> usize {
        self.frame.len() - COUNT_LEN
    }

    /// Grows the frame to hold `len` bytes, without leaving plaintext in the old allocation.
    fn make_room(&mut self, len: usize) {
        if self.frame.capacity() < COUNT_LEN + len {
            let mut larger = Vec::with_capacity(COUNT_LEN + (len + len / 4).min(CAPACITY));
            larger.extend_from_slice(&self.frame);
            self.frame = Zeroizing::new(larger);
        }
    }

    fn write_frame(&mut self, padded_len: usize, last: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.failed, true) {
            return Err(io::Error::other("an earlier write to this sealed stream failed"));
        }
        let count = self.pending() as u16;
        self.frame[..COUNT_LEN].copy_from_slice(&count.to_le_bytes());
        self.make_room(padded_len);
        self.frame.resize(COUNT_LEN + padded_len, 0);
        let nonce = nonce(self.frames_written, last);
        let tag = self
            .cipher
            .seal_in_place_separate_tag(nonce, Aad::empty(), &mut self.frame)
            .expect("a frame is far below the cipher's length limit");
        let prefix = (self.frame.len() + TAG_LEN) as u32 | if last { LAST } else { 0 };
        self.out.write_all(&prefix.to_le_bytes())?;
        self.out.write_all(&self.frame)?;
        self.out.write_all(tag.as_ref())?;
        self.frame.truncate(COUNT_LEN);
        self.frames_written += 1;
        self.failed = false;
        Ok(())
    }
}

impl<W: Write> Write for Sealer<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        // A full frame waits for more data, since only then is it known not to be the last.
        if self.pending() == CAPACITY && !data.is_empty() {
            self.write_frame(CAPACITY, false)?;
        }
        let taken = data.len().min(CAPACITY - self.pending());
        self.make_room(self.pending() + taken);
        self.frame.extend_from_slice(&data[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Reads the data of a sealed stream, releasing each frame only after it authenticates.
///
/// It reads nothing past the last frame.
pub struct Opener<R> {
    cipher: LessSafeKey,
    input: R,
    frame: Zeroizing<Vec<u8>>,
    /// The part of `frame` that is data and still unread.
    unread: std::ops::Range<usize>,
    frames_read: u64,
    data_len: u64,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Open,
    Ended,
    Failed,
}

impl<R: Read> Opener<R> {
    /// Starts reading a stream.
    pub fn new(key: &[u8; 32], input: R) -> Self {
        Self {
            cipher: cipher(key),
            input,
            frame: Zeroizing::default(),
            unread: 0..0,
            frames_read: 0,
            data_len: 0,
            state: State::Open,
        }
    }

    /// Reads and checks one frame, and says whether it was the last.
    fn read_frame(&mut self) -> io::Result<bool> {
        let prefix = Prefix::read(&mut self.input)?;
        // Only the last frame is shorter than the first, so this never moves plaintext.
        self.frame.resize(prefix.len, 0);
        read_exact(&mut self.input, &mut self.frame)?;
        let nonce = nonce(self.frames_read, prefix.last);
        let opened = self.cipher.open_in_place(nonce, Aad::empty(), &mut self.frame);
        let text = opened.map_err(|_| Damage::Altered)?;

        let (count, padded) = text.split_first_chunk().ok_or(Damage::Altered)?;
        let count = usize::from(u16::from_le_bytes(*count));
        let padding = padded.get(count..).ok_or(Damage::Altered)?;
        // Only the encoding that a sealer writes is accepted: data, then zeros to the padded length.
        let earlier = self.frames_read * CAPACITY as u64;
        let data_after_padding = count > 0 && self.data_len != earlier;
        self.data_len += count as u64;
        let wrong_length = prefix.last
            && (earlier + padded.len() as u64 != padme(self.data_len)
                || padded.is_empty() && earlier > 0);
        if data_after_padding || wrong_length || padding.iter().any(|&byte| byte != 0) {
            return Err(Damage::Altered.into());
        }
        self.unread = COUNT_LEN..COUNT_LEN + count;
        self.frames_read += 1;
        Ok(prefix.last)
    }
}

impl<R: Read> BufRead for Opener<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() {
            match self.state {
                State::Ended => return Ok(&[]),
                State::Failed => return Err(Damage::Altered.into()),
                // It counts as failed until the frame is read, so no later call skips a bad one.
                State::Open => self.state = State::Failed,
            }
            self.state = if self.read_frame()? { State::Ended } else { State::Open };
        }
        Ok(&self.frame[self.unread.clone()])
    }

    fn consume(&mut self, amount: usize) {
        self.unread.start += amount;
    }
}

impl<R: Read> Read for Opener<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}

/// Passes a sealed stream through unopened, and ends after its last frame. It needs no key.
pub struct Frames<R> {
    input: R,
    /// What is unread of the current frame's prefix.
    prefix: io::Cursor<Vec<u8>>,
    /// How much is unread of the current frame after its prefix.
    left: usize,
    last: bool,
}

impl<R: Read> Frames<R> {
    /// Starts at the first frame of a stream.
    pub fn new(input: R) -> Self {
        Self { input, prefix: io::Cursor::default(), left: 0, last: false }
    }

    /// Skips what is left of the stream, and returns the input, positioned after it.
    pub fn finish(mut self) -> io::Result<R> {
        io::copy(&mut self, &mut io::sink())?;
        Ok(self.input)
    }
}

impl<R: Read> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || self.left == 0 && self.last {
            return Ok(0);
        }
        if self.left == 0 {
            let prefix = Prefix::read(&mut self.input)?;
            self.prefix = io::Cursor::new(prefix.bytes.to_vec());
            self.left = prefix.len;
            self.last = prefix.last;
        }
        let len = self.prefix.read(buffer)?;
        if len > 0 {
            return Ok(len);
        }
        let wanted = buffer.len().min(self.left);
        match self.input.read(&mut buffer[..wanted])? {
            0 => Err(Damage::Truncated.into()),
            len => {
                self.left -= len;
                Ok(len)
            }
        }
    }
}

struct Prefix {
    bytes: [u8; PREFIX_LEN],
    len: usize,
    last: bool,
}

impl Prefix {
    fn read(input: &mut impl Read) -> io::Result<Self> {
        const EMPTY: usize = COUNT_LEN + TAG_LEN;
        const FULL: usize = EMPTY + CAPACITY;
        let mut bytes = [0; PREFIX_LEN];
        read_exact(input, &mut bytes)?;
        let word = u32::from_le_bytes(bytes);
        let len = (word & !LAST) as usize;
        let last = word & LAST != 0;
        // Only the last frame may be short.
        let shortest = if last { EMPTY } else { FULL };
        if !(shortest..=FULL).contains(&len) {
            return Err(Damage::Altered.into());
        }
        Ok(Self { bytes, len, last })
    }
}

fn cipher(key: &[u8; 32]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, key).expect("the key has its length"))
}

/// It is unique, as a key seals one stream.
fn nonce(frame: u64, last: bool) -> Nonce {
    let mut nonce = [0; NONCE_LEN];
    nonce[..8].copy_from_slice(&frame.to_le_bytes());
    nonce[11] = last.into();
    Nonce::assume_unique_for_key(nonce)
}

/// Rounds up to a length whose mantissa has no more bits than its exponent: at most 12% more.
fn padme(len: u64) -> u64 {
    if len < 2 {
        return len;
    }
    let exponent = len.ilog2();
    len.next_multiple_of(1 << (exponent - (exponent.ilog2() + 1)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const KEY: [u8; 32] = [3; 32];

    /// The length of the stream that seals `len` bytes.
    fn sealed_len(len: u64) -> u64 {
        let padded = padme(len);
        let frames = padded.div_ceil(CAPACITY as u64).max(1);
        padded + frames * (PREFIX_LEN + COUNT_LEN + TAG_LEN) as u64
    }

    fn seal(data: &[u8], piece: usize) -> Vec<u8> {
        let mut sealer = Sealer::new(&KEY, Vec::new());
        data.chunks(piece).for_each(|piece| sealer.write_all(piece).unwrap());
        sealer.finish().unwrap()
    }

    #[test]
    fn nothing_is_written_after_a_failure() {
        struct FailsOnce(Option<Vec<u8>>);
        impl Write for FailsOnce {
            fn write(&mut self, data: &[u8]) -> io::Result<usize> {
                let written = self.0.as_mut().map(|out| out.write(data));
                self.0.get_or_insert_default();
                written.unwrap_or(Err(io::ErrorKind::StorageFull.into()))
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut out = FailsOnce(None);
        let mut sealer = Sealer::new(&KEY, &mut out);
        assert!(sealer.write_all(&[7; CAPACITY + 1]).is_err());
        assert!(sealer.write_all(&[7]).is_err());
        assert!(sealer.finish().is_err());
        assert_eq!(out.0, Some(Vec::new()));
    }

    fn open(sealed: &[u8]) -> Result<Vec<u8>, Option<Damage>> {
        let mut data = Vec::new();
        Opener::new(&KEY, sealed).read_to_end(&mut data).map_err(|error| Damage::of(&error))?;
        Ok(data)
    }

    #[test]
    fn padme_has_the_published_steps() {
        assert_eq!([0, 1, 8, 9, 100, 1000, 65_537].map(padme), [0, 1, 8, 10, 104, 1024, 67_584]);
    }

    #[test]
    fn padding_may_fill_whole_frames() {
        let data = vec![1; (8 << 20) + 1];
        assert!(padme(data.len() as u64) > (data.len() + 2 * CAPACITY) as u64);
        assert_eq!(open(&seal(&data, 1 << 20)), Ok(data));
    }

    #[test]
    fn frames_cannot_be_dropped_or_swapped() {
        let frame = PREFIX_LEN + COUNT_LEN + CAPACITY + TAG_LEN;
        let mut sealed = seal(&vec![1; 3 * CAPACITY], CAPACITY);
        assert_eq!(open(&sealed[..2 * frame]), Err(Some(Damage::Truncated)));
        assert_eq!(open(&sealed[frame..]), Err(Some(Damage::Altered)));
        sealed[..2 * frame].rotate_left(frame);
        assert_eq!(open(&sealed), Err(Some(Damage::Altered)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn round_trips_and_refuses_damage(
            frames in 0..3usize,
            extra in prop_oneof![0..3usize, 0..CAPACITY],
            piece in 1..100_000usize,
            place: prop::sample::Index,
        ) {
            let data: Vec<u8> = (0..frames * CAPACITY + extra).map(|i| (i % 251) as u8).collect();
            let mut sealed = seal(&data, piece);
            prop_assert_eq!(sealed.len() as u64, sealed_len(data.len() as u64));
            prop_assert_eq!(open(&sealed), Ok(data));

            let extended = [&sealed[..], b"next"].concat();
            let mut frames = Frames::new(&extended[..]);
            let mut copy = Vec::new();
            frames.read_to_end(&mut copy)?;
            prop_assert_eq!(&copy, &sealed);
            prop_assert_eq!(frames.finish()?, b"next");

            let place = place.index(sealed.len());
            prop_assert_eq!(open(&sealed[..place]), Err(Some(Damage::Truncated)));
            prop_assert!(Frames::new(&sealed[..place]).finish().is_err());
            sealed[place] ^= 1;
            prop_assert!(open(&sealed).is_err());
        }
    }
}
