// The selected step: why it exists, and its source, ops and code side by side.

const NEARBY_LINES = 2;
const TITLES = { kernel: "Kernel IR", clif: "Cranelift IR", asm: "Machine code", ptx: "PTX", opencl: "OpenCL C" };

/** The step and op of each source line, by its brief name. */
const uses = new Map();
report.steps.forEach((step, number) => {
  const places = step.ops.length ? step.ops.map((op, position) => [op.place, position]) : [[step.place, null]];
  for (const [place, op] of places.filter(([place]) => frameOf(place))) {
    const line = brief(frameOf(place));
    if (!uses.has(line)) uses.set(line, []);
    uses.get(line).push([number, op]);
  }
});

/** Goes to an op of a line: one with this opcode if there is any, and the nearest after the present step. */
function selectLine(line, opcode, from = selection.step) {
  const all = uses.get(line);
  const named = all.filter(([step, op]) => report.steps[step].ops[op]?.opcode === opcode);
  const candidates = named.length ? named : all;
  select(...(candidates.find(([step]) => step >= from) ?? candidates[0]));
}

/** A sentence, in which each op that is mentioned is a link. */
function sentence(text) {
  const parts = text.split(/(`[^`]*`(?: at [^\s;,]+:\d+)?)/).map((part, position) => {
    if (position % 2 === 0) return part;
    const [, opcode, line] = part.match(/^`([^`]*)`(?: at (.*))?$/s);
    const words = [html("code", {}, opcode), line && ` at ${line}`];
    return uses.has(line) ? html("a", { onclick: () => selectLine(line, opcode) }, words) : words;
  });
  return html("li", {}, parts);
}

function summary(number) {
  const [step, timing] = [report.steps[number], timings.get(number)];
  const facts = [step.bytes > 0 && `${bytes(step.bytes)} moved`, step.flops > 0 && `${amount(step.flops)} FLOP`];
  if (timing) {
    const rates = [
      [timing.gb_per_second, "GB/s"],
      [timing.gflop_per_second, "GFLOP/s"],
    ];
    facts.push(
      timing.calls !== 1 && `${timing.calls} calls`,
      ...rates.map(([rate, unit]) => rate && `${+rate.toPrecision(3)} ${unit}`),
    );
  }
  const buffer = (it, shape) => [
    html("a", { title: describeBuffer(it), onclick: () => selectBuffer(it) }, `%${it}`),
    shape && ` ${shape}`,
  ];
  const list = (buffers, shapes = []) =>
    buffers.map((it, position) => [position > 0 && ", ", buffer(it, shapes[position])]);
  const heading = html(
    "div",
    { class: "heading" },
    html("h2", {}, `Step ${number}: ${step.name}`),
    html("span", { class: "badge" }, step.kind),
    timing && html("b", {}, `${duration(timing.seconds)}, ${(100 * shareOf(number)).toFixed(1)}%`),
    html("span", { class: "hint" }, facts.filter(Boolean).join(" · ")),
  );
  const call = [
    list(step.outputs, step.shapes),
    step.outputs.length > 0 && " = ",
    `${step.name}(`,
    list(step.inputs),
    ")",
  ];
  return html(
    "div",
    { class: step.kind },
    heading,
    step.inputs.length + step.outputs.length > 0 && html("div", { class: "signature" }, call),
    selection.buffer != null && html("div", { class: "signature" }, describeBuffer(selection.buffer)),
    html("ul", {}, step.notes.map(sentence)),
  );
}

function sourceColumn(number) {
  const step = report.steps[number];
  const place = report.places[step.ops[selection.op]?.place ?? step.place];
  const frames = [step.place, ...step.ops.map((op) => op.place)].map(frameOf).filter(Boolean);
  if (frames.length === 0) return note("The program does not say where this came from.");
  const [current, ...callers] = place?.frames ?? [];
  const textOf = (file, line) => (Object.hasOwn(report.sources, file) ? report.sources[file][line] : undefined);
  const row = (file, line, indent, style) => {
    const name = brief({ file, line });
    const text = textOf(file, line)?.slice(indent) ?? html("span", { class: "comment" }, "(the file was not read)");
    const link = uses.has(name)
      ? { class: `line source link ${style}`, onclick: () => selectLine(name) }
      : { class: `line source ${style}` };
    return html("div", link, html("span", { class: "gutter" }, `${line}`), text);
  };
  const rows = [];
  for (const file of new Set(frames.map((frame) => frame.file))) {
    const used = new Set(frames.filter((frame) => frame.file === file).map((frame) => frame.line));
    const near = [...used].flatMap((line) =>
      Array.from({ length: 2 * NEARBY_LINES + 1 }, (_, at) => line + at - NEARBY_LINES),
    );
    const lines = [...new Set(near)]
      .filter((line) => used.has(line) || textOf(file, line) != null)
      .sort((a, b) => a - b);
    const indent = Math.min(
      ...lines.map((line) => textOf(file, line)?.search(/\S/) ?? -1).filter((spaces) => spaces >= 0),
    );
    rows.push(html("div", { class: "line file", title: file }, file.split(/[/\\]/).pop()));
    lines.forEach((line, position) => {
      if (position > 0 && lines[position - 1] < line - 1)
        rows.push(html("div", { class: "line" }, html("span", { class: "gutter" }, "⋮")));
      rows.push(
        row(
          file,
          line,
          indent,
          current?.file === file && current.line === line ? "selected" : used.has(line) ? "used" : "",
        ),
      );
    });
  }
  if (place?.name)
    rows.push(html("div", { class: "line file" }, "Named"), html("div", { class: "line source" }, place.name));
  if (callers.length) rows.push(html("div", { class: "line file" }, "Called from"));
  for (const frame of callers) {
    rows.push(
      html(
        "div",
        { class: "line source", title: frame.file },
        html("span", { class: "comment" }, `${brief(frame)}  `),
        textOf(frame.file, frame.line)?.trim(),
      ),
    );
  }
  return html("div", { class: "text wrapped" }, rows);
}

function hloColumn(number) {
  const step = report.steps[number];
  let isInEntry = false;
  const show = (line) => {
    isInEntry ||= line.startsWith("ENTRY");
    const position = isInEntry ? line.match(/^ +(?:ROOT )?[\w-]+\.(\d+) = /)?.[1] : null;
    if (position == null) return plainLine(line);
    const style = `line link ${+position === selection.op ? "selected" : ""}`;
    return html("div", { class: style, onclick: () => select(number, +position) }, coloured(line));
  };
  return step.hlo ? listing(step.hlo, show) : note(`A ${step.kind} step has no ops of its own.`);
}

function fusionColumn(number) {
  const step = report.steps[number];
  const drawn = drawFusion(number);
  return (
    drawn?.picture ??
    note(step.ops.length ? "It has too many ops to draw." : `A ${step.kind} step has no ops of its own.`)
  );
}

function codeColumn(stage, number) {
  const step = report.steps[number];
  const own = stage.sections.filter((section) => section.steps.includes(number));
  const show = stage.name === "asm" ? machineCode : listing;
  const titled = (section) => [
    html("div", { class: "text" }, html("div", { class: "line file" }, section.name)),
    show(section.text),
  ];
  if (own.length) return own.length > 1 || own[0].name !== step.name ? own.map(titled) : show(own[0].text);
  if (step.kind === "library") return note("A routine of the backend's library does this: no code is generated.");
  const shared = stage.sections.filter((section) => section.steps.length === 0);
  if (shared.length === 0) return note(`No code is generated for this ${step.kind} step at this stage.`);
  const why = step.kind === "kernel" ? "This kernel is so small that it is part" : "This step is part";
  return [note(`${why} of the code that calls the kernels:`), shared.map(titled)];
}

/** Shrinks a picture towards a width, for as long as its text can be read. */
function fitWidth(picture, room) {
  const { width, height } = picture.viewBox.baseVal;
  const scale = Math.min(0.9, Math.max(0.65, room / width));
  fill(picture, { width: width * scale, height: height * scale }, []);
}

function showDetail() {
  const stages = [
    { title: "Source", show: sourceColumn, isShown: true },
    { title: "Fusion", show: fusionColumn, isShown: true },
    { title: "HLO", show: hloColumn, isShown: false },
    ...report.listings.map((stage) => ({
      title: TITLES[stage.name] ?? stage.name,
      show: (number) => codeColumn(stage, number),
      isShown: stage.name !== "clif",
    })),
  ];
  let last = null;
  const update = () => {
    const columns = $("columns");
    // Within one step, each column stays where it was scrolled to.
    const panes = last === selection.step ? [...columns.children] : [];
    const scrolls = new Map(panes.map((it) => [it.dataset.title, [it.lastChild.scrollLeft, it.lastChild.scrollTop]]));
    const shown = stages.filter((stage) => stage.isShown);
    const across = shown.length <= 3 ? shown.length : Math.ceil(shown.length / 2);
    last = selection.step;
    $("summary").replaceChildren(summary(selection.step));
    columns.style.setProperty("--across", across);
    columns.replaceChildren(...shown.map((stage) => column(stage.title, stage.show(selection.step))));
    if (shown.length % across) columns.lastChild.style.gridColumn = "span 2";
    for (const { dataset, lastChild: pane } of columns.children) {
      const picture = pane.querySelector("svg");
      if (picture) fitWidth(picture, pane.clientWidth - 12);
      const start = [
        picture ? (pane.scrollWidth - pane.clientWidth) / 2 : 0,
        pane.querySelector(".start")?.offsetTop - 34 || 0,
      ];
      pane.scrollTo(...(scrolls.get(dataset.title) ?? start));
      reveal(pane.querySelector(".line.selected"), false);
      reveal(pane.querySelector(".box.selected"));
    }
  };
  for (const stage of stages) {
    const toggle = () => (button.setAttribute("aria-pressed", (stage.isShown = !stage.isShown)), update());
    const button = $("stages").appendChild(
      html("button", { "aria-pressed": stage.isShown, onclick: toggle }, stage.title),
    );
  }
  watchers.push(update);
}
