// The sums behind the picture. Nothing here touches the page.

/** @typedef {{name: string, unit: string, seconds: number, values: number[]}} SampleType */

/**
 * @typedef {object} Data The struct Graph of flame.go.
 * @property {boolean} diff
 * @property {number[]} unit_shares
 * @property {SampleType[]} types
 * @property {number} selected
 * @property {string[]} names
 * @property {string[]} kinds
 * @property {string[]} threads
 * @property {number[]} node_name
 * @property {number[]} node_up
 * @property {number[]} inlined
 * @property {number[]} sample_node
 * @property {number[]} sample_thread
 */

/** @typedef {{self: Float64Array, total: Float64Array}} Sums One sample type, by node. */

/**
 * @typedef {object} Box A frame of the picture. Its children are made when they are first needed.
 * @property {number} name An index in the names, or ROOT.
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} start The weight to its left.
 * @property {number} value
 * @property {number} other Its weight in the other profile of a differential graph.
 * @property {number} inlined The part of its weight that is inlined.
 * @property {number[]} nodes Its node. Inverted, pairs: a node, and a leaf that was reached through it.
 * @property {Box[]} [children]
 */

const ROOT = -1;
const ALL_THREADS = -1;

/** The calling-context tree. Its nodes are in preorder, so a subtree is a range. */
class Tree {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.size = data.node_name.length;
    this.parent = Int32Array.from(data.node_up).map((up, node) => node - up);
    /** The first node after each subtree. */
    this.end = this.parent.map((_, node) => node + 1);
    for (let node = this.size - 1; node > 0; node--) {
      this.end[this.parent[node]] = Math.max(this.end[this.parent[node]], this.end[node]);
    }
    this.inlined = new Uint8Array(this.size);
    for (const node of data.inlined) this.inlined[node] = 1;
  }

  /** @param {number} type @param {number} thread @returns {Sums} */
  sum(type, thread) {
    const { sample_node: nodes, sample_thread: threads, types } = this.data;
    const self = new Float64Array(this.size);
    types[type].values.forEach((value, i) => {
      if (thread === ALL_THREADS || threads[i] === thread) self[nodes[i]] += value;
    });
    const total = self.slice();
    for (let node = this.size - 1; node > 0; node--) total[this.parent[node]] += total[node];
    return { self, total };
  }
}

/** The tree for one sample type, thread and direction. */
class View {
  /** @param {Tree} tree @param {number} type @param {number} thread @param {boolean} inverted */
  constructor(tree, type, thread, inverted) {
    this.tree = tree;
    this.type = type;
    this.inverted = inverted;
    this.sums = tree.sum(type, thread);
    this.others = tree.data.diff ? tree.sum(1 - type, thread) : this.sums;
    /** @type {Box} */
    this.root = {
      name: ROOT, parent: null, depth: 0, start: 0, inlined: 0, nodes: [0],
      value: this.sums.total[0], other: this.others.total[0],
    };
  }

  /** Callees by name or, inverted, callers by weight. @param {Box} box @returns {Box[]} */
  children(box) {
    if (!box.children) {
      box.children = (this.inverted ? this.callers(box) : this.callees(box)).filter((child) => child.value > 0);
      let start = box.start;
      for (const child of box.children) {
        child.start = start;
        start += child.value;
      }
    }
    return box.children;
  }

  /** @param {Box} parent @param {number} node @returns {Box} */
  emptyBox(parent, node) {
    const name = this.tree.data.node_name[node];
    return { name, parent, depth: parent.depth + 1, start: 0, value: 0, other: 0, inlined: 0, nodes: [] };
  }

  /** @param {Box} box @param {number} node @param {number} value @param {number} other */
  add(box, node, value, other) {
    box.nodes.push(node);
    box.value += value;
    box.other += other;
    box.inlined += value * this.tree.inlined[node];
  }

  /** @param {Box} box @returns {Box[]} */
  callees(box) {
    const { end } = this.tree;
    const boxes = [];
    for (let node = box.nodes[0] + 1; node < end[box.nodes[0]]; node = end[node]) {
      const callee = this.emptyBox(box, node);
      this.add(callee, node, this.sums.total[node], this.others.total[node]);
      boxes.push(callee);
    }
    return boxes;
  }

  /** @param {Box} box @returns {Box[]} */
  callers(box) {
    /** @type {Map<number, Box>} */
    const byName = new Map();
    /** @param {number} node @param {number} leaf */
    const reach = (node, leaf) => {
      const name = this.tree.data.node_name[node];
      let caller = byName.get(name);
      if (!caller) byName.set(name, caller = this.emptyBox(box, node));
      this.add(caller, node, this.sums.self[leaf], this.others.self[leaf]);
      caller.nodes.push(leaf);
    };
    if (box === this.root) {
      for (let node = 1; node < this.tree.size; node++) {
        if (this.sums.self[node] > 0 || this.others.self[node] > 0) reach(node, node);
      }
    } else {
      for (let i = 0; i < box.nodes.length; i += 2) {
        const parent = this.tree.parent[box.nodes[i]];
        if (parent > 0) reach(parent, box.nodes[i + 1]);
      }
    }
    return [...byName.values()].sort((a, b) => b.value - a.value);
  }

  /** The box at the end of a path of names, or the last one that exists. @param {number[]} names */
  follow(names) {
    let box = this.root;
    for (const name of names) {
      const child = this.children(box).find((c) => c.name === name);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** A box's weights in the two profiles of a differential graph, as shares of the first one's total. @param {Box} box */
  shares(box) {
    const units = this.tree.data.unit_shares;
    const shown = box.value * units[this.type], other = box.other * units[1 - this.type];
    return this.type === 1 ? { before: other, after: shown } : { before: shown, after: other };
  }

  /**
   * The weight of the stacks that hold a matching name, each counted once.
   * @param {Uint8Array} matching By name.
   * @returns {{weight: number, nodes: number[]}} The nodes are the outermost matches, heaviest first.
   */
  search(matching) {
    const { total } = this.sums;
    const nodes = [];
    let weight = 0;
    for (let node = 1; node < this.tree.size;) {
      if (!matching[this.tree.data.node_name[node]]) {
        node++;
        continue;
      }
      if (total[node] > 0) nodes.push(node);
      weight += total[node];
      node = this.tree.end[node];
    }
    return { weight, nodes: nodes.sort((a, b) => total[b] - total[a]) };
  }

  /** The names from the root to a node. @param {number} node */
  pathTo(node) {
    const names = [];
    for (; node > 0; node = this.tree.parent[node]) names.push(this.tree.data.node_name[node]);
    return names.reverse();
  }
}

/** The boxes from below the root down to this one. @param {Box} box */
function lineage(box) {
  const boxes = [];
  for (; box.parent; box = box.parent) boxes.push(box);
  return boxes.reverse();
}
