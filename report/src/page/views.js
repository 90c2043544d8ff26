// The frame of the page, the list of steps, the search, and the views of the whole program.

function showFacts() {
  const count = (kind) => report.steps.filter((step) => step.kind === kind).length;
  const counted = (kind, one, many) => count(kind) > 0 && [count(kind), count(kind) === 1 ? one : many];
  const facts = [
    [report.backend, "backend"],
    counted("kernel", "kernel", "kernels"),
    counted("library", "library call", "library calls"),
    counted("copy", "copy", "copies"),
    counted("host", "host call", "host calls"),
    report.steps.length > 0 && [bytes(report.arena_bytes), "temporary"],
    timings.size > 0 && [duration(totalSeconds), "in all steps"],
  ];
  document.title = `${report.name} · xlift`;
  $("name").append(report.name);
  $("facts").append(
    ...facts.filter(Boolean).map(([value, label]) => html("li", {}, html("b", {}, `${value}`), ` ${label}`)),
  );
}

/** Shows the table of steps, and returns its rows. */
function showSteps() {
  const of = (number) => report.steps[number];
  const depths = [];
  report.steps.forEach((step) => depths.push(step.within ? depths[step.within[0]] + 1 : 0));
  const measure = (title, value, show) => ({
    title,
    value,
    show: (it) => (it > 0 ? show(it) : ""),
    style: "right",
    largestFirst: true,
  });
  const columns = [
    { title: "step", value: (number) => number, style: "right" },
    {
      title: "name",
      value: (number) => of(number).name,
      show: (name, number) => "\u00a0".repeat(2 * depths[number]) + name,
      style: "name",
    },
    { title: "source", value: (number) => brief(frameOf(of(number).place)) },
    timings.size > 0 && measure("time", (number) => timings.get(number)?.seconds ?? 0, duration),
    measure("moved", (number) => of(number).bytes, bytes),
    measure("FLOP", (number) => of(number).flops, amount),
  ].filter(Boolean);
  const { element, rows, sort } = table(columns, report.steps.length, (number) => ({
    class: of(number).kind,
    onclick: () => select(number),
  }));
  if (timings.size > 0) sort(columns[3]);
  $("steps").append(element);
  watchers.push(() => {
    rows.forEach((row, number) => row.classList.toggle("selected", number === selection.step));
    reveal(rows[selection.step], false);
  });
  return rows;
}

/** Dims or hides the steps that lack a word of the search. Enter goes to the next of the others. */
function connectSearch(...views) {
  const words = report.steps.map((step) => {
    const places = [step.place, ...step.ops.map((op) => op.place)].filter((place) => place != null);
    const origins = places.map((place) => `${brief(frameOf(place))} ${report.places[place].name ?? ""}`);
    return [step.name, step.kind, ...step.shapes, ...step.ops.map((op) => op.opcode), ...origins]
      .join(" ")
      .toLowerCase();
  });
  let matches = [];
  $("search").addEventListener("input", ({ target }) => {
    const wanted = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    const isMatch = words.map((text) => wanted.every((word) => text.includes(word)));
    views.forEach((view) => view.forEach((element, step) => element.classList.toggle("unmatched", !isMatch[step])));
    matches = [...isMatch.keys()].filter((step) => isMatch[step]);
    $("found").textContent = wanted.length ? `${matches.length} found` : "";
  });
  $("search").addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && matches.length) select(matches.find((step) => step > selection.step) ?? matches[0]);
  });
}

function showPasses() {
  const label = ({ pass, instructions, diff }) => [
    pass,
    html("span", { class: "hint" }, diff === "" ? "no change" : instructions.join(" → ")),
  ];
  const press = choices($("changes"), report.changes.map(label), (number) => {
    const { diff } = report.changes[number];
    const absent =
      diff === ""
        ? "This pass changed nothing."
        : "The program is too long for this page to hold the diff: use xlift dump --diff.";
    $("diff").replaceChildren(diff ? listing(diff, diffLine) : note(absent));
    $("diff").scrollTo(0, 0);
  });
  press(
    Math.max(
      0,
      report.changes.findIndex(({ pass }) => pass === "simplify"),
    ),
  );
}

function showProgram() {
  $("program").append(...report.texts.map(({ name, text }) => column(name, listing(text), "pane")));
}

function showKernels(openStep) {
  showDetail();
  connectSearch(showGraph(), showSteps());
  $("strip").hidden = temporaries.length === 0;
  showTimeline($("strip"));
  showTimeline($("timeline"));
  showBuffers(openStep);
  watchers.push(() => history.replaceState(null, "", `#step=${selection.step}`));
  const isStep = (number) => report.steps[number] != null;
  document.addEventListener("keydown", (event) => {
    const next = selection.step + { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!$("kernels").hidden && isStep(next)) (event.preventDefault(), select(next));
  });
  // It opens at the step in its address, or else at the slowest, or else at the kernel that moves the most.
  const weight = (step) => (step.kind === "kernel" ? step.bytes : -1);
  const busiest = report.steps.reduce(
    (best, step, number) => (weight(step) > weight(report.steps[best]) ? number : best),
    0,
  );
  selection.step = [Number(location.hash.match(/^#step=(\d+)$/)?.[1]), report.timings[0]?.step, busiest].find(isStep);
  choices($("overviews"), ["Graph", "Steps"], (chosen) => {
    [$("graph").hidden, $("zoom").hidden, $("steps").hidden] = [chosen !== 0, chosen !== 0, chosen !== 1];
    select(selection.step, selection.op);
  })(0);
}

function start() {
  const hasSteps = report.steps.length > 0;
  const openStep = (step) => (press(0), select(step));
  const views = [
    hasSteps && { id: "kernels", title: "Kernels", build: () => showKernels(openStep) },
    hasSteps && { id: "memory", title: "Memory" },
    report.changes.length > 0 && { id: "passes", title: "Passes", build: showPasses },
    { id: "program", title: "Program", build: showProgram },
  ].filter(Boolean);
  showFacts();
  $("steps").hidden = true;
  const press = choices(
    $("tabs"),
    views.map((view) => view.title),
    (chosen) => {
      const view = views[chosen];
      document.querySelectorAll(".view").forEach((section) => (section.hidden = section.id !== view.id));
      // A view is built when it is first shown.
      view.build?.();
      view.build = null;
      if (hasSteps) select(selection.step, selection.op, selection.buffer);
    },
  );
  press(0);
}

start();
