use std::thread;

use xlift_hlo::{ElementType, Literal};

use super::*;

fn number(value: i32) -> [FeedArray; 1] {
    [FeedArray::new(&[], &[value]).unwrap()]
}

fn value(item: Result<FeedItem>) -> i32 {
    item.unwrap()[0].as_slice().unwrap()[0]
}

/// The errors of two threads that sleep in `pop` on the outfeed and two in `push` on the infeed, when `wake` is called.
fn errors_of_waiters(feeds: &Feeds, wake: impl FnOnce()) -> [String; 4] {
    feeds.infeed.set_capacity(1, usize::MAX);
    feeds.infeed.push(&number(0)).unwrap();
    thread::scope(|scope| {
        let waiters = [true, true, false, false].map(|pops| {
            scope.spawn(move || if pops { feeds.outfeed.pop().map(drop) } else { feeds.infeed.push(&number(1)) })
        });
        feeds.infeed.queue.await_sleepers(2);
        feeds.outfeed.queue.await_sleepers(2);
        wake();
        waiters.map(|waiter| waiter.join().unwrap().unwrap_err().to_string())
    })
}

#[test]
fn every_type_and_size_survives() {
    let (feed, mut random) = (Feed::new("infeed"), fastrand::Rng::with_seed(1));
    for &element in ElementType::ALL {
        let literals = [&[][..], &[0, 3], &[3, 5], &[1027]].map(|dims| {
            let fill = |bytes: &mut [u8]| -> Result<()> {
                random.fill(bytes);
                Ok(())
            };
            Literal::fill(ArrayShape::new(element, dims), fill).unwrap()
        });
        let item = FeedItem::from_literals(&literals).unwrap();
        let copy = item.iter().map(|array| FeedArray::from_device_bytes(array.shape(), array.device_bytes()));
        for item in [copy.collect::<Result<FeedItem>>().unwrap(), item] {
            feed.push(&item).unwrap();
            assert_eq!(
                feed.pop_expecting(literals.iter().map(Literal::shape)).unwrap().to_literals().unwrap(),
                literals
            );
        }
    }
}

#[test]
fn an_array_checks_its_size_and_type() {
    assert_eq!(FeedArray::new(&[3], &[1, 2]).unwrap_err().to_string(), "8 bytes do not make an array s32[3]");
    assert!(FeedArray::new::<u8>(&[usize::MAX, 2], &[]).is_err());
    assert_eq!(number(1)[0].as_slice::<f32>().unwrap_err().to_string(), "cannot read s32[] as f32 elements");
    let preds = FeedArray::from_device_bytes(&ArrayShape::new(ElementType::Pred, &[2]), &[1, 2]);
    assert_eq!(preds.unwrap_err().to_string(), "each byte of pred[2] must be 0 or 1");
}

#[test]
fn a_refused_item_stays() {
    let feed = Feed::new("outfeed");
    feed.push(&number(7)).unwrap();
    let [scalar, vector] = [&[][..], &[1]].map(|dims| ArrayShape::new(ElementType::S32, dims));
    let error = feed.pop_expecting([&scalar.with_element(ElementType::F32)]).unwrap_err();
    assert_eq!(error.to_string(), "the next item of the outfeed is (s32[]), not (f32[])");
    assert!(feed.pop_expecting([&vector]).is_err() && feed.pop_expecting([&scalar, &scalar]).is_err());
    assert_eq!(value(feed.pop_expecting([&scalar])), 7);
}

#[test]
fn both_limits_hold_pushes_back() {
    let feed = Feed::new("infeed").with_timeout(Duration::ZERO);
    for (items, bytes, taken) in [(3, 100, 3), (100, 9, 2), (0, 0, 1)] {
        feed.set_capacity(items, bytes);
        let error = (0..).find_map(|i| feed.push(&number(i)).err());
        assert!(matches!(error, Some(Error::TimedOut(_))));
        assert_eq!(feed.len(), taken);
        feed.clear();
    }
    assert!(matches!(feed.with_timeout(Duration::from_millis(1)).pop(), Err(Error::TimedOut(_))));
}

#[test]
fn many_threads_lose_nothing_and_keep_their_order() {
    let feed = &Feed::new("infeed");
    feed.set_capacity(2, usize::MAX);
    let mut all: Vec<_> = thread::scope(|scope| {
        for start in [0, 500] {
            scope.spawn(move || (start..start + 500).for_each(|i| feed.push(&number(i)).unwrap()));
        }
        let consumers = [(); 2].map(|()| scope.spawn(|| Vec::from_iter((0..500).map(|_| value(feed.pop())))));
        let taken = consumers.map(|consumer| consumer.join().unwrap());
        assert!(taken.iter().all(|values| values.iter().filter(|&&value| value < 500).is_sorted()));
        taken.concat()
    });
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..1000));
}

#[test]
fn a_closed_queue_drains() {
    let feed = Feed::new("infeed");
    feed.push(&number(1)).unwrap();
    feed.close();
    assert!(matches!(feed.push(&number(2)), Err(Error::Closed("infeed"))));
    assert_eq!(value(feed.pop()), 1);
    assert!(matches!(feed.pop(), Err(Error::Closed("infeed"))));
    feed.reopen();
    feed.push(&number(3)).unwrap();
    assert_eq!(value(feed.pop()), 3);
}

#[test]
fn a_close_wakes_every_waiter_even_if_it_is_undone() {
    let feeds = Feeds::default();
    let errors = errors_of_waiters(&feeds, || {
        for feed in [&feeds.infeed, &feeds.outfeed] {
            feed.close();
            feed.reopen();
        }
    });
    assert_eq!(errors, ["outfeed", "outfeed", "infeed", "infeed"].map(|name| format!("the {name} is closed")));
}

#[test]
fn a_cancel_wakes_every_waiter() {
    let cancel = CancelHandle::new();
    let feeds = Feeds::default().with_patience(&Patience { cancel: cancel.child(), timeout: Some(Duration::MAX) });
    assert_eq!(errors_of_waiters(&feeds, || cancel.cancel()), ["the run was cancelled"; 4]);
}

#[test]
fn a_failure_wakes_every_waiter_even_if_another_run_starts() {
    let feeds = Feeds::default();
    let errors = errors_of_waiters(&feeds, || {
        feeds.fail_run(&Error::Cancelled);
        feeds.start_run();
    });
    assert_eq!(errors, ["a run that uses the feeds failed: the run was cancelled"; 4]);
}

#[test]
fn a_failure_stops_late_waits_and_nothing_else() {
    let feeds = Feeds::default();
    feeds.fail_run(&Error::Cancelled);
    feeds.outfeed.push(&number(1)).unwrap();
    feeds.outfeed.close();
    assert_eq!(value(feeds.outfeed.pop()), 1);
    assert!(matches!(feeds.outfeed.pop(), Err(Error::Aborted { .. })));
    feeds.start_run();
    assert!(matches!(feeds.outfeed.pop(), Err(Error::Closed(_))));
}
