//! Graphs: capturing them from streams, and launching them.

use std::collections::BTreeMap;

use super::queue::DEFAULT_STREAM;
use super::work::Work;
use super::{Driver, Error, Handle, Locked, Out, Status, give};

#[derive(Clone)]
pub struct Node {
    pub work: Work,
    dependencies: Vec<Handle>,
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: BTreeMap<Handle, Node>,
    /// The stream that began to capture it, until that ends.
    origin: Option<Handle>,
    invalidated: bool,
}

/// The graph that a stream's work goes to, and the nodes that its next work follows.
#[derive(Clone)]
pub struct Capture {
    graph: Handle,
    frontier: Vec<Handle>,
}

impl Graph {
    /// The work of all nodes, in a random order that respects their dependencies.
    fn schedule(&self, rng: &mut fastrand::Rng) -> Vec<Work> {
        let mut unmet: BTreeMap<Handle, usize> = BTreeMap::new();
        let mut followers: BTreeMap<Handle, Vec<Handle>> = BTreeMap::new();
        for (&handle, node) in &self.nodes {
            unmet.insert(handle, node.dependencies.len());
            node.dependencies.iter().for_each(|&earlier| followers.entry(earlier).or_default().push(handle));
        }
        let mut ready: Vec<Handle> = unmet.extract_if(.., |_, count| *count == 0).map(|(handle, _)| handle).collect();
        let mut schedule = Vec::new();
        while !ready.is_empty() {
            let next = ready.swap_remove(rng.usize(..ready.len()));
            schedule.push(self.nodes[&next].work.clone());
            for follower in followers.remove(&next).unwrap_or_default() {
                if *unmet.entry(follower).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.push(follower);
                }
            }
        }
        schedule
    }
}

impl Driver {
    fn graph(&mut self, handle: Handle) -> Result<&mut Graph, Error> {
        self.find("graph", |driver| &mut driver.graphs, handle)
    }

    pub(super) fn instance(&mut self, handle: Handle) -> Result<&mut Graph, Error> {
        self.find("executable graph", |driver| &mut driver.instances, handle)
    }

    pub(super) fn add_node(&mut self, graph: Handle, dependencies: Vec<Handle>, work: Work) -> Result<Handle, Error> {
        let handle = self.new_handle();
        let graph = self.graph(graph)?;
        if graph.invalidated {
            return Err(Error::STREAM_CAPTURE_INVALIDATED);
        }
        if !dependencies.iter().all(|earlier| graph.nodes.contains_key(earlier)) {
            return Err(Error::INVALID_VALUE);
        }
        graph.nodes.insert(handle, Node { work, dependencies });
        Ok(handle)
    }

    pub(super) fn capture(&mut self, stream: Handle, work: Work) -> Status {
        let Capture { graph, frontier } = self.stream(stream)?.capture.clone().ok_or(Error::ILLEGAL_STATE)?;
        self.stream(stream)?.capture = Some(Capture { graph, frontier: vec![self.add_node(graph, frontier, work)?] });
        Ok(())
    }

    /// Makes a stream follow an event that was recorded in a capture.
    pub(super) fn join_capture(&mut self, stream: Handle, event: Capture) -> Status {
        if self.graphs.get(&event.graph).is_none_or(|graph| graph.origin.is_none()) {
            return Err(Error::CAPTURED_EVENT);
        }
        let capture = self.stream(stream)?.capture.get_or_insert(Capture { graph: event.graph, frontier: Vec::new() });
        if capture.graph != event.graph {
            return Err(self.invalidate_capture(stream, Error::STREAM_CAPTURE_MERGE));
        }
        capture.frontier.extend(event.frontier);
        Ok(())
    }

    pub(super) fn invalidate_capture(&mut self, stream: Handle, error: Error) -> Error {
        let capture = self.streams.get(&stream).and_then(|stream| stream.capture.as_ref());
        if let Some(graph) = capture.and_then(|capture| self.graphs.get_mut(&capture.graph)) {
            graph.invalidated = true;
        }
        self.report(error, format!("a call on the stream {stream:#x} that its capture does not allow"))
    }

    pub(super) fn refuse_capture(&mut self, stream: Handle) -> Status {
        match self.stream(stream)?.capture {
            Some(_) => Err(self.invalidate_capture(stream, Error::STREAM_CAPTURE_UNSUPPORTED)),
            None => Ok(()),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, _mode: u32) -> Status {
    let mut driver = Locked::in_context()?;
    if stream <= DEFAULT_STREAM {
        return Err(Error::STREAM_CAPTURE_UNSUPPORTED);
    }
    if driver.stream(stream)?.capture.is_some() {
        return Err(Error::ILLEGAL_STATE);
    }
    let graph = driver.create(|driver| &mut driver.graphs, Graph { origin: Some(stream), ..Graph::default() });
    driver.stream(stream)?.capture = Some(Capture { graph, frontier: Vec::new() });
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, out: Out<u32>) -> Status {
    let mut driver = Locked::in_context()?;
    match driver.stream(stream)?.capture {
        Some(Capture { graph, .. }) => give(out, 1 + u32::from(driver.graph(graph)?.invalidated)),
        None => give(out, 0),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, out: Out<Handle>) -> Status {
    let mut driver = Locked::in_context()?;
    let Capture { graph: handle, frontier } = driver.stream(stream)?.capture.clone().ok_or(Error::ILLEGAL_STATE)?;
    let graph = driver.graph(handle)?;
    graph.origin.take_if(|origin| *origin == stream).ok_or(Error::STREAM_CAPTURE_UNMATCHED)?;
    let followed = graph.nodes.values().flat_map(|node| &node.dependencies).chain(&frontier);
    let outcome = match followed.collect::<std::collections::BTreeSet<_>>().len() {
        _ if graph.invalidated => Err(Error::STREAM_CAPTURE_INVALIDATED),
        joined if joined < graph.nodes.len() => Err(Error::STREAM_CAPTURE_UNJOINED),
        _ => Ok(()),
    };
    driver.streams.values_mut().for_each(|stream| _ = stream.capture.take_if(|capture| capture.graph == handle));
    if outcome.is_err() {
        driver.graphs.remove(&handle);
    }
    give(out, outcome.map_or(0, |()| handle)).and(outcome)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphCreate(out: Out<Handle>, _flags: u32) -> Status {
    give(out, Locked::initialised()?.create(|driver| &mut driver.graphs, Graph::default()))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    Locked::initialised()?.destroy("graph", |driver| &mut driver.graphs, graph).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, _flags: u64) -> Status {
    let mut driver = Locked::in_context()?;
    let instance = driver.graph(graph)?.clone();
    give(out, driver.create(|driver| &mut driver.instances, instance))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(instance: Handle) -> Status {
    Locked::initialised()?.destroy("executable graph", |driver| &mut driver.instances, instance).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphUpload(instance: Handle, stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    driver.instance(instance)?;
    driver.refuse_capture(stream)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(instance: Handle, stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    let mut rng = driver.rng.fork();
    let schedule = driver.instance(instance)?.schedule(&mut rng);
    schedule.into_iter().try_for_each(|work| driver.enqueue(stream, work).map(drop))
}
