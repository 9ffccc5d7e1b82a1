// The page: it keeps the findings, asks `Inference`, and shows the answer. Names are only ever text.

const MOST_TABLE_ROWS = 500;
const MOST_CHANGES = 5;

const byId = (id) => document.getElementById(id);
const nodes = JSON.parse(byId("network").textContent, (key, value) =>
  key === "table"
    ? new Float64Array(Uint8Array.from(atob(value), (char) => char.charCodeAt(0)).buffer)
    : value,
);
const inference = new Inference(nodes);
const viewport = new Viewport(byId("frame"), byId("canvas"));
const cards = nodes.map((_, node) => byId(`node-${node}`));
const buttons = cards.map((card) => [...card.querySelectorAll(".state")]);
const prior = inference.answer([]);
const looks = new Map();
const earlier = [];
let findings = [];

function element(tag, text, onClick) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (onClick) made.addEventListener("click", onClick);
  return made;
}

// Only what is impossible or certain is shown as 0% or 100%.
function percent(probability) {
  if (probability === 0 || probability > 1 - 1e-12) return `${Math.round(100 * probability)}%`;
  if (probability < 0.0005) return "<0.1%";
  return probability >= 0.9995 ? ">99.9%" : `${(100 * probability).toFixed(1)}%`;
}

function points(change) {
  return Math.abs(change) < 0.0005
    ? ""
    : `${change > 0 ? "+" : "−"}${Math.abs(100 * change).toFixed(1)}`;
}

function describe({ node, state }) {
  return `${nodes[node].name}: ${nodes[node].labels[state]}`;
}

function change(next) {
  earlier.push(findings);
  show(next);
}

function undo() {
  show(earlier.pop() ?? findings.slice(0, -1));
}

function toggle(node, state) {
  const others = findings.filter((finding) => finding.node !== node);
  const isChosen = findings.some((finding) => finding.node === node && finding.state === state);
  change(isChosen ? others : [...others, { node, state, mode: byId("do").checked ? "do" : "see" }]);
}

function show(next) {
  findings = next;
  const answer = findings.length ? inference.answer(findings) : prior;
  const modes = new Set(findings.map(({ mode }) => mode));
  if (modes.size === 1) byId(findings[0].mode).checked = true;
  showBars(answer.marginals);
  showFindings();
  showChanges(answer.marginals);
  showProblem(answer);
  byId("sampled").textContent = answer.draws ? samplingNote(answer.draws) : "";
  byId("undo").disabled = !earlier.length;
  byId("clear").disabled = !findings.length;
  byId("shared").hidden = true;
  const named = findings.map(({ node, state, mode }) => [
    mode,
    nodes[node].name,
    nodes[node].states[state],
  ]);
  const link = new URL(location.href);
  link.hash = named.length ? encodeURIComponent(JSON.stringify(named)) : "";
  byId("link").value = link.href;
  // A page inside a notebook's frame has no address of its own.
  if (location.protocol !== "about:") history.replaceState(null, "", link.href);
}

function samplingNote(draws) {
  const error = (100 / Math.sqrt(draws)).toPrecision(2);
  const count = Math.round(draws).toLocaleString("en");
  const doubt = draws < 30 ? "may be far off" : `are good to about ±${error} points`;
  return `The network is too large for exact answers here. These come from sampling, worth ${count} draws, and ${doubt}.`;
}

// The state of this node whose probability has risen most.
function largestShift(marginals, node) {
  const shifts = Array.from(marginals[node], (now, state) => now - prior.marginals[node][state]);
  const shift = Math.max(...shifts);
  return { node, state: shifts.indexOf(shift), shift };
}

function showBars(marginals) {
  cards.forEach((card, node) => {
    const finding = findings.find((other) => other.node === node);
    if (card.dataset.mode !== (finding?.mode ?? "")) card.dataset.mode = finding?.mode ?? "";
    // From afar the figures cannot be read, so a tint shows where they have moved.
    const moved = marginals && !finding ? largestShift(marginals, node).shift : 0;
    const tint = `${Math.round(Math.min(100, 200 * moved))}%`;
    card.firstElementChild.style.setProperty("--moved", tint);
    buttons[node].forEach((button, state) => {
      const probability = marginals?.[node][state];
      const shift = marginals && !finding ? probability - prior.marginals[node][state] : 0;
      // Styling a bar again costs more than inference, and most bars stay as they are.
      const look = [probability?.toPrecision(11), finding?.state].join();
      if (looks.get(button) === look) return;
      looks.set(button, look);
      const [, share, difference] = button.children;
      button.setAttribute("aria-pressed", finding?.state === state);
      button.dataset.probability = probability ?? "";
      button.style.setProperty("--now", probability ?? 0);
      button.style.setProperty("--prior", prior.marginals[node][state]);
      share.textContent = marginals ? percent(probability) : "–";
      difference.textContent = points(shift);
      difference.className = shift > 0 ? "up" : "down";
    });
  });
  for (const edge of document.querySelectorAll(".edge")) {
    edge.classList.toggle("cut", cards[edge.dataset.child].dataset.mode === "do");
  }
}

function showFindings() {
  const chips = findings.map((finding, place) => {
    const other = finding.mode === "see" ? "do" : "see";
    const flip = element("button", finding.mode === "see" ? "Seen" : "Set", () => {
      change(findings.with(place, { ...finding, mode: other }));
      byId("findings").children[place].firstChild.focus();
    });
    flip.title = `Switch this one to ${other === "do" ? "doing" : "seeing"}`;
    const remove = element("button", "×", () => {
      change(findings.toSpliced(place, 1));
      byId("undo").focus();
    });
    remove.setAttribute("aria-label", `Remove ${describe(finding)}`);
    const chip = element("li", "");
    chip.dataset.mode = finding.mode;
    chip.append(flip, element("span", describe(finding)), remove);
    return chip;
  });
  byId("findings").replaceChildren(...chips);
  byId("hint").hidden = findings.length > 0;
}

function showChanges(marginals) {
  const changes = [];
  marginals?.forEach((_, node) => {
    const rise = largestShift(marginals, node);
    if (points(rise.shift) && !cards[node].dataset.mode) changes.push(rise);
  });
  const links = changes
    .sort((a, b) => b.shift - a.shift)
    .slice(0, MOST_CHANGES)
    .map(({ node, state }) => {
      const figures = `${percent(prior.marginals[node][state])} → ${percent(marginals[node][state])}`;
      return element("button", `${describe({ node, state })}, ${figures}`, () => goTo(node));
    });
  const title = links.length ? "Changed most:" : "Nothing else changes.";
  byId("changes").replaceChildren(...(marginals && findings.length ? [title, ...links] : []));
}

function showProblem({ marginals, draws }) {
  byId("problem").hidden = Boolean(marginals);
  if (marginals) return;
  let text = "This is impossible, or so rare that it never came up in sampling.";
  if (draws === null) {
    const clashing = inference.conflict(findings).map((finding) => `“${describe(finding)}”`);
    const last = clashing.pop();
    const company = clashing.length
      ? ` together with ${new Intl.ListFormat("en").format(clashing)}`
      : "";
    text = `Impossible: in this network, ${last} never happens${company}.`;
  }
  byId("why").textContent = text;
}

// The findings that the address names.
function showLink() {
  let named;
  try {
    named = JSON.parse(decodeURIComponent(location.hash.slice(1)) || "[]").map(
      ([mode, name, label]) => {
        const node = nodes.findIndex((other) => other.name === name);
        return { node, state: nodes[node]?.states.indexOf(label) ?? -1, mode };
      },
    );
  } catch {
    named = [{}];
  }
  const valid = named.filter(({ state, mode }) => state >= 0 && ["see", "do"].includes(mode));
  show([...new Map(valid.map((finding) => [finding.node, finding])).values()]);
  byId("notice").textContent =
    findings.length < named.length
      ? "Part of this link does not fit this network, and is left out."
      : "";
}

function goTo(node) {
  if (viewport.isOn) viewport.centre(cards[node]);
  else cards[node].scrollIntoView({ block: "center" });
  buttons[node][0].focus({ preventScroll: true });
  for (const card of cards) card.classList.toggle("found", card === cards[node]);
  highlight(node);
}

function highlight(node) {
  for (const edge of document.querySelectorAll(".edge")) {
    edge.classList.toggle("near", [edge.dataset.parent, edge.dataset.child].includes(String(node)));
  }
}

function find(text) {
  const plain = (name) =>
    name
      .toLowerCase()
      .replace(/[\s_]+/g, " ")
      .trim();
  const tests = [
    (name) => name === text,
    (name) => plain(name) === plain(text),
    (name) => plain(name).startsWith(plain(text)),
    (name) => plain(name).includes(plain(text)),
  ];
  const node = tests
    .map((test) => nodes.findIndex(({ name }) => test(name)))
    .find((found) => found >= 0);
  byId("notice").textContent = node === undefined ? `No node's name has “${text}” in it.` : "";
  if (node === undefined) return;
  byId("find").value = "";
  goTo(node);
}

// A node's coefficients if it has any, and otherwise the start of its table.
function openDetails(node) {
  const { name, parents, labels, size, details } = nodes[node];
  const nRows = inference.cellsOf(parents);
  const given = parents.map((parent) => nodes[parent].name);
  const rows = details?.rows ?? [];
  for (let row = 0; !details && row < Math.min(nRows, MOST_TABLE_ROWS); row++) {
    const states = [];
    parents.forEach((parent, place) => {
      states[parent] =
        Math.floor(row / inference.cellsOf(parents.slice(place + 1))) % nodes[parent].size;
    });
    const probabilities = inference.probabilities(node, states, new Float64Array(size));
    rows.push([
      ...parents.map((parent) => nodes[parent].labels[states[parent]]),
      ...Array.from(probabilities, percent),
    ]);
  }
  const line = (tag, cells) => {
    const made = element("tr", "");
    made.append(...cells.map((cell) => element(tag, cell)));
    return made;
  };
  const headings = given.length ? labels.map((label) => `${name}: ${label}`) : labels;
  const depends = given.length
    ? `It depends directly on ${new Intl.ListFormat("en").format(given)}.`
    : "It has no parents.";
  const cut =
    !details && nRows > rows.length
      ? ` These are the first ${rows.length} of ${nRows.toLocaleString("en")} rows.`
      : "";
  byId("details-name").textContent = name;
  byId("details-about").textContent =
    `${depends} ${details?.about ?? "Each row gives the probabilities of its states."}${cut}`;
  byId("details-table").replaceChildren(
    line("th", details?.header ?? [...given, ...headings]),
    ...rows.map((row) => line("td", row)),
  );
  byId("details").showModal();
}

function setView(isList) {
  document.body.classList.toggle("list", isList);
  byId("view").textContent = isList ? "Show graph" : "Show list";
  byId("frame").scrollTo(0, 0);
  if (!isList) viewport.fit();
}

cards.forEach((card, node) => {
  card.querySelector(".name").addEventListener("click", () => openDetails(node));
  card.addEventListener("pointerenter", () => highlight(node));
  card.addEventListener("pointerleave", () => highlight(-1));
  card.addEventListener("focusin", () => highlight(node));
  buttons[node].forEach((button, state) => {
    button.addEventListener("click", () => toggle(node, state));
  });
});
const actions = {
  undo,
  "take-back": () => {
    undo();
    byId("frame").focus();
  },
  clear: () => change([]),
  view: () => setView(viewport.isOn),
  "zoom-in": () => viewport.zoom(1.4),
  "zoom-out": () => viewport.zoom(1 / 1.4),
  fit: () => viewport.fit(),
  help: () => byId("about").showModal(),
  share: () => {
    byId("shared").hidden = false;
    byId("link").select();
    navigator.clipboard?.writeText(byId("link").value).then(
      () => byId("copied").removeAttribute("hidden"),
      () => byId("copied").setAttribute("hidden", ""),
    );
  },
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
for (const mode of ["see", "do"]) {
  byId(mode).addEventListener(
    "change",
    () => findings.length && change(findings.map((finding) => ({ ...finding, mode }))),
  );
}
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  if (byId("find").value.trim()) find(byId("find").value);
});
// Picking a name from the list needs no Enter.
byId("find").addEventListener("input", (event) => {
  if (!event.inputType || event.inputType === "insertReplacementText")
    byId("search").requestSubmit();
});
addEventListener("keydown", (event) => {
  if (event.target.matches("input[type=search]") || document.querySelector("dialog[open]")) return;
  if (event.key === "/") byId("find").focus();
  else if (event.key === "z" && (event.ctrlKey || event.metaKey) && earlier.length) undo();
  else return;
  event.preventDefault();
});
addEventListener("hashchange", () => {
  earlier.push(findings);
  showLink();
});
showLink();
setView(matchMedia("(max-width: 700px)").matches);
