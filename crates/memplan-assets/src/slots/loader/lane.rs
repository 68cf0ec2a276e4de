//! One device's part of a load.

use super::configuration::{Configuration, Wanted};
use super::{Progress, State};
use crate::pack::{Decoder, Pack, Storage};
use crate::slots::{Device, Label, SlotError, Store};

pub(super) struct Lane<'m> {
    decoder: Decoder<'m>,
    pub progress: Progress,
    game: Option<Label>,
    verified: bool,
    /// The group in the decoder, and how much of its stream that has seen.
    current: Option<(Wanted, u32)>,
}

impl<'m> Lane<'m> {
    pub fn new(decoder: Decoder<'m>) -> Self {
        Self {
            decoder,
            progress: Progress::default(),
            game: None,
            verified: false,
            current: None,
        }
    }

    pub fn start<T: Store, I: Store>(
        &mut self,
        device: &Device<'_, T, I>,
        configuration: &Configuration<'_>,
    ) {
        (self.game, self.verified, self.current) =
            (device.game().map(|(game, _)| game), false, None);
        self.progress = Progress::default();
        self.survey(device, configuration);
        self.progress.state = State::Loading;
    }

    pub fn stop(&mut self, state: State) {
        (self.progress.state, self.progress.group, self.current) = (state, None, None);
    }

    /// Catches up with whatever has happened to the device since the last poll.
    pub fn greet<T: Store, I: Store>(
        &mut self,
        device: &mut Device<'_, T, I>,
        configuration: &Configuration<'_>,
    ) -> Result<(), SlotError> {
        if let Some(game) = self
            .game
            .filter(|game| device.game().is_none_or(|(now, _)| now != *game))
        {
            return Err(SlotError::Rebound { game });
        }
        device.probe(!self.verified)?;
        self.verified = true;
        self.current = self
            .current
            .filter(|(wanted, sent)| device.received(wanted.slot, wanted.group.id) == Some(*sent));
        if self.current.is_none() {
            self.survey(device, configuration);
        }
        Ok(())
    }

    /// Sends at most `share` bytes of one group.
    pub fn send<S: Storage, T: Store, I: Store>(
        &mut self,
        pack: &mut Pack<'_, S>,
        device: &mut Device<'_, T, I>,
        configuration: &Configuration<'_>,
        share: u32,
    ) -> Result<(), SlotError> {
        if self.current.is_none() {
            let next = configuration.missing(device).next();
            if let Some((wanted, erase)) = next {
                if erase {
                    device.erase(wanted.slot)?;
                }
                device.begin(wanted.slot, wanted.name, &wanted.group, &mut self.decoder)?;
                self.current = Some((wanted, 0));
            }
        }
        if let Some((wanted, sent)) = self.current.take() {
            let len = share.min(wanted.group.stream_bytes - sent);
            self.progress.sent += u64::from(len);
            device.receive(pack, &wanted.group, &mut self.decoder, len)?;
            self.current = (sent + len < wanted.group.stream_bytes).then_some((wanted, sent + len));
        }
        if self.current.is_none() {
            self.survey(device, configuration);
        }
        Ok(())
    }

    /// Works out what is left, between two groups.
    fn survey<T: Store, I: Store>(
        &mut self,
        device: &Device<'_, T, I>,
        configuration: &Configuration<'_>,
    ) {
        let progress = &mut self.progress;
        (progress.total, progress.group) = (progress.sent, None);
        for (wanted, _) in configuration.missing(device) {
            progress.total += u64::from(wanted.group.stream_bytes);
            progress.group.get_or_insert(wanted.name);
        }
        progress.state = if progress.group.is_some() {
            State::Loading
        } else {
            State::Done
        };
    }
}
