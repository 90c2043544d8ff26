// Graphs, which come laid out: that of the steps, and that of the ops in one step.

const MARGIN = 14;

/** The path of an edge. Its ends lean towards where it goes, so that edges do not all meet in one point. */
function edgePath(from, to, route) {
  const middle = (box) => box.at[0] + box.size[0] / 2;
  const lean = (box, x) => middle(box) + (box.size[0] / 2 - 8) * Math.tanh((x - middle(box)) / box.size[0]);
  const start = [lean(from, route[0]?.[0] ?? middle(to)), from.at[1] + from.size[1]];
  const end = [lean(to, route.at(-1)?.[0] ?? middle(from)), to.at[1] - 1];
  let [path, last] = [`M${start}`, start];
  for (const point of [...route, end]) {
    const y = (last[1] + point[1]) / 2;
    path += `C${last[0]},${y} ${point[0]},${y} ${point}`;
    last = point;
  }
  return { path, start, end };
}

/** Draws boxes and edges. `visit` is given each box with its element, its lines of text and its edges. */
function draw(drawing, click, visit) {
  const touching = drawing.boxes.map(() => []);
  const edges = drawing.links.map(({ from, to, route }) => {
    const { path, start, end } = edgePath(drawing.boxes[from], drawing.boxes[to], route ?? []);
    const edge = svg("path", { class: route ? "edge" : "edge long", d: path });
    touching[from].push(edge);
    touching[to].push(edge);
    // An edge that is too long to route shows when an end is selected. Until then, dots mark its ends.
    return route ? edge : [edge, [start, end].map(([cx, cy]) => svg("circle", { class: "stub", cx, cy, r: 3.5 }))];
  });
  const boxes = drawing.boxes.map((box, position) => {
    const lines = box.lines.map(([text, op], row) => {
      const style = ["title", "subtitle"][row] ?? (op == null ? "subtitle" : "member");
      return svg("text", { class: style, x: 9, y: 17 + 15 * row, onclick: () => click(box, op) }, text);
    });
    const inner = box.inner.map(([title, at, part]) =>
      svg(
        "g",
        { transform: `translate(${at})` },
        svg("text", { y: -5, class: "axis" }, title),
        draw(part, click, visit),
      ),
    );
    const frame = svg("rect", { class: "frame", width: box.size[0], height: box.size[1] });
    const attributes = { class: `box ${box.kind}`, transform: `translate(${box.at})`, onclick: () => click(box, null) };
    const element = svg("g", attributes, frame, lines, inner);
    visit({ box, element, lines, edges: touching[position] });
    return element;
  });
  return [edges, boxes];
}

function canvas(drawing, content) {
  const [width, height] = drawing.size.map((length) => length + 2 * MARGIN);
  const picture = svg("svg", { class: "drawing", viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}` }, content);
  const zoom = (scale) => fill(picture, { width: width * scale, height: height * scale }, []);
  zoom(1);
  return { picture, zoom, width, height };
}

/** The graph of a step's ops, unless it has none or too many. */
function drawFusion(step) {
  if (!fusions[step]) return null;
  const mark = ({ box, element, edges }) =>
    [element, ...edges].forEach((it) => box.number === selection.op && it.classList.add("selected"));
  return canvas(
    fusions[step],
    draw(fusions[step], (box) => select(step, box.number), mark),
  );
}

/** Shows the graph of the steps, and returns the element of each. */
function showGraph() {
  const [pane, steps, buffers] = [$("graph"), [], new Map()];
  const visit = (figure) => {
    const { box, element } = figure;
    if (box.kind === "buffer") {
      element.append(svg("title", {}, describeBuffer(box.number)));
      return buffers.set(box.number, [...(buffers.get(box.number) ?? []), figure]);
    }
    steps[box.number] = figure;
    element.dataset.step = box.number;
    const heat = shareOf(box.number) * (box.size[0] - 8);
    if (heat > 0)
      element.append(svg("rect", { class: "heat", x: 4, y: box.size[1] - 5, width: Math.max(1, heat), height: 3 }));
  };
  const click = (box, op) => (box.kind === "buffer" ? selectBuffer(box.number) : select(box.number, op));
  const shape = { id: "arrow", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const arrow = svg("marker", { ...shape, markerUnits: "userSpaceOnUse" }, svg("path", { d: "M0,0L6,3L0,6z" }));
  document.body.append(svg("svg", { width: 0, height: 0 }, arrow));
  const { picture, zoom, width, height } = canvas(graph, draw(graph, click, visit));
  pane.append(picture);

  let scale = 1;
  /** Zooms about a point of the pane. */
  const rescale = (wanted, x = pane.clientWidth / 2, y = pane.clientHeight / 2) => {
    const [next, left, top] = [Math.min(2, Math.max(0.02, wanted)), pane.scrollLeft, pane.scrollTop];
    zoom(next);
    pane.scrollTo(((left + x) * next) / scale - x, ((top + y) * next) / scale - y);
    scale = next;
  };
  const fitting = () => Math.min(1, (pane.clientWidth - 2) / width, (pane.clientHeight - 2) / height);
  const zooms = [
    ["−", () => scale / 1.3],
    ["+", () => scale * 1.3],
    ["Fit", fitting],
  ];
  $("zoom").append(...zooms.map(([label, next]) => html("button", { onclick: () => rescale(next()) }, label)));
  rescale(Math.max(0.75, fitting()), 0, 0);
  pane.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = pane.getBoundingClientRect();
    rescale(scale * Math.exp(-event.deltaY / 300), event.clientX - left, event.clientY - top);
  });
  pane.addEventListener("pointermove", (event) => {
    if (event.buttons === 1 && event.target !== pane) pane.scrollBy(-event.movementX, -event.movementY);
  });

  let marked = [];
  watchers.push(() => {
    marked.forEach((element) => element.classList.remove("selected"));
    const step = steps[selection.step];
    const figures = [step, ...(buffers.get(selection.buffer) ?? [])].filter(Boolean);
    const member = step?.lines.filter((_, row) => selection.op != null && step.box.lines[row][1] === selection.op);
    marked = [...figures.flatMap((figure) => [figure.element, ...figure.edges]), ...(member ?? [])];
    marked.forEach((element) => element.classList.add("selected"));
    if (selection.buffer == null) reveal(step?.element);
  });
  return steps.map((figure) => figure.element);
}
