//! `send` and `recv`.

use std::sync::Mutex;

use xlift::{ArrayShape, Error, HostChannels, HostResult};

use super::*;

/// A process that sends each array in turn, and then receives a number of `s32[]`s.
pub(super) fn talker(channel: &Channel, sent: &str, received: usize) -> Process {
    process(arrays(sent), |builder, sent| {
        let mut token = builder.add(Op::AfterAll, &[])?;
        for &x in sent {
            token = add_exchange(builder, Communication::Send(channel.clone()), &[x, token])?;
        }
        let receive = Communication::Recv(channel.clone(), Shape::array(ElementType::S32, &[]));
        let results =
            (0..received).map(|_| add_exchange(builder, receive.clone(), &[token])).collect::<Result<Vec<_>>>()?;
        builder.add(Op::Tuple, &results)
    })
}

#[test]
fn pairs_name_partitions_or_else_replicas() {
    let line = channel(1, false, &[[0, 1], [1, 2]]);
    let processes = ["s32[] 1", "s32[] 2", "s32[] 3"].map(|sent| talker(&line, sent, 1));
    for grid in [replicas(3), Grid { replicas: 1, partitions: 3 }] {
        check_processes(grid, &processes, &["s32[] 0", "s32[] 1", "s32[] 2"].map(arrays));
    }
}

#[test]
fn host_transfers_with_no_handler_pair_by_channel() {
    let [first, second] = [1, 2].map(|id| channel(id, true, &[]));
    let processes = [
        talker(&second, "", 1),
        talker(&first, "s32[] 1; s32[] 2", 0),
        talker(&second, "s32[] 3", 0),
        talker(&first, "", 2),
    ];
    check_processes(replicas(4), &processes, &["s32[] 3", "", "", "s32[] 1; s32[] 2"].map(arrays));
}

/// Gives back what it was sent, newest first.
#[derive(Default)]
struct Stack(Mutex<Vec<Literal>>);

impl HostChannels for Stack {
    fn on_send(&self, channel: i64, arrays: &[Literal]) -> HostResult<()> {
        assert_eq!(channel, 7);
        self.0.lock().unwrap().extend_from_slice(arrays);
        Ok(())
    }

    fn on_recv(&self, _: i64, _: &[&ArrayShape]) -> HostResult {
        Ok(vec![self.0.lock().unwrap().pop().ok_or("nothing is left")?])
    }
}

#[test]
fn a_handler_answers_host_transfers() {
    on_every_backend(|client| {
        let talk = |sent, received| {
            let options = RunOptions { host_channels: Some(Arc::new(Stack::default())), ..RunOptions::default() };
            run(
                std::slice::from_ref(&client),
                Grid::SINGLE,
                &[talker(&channel(7, true, &[]), sent, received)],
                &options,
            )
        };
        assert_eq!(talk("s32[] 1; s32[] 2", 2).unwrap(), [arrays("s32[] 2; s32[] 1")]);
        assert!(matches!(talk("", 1), Err(Error::HostCall { source, .. }) if source.to_string() == "nothing is left"));
        let error = talk("f32[] 1", 1).unwrap_err();
        assert_eq!(error.to_string(), "host call `channel 7` at here failed: it returned (f32[]), not (s32[])");
    });
}

#[test]
fn a_channel_needs_both_ends() {
    let open = channel(3, false, &[]);
    check_error(
        &[talker(&channel(3, true, &[]), "s32[] 1", 0)],
        &["send at here", "nothing that answers host channel 3"],
    );
    check_error(
        &[talker(&open, "", 1)],
        &["recv at here failed: deadlock: process 0 waits for any sender in channel 3"],
    );
    check_error(&[talker(&open, "s32[] 1", 0), talker(&open, "", 0)], &["no process received from channel 3"]);
    check_error(&[talker(&open, "f32[] 1", 0), talker(&open, "", 1)], &["a peer sent (f32[]), not (s32[])"]);
}
