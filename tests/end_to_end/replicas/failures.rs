//! Processes that disagree, fail or are stopped. None may hang.

use std::time::Duration;

use xlift::op::Communication::*;
use xlift::op::CustomCall;
use xlift::{CancelHandle, Error, LocalTransport, Patience, Transport};

use super::channels::talker;
use super::*;

fn summing() -> Process {
    applying(&sum(groups(&[])), "s32[] 1")
}

fn idle() -> Process {
    process(Vec::new(), |builder, _| builder.add(Op::Tuple, &[]))
}

/// Multiplies an odd number by 3 until it is zero, which it never is.
fn endless() -> Process {
    let state = || vec![Shape::array(ElementType::S32, &[])];
    let condition = computation(state(), |builder, x| builder.add(Op::Convert(ElementType::Pred), x));
    let body = computation(state(), |builder, x| {
        let three = builder.constant(Literal::scalar(3))?;
        let next = builder.add(Op::Binary(BinaryOp::Multiply), &[x[0], three])?;
        builder.add(Op::Tuple, &[next])
    });
    process(arrays("s32[] 1"), |builder, x| builder.add(Op::While { condition, body }, x))
}

fn calling_host() -> Process {
    let call = CustomCall { target: "act".into(), config: Vec::new(), has_effects: true, result: Shape::tuple([]) };
    process(Vec::new(), |builder, _| builder.add(Op::CustomCall(Arc::new(call)), &[]))
}

#[test]
fn shapes_must_agree() {
    let other = applying(&sum(groups(&[])), "s32[1] 1");
    check_error(&[summing(), other], &["all-reduce at here failed: process", "sent (s32[", "not (s32["]);
}

#[test]
fn groups_must_agree_and_fit_the_grid() {
    let among = |members| applying(&sum(groups(members)), "s32[] 1");
    let both = ["all-reduce at here failed: deadlock", "all-reduce among [0, 1]", "all-reduce among [1, 0]"];
    check_error(&[among(&[&[0, 1]]), among(&[&[1, 0]])], &both);
    check_error(&[among(&[&[0, 1]])], &["a grid of 1 replica by 1 partition has no replica 1"]);
    check_error(&[among(&[&[0]]), among(&[&[0]])], &["process 1 is in none of its groups"]);

    let gather = AllGather { groups: groups(&[]), group_size: 2, dimension: 0 };
    check_error(
        &[applying(&gather, "s32[1] 1")],
        &["all-gather at here failed: its shapes are for a group of 2, not of 1"],
    );
    let uneven = applying(&AllToAll { groups: groups(&[]), dimension: 0 }, "s8[3] 1 2 3");
    check_error(&[uneven.clone(), uneven], &["dimension 0 of s8[3] does not split into 2 pieces"]);
}

#[test]
fn roots_must_agree_and_exist() {
    let from = |root| {
        applying(&CollectiveBroadcast { groups: groups(&[]), dynamic_root: true }, &format!("s8[] 1; s32[1] {root}"))
    };
    check_error(&[from(0), from(1)], &["ended without taking part in collective-broadcast"]);
    check_error(&[from(1), from(0)], &["deadlock"]);
    check_error(&[from(-1)], &["a group of 1 has no member at place -1"]);
}

#[test]
fn a_peer_that_ends_early_is_named() {
    check_error(&[summing(), idle()], &["process 1 ended without taking part in all-reduce among [0, 1]"]);
}

#[test]
fn a_deadlock_lists_the_waits() {
    let listening = talker(&channel(2, false, &[[0, 1]]), "", 1);
    let waits = "deadlock: process 0 waits for process 1 in all-reduce among [0, 1]; process 1 waits for process 0 in channel 2";
    check_error(&[summing(), listening], &[waits]);
}

#[test]
fn a_panic_stops_peers_that_wait_compute_or_read_the_infeed() {
    on_every_backend(|mut client| {
        client.register("act", |_, _| panic!("no luck"));
        let reading = applying(&Infeed(Shape::array(ElementType::S32, &[])), "");
        let processes = [summing(), endless(), reading, calling_host()];
        let options = RunOptions::default();
        let error = run(&[client], replicas(4), &processes, &options).unwrap_err();
        assert_eq!(error.to_string(), "host call `act` at here failed: it panicked: no luck");
        assert!(!options.cancel.is_cancelled());
    });
}

#[test]
fn a_cancel_or_a_timeout_ends_a_wait() {
    on_every_backend(|mut client| {
        let hasty = RunOptions { timeout: Some(Duration::from_millis(1)), ..RunOptions::default() };
        let error = run(std::slice::from_ref(&client), replicas(2), &[summing(), endless()], &hasty).unwrap_err();
        assert_eq!(error.to_string(), "all-reduce at here failed: timed out after 1ms");

        let cancel = CancelHandle::new();
        let options = RunOptions { cancel: cancel.clone(), ..RunOptions::default() };
        client.register("act", move |_, _| {
            cancel.cancel();
            Ok(Vec::new())
        });
        let listening = talker(&channel(2, false, &[[1, 0]]), "", 1);
        let outcome = run(&[client], replicas(3), &[listening, endless(), calling_host()], &options);
        assert!(matches!(outcome, Err(Error::Cancelled)));
    });
}

#[test]
fn a_refused_run_fails_its_peers() {
    on_every_backend(|client| {
        let total = client.compile(&summing().0).unwrap();
        let ends = LocalTransport::connect(replicas(2)).unwrap().into_iter();
        let options =
            Vec::from_iter(ends.map(|end| RunOptions { transport: Some(Arc::new(end)), ..RunOptions::default() }));
        assert!(total.launch_with([], &options[1]).is_err());
        let error =
            total.launch_with([client.buffer(&[], &[1]).unwrap().lend()], &options[0]).unwrap().wait().unwrap_err();
        assert_eq!(
            error.to_string(),
            "all-reduce at here failed: process 1 failed: `main` takes 1 arguments, but was given 0"
        );

        let refusal = |grid, options| xlift::run_grid(grid, &[(&total, &[])], options).unwrap_err().to_string();
        assert!(refusal(replicas(2), &options[0]).ends_with("has 2 processes, not 1"));
        assert!(refusal(Grid::SINGLE, &options[0]).ends_with("takes no transport"));
    });
}

/// A process whose peers, in a grid of three, each send what a function gives.
struct Scripted(usize, fn() -> Vec<Literal>);

impl Transport for Scripted {
    fn grid(&self) -> Grid {
        replicas(3)
    }

    fn process(&self) -> usize {
        self.0
    }

    fn send(&self, _: Option<usize>, _: &str, _: Vec<Literal>, _: &Patience) -> Result<()> {
        Ok(())
    }

    fn receive(&self, _: Option<usize>, _: &str, _: &Patience) -> Result<Vec<Literal>> {
        Ok(self.1())
    }

    fn end_run(&self, _: Option<&Error>) -> Result<()> {
        Ok(())
    }
}

#[test]
fn another_transport_is_used_and_not_trusted() {
    on_every_backend(|client| {
        let (total, x) = (client.compile(&summing().0).unwrap(), client.buffer(&[], &[1]).unwrap());
        let outcome = |transport: Scripted| {
            let options = RunOptions { transport: Some(Arc::new(transport)), ..RunOptions::default() };
            let results = total.launch_with([x.lend()], &options).unwrap().wait().map_err(|error| error.to_string())?;
            Ok::<_, String>(results[0].to_vec::<i32>().unwrap())
        };
        assert_eq!(outcome(Scripted(1, || arrays("s32[] 5"))).unwrap(), [15]);
        assert!(outcome(Scripted(1, Vec::new)).unwrap_err().ends_with("process 0 sent (), not (s32[])"));
        assert!(outcome(Scripted(3, Vec::new)).unwrap_err().ends_with("has no process 3"));
        assert!(outcome(Scripted(1, || panic!("no link"))).unwrap_err().ends_with("panicked: no link"));
    });
}
