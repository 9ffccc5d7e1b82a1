// Every node's probabilities given some findings. It knows nothing of the page.
//
// A node is {size, parents, table} or {size, parents, terms}. A table lists the node's probabilities
// for each combination of its parents' states, the last parent varying fastest. Terms are such tables
// over a few of the parents, {parents, table}, which add up to the node's logits.
// A finding is {node, state, mode}, where the mode is "see" or "do".

globalThis.Inference = class Inference {
  constructor(nodes, { mostCells = 2 ** 23, mostWork = 2 ** 22 } = {}) {
    this.nodes = nodes;
    this.sizes = nodes.map((node) => node.size);
    this.mostCells = mostCells; // in all the tables of an exact answer
    this.mostWork = mostWork; // draws times nodes and terms, in a sampled one
    this.expanded = new Map();
  }

  // {marginals, draws}. The marginals are null if the findings cannot happen, or were never drawn.
  // `draws` is null for an exact answer, and otherwise the number of independent draws it is worth.
  answer(findings) {
    const known = this.nodes.map(() => -1);
    for (const { node, state } of findings) known[node] = state;
    const set = new Set(findings.filter(({ mode }) => mode === "do").map(({ node }) => node));
    const kept = [...this.nodes.keys()].filter((node) => !set.has(node));
    const buckets = this.plan(kept, known);
    return buckets ? this.propagate(buckets, kept, known) : this.sample(set, known);
  }

  // Some of these impossible findings, which would be possible without any one of them.
  conflict(findings) {
    let needed = findings;
    for (const finding of findings) {
      const others = needed.filter((other) => other !== finding);
      if (!this.answer(others).marginals) needed = others;
    }
    return needed;
  }

  // Write a node's probabilities into `out`, given the states of all nodes.
  probabilities(node, states, out) {
    const { size, terms } = this.nodes[node];
    const startOf = ({ parents }) => {
      let row = 0;
      for (const parent of parents) row = row * this.sizes[parent] + states[parent];
      return row * size;
    };
    if (!terms) {
      const start = startOf(this.nodes[node]);
      for (let state = 0; state < size; state++) out[state] = this.nodes[node].table[start + state];
      return out;
    }
    out.fill(0, 0, size);
    for (const term of terms) {
      const start = startOf(term);
      for (let state = 0; state < size; state++) out[state] += term.table[start + state];
    }
    softmax(out, 0, size);
    return out;
  }

  // The unknown nodes in an order of elimination by least fill, each with its neighbours at that
  // time. It is null if their tables would be too large.
  plan(kept, known) {
    const neighbours = new Map();
    known.forEach((state, node) => {
      if (state < 0) neighbours.set(node, new Set());
    });
    const join = (members) => {
      for (const a of members) for (const b of members) if (a !== b) neighbours.get(a).add(b);
    };
    for (const node of kept) join(this.family(node).filter((member) => known[member] < 0));
    const costOf = (node) => {
      const others = [...neighbours.get(node)];
      let fill = 0;
      for (const a of others)
        for (const b of others) if (a < b && !neighbours.get(a).has(b)) fill++;
      return fill + Math.log(this.cellsOf([node, ...others])) / 1000;
    };
    const costs = new Map([...neighbours.keys()].map((node) => [node, costOf(node)]));
    const buckets = [];
    let cells = 0;
    while (costs.size) {
      let node = -1;
      for (const [other, cost] of costs) if (node < 0 || cost < costs.get(node)) node = other;
      const others = [...neighbours.get(node)];
      cells += this.cellsOf([node, ...others]);
      if (cells > this.mostCells) return null;
      buckets.push({ node, others, scope: [...others, node] });
      costs.delete(node);
      for (const other of others) neighbours.get(other).delete(node);
      join(others);
      const touched = new Set(others.flatMap((other) => [other, ...neighbours.get(other)]));
      for (const other of touched) costs.set(other, costOf(other));
    }
    return buckets;
  }

  // Send messages down the order of elimination, and then back.
  propagate(buckets, kept, known) {
    const places = new Map(buckets.map(({ node }, place) => [node, place]));
    const firstOf = (scope) => buckets[Math.min(...scope.map((node) => places.get(node)))];
    for (const bucket of buckets)
      bucket.values = new Float64Array(this.cellsOf(bucket.scope)).fill(1);
    for (const node of kept) {
      const factor = this.factor(node, known);
      if (factor.scope.length) this.multiply(firstOf(factor.scope), factor);
      else if (!factor.values[0]) return { marginals: null, draws: null };
    }
    for (const bucket of buckets) {
      // Each bucket keeps its node's probabilities given the others, and passes their weights on.
      const size = this.sizes[bucket.node];
      const message = new Float64Array(bucket.values.length / size);
      for (let row = 0; row < message.length; row++) {
        message[row] = normalise(bucket.values, row * size, size);
      }
      if (!normalise(message, 0, message.length)) return { marginals: null, draws: null };
      bucket.next = firstOf(bucket.others);
      if (bucket.next) this.multiply(bucket.next, { scope: bucket.others, values: message });
    }
    const marginals = this.certainties(known);
    for (const bucket of buckets.reverse()) {
      const size = this.sizes[bucket.node];
      const weights = bucket.next ? this.sumOnto(bucket.next, bucket.others) : [1];
      for (let row = 0, cell = 0; row < weights.length; row++) {
        for (let state = 0; state < size; state++, cell++) {
          bucket.values[cell] *= weights[row];
          marginals[bucket.node][state] += bucket.values[cell];
        }
      }
    }
    return { marginals, draws: null };
  }

  // A node's table over the members of its family that are unknown.
  factor(node, known) {
    const { size, terms } = this.nodes[node];
    const scope = this.family(node).filter((member) => known[member] < 0);
    if (!terms) return this.restrict(this.family(node), this.nodes[node].table, known, scope);
    const key = this.family(node)
      .map((member) => known[member])
      .join();
    if (this.expanded.get(node)?.key !== key) {
      const free = known.with(node, -1);
      const axes = this.family(node).filter((member) => free[member] < 0);
      const logits = new Float64Array(this.cellsOf(axes));
      for (const { parents, table } of terms) {
        const { values } = this.restrict([...parents, node], table, free, axes);
        for (let cell = 0; cell < logits.length; cell++) logits[cell] += values[cell];
      }
      for (let start = 0; start < logits.length; start += size) softmax(logits, start, size);
      this.expanded.set(node, { key, ...this.restrict(axes, logits, known, scope) });
    }
    return this.expanded.get(node);
  }

  // A table over `axes`, at the known states, spread over `scope`.
  restrict(axes, table, known, scope) {
    let offset = 0;
    for (const axis of axes) offset = offset * this.sizes[axis] + Math.max(known[axis], 0);
    const cells = this.cellsIn(axes, scope);
    const values = new Float64Array(cells.length);
    for (let cell = 0; cell < cells.length; cell++) values[cell] = table[offset + cells[cell]];
    return { scope, values };
  }

  // Rescaling keeps a product of many small factors from rounding to 0.
  multiply(bucket, { scope, values }) {
    const cells = this.cellsIn(scope, bucket.scope);
    const product = bucket.values;
    let total = 0;
    for (let cell = 0; cell < cells.length; cell++) {
      product[cell] *= values[cells[cell]];
      total += product[cell];
    }
    if (total < 1e-50) normalise(product, 0, product.length);
  }

  sumOnto(bucket, scope) {
    const cells = this.cellsIn(scope, bucket.scope);
    const sums = new Float64Array(this.cellsOf(scope));
    for (let cell = 0; cell < cells.length; cell++) sums[cells[cell]] += bucket.values[cell];
    return sums;
  }

  // For each cell of a table over `scope`, the cell that agrees with it in a table over `axes`.
  cellsIn(axes, scope) {
    const cells = new Int32Array(this.cellsOf(scope));
    let filled = 1;
    for (const node of scope.toReversed()) {
      const place = axes.indexOf(node);
      const stride = place < 0 ? 0 : this.cellsOf(axes.slice(place + 1));
      const end = filled * this.sizes[node];
      for (let cell = filled; cell < end; cell++) cells[cell] = cells[cell - filled] + stride;
      filled = end;
    }
    return cells;
  }

  // Likelihood weighting, from a fixed seed, so that a shared link shows the same numbers.
  sample(set, known) {
    const order = this.parentsFirst();
    const work = this.nodes.reduce((sum, node) => sum + (node.terms?.length ?? 1), 0);
    const random = seededRandom();
    const states = Int32Array.from(known);
    const chances = this.sizes.map((size) => new Float64Array(size));
    const marginals = this.sizes.map((size) => new Float64Array(size));
    let total = 0;
    let squares = 0;
    for (let draw = 0; draw < this.mostWork / work; draw++) {
      let weight = 1;
      for (const node of order) {
        if (set.has(node)) continue;
        const row = this.probabilities(node, states, chances[node]);
        if (known[node] >= 0) weight *= row[known[node]];
        else states[node] = pick(row, random());
      }
      for (const node of order) marginals[node][states[node]] += weight;
      total += weight;
      squares += weight * weight;
    }
    for (const marginal of marginals) normalise(marginal, 0, marginal.length);
    return total
      ? { marginals, draws: (total * total) / squares || 1 }
      : { marginals: null, draws: 0 };
  }

  parentsFirst() {
    const order = new Set();
    for (const start of this.nodes.keys()) {
      const path = [start];
      while (path.length) {
        const waiting = this.nodes[path.at(-1)].parents.find((parent) => !order.has(parent));
        if (waiting === undefined) order.add(path.pop());
        else path.push(waiting);
      }
    }
    return [...order];
  }

  certainties(known) {
    return known.map((state, node) =>
      Float64Array.from({ length: this.sizes[node] }, (_, at) => +(at === state)),
    );
  }

  family(node) {
    return [...this.nodes[node].parents, node];
  }

  cellsOf(scope) {
    return scope.reduce((cells, node) => cells * this.sizes[node], 1);
  }
};

// Make a run of values sum to 1, unless all are 0, and return what they summed to.
function normalise(values, start, length) {
  let total = 0;
  for (let cell = start; cell < start + length; cell++) total += values[cell];
  if (total) for (let cell = start; cell < start + length; cell++) values[cell] /= total;
  return total;
}

function softmax(values, start, length) {
  let top = -Infinity;
  for (let cell = start; cell < start + length; cell++) top = Math.max(top, values[cell]);
  for (let cell = start; cell < start + length; cell++) values[cell] = Math.exp(values[cell] - top);
  normalise(values, start, length);
}

function pick(probabilities, uniform) {
  let state = 0;
  let below = probabilities[0];
  while (below <= uniform && state < probabilities.length - 1) below += probabilities[++state];
  return state;
}

// Marsaglia's xorshift.
function seededRandom() {
  let bits = 2463534242;
  return () => {
    bits ^= bits << 13;
    bits ^= bits >>> 17;
    bits ^= bits << 5;
    return (bits >>> 0) / 2 ** 32;
  };
}
