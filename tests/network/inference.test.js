// The page's inference, against a sum over every joint state. Run it with `node --test FILE`.

const assert = require("node:assert/strict");
const { test } = require("node:test");
require("../../skbnswarm/_plot/templates/inference.js");

let seed = 1;
function random() {
  seed = (seed * 16807) % 2147483647;
  return seed / 2147483647;
}

// Odd nodes are regressions, and the tables of the others have zeros.
function randomNetwork(nNodes) {
  const sizes = Array.from({ length: nNodes }, () => 1 + Math.floor(3.3 * random()));
  const rowsOf = (parents) => parents.reduce((rows, parent) => rows * sizes[parent], 1);
  return sizes.map((size, node) => {
    const parents = [...sizes.keys()].filter((other) => other > node && random() < 0.5).reverse();
    if (node % 2) {
      const groups = [[], ...parents.map((parent) => [parent]), parents.slice(0, 2)];
      const logits = (group) => Array.from({ length: rowsOf(group) * size }, () => 2 * random());
      return {
        size,
        parents,
        terms: groups.map((group) => ({ parents: group, table: logits(group) })),
      };
    }
    const rows = Array.from({ length: rowsOf(parents) }, () => {
      const row = Array.from({ length: size }, (_, state) =>
        state && random() < 0.3 ? 0 : random(),
      );
      return row.map((weight) => weight / sum(row));
    });
    return { size, parents, table: rows.flat() };
  });
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function bruteForce(nodes, findings) {
  let joints = [[]];
  for (const { size } of nodes) {
    joints = joints.flatMap((states) =>
      Array.from({ length: size }, (_, state) => [...states, state]),
    );
  }
  const marginals = nodes.map(({ size }) => new Array(size).fill(0));
  for (const states of joints) {
    if (findings.some(({ node, state }) => states[node] !== state)) continue;
    let weight = 1;
    nodes.forEach((node, place) => {
      if (findings.some((finding) => finding.node === place && finding.mode === "do")) return;
      const cell = ({ parents, table }, state) =>
        table[
          parents.reduce((row, parent) => row * nodes[parent].size + states[parent], 0) *
            node.size +
            state
        ];
      const row = marginals[place].map((_, state) =>
        node.terms ? Math.exp(sum(node.terms.map((term) => cell(term, state)))) : cell(node, state),
      );
      weight *= row[states[place]] / sum(row);
    });
    for (const [place, state] of states.entries()) marginals[place][state] += weight;
  }
  const total = sum(marginals[0]);
  return total ? marginals.map((marginal) => marginal.map((weight) => weight / total)) : null;
}

function randomFindings(nodes) {
  return nodes
    .map(({ size }, node) => ({
      node,
      state: Math.floor(size * random()),
      mode: random() < 0.3 ? "do" : "see",
    }))
    .filter(() => random() < 0.35);
}

function largestError(found, expected) {
  return Math.max(
    ...expected.flatMap((row, node) => row.map((p, state) => Math.abs(p - found[node][state]))),
  );
}

test("exact answers, and the findings that clash", () => {
  let nImpossible = 0;
  for (let trial = 0; trial < 60; trial++) {
    const nodes = randomNetwork(7);
    const inference = new Inference(nodes);
    for (let question = 0; question < 5; question++) {
      const findings = randomFindings(nodes);
      const expected = bruteForce(nodes, findings);
      const { marginals, draws } = inference.answer(findings);
      assert.equal(draws, null);
      if (expected) {
        assert.ok(largestError(marginals, expected) < 1e-12);
        continue;
      }
      nImpossible++;
      assert.equal(marginals, null);
      const clash = inference.conflict(findings);
      assert.equal(bruteForce(nodes, clash), null);
      for (const place of clash.keys()) assert.ok(bruteForce(nodes, clash.toSpliced(place, 1)));
    }
  }
  assert.ok(nImpossible > 5);
});

test("sampled answers keep within their stated error", () => {
  for (let trial = 0; trial < 20; trial++) {
    const nodes = randomNetwork(7);
    const findings = randomFindings(nodes).slice(0, 3);
    const expected = bruteForce(nodes, findings);
    const { marginals, draws } = new Inference(nodes, { mostCells: 0, mostWork: 2e5 }).answer(
      findings,
    );
    if (expected) assert.ok(largestError(marginals, expected) < 2 / Math.sqrt(draws));
    else assert.deepEqual([marginals, draws], [null, 0]);
  }
});

test("much unlikely evidence does not round to impossible", () => {
  const child = { size: 2, parents: [0], table: [1e-3, 1 - 1e-3, 1.001e-3, 1 - 1.001e-3] };
  const nodes = [{ size: 2, parents: [], table: [0.5, 0.5] }, ...new Array(500).fill(child)];
  const findings = nodes.map((_, node) => ({ node, state: 0, mode: "see" })).slice(1);
  const { marginals } = new Inference(nodes).answer(findings);
  assert.ok(Math.abs(marginals[0][0] - 1 / (1 + 1.001 ** 500)) < 1e-9);
});
