//! The `ar` container.

use crate::Error;

pub(crate) const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;
const NAME_SIZE: usize = 16;

/// A file in an archive, such as an object from `go tool asm`.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// The linker loads members whose names end in `.o` or `.syso`, or fill all 16 bytes.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// Appends a member whose content is `parts`, one after the other.
pub(crate) fn append(archive: &mut Vec<u8>, name: &str, parts: &[&[u8]]) {
    let size: usize = parts.iter().map(|part| part.len()).sum();
    archive.reserve(HEADER_SIZE + size + 1);
    archive.extend(name.bytes().chain(std::iter::repeat(b' ')).take(NAME_SIZE));
    // No date and no owner, so that equal input gives equal bytes.
    archive.extend_from_slice(format!("{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644).as_bytes());
    parts.iter().for_each(|part| archive.extend_from_slice(part));
    archive.resize(archive.len().next_multiple_of(2), 0);
}

pub(crate) fn members(archive: &[u8]) -> Result<Vec<Member<'_>>, Error> {
    let mut rest = archive.strip_prefix(MAGIC).ok_or(Error::Malformed("it does not start as an archive does"))?;
    let mut members = Vec::new();
    while !rest.is_empty() {
        let member = first_member(rest).ok_or(Error::Malformed("a member is cut short"))?;
        rest = rest.get(HEADER_SIZE + member.bytes.len().next_multiple_of(2)..).unwrap_or_default();
        members.push(member);
    }
    Ok(members)
}

fn first_member(bytes: &[u8]) -> Option<Member<'_>> {
    let (header, body) = bytes.split_at_checked(HEADER_SIZE)?;
    let size = str::from_utf8(&header[48..58]).ok()?.trim_end().parse().ok()?;
    // A long name is cut at a byte, perhaps within a character.
    let name = header[..NAME_SIZE].utf8_chunks().next()?.valid().trim_end();
    Some(Member { name, bytes: body.get(..size)? })
}
