//! What the compiler must refuse.

mod auto_traits;
mod messages;

/// After a change of wording, renew the snapshots with `TRYBUILD=overwrite` and read the diff.
#[test]
#[cfg_attr(miri, ignore = "runs the compiler")]
fn memory_cannot_be_used_beyond_its_lifetime() {
    trybuild::TestCases::new().compile_fail("tests/compile/fail/*.rs");
}
