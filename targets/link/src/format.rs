//! How Go's object format spells numbers, beside the numbers that it uses.

pub(crate) use ingot_abi::object::*;

pub(crate) fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a varint from the front of `bytes`.
#[inline]
pub(crate) fn take_varint(bytes: &mut &[u8]) -> Option<u32> {
    if let [only @ ..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Some(u32::from(*only));
    }
    let len = bytes.iter().position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..len)?.iter().rev().fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
}

/// Its length, and then the bytes.
pub(crate) fn put_blob(out: &mut Vec<u8>, blob: &[u8]) {
    put_varint(out, blob.len() as u64);
    out.extend_from_slice(blob);
}

pub(crate) fn take_blob<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = take_varint(bytes)?;
    bytes.split_off(..len as usize)
}

pub(crate) fn put_words(out: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    for word in words {
        out.extend_from_slice(&word.to_le_bytes());
    }
}

/// The `N` bytes at an offset. Data may leave out its trailing zeros, so those past the end are zero.
#[inline]
pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(whole) => *whole,
        None => std::array::from_fn(|index| bytes.get(at.saturating_add(index)).copied().unwrap_or(0)),
    }
}

#[inline]
pub(crate) fn word_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes_at(bytes, at))
}

#[inline]
pub(crate) fn long_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes_at(bytes, at))
}

/// From a header line such as `go object linux amd64 go1.26.3 ...`.
pub(crate) fn release_of(header: &str) -> &'static ingot_abi::Release {
    ingot_abi::Release::of(header).unwrap_or(ingot_abi::Release::LATEST)
}
