// The picture. The canvas is only as tall as the window, and a box too narrow to see is not
// visited, so drawing costs what is visible, however large the tree.

const ROW = 20;
const NARROWEST = 0.5;
const FONT = "12px system-ui, sans-serif";

/** @type {Record<string, {label: string, hue: number, saturation: number}>} */
const KINDS = {
  java: { label: "Java", hue: 132, saturation: 42 },
  inlined: { label: "inlined", hue: 186, saturation: 48 },
  native: { label: "native", hue: 40, saturation: 82 },
  stub: { label: "VM stub", hue: 232, saturation: 50 },
  kernel: { label: "kernel", hue: 10, saturation: 72 },
  marker: { label: "marker", hue: 220, saturation: 8 },
};

/** @typedef {{box: Box, x: number, width: number}} Placed */

class Picture {
  /** @param {HTMLCanvasElement} canvas @param {Data} data */
  constructor(canvas, data) {
    this.canvas = canvas;
    this.data = data;
    this.dark = false;
    /** @type {Uint8Array | null} By name, during a search. */
    this.matching = null;
    /** @type {Placed[][]} */
    this.rows = [];
    /** @type {Placed[][]} Runs of boxes too narrow to tell apart. A gap would look like self time. */
    this.slivers = [];
    this.width = 0;
    this.zoomDepth = 0;
  }

  /** Places the zoomed box, its ancestors and what shows below it. @param {View} view @param {Box} zoom @param {number} width */
  layOut(view, zoom, width) {
    this.width = width;
    this.zoomDepth = zoom.depth;
    this.rows = [view.root, ...lineage(zoom)].map((box) => [{ box, x: 0, width }]);
    this.slivers = this.rows.map(() => []);
    const scale = width / zoom.value;
    for (let parents = this.rows[zoom.depth]; parents.length > 0; parents = this.rows[this.rows.length - 1]) {
      /** @type {Placed[]} */
      const row = [];
      /** @type {Placed[]} */
      const slivers = [];
      for (const parent of parents) {
        /** @type {Placed | null} */
        let run = null;
        for (const box of view.children(parent.box)) {
          const placed = { box, x: (box.start - zoom.start) * scale, width: box.value * scale };
          if (placed.width >= NARROWEST) {
            row.push(placed);
            run = null;
          } else if (run) {
            run.width += placed.width;
          } else {
            slivers.push(run = placed);
          }
        }
      }
      this.rows.push(row);
      this.slivers.push(slivers);
    }
  }

  /** @param {number} x @param {number} y From the top of the whole graph. */
  boxAt(x, y) {
    return this.rows[Math.floor(y / ROW)]?.find((p) => x >= p.x && x < p.x + p.width)?.box;
  }

  /** @param {View} view @param {number} top @param {number} height @param {Box | null} outlined */
  draw(view, top, height, outlined) {
    const { canvas } = this;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${height}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = FONT;
    pen.textBaseline = "middle";
    const ink = this.dark ? "#f4f6f8" : "#14181d";
    const first = Math.max(Math.floor(top / ROW), 0), end = Math.ceil((top + height) / ROW);
    pen.globalAlpha = 0.5;
    pen.fillStyle = this.kindColour("marker", 0);
    for (const { box, x, width } of this.slivers.slice(first, end).flat()) {
      pen.fillRect(x, box.depth * ROW - Math.round(top), width, ROW - 1);
    }
    for (const row of this.rows.slice(first, end)) {
      for (const { box, x, width } of row) {
        const y = box.depth * ROW - Math.round(top), inner = width > 3 ? width - 1 : width;
        pen.globalAlpha = this.matching?.[box.name] ? 1 : this.matching || box.depth < this.zoomDepth ? 0.5 : 1;
        pen.fillStyle = this.colour(view, box);
        pen.fillRect(x, y, inner, ROW - 1);
        if (width > 26) {
          pen.fillStyle = ink;
          pen.fillText(fit(pen, this.nameOf(box), width - 9), x + 4, y + ROW / 2);
        }
        if (box === outlined) {
          pen.globalAlpha = 1;
          pen.strokeStyle = ink;
          pen.lineWidth = 1.5;
          pen.strokeRect(x + 0.75, y + 0.75, Math.max(inner - 1.5, 0.5), ROW - 2.5);
        }
      }
    }
  }

  /** Characters that would hide or reorder text are spelt out. @param {Box} box */
  nameOf(box) {
    return box.name === ROOT ? "all" : visible(this.data.names[box.name]);
  }

  /** @param {Box} box */
  kindOf(box) {
    if (box.name === ROOT) return "marker";
    const kind = this.data.kinds[box.name];
    return kind === "java" && box.inlined > box.value / 2 ? "inlined" : kind;
  }

  /** @param {View} view @param {Box} box */
  colour(view, box) {
    if (this.matching?.[box.name]) return this.shade(305, 75, 0);
    if (this.data.diff) {
      const { before, after } = view.shares(box);
      return this.changeColour(after - before);
    }
    // Neighbours differ a little, and a method looks the same wherever it stands.
    return this.kindColour(this.kindOf(box), (Math.imul(box.name, 0x9e3779b1) >>> 24) / 255 - 0.5);
  }

  /** @param {string} kind @param {number} variation From -0.5 to 0.5. */
  kindColour(kind, variation) {
    return this.shade(KINDS[kind].hue + 12 * variation, KINDS[kind].saturation, 8 * variation);
  }

  /** Full strength is a change of 10 points. @param {number} change */
  changeColour(change) {
    const strength = Math.sqrt(Math.min(Math.abs(change) / 0.1, 1));
    return this.shade(change > 0 ? 6 : 214, 88 * strength, 14 - 22 * strength);
  }

  /** @param {number} hue @param {number} saturation @param {number} paler */
  shade(hue, saturation, paler) {
    return this.dark ? `hsl(${hue} ${0.85 * saturation}% ${33 - 0.7 * paler}%)` : `hsl(${hue} ${saturation}% ${74 + paler}%)`;
  }
}

/** @param {string} text */
function visible(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Drops a name's package first, then its class, and then its end.
 * @param {CanvasRenderingContext2D} pen @param {string} name @param {number} room
 */
function fit(pen, name, room) {
  let text = name, width = 0;
  for (const start of [/^/, /^(?:[a-z_][\w-]*[./])+(?=[^./]+\.)/, /^[\w$./]+\.(?=[a-z]\w{2})|^[\w:]+::/]) {
    text = name.replace(start, "").slice(0, room);
    width = pen.measureText(text).width;
    if (width <= room) return text;
  }
  const letters = [...text];
  let kept = Math.floor(letters.length * room / width);
  while (kept > 1 && pen.measureText(`${letters.slice(0, kept).join("")}…`).width > room) kept--;
  return kept > 1 ? `${letters.slice(0, kept).join("")}…` : "";
}
