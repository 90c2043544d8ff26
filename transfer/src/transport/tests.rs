use std::thread;
use std::time::Duration;

use xlift_hlo::{ArrayShape, ElementType};

use super::*;

fn connect<const N: usize>() -> [LocalTransport; N] {
    LocalTransport::connect(Grid { replicas: N, partitions: 1 }).unwrap().try_into().unwrap()
}

fn send(from: &LocalTransport, to: Option<usize>, tag: &str, value: i32) -> Result<()> {
    from.send(to, tag, vec![Literal::scalar(value)], &Patience::default())
}

fn receive(to: &LocalTransport, from: Option<usize>, tag: &str) -> Result<i128> {
    Ok(to.receive(from, tag, &Patience::default())?[0].integer(0))
}

/// The error of a process that sleeps until process 1 sends to it, when `act` is done to that process.
fn error_of_waiter(act: impl FnOnce(LocalTransport)) -> String {
    let [first, second] = connect();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| receive(&first, Some(1), "a").unwrap_err().to_string());
        first.board.await_sleepers(1);
        act(second);
        waiter.join().unwrap()
    })
}

#[test]
fn each_route_keeps_its_order() {
    let [first, second] = connect();
    for (to, tag, value) in [(Some(1), "a", 1), (Some(1), "b", 2), (None, "a", 3), (Some(1), "a", 4), (Some(0), "a", 5)]
    {
        send(&first, to, tag, value).unwrap();
    }
    let routes = [(None, "a"), (Some(0), "b"), (Some(0), "a"), (Some(0), "a")];
    assert_eq!(routes.map(|(from, tag)| receive(&second, from, tag).unwrap()), [3, 2, 1, 4]);
    assert_eq!(receive(&first, Some(0), "a").unwrap(), 5);
    assert!(first.end_run(None).is_ok() && second.end_run(None).is_ok() && first.failure().is_none());
}

#[test]
fn a_peer_that_will_not_send_wakes_the_waiter() {
    assert_eq!(error_of_waiter(drop), "process 1 ended without taking part in a");
    let sends_another = |peer| send(&peer, Some(0), "b", 1).and_then(|()| peer.end_run(None)).unwrap();
    assert_eq!(error_of_waiter(sends_another), "process 1 ended without taking part in a, but did in b");
    let fails = |peer: LocalTransport| peer.end_run(Some(&Error::Cancelled)).unwrap();
    assert_eq!(error_of_waiter(fails), "process 1 failed: the run was cancelled");
}

#[test]
fn a_deadlock_is_found_even_when_a_bystander_leaves_last() {
    let [first, second, third] = connect();
    thread::scope(|scope| {
        for (end, from, tag) in [(&first, Some(1), "a"), (&second, None, "b")] {
            scope.spawn(move || end.end_run(receive(end, from, tag).as_ref().err()));
        }
        third.board.await_sleepers(2);
        third.end_run(None).unwrap();
    });
    let expected = "deadlock: process 0 waits for process 1 in a; process 1 waits for any sender in b";
    assert_eq!(first.failure().unwrap().to_string(), expected);
}

#[test]
fn a_message_that_nobody_takes_is_an_error() {
    let [first, second] = connect();
    send(&first, Some(1), "a", 1).unwrap();
    assert_eq!(second.end_run(None).unwrap_err().to_string(), "process 1 ended without taking part in a");
    let [first, second] = connect();
    second.end_run(None).unwrap();
    assert_eq!(send(&first, Some(1), "a", 1).unwrap_err().to_string(), "process 1 ended without taking part in a");
    send(&first, None, "b", 1).unwrap();
    assert_eq!(first.end_run(None).unwrap_err().to_string(), "no process received from b");
}

#[test]
fn a_run_meets_only_the_same_run_of_its_peers() {
    let [first, second] = connect();
    first.end_run(None).unwrap();
    send(&first, Some(1), "a", 1).unwrap();
    assert!(matches!(receive(&second, Some(0), "a"), Err(Error::Unmatched(_))));
    second.end_run(None).unwrap();
    assert_eq!(receive(&second, Some(0), "a").unwrap(), 1);
}

#[test]
fn a_sender_cannot_run_far_ahead() {
    let [first, second] = connect();
    let large = Literal::fill(ArrayShape::new(ElementType::U8, &[1 << 20]), |_| Ok::<_, Error>(())).unwrap();
    let hasty = Patience { timeout: Some(Duration::ZERO), ..Patience::default() };
    let send_large = |tag| first.send(Some(1), tag, vec![large.clone()], &hasty);
    assert_eq!((0..1000).take_while(|_| send_large("a").is_ok()).count(), 256);
    second.receive(Some(0), "a", &hasty).unwrap();
    assert!(send_large("a").is_ok() && send_large("b").is_ok());
    assert!(matches!(send_large("b"), Err(Error::TimedOut(_))));
}

#[test]
fn grids_and_peers_are_checked() {
    let error = LocalTransport::connect(Grid { replicas: usize::MAX, partitions: 0 }).unwrap_err();
    assert!(error.to_string().starts_with("a grid has from 1 to 65536 processes"));
    let error = send(&LocalTransport::alone(), Some(1), "a", 1).unwrap_err();
    assert_eq!(error.to_string(), "a grid of 1 replica by 1 partition has no process 1");
}
