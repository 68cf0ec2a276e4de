//! The processes of a run, as their notices tell of them.
//!
//! The same child may be heard of from itself and from its parent, in either order, and is one member.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::inbox::Notice;
use super::measured::{Measured, REGION, Run};
use super::program::{self, Unfit};
use super::shared;
use crate::text::number;

/// How many children can be measured.
const MOST_CHILDREN: usize = 1000;
/// For this long after a process has gone, its ID is taken to mean no other.
const LATE_NEWS: Duration = Duration::from_secs(1);

/// The index of the process that the command started.
pub const FIRST: usize = 0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Origin {
    Fork,
    Shell,
    /// It was first heard of when it had ended.
    Unheard,
    #[default]
    Other,
}

#[derive(Default)]
pub struct Member {
    /// `None` for a child that its parent has announced, and that has not spoken.
    pub id: Option<i32>,
    parent: usize,
    origin: Origin,
    /// The program that it is, and the one that it is trying to become.
    program: Option<String>,
    next_program: Option<String>,
    pub measured: Option<Box<Measured>>,
    /// Why it was last denied the library or a ledger.
    obstacle: Option<String>,
    /// It was a child of `vfork` to the end, so its parent's row has its blocks.
    shares_heap: bool,
    pub status: Option<ExitStatus>,
    gone_since: Option<Instant>,
}

pub struct Family {
    /// Each after its parent, and after the children that its parent made earlier.
    pub members: Vec<Member>,
    by_id: HashMap<i32, usize>,
    /// Those that have an ID, and are not known to have gone.
    living: BTreeSet<usize>,
    /// By parent, the shells whose ending is not known.
    shells: HashMap<usize, Vec<usize>>,
    /// By name, why a program was denied the library.
    obstacles: HashMap<String, String>,
    ledgers_for_children: usize,
}

fn exists(process: i32) -> bool {
    Pid::from_raw(process.max(0)).is_some_and(|it| test_kill_process(it) != Err(Errno::SRCH))
}

/// It may still exist, until it is waited for.
pub fn has_ended(process: i32) -> bool {
    match procfs::process::Process::new(process).and_then(|it| it.stat()) {
        Ok(stat) => stat.state == 'Z' && stat.num_threads <= 1,
        Err(_) => !exists(process),
    }
}

fn name_of(path: &[u8]) -> Option<String> {
    let name = Path::new(OsStr::from_bytes(path)).file_name()?;
    let says_nothing = path.starts_with(b"/proc/") || path.starts_with(b"/dev/fd/");
    (!says_nothing).then(|| name.to_string_lossy().into_owned())
}

/// The rest of a command may be a secret, and so may a variable that is set before it.
fn first_word(command: &[u8]) -> Option<String> {
    let word = command.trim_ascii().split(u8::is_ascii_whitespace).next()?;
    let is_plain = |byte: &u8| !byte.is_ascii_punctuation() || b"./_-+".contains(byte);
    name_of(word).filter(|_| word.iter().all(is_plain))
}

impl Member {
    pub fn program(&self) -> Option<&str> {
        self.next_program.as_deref().or(self.program.as_deref())
    }

    /// Whether a row has the figures of the last program that it was.
    pub fn is_covered(&self) -> bool {
        match &self.measured {
            Some(measured) => measured.why_unmeasured().is_none(),
            None => self.shares_heap,
        }
    }

    /// What its row is made from. An unmeasured child keeps the row of what it did before an `exec`.
    fn row(&self) -> Option<&Measured> {
        (self.measured.as_deref()).filter(|it| self.is_covered() || it.has_own_needs())
    }
}

impl Family {
    pub fn new(first: Measured) -> Self {
        let first = Member {
            measured: Some(first.into()),
            ..Member::default()
        };
        Self {
            members: vec![first],
            by_id: HashMap::new(),
            living: BTreeSet::new(),
            shells: HashMap::new(),
            obstacles: HashMap::new(),
            ledgers_for_children: 0,
        }
    }

    pub fn first(&mut self) -> &mut Measured {
        let measured = self.members[FIRST].measured.as_mut();
        measured.expect("the first process keeps its ledger")
    }

    pub fn identify(&mut self, index: usize, id: i32) {
        self.members[index].id = Some(id);
        self.by_id.insert(id, index);
        self.living.insert(index);
    }

    /// Visits each measured process that has not gone, with its ID.
    pub fn each_living(&mut self, mut visit: impl FnMut(&mut Measured, i32)) {
        for &index in &self.living {
            let Member { id, measured, .. } = &mut self.members[index];
            if let Some((measured, id)) = measured.as_mut().zip(*id) {
                visit(measured, id);
            }
        }
    }

    pub fn living_count(&self) -> usize {
        self.living.len()
    }

    /// Finds those whose end no notice has told of.
    pub fn look_for_gone(&mut self, run: &Run<'_>) {
        let has_gone = |index: &usize| !self.members[*index].id.is_some_and(exists);
        let gone: Vec<_> = self.living.iter().copied().filter(has_gone).collect();
        for index in gone {
            self.mark_gone(index, run);
        }
    }

    fn mark_gone(&mut self, index: usize, run: &Run<'_>) {
        if self.living.remove(&index) {
            let member = &mut self.members[index];
            member.gone_since = Some(Instant::now());
            (member.measured.iter_mut()).for_each(|it| it.finish(run));
        }
    }

    pub fn is_running(&self, index: usize) -> bool {
        self.living.contains(&index) && self.members[index].id.is_some_and(|id| !has_ended(id))
    }

    pub fn note_end(&mut self, parent: usize, id: i32, status: ExitStatus, run: &Run<'_>) {
        let known = self.by_id.get(&id).copied();
        let index = known.filter(|&it| self.members[it].status.is_none());
        let index = index.unwrap_or_else(|| self.welcome(id, parent, Origin::Unheard));
        self.members[index].status = Some(status);
        self.mark_gone(index, run);
    }

    /// Acts on a notice from the process `sender`, and gives the answer.
    pub fn hear(
        &mut self,
        (sender, senders_parent): (i32, i32),
        notice: Notice,
        text: &[u8],
        run: &mut Run<'_>,
    ) -> [u64; 2] {
        // It was killed while it waited, and its end may have been heard of already.
        if self.living_with(sender).is_none() && !exists(sender) {
            return [0; 2];
        }
        if let Notice::Forked { number, has_ledger } = notice {
            self.take_in_fork(number as usize, sender, has_ledger);
            return [0; 2];
        }
        let index = self.living_with(sender).unwrap_or_else(|| {
            let parent = self.living_with(senders_parent).unwrap_or(FIRST);
            let may_be_shell = matches!(notice, Notice::Starting) && text == b"/bin/sh";
            let origin = if may_be_shell {
                Origin::Shell
            } else {
                Origin::Other
            };
            self.welcome(sender, parent, origin)
        });
        let member = &mut self.members[index];
        match notice {
            Notice::Starting => return [self.start_program(index, text, run), 0],
            Notice::Forking => return self.prepare_fork(index, run),
            Notice::Vetting { is_for_child } => {
                let is_wanted = self.vet((index, sender), (text, is_for_child), run);
                return [is_wanted.into(), 0];
            }
            Notice::Replacing => member.next_program = name_of(text),
            Notice::NotReplaced => member.next_program = None,
            Notice::Spawned { child } => self.note_spawn(index, child as i32, text),
            Notice::ShellStarting => return [self.prepare_shell(index, text, run).into(), 0],
            Notice::ShellEnded { status } => self.note_shell_end(index, status as i32, run),
            Notice::Reaped { child, status } => {
                let status = ExitStatus::from_raw(status as i32);
                self.note_end(index, child as i32, status, run);
            }
            Notice::Leaving { shares_heap } => {
                member.shares_heap = shares_heap && run.args.children;
                (member.measured.iter_mut()).for_each(|it| it.probe(sender, true));
            }
            Notice::Forked { .. } => {}
        }
        [0; 2]
    }

    fn living_with(&self, id: i32) -> Option<usize> {
        (self.by_id.get(&id).copied()).filter(|index| self.living.contains(index))
    }

    fn add(&mut self, parent: usize, origin: Origin) -> usize {
        self.members.push(Member {
            parent,
            origin,
            program: self.members[parent].program.clone(),
            ..Member::default()
        });
        self.members.len() - 1
    }

    /// The member for an ID that is new: a shell that its parent has announced, or else a new one.
    fn welcome(&mut self, id: i32, parent: usize, origin: Origin) -> usize {
        let shells = self.shells.get(&parent).filter(|_| origin == Origin::Shell);
        let mut shells = shells.into_iter().flatten().copied();
        let index = shells.find(|&it| self.members[it].id.is_none());
        let index = index.unwrap_or_else(|| self.add(parent, origin));
        self.identify(index, id);
        index
    }

    /// Why no more children get a ledger, if none do. Without `--children` there is no more to say.
    fn room(&self, run: &Run<'_>) -> Result<(), Option<String>> {
        match self.ledgers_for_children {
            _ if !run.args.children => Err(None),
            MOST_CHILDREN.. => Err(Some(format!(
                "only the first {} children are followed",
                number(MOST_CHILDREN as u64)
            ))),
            _ if !shared::has_room_for_child() => Err(Some(
                "`ulimit -v` leaves no room for its figures; lower --backtraces-memory".to_owned(),
            )),
            _ => Ok(()),
        }
    }

    /// Gives a child the ledger that `make` makes, if there is room.
    fn admit(
        &mut self,
        index: usize,
        run: &Run<'_>,
        make: impl FnOnce(&Self) -> io::Result<Measured>,
    ) {
        let failure = |error| Some(format!("there was no memory for its figures: {error}"));
        let made = self.room(run).and_then(|()| make(self).map_err(failure));
        self.ledgers_for_children += usize::from(made.is_ok());
        match made {
            Ok(measured) => self.members[index].measured = Some(measured.into()),
            Err(obstacle) => self.members[index].obstacle = obstacle,
        }
    }

    /// Returns the offset of its ledger, or 0.
    fn start_program(&mut self, index: usize, path: &[u8], run: &mut Run<'_>) -> u64 {
        if self.members[index].measured.is_none() {
            self.admit(index, run, |_| Measured::new(run, None));
        }
        // The rows share one clock, which a wrapper's `exec` restarts only if it has the only row.
        if index == FIRST && self.ledgers_for_children == 0 {
            (run.start, run.moments) = (Instant::now(), (Vec::new(), 0));
        }
        let member = &mut self.members[index];
        member.program = name_of(path).or(member.program.take());
        member.next_program = None;
        member.measured.as_mut().map_or(0, |measured| {
            measured.make_way_for_program(run);
            measured.part.offset
        })
    }

    fn prepare_fork(&mut self, parent: usize, run: &Run<'_>) -> [u64; 2] {
        let index = self.add(parent, Origin::Fork);
        match self.members[parent].measured {
            Some(_) => self.admit(index, run, |family| {
                let parent = family.members[parent].measured.as_ref();
                parent.expect("it was just seen").forked(run)
            }),
            None => self.members[index].obstacle = self.members[parent].obstacle.clone(),
        }
        let measured = self.members[index].measured.as_ref();
        [measured.map_or(0, |it| it.part.offset), index as u64]
    }

    fn take_in_fork(&mut self, index: usize, id: i32, has_ledger: bool) {
        if index != FIRST && self.members.get(index).is_some_and(|it| it.id.is_none()) {
            self.identify(index, id);
            match &mut self.members[index].measured {
                Some(measured) if has_ledger => measured.start_copy(id),
                measured => *measured = None,
            }
        }
    }

    /// Whether the program at `path`, which the process `id` is about to start, should get the library.
    /// Without `--children`, only the first process asks, and it is followed into any program.
    fn vet(
        &mut self,
        (index, id): (usize, i32),
        (path, is_for_child): (&[u8], bool),
        run: &Run<'_>,
    ) -> bool {
        if !run.args.children {
            return index == FIRST;
        }
        let whole = Path::new(&format!("/proc/{id}/cwd")).join(OsStr::from_bytes(path));
        let obstacle = match program::vet(&whole) {
            Ok(()) | Err(Unfit::Missing | Unfit::NotExecutable | Unfit::Unstartable(_)) => None,
            Err(unfit) => Some(unfit.to_string()),
        };
        let has_ledger = self.members[index].measured.is_some() && !is_for_child;
        let obstacle = obstacle.or_else(|| self.room(run).err()?.filter(|_| !has_ledger));
        let is_fit = obstacle.is_none();
        self.obstacles.extend(name_of(path).zip(obstacle));
        is_fit
    }

    fn note_spawn(&mut self, parent: usize, id: i32, path: &[u8]) {
        let is_recent = |since: Instant| since.elapsed() < LATE_NEWS;
        let known = self.by_id.get(&id).copied();
        let index = match known.filter(|&it| self.members[it].gone_since.is_none_or(is_recent)) {
            // A handler or another thread has waited for it already.
            Some(index) if self.members[index].origin == Origin::Unheard => index,
            Some(_) => return,
            None => self.welcome(id, parent, Origin::Other),
        };
        let member = &mut self.members[index];
        (member.origin, member.next_program) = (Origin::Other, name_of(path));
    }

    /// Returns whether it should get the library.
    fn prepare_shell(&mut self, parent: usize, command: &[u8], run: &Run<'_>) -> bool {
        let (index, room) = (self.add(parent, Origin::Shell), self.room(run));
        self.shells.entry(parent).or_default().push(index);
        let member = &mut self.members[index];
        member.program = first_word(command).or(Some("sh".to_owned()));
        room.map_err(|obstacle| member.obstacle = obstacle).is_ok()
    }

    /// The status is of a shell that has gone, or else of the latest that was not followed.
    fn note_shell_end(&mut self, parent: usize, status: i32, run: &Run<'_>) {
        let (shells, members) = (self.shells.entry(parent).or_default(), &self.members);
        let has_gone = |&it: &usize| members[it].id.is_some_and(|id| !exists(id));
        let found = (shells.iter().rposition(has_gone))
            .or_else(|| shells.iter().rposition(|&it| members[it].id.is_none()));
        if let Some(index) = found.map(|at| shells.remove(at)) {
            self.members[index].status = Some(ExitStatus::from_raw(status));
            self.mark_gone(index, run);
        }
    }

    /// Why a child that is not covered is not, if that is known.
    pub fn obstacle(&self, index: usize) -> Option<&str> {
        let member = &self.members[index];
        let of_program = member.program().and_then(|name| self.obstacles.get(name));
        of_program.or(member.obstacle.as_ref()).map(String::as_str)
    }

    /// Every member with its row, if it has one. Each comes before its children, and those in the
    /// order in which it made them, so the rows' names do not depend on how the processes raced.
    pub fn in_order(&self) -> Vec<(usize, Option<(String, &Measured)>)> {
        let mut children = vec![Vec::new(); self.members.len()];
        for (index, member) in self.members.iter().enumerate().skip(1) {
            children[member.parent].push(index);
        }
        // A forked child that was killed before it could speak is known twice.
        for children in &mut children {
            let is_unheard = |&&it: &&usize| self.members[it].origin == Origin::Unheard;
            let mut twins = 0..children.iter().filter(is_unheard).count();
            children.retain(|&index| {
                let Member { origin, id, .. } = self.members[index];
                origin != Origin::Fork || id.is_some() || twins.next().is_none()
            });
        }
        let (mut waiting, mut order) = (vec![FIRST], Vec::new());
        let mut counts = HashMap::<&str, u64>::new();
        while let Some(index) = waiting.pop() {
            waiting.extend(children[index].iter().rev());
            let member = &self.members[index];
            let row = match index {
                FIRST => (member.measured.as_deref()).map(|it| (REGION.to_owned(), it)),
                _ => member.row().map(|measured| {
                    let program = member.program.as_deref().unwrap_or("child");
                    let count = counts.entry(program).or_default();
                    *count += 1;
                    (format!("{program}:{count}"), measured)
                }),
            };
            order.push((index, row));
        }
        order
    }
}
