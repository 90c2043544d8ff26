//! Eight threads that compile, run, update shared variables and use the feeds.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;
use std::{env, fs, process, thread};

use fastrand::Rng;
use xlift::ElementType::{F32, S64};
use xlift::{Alias, ArrayShape, Client, Error, Executable, FeedArray, Function, Graph, Variable};

use crate::backends::on_every_backend;
use crate::{filled, in_own_process, sole_value, values};

/// Two more threads serve the feeds.
const WORKERS: usize = 6;
const ROWS: usize = 16;
/// Time is counted in these, so none passes while the process is stopped.
const TICK: Duration = Duration::from_millis(100);
const TICKS_TO_DEADLOCK: usize = 1200;
/// How much more memory the last third of a run may take than the second.
const GROWTH_KIB: usize = 16 << 10;

type Action = fn(&World, &mut Rng);

/// What a worker does, and how often.
const ACTIONS: [(&str, u32, Action); 7] = [
    ("compiles", 2, World::compile),
    ("runs", 20, World::run),
    ("transfers", 60, World::transfer),
    ("scatters", 60, World::scatter),
    ("feed items", 60, World::feed),
    ("reads", 20, World::read),
    ("checkpoints", 1, World::checkpoint),
];

struct World {
    client: Client,
    /// Their sum is always zero.
    accounts: [Variable; 2],
    table: Variable,
    /// Each moves an amount from one account to the other, and takes them in that order.
    transfers: [Function<'static, 1, 1>; 2],
    scatter: Function<'static, 1, 0>,
    /// Moves each item of the infeed to the second account from the first, and passes it on.
    serve: Function<'static, 0, 0>,
    advance: Executable,
    folder: tempfile::TempDir,
    /// What the second account and each row of the table should hold.
    balance: AtomicI64,
    rows: [AtomicI64; ROWS],
    /// What went into the infeed, less what came out of the outfeed.
    under_way: AtomicI64,
}

impl World {
    fn new(client: Client, length: usize) -> Self {
        let accounts = ["a", "b"].map(|name| filled(&client, name, &[256], 0i64));
        let table = filled(&client, "table", &[ROWS], 0i64);
        let transfers = [0, 1].map(|from| {
            let accounts = accounts.clone();
            client.function("transfer", move |graph, [amount]| {
                let [from, to] = [from, 1 - from].map(|it| graph.variable(&accounts[it]));
                from.assign(from.read() - amount);
                to.assign(to.read() + amount);
                [(from.read() + to.read()).abs().max(0)]
            })
        });
        let (served, scattered) = (accounts.clone(), table.clone());
        let serve = client.function("serve", move |graph, []| {
            graph.repeat(graph.scalar(50), [], |_, []| {
                let ([amount], [a, b]) = (graph.infeed([ArrayShape::scalar(S64)]), served.each_ref());
                graph.variable(a).assign(graph.variable(a).read() - amount);
                graph.variable(b).assign(graph.variable(b).read() + amount);
                graph.outfeed(&[amount]);
                []
            })
        });
        let scatter = client.function("scatter", move |graph, [rows]| {
            graph.variable(&scattered).scatter_add(rows, 1);
            []
        });
        let advance = Graph::build("advance", &[ArrayShape::new(F32, &[length])], |_, x| vec![x[0].flip(0) + 1]);
        let advance = xlift::Module { aliases: vec![Alias { parameter: 0, result: 0 }], ..advance.unwrap() };
        let (advance, folder) = (client.compile(&advance).unwrap(), tempfile::tempdir().unwrap());
        let (balance, rows, under_way) = Default::default();
        Self { client, accounts, table, transfers, scatter, serve, advance, folder, balance, rows, under_way }
    }

    fn compile(&self, rng: &mut Rng) {
        let (count, factor) = (rng.i64(1..5000), rng.i64(1..1000));
        let sum = self.client.function("sum", |graph, [x]| [(graph.arange(S64, count as usize) * factor + x).sum(0)]);
        let [sum] = sum.call([&self.client.buffer(&[], &[1i64]).unwrap()]).unwrap();
        assert_eq!(sum.to_vec::<i64>().unwrap(), [count * (count - 1) / 2 * factor + count]);
    }

    fn run(&self, rng: &mut Rng) {
        let (start, length) = (f32::from(rng.u8(..)), self.advance.parameters()[0].elements());
        let mut state = self.client.buffer_from_vec(&[length], [start].repeat(length)).unwrap();
        for _ in 0..3 {
            state = self.advance.run_donating([state.donate()]).unwrap().remove(0);
        }
        assert!(*state.device_bytes().unwrap() == (start + 3.0).to_le_bytes().repeat(length));
    }

    fn transfer(&self, rng: &mut Rng) {
        let (from, amount) = (rng.usize(..2), rng.i64(1..100));
        let [imbalance] = self.transfers[from].call([&self.client.buffer(&[], &[amount]).unwrap()]).unwrap();
        assert_eq!(imbalance.to_vec::<i64>().unwrap(), [0]);
        self.balance.fetch_add(if from == 0 { amount } else { -amount }, SeqCst);
    }

    /// Some have an index out of range, and must change nothing.
    fn scatter(&self, rng: &mut Rng) {
        let rows = [(); 4].map(|()| rng.i32(0..=ROWS as i32));
        match self.scatter.call([&self.client.buffer(&[4], &rows).unwrap()]) {
            Ok([]) => rows.iter().for_each(|&row| _ = self.rows[row as usize].fetch_add(1, SeqCst)),
            Err(error) => assert!(matches!(error, Error::State { .. }) && rows.contains(&(ROWS as i32)), "{error}"),
        }
    }

    fn feed(&self, rng: &mut Rng) {
        let amount = rng.i64(1..100);
        self.client.infeed().push(&[FeedArray::new(&[], &[amount]).unwrap()]).unwrap();
        let returned = self.client.outfeed().pop().unwrap()[0].as_slice::<i64>().unwrap()[0];
        self.balance.fetch_add(amount, SeqCst);
        self.under_way.fetch_add(amount - returned, SeqCst);
    }

    fn read(&self, rng: &mut Rng) {
        sole_value::<i64>(&self.accounts[rng.usize(..2)]);
    }

    fn checkpoint(&self, _: &mut Rng) {
        let path = self.folder.path().join("state");
        let copy = self.client.container(&format!("{:?}", thread::current().id()));
        self.client.container("").save(&path).unwrap();
        copy.load(&path).unwrap();
        assert_eq!(["a", "b"].map(|name| sole_value::<i64>(&copy.get(name).unwrap())).iter().sum::<i64>(), 0);
        copy.clear();
    }

    /// Works for this many ticks after each worker has done everything once. Returns the memory in use at each.
    fn stress(&self, ticks: usize) -> Vec<usize> {
        let (counts, progress): ([AtomicI64; ACTIONS.len()], [AtomicI64; WORKERS]) = Default::default();
        let (is_over, mut memory) = (AtomicBool::new(false), Vec::new());
        let work = |worker: usize| {
            let mut rng = Rng::with_seed(worker as u64);
            let lots = ACTIONS.iter().enumerate().flat_map(|(number, it)| vec![number; it.1 as usize]);
            let lots = Vec::from_iter(lots);
            for turn in (0..).take_while(|_| !is_over.load(SeqCst)) {
                let number = if turn < ACTIONS.len() { turn } else { lots[rng.usize(..lots.len())] };
                ACTIONS[number].2(self, &mut rng);
                counts[number].fetch_add(1, SeqCst);
                progress[worker].fetch_add(1, SeqCst);
            }
        };
        let serve = || {
            let error = std::iter::repeat_with(|| self.serve.call([])).find_map(Result::err).unwrap();
            assert!(is_over.load(SeqCst) && error.to_string().ends_with("the infeed is closed"), "{error}");
        };
        thread::scope(|scope| {
            let servers = [(); 2].map(|()| scope.spawn(serve));
            let workers: [_; WORKERS] = std::array::from_fn(|worker| scope.spawn(move || work(worker)));
            let mut seen = [(0, 0); WORKERS];
            for tick in (0..).take_while(|_| !workers.iter().chain(&servers).all(|it| it.is_finished())) {
                thread::sleep(TICK);
                if progress.iter().all(|done| done.load(SeqCst) >= ACTIONS.len() as i64) && !is_over.load(SeqCst) {
                    memory.push(resident_kib());
                }
                is_over.store(memory.len() >= ticks || workers.iter().any(|it| it.is_finished()), SeqCst);
                if workers.iter().all(|worker| worker.is_finished()) {
                    self.client.infeed().close();
                }
                for ((count, since), done) in seen.iter_mut().zip(&progress) {
                    *since = if std::mem::replace(count, done.load(SeqCst)) == *count { *since } else { tick };
                    if tick - *since > TICKS_TO_DEADLOCK {
                        // A panic would wait for the threads.
                        eprintln!("deadlock, after {progress:?} actions");
                        process::exit(1);
                    }
                }
            }
        });
        ACTIONS.iter().zip(counts).for_each(|((name, ..), count)| println!("{:>9} {name}", count.into_inner()));
        let balance = self.balance.load(SeqCst);
        assert_eq!(self.accounts.each_ref().map(sole_value::<i64>), [-balance, balance]);
        assert_eq!(values::<i64>(&self.table), self.rows.each_ref().map(|count| count.load(SeqCst)));
        assert_eq!((self.under_way.load(SeqCst), self.client.outfeed().len()), (0, 0));
        memory
    }
}

/// The resident memory that is in no file.
fn resident_kib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_whitespace().skip_while(|&word| word != "RssAnon:").nth(1).unwrap().parse().unwrap()
}

#[test]
fn no_update_is_lost_on_any_backend() {
    on_every_backend(|client| drop(World::new(client, 256).stress(3)));
}

#[test]
fn memory_stays_flat() {
    in_own_process("", || {
        let seconds: usize = env::var("XLIFT_STRESS_SECONDS").map_or(3, |seconds| seconds.parse().unwrap());
        let memory = World::new(Client::cpu().unwrap(), 1 << 18).stress(seconds * 10);
        let peaks =
            |parts: usize| Vec::from_iter(memory.chunks(memory.len() / parts).map(|it| *it.iter().max().unwrap()));
        println!("the most KiB resident in each tenth: {:?}", peaks(10));
        assert!(peaks(3)[2] <= peaks(3)[1] + GROWTH_KIB);
    });
}
