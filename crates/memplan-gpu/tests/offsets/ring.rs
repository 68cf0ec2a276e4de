use memplan::Shortage;
use memplan_gpu::OffsetRing;

/// 400 bytes at 0 in frame 1, and 400 after them in frame 2.
fn two_frames_in_flight() -> OffsetRing {
    let mut ring = OffsetRing::new("ring", 1000);
    for frame in [1, 2] {
        ring.alloc(400, 1);
        ring.end_frame(frame);
    }
    ring
}

#[test]
fn a_span_that_does_not_fit_the_tail_starts_at_zero_once_that_is_free() {
    let mut ring = two_frames_in_flight();
    let full = ring.try_alloc(201, 1).unwrap_err();
    assert_eq!(
        (full.shortage, ring.oldest_frame()),
        (Shortage::InFlight, Some(1))
    );

    ring.reclaim(1);
    assert!(ring.try_alloc(401, 1).is_err());
    assert_eq!(ring.alloc(400, 1).range(), 0..400);
    assert_eq!(ring.remaining(), 0);

    ring.end_frame(3);
    ring.reclaim(3);
    assert_eq!(ring.alloc(1000, 1).range(), 0..1000);
}

#[test]
fn a_span_that_just_fits_the_tail_goes_there() {
    assert_eq!(two_frames_in_flight().alloc(200, 20).range(), 800..1000);
}

#[test]
fn waiting_is_not_suggested_when_it_cannot_help() {
    let full = two_frames_in_flight().try_alloc(1001, 1).unwrap_err();
    assert_eq!(full.shortage, Shortage::Budget);
}
