//! The fields of pprof's `profile.proto` that memplan fills. An `i64` name is an index into the strings.

use prost::Message;

#[derive(Message)]
pub struct Profile {
    #[prost(message, repeated, tag = 1)]
    pub sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    pub samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    pub mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    pub locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    pub functions: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    pub strings: Vec<String>,
    #[prost(message, optional, tag = 11)]
    pub period_type: Option<ValueType>,
    #[prost(int64, tag = 12)]
    pub period: i64,
    #[prost(int64, repeated, tag = 13)]
    pub comments: Vec<i64>,
    #[prost(int64, tag = 14)]
    pub default_sample_type: i64,
}

#[derive(Message)]
pub struct ValueType {
    #[prost(int64, tag = 1)]
    pub name: i64,
    #[prost(int64, tag = 2)]
    pub unit: i64,
}

#[derive(Message)]
pub struct Sample {
    /// From the innermost out.
    #[prost(uint64, repeated, tag = 1)]
    pub location_ids: Vec<u64>,
    #[prost(int64, repeated, tag = 2)]
    pub values: Vec<i64>,
    #[prost(message, repeated, tag = 3)]
    pub labels: Vec<Label>,
}

#[derive(Message)]
pub struct Label {
    #[prost(int64, tag = 1)]
    pub key: i64,
    #[prost(int64, tag = 2)]
    pub text: i64,
}

#[derive(Message)]
pub struct Mapping {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 3)]
    pub memory_limit: u64,
    #[prost(int64, tag = 5)]
    pub file: i64,
    #[prost(int64, tag = 6)]
    pub build_id: i64,
    #[prost(bool, tag = 7)]
    pub has_functions: bool,
}

#[derive(Message)]
pub struct Location {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 2)]
    pub mapping_id: u64,
    #[prost(uint64, tag = 3)]
    pub address: u64,
    /// From the innermost out.
    #[prost(message, repeated, tag = 4)]
    pub lines: Vec<Line>,
}

#[derive(Message)]
pub struct Line {
    #[prost(uint64, tag = 1)]
    pub function_id: u64,
    #[prost(int64, tag = 2)]
    pub line: i64,
}

#[derive(Message)]
pub struct Function {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(int64, tag = 2)]
    pub name: i64,
    #[prost(int64, tag = 4)]
    pub file: i64,
}
