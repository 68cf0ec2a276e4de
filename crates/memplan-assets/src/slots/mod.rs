//! Slots: which groups each device holds, and the loader that puts them there.
