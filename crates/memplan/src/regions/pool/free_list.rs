//! Checks the list of vacant slots, whether its links are indices or pointers. No `unsafe`.

/// Follows `len` links from `first`, after which `end` must come. On damage, gives the number of
/// the slot that holds the bad link.
///
/// `slot_of` gives the vacant slot that a link leads to. `link_in` is called only with such a slot.
pub(super) fn verify<Link: PartialEq>(
    (first, end): (Link, Link),
    len: usize,
    slot_of: impl Fn(Link) -> Option<usize>,
    link_in: impl Fn(usize) -> Option<Link>,
) -> Result<(), usize> {
    let (mut holder, mut link) = (0, first);
    for _ in 0..len {
        holder = slot_of(link).ok_or(holder)?;
        link = link_in(holder).ok_or(holder)?;
    }
    if link == end { Ok(()) } else { Err(holder) }
}
