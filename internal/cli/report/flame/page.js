// The controls. Names reach the page only as textContent or as text on the canvas.

/** @template {HTMLElement} T @param {string} id @param {new () => T} type @returns {T} */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id @param {string} text */
function show(id, text) {
  element(id, HTMLElement).textContent = text;
}

/** @type {Data} */
const data = JSON.parse(element("data", HTMLScriptElement).text);
const scroller = element("scroller", HTMLElement);
const sheet = element("sheet", HTMLElement);
const tip = element("tip", HTMLElement);
const help = element("help", HTMLDialogElement);
const searchField = element("search", HTMLInputElement);
const typeMenu = element("type", HTMLSelectElement);
const threadMenu = element("thread", HTMLSelectElement);
const resetButton = element("reset", HTMLButtonElement);
const tree = new Tree(data);
const picture = new Picture(element("canvas", HTMLCanvasElement), data);

let view = new View(tree, data.selected, ALL_THREADS, false);
let zoom = view.root;
/** The box that the pointer or the keys are on. */
let current = view.root;
/** @type {number[]} The nodes that the search found or, inverted, the names. */
let hits = [];
let hit = -1;

/** @param {number} value */
function format(value) {
  const { seconds, unit } = data.types[view.type];
  if (unit === "millionths") return String(value / 1e6);
  if (!seconds && unit !== "bytes") return value.toLocaleString("en");
  const step = seconds ? 1000 : 1024, units = seconds ? ["ns", "µs", "ms", "s"] : ["B", "KiB", "MiB", "GiB", "TiB"];
  if (seconds) value *= Math.round(seconds * 1e9);
  for (; units.length > 1 && value >= step; value /= step) units.shift();
  return `${value >= 100 ? value.toFixed(0) : Number(value.toPrecision(3))} ${units[0]}`;
}

/** @param {number} share */
function percent(share) {
  return `${(100 * share || 0).toFixed(share > 0 && share < 0.001 ? 3 : 1)}%`;
}

/** @param {Box} box */
function figures(box) {
  const parts = [`${format(box.value)}, ${percent(box.value / view.root.value)} of all`];
  if (box === view.root) return parts;
  const self = view.inverted ? 0 : view.sums.self[box.nodes[0]];
  if (self > 0) parts.push(`self ${format(self)}, ${percent(self / view.root.value)}`);
  if (box.depth > zoom.depth && zoom !== view.root) parts.push(`${percent(box.value / zoom.value)} of the zoomed frame`);
  if (data.diff) {
    const { before, after } = view.shares(box);
    parts.push(`${percent(before)} → ${percent(after)}, ${after < before ? "" : "+"}${(100 * (after - before)).toFixed(1)} points`);
  }
  return [...parts, KINDS[picture.kindOf(box)].label];
}

function draw() {
  picture.draw(view, scroller.scrollTop, scroller.clientHeight, current === view.root ? null : current);
  show("name", picture.nameOf(current));
  show("figures", figures(current).join("  ·  "));
}

function layOut() {
  picture.layOut(view, zoom, sheet.clientWidth);
  sheet.style.height = `${Math.max(picture.rows.length * ROW, scroller.clientHeight)}px`;
  resetButton.disabled = zoom === view.root;
  draw();
}

/** Zooms, and keeps the box in sight with room for what it calls. @param {Box} box */
function zoomTo(box) {
  zoom = current = box;
  tip.hidden = true;
  layOut();
  const y = box.depth * ROW - scroller.scrollTop;
  if (y < 0 || y > scroller.clientHeight / 2) scroller.scrollTop = (box.depth - 3) * ROW;
}

/** @param {Box | null | undefined} box */
function stepTo(box) {
  if (!box) return;
  current = box;
  tip.hidden = true;
  const y = box.depth * ROW;
  scroller.scrollTop = Math.min(y, Math.max(scroller.scrollTop, y + ROW - scroller.clientHeight));
  draw();
}

/** @param {number} step */
function moveSideways(step) {
  const row = picture.rows[current.depth] ?? [];
  stepTo(row[row.findIndex((p) => p.box === current) + step]?.box);
}

function moveDown() {
  const shown = (picture.rows[current.depth + 1] ?? []).map((p) => p.box).filter((box) => box.parent === current);
  stepTo(shown.sort((a, b) => b.value - a.value)[0]);
}

/** Sums again for the menus' choices, and keeps the zoom as far as it still exists. @param {boolean} inverted */
function rebuild(inverted) {
  const path = inverted === view.inverted ? lineage(zoom).map((box) => box.name) : [];
  view = new View(tree, Number(typeMenu.value), Number(threadMenu.value), inverted);
  element("invert", HTMLButtonElement).ariaPressed = String(inverted);
  show("total", `${format(view.root.value)} ${visible(data.types[view.type].name)}`);
  search();
  zoomTo(view.follow(path));
}

/** Lists the threads, the busiest first. */
function fillThreadMenu() {
  const chosen = threadMenu.value || String(ALL_THREADS);
  const weights = new Float64Array(data.threads.length);
  data.types[Number(typeMenu.value)].values.forEach((value, i) => weights[data.sample_thread[i]] += value);
  const total = weights.reduce((a, b) => a + b, 0);
  threadMenu.replaceChildren(new Option("All threads", String(ALL_THREADS)));
  for (const i of [...weights.keys()].sort((a, b) => weights[b] - weights[a])) {
    threadMenu.append(new Option(`${visible(data.threads[i])} (${percent(weights[i] / total)})`, String(i)));
  }
  threadMenu.value = chosen;
  threadMenu.hidden = data.threads.length < 2;
}

/** A name matches as text or, if the query is one, as a regular expression. @param {string} query */
function matchNames(query) {
  const text = query.toLowerCase();
  const matching = Uint8Array.from(data.names, (name) => Number(name.toLowerCase().includes(text)));
  if (/^\[[^[\]]*\]$/.test(query)) return matching; // a marker, not a character class
  try {
    const pattern = new RegExp(query, "i");
    return matching.map((found, i) => found || Number(pattern.test(data.names[i])));
  } catch {
    return matching;
  }
}

function search() {
  const query = searchField.value.trim();
  const matching = picture.matching = query ? matchNames(query) : null;
  hits = [];
  hit = -1;
  if (!matching) return show("matches", "");
  const { weight, nodes } = view.search(matching);
  hits = view.inverted ? view.children(view.root).map((box) => box.name).filter((name) => matching[name]) : nodes;
  show("matches", weight > 0 ? `Matches: ${format(weight)}, ${percent(weight / view.root.value)}` : "No match");
}

/** @param {number} step */
function nextHit(step) {
  if (hits.length === 0) return;
  hit = (Math.max(hit, step < 0 ? 0 : -1) + step + hits.length) % hits.length;
  zoomTo(view.follow(view.inverted ? [hits[hit]] : view.pathTo(hits[hit])));
}

/** @param {boolean} dark */
function setTheme(dark) {
  picture.dark = dark;
  document.documentElement.classList.toggle("dark", dark);
  const kinds = new Set([...data.kinds, ...(data.inlined.length > 0 ? ["inlined"] : [])]);
  const entries = data.diff
    ? [["grew", picture.changeColour(1)], ["unchanged", picture.changeColour(0)], ["shrank", picture.changeColour(-1)]]
    : Object.keys(KINDS).filter((kind) => kinds.has(kind)).map((kind) => [KINDS[kind].label, picture.kindColour(kind, 0)]);
  element("legend", HTMLElement).replaceChildren(...entries.map(([label, colour]) => {
    const entry = document.createElement("span"), swatch = document.createElement("i");
    swatch.style.background = colour;
    entry.append(swatch, label);
    return entry;
  }));
  draw();
}

function backOut() {
  if (!searchField.value) return zoomTo(view.root);
  searchField.value = "";
  search();
  draw();
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  ArrowUp: () => stepTo(current.parent),
  ArrowDown: moveDown,
  ArrowLeft: () => moveSideways(-1),
  ArrowRight: () => moveSideways(1),
  Enter: () => zoomTo(current),
  Backspace: () => zoomTo(zoom.parent ?? zoom),
  Escape: backOut,
  "/": () => { searchField.focus(); searchField.select(); },
  "?": () => help.showModal(),
  n: () => nextHit(1),
  N: () => nextHit(-1),
  i: () => rebuild(!view.inverted),
  s: () => typeMenu.focus(),
  t: () => threadMenu.focus(),
  c: () => navigator.clipboard?.writeText(picture.nameOf(current)),
  d: () => setTheme(!picture.dark),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (help.open || event.altKey) return;
  let action = KEYS[key];
  if (event.ctrlKey || event.metaKey) {
    action = key === "f" ? KEYS["/"] : undefined; // the browser cannot search a canvas
  } else if (target === searchField && (key === "Enter" || key === "Escape")) {
    action = () => { scroller.focus(); key === "Enter" ? nextHit(1) : backOut(); };
  } else if (target instanceof HTMLSelectElement && key === "Escape") {
    action = () => scroller.focus();
  } else if (target === searchField || target instanceof HTMLSelectElement || (target instanceof HTMLButtonElement && key === "Enter")) {
    return;
  }
  if (!action) return;
  event.preventDefault();
  action();
}

/** @param {MouseEvent} event */
function boxUnder(event) {
  return picture.boxAt(event.offsetX, event.offsetY + scroller.scrollTop);
}

/** @param {MouseEvent} event */
function onPointer(event) {
  const box = boxUnder(event);
  tip.hidden = !box;
  picture.canvas.style.cursor = box ? "pointer" : "";
  if (!box) return;
  show("tip-name", picture.nameOf(box));
  show("tip-figures", figures(box).join("\n"));
  const x = Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8), 0);
  const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.translate = `${x}px ${below ? event.clientY + 18 : event.clientY - tip.offsetHeight - 10}px`;
  if (box !== current) {
    current = box;
    draw();
  }
}

addEventListener("keydown", onKey);
addEventListener("resize", layOut);
scroller.addEventListener("scroll", draw);
picture.canvas.addEventListener("mousemove", onPointer);
picture.canvas.addEventListener("mouseleave", () => tip.hidden = true);
picture.canvas.addEventListener("click", (event) => zoomTo(boxUnder(event) ?? zoom));
searchField.addEventListener("input", () => { search(); draw(); });
typeMenu.addEventListener("change", () => { fillThreadMenu(); rebuild(view.inverted); });
threadMenu.addEventListener("change", () => rebuild(view.inverted));
resetButton.addEventListener("click", () => { zoomTo(view.root); scroller.focus(); });
for (const [id, key] of Object.entries({ invert: "i", theme: "d", about: "?" })) {
  element(id, HTMLButtonElement).addEventListener("click", () => { scroller.focus(); KEYS[key]?.(); });
}
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));

typeMenu.append(...data.types.map((type, i) => new Option(visible(type.name), String(i), false, i === data.selected)));
typeMenu.hidden = data.types.length < 2;
fillThreadMenu();
setTheme(prefersDark.matches);
rebuild(false);
scroller.focus();
requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
