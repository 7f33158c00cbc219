//! Vectors as `numpy.save` writes them.

use anyhow::{Context, Result, bail, ensure};
use npyz::half::f16;
use npyz::{DType, Deserialize, NpyFile, NpyHeader, TypeChar};
use zeroize::Zeroizing;

/// NumPy needs a later version than 1 only for arrays of records.
pub(super) const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";

const NOT_PLAIN: &str = "it is not an array of plain numbers; save one with numpy.save";

pub(super) fn values(file: &[u8]) -> Result<Zeroizing<Vec<f64>>> {
    let (header, data) = split(file)?;
    let header = NpyHeader::from_reader(header).context("its header is damaged; save it again")?;
    let shape = header.shape();
    ensure!(
        shape.iter().filter(|&&len| len > 1).count() <= 1,
        "its shape is {shape:?}, which is a matrix; keep one row, as in array[0]"
    );
    let DType::Plain(element) = header.dtype() else { bail!(NOT_PLAIN) };
    let read = match (element.type_char(), element.size_field()) {
        (TypeChar::Float, 2) => |array| read::<f16>(array, f64::from),
        (TypeChar::Float, 4) => |array| read::<f32>(array, f64::from),
        (TypeChar::Float, 8) => |array| read::<f64>(array, f64::from),
        (TypeChar::Int, 1) => |array| read::<i8>(array, f64::from),
        (TypeChar::Int, 2) => |array| read::<i16>(array, f64::from),
        (TypeChar::Int, 4) => |array| read::<i32>(array, f64::from),
        (TypeChar::Uint, 1) => |array| read::<u8>(array, f64::from),
        (TypeChar::Uint, 2) => |array| read::<u16>(array, f64::from),
        (TypeChar::Uint, 4) => |array| read::<u32>(array, f64::from),
        (TypeChar::Bool, 1) => |array| read::<bool>(array, f64::from),
        // These round only what is far out of range for an entry.
        (TypeChar::Int, 8) => |array| read::<i64>(array, |x| x as f64),
        (TypeChar::Uint, 8) => |array| read::<u64>(array, |x| x as f64),
        _ => bail!(NOT_PLAIN),
    };
    ensure!(
        header.len().checked_mul(element.size_field()) == Some(data.len() as u64),
        "it is cut short, or holds several arrays; save the one vector again"
    );
    ensure!(header.len() <= super::MAX_ENTRIES, "it has over 2^24 entries; check the path");
    read(NpyFile::with_header(header, data))
}

/// Cuts the file after its header, which is one line of Python.
fn split(file: &[u8]) -> Result<(&[u8], &[u8])> {
    let start = MAGIC.len() + size_of::<u16>();
    let rest = file.get(start..).unwrap_or_default();
    let line = rest.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    // The library's time doubles with each level of brackets, and it multiplies the shape unchecked.
    let brackets = line.iter().filter(|byte| b"([{".contains(byte)).count();
    let characters = line.iter().filter(|byte| byte.is_ascii_alphanumeric()).count();
    ensure!(line.len() <= 256 && brackets <= 2 && characters <= 42, NOT_PLAIN);
    file.split_at_checked(start + line.len()).context(NOT_PLAIN)
}

fn read<T: Deserialize>(array: NpyFile<&[u8]>, widen: fn(T) -> f64) -> Result<Zeroizing<Vec<f64>>> {
    // A vector that grew would leave copies behind.
    let mut values = Zeroizing::new(Vec::with_capacity(array.len() as usize));
    for value in array.data()? {
        values.push(widen(value?));
    }
    Ok(values)
}
