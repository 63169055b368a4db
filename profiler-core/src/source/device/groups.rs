//! The debug groups of an encoder or a pass, which become spans once they hold work.

use crate::SpanKind;
use crate::record::log::{Id, Parent, Record};
use crate::record::recorder::is_recording;
use crate::record::thread;
use crate::record::writer::Writer;

struct Group {
    label: Box<str>,
    depth: u32,
    /// The token of the call that pushed the group. The group holds only that call's own work, since
    /// callees have spans with their own names.
    token: u64,
    /// The group's span, and the id of that span's parent. `None` until the group holds work.
    span: Option<(Parent, Id)>,
}

#[derive(Default)]
pub(super) struct Groups {
    /// The number of open groups, including those that were pushed while nothing was recording.
    depth: u32,
    list: Vec<Group>,
    /// The spans of closed groups, which wait for [`release`](Self::release).
    closed: Vec<Id>,
}

impl Groups {
    pub fn push(&mut self, label: &str) {
        self.depth += 1;
        if is_recording() {
            let token = thread::with(|thread| {
                thread.wake();
                thread.token()
            });
            self.add(label, token.unwrap_or(0));
        }
    }

    pub fn add(&mut self, label: &str, token: u64) {
        self.list.push(Group { label: label.into(), depth: self.depth, token, span: None });
    }

    pub fn pop(&mut self) {
        let group = self.list.pop_if(|group| group.depth == self.depth);
        self.closed.extend(group.and_then(|group| group.span).map(|(span, _)| span.id));
        self.depth = self.depth.saturating_sub(1);
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn labels(&self, token: u64) -> impl Iterator<Item = &str> + Clone {
        self.list.iter().filter(move |group| group.token == token).map(|group| &*group.label)
    }

    /// Opens spans under `parent` for the groups that the call `token` pushed, and returns the
    /// innermost. Returns `parent` if the call pushed none.
    #[inline(always)]
    pub fn nest(&mut self, log: &mut Writer<'_>, token: u64, parent: Parent, start: u64) -> Parent {
        if self.is_empty() { parent } else { self.open(log, token, parent, start) }
    }

    #[inline(never)]
    fn open(&mut self, log: &mut Writer<'_>, token: u64, mut parent: Parent, start: u64) -> Parent {
        for group in self.list.iter_mut().filter(|group| group.token == token) {
            let moved = group
                .span
                .take_if(|(span, above)| (*above, span.stream) != (parent.id, parent.stream));
            self.closed.extend(moved.map(|(span, _)| span.id));
            let open = || {
                (
                    log.open(parent, SpanKind::Group, &group.label, start, Default::default()),
                    parent.id,
                )
            };
            parent = group.span.get_or_insert_with(open).0;
        }
        parent
    }

    /// Ends the spans of the groups that are still pushed. Further work would give them new ones.
    #[inline]
    pub fn close_all(&mut self) {
        self.closed.extend(self.list.iter_mut().filter_map(|group| Some(group.span.take()?.0.id)));
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.list.is_empty() && self.closed.is_empty()
    }

    /// Releases the spans of the closed groups. Call it once all their work is in the log.
    #[inline]
    pub fn release(&mut self, log: &mut Writer<'_>) {
        self.closed.drain(..).for_each(|id| log.push(Record::Release { id }));
    }
}
