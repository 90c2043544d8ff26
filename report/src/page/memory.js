// The arena over time: each buffer is a block, as wide as its life and as high as its size, at its offset.

/** The least that a buffer takes of the arena. */
const ALIGNMENT = 64;
const temporaries = [...report.buffers.keys()].filter(
  (it) => report.buffers[it].offset != null && report.buffers[it].live,
);

/** The bytes that are in use at each step. */
function liveBytes() {
  const changes = new Array(report.steps.length + 1).fill(0);
  for (const { live, bytes } of temporaries.map((number) => report.buffers[number])) {
    changes[live[0]] += bytes;
    changes[live[1] + 1] -= bytes;
  }
  let sum = 0;
  return changes.slice(0, -1).map((change) => (sum += change));
}

function drawTimeline(width, height) {
  const [left, top, bottom] = [74, 8, height - 18];
  const stride = (width - left - 12) / report.steps.length;
  const x = (step) => left + step * stride;
  const y = (offset) => bottom - (offset / report.arena_bytes) * (bottom - top);
  const stepAt = (event) => {
    const step = Math.floor((event.clientX - picture.getBoundingClientRect().left - left) / stride);
    return Math.min(report.steps.length - 1, Math.max(0, step));
  };

  const levels = (height > 200 ? [0, 0.25, 0.5, 0.75, 1] : [0, 1]).map((part) => {
    const level = y(part * report.arena_bytes);
    const label = { class: "axis", x: left - 6, y: level + 4, "text-anchor": "end" };
    return [
      svg("path", { class: "grid", d: `M${left},${level}H${width - 12}` }),
      svg("text", label, bytes(part * report.arena_bytes)),
    ];
  });
  const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((count) => count * stride > 44) ?? Math.ceil(60 / stride);
  const ticks = [...report.steps.keys()]
    .filter((step) => step % every === 0)
    .map((step) => svg("text", { class: "axis", x: x(step + 0.5), y: height - 4, "text-anchor": "middle" }, `${step}`));
  const blocks = new Map();
  for (const number of temporaries) {
    const { live, offset, bytes } = report.buffers[number];
    const size = {
      width: (live[1] + 1 - live[0]) * stride,
      height: Math.max(1.5, y(offset) - y(offset + Math.max(bytes, ALIGNMENT))),
    };
    const attributes = { class: "block", x: x(live[0]), y: y(offset) - size.height, ...size };
    const title = svg("title", {}, `${describeBuffer(number)}, live in steps ${live[0]} to ${live[1]}`);
    blocks.set(number, svg("rect", { ...attributes, onclick: (event) => select(stepAt(event), null, number) }, title));
  }
  const live = svg("path", {
    class: "live",
    d: `M${left},${bottom}${liveBytes()
      .map((sum, step) => `V${y(sum)}H${x(step + 1)}`)
      .join("")}`,
  });
  const cursor = svg("rect", { class: "cursor", y: top, width: Math.max(2, stride), height: bottom - top });
  const picture = svg(
    "svg",
    { width, height, onclick: (event) => select(stepAt(event)) },
    levels,
    ticks,
    [...blocks.values()],
    live,
    cursor,
  );

  const mark = () => {
    const step = report.steps[selection.step];
    const used = new Set(selection.buffer != null ? [selection.buffer] : [...step.inputs, ...step.outputs]);
    blocks.forEach((block, number) => block.classList.toggle("selected", used.has(number)));
    cursor.setAttribute("x", x(selection.step));
  };
  return { picture, mark };
}

function showTimeline(pane) {
  const [step, peak] = report.peak;
  const link = html("a", { onclick: () => select(step) }, `${bytes(peak)} at step ${step}`);
  const legend = html(
    "span",
    {},
    "Each block is a buffer. The line is the sum of those that are live: its peak is ",
    link,
  );
  pane.append(html("div", { class: "caption" }, "Temporary memory by step", peak > 0 && legend));
  if (peak === 0) return pane.append(html("p", { class: "empty" }, "The program needs no temporary buffer."));
  const chart = pane.appendChild(html("div", { class: "chart" }));
  let timeline = null;
  new ResizeObserver(() => {
    if (chart.clientWidth === 0) return;
    timeline = drawTimeline(chart.clientWidth, chart.clientHeight);
    chart.replaceChildren(timeline.picture);
    timeline.mark();
  }).observe(chart);
  watchers.push(() => timeline?.mark());
}

function showBuffers(openStep) {
  const writers = [];
  report.steps.forEach((step, number) => step.outputs.forEach((buffer) => (writers[buffer] ??= number)));
  const writer = (step) =>
    step < 0
      ? ""
      : html(
          "a",
          { onclick: () => openStep(step) },
          `${step} ${report.steps[step].name} ${brief(frameOf(report.steps[step].place))}`,
        );
  const of = (number) => report.buffers[number];
  const span = (_, number) => (of(number).offset != null && of(number).live ? of(number).live.join(" to ") : "");
  const columns = [
    { title: "buffer", value: (number) => number, show: (number) => `%${number}` },
    { title: "shape", value: (number) => of(number).shape },
    { title: "size", value: (number) => of(number).bytes, show: bytes, style: "right", largestFirst: true },
    { title: "home", value: (number) => of(number).home },
    { title: "live in steps", value: (number) => of(number).live?.[0] ?? -1, show: span },
    { title: "first written by", value: (number) => writers[number] ?? -1, show: writer },
  ];
  const { element, rows, sort } = table(columns, report.buffers.length, (number) => ({
    onclick: () => selectBuffer(number),
  }));
  sort(columns[2]);
  $("buffers").append(element);
  watchers.push(() => {
    rows.forEach((row, number) => row.classList.toggle("selected", number === selection.buffer));
    reveal(rows[selection.buffer], false);
  });
}
