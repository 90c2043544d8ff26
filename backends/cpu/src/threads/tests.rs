use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::*;

/// Checks that each task runs once, with scratch that nothing else writes while `meanwhile` runs.
fn check(team: &Team, tasks: usize, scratch_bytes: usize, meanwhile: impl Fn() + Sync) {
    let runs: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
    team.for_each(tasks, scratch_bytes, &|task, scratch| {
        assert_eq!(scratch.addr() % SCRATCH_ALIGNMENT, 0);
        // SAFETY: the task owns this many bytes.
        unsafe { scratch.write_bytes(task as u8, scratch_bytes) };
        meanwhile();
        // SAFETY: they have just been written.
        assert!(unsafe { std::slice::from_raw_parts(scratch, scratch_bytes) }.iter().all(|&byte| byte == task as u8));
        runs[task].fetch_add(1, Relaxed);
    })
    .unwrap();
    assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
}

#[test]
fn each_task_runs_once() {
    for threads in [1, 2, 3, 8] {
        let team = Team::new(threads).unwrap();
        assert_eq!(team.threads(), threads);
        for (tasks, scratch_bytes) in [(0, 8), (1, 0), (1, 100), (2, 1), (7, 5000), (100, 64), (10_001, 3)] {
            check(&team, tasks, scratch_bytes, || ());
        }
    }
}

#[test]
fn helpers_take_part_in_every_fork() {
    let team = Team::new(3).unwrap();
    let all_three = Barrier::new(3);
    for pause in 0..40 {
        check(&team, 3, 16, || _ = all_three.wait());
        std::thread::sleep(std::time::Duration::from_micros(5 * pause));
    }
}

#[test]
fn tasks_may_fork() {
    let team = Team::new(3).unwrap();
    for tasks in [1, 9] {
        check(&team, tasks, 256, || check(&team, 5, 128, || ()));
    }
}

#[test]
fn many_callers_share_a_team() {
    let team = Team::new(3).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..2000).for_each(|round| check(&team, round % 11, 32, || ())));
        }
    });
}

#[test]
fn failures_are_errors_and_leave_the_team_usable() {
    for (threads, tasks) in [(1, 4), (3, 1), (3, 50)] {
        let team = Team::new(threads).unwrap();
        let error = team.for_each(tasks, 0, &|task, _| assert!(task != tasks - 1, "the last one")).unwrap_err();
        assert_eq!(error.to_string(), "internal error: a task panicked: the last one");
        assert!(matches!(team.for_each(tasks, usize::MAX, &|_, _| ()), Err(Error::OutOfMemory { .. })));
        check(&team, tasks, 8, || ());
    }
    assert!(matches!(Team::new(0), Err(Error::InvalidArgument(_))));
}

#[test]
fn map_keeps_the_order() {
    assert_eq!(Team::new(3).unwrap().map(&[1, 2, 3, 4, 5], |x| x * x).unwrap(), [1, 4, 9, 16, 25]);
}
