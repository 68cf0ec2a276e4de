//! NOR flash that enforces its rules, and whose power can fail in mid-operation.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use embedded_storage::nor_flash::{
    self as nor, ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash,
};

/// What an interrupted write or erase leaves.
#[derive(Clone, Copy, Debug)]
pub enum Tear {
    Nothing,
    Prefix,
    Garbage,
    Everything,
    /// On flash with ECC: a prefix and one word that fails to read, or a whole erase that does.
    Unreadable,
}

pub const TEARS: [Tear; 5] = [
    Tear::Nothing,
    Tear::Prefix,
    Tear::Garbage,
    Tear::Everything,
    Tear::Unreadable,
];

#[derive(Default)]
pub struct Power {
    cut: Cell<Option<(u64, Tear)>>,
    pub off: Cell<bool>,
    pub operations: Cell<u64>,
    pub reads: Cell<u64>,
    /// The numbers of the reads during which the bus is lost.
    pub outage: RefCell<Option<Box<dyn Fn(u64) -> bool>>>,
}

impl Power {
    pub fn restore(&self, cut: Option<(u64, Tear)>) {
        self.cut.set(cut);
        self.off.set(false);
        self.operations.set(0);
        self.reads.set(0);
    }
}

/// Clones are the same chip.
#[derive(Clone)]
pub struct Flash<const WRITE: usize, const ERASE: usize> {
    pub bytes: Rc<RefCell<Vec<u8>>>,
    writable: Rc<RefCell<Vec<bool>>>,
    unreadable: Rc<RefCell<Vec<bool>>>,
    power: Rc<Power>,
}

impl<const WRITE: usize, const ERASE: usize> Flash<WRITE, ERASE> {
    pub fn new(len: usize, power: &Rc<Power>) -> Self {
        Self {
            bytes: Rc::new(vec![0x5A; len].into()),
            writable: Rc::new(vec![false; len].into()),
            unreadable: Rc::new(vec![false; len].into()),
            power: power.clone(),
        }
    }

    /// Another chip in the same state, on the same power.
    pub fn duplicate(&self) -> Self {
        Self {
            bytes: Rc::new((*self.bytes).clone()),
            writable: Rc::new((*self.writable).clone()),
            unreadable: Rc::new((*self.unreadable).clone()),
            power: self.power.clone(),
        }
    }

    /// Makes the words that hold `bytes` fail their ECC, until they are erased.
    pub fn spoil(&self, bytes: Range<usize>) {
        let words = bytes.start / WRITE * WRITE..bytes.end.next_multiple_of(WRITE);
        self.unreadable.borrow_mut()[words].fill(true);
    }

    fn change(&self, at: usize, new: &[u8], erase: bool) -> Result<(), NorFlashErrorKind> {
        if self.power.off.get() {
            return Err(NorFlashErrorKind::Other);
        }
        let bytes = &mut self.bytes.borrow_mut()[at..][..new.len()];
        let writable = &mut self.writable.borrow_mut()[at..][..new.len()];
        assert!(
            erase || !writable.contains(&false),
            "a word at {at} is written without an erase"
        );
        let count = self
            .power
            .operations
            .replace(self.power.operations.get() + 1);
        let tear = self
            .power
            .cut
            .get()
            .filter(|(when, _)| *when == count)
            .map(|(_, tear)| tear);
        writable.fill(erase && tear.is_none());
        if erase && tear.is_none() {
            self.unreadable.borrow_mut()[at..][..new.len()].fill(false);
        }
        let mut random = fastrand::Rng::with_seed(count + at as u64);
        let prefix = random.usize(..new.len());
        match tear {
            None | Some(Tear::Everything) => bytes.copy_from_slice(new),
            Some(Tear::Nothing) => {}
            Some(Tear::Prefix) => bytes[..prefix].copy_from_slice(&new[..prefix]),
            Some(Tear::Garbage) => random.fill(bytes),
            Some(Tear::Unreadable) if erase => self.spoil(at..at + new.len()),
            Some(Tear::Unreadable) => {
                bytes[..prefix].copy_from_slice(&new[..prefix]);
                self.spoil(at + prefix..at + prefix + 1);
            }
        }
        self.power.off.set(tear.is_some());
        tear.map_or(Ok(()), |_| Err(NorFlashErrorKind::Other))
    }
}

impl<const WRITE: usize, const ERASE: usize> ErrorType for Flash<WRITE, ERASE> {
    type Error = NorFlashErrorKind;
}

impl<const WRITE: usize, const ERASE: usize> ReadNorFlash for Flash<WRITE, ERASE> {
    const READ_SIZE: usize = WRITE;

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), Self::Error> {
        nor::check_read(self, offset, out.len()).unwrap();
        let number = self.power.reads.replace(self.power.reads.get() + 1);
        if (self.power.outage.borrow().as_ref()).is_some_and(|is_lost| is_lost(number))
            || self.unreadable.borrow()[offset as usize..][..out.len()].contains(&true)
        {
            return Err(NorFlashErrorKind::Other);
        }
        out.copy_from_slice(&self.bytes.borrow()[offset as usize..][..out.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.bytes.borrow().len()
    }
}

impl<const WRITE: usize, const ERASE: usize> NorFlash for Flash<WRITE, ERASE> {
    const WRITE_SIZE: usize = WRITE;
    const ERASE_SIZE: usize = ERASE;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        nor::check_erase(self, from, to).unwrap();
        self.change(from as usize, &vec![0xFF; (to - from) as usize], true)
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        nor::check_write(self, offset, bytes.len()).unwrap();
        self.change(offset as usize, bytes, false)
    }
}
