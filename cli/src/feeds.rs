//! Serving a program's infeed from files, and draining its outfeed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::{iter, panic, thread};

use xlift::{ArrayShape, CancelHandle, Client, Error, Feed, FeedArray, FeedItem, Result};

use crate::files::{ArraysInOrder, Output};
use crate::summary;

/// The arrays of the `--infeed` files. Each `infeed` op takes as many as it has, when it runs.
#[derive(Clone)]
pub struct Infeed(Arc<Mutex<Dealer>>);

struct Dealer {
    files: ArraysInOrder,
    has_files: bool,
    dealt: usize,
    /// What has been read, if it will be wanted again.
    kept: Option<Vec<FeedArray>>,
}

impl Infeed {
    /// Answers the client's infeed. Only one that `repeats` keeps its arrays in memory, and can be rewound.
    pub fn attach(client: &Client, paths: &[PathBuf], repeats: bool) -> Self {
        let (files, kept) = (ArraysInOrder::new(paths), repeats.then(Vec::new));
        let infeed = Self(Arc::new(Mutex::new(Dealer { files, has_files: !paths.is_empty(), dealt: 0, kept })));
        let shared = infeed.clone();
        client
            .infeed()
            .supply_with(move |shapes| shared.with(|dealer| shapes.iter().map(|it| dealer.deal(it)).collect()));
        infeed
    }

    /// Starts again from the first array.
    pub fn rewind(&self) {
        self.with(|dealer| dealer.dealt = 0);
    }

    /// A line on the arrays that the program did not ask for, if there are any.
    pub fn report(&self) -> Result<String> {
        self.with(|Dealer { files, dealt, .. }| {
            let left = files.map(|array| array.map(|_| 1)).sum::<Result<usize>>()?;
            Ok(if left == 0 {
                String::new()
            } else {
                format!("infeed: {dealt} of {} arrays were read\n", *dealt + left)
            })
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Dealer) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Dealer {
    fn deal(&mut self, shape: &ArrayShape) -> Result<FeedArray> {
        let number = self.dealt;
        self.dealt += 1;
        if let Some(array) = self.kept.as_ref().and_then(|kept| kept.get(number)) {
            return Ok(array.clone());
        }
        let Some(stored) = self.files.next().transpose()? else {
            return Err(Error::InvalidArgument(match self.has_files {
                true => format!("the --infeed files ran out after {number} arrays, and the program wants {shape}"),
                false => format!("the program wants {shape} from its infeed: add --infeed"),
            }));
        };
        let stored = stored.fitted(&shape.into(), &format!("array {number} of the infeed"))?;
        let array = FeedArray::from_literal(&stored.to_literal()?)?;
        self.kept.iter_mut().for_each(|kept| kept.push(array.clone()));
        Ok(array)
    }
}

/// Calls `work` while another thread saves the outfeed's items, or else sums them up in the lines that are returned.
pub fn draining<T>(client: &Client, file: Option<&Output>, work: impl FnOnce() -> Result<T>) -> Result<(T, String)> {
    let failure = CancelHandle::new();
    let outfeed = client.outfeed().with_cancel(&failure);
    thread::scope(|scope| {
        // Closing stops a program whose items nobody will take any more.
        let drainer =
            thread::Builder::new().spawn_scoped(scope, || drain(&outfeed, file).inspect_err(|_| outfeed.close()));
        let drainer = drainer.map_err(|cause| Error::InvalidArgument(format!("cannot start a thread: {cause}")))?;
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(work));
        if matches!(outcome, Ok(Ok(_))) {
            outfeed.close()
        } else {
            failure.cancel()
        }
        let drained = drainer.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        match (outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)), drained) {
            (_, Err(unsaved @ Error::File { .. })) => Err(unsaved),
            (outcome, drained) => Ok((outcome?, drained?)),
        }
    })
}

fn drain(outfeed: &Feed, file: Option<&Output>) -> Result<String> {
    let mut items = iter::from_fn(|| Some(outfeed.pop()).filter(|item| !matches!(item, Err(Error::Closed(_)))));
    if let Some(file) = file {
        let arrays = |item: Result<FeedItem>| match item {
            Ok(item) => item.iter().map(FeedArray::to_literal).collect(),
            Err(error) => vec![Err(error)],
        };
        return file.write(items.flat_map(arrays)).map(|()| String::new());
    }
    let (count, last) =
        items.try_fold((0, FeedItem::default()), |(count, _), item| Ok::<_, Error>((count + 1, item?)))?;
    let heading = match count {
        0 => String::new(),
        1 => "outfeed: 1 item\n".to_owned(),
        _ => format!("outfeed: {count} items, of which the last is\n"),
    };
    Ok(last.to_literals()?.iter().fold(heading, |text, array| format!("{text}  {}\n", summary::describe(array))))
}
