//! Decompression that a bomb cannot abuse.

use std::io::{self, BufReader, Read};

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use peks_text::Unindexed;
use peks_text::extract::{Kind, max_expanded_len};

/// `xz -9` needs 65 MiB. Zstandard has the same limit by default.
const MAX_XZ_MEMORY_KIB: u32 = 128 << 10;

/// Reads what a compressed file holds. It may be several such files end to end.
///
/// Reading fails with [`Unindexed::Expands`] once the output passes the [`max_expanded_len`] of the
/// input read so far.
pub struct Decompressed<R: Read> {
    /// `Take` serves to count the input.
    decoder: Decoder<io::Take<R>>,
    produced: u64,
}

enum Decoder<R: Read> {
    Gzip(Box<MultiGzDecoder<R>>),
    Zstd(zstd::Decoder<'static, BufReader<R>>),
    Xz(Box<XzReader<BufReader<R>>>),
    Bzip2(MultiBzDecoder<R>),
}

impl<R: Read> Decompressed<R> {
    /// Decompresses `input`.
    ///
    /// # Panics
    ///
    /// If `kind` is no [compression](Kind::is_compression).
    pub fn new(kind: Kind, input: R) -> io::Result<Self> {
        let input = input.take(u64::MAX);
        let decoder = match kind {
            Kind::Gzip => Decoder::Gzip(Box::new(MultiGzDecoder::new(input))),
            Kind::Zstd => Decoder::Zstd(zstd::Decoder::new(input)?),
            Kind::Xz => {
                let input = BufReader::new(input);
                Decoder::Xz(Box::new(XzReader::new_mem_limit(input, true, MAX_XZ_MEMORY_KIB)))
            }
            Kind::Bzip2 => Decoder::Bzip2(MultiBzDecoder::new(input)),
            _ => panic!("{kind:?} is no compression"),
        };
        Ok(Self { decoder, produced: 0 })
    }
}

impl<R: Read> Read for Decompressed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (len, input) = match &mut self.decoder {
            Decoder::Gzip(decoder) => (decoder.read(buffer)?, decoder.get_ref()),
            Decoder::Zstd(decoder) => (decoder.read(buffer)?, decoder.get_ref().get_ref()),
            Decoder::Xz(decoder) => (decoder.read(buffer)?, decoder.inner().get_ref()),
            Decoder::Bzip2(decoder) => (decoder.read(buffer)?, decoder.get_ref()),
        };
        self.produced += len as u64;
        if self.produced > max_expanded_len(u64::MAX - input.limit()) {
            return Err(Unindexed::Expands.into());
        }
        Ok(len)
    }
}
