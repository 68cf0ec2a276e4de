//! Long lists of numbers, which are most of a large capture.

use core::fmt::{self, Write};

/// Writes JSON arrays of numbers, a few thousand bytes at a time.
pub(super) struct Numbers<'a> {
    out: &'a mut dyn Write,
    text: std::string::String,
}

impl<'a> Numbers<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        Self {
            out,
            text: Default::default(),
        }
    }

    pub(super) fn punctuate(&mut self, mark: char) {
        self.text.push(mark);
    }

    pub(super) fn array(&mut self, numbers: impl IntoIterator<Item = u64>) -> fmt::Result {
        self.text.push('[');
        for number in numbers {
            if self.text.len() > 8192 {
                self.flush()?;
            }
            self.text.push_str(itoa::Buffer::new().format(number));
            self.text.push(',');
        }
        if self.text.ends_with(',') {
            self.text.pop();
        }
        self.text.push(']');
        Ok(())
    }

    pub(super) fn flush(&mut self) -> fmt::Result {
        self.out.write_str(&self.text)?;
        self.text.clear();
        Ok(())
    }
}

pub(super) fn numbers(out: &mut dyn Write, numbers: impl IntoIterator<Item = u64>) -> fmt::Result {
    let mut list = Numbers::new(out);
    list.array(numbers)?;
    list.flush()
}
