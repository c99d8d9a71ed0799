//! The fields of pprof's messages that ingot reads.

use std::borrow::Cow;
use std::io::Read;

use prost::Message;

#[derive(Message)]
pub struct Profile {
    #[prost(message, repeated, tag = "1")]
    pub sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    pub samples: Vec<Sample>,
    /// The program's comes first.
    #[prost(message, repeated, tag = "3")]
    pub mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    pub locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    pub functions: Vec<Function>,
    #[prost(bytes = "vec", repeated, tag = "6")]
    pub strings: Vec<Vec<u8>>,
    #[prost(int64, tag = "12")]
    pub period: i64,
}

#[derive(Message)]
pub struct ValueType {
    #[prost(int64, tag = "1")]
    pub name: i64,
}

#[derive(Message)]
pub struct Sample {
    /// The innermost first.
    #[prost(uint64, repeated, tag = "1")]
    pub locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    pub values: Vec<i64>,
}

#[derive(Message)]
pub struct Mapping {
    #[prost(uint64, tag = "2")]
    pub start: u64,
    /// Where `start` is in the file.
    #[prost(uint64, tag = "4")]
    pub offset: u64,
    #[prost(int64, tag = "5")]
    pub file: i64,
    #[prost(int64, tag = "6")]
    pub build_id: i64,
}

#[derive(Message)]
pub struct Location {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "3")]
    pub address: u64,
    /// Inlined callees come before their callers.
    #[prost(message, repeated, tag = "4")]
    pub lines: Vec<Line>,
}

#[derive(Message)]
pub struct Line {
    #[prost(uint64, tag = "1")]
    pub function: u64,
    #[prost(int64, tag = "2")]
    pub line: i64,
}

#[derive(Message)]
pub struct Function {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(int64, tag = "2")]
    pub name: i64,
    #[prost(int64, tag = "4")]
    pub file: i64,
    #[prost(int64, tag = "5")]
    pub start_line: i64,
}

impl Profile {
    /// The error says what is wrong with "it".
    pub fn unpack(file: &[u8], most_bytes: u64) -> Result<Self, String> {
        let mut unpacked = Vec::new();
        let bytes = match file {
            [0x1f, 0x8b, ..] => {
                let size = flate2::read::MultiGzDecoder::new(file).take(most_bytes).read_to_end(&mut unpacked);
                size.map_err(|error| format!("it is damaged ({error})"))?;
                &unpacked
            }
            _ => file,
        };
        if bytes.len() as u64 >= most_bytes {
            return Err(format!("it holds more than {} MiB", most_bytes >> 20));
        }
        Self::decode(bytes).map_err(|_| "it is not in pprof's format".into())
    }

    pub fn text(&self, number: i64) -> Cow<'_, str> {
        String::from_utf8_lossy(self.strings.get(number as usize).map_or(&[], |it| it))
    }

    /// Which of a sample's values tells how often it was seen, and what to divide that by.
    pub fn counts(&self) -> Result<(usize, i64), String> {
        let column = |name: &str| self.sample_types.iter().position(|it| self.text(it.name) == name);
        let by_time = || Some((column("cpu")?, self.period.max(1)));
        column("samples").map(|it| (it, 1)).or_else(by_time).ok_or_else(|| "it is no CPU profile".into())
    }
}
